"""The studentized range. R: `ptukey`, `qtukey`.

SciPy's takes tens of milliseconds a call, and has no digits in the far tail. Both integrands here are smooth
and die away on each side, where the trapezoid rule converges geometrically.
"""

import math

import numpy as np
from scipy import optimize, special

from steadfit.stats.arrays import Floats

NORMAL_STEP = 0.2
NORMAL_GRID = np.arange(-7.5, 8.1, NORMAL_STEP)


def tail(q: float, n_means: int, df: float) -> float:
    """P(range of `n_means` normals / s > q), for s estimated on `df` degrees of freedom."""
    one_pair = float(2 * special.stdtr(df, -q / math.sqrt(2)))
    if n_means == 2 or not one_pair > 1e-300:
        return one_pair
    if df == math.inf:
        return min(float(_range_tail(np.array([q]), n_means)[0]), 1.0)
    # In u = log s, the integrand peaks between this point and zero.
    peak, reach = -math.log1p(q**2 / (2 * df)) / 2, math.sqrt(36 / df)
    step = min(0.06, 0.4 / math.sqrt(df))
    u = np.arange(peak - reach - 30 / df, min(peak + 3, 0) + min(reach, 2.5), step)
    half = df / 2
    density = np.exp(math.log(2) + half * math.log(half) - half - math.lgamma(half) + half * (2 * u - np.expm1(2 * u)))
    return min(float(step * density @ _range_tail(q * np.exp(u), n_means)), 1.0)


def quantile(level: float, n_means: int, df: float) -> float:
    """The root lies between the quantile for one pair and Bonferroni's for all of them."""
    pairs = n_means * (n_means - 1) / 2
    low, high = (-math.sqrt(2) * float(special.stdtrit(df, (1 - level) / count / 2)) for count in (1, pairs))
    if not tail(low, n_means, df) > 1 - level > tail(high, n_means, df):
        return high
    return float(optimize.brentq(lambda q: tail(q, n_means, df) - (1 - level), low, high, rtol=1e-12))


def _range_tail(widths: Floats, n_means: int) -> Floats:
    """P(range > w): the largest is at z, and not all the others are within w of it."""
    z = NORMAL_GRID + widths[:, np.newaxis] / 2
    below = special.ndtr(z)
    within = np.log1p(-np.minimum(special.ndtr(z - widths[:, np.newaxis]) / below, 1 - 1e-16))
    terms = np.exp(-(z**2) / 2) * below ** (n_means - 1) * -np.expm1((n_means - 1) * within)
    tails: Floats = terms.sum(axis=1) * (NORMAL_STEP * n_means / math.sqrt(2 * math.pi))
    return tails
