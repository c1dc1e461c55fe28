"""Tests of whether counts and proportions vary as their family says."""

import math

import numpy as np

from steadfit.stats.arrays import sum_by
from steadfit.stats.diagnostics.results import Test, chi_square, upper_normal
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.overdispersion import farrington

CALIBRATION_GROUPS = 10


def overdispersion(fit: Fit) -> Test:
    """Farrington's test that a fit's rows vary more than its family says. It is one-sided and normal."""
    n_rows = len(fit.mu)
    return upper_normal(float(farrington(fit.model, fit.mu, np.full(n_rows, True), fit.df_residual / n_rows)))


def excess_zeros(fit: Fit) -> Test:
    """Test for more zeros than Poisson counts would have. One-sided and normal, it allows for the fitted means."""
    model = fit.model
    chances = np.exp(-fit.mu * model.weights)
    slopes = model.x.transpose_dot(chances * model.weights * model.link.slope(fit.eta, fit.mu)) @ fit.qr.root
    variance = float(chances @ (1 - chances) - slopes @ slopes)
    if not variance > 0 or not model.has_counts:
        return Test(not_applicable="It needs whole counts, some of which could be zero.")
    return upper_normal((np.count_nonzero(model.y == 0) - float(chances.sum())) / math.sqrt(variance))


def hosmer_lemeshow(fit: Fit) -> Test:
    """Observed against expected events, in ten groups by fitted probability. R: `ResourceSelection::hoslem.test`."""
    model, probabilities = fit.model, fit.mu.round(12)  # rows with the same predictors must share a group
    cuts = np.quantile(probabilities, np.linspace(0, 1, CALIBRATION_GROUPS + 1)[1:-1])
    groups = np.unique(cuts.searchsorted(probabilities), return_inverse=True)[1]
    trials, observed, expected = (sum_by(groups, model.weights * values) for values in (1.0, model.y, fit.mu))
    if len(trials) < 3:
        return Test(not_applicable="It needs at least three different fitted probabilities.")
    return chi_square(float(np.sum((observed - expected) ** 2 / (expected * (1 - expected / trials)))), len(trials) - 2)
