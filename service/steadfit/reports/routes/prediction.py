"""The report of /predict-interval."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.data.levels import values_of
from steadfit.data.table import Numbers, Table
from steadfit.reports.columns import cut_note, estimates, flags, inputs, labels
from steadfit.reports.parts.bands import SCOPES, band_plots
from steadfit.reports.parts.common import MOST_ROWS, ROW, ROWS_FROM_ZERO, event_facts
from steadfit.reports.parts.intervals import MOST_NAMED, Series, interval_plot
from steadfit.reports.sections import Fact, Facts, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import level_of
from steadfit.stats.arrays import Integers
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse

TITLE = "Predictions"
MOST_INPUTS = 5


def sections(request: PredictRequest, response: PredictResponse, fit: Scoring) -> Iterator[Section]:
    """The report's parts, in order."""
    rows = response.predictions
    yield Facts(
        [
            Fact("Response", response.response),
            *event_facts(response.event),
            Fact("Rows predicted", f"{len(rows.row):,}", f"{rows.extrapolated.sum():,} extrapolated"),
            Fact("Level", level_of(request.level), SCOPES[request.simultaneous]),
        ]
    )
    series = [
        Series("Mean", rows.fitted, rows.mean_low, rows.mean_high),
        Series("New observation", rows.fitted, rows.prediction_low, rows.prediction_high),
    ][: 1 + bool(np.isfinite(rows.prediction_high).any())]
    by_row = interval_plot("Predictions", response.response, "row", _names(rows, fit.inputs), series, request.level)
    by_row = by_row if rows.id is not None else replace(by_row, caption=f"{by_row.caption} {ROWS_FROM_ZERO}")
    yield Plots([*band_plots(fit), by_row])
    yield _table(rows, fit.inputs)


def _names(rows: Predictions, given: Table) -> Sequence[object]:
    """Each row's id; or else its number, with its inputs if the plot has room for them."""
    if rows.id is not None:
        return labels("Id", rows.id).cells
    if len(rows.row) > MOST_NAMED or not given.columns:
        return list(rows.row)
    cells = zip(*(column.cells for column in _inputs(given, np.arange(given.n_rows))[:3]), strict=True)
    return [f"{row}: {', '.join(values)}" for row, values in zip(rows.row, cells, strict=True)]


def _inputs(given: Table, shown: Integers) -> list[ReportColumn]:
    table, columns = given.select(list(given.columns)[:MOST_INPUTS]).take(shown), []
    for name in table.columns:
        if isinstance(column := table.column(name), Numbers) and not column.date:
            columns.append(inputs(name, table.numbers(name)))
        else:
            columns.append(labels(name, values_of(column)))
    return columns


def _table(rows: Predictions, given: Table) -> ReportTable:
    shown = np.union1d(np.arange(len(rows.row))[:MOST_ROWS], np.flatnonzero(rows.extrapolated)[:MOST_ROWS])
    values = {
        "Fitted": rows.fitted[shown],
        **({} if rows.median is None else {"Median": rows.median[shown]}),
        "Std. error": rows.std_error[shown],
        "Mean low": rows.mean_low[shown],
        "Mean high": rows.mean_high[shown],
        "New low": rows.prediction_low[shown],
        "New high": rows.prediction_high[shown],
    }
    columns = [
        labels(ROW, rows.row[shown]),
        *([] if rows.id is None else [labels("Id", [rows.id[row] for row in shown])]),
        *estimates(rows.std_error[shown], values),
        flags("Extrapolated", rows.extrapolated[shown]),
        *_inputs(given, shown),  # last, so that a narrow screen shows the predictions
    ]
    note = cut_note(len(shown), len(rows.row), "the first rows, and the first that are extrapolated")
    return ReportTable("Intervals for the mean and for a new observation", columns, note)
