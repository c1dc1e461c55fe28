"""An estimated total with its uncertainty, and the range in which it can lie."""

from dataclasses import dataclass
from typing import Generic

import numpy as np

from steadfit.stats.arrays import Floats, Integers, Values


@dataclass(frozen=True)
class Estimate(Generic[Values]):
    """One total, or one for each domain."""

    estimate: Values
    std_error: Values
    cv: Values
    conf_low: Values
    conf_high: Values

    def take(self: "Estimate[Floats]", domains: Integers) -> "Estimate[Floats]":
        """The estimates of some domains."""
        return Estimate(*(values[domains] for values in vars(self).values()))

    def over(self, size: Values) -> "Estimate[Values]":
        """The mean that a total gives."""
        interval = self.conf_low / size, self.conf_high / size
        return Estimate(self.estimate / size, self.std_error / size, self.cv, *interval)


@dataclass(frozen=True)
class Support:
    """The values that an unsampled unit's response can take."""

    lowest: float
    highest: float

    def totals(self, observed: Floats | float, unsampled: Floats) -> tuple[Floats, Floats]:
        """The least and the most that totals can be, given their observed part and unsampled size."""
        lowest, highest = (np.where(unsampled > 0, bound, 0.0) for bound in (self.lowest, self.highest))
        return observed + lowest * unsampled, observed + highest * unsampled


def support_of(y: Floats) -> Support:
    """The range to assume of a response: not negative if no sampled value is, and at most 1 if all are 0 or 1."""
    return Support(0.0 if y.min() >= 0 else -np.inf, 1.0 if ((y == 0) | (y == 1)).all() else np.inf)


def estimate(
    value: Values, mse: Values, interval: tuple[Values, Values], possible: tuple[Values, Values]
) -> Estimate[Values]:
    """The estimate with its CV, and with its error and interval cut to what is `possible`."""
    low, high = possible
    std_error = np.minimum(np.sqrt(mse), high - low)
    conf_low, conf_high = (np.minimum(np.maximum(end, low), high) for end in interval)
    return Estimate(value, std_error, std_error / abs(value), conf_low, conf_high)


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
