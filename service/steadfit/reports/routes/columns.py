"""The report of /columns."""

from collections.abc import Iterator

from steadfit.errors import quote_some
from steadfit.reports.columns import counts, cut_note, each, labels
from steadfit.reports.parts.common import MOST_TERMS
from steadfit.reports.sections import Fact, Facts, ReportColumn, ReportTable, Section
from steadfit_schemas.columns import ColumnsRequest, ColumnsResponse

TITLE = "Columns of a table"


def sections(request: ColumnsRequest, response: ColumnsResponse, fit: None) -> Iterator[Section]:
    """The report's parts, in order."""
    shown = response.columns[:MOST_TERMS]
    sheets = [Fact("Sheet", str(response.sheet), f"of {quote_some(response.sheets)}")] if response.sheets else []
    yield Facts([*sheets, Fact("Rows", f"{response.n_rows:,}"), Fact("Columns", f"{len(response.columns):,}")])
    columns = [
        labels("Name", each(shown, "name")),
        labels("Kind", each(shown, "kind")),
        counts("Missing", each(shown, "n_missing")),
        ReportColumn("", [column.reason or "" for column in shown], numeric=False),
    ]
    yield ReportTable("Columns", columns, cut_note(len(shown), len(response.columns), "the first"))
