"""POST /fit/ols"""

import math
from collections.abc import Iterator
from dataclasses import replace

from steadfit.analyses.notices import cluster_notices, linear_notices
from steadfit.analyses.records import coefficient_records
from steadfit.analyses.regression import ols_tests
from steadfit.analyses.result import Result
from steadfit.data.coding import Coding
from steadfit.data.formula.terms import read_formula
from steadfit.data.levels import cluster_codes
from steadfit.data.observations import observe
from steadfit.errors import quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model, refit
from steadfit.models.portable import pack, reduce_fit
from steadfit.stats.glm.covariance import wald_tests
from steadfit.stats.linear.covariance import Covariance, clustered, covariance_matrix, heteroscedastic, overall_test
from steadfit.stats.linear.fit import scale_of
from steadfit_schemas.common import Coefficient, Notice
from steadfit_schemas.ols import CovarianceMatrix, OlsRequest, OlsResponse, OlsSummary


def analyse(request: OlsRequest, limits: Limits) -> Result[OlsResponse, Fitted]:
    """Fit a linear model by least squares, with the tests that the request asks for."""
    formula = read_formula(request.formula, request.data, request.reserved)
    text = request.reduced_formula
    reduced = None if text is None else read_formula(text, request.data, request.reserved, "reduced_formula")
    also = [request.cluster, *(reduced.columns if reduced else ())]
    model = _with_covariance(request, fit_model(observe(request.data, formula, request.weights, limits, also)))

    def recoded(coding: Coding) -> Fitted:
        return _with_covariance(request, refit(model, coding, limits))

    response = OlsResponse(
        warnings=list(summary_notices(model)),
        formula=formula.text,
        covariance=request.covariance,
        coefficients=coefficients(model, request.level),
        summary=summarise(model),
        anova=ols_tests.anova(model, request.anova_type, recoded) if request.anova_type else None,
        reduced_test=ols_tests.reduced_test(model, reduced, limits) if reduced else None,
        hypotheses=ols_tests.hypotheses(model, request.hypotheses) or None,
        confidence_region=ols_tests.region(model, pair, request.level) if (pair := request.confidence_region) else None,
        comparisons=None if request.compare is None else ols_tests.comparisons(model, request.compare, request.level),
        covariance_matrix=_covariance_matrix(model) if "covariance_matrix" in request.include else None,
        model=pack(reduce_fit(model)) if "model" in request.include else None,
    )
    # After an exact fit, one warning already explains every null.
    if model.least_squares.ss_error > 0 and (more := list(_test_notices(response, model.covariance))):
        response = response.model_copy(update={"warnings": response.warnings + more})
    return Result(response, model)


def coefficients(model: Fitted, level: float) -> list[Coefficient]:
    """The table of any fitted model's coefficients."""
    return coefficient_records(model.data.coding, wald_tests(model.fit, model.covariance, level))


def summarise(model: Fitted) -> OlsSummary:
    """A linear model as a whole. R: `summary.lm`, `logLik`, `AIC` and `BIC`."""
    fit, scale, rank = model.least_squares, scale_of(model.least_squares), model.least_squares.qr.rank
    overall = overall_test(fit, model.covariance)
    return OlsSummary(
        n_obs=scale.n_obs,
        n_dropped=model.data.n_dropped,
        rank=rank,
        df_model=overall.df1,
        df_residual=fit.df_residual,
        sigma=model.covariance.sigma,
        sigma_ml=scale.sigma_ml(fit.ss_error),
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


def summary_notices(model: Fitted) -> Iterator[Notice]:
    """The warnings that explain the nulls of `summarise`."""
    yield from linear_notices(model)
    if model.least_squares.qr.rank == model.least_squares.x.intercept:
        yield Notice(code="no_predictors", message="The model has no predictor to test, so its F test is null.")


def _with_covariance(request: OlsRequest, model: Fitted) -> Fitted:
    fit, table, kind = model.least_squares, model.data.table, request.covariance
    if kind == "classical" or fit.df_residual == 0:
        return model
    if kind == "cluster":
        return replace(model, covariance=clustered(fit, cluster_codes(table, str(request.cluster))))
    leverage = fit.leverage() if kind in ("HC2", "HC3") else None
    if leverage is not None and (leverage == 1).any():
        complaint = f"is fitted with leverage 1, where the `covariance` {kind} is 0/0. Merge rare levels, or use HC1."
        table.refuse_rows(leverage == 1, "leverage_one", model.formula.response.label, complaint)
    return replace(model, covariance=heteroscedastic(fit, kind, leverage))


def _covariance_matrix(model: Fitted) -> CovarianceMatrix:
    values = covariance_matrix(model.least_squares, model.covariance)
    return CovarianceMatrix(terms=model.data.coding.names, values=list(values))


def _test_notices(response: OlsResponse, covariance: Covariance) -> Iterator[Notice]:
    if response.covariance == "cluster":
        yield from cluster_notices(int(covariance.df) + 1)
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
