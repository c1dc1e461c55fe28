"""A sample laid out by area, and the result of fitting a random intercept to it."""

from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers, sum_by
from steadfit.stats.glm.model import Convergence


@dataclass(frozen=True)
class Areas:
    """Units sorted by area. Areas without a sampled unit are counted too."""

    x: Floats  # (n, r): a basis of the design, orthonormal under `weights`, so collinearity and units play no part
    codes: Integers  # (n,), ascending
    starts: Integers  # (d + 1,): area k has the units from starts[k] up to starts[k + 1]
    sizes: Floats  # (d,)
    weights: Floats  # (n,): each unit's variance is the model's over its weight
    masses: Floats  # (d,): their sums

    def sums(self, values: Floats) -> Floats:
        """Sums by area of (n,) or (n, k) values."""
        sums = np.zeros((len(self.sizes), *values.shape[1:]))
        sampled = self.sizes > 0
        sums[sampled] = np.add.reduceat(values, self.starts[:-1][sampled])
        return sums

    def means(self, values: Floats) -> Floats:
        """Weighted means by area of (n,) or (n, k) values; zero where there is no unit."""
        sums = self.sums((values.T * self.weights).T)
        means: Floats = (sums.T / np.where(self.masses > 0, self.masses, 1.0)).T
        return means

    def medians(self, values: Floats) -> Floats:
        """Medians by area; zero where there is no unit."""
        ordered = values[np.lexsort((values, self.codes))]
        ends = self.starts[:-1] + self.starts[1:]
        middle: Floats = (ordered.take((ends - 1) // 2, mode="clip") + ordered.take(ends // 2, mode="clip")) / 2
        return middle * (self.sizes > 0)


@dataclass(frozen=True)
class MixedFit:
    """A model with a random intercept, fitted to n units in d areas."""

    coefficients: Floats  # (r,), of the orthonormal basis
    covariance: Floats  # (r, r)
    area_variance: float
    dispersion: float  # for a linear model, the unit variance
    effects: Floats  # (d,): zero for an area without a sample
    residuals: Floats  # (n,): given the effects
    information: Floats  # (n,): what each unit tells of its linear predictor, F'^2 / (dispersion v)
    convergence: Convergence


def area_order(codes: Integers, n_areas: int) -> Integers:
    """The order that sorts units by area, and keeps their order within one."""
    return np.argsort(codes.astype(np.min_scalar_type(n_areas)), kind="stable")  # a radix sort, if 16 bits do


def by_area(x: Floats, codes: Integers, n_areas: int, weights: Floats) -> Areas:
    """The layout of units that are sorted by area already."""
    sizes, masses = np.bincount(codes, minlength=n_areas), sum_by(codes, weights, n_areas)
    starts = np.append(0, sizes.cumsum())
    return Areas(np.ascontiguousarray(x), codes.astype(np.intp), starts, sizes.astype(np.float64), weights, masses)


def no_unit_variance() -> Refusal:
    """The refusal of a response that does not vary within areas."""
    return Refusal(
        "perfect_fit",
        "Within areas the model leaves no residual, or none beside the gaps between areas, so the unit variance "
        "cannot be told from zero. Check that the response varies within areas, that no term is computed from it, "
        "and that no area's values are millions of times too large.",
    )


def not_converged(what: str, remedy: str) -> Refusal:
    """The refusal of a fit that did not settle."""
    return Refusal("not_converged", f"The {what} did not converge, so it gives no estimates. {remedy}")
