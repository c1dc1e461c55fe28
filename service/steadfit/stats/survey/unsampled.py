"""Sums of a fit's predictions over the unsampled units, taken a block at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers, sum_by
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
    strata: Integers

    def sums(self, values: Floats | float, n_domains: int) -> Floats:
        """(d,): each domain's sum of a value per unit."""
        if n_domains == 1:
            return np.array([self.count @ values if np.ndim(values) else self.count.sum() * values])
        return sum_by(self.domains, values * self.count, n_domains)


@dataclass(frozen=True)
class UnsampledSums:
    """One row per domain, summed over its unsampled units."""

    size: Floats  # (d,)
    fitted: Floats  # (d,): the sum of mu
    gradient: Floats  # (d, p): that sum's derivative in the coefficients, t = sum F' x


def sum_unsampled(model: Model, coefficients: Floats, blocks: Iterable[Block], n_domains: int) -> UnsampledSums:
    """Each domain's predicted sum under these coefficients, and its gradient."""
    size, fitted = np.zeros((2, n_domains))
    gradient = np.zeros((n_domains, model.x.n_columns))
    for block in blocks:
        eta, mu = predict_block(model, coefficients, block)
        size += block.sums(1.0, n_domains)
        fitted += block.sums(mu, n_domains)
        gradient += block.x.group_sums(block.domains, n_domains, model.link.slope(eta, mu) * block.count)
    return UnsampledSums(size, fitted, gradient)


def predicted_sum(model: Model, coefficients: Floats, blocks: Iterable[Block]) -> float:
    """The sum of the units' means over all domains, for when no gradient is needed."""
    return sum(float(block.count @ predict_block(model, coefficients, block)[1]) for block in blocks)


def predict_block(model: Model, coefficients: Floats, block: Block) -> tuple[Floats, Floats]:
    """The linear predictor and the mean of each row."""
    eta = block.x.dot(coefficients) + block.offset
    with np.errstate(all="ignore"):
        mu = model.link.mean(eta)
    if not (model.family.admits(mu) and mu.max() < 1e120):
        raise impossible_prediction(model)
    return eta, mu


def impossible_prediction(model: Model) -> Refusal:
    """The refusal of a fit whose means leave the family's range on the frame."""
    return Refusal(
        "impossible_prediction",
        f"With the {model.link.name} link, the fit predicts an impossible {model.family.name} mean for "
        "some unsampled units, which lie outside the sample's range. Use another link, take the log of "
        "a skewed predictor, or survey those units as `take_all`.",
    )
