"""Predictions of a linear model with their intervals. R: `predict.lm`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, blocks
from steadfit.stats.inference import f_quantile, t_quantile
from steadfit.stats.least_squares import QR, qr_of
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.fit import LeastSquares
from steadfit.stats.matrix import Matrix

ESTIMABLE_TOLERANCE = 1e-7
Simultaneous = Literal["none", "bonferroni", "scheffe"]


@dataclass(frozen=True)
class ReducedFit:
    """All of a fit that predictions need, in the centred coordinates of its matrix."""

    coefficients: Floats  # (p,)
    qr: QR
    covariance: Covariance
    max_variance_ratio: float  # the largest x'(X'WX)^-1 x among the fitted rows


@dataclass(frozen=True)
class PredictedRows:
    """For each new row: its mean with a confidence interval, and a prediction interval for its response."""

    fitted: Floats
    std_error: Floats
    mean_low: Floats
    mean_high: Floats
    prediction_low: Floats
    prediction_high: Floats
    extrapolated: Booleans  # further from the centre than any fitted row, in the metric of leverage
    median: Floats | None = None  # in the original units of a transformed response


def reduced_fit(fit: LeastSquares, covariance: Covariance) -> ReducedFit:
    """Keep what predictions need of a fit, and no row of its data."""
    # Inverted again, as for a stored triangle, so that a fit and its portable model agree to the last bit.
    qr = qr_of(np.ascontiguousarray(fit.qr.triangle), fit.qr.kept, fit.qr.floors)
    return ReducedFit(fit.coefficients, qr, covariance, float(fit.x.quadratic_forms(qr.root).max()))


def predict(
    model: ReducedFit,
    x: Matrix,
    offset: Floats | float,
    weights: Floats,
    level: float,
    simultaneous: Simultaneous,
    n_intervals: int | None = None,
) -> PredictedRows:
    """Predict new rows, with intervals for the mean and for one new observation.

    Errors are NaN where a sandwich cannot see the variance. Simultaneous ones are as wide as for `n_intervals` rows, or
    else for these.
    """
    qr, covariance = model.qr, model.covariance
    determined = estimable(qr, x)
    fitted = np.where(determined, x.dot(model.coefficients) + offset, np.nan)
    ratio = x.quadratic_forms(qr.root)
    variance = ratio * covariance.sigma**2 if covariance.sandwich is None else covariance.variances(x, qr.root)
    blind = covariance.sandwich is not None and ((variance == 0) & (ratio > 0)) | covariance.understates(x, qr.root)
    std_error = np.where(determined & np.logical_not(blind), np.sqrt(variance), np.nan)
    for_mean, for_new = multipliers(qr.rank, covariance.df, n_intervals or int(determined.sum()), level, simultaneous)
    mean_margin = for_mean * std_error
    new_margin = for_new * np.hypot(std_error, covariance.sigma / np.sqrt(weights))
    extrapolated = ~determined | (ratio > model.max_variance_ratio * (1 + ESTIMABLE_TOLERANCE))
    bounds = (fitted - mean_margin, fitted + mean_margin, fitted - new_margin, fitted + new_margin)
    return PredictedRows(fitted, std_error, *bounds, extrapolated)


def multipliers(rank: int, df: float, n_rows: int, level: float, simultaneous: Simultaneous) -> tuple[float, float]:
    """By how many standard errors the intervals reach to each side: for the means, and for new observations."""
    n_rows = max(n_rows, 1)
    if simultaneous == "scheffe":
        # The means span no more dimensions than the model has. Each new observation adds one of its own.
        rank = max(rank, 1)
        return (rank * f_quantile(level, rank, df)) ** 0.5, (n_rows * f_quantile(level, n_rows, df)) ** 0.5
    multiplier = t_quantile(1 - (1 - level) / n_rows if simultaneous == "bonferroni" else level, df)
    return multiplier, multiplier


def estimable(qr: QR, x: Matrix) -> Booleans:
    """Which rows obey the dependencies among the fitted columns. Only their means are determined."""
    result = np.ones(x.n_rows, dtype=bool)
    if not qr.kept.all():
        for rows in blocks(x.n_rows, x.n_columns):
            result[rows] = ~departures(qr, x.take(rows)).any(axis=1)
    return result


def departures(qr: QR, x: Matrix) -> Booleans:
    """(n, p - rank): where a row's aliased column is not what its other columns imply."""
    null_space = qr.null_space()
    # Rounding in the null space is relative to the fitted columns' size, and grows away from their centre.
    size = np.linalg.norm(qr.triangle, axis=0) @ np.abs(null_space)
    slack = ESTIMABLE_TOLERANCE * size + qr.floors[~qr.kept]
    distance = np.sqrt(x.quadratic_forms(qr.root))
    return np.abs(x.dot(null_space)) > np.outer(distance, slack)
