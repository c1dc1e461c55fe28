"""Cells: the combinations of factor levels and domain, numbered alike in the sample and a frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.data.formula.variables import Variable, column_of
from steadfit.data.levels import Level, codes_of, level_at, levels_of, require_exact
from steadfit.data.table import Column, Table
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Floats, Integers


@dataclass(frozen=True)
class Grouping:
    """One column's levels over the sample and a frame, and the code of each of their rows."""

    levels: tuple[Level, ...]
    sample: Integers
    frame: Integers


@dataclass(frozen=True)
class Cells:
    """The cell of each sampled unit and of each row of a frame."""

    keys: Sequence[Variable]
    sample: Integers  # the cell of each sampled unit
    frame: Integers  # the cell of each row of the frame
    unsampled: Floats  # the number of units that each cell has beyond the sample's


def group(in_sample: Column, in_frame: Column) -> Grouping:
    """The levels of a column in both tables. If either has text, all are compared as text."""
    distinct = {str(level): level for column in (in_sample, in_frame) for level in levels_of(column)}
    textual = any(isinstance(level, str) for level in distinct.values())
    levels: tuple[Level, ...] = tuple(sorted(distinct) if textual else sorted(distinct.values(), key=float))
    return Grouping(levels, codes_of(in_sample, levels), codes_of(in_frame, levels))


def group_by(key: Variable, sample: Table, frame: Table) -> Grouping:
    """Number a variable's levels alike in both tables. Its values must be exact enough to serve as labels."""
    for table in (sample, frame):
        require_exact(column_of(key, table), key.label, table)
    return group(column_of(key, sample), column_of(key, frame))


def number_cells(groupings: Sequence[Grouping], n_sample: int, n_frame: int) -> tuple[Integers, Integers, int]:
    """The cell of each sampled unit and of each row of the frame, and the number of cells."""
    own, theirs, n_cells = np.zeros(n_sample, np.intp), np.zeros(n_frame, np.intp), 1
    for grouping in groupings:
        width = len(grouping.levels)
        for cells, codes in ((own, grouping.sample), (theirs, grouping.frame)):
            cells *= width
            cells += codes
        n_cells *= width
        if n_cells > n_sample + n_frame:  # most combinations are empty: renumber
            present = np.union1d(own, theirs)
            own, theirs, n_cells = present.searchsorted(own), present.searchsorted(theirs), len(present)
    return own, theirs, n_cells


def count_cells(
    keys: Sequence[Variable],
    groupings: Sequence[Grouping],
    sample: Table,
    frame: Table,
    counts: Floats | None,
) -> Cells:
    """The cells of a frame that includes the sample. None may have fewer units than were sampled in it."""
    own, theirs, n_cells = number_cells(groupings, sample.n_rows, frame.n_rows)
    sampled, units = np.bincount(own, minlength=n_cells), np.bincount(theirs, counts, n_cells)
    if (short := units[own] < sampled[own]).any():
        row = int(short.argmax())
        raise Refusal(
            "population_too_small",
            f"`{frame.field}` has {units[own[row]]:.0f} units{describe_cell(keys, sample, row)}, fewer than the "
            f"sample's {sampled[own[row]]}. It must cover the whole population, sampled units included, with "
            "levels spelt as in the sample; a frame without the sample goes in `nonsampled`.",
        )
    return Cells(keys, own, theirs, (units - sampled).astype(np.float64))


def describe_cell(keys: Sequence[Variable], table: Table, row: int) -> str:
    """A row's cell in words, to end a clause: " where 'g' is 'a'"."""
    parts = [f"{quote(key.label)} is {quote(level_at(column_of(key, table), row))}" for key in keys[:4]]
    return " where " + " and ".join(parts) if parts else ""
