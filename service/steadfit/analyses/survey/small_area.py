"""POST /small-area"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steadfit.analyses.records import coefficient_records, convergence_record, family_and_link, records
from steadfit.analyses.result import Plan, Result
from steadfit.analyses.survey.area_notices import mixed_model_notices, range_notices
from steadfit.data.coding import Coding
from steadfit.data.design import require_design_cells
from steadfit.data.levels import Level, values_of
from steadfit.data.population.sample import Roles, Sample, read_sample
from steadfit.data.population.survey import survey_of
from steadfit.data.population.unsampled import Unsampled, read_unsampled
from steadfit.data.table import take
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.fit import Fit
from steadfit.stats.mixed import bootstrap
from steadfit.stats.mixed.bootstrap import SquaredErrors
from steadfit.stats.mixed.direct import direct_totals
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.model import AreaModel, area_coefficients, bootstrap_of, fit_areas
from steadfit.stats.mixed.totals import AreaTotals, area_estimates, area_totals
from steadfit.stats.replication import Replication, replicate
from steadfit.stats.survey.estimate import Estimate
from steadfit.stats.survey.totals import fit_plain
from steadfit_schemas.common import Notice
from steadfit_schemas.small_area import AreaEstimate, Bootstrap, SmallAreaRequest, SmallAreaResponse

NO_MSE = Notice(code="no_mse", message="With the `mse` none, errors and intervals are null.")


@dataclass(frozen=True)
class Draft:
    """A response that lacks only its errors. Per area it holds arrays, which travel between workers cheaply."""

    fields: dict[str, Any]  # of the response
    coding: Coding
    labels: tuple[Level, ...]
    sizes: Floats  # (d, 2): sampled units, and all units
    totals: AreaTotals
    direct: Estimate[Floats]
    effects: Floats
    rough_mse: Floats | None
    biases: Floats  # (d, 2)
    sources: list[dict[str, Level | None]]  # the unit behind each bias
    level: float


def analyse(request: SmallAreaRequest, limits: Limits) -> Result[SmallAreaResponse, Coding] | Plan[SquaredErrors]:
    """Fit the mixed model and predict every area. A bootstrap of the errors is returned as a plan."""
    if request.mse == "bootstrap":
        limits.require_replicates(request.replicates)
    roles = Roles(
        request.id, request.domain, request.count, request.variance, request.take_all, reserved=request.reserved
    )
    sample = read_sample(request.sample, request.formula, roles, *family_and_link(request), limits)
    population = read_unsampled(sample, request.frame)
    pooled = fit_plain(sample.model)
    survey = survey_of(sample, population, pooled.qr)
    _require_identified(request, pooled, np.bincount(survey.domains))
    require_design_cells(sample.table, pooled.qr.rank, limits)
    model = fit_areas(survey, pooled, request.method, reml=request.estimation == "reml")
    draft, predictor = _draft(request, sample, population, model), model.predictor
    if request.mse == "bootstrap":
        frame_rows = 0 if isinstance(predictor, LinearPredictor) else population.parts[0].table.n_rows
        replication = replicate(request.seed, request.replicates, predictor.areas.x.size + frame_rows)
        run_chunk = partial(replication.run_chunk, bootstrap.run_replicates, bootstrap_of(model))
        return Plan(run_chunk, range(replication.n_chunks), partial(_combine, draft, replication))
    if request.mse == "analytic" and isinstance(predictor, LinearPredictor):
        mse = predictor.analytic_mse(model.prediction.plain_fit, survey.blocks())
        return _finish(draft, (mse, mse))
    return _finish(draft, None, [NO_MSE])


def _require_identified(request: SmallAreaRequest, pooled: Fit, sizes: Integers) -> None:
    if not pooled.qr.rank:
        raise Refusal("invalid_formula", "A small-area model needs an intercept or a predictor.")
    # A count varies as its mean says, so one per area will do. Other responses need two to tell area from unit.
    if np.count_nonzero(sizes) < 2 or (sizes.max() < 2 and request.family != "poisson"):
        raise Refusal(
            "too_few_areas",
            f"To tell variation between areas from that within them, `sample` needs two levels of "
            f"{quote(request.domain)}, and two units in one of them. Otherwise use /robust-total with `domain`.",
        )


def _draft(request: SmallAreaRequest, sample: Sample, population: Unsampled, model: AreaModel) -> Draft:
    prediction, fit, survey = model.prediction, model.prediction.fit, model.survey
    biases, labels, unsampled = prediction.extremes, population.domains.levels, model.predictor.unsampled
    assert biases is not None
    totals = area_totals(model, request.benchmark, with_errors=request.mse != "none")
    estimated = isinstance(model.predictor, LinearPredictor) or model.predictor.free_dispersion
    fields = {
        "warnings": [*mixed_model_notices(sample, population, model), *range_notices(totals)],
        "formula": sample.formula.text,
        "method": request.method,
        "event": sample.response.event,
        "variance_components": {"area": fit.area_variance, "unit": fit.dispersion if estimated else None},
        "coefficients": coefficient_records(sample.coding, area_coefficients(model, request.level), sample.model.link),
        "convergence": convergence_record(fit.convergence),
    }
    ids = None if request.id is None else sample.table.labels(request.id)
    rows = np.flatnonzero(sample.modelled)[model.order[np.column_stack([biases.low_unit, biases.high_unit]).ravel()]]
    names = [None] * len(rows) if ids is None else values_of(take(ids, rows))
    sampled = np.bincount(population.domains.sample, minlength=len(labels))
    areas = model.predictor.areas
    return Draft(
        fields=fields,
        coding=sample.coding,
        labels=labels,
        sizes=np.column_stack([sampled, sampled + unsampled]),
        totals=totals,
        direct=direct_totals(areas, model.model.y, survey.observed, unsampled, survey.support, request.level),
        effects=fit.effects,
        rough_mse=prediction.rough_mse,
        biases=np.column_stack([biases.low, biases.high]),
        sources=[
            {"row": row, "id": name, "domain": labels[area]}
            for row, name, area in zip(rows.tolist(), names, population.domains.sample[rows].tolist(), strict=True)
        ],
        level=request.level,
    )


def _combine(draft: Draft, replication: Replication, chunks: list[SquaredErrors]) -> Result[SmallAreaResponse, Coding]:
    failed = replication.replicates - sum(chunk.count for chunk in chunks)
    message = (
        f"{failed} of the {replication.replicates} bootstrap replicates gave no estimates. Errors rest on the "
        "others, and may be too small; they are null if most failed. A simpler formula fails less."
    )
    notices = [Notice(code="failed_replicates", message=message)] if failed else []
    mse = bootstrap.mean_squared_errors(chunks, replication.replicates, draft.rough_mse)
    record = Bootstrap(replicates=replication.replicates, failed=failed)
    return _finish(draft, mse, notices, seed=replication.seed, bootstrap=record)


def _finish(
    draft: Draft, mse: tuple[Floats, Floats] | None, notices: Sequence[Notice] = (), **more: Any
) -> Result[SmallAreaResponse, Coding]:
    pair = area_estimates(draft.totals, mse, draft.level)
    by_unit = pair.total.over(np.append(draft.sizes[:, 1], 1.0))
    eblups, totals, means = (list(records(each)) for each in (pair.blup, pair.total, by_unit))
    sizes, biases, effects = draft.sizes.astype(np.int64).tolist(), draft.biases.tolist(), draft.effects.tolist()
    # One validation builds all of an area's nested records, which is cheaper than building each.
    domains = [
        AreaEstimate.model_validate(
            {
                "domain": label,
                "sample_size": sizes[k][0],
                "population_size": sizes[k][1],
                "total": totals[k],
                "mean": means[k] if sizes[k][1] else None,
                "eblup": eblups[k],
                "direct": None if math.isnan(direct["estimate"]) else direct,
                "effect": effects[k],
                "conditional_bias": {"min": biases[k][0], "max": biases[k][1]}
                | {"min_unit": draft.sources[2 * k], "max_unit": draft.sources[2 * k + 1]},
            }
        )
        for k, (label, direct) in enumerate(zip(draft.labels, records(draft.direct), strict=True))
    ]
    fields: dict[str, Any] = draft.fields | more | {"warnings": [*draft.fields["warnings"], *notices]}
    return Result(SmallAreaResponse.model_validate(fields | {"total": totals[-1], "domains": domains}), draft.coding)
