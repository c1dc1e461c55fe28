"""The report of /select."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from steadfit.analyses.notices import count
from steadfit.analyses.regression.selection import Chosen
from steadfit.reports.columns import counts, cut_note, each, labels, p_values, rounded
from steadfit.reports.marks import Line, Points
from steadfit.reports.parts.common import MOST_TERMS, coefficient_tables
from steadfit.reports.parts.intervals import MOST_NAMED
from steadfit.reports.parts.summaries import glm_facts, linear_facts
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import aligned, fixed, is_known
from steadfit_schemas.glm import GlmSummary
from steadfit_schemas.selection import BestSubset, SelectedModel, SelectionStep, SelectRequest, SelectResponse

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
ENDINGS = {
    "no_improvement": "No move improves the criterion",
    "max_terms": "The model has the most terms allowed",
    "no_moves": "No move is left to make",
}
SIGNS = {"add": "+", "remove": "-"}


def sections(request: SelectRequest, response: SelectResponse, fit: Chosen) -> Iterator[Section]:
    """The report's parts, in order."""
    model, chosen = fit.model, fit.winner
    criterion = "Q" * model.kind.family.is_quasi + CRITERIA[request.criterion]
    proof = {None: "", True: ", proven best", False: ", not proven best"}[response.proven_optimal]
    yield Facts([Fact("Selected", response.selected.formula, f"{request.method} search by {criterion}{proof}")])
    if (start := response.start) and response.ending:
        by_test = request.criterion == "f_test"
        value = "" if by_test else f"{criterion} {fixed(start.criterion_value, DECIMALS[request.criterion])}"
        reason = "No term passes its threshold" if by_test and response.ending == "no_improvement" else ""
        moves = f"after {count(len(response.steps), 'move')}"
        ended = Fact("Ended", reason or ENDINGS[response.ending], moves)
        yield Facts([Fact("Started from", start.formula, value), ended])
    summary = response.summary
    yield Facts(glm_facts(summary, model) if isinstance(summary, GlmSummary) else linear_facts(summary))
    if chosen and (subsets := response.best_by_size):
        if chosen.terms not in each(subsets, "terms"):
            subsets = sorted([*subsets, chosen], key=lambda subset: subset.size)
        measures = dict.fromkeys([request.criterion, "r_squared"])
        yield Plots([_size_plot(subsets, chosen, measure) for measure in measures])
        yield _subset_table(subsets, chosen)
    if start and (steps := response.steps):
        yield Plots(_path_plots(start, steps, criterion))
        yield _step_table(start, steps, criterion, "F" if model.kind.family.free_dispersion else "Chi-square")
    yield from coefficient_tables(response.coefficients, request.level, model.data.coding)


def _size_plot(subsets: Sequence[BestSubset], chosen: BestSubset, measure: str) -> Plot:
    best = list({subset.size: subset for subset in reversed(subsets)}.values())
    marks = [
        Points(each(subsets, "size"), each(subsets, measure), tone="muted"),
        Points([chosen.size], each([chosen], measure), "Selected", "accent"),
    ]
    line = Line(each(best, "size"), each(best, measure), "Best of each size")
    name = CRITERIA[measure]
    return Plot(f"{name} by size", "Each point is a subset.", "Number of terms", name, [line, *marks], whole_x=True)


def _path_plots(start: SelectedModel, steps: Sequence[SelectionStep], criterion: str) -> list[Plot]:
    values, order = each([start, *steps], "criterion_value"), range(len(steps) + 1)
    sizes = list(accumulate((1 if step.action == "add" else -1 for step in steps), initial=len(start.terms)))
    moves = ["start", *(f"{SIGNS[step.action]} {step.term}" for step in steps)] if len(steps) < MOST_NAMED else []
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


def _subset_table(subsets: Sequence[BestSubset], chosen: BestSubset) -> ReportTable:
    shown = [subset for at, subset in enumerate(subsets) if at < MOST_TERMS or subset.terms == chosen.terms]
    columns = [
        counts("Size", each(shown, "size")),
        *(rounded(CRITERIA[field], each(shown, field), decimals) for field, decimals in DECIMALS.items()),
        labels("", ("selected" if subset.terms == chosen.terms else "" for subset in shown)),
        ReportColumn("Terms", [" + ".join(subset.terms) or "(none)" for subset in shown], numeric=False),
    ]
    return ReportTable("Best subsets", columns, cut_note(len(shown), len(subsets), "the smallest, and the selected"))


def _step_table(start: SelectedModel, steps: Sequence[SelectionStep], criterion: str, statistic: str) -> ReportTable:
    shown = steps[:MOST_TERMS]
    tests = [rounded(statistic, each(shown, "statistic")), *p_values(each(shown, "p_value"))]
    values = aligned([start.criterion_value, *each(shown, "criterion_value")], extra_decimals=2, digits=6)
    columns = [
        labels("Move", ["start", *each(shown, "action")]),
        labels("Term", ["", *each(shown, "term")]),
        *[ReportColumn(criterion, values)] * is_known(start.criterion_value),
        *(replace(column, cells=["", *column.cells]) for column in tests),
    ]
    return ReportTable("Steps", columns, cut_note(len(shown), len(steps), "the first"))
