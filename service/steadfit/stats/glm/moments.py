"""Expectations of Huber's psi of a Pearson residual r, under each family.

Each follows from the partial moments P(r <= t), E[r; r <= t] and E[r^2; r <= t] at t = -c and t = c.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import Family, log_choose

LONGEST_SUM = 100
Partial = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Moments:
    """E psi(r), E psi(r) r and E psi(r)^2, for each row."""

    psi: Floats
    psi_r: Floats
    psi_squared: Floats


def huber_moments(family: Family, mu: Floats, precision: Floats, c: float, dispersion: float = 1.0) -> Moments:
    """The expectations that make a robust fit consistent, for Pearson residuals that are clipped at `c`.

    `precision` is the weight over the dispersion: trials, exposure, or the gamma's shape. Quasi-Poisson counts are
    taken to be negative binomial, or below a dispersion of 1 a scaled Poisson. For amounts, whose unit must not matter,
    pass an infinite `dispersion`: that limit is a gamma.
    """
    moments = _PARTIAL_MOMENTS[family.distribution]
    if family.is_quasi and dispersion > 1 + 1e-6:
        moments = partial(_overdispersed, dispersion)
    below, first_low, second_low = moments(mu, precision, -c)
    up_to, first_high, second_high = moments(mu, precision, c)
    inner_square = second_high - second_low
    return Moments(
        psi=first_high - first_low + c * (1 - up_to - below),
        psi_r=inner_square - c * (first_high + first_low),  # as E r = 0, E[r; r > c] is -first_high
        psi_squared=inner_square + c**2 * (1 - up_to + below),
    )


def _gaussian(mu: Floats, precision: Floats, t: float) -> Partial:
    share, density = special.ndtr([t]), np.exp([-(t**2) / 2]) / np.sqrt(2 * np.pi)
    return share, -density, share - t * density


def _gamma(mu: Floats, shape: Floats, t: float) -> Partial:
    shape = shape[:1] if shape.min() == shape.max() else shape
    cut = np.maximum(shape + t * np.sqrt(shape), 0.0)
    share = special.gammainc(shape, cut)
    edge = np.exp(special.xlogy(shape, cut) - cut - special.gammaln(shape))
    return share, -edge / np.sqrt(shape), share - edge * (cut - shape + 1) / shape


def _poisson(mu: Floats, exposure: Floats, t: float) -> Partial:
    mean = mu * exposure
    spread = np.sqrt(mean)
    cut = np.floor(mean + t * spread)
    share, mass = _poisson_by_summing(cut, mean)
    if (long := cut >= LONGEST_SUM).any():
        count, rate = cut[long], mean[long]
        share[long] = special.pdtr(count, rate)
        mass[long] = np.exp(count * np.log(rate) - rate - special.gammaln(count + 1))
    return share, -spread * mass, share - mass * (cut + 1 - mean)


def _overdispersed(dispersion: float, mu: Floats, precision: Floats, t: float) -> Partial:
    if dispersion == math.inf:
        return _gamma(mu, mu * precision, t)
    mean, excess = mu * precision * dispersion, dispersion - 1
    size, variance = mean / excess, mean * dispersion
    cut = np.floor(mean + t * np.sqrt(variance))
    count, inside = np.maximum(cut, 0.0), cut >= 0
    share = special.betainc(size, count + 1, 1 / dispersion) * inside
    log_edge = (count + 1) * math.log(excess / dispersion) - (size - 1) * math.log(dispersion)
    edge = np.exp(log_edge - special.betaln(size, count + 1)) * inside
    return share, -edge / np.sqrt(variance), share - edge * (cut + 1 - mean + excess) / variance


@compiled()
def _poisson_by_summing(cuts: Floats, means: Floats) -> tuple[Floats, Floats]:
    """P(Y <= cut) and P(Y = cut). For small counts, adding the masses is five times faster than `pdtr`."""
    shares, masses = np.zeros(len(cuts)), np.zeros(len(cuts))
    for i in range(len(cuts)):
        if 0 <= cuts[i] < LONGEST_SUM:
            share = mass = math.exp(-means[i])
            for count in range(1, int(cuts[i]) + 1):
                mass *= means[i] / count
                share += mass
            shares[i], masses[i] = share, mass
    return shares, masses


def _binomial(mu: Floats, trials: Floats, t: float) -> Partial:
    mean = mu * trials
    variance = mean * (1 - mu)
    cut = np.floor(mean + t * np.sqrt(variance))
    inside = (cut >= 0) & (cut < trials)
    if trials.max() == 1:  # inside the range, the cut is then at zero events
        share = mass = 1 - mu
    else:
        count = np.where(inside, cut, 0.0)
        share = special.betaincc(count + 1, trials - count, mu)
        mass = np.exp(log_choose(trials, count) + count * np.log(mu) + (trials - count) * np.log1p(-mu))
    share = np.where(inside, share, cut >= 0)
    edge = mu * (trials - cut) * mass * inside
    return share, -edge / np.sqrt(variance), share - edge * (cut + 1 - mean - mu) / variance


_PARTIAL_MOMENTS: dict[str, Callable[[Floats, Floats, float], Partial]] = {
    "gaussian": _gaussian,
    "gamma": _gamma,
    "poisson": _poisson,
    "binomial": _binomial,
}
