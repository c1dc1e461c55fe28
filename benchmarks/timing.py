"""Times two ways of doing one thing, in turns, so that other load on the machine falls on both."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter


@dataclass(frozen=True)
class Timing:
    """Each side's median seconds per call, round by round."""

    ours: list[float]
    theirs: list[float]

    @property
    def ratio(self) -> float:
        return median(self.theirs) / median(self.ours)

    @property
    def round_ratios(self) -> list[float]:
        return [theirs / ours for ours, theirs in zip(self.ours, self.theirs, strict=True)]


@dataclass(frozen=True)
class Result:
    case: str
    peer: str
    target: float  # the least acceptable ratio
    timing: Timing

    @property
    def meets_target(self) -> bool:
        return self.timing.ratio >= self.target


def time_in_turns(ours: Callable[[], object], theirs: Callable[[], object], rounds: int, calls: int) -> Timing:
    """`rounds` turns for each side, of `calls` calls each, after one turn to warm up."""
    turns = [(_median_seconds(ours, calls), _median_seconds(theirs, calls)) for _ in range(rounds + 1)][1:]
    return Timing(ours=[turn[0] for turn in turns], theirs=[turn[1] for turn in turns])


def _median_seconds(call: Callable[[], object], calls: int) -> float:
    seconds = []
    for _ in range(calls):
        start = perf_counter()
        call()
        seconds.append(perf_counter() - start)
    return median(seconds)
