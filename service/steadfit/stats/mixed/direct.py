"""Each area's total from its own sample alone. R: `sae::direct`."""

import numpy as np

from steadfit.stats.arrays import Floats
from steadfit.stats.inference import t_quantile
from steadfit.stats.mixed.areas import Areas
from steadfit.stats.survey.estimate import Estimate, Support, estimate


def direct_totals(
    areas: Areas, y: Floats, observed: Floats, unsampled: Floats, support: Support, level: float
) -> Estimate[Floats]:
    """The observed sum plus the sample's mean for each other unit, with the error of a simple random sample.

    NaN for an area without a sample. The error needs two units.
    """
    n = areas.sizes
    means = areas.sums(y) / n
    variances = areas.sums((y - means[areas.codes]) ** 2) / (n - 1)
    totals = observed + np.where(unsampled > 0, unsampled * means, 0.0)
    mse = np.where(unsampled > 0, (n + unsampled) * unsampled * variances / n, 0.0)
    margin = t_quantile(level, np.maximum(n - 1, 1)) * np.sqrt(mse)
    return estimate(totals, mse, (totals - margin, totals + margin), support.totals(observed, unsampled))
