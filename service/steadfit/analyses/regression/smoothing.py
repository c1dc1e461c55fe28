"""POST /smooth"""

import math
import sys
from collections.abc import Iterator

import numpy as np

from steadfit.analyses.notices import count, row_notices
from steadfit.analyses.result import Result
from steadfit.data.coding import is_factor
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import Variable, numbers_of
from steadfit.data.observations import observe
from steadfit.data.response import read_response
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.stats.arrays import Floats
from steadfit.stats.diagnostics.residuals import Cloud
from steadfit.stats.smoothing.kernel import FAR, choose_bandwidth, fit_kernel
from steadfit.stats.smoothing.scatter import MIN_BAND_DF, Curve, Scatter, arrange, confidence_band
from steadfit.stats.smoothing.search import Choice
from steadfit.stats.smoothing.spline import choose_lambda, fit_spline
from steadfit_schemas.common import Notice
from steadfit_schemas.smoothing import SmoothCurve, SmoothRequest, SmoothResponse

GRID_POINTS = 200
MIN_DISTINCT = 3
SMOOTHERS = {"spline": (choose_lambda, fit_spline), "kernel": (choose_bandwidth, fit_kernel)}
BOUND_MESSAGES = {
    "smoothest": "Cross-validation ended at the most smoothing that it tries, where a spline is a straight line and "
    "a kernel a constant. The data show no more shape than that; set `smoothing` to see a rougher curve.",
    "roughest": "Cross-validation ended at the least smoothing that it tries. The response has little noise, or "
    "its errors are correlated, or rows are repeated. Set `smoothing` if the curve is too rough.",
}


def analyse(request: SmoothRequest, limits: Limits) -> Result[SmoothResponse, Cloud]:
    """Fit a smooth curve, with its smoothing chosen by cross-validation unless it is given."""
    formula = read_formula(request.formula, request.data, request.reserved)
    predictor = _only_predictor(formula, request.data)
    data = observe(request.data, formula, request.weights, limits)
    points = Cloud(y=read_response(formula.response, data.table).values, x=numbers_of(predictor, data.table))
    scatter = _scatter_of(points, data.weights, predictor)
    at = np.linspace(scatter.x[0], scatter.x[-1], GRID_POINTS) if request.at is None else np.array(request.at)
    choose, fit = SMOOTHERS[request.method]
    choice = choose(scatter) if request.smoothing is None else Choice(request.smoothing)
    _require_in_range(request.smoothing is not None or sys.float_info.min < choice.smoothing < math.inf, predictor)
    curve = fit(scatter, choice.smoothing, at)
    _require_in_range(math.isfinite(curve.sigma) or curve.df_residual < MIN_BAND_DF, predictor)
    low, high = confidence_band(curve, request.level)
    band = SmoothCurve(x=at, fitted=curve.fitted, std_error=curve.std_error, conf_low=low, conf_high=high)
    response = SmoothResponse(
        warnings=[*row_notices(data), *_fit_notices(choice, curve), *_point_notices(request, scatter, curve, band)],
        formula=formula.text,
        method=request.method,
        response=formula.response.label,
        predictor=predictor.label,
        smoothing=choice.smoothing,
        effective_df=curve.effective_df,
        df_residual=curve.df_residual,
        sigma=curve.sigma,
        n_obs=scatter.n_obs,
        n_dropped=data.n_dropped,
        n_distinct=scatter.n_distinct,
        curve=band,
    )
    return Result(response, points)


def _only_predictor(formula: Formula, table: Table) -> Variable:
    if len(formula.variables) != 1 or formula.offsets or not formula.intercept or formula.variables[0].role != "plain":
        raise Refusal(
            "invalid_formula",
            f"A smoother takes one numeric predictor, as in `y ~ x` or `y ~ log(x)`, not {quote(formula.text)}. "
            "Leave out other terms, factors, poly(), splines, offsets and `0 +`.",
        )
    (predictor,) = formula.variables
    if is_factor(predictor, table):
        numbers_of(predictor, table)  # refuses text, before it can become a column per level
    return predictor


def _scatter_of(points: Cloud, weights: Floats | None, predictor: Variable) -> Scatter:
    scatter = arrange(points.x, points.y, weights)
    if scatter.n_distinct < MIN_DISTINCT:
        raise Refusal(
            "too_few_values",
            f"In the usable rows of `data`, {quote(predictor.label)} has {count(scatter.n_distinct, 'distinct value')}"
            f", and a curve needs {MIN_DISTINCT}. Use /fit/ols for a straight line or a mean.",
        )
    return scatter


def _require_in_range(in_range: bool, predictor: Variable) -> None:
    if not in_range:
        raise Refusal(
            "value_out_of_range",
            f"{quote(predictor.label)} or the weights are too extreme to smooth with. Rescale them to lie nearer 1.",
        )


def _fit_notices(choice: Choice, curve: Curve) -> Iterator[Notice]:
    if choice.bound:
        yield Notice(code="smoothing_at_bound", message=BOUND_MESSAGES[choice.bound])
    if curve.df_residual < MIN_BAND_DF:
        yield Notice(
            code="saturated_model",
            message="The curve passes through nearly every row, so `sigma` and the band are unreliable or null. "
            "Raise `smoothing`.",
        )
    elif curve.sigma == 0:
        message = "Every residual is zero, so the band has no width. Check that the response varies."
        yield Notice(code="perfect_fit", message=message)


def _point_notices(request: SmoothRequest, scatter: Scatter, curve: Curve, band: SmoothCurve) -> Iterator[Notice]:
    low, high = scatter.x[0], scatter.x[-1]
    if outside := int(((band.x < low) | (band.x > high)).sum()):
        yield Notice(
            code="extrapolation",
            message=f"The predictor runs from {low:g} to {high:g}, which leaves out {count(outside, 'point')} of "
            "`at`. The data do not support the curve there.",
        )
    if unreached := int((~np.isfinite(band.fitted if math.isnan(curve.sigma) else band.conf_high)).sum()):
        distance = f"over {FAR} bandwidths" if request.method == "kernel" else "too far"
        yield Notice(
            code="far_from_data",
            message=f"Values are null at {count(unreached, 'point')} {distance} from every row. "
            "Move `at` nearer to the data, or raise `smoothing`.",
        )
