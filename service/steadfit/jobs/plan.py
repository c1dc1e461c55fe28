"""A long job, cut into chunks that any worker can run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from steadfit.errors import Refusal
from steadfit.limits import limits
from steadfit_schemas.common import Response

Part = TypeVar("Part")


@dataclass(frozen=True)
class Plan(Generic[Part]):
    """It travels between workers by pickle, so its callables are module functions or partials of them."""

    n_chunks: int
    run_chunk: Callable[[int], Part]
    combine: Callable[[list[Part]], Response]


def check_replicates(replicates: int) -> None:
    if replicates > limits().max_replicates:
        raise Refusal("too_many_replicates", f"`replicates` is over the limit of {limits().max_replicates}.", 413)
