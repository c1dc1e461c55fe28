"""The Durbin-Watson test against positive autocorrelation. R: `lmtest::dwtest`.

Under the null hypothesis the statistic is sum(v z^2) / sum(z^2) for normal z, where v are the eigenvalues of
the differencing form A on the space of residuals.
"""

import numpy as np
from scipy import special

from steadfit.stats.arrays import Floats
from steadfit.stats.linear.fit import LeastSquares
from steadfit.stats.matrix import Matrix

EXACT_BELOW = 100  # rows, as in R; this also bounds the one square matrix of rows
LOG_STEP = 0.05
FREQUENCIES = np.exp(np.arange(-36, 36, LOG_STEP))


def durbin_watson(fit: LeastSquares) -> tuple[float, float]:
    """The statistic and its one-sided p-value."""
    steps = np.diff(fit.weighted_residuals)
    statistic = float(steps @ steps) / fit.ss_error
    x = fit.x if fit.weights is None else fit.x.scale_rows(np.sqrt(fit.weights))
    distribution = _exact if x.n_rows < EXACT_BELOW else _normal
    return statistic, distribution(statistic, x, fit.qr.root)


def _exact(statistic: float, x: Matrix, root: Floats) -> float:
    """Imhof's integral, by the trapezoid rule in the log of the frequency."""
    residual_space = np.linalg.qr(x.dot(root), mode="complete")[0][:, root.shape[1] :]
    values = np.linalg.svd(np.diff(residual_space, axis=0), compute_uv=False) ** 2
    scaled = np.outer(FREQUENCIES, np.pad(values, (0, residual_space.shape[1] - len(values))) - statistic)
    integrand = np.sin(np.arctan(scaled).sum(axis=1) / 2) * np.exp(-np.log1p(scaled**2).sum(axis=1) / 4)
    return float(np.clip(0.5 - integrand.sum() * LOG_STEP / np.pi, 0.0, 1.0))


def _normal(statistic: float, x: Matrix, root: Floats) -> float:
    """With the exact mean and variance, from traces. Q = X root is orthonormal."""
    n, df = x.n_rows, x.n_rows - root.shape[1]
    steps = x.differences()
    inner = steps.gram_in(root)  # Q'AQ
    ends = steps.take(np.array([0, n - 2]))
    outer = steps.differences().quadratic_forms(root).sum() + ends.quadratic_forms(root).sum()  # tr Q'AAQ
    trace = 2 * (n - 1) - inner.trace()
    trace_of_square = 2 * (3 * n - 4) - 2 * outer + np.square(inner).sum()
    variance = 2 * (trace_of_square - trace**2 / df) / (df * (df + 2))
    return float(special.ndtr((statistic - trace / df) / np.sqrt(variance)))
