"""Estimates with their intervals: by name while the names fit, and by rank beyond that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from steadfit.reports.columns import each
from steadfit.reports.marks import Labels, Mark, Points, Spans, Tone
from steadfit.reports.sections import Plot
from steadfit.reports.wording import level_of
from steadfit_schemas.survey import Estimate

MOST_NAMED = 30
TONES: tuple[Tone, ...] = ("main", "muted")


@dataclass(frozen=True)
class Series:
    """Estimates with their intervals' ends, under one name in the legend."""

    name: str
    estimate: ArrayLike
    low: ArrayLike
    high: ArrayLike


def series_of(name: str, estimates: Sequence[Estimate]) -> Series:
    """Estimates with their intervals, for `interval_plot`."""
    return Series(name, each(estimates, "estimate"), each(estimates, "conf_low"), each(estimates, "conf_high"))


def interval_plot(
    title: str, quantity: str, noun: str, names: Sequence[object], series: Sequence[Series], level: float
) -> Plot:
    """One or two series. The first sets the order."""
    values = [np.array([one.estimate, one.low, one.high], dtype=float) for one in series]
    order = np.argsort(-values[0][0], kind="stable")[: np.count_nonzero(~np.isnan(values[0][0]))]  # NaN sorts last
    ranks = np.arange(len(order))
    layers = [(one.name, tone, rows[:, order]) for one, tone, rows in zip(series, TONES, values, strict=False)]
    caption = f"Each {noun} with its {level_of(level)} interval, from the largest to the smallest."
    caption += f" Left out, with no value to show: {len(names) - len(order):,}." * (len(order) < len(names))
    marks: list[Mark] = []
    if len(order) <= MOST_NAMED:
        for index, (name, tone, (estimate, low, high)) in enumerate(layers):
            at = ranks + 0.28 * (index - (len(layers) - 1) / 2)
            marks += [Spans("x", at, low, high, tone=tone), Points(estimate, at, name, tone)]
        return Plot(title, caption, quantity, noun.capitalize(), marks, [str(names[index]) for index in order])
    for name, tone, (_, low, high) in reversed(layers):
        marks.append(Spans("y", ranks + 1, low, high, name, tone))
    estimate, ends = values[0][0][order], [0, len(order) - 1]
    marks += [
        Points(ranks + 1, estimate),
        Labels(ranks[ends] + 1, estimate[ends], [str(names[i]) for i in order[ends]]),
    ]
    return Plot(title, caption, f"Rank of the {noun}", quantity, marks, whole_x=True)
