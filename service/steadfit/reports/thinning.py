"""Fewer points that look the same, so that a million rows draw as fast as a few thousand."""

import numpy as np
from numpy.typing import ArrayLike

from steadfit.stats.arrays import Floats, Integers

GRID = (150, 100)
MOST_VERTICES = 1500
# Beyond this, the arithmetic of an axis overflows.
LARGEST_DRAWN = 1e300


def drawable(*columns: ArrayLike) -> list[Floats]:
    """The columns as floats, with NaN across each row that cannot be drawn."""
    arrays = [np.asarray(column, dtype=float) for column in columns]
    sound = np.logical_and.reduce([np.abs(array) < LARGEST_DRAWN for array in arrays])
    return arrays if sound.all() else [np.where(sound, array, np.nan) for array in arrays]


def drawable_rows(*columns: ArrayLike) -> list[Floats]:
    """The rows that can be drawn."""
    arrays = drawable(*columns)
    return [array[~np.isnan(arrays[0])] for array in arrays]


def one_per_cell(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """A point from each occupied cell of a fine grid, and the cell's count, the fullest last. No stray is lost."""
    cells = _bins(x, GRID[0]) * GRID[1] + _bins(y, GRID[1])
    counts = np.bincount(cells)
    chosen = np.zeros(len(counts), dtype=np.int64)
    chosen[cells] = np.arange(len(cells))
    extremes = [x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    chosen[cells[extremes]] = extremes
    occupied = np.flatnonzero(counts)
    occupied = occupied[np.argsort(counts[occupied])]
    return chosen[occupied], counts[occupied]


def envelope(x: Floats, *heights: Floats) -> list[Floats]:
    """Of a long series, the ends, and the lowest and the highest point of each stretch."""
    if len(x) <= MOST_VERTICES:
        return [x, *heights]
    kept = [0, len(x) - 1]
    for stretch in np.array_split(np.arange(len(x)), MOST_VERTICES // (2 * len(heights))):
        for height in heights:
            kept += [stretch[height[stretch].argmin()], stretch[height[stretch].argmax()]]
    return [values[np.unique(kept)] for values in (x, *heights)]


def _bins(values: Floats, count: int) -> Integers:
    shares = (values - values.min()) / (np.ptp(values) or 1.0)
    bins: Integers = np.minimum((shares * count).astype(np.int64), count - 1)
    return bins
