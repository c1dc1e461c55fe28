"""The best subsets of each size, and the best of all by a criterion. R: `leaps::regsubsets`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import compress, count

import numpy as np

from steadfit.stats.arrays import EPSILON, Floats, row_squares
from steadfit.stats.linear.fit import LinearFit
from steadfit.stats.selection import branching
from steadfit.stats.selection.branching import Candidates, Stack
from steadfit.stats.selection.elimination import Vectors, eliminate
from steadfit.stats.selection.problem import TIE, Criterion, Problem
from steadfit.stats.selection.records import Podiums, no_records, submit

MAX_STACK_CELLS = 8_200_000  # 200 columns with no limit on the terms; 130 MB for the factor and its inverse
FLOPS_BETWEEN_CLOCK_READINGS = 20_000_000
ROUNDING_MARGIN = 256
MAX_NULL_FLOOR = 1e-6


@dataclass(frozen=True)
class Subset:
    terms: tuple[int, ...]  # in the formula's order
    ss_error: float
    rank: int


@dataclass(frozen=True)
class BestSubsets:
    selected: Subset
    by_size: tuple[Subset, ...]  # by size, and best first within a size
    proven: bool


def most_terms_in_memory(problem: Problem) -> int:
    """The largest `max_terms` that the search has room for."""
    return len(problem.keep) + MAX_STACK_CELLS // (problem.full.x.n_columns + 1) ** 2 - 2


def most_terms_with_residuals(problem: Problem) -> int:
    """The largest `max_terms` under which no subset can have as many coefficients as rows."""
    if problem.full.df_residual > 0:
        return len(problem.spans)
    widths = sorted((len(span) for term, span in enumerate(problem.spans) if term not in problem.keep), reverse=True)
    ranks = np.cumsum([len(_columns(problem, problem.keep)), *widths])
    return len(problem.keep) + int((ranks < problem.scale.n_obs).sum()) - 1


def search(problem: Problem, criterion: Criterion, n_best: int, out_of_time: Callable[[], bool]) -> BestSubsets:
    """However soon time runs out, the first descent is finished, and it meets a subset of every size."""
    full = problem.full
    candidates, stack = _candidates(problem), _root(problem)
    records = no_records(len(problem.spans), problem.max_terms, full.factor.rank, n_best)
    origin = _vectors(_factor_rows(full), full.factor.floors, n_frames=2)

    @cache
    def refitted(terms: tuple[int, ...]) -> Subset:
        """Straight from the full fit, so that what is reported does not depend on the path to it."""
        columns = np.array([*_columns(problem, terms), full.x.n_columns])
        return Subset(terms, *branching.refit(candidates, origin, full.x.n_columns + 1, columns, full.factor.rank))

    def holders(podiums: Podiums) -> list[Subset]:
        taken = podiums.members[np.isfinite(podiums.ss_error)].tolist()
        return [refitted(tuple(compress(count(), members))) for members in taken]

    smallest = refitted(tuple(sorted(problem.keep)))
    submit(records, stack.members, len(smallest.terms), smallest.rank, smallest.ss_error)
    level = -1
    if depth := problem.max_terms - len(problem.keep):
        branching.start(candidates, stack, records, 0)
        level = branching.advance(candidates, stack, records, 0, depth)
        n_steps = 1 + FLOPS_BETWEEN_CLOCK_READINGS // (full.x.n_columns**2 * max(map(len, problem.spans)) + 1)
        while level >= 0 and not out_of_time():
            level = branching.advance(candidates, stack, records, level, n_steps)

    by_size = tuple(subset for subset in holders(records.by_size) if subset.terms)
    return BestSubsets(_best(problem, criterion, holders(records.by_rank)), by_size, proven=level < 0)


def _best(problem: Problem, criterion: Criterion, by_rank: list[Subset]) -> Subset:
    costs = [problem.cost(criterion, subset.ss_error, subset.rank) for subset in by_rank]
    return next(subset for subset, cost in zip(by_rank, costs, strict=True) if cost <= min(costs) + TIE)


def _columns(problem: Problem, terms: Iterable[int]) -> list[int]:
    return [*range(problem.full.x.intercept), *(column for term in terms for column in problem.spans[term])]


def _candidates(problem: Problem) -> Candidates:
    full, widths = problem.full, np.array([len(span) for span in problem.spans], dtype=np.intp)
    needs = np.zeros((len(widths), len(widths)), dtype=bool)
    for term, margins in enumerate(problem.margins):
        needs[term, list(margins)] = True
    collinear, rounding = not full.factor.kept.all(), _rounding(full)
    # If rounding hides which columns are collinear, no bound can be trusted, and every subset is visited.
    slack = np.inf if collinear and rounding > MAX_NULL_FLOOR else rounding * np.sqrt(problem.scale.ss_total)
    return Candidates(
        columns=np.array([column for span in problem.spans for column in (*span, full.x.n_columns)], dtype=np.intp),
        starts=np.cumsum([0, *(widths + 1)]),
        needs=needs,
        # A term that adds nothing belongs in a best subset only as the margin of another.
        min_df=np.where(needs.any(axis=0), 0, 1) if collinear else widths,
        n_kept=len(problem.keep),
        max_terms=problem.max_terms,
        full_rank=full.factor.rank,
        ss_error=full.ss_error,
        ss_noise=full.ss_noise,
        slack=float(slack),
    )


def _root(problem: Problem) -> Stack:
    """The stack with the kept terms in and all others free."""
    full, n_terms, n_columns = problem.full, len(problem.spans), problem.full.x.n_columns
    n_levels, frame = problem.max_terms - len(problem.keep) + 1, n_columns + 1
    free = [term for term in range(n_terms) if term not in problem.keep]
    factor = _vectors(_factor_rows(full), full.factor.floors, n_levels + 1)
    kept = _columns(problem, sorted(problem.keep))
    columns = np.array([*kept, *(column for term in free for column in problem.spans[term]), n_columns])
    _, width = eliminate(factor, frame, columns, len(kept), full.factor.rank)
    inverse = _vectors(_inverse_rows(full), np.zeros(n_columns), n_levels + 1)._replace(
        n_null=n_columns - full.factor.rank, null_floor=max(_rounding(full), 1e-10)
    )
    absent_margins = np.array([len(margins - problem.keep) for margins in problem.margins], dtype=np.intp)
    return Stack(
        factor=factor,
        inverse=inverse,
        factor_width=np.full(n_levels, width),
        inverse_width=np.full(n_levels, n_columns),
        inverse_frame=np.full(n_levels, frame),
        bound=np.full(n_levels, full.ss_error),
        branch=np.zeros(n_levels, dtype=np.intp),
        n_free=np.full(n_levels, len(free)),
        free=np.tile(np.array(free, dtype=np.intp), (n_levels, 1)),
        absent_margins=np.tile(absent_margins, (n_levels, 1)),
        gain=np.zeros((n_levels, n_terms)),
        loss=np.zeros((n_levels, n_terms)),
        members=np.array([term in problem.keep for term in range(n_terms)], dtype=bool),
        listed=np.zeros(frame, dtype=np.intp),
    )


def _vectors(first: Floats, floors: Floats, n_frames: int) -> Vectors:
    """Frames of which the second holds `first`. Frame 0 is for trials."""
    rows = np.empty((n_frames * len(first), first.shape[1]))
    rows[len(first) : 2 * len(first)] = first
    return Vectors(rows, floors, n_null=0, null_floor=0.0)


def _factor_rows(fit: LinearFit) -> Floats:
    return np.vstack([fit.factor.triangle.T, fit.factor.triangle @ fit.coefficients])


def _inverse_rows(fit: LinearFit) -> Floats:
    """Each coefficient as a function of the effects, after its part in the null space; then the effects."""
    norms = np.sqrt(row_squares(fit.factor.triangle.T))
    norms = np.where(norms > 0, norms, 1.0)[:, np.newaxis]
    null = np.linalg.qr(fit.factor.null_space() * norms)[0]
    effects = fit.factor.triangle @ fit.coefficients
    return np.block([[null, fit.factor.root * norms], [np.zeros(null.shape[1]), effects]])


def _rounding(fit: LinearFit) -> float:
    """A generous estimate of the relative error in the inverse of the factor."""
    inflation = row_squares(fit.factor.root) @ row_squares(fit.factor.triangle.T)
    return float(ROUNDING_MARGIN * EPSILON * np.sqrt(inflation))
