"""The tests and optional parts that /fit/ols and /fit/glm share."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Label, OptionalNumber, Reply, conflict
from steadfit_schemas.common import (
    Coefficient,
    CovarianceKind,
    ModelResponse,
    RegressionRequest,
    WithCovariance,
    WithLevel,
)
from steadfit_schemas.portable_model import PortableModel
from steadfit_schemas.tables import FloatColumn


class FitRequest(WithCovariance, WithLevel, RegressionRequest):
    """A fit, with any of the tests that can be asked of it."""

    anova_type: Annotated[int, Field(ge=1, le=3)] | None = None
    """Adds a table that tests each term after those before it (1), those not containing it (2), or all (3)."""
    reduced_formula: FormulaText | None = None
    """Adds the test against this nested model, on the same rows. `. ~ . - x` is the formula without x."""
    hypotheses: list[FormulaText] = Field(default_factory=list, max_length=1000)
    """Adds a joint test of each entry's equations: ["x1 = 0, x2 = 0", "x1 - 2*x2 = 1"]."""
    confidence_region: Annotated[list[ColumnName], Field(min_length=2, max_length=2)] | None = None
    """Adds the joint confidence ellipse of these two coefficients."""
    compare: ColumnName | None = None
    """Adds this factor's adjusted means, and Tukey's comparisons of them."""
    include: list[Literal["covariance_matrix", "model"]] = Field(default_factory=list)
    """Optional, bulky parts of the reply."""

    @model_validator(mode="after")
    def _anova_suits_covariance(self) -> Self:
        if self.anova_type == 1 and self.covariance != "classical":
            raise conflict("`anova_type` 1 has no form under a robust `covariance`. Use type 2 or 3.")
        return self


class AnovaRow(Reply):
    """A term's test. The last row, `Residuals`, has none."""

    term: str
    """The term."""
    df: int
    """The degrees of freedom that it adds."""
    sum_sq: float | None
    """The sum of squares that it adds; in a GLM, the deviance that it explains."""
    mean_sq: float | None
    """That sum over `df`."""
    statistic: float | None
    """F, or chi-square where tests are normal. With a robust fit or covariance, it is Wald's."""
    p_value: float | None
    """Its p-value."""


class FTest(Reply):
    """An F test, or a chi-square one where tests are normal. With a robust fit or covariance, it is Wald's."""

    statistic: float | None
    """F, or chi-square."""
    df1: int
    """The number of restrictions."""
    df2: int | None
    """The denominator's degrees of freedom; null for chi-square."""
    p_value: float | None
    """Its p-value."""


class HypothesisTest(FTest):
    """The joint test of one entry of `hypotheses`."""

    hypothesis: str
    """The entry."""


class Point(Reply):
    """A pair of coefficients."""

    x: float
    """The first."""
    y: float
    """The second."""


class ConfidenceRegion(Reply):
    """The joint confidence ellipse of two coefficients."""

    terms: list[str]
    """The two coefficients."""
    center: list[float]
    """Their estimates."""
    semi_axes: list[float]
    """Half the length of each axis, the larger first."""
    angle: float
    """From the first coefficient's axis to the larger one, in radians."""
    boundary: list[Point]
    """A closed outline, for plotting."""


class Comparison(Reply):
    """The difference of two adjusted means, on the link's scale. The test and interval allow for all the pairs."""

    contrast: str
    """The two levels, as `b - a`."""
    estimate: float | None
    """The difference."""
    std_error: float | None
    """Its standard error."""
    statistic: float | None
    """The estimate over its standard error."""
    p_value: float | None
    """Tukey's p-value."""
    conf_low: float | None
    """The lower end of Tukey's interval."""
    conf_high: float | None
    """The upper end of Tukey's interval."""
    ratio: OptionalNumber = None
    """Under a logit or log link, exp(estimate): an odds ratio, or a ratio of means or rates."""
    ratio_low: OptionalNumber = None
    """The lower end of its interval."""
    ratio_high: OptionalNumber = None
    """The upper end of its interval."""


class AdjustedMean(Reply):
    """A level's mean response, with other factors averaged, numbers at their mean, and any offset at zero."""

    level: Label
    """The level."""
    estimate: float | None
    """The mean; in a GLM, the linear predictor's, mapped back to the response."""
    std_error: float | None
    """Its standard error."""
    conf_low: float | None
    """The lower end of its own confidence interval."""
    conf_high: float | None
    """The upper end of that interval."""


class CovarianceMatrix(Reply):
    """The coefficients' covariance."""

    terms: list[str]
    """The names of its rows and columns."""
    values: list[FloatColumn]
    """Its rows; null where a coefficient is aliased."""


class FitResponse(ModelResponse):
    """A fit's coefficients, with the tests that were asked for."""

    covariance: CovarianceKind
    """The covariance behind every test and interval."""
    coefficients: list[Coefficient]
    """One record per column of the model."""
    summary: Reply
    anova: list[AnovaRow] | None = None
    """With `anova_type`."""
    reduced_test: FTest | None = None
    hypotheses: list[HypothesisTest] | None = None
    """One test per entry of `hypotheses`."""
    confidence_region: ConfidenceRegion | None = None
    comparisons: list[Comparison] | None = None
    """With `compare`."""
    means: list[AdjustedMean] | None = None
    """With `compare`."""
    covariance_matrix: CovarianceMatrix | None = None
    model: PortableModel | None = None
