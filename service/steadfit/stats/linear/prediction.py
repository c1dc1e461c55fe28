"""Predictions of a linear model with their intervals. R: `predict.lm`."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, blocks
from steadfit.stats.least_squares import Factor
from steadfit.stats.matrix import Matrix

ESTIMABLE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Predictor:
    """All of a fit that predictions need, in the centred coordinates of its matrix."""

    coefficients: Floats  # (p,)
    factor: Factor
    sigma: float
    df_residual: int


@dataclass(frozen=True)
class Predictions:
    fitted: Floats
    std_error: Floats
    mean_low: Floats
    mean_high: Floats
    prediction_low: Floats
    prediction_high: Floats


def predict(
    model: Predictor, x: Matrix, offset: Floats | float, weights: Floats | float, multiplier: float
) -> Predictions:
    """Intervals of `multiplier` standard errors, for the mean and for one new observation."""
    fitted = np.where(estimable(model.factor, x), x.dot(model.coefficients) + offset, np.nan)
    variance_ratio = np.where(np.isnan(fitted), np.nan, x.quadratic_forms(model.factor.root))
    std_error = model.sigma * np.sqrt(variance_ratio)
    mean_margin = multiplier * std_error
    new_margin = multiplier * model.sigma * np.sqrt(variance_ratio + 1 / weights)
    return Predictions(
        fitted,
        std_error,
        fitted - mean_margin,
        fitted + mean_margin,
        fitted - new_margin,
        fitted + new_margin,
    )


def estimable(factor: Factor, x: Matrix) -> Booleans:
    """Which rows obey the dependencies among the fitted columns. Only their means are determined."""
    result = np.ones(x.n_rows, dtype=bool)
    if not factor.kept.all():
        for rows in blocks(x.n_rows, x.n_columns):
            result[rows] = ~departures(factor, x.take(rows)).any(axis=1)
    return result


def departures(factor: Factor, x: Matrix) -> Booleans:
    """(n, p - rank): where a row's aliased column is not what its other columns imply."""
    null_space = factor.null_space()
    # Rounding in the null space is relative to the fitted columns' size, and grows away from their centre.
    size = np.linalg.norm(factor.triangle, axis=0) @ np.abs(null_space)
    slack = ESTIMABLE_TOLERANCE * size + factor.floors[~factor.kept]
    distance = np.sqrt(x.quadratic_forms(factor.root))
    return np.abs(x.dot(null_space)) > np.outer(distance, slack)
