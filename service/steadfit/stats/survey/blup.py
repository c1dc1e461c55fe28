"""The best predictor of a total under a GLM, each sampled unit's conditional bias, and the variance.

With J the information and t the gradient of the unsampled units' predicted sum, a sampled unit moves the
total by a = t' J^-1 x F' / v for each unit of its own response, beyond counting for itself.
"""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import BINOMIAL
from steadfit.stats.glm.fit import GlmFit
from steadfit.stats.linear.fit import leverage
from steadfit.stats.survey.remainder import Remainder


@dataclass(frozen=True)
class Sensitivity:
    """What every domain's predictor needs to know of the sampled units. Each array is (n,)."""

    fit: GlmFit
    pull: Floats  # F' / v
    residuals: Floats
    leverage: Floats
    error_variances: Floats  # an estimate of each response's variance that does not trust the model's
    dispersion: float


@dataclass(frozen=True)
class Blup:
    """The predicted sum of one domain's unsampled units."""

    predicted: float
    extra_weights: Floats  # (n,): a
    biases: Floats  # (n,): a e
    variance: float  # of the prediction error
    df: float


def sensitivity(fit: GlmFit) -> Sensitivity:
    model = fit.model
    slope, variances = model.link.slope(fit.eta, fit.mu), model.variances(fit.mu)
    pull = slope / variances
    hat = leverage(model.x, fit.factor, pull * slope)
    alone = hat == 1
    residuals = np.where(alone, 0.0, model.y - fit.mu)
    # Counts are often overdispersed; a 0/1 response cannot be.
    dispersion = 1.0 if model.family is BINOMIAL else fit.pearson_dispersion
    errors = np.where(alone, dispersion * variances, (residuals / np.where(alone, 1.0, 1 - hat)) ** 2)
    if fit.convergence.separated:
        # A cell without events has no residuals, yet its rate is not known to be zero. Its leverages sum to 1,
        # so this gives it the variance of two events, as Agresti and Coull's interval does.
        errors = np.where(model.at_bound(fit.mu), 2 * hat * np.fmax(dispersion, 1.0), errors)
    return Sensitivity(fit, pull, residuals, hat, errors, dispersion)


def blup(sample: Sensitivity, remainder: Remainder, domain: int) -> Blup:
    fit = sample.fit
    if not remainder.size[domain]:
        return Blup(0.0, np.zeros_like(fit.mu), np.zeros_like(fit.mu), 0.0, np.inf)
    extra_weights = fit.model.x.dot(fit.factor.solve(remainder.gradient[domain])) * sample.pull
    terms = extra_weights**2 * sample.error_variances
    estimation = float(terms.sum())
    # Satterthwaite: when a few units make up the variance, it is known as poorly as from a few units.
    df = 1 / float(np.square(terms / estimation).sum()) if estimation > 0 else np.inf
    return Blup(
        predicted=float(remainder.fitted[domain]),
        extra_weights=extra_weights,
        biases=extra_weights * sample.residuals,
        variance=estimation + sample.dispersion * float(remainder.variance[domain]),
        df=max(2.0, min(df, fit.df_residual)),
    )
