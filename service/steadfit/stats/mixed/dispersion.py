"""The dispersion of a response within areas, under a log link."""

from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Booleans, Floats, divide
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.overdispersion import overdispersed
from steadfit.stats.mixed.areas import Areas, no_unit_variance


@dataclass(frozen=True)
class _FixedEffects:
    """A fit with a fixed effect for each area. Those have a closed form, and need no dispersion as shrunken ones do."""

    mu: Floats  # (n,)
    informative: Booleans  # (n,): an area or a level of zeros says nothing of the spread
    df: float
    dispersion: float  # Pearson's estimate


def _fixed_effects(areas: Areas, model: Model, coefficients: Floats) -> _FixedEffects:
    mu = model.link.mean(areas.x @ coefficients + model.offset)
    weights = mu / model.family.variance(mu)
    mu = mu * (areas.sums(weights * model.y) / np.maximum(areas.sums(weights * mu), 1e-300))[areas.codes]
    informative = mu > 1e-10 * mu.max()
    within = float(np.maximum(areas.sums(informative * 1.0) - 1, 0).sum())
    df = max(within - (len(coefficients) - 1), within / 2)
    squares = ((model.y - mu)[informative] ** 2 / model.family.variance(mu[informative])).sum()
    return _FixedEffects(mu, informative, df, divide(squares, df))


def within_dispersion(areas: Areas, model: Model, coefficients: Floats) -> float:
    """Pearson's estimate, with these coefficients and a fixed effect for each area; or a refusal if there is none."""
    fit = _fixed_effects(areas, model, coefficients)
    if not fit.df:
        raise Refusal(
            "too_few_areas",
            "To tell variation between areas from that within them, amounts need two sampled units in an area "
            "whose responses are not all zero. Otherwise use /robust-total with `domain`.",
        )
    if not fit.dispersion * model.family.variance(model.y).sum() > 1e-20 * (model.y @ model.y):
        raise no_unit_variance()
    return fit.dispersion


def overdispersed_within(areas: Areas, model: Model, coefficients: Floats) -> bool:
    """Whether counts vary more than Poisson ones, even with a fixed effect for each area."""
    fit = _fixed_effects(areas, model, coefficients)
    return bool(overdispersed(model, fit.mu, fit.informative, divide(fit.df, fit.informative.sum()), fit.dispersion))
