"""POST /fit/many: from the request to pieces of work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from steadfit.analyses.many.groups import Failure, Fits, Piece, Specification, fit_piece
from steadfit.analyses.many.reply import Outline, combine
from steadfit.analyses.notices import count, label_notices
from steadfit.analyses.records import kind_of
from steadfit.analyses.result import Plan, Result
from steadfit.data.coding import Coding, is_factor, learn_coding
from steadfit.data.design import require_room
from steadfit.data.formula.learning import learns
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.syntax import Name, column_names
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import Variable, variable_of
from steadfit.data.levels import Level
from steadfit.data.response import read_response, with_event
from steadfit.data.sampling.labels import cross
from steadfit.data.table import Column, Numbers, Table
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.models.fitted import Kind
from steadfit.stats.arrays import Integers
from steadfit.stats.stack import MOST_COLUMNS
from steadfit_schemas.common import Notice
from steadfit_schemas.many import ManyRequest, ManyResponse

# Work is counted in array cells. A chunk takes some tenths of a second, which is long beside sending its rows.
CELLS_PER_CHUNK = 40_000_000
CELLS_PER_LONE_FIT = 50_000
GLM_STEPS = 6
BYTES_PER_COEFFICIENT = 100  # in a reply


def analyse(request: ManyRequest, limits: Limits) -> Result[ManyResponse, None] | Plan[list[Fits | Failure]]:
    """Fit the model to each response in each group. Long work is cut into chunks."""
    formula, responses = _read_formula(request)
    shared = [name for name in (*formula.predictor_columns, request.weights, request.cluster) if name is not None]
    table, notices = _grouped_rows(request, [*shared, *_columns_of(responses)])
    crossing, coding = cross(table, request.by), _common_coding(formula, table, limits)
    if len(crossing.cells) * len(responses) * coding.n_columns * BYTES_PER_COEFFICIENT > limits.max_reply_bytes:
        sizes = f"{count(len(crossing.cells) * len(responses), 'fit')} of {count(coding.n_columns, 'coefficient')}"
        raise Refusal("reply_too_large", f"{sizes} are too many for one reply. Send fewer groups or responses.", 413)
    table, kinds, events = _with_events(table, responses, kind_of(request))
    spec = Specification(
        formula,
        kinds,
        {v.label: coding.levels[v.label] for v in formula.variables if v.label in coding.levels and not learns(v)},
        request.weights,
        request.covariance,
        request.cluster,
        batched=request.cluster is None
        and 0 < coding.n_columns <= MOST_COLUMNS
        and not any(map(learns, (formula.response, *formula.variables, *formula.offsets))),
        limits=limits,
    )
    text = formula.text.removeprefix(f"{formula.response.label} " * bool(request.responses))
    names = request.responses or [formula.response.label]
    labels = {**coding.levels, **{name: _levels(crossing.cells, at) for at, name in enumerate(request.by)}}
    notices += label_notices({quote(name): levels for name, levels in labels.items()}, table)
    outline = Outline(
        text,
        names,
        events,
        coding.names,
        replace(crossing, codes=crossing.codes[:0]),
        np.bincount(crossing.codes),
        notices,
    )
    finish = partial(combine, outline, request.level, request.p_adjust, linear=request.is_linear)
    table, groups = (
        table.select([*shared, *_columns_of([response for response, _ in kinds])]),
        crossing.codes.astype(np.intp),
    )
    if (groups[1:] < groups[:-1]).any():
        order = np.argsort(crossing.codes, kind="stable")
        table, groups = table.take(order), groups[order]
    common, pieces = _pieces(spec, Piece(table, groups, range(len(names))), shared, outline.sizes, coding.n_columns)
    run_piece = partial(_run_piece, spec, common)
    return finish([run_piece(pieces[0])]) if len(pieces) == 1 else Plan(run_piece, pieces, finish)


def _read_formula(request: ManyRequest) -> tuple[Formula, list[Variable]]:
    data = request.data
    for field, names in (("responses", request.responses), ("by", request.by)):
        if len(set(map(data.require, names))) < len(names):
            raise Refusal("invalid_request", f"`{field}` names a column twice. Name each once.")
    responses = [variable_of(Name(name)) for name in request.responses]
    formula = read_formula(
        request.formula, data, request.reserved, response=responses[0].definition if responses else None
    )
    terms = {data.find(variable.column) for variable in formula.variables}
    if twice := [name for name in request.responses if data.find(name) in terms]:
        raise Refusal("invalid_formula", f"The response {quote(twice[0])} is also among the terms. Remove it there.")
    return formula, responses or [formula.response]


def _columns_of(responses: Sequence[Variable]) -> Iterator[str]:
    return (name for response in responses for name in column_names(response.expression))


def _levels(cells: Sequence[tuple[Level, ...]], at: int) -> list[Level]:
    return [level for level in dict.fromkeys(cell[at] for cell in cells) if isinstance(level, str)]


def _grouped_rows(request: ManyRequest, columns: list[str]) -> tuple[Table, list[Notice]]:
    table = request.data.select([*columns, *request.by])
    grouped = table.where(table.select(request.by).complete_rows())
    if not grouped.n_rows:
        raise Refusal("no_rows", "`data` has no row" + " with a value in each column of `by`" * bool(request.by) + ".")
    message = f"{count(table.n_rows - grouped.n_rows, 'row')} with a missing value in `by` left out of every fit."
    return grouped, [Notice(code="rows_without_group", message=message)] * (grouped.n_rows < table.n_rows)


def _common_coding(formula: Formula, table: Table, limits: Limits) -> Coding:
    """The levels of all the groups together. A polynomial's basis is left to each group."""
    predictors = table.select(formula.predictor_columns)
    complete = predictors.where(predictors.complete_rows())
    if not complete.n_rows:
        raise Refusal("no_rows", "`data` has no complete row to fit. Each lacks a value in one of the predictors.")
    coding = learn_coding(formula, complete)
    require_room(coding, complete, limits)
    return coding


def _with_events(
    table: Table, responses: Sequence[Variable], kind: Kind
) -> tuple[Table, list[tuple[Variable, Kind]], list[Level | None]]:
    """A response of two labels becomes 0 and 1 here, so that every group counts the same event."""
    columns, kinds = dict(table.columns), []
    events: list[Level | None] = []
    for response in responses:
        if kind.family.distribution != "binomial" or not is_factor(response, table):
            kinds.append((response, kind))
            events.append(None)
            continue
        own = table.select(column_names(response.expression))
        complete, values = own.complete_rows(), np.full(table.n_rows, np.nan)
        read = with_event(read_response(response, own.where(complete), kind.family), kind.event)
        values[complete] = read.values
        name = f"{response.label} is {read.event}"
        name += " " * max(map(len, columns)) * (name in columns)
        columns[name] = Numbers(values)
        kinds.append((variable_of(Name(name), response.label), replace(kind, event=None)))
        events.append(read.event)
    return replace(table, columns=columns), kinds, events


def _pieces(
    spec: Specification, whole: Piece, shared: list[str], sizes: Integers, width: int
) -> tuple[Mapping[str, Column], list[Piece]]:
    """The columns that every piece needs, and the pieces: runs of groups or, in one group, of responses."""
    n_responses, linear = len(whole.responses), spec.responses[0][1].is_linear
    each = sizes * (width + 2 * n_responses) if linear else sizes * width * n_responses * GLM_STEPS
    each += (0 if spec.batched else CELLS_PER_LONE_FIT * (1 if linear else GLM_STEPS)) * n_responses
    if len(sizes) > 1:
        cuts = np.flatnonzero(np.diff(each.cumsum() // CELLS_PER_CHUNK)) + 1
        return {}, [whole.between(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]
    step = n_responses if linear else max(n_responses * CELLS_PER_CHUNK // max(int(each[0]), 1), 1)
    runs = [whole.responses[at : at + step] for at in range(0, n_responses, step)]
    own = [whole.table.select(_columns_of([spec.responses[at][0] for at in run])) for run in runs]
    common = {name: whole.table.column(name) for name in shared}
    return common, [Piece(table, whole.groups.astype(np.int8), run) for table, run in zip(own, runs, strict=True)]


def _run_piece(spec: Specification, common: Mapping[str, Column], piece: Piece) -> list[Fits | Failure]:
    table = replace(piece.table, columns={**common, **piece.table.columns})
    return list(fit_piece(spec, replace(piece, table=table)))
