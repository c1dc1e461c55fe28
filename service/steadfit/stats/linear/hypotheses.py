"""Inference on linear combinations of the coefficients: tests, a joint region, and Tukey's comparisons."""

import math
from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats import studentized_range
from steadfit.stats.arrays import Floats, row_squares
from steadfit.stats.inference import Coefficients, FTest, f_quantile
from steadfit.stats.least_squares import invert_triangle
from steadfit.stats.linear.covariance import Covariance, wald
from steadfit.stats.linear.fit import LeastSquares
from steadfit.stats.linear.prediction import estimable
from steadfit.stats.matrix import Matrix

BOUNDARY_POINTS = 100


@dataclass(frozen=True)
class Ellipse:
    """The joint confidence region of two coefficients."""

    center: Floats  # (2,)
    semi_axes: Floats  # (2,), the larger first
    angle: float  # of the larger axis from the first coefficient's, in radians from -pi/2 to pi/2
    boundary: Floats  # (points, 2), closed


def linear_hypothesis(fit: LeastSquares, left: Floats, right: Floats, covariance: Covariance) -> FTest:
    """The Wald test of left @ coefficients = right. R: `car::linearHypothesis`."""
    combinations = left @ fit.x.uncentre(fit.qr.root)
    directions, upper = np.linalg.qr(combinations.T)
    if len(left) > fit.qr.rank or (np.abs(upper.diagonal()) <= 1e-12 * np.sqrt(row_squares(combinations))).any():
        raise Refusal(
            "invalid_hypothesis",
            "In `hypotheses`, an equation names no coefficient, or follows from or contradicts the others. Remove it.",
        )
    departures = (left @ fit.x.uncentre(fit.coefficients) - right) @ invert_triangle(upper)
    return wald(departures, directions.T, covariance)


def confidence_ellipse(fit: LeastSquares, pair: list[int], covariance: Covariance, level: float) -> Ellipse:
    """(b - beta)' V^-1 (b - beta) <= 2 F(level; 2, df). R: `car::confidenceEllipse`."""
    center = fit.x.uncentre(fit.coefficients)[pair]
    axes, spreads, _ = np.linalg.svd(covariance.root_of(fit.x.uncentre(fit.qr.root)[pair]), full_matrices=False)
    semi_axes = spreads * math.sqrt(2 * f_quantile(level, 2, covariance.df))
    turns = np.linspace(0, 2 * np.pi, BOUNDARY_POINTS + 1)
    boundary = center + (np.column_stack([np.cos(turns), np.sin(turns)]) * semi_axes) @ axes.T
    angle = (math.atan2(axes[1, 0], axes[0, 0]) + math.pi / 2) % math.pi - math.pi / 2
    return Ellipse(center, semi_axes, angle, boundary)


def linear_combinations(fit: LeastSquares, rows: Matrix, covariance: Covariance) -> tuple[Floats, Floats]:
    """Each row's combination of the coefficients, and its standard error; NaN where the data do not determine it."""
    determined = estimable(fit.qr, rows)
    values = rows.dot(fit.coefficients), np.sqrt(covariance.variances(rows, fit.qr.root))
    return np.where(determined, values[0], np.nan), np.where(determined, values[1], np.nan)


def tukey(fit: LeastSquares, means: Floats, covariance: Covariance, level: float) -> Coefficients:
    """Every later level less every earlier one, where row k of `means` gives level k's. R: `emmeans` pairs."""
    earlier, later = np.triu_indices(len(means), 1)
    contrasts = Matrix.plain(means[later] - means[earlier])  # the intercept cancels, and with it the centring
    estimate, std_error = linear_combinations(fit, contrasts, covariance)
    determined = ~np.isnan(estimate)
    statistic = estimate / np.where(std_error > 0, std_error, np.nan)
    # The family is the levels that can be compared with some other.
    n_means = max(len({*earlier[determined], *later[determined]}), 2)
    p_value = studentized_range.tail(np.abs(statistic) * math.sqrt(2), n_means, covariance.df)
    margin = studentized_range.quantile(level, n_means, covariance.df) / math.sqrt(2) * std_error
    return Coefficients(estimate, std_error, statistic, p_value, estimate - margin, estimate + margin)
