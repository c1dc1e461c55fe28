"""What the plots of a fit's residuals show. R: `plot.lm`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from steadfit.stats.arrays import Floats
from steadfit.stats.descriptive import five_number_summary
from steadfit.stats.diagnostics.influence import Influence
from steadfit.stats.glm.fit import Fit

GRID_POINTS = 200
MOST_GROUPS = 25
LEAST_GROUP = 15
COOKS_CONTOURS = (0.5, 1.0)


@dataclass(frozen=True)
class Cloud:
    """The points of a scatter plot."""

    x: Floats
    y: Floats


@dataclass(frozen=True)
class Residuals:
    """One entry per fitted row. A linear model's are weighted, and a GLM's are deviance residuals."""

    fitted: Floats
    values: Floats
    scaled: Floats
    root_size: Floats  # sqrt |scaled|
    normal_scores: Floats  # where each scaled residual would lie in a normal sample
    trend: Cloud  # the mean residual, in groups of like fitted values
    spread: Cloud  # the same for `root_size`
    quartiles: Floats  # (5,), from the least value to the greatest


def plotted_residuals(fit: Fit, measures: Influence) -> Residuals:
    """The deviance residuals, scaled as by R's `rstandard`."""
    return _residuals(fit.mu, measures.deviance_residual, measures.standardized_residual)


def standardized_pearson(fit: Fit, measures: Influence) -> Floats:
    """Each Pearson residual over sqrt(dispersion (1 - leverage)). R: `rstandard(type = "pearson")`."""
    return measures.pearson_residual / np.sqrt(fit.dispersion * (1 - measures.leverage))


def cooks_contours(leverage: Floats, rank: int) -> dict[float, Cloud]:
    """By Cook's distance: the standardized residual that reaches it at each leverage."""
    grid = np.linspace(0, min(1.04 * leverage.max(), 1), GRID_POINTS)[1:]
    return {level: Cloud(grid, np.sqrt(level * rank * (1 - grid) / grid)) for level in COOKS_CONTOURS}


def _residuals(fitted: Floats, values: Floats, scaled: Floats) -> Residuals:
    n = int(np.isfinite(scaled).sum())
    shift = 0.375 if n <= 10 else 0.5  # as R's `ppoints`
    scores = np.full(len(scaled), np.nan)
    order = np.argsort(np.where(np.isfinite(scaled), scaled, np.inf))[:n]
    scores[order] = ndtri((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    root_size = np.sqrt(np.abs(scaled))
    trend, spread = _group_means(fitted, values, root_size)
    return Residuals(fitted, values, scaled, root_size, scores, trend, spread, five_number_summary(values))


def _group_means(x: Floats, *heights: Floats) -> list[Cloud]:
    """In groups of x of near-equal size; empty if there are too few rows for two."""
    n_groups = min(len(x) // LEAST_GROUP, MOST_GROUPS)
    groups = np.array_split(np.argsort(x), n_groups) if n_groups > 1 else []
    centres, *means = (np.array([values[rows].mean() for rows in groups]) for values in (x, *heights))
    return [Cloud(centres, values) for values in means]
