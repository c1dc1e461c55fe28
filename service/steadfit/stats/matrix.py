"""The design matrix, stored so that large offsets cost no digits and many levels cost no memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from steadfit.stats import sparse_rows
from steadfit.stats.arrays import Floats, Integers, blocks, matrix_root, row_squares, sum_by

MOST_CANCELLATION = 1e5  # the size of a sum's terms over the sum's own
MOST_SPELT_OUT = 4  # columns of a product, for each dense column


@dataclass(frozen=True)
class Matrix:
    """An n x p matrix: dense columns, plus sparse ones for factors with many levels.

    With an intercept (always column 0), the dense columns are stored less their `centre`. That is the
    same model in other coordinates. Every method works in those; `uncentre` leads back to the caller's.
    """

    dense: Floats  # (n, d)
    dense_at: Integers  # (d,) positions among the p columns
    coded: sparse.csr_array | None  # (n, p - d)
    coded_at: Integers  # (p - d,)
    centre: Floats  # (p,)
    intercept: bool

    @classmethod
    def plain(cls, values: Floats, *, intercept: bool = False) -> "Matrix":
        """A matrix of these very columns. With `intercept`, the first must hold ones."""
        width = values.shape[1]
        return cls(values, np.arange(width), None, np.arange(0), np.zeros(width), intercept)

    @property
    def n_rows(self) -> int:
        """The number of rows, n."""
        return len(self.dense)

    @property
    def n_columns(self) -> int:
        """The number of columns, p, dense and sparse."""
        return len(self.centre)

    def take(self, rows: slice | Integers) -> "Matrix":
        """The rows at these positions."""
        # Gathering along each column keeps the column-major layout, and is several times faster.
        dense = self.dense[rows] if isinstance(rows, slice) else self.dense.T.take(rows, axis=1).T
        coded = None if self.coded is None else self.coded[rows]
        return Matrix(dense, self.dense_at, coded, self.coded_at, self.centre, self.intercept)

    def select(self, columns: Integers) -> "Matrix":
        """The columns at these ascending positions, among which is any intercept."""
        dense, coded = np.isin(self.dense_at, columns), np.isin(self.coded_at, columns)
        dense_at, coded_at = columns.searchsorted(self.dense_at[dense]), columns.searchsorted(self.coded_at[coded])
        sparse_part = self.coded[:, np.flatnonzero(coded)] if self.coded is not None and coded.any() else None
        return Matrix(self.dense.T[dense].T, dense_at, sparse_part, coded_at, self.centre[columns], self.intercept)

    def with_columns(self, columns: Sequence[Floats]) -> "Matrix":
        """This matrix with more dense columns at its end."""
        dense = np.vstack([self.dense.T, *columns]).T
        dense_at = np.append(self.dense_at, self.n_columns + np.arange(len(columns)))
        return replace(self, dense=dense, dense_at=dense_at, centre=np.append(self.centre, np.zeros(len(columns))))

    def scale_rows(self, factors: Floats) -> "Matrix":
        """Each row times its number."""
        coded = None if self.coded is None else sparse.diags_array(factors) @ self.coded
        return replace(self, dense=self.dense * factors[:, np.newaxis], coded=coded)

    def premultiplied(self, left: sparse.sparray) -> "Matrix":
        """A X, for a sparse A, such as one that sums groups of rows."""
        coded = None if self.coded is None else sparse.csr_array(left @ self.coded)
        return replace(self, dense=left @ self.dense, coded=coded)

    def differences(self) -> "Matrix":
        """Each row less the one before it."""
        coded = None if self.coded is None else self.coded[1:] - self.coded[:-1]
        return replace(self, dense=np.diff(self.dense, axis=0), coded=coded)

    def to_array(self) -> Floats:
        """The values as one array. For blocks of rows, since it spells out the sparse columns."""
        if self.coded is None:
            return self.dense
        values = np.empty((self.n_rows, self.n_columns), order="F")
        values[:, self.dense_at] = self.dense
        values[:, self.coded_at] = self.coded.toarray()
        return values

    def dot(self, right: Floats) -> Floats:
        """X B, for B of shape (p,) or (p, k)."""
        if self.coded is None:
            return self.dense @ right
        product: Floats = self.coded @ right[self.coded_at]
        product += self.dense @ right[self.dense_at]
        return product

    def dot_each(self, coefficients: Floats) -> Floats:
        """(k, n): X b for each row b of `coefficients`, each in one run of memory."""
        if self.coded is None:
            return coefficients @ self.dense.T
        product: Floats = coefficients[:, self.dense_at] @ self.dense.T
        product += (self.coded @ coefficients[:, self.coded_at].T).T
        return product

    def transpose_dot(self, right: Floats) -> Floats:
        """X'V, for V of shape (n,) or (n, k)."""
        if self.coded is None:
            return self.dense.T @ right
        product = np.empty((self.n_columns, *right.shape[1:]))
        product[self.dense_at] = self.dense.T @ right
        product[self.coded_at] = self.coded.T @ right
        return product

    def gram(self, weights: Floats | None = None) -> Floats:
        """X'WX, for weights that are not negative."""
        dense_gram = _dense_gram(self.dense, weights)
        if self.coded is None:
            return dense_gram
        cross = self.coded.T @ (self.dense if weights is None else self.dense * weights[:, np.newaxis])
        gram = np.zeros((self.n_columns, self.n_columns))
        gram[np.ix_(self.dense_at, self.dense_at)] = dense_gram
        gram[np.ix_(self.coded_at, self.dense_at)] = cross
        gram[np.ix_(self.dense_at, self.coded_at)] = cross.T
        sparse_rows.add_gram(gram, self.coded, self.coded_at, np.ones(self.n_rows) if weights is None else weights)
        return gram

    def gram_in(self, root: Floats, weights: Floats | None = None) -> Floats:
        """root' X'WX root."""
        if self.coded is not None:  # the columns are too many to spell out, unless forming X'WX first loses digits
            gram = self.gram(weights)
            product = root.T @ gram @ root
            if gram.diagonal() @ row_squares(root) <= MOST_CANCELLATION * np.trace(product):
                return product
        gram = np.zeros((root.shape[1], root.shape[1]))
        for rows in blocks(self.n_rows, self.n_columns):
            gram += _dense_gram(self.take(rows).dot(root), None if weights is None else weights[rows])
        return gram

    def gram_root_in(self, root: Floats, weights: Floats | None = None) -> Floats:
        """`matrix_root` of `gram_in`, which for sparse columns is cheaper and more exact in the other order."""
        if self.coded is not None:
            gram, scales = self.gram(weights), np.sqrt(row_squares(root))
            gram *= scales
            gram *= scales[:, np.newaxis]
            bound, own = np.trace(gram), matrix_root(gram)[:, : root.shape[1]]
            own /= np.where(scales > 0, scales, 1.0)[:, np.newaxis]
            product = root.T @ own
            if bound <= MOST_CANCELLATION * np.vdot(product, product):
                return product
        return matrix_root(self.gram_in(root, weights))

    def quadratic_forms(self, root: Floats) -> Floats:
        """x'Ax for each row x, where A = root root'."""
        if self.coded is not None and root.shape[1] > MOST_SPELT_OUT * (len(self.dense_at) + 1):
            # Only a few directions of x' root involve the dense columns. In the others, sparse entries alone count.
            shared = np.linalg.qr(root[self.dense_at].T).Q
            coded = root[self.coded_at]
            coded -= coded @ shared @ shared.T
            apart: Floats = sparse_rows.quadratic_forms(self.coded, coded @ coded.T).clip(0)
            return self.quadratic_forms(root @ shared) + apart
        forms = np.empty(self.n_rows)
        for rows in blocks(self.n_rows, root.shape[1]):
            forms[rows] = row_squares(self.take(rows).dot(root))
        return forms

    def summed(self, groups: Integers, n_groups: int, weights: Floats) -> "Matrix":
        """The weighted sum of the rows of each group, with sparse columns still sparse."""
        dense = np.array([sum_by(groups, column * weights, n_groups) for column in self.dense.T])
        coded = self.coded
        if coded is not None:
            members = sparse.csc_array((weights, groups, np.arange(self.n_rows + 1)), (n_groups, self.n_rows))
            coded = members.tocsr() @ coded
        return replace(self, dense=dense.reshape(len(self.dense_at), n_groups).T, coded=coded)

    def group_sums(self, groups: Integers, n_groups: int, weights: Floats) -> Floats:
        """The weighted sum of the rows of each group: (n_groups, p)."""
        if n_groups == 1:
            return self.transpose_dot(weights)[np.newaxis]
        return np.ascontiguousarray(self.summed(groups, n_groups, weights).to_array())

    def uncentre(self, coefficients: Floats) -> Floats:
        """Coefficients, (p,) or (p, k), for the columns as the caller gave them."""
        if not self.intercept:
            return coefficients
        result = coefficients.copy()
        result[0] -= self.centre @ coefficients
        return result


def _dense_gram(values: Floats, weights: Floats | None) -> Floats:
    # NumPy sees that A.T @ A is symmetric and does half the work, so weights go in as square roots.
    if weights is None:
        return values.T @ values
    roots = np.sqrt(weights)[:, np.newaxis]
    gram = np.zeros((values.shape[1], values.shape[1]))
    for rows in blocks(*values.shape):
        block = values[rows] * roots[rows]
        gram += block.T @ block
    return gram
