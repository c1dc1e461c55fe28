"""Tests of whether counts and proportions vary as their family says."""

import math

import numpy as np
from scipy import special

from steadfit.stats.arrays import Booleans, Floats, divide, sum_by
from steadfit.stats.diagnostics.results import Test, chi_square
from steadfit.stats.glm.fit import OVERDISPERSED, Fit
from steadfit.stats.glm.model import Model
from steadfit.stats.stack import Stack

CALIBRATION_GROUPS = 10
SIGNIFICANT = 0.01
GROSS, MOST_GROSS = 4.0, 0.15  # a deviance residual, and the share of rows that may pass it as outliers


def can_be_overdispersed(fit: Fit) -> bool:
    """Whether its family fixes the variance, and its responses could have another, as 0 and 1 cannot."""
    model = fit.model
    return model.family.name == "poisson" or (model.family.name == "binomial" and bool(model.grouped_rows.any()))


def overdispersion(fit: Fit, rows: Booleans | bool = True) -> Test:
    """One-sided and normal. Pearson's statistic with Farrington's term, which frees its variance of small means."""
    model, rows = fit.model, rows & ~fit.model.at_bound(fit.mu)
    excess, variances = _excess(model, fit.mu)
    share = fit.df_residual / len(excess)
    z = divide(float(np.sum(excess[rows] - share)), math.sqrt(share * variances[rows].sum()))
    return Test(z, float(special.ndtr(-z)))


def is_overdispersed(fit: Fit) -> bool:
    """Whether the excess is both sure and large enough to matter. A robust fit may set a few gross outliers aside."""
    if not can_be_overdispersed(fit) or not fit.pearson_dispersion > OVERDISPERSED:
        return False
    if fit.c is None:
        return overdispersion(fit).p_value < SIGNIFICANT
    usual = np.abs(fit.deviance_residuals) < GROSS
    if np.sum(~usual) > max(MOST_GROSS * len(usual), 1):
        return True
    return (
        float(np.mean(fit.pearson_residuals[usual] ** 2)) > OVERDISPERSED
        and overdispersion(fit, usual).p_value < SIGNIFICANT
    )


def overdispersed_groups(model: Model, mu: Floats, stack: Stack, df: Floats, dispersions: Floats) -> Booleans:
    """`is_overdispersed` for each group of a stack, whose rows the `model` has."""
    if model.family.name not in ("poisson", "binomial"):
        return np.zeros(len(df), dtype=bool)
    rows = (model.weights > 0) & ~model.at_bound(mu)
    (excess, variances), share = _excess(model, mu), df / stack.n_obs
    z = stack.sums((excess - stack.spread(share)) * rows) / np.sqrt(share * stack.sums(variances * rows))
    possible = model.family.name == "poisson" or stack.sums(model.grouped_rows * model.weights) > 0
    flagged: Booleans = possible & (dispersions > OVERDISPERSED) & (special.ndtr(-z) < SIGNIFICANT)
    return flagged


def _excess(model: Model, mu: Floats) -> tuple[Floats, Floats]:
    """Each row's term of Farrington's statistic, and its variance."""
    residuals = model.y - mu
    excess = residuals**2 / model.variances(mu) - model.family.variance_growth(mu) * residuals
    return excess, 2 * (1 - 1 / np.maximum(model.weights, 1)) if model.family.highest == 1 else np.full(len(mu), 2.0)


def excess_zeros(fit: Fit) -> Test:
    """One-sided and normal: the zeros beyond those expected of Poisson counts, allowing for the fitted coefficients."""
    model = fit.model
    chances = np.exp(-fit.mu * model.weights)
    slopes = model.x.transpose_dot(chances * model.weights * model.link.slope(fit.eta, fit.mu)) @ fit.qr.root
    variance = float(chances @ (1 - chances) - slopes @ slopes)
    if not variance > 0 or not model.has_counts:
        return Test(not_applicable="It needs whole counts, some of which could be zero.")
    z = (np.count_nonzero(model.y == 0) - float(chances.sum())) / math.sqrt(variance)
    return Test(z, float(special.ndtr(-z)))


def hosmer_lemeshow(fit: Fit) -> Test:
    """Observed against expected events, in ten groups by fitted probability. R: `ResourceSelection::hoslem.test`."""
    model, probabilities = fit.model, fit.mu.round(12)  # rows with the same predictors must share a group
    cuts = np.quantile(probabilities, np.linspace(0, 1, CALIBRATION_GROUPS + 1)[1:-1])
    groups = np.unique(cuts.searchsorted(probabilities), return_inverse=True)[1]
    trials, observed, expected = (sum_by(groups, model.weights * values) for values in (1.0, model.y, fit.mu))
    if len(trials) < 3:
        return Test(not_applicable="It needs at least three different fitted probabilities.")
    return chi_square(float(np.sum((observed - expected) ** 2 / (expected * (1 - expected / trials)))), len(trials) - 2)
