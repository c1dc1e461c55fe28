"""The coefficients' covariance, classical or sandwich, and Wald tests under it. R: `sandwich`.

Everything here works on the *effects*, R b: the coefficients in the coordinates where X'WX is the
identity. There the classical covariance is sigma^2 I, and collinearity costs no digits.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from steadfit.stats.arrays import Booleans, Floats, Integers, row_squares
from steadfit.stats.inference import Coefficients, FTest, f_test, wald_table
from steadfit.stats.least_squares import triangle_of
from steadfit.stats.linear.fit import LeastSquares
from steadfit.stats.matrix import Matrix

Sandwich = Literal["HC0", "HC1", "HC2", "HC3"]
# The root of a sandwich is good to half the digits, so below this share a direction has no variance.
SINGULAR = 1e-7
UNSEEN_SHARE = 0.01  # of a classical variance


@dataclass(frozen=True)
class Covariance:
    """The effects' covariance is sigma^2 I, or sandwich sandwich' if there is one."""

    sigma: float
    df: float  # infinite where tests are normal
    sandwich: Floats | None = None  # (rank, rank), whose columns are independent but for those that are zero
    n_clusters: int | None = None  # if that is over clusters

    @cached_property
    def noise(self) -> float:
        """Along a unit direction, a standard error this small is a sandwich's rounding error.

        Where each cluster's residuals sum to zero, the whole sandwich is rounding error, and only sigma shows it.
        """
        return 0.0 if self.sandwich is None else SINGULAR * max(float(np.linalg.norm(self.sandwich)), self.sigma)

    @cached_property
    def unseen(self) -> Floats:
        """(rank, k): the directions in which a sandwich sees no variance, since one row or cluster decides them.

        Empty if the sandwich already has the rank `df`: with few clusters it is singular anyway.
        """
        if self.sandwich is None or not np.isfinite(self.sandwich).all():
            return np.zeros((0, 0))
        seen = row_squares(self.sandwich.T) > self.noise**2
        if seen.all() or seen.sum() >= self.df:
            return self.sandwich[:, :0]
        unseen: Floats = np.linalg.qr(self.sandwich[:, seen], "complete").Q[:, seen.sum() :]
        return unseen

    def understates(self, x: Matrix, root: Floats) -> Booleans:
        """Which rows' combinations of the coefficients depend on the `unseen` directions."""
        if not self.unseen.size:
            return np.zeros(x.n_rows, dtype=bool)
        return x.quadratic_forms(root @ self.unseen) > UNSEEN_SHARE * x.quadratic_forms(root)

    def root_of(self, combinations: Floats) -> Floats:
        """A root of the covariance of these combinations (rows) of the effects."""
        if self.sandwich is None:
            return combinations * self.sigma
        root = combinations @ self.sandwich
        root[_lengths(root) <= self.noise * _lengths(combinations)] = 0.0
        return root

    def variances(self, x: Matrix, root: Floats) -> Floats:
        """The variance of each row's combination of the coefficients, which are `root` times the effects."""
        ratios = x.quadratic_forms(root)
        if self.sandwich is None:
            return ratios * self.sigma**2
        variances = x.quadratic_forms(root @ self.sandwich)
        return np.where(variances < self.noise**2 * ratios, 0.0, variances)


def coefficient_table(
    x: Matrix, coefficients: Floats, root: Floats, kept: Booleans, covariance: Covariance, level: float
) -> Coefficients:
    """Tests and intervals, for centred coefficients that are `root` times the effects. R: `summary`, `confint`."""
    estimate = np.where(kept, x.uncentre(coefficients), np.nan)
    return wald_table(estimate, standard_errors(x, root, kept, covariance), covariance.df, level)


def standard_errors(x: Matrix, root: Floats, kept: Booleans, covariance: Covariance) -> Floats:
    """The coefficients' standard errors, for the columns as the caller gave them; NaN for an aliased one."""
    return np.where(kept & (covariance.df > 0), _lengths(covariance.root_of(x.uncentre(root))), np.nan)


def understated_coefficients(fit: LeastSquares, covariance: Covariance) -> Booleans:
    """Which coefficients have variance that a sandwich misses, since one row or cluster decides a part of them."""
    if not covariance.unseen.size:
        return np.zeros(fit.x.n_columns, dtype=bool)
    return covariance.understates(Matrix.plain(np.eye(fit.x.n_columns)), fit.x.uncentre(fit.qr.root))


def covariance_matrix(fit: LeastSquares, covariance: Covariance) -> Floats:
    """(p, p), with NaN for aliased coefficients. R: `vcov`."""
    root = covariance.root_of(fit.x.uncentre(fit.qr.root))
    return np.where(np.outer(fit.qr.kept, fit.qr.kept), root @ root.T, np.nan)


def heteroscedastic(fit: LeastSquares, classical: Covariance, kind: Sandwich, leverage: Floats | None) -> Covariance:
    """White's sandwich, (X'WX)^-1 X' diag(w^2 e^2) X (X'WX)^-1, which allows unequal variances. R: `vcovHC`.

    HC2 and HC3 need the `leverage`, which must be below 1.
    """
    squares = squared_scores(_scores(fit), kind, leverage, fit.x.n_rows / fit.df_residual)
    return replace(classical, sandwich=fit.x.gram_root_in(fit.qr.root, squares))


def squared_scores(scores: Floats, kind: Sandwich, leverage: Floats | None, rows_per_df: Floats | float) -> Floats:
    """Each row's weight in the middle of a sandwich."""
    if kind in ("HC2", "HC3") and leverage is not None:
        return scores**2 / (1 - leverage) ** (1 if kind == "HC2" else 2)
    return scores**2 * (rows_per_df if kind == "HC1" else 1.0)


def clustered(fit: LeastSquares, classical: Covariance, clusters: Integers, *, linear: bool) -> Covariance:
    """The sandwich on each cluster's sum of scores, which allows related errors within clusters. R: `vcovCL`.

    Its type is HC1 for a `linear` model and HC0 for others. Tests are t on the clusters less 1.
    """
    n_clusters = int(clusters.max()) + 1
    correction = n_clusters / (n_clusters - 1) * ((fit.x.n_rows - 1) / fit.df_residual if linear else 1.0)
    sums = fit.x.summed(clusters, n_clusters, _scores(fit) * math.sqrt(correction))
    return Covariance(classical.sigma, n_clusters - 1, sums.gram_root_in(fit.qr.root), n_clusters)


def wald(departures: Floats, directions: Floats, covariance: Covariance, given: int = 0) -> FTest:
    """The test that `departures`, the effects along orthonormal `directions` (rows), have mean zero.

    The last `given` of them are not tested but conditioned on.
    """
    count = len(departures) - given
    if covariance.sandwich is None or not count:
        return f_test(float(departures[:count] @ departures[:count]), count, covariance.sigma**2, covariance.df)
    return _sandwich_test(departures, covariance.root_of(directions), covariance, given)


def _sandwich_test(departures: Floats, root: Floats, covariance: Covariance, given: int) -> FTest:
    """`root` is that of the departures' covariance."""
    size, statistic = len(departures), math.nan
    if np.count_nonzero(root.any(axis=0)) >= size:
        upper = triangle_of(root[::-1].T)
        if np.abs(upper.diagonal()).min() > covariance.noise:
            scores = lapack.dtrtrs(upper, departures[::-1], trans=1)[0][given:]
            statistic = float(scores @ scores)
    return f_test(statistic, size - given, 1.0, covariance.df)


def overall_test(fit: LeastSquares, covariance: Covariance) -> FTest:
    """The F test that every coefficient but the intercept is zero."""
    first = int(fit.x.intercept)
    if covariance.sandwich is None or fit.qr.rank == first:
        return f_test(fit.ss_regression, fit.qr.rank - first, fit.variance, covariance.df)
    return _sandwich_test(fit.effects[first:], covariance.sandwich[first:], covariance, 0)


def _lengths(rows: Floats) -> Floats:
    """A length can lie within the range of floats when its square does not."""
    lengths: Floats = np.sqrt(row_squares(rows))
    if (extreme := (lengths < 1e-140) | (lengths > 1e140)).any():
        lengths[extreme] = np.hypot.reduce(rows[extreme], axis=1, initial=0.0)
    return lengths


def _scores(fit: LeastSquares) -> Floats:
    return fit.residuals if fit.weights is None else fit.residuals * fit.weights
