"""An estimated total with its uncertainty, and the range in which it can lie."""

import math
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, divide
from steadfit.stats.glm.families import Family


@dataclass(frozen=True)
class Estimate:
    estimate: float
    std_error: float
    cv: float
    conf_low: float
    conf_high: float


def estimate(value: float, mse: float, multiplier: float, bounds: tuple[float, float]) -> Estimate:
    """An interval of `multiplier` standard errors, cut to the totals that are possible."""
    # With NaN first, max and min pass it on.
    std_error = min(math.sqrt(mse), bounds[1] - bounds[0])
    low, high = max(value - multiplier * std_error, bounds[0]), min(value + multiplier * std_error, bounds[1])
    return Estimate(value, std_error, divide(std_error, abs(value)), low, high)


def possible_range(family: Family, observed: Floats, unsampled: Floats) -> tuple[Floats, Floats]:
    """The least and the most that totals can be, given their observed part and unsampled size."""
    lowest, highest = (np.where(unsampled > 0, bound, 0.0) for bound in (family.lowest, family.highest))
    return observed + lowest * unsampled, observed + highest * unsampled


def reconcile(parts: Floats, whole: float, shares: Floats, low: Floats, high: Floats) -> Floats:
    """Make `parts` add up to `whole`, by spreading the gap in proportion to `shares` within the bounds."""
    parts = parts.clip(low, high)
    for _ in parts:  # each round either closes the gap or pins one more part to its bound
        gap = whole - parts.sum()
        room = parts < high if gap > 0 else parts > low
        weights = shares * room if (shares * room).any() else room.astype(float)
        if not weights.any():
            break
        moved = parts + gap * weights / weights.sum()
        parts = moved.clip(low, high)
        if (parts == moved).all():
            break
    return parts
