"""Analysis of variance of types 1, 2 and 3, from the fit's triangular factor. R: `anova`, `car::Anova`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.stats.arrays import Floats, divide
from steadfit.stats.inference import FTest, f_test
from steadfit.stats.least_squares import triangularise
from steadfit.stats.linear.covariance import Covariance, wald
from steadfit.stats.linear.fit import LeastSquares

NESTED_SHARE = 1e-12  # of a sum of squares


@dataclass(frozen=True)
class TermTest:
    """A row of an analysis of variance or deviance."""

    sum_sq: float  # or the fall in deviance
    test: FTest

    @property
    def mean_sq(self) -> float:
        """The sum of squares for each degree of freedom."""
        return divide(self.sum_sq, self.test.df1)


def sequential(fit: LeastSquares, spans: Sequence[range]) -> list[TermTest]:
    """Type 1: each term after those before it."""
    effects = np.zeros(fit.x.n_columns)
    effects[fit.qr.kept] = fit.effects
    sums = [(float(effects[span] @ effects[span]), int(fit.qr.kept[span].sum())) for span in spans]
    return [TermTest(sum_sq, f_test(sum_sq, df, fit.variance, fit.df_residual)) for sum_sq, df in sums]


def hierarchical(
    fit: LeastSquares, spans: Sequence[range], margins: Sequence[frozenset[int]], covariance: Covariance
) -> list[TermTest]:
    """Type 2: each term after all that do not contain it."""
    tests = []
    for term, span in enumerate(spans):
        relatives = [column for other, held in enumerate(margins) if term in held for column in spans[other]]
        order = np.append(np.delete(np.arange(fit.x.n_columns), [*span, *relatives]), span)
        tests.append(_last(fit.effects, fit.qr.triangle[:, order], fit.qr.floors[order], len(span), covariance))
    return tests


def marginal(
    fit: LeastSquares, spans: Sequence[range], contrasts: Sequence[Floats], covariance: Covariance
) -> list[TermTest]:
    """Type 3: each term after all others. `fit` has a column per cell, and `contrasts` code them to sum to zero."""
    triangle, first = fit.qr.triangle, int(fit.x.intercept)
    pairs = list(zip(spans, contrasts, strict=True))
    columns = np.column_stack([triangle[:, :first], *(triangle[:, span] @ coding for span, coding in pairs)])
    floors = np.concatenate([fit.qr.floors[:first], *(fit.qr.floors[s] @ np.abs(c) for s, c in pairs)])
    widths = [coding.shape[1] for coding in contrasts]
    owners = np.repeat(np.arange(-1, len(spans)), [first, *widths])
    orders = (np.argsort(owners == term, kind="stable") for term in range(len(spans)))
    return [
        _last(fit.effects, columns[:, order], floors[order], width, covariance)
        for order, width in zip(orders, widths, strict=True)
    ]


def against_reduced(full: LeastSquares, reduced: LeastSquares, gap: Floats, covariance: Covariance) -> FTest:
    """Wald's test of a nested model, whose fit lies `gap` below the full one. R: `anova(reduced, full)`, `waldtest`."""
    rank, width = full.qr.rank, reduced.qr.rank
    columns = np.eye(rank, width + rank, width)
    for position, axis in enumerate(reduced.qr.root.T):
        columns[:, position] = full.coordinates(reduced.x.dot(axis))
    floors = np.full(width + rank, NESTED_SHARE**0.5)
    return _last(full.coordinates(gap), columns, floors, rank, covariance).test


def _last(effects: Floats, columns: Floats, floors: Floats, width: int, covariance: Covariance) -> TermTest:
    """The test of what the last `width` of `columns` add to the others, all in the coordinates of the effects."""
    # Only a sandwich depends on the directions themselves, so only then is the rotation recorded.
    rotation = np.eye(len(effects), 0 if covariance.sandwich is None else len(effects))
    work = np.column_stack([columns, effects, rotation])
    kept = triangularise(work, floors)
    df = int(kept[len(kept) - width :].sum())
    left = work[kept.sum() - df :, len(floors) :]
    # Under a sandwich, the effects beyond the term are correlated with its own. As in car, it is tested given them.
    given = 0 if covariance.sandwich is None else len(left) - df
    tested = left[: df + given]
    return TermTest(float(left[:df, 0] @ left[:df, 0]), wald(tested[:, 0], tested[:, 1:], covariance, given))
