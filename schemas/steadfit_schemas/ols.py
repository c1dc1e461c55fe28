"""POST /fit/ols"""

from steadfit_schemas.base import Reply
from steadfit_schemas.inference import FitRequest, FitResponse


class OlsRequest(FitRequest):
    """A linear model to fit by least squares."""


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


class OlsResponse(FitResponse):
    """A fitted linear model."""

    summary: OlsSummary
