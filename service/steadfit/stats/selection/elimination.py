"""Compiled steps that project some vectors out of others, by Householder reflections.

The vectors are rows of one array, which is cut into frames. A frame has a row for each column of the model and one
for the response, and is named by its first row. Each reflection moves its pivot onto the last coordinate in use and
then gives that coordinate up, so the `width` of a frame shrinks as the work goes on.
"""

import math
from typing import NamedTuple

from numba import uint64

from steadfit.compilation import entry_point, helper
from steadfit.stats.arrays import Floats, Integers


class Vectors(NamedTuple):
    """The columns and the response, in the coordinates of the full fit's triangle."""

    rows: Floats  # (frames * (p + 1), n_null + full rank)
    floors: Floats  # (p,): a pivot this short adds nothing
    n_null: int  # leading coordinates that are infinitely longer than the rest: a pivot with any of them costs nothing
    null_floor: float  # the length at which those coordinates are rounding error


@helper
def dot(rows: Floats, one: int, other: int, start: int, stop: int) -> float:
    """The product of two rows, over a range of their entries."""
    total = 0.0
    for at in range(uint64(start), uint64(stop)):  # unsigned indices need no wrapping, so the loop vectorises
        total += rows[one, at] * rows[other, at]
    return total


@helper
def _subtract(rows: Floats, row: int, multiple: float, pivot: int, start: int, stop: int) -> None:
    for at in range(uint64(start), uint64(stop)):
        rows[row, at] -= multiple * rows[pivot, at]


@helper
def copy_rows(rows: Floats, source: int, frame: int, columns: Integers, width: int) -> None:
    """Copy these columns' vectors from one frame to another."""
    for column in columns:
        for at in range(uint64(width)):
            rows[frame + column, at] = rows[source + column, at]


@entry_point
def eliminate(vectors: Vectors, frame: int, columns: Integers, n_pivots: int, width: int) -> tuple[float, int]:
    """Project the first `n_pivots` of `columns` out of the later ones, of which the response is the last.

    Returns the sum of squares taken from the response, and the width that is left.
    """
    rows, n_null, taken = vectors.rows, vectors.n_null, 0.0
    for index in range(n_pivots):
        pivot, later = frame + columns[index], columns[index + 1 :]
        null_square = dot(rows, pivot, pivot, 0, n_null)
        if null_square > vectors.null_floor**2:
            for column in later:
                multiple = dot(rows, frame + column, pivot, 0, n_null) / null_square
                _subtract(rows, frame + column, multiple, pivot, 0, width)
            continue
        norm = math.sqrt(dot(rows, pivot, pivot, n_null, width))
        if norm > vectors.floors[columns[index]]:
            rows[pivot, width - 1] += math.copysign(norm, rows[pivot, width - 1])
            scale = 1 / (norm * abs(rows[pivot, width - 1]))
            for column in later:
                multiple = dot(rows, frame + column, pivot, n_null, width) * scale
                _subtract(rows, frame + column, multiple, pivot, n_null, width)
            width -= 1
            taken += rows[frame + columns[-1], width] ** 2
    return taken, width


@helper
def try_eliminating(vectors: Vectors, frame: int, columns: Integers, width: int) -> tuple[float, int]:
    """As `eliminate`, for all of `columns` but the response, on a copy in frame 0."""
    copy_rows(vectors.rows, frame, 0, columns, width)
    return eliminate(vectors, 0, columns, len(columns) - 1, width)


@helper
def preview(vectors: Vectors, frame: int, columns: Integers, width: int) -> tuple[float, int, float]:
    """The result of `try_eliminating`. One pivot needs no copy, and also gives its product with the response."""
    if len(columns) != 2:
        taken, width = try_eliminating(vectors, frame, columns, width)
        return taken, width, 0.0
    rows, n_null, pivot, response = vectors.rows, vectors.n_null, frame + columns[0], frame + columns[1]
    square = product = 0.0
    for at in range(uint64(n_null), uint64(width)):
        square += rows[pivot, at] * rows[pivot, at]
        product += rows[pivot, at] * rows[response, at]
    if square <= vectors.floors[columns[0]] ** 2 or dot(rows, pivot, pivot, 0, n_null) > vectors.null_floor**2:
        return 0.0, width, 0.0
    return product / square * product, width - 1, product
