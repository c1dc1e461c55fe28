"""The report of /predict-interval."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.data.levels import values_of
from steadfit.data.table import Numbers, Table
from steadfit.models.prediction import predict_along
from steadfit.reports.columns import cut_note, estimates, flags, inputs, labels
from steadfit.reports.marks import Band, Line, Points
from steadfit.reports.routes.intervals import MOST_NAMED, Series, interval_plot
from steadfit.reports.routes.parts import MOST_ROWS, ROW, ROWS_FROM_ZERO, event_facts
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportColumn, ReportTable, Section
from steadfit.reports.wording import MISSING, level_of
from steadfit.stats.arrays import Integers
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse

TITLE = "Predictions"
SCOPES = {
    "none": "for each row",
    "bonferroni": "for all rows at once, by Bonferroni",
    "scheffe": "for all rows at once, by Scheffé",
}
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


def band_plots(scoring: Scoring) -> Iterator[Plot]:
    """The fit along its first numeric column, if it has one; over the data, if that is its only predictor."""
    stored, fitted, formula = scoring.stored, scoring.fitted, scoring.stored.coding.formula
    name, alone = next(iter(stored.ranges), None), len(formula.predictor_columns) == 1
    wanted = scoring.wanted
    if name is None or not scoring.rows.n_rows:
        return
    if (along := predict_along(stored, name, scoring.rows, scoring.weights[0], wanted)) is None:
        return
    x, curve = along
    held = "" if alone and stored.weights is None else " All else is held as in the first complete new row."
    as_fitted = alone and wanted.scale == "response"
    data = (
        [Points(fitted.data.table.numbers(name), fitted.fit.model.y, "Data", "muted")] if fitted and as_fitted else []
    )
    new = Band(x, curve.prediction_low, curve.prediction_high, "New observation", strong=False)
    both = bool(np.isfinite(curve.prediction_high).any())
    yield Plot(
        "The fit, with both bands" if both else "The fit, with its band",
        f"{level_of(wanted.level)} limits for the mean{' and for a new observation' * both}, "
        f"{'at each point' if wanted.simultaneous == 'none' else SCOPES[wanted.simultaneous]}.{held}",
        name,
        scoring.scale,
        [
            *data,
            Line(x, curve.fitted, "Fit"),
            Band(x, curve.mean_low, curve.mean_high, "Mean"),
            *[new] * both,
        ],
    )


def _names(rows: Predictions, given: Table) -> Sequence[object]:
    """Each row's id; or else its number, with its inputs if the plot has room for them."""
    if rows.id is not None:
        return list(rows.id)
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
            columns.append(labels(name, (MISSING if value is None else value for value in values_of(column))))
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
        *_inputs(given, shown),
        *estimates(rows.std_error[shown], values),
        flags("Extrapolated", rows.extrapolated[shown]),
    ]
    note = cut_note(len(shown), len(rows.row), "the first rows, and the first that are extrapolated")
    return ReportTable("Intervals for the mean and for a new observation", columns, note)
