"""P-values that allow for how many were computed. R: `p.adjust`."""

from typing import Literal

import numpy as np

from steadfit.stats.arrays import Floats, Integers

Adjustment = Literal["none", "holm", "bh"]


def adjust(p_values: Floats, method: Adjustment) -> Floats:
    """Adjust p-values by Holm's step-down rule, or Benjamini and Hochberg's step-up one. NaN is no test."""
    adjusted, m = p_values.copy(), int(np.count_nonzero(~np.isnan(p_values)))
    if method == "none":
        return adjusted
    order, ranks = np.argsort(p_values)[:m], np.arange(1, m + 1)
    if method == "holm":
        adjusted[order] = np.maximum.accumulate((m + 1 - ranks) * p_values[order])
    else:
        adjusted[order] = np.minimum.accumulate((m / ranks * p_values[order])[::-1])[::-1]
    return np.minimum(adjusted, 1.0)


def adjust_within(p_values: Floats, families: Integers, method: Adjustment) -> Floats:
    """Adjust each family of p-values by itself. `families` numbers them from 0."""
    adjusted = np.empty(len(families))
    for rows in np.split(np.argsort(families, kind="stable"), np.bincount(families).cumsum()):
        adjusted[rows] = adjust(p_values[rows], method)
    return adjusted
