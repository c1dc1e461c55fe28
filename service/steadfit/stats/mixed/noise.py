"""How responses scatter about their means, learnt from a fit's residuals: by size, and with their own tails."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, Integers, sum_by
from steadfit.stats.glm.model import Model
from steadfit.stats.mixed.areas import Areas, MixedFit
from steadfit.stats.mixed.influence import leverages
from steadfit.stats.survey.assumptions import growing_spread
from steadfit.stats.survey.survey import Survey
from steadfit.stats.survey.unsampled import predict_block

UNITS_PER_CLASS = 40
MOST_CLASSES = 5
FAMILY_POWERS = {"gaussian": 0.0, "poisson": 0.5, "gamma": 1.0}


@dataclass(frozen=True)
class Noise:
    """A unit's error is its spread times a standardised residual, drawn from the units in its class of size."""

    spreads: Floats  # (n,), with no area effect
    growth: float  # an area effect u multiplies spreads by exp(growth u)
    pool: Floats  # the residuals, class by class. Each class has mean zero
    starts: Integers  # (n,): where each unit's class begins in the pool
    sizes: Integers  # (n,): and its length
    unsampled: Floats  # (d,): the sum of the other units' variances, with no area effect

    def draw(self, rng: np.random.Generator) -> Floats:
        """(n,): errors for the sampled units, with no area effect."""
        return self.spreads * self.pool[self.starts + (rng.random(len(self.starts)) * self.sizes).astype(np.intp)]


def learn_noise(survey: Survey, areas: Areas, model: Model, fit: MixedFit, coefficients: Floats) -> Noise:
    """Learn from a fit's residuals how to draw new ones, for the bootstrap.

    `model` is in the order of `areas`, and `coefficients` are the fit's in its columns.
    """
    fixed = np.abs(model.link.mean(model.x.dot(coefficients) + model.offset))
    # A linear model's means may pass through zero, where the spread does not vanish.
    floor = (float(np.quantile(fixed, 0.1)) or 1.0) if model.is_linear else 0.0
    size = np.maximum(fixed, floor)
    residuals = fit.residuals * np.sqrt(model.weights / np.maximum(1 - leverages(areas, fit), 0.05))
    # Under a log link the area's effect changes a unit's size.
    actual = size if model.is_linear else model.y - fit.residuals
    power = _power(actual, residuals, FAMILY_POWERS[model.family.name], model.weights)
    standardised = residuals / actual**power

    n_classes = int(np.clip(len(size) // UNITS_PER_CLASS, 1, MOST_CLASSES))
    cutoffs = np.quantile(size, np.arange(1, n_classes) / n_classes, method="lower") * (1 + 1e-9)
    cutoffs = np.unique(cutoffs[cutoffs < size.max()])
    classes = cutoffs.searchsorted(size)
    counts = np.bincount(classes)
    standardised -= (sum_by(classes, standardised) / np.maximum(counts, 1) * (counts > 1))[classes]
    class_variances = sum_by(classes, standardised**2) / np.maximum(counts, 1)

    unsampled = np.zeros(len(areas.sizes))
    for block in survey.blocks():
        theirs = np.maximum(np.abs(predict_block(model, coefficients, block)[1]), floor)
        variances = class_variances[cutoffs.searchsorted(theirs)] * theirs ** (2 * power) * block.variance
        unsampled += block.sums(variances, len(unsampled))
    return Noise(
        spreads=size**power / np.sqrt(model.weights),
        growth=0.0 if model.is_linear else power,
        pool=standardised[np.argsort(classes, kind="stable")],
        starts=(counts.cumsum() - counts)[classes],
        sizes=counts[classes],
        unsampled=np.maximum(unsampled, 0.0),
    )


def _power(size: Floats, residuals: Floats, least: float, weights: Floats) -> float:
    """The power of size by which residuals spread: the family's, or more if they clearly do.

    With what `variance` gives, it stays at or under 1, which is a constant coefficient of variation.
    """
    ratio = growing_spread(size, residuals / size**least)
    if ratio is None:
        return least
    low, high = np.quantile(size, [1 / 3, 2 / 3])
    logs = np.log([size, weights**-0.5])
    span, given = logs[:, size >= high].mean(axis=1) - logs[:, size <= low].mean(axis=1)
    return float(max(least, min(least + np.log(ratio) / span, 1 - max(given, 0.0) / span)))
