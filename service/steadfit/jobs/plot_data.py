"""What the jobs attach for their reports' plots."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from steadfit.data.design import build_matrix, offset_of
from steadfit.data.observations import Observations
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal
from steadfit.jobs.glm_parts import AnyFit
from steadfit.jobs.linear_model import LinearModel
from steadfit.jobs.portable_model import StoredModel, reduce_fit
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.diagnostics.influence import Influence, influence
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.prediction import Predictions, predict

GRID_POINTS = 200
MOST_GROUPS = 25
LEAST_GROUP = 15
COOKS_CONTOURS = (0.5, 1.0)


@dataclass(frozen=True)
class Cloud:
    x: Floats
    y: Floats


@dataclass(frozen=True)
class Residuals:
    """One entry per fitted row. A linear model's are weighted, and a GLM's are deviance residuals."""

    row: Integers
    fitted: Floats
    values: Floats
    scaled: Floats
    normal_scores: Floats  # where each scaled residual would lie in a normal sample
    trend: Cloud  # the mean residual, in groups of like fitted values
    spread: Cloud  # the same for the root of the scaled residual's size
    quartiles: Floats  # (5,), from the least value to the greatest


@dataclass(frozen=True)
class Leverages:
    leverage: Floats
    cooks_distance: Floats
    contours: dict[float, Cloud]  # by Cook's distance: the standardized residual that reaches it at each leverage


@dataclass(frozen=True)
class Bands:
    """The fit along one numeric column."""

    column: str
    response: str
    x: Floats
    curve: Predictions
    is_slice: bool  # whether other predictors, or the weight, are held at one row's values


def linear_residuals(model: LinearModel, measures: Influence | None = None) -> tuple[Residuals, Leverages]:
    fit, measures = model.fit, measures or influence(model.fit)
    fitted = fit.y - fit.residuals + model.data.offset
    grid = np.linspace(0, min(1.04 * measures.leverage.max(), 1), GRID_POINTS)[1:]
    contours = {level: Cloud(grid, np.sqrt(level * fit.factor.rank * (1 - grid) / grid)) for level in COOKS_CONTOURS}
    return (
        _residuals(model.data, fitted, fit.weighted_residuals, measures.standardized_residual),
        Leverages(measures.leverage, measures.cooks_distance, contours),
    )


def glm_residuals(data: Observations, fit: AnyFit) -> tuple[Residuals, Cloud]:
    """With the response against its fitted mean."""
    model = fit.model
    deviances = np.maximum(model.weights * model.family.unit_deviance(model.y, fit.mu), 0)
    values = np.sign(model.y - fit.mu) * np.sqrt(deviances)
    return _residuals(data, fit.mu, values, values / np.sqrt(fit.dispersion)), Cloud(fit.mu, model.y)


def _residuals(data: Observations, fitted: Floats, values: Floats, scaled: Floats) -> Residuals:
    n = int(np.isfinite(scaled).sum())
    shift = 0.375 if n <= 10 else 0.5  # as R's `ppoints`
    scores = np.full(len(scaled), np.nan)
    order = np.argsort(np.where(np.isfinite(scaled), scaled, np.inf))[:n]
    scores[order] = ndtri((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    trend, spread = _group_means(fitted, values, np.sqrt(np.abs(scaled)))
    quartiles = np.quantile(values, np.linspace(0, 1, 5))
    return Residuals(data.table.row_numbers(), fitted, values, scaled, scores, trend, spread, quartiles)


def _group_means(x: Floats, *heights: Floats) -> list[Cloud]:
    """In groups of x of near-equal size; empty if there are too few rows for two."""
    n_groups = min(len(x) // LEAST_GROUP, MOST_GROUPS)
    groups = np.array_split(np.argsort(x), n_groups) if n_groups > 1 else []
    centres, *means = (np.array([values[rows].mean() for rows in groups]) for values in (x, *heights))
    return [Cloud(centres, values) for values in means]


def fitted_points(model: LinearModel) -> tuple[Cloud, ...]:
    """The response against its predictor, if it has only one and that is numeric."""
    columns = list(model.data.coding.numeric_columns)
    if len(columns) != 1 or len(model.formula.predictor_columns) != 1:
        return ()
    return (Cloud(model.data.table.numbers(columns[0]), model.fit.y + model.data.offset),)


def simple_fit(model: LinearModel, covariance: Covariance, level: float) -> tuple[Cloud | Bands, ...]:
    """The points and bands of an unweighted model with one numeric predictor."""
    if model.data.weights is not None or not (points := fitted_points(model)):
        return ()
    return *points, *bands(reduce_fit(model, covariance, None), model.data.table, np.ones(1), level)


def bands(stored: StoredModel, rows: Table, weights: Floats, level: float) -> tuple[Bands, ...]:
    """Along the first numeric column, over its fitted range and `rows`. The rest are as in the first row."""
    if not stored.ranges or not rows.n_rows:
        return ()
    formula, (name, (low, high)) = stored.coding.formula, next(iter(stored.ranges.items()))
    given = rows.numbers(name)
    x = np.linspace(min(low, given.min()), max(high, given.max()), GRID_POINTS)
    grid = rows.take(np.zeros(GRID_POINTS, dtype=np.int64))
    grid = replace(grid, columns={**grid.columns, name: Numbers(x)})
    try:
        design, offset = build_matrix(stored.coding, grid, stored.centre), offset_of(formula, grid)
    except Refusal:  # the model is not defined between the values that it saw
        return ()
    curve = predict(stored.predictor, design, offset, np.full(GRID_POINTS, weights[0]), level, "none")
    is_slice = len(formula.predictor_columns) > 1 or stored.weights is not None
    return (Bands(name, formula.response.label, x, curve, is_slice),)
