"""Link functions. Like R's `make.link`, they keep means a rounding error away from their bounds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from steadfit.stats.arrays import EPSILON, Floats

LOG_EPSILON = float(np.log(EPSILON))
PROBIT_BOUND = float(-special.ndtri(EPSILON))


@dataclass(frozen=True)
class Link:
    """The function that takes a GLM's mean, mu, to its linear predictor, eta; and its inverse."""

    name: str
    apply: Callable[[Floats], Floats]  # eta from mu
    mean: Callable[[Floats], Floats]  # F: mu from eta
    slope: Callable[[Floats, Floats], Floats]  # F', from eta and mu
    curvature: Callable[[Floats, Floats], Floats | float]  # F'' / F', from eta and mu
    unitless: bool  # whether a change in eta means the same whatever the response's unit

    def __reduce__(self) -> tuple[Callable[[str], "Link"], tuple[str]]:
        return _named, (self.name,)  # lambdas cannot be pickled


def _named(name: str) -> Link:
    return LINKS[name]


def _logistic(eta: Floats) -> Floats:
    odds_against: Floats = np.exp(-eta.clip(LOG_EPSILON, -LOG_EPSILON))
    return 1 / (1 + odds_against)


def _probit(eta: Floats) -> Floats:
    return eta.clip(-PROBIT_BOUND, PROBIT_BOUND)


def _hazard(eta: Floats) -> Floats:
    hazard: Floats = np.exp(eta.clip(LOG_EPSILON, np.log(-LOG_EPSILON)))
    return hazard


LINKS = {
    link.name: link
    for link in (
        Link(
            "identity",
            apply=lambda mu: mu,
            mean=lambda eta: eta,
            slope=lambda eta, mu: np.ones_like(eta),
            curvature=lambda eta, mu: 0.0,
            unitless=False,
        ),
        Link(
            "log",
            apply=np.log,
            mean=lambda eta: np.exp(np.maximum(eta, -300.0)),
            slope=lambda eta, mu: mu,
            curvature=lambda eta, mu: 1.0,
            unitless=True,
        ),
        Link(
            "logit",
            apply=special.logit,
            mean=_logistic,
            slope=lambda eta, mu: mu * (1 - mu),
            curvature=lambda eta, mu: 1 - 2 * mu,
            unitless=True,
        ),
        Link(
            "probit",
            apply=special.ndtri,
            mean=lambda eta: special.ndtr(_probit(eta)),
            slope=lambda eta, mu: np.exp(-(_probit(eta) ** 2) / 2) / np.sqrt(2 * np.pi),
            curvature=lambda eta, mu: -_probit(eta),
            unitless=True,
        ),
        Link(
            "cloglog",
            apply=lambda mu: np.log(-np.log1p(-mu)),
            mean=lambda eta: -np.expm1(-_hazard(eta)),
            slope=lambda eta, mu: _hazard(eta) * np.exp(-_hazard(eta)),
            curvature=lambda eta, mu: 1 - _hazard(eta),
            unitless=True,
        ),
        Link(
            "inverse",
            apply=np.reciprocal,
            mean=np.reciprocal,
            slope=lambda eta, mu: -(mu**2),
            curvature=lambda eta, mu: -2 * mu,
            unitless=False,
        ),
        Link(
            "sqrt",
            apply=np.sqrt,
            mean=lambda eta: np.where(eta > 0, eta**2, np.nan),
            slope=lambda eta, mu: 2 * eta,
            curvature=lambda eta, mu: 1 / eta,
            unitless=False,
        ),
    )
}
