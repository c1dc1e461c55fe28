"""From a request to its result, in this process. The workers, the command line and the benchmarks all come here."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from steadfit.analyses.result import Plan, Result
from steadfit.limits import DEFAULT_LIMITS, Limits
from steadfit.operations import operation_of
from steadfit.wire.decoding import with_decoded_tables
from steadfit_schemas.base import Request


# Overflow and 0/0 give NaN or infinity, which responses show as null.
@np.errstate(all="ignore")
def run(
    request: Request, limits: Limits = DEFAULT_LIMITS, progress: Callable[[int, int], None] | None = None
) -> Result[Any, Any]:
    """Answer any request of `steadfit_schemas`, or raise `Refusal`. `progress` is told the chunks done, of all."""
    begun = begin(request, limits)
    if not isinstance(begun, Plan):
        return begun
    parts = []
    for index in range(begun.n_chunks):
        parts.append(begun.run_chunk(index))
        if progress is not None:
            progress(index + 1, begun.n_chunks)
    return begun.combine(parts)


def begin(request: Request, limits: Limits) -> Result[Any, Any] | Plan[Any]:
    """The first step of `run`. A server spreads the chunks of a plan over its workers."""
    analysis = import_module(f"steadfit.analyses.{operation_of(request).analysis}")
    begun: Result[Any, Any] | Plan[Any] = analysis.analyse(with_decoded_tables(request, limits), limits)
    return begun
