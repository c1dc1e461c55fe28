"""The report of /fit/many."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit.data.coding import INTERCEPT
from steadfit.data.levels import spelt
from steadfit.reports.columns import counts, cut_note, labels, largest, numbers, rounded
from steadfit.reports.marks import Rule
from steadfit.reports.parts.common import MOST_ROWS, MOST_TERMS, covariance_facts, interval_names
from steadfit.reports.parts.intervals import Series, interval_plot
from steadfit.reports.sections import Fact, Facts, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import p_value, words
from steadfit.stats.arrays import Integers
from steadfit.stats.descriptive import five_number_summary
from steadfit_schemas.many import ManyCoefficients, ManyFits, ManyRequest, ManyResponse

TITLE = "Many fits"
MOST_PLOTS, MOST_SHOWN = 4, 60
ADJUSTMENTS = {"none": "None", "holm": "Holm", "bh": "Benjamini-Hochberg"}


def sections(request: ManyRequest, response: ManyResponse, fit: None) -> Iterator[Section]:
    """The report's parts, in order."""
    table, fits = response.coefficients, response.fits
    n_fits, n_responses = len(fits.error), max(len(request.responses), 1)
    yield Facts(
        [
            Fact("Fits", f"{n_fits:,}", f"{n_fits - fits.error.count(None):,} failed"),
            Fact("Responses", f"{n_responses:,}", words(request.family)),
            Fact("Groups", f"{n_fits // n_responses:,}", ", ".join(request.by)),
            Fact("Adjustment", ADJUSTMENTS[request.p_adjust], "of each term's p-values"),
            *covariance_facts(request.covariance),
        ]
    )
    by_term: dict[str, list[int]] = {}
    for row in np.flatnonzero(np.isfinite(table.estimate)).tolist():
        by_term.setdefault(table.term[row], []).append(row)
    yield _terms(request, table, by_term)
    yield from _plots(request, table, by_term)
    yield _coefficients(request, table)
    yield _fits(request, fits)


def _terms(request: ManyRequest, table: ManyCoefficients, by_term: dict[str, list[int]]) -> ReportTable:
    shown, alpha = list(by_term.values())[:MOST_TERMS], 1 - request.level
    columns = [labels("Term", list(by_term)[:MOST_TERMS]), counts("Estimates", map(len, shown))]
    tests = {"p": table.p_value} | ({} if request.p_adjust == "none" else {"Adjusted p": table.adjusted_p_value})
    for name, values in tests.items():
        columns.append(counts(f"{name} < {alpha:.3g}", (int(np.sum(values[rows] < alpha)) for rows in shown)))
    if len(request.responses) < 2:  # several responses have several units
        quartiles = np.array([five_number_summary(table.estimate[rows])[1:-1] for rows in shown]).reshape(-1, 3)
        columns += map(numbers, ("Lower quartile", "Median", "Upper quartile"), quartiles.T)
    return ReportTable("Terms, across the fits", columns, cut_note(len(shown), len(by_term), "the first"))


def _plots(request: ManyRequest, table: ManyCoefficients, by_term: dict[str, list[int]]) -> Iterator[Plots]:
    plots = []
    for term in ([term for term in by_term if term != INTERCEPT] or list(by_term))[:MOST_PLOTS]:
        rows, several = by_term[term], len(request.responses) > 1
        parts = [*table.groups.values(), *[table.response] * (several or not table.groups)]
        names = [", ".join(spelt(part[row]) for part in parts) for row in rows]
        unit = table.std_error[rows] if several else 1.0
        series = Series("", *(values[rows] / unit for values in (table.estimate, table.conf_low, table.conf_high)))
        quantity = "Estimate, in standard errors" if several else "Estimate"
        plot = interval_plot(term, quantity, "fit", names, [series], request.level)
        plots.append(replace(plot, marks=[Rule("x" if plot.categories else "y", 0), *plot.marks]))
    if plots:
        yield Plots(plots)


def _coefficients(request: ManyRequest, table: ManyCoefficients) -> ReportTable:
    rows: Integers = np.arange(len(table.term))
    if len(rows) > MOST_SHOWN:
        rows = largest(np.where(np.array(table.term, dtype=object) == INTERCEPT, 0, table.statistic), MOST_SHOWN)
    low, high = interval_names(request.level)
    values = {"Estimate": table.estimate, "Std. error": table.std_error, low: table.conf_low, high: table.conf_high}
    tests = {"p-value": table.p_value} | ({} if request.p_adjust == "none" else {"Adjusted": table.adjusted_p_value})
    columns = [
        *_names(table, rows),
        labels("Term", (table.term[row] for row in rows)),
        *(numbers(name, column[rows]) for name, column in values.items()),
        *(ReportColumn(name, list(map(p_value, column[rows]))) for name, column in tests.items()),
    ]
    return ReportTable("Coefficients", columns, cut_note(len(rows), len(table.term), "the clearest effects"))


def _fits(request: ManyRequest, fits: ManyFits) -> ReportTable:
    trouble = [2 * bool(error) + bool(warnings) for error, warnings in zip(fits.error, fits.warnings, strict=True)]
    rows = np.sort(np.argsort(np.negative(trouble), kind="stable")[:MOST_ROWS])
    columns = [*_names(fits, rows), counts("Rows", fits.n_obs[rows])]
    if request.is_linear:
        columns += [rounded("R squared", fits.r_squared[rows], 3), numbers("Sigma", fits.sigma[rows])]
    else:
        columns += [numbers("Deviance", fits.deviance[rows]), numbers("Dispersion", fits.pearson_dispersion[rows])]
    if any(trouble):
        notes = (fits.error[row] or fits.warnings[row] or "" for row in rows)
        columns.append(labels("Error or warnings", (words(note).replace(",", ", ") for note in notes)))
    return ReportTable("Fits", columns, cut_note(len(rows), len(trouble), "any that failed or have warnings first"))


def _names(table: ManyCoefficients | ManyFits, rows: Integers) -> list[ReportColumn]:
    named = [*table.groups.items(), ("Response", table.response)]
    return [labels(name, (values[row] for row in rows)) for name, values in named]
