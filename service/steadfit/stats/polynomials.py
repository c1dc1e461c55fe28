"""Orthonormal polynomials by their three-term recurrence. R: `poly`."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats


@dataclass(frozen=True)
class Polynomials:
    """q[0] = 1 / norms[0], and norms[k+1] q[k+1] = (x - shifts[k]) q[k] - norms[k] q[k-1]."""

    shifts: tuple[float, ...]  # one per degree
    norms: tuple[float, ...]  # one more


def orthogonalise(x: Floats, degree: int) -> Polynomials:
    """The polynomials that are orthonormal over `x`, which needs more distinct values than `degree`."""
    shifts, norms = [], [float(np.sqrt(len(x)))]
    previous, current = np.zeros_like(x), np.full_like(x, 1 / norms[0])
    mean = float(x.mean())
    for _ in range(degree):
        shifts.append(mean + float((x - mean) @ current**2))
        following = (x - shifts[-1]) * current - norms[-1] * previous
        norms.append(float(np.linalg.norm(following)))
        previous, current = current, following / norms[-1]
    return Polynomials(tuple(shifts), tuple(norms))


def evaluate(basis: Polynomials, x: Floats) -> list[Floats]:
    """The values at `x` of the polynomials of degree 1 and up."""
    columns = [np.zeros_like(x), np.full_like(x, 1 / basis.norms[0])]
    for k, shift in enumerate(basis.shifts):
        columns.append(((x - shift) * columns[-1] - basis.norms[k] * columns[-2]) / basis.norms[k + 1])
    return columns[2:]
