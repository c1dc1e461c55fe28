"""An estimated total with its uncertainty, and the range in which it can lie."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import Family

Values = TypeVar("Values", float, Floats)


@dataclass(frozen=True)
class Estimate(Generic[Values]):
    """One total, or one for each domain."""

    estimate: Values
    std_error: Values
    cv: Values
    conf_low: Values
    conf_high: Values


def estimate(value: Values, mse: Values, multiplier: Values, low: Values, high: Values) -> Estimate[Values]:
    """An interval of `multiplier` standard errors, cut to the totals that are possible."""
    std_error = np.minimum(np.sqrt(mse), high - low)
    margin = multiplier * std_error
    cv = std_error / abs(value)
    return Estimate(value, std_error, cv, np.maximum(value - margin, low), np.minimum(value + margin, high))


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
