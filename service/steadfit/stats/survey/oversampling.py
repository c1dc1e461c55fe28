"""Whether a sample favours large units, by a margin that is both steep and significant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.stats.arrays import Floats, Integers, divide
from steadfit.stats.survey.survey import Survey

SIZE_QUANTILES = (0.5, 0.75, 0.9)  # of the sample: a unit above one counts as large
STEEP_RATES, STEEP_SCORE = 2.0, 3.3
STEEP_MEAN_RATIO, STEEP_MEAN_SCORE = 1.5, 2.6


@dataclass(frozen=True)
class FrameSizes:
    """A measure of size in rows that each stand for `counts` unsampled units. A negative count takes units out."""

    values: Floats
    counts: Floats
    strata: Integers


def oversampling(survey: Survey, sampled: Floats, frame: Sequence[FrameSizes]) -> float | None:
    """How many times likelier large units were to be sampled than the rest, if that is steep.

    The formula's strata may account for it, so it must also hold once the frame has the sample's mix of strata.
    """
    ratio = _ratio(survey, sampled, frame)
    if not ratio or len(survey.unsampled) == 1:
        return ratio
    comparable = survey.unsampled[survey.strata] > 0
    if not comparable.any():
        return None
    mix = np.bincount(survey.strata[comparable], minlength=len(survey.unsampled)) / comparable.sum()
    weights = mix * survey.unsampled.sum() / np.maximum(survey.unsampled, 1)
    standardised = [replace(part, counts=part.counts * weights[part.strata]) for part in frame]
    return _ratio(survey, sampled[comparable], standardised)


def oversampling_of_mean(sampled: Floats, unsampled_mean: float) -> float | None:
    """The sample's mean size over the unsampled units', if that is steep. For when only totals are known."""
    mean, error = sampled.mean(), sampled.std() / np.sqrt(len(sampled))
    steep = 0 < STEEP_MEAN_RATIO * unsampled_mean <= mean and mean - unsampled_mean > STEEP_MEAN_SCORE * error
    return float(mean / unsampled_mean) if steep and len(sampled) >= 10 else None


def _ratio(survey: Survey, sampled: Floats, frame: Sequence[FrameSizes]) -> float | None:
    unsampled = sum(float(part.counts.sum()) for part in frame)
    if survey.totals_only:
        return oversampling_of_mean(sampled, divide(frame[0].values @ frame[0].counts, unsampled))
    n, population, ratios = len(sampled), len(sampled) + unsampled, []
    for cutoff in np.quantile(sampled, SIZE_QUANTILES, method="lower"):
        drawn = int(np.count_nonzero(sampled > cutoff))
        others = sum(float((part.counts * (part.values > cutoff)).sum()) for part in frame)
        share = (drawn + max(others, 0.0)) / population
        if drawn and 0 < share < 1 and n < population:
            # The hypergeometric score, on the arcsine scale, where small shares are closer to normal.
            gap = np.arcsin(np.sqrt(drawn / n)) - np.arcsin(np.sqrt(share))
            ratio = (drawn / share) / ((n - drawn) / (1 - share))
            if ratio >= STEEP_RATES and 2 * gap * np.sqrt(n / (1 - n / population)) > STEEP_SCORE:
                ratios.append(float(ratio))
    return max(ratios, default=None)
