"""Sums of a fit's predictions over the unsampled units, taken a block at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.model import Model
from steadfit.stats.matrix import Matrix


@dataclass(frozen=True)
class Block:
    """Rows that each stand for `count` unsampled units. A negative count takes sampled units back out."""

    x: Matrix
    offset: Floats | float
    variance: Floats | float  # the multiplier of each unit's variance
    count: Floats
    domains: Integers


@dataclass(frozen=True)
class Remainder:
    """One row per domain, summed over its unsampled units."""

    size: Floats  # (d,)
    fitted: Floats  # (d,): the sum of mu
    gradient: Floats  # (d, p): that sum's derivative in the coefficients, t = sum F' x
    variance: Floats  # (d,): the sum of the responses' variances, less the dispersion

    def pooled(self) -> "Remainder":
        """The whole population as one domain."""
        return Remainder(*(part.sum(axis=0, keepdims=True) for part in vars(self).values()))


def sum_remainder(
    model: Model, coefficients: Sequence[Floats], blocks: Iterable[Block], n_domains: int
) -> list[Remainder]:
    """The remainder under each vector of coefficients, in one pass over the blocks."""
    size = np.zeros(n_domains)
    fitted, variance = np.zeros((2, len(coefficients), n_domains))
    gradient = np.zeros((len(coefficients), n_domains, model.x.n_columns))
    for block in blocks:
        size += _by_domain(block, 1.0, n_domains)
        for index, vector in enumerate(coefficients):
            eta, mu = predict_block(model, vector, block)
            fitted[index] += _by_domain(block, mu, n_domains)
            variance[index] += _by_domain(block, model.family.variance(mu) * block.variance, n_domains)
            slopes = model.link.slope(eta, mu) * block.count
            gradient[index] += block.x.group_sums(block.domains, n_domains, slopes)
    return [Remainder(size, *sums) for sums in zip(fitted, gradient, np.maximum(variance, 0.0), strict=True)]


def predict_block(model: Model, coefficients: Floats, block: Block) -> tuple[Floats, Floats]:
    """The linear predictor and the mean of each row."""
    eta = block.x.dot(coefficients) + block.offset
    with np.errstate(all="ignore"):
        mu = model.link.mean(eta)
    if not (model.family.admits(mu) and mu.max() < 1e120):
        raise Refusal(
            "impossible_prediction",
            f"With the {model.link.name} link, the fit predicts an impossible {model.family.name} mean for "
            "some unsampled units, which lie outside the sample's range. Use another link, take the log of "
            "a skewed predictor, or survey those units as `take_all`.",
        )
    return eta, mu


def _by_domain(block: Block, values: Floats | float, n_domains: int) -> Floats:
    weighted = values * block.count
    if n_domains == 1:
        return np.array([weighted.sum()])
    return np.bincount(block.domains, weighted, n_domains).astype(np.float64, copy=False)
