"""A fit reduced to what predictions need."""

from dataclasses import dataclass

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.formula.inverse import inverse_of
from steadfit.data.formula.variables import values_or_nan
from steadfit.data.levels import Level
from steadfit.models.fitted import Fitted
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.prediction import ResponseModel, response_model
from steadfit.stats.linear.prediction import ReducedFit, reduced_fit
from steadfit.stats.linear.smearing import Smearing, smearing_of


@dataclass(frozen=True)
class StoredModel:
    """A fit without its data: all that the portable model holds, and that predictions need."""

    coding: Coding
    centre: Floats
    reduced: ReducedFit
    weights: str | None
    ranges: dict[str, list[float]]
    response: ResponseModel | None  # None for least squares
    event: Level | bool | None
    smearing: Smearing | None  # for least squares on a response whose transform can be undone


def reduce_fit(model: Fitted, *, original: bool = False) -> StoredModel:
    """Keep what predictions need, and no row of data. Those in a response's `original` units need more."""
    fit, table = model.least_squares, model.data.table
    reduced = reduced_fit(fit, model.covariance)
    columns = {name: table.numbers(name) for name in model.data.coding.numeric_columns()}
    ranges = {name: [float(values.min()), float(values.max())] for name, values in columns.items()}
    grouped = model.formula.response.role == "counts"
    response = None if model.kind.is_linear else response_model(model.fit, grouped=grouped)
    smearing = _smearing(model) if original and model.kind.is_linear else None
    weights = model.data.weights_column
    return StoredModel(model.data.coding, fit.x.centre, reduced, weights, ranges, response, model.event, smearing)


def _smearing(model: Fitted) -> Smearing | None:
    if model.formula.response.column is not None:
        return None
    inverse = inverse_of(model.formula.response.expression)
    original = values_or_nan(inverse.original, model.data.table)
    # Not all can be undone: a square loses the sign.
    undone = np.allclose(inverse(model.fit.model.y, False), original, rtol=1e-6, atol=1e-9 * np.abs(original).max())
    if not (undone and inverse.undoes_a_transform):
        return None
    return smearing_of(model.fit.mu, model.least_squares.residuals, model.fit.model.weights, inverse)
