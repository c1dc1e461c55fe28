"""A GLM's predictions on the scale of its response. R: `predict.glm(type = "response")`.

R has no interval for a new response. This project's own is that of a distribution with the predicted mean, whose
variance is the response's plus that of the estimated mean.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import Family
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.links import Link
from steadfit.stats.glm.means import mean_intervals
from steadfit.stats.linear.prediction import PredictedRows

Bounds = tuple[Floats, Floats]
# A linear predictor this uncertain rests on a separated fit, whose mean of zero says nothing of a new response.
UNKNOWN_STD_ERROR = 30.0
MOST_EXACT_COUNT = 1e9
LEAST_SQUARED_CV = 1e-9  # F's quantiles are slow to find below this, where a gamma is as good as normal


@dataclass(frozen=True)
class ResponseModel:
    """How a response lies about its linear predictor."""

    family: Family
    link: Link
    dispersion: float
    df: float  # behind the dispersion or theta; infinite if neither was estimated
    binary: bool  # whether it is only ever 0 or 1
    whole: bool  # whether it is a whole number over its weight


def response_model(fit: Fit, *, grouped: bool) -> ResponseModel:
    """What a fit says of new responses. One that came `grouped`, as events and failures, is never binary."""
    model, df = fit.model, fit.df_residual if fit.n_parameters > fit.qr.rank else math.inf
    binary = model.family.distribution == "binomial" and not grouped and bool(np.isin(model.y, (0, 1)).all())
    return ResponseModel(model.family, model.link, _dispersion_for_new(fit), df, binary, model.has_counts)


def _dispersion_for_new(fit: Fit) -> float:
    """The fit's own, raised where that runs low in a small sample."""
    if fit.model.family.theta is not None:  # maximum likelihood counts no degrees of freedom
        return len(fit.mu) / max(fit.df_residual, 1)
    if fit.model.family.name != "gamma" or fit.c is not None or not fit.dispersion > 0:
        return fit.dispersion
    mean = fit.deviance / fit.df_residual
    return max(fit.dispersion, mean * (6 + mean) / (6 + 2 * mean))  # the likelihood's, which skewness does not bias


@np.errstate(all="ignore")
def on_response_scale(model: ResponseModel, linear: PredictedRows, weights: Floats, multiplier: float) -> PredictedRows:
    """Map the predictions of the `linear` predictor to means, and add an interval for a new response.

    That has the level at which a normal response would lie within `multiplier` standard deviations.
    """
    link, ends = model.link, (linear.mean_low, linear.mean_high)
    means = mean_intervals(model.family, link, linear.fitted, linear.std_error, ends)
    mu, std_error = means.estimate, means.std_error
    known = np.isfinite(std_error + weights) & ~(link.unitless & (linear.std_error > UNKNOWN_STD_ERROR))
    low, high = np.full((2, len(mu)), np.nan)
    if not model.binary:
        low[known], high[known] = _new_response(model, mu[known], std_error[known], weights[known], multiplier)
    return PredictedRows(mu, std_error, means.conf_low, means.conf_high, low, high, linear.extrapolated)


def _new_response(model: ResponseModel, mu: Floats, std_error: Floats, weights: Floats, multiplier: float) -> Bounds:
    family, tail = model.family, float(special.ndtr(-multiplier))
    own = model.dispersion * family.variance(mu) / weights
    variance = own + std_error**2
    match family.distribution:
        case "gaussian":
            return mu - multiplier * np.sqrt(variance), mu + multiplier * np.sqrt(variance)
        case "gamma":  # the response over its estimated mean is a ratio of two gammas
            dfs = 2 * mu**2 / np.maximum([own, std_error**2], LEAST_SQUARED_CV * mu**2)
            low, high = mu * special.fdtri(dfs[0], dfs[1], tail), mu / special.fdtri(dfs[1], dfs[0], tail)
            margin, normal = multiplier * np.sqrt(variance), variance < 1e3 * LEAST_SQUARED_CV * mu**2
            return np.where(normal, mu - margin, low), np.where(normal, mu + margin, high)
        case "binomial":
            return _proportion(mu, variance, weights, tail, whole=model.whole or not family.is_quasi)
        case "poisson" if family.is_quasi:
            low, high = _amount(mu, variance, tail)
            return (
                ((low * weights).round() / weights, (high * weights).round() / weights) if model.whole else (low, high)
            )
    variance = variance + std_error**2 / (weights * (family.theta or math.inf))
    low, high = _count(mu * weights, variance * weights**2, tail)
    return low / weights, high / weights


def _count(mean: Floats, variance: Floats, tail: float) -> Bounds:
    """Negative binomial; for vast counts, gamma, which is then the same."""
    low, high = _gamma(mean, variance, tail)
    exact = high < MOST_EXACT_COUNT
    share = np.minimum(mean / variance, 1 - 1e-9)[exact]
    size = mean[exact] * share / (1 - share)
    low[exact], high[exact] = stats.nbinom.ppf(tail, size, share), stats.nbinom.isf(tail, size, share)
    return low, high


def _amount(mean: Floats, variance: Floats, tail: float) -> Bounds:
    """Wide enough for a scaled Poisson, which has the most zeros, and for a gamma, which has the longest tail."""
    unit, (gamma_low, gamma_high) = variance / mean, _gamma(mean, variance, tail)
    low, high = _count(mean / unit, mean / unit, tail)
    return np.minimum(low * unit, gamma_low), np.maximum(high * unit, gamma_high)


def _gamma(mean: Floats, variance: Floats, tail: float) -> Bounds:
    scale = variance / mean
    return special.gammaincinv(mean / scale, tail) * scale, special.gammainccinv(mean / scale, tail) * scale


def _proportion(mean: Floats, variance: Floats, trials: Floats, tail: float, *, whole: bool) -> Bounds:
    """Beta, rounded outward to `whole` numbers of events."""
    concentration = np.maximum(mean * (1 - mean) / variance - 1, 1e-9)
    events, others = mean * concentration, (1 - mean) * concentration
    low, high = special.betaincinv(events, others, tail), 1 - special.betaincinv(others, events, tail)
    return (np.floor(low * trials) / trials, np.minimum(np.ceil(high * trials) / trials, 1.0)) if whole else (low, high)
