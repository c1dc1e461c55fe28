"""Parts that several features share."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from steadfit_schemas.base import ColumnName, FormulaText, OptionalNumber, Probability, Reply, Request, Role, conflict
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import Table

FamilyName = Literal["gaussian", "binomial", "poisson", "gamma", "quasipoisson", "quasibinomial", "negative_binomial"]
CovarianceKind = Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster"]
LinkName = Literal["identity", "log", "logit", "probit", "cloglog", "inverse", "sqrt"]


class RegressionRequest(WithTables):
    """A table, and a formula to fit to it."""

    data: Table
    """The observations. Rows that lack a value in a column in use are dropped."""
    formula: FormulaText
    """The model, as in R: `y ~ x + log(z) * g`."""
    weights: Annotated[ColumnName | None, Role.RESERVED] = None
    """A column of precision weights; for a binomial proportion, its trials. A row of weight zero is left out."""


class WithLevel(Request):
    """A request whose reply has intervals."""

    level: Probability = 0.95
    """The confidence level of every interval."""


class WithFamily(Request):
    """A request that chooses its response's distribution and link."""

    family: FamilyName = "gaussian"
    """The response's distribution."""
    link: LinkName | None = None
    """The link function. If absent: identity for gaussian, logit for proportions, and otherwise log."""

    @property
    def is_linear(self) -> bool:
        """Whether the model is the ordinary linear one."""
        return self.family == "gaussian" and self.link in (None, "identity")

    @model_validator(mode="after")
    def _link_suits_family(self) -> Self:
        if self.link in ("logit", "probit", "cloglog") and self.family not in ("binomial", "quasibinomial"):
            raise conflict(f"The `link` {self.link} gives probabilities, and needs the `family` binomial.")
        return self


class WithSurveyFamily(WithFamily):
    """The same, among the families that can predict a total."""

    family: Literal["gaussian", "binomial", "poisson", "gamma"] = "gaussian"
    """The response's distribution. Totals estimate its dispersion, so poisson serves amounts and any counts."""


class WithResponse(WithFamily):
    """A request whose response may have two values, of which one is the event."""

    event: str | int | bool | None = None
    """For a response of two values, the one whose probability is modelled. If absent: 1, true, or the second label."""

    @model_validator(mode="after")
    def _event_suits_family(self) -> Self:
        self.only_if(self.family in ("binomial", "quasibinomial"), "to the binomial families", "event")
        return self


class WithCovariance(Request):
    """A request that may allow for unequal variances or for clusters."""

    covariance: CovarianceKind = "classical"
    """The covariance behind every test and interval. The HC kinds allow unequal variances."""
    cluster: Annotated[ColumnName | None, Role.LABEL, Role.RESERVED] = None
    """With the `covariance` cluster: a column whose groups may have related errors."""

    @model_validator(mode="after")
    def _cluster_is_named(self) -> Self:
        self.only_if(self.covariance == "cluster", "to the `covariance` cluster", "cluster")
        if self.covariance == "cluster" and self.cluster is None:
            raise conflict("The `covariance` cluster needs `cluster`, the name of its column.")
        return self


class Notice(Reply):
    """Something to know before using the numbers."""

    code: str
    """A stable name, for programs."""
    message: str
    """What happened, and what to do about it."""


class Response(Reply):
    """The whole of an operation's reply."""

    warnings: list[Notice]
    """What to know before using the numbers, such as why a value is null."""


class ModelResponse(Response):
    """The reply of an operation that fits a formula."""

    formula: str
    """The formula, written out one term at a time."""


class Coefficient(Reply):
    """One column of the model. Its numbers are null if earlier columns determine it."""

    term: str
    """The column's name, such as `Intercept`, `log(x)` or `g[T.b]`."""
    estimate: float | None
    """The coefficient."""
    std_error: float | None
    """Its standard error."""
    statistic: float | None
    """The estimate over its standard error."""
    p_value: float | None
    """Two-sided, for a true value of zero."""
    conf_low: float | None
    """The lower end of the confidence interval."""
    conf_high: float | None
    """The upper end of the confidence interval."""
    ratio: OptionalNumber = None
    """Under a logit or log link, exp(estimate): an odds ratio, or a ratio of means or rates."""
    ratio_low: OptionalNumber = None
    """The lower end of its interval."""
    ratio_high: OptionalNumber = None
    """The upper end of its interval."""


class Convergence(Reply):
    """How an iterative fit ended."""

    converged: bool
    """Whether the fit settled."""
    iterations: int
    """The number of steps taken."""
    step_halvings: int
    """How often a step had to be shortened."""
    last_change: float | None
    """The relative size of the last step."""


class Problem(Reply):
    """An error, as in RFC 9457."""

    title: str
    """The HTTP status in words."""
    status: int
    """The HTTP status."""
    code: str
    """A stable name for the cause, for programs."""
    detail: str
    """The field, column or row at fault, and how to mend it."""
    field: str | None = None
    """The request's field at fault, if there is one."""


class Status(Reply):
    """All is well."""

    status: Literal["ok"]
    """Always `ok`: any other state is an error response."""
