"""A survey's mixed model, fitted, and the totals of its areas with their intervals."""

from dataclasses import dataclass, replace

import numpy as np

from steadfit.stats.arrays import Floats, Integers, row_squares
from steadfit.stats.glm.fit import GlmFit
from steadfit.stats.glm.model import Model
from steadfit.stats.inference import t_quantiles
from steadfit.stats.least_squares import factorise
from steadfit.stats.mixed.areas import area_order, by_area, mse_spread
from steadfit.stats.mixed.bootstrap import Bootstrap
from steadfit.stats.mixed.generalised import GeneralisedPredictor, with_dispersion
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.nested_error import design_of
from steadfit.stats.mixed.noise import learn_noise
from steadfit.stats.mixed.predictor import AreaMethod, Prediction
from steadfit.stats.survey.domain_effects import domain_effects
from steadfit.stats.survey.estimate import Estimate, estimate
from steadfit.stats.survey.misfit import interval
from steadfit.stats.survey.remainder import sum_remainder
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.totals import PlainPredictor, plain_predictor, require_possible

MIN_DF = 3.0


@dataclass(frozen=True)
class AreaModel:
    survey: Survey
    model: Model  # the survey's, by area
    order: Integers  # its units, by area
    predictor: LinearPredictor | GeneralisedPredictor
    prediction: Prediction
    pooled: GlmFit  # without area effects, in the sample's own order
    basis: Floats  # (p, r): the design's coefficients from the predictor's
    alone: Integers  # the units of leverage 1 on which predictions rest


@dataclass(frozen=True)
class Allowances:
    """What intervals take besides the MSE: for each area, and last for their total."""

    observed: Floats
    unmodelled: Floats  # a variance, of area effects that the model lacks
    mse_spread: Floats  # the standard error of the estimated MSE
    least_df: float
    extrapolation: Floats  # a variance
    curved_shift: Floats  # how far the total moves if the mean may bend with size
    skewed: bool  # effects multiply the means


def fit_areas(survey: Survey, pooled: GlmFit, method: AreaMethod, *, reml: bool) -> AreaModel:
    """Fit the model with a random intercept for each domain, and predict every area."""
    n_areas = len(survey.observed)
    order = area_order(survey.domains, n_areas)
    model = survey.model.take(order)
    factor = pooled.factor if model.is_linear else factorise(model.x, pooled.factor.kept)
    areas = by_area(model.x.dot(factor.root), survey.domains[order], n_areas, model.weights)
    predictor: LinearPredictor | GeneralisedPredictor
    if model.is_linear:  # with no coefficients, the predicted sums are those of the offset
        sums = sum_remainder(model, np.zeros_like(pooled.coefficients), survey.blocks(), n_areas)
        totals = sums.gradient @ factor.root
        predictor = LinearPredictor(design_of(areas), model.offset, sums.size, totals, sums.fitted, method, reml)
    else:
        frame, start = list(survey.blocks()), factor.triangle @ pooled.coefficients
        sums = sum_remainder(model, pooled.coefficients, frame, n_areas)
        require_possible(model.family, sums.size, sums.fitted, survey.observed)
        predictor = with_dispersion(GeneralisedPredictor(areas, model, factor.root, frame, sums.size, start, method))
    prediction = predictor.predict(model.y, explain=True)
    alone = np.flatnonzero(row_squares(areas.x) * areas.weights > 1 - 1e-9)
    reach = areas.weights[alone] * (areas.x[alone] @ (sums.gradient.sum(axis=0) @ factor.root))
    alone = np.sort(order[alone[np.abs(reach) > 1e-6]])
    return AreaModel(survey, model, order, predictor, prediction, pooled, factor.root, alone)


def bootstrap_of(fitted: AreaModel) -> Bootstrap:
    """Responses are drawn from the sample's residuals, unless they vary as a binomial or Poisson one must."""
    predictor, fit = fitted.predictor, fitted.prediction.plain_fit
    noise = None
    if isinstance(predictor, LinearPredictor) or predictor.free_dispersion:
        noise = learn_noise(fitted.survey, predictor.areas, fitted.model, fit, fitted.basis @ fit.coefficients)
    return Bootstrap(predictor, fit, fitted.model.family, noise)


def allowances(fitted: AreaModel) -> Allowances:
    """For the error in the area variance; and, as for any total, for far units and a mean that bends."""
    fit, areas = fitted.prediction.plain_fit, fitted.predictor.areas
    plain = plain_predictor(fitted.survey, fitted.pooled)
    sums = plain.frame.domains
    spreads = mse_spread(areas.sums(fit.information), fit.area_variance, fitted.prediction.by_effect)
    shifts = plain.curved.imbalance(sums.curvature[:, np.newaxis], sums.gradient) @ plain.curved.effects
    return Allowances(
        observed=with_sum(fitted.survey.observed),
        unmodelled=with_sum(_proportional_effects(fitted, plain)),
        mse_spread=with_sum(spreads),
        least_df=max(MIN_DF, (np.count_nonzero(areas.sizes) - 1) / 2),
        extrapolation=np.append(plain.extrapolation, plain.errors.extrapolation),
        curved_shift=with_sum(shifts),
        skewed=fitted.model.link.name == "log" or plain.frame.shapes.proportional,
    )


def area_estimates(
    totals: Floats,
    mse: Floats,
    plain_mse: Floats,
    allowed: Allowances | None,
    possible: tuple[Floats, Floats],
    level: float,
) -> Estimate[Floats]:
    """Totals with their errors and intervals. Where the MSE is unknown, there is nothing to allow for."""
    if allowed is None:
        return estimate(totals, mse, (totals - mse, totals + mse), possible)
    mse = mse + allowed.unmodelled
    # Satterthwaite: the less is known of the area variance, the less is known of the MSE.
    t = t_quantiles(level, np.fmax(2 * (plain_mse / allowed.mse_spread) ** 2, allowed.least_df))
    margin = t * np.sqrt(mse)
    low, high = interval(totals, margin, allowed.extrapolation, totals + allowed.curved_shift, margin, level)
    if allowed.skewed:  # reach at least as high as a lognormal sum of that mean and variance would
        predicted = totals - allowed.observed
        log_variance = np.log1p(mse / predicted**2)
        high = np.fmax(high, allowed.observed + predicted * np.exp(t * np.sqrt(log_variance) - log_variance / 2))
    return estimate(totals, mse, (low, high), possible)


def with_sum(by_area: Floats) -> Floats:
    """(..., d + 1): the areas' values, then their sum."""
    return np.concatenate([by_area, by_area.sum(axis=-1, keepdims=True)], axis=-1)


def _proportional_effects(fitted: AreaModel, plain: PlainPredictor) -> Floats:
    """The variance of each area's total from an effect in proportion to size, where the residuals show one.

    Under `variance` the smallest units settle an area's intercept, which then says little about its large ones.
    """
    if not plain.frame.shapes.proportional:
        return np.zeros(len(fitted.survey.observed))
    residuals = np.empty(len(fitted.order))
    residuals[fitted.order] = fitted.prediction.plain_fit.residuals
    left = domain_effects(
        fitted.survey, replace(plain.sample, residuals=residuals), plain.effect, plain.blup.extra_weights
    )
    return left.variance * plain.frame.domains.effect**2
