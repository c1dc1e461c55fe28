"""How well a sample determines the parameters of a mixed model."""

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.mixed.areas import Areas


def mse_spread(variances: Floats, area_variance: float, by_effect: Floats) -> Floats:
    """The standard error of each area's estimated MSE that comes of estimating the area variance.

    `variances` sums each area's information on its effect, and `by_effect` is its total's slope in that effect.
    """
    left = 1 / (1 + area_variance * variances)
    spread: Floats = (by_effect * left) ** 2 * np.sqrt(2) / np.linalg.norm(variances * left)
    return spread


def inverse_information(areas: Areas, variances: Floats, area_variance: float) -> tuple[Floats, Floats, Floats]:
    """That of the coefficients, with the effects profiled out; and by area, the sums of v and of v x."""
    weighted = areas.x * variances[:, np.newaxis]
    totals, x_totals = areas.sums(variances), areas.sums(weighted)
    posterior = area_variance / (1 + area_variance * totals)
    gram = np.eye(areas.x.shape[1]) if variances is areas.weights else weighted.T @ areas.x  # the basis is orthonormal
    inverse = np.linalg.pinv(gram - (x_totals.T * posterior) @ x_totals, rcond=1e-15, hermitian=True)
    return inverse.astype(np.float64, copy=False), totals, x_totals
