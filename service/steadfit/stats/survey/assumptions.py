"""Signs that a survey's model does not hold. Each asks for an effect that is both large and significant."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.descriptive import rank_correlation
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.robust import NORMAL_MAD
from steadfit.stats.matrix import Matrix

SPREAD_RATIO = 1.5
SPREAD_SCORE = 2.6
ENOUGH_UNITS = 5000  # to see a large effect for certain
FAR_RATIO = 3.0
FAR_SCORE = 4.0
UNLIKELY = 0.02


@dataclass(frozen=True)
class Suspects:
    """Units that lie far from a model. The largest gap comes first."""

    rows: Integers
    fitted: Floats


def winsorised(residuals: Floats) -> Floats:
    """Clipped at six median absolute residuals, four standard deviations, so that no outlier passes for spread."""
    bound = 6 * np.median(np.abs(residuals))
    return residuals.clip(-bound, bound)


def growing_spread(size: Floats, residuals: Floats) -> float | None:
    """The residuals' spread in the largest third of units over that in the smallest, if it clearly grows."""
    if len(size) > ENOUGH_UNITS:
        rows = np.random.default_rng(0).choice(len(size), ENOUGH_UNITS, replace=False, shuffle=False)
        size, residuals = size[rows], residuals[rows]
    if len(size) < 9 or size.min() == size.max() or not residuals.any():
        return None
    low, high = np.quantile(size, [1 / 3, 2 / 3])
    # A few large units can pull the line off all the small ones, whose shared misfit would pass for spread.
    centred = residuals.copy()
    for third in (size <= low, (low < size) & (size <= high), high < size):
        if third.any():
            centred[third] = _detrended(size[third], residuals[third])
    return _growth(size, np.abs(residuals), low, high) or _growth(size, np.abs(centred), low, high)


def _detrended(x: Floats, y: Floats) -> Floats:
    across, left = x - x.mean(), y - y.mean()
    detrended: Floats = left - across * (across @ left) / (across @ across or 1.0)
    return detrended


def _growth(size: Floats, spread: Floats, low: float, high: float) -> float | None:
    small, large = spread[size <= low].mean(), spread[size >= high].mean()
    if large < SPREAD_RATIO * small or spread.min() == spread.max():
        return None
    score = rank_correlation(size, spread) * np.sqrt(len(size) - 1)
    return float(large / max(small, 1e-6 * large)) if score > SPREAD_SCORE else None


def far_range(sampled: Floats) -> tuple[float, float]:
    """Beyond these, a unit is outside the sample's range by over half its width."""
    low, high = float(sampled.min()), float(sampled.max())
    return low - (high - low) / 2, high + (high - low) / 2


def recur_beyond_chance(sampled: Floats, others: Floats) -> bool:
    """Whether every sampled value is found as often among the others, and a random split would seldom leave it so."""
    values, counts = np.unique(sampled, return_counts=True)
    others = np.sort(others)
    if (others.searchsorted(values, "right") - others.searchsorted(values) < counts).any():
        return False
    # The chance that the sample gets at most half of every value's units.
    units = np.unique(np.concatenate([sampled, others]), return_counts=True)[1]
    return bool(special.bdtr(units // 2, units, len(sampled) / units.sum()).prod() < UNLIKELY)


def far_from_model(fit: Fit, x: Matrix, offset: Floats | float, y: Floats, variance: Floats | float) -> Suspects:
    """Which of some other units lie several standard deviations from their mean, and far in ratio as well.

    Take-all units are giants, whose errors grow faster than a model says. So y / mu must also be three times
    beyond its usual range among the larger half of the sample.
    """
    mu = fit.model.link.mean(x.dot(fit.coefficients) + offset)
    larger = np.abs(fit.mu) >= np.median(np.abs(fit.mu))
    ratios = fit.model.y[larger] / np.where(fit.mu[larger] != 0, fit.mu[larger], np.inf)
    low, high = np.quantile(ratios, 0.05, method="lower"), np.quantile(ratios, 0.95, method="higher")
    low, high = min(low / FAR_RATIO, low * FAR_RATIO), max(high, 1.0) * FAR_RATIO
    family = fit.model.family
    possible = (family.lowest < mu) & (mu < family.highest) & (mu != 0)
    # The median keeps the sample's own outliers from hiding a slip.
    pearson = np.abs(fit.pearson_residuals)
    spread = max(float(np.median(pearson)) / NORMAL_MAD, float(not family.free_dispersion))
    unlikely = np.abs(y - mu) > FAR_SCORE * spread * np.sqrt(family.variance(mu) * variance)
    far = np.flatnonzero(possible & unlikely & ((y / mu < low) | (y / mu > high)))
    far = far[np.argsort(-np.abs(y - mu)[far], kind="stable")]
    return Suspects(far, mu[far])
