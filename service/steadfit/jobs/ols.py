"""POST /fit/ols"""

import math
from collections.abc import Iterator

import numpy as np

from steadfit.data.formula.terms import read_formula
from steadfit.data.levels import codes_of, levels_of, require_exact
from steadfit.data.observations import observe
from steadfit.errors import Refusal, quote_some
from steadfit.jobs import ols_tests
from steadfit.jobs.attachments import attach
from steadfit.jobs.linear_model import LinearModel, fit_notices, fit_observations
from steadfit.jobs.parts import cluster_notices, coefficient_records
from steadfit.jobs.plot_data import linear_residuals, simple_fit
from steadfit.jobs.portable_model import pack, reduce_fit
from steadfit.stats.inference import coefficient_table
from steadfit.stats.linear.covariance import Covariance, classical, clustered, heteroscedastic, overall_test
from steadfit.stats.linear.fit import scale_of
from steadfit_schemas.common import Coefficient, Notice
from steadfit_schemas.ols import CovarianceMatrix, OlsRequest, OlsResponse, OlsSummary


def fit_ols(request: OlsRequest) -> OlsResponse:
    reserved = [request.weights, request.cluster]
    formula = read_formula(request.formula, request.data, reserved)
    text = request.reduced_formula
    reduced = None if text is None else read_formula(text, request.data, reserved, "reduced_formula")
    also = [request.cluster, *(reduced.columns if reduced else ())]
    model = fit_observations(observe(request.data, formula, request.weights, also))
    covariance = _covariance(request, model)
    response = OlsResponse(
        warnings=list(summary_notices(model)),
        formula=formula.text,
        covariance=request.covariance,
        coefficients=coefficients(model, request.level, covariance),
        summary=summarise(model, covariance),
        anova=ols_tests.anova(model, request.anova_type, lambda other: _covariance(request, other)),
        reduced_test=ols_tests.reduced_test(model, reduced, covariance),
        hypotheses=ols_tests.hypotheses(model, request.hypotheses, covariance) or None,
        confidence_region=ols_tests.region(model, request.confidence_region, covariance, request.level),
        comparisons=ols_tests.comparisons(model, request.compare, covariance, request.level),
        covariance_matrix=_covariance_matrix(model, covariance) if "covariance_matrix" in request.include else None,
        model=pack(reduce_fit(model, covariance, request.weights)) if "model" in request.include else None,
    )
    attach(linear_residuals, model)
    attach(simple_fit, model, covariance, request.level)
    if model.fit.ss_error > 0:  # else one warning already explains every null
        response.warnings.extend(_test_notices(response, covariance))
    return response


def coefficients(model: LinearModel, level: float, covariance: Covariance | None = None) -> list[Coefficient]:
    fit, covariance = model.fit, covariance or classical(model.fit)
    root = covariance.root_of(fit.x.uncentre(fit.factor.root))
    table = coefficient_table(fit.x.uncentre(fit.coefficients), root, fit.factor.kept, covariance.df, level)
    return coefficient_records(model.data.coding, table)


def summarise(model: LinearModel, covariance: Covariance | None = None) -> OlsSummary:
    fit, scale, rank = model.fit, scale_of(model.fit), model.fit.factor.rank
    overall = overall_test(fit, covariance or classical(fit))
    return OlsSummary(
        n_obs=scale.n_obs,
        n_dropped=model.data.n_dropped,
        rank=rank,
        df_model=overall.df1,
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


def _covariance(request: OlsRequest, model: LinearModel) -> Covariance:
    fit, table, kind = model.fit, model.data.table, request.covariance
    if kind == "classical" or fit.df_residual == 0:
        return classical(fit)
    if kind == "cluster":
        name = str(request.cluster)
        column = table.column(name)
        require_exact(column, name, table)
        levels = levels_of(column)
        if len(levels) < 2:
            raise Refusal("single_level", f"{table.describe(name)} has one value, and `cluster` needs at least two.")
        return clustered(fit, codes_of(column, levels), len(levels))
    leverage = fit.leverage() if kind in ("HC2", "HC3") else None
    if leverage is not None and (leverage == 1).any():
        complaint = f"is fitted with leverage 1, where the `covariance` {kind} is 0/0. Merge rare levels, or use HC1."
        table.refuse_rows(leverage == 1, "leverage_one", model.formula.response.label, complaint)
    return heteroscedastic(fit, kind, leverage)


def _covariance_matrix(model: LinearModel, covariance: Covariance) -> CovarianceMatrix:
    factor = model.fit.factor
    root = covariance.root_of(model.fit.x.uncentre(factor.root))
    values = np.where(np.outer(factor.kept, factor.kept), root @ root.T, np.nan)
    return CovarianceMatrix(terms=model.data.coding.names, values=list(values))


def _test_notices(response: OlsResponse, covariance: Covariance) -> Iterator[Notice]:
    if response.covariance == "cluster":
        yield from cluster_notices(covariance.df + 1)
    tests = [*(response.hypotheses or ()), *([response.reduced_test] if response.reduced_test else ())]
    statistics = [test.statistic for test in tests] + [response.summary.f_statistic] * bool(response.summary.df_model)
    if any(math.isnan(statistic or 0.0) for statistic in statistics):
        yield Notice(
            code="singular_covariance",
            message="A joint test is null: the robust covariance gives some of its directions no variance, as when "
            "there are fewer clusters than coefficients. Test fewer coefficients at once.",
        )
    errors = [(row.term, row.std_error) for row in response.coefficients]
    errors += [(row.contrast, row.std_error) for row in response.comparisons or ()]
    if certain := [name for name, std_error in errors if std_error == 0]:
        yield Notice(
            code="zero_std_error",
            message=f"The robust covariance gives {quote_some(certain)} no variance, so their tests are null and their "
            "intervals mean nothing. Each rests on single rows or single clusters, or on rows that are fitted "
            "exactly. Merge rare levels, or use the classical `covariance`.",
        )
    yield from ols_tests.null_notices(response)
