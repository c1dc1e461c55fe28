"""The summary and the plots of a fit's residuals. R: `plot.lm`."""

from collections.abc import Iterator

import numpy as np

from steadfit.jobs.attachments import Attachments
from steadfit.jobs.plot_data import Cloud, Leverages, Residuals
from steadfit.reports.columns import largest
from steadfit.reports.marks import Guide, Labels, Line, Mark, Points, Rule, Tone
from steadfit.reports.sections import Column, Plot, Table
from steadfit.reports.wording import aligned
from steadfit.stats.arrays import Floats

LABELLED = 3
CONTOUR_TONES: tuple[Tone, ...] = ("muted", "accent")


def quartile_table(title: str, attached: Attachments) -> Table:
    [residuals] = attached.of(Residuals)
    cells = aligned(residuals.quartiles, extra_decimals=0)
    names = ("Min", "1Q", "Median", "3Q", "Max")
    return Table(title, [Column(name, [cell]) for name, cell in zip(names, cells, strict=True)])


def residual_plots(attached: Attachments, kind: str = "Residual", scaled: str = "Standardized") -> Iterator[Plot]:
    [residuals] = attached.of(Residuals)
    fitted, size, y_label = residuals.fitted, np.abs(residuals.scaled), f"{scaled} {kind.lower()}"
    yield Plot(
        "Residuals against fitted",
        "A curve suggests a missing term. Labels are row numbers, from 0.",
        "Fitted value",
        kind,
        [Rule("y", 0), *_rows(residuals, fitted, residuals.values, size), _trend(residuals.trend)],
    )
    yield Plot(
        "Normal Q-Q",
        "Normal residuals follow the dashed line. Those of counts and yes-or-no responses need not.",
        "Normal quantile",
        y_label,
        [Guide([-9, 9], [-9, 9]), *_rows(residuals, residuals.normal_scores, residuals.scaled, size)],
    )
    yield Plot(
        "Scale-location",
        "A rise or a fall on average suggests that the model has the variance wrong.",
        "Fitted value",
        f"√|{y_label}|",
        [*_rows(residuals, fitted, np.sqrt(size), size), _trend(residuals.spread)],
    )
    for leverages in attached.of(Leverages):
        yield Plot(
            "Residuals against leverage",
            "A row beyond a contour of Cook's distance moves the fit by itself. Contours out of range are not drawn.",
            "Leverage",
            y_label,
            [
                Rule("y", 0),
                *_rows(residuals, leverages.leverage, residuals.scaled, leverages.cooks_distance),
                *_contours(leverages),
            ],
        )


def _rows(residuals: Residuals, x: Floats, y: Floats, importance: Floats) -> list[Mark]:
    top = largest(importance, LABELLED)
    top = top[importance[top] > 0]
    return [
        Points(x, y),
        Points(x[top], y[top], tone="accent"),
        Labels(x[top], y[top], residuals.row[top].astype(str).tolist()),
    ]


def _trend(means: Cloud) -> Line:
    return Line(means.x, means.y, "Local mean", "accent")


def _contours(leverages: Leverages) -> Iterator[Guide]:
    for (distance, contour), tone in zip(leverages.contours.items(), CONTOUR_TONES, strict=True):
        # The NaN lifts the pen between the upper branch and the lower.
        x, y = np.r_[contour.x, np.nan, contour.x], np.r_[contour.y, np.nan, -contour.y]
        yield Guide(x, y, f"Cook's distance {distance:g}", tone)
