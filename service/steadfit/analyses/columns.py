"""The columns of a table, as they were read."""

from steadfit.analyses.result import Result
from steadfit.data.table import Table, Text, Unusable, missing
from steadfit.limits import Limits
from steadfit_schemas.columns import ColumnKind, ColumnsRequest, ColumnsResponse, ColumnSummary


def analyse(request: ColumnsRequest, limits: Limits) -> Result[ColumnsResponse, None]:
    """Say how each column was read."""
    table: Table = request.data
    columns = [_summary(table, name) for name in table.columns]
    return Result(ColumnsResponse(warnings=[], n_rows=table.n_rows, columns=columns), None)


def _summary(table: Table, name: str) -> ColumnSummary:
    column = table.columns[name]
    if isinstance(column, Unusable):
        return ColumnSummary(name=name, kind="unusable", n_missing=None, reason=f"The column {column.reason}")
    kind: ColumnKind = "text" if isinstance(column, Text) else "boolean" if column.boolean else "number"
    gaps = missing(column)
    return ColumnSummary(name=name, kind=kind, n_missing=0 if gaps is None else int(gaps.sum()), reason=None)
