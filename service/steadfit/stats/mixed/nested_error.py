"""The nested-error model y = x'b + u + e by REML or ML. R: `lme4::lmer(y ~ x + (1 | area))`.

Within-area products and area means hold all that the likelihood needs, so after one pass over the units
the fit is a search in one variable: the ratio of the area variance to the unit variance.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import optimize

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.model import Convergence
from steadfit.stats.mixed.areas import Areas, MixedFit
from steadfit.stats.mixed.kernels import add_outer, add_row, dot_row, invert

# Where the slope is probed, in units of 1 / (mean area size). An unbalanced likelihood can have two peaks.
PROBES = np.array([0.0, 0.1, 0.5, 2.0, 10.0, 1e2, 1e4, 1e7, 1e10, 1e13])
FLAT = 1e-8


@dataclass(frozen=True)
class Design:
    """What the fit needs of the predictors. A bootstrap computes it once."""

    areas: Areas
    means: Floats  # (d, r)
    within: Floats  # (r, r): the products of the columns less their area means


def design_of(areas: Areas) -> Design:
    means = areas.sums(areas.x) / np.maximum(areas.sizes, 1)[:, np.newaxis]
    deviations = areas.x - np.repeat(means, np.diff(areas.starts), axis=0)
    return Design(areas, means, deviations.T @ deviations)


def fit_nested_error(design: Design, y: Floats, *, reml: bool) -> MixedFit:
    areas, sizes = design.areas, design.areas.sizes
    # The least-squares fit comes out first, so that the sums below hold no large, cancelling part.
    start = y @ areas.x
    residuals = y - areas.x @ start
    means = areas.sums(residuals) / np.maximum(sizes, 1)
    deviations = residuals - means[areas.codes]
    squares = float(deviations @ deviations)
    if not squares > 1e-26 * float(y @ y):
        raise _no_unit_variance()
    df = len(y) - len(start) * reml
    sums = (design.within, deviations @ areas.x, squares, design.means, means, sizes, df, reml)
    ratio, calls = _best_ratio(sums, len(y) / np.count_nonzero(sizes))
    _, _, ss_error, step, inverse = _profile(ratio, *sums)
    effects = shrinkage(sizes, ratio) * (means - design.means @ step)
    residuals -= areas.x @ step + effects[areas.codes]
    unit = ss_error / df
    record = Convergence(converged=True, iterations=calls, last_change=0.0)
    return MixedFit(start + step, unit * inverse, ratio * unit, unit, effects, residuals, record)


def shrinkage(sizes: Floats, ratio: float) -> Floats:
    """The share of an area's mean residual that is taken for its effect."""
    return sizes * ratio / (1 + sizes * ratio)


def analytic_mse(design: Design, fit: MixedFit, unsampled: Floats, unsampled_x: Floats) -> Floats:
    """Prasad and Rao's MSE of the REML EBLUP of each area's total."""
    sizes, area, unit = design.areas.sizes, fit.area_variance, fit.unit_variance
    share = shrinkage(sizes, area / unit)
    loadings = unsampled_x - (unsampled * share)[:, np.newaxis] * design.means
    from_coefficients = np.einsum("dr,dr->d", loadings @ fit.covariance, loadings)
    spread = np.linalg.pinv(variance_information(sizes, area / unit, 1.0) / 2, hermitian=True)
    ratio = np.array([1.0, -area / unit])
    from_variances = unit * (ratio @ spread @ ratio) * sizes / (1 + sizes * area / unit) ** 3
    mse: Floats = unsampled**2 * (area * (1 - share) + 2 * from_variances) + from_coefficients + unsampled * unit
    return mse


def variance_information(sizes: Floats, area: float, unit: float) -> Floats:
    """Twice the information for the area and unit variances."""
    sizes = sizes[sizes > 0]
    weights = 1 / (unit + sizes * area) ** 2
    cross = sizes @ weights
    return np.array([[sizes**2 @ weights, cross], [cross, (sizes - 1).sum() / unit**2 + weights.sum()]])


_Sums = tuple[Floats, Floats, float, Floats, Floats, Floats, int, bool]


def _best_ratio(sums: _Sums, mean_size: float) -> tuple[float, int]:
    """The ratio of least deviance, and the number of evaluations. Zero is an ordinary answer."""
    calls = 0

    def slope(ratio: float) -> float:
        nonlocal calls
        calls += 1
        return _profile(ratio, *sums)[1]

    best, least, low, falling = 0.0, _profile(0.0, *sums)[0], 0.0, False
    for ratio in (PROBES / mean_size).tolist():
        was_falling, falling = falling, slope(ratio) * (ratio + 1 / mean_size) < -FLAT
        if was_falling and not falling:
            root = ratio if slope(ratio) <= 0 else optimize.brentq(slope, low, ratio, xtol=1e-14, rtol=1e-12)
            if (deviance := _profile(root, *sums)[0]) < least:
                best, least = root, deviance
        if not falling and ratio * mean_size >= 1e2:  # every area's mean is fitted by now, and nothing turns again
            return best, calls
        low = ratio
    raise _no_unit_variance()


def _no_unit_variance() -> Refusal:
    return Refusal(
        "perfect_fit",
        "Within areas the model leaves no residual, or none beside the gaps between areas, so the unit variance "
        "cannot be told from zero. Check that the response varies within areas, that no term is computed from it, "
        "and that no area's values are millions of times too large.",
    )


@njit(cache=True, error_model="numpy")
def _profile(
    ratio: float,
    within: Floats,
    within_y: Floats,
    within_squares: float,
    means: Floats,
    means_y: Floats,
    sizes: Floats,
    df: int,
    reml: bool,
) -> tuple[float, float, float, Floats, Floats]:
    """The profiled deviance and its slope; then the GLS sum of squares, coefficients and (X'V^-1 X)^-1."""
    width = len(within)
    inverse, steepness, score = within.copy(), np.zeros((width, width)), within_y.copy()
    deviance = slope = 0.0
    for k in range(len(sizes)):
        weight = sizes[k] / (1 + sizes[k] * ratio)
        deviance, slope = deviance + math.log1p(sizes[k] * ratio), slope + weight
        add_outer(inverse, weight, means, means, k)
        add_outer(steepness, weight**2, means, means, k)
        add_row(score, weight * means_y[k], means, k)
    log_determinant, coefficients = invert(inverse), np.zeros(width)
    for j in range(width):
        coefficients[j] = dot_row(inverse, j, score)
    ss_error, ss_slope = within_squares, 0.0
    for j in range(width):
        ss_error += coefficients[j] * (dot_row(within, j, coefficients) - 2 * within_y[j])
        slope -= reml * dot_row(inverse, j, steepness[j])
    for k in range(len(sizes)):
        weight, gap = sizes[k] / (1 + sizes[k] * ratio), means_y[k] - dot_row(means, k, coefficients)
        ss_error, ss_slope = ss_error + weight * gap**2, ss_slope - (weight * gap) ** 2
    deviance += df * math.log(ss_error) + reml * log_determinant
    return deviance, slope + df * ss_slope / ss_error, ss_error, coefficients, inverse
