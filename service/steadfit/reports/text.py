"""A report for a terminal, in the manner of R's `summary`. It leaves out the plots."""

import textwrap
from collections.abc import Iterator

from steadfit.errors import visible
from steadfit.reports.sections import Facts, Findings, Report, ReportColumn, ReportTable, Section
from steadfit.reports.wording import text_width

WIDTH = 100


def as_text(report: Report) -> str:
    """The warnings, then the facts and tables in aligned columns. Plots are left out."""
    blocks = [
        [line for notice in report.warnings for line in _wrap(f"Warning ({notice.code}): {notice.message}")],
        [report.title, *_wrap(report.formula and f"Formula: {report.formula}")],
        *(list(_lines(section)) for section in report.sections),
    ]
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks if block) + "\n"


def _lines(section: Section) -> Iterator[str]:
    match section:
        case Facts(facts):
            width = max(len(fact.name) for fact in facts) + 1
            for fact in facts:
                yield visible(f"{fact.name + ':':{width}} {fact.value}" + (fact.detail and f"  ({fact.detail})"))
        case ReportTable(title, columns, note):
            yield f"{visible(title)}:"
            yield from map("  ".join, zip(*map(_padded, columns), strict=True))
            yield from _wrap(note)
        case Findings(findings, if_none):
            yield "Findings:"
            for sentence in [f"- {finding.message} {finding.remedy}" for finding in findings] or [if_none]:
                yield from _wrap(sentence)


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(visible(text), WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _padded(column: ReportColumn) -> list[str]:
    cells = [visible(cell) for cell in (column.name, *column.cells)]
    widest = max(map(text_width, cells))
    gaps = (" " * (widest - text_width(cell)) for cell in cells)
    return [gap + cell if column.numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
