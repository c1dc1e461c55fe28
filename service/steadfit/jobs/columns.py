"""The columns of a table, as they were read."""

from steadfit.data.table import Table, Text, Unusable, missing
from steadfit_schemas.columns import ColumnKind, ColumnsRequest, ColumnsResponse, ColumnSummary


def describe_table(request: ColumnsRequest) -> ColumnsResponse:
    table: Table = request.data
    return ColumnsResponse(warnings=[], n_rows=table.n_rows, columns=[_summary(table, name) for name in table.columns])


def _summary(table: Table, name: str) -> ColumnSummary:
    column = table.columns[name]
    if isinstance(column, Unusable):
        return ColumnSummary(name=name, kind="unusable", n_missing=None, reason=f"The column {column.reason}")
    kind: ColumnKind = "text" if isinstance(column, Text) else "boolean" if column.boolean else "number"
    gaps = missing(column)
    return ColumnSummary(name=name, kind=kind, n_missing=0 if gaps is None else int(gaps.sum()), reason=None)
