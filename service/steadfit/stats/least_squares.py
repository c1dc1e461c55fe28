"""Weighted least squares: the one solver under linear models, IRLS steps and robust fits.

Cholesky is several times faster than QR but squares the condition number, so it is used only where that
loses no needed digit. Both end in the same `QR`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from steadfit.stats.arrays import EPSILON, Booleans, Floats, blocks, row_squares
from steadfit.stats.matrix import Matrix

# A column is aliased when this little of it is left after the columns before it.
# R's 1e-7 would drop a column of NIST's Filip problem.
ALIASED_SHARE_OF_CENTRED_NORM = 1e-10
ALIASED_SHARE_OF_NORM = 1e-13
# Cholesky's relative error is about machine epsilon times the sum of the variance inflation factors.
MAX_INFLATION_FOR_CHOLESKY = 1e6
# With this share added to its diagonal, a singular X'WX has a factor, in which aliased columns keep a suspect share.
RIDGE, SUSPECT_SHARE = 1e-12, 1e-7
N_MIXTURES = 3
NEAR_EXACT = 1e-10  # the residuals' norm over the response's
QR_PANEL_WIDTH = 16
RESPONSES_AT_ONCE = 16  # enough for BLAS to read the matrix once for many


@dataclass(frozen=True)
class QR:
    """The triangular factor of X'WX, in the matrix's centred coordinates."""

    triangle: Floats  # (rank, p): R'R = X'WX, upper triangular on the kept columns
    kept: Booleans  # (p,): false for a column that earlier ones determine
    root: Floats  # (p, rank): the inverse of R, with zero rows for aliased columns
    floors: Floats  # (p,): the residual norm at or below which each column counts as aliased

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased."""
        return len(self.triangle)

    def solve(self, right: Floats) -> Floats:
        """(X'WX)^-1 right, with zeros for aliased columns."""
        return self.root @ (self.root.T @ right)

    @property
    def inflation(self) -> float:
        """The sum of the columns' variance inflation factors."""
        return float(row_squares(self.root) @ row_squares(self.triangle.T))

    def rounding(self) -> float:
        """The order of the relative error in x'(X'WX)^-1 x: QR loses half as many digits as Cholesky."""
        inflation = self.inflation
        return EPSILON * (inflation if inflation <= MAX_INFLATION_FOR_CHOLESKY else inflation**0.5)

    def null_space(self) -> Floats:
        """(p, p - rank): changes to the coefficients that leave the fitted values alone."""
        aliased = np.flatnonzero(~self.kept)
        basis = -self.root @ self.triangle[:, aliased]
        basis[aliased, np.arange(len(aliased))] = 1.0
        return basis


@dataclass(frozen=True)
class Solution:
    """The least-squares coefficients, with the factor that gave them."""

    coefficients: Floats  # (p,), centred coordinates, zero where aliased
    qr: QR


def solve(x: Matrix, y: Floats, weights: Floats | None = None, allowed: Booleans | None = None) -> Solution:
    """Minimise sum w (y - Xb)^2 in one pass. Columns that are not `allowed` count as aliased.

    This is exact enough for a step of an iteration, which the next step corrects; else use `solve_refined`.
    """
    qr = _by_cholesky(x, weights, allowed)
    if qr is None:
        return _solve_by_qr(x, y, weights, allowed)
    return Solution(qr.solve(x.transpose_dot(_weighted(y, weights))), qr)


def decompose(x: Matrix, weights: Floats | None = None, allowed: Booleans | None = None) -> QR:
    """The factor of X'WX, for when there is nothing to solve."""
    return _by_cholesky(x, weights, allowed) or _solve_by_qr(x, np.zeros(x.n_rows), weights, allowed).qr


def solve_refined(x: Matrix, responses: Sequence[Floats], weights: Floats | None) -> Iterator[tuple[Solution, Floats]]:
    """For each response, the solution to full accuracy and its residuals."""
    cholesky = _by_cholesky(x, weights, None)
    # QR factors the columns again with each lot of responses, so a lot must be as wide to be worth that.
    at_once = RESPONSES_AT_ONCE if cholesky else max(RESPONSES_AT_ONCE, x.n_columns)
    for at in range(0, len(responses), at_once):
        residuals = np.array(responses[at : at + at_once])
        coefficients = np.zeros((len(residuals), x.n_columns))
        if x.intercept:
            coefficients[:, 0] = (
                residuals.sum(axis=1) / x.n_rows if weights is None else residuals @ weights / weights.sum()
            )
            residuals -= coefficients[:, :1]
        if cholesky is None:
            first, squares = _solve_by_qr(x, residuals.T, weights, None), row_squares(residuals)
            qr, step = first.qr, first.coefficients.T
        else:
            qr, step = cholesky, cholesky.solve(x.transpose_dot(_weighted(residuals, weights).T)).T
        residuals -= x.dot_each(step)
        correction = qr.solve(x.transpose_dot(_weighted(residuals, weights).T)).T
        if cholesky is None:  # it then helps only a near-exact fit, whose residuals are mostly the solver's rounding
            correction[row_squares(residuals) >= NEAR_EXACT**2 * squares] = 0.0
        residuals -= x.dot_each(correction)
        coefficients += step + correction
        yield from ((Solution(own, qr), left) for own, left in zip(coefficients, residuals, strict=True))


def triangularise(work: Floats, floors: Floats) -> Booleans:
    """Rotate the rows of `work`, in place, until its leading len(floors) columns are in echelon form.

    Returns which of those columns add to the rank; the others lie within their floor of the ones before.
    Later columns are carried along. Rows that are already zero cost nothing, so updating a triangle is cheap.
    """
    kept = np.zeros(len(floors), dtype=bool)
    rank = 0
    for column, floor in enumerate(floors):
        remainder = work[rank:, column]
        norm = np.sqrt(remainder @ remainder)
        if norm <= floor:
            remainder[:] = 0.0
            continue
        depth = int(remainder.nonzero()[0][-1]) + 1
        if depth > 1:
            mirror = remainder[:depth].copy()
            mirror[0] += np.copysign(norm, mirror[0])
            block = work[rank : rank + depth, column:]
            block -= np.outer(mirror / (norm * abs(mirror[0])), mirror @ block)
            remainder[1:] = 0.0
        kept[column] = True
        rank += 1
    return kept


def qr_of(triangle: Floats, kept: Booleans, floors: Floats) -> QR:
    """The decomposition that has this triangle."""
    return QR(triangle, kept, _spread_rows(invert_triangle(triangle[:, kept]), kept), floors)


def triangle_of(columns: Floats) -> Floats:
    """R of the QR decomposition of a matrix that is no wider than it is tall. Twice as fast as NumPy's."""
    width = columns.shape[1]
    reflected: Floats = lapack.dgeqrt(min(2 * QR_PANEL_WIDTH, width), columns)[0]
    return np.triu(reflected[:width])


def invert_triangle(triangle: Floats) -> Floats:
    """The inverse of an upper triangular matrix, which may be empty."""
    inverse: Floats = lapack.dtrtri(triangle)[0] if len(triangle) else triangle
    return inverse


def _weighted(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


def _by_cholesky(x: Matrix, weights: Floats | None, allowed: Booleans | None) -> QR | None:
    """None if it would lose needed digits."""
    gram = x.gram(weights)
    squares = gram.diagonal()
    kept = squares > 0 if allowed is None else (squares > 0) & allowed
    if not kept.any() or not np.isfinite(squares).all():
        return None
    return _factor(x, weights, gram, kept) or _factor_without_aliased(x, weights, gram, kept)


def _factor(x: Matrix, weights: Floats | None, gram: Floats, kept: Booleans) -> QR | None:
    whole, scale = bool(kept.all()), np.sqrt(gram.diagonal()[kept])
    upper, failed = lapack.dpotrf((gram if whole else gram[kept][:, kept]).T)
    if failed or not (upper.diagonal() / scale).min() ** 2 * MAX_INFLATION_FOR_CHOLESKY >= 1:
        return None
    triangle, root = upper, invert_triangle(upper)
    if not row_squares(root) @ scale**2 <= MAX_INFLATION_FOR_CHOLESKY:
        return None
    if not whole:
        root, triangle = _spread_rows(root, kept), _spread_rows(upper.T, kept).T
        triangle[:, ~kept] = root.T @ gram[:, ~kept]
    floors = _alias_floors(x, triangle, weights)
    return None if (upper.diagonal() <= floors[kept]).any() else QR(triangle, kept, root, floors)


def _factor_without_aliased(x: Matrix, weights: Floats | None, gram: Floats, allowed: Booleans) -> QR | None:
    """X'WX suggests which columns earlier ones determine, but has too few digits to be sure. The rows confirm it."""
    ridged = gram[allowed][:, allowed]
    squares = ridged.diagonal().copy()
    np.fill_diagonal(ridged, squares * (1 + RIDGE))
    upper, failed = lapack.dpotrf(ridged.T, overwrite_a=1)
    kept = allowed.copy()
    kept[allowed] = upper.diagonal() ** 2 > SUSPECT_SHARE * squares
    suspects = np.flatnonzero(allowed & ~kept)
    if failed or not len(suspects) or (qr := _factor(x, weights, gram, kept)) is None:
        return None
    qr.triangle[:, suspects] *= np.flatnonzero(kept)[:, np.newaxis] < suspects  # later columns have no part in them
    # What is left of a few random mixtures is small only if what is left of each suspect is.
    mixtures = np.random.default_rng(0).choice([-1.0, 1.0], (N_MIXTURES, len(suspects)))
    mixtures *= np.linspace(1, 2, len(suspects)) / qr.floors[suspects]
    left = x.dot_each(mixtures @ qr.null_space()[:, allowed[~kept]].T)
    return qr if np.einsum("kn,kn->k", left, _weighted(left, weights)).max() <= 1 else None


def _solve_by_qr(x: Matrix, y: Floats, weights: Floats | None, allowed: Booleans | None) -> Solution:
    # Folding block after block into the triangle needs no copy of the whole matrix.
    p, responses = x.n_columns, y.reshape(len(y), -1)
    width = p + responses.shape[1]
    work = np.zeros((width, width), order="F")
    for rows in blocks(x.n_rows, width):
        block = np.empty((rows.stop - rows.start, width), order="F")
        block[:, :p] = x.take(rows).to_array()
        block[:, p:] = responses[rows]
        if weights is not None:
            block *= np.sqrt(weights[rows])[:, np.newaxis]
        work = lapack.dtpqrt(0, min(QR_PANEL_WIDTH, width), work, block, overwrite_a=1, overwrite_b=1)[0]
    floors = _alias_floors(x, work[:, :p], weights)
    kept = triangularise(work, floors if allowed is None else np.where(allowed, floors, np.inf))
    triangle, effects = work[: kept.sum(), :p], work[: kept.sum(), p:]
    coefficients = np.zeros((p, responses.shape[1]))
    if kept.any():
        coefficients[kept] = lapack.dtrtrs(triangle[:, kept], effects)[0]
    return Solution(coefficients.reshape(p, *y.shape[1:]), qr_of(triangle, kept, floors))


def _alias_floors(x: Matrix, triangle: Floats, weights: Floats | None) -> Floats:
    if x.intercept:  # the first row of the triangle then holds the means
        centred = row_squares(triangle[1:].T)
        squares = centred + (triangle[0] + triangle[0, 0] * x.centre) ** 2
    else:
        weights = np.ones(x.n_rows) if weights is None else weights
        squares = row_squares(triangle.T)
        centred = np.maximum(squares - x.transpose_dot(weights) ** 2 / weights.sum(), 0.0)
    floors: Floats = np.maximum(
        ALIASED_SHARE_OF_CENTRED_NORM * np.sqrt(centred), ALIASED_SHARE_OF_NORM * np.sqrt(squares)
    )
    return floors


def _spread_rows(values: Floats, kept: Booleans) -> Floats:
    spread = np.zeros((len(kept), values.shape[1]))
    spread[kept] = values
    return spread
