"""POST /select"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from steadfit.data.coding import narrow_coding
from steadfit.data.formula.parser import parse_expression
from steadfit.data.formula.terms import Formula, expand, read_formula, term_label
from steadfit.data.observations import observe
from steadfit.errors import Refusal, quote, quote_some
from steadfit.jobs import best_subsets, ols
from steadfit.jobs.linear_model import LinearModel, fit_observations, refit
from steadfit.limits import limits
from steadfit.stats.selection import exhaustive, stepwise
from steadfit.stats.selection.problem import Problem
from steadfit_schemas.common import Notice
from steadfit_schemas.selection import BestSubset, SelectedModel, SelectionStep, SelectRequest, SelectResponse

ACTIONS: dict[str, tuple[stepwise.Action, ...]] = {
    "forward": ("add",),
    "backward": ("remove",),
    "stepwise": ("add", "remove"),
}
OPTIMISM = Notice(
    code="post_selection",
    message="These data chose the model, so its p-values and intervals are optimistic. Confirm it on other data.",
)
MISSING_MARGINS = Notice(
    code="missing_margins",
    message="An interaction lacks a margin among the candidates. The search gave it a column for every level and "
    "the selected formula does not, so the search's values and `summary` differ. Add the margins.",
)


@dataclass(frozen=True)
class Choice:
    """Where a search ended, and what its method adds to the reply."""

    terms: tuple[int, ...]
    rank: int
    notices: list[Notice]
    steps: list[SelectionStep] = field(default_factory=list)
    best_by_size: list[BestSubset] | None = None
    proven_optimal: bool | None = None


def select_terms(request: SelectRequest) -> SelectResponse:
    # The other half of the time is for reading the request, refitting and replying.
    deadline = monotonic() + min(request.max_seconds, limits().timeout_seconds / 2)
    formula = read_formula(request.formula, request.data, reserved=[request.weights])
    full = fit_observations(observe(request.data, formula, request.weights, self_contained=True))
    problem = _problem(request, full)
    if request.method == "exhaustive":
        choice = _choose_among_all(request, problem, formula, deadline)
    else:
        choice = _choose_by_steps(request, problem, formula)
    chosen = refit(full, narrow_coding(full.data.coding, formula.with_terms(choice.terms), full.data.table))
    recoded = [] if chosen.fit.factor.rank == choice.rank else [MISSING_MARGINS]
    return SelectResponse(
        warnings=[*ols.summary_notices(chosen), *choice.notices, *recoded, OPTIMISM],
        formula=formula.text,
        selected=SelectedModel(terms=list(map(term_label, chosen.formula.terms)), formula=chosen.formula.text),
        coefficients=ols.coefficients(chosen, request.level),
        summary=ols.summarise(chosen),
        steps=choice.steps,
        best_by_size=choice.best_by_size,
        proven_optimal=choice.proven_optimal,
    )


def _problem(request: SelectRequest, full: LinearModel) -> Problem:
    formula, margins = full.formula, full.formula.margins()
    named = {position for text in request.keep for position in _positions(text, formula)}
    keep = frozenset(named.union(*(margins[position] for position in named)))
    max_terms = len(formula.terms) if request.max_terms is None else min(request.max_terms, len(formula.terms))
    if len(keep) > max_terms:
        raise Refusal("invalid_request", f"`keep` holds {len(keep)} terms, with their margins: over `max_terms`.")
    needs_full_model = request.criterion == "cp" or request.method == "backward" or request.start == "full"
    if needs_full_model and full.fit.df_residual == 0:
        raise Refusal(
            "too_many_candidates",
            f"The model with every candidate fits all {full.fit.x.n_rows} rows exactly, so it gives no variance "
            "to start from or to scale Cp. Use fewer candidates, or the method forward with another criterion.",
        )
    if request.criterion == "cp" and full.fit.ss_error == 0:
        raise Refusal(
            "perfect_fit",
            "The model with every candidate leaves no residual, so it gives no variance to scale Cp. "
            "Use another `criterion`, and check that no term is computed from the response.",
        )
    return Problem(full.fit, full.data.coding.spans, margins, keep, max_terms)


def _positions(text: str, formula: Formula) -> list[int]:
    """Where the terms of a `keep` entry stand among the candidates. `b:a` finds `a:b`."""
    candidates = [frozenset(term) for term in formula.terms]
    wanted, _ = expand(formula.response.expression, parse_expression(text, "keep"), dot=())
    if not wanted.terms or any(frozenset(term) not in candidates for term in wanted.terms):
        raise Refusal("unknown_term", f"`keep` names {quote(text)}, which is not a term of the formula.")
    return [candidates.index(frozenset(term)) for term in wanted.terms]


def _choose_among_all(request: SelectRequest, problem: Problem, formula: Formula, deadline: float) -> Choice:
    assert request.criterion != "f_test"  # the schema refuses it
    best_subsets.require_searchable(problem)
    found = exhaustive.search(problem, request.criterion, request.n_best, lambda: monotonic() > deadline)
    return Choice(
        found.selected.terms,
        found.selected.rank,
        list(best_subsets.notices(problem, found)),
        best_by_size=best_subsets.records(problem, formula, found),
        proven_optimal=found.proven,
    )


def _choose_by_steps(request: SelectRequest, problem: Problem, formula: Formula) -> Choice:
    if request.criterion == "f_test":
        rule = stepwise.by_f_test(problem, request.entry_threshold, request.removal_threshold)
    else:
        rule = stepwise.by_criterion(problem, request.criterion)
    start_full = request.method == "backward" or request.start == "full"
    path = stepwise.search(problem, rule, ACTIONS[request.method], start_full=start_full)
    steps = [_step_record(request, problem, formula, step) for step in path.steps]
    return Choice(path.terms, path.rank, list(_path_notices(formula, path)), steps)


def _path_notices(formula: Formula, path: stepwise.Path) -> Iterator[Notice]:
    if untested := [term_label(formula.terms[step.term]) for step in path.steps if math.isnan(step.test.statistic)]:
        yield Notice(
            code="untestable_steps",
            message=f"The steps for {quote_some(untested)} have null values: the other terms determine the term, "
            "or the model fits exactly with it.",
        )


def _step_record(request: SelectRequest, problem: Problem, formula: Formula, step: stepwise.Step) -> SelectionStep:
    criterion = request.criterion
    return SelectionStep(
        action=step.action,
        term=term_label(formula.terms[step.term]),
        statistic=step.test.statistic,
        p_value=step.test.p_value,
        criterion_value=(
            step.test.p_value if criterion == "f_test" else problem.value(criterion, step.ss_error, step.rank)
        ),
    )
