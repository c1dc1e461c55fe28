"""What every smoother takes and what it gives."""

import math
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import EPSILON, Floats, Integers
from steadfit.stats.inference import t_quantile

# Under one degree of freedom, a t quantile soon exceeds any number.
MIN_BAND_DF = 1.0

# With fewer residual degrees of freedom the curve passes through every point, and says nothing of the noise.
MIN_DF_RESIDUAL = 1e-6
# Values of x closer than this share of their span are tied: powers of such a gap would underflow.
TIED_GAP = 1e-50


@dataclass(frozen=True)
class Scatter:
    """Points in order of x. Centring y and scaling the weights change no curve, and save digits."""

    x: Floats  # (n,), ascending
    y: Floats  # (n,), less `centre`
    weights: Floats  # (n,), over `mean_weight`
    centre: float
    mean_weight: float
    starts: Integers  # the first row of each distinct x

    @property
    def n_obs(self) -> int:
        """The number of rows."""
        return len(self.x)

    @property
    def n_distinct(self) -> int:
        """The number of distinct values of x."""
        return len(self.starts)

    @property
    def span(self) -> float:
        """The greatest x less the least."""
        return float(self.x[-1] - self.x[0])

    def rounding_variance(self) -> float:
        """A mean square of residuals this small is rounding error."""
        return float(8 * EPSILON * (abs(self.centre) + math.sqrt(self.n_obs) * np.abs(self.y).max())) ** 2


@dataclass(frozen=True)
class Curve:
    """A smoother's values, with their standard errors."""

    fitted: Floats  # one per point asked for; NaN where the data do not reach
    std_error: Floats
    effective_df: float  # the trace of the matrix that takes y to the fitted values
    df_residual: float
    sigma: float  # of a row of weight 1; NaN if the curve interpolates


def confidence_band(curve: Curve, level: float) -> tuple[Floats, Floats]:
    """The pointwise t interval around a curve."""
    margin = t_quantile(level, max(curve.df_residual, MIN_BAND_DF)) * curve.std_error
    return curve.fitted - margin, curve.fitted + margin


def arrange(x: Floats, y: Floats, weights: Floats | None) -> Scatter:
    """Sort the rows by x, and find the runs of equal values."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    weights = np.ones(len(x)) if weights is None else weights[order]
    # Unlike the mean, a value of y leaves a constant response exactly zero.
    centre, mean_weight = float(np.partition(y, len(y) // 2)[len(y) // 2]), float(weights.mean())
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf) > TIED_GAP * (x[-1] - x[0]))
    return Scatter(x, y - centre, weights / mean_weight, centre, mean_weight, starts)


def curve_of(
    scatter: Scatter, fitted: Floats, variances: Floats, *, effective_df: float, df_residual: float, ss_error: float
) -> Curve:
    """The curve in the caller's units, from centred values and their variances under noise of variance 1."""
    if ss_error <= scatter.n_obs * scatter.rounding_variance():
        ss_error = 0.0
    sigma = math.sqrt(ss_error / df_residual) if df_residual > MIN_DF_RESIDUAL else math.nan
    return Curve(
        fitted=fitted + scatter.centre,
        std_error=sigma * np.sqrt(variances),
        effective_df=effective_df,
        df_residual=max(df_residual, 0.0),
        sigma=sigma * math.sqrt(scatter.mean_weight),
    )
