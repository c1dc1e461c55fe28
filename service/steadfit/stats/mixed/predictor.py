"""What the small-area predictors return, whatever their family."""

from dataclasses import dataclass
from typing import Literal

from steadfit.stats.arrays import Floats
from steadfit.stats.mixed.areas import MixedFit
from steadfit.stats.mixed.influence import Extremes

AreaMethod = Literal["minmax", "eblup", "reblup", "reblup_bc", "chambers"]


@dataclass(frozen=True)
class AreaPrediction:
    """Sums over each area's unsampled units."""

    plain: Floats
    robust: Floats  # by the chosen method
    plain_fit: MixedFit
    fit: MixedFit  # the one that the method predicts from
    extremes: Extremes | None  # of the plain predictor's conditional biases
    residuals: Floats  # (n,): those behind the biases, which are a robust fit's if there is one
    by_effect: Floats  # (d,): the slope of `plain` in the area's effect
    rough_mse: Floats | None = None  # (d,): where errors depend on the effects, a formula that shows how


@dataclass(frozen=True)
class Means:
    """A model's means, for some area effects."""

    sampled: Floats  # (n,)
    unsampled: Floats  # (d,): their sum over each area's other units
    by_effect: Floats  # (d,): its slope in the effect. For counts and 0/1 responses, that is also its variance
