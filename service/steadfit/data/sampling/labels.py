"""Columns of labels, alone or crossed, as a code for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.data.levels import Level, codes_of, levels_of, require_exact, spelt
from steadfit.data.table import Numbers, Table
from steadfit.stats.arrays import Integers, number_pairs


@dataclass(frozen=True)
class Crossing:
    """The combinations of some columns' levels that the rows have, in sorted order."""

    names: Sequence[str]
    codes: Integers  # (n,)
    cells: list[tuple[Level | bool, ...]]

    @property
    def columns(self) -> dict[str, tuple[Level | bool, ...]]:
        """By each column's name, its level in every cell."""
        return dict(zip(self.names, zip(*self.cells, strict=True), strict=True))

    def label(self, cell: int) -> str:
        """A cell as text, such as `retail:north`."""
        return ":".join(map(spelt, self.cells[cell]))


def names_in(text: str, table: Table) -> list[str]:
    """The columns of `industry:region`, unless one column has that whole name."""
    return [text] if table.find(text) else list(dict.fromkeys(crossed_names(text)))


def crossed_names(text: str) -> list[str]:
    """The two names of `industry:region`, without any backticks."""
    return [name.strip().strip("`") for name in text.split(":")]


def cross(table: Table, names: Sequence[str]) -> Crossing:
    """The cells of the table that crosses these columns, which have no gaps. With no names, there is one cell."""
    codes: Integers = np.zeros(table.n_rows, np.int8)
    cells: list[tuple[Level | bool, ...]] = [()]
    for name in names:
        column = table.labels(name)
        require_exact(column, name, table)
        levels = levels_of(column)
        codes, outer, inner = number_pairs(codes, len(cells), codes_of(column, levels), len(levels))
        shown = list(map(bool, levels)) if isinstance(column, Numbers) and column.boolean else levels
        cells = [(*cells[cell], shown[level]) for cell, level in zip(outer.tolist(), inner.tolist(), strict=True)]
    return Crossing(names, codes.astype(np.min_scalar_type(-len(cells) - 1)), cells)
