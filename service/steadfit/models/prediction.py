"""Predictions of a stored model for the rows of a table."""

from dataclasses import replace

import numpy as np

from steadfit.data.design import build_matrix, offset_of
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal
from steadfit.models.portable import StoredModel
from steadfit.stats.arrays import Floats
from steadfit.stats.linear.prediction import Predictions, Simultaneous, predict

GRID_POINTS = 200


def predict_rows(
    stored: StoredModel, rows: Table, weights: Floats, level: float, simultaneous: Simultaneous = "none"
) -> Predictions:
    """For rows without gaps. One counts as extrapolated also if any of its numbers is outside the fitted range."""
    x, offset = build_matrix(stored.coding, rows, stored.centre), offset_of(stored.coding.formula, rows)
    found = predict(stored.reduced, x, offset, weights, level, simultaneous)
    outside = [(rows.numbers(name) < low) | (rows.numbers(name) > high) for name, (low, high) in stored.ranges.items()]
    return replace(found, extrapolated=np.any([found.extrapolated, *outside], axis=0))


def predict_along(
    stored: StoredModel, name: str, rows: Table, weight: float, level: float
) -> tuple[Floats, Predictions] | None:
    """A grid over a numeric column's fitted range and `rows`, and its predictions. All else is as in the first row."""
    (low, high), given = stored.ranges[name], rows.numbers(name)
    x = np.linspace(min(low, given.min()), max(high, given.max()), GRID_POINTS)
    grid = rows.take(np.zeros(GRID_POINTS, dtype=np.int64))
    grid = replace(grid, columns={**grid.columns, name: Numbers(x, date=name in stored.coding.dates)})
    try:
        return x, predict_rows(stored, grid, np.full(GRID_POINTS, weight), level)
    except Refusal:  # the model is not defined between the values that it saw
        return None
