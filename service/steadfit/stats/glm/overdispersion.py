"""The test of overdispersion: whether counts or proportions vary more than their family says.

It is Pearson's statistic with Farrington's term, which keeps its variance from growing as the means get small.
One fit, the groups of a batch and the units within small areas are all judged by it.
"""

import numpy as np
from scipy import special

from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.model import Model

LEAST_DISPERSION, SIGNIFICANT = 1.2, 0.01
GROSS, MOST_GROSS = 4.0, 0.15  # a deviance residual, and the share of rows that may pass it as outliers


def testable_rows(model: Model) -> Booleans:
    """The rows whose variance the family fixes, and that could have another, as a response of 0 or 1 cannot."""
    name = model.family.name
    return model.grouped_rows if name == "binomial" else np.full(len(model.y), name == "poisson")


@np.errstate(all="ignore")
def farrington(model: Model, mu: Floats, rows: Booleans, df_per_row: Floats | float) -> Floats:
    """The sum of (y - mu)^2 / v - (y - mu) V' / V over the `rows`, less its degrees of freedom, as a normal score.

    If `rows` has the shape (g, n), the model holds g groups of n rows, and each gets its own score.
    """
    residuals, rows = model.y - mu, rows & ~model.at_bound(mu).reshape(rows.shape)
    terms = residuals**2 / model.variances(mu) - model.family.variance_growth(mu) * residuals
    variances = 2 * (1 - 1 / np.maximum(model.weights, 1)) if model.family.highest == 1 else np.full(len(mu), 2.0)
    total, variance = (np.where(rows, each.reshape(rows.shape), 0.0).sum(axis=-1) for each in (terms, variances))
    score: Floats = (total - df_per_row * rows.sum(axis=-1)) / np.sqrt(df_per_row * variance)
    return np.where(df_per_row * variance > 0, score, np.nan)


def overdispersed(
    model: Model, mu: Floats, rows: Booleans, df_per_row: Floats | float, dispersion: Floats | float
) -> Booleans:
    """Whether Pearson's `dispersion` is large enough to matter, and `farrington` is significant; for each group."""
    testable = (testable_rows(model).reshape(rows.shape) & rows).any(axis=-1)
    large: Booleans = np.logical_and(testable, dispersion > LEAST_DISPERSION)
    return large & (special.ndtr(-farrington(model, mu, rows, df_per_row)) < SIGNIFICANT) if large.any() else large


def is_overdispersed(fit: Fit) -> bool:
    """The verdict on one fit. A robust one may set a few gross outliers aside."""
    if not testable_rows(fit.model).any() or not (dispersion := fit.pearson_dispersion) > LEAST_DISPERSION:
        return False
    rows = np.full(len(fit.mu), True)
    if fit.c is not None:
        rows = np.abs(fit.deviance_residuals) < GROSS
        if np.sum(~rows) > max(MOST_GROSS * len(rows), 1):
            return True
        dispersion = float(np.mean(fit.pearson_residuals[rows] ** 2))
    return bool(overdispersed(fit.model, fit.mu, rows, fit.df_residual / len(rows), dispersion))
