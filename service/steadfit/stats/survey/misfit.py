"""What a total's interval allows for beyond its model: a mean that bends with size, and units out of range."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, Integers, row_squares, sum_by
from steadfit.stats.inference import t_quantile
from steadfit.stats.survey.blup import FittedSample

ALIASED_SHARE = 1e-12  # of a column's sum of squares
# The random walk of y / mu beyond the sample's range. These were set on real populations, whose giants exceed the
# model more often than they fall short of it, and follow it closely where every other unit does.
WALK_SCALE = 1.5
CLOSE_FIT = 0.03
GROWTHS, GROWTH_SHARES = (0.9, 1.3), (0.1, 1.0)
DOWNWARD_SHARE = 0.25  # of the extrapolation variance, which widens the lower end


@dataclass(frozen=True)
class AddedTerms:
    """A fit with k more columns, one scoring step from the first. For a linear model that is the exact fit."""

    absorbed: Floats  # (p, k): each column's regression on the model's own
    basis: Floats  # (k, r): combinations of what is left, orthonormal under the weights 1 / v
    directions: Floats  # (n, r): those combinations, over v
    effects: Floats  # (r,)
    residuals: Floats  # (n,)
    leverage: Floats  # (n,)

    def imbalance(self, sums: Floats, gradient: Floats) -> Floats:
        """What the first fit's weights miss of the columns' `sums` over the unsampled units, in the basis.

        The total moves by its product with `effects`, and each unit's weight by that with `directions`.
        """
        return (sums - gradient @ self.absorbed) @ self.basis


@dataclass(frozen=True)
class Beyond:
    """The unsampled units whose mean exceeds every sampled unit's."""

    edge: float  # the sample's largest mean; infinite where no unit counts as beyond it
    mu: Floats
    count: Floats
    domains: Integers


def add_terms(sample: FittedSample, columns: Floats) -> AddedTerms:
    """Extend a fit by k terms, without fitting it again. Aliased ones add nothing.

    `columns`, (n, k), give how far each new coefficient moves each mean.
    """
    x, precision = sample.fit.model.x, 1 / sample.variances[:, np.newaxis]
    slope = sample.slope[:, np.newaxis]
    absorbed = sample.fit.qr.solve(x.transpose_dot(columns * slope * precision))
    norms = np.sqrt((columns**2 * precision).sum(axis=0))
    scales = np.where((norms > 0) & (norms < np.inf), 1 / norms, 0.0)
    left = np.where(scales > 0, (columns - slope * x.dot(absorbed)) * scales, 0.0)
    values, vectors = np.linalg.eigh(left.T @ (left * precision))
    rotation = vectors[:, values > ALIASED_SHARE] / np.sqrt(values[values > ALIASED_SHARE])
    orthonormal = left @ rotation
    directions = orthonormal * precision
    effects = sample.residuals @ directions
    residuals = sample.residuals - orthonormal @ effects
    hat = sample.leverage + row_squares(orthonormal) / sample.variances
    return AddedTerms(absorbed, scales[:, np.newaxis] * rotation, directions, effects, residuals, hat)


def extrapolation_variance(beyond: Beyond, walk: float, groups: Integers, n_groups: int) -> Floats:
    """The variance of each group's sum, if y / mu is a random walk in log mu from the sample's edge.

    With the means sorted, m_0 the edge and G_j the sum from m_j up, it is proportional to
    sum G_j^2 log(m_j / m_j-1).
    """
    if not len(beyond.mu):
        return np.zeros(n_groups)
    order = np.lexsort((beyond.mu, groups))
    mu, groups, mass = beyond.mu[order], groups[order], (beyond.mu * beyond.count)[order]
    above = sum_by(groups, mass, n_groups).cumsum()[groups] - mass.cumsum() + mass
    previous = np.where(np.diff(groups, prepend=-1) > 0, beyond.edge, np.roll(mu, 1))
    return walk * sum_by(groups, np.maximum(above, 0.0) ** 2 * np.log(mu / previous), n_groups)


def interval(
    centre: Floats, margin: Floats, extrapolation: Floats, curved: Floats, curved_margin: Floats, level: float
) -> tuple[Floats, Floats]:
    """The usual `margin`, widened for units out of range, more upward than down, and to hold the second model's."""
    far = t_quantile(level, np.inf) ** 2 * extrapolation
    low, high = centre - np.sqrt(margin**2 + DOWNWARD_SHARE * far), centre + np.sqrt(margin**2 + far)
    return np.minimum(low, curved - curved_margin), np.maximum(high, curved + curved_margin)


def walk_variance(sample: FittedSample, *, totals_only: bool) -> float:
    """The variance that y / mu gains with each unit of log mu. It grows with the relative misfit sum |e| / sum |y|.

    A linear model takes large units to be relatively closer to their means. Where the sample bears that out, as
    its Pearson residuals do not grow with size, giants are trusted more.
    """
    model, sizes, errors = sample.fit.model, np.abs(sample.fit.mu), np.abs(sample.residuals)
    if not (errors.any() and sizes.any() and model.y.any()):
        return 0.0
    misfit, share = errors.sum() / np.abs(model.y).sum(), 1.0
    if model.is_linear and not totals_only:
        pearson = errors / np.sqrt(sample.variances)
        share = float(np.interp(np.average(pearson, weights=sizes) / pearson.mean(), GROWTHS, GROWTH_SHARES))
    return float(WALK_SCALE**2 * misfit**2 / (misfit + CLOSE_FIT) * share)
