"""How a sample was drawn. R: `survey::svydesign`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, Integers, sum_by

SUBSAMPLED = 1.5


@dataclass(frozen=True)
class Design:
    """n rows, in C first-stage units, in H strata. A first-stage unit is a cluster, or else a row."""

    weights: Floats  # (n,), all positive
    clusters: Integers | None  # (n,): each row's first-stage unit
    strata: Integers  # (C,)
    fractions: Floats | None  # (H,): the share of its first-stage units that each stratum has in the sample, if known
    poisson: bool = False  # whether the units were drawn independently, so that the sample's size was random

    @cached_property
    def sizes(self) -> Integers:
        """(H,): the sampled first-stage units."""
        return np.bincount(self.strata)

    @property
    def df(self) -> int:
        """The first-stage units less the strata. R: `degf`."""
        return len(self.strata) - (1 if self.poisson else len(self.sizes))

    @cached_property
    def inflation(self) -> Floats:
        """(H,): n / (n - 1), or zero for one unit, which must be take-all."""
        return np.where(self.sizes > 1, self.sizes / np.maximum(self.sizes - 1, 1), 0.0)

    @cached_property
    def factors(self) -> Floats:
        """(H,): what multiplies a stratum's sum of squares in a variance."""
        return self.inflation if self.fractions is None else self.inflation * (1 - self.fractions)

    def chances_left_out(self) -> Floats:
        """(C,): 1 - p, where p is the probability with which the unit was drawn."""
        if self.clusters is None:
            chances = np.maximum(1 - 1 / self.weights, 0.0)
            if self.fractions is not None and not self.poisson:
                chances[(self.fractions == 1)[self.strata]] = 0.0
            return chances
        if not self.poisson:
            return np.ones(len(self.strata)) if self.fractions is None else 1 - self.fractions[self.strata]
        least = np.full(len(self.strata), np.inf)
        np.minimum.at(least, self.clusters, self.weights)  # a row's weight may hold a later stage's too
        return np.where(least > 1, 1 - 1 / least, 0.0)

    def subsampled(self) -> Booleans:
        """(H,): where the rows' weights are well above their clusters', as after a second stage of sampling."""
        if self.clusters is None or self.fractions is None:
            return np.zeros(len(self.sizes), dtype=bool)
        weights = sum_by(self.strata, self.by_unit(self.weights))
        rows = sum_by(self.strata, np.bincount(self.clusters).astype(np.float64))
        return weights / rows * self.fractions > SUBSAMPLED

    def by_unit(self, values: Floats) -> Floats:
        """(C,): each first-stage unit's sum."""
        return values if self.clusters is None else sum_by(self.clusters, values)

    def by_row(self, values: Floats) -> Floats:
        """(n,): the value of each row's first-stage unit."""
        return values if self.clusters is None else values[self.clusters]
