"""The sections that the reports of /fit/ols and /fit/glm share."""

import math
from collections.abc import Iterator, Sequence

from steadfit.models.fitted import Fitted
from steadfit.reports.columns import counts, cut_note, each, labels, numbers, p_values, rounded
from steadfit.reports.marks import Line, Points
from steadfit.reports.parts.common import MOST_TERMS, WIDEST_MATRIX, coefficient_tables, interval_names, wald_tables
from steadfit.reports.sections import Plot, ReportColumn, ReportTable
from steadfit.reports.wording import level_of, number
from steadfit_schemas import inference


def test_tables(request: inference.FitRequest, response: inference.FitResponse, model: Fitted) -> Iterator[ReportTable]:
    """The coefficients, and each optional part of the reply."""
    statistic = "Chi-square" if model.covariance.df == math.inf else "F"
    yield from coefficient_tables(response.coefficients, request.level, model.data.coding)
    if response.anova:
        yield _anova_table(response.anova, request.anova_type, statistic, linear=model.kind.is_linear)
    tests: list[tuple[str, inference.FTest]] = [(test.hypothesis, test) for test in response.hypotheses or ()]
    if response.reduced_test:
        tests.insert(0, (f"Reduced model: {request.reduced_formula}", response.reduced_test))
    yield _test_table(tests, statistic)
    yield _means_table(response.means or [], request.level)
    yield from wald_tables("Tukey's comparisons", "contrast", response.comparisons or [], request.level)
    if response.covariance_matrix:
        yield _covariance_table(response.covariance_matrix)
    if response.confidence_region:
        yield _region_table(response.confidence_region, request.level)


def _means_table(means: Sequence[inference.AdjustedMean], level: float) -> ReportTable:
    names = ("Estimate", "Std. error", *interval_names(level))
    fields = zip(names, ("estimate", "std_error", "conf_low", "conf_high"), strict=True)
    columns = [labels("Level", each(means, "level")), *(numbers(name, each(means, field)) for name, field in fields)]
    return ReportTable("Adjusted means", columns)


def _anova_table(rows: Sequence[inference.AnovaRow], kind: int | None, statistic: str, *, linear: bool) -> ReportTable:
    *terms, residuals = rows
    tested = terms[:MOST_TERMS]
    shown = [*tested, residuals]
    tests = [rounded(statistic, each(tested, "statistic")), *p_values(each(tested, "p_value"))]
    columns = [
        labels("Term", each(shown, "term")),
        counts("Df", each(shown, "df")),
        numbers("Sum sq" if linear else "Deviance", each(shown, "sum_sq")),
        *[numbers("Mean sq", each(shown, "mean_sq"))] * linear,
        *(ReportColumn(column.name, [*column.cells, ""], column.numeric) for column in tests),
    ]
    title = f"Analysis of {'variance' if linear else 'deviance'}, type {kind}"
    return ReportTable(title, columns, cut_note(len(tested), len(terms), "the first"))


def _test_table(named: Sequence[tuple[str, inference.FTest]], statistic: str) -> ReportTable:
    tests = [test for _, test in named]
    columns = [
        labels("Hypothesis", (name for name, _ in named)),
        rounded(statistic, each(tests, "statistic")),
        counts("Df", each(tests, "df1")),
        *[counts("Residual df", each(tests, "df2"))] * (statistic == "F"),
        *p_values(each(tests, "p_value")),
    ]
    return ReportTable("Joint tests", columns)


def _covariance_table(matrix: inference.CovarianceMatrix) -> ReportTable:
    terms = matrix.terms[:WIDEST_MATRIX]
    columns = [numbers(term, row[:WIDEST_MATRIX]) for term, row in zip(terms, matrix.values, strict=False)]
    note = cut_note(len(terms), len(matrix.terms), "the first")
    return ReportTable("Covariance of the coefficients", [labels("Term", terms), *columns], note)


def _region_table(region: inference.ConfidenceRegion, level: float) -> ReportTable:
    note = f"Semi-axes {' and '.join(map(number, region.semi_axes))}, at an angle of {number(region.angle)} radians."
    columns = [labels("Term", region.terms), numbers("Centre", region.center)]
    return ReportTable(f"Joint {level_of(level)} confidence region", columns, note)


def region_plots(region: inference.ConfidenceRegion | None, level: float) -> Iterator[Plot]:
    """The joint confidence ellipse, if it was asked for."""
    if region is None:
        return
    yield Plot(
        "Confidence ellipse",
        f"The pairs of coefficients that the data allow, at the {level_of(level)} level.",
        region.terms[0],
        region.terms[1],
        [
            Line(each(region.boundary, "x"), each(region.boundary, "y"), "Joint region"),
            Points(region.center[:1], region.center[1:], "Estimate", "accent"),
        ],
    )
