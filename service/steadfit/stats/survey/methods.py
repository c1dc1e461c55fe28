"""The robust methods. Each says how far to move the BLUP, and which units it treated to get there."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm.families import BINOMIAL
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.robust import HUBER_C
from steadfit.stats.survey.blup import Blup

MethodName = Literal["minmax", "huber", "chambers", "cantoni"]
DEFAULT_C = {"chambers": 3.0, "cantoni": HUBER_C}
OUTLYING_SHARE = 0.1
LEAST_KEPT = 0.8


@dataclass(frozen=True)
class Method:
    """A robust estimator of a total, with its tuning."""

    name: MethodName
    threshold: float = np.nan  # huber: in the total's units
    c: float = np.nan  # chambers and cantoni: in standard deviations


@dataclass(frozen=True)
class Treatment:
    """What a robust method does to a BLUP, and to each of n sampled units."""

    shift: float  # the robust total less the BLUP
    threshold: float  # NaN for a method that does not clip biases
    treated: Booleans  # (n,)
    cuts: Floats | None  # (n,): what each unit gives up, if the shift is the sum of such parts
    residuals: Floats  # (n,): as the method clipped them
    added_back: Floats  # (n,): the part of each residual that the BLUP's weights add to the method's own prediction
    shares: Floats  # (n,): how much of each unit's variance is left


def method_of(name: MethodName, threshold: float | None, c: float | None) -> Method:
    """A method with its tuning, as given or by default."""
    return Method(name, math.nan if threshold is None else threshold, c or DEFAULT_C.get(name, math.nan))


def apply_method(
    method: Method, plain: Blup, residuals: Floats, robust: Fit | None, robust_predicted: float
) -> Treatment:
    """Make a BLUP robust: clip its conditional biases or, if there is a `robust` fit, predict from that.

    `residuals` are the plain fit's, and `robust_predicted` is the robust fit's sum over the same unsampled units.
    """
    if robust is None:
        threshold, cuts = clip_biases(plain.biases, method.threshold if method.name == "huber" else None)
        removed = cuts / np.where(cuts != 0, plain.extra_weights, 1.0)
        shares = 1 - cuts / np.where(cuts != 0, plain.biases, 1.0)
        return Treatment(-float(cuts.sum()), threshold, cuts != 0, cuts, residuals - removed, -removed, shares)
    residuals, bound = robust.model.y - robust.mu, method.c * robust.spread
    clipped = residuals.clip(-bound, bound)
    shift, treated = robust_predicted - plain.predicted, clipped != residuals
    shares = np.where(treated, clipped, 1.0) / np.where(treated, residuals, 1.0)
    if method.name == "cantoni":  # an M-estimator varies more, the fewer residuals it leaves unclipped
        unclipped = max(1 - treated.mean(), 1 / len(treated))
        return Treatment(shift, np.nan, treated, None, clipped, np.zeros_like(clipped), shares / unclipped)
    cuts = plain.extra_weights * (residuals - clipped)
    return Treatment(shift + float(plain.extra_weights @ clipped), np.nan, cuts != 0, cuts, clipped, clipped, shares)


def require_few_outliers(method: Method, model: Model, plain: Blup, treatment: Treatment) -> None:
    """Refuse a robust fit that takes the long tail of a skewed variable for outliers, and so lands far from its total.

    A few gross errors can hold most of a total too, so a tenth of the values may go; fewer, the more are zero.
    """
    y = model.y
    if method.name in ("minmax", "huber") or model.family is BINOMIAL or y.min() < 0 or plain.predicted <= 0:
        return
    biases, n_outliers = np.sort(plain.biases), math.ceil(OUTLYING_SHARE * np.count_nonzero(y) * np.mean(y != 0))
    least = LEAST_KEPT * (plain.predicted - biases[len(y) - n_outliers :].sum())
    most = (plain.predicted - biases[: math.ceil(OUTLYING_SHARE * len(y))].sum()) / LEAST_KEPT
    if not least <= (predicted := plain.predicted + treatment.shift) <= most:
        raise Refusal(
            "too_skewed",
            f"The method {method.name} would predict {max(predicted, 0) / plain.predicted:.2g} times what the BLUP "
            f"does, and a few outliers do not explain the gap. The response ({np.mean(y == 0):.0%} of which is zero) "
            "is not spread as its family says, so ordinary values would pass for outliers. Use the method `minmax`.",
        )


def clip_biases(biases: Floats, threshold: float | None) -> tuple[float, Floats]:
    """The threshold, by default the min-max method's, and how much of each bias lies beyond it."""
    threshold = minmax_threshold(biases) if threshold is None else threshold
    return threshold, biases - biases.clip(-threshold, threshold)


def minmax_threshold(biases: Floats) -> float:
    """The largest threshold at which clipping the biases moves the total by -(min + max) / 2.

    That root lies between the sizes of the two extremes, where only the larger one's side is clipped.
    Clipping that side's k largest at c removes their sum less k c, and the best k gives the largest c.
    """
    midrange = (biases.min() + biases.max()) / 2
    side = biases if midrange >= 0 else -biases
    largest = np.sort(side[side >= side.max() - abs(midrange)])[::-1]
    return max(float(((largest.cumsum() - abs(midrange)) / np.arange(1, len(largest) + 1)).max()), 0.0)
