"""The report of /select."""

from collections.abc import Iterator, Sequence

from steadfit.models.fitted import Fitted
from steadfit.reports.columns import counts, cut_note, each, labels, numbers, p_values, rounded
from steadfit.reports.marks import Line, Points
from steadfit.reports.routes import glm, ols
from steadfit.reports.routes.intervals import MOST_NAMED
from steadfit.reports.routes.parts import MOST_TERMS, coefficient_tables
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportColumn, ReportTable, Section
from steadfit_schemas.glm import GlmSummary
from steadfit_schemas.selection import BestSubset, SelectionStep, SelectRequest, SelectResponse

TITLE = "Model selection"
CRITERIA = {
    "aic": "AIC",
    "bic": "BIC",
    "cp": "Cp",
    "adj_r_squared": "Adj. R-squared",
    "r_squared": "R-squared",
    "f_test": "F test's p-value",
}
DECIMALS = {"aic": 2, "bic": 2, "cp": 2, "adj_r_squared": 4, "r_squared": 4}
SIGNS = {"add": "+", "remove": "-"}


def sections(request: SelectRequest, response: SelectResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    criterion = "Q" * model.kind.family.is_quasi + CRITERIA[request.criterion]
    proof = {None: "", True: ", proven best", False: ", not proven best"}[response.proven_optimal]
    yield Facts([Fact("Selected", response.selected.formula, f"{request.method} search by {criterion}{proof}")])
    summary = response.summary
    yield Facts(glm.summary_facts(summary, model) if isinstance(summary, GlmSummary) else ols.summary_facts(summary))
    if subsets := response.best_by_size:
        chosen = [subset for subset in subsets if subset.terms == response.selected.terms]
        measures = dict.fromkeys([request.criterion, "r_squared"])
        yield Plots([_size_plot(subsets, chosen, measure) for measure in measures])
        yield _subset_table(subsets, chosen)
    if steps := response.steps:
        yield Plots(_path_plots(steps, len(response.selected.terms), criterion))
        yield _step_table(steps, criterion, "F" if model.kind.family.free_dispersion else "Chi-square")
    yield from coefficient_tables(response.coefficients, request.level)


def _size_plot(subsets: Sequence[BestSubset], chosen: Sequence[BestSubset], measure: str) -> Plot:
    best = list({subset.size: subset for subset in reversed(subsets)}.values())
    marks = [
        Points(each(subsets, "size"), each(subsets, measure), tone="muted"),
        Points(each(chosen, "size"), each(chosen, measure), "Selected", "accent"),
    ]
    line = Line(each(best, "size"), each(best, measure), "Best of each size")
    name = CRITERIA[measure]
    return Plot(f"{name} by size", "Each point is a subset.", "Number of terms", name, [line, *marks], whole_x=True)


def _path_plots(steps: Sequence[SelectionStep], final_size: int, criterion: str) -> list[Plot]:
    values, order = each(steps, "criterion_value"), range(len(steps))
    sizes = [final_size]
    for step in reversed(steps[1:]):
        sizes.insert(0, sizes[0] + (-1 if step.action == "add" else 1))
    moves = [f"{SIGNS[step.action]} {step.term}" for step in steps] if len(steps) <= MOST_NAMED else []
    return [
        Plot(
            "Selection path",
            "The criterion after each move, in order. A plus adds a term, and a minus removes one.",
            criterion,
            "Move",
            [Line(values, order), Points(values, order)],
            moves,
        ),
        Plot(
            f"{criterion} by size",
            "The models that the search passed through.",
            "Number of terms",
            criterion,
            [Line(sizes, values), Points(sizes, values), Points(sizes[-1:], values[-1:], "Selected", "accent")],
            whole_x=True,
        ),
    ]


def _subset_table(subsets: Sequence[BestSubset], chosen: Sequence[BestSubset]) -> ReportTable:
    shown = subsets[:MOST_TERMS]
    columns = [
        counts("Size", each(shown, "size")),
        *(rounded(CRITERIA[field], each(shown, field), decimals) for field, decimals in DECIMALS.items()),
        labels("", ("selected" if subset in chosen else "" for subset in shown)),
        ReportColumn("Terms", [" + ".join(subset.terms) or "(none)" for subset in shown], numeric=False),
    ]
    return ReportTable("Best subsets", columns, cut_note(len(shown), len(subsets), "the smallest"))


def _step_table(steps: Sequence[SelectionStep], criterion: str, statistic: str) -> ReportTable:
    shown = steps[:MOST_TERMS]
    columns = [
        labels("Move", each(shown, "action")),
        labels("Term", each(shown, "term")),
        numbers(criterion, each(shown, "criterion_value")),
        rounded(statistic, each(shown, "statistic")),
        *p_values(each(shown, "p_value")),
    ]
    return ReportTable("Steps", columns, cut_note(len(shown), len(steps), "the first"))
