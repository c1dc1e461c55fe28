"""POST /small-area"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steadfit.data.design import check_size
from steadfit.data.levels import Level, level_at
from steadfit.data.population.sample import Roles, Sample, read_sample
from steadfit.data.population.survey import survey_of
from steadfit.data.population.unsampled import Unsampled, read_unsampled
from steadfit.errors import Refusal, quote
from steadfit.jobs.area_notices import model_notices, range_notices
from steadfit.jobs.glm_parts import convergence_record, family_and_link
from steadfit.jobs.parts import coefficient_records, records
from steadfit.jobs.plan import Plan, check_replicates
from steadfit.stats.arrays import Floats, Integers, matrix_root
from steadfit.stats.glm.fit import GlmFit
from steadfit.stats.inference import coefficient_table
from steadfit.stats.mixed import bootstrap
from steadfit.stats.mixed.bootstrap import SquaredErrors
from steadfit.stats.mixed.direct import direct_totals
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.totals import (
    Allowances,
    AreaModel,
    allowances,
    area_estimates,
    bootstrap_of,
    fit_areas,
    with_sum,
)
from steadfit.stats.replication import Replication, replicate
from steadfit.stats.survey.estimate import Estimate, reconcile
from steadfit.stats.survey.totals import fit_plain
from steadfit_schemas import survey as wire
from steadfit_schemas.common import Notice
from steadfit_schemas.small_area import (
    AreaEstimate,
    Bootstrap,
    SmallAreaRequest,
    SmallAreaResponse,
    VarianceComponents,
)


@dataclass(frozen=True)
class Draft:
    """A response that lacks only its errors. Per area it holds arrays, which travel between workers cheaply."""

    fields: dict[str, Any]  # of the response
    labels: tuple[Level, ...]
    sizes: Floats  # (d, 2): sampled units, and all units
    totals: Floats  # (3, d + 1): plain, by the method, and benchmarked. The last is the areas' sum
    bounds: Floats  # (2, d + 1)
    direct: Estimate[Floats]
    effects: Floats
    allowances: Allowances | None
    rough_mse: Floats | None
    biases: Floats  # (d, 2)
    sources: list[dict[str, Level | None]]  # the unit behind each bias
    level: float


def small_area(request: SmallAreaRequest) -> SmallAreaResponse | Plan[SquaredErrors]:
    check_replicates(request.replicates)
    roles = Roles(request.id, request.domain, request.count, request.variance, request.take_all)
    sample = read_sample(request.sample, request.formula, roles, *family_and_link(request), random_domain=True)
    population = read_unsampled(sample, request.frame)
    pooled = fit_plain(sample.model)
    survey = survey_of(sample, population, pooled.factor)
    _require_identified(request, pooled, np.bincount(survey.domains))
    check_size(sample.table.n_rows, pooled.factor.rank, sample.table)
    model = fit_areas(survey, pooled, request.method, reml=request.estimation == "reml")
    draft, predictor = _draft(request, sample, population, model), model.predictor
    if request.mse == "bootstrap":
        frame_rows = 0 if isinstance(predictor, LinearPredictor) else population.parts[0].table.n_rows
        replication = replicate(request.seed, request.replicates, predictor.areas.x.size + frame_rows)
        run_chunk = partial(_run_chunk, bootstrap_of(model), replication)
        return Plan(replication.n_chunks, run_chunk, partial(_combine, draft, replication))
    if request.mse == "analytic" and isinstance(predictor, LinearPredictor):
        mse = predictor.analytic_mse(model.prediction.plain_fit, survey.blocks())
        return _finish(draft, mse, mse)
    unknown = np.where(draft.bounds[0] < draft.bounds[1], np.nan, 0.0)
    draft.fields["warnings"].append(
        Notice(code="no_mse", message="With the `mse` none, errors and intervals are null.")
    )
    return _finish(draft, unknown, unknown)


def _require_identified(request: SmallAreaRequest, pooled: GlmFit, sizes: Integers) -> None:
    if not pooled.factor.rank:
        raise Refusal("invalid_formula", "A small-area model needs an intercept or a predictor.")
    # A count varies as its mean says, so one per area will do. Other responses need two to tell area from unit.
    if np.count_nonzero(sizes) < 2 or (sizes.max() < 2 and request.family != "poisson"):
        raise Refusal(
            "too_few_areas",
            f"To tell variation between areas from that within them, `sample` needs two levels of "
            f"{quote(request.domain)}, and two units in one of them. Otherwise use /robust-total with `domain`.",
        )


def _draft(request: SmallAreaRequest, sample: Sample, population: Unsampled, model: AreaModel) -> Draft:
    prediction, fit, x, survey = model.prediction, model.prediction.fit, sample.model.x, model.survey
    biases, labels, unsampled = prediction.extremes, population.domains.levels, model.predictor.unsampled
    assert biases is not None
    root = x.uncentre(model.basis @ matrix_root(fit.covariance))
    table = coefficient_table(
        x.uncentre(model.basis @ fit.coefficients), root, model.pooled.factor.kept, np.inf, request.level
    )
    low, high = survey.support.totals(survey.observed, unsampled)
    plain, robust = (survey.observed + np.array([prediction.plain, prediction.robust])).clip(low, high)
    final = robust
    if request.benchmark is not None:
        final = _benchmark(request.benchmark, robust, plain - survey.observed, low, high)
    estimated = isinstance(model.predictor, LinearPredictor) or model.predictor.free_dispersion
    fields = {
        "warnings": [*model_notices(sample, population, model), *range_notices(model, final)],
        "formula": sample.formula.text,
        "method": request.method,
        "event": sample.response.event,
        "variance_components": VarianceComponents(area=fit.area_variance, unit=fit.dispersion if estimated else None),
        "coefficients": coefficient_records(sample.coding, table),
        "convergence": convergence_record(fit.convergence),
    }
    ids = None if request.id is None else sample.table.column(request.id)
    rows = np.flatnonzero(sample.modelled)[model.order[np.column_stack([biases.low_unit, biases.high_unit]).ravel()]]
    sampled = np.bincount(population.domains.sample, minlength=len(labels))
    areas = model.predictor.areas
    return Draft(
        fields=fields,
        labels=labels,
        sizes=np.column_stack([sampled, sampled + unsampled]),
        totals=with_sum(np.array([plain, robust, final])),
        bounds=with_sum(np.array([low, high])),
        direct=direct_totals(areas, model.model.y, survey.observed, unsampled, survey.support, request.level),
        effects=fit.effects,
        allowances=None if request.mse == "none" else allowances(model),
        rough_mse=prediction.rough_mse,
        biases=np.column_stack([biases.low, biases.high]),
        sources=[
            {"row": row, "id": None if ids is None else level_at(ids, row), "domain": labels[area]}
            for row, area in zip(rows.tolist(), population.domains.sample[rows].tolist(), strict=True)
        ],
        level=request.level,
    )


def _benchmark(target: float, totals: Floats, predicted: Floats, low: Floats, high: Floats) -> Floats:
    if not (low.sum() <= target <= high.sum() or math.isclose(target, totals.sum(), rel_tol=1e-12)):
        detail = (
            f"The sample leaves totals from {low.sum():.10g} to {high.sum():.10g} possible, and `benchmark` is outside."
        )
        raise Refusal("impossible_benchmark", detail)
    return reconcile(totals, target, np.abs(predicted), low, high)


def _run_chunk(model: bootstrap.Bootstrap, replication: Replication, index: int) -> SquaredErrors:
    return bootstrap.run_replicates(model, *replication.chunk(index))


def _combine(draft: Draft, replication: Replication, chunks: list[SquaredErrors]) -> SmallAreaResponse:
    done = sum(chunk.count for chunk in chunks)
    failed = replication.replicates - done
    if failed:
        message = (
            f"{failed} of the {replication.replicates} bootstrap replicates gave no estimates. Errors rest on the "
            "others, and may be too small; they are null if most failed. A simpler formula fails less."
        )
        draft.fields["warnings"].append(Notice(code="failed_replicates", message=message))
    plain, robust = bootstrap.mean_squared_errors(chunks, draft.rough_mse) * (1.0 if done > failed else np.nan)
    record = Bootstrap(replicates=replication.replicates, failed=failed)
    return _finish(draft, plain, robust).model_copy(update={"seed": replication.seed, "bootstrap": record})


def _finish(draft: Draft, plain_mse: Floats, robust_mse: Floats) -> SmallAreaResponse:
    (plain, robust, final), (low, high) = draft.totals, draft.bounds
    mse = robust_mse + (final - robust) ** 2  # the move to a benchmark counts as bias
    estimates = area_estimates(final, mse, plain_mse, draft.allowances, (low, high), draft.level)
    eblups = list(records(area_estimates(plain, plain_mse, plain_mse, draft.allowances, (low, high), draft.level)))
    totals, means = list(records(estimates)), list(records(estimates.over(np.append(draft.sizes[:, 1], 1.0))))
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
    return SmallAreaResponse(**draft.fields, total=wire.Estimate(**totals[-1]), domains=domains)
