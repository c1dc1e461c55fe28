"""Orthonormal polynomials by their three-term recurrence. R: `poly`."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from steadfit.stats.arrays import Floats

# A degree with this little left of it, against the spread of x, is made of rounding error.
MIN_SHARE_OF_SPREAD = 1e-10


@dataclass(frozen=True)
class Polynomials:
    """q[0] = 1 / norms[0], and norms[k+1] q[k+1] = (x - shifts[k]) q[k] - norms[k] q[k-1]."""

    shifts: tuple[float, ...]  # one per degree
    norms: tuple[float, ...]  # one more

    @property
    def degenerate(self) -> bool:
        """Whether the values of x were too close together to tell the degrees apart."""
        return not all(norm > MIN_SHARE_OF_SPREAD * self.norms[1] for norm in self.norms[1:])


def orthogonalise(x: Floats, degree: int) -> Polynomials:
    """The polynomials that are orthonormal over `x`, which needs more distinct values than `degree`."""
    shifts, norms = [], [float(np.sqrt(len(x)))]
    previous, current = np.zeros_like(x), np.full_like(x, 1 / norms[0])
    mean = float(x.mean())
    for _ in range(degree):
        shifts.append(mean + float((x - mean) @ current**2))
        following = (x - shifts[-1]) * current - norms[-1] * previous
        norms.append(float(blas.dnrm2(following)))  # unlike NumPy's norm, safe at any scale
        previous, current = current, following / norms[-1]
    return Polynomials(tuple(shifts), tuple(norms))


def evaluate(basis: Polynomials, x: Floats) -> list[Floats]:
    """The values at `x` of the polynomials of degree 1 and up."""
    columns = [np.zeros_like(x), np.full_like(x, 1 / basis.norms[0])]
    for k, shift in enumerate(basis.shifts):
        columns.append(((x - shift) * columns[-1] - basis.norms[k] * columns[-2]) / basis.norms[k + 1])
    return columns[2:]
