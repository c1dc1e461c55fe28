"""Bases of regression splines. R: `splines::bs` and `splines::ns`."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from steadfit.stats.arrays import Floats


@dataclass(frozen=True)
class Spline:
    """The knots and degree that define a basis."""

    knots: tuple[float, ...]  # ascending, and strictly inside the boundary
    boundary: tuple[float, float]
    degree: int
    intercept: bool  # whether the basis spans a constant
    natural: bool  # cubic, and a straight line beyond the boundary

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.knots) + self.degree + self.intercept - 2 * self.natural


def quantile_knots(x: Floats, n_knots: int) -> tuple[float, ...]:
    """Knots that cut `x` into equal shares, as R places them when it is given `df`."""
    return tuple(np.quantile(x, np.linspace(0, 1, n_knots + 2)[1:-1]))


def evaluate(spline: Spline, x: Floats) -> list[Floats]:
    """The basis at `x`. Beyond the boundary, one that is not natural carries on its outer pieces."""
    (low, high), order = spline.boundary, spline.degree + 1
    knots = [*[low] * order, *spline.knots, *[high] * order]
    mix = np.eye(len(knots) - order)[:, int(not spline.intercept) :]
    basis = BSpline(knots, mix, spline.degree)
    if not spline.natural:
        return list(basis(x).T)
    # The mixes of B-splines that have no curvature at either end.
    straight = np.linalg.qr(basis(spline.boundary, nu=2).T, mode="complete").Q[:, 2:]
    basis, inside = BSpline(knots, mix @ straight, spline.degree), x.clip(low, high)
    values = basis(inside)
    if (beyond := x != inside).any():
        values[beyond] += basis(inside[beyond], nu=1) * (x - inside)[beyond, np.newaxis]
    return list(values.T)
