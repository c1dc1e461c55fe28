"""POST /small-area"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.data.levels import Level, level_at
from steadfit.data.population.sample import Roles, Sample, read_sample
from steadfit.data.population.unsampled import Unsampled, read_unsampled
from steadfit.errors import Refusal, quote_some
from steadfit.jobs.area_model import AreaModel, fit_areas
from steadfit.jobs.glm_parts import convergence_record, family_and_link, separation_notices
from steadfit.jobs.parts import alias_notices, coefficient_records
from steadfit.jobs.plan import Plan, check_replicates
from steadfit.jobs.survey_notices import frame_notices, spread_notices
from steadfit.stats.arrays import Floats, matrix_root
from steadfit.stats.glm.families import BINOMIAL, POISSON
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

OVERDISPERSED = 1.5
MIN_DF = 3.0
OUTLYING = 6.0  # in median absolute residuals: four standard deviations
# On the logit scale. Beyond it most areas' rates are within 5% of 0 or 1, where Laplace's approximation fails.
SEPARATING_VARIANCE = 25.0
# These replace the last sentence of warnings shared with /robust-total, whose remedies name fields of that route.
REMEDIES = {
    "informative_sampling": "Put the design's strata in the formula, as in `y ~ x + stratum`.",
    "extrapolation": "No interval can see how they differ from the model: survey them, or estimate them apart.",
    "unequal_variance": "Errors here assume one spread, so they are too small for areas of large units and too "
    "large for the others. Fit each size class apart, or use /robust-total with `domain` and its model of the spread.",
}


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
        warnings=[_with_own_remedy(notice) for notice in _notices(sample, population, model)],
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
    response.warnings.extend(_range_notices(sample, model, final))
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
    multipliers = [t_quantile(draft.level, each) for each in df.tolist()]
    units, (low, high) = draft.sizes[:, 1], draft.bounds.T

    def estimates(values: Floats, errors: Floats, scale: Floats | float = 1.0) -> list[dict[str, float]]:
        rows = np.column_stack([values / scale, errors / scale**2, multipliers, low / scale, high / scale]).tolist()
        return [vars(estimate(value, mse, t, (lo, hi))) for value, mse, t, lo, hi in rows]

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


def _with_own_remedy(notice: Notice) -> Notice:
    if notice.code not in REMEDIES:
        return notice
    return Notice(code=notice.code, message=f"{notice.message.rpartition('. ')[0]}. {REMEDIES[notice.code]}")


def _range_notices(sample: Sample, model: AreaModel, final: Floats) -> Iterator[Notice]:
    plain, robust = model.prediction.plain, model.prediction.robust
    if sample.model.is_linear:
        least = np.min([plain, robust, final - model.observed], axis=0)
        if sample.model.y.min() >= 0 and (negative := least < -1e-9 * model.observed.sum()).any():
            yield Notice(
                code="negative_prediction",
                message="No sampled response is negative, yet the sum predicted for the unsampled units is negative "
                f"in {negative.sum()} of the areas. Check the predictors' range there, and any `benchmark`. For "
                "counts or a 0/1 response, use the family `poisson` or `binomial`.",
            )
        return
    low, high = possible_range(sample.model.family, np.zeros_like(plain), model.unsampled)
    if (bounded := ((robust == low) | (robust == high)) & (np.abs(robust - plain) > 1e-6)).any():
        yield Notice(
            code="total_bounded",
            message=f"In {bounded.sum()} of the areas the robust total fell outside the range that the sample leaves "
            "possible, and was moved to that range's end. Check the units named in `conditional_bias`.",
        )


def _notices(sample: Sample, population: Unsampled, model: AreaModel) -> Iterator[Notice]:
    pooled, fit = model.pooled, model.prediction.plain_fit
    totals = model.observed + model.prediction.plain
    yield from alias_notices(sample.coding, pooled.factor)
    yield from separation_notices(pooled)
    yield from frame_notices(sample, population, pooled.factor, pooled.coefficients, float(totals.sum()))
    if sample.model.is_linear:
        residuals = np.empty_like(fit.residuals)
        residuals[model.order] = model.prediction.residuals
        bound = OUTLYING * np.median(np.abs(residuals))  # else one outlier passes for spread
        yield from spread_notices(sample, residuals.clip(-bound, bound))
    if model.alone.size:
        yield Notice(
            code="leverage_one",
            message=f"The sample's rows {quote_some(sample.table.row_numbers()[model.alone])} have leverage 1, as the "
            "only unit of a level has. The model fits them exactly, so an outlier among them goes untreated. Merge "
            "such levels.",
        )
    if sample.model.family is BINOMIAL and fit.area_variance > SEPARATING_VARIANCE:
        yield Notice(
            code="separation",
            message="The areas all but determine the response, as when each is all zeros or all ones. The area "
            "variance and the coefficients are then unreliable, and so is the total of any area without a sample. "
            "Merge areas, or use /robust-total with `domain`.",
        )
    if fit.area_variance == 0:
        yield Notice(
            code="no_area_variance",
            message="The areas differ no more than their units explain, so each is predicted from the predictors "
            "alone. With few areas this can be chance, which the standard errors do not allow for.",
        )
    if sample.model.family is POISSON:
        mu = sample.model.y[model.order] - fit.residuals
        if (dispersion := float(np.mean(fit.residuals**2 / mu))) > max(OVERDISPERSED, 1 + 3 * math.sqrt(2 / len(mu))):
            yield Notice(
                code="overdispersion",
                message=f"Within areas the response varies {dispersion:.1f} times as much as a poisson one would. The "
                "bootstrap draws poisson counts, so its errors are too small: look for outliers, or add predictors.",
            )
    if (totals == 0).any() or (model.observed + model.prediction.robust == 0).any():
        yield Notice(
            code="zero_estimate", message="An area's total is zero, so its `cv` is null; its `mean` too if it is empty."
        )
