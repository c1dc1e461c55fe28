"""Small linear algebra for compiled loops. Numba's own takes seconds to compile, and these take tenths."""

import math

from numba import njit

from steadfit.stats.arrays import Floats


@njit(cache=True, error_model="numpy")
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


@njit(cache=True, fastmath={"reassoc", "contract"})
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@njit(cache=True, fastmath={"contract"})
def add_outer(matrix: Floats, scale: float, left: Floats, right: Floats) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            matrix[i, j] += scale * left[i] * right[j]


@njit(cache=True, fastmath={"contract"})
def add_multiple(vector: Floats, scale: float, other: Floats) -> None:
    for k in range(len(vector)):
        vector[k] += scale * other[k]
