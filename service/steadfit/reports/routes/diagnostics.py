"""The report of /diagnostics."""

from collections.abc import Iterator, Sequence

import numpy as np

from steadfit.analyses.regression.diagnostics import Diagnosed
from steadfit.analyses.regression.findings import LARGE_COOKS_DISTANCE, SIGNIFICANT, TEST_NAMES
from steadfit.reports.columns import amounts, counts, cut_note, each, labels, largest, notes, numbers, p_values, rounded
from steadfit.reports.parts.common import MOST_ROWS, MOST_TERMS, ROW, WIDEST_MATRIX, rows_fact
from steadfit.reports.parts.residuals import influence_plots, residual_kind
from steadfit.reports.parts.summaries import family_facts
from steadfit.reports.sections import Fact, Facts, Findings, Plots, ReportTable, Section
from steadfit.reports.wording import number
from steadfit.stats.diagnostics.residuals import plotted_residuals
from steadfit_schemas.diagnostics import AssumptionTest, Collinearity, DiagnosticsRequest, DiagnosticsResponse

TITLE = "Checks of a model"
ASSUMPTIONS = {
    **dict.fromkeys(["shapiro_wilk", "jarque_bera"], "normality"),
    **dict.fromkeys(["breusch_pagan", "white"], "constant variance"),
    **dict.fromkeys(["durbin_watson", "breusch_godfrey"], "independence"),
    "reset": "linearity",
    "bonferroni_outlier": "no outlier",
    "overdispersion": "no overdispersion",
    "excess_zeros": "no excess of zeros",
    "hosmer_lemeshow": "calibration",
}
SCREENS = {"outlier": "residual", "high_leverage": "leverage", "influential": "Cook's D"}
NO_FINDINGS = (
    f"No assumption fails its test at {SIGNIFICANT} by enough to matter, no row lies further out than chance explains, "
    f"and none has a Cook's distance over {LARGE_COOKS_DISTANCE}. The table of rows marks some by looser screens, as "
    "for any data."
)
ABOUT_SCREENS = (
    "The screens are a studentized residual over 2, leverage over twice its mean, and Cook's D over 4/n. "
    "The findings say which rows matter."
)


def sections(request: DiagnosticsRequest, response: DiagnosticsResponse, fit: Diagnosed) -> Iterator[Section]:
    """The report's parts, in order."""
    model, measures = fit.model, fit.measures
    unscaled = f"unscaled {number(response.condition_number)}"
    yield Facts(
        [
            *([] if model.kind.is_linear else family_facts(model)),
            rows_fact(response.n_obs, response.n_dropped),
            Fact("PRESS", number(response.press), "sum of squared leave-one-out errors"),
            Fact("Condition number", number(response.scaled_condition_number), unscaled),
        ]
    )
    yield Findings(response.findings, NO_FINDINGS)
    yield Plots(list(influence_plots(model, measures, plotted_residuals(model.fit, measures))))
    yield _test_table(response.tests)
    yield _collinearity_table(response.collinearity)
    yield from _row_tables(response, residual_kind(model))


def _test_table(tests: Sequence[AssumptionTest]) -> ReportTable:
    columns = [
        labels("Test", (TEST_NAMES[test.name] for test in tests)),
        labels("Assumption", (ASSUMPTIONS[test.name] for test in tests)),
        numbers("Statistic", each(tests, "statistic")),
        counts("Df", each(tests, "df")),
        p_values(each(tests, "p_value"))[0],  # stars at 0.05 would say more than the findings do
    ]
    reasons = [f"{TEST_NAMES[test.name]}: {test.not_applicable}" for test in tests if test.not_applicable]
    return ReportTable("Tests of the assumptions", columns, notes(*reasons))


def _collinearity_table(terms: Sequence[Collinearity]) -> ReportTable:
    shown = [terms[index] for index in sorted(largest(each(terms, "std_error_inflation"), MOST_TERMS))]
    columns = [
        labels("Term", each(shown, "term")),
        counts("Df", each(shown, "df")),
        numbers("GVIF", each(shown, "gvif")),
        numbers("Std. error inflation", each(shown, "std_error_inflation")),
    ]
    return ReportTable("Collinearity", columns, cut_note(len(shown), len(terms), "the most inflated"))


def _row_tables(response: DiagnosticsResponse, kind: str) -> Iterator[ReportTable]:
    rows = response.observations
    top = largest(np.where(rows.leverage == 1, 1e300, rows.cooks_distance), MOST_ROWS)  # those have no distance
    numbering = labels(ROW, rows.row[top])
    columns = [
        numbering,
        amounts("Fitted", rows.fitted[top]),
        amounts("Residual", rows.residual[top]),
        *[amounts(kind, rows.deviance_residual[top])] * (kind != "Residual"),
        rounded("Studentized", rows.studentized_residual[top]),
        amounts("Leverage", rows.leverage[top]),
        amounts("Cook's D", rows.cooks_distance[top]),
        amounts("DFFITS", rows.dffits[top]),
        labels(
            "Over the screen for",
            (", ".join(name for flag, name in SCREENS.items() if getattr(rows, flag)[row]) for row in top),
        ),
    ]
    cut = cut_note(len(top), len(rows.row), "any of leverage 1, then the largest Cook's distances")
    yield ReportTable("Rows, by influence", columns, notes(ABOUT_SCREENS, cut))
    if response.dfbetas:
        moves = [amounts(term, values[top]) for term, values in list(response.dfbetas.items())[:WIDEST_MATRIX]]
        cut = cut_note(len(moves), len(response.dfbetas), "the first terms")
        yield ReportTable("DFBETAS", [numbering, *moves], cut)
