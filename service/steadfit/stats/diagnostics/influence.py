"""What deleting each row would do, in closed form. R: `influence.measures`."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.linear.fit import LeastSquares, fit_linear

OUTLIER_CUTOFF = 2.0
# Where deleting a row leaves less than this share of SSE, the closed form has lost its digits.
MIN_SHARE_LEFT = 1e-6


@dataclass(frozen=True)
class Influence:
    """One entry per row. With leverage 1 a row cannot be predicted from the rest, and its measures are NaN."""

    leverage: Floats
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
def influence(fit: LeastSquares) -> Influence:
    """Leverage h, the residuals e / (s sqrt(1 - h)), and Cook's distance, DFFITS and COVRATIO from those."""
    n, rank = fit.x.n_rows, fit.qr.rank
    leverage = fit.leverage()
    complement = np.where(leverage < 1, 1 - leverage, np.nan)
    standardized = fit.weighted_residuals / np.sqrt(fit.variance * complement)
    variance_ratio = _variance_ratio(fit, standardized, complement)
    studentized = standardized / np.sqrt(variance_ratio)
    cooks_distance = standardized**2 * leverage / (rank * complement)
    return Influence(
        leverage=leverage,
        deleted_residual=fit.residuals / complement,
        standardized_residual=standardized,
        studentized_residual=studentized,
        cooks_distance=cooks_distance,
        dffits=studentized * np.sqrt(leverage / complement),
        covratio=variance_ratio**rank / complement,
        outlier=np.abs(studentized) > OUTLIER_CUTOFF,
        high_leverage=leverage > 2 * rank / n,
        influential=cooks_distance > 4 / n,
    )


def press(fit: LeastSquares, measures: Influence) -> float:
    """The weighted sum of squared leave-one-out errors."""
    return float(np.sum(measures.deleted_residual**2 * (1.0 if fit.weights is None else fit.weights)))


def dfbetas(fit: LeastSquares, measures: Influence) -> Floats:
    """(p, n): how far each coefficient moves without each row, in standard errors. NaN where aliased."""
    root = fit.x.uncentre(fit.qr.root)
    per_row = measures.studentized_residual * np.sqrt(
        (1.0 if fit.weights is None else fit.weights) / (1 - measures.leverage)
    )
    unit_rows = root / np.linalg.norm(root, axis=1, keepdims=True)
    return fit.x.dot(fit.qr.root @ unit_rows.T).T * per_row


def _variance_ratio(fit: LeastSquares, standardized: Floats, complement: Floats) -> Floats:
    """The variance without each row, over the variance with it. It is zero where the other rows fit exactly."""
    df = fit.df_residual
    if df < 2:
        return np.full_like(standardized, np.nan)
    share_left = 1 - standardized**2 / df
    for row in np.flatnonzero(share_left * complement < MIN_SHARE_LEFT):
        others = np.delete(np.arange(fit.x.n_rows), row)
        weights = None if fit.weights is None else fit.weights[others]
        share_left[row] = fit_linear(fit.x.take(others), fit.y[others], weights).ss_error / fit.ss_error
    return share_left * df / (df - 1)
