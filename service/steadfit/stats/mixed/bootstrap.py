"""The MSE of small-area totals, by drawing new samples from the fit and running the whole estimator on each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import BINOMIAL, GAUSSIAN, Family
from steadfit.stats.mixed.areas import MixedFit
from steadfit.stats.mixed.generalised import GeneralisedPredictor
from steadfit.stats.mixed.linear import LinearPredictor
from steadfit.stats.mixed.noise import Noise

SMALLEST_SHARE = 1e-3  # of its mean, for a drawn amount


@dataclass(frozen=True)
class BootstrapModel:
    """The model that replicates are drawn from. It is the plain fit, since robust variances give short intervals."""

    predictor: LinearPredictor | GeneralisedPredictor
    fit: MixedFit
    family: Family
    noise: Noise | None  # None for 0/1 responses and counts that vary as their family says


@dataclass(frozen=True)
class SquaredErrors:
    """Summed over the replicates that gave estimates: for each area, and last for their total."""

    plain: Floats
    robust: Floats
    rough_mse: Floats  # (d,)
    count: int


def run_replicates(model: BootstrapModel, rng: np.random.Generator, replicates: int) -> SquaredErrors:
    """The unsampled units' own noise is independent of the sample, so it is added in expectation, not drawn."""
    squares, rough, count = np.zeros((2, len(model.fit.effects) + 1)), np.zeros(len(model.fit.effects)), 0
    for _ in range(replicates):
        try:
            y, expected, noise = _draw(model, rng)
            prediction = model.predictor.predict(y)
        except Refusal:
            continue
        errors = np.array([prediction.plain, prediction.robust]) - expected
        squares[:, :-1] += errors**2 + noise
        squares[:, -1] += errors.sum(axis=1) ** 2 + noise.sum()
        rough += 0.0 if prediction.rough_mse is None else prediction.rough_mse
        count += 1
    return SquaredErrors(squares[0], squares[1], rough, count)


def mean_squared_errors(
    chunks: Sequence[SquaredErrors], replicates: int, rough_mse: Floats | None
) -> tuple[Floats, Floats]:
    """(d + 1,) each: of the plain and the robust totals. NaN unless most of the `replicates` gave estimates.

    Replicates average over every effect that an area might have had. Where errors grow with the effect, each MSE is
    scaled to the effect that it has: by the sample's `rough_mse` over the mean of the replicates'.
    """
    count = sum(chunk.count for chunk in chunks)
    mse: Floats = np.sum([(chunk.plain, chunk.robust) for chunk in chunks], axis=0) / count
    if rough_mse is not None:
        usual = np.sum([chunk.rough_mse for chunk in chunks], axis=0) / count
        mse[:, :-1] *= np.where(usual > 0, rough_mse / usual, 1.0)
        mse[:, -1] *= rough_mse.sum() / usual.sum() if usual.any() else 1.0
    plain, robust = mse * (1.0 if 2 * count > replicates else np.nan)
    return plain, robust


def _draw(model: BootstrapModel, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Responses for the sample; and for each area's other units, the mean and the variance of their sum."""
    fit, noise = model.fit, model.noise
    effects = rng.normal(0.0, math.sqrt(fit.area_variance), len(fit.effects))
    means = model.predictor.means(fit.coefficients, effects)
    mu = means.sampled
    if noise is None:
        events = rng.random(len(mu)) < mu if model.family is BINOMIAL else rng.poisson(np.minimum(mu, 1e18))
        return events.astype(np.float64), means.unsampled, means.by_effect
    growth = np.exp(noise.growth * effects)
    y = mu + growth[model.predictor.areas.codes] * noise.draw(rng)
    if model.family is not GAUSSIAN:  # an amount is positive, and making it so must not raise the mean
        positive = np.maximum(y, SMALLEST_SHARE * mu)
        y = positive * max(y.sum() / positive.sum(), 0.5)
    return y, means.unsampled, growth**2 * noise.unsampled
