"""Warnings about a small-area model."""

from collections.abc import Iterator

from steadfit.analyses.notices import alias_notices, separation_notices
from steadfit.analyses.survey.notices import frame_notices, leverage_notices, spread_notices, take_all_notices
from steadfit.data.population.sample import Sample
from steadfit.data.population.take_all import suspect_take_all
from steadfit.data.population.unsampled import Unsampled
from steadfit.stats.glm.families import BINOMIAL
from steadfit.stats.mixed.model import AreaModel
from steadfit.stats.mixed.totals import AreaTotals
from steadfit.stats.survey.assumptions import winsorised
from steadfit_schemas.common import Notice

# On the logit scale. Beyond it most areas' rates are within 5% of 0 or 1, where Laplace's approximation fails.
SEPARATING_VARIANCE = 25.0


def range_notices(totals: AreaTotals) -> Iterator[Notice]:
    """Warn of totals that were moved to a bound, or are zero."""
    if totals.n_negative:
        yield Notice(
            code="negative_prediction",
            message="No sampled response is negative, yet the model predicts a negative sum for the unsampled units "
            f"in {totals.n_negative} of the areas. Those totals were raised to their observed part. Check the "
            "predictors' range there; for amounts, counts or a 0/1 response, use the family `gamma`, `poisson` or "
            "`binomial`.",
        )
    if totals.n_bounded:
        yield Notice(
            code="total_bounded",
            message=f"In {totals.n_bounded} of the areas the total fell outside the range that the sample leaves "
            "possible, and was moved to that range's end. Check the units named in `conditional_bias`.",
        )
    if 0 in totals.final[:-1] or 0 in totals.plain[:-1]:
        yield Notice(
            code="zero_estimate", message="An area's total is zero, so its `cv` is null; its `mean` too if it is empty."
        )


def mixed_model_notices(sample: Sample, population: Unsampled, model: AreaModel) -> Iterator[Notice]:
    """Warn of what makes the mixed model, or its fit to the frame, doubtful."""
    pooled, fit = model.pooled, model.prediction.plain_fit
    totals = model.survey.observed + model.prediction.plain
    yield from take_all_notices(sample, suspect_take_all(sample, pooled))
    yield from alias_notices(sample.coding, pooled.qr)
    yield from separation_notices(pooled)
    yield from frame_notices(sample, population, model.survey, pooled, float(totals.sum()))
    if sample.model.is_linear and sample.roles.variance is None:
        yield from spread_notices(sample, winsorised(model.in_sample_order(model.prediction.residuals)))
    yield from leverage_notices(sample, model.alone)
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
