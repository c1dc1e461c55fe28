"""The columns of a table, as they were read."""

from steadfit.analyses.result import Result
from steadfit.data.table import Numbers, Table, Text, Unusable, missing
from steadfit.limits import Limits
from steadfit_schemas.columns import ColumnKind, ColumnsRequest, ColumnsResponse, ColumnSummary


def analyse(request: ColumnsRequest, limits: Limits) -> Result[ColumnsResponse, None]:
    """Say how each column was read."""
    table: Table = request.data
    columns = [_summary(table, name) for name in table.columns]
    sheet, sheets = table.source.sheet, list(table.source.sheets) or None
    return Result(ColumnsResponse(warnings=[], n_rows=table.n_rows, columns=columns, sheet=sheet, sheets=sheets), None)


def _summary(table: Table, name: str) -> ColumnSummary:
    column = table.columns[name]
    if isinstance(column, Unusable) or (isinstance(column, Text) and column.fault):
        reason = column.reason if isinstance(column, Unusable) else column.fault
        return ColumnSummary(name=name, kind="unusable", n_missing=None, reason=f"The column {reason}")
    kind: ColumnKind = "text"
    if isinstance(column, Numbers) and not column.categorical:
        kind = "boolean" if column.boolean else "date" if column.date else "number"
    gaps = missing(column)
    return ColumnSummary(name=name, kind=kind, n_missing=0 if gaps is None else int(gaps.sum()), reason=None)
