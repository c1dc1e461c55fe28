"""The studentized range. R: `ptukey`, `qtukey`.

SciPy's takes tens of milliseconds a call, and has no digits in the far tail. Both integrands here are smooth
and die away on each side, where the trapezoid rule converges geometrically.
"""

import math

import numpy as np
from scipy import optimize, special

from steadfit.stats.arrays import Floats, blocks

NORMAL_STEP = 0.2
NORMAL_GRID = np.arange(-7.5, 8.1, NORMAL_STEP)


def tail(q: Floats, n_means: int, df: float) -> Floats:
    """P(range of `n_means` normals / s > q), for s estimated on `df` degrees of freedom."""
    tails: Floats = 2 * special.stdtr(df, -q / math.sqrt(2))  # for one pair
    if n_means > 2 and (wanted := (tails > 1e-300) & (tails < 1)).any():
        found = _range_tail(q[wanted], n_means) if df == math.inf else _over_scales(q[wanted], n_means, df)
        tails[wanted] = np.minimum(found, 1.0)
    return tails


def quantile(level: float, n_means: int, df: float) -> float:
    """The root lies between the quantile for one pair and Bonferroni's for all of them."""

    def excess(q: float) -> float:
        return float(tail(np.array([q]), n_means, df)[0]) - (1 - level)

    pairs = n_means * (n_means - 1) / 2
    low, high = (-math.sqrt(2) * float(special.stdtrit(df, (1 - level) / count / 2)) for count in (1, pairs))
    return float(optimize.brentq(excess, low, high, rtol=1e-12)) if excess(low) > 0 > excess(high) else high


def _over_scales(q: Floats, n_means: int, df: float) -> Floats:
    """The integral over u = log s. Each q's nodes lie on one grid of log(q s), so that all share the range's tails."""
    # The integrand peaks between this point and zero.
    peak, reach = -np.log1p(q**2 / (2 * df)) / 2, math.sqrt(36 / df)
    low, high = peak - reach - 30 / df, np.minimum(peak + 3, 0) + min(reach, 2.5)
    step, half, log_q = min(0.06, 0.4 / math.sqrt(df)), df / 2, np.log(q)
    firsts, n_nodes = np.floor((log_q + low) / step).astype(np.int64), int((high - low).max() / step) + 2
    constant = math.log(2 * step) + half * math.log(half) - half - math.lgamma(half)
    tails, order = np.empty(len(q)), np.argsort(q)
    for block in blocks(len(q), n_nodes):
        rows = order[block]
        nodes = firsts[rows, np.newaxis] + np.arange(n_nodes)
        distinct, at = np.unique(nodes, return_inverse=True)
        u = nodes * step - log_q[rows, np.newaxis]
        density = np.exp(constant + half * (2 * u - np.expm1(2 * u)))
        tails[rows] = (density * _range_tail(np.exp(distinct * step), n_means)[at]).sum(axis=1)
    return tails


def _range_tail(widths: Floats, n_means: int) -> Floats:
    """P(range > w): the largest is at z, and not all the others are within w of it."""
    z = NORMAL_GRID + widths[:, np.newaxis] / 2
    below = special.ndtr(z)
    within = np.log1p(-np.minimum(special.ndtr(z - widths[:, np.newaxis]) / below, 1 - 1e-16))
    terms = np.exp(-(z**2) / 2) * below ** (n_means - 1) * -np.expm1((n_means - 1) * within)
    tails: Floats = terms.sum(axis=1) * (NORMAL_STEP * n_means / math.sqrt(2 * math.pi))
    return tails
