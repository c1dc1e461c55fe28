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


@dataclass(frozen=True)
class Result:
    case: str
    peer: str
    timing: Timing
    in_memory: float | None = None  # seconds for our job without HTTP, where the peer has none either


def time_in_turns(ours: Callable[[], object], theirs: Callable[[], object], rounds: int, calls: int) -> Timing:
    """`rounds` turns for each side, of `calls` calls each. Checking their answers has warmed both up."""
    turns = [(median_seconds(ours, calls), median_seconds(theirs, calls)) for _ in range(rounds)]
    return Timing(ours=[turn[0] for turn in turns], theirs=[turn[1] for turn in turns])


def median_seconds(call: Callable[[], object], calls: int) -> float:
    return median(timed(call)[0] for _ in range(calls))


def timed(call: Callable[[], object]) -> tuple[float, object]:
    start = perf_counter()
    value = call()
    return perf_counter() - start, value
