"""The options that say how a table is to be read."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from steadfit_schemas.base import Request, conflict

Word = Annotated[str, Field(max_length=100)]
LineNumber = Annotated[int, Field(ge=1, lt=2**31)]


class ReadOptions(Request):
    """What to take in place of a guess. An error for an ambiguous file names the option that settles it."""

    sheet: Word | None = None
    """A workbook's sheet, by name. If absent: the first visible one that has a table."""
    header_row: LineNumber | None = None
    """The line of a text file, or the row of a sheet, that names the columns, counted from 1."""
    last_row: LineNumber | None = None
    """The last line or row of the table. Every row up to it is then data, whatever its label."""
    encoding: Word | None = None
    """A text file's encoding, such as `cp1250`. If absent: UTF-8, UTF-16 or Windows-1252."""
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    """The character between the cells of a text file."""
    quotes: Literal["doubled", "backslash", "none"] | None = None
    """How a text file writes a quote within a quoted cell; or `none`, if every quote is plain text."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers that are written as text."""
    brackets: Literal["negative", "flag"] | None = None
    """Whether (42) is -42, as in accounts, or 42, as in official statistics."""
    dates: Literal["day_first", "month_first"] | None = None
    """The order of dates such as 01/02/2024."""
    missing: list[Word] = Field(default_factory=list, max_length=100)
    """More marks for a missing value, in any column: ["-", "-999"]."""
    text: Annotated[list[Word], Field(max_length=1000)] | None = None
    """Columns to keep as they are written, such as codes that look like numbers."""
    value_labels: bool | None = None
    """False reads the codes of an SPSS or Stata file, and not their labels."""


ReadByTable = TypeAliasType("ReadByTable", dict[str, ReadOptions])


class WithTables(Request):
    """A request that holds tables."""

    read: ReadByTable | None = None
    """How to read each table, by its field's name: {"data": {"sheet": "2024", "header_row": 5, "missing": ["-"]}}."""

    @model_validator(mode="after")
    def _read_names_tables(self) -> Self:
        if self.read and not self.read.keys() <= set(tables := self.given(*self.table_fields())):
            raise conflict(f"Each key of `read` must be a table of this request: {', '.join(tables)}.")
        return self
