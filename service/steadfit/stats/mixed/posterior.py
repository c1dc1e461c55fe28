"""Means over an area effect's posterior, by adaptive Gauss-Hermite quadrature.

A mean is not linear in the effect, so its value at the effect's mode is biased: under a log link, and without a
sample, it is too low by the factor exp(variance / 2).
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.model import Model
from steadfit.stats.mixed.areas import Areas, MixedFit

NODES, NODE_WEIGHTS = hermegauss(15)


@dataclass(frozen=True)
class Posterior:
    """Each area's effect as a discrete distribution."""

    effects: Floats  # (d, k)
    weights: Floats  # (d, k): each row sums to 1


def known(effects: Floats) -> Posterior:
    """Effects without uncertainty."""
    return Posterior(effects[:, np.newaxis], np.ones((len(effects), 1)))


def posterior(areas: Areas, model: Model, fit: MixedFit) -> Posterior:
    """The distribution of each area's effect given the sample, as points for Gauss-Hermite quadrature.

    The fit's parameters are taken as known. An area without a sample has the prior.
    """
    if not fit.area_variance:
        return known(fit.effects)
    spreads = np.sqrt(fit.area_variance / (1 + fit.area_variance * areas.sums(fit.information)))
    effects = fit.effects[:, np.newaxis] + spreads[:, np.newaxis] * NODES
    fixed = areas.x @ fit.coefficients + model.offset
    mu = model.link.mean(np.minimum(fixed[:, np.newaxis] + effects[areas.codes], 250.0))
    deviances = areas.sums(model.family.unit_deviance(model.y[:, np.newaxis], mu)) / fit.dispersion
    logs = (NODES**2 - deviances - effects**2 / fit.area_variance) / 2
    weights = NODE_WEIGHTS * np.exp(logs - logs.max(axis=1, keepdims=True))
    return Posterior(effects, weights / weights.sum(axis=1, keepdims=True))


def mean_and_slope(link: str, eta: Floats, areas: Integers, effects: Posterior) -> tuple[Floats, Floats]:
    """Each unit's mean and that mean's slope in eta, averaged over its area's effect. For the log or logit link."""
    if link == "log":
        mu = np.exp(eta) * (effects.weights * np.exp(effects.effects)).sum(axis=1)[areas]
        return mu, mu
    odds, factors = (np.exp(-values.clip(-300, 300)) for values in (eta, effects.effects))
    return _logistic(odds, areas.astype(np.intp, copy=False), factors, effects.weights)


@compiled(error_model="numpy")
def _logistic(odds_against: Floats, areas: Integers, factors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    means, slopes = np.zeros(len(areas)), np.zeros(len(areas))
    for unit, area in enumerate(areas):
        for node in range(factors.shape[1]):
            rate = 1 / (1 + odds_against[unit] * factors[area, node])
            means[unit] += weights[area, node] * rate
            slopes[unit] += weights[area, node] * rate * (1 - rate)
    return means, slopes
