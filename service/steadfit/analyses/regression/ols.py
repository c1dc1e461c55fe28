"""POST /fit/ols"""

import math
from collections.abc import Iterator

from steadfit.analyses.notices import fit_notices
from steadfit.analyses.regression.fits import fit_request, reply_fields
from steadfit.analyses.result import Result
from steadfit.limits import Limits
from steadfit.models.fitted import LINEAR, Fitted
from steadfit.stats.linear.covariance import overall_test
from steadfit.stats.linear.fit import criteria_of
from steadfit_schemas.common import Notice
from steadfit_schemas.ols import OlsRequest, OlsResponse, OlsSummary


def analyse(request: OlsRequest, limits: Limits) -> Result[OlsResponse, Fitted]:
    """Fit a linear model by least squares, with the tests that the request asks for."""
    model, reduced = fit_request(request, LINEAR, limits)
    summary = summarise(model)
    untested = summary.df_model > 0 and math.isnan(summary.f_statistic or 0.0)
    fields = reply_fields(request, model, reduced, limits, list(summary_notices(model)), overall_is_null=untested)
    return Result(OlsResponse(summary=summary, **fields), model)


def summarise(model: Fitted) -> OlsSummary:
    """A linear model as a whole. R: `summary.lm`, `logLik`, `AIC` and `BIC`."""
    fit, criteria, rank = model.least_squares, criteria_of(model.least_squares), model.least_squares.qr.rank
    overall = overall_test(fit, model.covariance)
    return OlsSummary(
        n_obs=criteria.n_obs,
        n_dropped=model.data.n_dropped,
        rank=rank,
        df_model=overall.df1,
        df_residual=fit.df_residual,
        sigma=model.covariance.sigma,
        sigma_ml=criteria.sigma_ml(fit.ss_error),
        r_squared=criteria.r_squared(fit.ss_error),
        adj_r_squared=criteria.adj_r_squared(fit.ss_error, rank),
        f_statistic=overall.statistic,
        f_p_value=overall.p_value,
        ss_total=criteria.ss_total,
        ss_regression=fit.ss_regression,
        ss_error=fit.ss_error,
        log_likelihood=criteria.log_likelihood(fit.ss_error),
        aic=criteria.information("aic", fit.ss_error, rank),
        bic=criteria.information("bic", fit.ss_error, rank),
    )


def summary_notices(model: Fitted) -> Iterator[Notice]:
    """The warnings that explain the nulls of `summarise`."""
    yield from fit_notices(model)
    if model.least_squares.qr.rank == model.least_squares.x.intercept:
        yield Notice(code="no_predictors", message="The model has no predictor to test, so its F test is null.")
