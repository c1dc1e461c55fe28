"""Sinha and Rao's robust fit of the nested-error model, by a fixed-point iteration: Newton's is unstable here."""

import math

import numpy as np

from steadfit.compilation import compiled
from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.glm.families import GAUSSIAN
from steadfit.stats.glm.model import TOLERANCE, Convergence
from steadfit.stats.glm.moments import huber_moments
from steadfit.stats.glm.robust import COLLAPSED_SHARE, HUBER_C
from steadfit.stats.mixed.areas import MixedFit, not_converged
from steadfit.stats.mixed.kernels import add_outer, add_row, dot_row, invert
from steadfit.stats.mixed.nested_error import AreaDesign, shrinkage

MAX_ITERATIONS = 5000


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
    step, area, unit, iterations, change = _iterate(
        areas.x,
        residuals,
        areas.weights,
        areas.starts,
        design.means,
        start.area_variance,
        start.dispersion,
        c,
        square,
        floor,
        max_iterations,
    )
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
    covariance: Floats = (
        unit * inverse + inefficiency * (area * design.areas.weights.mean() + unit) * inverse @ noise @ inverse
    )
    return covariance


@compiled(error_model="numpy")
def _iterate(
    x: Floats,
    residuals: Floats,
    weights: Floats,
    starts: Integers,
    means: Floats,
    area: float,
    unit: float,
    c: float,
    consistency: float,
    floor: float,
    max_iterations: int,
) -> tuple[Floats, float, float, int, float]:
    """The change in the coefficients, both variances, the steps taken and the last one's size.

    `residuals` are those before the area effects, and are updated in place.
    """
    total_step, change, iteration = np.zeros(x.shape[1]), np.inf, 0
    bounds, typical = np.zeros(len(weights)), weights.mean()
    while iteration < max_iterations and change >= TOLERANCE and unit > floor:
        iteration += 1
        for i in range(len(bounds)):
            bounds[i] = c * math.sqrt(area + unit / weights[i])
        step = _coefficient_step(x, residuals, weights, starts, means, area / unit, bounds)
        squares = 0.0
        for j in range(len(step)):
            total_step[j], squares = total_step[j] + step[j], squares + step[j] ** 2
        for i in range(len(residuals)):
            residuals[i] -= dot_row(x, i, step)
        new_area, new_unit = _variance_step(residuals, weights, starts, area / unit, bounds, consistency)
        variance = area * typical + unit
        moved = math.sqrt(squares / len(residuals) / variance)
        change = max(moved, abs(new_area - area) * typical / variance, abs(new_unit - unit) / unit)
        area, unit = new_area, new_unit
    return total_step, area, unit, iteration, change


@compiled(error_model="numpy")
def _coefficient_step(
    x: Floats, residuals: Floats, weights: Floats, starts: Integers, means: Floats, ratio: float, bounds: Floats
) -> Floats:
    """(X'V^-1 O X)^-1 X'V^-1 O r, where O holds the weights that clip each residual."""
    width = x.shape[1]
    # X'WX is the identity, so only the clipped units and the area means change it.
    gram, score, step = np.zeros((width, width)), np.zeros(width), np.zeros(width)
    weighted_sums = np.zeros(means.shape)
    for k in range(len(means)):
        mass = clipped_sum = 0.0
        weighted_sum = weighted_sums[k]
        for i in range(starts[k], starts[k + 1]):
            clipped = min(max(residuals[i], -bounds[i]), bounds[i])
            mass, clipped_sum = mass + weights[i], clipped_sum + weights[i] * clipped
            add_row(score, weights[i] * clipped, x, i)
            if clipped != residuals[i]:
                lost = weights[i] * (clipped / residuals[i] - 1)
                add_row(weighted_sum, lost, x, i)
                add_outer(gram, lost, x, x, i)
        add_row(weighted_sum, mass, means, k)
        share = mass * ratio / (1 + mass * ratio)
        add_row(score, -share * clipped_sum, means, k)
        add_outer(gram, -share, means, weighted_sums, k)
    for j in range(width):
        gram[j, j] += 1.0
    invert(gram)
    for j in range(width):
        step[j] = dot_row(gram, j, score)
    return step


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
