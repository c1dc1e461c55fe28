"""Logistic, Poisson and gamma models with a random intercept, by Laplace's approximation. R: `lme4::glmer`.

With s the area variance, an area's effect u is the mode of its likelihood times the normal density. There
u = s S, and the area adds log(1 + s V) / 2 to the cost, where S and V sum the first derivatives of its units'
log-likelihoods in eta, and minus their second. The dispersion is given.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from steadfit.stats.arrays import Floats, matrix_root
from steadfit.stats.glm.families import GAMMA
from steadfit.stats.glm.model import Convergence, Model
from steadfit.stats.mixed.areas import Areas, MixedFit, not_converged
from steadfit.stats.mixed.information import inverse_information

START_VARIANCE = 0.25
MAX_VARIANCE = 1e4
EXACT_DEVIANCE = 1e-4
MAX_RESTARTS = 30
MAX_MODE_STEPS = 200
# Distances are in standard errors: the search aims for the first, and rounding may stop it at the second.
TOLERANCE, ACCEPTABLE = 1e-6, 1e-4
REMEDY = "Areas may determine the response alone, or a count may be far out. Merge areas, drop terms, or edit it."


@dataclass(frozen=True)
class _State:
    cost: float  # minus the log-likelihood, up to a constant
    gradient: Floats  # (r + 1,): in the coefficients, then the area variance
    effects: Floats
    mu: Floats


@dataclass
class _Likelihood:
    areas: Areas
    model: Model
    dispersion: float
    effects: Floats  # the last modes, from which the next are found in a step or two

    def at(self, parameters: Floats) -> _State:
        areas, model, variance = self.areas, self.model, max(float(parameters[-1]), 0.0)
        mu, score_sums, curvature_sums = self._modes(areas.x @ parameters[:-1] + model.offset, variance)
        spread = 1 + variance * curvature_sums
        cost = model.family.unit_deviance(model.y, mu).sum() / self.dispersion + np.log(spread).sum()
        cost += self.effects @ self.effects / variance if variance else 0.0
        # The log-determinant moves with each mean directly, and through the mode.
        scores, curvatures = self._derivatives(mu)
        if model.family is GAMMA:
            skews = -curvatures
        else:
            skews = curvatures * model.family.variance(mu) * model.family.variance_growth(mu)
        skew_sums, posterior = areas.sums(skews), variance / spread
        through_modes = (posterior**2 * skew_sums)[areas.codes] * curvatures
        by_coefficient = ((posterior[areas.codes] * skews - through_modes) / 2 - scores) @ areas.x
        by_variance = ((curvature_sums + posterior * skew_sums * score_sums) / spread - score_sums**2).sum() / 2
        return _State(float(cost) / 2, np.append(by_coefficient, by_variance), self.effects, mu)

    def _derivatives(self, mu: Floats) -> tuple[Floats, Floats]:
        """Each log-likelihood's slope in eta, and minus its second derivative. The gamma's link is not canonical."""
        if self.model.family is GAMMA:
            ratios = self.model.y / mu
            return (ratios - 1) / self.dispersion, ratios / self.dispersion
        return (self.model.y - mu) / self.dispersion, self.model.family.variance(mu) / self.dispersion

    def _modes(self, fixed: Floats, variance: float) -> tuple[Floats, Floats, Floats]:
        areas, mean = self.areas, self.model.link.mean
        limit, last = np.ones(len(areas.sizes)), np.zeros(len(areas.sizes))
        for _ in range(MAX_MODE_STEPS):
            mu = mean(np.minimum(fixed + self.effects[areas.codes], 250.0))
            score_sums, curvature_sums = map(areas.sums, self._derivatives(mu))
            step = (variance * score_sums - self.effects) / (1 + variance * curvature_sums)
            if np.abs(step).max() < 1e-10:
                break
            # Far from its mode a Newton step overshoots, so each area's is capped, more tightly after a reversal.
            limit = np.where(step * last < 0, limit / 2, np.minimum(limit * 1.5, 4.0))
            last = step.clip(-limit, limit)
            self.effects = self.effects + last
        return mu, score_sums, curvature_sums


def fit_laplace(areas: Areas, model: Model, dispersion: float, start: Floats) -> MixedFit:
    """Quasi-Newton searches, each in the coordinates where the information at its start is the identity."""
    likelihood = _Likelihood(areas, model, dispersion, np.zeros(len(areas.sizes)))
    # If the predictors leave nothing to explain, the likelihood is flat in the variance, and the
    # search would return its start.
    exact = model.deviance(likelihood.at(np.append(start, 0.0)).mu) < EXACT_DEVIANCE * dispersion
    # An effect starts out about as uncertain as one unit, whose information can be huge for amounts.
    first = START_VARIANCE / max(START_VARIANCE * _information(model, dispersion, model.y).mean(), 1.0)
    parameters, iterations = np.append(start, 0.0 if exact else first), 0
    for restart in range(MAX_RESTARTS):
        state = likelihood.at(parameters)
        information = _information(model, dispersion, state.mu)
        covariance, root = _scaling(areas, information, float(parameters[-1]))
        score = state.gradient @ root
        score[-1] = min(score[-1], parameters[-1] / root[-1, -1])  # the variance can fall no further than zero
        distance = float(np.abs(score).max())
        if distance < (ACCEPTABLE if restart > 1 else TOLERANCE * 10):
            record = Convergence(converged=True, iterations=iterations, last_change=distance)
            coefficients, variance, residuals = parameters[:-1], float(parameters[-1]), model.y - state.mu
            return MixedFit(
                coefficients, covariance, variance, dispersion, state.effects, residuals, information, record
            )
        parameters, steps = _search(likelihood, parameters, root, state.cost)
        iterations += steps
        if not parameters[-1] < MAX_VARIANCE:
            break
    raise not_converged("mixed model's fit", REMEDY)


def _information(model: Model, dispersion: float, mu: Floats) -> Floats:
    return (np.ones_like(mu) if model.family is GAMMA else model.family.variance(mu)) / dispersion


def _scaling(areas: Areas, information: Floats, area_variance: float) -> tuple[Floats, Floats]:
    """The coefficients' covariance, and a root of that of all the parameters."""
    covariance, totals, _ = inverse_information(areas, information, area_variance)
    root = np.zeros((len(covariance) + 1, len(covariance) + 1))
    root[:-1, :-1] = matrix_root(covariance)
    root[-1, -1] = min(np.sqrt(2 / np.square(totals / (1 + area_variance * totals)).sum()), 1 + area_variance)
    return covariance, root


def _search(likelihood: _Likelihood, origin: Floats, root: Floats, base: float) -> tuple[Floats, int]:
    def objective(position: Floats) -> tuple[float, Floats]:
        state = likelihood.at(origin + root @ position)
        return state.cost - base, state.gradient @ root

    lowest = -origin[-1] / root[-1, -1]
    found = optimize.minimize(
        objective,
        np.zeros(len(origin)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] * (len(origin) - 1) + [(lowest, None)],
        options={"gtol": TOLERANCE, "ftol": 0.0, "maxiter": 15, "maxls": 12},
    )
    parameters = origin + root @ found.x
    parameters[-1] = parameters[-1] if found.x[-1] > lowest else 0.0
    return parameters, int(found.nit)
