"""Finds the header among the first rows of a sheet or a text file, and names the columns after it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from statistics import median_high

from steadfit.data.table import Column, Source, Table, Unusable

ROWS_EXAMINED = 40
FIGURE = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|NA", re.IGNORECASE)

TrimmedRow = Sequence[str]


def find_header(rows: Sequence[TrimmedRow]) -> int:
    """The position of the first row that is neither empty nor a title. Some row must hold something."""
    filled = {at: count for at, row in enumerate(rows) if (count := n_filled(row))}
    positions = list(filled)
    usual = median_high(filled[at] for at in positions[len(positions) // 2 :])

    def spans_table(at: int) -> bool:
        return 2 * filled[at] > usual or (filled[at] == usual - 1 and not rows[at][0])

    def has_better_below(at: int) -> bool:
        """Whether a fuller row of words comes before the first figures, as below a title with a comma in it."""
        words = takewhile(lambda below: not _has_figures(rows[below]), (p for p in positions if p > at))
        set_apart = at + 1 not in filled
        return _has_figures(rows[positions[-1]]) and any(filled[below] + set_apart > filled[at] for below in words)

    return next((at for at in positions if spans_table(at) and not has_better_below(at)), positions[0])


def _has_figures(row: TrimmedRow) -> bool:
    return any(map(FIGURE.fullmatch, row))


def repeated(uses: int) -> Unusable:
    """A column whose name others have too."""
    return Unusable(f"is ambiguous: {uses} columns have that name. Give each its own.")


def named_table(
    field: str, names: TrimmedRow, n_rows: int, column_at: Callable[[int], Column | Unusable], source: Source
) -> Table:
    """The columns that have a name: the others hold row names, or notes in the margin."""
    uses = Counter(names)
    columns = {
        name: column_at(at) if uses[name] == 1 else repeated(uses[name]) for at, name in enumerate(names) if name
    }
    return Table(field, columns, range(n_rows), source)


def n_filled(row: TrimmedRow) -> int:
    """The number of cells that are not empty."""
    return len(row) - row.count("")
