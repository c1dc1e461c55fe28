"""The Nadaraya-Watson smoother: a weighted mean under a Gaussian kernel whose standard deviation is the bandwidth."""

import math
from functools import partial

import numpy as np

from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.smoothing.gauss_transform import EXACT, QUICK, gauss_sums
from steadfit.stats.smoothing.scatter import Curve, Scatter, curve_of
from steadfit.stats.smoothing.search import Choice, Trial, search

FAR = 5  # bandwidths from the nearest row, beyond which the curve is not estimated
FLAT = 8.0  # a bandwidth of this many times the span of x gives nearly the plain mean
NARROWEST = 1e-200  # x over the bandwidth must not overflow
MAX_SEARCHED_DF = 20_000  # the cost of a trial grows with its degrees of freedom
# A row with this leverage cannot be subtracted from the quick sums without magnifying their error.
ISOLATED = 0.99
MAX_NEIGHBOURS = 200  # on each side of an isolated row
NEGLIGIBLE = 1e-12


def choose_bandwidth(scatter: Scatter) -> Choice:
    """Choose the bandwidth by cross-validation: the weighted mean square error of each row, given all the others."""
    return search(scatter, partial(leave_one_out, scatter), FLAT * scatter.span, ratio=2, max_df=MAX_SEARCHED_DF)


def leave_one_out(scatter: Scatter, bandwidth: float) -> Trial:
    """The cross-validation score of a bandwidth: each row is predicted from all the others."""
    x, y, weights = scatter.x, scatter.y, scatter.weights
    mass, total = gauss_sums(x, np.stack([weights, weights * y]), x, bandwidth, QUICK)
    leverage = weights / mass
    errors = (y - total / mass) / (1 - np.minimum(leverage, ISOLATED))
    isolated = np.flatnonzero(leverage > ISOLATED)
    errors[isolated] = y[isolated] - _mean_of_neighbours(scatter, isolated, bandwidth)
    return Trial(float(weights @ errors**2) / scatter.n_obs, float(leverage.sum()))


def fit_kernel(scatter: Scatter, smoothing: float, at: Floats) -> Curve:
    """The curve, with the standard errors of its weighted means. They do not allow for bias."""
    bandwidth = max(smoothing, NARROWEST)
    at_rows, row_variances, mass = _weighted_means(scatter, scatter.x, bandwidth)
    df = float((scatter.weights / mass).sum())
    near = np.flatnonzero(_distance_to_data(scatter.x, at) <= FAR * bandwidth)
    near = near[np.argsort(at[near])]
    fitted, variances = np.full((2, len(at)), np.nan)
    fitted[near], variances[near], _ = _weighted_means(scatter, at[near], bandwidth)
    return curve_of(
        scatter,
        fitted,
        variances,
        effective_df=df,
        # The expected sum of squares of noise of variance 1: n - 2 tr S + tr S'S, if the weights are equal.
        df_residual=scatter.n_obs - 2 * df + float(scatter.weights @ row_variances),
        ss_error=float(scatter.weights @ (scatter.y - at_rows) ** 2),
    )


def _weighted_means(scatter: Scatter, at: Floats, bandwidth: float) -> tuple[Floats, Floats, Floats]:
    """At ascending points: the means, their variances under noise of variance 1, and the weight behind them."""
    weights = scatter.weights
    mass, total = gauss_sums(scatter.x, np.stack([weights, weights * scatter.y]), at, bandwidth, EXACT)
    # The square of a Gaussian is a narrower Gaussian.
    (squares,) = gauss_sums(scatter.x, weights[None], at, bandwidth / math.sqrt(2), EXACT)
    return total / mass, squares / mass / mass, mass


def _distance_to_data(x: Floats, at: Floats) -> Floats:
    following = np.searchsorted(x, at)
    distances: Floats = np.abs(x.take([following - 1, following], mode="clip") - at).min(axis=0)
    return distances


def _mean_of_neighbours(scatter: Scatter, rows: Integers, bandwidth: float) -> Floats:
    """The kernel mean of the other rows, summed directly and relative to the nearest, so that it never is 0 / 0."""
    if not len(rows):
        return np.empty(0)
    x = np.concatenate(([-np.inf], scatter.x, [np.inf]))
    nearest = np.minimum(x[rows + 1] - x[rows], x[rows + 2] - x[rows + 1]) / bandwidth
    mass, total = np.zeros((2, len(rows)))
    for direction in (-1, 1):
        active = np.arange(len(rows))
        for offset in range(1, MAX_NEIGHBOURS + 1):
            others = rows[active] + direction * offset
            distance = np.abs(x[others + 1] - scatter.x[rows[active]]) / bandwidth
            kernel = np.exp((nearest[active] - distance) * (nearest[active] + distance) / 2)
            counts = kernel > NEGLIGIBLE
            if not counts.any():
                break
            active, others = active[counts], others[counts]
            weights = kernel[counts] * scatter.weights[others]
            mass[active] += weights
            total[active] += weights * scatter.y[others]
    means: Floats = total / mass
    return means
