"""The dispersion of a response within areas, under a log link."""

import math

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.fit import OVERDISPERSED
from steadfit.stats.glm.model import Model
from steadfit.stats.mixed.areas import Areas, no_unit_variance


def within_dispersion(areas: Areas, model: Model, coefficients: Floats) -> tuple[float, float]:
    """Pearson's estimate and its degrees of freedom, with a fixed effect for each area at these coefficients.

    Fixed effects have a closed form, and do not depend on the dispersion as shrunken ones do.
    """
    mu = model.link.mean(areas.x @ coefficients + model.offset)
    weights = mu / model.family.variance(mu)
    mu = mu * (areas.sums(weights * model.y) / np.maximum(areas.sums(weights * mu), 1e-300))[areas.codes]
    informative = mu > 1e-10 * mu.max()  # an area or a level of zeros says nothing of the spread
    within = float(np.maximum(areas.sums(informative * 1.0) - 1, 0).sum())
    df = max(within - (len(coefficients) - 1), within / 2)
    squares = ((model.y - mu)[informative] ** 2 / model.family.variance(mu[informative])).sum()
    return (float(squares / df) if df else math.nan), df


def required_dispersion(areas: Areas, model: Model, coefficients: Floats) -> float:
    """The same, for a fit that cannot do without it."""
    dispersion, df = within_dispersion(areas, model, coefficients)
    if not df:
        raise Refusal(
            "too_few_areas",
            "To tell variation between areas from that within them, amounts need two sampled units in an area "
            "whose responses are not all zero. Otherwise use /robust-total with `domain`.",
        )
    if not dispersion * model.family.variance(model.y).sum() > 1e-20 * (model.y @ model.y):
        raise no_unit_variance()
    return dispersion


def exceeds_poisson(dispersion: float, df: float) -> bool:
    """Whether Pearson's estimate is plainly above 1, where its standard error would be near sqrt(2 / df)."""
    return dispersion > OVERDISPERSED and (dispersion - 1) * math.sqrt(df / 2) > 3
