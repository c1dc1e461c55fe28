"""Fits each response in each group: in a batch where that gives the same answer, and otherwise alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from steadfit.analyses.many.responses import columns_of
from steadfit.analyses.many.specification import FailedFit, Fits, Piece, Specification
from steadfit.analyses.notices import covariance_notices, model_notices
from steadfit.data.coding import Levels
from steadfit.data.design import baseline_columns
from steadfit.data.formula.learning import relearn
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import column_of
from steadfit.data.levels import levels_of
from steadfit.data.observations import ModelFrame, observe
from steadfit.errors import Refusal
from steadfit.models.fitted import Fitted, fit_responses, model_of, with_sandwich
from steadfit.stats.glm.batch import Summaries, can_batch, fit_batch, summary_of
from steadfit.stats.stack import stacks_of
from steadfit_schemas.common import Notice

ALIASED = Notice(
    code="aliased_terms",
    message="Some columns are constant or absent in the group, or earlier ones determine them, so they are null.",
)
BASELINE_ABSENT = Notice(
    code="baseline_absent",
    message="The group lacks a factor's baseline, so its first level there takes that place, and is null. To compare "
    'groups, choose a baseline that all have: C(g, Treatment("b")).',
)
OVERDISPERSED = Notice(
    code="overdispersion",
    message="The response varies more than its family allows, so classical errors are too small. Use a quasi `family`.",
)


def fit_piece(spec: Specification, piece: Piece) -> Iterator[Fits | FailedFit]:
    """Every fit of a piece, in no set order."""
    sharing: dict[bytes, list[int]] = {}
    for response in piece.responses:
        if refusal := spec.responses[response].refusal:
            yield from (FailedFit(response, group, *refusal) for group in np.unique(piece.groups).tolist())
            continue
        complete = piece.table.select(columns_of([spec.responses[response]])).complete_rows()
        sharing.setdefault(np.packbits(complete).tobytes(), []).append(response)
    for responses in sharing.values():
        yield from _fit_or_split(spec, replace(piece, responses=responses))


def _fit_or_split(spec: Specification, piece: Piece) -> list[Fits | FailedFit]:
    """For responses that share their rows. After a refusal, halving the piece finds the fits that it concerns."""
    first, stop, responses = int(piece.groups[0]), int(piece.groups[-1]) + 1, piece.responses
    if stop - first > 1 and not spec.batched:
        parts = [piece.between(group, group + 1) for group in range(first, stop)]
    else:
        try:
            return list(_fit_together(spec, piece) if stop - first > 1 else _fit_alone(spec, piece))
        except Refusal as refusal:
            if half := len(responses) // 2:
                parts = [replace(piece, responses=responses[:half]), replace(piece, responses=responses[half:])]
            elif half := (stop - first) // 2:
                parts = [piece.between(first, first + half), piece.between(first + half, stop)]
            else:
                return [FailedFit(responses[0], first, refusal.code, refusal.detail)]
    return [fits for part in parts for fits in _fit_or_split(spec, part)]


def _fit_alone(spec: Specification, piece: Piece) -> Iterator[Fits | FailedFit]:
    responses = [spec.responses[response] for response in piece.responses]
    formula = relearn(replace(spec.formula, response=responses[0].variable), piece.table)
    levels, lacks_baseline = _own_levels(spec, piece)
    data = _observe(spec, piece, formula, levels)
    variables = [formula.response, *(response.variable for response in responses[1:])]
    fitted = fit_responses(data, [(v, response.kind) for v, response in zip(variables, responses, strict=True)])
    names = data.coding.names
    # Where `cut` has chosen the group's own intervals, its terms stay its own too.
    places = [spec.term_positions[name] for name in names if name in spec.term_positions]
    terms, places = (spec.terms, places) if len(places) == len(names) else (names, list(range(len(names))))
    own = [*[BASELINE_ABSENT] * lacks_baseline, *[ALIASED] * (len(names) < len(terms))]
    for response, model in zip(piece.responses, fitted, strict=True):
        model = with_sandwich(model, spec.covariance, spec.cluster)
        summary = summary_of(model.fit, model.covariance)
        notices = {notice.code: notice for notice in (*own, *_notices(spec, model, summary))}
        if stuck := notices.get("not_converged"):
            yield FailedFit(response, int(piece.groups[0]), stuck.code, stuck.message)
        else:
            warnings = [(notice, np.ones(1, bool)) for notice in notices.values()]
            yield Fits(response, piece.groups[:1], terms, summary.among(len(terms), places), warnings)


def _own_levels(spec: Specification, piece: Piece) -> tuple[Levels, bool]:
    """Those in a group's complete rows, and whether a baseline is not among them.

    A lone level is given a companion, so that the factor is aliased and not refused.
    """
    if not spec.levels:
        return {}, False
    used = piece.table.select([*spec.shared_columns, *columns_of(spec.responses[at] for at in piece.responses)])
    rows, own, lacks_baseline = used.without_gaps(), {}, False
    for variable in (variable for variable in spec.formula.variables if variable.label in spec.levels):
        common, positions = spec.levels[variable.label], spec.level_positions[variable.label]
        present = sorted(positions[level] for level in levels_of(column_of(variable, rows)) if level in positions)
        lacks_baseline |= 0 not in present and variable.label in spec.contrasted
        kept = present if len(present) > 1 else [0, max([*present, 1])][: len(common)]
        own[variable.label] = tuple(common[at] for at in kept)
    return own, lacks_baseline


def _notices(spec: Specification, model: Fitted, summary: Summaries) -> Iterator[Notice]:
    yield from model_notices(model)
    if spec.covariance != "classical" and model.least_squares.ss_error > 0:
        errors = list(zip(model.data.coding.names, summary.std_error[0].tolist(), strict=True))
        yield from covariance_notices(model, errors)


def _fit_together(spec: Specification, piece: Piece) -> Iterator[Fits | FailedFit]:
    assert spec.covariance != "cluster"
    responses = [spec.responses[response] for response in piece.responses]
    data = _observe(spec, piece, replace(spec.formula, response=responses[0].variable), spec.levels, centred=False)
    models = [model_of(data, response.kind, response.variable)[0] for response in responses]
    first, stop = int(piece.groups[0]), int(piece.groups[-1]) + 1
    starts = piece.groups[data.table.positions_in(piece.table)].searchsorted(np.arange(first, stop + 1))
    filled, baselines = np.diff(starts) > 0, np.zeros((stop - first, data.x.n_columns), dtype=bool)
    baselines[filled] = baseline_columns(data.coding, data.table, starts[:-1][filled])
    left = np.ones((stop - first, len(models)), dtype=bool)
    batchable = can_batch(models[0]) and data.x.coded is None
    for stack in stacks_of(data.x, models[0].weights, starts, ~baselines) if batchable else ():
        shifted = baselines[stack.groups].any(axis=1)
        flags: list[tuple[Notice, Any]] = [(ALIASED, ~stack.kept.all(axis=1)), (BASELINE_ABSENT, shifted)]
        for at, (response, model) in enumerate(zip(piece.responses, models, strict=True)):
            batch = fit_batch(model, stack, None if spec.covariance == "classical" else spec.covariance)
            # Rows of weight zero are gone from here, yet one of them may hold a group's baseline.
            settled = batch.settled & ~(shifted & bool(data.n_unweighted))
            done = stack.groups[settled]
            warnings = [(notice, has[settled]) for notice, has in (*flags, (OVERDISPERSED, batch.overdispersed))]
            left[done, at] = False
            yield Fits(response, first + done, spec.terms, batch.summaries.where(settled), warnings)
    for group in np.flatnonzero(left.any(axis=1)).tolist():
        unsettled = [response for response, is_left in zip(piece.responses, left[group], strict=True) if is_left]
        yield from _fit_or_split(spec, replace(piece.between(first + group, first + group + 1), responses=unsettled))


def _observe(
    spec: Specification, piece: Piece, formula: Formula, levels: Levels, *, centred: bool = True
) -> ModelFrame:
    """The model's rows, on which every response of the piece is complete if the formula's is."""
    also = [spec.cluster, *columns_of(spec.responses[response] for response in piece.responses)]
    return observe(piece.table, formula, spec.weights, spec.limits, also, levels=levels, centred=centred)
