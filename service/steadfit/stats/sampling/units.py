"""What a design-based total says of each row: its robust weight, and its place on the editing list."""

from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, Integers
from steadfit.stats.sampling.outliers import TreatedOutliers
from steadfit.stats.sampling.variance import Weighting
from steadfit.stats.survey.editing import bias_shares, most_influential


@dataclass(frozen=True)
class EditingList:
    """The first-stage units to check first, in falling order of their bias."""

    units: Integers
    rows: Integers  # of each: the row that was cut most, or else that contributes most
    shares: Floats  # each one's bias over the plain total


def robust_weights(weights: Floats, y: Floats, adjusted: Floats) -> Floats:
    """w y* / y, under which the observed values give the robust total. Infinite where a zero was adjusted."""
    changed, robust = np.flatnonzero(adjusted != y), weights.copy()
    robust[changed] *= adjusted[changed] / y[changed]
    return robust


def editing_list(weighting: Weighting, y: Floats, treated: TreatedOutliers) -> EditingList:
    """The units that were treated, and those with the next largest biases."""
    weights, clusters = weighting.weights, weighting.design.clusters
    rows = units = most_influential(treated.biases, treated.cuts != 0)
    if clusters is not None:
        rows = np.flatnonzero(np.isin(clusters, units, kind="table"))
        contributions, cuts = weights[rows] * y[rows], weights[rows] * (y[rows] - treated.adjusted[rows])
        rows = rows[np.lexsort((-np.abs(contributions), -np.abs(cuts), clusters[rows]))]
        rows = rows[clusters[rows].searchsorted(units)]
    return EditingList(units, rows, bias_shares(treated.biases[units], float(weights @ y)))
