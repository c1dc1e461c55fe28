"""Predictions of a stored model for the rows of a table."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from steadfit.data.design import build_matrix, offset_of
from steadfit.data.formula.inverse import inverse_of
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal
from steadfit.models.stored import StoredModel
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.prediction import on_response_scale
from steadfit.stats.linear.prediction import PredictedRows, Simultaneous, multipliers, predict
from steadfit.stats.linear.smearing import on_original_scale

GRID_POINTS = 200


@dataclass(frozen=True)
class Wanted:
    """The intervals that are asked for."""

    level: float
    simultaneous: Simultaneous = "none"
    scale: Literal["response", "link", "original"] = "response"
    n_intervals: int | None = None  # how many hold at once, if not those of the rows at hand


def predict_rows(stored: StoredModel, rows: Table, weights: Floats, wanted: Wanted) -> PredictedRows:
    """Predict rows without gaps, on the scale and with the intervals that are `wanted`.

    A row counts as extrapolated also if any of its numbers is outside the fitted range.
    """
    x, offset = build_matrix(stored.coding, rows, stored.centre), offset_of(stored.coding.formula, rows)
    found = predict(stored.reduced, x, offset, weights, wanted.level, wanted.simultaneous, wanted.n_intervals)
    n_rows = wanted.n_intervals or int(np.count_nonzero(~np.isnan(found.fitted)))

    def reach(df: float) -> tuple[float, float]:
        return multipliers(stored.reduced.qr.rank, df, n_rows, wanted.level, wanted.simultaneous)

    if (response := stored.response) and wanted.scale == "link":
        found = replace(found, prediction_low=found.fitted * np.nan, prediction_high=found.fitted * np.nan)
    elif response:
        found = on_response_scale(response, found, weights, reach(min(response.df, stored.reduced.covariance.df))[1])
    elif stored.smearing and wanted.scale == "original":
        inverse = inverse_of(stored.coding.formula.response.expression)
        found = on_original_scale(stored.smearing, inverse, found, weights, reach(stored.reduced.covariance.df)[0])
    elif wanted.scale == "original":
        found = replace(found, median=found.fitted)
    outside = [(rows.numbers(name) < low) | (rows.numbers(name) > high) for name, (low, high) in stored.ranges.items()]
    return replace(found, extrapolated=np.any([found.extrapolated, *outside], axis=0))


def predict_along(
    stored: StoredModel, name: str, rows: Table, weight: float, wanted: Wanted
) -> tuple[Floats, PredictedRows] | None:
    """A grid over a numeric column's fitted range and `rows`, and its predictions. All else is as in the first row."""
    (low, high), given = stored.ranges[name], rows.numbers(name)
    x = np.linspace(min(low, given.min()), max(high, given.max()), GRID_POINTS)
    grid = rows.take(np.zeros(GRID_POINTS, dtype=np.int64))
    grid = replace(grid, columns={**grid.columns, name: Numbers(x, date=name in stored.coding.dates)})
    try:
        return x, predict_rows(stored, grid, np.full(GRID_POINTS, weight), wanted)
    except Refusal:  # the model is not defined between the values that it saw
        return None
