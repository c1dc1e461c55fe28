"""Small-area predictors under a logistic or Poisson model with a random intercept: plug-in and min-max."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import BINOMIAL
from steadfit.stats.glm.model import Model
from steadfit.stats.mixed.areas import Areas, MixedFit, mse_spread
from steadfit.stats.mixed.influence import Influence, extremes, linearise
from steadfit.stats.mixed.laplace import fit_laplace
from steadfit.stats.mixed.predictor import AreaMethod, Prediction, World
from steadfit.stats.survey.estimate import possible_range
from steadfit.stats.survey.remainder import Block, Remainder, sum_remainder


@dataclass(frozen=True)
class GeneralisedPredictor:
    areas: Areas
    model: Model  # in the order of `areas`
    basis: Floats  # (p, r): the model's coefficients from those of `areas.x`
    frame: Sequence[Block]
    start: Floats  # (r,): the fit without area effects
    method: AreaMethod

    def predict(self, y: Floats, *, explain: bool = False) -> Prediction:
        fit = fit_laplace(self.areas, self.model.family, y, self.model.offset, self.start)
        remainder = self.remainder(fit.coefficients, fit.effects)
        robust, biases = remainder.fitted, None
        if explain or self.method == "minmax":
            # Adding the area effects' term, as the linear predictor does, raises the MSE: see docs/small-areas.md.
            biases = extremes(self.weights(y, fit, remainder)[0].times(fit.residuals))
        if self.method == "minmax" and biases is not None:
            bounds = possible_range(self.model.family, np.zeros_like(robust), remainder.size)
            robust = (robust - (biases.low + biases.high) / 2).clip(*bounds)
        return Prediction(remainder.fitted, robust, fit, fit, biases, fit.residuals)

    def weights(self, y: Floats, fit: MixedFit, remainder: Remainder) -> tuple[Influence, Influence]:
        """A and W of the plug-in predictor. Under a canonical link, a mean's slope is its variance."""
        variances = self.model.family.variance(y - fit.residuals)
        return linearise(self.areas, variances, fit.area_variance, remainder.gradient @ self.basis, remainder.variance)

    def mse_spread(self, y: Floats, fit: MixedFit) -> Floats:
        variances = self.areas.sums(self.model.family.variance(y - fit.residuals))
        return mse_spread(variances, fit.area_variance, self.remainder(fit.coefficients, fit.effects).variance)

    def remainder(self, coefficients: Floats, effects: Floats) -> Remainder:
        blocks = (replace(block, offset=block.offset + effects[block.domains]) for block in self.frame)
        return sum_remainder(self.model, [self.basis @ coefficients], blocks, len(effects))[0]

    def draw(self, fit: MixedFit, rng: np.random.Generator) -> World:
        effects = rng.normal(0.0, math.sqrt(fit.area_variance), len(fit.effects))
        mu = self.model.link.mean(self.areas.x @ fit.coefficients + self.model.offset + effects[self.areas.codes])
        y = rng.random(len(mu)) < mu if self.model.family is BINOMIAL else rng.poisson(np.minimum(mu, 1e18))
        remainder = self.remainder(fit.coefficients, effects)
        return World(y.astype(np.float64), remainder.fitted, remainder.variance)
