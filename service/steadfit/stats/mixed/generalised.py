"""Small-area predictors under a logistic, Poisson or gamma model with a random intercept: plain and min-max."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.stats.arrays import Floats, row_squares
from steadfit.stats.glm.families import POISSON
from steadfit.stats.glm.model import Model
from steadfit.stats.mixed.areas import Areas, MixedFit
from steadfit.stats.mixed.dispersion import overdispersed_within, within_dispersion
from steadfit.stats.mixed.influence import extremes, linearise
from steadfit.stats.mixed.laplace import fit_laplace
from steadfit.stats.mixed.posterior import Posterior, known, mean_and_slope, posterior
from steadfit.stats.mixed.predictor import AreaMethod, AreaPrediction, Means
from steadfit.stats.survey.estimate import Support
from steadfit.stats.survey.unsampled import Block, impossible_prediction


@dataclass(frozen=True)
class GeneralisedPredictor:
    """All that predicts the areas but the response, which a bootstrap draws anew."""

    areas: Areas
    model: Model  # in the order of `areas`
    basis: Floats  # (p, r): the model's coefficients from those of `areas.x`
    frame: Sequence[Block]
    unsampled: Floats  # (d,): how many units
    start: Floats  # (r,): coefficients near the answer
    method: AreaMethod
    free_dispersion: bool = False

    def predict(self, y: Floats, *, explain: bool = False) -> AreaPrediction:
        """Each area's mean over its effect's posterior, and that less the midrange of its conditional biases."""
        model = replace(self.model, y=y)
        fit = self.fit(model)
        plain, by_effect, gradient, variances = self._sums(fit.coefficients, posterior(self.areas, model, fit))
        units, _ = linearise(self.areas, fit.information, fit.area_variance, gradient @ self.basis, by_effect)
        robust, biases = plain, None
        if explain or self.method == "minmax":
            # Adding the area effects' term, as the linear predictor does, raises the MSE: see docs/methods.md.
            mu = y - fit.residuals  # the log and logit slopes depend on mu alone, so no eta is needed
            biases = extremes(units.times(fit.residuals * fit.information / model.link.slope(mu, mu)))
        if self.method == "minmax" and biases is not None:
            bounds = Support(model.family.lowest, model.family.highest).totals(0.0, self.unsampled)
            robust = (robust - (biases.low + biases.high) / 2).clip(*bounds)
        effect_variances = fit.area_variance / (1 + fit.area_variance * self.areas.sums(fit.information))
        rough = by_effect**2 * effect_variances + row_squares(units.loadings) + fit.dispersion * variances
        return AreaPrediction(plain, robust, fit, fit, biases, fit.residuals, by_effect, rough)

    def fit(self, model: Model) -> MixedFit:
        """The fit to this response, with its own dispersion if that is free."""
        dispersion = within_dispersion(self.areas, model, self.start) if self.free_dispersion else 1.0
        return fit_laplace(self.areas, model, dispersion, self.start)

    def means(self, coefficients: Floats, effects: Floats) -> Means:
        """The means at these parameters."""
        mu = self.model.link.mean(self.areas.x @ coefficients + self.model.offset + effects[self.areas.codes])
        return Means(mu, *self._sums(coefficients, known(effects))[:2])

    def _sums(self, coefficients: Floats, effects: Posterior) -> tuple[Floats, Floats, Floats, Floats]:
        """Over each area's unsampled units: the means, their slopes in the effect and in b, and their variances."""
        model, n_areas = self.model, len(self.unsampled)
        sums, gradient = np.zeros((3, n_areas)), np.zeros((n_areas, model.x.n_columns))
        for block in self.frame:
            eta = block.x.dot(self.basis @ coefficients) + block.offset
            mu, slope = mean_and_slope(model.link.name, eta, block.domains, effects)
            if not mu.max() < 1e120:
                raise impossible_prediction(model)
            sums += [block.sums(values, n_areas) for values in (mu, slope, model.family.variance(mu))]
            gradient += block.x.group_sums(block.domains, n_areas, slope * block.count)
        means, slopes, variances = np.maximum(sums, 0.0) * (self.unsampled > 0)
        return means, slopes, gradient * (self.unsampled > 0)[:, np.newaxis], variances


def with_dispersion(predictor: GeneralisedPredictor) -> GeneralisedPredictor:
    """Free the dispersion for amounts and for overdispersed counts, and start from the mixed model's slopes.

    Slopes fitted without area effects are noisy enough to make sound counts look overdispersed, so a first
    mixed fit comes before the verdict.
    """
    areas, model = predictor.areas, predictor.model
    if model.link.name != "log":
        return predictor
    amounts = model.family is not POISSON or bool((model.y != np.round(model.y)).any())

    def judged(start: Floats) -> GeneralisedPredictor:
        free = amounts or overdispersed_within(areas, model, start)
        return replace(predictor, start=start, free_dispersion=free)

    first = judged(predictor.start)
    return judged(first.fit(model).coefficients) if first.free_dispersion else first
