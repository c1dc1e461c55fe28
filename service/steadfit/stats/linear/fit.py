"""The least-squares fit of a linear model, and its summary. R: `lm`, `summary.lm`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import EPSILON, Floats, divide, row_squares
from steadfit.stats.inference import InformationCriterion, penalty_of
from steadfit.stats.least_squares import QR, Solution, solve_refined
from steadfit.stats.matrix import Matrix

# An iterative fit keeps the factor of its last step, whose weights lag the final ones by that step.
ITERATION_DRIFT = 1e-8


@dataclass(frozen=True)
class LeastSquares:
    """A weighted regression of n rows on p columns, solved."""

    x: Matrix
    y: Floats  # (n,), less any offset
    weights: Floats | None  # (n,), all positive
    coefficients: Floats  # (p,), centred coordinates, zero where aliased
    qr: QR
    residuals: Floats  # (n,), not weighted
    ss_error: float
    ss_regression: float  # about the mean with an intercept, about zero without
    ss_noise: float  # a sum of squares this small is rounding error
    drift: float = 0.0  # how far, relatively, the weights may lie from those of `qr`

    @property
    def df_residual(self) -> int:
        """The rows less the rank."""
        return self.x.n_rows - self.qr.rank

    @property
    def variance(self) -> float:
        """The unbiased estimate of the error variance, SSE / df."""
        return divide(self.ss_error, self.df_residual)

    @property
    def weighted_residuals(self) -> Floats:
        """The residuals times the roots of their weights. R: `weighted.residuals`."""
        return self.residuals if self.weights is None else self.residuals * np.sqrt(self.weights)

    @property
    def effects(self) -> Floats:
        """(rank,): the fitted values, in an orthonormal basis that takes in one column at a time."""
        return self.qr.triangle @ self.coefficients

    def coordinates(self, values: Floats) -> Floats:
        """The projection of n values on the model, in that basis."""
        return self.x.transpose_dot(values if self.weights is None else values * self.weights) @ self.qr.root

    def leverage(self) -> Floats:
        """The diagonal of the hat matrix, w x'(X'WX)^-1 x. It is exactly 1 where only rounding keeps it from 1."""
        values = self.x.quadratic_forms(self.qr.root)
        if self.weights is not None:
            values *= self.weights
        # Sums over the rows add their own rounding to the triangle's.
        values[values > 1 - self.drift - (64 + 4 * math.sqrt(self.x.n_rows)) * self.qr.rounding()] = 1.0
        return values


@dataclass(frozen=True)
class Criteria:
    """What every submodel of one data set shares; with it, SSE and rank determine the criteria."""

    n_obs: int
    intercept: bool
    ss_total: float
    sum_log_weights: float

    def sigma_ml(self, ss_error: float) -> float:
        """The residual standard error by maximum likelihood, which divides by the number of rows."""
        return math.sqrt(ss_error / self.n_obs)

    def r_squared(self, ss_error: float) -> float:
        """The share of the total sum of squares that is explained, 1 - SSE / SST."""
        return 1 - divide(ss_error, self.ss_total)

    def adj_r_squared(self, ss_error: float, rank: int) -> float:
        """R squared with each sum of squares over its degrees of freedom."""
        return 1 - divide(ss_error, self.ss_total) * divide(self.n_obs - self.intercept, self.n_obs - rank)

    def log_likelihood(self, ss_error: float) -> float:
        """The Gaussian one, at its maximum. R: `logLik`."""
        log_variance = math.log(variance) if (variance := ss_error / self.n_obs) > 0 else -math.inf
        return (self.sum_log_weights - self.n_obs * (math.log(2 * math.pi) + 1 + log_variance)) / 2

    def information(self, name: InformationCriterion, ss_error: float, rank: int) -> float:
        """R's `AIC` or `BIC`, which count sigma as a parameter."""
        return -2 * self.log_likelihood(ss_error) + penalty_of(name, self.n_obs) * (rank + 1)


def fit_linear(x: Matrix, y: Floats, weights: Floats | None = None, offset: Floats | float = 0.0) -> LeastSquares:
    """Minimise sum w (y - offset - X b)^2. R: `lm.wfit`."""
    (fit,) = fit_each(x, [y], weights, offset)
    return fit


def fit_each(
    x: Matrix, responses: Sequence[Floats], weights: Floats | None, offset: Floats | float
) -> Iterator[LeastSquares]:
    """Fit several responses by least squares, with one factorisation for them all."""
    net = [y - offset for y in responses] if isinstance(offset, np.ndarray) or offset else responses
    for given, y, (solution, residuals) in zip(responses, net, solve_refined(x, net, weights), strict=True):
        ss_given = _sum_of_squares(given, weights) + (0.0 if y is given else _sum_of_squares(y, weights))
        yield _with_sums(x, y, weights, solution, residuals, ss_given)


def _with_sums(
    x: Matrix, y: Floats, weights: Floats | None, solution: Solution, residuals: Floats, ss_given: float
) -> LeastSquares:
    effects = (solution.qr.triangle @ solution.coefficients)[int(x.intercept) :]
    ss_regression = float(effects @ effects)
    ss_error = _sum_of_squares(residuals, weights)
    # Columns whose contributions cancel leave rounding error that is large beside their sum.
    ss_parts = float(row_squares(solution.qr.triangle[int(x.intercept) :] * solution.coefficients).sum())
    ss_noise = (2 * EPSILON) ** 2 * (ss_given + 4 * ss_parts) + (32 * EPSILON) ** 2 * ss_regression
    # Tests built on rounding error would look like findings, so an exact fit is made exact.
    if ss_error <= ss_noise or solution.qr.rank == x.n_rows:
        residuals, ss_error = np.zeros_like(residuals), 0.0
    if ss_regression <= ss_noise:
        ss_regression = 0.0
    return LeastSquares(x, y, weights, solution.coefficients, solution.qr, residuals, ss_error, ss_regression, ss_noise)


def solved(x: Matrix, fitted: Floats, residuals: Floats, weights: Floats, coefficients: Floats, qr: QR) -> LeastSquares:
    """The regression at which an iteration has come to rest."""
    effects = (qr.triangle @ coefficients)[int(x.intercept) :]
    sums = _sum_of_squares(residuals, weights), float(effects @ effects), 0.0
    return LeastSquares(x, fitted + residuals, weights, coefficients, qr, residuals, *sums, ITERATION_DRIFT)


def criteria_of(fit: LeastSquares) -> Criteria:
    """What the fit shares with its submodels."""
    sum_log_weights = 0.0 if fit.weights is None else float(np.log(fit.weights).sum())
    return Criteria(fit.x.n_rows, fit.x.intercept, fit.ss_regression + fit.ss_error, sum_log_weights)


def _sum_of_squares(values: Floats, weights: Floats | None) -> float:
    return float(values @ (values if weights is None else values * weights))
