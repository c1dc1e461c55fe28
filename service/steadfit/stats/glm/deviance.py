"""Analysis of deviance: each test refits the model without some columns. R: `anova.glm`, `car::Anova`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.fit import Fit, fit_glm
from steadfit.stats.glm.goodness import log_likelihood
from steadfit.stats.inference import FTest, f_test
from steadfit.stats.least_squares import solve
from steadfit.stats.linear.anova import TermTest
from steadfit.stats.matrix import Matrix

Reduced = tuple[float, int]  # a submodel's deviance and rank


def sequential(fit: Fit, spans: Sequence[range]) -> list[TermTest]:
    """Type 1: each term after those before it."""
    models = [_without(fit, spans[first:]) for first in range(len(spans) + 1)]
    return [_test(fit, smaller, larger) for smaller, larger in pairwise(models)]


def hierarchical(fit: Fit, spans: Sequence[range], margins: Sequence[frozenset[int]]) -> list[TermTest]:
    """Type 2: each term after all that do not contain it."""

    @cache
    def without(terms: frozenset[int]) -> Reduced:
        return _without(fit, (spans[term] for term in terms))

    relatives = [frozenset(other for other, held in enumerate(margins) if term in held) for term in range(len(spans))]
    return [_test(fit, without(higher | {term}), without(higher)) for term, higher in enumerate(relatives)]


def marginal(fit: Fit, by_cell: Matrix, contrasts: Sequence[Floats]) -> list[TermTest]:
    """Type 3: each term after all others, once `contrasts` have coded the columns `by_cell` to sum to zero."""
    first = int(by_cell.intercept)
    x = Matrix.plain(by_cell.dot(block_diag(np.eye(first), *contrasts)), intercept=by_cell.intercept)
    ends = np.cumsum([first, *(coding.shape[1] for coding in contrasts)]).tolist()
    recoded = fit_glm(replace(fit.model, x=x))
    return [_test(fit, _without(recoded, [range(*span)]), _without(recoded, [])) for span in pairwise(ends)]


def against_reduced(full: Fit, reduced: Fit) -> FTest:
    """The likelihood-ratio test, or F with Pearson's dispersion. Each negative binomial has its own theta."""
    if full.model.family.theta is None:
        return _test(full, (_reached(reduced), reduced.qr.rank), (full.deviance, full.qr.rank)).test
    gain = max(2 * (log_likelihood(full) - log_likelihood(reduced)), 0.0)
    return f_test(gain, full.qr.rank - reduced.qr.rank, 1.0, math.inf)


def _without(fit: Fit, spans: Iterable[range]) -> Reduced:
    """It starts from the submodel of the fit's last least-squares step."""
    columns = np.delete(np.arange(fit.model.x.n_columns), [column for span in spans for column in span])
    if len(columns) == fit.model.x.n_columns:
        return fit.deviance, fit.qr.rank
    part = Matrix.plain(fit.qr.triangle[:, columns])
    start = solve(part, fit.least_squares.effects).coefficients if fit.is_regular and len(columns) else None
    try:
        reduced = fit_glm(fit.model.select(columns), start)
    except Refusal:  # no coefficients give possible means
        return math.nan, int(fit.qr.kept[columns].sum())
    return _reached(reduced), reduced.qr.rank


def _reached(fit: Fit) -> float:
    """On the edge of the possible means, a fit has its least deviance though its steps never settle."""
    return fit.deviance if fit.convergence.converged or fit.model.at_bound(fit.mu).any() else math.nan


def _test(fit: Fit, smaller: Reduced, larger: Reduced) -> TermTest:
    gain, df = max(smaller[0] - larger[0], 0.0), larger[1] - smaller[1]
    return TermTest(gain, f_test(gain, df, fit.dispersion, fit.df_dispersion))
