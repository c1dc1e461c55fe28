"""POST /fit/many"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from steadfit.analyses.many.pieces import pieces_of, run_piece
from steadfit.analyses.many.reply import Outline, combine
from steadfit.analyses.many.responses import columns_of, read_regressands
from steadfit.analyses.many.specification import FailedFit, Fits, Specification
from steadfit.analyses.notices import count, label_notices
from steadfit.analyses.records import kind_of
from steadfit.analyses.result import Plan, Result
from steadfit.data.coding import Coding, learn_coding
from steadfit.data.design import require_room
from steadfit.data.formula.learning import learns
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.syntax import Name
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import Variable, computable_rows, variable_of
from steadfit.data.sampling.labels import Crossing, cross
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.stats.stack import MOST_COLUMNS
from steadfit_schemas.common import Notice
from steadfit_schemas.many import ManyRequest, ManyResponse

BYTES_PER_COEFFICIENT = 100  # in a reply


def analyse(request: ManyRequest, limits: Limits) -> Result[ManyResponse, None] | Plan[list[Fits | FailedFit]]:
    """Fit the model to each response in each group. Long work is returned as a plan."""
    formula, variables = _read_formula(request)
    data, responses = read_regressands(request.data, variables, kind_of(request))
    used = [*formula.predictor_columns, request.weights, request.cluster, *columns_of(responses), *request.by]
    table = _grouped_rows(data.select(used), request.by)
    if request.weights is not None:
        table.numbers(request.weights)  # text is a fault of the whole request
    groups, coding = cross(table, request.by), _common_coding(formula, table)
    if coding.n_columns > limits.max_design_columns * len(groups.cells):  # no group could be narrow enough
        require_room(coding, table, limits)
    _require_short_reply(len(groups.cells) * len(responses), coding.n_columns, limits)
    any_learns = any(map(learns, (formula.response, *formula.variables, *formula.offsets)))
    spec = Specification(
        formula,
        responses,
        {v.label: coding.levels[v.label] for v in coding.factors if not learns(v)},
        coding.names,
        request.weights,
        request.covariance,
        request.cluster,
        batched=request.cluster is None and 0 < coding.n_columns <= MOST_COLUMNS and not any_learns,
        limits=limits,
    )
    outline = Outline(
        formula=formula.text.removeprefix(f"{formula.response.label} " * bool(request.responses)),
        responses=request.responses or [formula.response.label],
        events=[response.event for response in responses],
        terms=coding.names,
        groups=replace(groups, codes=groups.codes[:0]),
        sizes=np.bincount(groups.codes),
        notices=list(_notices(coding, table, groups, n_ungrouped=data.n_rows - table.n_rows)),
    )
    finish = partial(combine, outline, request.level, request.p_adjust)
    common, pieces = pieces_of(spec, table, groups.codes)
    run = partial(run_piece, spec, common)
    return finish([run(pieces[0])]) if len(pieces) == 1 else Plan(run, pieces, finish)


def _read_formula(request: ManyRequest) -> tuple[Formula, list[Variable]]:
    data = request.data
    for field, names in (("responses", request.responses), ("by", request.by)):
        if len(set(map(data.require, names))) < len(names):
            raise Refusal("invalid_request", f"`{field}` names a column twice. Name each once.")
    responses = [variable_of(Name(name)) for name in request.responses]
    first = responses[0].definition if responses else None
    formula = read_formula(request.formula, data, request.reserved, response=first)
    terms = {data.find(variable.column) for variable in formula.variables}
    if twice := [name for name in request.responses if data.find(name) in terms]:
        raise Refusal("invalid_formula", f"The response {quote(twice[0])} is also among the terms. Remove it there.")
    return formula, responses or [formula.response]


def _grouped_rows(table: Table, by: list[str]) -> Table:
    grouped = table.where(table.select(by).complete_rows())
    if not grouped.n_rows:
        raise Refusal("no_rows", "`data` has no row" + " with a value in each column of `by`" * bool(by) + ".")
    return grouped


def _common_coding(formula: Formula, table: Table) -> Coding:
    """The levels of all the groups together. A row where a term has no value is left to fail its own group."""
    predictors = table.select(formula.predictor_columns)
    rows = predictors.without_gaps()
    if not rows.n_rows:
        raise Refusal("no_rows", "`data` has no complete row to fit. Each lacks a value in one of the predictors.")
    for variable in (variable for variable in formula.variables if variable.role in ("factor", "poly")):
        computable = computable_rows(variable, rows)
        rows = rows.where(computable) if computable.any() else rows
    return learn_coding(formula, rows)


def _require_short_reply(n_fits: int, n_terms: int, limits: Limits) -> None:
    if n_fits * n_terms * BYTES_PER_COEFFICIENT > limits.max_reply_bytes:
        raise Refusal(
            "reply_too_large",
            f"{count(n_fits, 'fit')} of {count(n_terms, 'coefficient')} are too many for one reply. Send fewer "
            "groups or responses. If a factor has other levels in each group, number them from 1 within each.",
            413,
        )


def _notices(coding: Coding, table: Table, groups: Crossing, n_ungrouped: int) -> Iterator[Notice]:
    if n_ungrouped:
        message = f"{count(n_ungrouped, 'row')} with a missing value in `by` left out of every fit."
        yield Notice(code="rows_without_group", message=message)
    by = {name: list(dict.fromkeys(own)) for name, own in groups.columns.items()}
    texts = {name: levels for name, levels in by.items() if isinstance(levels[0], str)}
    yield from label_notices({quote(name): levels for name, levels in {**coding.levels, **texts}.items()}, table)
