"""Signs that a survey's model does not hold. Each asks for an effect that is both large and significant."""

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.robust import NORMAL_MAD
from steadfit.stats.inference import rank_correlation

STEEP_RATIO = 2.0
STEEP_SCORE = 3.3
SPREAD_RATIO = 1.5
SPREAD_SCORE = 2.6
ENOUGH_UNITS = 5000  # to see a large effect for certain
SIZE_QUANTILES = (0.5, 0.75, 0.9)
FAR_RATIO = 3.0
FAR_SCORE = 4.0


def size_cutoffs(sampled: Floats) -> Floats:
    """The sample's sizes above which a unit counts as large."""
    return np.quantile(sampled, SIZE_QUANTILES, method="lower")


def oversampling(sampled: Floats, unsampled_above: Floats, unsampled: float) -> float | None:
    """How many times likelier large units were to be sampled than the rest, if that is steep.

    `unsampled_above` counts the unsampled units above each of the `size_cutoffs`.
    """
    n, population = len(sampled), len(sampled) + unsampled
    ratios = []
    for cutoff, others in zip(size_cutoffs(sampled), unsampled_above, strict=True):
        drawn = int(np.count_nonzero(sampled > cutoff))
        share = (drawn + others) / population
        if drawn and 0 < share < 1 and n < population:
            # The hypergeometric score, on the arcsine scale, where small shares are closer to normal.
            gap = np.arcsin(np.sqrt(drawn / n)) - np.arcsin(np.sqrt(share))
            ratio = (drawn / share) / ((n - drawn) / (1 - share))
            if ratio >= STEEP_RATIO and 2 * gap * np.sqrt(n / (1 - n / population)) > STEEP_SCORE:
                ratios.append(float(ratio))
    return max(ratios, default=None)


def oversampling_of_mean(sampled: Floats, unsampled_mean: float) -> float | None:
    """The sample's mean size over the unsampled units', if that is steep. For when only totals are known."""
    mean, error = sampled.mean(), sampled.std() / np.sqrt(len(sampled))
    steep = 0 < SPREAD_RATIO * unsampled_mean <= mean and mean - unsampled_mean > SPREAD_SCORE * error
    return float(mean / unsampled_mean) if steep and len(sampled) >= 10 else None


def standardising_weights(strata: Integers, unsampled: Floats) -> Floats:
    """(h,): weights that give the unsampled units the same mix of strata as these sampled ones."""
    mix = np.bincount(strata, minlength=len(unsampled)) / max(len(strata), 1)
    weights: Floats = mix * unsampled.sum() / np.maximum(unsampled, 1)
    return weights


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


def far_from_model(fit: Fit, y: Floats, mu: Floats, variance: Floats | float) -> Booleans:
    """Which of some other units lie several standard deviations from their mean, and far in ratio as well.

    Take-all units are giants, whose errors grow faster than a model says. So y / mu must also be three times
    beyond its usual range among the larger half of the sample.
    """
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
    far: Booleans = possible & unlikely & ((y / mu < low) | (y / mu > high))
    return far
