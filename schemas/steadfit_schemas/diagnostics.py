"""POST /diagnostics"""

from typing import Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import Reply, conflict
from steadfit_schemas.common import ModelResponse, RegressionRequest, WithResponse
from steadfit_schemas.tables import BooleanColumn, FloatColumn, IntegerColumn


class DiagnosticsRequest(WithResponse, RegressionRequest):
    """A linear or generalised linear model to check."""

    observations: Literal["all", "flagged", "none"] = "all"
    """Which rows to return: all, those with at least one flag, or none."""
    include: list[Literal["dfbetas"]] = Field(default_factory=list)
    """Optional, bulky parts of the reply."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        if self.include and self.observations == "none":
            raise conflict("`include` adds dfbetas for the rows of `observations`, which is none.")
        return self


class Observations(Reply):
    """Influence measures, as a table by column."""

    row: IntegerColumn
    """The row's position in `data`, from 0."""
    fitted: FloatColumn
    """The fitted value."""
    residual: FloatColumn
    """The response less the fitted value."""
    deviance_residual: FloatColumn
    """The signed root of the row's part of the deviance. In a linear model, the weighted residual."""
    pearson_residual: FloatColumn
    """The residual over the root of the family's variance, not scaled by the dispersion."""
    deleted_residual: FloatColumn
    """The response less its prediction from the other rows; in a GLM, to first order."""
    standardized_residual: FloatColumn
    """The deviance residual over its standard error."""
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


class Collinearity(Reply):
    """How far the other terms determine one."""

    term: str
    """The term."""
    df: int
    """Its number of columns."""
    gvif: float | None
    """Its generalised variance inflation factor; null if it has an aliased column."""
    std_error_inflation: float | None
    """GVIF^(1 / (2 df)), which compares across terms. For one column, the square root of its VIF."""


class AssumptionTest(Reply):
    """A test on the weighted or Pearson residuals, in the order of the rows."""

    name: Literal[
        "shapiro_wilk",
        "jarque_bera",
        "breusch_pagan",
        "white",
        "durbin_watson",
        "breusch_godfrey",
        "reset",
        "bonferroni_outlier",
        "overdispersion",
        "excess_zeros",
        "hosmer_lemeshow",
    ]
    """The test. A linear model has the first eight, and a GLM those that suit its family."""
    statistic: float | None
    """The test's statistic."""
    p_value: float | None
    """Small if the assumption fails. Durbin-Watson's is against positive correlation only."""
    df: int | None = None
    """The statistic's degrees of freedom; for `reset`, those of its numerator."""
    not_applicable: str | None = None
    """Why the test has no result."""


class Finding(Reply):
    """Something that deserves attention."""

    code: str
    """A stable name, for programs."""
    message: str
    """What was found."""
    remedy: str
    """What to do about it."""


class DiagnosticsResponse(ModelResponse):
    """Checks of a model."""

    n_obs: int
    """The rows fitted."""
    n_dropped: int
    """The rows dropped for a missing value."""
    press: float | None
    """The weighted sum of squared deleted residuals."""
    condition_number: float | None
    """That of the weighted design as given, which depends on the columns' units."""
    scaled_condition_number: float | None
    """The same with each column scaled to unit length. Over 30 suggests collinearity."""
    findings: list[Finding]
    """What deserves attention; empty if nothing does."""
    tests: list[AssumptionTest]
    """Tests of the model's assumptions."""
    collinearity: list[Collinearity]
    """One record per term."""
    observations: Observations
    dfbetas: dict[str, FloatColumn] | None = None
    """By coefficient, for the rows of `observations`: how far it moves without the row, in standard errors."""
