"""POST /fit/glm"""

from typing import Annotated, Self

from pydantic import model_validator

from steadfit_schemas import common
from steadfit_schemas.base import ColumnName, Label, Role, Tuning
from steadfit_schemas.common import Coefficient, Convergence, ModelResponse, RegressionRequest, WithFamily, WithLevel


class GlmRequest(WithLevel, WithFamily, RegressionRequest):
    """A generalised linear model to fit, by maximum likelihood or robustly."""

    weights: Annotated[ColumnName | None, Role.RESERVED] = None
    """A column of precision weights; for a binomial proportion, its number of trials."""
    robust: bool = False
    """Use Cantoni and Ronchetti's fit, which bounds the influence of each response."""
    c: Tuning = 1.345
    """Where the robust fit clips residuals, in standard deviations."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.only_if(self.robust, "when `robust` is true", "c")
        return self


class GlmSummary(Convergence):
    """The fit as a whole."""

    n_obs: int
    """The rows fitted."""
    n_dropped: int
    """The rows dropped for a missing value."""
    rank: int
    """The number of coefficients that are not aliased."""
    df_residual: int
    """`n_obs` less the rank."""
    deviance: float | None
    """The deviance at the fitted means."""
    null_deviance: float | None
    """The deviance with the intercept and offset alone."""
    dispersion: float | None
    """1 for binomial and poisson. Otherwise Pearson's estimate, or the robust one."""
    log_likelihood: float | None
    """The log-likelihood at its maximum; null for a robust fit."""
    aic: float | None
    """Akaike's criterion; null for a robust fit."""
    n_downweighted: int | None = None
    """For a robust fit, the rows whose residual was clipped."""


class GlmResponse(ModelResponse):
    """A fitted generalised linear model."""

    family: common.FamilyName
    """The response's distribution."""
    link: common.LinkName
    """The link that was used."""
    event: Label | bool | None = None
    """For a binomial response, the value whose probability is modelled."""
    coefficients: list[Coefficient]
    """One record per column of the model, with Wald tests."""
    summary: GlmSummary
