"""POST /small-area"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.data.levels import Level, level_at
from steadfit.data.population.sample import Roles, Sample, read_sample
from steadfit.data.population.unsampled import Unsampled, read_unsampled
from steadfit.errors import Refusal
from steadfit.jobs.area_model import AreaModel, fit_areas
from steadfit.jobs.area_notices import model_notices, range_notices
from steadfit.jobs.glm_parts import convergence_record, family_and_link
from steadfit.jobs.parts import coefficient_records, records
from steadfit.jobs.plan import Plan, check_replicates
from steadfit.stats.arrays import Floats, matrix_root
from steadfit.stats.inference import coefficient_table, t_quantile
from steadfit.stats.mixed.areas import MixedFit
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.nested_error import analytic_mse
from steadfit.stats.mixed.predictor import Predictor, SquaredErrors, bootstrap
from steadfit.stats.replication import Replication, replicate
from steadfit.stats.survey.estimate import estimate, possible_range, reconcile
from steadfit_schemas.common import Notice
from steadfit_schemas.small_area import (
    AreaEstimate,
    Bootstrap,
    SmallAreaRequest,
    SmallAreaResponse,
    VarianceComponents,
)

MIN_DF = 3.0


@dataclass(frozen=True)
class Draft:
    """A response that lacks only its errors. Per area it holds arrays, which travel between workers cheaply."""

    response: SmallAreaResponse  # without `domains`
    labels: tuple[Level, ...]
    sizes: Floats  # (d, 2): sampled units, and all units
    totals: Floats  # (d, 3): plain, by the method, and benchmarked
    bounds: Floats  # (d, 2)
    effects: Floats
    mse_spread: Floats
    biases: Floats  # (d, 2)
    sources: list[dict[str, Level | None]]  # the unit behind each bias
    level: float


def small_area(request: SmallAreaRequest) -> SmallAreaResponse | Plan[SquaredErrors]:
    check_replicates(request.replicates)
    roles = Roles(request.id, request.domain, request.count)
    sample = read_sample(request.sample, request.formula, roles, *family_and_link(request))
    population = read_unsampled(sample, request.frame)
    model = fit_areas(request, sample, population)
    draft, predictor, fit = _draft(request, sample, population, model), model.predictor, model.prediction.plain_fit
    if request.mse == "bootstrap":
        frame_rows = 0 if isinstance(predictor, LinearPredictor) else population.parts[0].table.n_rows
        replication = replicate(request.seed, request.replicates, predictor.areas.x.size + frame_rows)
        run_chunk = partial(_run_chunk, predictor, fit, replication)
        return Plan(replication.n_chunks, run_chunk, partial(_combine, draft, replication))
    if request.mse == "analytic" and isinstance(predictor, LinearPredictor):
        mse = analytic_mse(predictor.design, fit, predictor.unsampled, predictor.unsampled_x)
        return _finish(draft, mse, mse)
    unknown = np.where(model.unsampled > 0, np.nan, 0.0)
    draft.response.warnings.append(Notice(code="no_mse", message="With the `mse` none, errors and intervals are null."))
    return _finish(draft, unknown, unknown)


def _draft(request: SmallAreaRequest, sample: Sample, population: Unsampled, model: AreaModel) -> Draft:
    prediction, fit, x = model.prediction, model.prediction.fit, sample.model.x
    biases, labels, sampled = prediction.extremes, population.domains.levels, model.predictor.areas.sizes
    assert biases is not None
    root = x.uncentre(model.basis @ matrix_root(fit.covariance))
    table = coefficient_table(
        x.uncentre(model.basis @ fit.coefficients), root, model.pooled.factor.kept, np.inf, request.level
    )
    response = SmallAreaResponse(
        warnings=list(model_notices(sample, population, model)),
        formula=sample.formula.text,
        method=request.method,
        event=sample.response.event,
        variance_components=VarianceComponents(area=fit.area_variance, unit=fit.unit_variance),
        coefficients=coefficient_records(sample.coding, table),
        convergence=convergence_record(fit.convergence),
        domains=[],
    )
    low, high = possible_range(sample.model.family, model.observed, model.unsampled)
    robust = model.observed + prediction.robust
    final = robust if request.benchmark is None else _benchmark(request.benchmark, robust, prediction.plain, low, high)
    response.warnings.extend(range_notices(sample, model, final))
    ids = None if request.id is None else sample.table.column(request.id)
    rows = model.order[np.column_stack([biases.low_unit, biases.high_unit]).ravel()]
    return Draft(
        response=response,
        labels=labels,
        sizes=np.column_stack([sampled, sampled + model.unsampled]),
        totals=np.column_stack([model.observed + prediction.plain, robust, final]),
        bounds=np.column_stack([low, high]),
        effects=fit.effects,
        mse_spread=model.predictor.mse_spread(sample.model.y[model.order], prediction.plain_fit),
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


def _run_chunk(predictor: Predictor, fit: MixedFit, replication: Replication, index: int) -> SquaredErrors:
    return bootstrap(predictor, fit, *replication.chunk(index))


def _combine(draft: Draft, replication: Replication, chunks: list[SquaredErrors]) -> SmallAreaResponse:
    done = sum(chunk.count for chunk in chunks)
    failed = replication.replicates - done
    if failed:
        message = (
            f"{failed} of the {replication.replicates} bootstrap replicates gave no estimates. Errors rest on the "
            "others, and may be too small; they are null if most failed. A simpler formula fails less."
        )
        draft.response.warnings.append(Notice(code="failed_replicates", message=message))
    count = done if done > failed else np.nan
    plain, robust = np.sum([(chunk.plain, chunk.robust) for chunk in chunks], axis=0) / count
    record = Bootstrap(replicates=replication.replicates, failed=failed)
    return _finish(draft, plain, robust).model_copy(update={"seed": replication.seed, "bootstrap": record})


def _finish(draft: Draft, plain_mse: Floats, robust_mse: Floats) -> SmallAreaResponse:
    plain, robust, final = draft.totals.T
    mse = robust_mse + (final - robust) ** 2  # the move to a benchmark counts as bias
    # Satterthwaite: the less is known of the area variance, the less is known of the MSE.
    df = np.fmax(2 * (plain_mse / draft.mse_spread) ** 2, MIN_DF)
    multipliers = np.array([t_quantile(draft.level, each) for each in df.tolist()])
    units, (low, high) = draft.sizes[:, 1], draft.bounds.T

    def estimates(values: Floats, errors: Floats, scale: Floats | float = 1.0) -> list[dict[str, float]]:
        return list(records(estimate(values / scale, errors / scale**2, multipliers, low / scale, high / scale)))

    totals, means, eblups = estimates(final, mse), estimates(final, mse, units), estimates(plain, plain_mse)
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
                "effect": effects[k],
                "conditional_bias": {"min": biases[k][0], "max": biases[k][1]}
                | {"min_unit": draft.sources[2 * k], "max_unit": draft.sources[2 * k + 1]},
            }
        )
        for k, label in enumerate(draft.labels)
    ]
    return draft.response.model_copy(update={"domains": domains})
