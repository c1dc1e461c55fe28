"""`POST /columns`: what the service reads in a table."""

from typing import Literal

from steadfit_schemas.base import Reply
from steadfit_schemas.common import Response
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import Table

ColumnKind = Literal["number", "boolean", "text", "date", "unusable"]


class ColumnsRequest(WithTables):
    """A table to look at before modelling it."""

    data: Table
    """The table."""


class ColumnSummary(Reply):
    """One column, as every other operation would read it."""

    name: str
    """The column's name."""
    kind: ColumnKind
    """What it holds. Text or categories enter a model as a factor, and a date as days since 1970.
    An unusable column is an error only if it is used."""
    n_missing: int | None
    """The number of rows without a value. Null if the column is unusable."""
    reason: str | None
    """Why the column is unusable, and how to mend it. Null if it is usable."""


class ColumnsResponse(Response):
    """A table's size and columns."""

    n_rows: int
    """The number of rows."""
    columns: list[ColumnSummary]
    """The columns, in the table's order."""
    sheet: str | None = None
    """For a workbook, the sheet that was read."""
    sheets: list[str] | None = None
    """For a workbook, all its sheets."""
