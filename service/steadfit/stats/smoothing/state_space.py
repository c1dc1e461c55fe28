"""The smoothing spline as the posterior mean of a curve whose slope is Brownian motion (Wahba, 1978).

One filter runs from each end, and gathers what the knots passed so far say about the curve's value and slope.
That evidence is kept in factors, so every variance is a sum of positive terms and nothing is divided by a gap:
knots 1e-12 apart cost no digits, where the banded equations of Reinsch lose them all.

Throughout, `diffusion` is the variance that the slope gains per unit of x: the reciprocal of the penalty.
"""

from typing import NamedTuple

import numpy as np

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats, Integers


class Knots(NamedTuple):
    """The m distinct values of x, with the mean response at each."""

    gaps: Floats  # (m + 1,): the distance before each knot and after the last; zero at both ends
    means: Floats  # (m,)
    variances: Floats  # (m,): of the means


class Evidence(NamedTuple):
    """Two independent facts about the curve's tangent at a point: its height at `offset` from there, and its slope."""

    offset: float
    height: float
    variance: float  # of the height; infinite if there is no evidence
    slope_precision: float
    weighted_slope: float  # the slope times its precision, which is defined even when that is zero


N_FACTS = len(Evidence._fields)
kernel = compiled(error_model="numpy")


def new_filters(knots: Knots) -> Floats:
    """Room for `run_filters` to write in."""
    return np.empty((2, len(knots.means), N_FACTS))


@kernel
def run_filters(knots: Knots, diffusion: float, filters: Floats) -> tuple[float, float]:
    """Fill `filters` with the evidence at each knot from the knots before it, and from those after it.

    Returns the weighted sum of the knots' squared residuals, and the sum of one less their leverages.
    """
    m = len(knots.means)
    left = right = _nothing()
    # Each filter waits on its own divisions, so two in one loop take little longer than one.
    for i in range(m):
        j = m - 1 - i
        _store(filters, 0, i, left)
        _store(filters, 1, j, right)
        left = _carry(_observe(left, knots.means[i], knots.variances[i]), knots.gaps[i + 1], diffusion)
        right = _carry(_observe(right, knots.means[j], knots.variances[j]), -knots.gaps[j], diffusion)
    ss_error = df_residual = 0.0
    for i in range(m):
        predicted, variance = _value(_merge(_load(filters, 0, i), _load(filters, 1, i)))
        precision = 1 / (knots.variances[i] + variance)
        unexplained = knots.variances[i] * precision
        ss_error += (knots.means[i] - predicted) ** 2 * unexplained * precision
        df_residual += unexplained
    return ss_error, df_residual


@kernel
def curve_at(
    knots: Knots, diffusion: float, filters: Floats, following: Integers, behind: Floats, ahead: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance at points that lie `ahead` short of knot `following`, and `behind` past the one before."""
    means, variances = np.empty(len(following)), np.empty(len(following))
    for point in range(len(following)):
        i, j = following[point] - 1, following[point]
        left = right = _nothing()
        if i >= 0:
            left = _carry(_observe(_load(filters, 0, i), knots.means[i], knots.variances[i]), behind[point], diffusion)
        if j < len(knots.means):
            right = _carry(_observe(_load(filters, 1, j), knots.means[j], knots.variances[j]), -ahead[point], diffusion)
        means[point], variances[point] = _value(_merge(left, right))
    return means, variances


@kernel
def _nothing() -> Evidence:
    return Evidence(0.0, 0.0, np.inf, 0.0, 0.0)


@kernel
def _observe(known: Evidence, mean: float, variance: float) -> Evidence:
    return _merge(known, Evidence(0.0, mean, variance, 0.0, 0.0))


@kernel
def _merge(a: Evidence, b: Evidence) -> Evidence:
    """Independent evidence about one point, pooled as two weighted regression lines are."""
    if a.variance == np.inf:
        return b
    if b.variance == np.inf:
        return a
    precision = 1 / (a.variance + b.variance)
    share_a, share_b = b.variance * precision, a.variance * precision
    run, rise = b.offset - a.offset, b.height - a.height
    return Evidence(
        share_a * a.offset + share_b * b.offset,
        share_a * a.height + share_b * b.height,
        share_a * a.variance,
        a.slope_precision + b.slope_precision + run * run * precision,
        a.weighted_slope + b.weighted_slope + run * rise * precision,
    )


@kernel
def _carry(known: Evidence, step: float, diffusion: float) -> Evidence:
    """What the evidence says about the point `step` further on."""
    drift = diffusion * abs(step)
    kept = 1 / (1 + known.slope_precision * drift)
    lever = step / 2 - known.offset
    return Evidence(
        -step / 2 - lever * kept,
        known.height + lever * drift * kept * known.weighted_slope,
        known.variance + drift * step * step / 12 + drift * lever * lever * kept,
        known.slope_precision * kept,
        known.weighted_slope * kept,
    )


@kernel
def _value(known: Evidence) -> tuple[float, float]:
    """The mean and variance of the curve at the point itself."""
    reach = known.offset / known.slope_precision
    return known.height - reach * known.weighted_slope, known.variance + reach * known.offset


@kernel
def _store(filters: Floats, side: int, knot: int, known: Evidence) -> None:
    row = filters[side, knot]
    row[0], row[1], row[2], row[3], row[4] = known


@kernel
def _load(filters: Floats, side: int, knot: int) -> Evidence:
    row = filters[side, knot]
    return Evidence(row[0], row[1], row[2], row[3], row[4])
