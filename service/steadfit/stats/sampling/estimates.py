"""Totals, means and functions of totals in each domain, plain and robust. R: `svytotal`, `svymean`, `svycontrast`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from steadfit.stats.arrays import Booleans, Floats, Integers, divide
from steadfit.stats.inference import t_quantile
from steadfit.stats.sampling.outliers import TreatedOutliers
from steadfit.stats.sampling.variance import DomainLayout, covariance, error_terms, satterthwaite_df
from steadfit.stats.survey.blup import MIN_DF
from steadfit.stats.survey.estimate import Estimate, Support, estimate, support_of

# From the variables' values in each row: an estimate for each domain, and each row's linearised value.
Statistic = Callable[[Sequence[Floats]], tuple[Floats, Floats]]
Range = tuple[Floats, Floats]
ROUNDING = 1e-13


@dataclass(frozen=True)
class TreatedVariable:
    """One variable in each row. `adjusted` is `observed` itself if no outlier was treated."""

    observed: Floats
    adjusted: Floats
    support: Support
    counts: Floats | None = None  # what each row counts for in a robust mean, if not 1
    clipped: float = 0.0  # the share of the first-stage units that were treated

    def take(self, rows: Integers | slice) -> "TreatedVariable":
        """The variable in some rows."""
        observed = self.observed[rows]
        adjusted = observed if self.adjusted is self.observed else self.adjusted[rows]
        counts = None if self.counts is None else self.counts[rows]
        return replace(self, observed=observed, adjusted=adjusted, counts=counts)


def treated_values(observed: Floats, treated: TreatedOutliers | None = None) -> TreatedVariable:
    """A variable, perhaps with its outliers treated."""
    if treated is None or not treated.cuts.any():
        return TreatedVariable(observed, observed, support_of(observed))
    clipped = np.count_nonzero(treated.cuts) / len(treated.cuts)
    return TreatedVariable(observed, treated.adjusted, support_of(observed), treated.counts, clipped)


@dataclass(frozen=True)
class Estimates:
    """One figure in each of D domains, before and after its outliers are treated."""

    plain: Estimate[Floats]
    robust: Estimate[Floats]
    design_effect: Floats
    unsure: Booleans  # where one first-stage unit leaves a ratio no variance, and so no interval
    n_units: Integers  # the first-stage units with a row in the domain

    @property
    def variances(self) -> Floats:
        """The plain estimates' variances. One that a single unit cannot give is NaN, and not zero."""
        return np.where(self.unsure, np.nan, self.plain.std_error**2)

    @property
    def pooled_variances(self) -> Floats:
        """For means: one variance per first-stage unit, over each domain's count of them.

        A mean of n units estimates its own variance low by (n - 1) / n, so the sum is over n - 1.
        """
        return divide(self.plain.std_error**2 @ self.n_units**2, float(np.sum(self.n_units - 1))) / self.n_units


@dataclass(frozen=True)
class Domains:
    """What the sample holds of each of D domains, whatever is estimated there."""

    layout: DomainLayout
    level: float
    counts: Floats  # (D,): the sampled rows
    sizes: Floats  # (D,): the sum of their weights
    exact: Booleans  # (D,): whether every row is take-all
    n_units: Integers  # (D,): the first-stage units that they lie in
    lonely: Booleans  # (D,): whether they all lie in one first-stage unit, which is not take-all


def domains_of(layout: DomainLayout, level: float) -> Domains:
    """What every estimate in these domains shares."""
    counts = np.bincount(layout.domains, minlength=layout.n_domains).astype(np.float64)
    sizes = layout.sums(np.ones(len(layout.weights)))
    exact = np.bincount(layout.part_domains, layout.part_factors, layout.n_domains) == 0
    n_units = np.bincount(layout.part_domains, minlength=layout.n_domains)
    return Domains(layout, level, counts, sizes, exact, n_units, (n_units == 1) & ~exact)


def joined(blocks: Sequence[Estimates]) -> Estimates:
    """The estimates of several blocks of domains, in order."""

    def join(parts: Sequence[Estimate[Floats]]) -> Estimate[Floats]:
        return Estimate(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    if len(blocks) == 1:
        return blocks[0]
    plain, robust, *columns = zip(*(vars(block).values() for block in blocks), strict=True)
    return Estimates(join(plain), join(robust), *map(np.concatenate, columns))


def total(domains: Domains, y: TreatedVariable) -> Estimates:
    """sum w y. If no value is negative, its interval does not reach below what the sample itself holds."""
    layout, least = domains.layout, np.full(len(domains.sizes), -np.inf)
    if y.support.lowest == 0:
        least = layout.sums(y.observed, np.minimum(layout.weighting.design.weights[layout.rows], 1.0))
    return _estimates(domains, [y], lambda ys: (layout.sums(ys[0]), ys[0]), (least, np.full_like(least, np.inf)))


def mean(domains: Domains, y: TreatedVariable) -> Estimates:
    """sum w y / sum w. That of 0 and 1 is a share, with Korn and Graubard's interval."""
    layout, support = domains.layout, y.support

    def statistic(ys: Sequence[Floats]) -> tuple[Floats, Floats]:
        if y.counts is not None and ys[0] is y.adjusted:
            means = layout.sums(y.adjusted) / (sizes := layout.sums(y.counts))
            return means, (y.adjusted - layout.spread(means) * y.counts) / layout.spread(sizes)
        means = layout.sums(ys[0]) / domains.sizes
        deviations = ys[0] - layout.spread(means)
        return means, np.divide(deviations, layout.spread(domains.sizes), out=deviations)

    possible = np.full(len(domains.sizes), support.lowest), np.full(len(domains.sizes), support.highest)
    found = _estimates(domains, [y], statistic, possible, ratio=True)
    if support.highest < np.inf and y.adjusted is y.observed:
        share = _as_share(domains, found.plain)
        return replace(found, plain=share, robust=share, unsure=np.zeros_like(found.unsure))
    return found


def derived(domains: Domains, ys: Sequence[TreatedVariable], function: Callable[[Sequence[Any]], Floats]) -> Estimates:
    """A function of totals, which must take complex numbers: a tiny imaginary step gives its gradient exactly."""
    layout, step = domains.layout, 1e-150

    def statistic(values: Sequence[Floats]) -> tuple[Floats, Floats]:
        totals = [layout.sums(y) for y in values]
        estimates, linearised = function(totals), np.zeros_like(values[0])
        for at, y in enumerate(values):
            slopes = np.imag(function([each + 1j * step * (other == at) for other, each in enumerate(totals)])) / step
            linearised += layout.spread(np.where(np.isfinite(slopes + estimates), slopes, 0.0)) * y
        return estimates, linearised

    anything = np.full(len(domains.sizes), np.inf)
    return _estimates(domains, ys, statistic, (-anything, anything), ratio=True)


@np.errstate(all="ignore")
def _estimates(
    domains: Domains, ys: Sequence[TreatedVariable], statistic: Statistic, possible: Range, *, ratio: bool = False
) -> Estimates:
    layout, df = domains.layout, max(domains.layout.weighting.design.df, 1)
    value, linearised = statistic([y.observed for y in ys])
    errors = error_terms(layout, linearised)
    variance = np.maximum(covariance(layout, errors, errors), 0.0)
    variance[variance < (ROUNDING * value) ** 2] = 0.0
    multiplier = t_quantile(domains.level, np.fmin(np.maximum(satterthwaite_df(layout, errors), MIN_DF), df))
    effect, unsure = variance / _simple_variance(domains, linearised), ratio & domains.lonely & (variance == 0)

    def with_interval(centre: Floats, mse: Floats) -> Estimate[Floats]:
        margin = np.where(unsure, np.nan, multiplier * np.sqrt(variance + (centre - value) ** 2))
        limits = np.minimum(possible[0], centre), np.maximum(possible[1], centre)
        found = estimate(centre, mse, (centre - margin, centre + margin), limits)
        return replace(found, cv=np.where(unsure, np.nan, found.cv))

    robust = plain = with_interval(value, variance)
    if any(y.adjusted is not y.observed for y in ys):
        # A clipped unit adds psi(B) B to the mean squared error, and not B^2. The shift adds its square.
        del linearised  # a value for each row
        robust_value, linearised = statistic([y.adjusted for y in ys])
        kept = np.maximum(covariance(layout, errors, error_terms(layout, linearised)), 0.0) * (variance > 0)
        # Where most are clipped, the cuts cancel, and the estimate is as variable as the plain one.
        kept += (variance - kept) * max(y.clipped for y in ys)
        robust = with_interval(robust_value, kept + (robust_value - value) ** 2)
    return Estimates(plain, robust, effect, unsure, domains.n_units)


def _simple_variance(domains: Domains, linearised: Floats) -> Floats:
    """That of a simple random sample of as many rows from the domain, without replacement."""
    layout, n, size = domains.layout, domains.counts, domains.sizes
    means = layout.sums(linearised) / size
    centred = linearised - layout.spread(means)
    variance = layout.sums(np.square(centred, out=centred)) * (size - n) / (n - 1)
    return np.where((n > 1) & (variance > (ROUNDING * size * means) ** 2), variance, np.nan)


@np.errstate(all="ignore")
def _as_share(domains: Domains, share: Estimate[Floats]) -> Estimate[Floats]:
    """Clopper and Pearson's interval, for the size of simple random sample that would be as precise."""
    layout, p, tail = domains.layout, share.estimate.clip(0, 1), (1 - domains.level) / 2
    by_weights = domains.sizes**2 / layout.sums(layout.weights)  # Kish's size serves for a share of 0 or 1
    shrink = (special.ndtri(tail) / t_quantile(domains.level, max(layout.weighting.design.df, 1))) ** 2
    size = shrink * np.where(share.std_error > 0, p * (1 - p) / share.std_error**2, by_weights)
    low = np.where(p > 0, special.betaincinv(size * p, size * (1 - p) + 1, tail), 0.0)
    high = np.where(p < 1, special.betaincinv(size * p + 1, size * (1 - p), 1 - tail), 1.0)
    # Without error, a share is known if its domain is take-all, or if calibration fixed it.
    known = (share.std_error == 0) & (domains.exact | ((p > 0) & (p < 1) & ~domains.lonely))
    return replace(share, conf_low=np.where(known, p, low), conf_high=np.where(known, p, high))
