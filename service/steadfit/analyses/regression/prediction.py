"""POST /predict-interval"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadfit.analyses.notices import count, linear_notices
from steadfit.analyses.records import scatter
from steadfit.analyses.result import Result
from steadfit.data.design import require_room
from steadfit.data.formula.terms import read_formula
from steadfit.data.observations import observe, weights_of
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model
from steadfit.models.portable import StoredModel, reduce_fit, unpack
from steadfit.models.prediction import predict_rows
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.linear.prediction import Predictions as Intervals
from steadfit_schemas.common import Notice
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse


@dataclass(frozen=True)
class Scoring:
    """A model, and the complete rows that it predicted."""

    stored: StoredModel
    fitted: Fitted | None  # None if the model came without its data
    rows: Table
    weights: Floats


def analyse(request: PredictRequest, limits: Limits) -> Result[PredictResponse, Scoring]:
    """Predict new rows from a linear model, fitted now or stored earlier."""
    stored, fitted, notices = _stored_model(request, limits)
    formula = stored.coding.formula
    new_data = request.new_data.select(formula.predictor_columns)
    complete = new_data.complete_rows()
    rows = new_data.where(complete)
    weights = _new_weights(request.new_data, stored.weights)[complete]
    require_room(stored.coding, rows, limits)
    result = predict_rows(stored, rows, weights, request.level, request.simultaneous)
    columns = {name: scatter(values, complete) for name, values in vars(result).items()}
    columns["extrapolated"] = columns["extrapolated"] == 1
    response = PredictResponse(
        warnings=[*notices, *_null_notices(rows, complete, result, weights)],
        formula=formula.text,
        response=formula.response.label,
        predictions=Predictions(row=new_data.row_numbers(), **columns),
    )
    return Result(response, Scoring(stored, fitted, rows, weights))


def _stored_model(request: PredictRequest, limits: Limits) -> tuple[StoredModel, Fitted | None, list[Notice]]:
    if request.model is not None:
        saturated = Notice(code="saturated_model", message="The model has no residual variance, so intervals are null.")
        return unpack(request.model), None, [] if request.model.df else [saturated]
    formula = read_formula(str(request.formula), request.data, request.reserved)
    model = fit_model(observe(request.data, formula, request.weights, limits))
    return reduce_fit(model), model, list(linear_notices(model))


def _new_weights(new_data: Table, name: str | None) -> Floats:
    """Each new observation's weight; NaN where it is missing or zero."""
    if name is None:
        return np.ones(new_data.n_rows)
    if new_data.find(name) is None:
        raise Refusal(
            "unknown_column",
            f"The fit is weighted, so a new observation's variance depends on its weight. Add the column "
            f"{quote(name)} to `new_data`.",
        )
    table = new_data.select([name])
    known = table.complete_rows()
    weights = weights_of(table.where(known), name)
    return scatter(np.where(weights > 0, weights, np.nan), known)


def _null_notices(rows: Table, complete: Booleans, result: Intervals, weights: Floats) -> Iterator[Notice]:
    fitted = result.fitted
    if not complete.all():
        message = f"Predictions are null for {count(int((~complete).sum()), 'row')} of `new_data` with a missing value."
        yield Notice(code="missing_inputs", message=message)
    if np.isnan(fitted).any():
        yield Notice(
            code="not_estimable",
            message=f"Predictions are null for the rows {quote_some(rows.row_numbers()[np.isnan(fitted)])}: they "
            "depend on an aliased coefficient, which the data do not determine.",
        )
    if (far := np.isinf(result.std_error) | np.isinf(result.prediction_high)).any():
        yield Notice(
            code="out_of_range",
            message=f"Intervals are null for the rows {quote_some(rows.row_numbers()[far])}: they lie so far from "
            "the fitted rows that their variance overflows. Check their units and weights.",
        )
    if np.isnan(weights).any():
        yield Notice(
            code="missing_weights",
            message="Prediction intervals are null where the weight in `new_data` is missing or zero.",
        )
