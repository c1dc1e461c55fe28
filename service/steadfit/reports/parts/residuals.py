"""The summary and the plots of a fit's residuals. R: `plot.lm`."""

from collections.abc import Iterator

import numpy as np

from steadfit.models.fitted import Fitted
from steadfit.reports.columns import largest
from steadfit.reports.marks import Guide, Labels, Line, Mark, Points, Rule, Tone
from steadfit.reports.sections import Plot, ReportColumn, ReportTable
from steadfit.reports.wording import aligned
from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.diagnostics.influence import Influence
from steadfit.stats.diagnostics.residuals import Cloud, Residuals, cooks_contours, standardized_pearson

LABELLED = 3
LABELS = "Labels are row numbers, from 0."
CONTOUR_TONES: tuple[Tone, ...] = ("muted", "accent")


def quartile_table(title: str, residuals: Residuals) -> ReportTable:
    """The residuals' five-number summary."""
    cells = aligned(residuals.quartiles, extra_decimals=0)
    names = ("Min", "1Q", "Median", "3Q", "Max")
    return ReportTable(title, [ReportColumn(name, [cell]) for name, cell in zip(names, cells, strict=True)])


def _residual_plots(rows: Integers, residuals: Residuals, kind: str) -> Iterator[Plot]:
    """Against the fitted values, against normal scores, and their size against the fitted values."""
    fitted, size = residuals.fitted, residuals.root_size
    y_label = f"Standardized {kind.lower().removeprefix('weighted ')}"
    yield Plot(
        "Residuals against fitted",
        f"A curve suggests a missing term. {LABELS}",
        "Fitted value",
        kind,
        [Rule("y", 0), *_rows(rows, fitted, residuals.values, size), _trend(residuals.trend)],
    )
    yield Plot(
        "Normal Q-Q",
        f"Normal residuals follow the dashed line. Those of counts and yes-or-no responses need not. {LABELS}",
        "Normal quantile",
        y_label,
        [Guide([-9, 9], [-9, 9]), *_rows(rows, residuals.normal_scores, residuals.scaled, size)],
    )
    yield Plot(
        "Scale-location",
        f"A rise or a fall on average suggests that the model has the variance wrong. {LABELS}",
        "Fitted value",
        f"√|{y_label}|",
        [*_rows(rows, fitted, size, size), _trend(residuals.spread)],
    )


def residual_kind(model: Fitted) -> str:
    """What the plots show as a residual."""
    if not model.fit.model.is_linear:
        return "Deviance residual"
    return "Residual" if model.data.weights is None else "Weighted residual"


def influence_plots(model: Fitted, measures: Influence, residuals: Residuals) -> Iterator[Plot]:
    """The four panels of R's `plot.lm`: residuals, Q-Q, scale-location and leverage."""
    rows = model.data.table.row_numbers()
    yield from _residual_plots(rows, residuals, residual_kind(model))
    # Cook's distance is a function of these, which in a linear model are the standardized residuals.
    points = _rows(rows, measures.leverage, standardized_pearson(model.fit, measures), measures.cooks_distance)
    yield Plot(
        "Residuals against leverage",
        f"A row beyond a contour of Cook's distance, if one is in range, moves the fit by itself. {LABELS}",
        "Leverage",
        "Standardized residual" if model.fit.model.is_linear else "Standardized Pearson residual",
        [Rule("y", 0), *points, *_contours(cooks_contours(measures.leverage, model.fit.qr.rank))],
    )


def _rows(rows: Integers, x: Floats, y: Floats, importance: Floats) -> list[Mark]:
    top = largest(importance, LABELLED)
    top = top[importance[top] > 0]
    names = rows[top].astype(str).tolist()
    return [Points(x, y), Points(x[top], y[top], tone="accent"), Labels(x[top], y[top], names)]


def _trend(means: Cloud) -> Line:
    return Line(means.x, means.y, "Local mean", "accent")


def _contours(contours: dict[float, Cloud]) -> Iterator[Guide]:
    for (distance, contour), tone in zip(contours.items(), CONTOUR_TONES, strict=True):
        # The NaN lifts the pen between the upper branch and the lower.
        x, y = np.r_[contour.x, np.nan, contour.x], np.r_[contour.y, np.nan, -contour.y]
        yield Guide(x, y, f"Cook's distance {distance:g}", tone)
