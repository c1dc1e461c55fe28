"""POST /smooth"""

from typing import Annotated, Literal

from pydantic import Field

from steadfit_schemas.base import FormulaText, Reply
from steadfit_schemas.common import ModelResponse, RegressionRequest, WithLevel
from steadfit_schemas.tables import FloatColumn

MAX_POINTS = 1_000_000

SmoothMethod = Literal["spline", "kernel"]


class SmoothRequest(WithLevel, RegressionRequest):
    """A smooth curve to draw through a response and one predictor."""

    formula: FormulaText
    """The response and one numeric predictor, either of which may be transformed: `y ~ log(x)`."""
    method: SmoothMethod = "spline"
    """The cubic smoothing spline, or the Nadaraya-Watson mean under a Gaussian kernel."""
    smoothing: Annotated[float, Field(gt=0)] | None = None
    """The spline's lambda, in sum w (y - f)^2 / n + lambda int f''^2, or the kernel's standard deviation.
    If absent, chosen by cross-validation: generalised for the spline, leave-one-out for the kernel."""
    at: Annotated[list[float], Field(min_length=1, max_length=MAX_POINTS)] | None = None
    """Where to evaluate the curve, on the scale of the formula's predictor: logarithms for `y ~ log(x)`.
    If absent, 200 evenly spaced points from its least value to its greatest."""


class SmoothCurve(Reply):
    """The curve and its pointwise band, with one entry for each point of `at`."""

    x: FloatColumn
    """The point, on the scale of `predictor`."""
    fitted: FloatColumn
    """The curve, on the scale of `response`. A kernel's is null over 5 bandwidths from every row."""
    std_error: FloatColumn
    """Its standard error. The spline's is Bayesian and allows for bias; the kernel's does not."""
    conf_low: FloatColumn
    """The lower end of the confidence interval at this point."""
    conf_high: FloatColumn
    """The upper end of the confidence interval at this point."""


class SmoothResponse(ModelResponse):
    """A fitted curve."""

    method: SmoothMethod
    """The smoother that was used."""
    response: str
    """What the curve estimates the mean of, such as `log(price)`."""
    predictor: str
    """What `at` and the curve's `x` are values of, such as `log(area)`."""
    smoothing: float
    """Lambda or the bandwidth, as given or as chosen."""
    effective_df: float
    """The trace of the smoother matrix: 1 for a constant, 2 for a straight line."""
    df_residual: float
    """The degrees of freedom of `sigma` and of the band's t quantile."""
    sigma: float | None
    """The standard deviation of the noise in a row of weight 1; null if the curve interpolates."""
    n_obs: int
    """The rows fitted."""
    n_dropped: int
    """The rows dropped for a missing value."""
    n_distinct: int
    """The distinct values of the predictor."""
    curve: SmoothCurve
