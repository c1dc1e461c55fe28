"""How nearly the columns depend on each other. R: `car::vif`, `kappa`."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.linalg import svds

from steadfit.stats.arrays import Floats
from steadfit.stats.least_squares import triangle_of
from steadfit.stats.linear.fit import LeastSquares

MOST_FOR_FULL_SVD = 150


def generalised_vifs(fit: LeastSquares, spans: Sequence[range]) -> list[float]:
    """Fox and Monette's inflation of each term's confidence region; NaN for a term with an aliased column.

    It is det(G) det(H) over the term's columns, where G is the centred X'WX and H its inverse.
    """
    centred, root = fit.qr.triangle[int(fit.x.intercept) :], fit.qr.root
    return [
        float(np.exp(_log_volume(centred[:, span]) + _log_volume(root[span].T)) ** 2)
        if fit.qr.kept[span].all()
        else np.nan
        for span in spans
    ]


def error_inflation(gvif: float, df: int) -> float:
    """GVIF^(1 / 2 df): by how much collinearity widens a term's intervals, whatever its number of columns."""
    return float(gvif ** (0.5 / df))


def condition_numbers(fit: LeastSquares) -> tuple[float, float]:
    """The largest singular value over the smallest, of the weighted columns that are not aliased.

    First as they are given, and then scaled to unit length, as Belsley advises. R: `kappa(exact = TRUE)`.
    """
    if not fit.qr.rank:
        return np.nan, np.nan
    triangle, kept = fit.qr.triangle, fit.qr.kept
    as_given = (triangle + np.outer(triangle[:, 0], fit.x.centre))[:, kept]
    inverse, norms = fit.x.uncentre(fit.qr.root)[kept], np.linalg.norm(as_given, axis=0)
    # Two largest singular values, since a smallest one is lost to rounding just when it matters.
    return _norm(as_given) * _norm(inverse), _norm(as_given / norms) * _norm(inverse * norms[:, np.newaxis])


def _norm(matrix: Floats) -> float:
    """The largest singular value, which in a large matrix Lanczos' method finds without the others."""
    if not np.isfinite(matrix).all():
        return np.nan
    if len(matrix) <= MOST_FOR_FULL_SVD:
        return float(np.linalg.norm(matrix, 2))
    size = np.abs(matrix).max()
    return float(size * svds(matrix / size, 1, tol=1e-6, return_singular_vectors=False, rng=0)[0])


def _log_volume(columns: Floats) -> float:
    sides = np.linalg.norm(columns) if columns.shape[1] == 1 else triangle_of(columns).diagonal()
    return float(np.log(np.abs(sides)).sum())
