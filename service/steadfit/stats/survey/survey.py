"""A sample and its frame, as the estimators of totals take them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.model import Model
from steadfit.stats.survey.estimate import Support
from steadfit.stats.survey.unsampled import Block


@dataclass(frozen=True)
class Survey:
    """Arrays of length n describe the sampled units that are not take-all. A stratum is a cell of the factors."""

    model: Model
    strata: Integers  # (n,)
    domains: Integers  # (n,)
    clusters: Integers | None  # (n,), numbered from 0 without gaps
    observed: Floats  # (d,): the sum of each domain's sampled responses, take-all units included
    support: Support
    unsampled: Floats  # (h,): the number of each stratum's other units
    blocks: Callable[[], Iterable[Block]]  # those units. Each call builds them anew, so none stays in memory
    totals_only: bool = False  # the blocks hold the means of cells, so no unit's own size is known
    holds_domains: bool = True  # the formula gives each domain its own effect, or there is only one
