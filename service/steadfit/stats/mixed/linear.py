"""Small-area predictors under the nested-error model: the EBLUP and its four robust forms."""

import math
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.robust import NORMAL_MAD
from steadfit.stats.mixed.areas import Areas, MixedFit, mse_spread
from steadfit.stats.mixed.influence import Influence, conditional_biases, excess, extremes, linearise
from steadfit.stats.mixed.nested_error import Design, fit_nested_error
from steadfit.stats.mixed.predictor import AreaMethod, Prediction, World
from steadfit.stats.mixed.sinha_rao import fit_sinha_rao

# Corrections for bias clip far out, in standard deviations, so that they keep all but the wildest values.
CORRECTION_C = 3.0


@dataclass(frozen=True)
class LinearPredictor:
    design: Design
    offset: Floats | float
    unsampled: Floats  # (d,): how many units
    unsampled_x: Floats  # (d, r): their totals, in the basis of the design
    unsampled_offset: Floats  # (d,)
    method: AreaMethod
    reml: bool

    @property
    def areas(self) -> Areas:
        return self.design.areas

    def predict(self, y: Floats, *, explain: bool = False) -> Prediction:
        y = y - self.offset
        plain_fit = fit_nested_error(self.design, y, reml=self.reml)
        fit = plain_fit if self.method == "eblup" else fit_sinha_rao(self.design, y, plain_fit)
        plain, biases = self._sums(plain_fit.coefficients, plain_fit.effects), None
        if explain or self.method in ("minmax", "chambers"):
            # The plain fit's own residuals are pulled towards the outliers, and would hide them.
            units, areas = self.weights(plain_fit)
            if explain or self.method == "minmax":
                biases = extremes(conditional_biases(units.times(fit.residuals), areas.times(fit.effects)))
        if self.method == "minmax" and biases is not None:
            return Prediction(
                plain, plain - (biases.low + biases.high) / 2, plain_fit, plain_fit, biases, fit.residuals
            )
        robust = self._sums(fit.coefficients, fit.effects)
        if self.method == "reblup_bc":
            robust = robust + self._local_correction(fit)
        elif self.method == "chambers":
            robust = np.where(self.areas.sizes > 0, plain - self._clipped_away(units, areas, fit), robust)
        return Prediction(plain, robust, plain_fit, fit, biases, fit.residuals)

    def weights(self, fit: MixedFit) -> tuple[Influence, Influence]:
        """A and W of the EBLUP."""
        ones, ratio = np.ones(len(fit.residuals)), fit.area_variance / fit.unit_variance
        return linearise(self.areas, ones, ratio, self.unsampled_x, self.unsampled)

    def mse_spread(self, y: Floats, fit: MixedFit) -> Floats:
        ratio = fit.area_variance / fit.unit_variance
        return fit.unit_variance * mse_spread(self.areas.sizes, ratio, self.unsampled)

    def draw(self, fit: MixedFit, rng: np.random.Generator) -> World:
        effects = rng.normal(0.0, math.sqrt(fit.area_variance), len(self.unsampled))
        y = rng.normal(0.0, math.sqrt(fit.unit_variance), len(fit.residuals))
        y += self.areas.x @ fit.coefficients + effects[self.areas.codes] + self.offset
        return World(y, self._sums(fit.coefficients, effects), self.unsampled * fit.unit_variance)

    def _sums(self, coefficients: Floats, effects: Floats) -> Floats:
        return self.unsampled_x @ coefficients + self.unsampled * effects + self.unsampled_offset

    def _local_correction(self, fit: MixedFit) -> Floats:
        """Chambers, Chandra, Salvati and Tzavidis: each area's mean clipped residual, on its own scale."""
        areas = self.areas
        scales = areas.medians(np.abs(fit.residuals)) / NORMAL_MAD
        scales = np.where((areas.sizes < 3) | (scales == 0), math.sqrt(fit.unit_variance), scales)
        bounds = CORRECTION_C * scales[areas.codes]
        return self.unsampled * areas.sums(fit.residuals.clip(-bounds, bounds)) / np.maximum(areas.sizes, 1)

    def _clipped_away(self, units: Influence, areas: Influence, fit: MixedFit) -> Floats:
        """Dongmo Jiongo, Haziza and Duchesne: the EBLUP is the robust one plus A e + W u, whose terms they clip."""
        unit_bounds = CORRECTION_C * np.abs(self.areas.medians(1 + units.at_home())) * math.sqrt(fit.unit_variance)
        area_bounds = CORRECTION_C * np.abs(areas.at_home()) * math.sqrt(fit.area_variance)
        unit_bounds[self.areas.sizes == 0] = np.inf  # those areas take the robust predictor, and need no scan
        return excess(units.times(fit.residuals), unit_bounds) + excess(areas.times(fit.effects), area_bounds)
