"""The report of /diagnostics."""

from collections.abc import Iterator, Sequence

from steadfit.models.fitted import Fitted
from steadfit.reports.columns import amounts, counts, cut_note, each, labels, largest, numbers, p_values, rounded
from steadfit.reports.routes.glm import family_facts
from steadfit.reports.routes.parts import MOST_ROWS, MOST_TERMS, WIDEST_MATRIX, rows_fact
from steadfit.reports.routes.residuals import influence_plots
from steadfit.reports.sections import Fact, Facts, Findings, Plots, ReportTable, Section
from steadfit.reports.wording import number
from steadfit.stats.diagnostics.influence import influence
from steadfit.stats.diagnostics.residuals import plotted_residuals
from steadfit_schemas.diagnostics import AssumptionTest, Collinearity, DiagnosticsRequest, DiagnosticsResponse

TITLE = "Checks of a model"
TESTS = {
    "shapiro_wilk": ("Shapiro-Wilk", "normality"),
    "jarque_bera": ("Jarque-Bera", "normality"),
    "breusch_pagan": ("Breusch-Pagan", "constant variance"),
    "white": ("White", "constant variance"),
    "durbin_watson": ("Durbin-Watson", "independence"),
    "breusch_godfrey": ("Breusch-Godfrey", "independence"),
    "reset": ("RESET", "linearity"),
    "bonferroni_outlier": ("Bonferroni", "no outlier"),
    "overdispersion": ("Pearson", "no overdispersion"),
    "excess_zeros": ("Zeros", "no excess of zeros"),
    "hosmer_lemeshow": ("Hosmer-Lemeshow", "calibration"),
}
FLAGS = ("outlier", "high_leverage", "influential")


def sections(request: DiagnosticsRequest, response: DiagnosticsResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    measures = influence(model.fit)
    unscaled = f"unscaled {number(response.condition_number)}"
    yield Facts(
        [
            *([] if model.kind.is_linear else family_facts(model)),
            rows_fact(response.n_obs, response.n_dropped),
            Fact("PRESS", number(response.press), "sum of squared leave-one-out errors"),
            Fact("Condition number", number(response.scaled_condition_number), unscaled),
        ]
    )
    yield Findings(response.findings, "The checks found nothing that needs attention.")
    yield Plots(list(influence_plots(model, measures, plotted_residuals(model.fit, measures))))
    yield _test_table(response.tests)
    yield _collinearity_table(response.collinearity)
    yield from _row_tables(response)


def _test_table(tests: Sequence[AssumptionTest]) -> ReportTable:
    columns = [
        labels("Test", (TESTS[test.name][0] for test in tests)),
        labels("Assumption", (TESTS[test.name][1] for test in tests)),
        numbers("Statistic", each(tests, "statistic")),
        counts("Df", each(tests, "df")),
        *p_values(each(tests, "p_value")),
    ]
    reasons = [f"{TESTS[test.name][0]}: {test.not_applicable}" for test in tests if test.not_applicable]
    return ReportTable("Tests of the assumptions", columns, " ".join(reasons))


def _collinearity_table(terms: Sequence[Collinearity]) -> ReportTable:
    shown = [terms[index] for index in sorted(largest(each(terms, "std_error_inflation"), MOST_TERMS))]
    columns = [
        labels("Term", each(shown, "term")),
        counts("Df", each(shown, "df")),
        numbers("GVIF", each(shown, "gvif")),
        numbers("Std. error inflation", each(shown, "std_error_inflation")),
    ]
    return ReportTable("Collinearity", columns, cut_note(len(shown), len(terms), "the most inflated"))


def _row_tables(response: DiagnosticsResponse) -> Iterator[ReportTable]:
    rows = response.observations
    top = largest(rows.cooks_distance, MOST_ROWS)
    numbering = labels("Row", rows.row[top])
    columns = [
        numbering,
        amounts("Fitted", rows.fitted[top]),
        amounts("Residual", rows.residual[top]),
        rounded("Studentized", rows.studentized_residual[top]),
        amounts("Leverage", rows.leverage[top]),
        amounts("Cook's D", rows.cooks_distance[top]),
        amounts("DFFITS", rows.dffits[top]),
        labels("Flags", (", ".join(flag for flag in FLAGS if getattr(rows, flag)[row]) for row in top)),
    ]
    yield ReportTable("Rows, by influence", columns, cut_note(len(top), len(rows.row), "the largest Cook's distances"))
    if response.dfbetas:
        moves = [amounts(term, values[top]) for term, values in list(response.dfbetas.items())[:WIDEST_MATRIX]]
        yield ReportTable(
            "DFBETAS", [numbering, *moves], cut_note(len(moves), len(response.dfbetas), "the first terms")
        )
