"""POST /diagnostics"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadfit.analyses.notices import fit_notices
from steadfit.analyses.records import kind_of
from steadfit.analyses.regression.findings import findings
from steadfit.analyses.result import Result
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.terms import term_label
from steadfit.data.observations import observe
from steadfit.errors import Refusal, rows_named
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.diagnostics.assumptions import assumption_tests
from steadfit.stats.diagnostics.collinearity import condition_numbers, error_inflation, generalised_vifs
from steadfit.stats.diagnostics.influence import Influence, dfbetas, influence, press, residuals_of
from steadfit_schemas import diagnostics as wire
from steadfit_schemas.common import Notice
from steadfit_schemas.diagnostics import AssumptionTest, Collinearity, DiagnosticsRequest, DiagnosticsResponse


@dataclass(frozen=True)
class Diagnosed:
    """A model with every row's measures, of which the response may list only some."""

    model: Fitted
    measures: Influence


def analyse(request: DiagnosticsRequest, limits: Limits) -> Result[DiagnosticsResponse, Diagnosed]:
    """Fit a model, and check its rows and its assumptions."""
    formula = read_formula(request.formula, request.data, request.reserved)
    model = fit_model(observe(request.data, formula, request.weights, limits), kind_of(request))
    fit, measures = model.least_squares, influence(model.fit)
    columns = {"row": model.data.table.row_numbers(), "fitted": model.fit.mu, "residual": residuals_of(model.fit)}
    shown: Booleans | slice = slice(None)
    if request.observations != "all":
        shown = (measures.outlier | measures.high_leverage | measures.influential) & (request.observations != "none")
    tests, collinearity = assumption_tests(model.fit, measures), _collinearity(model)
    condition_number, scaled_condition_number = condition_numbers(fit)
    response = DiagnosticsResponse(
        warnings=[*fit_notices(model), *_null_notices(model, measures)],
        formula=formula.text,
        n_obs=fit.x.n_rows,
        n_dropped=model.data.n_dropped,
        press=press(model.fit, measures),
        condition_number=condition_number,
        scaled_condition_number=scaled_condition_number,
        findings=list(findings(model, measures, tests, collinearity)),
        tests=[AssumptionTest.model_validate({"name": name, **vars(test)}) for name, test in tests.items()],
        collinearity=collinearity,
        observations=wire.Observations(**{name: values[shown] for name, values in (columns | vars(measures)).items()}),
        dfbetas=_dfbetas(model, measures, shown, limits) if request.include else None,
    )
    return Result(response, Diagnosed(model, measures))


def _collinearity(model: Fitted) -> list[Collinearity]:
    spans = model.data.coding.spans
    return [
        Collinearity(
            term=term_label(term), df=len(span), gvif=gvif, std_error_inflation=error_inflation(gvif, len(span))
        )
        for term, span, gvif in zip(
            model.formula.terms, spans, generalised_vifs(model.least_squares, spans), strict=True
        )
    ]


def _dfbetas(model: Fitted, measures: Influence, shown: Booleans | slice, limits: Limits) -> dict[str, Floats]:
    x = model.least_squares.x
    # As JSON, a cell takes several times its 8 bytes.
    if x.n_rows * x.n_columns > limits.max_design_cells // 10:
        raise Refusal("design_too_large", "There are too many rows times coefficients to `include` dfbetas.", 413)
    return dict(zip(model.data.coding.names, dfbetas(model.least_squares, measures)[:, shown], strict=True))


def _null_notices(model: Fitted, measures: Influence) -> Iterator[Notice]:
    rows, alone = model.data.table.row_numbers(), measures.leverage == 1
    if model.least_squares.ss_error == 0:
        return
    if model.least_squares.qr.rank == 0:
        yield Notice(code="no_predictors", message="The model has no coefficient, so Cook's distances are null.")
    if alone.any():
        yield Notice(
            code="leverage_one",
            message=f"The leverage is 1 in {rows_named(rows[alone].tolist())}, which the other rows cannot predict. "
            "So the influence measures there and PRESS are null. Merge rare levels.",
        )
    if (undefined := ~alone & ~np.isfinite(measures.studentized_residual)).any():
        yield Notice(
            code="no_deleted_variance",
            message=f"The studentized residual and DFFITS are null in {rows_named(rows[undefined].tolist())}: "
            "without such a row, the others are fitted exactly.",
        )
