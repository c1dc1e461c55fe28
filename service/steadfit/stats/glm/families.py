"""Response distributions: variance, deviance and likelihood. R: `family`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from steadfit.stats.arrays import Floats


@dataclass(frozen=True)
class Family:
    """The distribution of a GLM's response about its mean."""

    name: str
    distribution: str  # its name, or for a quasi family that of the one whose variance it scales
    default_link: str
    canonical_link: str
    lowest: float  # means lie strictly between these two
    highest: float
    free_dispersion: bool
    variance: Callable[[Floats], Floats]
    variance_growth: Callable[[Floats], Floats | float]  # V' / V
    start: Callable[[Floats, Floats], Floats]  # first means, from y and the weights
    unit_deviance: Callable[[Floats, Floats], Floats]  # from y and mu
    log_likelihood: Callable[[Floats, Floats, Floats, float], float]  # from y, mu, weights and deviance
    theta: float | None = None  # the negative binomial's

    def __reduce__(self) -> tuple[Callable[..., "Family"], tuple[str, float | None]]:
        return family_named, (self.name, self.theta)  # another worker gets its own copy, so `is` holds there too

    @property
    def is_quasi(self) -> bool:
        """Whether it states a variance, but no distribution."""
        return self.name != self.distribution

    def admits(self, mu: Floats) -> bool:
        """Whether every mean is possible. NaN is not."""
        return bool(self.lowest < mu.min() and mu.max() < self.highest)


def family_named(name: str, theta: float | None = None) -> Family:
    """A family. A negative binomial without `theta` is the Poisson, from which its fit starts."""
    return FAMILIES[name] if theta is None else negative_binomial(theta)


def negative_binomial(theta: float) -> Family:
    """Counts with the variance mu + mu^2 / theta. R: `MASS::negative.binomial`."""
    limit = replace(POISSON, name="negative_binomial", distribution="negative_binomial", theta=theta)
    if theta == math.inf:
        return limit
    return replace(
        limit,
        canonical_link="",
        variance=lambda mu: mu + mu**2 / theta,
        variance_growth=lambda mu: 1 / mu + 1 / (mu + theta),
        unit_deviance=lambda y, mu: 2 * (_y_log_ratio(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta))),
        log_likelihood=partial(_negative_binomial_likelihood, theta),
    )


def _quasi(family: Family) -> Family:
    return replace(family, name=f"quasi{family.name}", free_dispersion=True, log_likelihood=lambda *_: math.nan)


def _y_log_ratio(y: Floats, mu: Floats) -> Floats:
    """y log(y / mu), which is 0 at y = 0. Several times faster than `special.xlogy`."""
    return y * np.log(np.maximum(y / mu, 1e-300))


def _gaussian_likelihood(y: Floats, mu: Floats, weights: Floats, deviance: float) -> float:
    return float(np.log(weights).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)) / 2


def log_choose(n: Floats, k: Floats) -> Floats:
    """The log of the binomial coefficient."""
    ways: Floats = -special.betaln(k + 1, n - k + 1) - np.log1p(n)
    return ways


def _binomial_likelihood(y: Floats, mu: Floats, trials: Floats, deviance: float) -> float:
    mixed = (y > 0) & (y < 1)  # a row of all events or none is fitted with probability 1
    share, trials = y[mixed], trials[mixed]
    events = np.round(share * trials)
    ways = log_choose(trials, events)
    return float(np.sum(ways + events * np.log(share) + (trials - events) * np.log1p(-share))) - deviance / 2


def _poisson_likelihood(y: Floats, mu: Floats, weights: Floats, deviance: float) -> float:
    if (y != np.round(y)).any():
        return np.nan
    # Counts repeat, so a table of log factorials is much the cheaper.
    few = y.max() < len(y)
    log_factorials = special.gammaln(np.arange(y.max() + 1) + 1)[y.astype(np.intp)] if few else special.gammaln(y + 1)
    return float(weights @ (y * np.log(mu) - mu - log_factorials))


def _negative_binomial_likelihood(theta: float, y: Floats, mu: Floats, weights: Floats, deviance: float) -> float:
    ways = -special.betaln(theta, y + 1) - np.log(y + theta)
    return float(weights @ (ways - theta * np.log1p(mu / theta) - y * np.log1p(theta / mu)))


def _gamma_likelihood(y: Floats, mu: Floats, weights: Floats, deviance: float) -> float:
    shape = weights.sum() / np.float64(deviance)
    scaled = shape * y / mu
    return float(weights @ (shape * np.log(scaled) - scaled - np.log(y) - special.gammaln(shape)))


GAUSSIAN = Family(
    "gaussian",
    distribution="gaussian",
    default_link="identity",
    canonical_link="identity",
    lowest=-np.inf,
    highest=np.inf,
    free_dispersion=True,
    variance=np.ones_like,
    variance_growth=lambda mu: 0.0,
    start=lambda y, weights: y,
    unit_deviance=lambda y, mu: (y - mu) ** 2,
    log_likelihood=_gaussian_likelihood,
)
BINOMIAL = Family(
    "binomial",
    distribution="binomial",
    default_link="logit",
    canonical_link="logit",
    lowest=0.0,
    highest=1.0,
    free_dispersion=False,
    variance=lambda mu: mu * (1 - mu),
    variance_growth=lambda mu: (1 - 2 * mu) / (mu * (1 - mu)),
    start=lambda y, trials: (trials * y + 0.5) / (trials + 1),
    unit_deviance=lambda y, mu: 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu)),
    log_likelihood=_binomial_likelihood,
)
POISSON = Family(
    "poisson",
    distribution="poisson",
    default_link="log",
    canonical_link="log",
    lowest=0.0,
    highest=np.inf,
    free_dispersion=False,
    variance=lambda mu: mu,
    variance_growth=lambda mu: 1 / mu,
    # Halfway to the mean takes fewer steps than R's y + 0.1, which overshoots at the zeros.
    start=lambda y, weights: (y + (y.mean() or 0.1)) / 2,
    unit_deviance=lambda y, mu: 2 * (_y_log_ratio(y, mu) - (y - mu)),
    log_likelihood=_poisson_likelihood,
)
GAMMA = Family(
    "gamma",
    distribution="gamma",
    default_link="log",
    canonical_link="inverse",
    lowest=0.0,
    highest=np.inf,
    free_dispersion=True,
    variance=np.square,
    variance_growth=lambda mu: 2 / mu,
    start=lambda y, weights: y,
    unit_deviance=lambda y, mu: 2 * ((y - mu) / mu - np.log(y / mu)),
    log_likelihood=_gamma_likelihood,
)
FAMILIES = {
    family.name: family
    for family in (GAUSSIAN, BINOMIAL, POISSON, GAMMA, _quasi(BINOMIAL), _quasi(POISSON), negative_binomial(math.inf))
}
