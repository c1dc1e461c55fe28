"""POST /select"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from steadfit.analyses.regression import best_subsets, ols
from steadfit.analyses.result import Result
from steadfit.data.coding import narrow_coding
from steadfit.data.formula.parser import parse_expression
from steadfit.data.formula.terms import Formula, expand, read_formula, term_label
from steadfit.data.observations import observe
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model, refit
from steadfit.stats.selection import exhaustive, stepwise
from steadfit.stats.selection.space import SearchSpace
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
class Selection:
    """Where a search ended, and what its method adds to the reply."""

    terms: tuple[int, ...]
    rank: int
    notices: list[Notice]
    steps: list[SelectionStep] = field(default_factory=list)
    best_by_size: list[BestSubset] | None = None
    proven_optimal: bool | None = None


def analyse(request: SelectRequest, limits: Limits) -> Result[SelectResponse, Fitted]:
    """Search among the formula's terms, and fit the model that the search ends on."""
    # The other half of the time is for reading the request, refitting and replying.
    deadline = monotonic() + min(request.max_seconds, limits.timeout_seconds / 2)
    formula = read_formula(request.formula, request.data, request.reserved)
    full = fit_model(observe(request.data, formula, request.weights, limits, self_contained=True))
    space = _search_space(request, full)
    if request.method == "exhaustive":
        choice = _choose_among_all(request, space, formula, deadline)
    else:
        choice = _choose_by_steps(request, space, formula)
    chosen = refit(full, narrow_coding(full.data.coding, formula.with_terms(choice.terms), full.data.table), limits)
    recoded = [] if chosen.least_squares.qr.rank == choice.rank else [MISSING_MARGINS]
    response = SelectResponse(
        warnings=[*ols.summary_notices(chosen), *choice.notices, *recoded, OPTIMISM],
        formula=formula.text,
        selected=SelectedModel(terms=list(map(term_label, chosen.formula.terms)), formula=chosen.formula.text),
        coefficients=ols.coefficients(chosen, request.level),
        summary=ols.summarise(chosen),
        steps=choice.steps,
        best_by_size=choice.best_by_size,
        proven_optimal=choice.proven_optimal,
    )
    return Result(response, chosen)


def _search_space(request: SelectRequest, full: Fitted) -> SearchSpace:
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
            f"The model with every candidate fits all {full.data.table.n_rows} rows exactly, so it gives no variance "
            "to start from or to scale Cp. Use fewer candidates, or the method forward with another criterion.",
        )
    if request.criterion == "cp" and full.least_squares.ss_error == 0:
        raise Refusal(
            "perfect_fit",
            "The model with every candidate leaves no residual, so it gives no variance to scale Cp. "
            "Use another `criterion`, and check that no term is computed from the response.",
        )
    return SearchSpace(full.least_squares, full.data.coding.spans, margins, keep, max_terms)


def _positions(text: str, formula: Formula) -> list[int]:
    """Where the terms of a `keep` entry stand among the candidates. `b:a` finds `a:b`."""
    candidates = [frozenset(term) for term in formula.terms]
    wanted, _ = expand(formula.response.expression, parse_expression(text, "keep"), dot=())
    if not wanted.terms or any(frozenset(term) not in candidates for term in wanted.terms):
        raise Refusal("unknown_term", f"`keep` names {quote(text)}, which is not a term of the formula.")
    return [candidates.index(frozenset(term)) for term in wanted.terms]


def _choose_among_all(request: SelectRequest, space: SearchSpace, formula: Formula, deadline: float) -> Selection:
    assert request.criterion != "f_test"  # the schema refuses it
    best_subsets.require_searchable(space)
    found = exhaustive.search(space, request.criterion, request.n_best, lambda: monotonic() > deadline)
    return Selection(
        found.selected.terms,
        found.selected.rank,
        list(best_subsets.notices(space, found)),
        best_by_size=best_subsets.records(space, formula, found),
        proven_optimal=found.proven,
    )


def _choose_by_steps(request: SelectRequest, space: SearchSpace, formula: Formula) -> Selection:
    if request.criterion == "f_test":
        rule = stepwise.by_f_test(space, request.entry_threshold, request.removal_threshold)
    else:
        rule = stepwise.by_criterion(space, request.criterion)
    start_full = request.method == "backward" or request.start == "full"
    path = stepwise.search(space, rule, ACTIONS[request.method], start_full=start_full)
    steps = [_step_record(request, space, formula, step) for step in path.steps]
    return Selection(path.terms, path.rank, list(_path_notices(formula, path)), steps)


def _path_notices(formula: Formula, path: stepwise.Path) -> Iterator[Notice]:
    if untested := [term_label(formula.terms[step.term]) for step in path.steps if math.isnan(step.test.statistic)]:
        yield Notice(
            code="untestable_steps",
            message=f"The steps for {quote_some(untested)} have null values: the other terms determine the term, "
            "or the model fits exactly with it.",
        )


def _step_record(request: SelectRequest, space: SearchSpace, formula: Formula, step: stepwise.Step) -> SelectionStep:
    criterion = request.criterion
    return SelectionStep(
        action=step.action,
        term=term_label(formula.terms[step.term]),
        statistic=step.test.statistic,
        p_value=step.test.p_value,
        criterion_value=(
            step.test.p_value if criterion == "f_test" else space.value(criterion, step.ss_error, step.rank)
        ),
    )
