"""The report of /smooth."""

from collections.abc import Iterator

import numpy as np

from steadfit.reports.columns import cut_note, estimates, inputs
from steadfit.reports.marks import Band, Line, Mark, Points, Spans
from steadfit.reports.parts.common import MOST_ROWS, interval_names, rows_fact
from steadfit.reports.sections import Fact, Facts, Plot, Plots, ReportTable, Section
from steadfit.reports.wording import level_of, number
from steadfit.stats.diagnostics.residuals import Cloud
from steadfit_schemas.smoothing import SmoothRequest, SmoothResponse

TITLE = "Smooth curve"


def sections(request: SmoothRequest, response: SmoothResponse, fit: Cloud) -> Iterator[Section]:
    """The report's parts, in order."""
    chosen = "by cross-validation" if request.smoothing is None else "as given"
    yield Facts(
        [
            Fact("Method", response.method),
            Fact("Lambda" if response.method == "spline" else "Bandwidth", number(response.smoothing), chosen),
            Fact("Effective df", number(response.effective_df)),
            Fact("Residual std. error", number(response.sigma), f"on {number(response.df_residual)} df"),
            rows_fact(response.n_obs, response.n_dropped),
        ]
    )
    yield Plots([_plot(response, fit, request.level)])
    yield _table(response, request.level)


def _plot(response: SmoothResponse, cloud: Cloud, level: float) -> Plot:
    curve, order = response.curve, np.argsort(response.curve.x)
    x, fitted, low, high = (values[order] for values in (curve.x, curve.fitted, curve.conf_low, curve.conf_high))
    # Lines between a few chosen points would pass for the curve itself.
    marks: list[Mark] = (
        [Line(x, fitted, "Curve"), Band(x, low, high, "Band")]
        if len(x) > MOST_ROWS
        else [Spans("y", x, low, high), Points(x, fitted, "Curve, at the points asked for")]
    )
    caption = f"The {response.method} smoother over its data, with pointwise {level_of(level)} intervals."
    data = Points(cloud.x, cloud.y, "Data", "muted")
    return Plot("The smoother", caption, response.predictor, response.response, [data, *marks])


def _table(response: SmoothResponse, level: float) -> ReportTable:
    curve, (low, high) = response.curve, interval_names(level)
    shown = np.linspace(0, len(curve.x) - 1, min(len(curve.x), MOST_ROWS)).round().astype(int)
    errors = curve.std_error[shown]
    ends = {low: curve.conf_low[shown], high: curve.conf_high[shown]}
    values = {"Fitted": curve.fitted[shown], "Std. error": errors, **ends}
    columns = [inputs(response.predictor, curve.x[shown]), *estimates(errors, values)]
    return ReportTable("Curve", columns, cut_note(len(shown), len(curve.x), "points at even steps"))
