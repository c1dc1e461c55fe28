"""The conditional bias under a design, and values adjusted to bound it. Beaumont, Haziza and Ruiz-Gazen (2013)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, Integers, divide, sum_by
from steadfit.stats.sampling.design import Design
from steadfit.stats.sampling.variance import Weighting
from steadfit.stats.survey.methods import clip_biases

MOSTLY = 0.5  # the share of the cuts that size alone must explain


@dataclass(frozen=True)
class TreatedOutliers:
    """One variable's conditional biases in C first-stage units, and its n values once they are clipped."""

    biases: Floats  # (C,)
    cuts: Floats  # (C,): what each first-stage unit's weighted sum gives up
    thresholds: list[float]  # one for each class
    adjusted: Floats  # (n,): the values whose weighted sum is the robust total
    counts: Floats | None  # (n,): how much each row then counts in a mean, if the units were treated for their size


def conditional_biases(design: Design, z: Floats) -> Floats:
    """The expected error of the total, given that a unit is in the sample. `z` are the units' weighted sums."""
    chances = design.chances_left_out()
    if design.poisson:
        return chances * z
    weights = sum_by(design.strata, chances)
    means = sum_by(design.strata, chances * z) / np.where(weights > 0, weights, 1.0)
    biases = design.inflation[design.strata] * chances * (z - means[design.strata])
    return biases if np.abs(biases).max() > 1e-13 * np.abs(z).max() else np.zeros_like(z)


def treat_outliers(
    weighting: Weighting, y: Floats, classes: Sequence[Integers | slice], threshold: float | None
) -> TreatedOutliers:
    """Clip the biases of each class of first-stage units: at the `threshold`, or at that of the min-max method."""
    design, weights = weighting.design, weighting.weights
    contributions = weights * weighting.residuals(y)
    biases = conditional_biases(design, design.by_unit(contributions))
    cuts, thresholds = np.zeros_like(biases), []
    for units in classes:
        used, cuts[units] = clip_biases(biases[units], threshold)
        thresholds.append(used)
    cuts[design.by_unit(np.abs(weights)) == 0] = 0.0  # no value of it counts, so none can be adjusted
    row_cuts = design.by_row(cuts)
    rows = np.flatnonzero(row_cuts)
    adjusted, moved = y.copy(), row_cuts[rows]
    if design.clusters is not None:
        moved = moved * _shares(design.clusters[rows], np.sign(moved) * contributions[rows], weights[rows], y[rows])
    adjusted[rows] -= moved / np.where(moved != 0, weights[rows], 1.0)
    counts = _counts(weighting, y, biases, cuts) if len(rows) else None
    return TreatedOutliers(biases, cuts, thresholds, adjusted, counts)


def _counts(weighting: Weighting, y: Floats, biases: Floats, cuts: Floats) -> Floats | None:
    """A unit may be treated for its weight or its many rows, though its values are ordinary.

    A mean's denominator must then lose the same share of its bias, or a constant would not be its own mean.
    """
    design, weights = weighting.design, weighting.weights
    sizes = design.by_unit(weights if weighting.calibration is None else weights * weighting.residuals(np.ones_like(y)))
    size_cuts = conditional_biases(design, sizes) * cuts / np.where(cuts != 0, biases, 1.0)
    if not divide(weights @ y, weights.sum()) * float(size_cuts @ np.sign(cuts)) > MOSTLY * np.abs(cuts).sum():
        return None
    totals = design.by_unit(weights)
    return design.by_row(1 - size_cuts / np.where(totals != 0, totals, np.inf))


def _shares(clusters: Integers, excess: Floats, weights: Floats, y: Floats) -> Floats:
    """A cluster's cut falls on the rows that cause it; if none does, by weighted value, or else by weight."""
    shares = np.zeros(len(clusters))
    for sizes in (np.abs(weights), np.abs(weights * y), np.maximum(excess, 0.0)):
        sums = sum_by(clusters, sizes)[clusters]
        shares = np.divide(sizes, sums, out=shares, where=sums > 0)
    return shares
