"""POST /predict-interval"""

from collections.abc import Iterator

import numpy as np

from steadfit.data.design import build_matrix, offset_of
from steadfit.data.formula.terms import read_formula
from steadfit.data.observations import observe, weights_of
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.jobs.attachments import attach
from steadfit.jobs.linear_model import fit_notices, fit_observations
from steadfit.jobs.parts import count, scatter
from steadfit.jobs.plot_data import bands, fitted_points
from steadfit.jobs.portable_model import StoredModel, reduce_fit, unpack
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.linear.covariance import classical
from steadfit.stats.linear.prediction import Predictions as Intervals
from steadfit.stats.linear.prediction import predict
from steadfit_schemas.common import Notice
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse


def predict_interval(request: PredictRequest) -> PredictResponse:
    stored, notices = _stored_model(request)
    formula = stored.coding.formula
    new_data = request.new_data.select(formula.predictor_columns)
    complete = new_data.complete_rows()
    rows = new_data.where(complete)
    weights = _new_weights(request.new_data, stored.weights)[complete]
    x = build_matrix(stored.coding, rows, stored.centre)
    result = predict(stored.predictor, x, offset_of(formula, rows), weights, request.level, request.simultaneous)
    columns = {name: scatter(values, complete) for name, values in vars(result).items() if name != "extrapolated"}
    extrapolated = complete.copy()
    extrapolated[complete] = result.extrapolated | _out_of_range(stored, rows)
    attach(bands, stored, rows, weights, request.level)
    return PredictResponse(
        warnings=[*notices, *_null_notices(rows, complete, result, weights)],
        formula=formula.text,
        response=formula.response.label,
        predictions=Predictions(row=new_data.row_numbers(), extrapolated=extrapolated, **columns),
    )


def _stored_model(request: PredictRequest) -> tuple[StoredModel, list[Notice]]:
    if request.model is not None:
        saturated = Notice(code="saturated_model", message="The model has no residual variance, so intervals are null.")
        return unpack(request.model), [] if request.model.df else [saturated]
    formula = read_formula(str(request.formula), request.data, reserved=[request.weights])
    model = fit_observations(observe(request.data, formula, request.weights))
    attach(fitted_points, model)
    return reduce_fit(model, classical(model.fit), request.weights), list(fit_notices(model))


def _out_of_range(stored: StoredModel, rows: Table) -> Booleans:
    outside = np.zeros(rows.n_rows, dtype=bool)
    for name, (low, high) in stored.ranges.items():
        values = rows.numbers(name)
        outside |= (values < low) | (values > high)
    return outside


def _new_weights(new_data: Table, name: str | None) -> Floats:
    """Each new observation's weight; NaN where it is missing or zero."""
    if name is None:
        return np.ones(new_data.n_rows)
    if name not in new_data.columns:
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
