"""Predictions of a transformed response in its original units, by Duan's smearing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg

from steadfit.stats.arrays import Floats, divide
from steadfit.stats.linear.prediction import PredictedRows
from steadfit.stats.polynomials import MIN_SHARE_OF_SPREAD, orthogonalise

N_POINTS = 24
# From transformed values to original ones. If asked to, it first moves an impossible value to the nearest possible.
BackTransform = Callable[[Floats, bool], Floats]


@dataclass(frozen=True)
class Smearing:
    """A few points whose weighted mean of any smooth function is the residuals' mean of it: Gauss's quadrature."""

    points: Floats
    shares: Floats
    n_obs: int
    weight: float  # taken for a row that has none. The points are residuals at a weight of 1
    excess: float = 1.0  # the fitted rows' predicted sum over their own, if that is surely not 1

    def mean(self, inverse: BackTransform, scales: Floats, eta: Floats) -> Floats:
        """The average of the inverse at each prediction plus every residual, scaled to that row's spread."""
        pairs = zip(self.points, self.shares, strict=True)
        return sum((share * inverse(eta + scales * point, False) for point, share in pairs), np.zeros_like(eta))


@np.errstate(all="ignore")
def smearing_of(fitted: Floats, residuals: Floats, weights: Floats, inverse: BackTransform) -> Smearing:
    """The points are the eigenvalues of the recurrence of the residuals' orthogonal polynomials."""
    basis = orthogonalise(residuals * np.sqrt(weights), min(N_POINTS, len(residuals)))
    links = np.array(basis.norms[1:-1])
    count = 1 + int(np.cumprod(links > MIN_SHARE_OF_SPREAD**0.5 * basis.norms[1]).sum())  # fewer, if residuals repeat
    points, vectors = linalg.eigh_tridiagonal(np.array(basis.shifts[:count]), links[: count - 1])
    smearing = Smearing(points, vectors[0] ** 2, len(residuals), 1 / float(np.mean(1 / weights)))
    # One average serves every row only if the residuals' spread is alike throughout. If not, the sum shows it.
    predicted, observed = smearing.mean(inverse, weights**-0.5, fitted), inverse(fitted + residuals, False)
    sure = abs((predicted - observed).sum()) > 2 * np.linalg.norm(predicted - observed)
    excess = divide(predicted.sum(), observed.sum())
    return replace(smearing, excess=excess) if sure and observed.min() >= 0 and np.isfinite(excess) else smearing


@np.errstate(all="ignore")
def on_original_scale(
    smearing: Smearing, inverse: BackTransform, linear: PredictedRows, weights: Floats, multiplier: float
) -> PredictedRows:
    """The mean is smeared. The median and the bounds for a new observation are simply mapped back."""
    pairs, eta = list(zip(smearing.points, smearing.shares, strict=True)), linear.fitted
    scales = np.where(np.isnan(weights), smearing.weight, weights) ** -0.5
    smeared = partial(smearing.mean, inverse, scales)
    mean, step = smeared(eta), 1e-4 * scales * (float(np.ptp(smearing.points)) or 1.0)
    slope = (smeared(eta + step) - smeared(eta - step)) / (2 * step)
    # The average over the residuals is an estimate too. Its error is taken back to the transformed scale.
    spread = sum(share * ((inverse(eta + scales * e, False) - mean) / slope - scales * e) ** 2 for e, share in pairs)
    std_error = np.sqrt(linear.std_error**2 + spread / smearing.n_obs)
    ends = [smeared(eta + sign * multiplier * std_error) for sign in (-1, 1)]
    new = [inverse(end, True) for end in (linear.prediction_low, linear.prediction_high)]
    for_mean = np.minimum(np.minimum(*ends), mean), np.maximum(np.maximum(*ends), mean)
    bounds = *for_mean, np.minimum(*new), np.maximum(*new)
    return PredictedRows(mean, std_error * np.abs(slope), *bounds, linear.extrapolated, inverse(eta, True))
