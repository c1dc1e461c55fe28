"""Small-area predictors under the nested-error model: the EBLUP and its four robust forms."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.robust import NORMAL_MAD
from steadfit.stats.mixed.areas import Areas, MixedFit
from steadfit.stats.mixed.influence import InfluenceMatrix, conditional_biases, excess, extremes, linearise
from steadfit.stats.mixed.nested_error import AreaDesign, analytic_mse, fit_nested_error
from steadfit.stats.mixed.predictor import AreaMethod, AreaPrediction, Means
from steadfit.stats.mixed.sinha_rao import fit_sinha_rao
from steadfit.stats.survey.unsampled import Block

# Corrections for bias clip far out, in standard deviations, so that they keep all but the wildest values.
CORRECTION_C = 3.0


@dataclass(frozen=True)
class LinearPredictor:
    """All that predicts the areas but the response, which a bootstrap draws anew."""

    design: AreaDesign
    offset: Floats | float
    unsampled: Floats  # (d,): how many units
    unsampled_x: Floats  # (d, r): their totals, in the basis of the design
    unsampled_offset: Floats  # (d,)
    method: AreaMethod
    reml: bool

    @property
    def areas(self) -> Areas:
        """The sample's layout."""
        return self.design.areas

    def predict(self, y: Floats, *, explain: bool = False) -> AreaPrediction:
        """The EBLUP and the chosen robust form. With `explain`, the extreme biases too."""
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
            robust = plain - (biases.low + biases.high) / 2
            return AreaPrediction(plain, robust, plain_fit, plain_fit, biases, fit.residuals, self.unsampled)
        robust = self._sums(fit.coefficients, fit.effects)
        if self.method == "reblup_bc":
            robust = robust + self._local_correction(fit)
        elif self.method == "chambers":
            robust = np.where(self.areas.sizes > 0, plain - self._clipped_away(units, areas, fit), robust)
        return AreaPrediction(plain, robust, plain_fit, fit, biases, fit.residuals, self.unsampled)

    def weights(self, fit: MixedFit) -> tuple[InfluenceMatrix, InfluenceMatrix]:
        """How each area's error depends on each unit's error (A), and on each area's effect (W)."""
        weights, ratio = self.areas.weights, fit.area_variance / fit.dispersion
        units, areas = linearise(self.areas, None, ratio, self.unsampled_x, self.unsampled)
        return units.times(weights), areas

    def means(self, coefficients: Floats, effects: Floats) -> Means:
        """The means at these parameters."""
        mu = self.areas.x @ coefficients + effects[self.areas.codes] + self.offset
        return Means(mu, self._sums(coefficients, effects), self.unsampled)

    def analytic_mse(self, fit: MixedFit, frame: Iterable[Block]) -> Floats:
        """Prasad and Rao's mean squared error, for each area and last for their sum."""
        n_areas = len(self.unsampled)
        variances = sum((block.sums(block.variance, n_areas) for block in frame), np.zeros(n_areas))
        return analytic_mse(self.design, fit, self.unsampled, self.unsampled_x, variances * (self.unsampled > 0))

    def _sums(self, coefficients: Floats, effects: Floats) -> Floats:
        return self.unsampled_x @ coefficients + self.unsampled * effects + self.unsampled_offset

    def _local_correction(self, fit: MixedFit) -> Floats:
        """Chambers, Chandra, Salvati and Tzavidis: each area's mean clipped residual, on its own scale."""
        areas, roots = self.areas, np.sqrt(self.areas.weights)
        scales = areas.medians(np.abs(fit.residuals) * roots) / NORMAL_MAD
        scales = np.where((areas.sizes < 3) | (scales == 0), math.sqrt(fit.dispersion), scales)
        bounds = CORRECTION_C * scales[areas.codes] / roots
        return self.unsampled * areas.sums(fit.residuals.clip(-bounds, bounds)) / np.maximum(areas.sizes, 1)

    def _clipped_away(self, units: InfluenceMatrix, areas: InfluenceMatrix, fit: MixedFit) -> Floats:
        """Dongmo Jiongo, Haziza and Duchesne: the EBLUP is the robust one plus A e + W u, whose terms they clip."""
        spreads = (1 + units.at_home()) / np.sqrt(self.areas.weights)
        unit_bounds = CORRECTION_C * np.abs(self.areas.medians(spreads)) * math.sqrt(fit.dispersion)
        area_bounds = CORRECTION_C * np.abs(areas.at_home()) * math.sqrt(fit.area_variance)
        unit_bounds[self.areas.sizes == 0] = np.inf  # those areas take the robust predictor, and need no scan
        return excess(units.times(fit.residuals), unit_bounds) + excess(areas.times(fit.effects), area_bounds)
