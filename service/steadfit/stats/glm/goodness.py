"""How well a GLM does as a whole: its deviances, likelihood and criteria."""

import math
from dataclasses import dataclass, replace

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.glm.fit import Fit, fit_glm
from steadfit.stats.glm.model import Model
from steadfit.stats.inference import penalty_of
from steadfit.stats.matrix import Matrix


@dataclass(frozen=True)
class Goodness:
    """How well a fit does as a whole. A robust fit has no likelihood."""

    deviance: float
    null_deviance: float
    log_likelihood: float
    aic: float
    bic: float
    n_downweighted: int | None


def goodness(fit: Fit) -> Goodness:
    """A fit's deviances, log-likelihood and criteria. R: `deviance`, `logLik`, `AIC` and `BIC`."""
    model, likelihood = fit.model, log_likelihood(fit)
    clipped = None if fit.c is None else int((np.abs(model.y - fit.mu) > fit.c * fit.spread).sum())
    aic = penalty_of("aic", len(model.y)) * fit.n_parameters - 2 * likelihood
    bic = penalty_of("bic", len(model.y)) * fit.n_parameters - 2 * likelihood
    return Goodness(fit.deviance, _null_deviance(model), likelihood, aic, bic, clipped)


def log_likelihood(fit: Fit) -> float:
    """The log-likelihood at its maximum. NaN for a robust fit, a quasi family, and counts that are not whole."""
    model = fit.model
    return model.family.log_likelihood(model.y, fit.mu, model.weights, fit.deviance) if fit.c is None else math.nan


@np.errstate(all="ignore")
def _null_deviance(model: Model) -> float:
    """The deviance with the intercept and offset alone."""
    if not model.x.intercept:
        return model.deviance(model.link.mean(np.zeros_like(model.y) + model.offset))
    if isinstance(model.offset, float):
        if model.y.min() == model.y.max():
            return 0.0
        return model.deviance(np.full_like(model.y, np.average(model.y, weights=model.weights)))
    try:
        fit = fit_glm(replace(model, x=Matrix.plain(np.ones((len(model.y), 1)), intercept=True)))
    except Refusal:
        return np.nan
    return model.deviance(fit.mu) if fit.convergence.converged else np.nan
