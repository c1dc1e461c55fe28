"""Which sampled units an editor should check first, whichever estimator gave their conditional biases."""

import numpy as np

from steadfit.stats.arrays import Booleans, Floats, Integers

LEAST_LISTED = 10


def most_influential(biases: Floats, treated: Booleans) -> Integers:
    """The editing list: every treated unit and the ten largest biases that are not zero, in falling order of size."""
    sizes = np.abs(biases)
    least = np.partition(sizes, -LEAST_LISTED)[-LEAST_LISTED] if len(sizes) > LEAST_LISTED else 0.0
    largest = np.r_[np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)][:LEAST_LISTED]
    listed: Integers = np.union1d(np.flatnonzero(treated), largest[sizes[largest] > 0])
    return listed[np.argsort(-sizes[listed], kind="stable")]


def bias_shares(biases: Floats, total: float) -> Floats:
    """Each bias as a share of the plain total's size; NaN if that is zero."""
    return biases / (abs(total) or np.nan)
