"""Weights that reproduce known totals. Deville and Särndal (1992). R: `survey::calibrate`."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.least_squares import QR, decompose
from steadfit.stats.matrix import Matrix

MAX_ITERATIONS = 60
# As shares of a column's weighted sum of sizes: where to stop, and how far a total may be missed.
TOLERANCE, MET = 1e-13, 1e-7
HELD_SLOPE = 1e-8  # keeps Newton's step defined where every weight of a column is held at a bound
ROUNDING = 1e-11


@dataclass(frozen=True)
class Targets:
    """The known totals of p columns, and how weights may move to reproduce them."""

    x: Matrix
    totals: Floats  # (p,)
    sizes: Floats  # (p,): about each column's weighted sum of absolute values
    allowed: Booleans | None = None  # false for a column that others are known to determine
    variance: Floats | float = 1.0  # a row's weight moves in inverse proportion to this
    raking: bool = False
    bounds: tuple[float, float] = (-np.inf, np.inf)  # of the new weight over the old


@dataclass(frozen=True)
class Calibrated:
    """The weights after calibration, and the regression that it amounts to."""

    x: Matrix
    weights: Floats  # (n,), calibrated
    regression_weights: Floats  # (n,): the design weights over the variance
    qr: QR  # of the regression under those
    missed: Booleans  # (p,): the totals that the weights do not reproduce

    def residuals(self, values: Floats) -> Floats:
        """What the calibration's columns leave unexplained, which is all that sampling error comes from."""
        residuals = values
        for _ in range(2):  # the second pass takes out the first one's rounding
            residuals = residuals - self.x.dot(self.qr.solve(self.x.transpose_dot(self.regression_weights * residuals)))
        return residuals if np.abs(residuals).max() > ROUNDING * np.abs(values).max() else np.zeros_like(values)


@np.errstate(all="ignore")
def calibrate(design_weights: Floats, targets: Targets) -> Calibrated:
    """w = d F(x'b / v), where F is 1 + u or exp(u) within the bounds, and Newton's method finds b."""
    x, (low, high), nothing = targets.x, targets.bounds, np.zeros_like(design_weights)
    regression_weights = design_weights / targets.variance

    def ratios_at(u: Floats) -> Floats:
        return (np.exp(np.minimum(u, 200.0)) if targets.raking else 1 + u).clip(low, high)

    def gap_at(u: Floats) -> Floats:
        return targets.totals - x.transpose_dot(design_weights * ratios_at(u))

    first = qr = decompose(x, regression_weights, targets.allowed)
    u, gap = nothing, gap_at(nothing)
    for iteration in range(MAX_ITERATIONS):
        if not (np.abs(gap) > TOLERANCE * targets.sizes)[first.kept].any():
            break
        if iteration and (targets.raking or np.isfinite(targets.bounds).any()):
            ratios = ratios_at(u)
            slopes = np.where((low < ratios) & (ratios < high), ratios if targets.raking else 1.0, HELD_SLOPE)
            qr = decompose(x, regression_weights * np.maximum(slopes, HELD_SLOPE), first.kept)
        step = qr.solve(gap)
        change = x.dot(step) / targets.variance
        # The step minimises a convex function, whose slope along it is this. Past its root, the step is too long.
        first_slope, after = float(step @ gap), gap_at(u + change)
        if step @ after < -0.1 * first_slope < 0:
            change *= optimize.brentq(
                lambda s, a=u, b=change, c=step: c @ gap_at(a + s * b), 0, 1, rtol=1e-3, disp=False
            )
            after = gap_at(u + change)
        if not np.isfinite(after).all() or np.abs(change).max() < TOLERANCE:
            break
        u, gap = u + change, after
    missed = ~(np.abs(gap) <= MET * targets.sizes)
    return Calibrated(x, design_weights * ratios_at(u), regression_weights, first, missed)
