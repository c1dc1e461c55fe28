"""The best subsets of each size, and the best of all by a criterion. R: `leaps::regsubsets`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import compress, count

import numpy as np

from steadfit.stats.arrays import EPSILON, Floats, Integers, row_squares
from steadfit.stats.linear.fit import LeastSquares
from steadfit.stats.linear.submodels import term_columns
from steadfit.stats.selection import branching
from steadfit.stats.selection.branching import Candidates, Nodes
from steadfit.stats.selection.elimination import Vectors, eliminate
from steadfit.stats.selection.records import Leaders, enter_subset, no_records
from steadfit.stats.selection.space import TIED_COSTS, Criterion, SearchSpace

MAX_STACK_CELLS = 8_200_000  # 200 columns with no limit on the terms; 130 MB for the factor and its inverse
FLOPS_BETWEEN_CLOCK_READINGS = 20_000_000
ROUNDING_MARGIN = 256
MAX_NULL_FLOOR = 1e-6


@dataclass(frozen=True)
class Subset:
    """Some of the candidate terms, and how well they fit."""

    terms: tuple[int, ...]  # in the formula's order
    ss_error: float
    rank: int


@dataclass(frozen=True)
class BestSubsets:
    """The result of a search, which is `proven` if the search finished in time."""

    selected: Subset
    by_size: tuple[Subset, ...]  # by size, and best first within a size
    proven: bool


def most_terms_in_memory(space: SearchSpace) -> int:
    """The largest `max_terms` that the search has room for."""
    return len(space.keep) + MAX_STACK_CELLS // (space.full.x.n_columns + 1) ** 2 - 2


def most_terms_with_residuals(space: SearchSpace) -> int:
    """The largest `max_terms` under which no subset can have as many coefficients as rows."""
    if space.full.df_residual > 0:
        return len(space.spans)
    widths = sorted((len(span) for term, span in enumerate(space.spans) if term not in space.keep), reverse=True)
    ranks = np.cumsum([len(_columns(space, space.keep)), *widths])
    return len(space.keep) + int((ranks < space.criteria.n_obs).sum()) - 1


def search(space: SearchSpace, criterion: Criterion, n_best: int, out_of_time: Callable[[], bool]) -> BestSubsets:
    """Find the `n_best` subsets of each size and the best of all, by leaps and bounds.

    However soon time runs out, the first descent is finished, and it meets a subset of every size. With `n_best` 0,
    only the best of all is sought, which rules out far more of the tree.
    """
    full = space.full
    candidates, stack = _candidates(space), _root(space)
    records = no_records(len(space.spans), space.max_terms, n_best, *space.trade_off(criterion), full.ss_noise)
    origin = _vectors(_factor_rows(full), full.qr.floors, n_frames=2)

    @cache
    def refitted(terms: tuple[int, ...]) -> Subset:
        """Straight from the full fit, so that what is reported does not depend on the path to it."""
        columns = np.array([*_columns(space, terms), full.x.n_columns])
        return Subset(terms, *branching.refit(candidates, origin, full.x.n_columns + 1, columns, full.qr.rank))

    def holders(leaders: Leaders) -> list[Subset]:
        taken = leaders.members[np.isfinite(leaders.ss_error)].tolist()
        return [refitted(tuple(compress(count(), members))) for members in taken]

    smallest = refitted(tuple(sorted(space.keep)))
    enter_subset(records, stack.members, len(smallest.terms), smallest.rank, smallest.ss_error)
    level = -1
    if depth := space.max_terms - len(space.keep):
        branching.start(candidates, stack, records, 0)
        level = branching.explore(candidates, stack, records, 0, depth)
        n_steps = 1 + FLOPS_BETWEEN_CLOCK_READINGS // (full.x.n_columns**2 * max(map(len, space.spans)) + 1)
        while level >= 0 and not out_of_time():
            level = branching.explore(candidates, stack, records, level, n_steps)

    by_size = tuple(subset for subset in holders(records.by_size) if subset.terms)
    return BestSubsets(_best(space, criterion, holders(records.by_rank)), by_size, proven=level < 0)


def _best(space: SearchSpace, criterion: Criterion, by_rank: list[Subset]) -> Subset:
    costs = [space.cost(criterion, subset.ss_error, subset.rank) for subset in by_rank]
    return next(subset for subset, cost in zip(by_rank, costs, strict=True) if cost <= min(costs) + TIED_COSTS)


def _columns(space: SearchSpace, terms: Iterable[int]) -> Integers:
    return term_columns(space.full.x, space.spans, terms)


def _candidates(space: SearchSpace) -> Candidates:
    full, widths = space.full, np.array([len(span) for span in space.spans], dtype=np.intp)
    needs = np.zeros((len(widths), len(widths)), dtype=bool)
    for term, margins in enumerate(space.margins):
        needs[term, list(margins)] = True
    collinear, rounding = not full.qr.kept.all(), _rounding(full)
    # If rounding hides which columns are collinear, no bound can be trusted, and every subset is visited.
    slack = np.inf if collinear and rounding > MAX_NULL_FLOOR else rounding * np.sqrt(space.criteria.ss_total)
    return Candidates(
        columns=np.array([column for span in space.spans for column in (*span, full.x.n_columns)], dtype=np.intp),
        starts=np.cumsum([0, *(widths + 1)]),
        needs=needs,
        # A term that adds nothing belongs in a best subset only as the margin of another.
        min_df=np.where(needs.any(axis=0), 0, 1) if collinear else widths,
        precisions=np.zeros(len(widths)) if collinear else _precisions(space),
        n_kept=len(space.keep),
        max_terms=space.max_terms,
        full_rank=full.qr.rank,
        ss_error=full.ss_error,
        ss_noise=full.ss_noise,
        slack=float(slack),
    )


def _precisions(space: SearchSpace) -> Floats:
    """1 / d, where d is a coefficient's variance times the largest eigenvalue of the coefficients' correlations."""
    single = [term for term, span in enumerate(space.spans) if len(span) == 1 and term not in space.keep]
    precisions, rows = np.zeros(len(space.spans)), _inverse_rows(space.full)[[space.spans[t].start for t in single]]
    if single:
        variances = row_squares(rows)
        precisions[single] = 1 / (variances * np.linalg.norm(rows / np.sqrt(variances)[:, np.newaxis], 2) ** 2)
    return precisions


def _root(space: SearchSpace) -> Nodes:
    """The stack with the kept terms in and all others free."""
    full, n_terms, n_columns = space.full, len(space.spans), space.full.x.n_columns
    n_levels, frame = space.max_terms - len(space.keep) + 1, n_columns + 1
    free = [term for term in range(n_terms) if term not in space.keep]
    factor = _vectors(_factor_rows(full), full.qr.floors, n_levels + 1)
    kept = _columns(space, sorted(space.keep))
    columns = np.array([*kept, *(column for term in free for column in space.spans[term]), n_columns])
    _, width = eliminate(factor, frame, columns, len(kept), full.qr.rank)
    inverse = _vectors(_inverse_rows(full), np.zeros(n_columns), n_levels + 1)._replace(
        n_null=n_columns - full.qr.rank, null_floor=max(_rounding(full), 1e-10)
    )
    absent_margins = np.array([len(margins - space.keep) for margins in space.margins], dtype=np.intp)
    return Nodes(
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
        share=np.zeros((n_levels, n_terms)),
        least_rise=np.zeros((n_levels, n_terms + 1)),
        members=np.array([term in space.keep for term in range(n_terms)], dtype=bool),
        listed=np.zeros(frame, dtype=np.intp),
    )


def _vectors(first: Floats, floors: Floats, n_frames: int) -> Vectors:
    """Frames of which the second holds `first`. Frame 0 is for trials."""
    rows = np.empty((n_frames * len(first), first.shape[1]))
    rows[len(first) : 2 * len(first)] = first
    return Vectors(rows, floors, n_null=0, null_floor=0.0)


def _factor_rows(fit: LeastSquares) -> Floats:
    return np.vstack([fit.qr.triangle.T, fit.effects])


def _inverse_rows(fit: LeastSquares) -> Floats:
    """Each coefficient as a function of the effects, after its part in the null space; then the effects."""
    norms = np.sqrt(row_squares(fit.qr.triangle.T))
    norms = np.where(norms > 0, norms, 1.0)[:, np.newaxis]
    null = np.linalg.qr(fit.qr.null_space() * norms)[0]
    return np.block([[null, fit.qr.root * norms], [np.zeros(null.shape[1]), fit.effects]])


def _rounding(fit: LeastSquares) -> float:
    """A generous estimate of the relative error in the inverse of the factor."""
    return float(ROUNDING_MARGIN * EPSILON * np.sqrt(fit.qr.inflation))
