"""Compiled sums over the pairs of entries in each row of a sparse matrix. SciPy's products take several passes."""

import numpy as np
from scipy import sparse

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats, Integers


def add_gram(gram: Floats, rows: sparse.csr_array, at: Integers, weights: Floats) -> None:
    """Add X'WX to the rows and columns of `gram` that lie `at` these positions."""
    _add_pairs(gram, rows.indptr.astype(np.intp, copy=False), at[rows.indices], rows.data, np.array(weights))


def quadratic_forms(rows: sparse.csr_array, middle: Floats) -> Floats:
    """x'Ax for each row x."""
    starts, columns = (each.astype(np.intp, copy=False) for each in (rows.indptr, rows.indices))
    return _sum_pairs(np.ascontiguousarray(middle), starts, columns, rows.data)


@compiled()
def _add_pairs(gram: Floats, starts: Integers, columns: Integers, values: Floats, weights: Floats) -> None:
    for row in range(len(weights)):
        for one in range(starts[row], starts[row + 1]):
            for other in range(starts[row], starts[row + 1]):
                gram[columns[one], columns[other]] += weights[row] * values[one] * values[other]


@compiled()
def _sum_pairs(middle: Floats, starts: Integers, columns: Integers, values: Floats) -> Floats:
    forms = np.zeros(len(starts) - 1)
    for row in range(len(forms)):
        for one in range(starts[row], starts[row + 1]):
            for other in range(starts[row], starts[row + 1]):
                forms[row] += middle[columns[one], columns[other]] * values[one] * values[other]
    return forms
