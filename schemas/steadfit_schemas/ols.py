"""POST /fit/ols"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steadfit_schemas.base import ColumnName, FormulaText, Reply, Role, conflict
from steadfit_schemas.common import Coefficient, ModelResponse, RegressionRequest, WithLevel
from steadfit_schemas.portable_model import PortableModel
from steadfit_schemas.tables import FloatColumn

CovarianceKind = Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster"]


class OlsRequest(WithLevel, RegressionRequest):
    """A linear model to fit by least squares."""

    covariance: CovarianceKind = "classical"
    """The covariance behind every test and interval. The HC kinds allow unequal variances."""
    cluster: Annotated[ColumnName | None, Role.LABEL, Role.RESERVED] = None
    """With the `covariance` cluster: a column whose groups may have related errors."""
    anova_type: Annotated[int, Field(ge=1, le=3)] | None = None
    """Adds a table that tests each term after those before it (1), those not containing it (2), or all (3)."""
    reduced_formula: FormulaText | None = None
    """Adds the F test against this nested model, on the same rows."""
    hypotheses: list[FormulaText] = Field(default_factory=list, max_length=1000)
    """Adds a joint test of each entry's equations: ["x1 = 0, x2 = 0", "x1 - 2*x2 = 1"]."""
    confidence_region: Annotated[list[ColumnName], Field(min_length=2, max_length=2)] | None = None
    """Adds the joint confidence ellipse of these two coefficients."""
    compare: ColumnName | None = None
    """Adds Tukey's comparisons of this factor's adjusted means."""
    include: list[Literal["covariance_matrix", "model"]] = Field(default_factory=list)
    """Optional, bulky parts of the reply."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.only_if(self.covariance == "cluster", "to the `covariance` cluster", "cluster")
        if self.covariance == "cluster" and self.cluster is None:
            raise conflict("The `covariance` cluster needs `cluster`, the name of its column.")
        if self.anova_type == 1 and self.covariance != "classical":
            raise conflict("`anova_type` 1 has no form under a robust `covariance`. Use type 2 or 3.")
        return self


class OlsSummary(Reply):
    """The fit as a whole. Without an intercept, sums of squares and R² are taken about zero."""

    n_obs: int
    """The rows fitted."""
    n_dropped: int
    """The rows dropped for a missing value."""
    rank: int
    """The number of coefficients that are not aliased."""
    df_model: int
    """The rank, less the intercept."""
    df_residual: int
    """`n_obs` less the rank."""
    sigma: float | None
    """The residual standard error."""
    sigma_ml: float | None
    """Its maximum-likelihood estimate, which divides by `n_obs`."""
    r_squared: float | None
    """The share of `ss_total` that the model explains."""
    adj_r_squared: float | None
    """R², adjusted for the degrees of freedom."""
    f_statistic: float | None
    """The test that every coefficient but the intercept is zero."""
    f_p_value: float | None
    """Its p-value."""
    ss_total: float
    """The total sum of squares."""
    ss_regression: float
    """The explained sum of squares."""
    ss_error: float
    """The residual sum of squares."""
    log_likelihood: float | None
    """The Gaussian log-likelihood at its maximum."""
    aic: float | None
    """Akaike's criterion, counting sigma as a parameter."""
    bic: float | None
    """Schwarz's criterion, counting sigma as a parameter."""


class AnovaRow(Reply):
    """A term's test. The last row, `Residuals`, has none."""

    term: str
    """The term."""
    df: int
    """The degrees of freedom that it adds."""
    sum_sq: float | None
    """The sum of squares that it adds."""
    mean_sq: float | None
    """That sum over `df`."""
    statistic: float | None
    """F; with a robust covariance, Wald's."""
    p_value: float | None
    """Its p-value."""


class FTest(Reply):
    """An F test; with a robust covariance, Wald's."""

    statistic: float | None
    """F."""
    df1: int
    """The number of restrictions."""
    df2: int
    """The denominator's degrees of freedom."""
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
    """The difference of two adjusted means. The test and interval allow for all the pairs."""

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


class CovarianceMatrix(Reply):
    """The coefficients' covariance."""

    terms: list[str]
    """The names of its rows and columns."""
    values: list[FloatColumn]
    """Its rows; null where a coefficient is aliased."""


class OlsResponse(ModelResponse):
    """A fitted linear model."""

    covariance: CovarianceKind
    """The covariance behind every test and interval."""
    coefficients: list[Coefficient]
    """One record per column of the model."""
    summary: OlsSummary
    anova: list[AnovaRow] | None = None
    """With `anova_type`."""
    reduced_test: FTest | None = None
    hypotheses: list[HypothesisTest] | None = None
    """One test per entry of `hypotheses`."""
    confidence_region: ConfidenceRegion | None = None
    comparisons: list[Comparison] | None = None
    """With `compare`."""
    covariance_matrix: CovarianceMatrix | None = None
    model: PortableModel | None = None
