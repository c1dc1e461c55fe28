"""From a request to its result, in this process. The workers, the command line and the benchmarks all come here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from steadfit.analyses.result import Plan, Result
from steadfit.limits import DEFAULT_LIMITS, Limits
from steadfit.operations import operation_of
from steadfit.wire.blame import finding_field
from steadfit.wire.decoding import settled_tables
from steadfit_schemas.common import Notice
from steadfit_schemas.reading import WithTables


# Overflow and 0/0 give NaN or infinity, which responses show as null.
@np.errstate(all="ignore")
def run(
    request: WithTables, limits: Limits = DEFAULT_LIMITS, progress: Callable[[int, int], None] | None = None
) -> Result[Any, Any]:
    """Answer any request of `steadfit_schemas`, or raise `Refusal`. `progress` is told the chunks done, of all."""
    begun = begin(request, limits)
    if not isinstance(begun, Plan):
        return begun
    parts = []
    for chunk in begun.chunks:
        parts.append(begun.run_chunk(chunk))
        if progress is not None:
            progress(len(parts), len(begun.chunks))
    return begun.combine(parts)


def begin(request: WithTables, limits: Limits) -> Result[Any, Any] | Plan[Any]:
    """The first step of `run`. A server spreads the chunks of a plan over its workers."""
    analysis = import_module(f"steadfit.analyses.{operation_of(request).analysis}")
    given = {name: getattr(request, name) for name in request.model_fields_set}
    with finding_field(type(request), given):
        given |= (tables := settled_tables(request, limits))
        begun: Result[Any, Any] | Plan[Any] = analysis.analyse(request.model_copy(update=tables), limits)
    notices = [Notice(code=code, message=text) for table in tables.values() for code, text in table.source.notices]
    if isinstance(begun, Plan):
        return replace(begun, combine=partial(_combine, begun.combine, notices))
    return _warned(begun, notices)


def _combine(
    combine: Callable[[list[Any]], Result[Any, Any]], notices: list[Notice], parts: list[Any]
) -> Result[Any, Any]:
    return _warned(combine(parts), notices)


def _warned(result: Result[Any, Any], notices: list[Notice]) -> Result[Any, Any]:
    """With the warnings that came of reading the tables, before its own."""
    if not notices:
        return result
    return replace(result, response=result.response.model_copy(update={"warnings": notices + result.response.warnings}))
