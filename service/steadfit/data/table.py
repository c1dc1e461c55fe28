"""A decoded table: columns of numbers or text, whatever format they came in."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Booleans, Floats, Integers


@dataclass(frozen=True)
class Numbers:
    """Floats with NaN for missing; or, when none is missing, integers (so ids stay exact) or booleans."""

    values: NDArray[Any]
    boolean: bool = False
    date: bool = False  # days since 1970
    order: tuple[int | float, ...] = ()  # an ordered factor's levels
    categorical: bool = False  # its file declares it a factor
    written: pl.Series | None = None  # the cells of a date, or of a label that the number does not spell


@dataclass(frozen=True)
class Text:
    """A column of labels, with null for missing."""

    values: pl.Series
    order: tuple[str, ...] = ()  # an ordered factor's levels
    categorical: bool = False  # its file declares it a factor, even if its levels are dates
    fault: str = ""  # why it is no factor unless one is asked for, as with flagged numbers. It completes "Column x ..."
    doubtful: bool = False  # it has a bare NA or the like, which was read as a label


@dataclass(frozen=True)
class Unusable:
    """A column that is an error only if it is used. `reason` completes "Column x ..."."""

    reason: str


Column = Numbers | Text


@dataclass(frozen=True)
class Source:
    """What a reader has to say of a table, besides its cells."""

    kind: str = "JSON"
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    row_names: frozenset[str] = frozenset()  # columns that `.` in a formula leaves out
    notices: tuple[tuple[str, str], ...] = ()  # the code and message of each warning


@dataclass(frozen=True)
class Table:
    """Named columns of equal length: a request's table, once it is decoded."""

    field: str  # the request's field that held it, for messages
    columns: Mapping[str, Column | Unusable]
    positions: range | Integers  # each row's position in the input
    source: Source = Source()

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.positions)

    def row_numbers(self) -> Integers:
        """Each row's position in the input, from 0."""
        rows = self.positions
        return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows

    def positions_in(self, whole: "Table") -> slice | Integers:
        """Where these rows lie in a table that they were taken from, in its order."""
        if self.n_rows == whole.n_rows:
            return slice(None)
        return np.flatnonzero(np.isin(whole.row_numbers(), self.row_numbers()))

    def column(self, name: str) -> Column:
        """A column by name. One that is absent or unusable is refused."""
        column = self.columns[name if name in self.columns else self.require(name)]
        if isinstance(column, Unusable):
            raise Refusal("invalid_column", f"{self.describe(name)} {column.reason}", column=(self.field, name))
        return column

    def labels(self, name: str) -> Column:
        """A column as an id, a domain or the like. Labels such as 1.1 and 1.10 stay apart."""
        column = self.column(name)
        if isinstance(column, Numbers) and column.written is not None and not column.date:
            return Text(column.written)
        return column

    def numbers(self, name: str) -> Floats:
        """A column as floats. Text is refused."""
        column = self.column(name)
        if isinstance(column, Text):
            self.refuse_fault(name)
            example = quote_some(column.values.drop_nulls().head(1))
            raise Refusal(
                "not_numeric",
                f"{self.describe(name)} holds text, such as {example}, where numbers are needed. "
                "Text is never converted: send numbers.",
                column=(self.field, name),
            )
        return column.values.astype(np.float64, copy=False)

    def find(self, name: str | None) -> str | None:
        """The column of this name, or else the only one that differs from it in letter case alone."""
        if name is None or name in self.columns:
            return name
        alike = [known for known in self.columns if known.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str) -> str:
        """The column's name as `find` gives it, or a refusal that suggests the nearest name."""
        if (found := self.find(name)) is not None:
            return found
        spellings = {known.casefold(): known for known in list(self.columns)[:1000]}
        close = get_close_matches(name[:100].casefold(), spellings, n=1)
        hint = f"Did you mean {quote(spellings[close[0]])}?" if close else f"It has {quote_some(self.columns)}."
        hint = hint if self.columns else "It has no columns."
        if len(self.source.sheets) > 1:
            hint += f" The sheet {quote(self.source.sheet)} was read: choose another with `read.{self.field}.sheet`."
        elif self.source.kind in ("CSV", "xlsx") and not close:
            hint += f" If that is not the header, give `read.{self.field}.header_row`."
        raise Refusal(
            "unknown_column", f"`{self.field}` has no column {quote(name)}. {hint}", column=(self.field, name)
        )

    def refuse_fault(self, name: str) -> None:
        """Refuse text that was meant as numbers or dates."""
        if isinstance(column := self.column(name), Text) and column.fault:
            raise Refusal("invalid_column", f"{self.describe(name)} {column.fault}", column=(self.field, name))

    def select(self, names: Iterable[str | None]) -> "Table":
        """Only these columns. None stands for an option that names none."""
        columns = {name: self.column(name) for name in names if name is not None}
        return Table(self.field, columns, self.positions, self.source)

    def take(self, rows: slice | Integers) -> "Table":
        """These rows of every column; `select` first, to copy no more than is needed."""
        positions = self.positions[rows] if isinstance(rows, slice) else self.row_numbers()[rows]
        return Table(self.field, {name: take(self.column(name), rows) for name in self.columns}, positions)

    def where(self, keep: Booleans) -> "Table":
        """The rows for which `keep` is true."""
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def complete_rows(self) -> Booleans:
        """Which rows have a value in every column."""
        complete = np.ones(self.n_rows, dtype=bool)
        for name in self.columns:
            gaps = missing(self.column(name))
            if gaps is not None:
                complete &= ~gaps
        return complete

    def without_gaps(self) -> "Table":
        """Only the rows that have a value in every column. R: `na.omit`."""
        return self.where(self.complete_rows())

    def require_complete(self, remedy: str) -> None:
        """Refuse any missing value."""
        for name in self.columns:
            gaps = missing(self.column(name))
            if gaps is not None:
                self.refuse_rows(gaps, "missing_value", name, f"is missing. {remedy}")

    def refuse_rows(self, faulty: Booleans, code: str, name: str, complaint: str) -> NoReturn:
        """Refuse the request, naming the first faulty row of a column."""
        others = int(faulty.sum()) - 1
        place = f"row {self.positions[int(faulty.argmax())]}" + (f" (and {others} more)" if others else "")
        raise Refusal(code, f"In {place} of `{self.field}`, {quote(name)} {complaint}", column=(self.field, name))

    def describe(self, name: str) -> str:
        """A column and its table, to start a message."""
        return f"Column {quote(name)} of `{self.field}`"


def take(column: Column, rows: slice | Integers) -> Column:
    """A column's values at these rows."""
    if isinstance(column, Text):
        return replace(column, values=column.values[rows])
    return replace(column, values=column.values[rows], written=None if column.written is None else column.written[rows])


def missing(column: Column) -> Booleans | None:
    """Which rows are missing; None when none is."""
    if isinstance(column, Text):
        return column.values.is_null().to_numpy() if column.values.null_count() else None
    values = column.values
    # The sum of squares is NaN only if a value is, and finding it allocates nothing.
    return np.isnan(values) if values.dtype.kind == "f" and math.isnan(np.vdot(values, values)) else None


def assemble(field: str, columns: Mapping[str, Column | Unusable], lengths: Sequence[int], source: Source) -> Table:
    """A table of columns that must be equally long."""
    for name, length in zip(columns, lengths, strict=True):
        if length != lengths[0]:
            raise Refusal(
                "unequal_columns",
                f"In `{field}`, column {quote(next(iter(columns)))} has {lengths[0]} values and column "
                f"{quote(name)} has {length}. Give every column one value per row, with null where it is missing.",
            )
    return Table(field, columns, range(lengths[0] if lengths else 0), source)
