"""Tests and intervals, from `scipy.special`: a `scipy.stats` call costs more than a small fit."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from steadfit.stats.arrays import Floats, Values, divide

InformationCriterion = Literal["aic", "bic"]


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
    """Where the variance is known, `df2` is infinite and the statistic is chi-square: df1 times F."""

    statistic: float
    df1: int
    df2: float
    p_value: float


def t_quantile(level: float, df: Values) -> Values:
    """The multiplier of a two-sided interval, for one or several degrees of freedom. Infinity gives the normal one."""
    quantile: Values = -special.stdtrit(df, (1 - level) / 2)
    return quantile


def wald_table(estimate: Floats, std_error: Floats, df: Floats | float, level: float) -> Coefficients:
    """Two-sided t tests and intervals."""
    statistic = estimate / np.where(std_error > 0, std_error, np.nan)
    p_value = 2 * special.stdtr(df, -np.abs(statistic))
    if isinstance(df, np.ndarray):  # a quantile is costly, and few of them differ
        distinct, at = np.unique(df, return_inverse=True)
        margin = t_quantile(level, distinct)[at] * std_error
    else:
        margin = t_quantile(level, df) * std_error
    return Coefficients(estimate, std_error, statistic, p_value, estimate - margin, estimate + margin)


def f_quantile(level: float, df1: int, df2: float) -> float:
    """The value that F stays below with probability `level`. R: `qf`."""
    return float(special.chdtri(df1, 1 - level) / df1 if df2 == math.inf else special.fdtri(df1, df2, level))


def f_test(sum_sq: float, df1: int, variance: float, df2: float) -> FTest:
    """The test of a sum of squares against an independent estimate of the variance."""
    if df2 == math.inf:
        chi_square = divide(sum_sq, variance) if df1 else math.nan
        return FTest(chi_square, df1, df2, float(special.chdtrc(df1, chi_square)))
    statistic = divide(divide(sum_sq, df1), variance)
    return FTest(statistic, df1, df2, float(special.fdtrc(df1, df2, statistic)))


def penalty_of(criterion: InformationCriterion, n_obs: int) -> float:
    """What each parameter adds to -2 log L: 2 in Akaike's criterion, and log n in Schwarz's."""
    return 2.0 if criterion == "aic" else math.log(n_obs)
