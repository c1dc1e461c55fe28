"""Draws a plot as SVG. Its text stays text, so the reader's own fonts show labels in any script."""

import io
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import Bbox, blended_transform_factory

from steadfit.errors import visible
from steadfit.reports.marks import Band, Guide, Labels, Line, Mark, Points, Rule, Spans
from steadfit.reports.sections import Plot
from steadfit.reports.thinning import drawable, drawable_rows, envelope, one_per_cell
from steadfit.reports.wording import plain, shorten, text_width

WIDTH, HEIGHT, LINE_HEIGHT, CATEGORY_GAP, CHARACTER_WIDTH = 5.4, 3.6, 0.15, 0.06, 0.076  # inches
CATEGORY_WIDTH = 28  # characters in a line
MANY = 300  # marks, beyond which they are small, and drawn as pixels
CROWD = 4000  # points, beyond which they are thinned
LABEL_GAP = 8  # pixels
LABEL_BOX = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 0.8}
UNITS = {1e9: (1e9, " bn"), 1e8: (1e6, " mn"), 0: (1, "")}  # of an axis, by the least size that takes each
INK, SOFT = "#1c2733", "#5a6877"
COLOURS = {"main": "#1f6399", "accent": "#cf4f1f", "muted": "#8b98a5"}
DENSITIES = {"main": ["#7fb0d6", "#0b2f4f"], "accent": ["#e8946f", "#7a2808"], "muted": ["#c9d0d7", "#77848f"]}
DASHED: dict[str, Any] = {"linestyle": (0, (4, 3)), "linewidth": 1}
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a `$` in a column's name is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "steadfit",  # the same request gives the same bytes
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#b9c3cc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f3",
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.4,
}


def as_svg(plot: Plot) -> bytes | None:
    """Draw a plot as an SVG image; None if it has no value to show."""
    # Matplotlib's warnings, such as that of a missing glyph, would copy a caller's text to the log.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        categories = [
            textwrap.wrap(_fitting(name, 4 * CATEGORY_WIDTH), CATEGORY_WIDTH) or [""] for name in plot.categories
        ]
        row_height = LINE_HEIGHT * max(map(len, categories), default=0) + CATEGORY_GAP
        figure = Figure((WIDTH, max(HEIGHT, 1 + row_height * len(categories))))
        FigureCanvasAgg(figure)
        axes = figure.add_subplot()
        if not sum(_draw_data(axes, mark) for mark in plot.marks):
            return None
        for mark in plot.marks:
            _draw_reference(axes, mark)
        _describe_axes(axes, plot, categories)
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="upper right", ncols=4)
        _set_margins(figure, axes)
        for mark in plot.marks:
            if isinstance(mark, Labels):
                _annotate(axes, mark)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=170, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
        return svg.getvalue()


def _draw_data(axes: Axes, mark: Mark) -> bool:
    """Whether there was anything to draw."""
    match mark:
        case Points() if len((xy := drawable_rows(mark.x, mark.y))[0]):
            _scatter(axes, mark, *xy)
        case Line() if np.isfinite((xy := drawable(mark.x, mark.y))[0]).any():
            axes.plot(*envelope(*xy), color=COLOURS[mark.tone], linewidth=1.7, label=mark.name, zorder=3)
        case Band() if np.isfinite((band := drawable(mark.x, mark.low, mark.high))[0]).any():
            x, low, high = envelope(*band)
            colours: dict[str, Any] = {
                "facecolor": (COLOURS["main"], 0.3 if mark.strong else 0.1),
                "edgecolor": (COLOURS["main"], 0.6),
            }
            axes.fill_between(x, low, high, lw=0.5, label=mark.name, zorder=2.5, **colours)
        case Spans() if len((spans := drawable_rows(mark.at, mark.low, mark.high))[0]):
            at, low, high = envelope(*spans)
            many, draw = len(at) > MANY, axes.hlines if mark.axis == "x" else axes.vlines
            width, alpha = (0.6, 0.45) if many else (6, 0.45) if mark.strong else (1.5, 0.75)
            draw(at, low, high, COLOURS[mark.tone], lw=width, alpha=alpha, label=mark.name, rasterized=many, zorder=1)
        case _:
            return False
    return True


def _scatter(axes: Axes, mark: Points, x: Any, y: Any) -> None:
    many = len(x) > MANY
    style: dict[str, Any] = {"s": 8 if many else 26, "linewidths": 0, "rasterized": many}
    if mark.tone == "accent" and not many:
        axes.scatter(x, y, s=44, color=COLOURS["accent"], linewidths=0, label=mark.name, zorder=4)
        return
    if len(x) <= CROWD:
        axes.scatter(x, y, color=COLOURS[mark.tone], alpha=0.55 if many else 0.85, label=mark.name, **style)
        return
    chosen, counts = one_per_cell(x, y)
    style["s"] = np.minimum(7 + counts, 22)  # a full cell covers its neighbours' gaps
    shades = LinearSegmentedColormap.from_list("density", DENSITIES[mark.tone])
    axes.scatter(x[chosen], y[chosen], c=np.log(counts), cmap=shades, vmin=0, **style)
    axes.scatter([], [], s=12, color=COLOURS[mark.tone], linewidths=0, label=mark.name)


def _draw_reference(axes: Axes, mark: Mark) -> None:
    match mark:
        case Rule(axis, at, name, tone) if len(drawable_rows([at])[0]):
            (axes.axvline if axis == "x" else axes.axhline)(at, color=COLOURS[tone], label=name, **DASHED)
        case Guide(x, y, name, tone):
            x, y = drawable(x, y)
            low, high = axes.get_ylim()
            if ((y[:-1] < high) & (y[1:] > low) | (y[1:] < high) & (y[:-1] > low)).any():  # else it needs no legend
                axes.add_artist(Line2D(x, y, color=COLOURS[tone], label=name, **DASHED))


def _set_margins(figure: Figure, axes: Axes) -> None:
    """From the labels' lengths. Matplotlib's own layout draws each plot three times to find them."""
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
    longest = max((text_width(line) for tick in ticks for line in tick.splitlines()), default=0)
    left, height = min(0.42 + CHARACTER_WIDTH * longest, 0.6 * WIDTH), figure.get_figheight()
    top = 0.36 if figure.legends else 0.2
    figure.subplots_adjust(left / WIDTH, 0.52 / height, 1 - 0.3 / WIDTH, 1 - top / height)
    axes.xaxis.set_label_coords(0.5, 0.22 / height, blended_transform_factory(axes.transAxes, figure.transFigure))
    axes.yaxis.set_label_coords(0.2 / WIDTH, 0.5, blended_transform_factory(figure.transFigure, axes.transAxes))


def _describe_axes(axes: Axes, plot: Plot, categories: list[list[str]]) -> None:
    axes.set_xlabel(_fitting(plot.x_label, 60))
    axes.set_ylabel(_fitting(plot.y_label, 44))
    axes.set_title("", y=1)  # with a position, Matplotlib does not measure every label to find one
    axes.tick_params(length=0, pad=5)
    _number(axes.xaxis, whole=plot.whole_x, narrow=any(len(name) > CATEGORY_WIDTH / 2 for name in plot.categories))
    if plot.categories:
        axes.set_yticks(range(len(plot.categories)), ["\n".join(lines) for lines in categories])
        axes.set_ylim(len(plot.categories) - 0.4, -0.6)
        axes.yaxis.grid(visible=False)
    else:
        _number(axes.yaxis)


def _number(axis: Axis, *, whole: bool = False, narrow: bool = False) -> None:
    """Ticks such as 2,500,000 or 8 bn, and few enough to fit. Extreme scales keep Matplotlib's exponents."""
    low, high = axis.get_view_interval()
    size = max(abs(low), abs(high))
    bins = (4 if size >= 1e6 else 6) - 2 * (narrow and size >= 1e4)
    axis.set_major_locator(
        MaxNLocator(bins, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=1 if whole else 3 - narrow)
    )
    if 1e-4 < size < 1e13 and high - low > 1e-6 * size:
        unit, word = next(pair for least, pair in UNITS.items() if size >= least)
        axis.set_major_formatter(
            FuncFormatter(lambda value, _: plain(round(value / unit, 12), 13) + word * bool(value))
        )


def _annotate(axes: Axes, labels: Labels) -> None:
    """Each label goes on the side of its point where it covers the fewest dots."""
    axes.autoscale_view()
    drawn = (dots.get_offsets() for dots in axes.collections if isinstance(dots, PathCollection))
    dots, taken = axes.transData.transform(np.vstack([np.zeros((0, 2)), *drawn])), list[Bbox]()
    for x, y, text in zip(*drawable(labels.x, labels.y), labels.texts, strict=True):
        if np.isnan(x):
            continue
        label = axes.annotate(_fitting(text, 40), (x, y), (0, 0), textcoords="offset points", ha="center", va="center")
        label.set(size=8, zorder=5)  # over every dot
        centred, inward = label.get_window_extent(), -1 if x > np.mean(axes.get_xlim()) else 1
        across, up = centred.width / 2 + LABEL_GAP, centred.height / 2 + LABEL_GAP
        places = {
            offset: box
            for offset in [(side * across, rise * up) for rise in (0, 1, -1) for side in (inward, -inward)]
            if not (box := centred.translated(*offset)).count_overlaps(taken)
            and axes.bbox.x0 < box.x0 < box.x1 < axes.bbox.x1
        }
        if not places:
            label.remove()
            continue
        best = min(places, key=lambda offset: places[offset].padded(LABEL_GAP / 2).count_contains(dots))
        label.set(position=np.multiply(best, 72 / axes.figure.dpi), bbox=LABEL_BOX)
        taken.append(places[best])


def _fitting(text: str, most: int) -> str:
    return shorten(visible(text), most)
