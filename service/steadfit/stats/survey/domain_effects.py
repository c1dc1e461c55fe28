"""A random effect for each domain that the formula leaves out, shrunken by the method of moments.

A domain's effect moves each of its units' means by u z. Its own sample estimates u as a ratio of weighted sums,
sum w e / sum w z, and Fay and Herriot's model then shrinks those ratios toward zero.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from steadfit.stats.arrays import Floats, Integers, divide, sum_by
from steadfit.stats.survey.blup import FittedSample
from steadfit.stats.survey.survey import Survey

# The errors take the effects' variance at this upper confidence limit: few domains often estimate it as zero.
CONFIDENCE = 2 / 3
MAX_LEVERAGE = 0.9
MIN_WITHIN_SHARE = 0.05


@dataclass(frozen=True)
class DomainEffects:
    """The shrunken effects are sums by domain of `weights` times the residuals."""

    weights: Floats  # (n,)
    mse: Floats  # (d,): of each shrunken effect
    variance: float  # of the effects themselves


def domain_effects(survey: Survey, sample: FittedSample, z: Floats, extra_weights: Floats) -> DomainEffects:
    """Estimate each domain's effect from its residuals, and shrink it by how little its sample says.

    `z` is how far each sampled unit's mean moves with its domain's effect.
    """
    domains, n_domains, e = survey.domains, len(survey.observed), sample.residuals
    w = _weights(survey, sample, z, extra_weights)
    mass = sum_by(domains, w * z, n_domains)
    sampled = mass > 1e-12 * mass.max()
    shares = w * sampled[domains] / np.where(sampled, mass, 1.0)[domains]
    raw = sum_by(domains, shares * e, n_domains)
    within, left = e - raw[domains] * z, 1 - np.minimum(shares * z, MAX_LEVERAGE)
    # The dispersion includes the effects. This is the share of it that is left within domains.
    share = divide(((w * within) ** 2 / left).sum(), w**2 @ sample.error_variances)
    spread = np.sqrt(np.fmin(max(share, MIN_WITHIN_SHARE), 1.0) * sample.dispersions[survey.strata] * sample.variances)
    by_model = sum_by(domains, (shares * spread) ** 2, n_domains)
    by_residuals = sum_by(domains, (shares * within / left) ** 2, n_domains)
    if survey.clusters is not None:
        inflation = _design_effects(survey.clusters, domains, n_domains, shares * spread, e / np.sqrt(sample.variances))
        by_model, by_residuals = by_model * inflation, by_residuals * inflation
    sampled &= by_model > 0
    squares, noise, df = raw[sampled] ** 2, by_model[sampled], int(sampled.sum()) - 1
    if df < 1:  # no two domains can be compared, so the effects may hold all of the residuals' variance
        unit = divide(w @ e**2, w @ z**2) if w @ z**2 else 0.0
        return DomainEffects(np.zeros_like(e), np.full(n_domains, unit), unit)
    variance, upper = (_variance(squares, noise, target) for target in (df, special.chdtri(df, CONFIDENCE)))
    kept = np.zeros(n_domains)
    kept[sampled] = variance / (variance + noise)
    mse = (1 - kept) ** 2 * upper + kept**2 * np.maximum(by_model, by_residuals)
    return DomainEffects(shares * kept[domains], mse, variance)


def _weights(survey: Survey, sample: FittedSample, z: Floats, extra_weights: Floats) -> Floats:
    """Equal within a stratum, and such that each stratum weighs what it does in the total.

    Under a ratio model these are the total's own weights. Under any other, unlike those, they are never negative.
    """
    weights = 1.0 * ~sample.exact
    wanted, found = (sum_by(survey.strata, each * z) for each in (np.abs(extra_weights), weights))
    scaled: Floats = weights * (wanted / np.where(found > 0, found, 1.0))[survey.strata]
    return scaled


def _variance(squares: Floats, noise: Floats, target: float) -> float:
    """The s at which sum u^2 / (s + psi) falls to `target`; zero if it starts below."""

    def excess(variance: float) -> float:
        return float((squares / (variance + noise)).sum() - target)

    most = 2 * float(squares.sum()) / target
    return float(optimize.brentq(excess, 0.0, most, xtol=1e-14 * most)) if excess(0.0) > 0 and most < np.inf else 0.0


def _design_effects(clusters: Integers, domains: Integers, n_domains: int, spreads: Floats, pearson: Floats) -> Floats:
    """By how much the correlation within clusters multiplies the variance of each domain's sum."""
    sizes, squares = np.bincount(clusters), pearson @ pearson
    pairs = divide(np.square(sum_by(clusters, pearson)).sum() - squares, float(sizes @ (sizes - 1)))
    correlation = float(np.clip(np.nan_to_num(divide(pairs, squares / len(pearson))), 0.0, 1.0))
    cells, members = np.unique(clusters.astype(np.int64) * n_domains + domains, return_inverse=True)
    together = sum_by(cells % n_domains, sum_by(members, spreads) ** 2, n_domains)
    apart = sum_by(domains, spreads**2, n_domains)
    return 1 + correlation * (together - apart) / np.where(apart > 0, apart, 1.0)
