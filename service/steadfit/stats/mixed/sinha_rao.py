"""Sinha and Rao's robust fit of the nested-error model, by a fixed-point iteration: Newton's is unstable here."""

import math

import numpy as np
from scipy.linalg import lapack

from steadfit.compilation import compiled
from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.families import GAUSSIAN
from steadfit.stats.glm.model import TOLERANCE, Convergence
from steadfit.stats.glm.moments import huber_moments
from steadfit.stats.glm.robust import COLLAPSED_SHARE, HUBER_C
from steadfit.stats.mixed.areas import MixedFit, not_converged
from steadfit.stats.mixed.kernels import add_row, dot_row
from steadfit.stats.mixed.nested_error import AreaDesign, shrinkage

MAX_ITERATIONS = 5000
# The equations' slope costs more than many steps, so it is renewed only after this many, or this much relative change.
STEPS_PER_SLOPE, MOST_DRIFT = 50, 0.2


def fit_sinha_rao(
    design: AreaDesign, y: Floats, start: MixedFit, c: float = HUBER_C, max_iterations: int = MAX_ITERATIONS
) -> MixedFit:
    """Solve the likelihood's equations with residuals clipped at `c` standard deviations."""
    areas = design.areas
    moments = huber_moments(GAUSSIAN, np.zeros(1), np.ones(1), c)
    slope, square = float(moments.psi_r[0]), float(moments.psi_squared[0])
    # Judged on the responses' own spread, which outliers do not inflate.
    deviations = np.abs(y - np.median(y)) * np.sqrt(areas.weights)
    floor = float(COLLAPSED_SHARE * min(np.median(deviations[deviations > 0]), math.sqrt(start.dispersion))) ** 2
    residuals = y - areas.x @ start.coefficients
    step, area, unit = np.zeros(areas.x.shape[1]), start.area_variance, start.dispersion
    iterations, change = 0, math.inf
    while iterations < max_iterations and change >= TOLERANCE and unit > floor:
        inverse = _inverse_slope(design, residuals, area, unit, c)
        sample = areas.x, residuals, areas.weights, areas.starts, design.means
        most = min(STEPS_PER_SLOPE, max_iterations - iterations)
        area, unit, taken, change = _iterate(*sample, inverse, step, area, unit, c, square, floor, most)
        iterations += taken
    if not unit > floor:
        raise Refusal(
            "scale_collapsed",
            "Most responses are fitted exactly, as happens when most are zero, so the robust unit variance is "
            "zero. Use the method `eblup`, or the family `poisson`.",
        )
    if not change < TOLERANCE:
        raise not_converged("robust fit", "Use the method `eblup`, or a simpler formula.")
    effects = _effects(residuals, areas.weights, areas.starts, area, unit, c)
    covariance = _covariance(design, area, unit, square / slope**2 - 1)
    record = Convergence(converged=True, iterations=iterations, last_change=change)
    residuals -= effects[areas.codes]
    return MixedFit(start.coefficients + step, covariance, area, unit, effects, residuals, areas.weights / unit, record)


def _covariance(design: AreaDesign, area: float, unit: float, inefficiency: float) -> Floats:
    """Under the normal model, taking psi as a multiple of its argument plus independent noise."""
    sizes = design.areas.masses
    left = 1 - shrinkage(sizes, area / unit)
    inverse = np.linalg.inv(design.within + (design.means.T * sizes * left) @ design.means)
    noise = design.within + (design.means.T * sizes * left**2) @ design.means
    spread = inefficiency * (area * design.areas.weights.mean() + unit)
    covariance: Floats = unit * inverse + spread * inverse @ noise @ inverse
    return covariance


@np.errstate(divide="ignore")
def _inverse_slope(design: AreaDesign, residuals: Floats, area: float, unit: float, c: float) -> Floats:
    """(X'V^-1 O X)^-1, where O holds the weights that clip each residual. It sets the steps' pace, not their end."""
    areas = design.areas
    kept = c * np.sqrt(area + unit / areas.weights) / np.abs(residuals)
    # X'WX is the identity, so only the clipped units and the area means change it.
    clipped = np.flatnonzero(kept < 1)
    x, lost = areas.x[clipped], areas.weights[clipped] * (1 - kept[clipped])
    sums = design.means * areas.masses[:, np.newaxis]
    np.subtract.at(sums, areas.codes[clipped], x * lost[:, np.newaxis])
    x *= np.sqrt(lost)[:, np.newaxis]
    slope = np.eye(x.shape[1]) - x.T @ x - (design.means.T * shrinkage(areas.masses, area / unit)) @ sums
    inverse: Floats = np.ascontiguousarray(lapack.dgesv(slope, np.eye(len(slope)))[2]) if len(slope) else slope
    return inverse


@compiled(error_model="numpy")
def _iterate(
    x: Floats,
    residuals: Floats,
    weights: Floats,
    starts: Integers,
    means: Floats,
    inverse: Floats,
    total_step: Floats,
    area: float,
    unit: float,
    c: float,
    consistency: float,
    floor: float,
    max_iterations: int,
) -> tuple[float, float, int, float]:
    """Steps while one `inverse` slope is near enough. Returns both variances, the steps taken and the last one's size.

    `residuals` are those before the area effects. They and `total_step` are updated in place.
    """
    change, drift, iteration = np.inf, 0.0, 0
    bounds, typical, step = np.zeros(len(weights)), weights.mean(), np.zeros(len(inverse))
    while iteration < max_iterations and change >= TOLERANCE and unit > floor and drift < MOST_DRIFT:
        iteration += 1
        for i in range(len(bounds)):
            bounds[i] = c * math.sqrt(area + unit / weights[i])
        score, squares = _score(x, residuals, weights, starts, means, area / unit, bounds), 0.0
        for j in range(len(step)):
            step[j] = dot_row(inverse, j, score)
            total_step[j], squares = total_step[j] + step[j], squares + step[j] ** 2
        for i in range(len(residuals)):
            residuals[i] -= dot_row(x, i, step)
        new_area, new_unit = _variance_step(residuals, weights, starts, area / unit, bounds, consistency)
        variance = area * typical + unit
        moved = math.sqrt(squares / len(residuals) / variance)
        change = max(moved, abs(new_area - area) * typical / variance, abs(new_unit - unit) / unit)
        # The slope in the areas' means falls with their variance, so a small change in a small one counts too.
        ratios, most = (area / unit, new_area / new_unit), len(residuals) * typical
        drift += max(change, abs(math.log((1 + most * ratios[1]) / (1 + most * ratios[0]))))
        area, unit = new_area, new_unit
    return area, unit, iteration, change


@compiled(error_model="numpy")
def _score(
    x: Floats, residuals: Floats, weights: Floats, starts: Integers, means: Floats, ratio: float, bounds: Floats
) -> Floats:
    """X'V^-1 times the clipped residuals."""
    score = np.zeros(x.shape[1])
    for k in range(len(means)):
        mass = clipped_sum = 0.0
        for i in range(starts[k], starts[k + 1]):
            clipped = min(max(residuals[i], -bounds[i]), bounds[i])
            mass, clipped_sum = mass + weights[i], clipped_sum + weights[i] * clipped
            add_row(score, weights[i] * clipped, x, i)
        add_row(score, -mass * ratio / (1 + mass * ratio) * clipped_sum, means, k)
    return score


@compiled(error_model="numpy")
def _variance_step(
    residuals: Floats, weights: Floats, starts: Integers, ratio: float, bounds: Floats, consistency: float
) -> tuple[float, float]:
    """The variances at which the quadratic forms of z = V^-1 clipped residuals have their expected values."""
    # The equations are in units of the unit variance, where nothing overflows.
    between = within = area_area = area_unit = unit_unit = 0.0
    for k in range(len(starts) - 1):
        size, mass, total, squares = starts[k + 1] - starts[k], 0.0, 0.0, 0.0
        for i in range(starts[k], starts[k + 1]):
            mass, total = mass + weights[i], total + weights[i] * min(max(residuals[i], -bounds[i]), bounds[i])
        for i in range(starts[k], starts[k + 1]):
            squares += weights[i] * (min(max(residuals[i], -bounds[i]), bounds[i]) - total / mass) ** 2
        if size:
            weight = 1 / (1 + mass * ratio) ** 2
            between += weight * total**2
            within += squares + weight * total**2 / mass
            area_area += weight * mass**2
            area_unit += weight * mass
            unit_unit += weight + size - 1
    determinant = consistency * (area_area * unit_unit - area_unit**2)
    new_area = max((unit_unit * between - area_unit * within) / determinant, 0.0)
    return new_area, (within / consistency - area_unit * new_area) / unit_unit


@compiled(error_model="numpy")
def _effects(residuals: Floats, weights: Floats, starts: Integers, area: float, unit: float, c: float) -> Floats:
    """Each root of sum psi((r - u) / se) / se = psi(u / su) / su, by Newton's method inside a bracket."""
    effects = np.zeros(len(starts) - 1)
    area_bound = c * math.sqrt(area)
    for k in range(len(effects) if area > 0 else 0):
        low = high = u = 0.0
        for i in range(starts[k], starts[k + 1]):
            low, high = min(low, residuals[i]), max(high, residuals[i])
        for _ in range(200):
            value, slope = -min(max(u, -area_bound), area_bound) / area, (abs(u) < area_bound) / area
            most = 0.0
            for i in range(starts[k], starts[k + 1]):
                bound, precision = c * math.sqrt(unit / weights[i]), weights[i] / unit
                value += min(max(residuals[i] - u, -bound), bound) * precision
                slope += (abs(residuals[i] - u) < bound) * precision
                most += bound * precision
            if abs(value) <= 1e-13 * most:
                break
            low, high = (u, high) if value > 0 else (low, u)
            u = u + value / slope if low < u + value / slope < high else (low + high) / 2
        effects[k] = u
    return effects
