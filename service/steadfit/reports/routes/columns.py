"""The report of /columns."""

from collections.abc import Iterator

from steadfit.jobs.attachments import Attachments
from steadfit.reports.columns import counts, cut_note, each, labels
from steadfit.reports.routes.parts import MOST_TERMS
from steadfit.reports.sections import Column, Fact, Facts, Section, Table
from steadfit_schemas.columns import ColumnsRequest, ColumnsResponse


def describe_table(request: ColumnsRequest, response: ColumnsResponse, attached: Attachments) -> Iterator[Section]:
    shown = response.columns[:MOST_TERMS]
    yield Facts([Fact("Rows", f"{response.n_rows:,}"), Fact("Columns", f"{len(response.columns):,}")])
    columns = [
        labels("Name", each(shown, "name")),
        labels("Kind", each(shown, "kind")),
        counts("Missing", each(shown, "n_missing")),
        Column("", [column.reason or "" for column in shown], numeric=False),
    ]
    yield Table("Columns", columns, cut_note(len(shown), len(response.columns), "the first"))
