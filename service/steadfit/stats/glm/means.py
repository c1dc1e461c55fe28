"""From the scale of the link to that of the response: means, and ratios of odds or of means."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import Family
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.links import Link
from steadfit.stats.inference import Coefficients, t_quantile
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.hypotheses import linear_combinations
from steadfit.stats.matrix import Matrix


@dataclass(frozen=True)
class MeanIntervals:
    """Mean responses with their confidence intervals. NaN where the family rules a mean out."""

    estimate: Floats
    std_error: Floats  # by the delta method
    conf_low: Floats
    conf_high: Floats


@dataclass(frozen=True)
class Ratios:
    """The exponential of some estimates, and of their intervals' ends."""

    ratio: Floats
    ratio_low: Floats
    ratio_high: Floats


@np.errstate(all="ignore")
def mean_intervals(
    family: Family, link: Link, eta: Floats, std_error: Floats, ends: tuple[Floats, Floats]
) -> MeanIntervals:
    """A linear predictor, its error and its interval's ends, mapped to the mean."""
    mu = link.mean(eta)
    mu = np.where((family.lowest <= mu) & (mu <= family.highest), mu, np.nan)
    # An end may lie where the link has no mean: beyond zero, for the root and the inverse.
    side = np.sign(eta) if link.name in ("sqrt", "inverse") else np.zeros_like(eta)
    within = (np.where(side * end < 0, side * 1e-320, end) for end in ends)
    mapped = [link.mean(end).clip(family.lowest, family.highest) for end in within]
    possible = np.where(np.isnan(mu), np.nan, 1.0)
    std_error = std_error * np.abs(link.slope(eta, mu))
    return MeanIntervals(mu, std_error * possible, np.minimum(*mapped) * possible, np.maximum(*mapped) * possible)


def adjusted_means(fit: Fit, grid: Floats, covariance: Covariance, level: float) -> MeanIntervals:
    """The mean at each row of a reference `grid`, (levels, p). R: `emmeans(type = "response")`."""
    eta, std_error = linear_combinations(fit.least_squares, Matrix.plain(grid - fit.model.x.centre), covariance)
    margin = t_quantile(level, covariance.df) * std_error
    return mean_intervals(fit.model.family, fit.model.link, eta, std_error, (eta - margin, eta + margin))


def ratios_of(table: Coefficients, link: Link) -> Ratios | None:
    """Odds ratios under a logit link, and ratios of means under a log link. Other links have none."""
    if link.name not in ("logit", "log"):
        return None
    return Ratios(*np.exp([table.estimate, table.conf_low, table.conf_high]))
