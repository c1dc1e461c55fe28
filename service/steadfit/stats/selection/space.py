"""What a search is given: the candidates, their hierarchy, and how models are scored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from steadfit.stats.arrays import Floats, divide
from steadfit.stats.inference import penalty_of
from steadfit.stats.linear.fit import Criteria, LeastSquares, criteria_of

Criterion = Literal["aic", "bic", "cp", "adj_r_squared", "r_squared"]
TIED_COSTS = 1e-10  # costs that differ by rounding alone are equal, and formula order decides


@dataclass(frozen=True)
class Scope:
    """The terms that a search may add and remove. R: `step`'s `scope`."""

    spans: Sequence[range]  # the columns of each term
    margins: Sequence[frozenset[int]]  # for each term, the terms that must be in when it is
    keep: frozenset[int]  # the terms in every model, their margins included
    max_terms: int


@dataclass(frozen=True)
class SearchSpace(Scope):
    """A scope of linear models."""

    full: LeastSquares  # the model with every candidate

    @cached_property
    def criteria(self) -> Criteria:
        """What every submodel shares."""
        return criteria_of(self.full)

    def value(self, criterion: Criterion, ss_error: float, rank: int) -> float:
        """The criterion of a submodel, as it is reported."""
        match criterion:
            case "aic" | "bic":
                return self.criteria.information(criterion, ss_error, rank)
            case "cp":
                return divide(ss_error, self.full.variance) - self.criteria.n_obs + 2 * rank
            case "adj_r_squared":
                return self.criteria.adj_r_squared(ss_error, rank)
            case "r_squared":
                return self.criteria.r_squared(ss_error)

    def trade_off(self, criterion: Criterion) -> tuple[Floats, Floats]:
        """For each rank, a scale and a penalty, such that the criterion orders submodels as SSE / scale + penalty."""
        ranks, n_obs = np.arange(self.full.qr.rank + 1.0), self.criteria.n_obs
        scales = {
            "aic": np.exp(-penalty_of("aic", n_obs) * ranks / n_obs),
            "bic": np.exp(-penalty_of("bic", n_obs) * ranks / n_obs),
            "adj_r_squared": np.maximum(n_obs - ranks, 1e-9),
        }
        return scales.get(criterion, np.ones_like(ranks)), ranks * (2 * self.full.variance if criterion == "cp" else 0)

    def cost(self, criterion: Criterion, ss_error: float, rank: int) -> float:
        """The criterion turned so that lower is better. Among exact fits, the smallest is best."""
        if ss_error <= self.full.ss_noise:
            return -1e12 + rank
        if criterion in ("adj_r_squared", "r_squared"):
            # Near 1, R^2 has no digits left to tell models apart. The residual variance ranks them alike.
            n_obs = self.criteria.n_obs
            return n_obs * math.log(ss_error / (n_obs - rank if criterion == "adj_r_squared" else n_obs))
        return self.value(criterion, ss_error, rank)
