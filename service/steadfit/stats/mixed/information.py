"""How well a sample determines the parameters of a mixed model."""

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.mixed.areas import Areas


def mse_spread(information: Floats, area_variance: float, by_effect: Floats) -> Floats:
    """The standard error of each area's estimated MSE that comes of estimating the area variance.

    `information` is each area's on its effect, and `by_effect` is its total's slope in that effect.
    """
    left = 1 / (1 + area_variance * information)
    spread: Floats = (by_effect * left) ** 2 * np.sqrt(2) / np.linalg.norm(information * left)
    return spread


def inverse_information(
    areas: Areas, information: Floats | None, area_variance: float
) -> tuple[Floats, Floats, Floats]:
    """The coefficients' covariance, with the effects profiled out; and by area, the sums of w and of w x.

    w is each unit's `information` on its linear predictor. None takes its weight, under which the basis is orthonormal.
    """
    weights = areas.weights if information is None else information
    weighted = areas.x * weights[:, np.newaxis]
    totals, x_totals = areas.sums(weights), areas.sums(weighted)
    posterior = area_variance / (1 + area_variance * totals)
    gram = np.eye(areas.x.shape[1]) if information is None else weighted.T @ areas.x
    inverse = np.linalg.pinv(gram - (x_totals.T * posterior) @ x_totals, rcond=1e-15, hermitian=True)
    return inverse.astype(np.float64, copy=False), totals, x_totals
