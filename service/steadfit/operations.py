"""The one declaration of each operation. Its route, OpenAPI entry, command and warm-up all follow from it."""

from dataclasses import dataclass
from typing import Any

from steadfit import examples
from steadfit_schemas.base import Request
from steadfit_schemas.columns import ColumnsRequest, ColumnsResponse
from steadfit_schemas.common import Response
from steadfit_schemas.diagnostics import DiagnosticsRequest, DiagnosticsResponse
from steadfit_schemas.fay_herriot import FayHerriotRequest, FayHerriotResponse
from steadfit_schemas.glm import GlmRequest, GlmResponse
from steadfit_schemas.many import ManyRequest, ManyResponse
from steadfit_schemas.ols import OlsRequest, OlsResponse
from steadfit_schemas.prediction import PredictRequest, PredictResponse
from steadfit_schemas.reading import WithTables
from steadfit_schemas.robust_total import RobustTotalRequest, RobustTotalResponse
from steadfit_schemas.selection import SelectRequest, SelectResponse
from steadfit_schemas.simulation import SimulateRequest, SimulateResponse
from steadfit_schemas.small_area import SmallAreaRequest, SmallAreaResponse
from steadfit_schemas.smoothing import SmoothRequest, SmoothResponse
from steadfit_schemas.survey_estimate import SurveyEstimateRequest, SurveyEstimateResponse


@dataclass(frozen=True)
class Operation:
    """The analysis and the report are named, not imported, because the server must load no numerics."""

    id: str  # also the name of its function in generated clients
    path: str
    tag: str
    summary: str
    request: type[WithTables]
    response: type[Response]
    analysis: str  # a module of `steadfit.analyses`, with the function `analyse`
    report: str  # a module of `steadfit.reports.routes`, with a `TITLE` and the function `sections`
    example: dict[str, Any]
    tables: tuple[str, ...] = ("coefficients",)  # a file holds the first of these that has rows, or else the summary
    streams: bool = False  # whether it can report progress as server-sent events


# fmt: off
OPERATIONS = {operation.id: operation for operation in (
    Operation(
        "fit_ols", "/fit/ols", "regression", "Fit a linear model",
        OlsRequest, OlsResponse, "regression.ols", "ols", examples.OLS,
    ),
    Operation(
        "diagnose", "/diagnostics", "regression", "Check a model",
        DiagnosticsRequest, DiagnosticsResponse, "regression.diagnostics", "diagnostics", examples.OLS,
        ("observations",),
    ),
    Operation(
        "select_terms", "/select", "regression", "Choose the terms of a model",
        SelectRequest, SelectResponse, "regression.selection", "selection", examples.SELECT,
    ),
    Operation(
        "predict_interval", "/predict-interval", "regression", "Predict from a model, with intervals",
        PredictRequest, PredictResponse, "regression.prediction", "prediction", examples.PREDICT, ("predictions",),
    ),
    Operation(
        "smooth", "/smooth", "regression", "Draw a smooth curve, with a confidence band",
        SmoothRequest, SmoothResponse, "regression.smoothing", "smoothing", examples.SMOOTH, ("curve",),
    ),
    Operation(
        "fit_glm", "/fit/glm", "regression", "Fit a generalised linear model",
        GlmRequest, GlmResponse, "regression.glm", "glm", examples.GLM,
    ),
    Operation(
        "fit_many", "/fit/many", "regression", "Fit one model to many responses and groups",
        ManyRequest, ManyResponse, "many.fit_many", "many", examples.MANY, streams=True,
    ),
    Operation(
        "survey_estimate", "/survey-estimate", "surveys", "Estimate totals, means and ratios from a weighted sample",
        SurveyEstimateRequest, SurveyEstimateResponse, "sampling.survey_estimate", "survey_estimate",
        examples.SURVEY_ESTIMATE, ("estimates",),
    ),
    Operation(
        "fay_herriot", "/fay-herriot", "surveys", "Improve the direct estimates of small areas",
        FayHerriotRequest, FayHerriotResponse, "sampling.fay_herriot", "fay_herriot", examples.FAY_HERRIOT,
        ("domains",),
    ),
    Operation(
        "robust_total", "/robust-total", "surveys", "Estimate a population total that resists outliers",
        RobustTotalRequest, RobustTotalResponse, "survey.robust_total", "robust_total", examples.ROBUST_TOTAL,
        ("domains",),
    ),
    Operation(
        "small_area", "/small-area", "surveys", "Estimate the totals of small areas under a mixed model",
        SmallAreaRequest, SmallAreaResponse, "survey.small_area", "small_area", examples.SMALL_AREA,
        ("domains",), streams=True,
    ),
    Operation(
        "simulate", "/simulate", "surveys", "Compare robust totals by repeated sampling",
        SimulateRequest, SimulateResponse, "survey.simulation", "simulation", examples.SIMULATE,
        ("results",), streams=True,
    ),
    Operation(
        "describe_table", "/columns", "tables", "List the columns of a table",
        ColumnsRequest, ColumnsResponse, "columns", "columns", examples.COLUMNS, ("columns",),
    ),
)}
# fmt: on


def operation_of(request: Request) -> Operation:
    """The operation that answers a request."""
    return next(operation for operation in OPERATIONS.values() if isinstance(request, operation.request))
