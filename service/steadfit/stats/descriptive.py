"""Descriptive statistics, which rest on no model."""

import numpy as np

from steadfit.stats.arrays import Floats


def rank_correlation(one: Floats, other: Floats) -> float:
    """Spearman's correlation, which is that of the ranks. SciPy's would load all of `scipy.stats`."""
    return float(np.corrcoef(_ranks(one), _ranks(other))[0, 1])


def _ranks(values: Floats) -> Floats:
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (counts.cumsum() - counts / 2)[positions]
    return ranks


def five_number_summary(values: Floats) -> Floats:
    """The least value, the three quartiles and the greatest. R: `quantile`."""
    return np.quantile(values, np.linspace(0, 1, 5))
