"""Tests and intervals, from `scipy.special`: a `scipy.stats` call costs more than a small fit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from steadfit.stats.arrays import Booleans, Floats, divide


@dataclass(frozen=True)
class Coefficients:
    """One entry per coefficient, or per contrast of them; NaN where the data do not determine it."""

    estimate: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    conf_low: Floats
    conf_high: Floats


@dataclass(frozen=True)
class FTest:
    statistic: float
    df1: int
    df2: int
    p_value: float


def t_quantile(level: float, df: float) -> float:
    """The multiplier of a two-sided interval. Infinite `df` gives the normal one."""
    return float(t_quantiles(level, np.array(df)))


def t_quantiles(level: float, df: Floats) -> Floats:
    """The same for each of several degrees of freedom."""
    quantiles: Floats = -special.stdtrit(df, (1 - level) / 2)
    return quantiles


def f_quantile(level: float, df1: int, df2: int) -> float:
    return float(special.fdtri(df1, df2, level))


def coefficient_table(
    estimate: Floats, covariance_root: Floats, kept: Booleans, df: float, level: float
) -> Coefficients:
    """t tests and intervals, for coefficients whose covariance is root root'. R: `summary`, `confint`."""
    estimate = np.where(kept, estimate, np.nan)
    # A standard error can lie within the range of floats when its square does not.
    std_error = np.where(kept & (df > 0), np.hypot.reduce(covariance_root, axis=1, initial=0.0), np.nan)
    statistic = estimate / np.where(std_error > 0, std_error, np.nan)
    p_value = 2 * special.stdtr(df, -np.abs(statistic))
    margin = t_quantile(level, df) * std_error
    return Coefficients(estimate, std_error, statistic, p_value, estimate - margin, estimate + margin)


def f_test(sum_sq: float, df1: int, variance: float, df2: int) -> FTest:
    """The test of a sum of squares against an independent estimate of the variance."""
    statistic = divide(divide(sum_sq, df1), variance)
    return FTest(statistic, df1, df2, float(special.fdtrc(df1, df2, statistic)))
