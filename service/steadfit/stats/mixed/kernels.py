"""Small linear algebra for compiled loops. Numba's own takes seconds to compile, and these take tenths.

They take a matrix and a row number, since making a view of the row would cost more than the arithmetic.
"""

import math

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats


@compiled(error_model="numpy")
def invert(matrix: Floats) -> float:
    """Invert in place a matrix that needs no pivoting, as a positive definite one; return its log determinant."""
    log_determinant = 0.0
    for k in range(len(matrix)):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        log_determinant += math.log(abs(pivot))
        for j in range(len(matrix)):
            matrix[k, j] /= pivot
        for i in range(len(matrix)):
            if i != k:
                multiple, matrix[i, k] = matrix[i, k], 0.0
                for j in range(len(matrix)):
                    matrix[i, j] -= multiple * matrix[k, j]
    return log_determinant


@compiled(fastmath={"reassoc", "contract"})  # a sum in any order can be vectorised
def dot_row(matrix: Floats, row: int, vector: Floats) -> float:
    """The product of one row with a vector."""
    total = 0.0
    for k in range(len(vector)):
        total += matrix[row, k] * vector[k]
    return total


@compiled()
def add_row(vector: Floats, scale: float, matrix: Floats, row: int) -> None:
    """Add a multiple of one row to a vector, in place."""
    for k in range(len(vector)):
        vector[k] += scale * matrix[row, k]


@compiled()
def add_outer(total: Floats, scale: float, left: Floats, right: Floats, row: int) -> None:
    """Add a multiple of the outer product of one row of `left` and the same row of `right`."""
    for i in range(len(total)):
        multiple = scale * left[row, i]
        for j in range(len(total)):
            total[i, j] += multiple * right[row, j]
