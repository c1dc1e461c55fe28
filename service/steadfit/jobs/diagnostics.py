"""POST /diagnostics"""

from collections.abc import Iterator

import numpy as np

from steadfit.data.formula.terms import read_formula
from steadfit.data.observations import observe
from steadfit.errors import quote_some
from steadfit.jobs.linear_model import LinearModel, fit_notices, fit_observations
from steadfit.stats.diagnostics.influence import Influence, influence, press
from steadfit_schemas.common import Notice
from steadfit_schemas.diagnostics import DiagnosticsRequest, DiagnosticsResponse, Observations


def diagnose(request: DiagnosticsRequest) -> DiagnosticsResponse:
    formula = read_formula(request.formula, request.data, reserved=[request.weights])
    model = fit_observations(observe(request.data, formula, request.weights))
    fit, measures = model.fit, influence(model.fit)
    columns = {
        "row": model.data.table.row_numbers(),
        "fitted": fit.y - fit.residuals + model.data.offset,
        "residual": fit.residuals,
        **vars(measures),
    }
    if request.observations != "all":
        shown = (measures.outlier | measures.high_leverage | measures.influential) & (request.observations != "none")
        columns = {name: values[shown] for name, values in columns.items()}
    return DiagnosticsResponse(
        warnings=[*fit_notices(model), *_null_notices(model, measures)],
        formula=formula.text,
        n_obs=fit.x.n_rows,
        n_dropped=model.data.n_dropped,
        press=press(fit, measures),
        observations=Observations(**columns),
    )


def _null_notices(model: LinearModel, measures: Influence) -> Iterator[Notice]:
    rows, alone = model.data.table.row_numbers(), measures.leverage == 1
    if model.fit.ss_error == 0:
        return
    if model.fit.factor.rank == 0:
        yield Notice(code="no_predictors", message="The model has no coefficient, so Cook's distances are null.")
    if alone.any():
        yield Notice(
            code="leverage_one",
            message=f"Rows {quote_some(rows[alone])} have leverage 1: the other rows cannot predict them, so "
            "their influence measures and PRESS are null. Merge rare levels.",
        )
    if (undefined := ~alone & ~np.isfinite(measures.studentized_residual)).any():
        yield Notice(
            code="no_deleted_variance",
            message=f"Without any one of the rows {quote_some(rows[undefined])}, the others are fitted exactly, "
            "so their studentized residuals and DFFITS are null.",
        )
