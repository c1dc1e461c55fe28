"""The report of /simulate."""

from collections.abc import Iterator, Sequence

import numpy as np

from steadfit.reports.columns import amounts, counts, each, labels, notes
from steadfit.reports.marks import Mark, Points, Rule, Spans
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import aligned, level_of, number
from steadfit_schemas.simulation import MethodResult, SimulateRequest, SimulateResponse

TITLE = "Simulation study"


def sections(request: SimulateRequest, response: SimulateResponse, fit: None) -> Iterator[Section]:
    """The report's parts, in order."""
    results = response.results
    yield Facts(
        [
            Fact("True total", number(response.true_total)),
            Fact("Sample", f"{response.sample_size:,}", f"of {response.population_size:,} units"),
            Fact("Replicates", f"{response.replicates:,}", f"seed {response.seed}"),
        ]
    )
    columns = [
        labels("Method", each(results, "method")),
        _with_error("Bias %", results, "relative_bias"),
        _with_error("MSE, % of BLUP's", results, "relative_efficiency"),
        amounts("RMSE", each(results, "rmse")),
        _with_error(f"Coverage of {level_of(request.level)}", results, "coverage"),
        counts("Failed", each(results, "failed")),
    ]
    failures = [(one.method, why) for one in results for why in one.failures]
    causes = [f"{method} failed {why.count:,} times with the error `{why.code}`." for method, why in failures]
    yield ReportTable("Methods", columns, notes("Monte Carlo standard errors are in brackets.", *causes))
    yield Plots([_error_plot(results), _efficiency_plot(results)])


def _with_error(name: str, results: Sequence[MethodResult], field: str) -> ReportColumn:
    cells = aligned([*each(results, field), *each(results, f"{field}_se")], extra_decimals=0)
    pairs = zip(cells, cells[len(results) :], strict=False)
    return ReportColumn(name, [f"{value} ({error})" for value, error in pairs])


def _error_plot(results: Sequence[MethodResult]) -> Plot:
    lowest, low, median, high, highest = np.array(each(results, "error_percentiles"), dtype=float).T
    at = range(len(results))
    marks: list[Mark] = [
        Rule("x", 0),
        Spans("x", at, lowest, highest, "5th to 95th percentile"),
        Spans("x", at, low, high, "Middle half", strong=True),
        Points(median, at, "Median", "accent"),
    ]
    caption = "How far each method's total fell from the true one, over the replicates."
    return Plot("Errors by method", caption, "Error, % of the true total", "", marks, each(results, "method"))


def _efficiency_plot(results: Sequence[MethodResult]) -> Plot:
    value, error = (np.array(each(results, f"relative_efficiency{end}"), dtype=float) for end in ("", "_se"))
    at = range(len(results))
    marks: list[Mark] = [Rule("x", 100), Spans("x", at, value - error, value + error), Points(value, at)]
    caption = "Below 100 beats the BLUP. A line spans one Monte Carlo standard error each way."
    return Plot("Mean squared error", caption, "MSE, % of the BLUP's", "", marks, each(results, "method"))
