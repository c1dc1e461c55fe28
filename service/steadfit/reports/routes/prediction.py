"""The report of /predict-interval."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.models.prediction import predict_along
from steadfit.reports.columns import cut_note, estimates, flags, labels
from steadfit.reports.marks import Band, Line, Points
from steadfit.reports.routes.intervals import Series, interval_plot
from steadfit.reports.routes.parts import MOST_ROWS, event_facts
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportTable, Section
from steadfit.reports.wording import level_of
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse

TITLE = "Predictions"


def sections(request: PredictRequest, response: PredictResponse, fit: Scoring) -> Iterator[Section]:
    """The report's parts, in order."""
    rows = response.predictions
    scope = "for each row" if request.simultaneous == "none" else f"for all rows at once, by {request.simultaneous}"
    yield Facts(
        [
            Fact("Response", response.response),
            *event_facts(response.event),
            Fact("Rows predicted", f"{len(rows.row):,}", f"{rows.extrapolated.sum():,} extrapolated"),
            Fact("Level", level_of(request.level), scope),
        ]
    )
    series = [
        Series("Mean", rows.fitted, rows.mean_low, rows.mean_high),
        Series("New observation", rows.fitted, rows.prediction_low, rows.prediction_high),
    ][: 1 + bool(np.isfinite(rows.prediction_high).any())]
    by_row = interval_plot("Predictions", response.response, "row", rows.row, series, request.level)
    yield Plots([*band_plots(fit), by_row])
    yield _table(rows)


def band_plots(scoring: Scoring) -> Iterator[Plot]:
    """The fit along its first numeric column, if it has one; over the data, if that is its only predictor."""
    stored, fitted, formula = scoring.stored, scoring.fitted, scoring.stored.coding.formula
    name, alone = next(iter(stored.ranges), None), len(formula.predictor_columns) == 1
    level, pointwise = scoring.wanted.level, replace(scoring.wanted, simultaneous="none")
    if name is None or not scoring.rows.n_rows:
        return
    if (along := predict_along(stored, name, scoring.rows, scoring.weights[0], pointwise)) is None:
        return
    x, curve = along
    held = "" if alone and stored.weights is None else " All else is held as in the first complete row of new_data."
    as_fitted = alone and pointwise.scale == "response"
    data = (
        [Points(fitted.data.table.numbers(name), fitted.fit.model.y, "Data", "muted")] if fitted and as_fitted else []
    )
    new = Band(x, curve.prediction_low, curve.prediction_high, "New observation", strong=False)
    both = bool(np.isfinite(curve.prediction_high).any())
    yield Plot(
        "The fit, with both bands" if both else "The fit, with its band",
        f"Pointwise {level_of(level)} limits for the mean{' and for a new observation' * both}.{held}",
        name,
        scoring.scale,
        [
            *data,
            Line(x, curve.fitted, "Fit"),
            Band(x, curve.mean_low, curve.mean_high, "Mean"),
            *[new] * both,
        ],
    )


def _table(rows: Predictions) -> ReportTable:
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
        labels("Row", rows.row[shown]),
        *([] if rows.id is None else [labels("Id", [rows.id[row] for row in shown])]),
        *estimates(rows.std_error[shown], values),
        flags("Extrapolated", rows.extrapolated[shown]),
    ]
    note = cut_note(len(shown), len(rows.row), "the first rows, and the first that are extrapolated")
    return ReportTable("Intervals for the mean and for a new observation", columns, note)
