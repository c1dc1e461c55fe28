"""What a small-area predictor provides, whatever its family, and the parametric bootstrap built on that."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.mixed.areas import Areas, MixedFit
from steadfit.stats.mixed.influence import Extremes

AreaMethod = Literal["minmax", "eblup", "reblup", "reblup_bc", "chambers"]


@dataclass(frozen=True)
class Prediction:
    """Sums over each area's unsampled units."""

    plain: Floats
    robust: Floats  # by the chosen method
    plain_fit: MixedFit
    fit: MixedFit  # the one that the method predicts from
    extremes: Extremes | None  # of the plain predictor's conditional biases
    residuals: Floats  # (n,): those behind the biases, which are a robust fit's if there is one


@dataclass(frozen=True)
class World:
    """One draw from a fitted model."""

    y: Floats  # (n,): the sample's responses
    expected: Floats  # (d,): the unsampled units' sum, given the area effects
    noise: Floats  # (d,): that sum's variance about it


class Predictor(Protocol):
    @property
    def areas(self) -> Areas: ...

    def predict(self, y: Floats, *, explain: bool = False) -> Prediction:
        """Fit and predict. With `explain`, find the extreme biases even if the method does not need them."""

    def draw(self, fit: MixedFit, rng: np.random.Generator) -> World: ...


@dataclass(frozen=True)
class SquaredErrors:
    """Summed over the replicates that gave estimates."""

    plain: Floats
    robust: Floats
    count: int


def bootstrap(predictor: Predictor, fit: MixedFit, rng: np.random.Generator, replicates: int) -> SquaredErrors:
    """Draw from the plain `fit`, since robust variances give short intervals, and run the whole estimator again.

    The unsampled units' own noise is independent of the sample, so it is added in expectation, not drawn.
    """
    plain, robust = np.zeros((2, len(fit.effects)))
    count = 0
    for _ in range(replicates):
        world = predictor.draw(fit, rng)
        try:
            prediction = predictor.predict(world.y)
        except Refusal:
            continue
        plain += (prediction.plain - world.expected) ** 2 + world.noise
        robust += (prediction.robust - world.expected) ** 2 + world.noise
        count += 1
    return SquaredErrors(plain, robust, count)
