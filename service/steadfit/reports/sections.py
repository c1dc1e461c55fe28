"""A report, whatever its format. Its strings are plain text, which each format makes safe in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from steadfit.reports.marks import Mark
from steadfit.reports.wording import text_width
from steadfit_schemas.common import Notice
from steadfit_schemas.diagnostics import Finding

WRAPPED_WIDTH = 16


@dataclass(frozen=True)
class Fact:
    """A headline figure, with a remark in smaller type."""

    name: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Facts:
    """A row of headline figures."""

    items: Sequence[Fact]


@dataclass(frozen=True)
class ReportColumn:
    """A heading, and cells that are already formatted."""

    name: str
    cells: Sequence[str]
    numeric: bool = True

    @cached_property
    def wraps(self) -> bool:
        """Whether it has text that is long enough to break into lines."""
        return not self.numeric and any(len(cell) > WRAPPED_WIDTH for cell in self.cells)

    @property
    def width(self) -> int:
        """The least that it can have, in characters."""
        cells = WRAPPED_WIDTH if self.wraps else max(map(text_width, self.cells), default=0)
        return max([cells, *(min(text_width(word), 2 * WRAPPED_WIDTH) for word in self.name.split())])


@dataclass(frozen=True)
class ReportTable:
    """Columns under a title, with a note below them."""

    title: str
    columns: Sequence[ReportColumn]
    note: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Findings:
    """What a model's diagnostics found, each with its remedy."""

    items: Sequence[Finding]
    if_none: str


@dataclass(frozen=True)
class Plot:
    """Marks on two axes."""

    title: str
    caption: str  # how to read it, and the image's alternative text
    x_label: str
    y_label: str
    marks: Sequence[Mark]
    categories: Sequence[str] = ()  # the names of y = 0, 1, ..., from the top down
    whole_x: bool = False  # whether x counts something


@dataclass(frozen=True)
class Plots:
    """Plots that are shown side by side."""

    items: Sequence[Plot]


Section = Facts | ReportTable | Findings | Plots


@dataclass(frozen=True)
class Report:
    """A result's warnings and sections, in reading order."""

    title: str
    formula: str
    warnings: Sequence[Notice]
    sections: Sequence[Section]
    seed: int | None = None  # of any random draws
