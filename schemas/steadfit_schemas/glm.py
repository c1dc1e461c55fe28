"""POST /fit/glm"""

from typing import Self

from pydantic import model_validator

from steadfit_schemas import common
from steadfit_schemas.base import Label, OptionalNumber, Tuning, conflict
from steadfit_schemas.common import Convergence, WithResponse
from steadfit_schemas.inference import FitRequest, FitResponse


class GlmRequest(FitRequest, WithResponse):
    """A generalised linear model to fit, by maximum likelihood or robustly."""

    robust: bool = False
    """Use Cantoni and Ronchetti's fit, which bounds the influence of each response."""
    c: Tuning = 1.345
    """Where the robust fit clips residuals, in standard deviations."""

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        self.only_if(self.robust, "when `robust` is true", "c")
        if self.robust and self.family in ("quasibinomial", "negative_binomial"):
            raise conflict(
                f"The `family` {self.family} has no robust fit. Remove `robust`; counts can use quasipoisson."
            )
        if self.robust and (self.covariance != "classical" or self.anova_type == 1):
            raise conflict("A robust fit has its own covariance and Wald tests. Remove `covariance` or `anova_type` 1.")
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
    """1 for binomial, poisson and negative_binomial. Otherwise Pearson's estimate, or the robust one."""
    pearson_dispersion: float | None
    """The sum of the squared Pearson residuals over `df_residual`, in any family."""
    theta: OptionalNumber = None
    """The negative binomial's, whose variance is mu + mu² / theta. Null if the counts are not overdispersed."""
    log_likelihood: float | None
    """The log-likelihood at its maximum; null for a robust fit or a quasi family."""
    aic: float | None
    """Akaike's criterion, which counts an estimated dispersion or theta."""
    bic: float | None
    """Schwarz's criterion, likewise."""
    n_downweighted: int | None = None
    """For a robust fit, the rows whose residual was clipped."""


class GlmResponse(FitResponse):
    """A fitted generalised linear model."""

    family: common.FamilyName
    """The response's distribution."""
    link: common.LinkName
    """The link that was used."""
    event: Label | bool | None = None
    """For a binomial response, the value whose probability is modelled."""
    summary: GlmSummary
