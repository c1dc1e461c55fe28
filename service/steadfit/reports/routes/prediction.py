"""The report of /predict-interval."""

from collections.abc import Iterator

import numpy as np

from steadfit.jobs.attachments import Attachments
from steadfit.jobs.plot_data import Bands, Cloud
from steadfit.reports.columns import cut_note, estimates, flags, labels
from steadfit.reports.marks import Band, Line, Points
from steadfit.reports.routes.intervals import Series, interval_plot
from steadfit.reports.routes.parts import MOST_ROWS
from steadfit.reports.sections import Fact, Facts, Plot, Plots, Section, Table
from steadfit.reports.wording import level_of
from steadfit_schemas.prediction import Predictions, PredictRequest, PredictResponse


def predict_interval(request: PredictRequest, response: PredictResponse, attached: Attachments) -> Iterator[Section]:
    rows = response.predictions
    scope = "for each row" if request.simultaneous == "none" else f"for all rows at once, by {request.simultaneous}"
    yield Facts(
        [
            Fact("Response", response.response),
            Fact("Rows predicted", f"{len(rows.row):,}", f"{rows.extrapolated.sum():,} extrapolated"),
            Fact("Level", level_of(request.level), scope),
        ]
    )
    series = [
        Series("Mean", rows.fitted, rows.mean_low, rows.mean_high),
        Series("New observation", rows.fitted, rows.prediction_low, rows.prediction_high),
    ]
    by_row = interval_plot("Predictions", response.response, "row", rows.row, series, request.level)
    yield Plots([*band_plots(attached, request.level), by_row])
    yield _table(rows)


def band_plots(attached: Attachments, level: float) -> Iterator[Plot]:
    for bands in attached.of(Bands):
        held = " All else is held as in the first complete row of new_data." if bands.is_slice else ""
        yield Plot(
            "The fit, with both bands",
            f"Pointwise {level_of(level)} bands for the mean and for a new observation.{held}",
            bands.column,
            bands.response,
            [
                *(Points(cloud.x, cloud.y, "Data", "muted") for cloud in attached.of(Cloud)),
                Line(bands.x, bands.curve.fitted, "Fit"),
                Band(bands.x, bands.curve.mean_low, bands.curve.mean_high, "Mean"),
                Band(bands.x, bands.curve.prediction_low, bands.curve.prediction_high, "New observation", strong=False),
            ],
        )


def _table(rows: Predictions) -> Table:
    shown = np.union1d(np.arange(len(rows.row))[:MOST_ROWS], np.flatnonzero(rows.extrapolated)[:MOST_ROWS])
    values = {
        "Fitted": rows.fitted[shown],
        "Std. error": rows.std_error[shown],
        "Mean low": rows.mean_low[shown],
        "Mean high": rows.mean_high[shown],
        "New low": rows.prediction_low[shown],
        "New high": rows.prediction_high[shown],
    }
    columns = [
        labels("Row", rows.row[shown]),
        *estimates(rows.std_error[shown], values),
        flags("Extrapolated", rows.extrapolated[shown]),
    ]
    note = cut_note(len(shown), len(rows.row), "the first rows, and the first that are extrapolated")
    return Table("Intervals for the mean and for a new observation", columns, note)
