"""The compiled walk of Furnival and Wilson's (1974) leaps and bounds.

At a node some terms are in, some are out and the rest are free. It branches on one free term: first in, then out.
Taking a term in projects its columns of the factor out of the others, which gives the SSE of each subset that is
one term larger. Leaving a term out does the same to its rows of the factor's inverse, which gives the SSE with every
free term in: a bound on the whole branch.

Leaving out several terms raises that bound by at least the largest of their single losses, and by at least the sum of
their shares b^2 / d, where b is a coefficient and diag(d) exceeds the covariance of all the coefficients.

Rounding cannot drift: no step is ever undone, so a node is at most p reflections away from the full fit.
"""

import math
from typing import NamedTuple

from steadfit.compilation import entry_point, helper, view
from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.selection.elimination import Vectors, copy_rows, dot, eliminate, preview, try_eliminating
from steadfit.stats.selection.records import TIE, Records, enter_subset, may_place

CANCELLATION = 1e-3  # a difference this small beside its operands is summed afresh
GAIN_WEIGHT = 0.1  # where collinear terms stand in for each other no loss tells them apart, but their gains do


class Candidates(NamedTuple):
    """The terms to choose among, as arrays that compiled code can read."""

    columns: Integers  # for each term in turn, its columns and then the response's
    starts: Integers  # (terms + 1,): where each term's run begins
    needs: Booleans  # (terms, terms): whether the second is a margin of the first
    min_df: Integers  # (terms,): the least that each adds to the rank of a subset that holds a record by rank
    precisions: Floats  # (terms,): 1 / d; zero for a term of several columns, or if any are collinear
    n_kept: int
    max_terms: int
    full_rank: int
    ss_error: float  # of the full fit
    ss_noise: float
    slack: float  # how far rounding may have raised the square root of a bound


class Nodes(NamedTuple):
    """The nodes from the root to the current one, by level: the number of terms in, less the kept ones."""

    factor: Vectors  # level k is in frame k + 1
    inverse: Vectors
    factor_width: Integers
    inverse_width: Integers
    inverse_frame: Integers  # a level shares the frame of its parent until it leaves a term out
    bound: Floats
    branch: Integers  # the term that the next level took in
    n_free: Integers
    free: Integers  # (levels, terms)
    absent_margins: Integers  # (levels, terms)
    gain: Floats  # (levels, terms): the fall in SSE if a free term joins the terms that are in
    loss: Floats  # (levels, terms): the rise in the bound if it is left out
    share: Floats  # (levels, terms): the least that it adds to the rise, whichever others go with it
    least_rise: Floats  # (levels, terms + 1): the sum of the k smallest shares
    members: Booleans  # (terms,): the terms that are in at the current node
    listed: Integers  # (p + 1,): room for a list of columns


@entry_point
def start(candidates: Candidates, stack: Nodes, records: Records, level: int) -> None:
    """Begin the walk: record the root's best subsets, and measure what each of its terms is worth."""
    _submit_additions(candidates, stack, records, level)
    _measure_losses(candidates, stack, level)


@entry_point
def explore(candidates: Candidates, stack: Nodes, records: Records, level: int, n_steps: int) -> int:
    """Walk on from `level`. Returns the level to resume at, or -1 once the tree is exhausted."""
    for _ in range(n_steps):
        if _is_promising(candidates, stack, records, level, 0.0, 0.0):
            _take_in(candidates, stack, level)
            level += 1
            _submit_additions(candidates, stack, records, level)
            continue
        level -= 1
        if level < 0:
            break
        term = stack.branch[level]
        stack.members[term] = False
        if _is_promising(candidates, stack, records, level, stack.loss[level, term], stack.share[level, term]):
            _leave_out(candidates, stack, level)
        else:
            stack.n_free[level] = 0
    return level


@entry_point
def refit(candidates: Candidates, factor: Vectors, frame: int, columns: Integers, width: int) -> tuple[float, int]:
    """The SSE and rank once `columns` are in, as a sum of squares rather than a difference."""
    _, width = try_eliminating(factor, frame, columns, width)
    ss_error = candidates.ss_error + dot(factor.rows, columns[-1], columns[-1], 0, width)
    return (ss_error if ss_error > candidates.ss_noise else 0.0), candidates.full_rank - width


@helper
def _is_promising(
    candidates: Candidates, stack: Nodes, records: Records, level: int, loss: float, share: float
) -> bool:
    """Whether adding two or more free terms could set a record. Single additions have been submitted.

    A record leaves room for only so much rise in the bound. Each term whose loss exceeds that room must be in,
    and there may be too many of them for the record's size or rank. `loss` and `share` are those of a term that is
    about to be left out.
    """
    most_added = min(stack.n_free[level], candidates.max_terms - candidates.n_kept - level)
    return bool(most_added >= 2) and (
        _some_size_is_open(candidates, stack, records, level, loss, share, most_added)
        or _some_rank_is_open(candidates, stack, records, level, loss, share)
    )


@helper
def _some_size_is_open(
    candidates: Candidates, stack: Nodes, records: Records, level: int, loss: float, share: float, most_added: int
) -> bool:
    size, free = candidates.n_kept + level, stack.free[level, : stack.n_free[level]]
    for added in range(2, most_added + 1):
        room = _room(candidates, records.by_size.ss_error[size + added, -1], stack.bound[level])
        if room > max(loss, share + stack.least_rise[level, len(free) - added]):
            n_needed = 0
            for term in free:
                n_needed += stack.loss[level, term] >= room
            if n_needed <= added:
                return True
    return False


@helper
def _some_rank_is_open(
    candidates: Candidates, stack: Nodes, records: Records, level: int, loss: float, share: float
) -> bool:
    free, min_df = stack.free[level, : stack.n_free[level]], candidates.full_rank
    for term in free:
        min_df = min(min_df, candidates.min_df[term])
    added, spare = max(2 * min_df, 1), stack.factor_width[level]
    while added <= spare:
        room = _room(candidates, records.ceilings[candidates.full_rank - spare + added], stack.bound[level])
        if room <= loss:
            break
        if min_df and room <= share + stack.least_rise[level, max(len(free) - added // min_df, 0)]:
            added += 1
            continue
        df_needed = 0
        for term in free:
            df_needed += candidates.min_df[term] * (stack.loss[level, term] >= room)
        if df_needed <= added:
            return True
        added = df_needed
    return False


@helper
def _room(candidates: Candidates, record: float, bound: float) -> float:
    """How far `bound` may rise before it rules out even a tie with `record`. An exact fit cannot be bettered."""
    return (math.sqrt(record) * (1 + TIE) + candidates.slack) ** 2 - bound if record > 0 else 0.0


@helper
def _take_in(candidates: Candidates, stack: Nodes, level: int) -> None:
    """Make the next level, with the term whose absence would hurt most: its other branch is then soon cut."""
    chosen, highest = -1, -1.0
    for term in stack.free[level, : stack.n_free[level]]:
        merit = stack.loss[level, term] + GAIN_WEIGHT * stack.gain[level, term]
        if stack.absent_margins[level, term] == 0 and (chosen < 0 or merit > highest):
            chosen, highest = term, merit
    child, n_free = level + 1, 0
    for term in stack.free[level, : stack.n_free[level]]:
        if term != chosen:
            stack.free[level, n_free] = stack.free[child, n_free] = term
            stack.loss[child, term], stack.share[child, term] = stack.loss[level, term], stack.share[level, term]
            stack.least_rise[child, n_free + 1] = stack.least_rise[level, n_free + 1]
            stack.absent_margins[child, term] = stack.absent_margins[level, term] - candidates.needs[term, chosen]
            n_free += 1
    stack.n_free[level] = stack.n_free[child] = n_free
    stack.branch[level], stack.members[chosen] = chosen, True
    stack.bound[child] = stack.bound[level]
    stack.inverse_frame[child], stack.inverse_width[child] = stack.inverse_frame[level], stack.inverse_width[level]

    n_pivots = _list_columns(candidates, stack, chosen, 0)
    columns, width = _list_free_columns(candidates, stack, child, n_pivots), stack.factor_width[level]
    copy_rows(stack.factor.rows, _frame(stack, level), _frame(stack, child), columns, width)
    stack.factor_width[child] = eliminate(stack.factor, _frame(stack, child), columns, n_pivots, width)[1]


@helper
def _leave_out(candidates: Candidates, stack: Nodes, level: int) -> None:
    """Turn a level into its other branch, without the term that it took in or those that need it."""
    chosen, n_free = stack.branch[level], 0
    n_pivots = _list_columns(candidates, stack, chosen, 0)
    for term in stack.free[level, : stack.n_free[level]]:
        if candidates.needs[term, chosen]:
            n_pivots = _list_columns(candidates, stack, term, n_pivots)
        else:
            stack.free[level, n_free] = term
            n_free += 1
    stack.n_free[level] = n_free

    columns = _list_free_columns(candidates, stack, level, n_pivots)
    frame, width = _frame(stack, level), stack.inverse_width[level]
    if stack.inverse_frame[level] != frame:
        copy_rows(stack.inverse.rows, stack.inverse_frame[level], frame, columns, width)
        stack.inverse_frame[level] = frame
    rise, stack.inverse_width[level] = eliminate(stack.inverse, frame, columns, n_pivots, width)
    stack.bound[level] += rise
    _measure_losses(candidates, stack, level)


@helper
def _submit_additions(candidates: Candidates, stack: Nodes, records: Records, level: int) -> None:
    frame, width = _frame(stack, level), stack.factor_width[level]
    size, response = candidates.n_kept + level + 1, frame + candidates.columns[-1]
    before = candidates.ss_error + dot(stack.factor.rows, response, response, 0, width)
    for term in stack.free[level, : stack.n_free[level]]:
        if stack.absent_margins[level, term] == 0:
            columns = _columns(candidates, term)
            gain, width_after, _ = preview(stack.factor, frame, columns, width)
            ss_error, rank = before - gain, candidates.full_rank - width_after
            if ss_error <= CANCELLATION * before + candidates.ss_noise:
                ss_error, rank = refit(candidates, stack.factor, frame, columns, width)
            stack.gain[level, term] = gain
            if may_place(records, size, rank, ss_error):
                stack.members[term] = True
                enter_subset(records, stack.members, size, rank, ss_error)
                stack.members[term] = False


@helper
def _measure_losses(candidates: Candidates, stack: Nodes, level: int) -> None:
    frame, width = stack.inverse_frame[level], stack.inverse_width[level]
    rises = stack.least_rise[level]
    for count, term in enumerate(stack.free[level, : stack.n_free[level]]):
        stack.loss[level, term], _, product = preview(stack.inverse, frame, _columns(candidates, term), width)
        stack.share[level, term] = share = product**2 * candidates.precisions[term]
        at = count + 1
        while at > 1 and rises[at - 1] > share:  # an insertion sort
            rises[at], at = rises[at - 1], at - 1
        rises[at] = share
    for count in range(stack.n_free[level]):
        rises[count + 1] += rises[count]


@helper
def _frame(stack: Nodes, level: int) -> int:
    return (level + 1) * len(stack.listed)


@view
def _columns(candidates: Candidates, term: int) -> Integers:
    return candidates.columns[candidates.starts[term] : candidates.starts[term + 1]]


@helper
def _list_columns(candidates: Candidates, stack: Nodes, term: int, n_listed: int) -> int:
    for at in range(candidates.starts[term], candidates.starts[term + 1] - 1):
        stack.listed[n_listed] = candidates.columns[at]
        n_listed += 1
    return n_listed


@view
def _list_free_columns(candidates: Candidates, stack: Nodes, level: int, n_listed: int) -> Integers:
    """The list so far, then the columns of the free terms, then the response."""
    for term in stack.free[level, : stack.n_free[level]]:
        n_listed = _list_columns(candidates, stack, term, n_listed)
    stack.listed[n_listed] = candidates.columns[-1]
    return stack.listed[: n_listed + 1]
