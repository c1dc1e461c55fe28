"""The list of operations. Routes, `openapi.json` and the workers' dispatch all follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from steadfit_schemas import examples
from steadfit_schemas.base import Request
from steadfit_schemas.columns import ColumnsRequest, ColumnsResponse
from steadfit_schemas.common import Response
from steadfit_schemas.diagnostics import DiagnosticsRequest, DiagnosticsResponse
from steadfit_schemas.glm import GlmRequest, GlmResponse
from steadfit_schemas.ols import OlsRequest, OlsResponse
from steadfit_schemas.prediction import PredictRequest, PredictResponse
from steadfit_schemas.robust_total import RobustTotalRequest, RobustTotalResponse
from steadfit_schemas.selection import SelectRequest, SelectResponse
from steadfit_schemas.simulation import SimulateRequest, SimulateResponse
from steadfit_schemas.small_area import SmallAreaRequest, SmallAreaResponse
from steadfit_schemas.smoothing import SmoothRequest, SmoothResponse


@dataclass(frozen=True)
class Operation:
    id: str
    path: str
    tag: str
    summary: str
    request: type[Request]
    response: type[Response]
    example: dict[str, Any]
    streams: bool = False  # whether it can report progress as server-sent events

    @cached_property
    def table_fields(self) -> frozenset[str]:
        return self.request.table_fields()


OPERATIONS = {
    operation.id: operation
    for operation in (
        Operation(
            "fit_ols",
            "/fit/ols",
            "regression",
            "Fit a linear model",
            OlsRequest,
            OlsResponse,
            examples.OLS,
        ),
        Operation(
            "diagnose",
            "/diagnostics",
            "regression",
            "Check a linear model",
            DiagnosticsRequest,
            DiagnosticsResponse,
            examples.OLS,
        ),
        Operation(
            "select_terms",
            "/select",
            "regression",
            "Choose the terms of a linear model",
            SelectRequest,
            SelectResponse,
            examples.SELECT,
        ),
        Operation(
            "predict_interval",
            "/predict-interval",
            "regression",
            "Predict from a linear model, with intervals",
            PredictRequest,
            PredictResponse,
            examples.PREDICT,
        ),
        Operation(
            "smooth",
            "/smooth",
            "regression",
            "Draw a smooth curve, with a confidence band",
            SmoothRequest,
            SmoothResponse,
            examples.SMOOTH,
        ),
        Operation(
            "fit_glm",
            "/fit/glm",
            "regression",
            "Fit a generalised linear model",
            GlmRequest,
            GlmResponse,
            examples.GLM,
        ),
        Operation(
            "robust_total",
            "/robust-total",
            "surveys",
            "Estimate a population total that resists outliers",
            RobustTotalRequest,
            RobustTotalResponse,
            examples.ROBUST_TOTAL,
        ),
        Operation(
            "small_area",
            "/small-area",
            "surveys",
            "Estimate the totals of small areas under a mixed model",
            SmallAreaRequest,
            SmallAreaResponse,
            examples.SMALL_AREA,
            streams=True,
        ),
        Operation(
            "simulate",
            "/simulate",
            "surveys",
            "Compare robust totals by repeated sampling",
            SimulateRequest,
            SimulateResponse,
            examples.SIMULATE,
            streams=True,
        ),
        Operation(
            "describe_table",
            "/columns",
            "tables",
            "List the columns of a table",
            ColumnsRequest,
            ColumnsResponse,
            examples.COLUMNS,
        ),
    )
}
