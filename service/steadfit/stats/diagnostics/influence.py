"""What deleting each row would do, in closed form. R: `influence.measures`."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, divide
from steadfit.stats.glm.fit import Fit
from steadfit.stats.linear.fit import LeastSquares, fit_linear

OUTLIER_CUTOFF = 2.0
# Where deleting a row leaves less than this share of SSE, the closed form has lost its digits.
MIN_SHARE_LEFT = 1e-6


@dataclass(frozen=True)
class Influence:
    """One entry per row. With leverage 1 a row cannot be predicted from the rest, and its measures are NaN."""

    leverage: Floats
    deviance_residual: Floats
    pearson_residual: Floats
    deleted_residual: Floats
    standardized_residual: Floats
    studentized_residual: Floats
    cooks_distance: Floats
    dffits: Floats
    covratio: Floats
    outlier: Booleans
    high_leverage: Booleans
    influential: Booleans


@np.errstate(divide="ignore", invalid="ignore")
def influence(fit: Fit) -> Influence:
    """Leverage h, the residuals e / (s sqrt(1 - h)), and Cook's distance, DFFITS and COVRATIO from those.

    As in R, a GLM's Cook's distance is from its Pearson residuals, and the rest from its deviance residuals.
    """
    n, rank, leverage = len(fit.mu), fit.qr.rank, fit.least_squares.leverage()
    deviance = fit.deviance_residuals
    pearson = deviance if fit.model.is_linear else fit.pearson_residuals
    complement = np.where(leverage < 1, 1 - leverage, np.nan)
    variance = divide(deviance @ deviance, fit.df_residual)
    variance_ratio = _variance_ratio(fit, deviance**2 / (variance * complement), complement)
    studentized = np.copysign(np.sqrt(deviance**2 + pearson**2 * leverage / complement), deviance)
    if fit.model.family.free_dispersion:
        studentized /= np.sqrt(variance * variance_ratio)
    cooks_distance = (pearson / complement) ** 2 * leverage / (rank * fit.dispersion)
    return Influence(
        leverage=leverage,
        deviance_residual=deviance,
        pearson_residual=pearson,
        deleted_residual=residuals_of(fit) / complement,
        standardized_residual=deviance / np.sqrt(fit.dispersion * complement),
        studentized_residual=studentized,
        cooks_distance=cooks_distance,
        dffits=deviance * np.sqrt(leverage / (variance * variance_ratio)) / complement,
        covratio=variance_ratio**rank / complement,
        outlier=np.abs(studentized) > OUTLIER_CUTOFF,
        high_leverage=leverage > 2 * rank / n,
        influential=cooks_distance > 4 / n,
    )


def residuals_of(fit: Fit) -> Floats:
    """y - mu. A linear model's are kept from its solver, with all their digits."""
    return fit.least_squares.residuals if fit.model.is_linear else fit.model.y - fit.mu


def press(fit: Fit, measures: Influence) -> float:
    """The sum of squared leave-one-out errors, each over its row's variance."""
    return float(np.sum(measures.deleted_residual**2 / fit.model.variances(fit.mu)))


def dfbetas(fit: LeastSquares, measures: Influence) -> Floats:
    """(p, n): how far each coefficient moves without each row, in standard errors. NaN where aliased."""
    root = fit.x.uncentre(fit.qr.root)
    leverage = np.where(measures.leverage > 0, measures.leverage, 1.0)  # a row of zeros moves nothing
    per_row = measures.dffits * np.sqrt((1.0 if fit.weights is None else fit.weights) / leverage)
    unit_rows = root / np.linalg.norm(root, axis=1, keepdims=True)
    return fit.x.dot(fit.qr.root @ unit_rows.T).T * per_row


def _variance_ratio(fit: Fit, standardized_squares: Floats, complement: Floats) -> Floats:
    """The variance without each row, over the variance with it. It is zero where the other rows fit exactly."""
    df = fit.df_residual
    if df < 2:
        return np.full_like(complement, np.nan)
    share_left = 1 - standardized_squares / df
    for row in np.flatnonzero(share_left * complement < MIN_SHARE_LEFT):
        step, others = fit.least_squares, np.delete(np.arange(len(fit.mu)), row)
        weights = None if step.weights is None else step.weights[others]
        share_left[row] = divide(fit_linear(step.x.take(others), step.y[others], weights).ss_error, step.ss_error)
    return share_left * df / (df - 1)
