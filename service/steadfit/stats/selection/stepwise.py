"""Forward, backward and stepwise selection. R: `step`, `add1`, `drop1`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from steadfit.stats.arrays import divide
from steadfit.stats.inference import FTest, f_test
from steadfit.stats.linear.submodels import Submodel, gains, losses, submodel, with_term, without_term
from steadfit.stats.selection.space import TIE, Criterion, SearchSpace

Action = Literal["add", "remove"]
TIED_STATISTICS = 1e-8  # as TIE, but relative: the rounding in a cost grows with the rows, and that in F does not


@dataclass(frozen=True)
class Step:
    action: Action
    term: int
    test: FTest  # of the term, within the larger of the two models
    ss_error: float  # after the step
    rank: int  # after the step


@dataclass(frozen=True)
class Path:
    terms: tuple[int, ...]  # in the formula's order
    steps: tuple[Step, ...]
    rank: int  # of the model that the search ended on


Rule = Callable[[Submodel, Sequence[Step]], Step | None]


def search(space: SearchSpace, rule: Rule, actions: Sequence[Action], *, start_full: bool) -> Path:
    """Take the step that `rule` picks until it picks none. No model is visited twice, so this ends."""
    start = range(len(space.spans)) if start_full else sorted(space.keep)
    model = submodel(space.full, space.spans, start)
    visited = {frozenset(model.terms)}
    steps: list[Step] = []
    while True:
        present = frozenset(model.terms)
        options = _removals(space, model) if "remove" in actions else []
        if "add" in actions and len(present) < space.max_terms:
            options += _additions(space, model)
        options = sorted((s for s in options if present ^ {s.term} not in visited), key=lambda s: s.term)
        # As in R, a term that adds nothing to the rank goes first, the last such term before the others.
        redundant = [step for step in options if step.test.df1 == 0]
        step = redundant[-1] if redundant else rule(model, options)
        if step is None:
            return Path(tuple(sorted(present)), tuple(steps), model.rank)
        model = (with_term if step.action == "add" else without_term)(model, step.term)
        visited.add(frozenset(model.terms))
        steps.append(step)


def by_criterion(space: SearchSpace, criterion: Criterion) -> Rule:
    """The step that improves the criterion most."""

    def rule(model: Submodel, options: Sequence[Step]) -> Step | None:
        costs = [space.cost(criterion, step.ss_error, step.rank) for step in options]
        current = space.cost(criterion, model.ss_error, model.rank)
        too_large = len(model.terms) > space.max_terms
        return _lowest(options, costs) if options and (too_large or min(costs) < current - TIE) else None

    return rule


def by_f_test(space: SearchSpace, p_enter: float, p_remove: float) -> Rule:
    """Remove the least significant term if it fails `p_remove`; else add the most significant one."""

    def rule(model: Submodel, options: Sequence[Step]) -> Step | None:
        too_large = len(model.terms) > space.max_terms
        leaving = [s for s in options if s.action == "remove" and (too_large or _p_value(s) > p_remove)]
        if leaving:
            return _lowest(leaving, [-_log_p_value(step) for step in leaving])
        entering = [s for s in options if s.action == "add" and _p_value(s) < p_enter]
        return _lowest(entering, [_log_p_value(step) for step in entering]) if entering else None

    def _p_value(step: Step) -> float:
        if not math.isnan(step.test.p_value):
            return step.test.p_value
        # The larger model fits exactly. The term matters unless the smaller one does too.
        return float(step.action == "remove" and step.ss_error <= space.full.ss_noise)

    def _log_p_value(step: Step) -> float:
        p_value = _p_value(step)
        return math.log(p_value) if p_value > 1e-290 else _log_far_tail(step.test)

    return rule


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
    return next(step for step, cost in zip(steps, costs, strict=True) if cost <= best + TIE or _alike(step, winner))


def _alike(one: Step, other: Step) -> bool:
    same_move = one.action == other.action and one.rank == other.rank
    return same_move and math.isclose(one.test.statistic, other.test.statistic, rel_tol=TIED_STATISTICS)


def _additions(space: SearchSpace, model: Submodel) -> list[Step]:
    present, before, rank = frozenset(model.terms), model.ss_error, model.rank
    terms = [t for t, margins in enumerate(space.margins) if t not in present and margins <= present]
    steps = []
    for term, gain in zip(terms, gains(model, terms), strict=True):
        df = space.scale.n_obs - rank - gain.df
        if gain.df and df > 0 and before > 0:
            after = before - gain.sum_sq
            if after < 1e-6 * before:  # the difference has lost its digits
                after = with_term(model, term).ss_error
            test = f_test(gain.sum_sq, gain.df, after / df, df)
            steps.append(Step("add", term, test, after, rank + gain.df))
    return steps


def _removals(space: SearchSpace, model: Submodel) -> list[Step]:
    needed = space.keep.union(*(space.margins[term] for term in model.terms))
    terms = [term for term in model.terms if term not in needed]
    before, rank = model.ss_error, model.rank
    df = space.scale.n_obs - rank
    variance = divide(before, df)
    return [
        Step("remove", term, f_test(loss.sum_sq, loss.df, variance, df), before + loss.sum_sq, rank - loss.df)
        for term, loss in zip(terms, losses(model, terms), strict=True)
    ]
