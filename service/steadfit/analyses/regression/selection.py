"""POST /select"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic

from steadfit.analyses.records import kind_of
from steadfit.analyses.regression import best_subsets, glm, ols
from steadfit.analyses.regression.fits import coefficients
from steadfit.analyses.result import Result
from steadfit.data.coding import narrow_coding
from steadfit.data.formula.parser import parse_expression
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.terms import Formula, expand, term_label
from steadfit.data.observations import ModelFrame, observe
from steadfit.errors import Refusal, blaming, quote, quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, Kind, fit_model, model_of, recode
from steadfit.models.portable import portable
from steadfit.stats.glm.fit import Fit, fit_glm
from steadfit.stats.linear.submodels import submodel
from steadfit.stats.selection import exhaustive, stepwise
from steadfit.stats.selection.glm_steps import GlmPosition, GlmSpace, position_at
from steadfit.stats.selection.linear_steps import LinearPosition
from steadfit.stats.selection.space import Scope, SearchSpace
from steadfit_schemas.common import Notice
from steadfit_schemas.glm import GlmSummary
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
    value: float  # of the criterion
    notices: list[Notice]
    start: SelectedModel | None = None
    ending: stepwise.Ending | None = None
    steps: list[SelectionStep] = field(default_factory=list)
    best_by_size: list[BestSubset] | None = None
    winner: BestSubset | None = None
    proven_optimal: bool | None = None


@dataclass(frozen=True)
class Chosen:
    """The selected model's fit and, after an exhaustive search, its value of every criterion."""

    model: Fitted
    winner: BestSubset | None  # not among the best by size if it has no term, or beats them on its fewer columns


def analyse(request: SelectRequest, limits: Limits) -> Result[SelectResponse, Chosen]:
    """Search among the formula's terms, and fit the model that the search ends on."""
    # The other half of the time is for reading the request, refitting and replying.
    deadline = monotonic() + min(request.max_seconds, limits.timeout_seconds / 2)
    formula = read_formula(request.formula, request.data, request.reserved)
    data, kind = observe(request.data, formula, request.weights, limits, self_contained=True), kind_of(request)
    scope = _scope(request, data)
    if not kind.is_linear:
        choice = _choose_by_steps(request, scope, formula, _glm_start(request, scope, data, kind))
    elif request.method == "exhaustive":
        choice = _choose_among_all(request, _search_space(request, scope, data), formula, deadline)
    else:
        space = _search_space(request, scope, data)
        criterion = "aic" if request.criterion == "f_test" else request.criterion
        start = submodel(space.full, space.spans, sorted(_first_terms(request, scope)))
        choice = _choose_by_steps(request, scope, formula, LinearPosition(space, criterion, start))
    coding = narrow_coding(data.coding, formula.with_terms(choice.terms), data.table)
    chosen = fit_model(recode(data, coding, limits), kind)
    recoded = [] if chosen.least_squares.qr.rank == choice.rank else [MISSING_MARGINS]
    summary = ols.summarise(chosen) if kind.is_linear else glm.summarise(chosen)
    notices = glm.summary_notices(chosen, summary) if isinstance(summary, GlmSummary) else ols.summary_notices(chosen)
    response = SelectResponse(
        warnings=[*notices, *choice.notices, *recoded, OPTIMISM],
        formula=formula.text,
        selected=_record(chosen.formula, choice.value),
        coefficients=coefficients(chosen, request.level),
        summary=summary,
        steps=choice.steps,
        start=choice.start,
        ending=choice.ending,
        best_by_size=choice.best_by_size,
        proven_optimal=choice.proven_optimal,
        event=chosen.event,
        model=portable(chosen) if request.include else None,
    )
    return Result(response, Chosen(chosen, choice.winner))


def _scope(request: SelectRequest, data: ModelFrame) -> Scope:
    formula, margins = data.coding.formula, data.coding.formula.margins()
    named = {position for text in request.keep for position in _positions(text, formula)}
    keep = frozenset(named.union(*(margins[position] for position in named)))
    max_terms = len(formula.terms) if request.max_terms is None else min(request.max_terms, len(formula.terms))
    if len(keep) > max_terms:
        raise Refusal("invalid_request", f"`keep` holds {len(keep)} terms, with their margins: over `max_terms`.")
    return Scope(data.coding.spans, margins, keep, max_terms)


def _first_terms(request: SelectRequest, scope: Scope) -> frozenset[int]:
    return frozenset(range(len(scope.spans))) if request.starts_full else scope.keep


def _search_space(request: SelectRequest, scope: Scope, data: ModelFrame) -> SearchSpace:
    full = fit_model(data).fit
    if request.criterion == "cp" or request.starts_full:
        _require_residuals(full, needed_by="Cp" * (request.criterion == "cp"))
    return SearchSpace(**vars(scope), full=full.least_squares)


def _glm_start(request: SelectRequest, scope: Scope, data: ModelFrame, kind: Kind) -> GlmPosition:
    assert request.criterion in ("aic", "bic")  # the schema refuses the others
    model, dispersion = model_of(data, kind)[0], None
    if kind.family.is_quasi:
        _require_residuals(full := fit_glm(model), needed_by="a quasi family's criterion")
        dispersion = full.dispersion
    start = position_at(GlmSpace(model, scope.spans, request.criterion, dispersion), _first_terms(request, scope))
    if kind.family.free_dispersion:
        _require_residuals(start.fit, needed_by="the criterion")
    if math.isnan(start.value):
        detail = "The response is not a whole number in every row, so it has no AIC. Use the `family` quasipoisson."
        raise Refusal("invalid_response", detail)
    return start


def _require_residuals(full: Fit, needed_by: str) -> None:
    """Refuse a fit with no residual df; and an exact one, if its variance is `needed_by` a criterion."""
    if full.df_residual == 0:
        raise Refusal(
            "too_many_candidates",
            f"The model with every candidate fits all {len(full.mu)} rows exactly, so it gives no variance to start "
            "from or to scale a criterion. Use fewer candidates, or the method forward with a likelihood's aic or bic.",
        )
    if needed_by and full.dispersion == 0:
        raise Refusal(
            "perfect_fit",
            f"The model leaves no residual, so it gives no variance to scale {needed_by}. "
            "Check that no term is computed from the response, or use another `criterion`.",
        )


@blaming("keep")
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
    labels = list(map(term_label, formula.terms))
    return Selection(
        found.selected.terms,
        found.selected.rank,
        space.value(request.criterion, found.selected.ss_error, found.selected.rank),
        list(best_subsets.notices(space, found)),
        best_by_size=[best_subsets.subset_record(space, labels, subset) for subset in found.by_size],
        winner=best_subsets.subset_record(space, labels, found.selected),
        proven_optimal=found.proven,
    )


def _choose_by_steps(request: SelectRequest, scope: Scope, formula: Formula, start: stepwise.Position) -> Selection:
    by_test = request.criterion == "f_test"
    rule = stepwise.by_f_test(request.entry_threshold, request.removal_threshold) if by_test else stepwise.by_criterion
    path = stepwise.search(scope, start, rule, ACTIONS[request.method])
    steps = [
        SelectionStep(
            action=step.action,
            term=term_label(formula.terms[step.term]),
            statistic=step.test.statistic,
            p_value=step.test.p_value,
            criterion_value=step.test.p_value if by_test else value,
        )
        for step, value in path.steps
    ]
    values = [math.nan] if by_test else [start.value, *(value for _, value in path.steps)]
    first = _record(formula.with_terms(sorted(start.terms)), values[0])
    return Selection(path.terms, path.rank, values[-1], list(_path_notices(steps)), first, path.ending, steps)


def _record(formula: Formula, value: float) -> SelectedModel:
    return SelectedModel(terms=list(map(term_label, formula.terms)), formula=formula.text, criterion_value=value)


def _path_notices(steps: list[SelectionStep]) -> Iterator[Notice]:
    if untested := [step.term for step in steps if math.isnan(step.statistic or 0.0)]:
        yield Notice(
            code="untestable_steps",
            message=f"The steps for {quote_some(untested)} have null values: the other terms determine the term, "
            "or the model fits exactly with it.",
        )
