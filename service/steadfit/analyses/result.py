"""What an analysis returns: its result or, for long work, a plan that leads to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from steadfit.stats.replication import ChunkResult
from steadfit_schemas.common import Response
from steadfit_schemas.tables import Decoded

Decoded.register(np.ndarray)  # a response holds its long columns as arrays

AnyResponse = TypeVar("AnyResponse", bound=Response, covariant=True)
AnyFit = TypeVar("AnyFit", covariant=True)


@dataclass(frozen=True)
class Result(Generic[AnyResponse, AnyFit]):
    """The response, which is sent as JSON, and the fit behind it, from which a report draws its plots."""

    response: AnyResponse
    fit: AnyFit


@dataclass(frozen=True)
class Plan(Generic[ChunkResult]):
    """Chunks that any worker can run. Its callables travel by pickle, so they are module functions or partials."""

    run_chunk: Callable[[Any], ChunkResult]  # it holds what all chunks need
    chunks: Sequence[Any]  # what is each one's own
    combine: Callable[[list[ChunkResult]], Result[Response, Any]]
