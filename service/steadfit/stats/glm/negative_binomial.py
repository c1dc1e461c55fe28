"""The negative binomial fit, with theta by maximum likelihood. R: `MASS::glm.nb`."""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize, special

from steadfit.stats.arrays import Floats, sum_by
from steadfit.stats.glm.families import negative_binomial
from steadfit.stats.glm.fit import Fit, fit_glm
from steadfit.stats.glm.model import Model

MAX_ROUNDS = 100
SETTLED = 1e-8  # a change in log theta
# Beyond this multiple of the mean, theta's score is rounding error and the variance is the Poisson's.
MOST_THETA, LEAST_THETA = 1e5, 1e-10


def fit_likelihood(model: Model, start: Floats | None = None) -> Fit:
    """Any family's fit. For the negative binomial, the coefficients and theta are maximised in turn."""
    fit = fit_glm(model, start)
    if model.family.theta is None:
        return fit
    for round in range(MAX_ROUNDS):
        if round > 2 and not fit.convergence.converged:
            break
        last, theta = fit.model.family.theta or math.inf, _best_theta(fit.model, fit.mu)
        if theta == last or abs(math.log(theta) - math.log(last)) < SETTLED * max(1.0, theta / 100):
            return fit
        steps = fit.convergence.iterations
        fit = fit_glm(replace(model, family=negative_binomial(theta)), fit.coefficients)
        fit = replace(fit, convergence=replace(fit.convergence, iterations=steps + fit.convergence.iterations))
    return replace(fit, convergence=replace(fit.convergence, converged=False))


def _best_theta(model: Model, mu: Floats) -> float:
    """Infinite if the counts vary no more than Poisson ones."""
    y, weights = model.y, model.weights
    counts, at = np.unique(y, return_inverse=True)
    frequencies = sum_by(at, weights)

    def score(log_theta: float) -> float:
        theta = math.exp(log_theta)
        rises = frequencies @ (special.digamma(counts + theta) - special.digamma(theta))
        return float(rises + weights @ ((mu - y) / (mu + theta) - np.log1p(mu / theta)))

    # The search widens from the last theta, since the score is too flat far above its root to be trusted.
    low = high = math.log(theta) if (theta := model.family.theta or math.inf) < math.inf else 0.0
    step, most = 0.01, math.log(MOST_THETA * max(float(mu.mean()), 1.0))
    while score(high) > 0 and high < most:
        low, high, step = high, high + step, min(4 * step, 2.0)
    while score(low) < 0 and low > math.log(LEAST_THETA):
        low, high, step = low - step, low, min(4 * step, 2.0)
    if not score(low) > 0 > score(high):
        return math.inf if high >= most or not y.any() else math.exp(low)
    return math.exp(optimize.brentq(score, low, high, xtol=1e-12))
