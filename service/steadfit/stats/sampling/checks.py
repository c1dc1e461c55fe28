"""Signs that a sample's weights do not suit the design that is stated for it."""

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, sum_by
from steadfit.stats.sampling.design import Design

SMALL_WEIGHTS = 0.2  # the share of weights that calibration elsewhere may well have left below 1
SIZE_MISMATCH = 0.25  # of the weights' sum from a stratum's size
LARGE_FRACTION = 0.25


def is_rescaled(design: Design) -> bool:
    """Whether too many weights are below 1 for each to be 1 over a probability."""
    return bool(design.weights.mean() < 1 or (design.weights < 1).mean() > SMALL_WEIGHTS)


def unmarked_take_all(design: Design) -> Booleans:
    """(H,): the strata whose every weight is 1, yet which add to the variance, since their size is not stated."""
    if design.fractions is not None or design.poisson:
        return np.zeros(len(design.sizes), dtype=bool)
    certain: Booleans = sum_by(design.strata, design.by_unit(design.weights != 1)) == 0
    return certain & (design.sizes > 1)


def size_mismatches(design: Design) -> Floats:
    """(H,): the sum of a stratum's weights over its stated size, where that should be 1 and is far from it; else 0."""
    if design.fractions is None or design.clusters is not None or design.poisson:
        return np.zeros(len(design.sizes))
    ratios = sum_by(design.strata, design.weights) * design.fractions / design.sizes
    return np.where(np.abs(ratios - 1) > SIZE_MISMATCH, ratios, 0.0)


def second_stage_ignored(design: Design) -> Booleans:
    """(H,): where a large share of the clusters was drawn, and the rows' weights show that only some of theirs were."""
    return design.subsampled() & (design.fractions is not None and design.fractions > LARGE_FRACTION)
