"""POST /predict-interval"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steadfit.analyses.notices import cluster_notices, count, fit_notices
from steadfit.analyses.records import kind_of
from steadfit.analyses.result import Result
from steadfit.data.design import require_room, seen_rows
from steadfit.data.formula.inverse import inverse_of
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.syntax import column_names, write
from steadfit.data.levels import Level, require_exact, values_of
from steadfit.data.observations import observe, prior_weights
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model, with_sandwich
from steadfit.models.portable import unpack
from steadfit.models.prediction import Wanted, predict_rows
from steadfit.models.stored import StoredModel, reduce_fit
from steadfit.stats.arrays import Booleans, Floats, expand_to_rows
from steadfit.stats.linear.prediction import PredictedRows
from steadfit_schemas.common import Notice
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse

MOST_EXCESS = 0.05
CAUTIONS = {
    "overdispersion": "its intervals are too narrow. Fit a quasi or negative binomial `family`",
    "separation": "some predictions look more certain than they are. Merge the levels that decide the response",
    "boundary_fit": "its intervals do not hold. Use the family's default link",
}


@dataclass(frozen=True)
class Scoring:
    """A model, and the rows that it predicted."""

    stored: StoredModel
    fitted: Fitted | None  # None if the model came without its data
    inputs: Table
    rows: Table  # those that are complete
    weights: Floats
    wanted: Wanted

    @property
    def scale(self) -> str:
        """What is predicted, as a formula would write it."""
        return _scale(self.stored, self.wanted.scale)


def analyse(request: PredictRequest, limits: Limits) -> Result[PredictResponse, Scoring]:
    """Predict new rows from a model, fitted now or stored earlier."""
    stored, fitted, notices = _stored_model(request, limits)
    formula, scale = stored.coding.formula, _scale(stored, request.scale)
    new_data = request.new_data.select(formula.predictor_columns)
    complete = new_data.complete_rows()
    usable = complete.copy()
    if request.unseen_levels == "null":
        usable[complete] = seen_rows(stored.coding, new_data.where(complete))
    rows, weights = new_data.where(usable), _new_weights(request.new_data, stored)[usable]
    require_room(stored.coding, rows, limits)
    wanted = Wanted(request.level, request.simultaneous, request.scale)
    result = predict_rows(stored, rows, weights, wanted)
    columns = {name: expand_to_rows(values, usable) for name, values in vars(result).items() if values is not None}
    columns["extrapolated"] = columns["extrapolated"] == 1
    if request.scale == "original" and stored.smearing and abs(stored.smearing.excess - 1) > MOST_EXCESS:
        message = (
            f"For the fitted rows, these means would sum to {stored.smearing.excess:.2f} times the observed total: the "
            "residuals' spread is not alike throughout. For means, fit the bare response in the `family` quasipoisson."
        )
        notices.append(Notice(code="smearing_biased", message=message))
    n_intervals = int(np.count_nonzero(~np.isnan(result.fitted)))
    ids = {} if request.id is None else {"id": _ids(request.new_data, request.id)}
    response = PredictResponse(
        warnings=[*notices, *_row_notices(complete, usable), *_null_notices(stored, rows, result, weights, wanted)],
        formula=formula.text,
        response=scale,
        event=stored.event,
        predictions=Predictions(row=new_data.row_numbers(), **ids, **columns),
    )
    return Result(response, Scoring(stored, fitted, new_data, rows, weights, replace(wanted, n_intervals=n_intervals)))


def _stored_model(request: PredictRequest, limits: Limits) -> tuple[StoredModel, Fitted | None, list[Notice]]:
    if request.model is not None:
        saturated = Notice(code="saturated_model", message="The model has no residual variance, so intervals are null.")
        cautions = [
            Notice(code=code, message=f"This model was fitted with the warning {code}: {CAUTIONS[code]}.")
            for code in request.model.cautions
        ]
        return unpack(request.model), None, cautions + [saturated] * (request.model.df == 0)
    formula = read_formula(str(request.formula), request.data, request.reserved)
    model = fit_model(observe(request.data, formula, request.weights, limits, [request.cluster]), kind_of(request))
    model = with_sandwich(model, request.covariance, request.cluster)
    few = cluster_notices(model.covariance.n_clusters)
    return reduce_fit(model, original=request.scale == "original"), model, [*fit_notices(model), *few]


def _scale(stored: StoredModel, scale: str) -> str:
    """What is predicted, as a formula would write it."""
    response = stored.coding.formula.response
    if scale == "link" and stored.response and stored.response.link.name != "identity":
        return f"{stored.response.link.name}({response.label})"
    if scale != "original" or response.role != "plain" or response.column is not None:
        return response.label
    if stored.smearing is None:
        raise Refusal(
            "not_invertible",
            f"The `scale` original cannot undo {quote(response.label)}. It undoes logarithms, roots, powers and "
            "constants in a linear model. One that was stored at `format_version` 1 must be fitted again.",
        )
    return write(inverse_of(response.expression).original)


def _ids(new_data: Table, name: str) -> list[Level]:
    column = new_data.labels(name)
    require_exact(column, name, new_data)
    return values_of(column)


def _new_weights(new_data: Table, stored: StoredModel) -> Floats:
    """Each new observation's weight or trials; NaN where that is unknown or zero."""
    formula = stored.coding.formula
    if stored.response and stored.response.family.theta is not None:  # its weights count rows, as in `glm.nb`
        return np.ones(new_data.n_rows)
    names = [*column_names(formula.response.expression)] * (formula.response.role == "counts")
    names += [] if stored.weights is None else [stored.weights]
    if not all(map(new_data.find, names)):
        return np.full(new_data.n_rows, np.nan)
    table = new_data.select(names)
    known = table.complete_rows()
    weights = prior_weights(formula, table.where(known), stored.weights)
    if weights is None:
        return np.ones(new_data.n_rows)
    return expand_to_rows(np.where(weights > 0, weights, np.nan), known)


def _row_notices(complete: Booleans, usable: Booleans) -> Iterator[Notice]:
    if not complete.all():
        message = f"Predictions are null for {count(int((~complete).sum()), 'row')} of `new_data` with a missing value."
        yield Notice(code="missing_inputs", message=message)
    if len(unseen := np.flatnonzero(complete & ~usable)):
        message = f"Predictions are null for {count(len(unseen), 'row')} with a level that the fit did not see"
        yield Notice(code="unseen_levels", message=f"{message}: {quote_some(unseen)}.")


def _null_notices(
    stored: StoredModel, rows: Table, result: PredictedRows, weights: Floats, wanted: Wanted
) -> Iterator[Notice]:
    def named(faulty: Booleans) -> str:
        return quote_some(rows.row_numbers()[faulty])

    if (undetermined := np.isnan(result.fitted)).any():
        causes = ["depend on an aliased coefficient, which the data do not determine"] * (
            not stored.reduced.qr.kept.all()
        )
        causes += ["would have a mean that the family or the transform rules out"] * bool(
            stored.response or stored.smearing
        )
        message = f"Predictions are null for the rows {named(undetermined)}: they {', or '.join(causes) or 'overflow'}."
        yield Notice(code="not_estimable", message=message)
    if stored.reduced.covariance.sandwich is not None and (blind := np.isnan(result.std_error) & ~undetermined).any():
        yield Notice(
            code="zero_std_error",
            message=f"Intervals are null for the rows {named(blind)}: they rest on one fitted row or cluster, whose "
            "variance the robust covariance cannot see. Merge rare levels, or use the classical `covariance`.",
        )
    if (far := np.isinf(result.std_error) | np.isinf(result.mean_high) | np.isinf(result.prediction_high)).any():
        yield Notice(
            code="out_of_range",
            message=f"Intervals have no end for the rows {named(far)}: the fitted rows say too little about them. "
            "Check their units and weights.",
        )
    if np.isnan(weights).any() and not (stored.response and (stored.response.binary or wanted.scale == "link")):
        source = "the counts of its response" if stored.weights is None else f"a positive {quote(stored.weights)}"
        message = (
            f"Prediction intervals are null where `new_data` lacks {source}, on which a new row's variance depends."
        )
        yield Notice(code="missing_weights", message=message)
