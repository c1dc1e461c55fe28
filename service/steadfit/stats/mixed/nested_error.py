"""The nested-error model y = x'b + u + e by REML or ML. R: `lme4::lmer(y ~ x + (1 | area), weights = w)`.

Within-area products and area means hold all that the likelihood needs, so after one pass over the units
the fit is a search in one variable: the ratio of the area variance to the unit variance.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from steadfit.compilation import compiled
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.model import Convergence
from steadfit.stats.mixed.areas import Areas, MixedFit, no_unit_variance
from steadfit.stats.mixed.kernels import add_outer, add_row, dot_row, invert

# Where the slope is probed, in units of 1 / (mean area size). An unbalanced likelihood can have two peaks.
PROBES = np.array([0.0, 0.1, 0.5, 2.0, 10.0, 1e2, 1e4, 1e7, 1e10, 1e13])
FLAT = 1e-8


@dataclass(frozen=True)
class AreaDesign:
    """What the fit needs of the predictors. A bootstrap computes it once."""

    areas: Areas
    means: Floats  # (d, r)
    within: Floats  # (r, r): the products of the columns less their area means
    span: Floats  # (r, k): an orthonormal basis that holds the means. Outside it, area effects change nothing


def design_of(areas: Areas) -> AreaDesign:
    """The predictors' area means and within-area products."""
    means = areas.means(areas.x)
    deviations = areas.x - np.repeat(means, np.diff(areas.starts), axis=0)
    deviations *= np.sqrt(areas.weights)[:, np.newaxis]
    span = np.linalg.qr(means.T).Q if len(means) < means.shape[1] else np.eye(means.shape[1])
    return AreaDesign(areas, means, deviations.T @ deviations, span)


def fit_nested_error(design: AreaDesign, y: Floats, *, reml: bool) -> MixedFit:
    """The variances by REML or ML, the coefficients by generalised least squares, and the effects' BLUPs."""
    areas, weights, sizes = design.areas, design.areas.weights, design.areas.masses
    # The least-squares fit comes out first, so that the sums below hold no large, cancelling part.
    start = (weights * y) @ areas.x
    residuals = y - areas.x @ start
    means = areas.means(residuals)
    deviations = residuals - means[areas.codes]
    squares = float(weights @ deviations**2)
    if len(y) <= len(start) or not squares > 1e-26 * float(weights @ y**2):
        raise no_unit_variance()
    df = len(y) - len(start) * reml
    span = design.span
    within, within_y = span.T @ design.within @ span, (weights * deviations) @ areas.x @ span
    sums = (within, within_y, squares, design.means @ span, means, sizes, df, reml)
    ratio, calls = _best_ratio(sums, sizes.sum() / np.count_nonzero(sizes))
    _, _, ss_error, step, inverse = _profile(ratio, *sums)
    step, inverse = span @ step, span @ inverse @ span.T + (np.eye(len(span)) - span @ span.T)
    effects = shrinkage(sizes, ratio) * (means - design.means @ step)
    residuals -= areas.x @ step + effects[areas.codes]
    unit = ss_error / df
    record = Convergence(converged=True, iterations=calls, last_change=0.0)
    return MixedFit(start + step, unit * inverse, ratio * unit, unit, effects, residuals, weights / unit, record)


def shrinkage(sizes: Floats, ratio: float) -> Floats:
    """The share of an area's mean residual that is taken for its effect."""
    return sizes * ratio / (1 + sizes * ratio)


def analytic_mse(
    design: AreaDesign, fit: MixedFit, unsampled: Floats, unsampled_x: Floats, variances: Floats
) -> Floats:
    """Prasad and Rao's MSE of the REML EBLUP: of each area's total, and last of their sum.

    `variances` sums, for each area, the multipliers of its unsampled units' variances.
    """
    masses, area, unit = design.areas.masses, fit.area_variance, fit.dispersion
    share = shrinkage(masses, area / unit)
    loadings = unsampled_x - (unsampled * share)[:, np.newaxis] * design.means
    loadings = np.vstack([loadings, loadings.sum(axis=0)])
    from_coefficients = np.einsum("dr,dr->d", loadings @ fit.covariance, loadings)
    typical = masses.sum() / design.areas.sizes.sum()  # in units of it, the information is well scaled
    sizes, ratio = masses / typical, area / unit * typical
    spread = np.linalg.pinv(_variance_information(sizes[sizes > 0], len(fit.residuals), ratio) / 2, hermitian=True)
    gradient = np.array([1.0, -ratio])
    from_variances = unit / typical * (gradient @ spread @ gradient) * sizes / (1 + sizes * ratio) ** 3
    own = unsampled**2 * (area * (1 - share) + 2 * from_variances) + variances * unit
    mse: Floats = np.append(own, own.sum()) + from_coefficients
    return mse


def _variance_information(masses: Floats, n_units: int, ratio: float) -> Floats:
    """Twice the information for the area and unit variances, where the latter is 1."""
    weights = 1 / (1 + masses * ratio) ** 2
    cross = masses @ weights
    return np.array([[masses**2 @ weights, cross], [cross, n_units - len(masses) + weights.sum()]])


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
            root = (
                ratio if slope(ratio) <= 0 else optimize.brentq(slope, low, ratio, xtol=1e-14 / mean_size, rtol=1e-12)
            )
            if (deviance := _profile(root, *sums)[0]) < least:
                best, least = root, deviance
        if not falling and ratio * mean_size >= 1e2:  # every area's mean is fitted by now, and nothing turns again
            return best, calls
        low = ratio
    raise no_unit_variance()


@compiled(error_model="numpy")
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
