"""POST /fit/ols"""

import math
from collections.abc import Iterator

from steadfit.data.formula.terms import read_formula
from steadfit.data.observations import observe
from steadfit.jobs.linear_model import LinearModel, fit_notices, fit_observations
from steadfit.jobs.parts import coefficient_records
from steadfit.stats.inference import coefficient_table, f_test
from steadfit.stats.linear.fit import scale_of
from steadfit_schemas.common import Coefficient, Notice
from steadfit_schemas.ols import OlsRequest, OlsResponse, OlsSummary


def fit_ols(request: OlsRequest) -> OlsResponse:
    formula = read_formula(request.formula, request.data, reserved=[request.weights])
    model = fit_observations(observe(request.data, formula, request.weights))
    return OlsResponse(
        warnings=list(summary_notices(model)),
        formula=formula.text,
        coefficients=coefficients(model, request.level),
        summary=summarise(model),
    )


def coefficients(model: LinearModel, level: float) -> list[Coefficient]:
    fit = model.fit
    root = fit.x.uncentre(fit.factor.root) * math.sqrt(fit.variance)
    table = coefficient_table(fit.x.uncentre(fit.coefficients), root, fit.factor.kept, fit.df_residual, level)
    return coefficient_records(model.data.coding, table)


def summarise(model: LinearModel) -> OlsSummary:
    fit, scale = model.fit, scale_of(model.fit)
    rank, df_model = fit.factor.rank, fit.factor.rank - fit.x.intercept
    overall = f_test(fit.ss_regression, df_model, fit.variance, fit.df_residual)
    return OlsSummary(
        n_obs=scale.n_obs,
        n_dropped=model.data.n_dropped,
        rank=rank,
        df_model=df_model,
        df_residual=fit.df_residual,
        sigma=math.sqrt(fit.variance),
        sigma_ml=math.sqrt(fit.ss_error / scale.n_obs),
        r_squared=scale.r_squared(fit.ss_error),
        adj_r_squared=scale.adj_r_squared(fit.ss_error, rank),
        f_statistic=overall.statistic,
        f_p_value=overall.p_value,
        ss_total=scale.ss_total,
        ss_regression=fit.ss_regression,
        ss_error=fit.ss_error,
        log_likelihood=scale.log_likelihood(fit.ss_error),
        aic=scale.aic(fit.ss_error, rank),
        bic=scale.bic(fit.ss_error, rank),
    )


def summary_notices(model: LinearModel) -> Iterator[Notice]:
    yield from fit_notices(model)
    if model.fit.factor.rank == model.fit.x.intercept:
        yield Notice(code="no_predictors", message="The model has no predictor to test, so its F test is null.")
