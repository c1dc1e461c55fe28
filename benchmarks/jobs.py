"""A job by itself, from tables in memory, as a peer's call gets them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from benchmarks.data import Columns
from steadfit.data.table import Numbers, Table, Text
from steadfit.jobs.dispatch import JOBS
from steadfit.jobs.plan import Plan
from steadfit_schemas.operations import OPERATIONS


def job(operation: str, **fields: Any) -> Callable[[], Any]:
    """A function that runs the job, all its chunks included, in this process and returns its response."""
    tables = {name: _table(name, fields[name]) for name in OPERATIONS[operation].table_fields & fields.keys()}
    request = OPERATIONS[operation].request.model_validate(fields | tables)

    @np.errstate(all="ignore")
    def run() -> Any:
        result = JOBS[operation](request)
        return (
            result.combine(list(map(result.run_chunk, range(result.n_chunks)))) if isinstance(result, Plan) else result
        )

    return run


def _table(field: str, columns: Columns) -> Table:
    decoded = {name: Text(pl.Series(v)) if v.dtype.kind == "U" else Numbers(v) for name, v in columns.items()}
    return Table(field, decoded, range(len(next(iter(columns.values())))))
