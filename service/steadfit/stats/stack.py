"""The design matrices of many small groups in one array, so that each NumPy call serves them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.stats.arrays import BLOCK_CELLS, Booleans, Floats, Integers
from steadfit.stats.least_squares import ALIASED_SHARE_OF_NORM, MAX_INFLATION_FOR_CHOLESKY
from steadfit.stats.matrix import Matrix

MIN_SUM_OF_SQUARES = 1e-150  # a smaller sum of squares may have underflowed
MOST_PADDING = 1.5  # a stack's largest group over its smallest
# Beyond these, a group's arithmetic outweighs the cost of calls, and it is as well fitted alone.
MOST_ROWS, MOST_COLUMNS = 5000, 40


@dataclass(frozen=True)
class Stack:
    """g groups of n rows and p columns. Shorter groups are padded with rows of weight zero.

    As in `Matrix`, each group's columns are centred. A value for each row is a flat array of g n.
    """

    groups: Integers  # (g,)
    rows: Integers  # (g n,): where each came from
    weights: Floats  # (g n,)
    values: Floats  # (g, p, n)
    centre: Floats  # (g, p)
    kept: Booleans  # (g, p): false for a column that is constant there, or not allowed
    intercept: bool

    @cached_property
    def n_obs(self) -> Floats:
        """(g,): the rows that are not padding."""
        return self.sums(np.sign(self.weights))

    @cached_property
    def prior_root(self) -> Floats:
        """`root` under the rows' own weights, which the linear models of all responses share."""
        return self.root(self.weights)

    def by_group(self, values: Floats) -> Floats:
        """A value for each row, as (g, n)."""
        return values.reshape(len(self.groups), -1)

    def sums(self, values: Floats) -> Floats:
        """(g,): each group's sum."""
        sums: Floats = self.by_group(values).sum(axis=1)
        return sums

    def spread(self, values: Floats) -> Floats:
        """Each group's value, in each of its rows."""
        return values.repeat(self.values.shape[2])

    def dot(self, coefficients: Floats) -> Floats:
        """X b, for coefficients of shape (g, p)."""
        return (coefficients[:, np.newaxis] @ self.values).ravel()

    def solve(self, root: Floats, right: Floats) -> Floats:
        """(g, p): (X'WX)^-1 X' right."""
        return (root @ (root.mT @ (self.values @ self.by_group(right)[..., np.newaxis])))[..., 0]

    def gram(self, weights: Floats) -> Floats:
        """(g, p, p): X'WX."""
        return (self.values * self.by_group(weights)[:, np.newaxis]) @ self.values.mT

    def quadratic_forms(self, root: Floats) -> Floats:
        """x'Ax for each row x, where A = root root'."""
        forms: Floats = np.square(root.mT @ self.values).sum(axis=1).ravel()
        return forms

    def uncentre(self, coefficients: Floats) -> Floats:
        """Coefficients, (g, p, k), for the columns as the caller gave them."""
        result = coefficients.copy()
        result[:, :1] -= self.centre[:, np.newaxis] @ coefficients
        return result

    def root(self, weights: Floats) -> Floats:
        """(g, p, p): the inverse of X'WX's Cholesky factor, or NaN where that would lose needed digits.

        NumPy's own factorisation fails for all groups if it does for one.
        """
        gram = np.ascontiguousarray(self.gram(weights).T)  # with the groups last, each step runs along them
        squares, root = gram.diagonal().copy(), np.zeros_like(gram)
        for j, kept in enumerate(self.kept.T):
            scale = np.where(kept, 1 / np.sqrt(gram[j, j]), 0.0)
            row, root[j, j] = gram[j, j + 1 :] * scale, 1.0
            root[: j + 1, j] *= scale
            gram[j + 1 :, j + 1 :] -= row[:, np.newaxis] * row
            root[: j + 1, j + 1 :] -= root[: j + 1, j, np.newaxis] * row
        inflation = np.einsum("ijg,ijg,gi->g", root, root, squares)
        sound = (inflation <= MAX_INFLATION_FOR_CHOLESKY) & ((squares >= MIN_SUM_OF_SQUARES) | ~self.kept).all(axis=1)
        return np.where(sound, root, np.nan).transpose(2, 0, 1).copy()


def stacks_of(x: Matrix, weights: Floats, starts: Integers, allowed: Booleans) -> Iterator[Stack]:
    """The small groups of a dense, uncentred matrix, by size. Group i has the rows from starts[i] to starts[i + 1]."""
    sizes = np.diff(starts)
    order = np.argsort(sizes, kind="stable")
    order = order[(sizes[order] > 0) & (sizes[order] <= MOST_ROWS)]
    ascending = sizes[order]
    while len(order):
        alike = int(ascending.searchsorted(MOST_PADDING * ascending[0], side="right"))
        count = min(alike, 1 + BLOCK_CELLS // (int(ascending[0]) * x.n_columns))
        groups, order, ascending = order[:count], order[count:], ascending[count:]
        yield _stack(x, weights, groups, starts[groups], sizes[groups], allowed[groups])


def _stack(x: Matrix, weights: Floats, groups: Integers, starts: Integers, sizes: Integers, allowed: Booleans) -> Stack:
    steps = np.arange(sizes.max())
    real = steps < sizes[:, np.newaxis]
    rows = starts[:, np.newaxis] + steps * real  # padding repeats the first row, so that its values are possible
    values, weights = x.dense.T.take(rows, axis=1).transpose(1, 0, 2), weights[rows] * real
    centre, total = np.zeros(allowed.shape), weights.sum(axis=1, keepdims=True)
    if x.intercept:
        centre[:, 1:] = (values[:, 1:] @ weights[..., np.newaxis])[..., 0] / total
        values -= centre[..., np.newaxis]
    squares = np.einsum("gpn,gpn,gn->gp", values, values, weights)
    varies, tiny = squares > ALIASED_SHARE_OF_NORM**2 * centre**2 * total, squares < MIN_SUM_OF_SQUARES
    varies[tiny] = values[tiny].any(axis=1)  # `root` then passes the group over
    return Stack(groups, rows.ravel(), weights.ravel(), values, centre, allowed & varies, x.intercept)
