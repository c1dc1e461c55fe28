"""The area-level model: direct = X b + area effect + sampling error. Fay and Herriot (1979). R: `sae::mseFH`."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from steadfit.stats.arrays import Floats
from steadfit.stats.descriptive import rank_correlation
from steadfit.stats.inference import Coefficients, t_quantile
from steadfit.stats.linear.covariance import Covariance, coefficient_table
from steadfit.stats.linear.fit import LeastSquares, fit_linear
from steadfit.stats.matrix import Matrix
from steadfit.stats.survey.estimate import Estimate, Support, estimate

LEAST_VARIANCE = 1e-10  # of the others', so that an area without sampling error has a finite weight


@dataclass(frozen=True)
class AreaFit:
    """The regression of the direct estimates, and the variance of the areas about it."""

    fit: LeastSquares  # weighted by 1 / (A + psi)
    area_variance: float  # A
    bias: float  # of that estimate, which only maximum likelihood has


@dataclass(frozen=True)
class AreaPredictions:
    """Each area's EBLUP, with its mean squared error."""

    estimates: Floats
    mse: Floats
    shrinkage: Floats  # A / (A + psi): the direct estimate's weight


def fit_direct(x: Matrix, direct: Floats, offset: Floats | float, variances: Floats, *, reml: bool) -> AreaFit:
    """Fit the model to the direct estimates. A is the root of the likelihood's score, or zero if there is none."""
    most = float(variances.max() + fit_linear(x, direct, None, offset).ss_error) or 1.0
    variances = np.maximum(variances, LEAST_VARIANCE * (np.median(variances) or most / len(direct)))

    def fit_at(area_variance: float) -> LeastSquares:
        return fit_linear(x, direct, 1 / (area_variance + variances), offset)

    def score(area_variance: float) -> float:
        fit, weights = fit_at(area_variance), 1 / (area_variance + variances)
        expected = weights @ (1 - fit.leverage()) if reml else weights.sum()
        return float(np.sum((weights * fit.residuals) ** 2) / expected - 1) if expected > 0 else -1.0

    # Downward from above, since an area with next to no sampling error makes a false peak at zero.
    high, floor = 4 * most, 1e-9 * float(np.median(variances))
    while high > floor and score(high / 4) < 0:
        high /= 4
    bracketed = high > floor and score(high) < 0
    area_variance = float(optimize.brentq(score, high / 4, high, xtol=1e-14 * high)) if bracketed else 0.0
    fit, weights = fit_at(area_variance), 1 / (area_variance + variances)
    return AreaFit(fit, area_variance, 0.0 if reml else -float(weights @ fit.leverage() / (weights @ weights)))


def predict_areas(
    model: AreaFit, x: Matrix, offset: Floats | float, direct: Floats, variances: Floats
) -> AreaPredictions:
    """The EBLUP, and Prasad and Rao's MSE g1 + g2 + 2 g3. Where `direct` is NaN, the regression's own prediction."""
    fit, area, sampled = model.fit, model.area_variance, ~np.isnan(direct)
    assert fit.weights is not None
    synthetic, g2 = x.dot(fit.coefficients) + offset, x.quadratic_forms(fit.qr.root)
    shrinkage, precision = np.zeros((2, len(direct)))
    precision[sampled] = fit.weights
    shrinkage[sampled] = np.where(variances[sampled] > 0, area * fit.weights, 1.0)
    g3 = 2 / float(fit.weights @ fit.weights) * precision
    mse = (1 - shrinkage) * area + (1 - shrinkage) ** 2 * (g2 + 2 * g3 - model.bias)
    return AreaPredictions(synthetic + shrinkage * np.nan_to_num(direct - synthetic), mse, shrinkage)


def coefficient_tests(model: AreaFit, level: float) -> Coefficients:
    """Normal tests, with the variances taken as known."""
    fit = model.fit
    return coefficient_table(fit.x, fit.coefficients, fit.qr.root, fit.qr.kept, Covariance(1.0, np.inf), level)


def normal_intervals(values: Floats, variances: Floats, support: Support, level: float) -> Estimate[Floats]:
    """Each value, plus or minus z standard errors. An interval passes the lowest of the `support` only if it must."""
    margin = t_quantile(level, np.inf) * np.sqrt(variances)
    possible = np.minimum(support.lowest, values), values + np.inf
    return estimate(values, variances, (values - margin, values + margin), possible)


def variance_follows_estimate(model: AreaFit, variances: Floats) -> bool:
    """Whether areas above the regression have the larger variances, by Spearman's test. They then count too little."""
    if np.ptp(variances) == 0 or np.ptp(model.fit.residuals) == 0:
        return False
    correlation = rank_correlation(model.fit.residuals, variances)
    return bool(correlation > 0.4 and correlation * np.sqrt(len(variances) - 1) > 2.33)
