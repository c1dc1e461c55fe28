"""The report of /fit/ols."""

from collections.abc import Iterator, Sequence

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.models.fitted import Fitted
from steadfit.models.portable import reduce_fit
from steadfit.reports.columns import counts, cut_note, each, labels, numbers, p_values, rounded
from steadfit.reports.marks import Line, Points
from steadfit.reports.routes.parts import MOST_TERMS, WIDEST_MATRIX, coefficient_table, rows_fact, wald_table
from steadfit.reports.routes.prediction import band_plots
from steadfit.reports.routes.residuals import linear_plots, quartile_table
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import level_of, number, p_value
from steadfit.stats.diagnostics.influence import influence
from steadfit.stats.diagnostics.residuals import weighted_residuals
from steadfit_schemas import ols

TITLE = "Linear model"


def sections(request: ols.OlsRequest, response: ols.OlsResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    measures = influence(model.least_squares)
    residuals = weighted_residuals(model.fit, measures)
    robust = [] if response.covariance == "classical" else [Fact("Covariance", response.covariance)]
    yield Facts([*summary_facts(response.summary), *robust])
    yield quartile_table("Residuals" if request.weights is None else "Weighted residuals", residuals)
    yield coefficient_table(response.coefficients, request.level)
    if response.anova:
        yield _anova_table(response.anova, request.anova_type)
    tests: list[tuple[str, ols.FTest]] = [(test.hypothesis, test) for test in response.hypotheses or ()]
    if response.reduced_test:
        tests.insert(0, (f"Reduced model: {request.reduced_formula}", response.reduced_test))
    yield _test_table(tests)
    yield wald_table("Tukey's comparisons", "contrast", response.comparisons or [], request.level)
    if response.covariance_matrix:
        yield _covariance_table(response.covariance_matrix)
    plots: list[Plot] = []
    if request.weights is None and len(model.formula.predictor_columns) == 1:
        plots += band_plots(Scoring(reduce_fit(model), model, model.data.table, np.ones(1)), request.level)
    if region := response.confidence_region:
        yield _region_table(region, request.level)
        plots.append(_region_plot(region, request.level))
    yield Plots([*linear_plots(model, measures, residuals), *plots])


def summary_facts(summary: ols.OlsSummary) -> list[Fact]:
    """A linear model's headline figures."""
    return [
        Fact("R-squared", number(summary.r_squared), f"adjusted {number(summary.adj_r_squared)}"),
        Fact("Residual std. error", number(summary.sigma), f"on {summary.df_residual:,} df"),
        Fact(
            "F statistic", number(summary.f_statistic), f"{summary.df_model:,} df, p-value {p_value(summary.f_p_value)}"
        ),
        Fact("AIC", number(summary.aic), f"BIC {number(summary.bic)}"),
        rows_fact(summary.n_obs, summary.n_dropped),
    ]


def _anova_table(rows: Sequence[ols.AnovaRow], kind: int | None) -> ReportTable:
    *terms, residuals = rows
    tested = terms[:MOST_TERMS]
    shown = [*tested, residuals]
    tests = [rounded("F", each(tested, "statistic")), *p_values(each(tested, "p_value"))]
    columns = [
        labels("Term", each(shown, "term")),
        counts("Df", each(shown, "df")),
        numbers("Sum sq", each(shown, "sum_sq")),
        numbers("Mean sq", each(shown, "mean_sq")),
        *(ReportColumn(column.name, [*column.cells, ""], column.numeric) for column in tests),
    ]
    return ReportTable(f"Analysis of variance, type {kind}", columns, cut_note(len(tested), len(terms), "the first"))


def _test_table(named: Sequence[tuple[str, ols.FTest]]) -> ReportTable:
    tests = [test for _, test in named]
    columns = [
        labels("Hypothesis", (name for name, _ in named)),
        rounded("F", each(tests, "statistic")),
        counts("Df", each(tests, "df1")),
        counts("Residual df", each(tests, "df2")),
        *p_values(each(tests, "p_value")),
    ]
    return ReportTable("Joint tests", columns)


def _covariance_table(matrix: ols.CovarianceMatrix) -> ReportTable:
    terms = matrix.terms[:WIDEST_MATRIX]
    columns = [numbers(term, row[:WIDEST_MATRIX]) for term, row in zip(terms, matrix.values, strict=False)]
    note = cut_note(len(terms), len(matrix.terms), "the first")
    return ReportTable("Covariance of the coefficients", [labels("Term", terms), *columns], note)


def _region_table(region: ols.ConfidenceRegion, level: float) -> ReportTable:
    note = f"Semi-axes {' and '.join(map(number, region.semi_axes))}, at an angle of {number(region.angle)} radians."
    columns = [labels("Term", region.terms), numbers("Centre", region.center)]
    return ReportTable(f"Joint {level_of(level)} confidence region", columns, note)


def _region_plot(region: ols.ConfidenceRegion, level: float) -> Plot:
    return Plot(
        "Confidence ellipse",
        f"The pairs of coefficients that the data allow, at the {level_of(level)} level.",
        region.terms[0],
        region.terms[1],
        [
            Line(each(region.boundary, "x"), each(region.boundary, "y"), "Joint region"),
            Points(region.center[:1], region.center[1:], "Estimate", "accent"),
        ],
    )
