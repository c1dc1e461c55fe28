"""Forward, backward and stepwise selection. R: `step`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from steadfit.stats.inference import FTest
from steadfit.stats.selection.space import TIED_COSTS, Scope

Action = Literal["add", "remove"]
Ending = Literal["no_improvement", "max_terms", "no_moves"]
# As TIED_COSTS, but relative: the rounding in a cost grows with the rows, and that in F does not.
TIED_STATISTICS = 1e-8


@dataclass(frozen=True)
class Step:
    """The addition or removal of one term."""

    action: Action
    term: int
    test: FTest  # of the term, within the larger of the two models
    rank: int  # after the step, as are the next two
    cost: float
    exact: bool = False  # whether the model leaves no residual


class Position(Protocol):
    """A model on a search's path."""

    @property
    def terms(self) -> frozenset[int]:
        """The terms that are in."""

    @property
    def rank(self) -> int:
        """The number of coefficients."""

    @property
    def value(self) -> float:
        """The criterion, as it is reported."""

    @property
    def cost(self) -> float:
        """What a step's cost must be below, to be an improvement."""

    def steps(self, entering: Sequence[int], leaving: Sequence[int]) -> list[Step]:
        """Those of these additions and removals that can be made."""

    def after(self, step: Step) -> "Position":
        """The model that the step leads to."""


@dataclass(frozen=True)
class Path:
    """The steps that a search took, and the model on which it ended."""

    terms: tuple[int, ...]  # in the formula's order
    steps: list[tuple[Step, float]]  # each with the criterion after it
    rank: int  # of the model that the search ended on
    ending: Ending


# From the current cost, the steps that are open, and whether the model has too many terms.
StepRule = Callable[[float, Sequence[Step], bool], Step | None]


def search(scope: Scope, model: Position, rule: StepRule, actions: Sequence[Action]) -> Path:
    """Take the step that `rule` picks until it picks none. No model is visited twice, so this ends."""
    visited = {model.terms}
    steps: list[tuple[Step, float]] = []
    while True:
        present = model.terms
        fresh = [term for term in range(len(scope.margins)) if present ^ {term} not in visited]
        free = present - scope.keep.union(*(scope.margins[term] for term in present))
        leaving = [term for term in fresh if "remove" in actions and term in free]
        may_add = "add" in actions and len(present) < scope.max_terms
        entering = [term for term in fresh if may_add and term not in present and scope.margins[term] <= present]
        options = sorted(model.steps(entering, leaving), key=lambda step: step.term)
        # As in R, a term that adds nothing to the rank goes first, the last such term before the others.
        redundant = [step for step in options if step.test.df1 == 0]
        step = redundant[-1] if redundant else rule(model.cost, options, len(present) > scope.max_terms)
        if step is None:
            full = "add" in actions and not may_add and len(present) < len(scope.margins)
            ending: Ending = "max_terms" if full else "no_improvement" if options else "no_moves"
            return Path(tuple(sorted(present)), steps, model.rank, ending)
        model = model.after(step)
        visited.add(model.terms)
        steps.append((step, model.value))


def by_criterion(current: float, options: Sequence[Step], too_large: bool) -> Step | None:
    """The step that improves the criterion most."""
    costs = [step.cost for step in options]
    return _lowest(options, costs) if options and (too_large or min(costs) < current - TIED_COSTS) else None


def by_f_test(p_enter: float, p_remove: float) -> StepRule:
    """Remove the least significant term if it fails `p_remove`; else add the most significant one."""

    def rule(current: float, options: Sequence[Step], too_large: bool) -> Step | None:
        leaving = [s for s in options if s.action == "remove" and (too_large or _p_value(s) > p_remove)]
        if leaving:
            return _lowest(leaving, [-_log_p_value(step) for step in leaving])
        entering = [s for s in options if s.action == "add" and _p_value(s) < p_enter]
        return _lowest(entering, [_log_p_value(step) for step in entering]) if entering else None

    return rule


def _p_value(step: Step) -> float:
    if not math.isnan(step.test.p_value):
        return step.test.p_value
    # The larger model fits exactly. The term matters unless the smaller one does too.
    return float(step.action == "remove" and step.exact)


def _log_p_value(step: Step) -> float:
    p_value = _p_value(step)
    return math.log(p_value) if p_value > 1e-290 else _log_far_tail(step.test)


def _log_far_tail(test: FTest) -> float:
    """The log of a p-value that underflows, from the first term of the tail's expansion."""
    if math.isnan(test.statistic):
        return -math.inf
    a, b, odds = test.df2 / 2, test.df1 / 2, test.df1 * test.statistic / test.df2
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return -a * math.log1p(odds) - (b - 1) * math.log1p(1 / odds) - math.log(a) - log_beta


def _lowest(steps: Sequence[Step], costs: Sequence[float]) -> Step:
    best = min(costs)
    winner = steps[costs.index(best)]
    return next(
        step for step, cost in zip(steps, costs, strict=True) if cost <= best + TIED_COSTS or _alike(step, winner)
    )


def _alike(one: Step, other: Step) -> bool:
    same_move = one.action == other.action and one.rank == other.rank
    return same_move and math.isclose(one.test.statistic, other.test.statistic, rel_tol=TIED_STATISTICS)
