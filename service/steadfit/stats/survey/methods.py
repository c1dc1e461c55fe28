"""The robust methods. Each says how far to move the BLUP, and which units it treated to get there."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm.fit import GlmFit
from steadfit.stats.glm.robust import HUBER_C, RobustFit, fit_robust
from steadfit.stats.survey.blup import Blup

MethodName = Literal["minmax", "huber", "chambers", "cantoni"]
DEFAULT_C = {"chambers": 3.0, "cantoni": HUBER_C}


@dataclass(frozen=True)
class Method:
    name: MethodName
    threshold: float = np.nan  # huber: in the total's units
    c: float = np.nan  # chambers and cantoni: in standard deviations


@dataclass(frozen=True)
class Treatment:
    shift: float  # the robust total less the BLUP
    threshold: float  # NaN for a method that does not clip biases
    treated: Booleans  # (n,)
    cuts: Floats | None  # (n,): what each unit gives up, if the shift is the sum of such parts


def robust_fit_for(method: Method, fit: GlmFit) -> RobustFit | None:
    """The fit that the method predicts from, unless that is the BLUP's."""
    if method.name in ("minmax", "huber"):
        return None
    return fit_robust(fit, method.c if method.name == "cantoni" else HUBER_C)


def treat(method: Method, plain: Blup, robust: RobustFit | None, robust_predicted: float) -> Treatment:
    """`robust_predicted` is the robust fit's sum over the same unsampled units."""
    if robust is None:
        threshold = method.threshold if method.name == "huber" else minmax_threshold(plain.biases)
        cuts = plain.biases - plain.biases.clip(-threshold, threshold)
        return Treatment(-float(cuts.sum()), threshold, cuts != 0, cuts)
    residuals, bound = robust.model.y - robust.mu, method.c * robust.spread
    clipped = residuals.clip(-bound, bound)
    shift, treated = robust_predicted - plain.predicted, clipped != residuals
    if method.name == "cantoni":
        return Treatment(shift, np.nan, treated, None)
    cuts = plain.extra_weights * (residuals - clipped)
    return Treatment(shift + float(plain.extra_weights @ clipped), np.nan, cuts != 0, cuts)


def minmax_threshold(biases: Floats) -> float:
    """The largest threshold at which clipping the biases moves the total by -(min + max) / 2.

    That root lies between the sizes of the two extremes, where only the larger one's side is clipped.
    Clipping that side's k largest at c removes their sum less k c, and the best k gives the largest c.
    """
    midrange = (biases.min() + biases.max()) / 2
    side = biases if midrange >= 0 else -biases
    largest = np.sort(side[side >= side.max() - abs(midrange)])[::-1]
    return max(float(((largest.cumsum() - abs(midrange)) / np.arange(1, len(largest) + 1)).max()), 0.0)
