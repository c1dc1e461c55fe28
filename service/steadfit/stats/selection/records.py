"""The best subsets that a search has met, by number of terms and by rank."""

from typing import NamedTuple

import numpy as np

from steadfit.compilation import entry_point, helper
from steadfit.stats.arrays import Booleans, Floats

TIE = 1e-11  # sums of squares this close, relatively, are equal


class Leaders(NamedTuple):
    """The best few subsets so far, in each class that competes."""

    ss_error: Floats  # (leaders, places): best first, and infinite where a place is vacant
    members: Booleans  # (leaders, places, terms)


class Records(NamedTuple):
    """Every criterion rises with SSE and with rank, so its optimum holds the record of some rank."""

    by_size: Leaders
    by_rank: Leaders
    ceilings: Floats  # for each rank, the SSE that would tie with the best subset so far
    # The criterion orders subsets as SSE / scale + penalty does, with each by rank.
    scales: Floats
    penalties: Floats
    ss_noise: float


def no_records(
    n_terms: int, max_terms: int, n_best: int, scales: Floats, penalties: Floats, ss_noise: float
) -> Records:
    """The records before any subset is tried. With `n_best` 0, those by size are unbeatable, and so cost nothing."""

    def table(score: float, *shape: int) -> Leaders:
        return Leaders(np.full(shape, score), np.zeros((*shape, n_terms), dtype=bool))

    by_size = table(np.inf, max_terms + 1, n_best) if n_best else table(-np.inf, max_terms + 1, 1)
    return Records(by_size, table(np.inf, len(scales), 1), np.full(len(scales), np.inf), scales, penalties, ss_noise)


@helper
def may_place(records: Records, size: int, rank: int, ss_error: float) -> bool:
    """A quick test that spares nearly every subset the call to `submit`."""
    return bool(ss_error * (1 - TIE) <= max(records.by_size.ss_error[size, -1], records.ceilings[rank]))


@entry_point
def enter_subset(records: Records, members: Booleans, size: int, rank: int, ss_error: float) -> None:
    """Enter a subset wherever it beats a record."""
    _place(records.by_size, size, members, ss_error)
    _place(records.by_rank, rank, members, ss_error)
    score = ss_error / records.scales[rank] + records.penalties[rank]
    for other in range(len(records.ceilings)):
        tie = (score - records.penalties[other]) * records.scales[other] if other != rank else ss_error
        if ss_error == 0 and other < rank:  # an exact fit is beaten by a smaller one
            tie = max(records.ss_noise, 1e-300)
        records.ceilings[other] = min(records.ceilings[other], tie)


@helper
def _place(leaders: Leaders, group: int, members: Booleans, ss_error: float) -> None:
    scores, holders = leaders.ss_error[group], leaders.members[group]
    for place in range(len(scores) - 1, -1, -1):
        tied = abs(ss_error - scores[place]) <= TIE * ss_error
        if not (_comes_first(members, holders[place]) if tied else ss_error < scores[place]):
            return
        if place + 1 < len(scores):
            scores[place + 1] = scores[place]
            for term in range(len(members)):
                holders[place + 1, term] = holders[place, term]
        scores[place] = ss_error
        for term in range(len(members)):
            holders[place, term] = members[term]


@helper
def _comes_first(one: Booleans, other: Booleans) -> bool:
    """Ties go to the fewer terms, then to formula order."""
    surplus, earlier = 0, False
    for term in range(len(one) - 1, -1, -1):
        if one[term] != other[term]:
            earlier = one[term]
            surplus += 1 if earlier else -1
    return surplus < 0 or (surplus == 0 and earlier)
