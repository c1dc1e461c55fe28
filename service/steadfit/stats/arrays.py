"""Array types, and the blocks that keep temporaries small."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Values = TypeVar("Values", float, Floats)

EPSILON = float(np.finfo(np.float64).eps)
BLOCK_CELLS = 1 << 18  # two megabytes: a block and its temporaries stay in cache
MIN_BLOCK_ROWS = 256


def blocks(n_rows: int, width: int = 1) -> Iterator[slice]:
    """Consecutive slices of rows, sized for arrays of `width` columns."""
    step = max(MIN_BLOCK_ROWS, BLOCK_CELLS // max(width, 1))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def divide(numerator: float | Floats, denominator: float | Floats) -> float:
    """A quotient that is NaN, not an exception, where the denominator is zero."""
    return float(numerator / denominator) if denominator else np.nan


def sum_by(groups: Integers, values: Floats, n_groups: int = 0) -> Floats:
    """The sum of the values in each group, for at least `n_groups` of them."""
    return np.bincount(groups, values, n_groups).astype(np.float64, copy=False)


def number_pairs(first: Integers, n_first: int, second: Integers, n_second: int) -> tuple[Integers, Integers, Integers]:
    """Each row's pair, numbered in sorted order among those that occur; and the two halves of each such pair."""
    keys = np.multiply(first, n_second, dtype=np.int64)
    keys += second
    codes, present = number_keys(keys, n_first * n_second)
    return codes, present // n_second, present % n_second


def number_keys(keys: Integers, n_possible: int) -> tuple[Integers, Integers]:
    """Each key's position among the sorted ones that occur, and those. The keys lie from 0 to below `n_possible`."""
    if n_possible > 4 * len(keys):
        present, codes = np.unique(keys, return_inverse=True)
        return codes, present
    occurs = np.zeros(n_possible, dtype=bool)  # few enough to tick off, which beats sorting
    occurs[keys] = True
    return keys if occurs.all() else (occurs.cumsum() - 1)[keys], np.flatnonzero(occurs)


def matrix_root(symmetric: Floats) -> Floats:
    """A matrix L with L L' equal to a positive semidefinite one, by Cholesky's method with pivoting.

    Its columns beyond the rank are zero. It is NaN if the matrix is not finite.
    """
    if not symmetric.size or not np.isfinite(symmetric).all():
        return np.full_like(symmetric, np.nan)
    # Pivots at the level of rounding are zero, and their roots would not look it.
    upper, pivots, rank, _ = lapack.dpstrf(symmetric.T, tol=4 * len(symmetric) * EPSILON * symmetric.diagonal().max())
    root = np.zeros(symmetric.shape)
    root[pivots - 1, :rank] = np.tril(upper.T[:, :rank])
    return root


def row_squares(values: Floats) -> Floats:
    """The sum of squares of each row."""
    squares: Floats = np.einsum("ij,ij->i", values, values)
    return squares


def expand_to_rows(values: Floats, present: Booleans, fill: float = np.nan) -> Floats:
    """One value per row of the input, from the values of the rows that are `present`."""
    if len(values) == len(present):
        return values
    result = np.full(len(present), fill)
    result[present] = values
    return result
