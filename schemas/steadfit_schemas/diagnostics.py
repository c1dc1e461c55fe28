"""POST /diagnostics"""

from typing import Literal

from steadfit_schemas.base import BooleanColumn, FloatColumn, IntegerColumn, Reply
from steadfit_schemas.common import RegressionRequest, Response


class DiagnosticsRequest(RegressionRequest):
    """A linear model to check."""

    observations: Literal["all", "flagged", "none"] = "all"
    """Which rows to return: all, those with at least one flag, or none."""


class Observations(Reply):
    """Influence measures, as a table by column."""

    row: IntegerColumn
    """The row's position in `data`, from 0."""
    fitted: FloatColumn
    """The fitted value."""
    residual: FloatColumn
    """The response less the fitted value."""
    deleted_residual: FloatColumn
    """The response less its prediction from the other rows."""
    standardized_residual: FloatColumn
    """The residual over its standard error."""
    studentized_residual: FloatColumn
    """The same, with sigma estimated from the other rows."""
    leverage: FloatColumn
    """The diagonal of the hat matrix."""
    cooks_distance: FloatColumn
    """How far the coefficients move without the row."""
    dffits: FloatColumn
    """How far the row's own fitted value moves without it, in standard errors."""
    covratio: FloatColumn
    """The determinant of the coefficients' covariance without the row, over that with it."""
    outlier: BooleanColumn
    """The studentized residual is beyond 2."""
    high_leverage: BooleanColumn
    """The leverage is over 2 rank / n."""
    influential: BooleanColumn
    """Cook's distance is over 4 / n."""


class DiagnosticsResponse(Response):
    """Checks of a linear model."""

    n_obs: int
    """The rows fitted."""
    n_dropped: int
    """The rows dropped for a missing value."""
    press: float | None
    """The weighted sum of squared deleted residuals."""
    observations: Observations
