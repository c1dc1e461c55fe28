"""Warnings about a small-area model."""

import math
from collections.abc import Iterator

import numpy as np

from steadfit.data.population.sample import Sample
from steadfit.data.population.unsampled import Unsampled
from steadfit.errors import quote_some
from steadfit.jobs.area_model import AreaModel
from steadfit.jobs.glm_parts import separation_notices
from steadfit.jobs.parts import alias_notices
from steadfit.jobs.survey_notices import Remedies, frame_notices, spread_notices
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import BINOMIAL, POISSON
from steadfit.stats.survey.estimate import possible_range
from steadfit_schemas.common import Notice

OVERDISPERSED = 1.5
OUTLYING = 6.0  # in median absolute residuals: four standard deviations
# On the logit scale. Beyond it most areas' rates are within 5% of 0 or 1, where Laplace's approximation fails.
SEPARATING_VARIANCE = 25.0
REMEDIES = Remedies(
    sampling="Put the design's strata in the formula, as in `y ~ x + stratum`.",
    extrapolation="Survey them, or estimate them apart.",
    spread="Errors here assume one spread, so they are too small for areas of large units and too large for the "
    "others. Fit each size class apart, or use /robust-total with `domain` and its model of the spread.",
)


def range_notices(sample: Sample, model: AreaModel, final: Floats) -> Iterator[Notice]:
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


def model_notices(sample: Sample, population: Unsampled, model: AreaModel) -> Iterator[Notice]:
    pooled, fit = model.pooled, model.prediction.plain_fit
    totals = model.observed + model.prediction.plain
    yield from alias_notices(sample.coding, pooled.factor)
    yield from separation_notices(pooled)
    yield from frame_notices(sample, population, pooled.factor, pooled.coefficients, float(totals.sum()), REMEDIES)
    if sample.model.is_linear:
        residuals = np.empty_like(fit.residuals)
        residuals[model.order] = model.prediction.residuals
        bound = OUTLYING * np.median(np.abs(residuals))  # else one outlier passes for spread
        yield from spread_notices(sample, residuals.clip(-bound, bound), REMEDIES)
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
