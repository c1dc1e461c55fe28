"""One request over HTTP, with its tables as Arrow files, beside its peers' calls on tables in memory."""

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from benchmarks.agreement import RELATIVE_TOLERANCE, require_same
from benchmarks.bodies import as_form
from benchmarks.client import posting
from benchmarks.data import Columns
from benchmarks.peers.r import R
from benchmarks.timing import Result, Timing, median_seconds, time_in_turns, timed
from steadfit.data.table import Numbers, Table, Text
from steadfit.operations import OPERATIONS
from steadfit.run import run as run_request

# A call slower than this is timed once, after a first that warms it up: the noise is small beside it.
SLOW_SECONDS = 4.0
ROUNDS = 5


@dataclass(frozen=True)
class Bench:
    """What every comparison may use."""

    r: R
    port: int  # of a Steadfit server with one worker


@dataclass(frozen=True)
class Contest:
    case: str
    operation: str
    fields: dict[str, Any]
    answer: Callable[[Any], object]  # from our response
    peers: Mapping[str, Callable[[], object]]  # each does the work, and returns the same answer
    tolerance: float = RELATIVE_TOLERANCE


def run(contest: Contest, bench: Bench) -> Result:
    """Against the fastest peer."""
    in_memory, operation = job(contest.operation, **contest.fields), OPERATIONS[contest.operation]
    gc.freeze()  # as in a worker, collections skip the libraries' own objects
    answer, firsts = contest.answer(in_memory()), {}
    for name, peer in contest.peers.items():
        firsts[name], theirs = timed(peer)
        require_same(answer, theirs, f"{contest.case}, {name}", contest.tolerance)
    body = as_form(contest.fields, operation.request.table_fields(), "arrow")
    with posting(bench.port, operation.path, body) as ours:
        rounds = ROUNDS if timed(ours)[0] < SLOW_SECONDS else 1
        timings = {
            name: time_in_turns(ours, contest.peers[name], rounds, calls=1)
            if seconds < SLOW_SECONDS
            else Timing([median_seconds(ours, rounds)], [timed(contest.peers[name])[0]])
            for name, seconds in firsts.items()
        }
    fastest = min(timings, key=lambda name: timings[name].ratio)
    others = ", ".join(name for name in timings if name != fastest)
    peer_name = f"{fastest} (ahead of {others})" if others else fastest
    return Result(contest.case, peer_name, timings[fastest], median_seconds(in_memory, min(rounds, 3)))


def job(operation: str, **fields: Any) -> Callable[[], Any]:
    """A function that runs the job, all its chunks included, in this process and returns its response."""
    schema = OPERATIONS[operation].request
    request = schema(**fields | {name: as_table(name, fields[name]) for name in fields.keys() & schema.table_fields()})
    return lambda: run_request(request).response


def estimates_and_errors(reply: Any) -> list[float]:
    return [row.estimate for row in reply.coefficients] + [row.std_error for row in reply.coefficients]


def as_table(field: str, columns: Columns) -> Table:
    decoded = {name: Text(pl.Series(v)) if v.dtype.kind == "U" else Numbers(v) for name, v in columns.items()}
    return Table(field, decoded, range(len(next(iter(columns.values())))))
