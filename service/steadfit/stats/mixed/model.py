"""A survey's model with a random intercept for each area, fitted."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, Integers, matrix_root, row_squares
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.model import Model
from steadfit.stats.inference import Coefficients
from steadfit.stats.least_squares import decompose
from steadfit.stats.linear.covariance import Covariance, coefficient_table
from steadfit.stats.mixed.areas import area_order, by_area
from steadfit.stats.mixed.bootstrap import BootstrapModel
from steadfit.stats.mixed.generalised import GeneralisedPredictor, with_dispersion
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.nested_error import design_of
from steadfit.stats.mixed.noise import learn_noise
from steadfit.stats.mixed.predictor import AreaMethod, AreaPrediction
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.totals import require_possible
from steadfit.stats.survey.unsampled import sum_unsampled


@dataclass(frozen=True)
class AreaModel:
    """A survey's mixed model, with what it predicts for each area."""

    survey: Survey
    model: Model  # the survey's, by area
    order: Integers  # its units, by area
    predictor: LinearPredictor | GeneralisedPredictor
    prediction: AreaPrediction
    pooled: Fit  # without area effects, in the sample's own order
    basis: Floats  # (p, r): the design's coefficients from the predictor's
    alone: Integers  # the units of leverage 1 on which predictions rest

    def in_sample_order(self, values: Floats) -> Floats:
        """A value for each unit, from the order by area back to the sample's own."""
        unsorted = np.empty_like(values)
        unsorted[self.order] = values
        return unsorted


def fit_areas(survey: Survey, pooled: Fit, method: AreaMethod, *, reml: bool) -> AreaModel:
    """Fit the model with a random intercept for each domain, and predict every area."""
    n_areas = len(survey.observed)
    order = area_order(survey.domains, n_areas)
    model = survey.model.take(order)
    qr = pooled.qr if model.is_linear else decompose(model.x, allowed=pooled.qr.kept)
    areas = by_area(model.x.dot(qr.root), survey.domains[order], n_areas, model.weights)
    predictor: LinearPredictor | GeneralisedPredictor
    if model.is_linear:  # with no coefficients, the predicted sums are those of the offset
        sums = sum_unsampled(model, np.zeros_like(pooled.coefficients), survey.blocks(), n_areas)
        totals = sums.gradient @ qr.root
        predictor = LinearPredictor(design_of(areas), model.offset, sums.size, totals, sums.fitted, method, reml)
    else:
        frame, start = list(survey.blocks()), qr.triangle @ pooled.coefficients
        sums = sum_unsampled(model, pooled.coefficients, frame, n_areas)
        require_possible(model.family, sums.size, sums.fitted, survey.observed)
        predictor = with_dispersion(GeneralisedPredictor(areas, model, qr.root, frame, sums.size, start, method))
    prediction = predictor.predict(model.y, explain=True)
    alone = np.flatnonzero(row_squares(areas.x) * areas.weights > 1 - 1e-9)
    reach = areas.weights[alone] * (areas.x[alone] @ (sums.gradient.sum(axis=0) @ qr.root))
    alone = np.sort(order[alone[np.abs(reach) > 1e-6]])
    return AreaModel(survey, model, order, predictor, prediction, pooled, qr.root, alone)


def bootstrap_of(fitted: AreaModel) -> BootstrapModel:
    """Responses are drawn from the sample's residuals, unless they vary as a binomial or Poisson one must."""
    predictor, fit = fitted.predictor, fitted.prediction.plain_fit
    noise = None
    if isinstance(predictor, LinearPredictor) or predictor.free_dispersion:
        noise = learn_noise(fitted.survey, predictor.areas, fitted.model, fit, fitted.basis @ fit.coefficients)
    return BootstrapModel(predictor, fit, fitted.model.family, noise)


def area_coefficients(fitted: AreaModel, level: float) -> Coefficients:
    """Normal tests of the fit that the method predicts from, with its variances taken as known."""
    fit, x, kept = fitted.prediction.fit, fitted.model.x, fitted.pooled.qr.kept
    root = fitted.basis @ matrix_root(fit.covariance)
    return coefficient_table(x, fitted.basis @ fit.coefficients, root, kept, Covariance(1.0, np.inf), level)
