"""What deleting each row would do, in closed form. R: `influence.measures`."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.linear.fit import LinearFit

OUTLIER_CUTOFF = 2.0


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
def influence(fit: LinearFit) -> Influence:
    n, rank, df = fit.x.n_rows, fit.factor.rank, fit.df_residual
    leverage = fit.leverage()
    complement = np.where(leverage < 1, 1 - leverage, np.nan)
    standardized = fit.weighted_residuals / np.sqrt(fit.variance * complement)
    # The variance without each row, over the variance with it. It is zero where the other rows fit exactly.
    left = df - standardized**2
    variance_ratio = np.where(left < 1e-14 * df, 0.0, left) / (df - 1 if df > 1 else np.nan)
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


def press(fit: LinearFit, measures: Influence) -> float:
    """The weighted sum of squared leave-one-out errors."""
    return float(np.sum(measures.deleted_residual**2 * (1.0 if fit.weights is None else fit.weights)))
