"""The variance of an estimate in every domain at once. R: `survey::svyrecvar`.

An estimate's error is about that of the sum of w u, where u is its linearised value, and zero outside its domain.
With z the sums by first-stage unit, the variance is sum_h f_h sum_c (z_c - mean z)^2. A unit with no row in the domain
has z = 0, and needs only to be counted. So the work grows with the rows, and not with units times domains.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from steadfit.stats.arrays import Floats, Integers, number_pairs, sum_by
from steadfit.stats.matrix import Matrix
from steadfit.stats.sampling.calibration import Calibrated
from steadfit.stats.sampling.design import Design

ROUNDING = 1e-11  # of a variance before calibration
BLOCK_ROWS = 200_000


@dataclass(frozen=True)
class Weighting:
    """A design with its final weights."""

    design: Design
    calibration: Calibrated | None

    @property
    def weights(self) -> Floats:
        """(n,): the final weights, which are the design's unless they were calibrated."""
        return (self.calibration or self.design).weights

    def residuals(self, values: Floats) -> Floats:
        """The part of the values that sampling error comes from."""
        return values if self.calibration is None else self.calibration.residuals(values)

    @cached_property
    def unit_factors(self) -> Floats:
        """(C,): what multiplies each first-stage unit's square."""
        design = self.design
        return design.chances_left_out() if design.poisson else design.factors[design.strata]

    @cached_property
    def totals(self) -> "_Totals":
        """The calibration's own columns, as estimates."""
        assert self.calibration is not None
        design, factors = self.design, self.unit_factors
        if design.clusters is None:
            by_unit = self.calibration.x.scale_rows(self.weights)
        else:
            by_unit = self.calibration.x.summed(design.clusters, len(design.strata), self.weights)
        means = by_unit.group_sums(design.strata, len(design.sizes), 1 / design.sizes[design.strata])
        means *= not design.poisson
        return _Totals(by_unit, means, by_unit.gram(factors) - (means.T * design.factors * design.sizes) @ means)


@dataclass(frozen=True)
class _Totals:
    by_unit: Matrix  # (C, p)
    means: Floats  # (H, p), by stratum
    covariance: Floats  # (p, p)


@dataclass(frozen=True)
class DomainLayout:
    """Where D domains meet the design. A part is a unit's rows in one domain, and a group a stratum's parts in one."""

    weighting: Weighting
    rows: Integers | slice  # those of the sample that lie in these domains
    weights: Floats  # of those rows, as is the next
    domains: Integers
    n_domains: int
    parts: Integers | None  # (n,): each row's part, unless rows are units
    part_units: Integers | slice
    part_domains: Integers
    part_factors: Floats
    groups: Integers  # of each part
    group_strata: Integers
    group_domains: Integers
    absent: Floats  # for each group: the stratum's factor, times its units that have no part there

    def sums(self, values: Floats, weights: Floats | None = None) -> Floats:
        """(D,): the rows' values, times the final weights or others, summed."""
        weights = self.weights if weights is None else weights
        if self.n_domains == 1:
            return np.array([weights @ values])
        return sum_by(self.domains, weights * values, self.n_domains)

    def spread(self, values: Floats) -> Floats:
        """From a value for each domain, one that broadcasts to the rows."""
        return values if self.n_domains == 1 else values[self.domains]


@dataclass(frozen=True)
class ErrorTerms:
    """The terms that make up the errors of one estimate in each domain."""

    deviations: Floats  # each part's z, less its group's mean
    means: Floats  # of each group, over all its stratum's units
    # Under calibration, (D, p) each: the regression of u, and its columns' covariance with z less half the fitted part.
    slopes: Floats | None = None
    covariances: Floats | None = None


def layouts_of(weighting: Weighting, domains: Integers, n_domains: int) -> Iterator[DomainLayout]:
    """Lay out rows that each lie in one domain. A large table comes a few domains at a time, to bound the memory."""
    n_blocks = -(-len(domains) // BLOCK_ROWS)
    if n_blocks == 1 or n_domains == 1:
        yield _layout(weighting, slice(None), domains, n_domains)
        return
    ends = np.bincount(domains).cumsum().searchsorted(np.linspace(0, len(domains), n_blocks + 1)[1:]) + 1
    for first, last in pairwise(np.unique([0, *ends]).tolist()):
        rows = np.flatnonzero((domains >= first) & (domains < last))
        yield _layout(weighting, rows, domains[rows] - first, last - first)


def _layout(weighting: Weighting, rows: Integers | slice, domains: Integers, n_domains: int) -> DomainLayout:
    design, parts, part_units, part_domains = weighting.design, None, rows, domains
    if design.clusters is not None and n_domains == 1 and isinstance(rows, slice):
        parts, part_domains = design.clusters, np.zeros(len(design.strata), np.int8)
    elif design.clusters is not None:
        parts, part_units, part_domains = number_pairs(design.clusters[rows], len(design.strata), domains, n_domains)
    groups, strata, group_domains = number_pairs(design.strata[part_units], len(design.sizes), part_domains, n_domains)
    absent = design.factors[strata] * (design.sizes[strata] - np.bincount(groups))
    factors = weighting.unit_factors[part_units]
    return DomainLayout(
        weighting,
        rows,
        weighting.weights[rows],
        domains,
        n_domains,
        parts,
        part_units,
        part_domains,
        factors,
        groups,
        strata,
        group_domains,
        absent,
    )


def error_terms(layout: DomainLayout, linearised: Floats) -> ErrorTerms:
    """The terms of an estimate's sampling error, from each row's linearised value in its own domain."""
    weighting, whole = layout.weighting, layout.n_domains == 1 and isinstance(layout.rows, slice)
    z = layout.weights * (weighting.residuals(linearised) if whole else linearised)
    z = z if layout.parts is None else sum_by(layout.parts, z)
    sums = sum_by(layout.groups, z) * (not weighting.design.poisson)
    means = sums / weighting.design.sizes[layout.group_strata]
    if whole or (calibration := weighting.calibration) is None:
        return ErrorTerms(z - means[layout.groups], means)
    # A domain's residuals are not zero outside it. So its regression is taken out of the variance, not of the rows.
    totals, root, n_domains = weighting.totals, calibration.qr.root, layout.n_domains
    weighted = calibration.regression_weights[layout.rows] * linearised
    slopes = calibration.x.take(layout.rows).group_sums(layout.domains, n_domains, weighted) @ root @ root.T
    units = np.arange(len(z)) if isinstance(layout.part_units, slice) else layout.part_units
    shape = n_domains, totals.by_unit.n_rows
    by_part = sparse.coo_array((layout.part_factors * z, (layout.part_domains, units)), shape)
    weighted = weighting.design.factors[layout.group_strata] * sums
    by_group = sparse.coo_array((weighted, (layout.group_domains, layout.group_strata)), (n_domains, len(totals.means)))
    covariances = totals.by_unit.premultiplied(by_part).to_array() - by_group @ totals.means
    return ErrorTerms(z - means[layout.groups], means, slopes, covariances - slopes @ totals.covariance / 2)


def covariance(layout: DomainLayout, one: ErrorTerms, other: ErrorTerms) -> Floats:
    """(D,): the covariance of two estimates in each domain; of one with itself, its variance."""
    of_parts = layout.part_factors * one.deviations * other.deviations
    plain = _by_domain(layout, of_parts, layout.absent * one.means * other.means)
    if one.slopes is None or other.slopes is None or one.covariances is None or other.covariances is None:
        return plain
    left: Floats = plain - np.vecdot(one.slopes, other.covariances) - np.vecdot(other.slopes, one.covariances)
    return np.where(np.abs(left) > ROUNDING * np.abs(plain), left, 0.0)


@np.errstate(all="ignore")
def satterthwaite_df(layout: DomainLayout, errors: ErrorTerms) -> Floats:
    """(D,): when a few terms make up a variance, it is known as poorly as from a few units."""
    scale = float(np.abs(errors.deviations).max()) or 1.0  # fourth powers overflow early
    terms, means = layout.part_factors * (errors.deviations / scale) ** 2, (errors.means / scale) ** 2
    absent_terms = layout.weighting.design.factors[layout.group_strata] * means
    squares = _by_domain(layout, terms**2, layout.absent * means * absent_terms)
    df: Floats = _by_domain(layout, terms, layout.absent * means) ** 2 / squares
    return df


def _by_domain(layout: DomainLayout, of_parts: Floats, of_groups: Floats) -> Floats:
    if layout.n_domains == 1:
        return np.array([of_parts.sum() + of_groups.sum()])
    sums = sum_by(layout.part_domains, of_parts, layout.n_domains)
    return sums + sum_by(layout.group_domains, of_groups, layout.n_domains)
