"""`/fit/ols` over HTTP, one request at a time, with the table as JSON by column."""

from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from benchmarks.agreement import require_same
from benchmarks.client import posting
from benchmarks.data import linear_table
from benchmarks.servers import statsmodels_server, steadfit_server
from benchmarks.timing import Result, time_in_turns

PATH = "/fit/ols"
PEER = "FastAPI + `statsmodels.formula`"


@dataclass(frozen=True)
class Case:
    n_rows: int
    n_predictors: int
    target: float
    rounds: int
    calls: int


CASES = (
    Case(n_rows=100, n_predictors=5, target=5, rounds=30, calls=30),
    Case(n_rows=200_000, n_predictors=20, target=3, rounds=9, calls=1),
)


def compare() -> Iterator[Result]:
    with steadfit_server() as our_port, statsmodels_server() as their_port:
        for case in CASES:
            body = _body(case)
            with posting(our_port, PATH, body) as ours, posting(their_port, PATH, body) as theirs:
                require_same(orjson.loads(ours()), orjson.loads(theirs()))
                timing = time_in_turns(ours, theirs, case.rounds, case.calls)
            yield Result(f"`{PATH}`, {case.n_rows:,} x {case.n_predictors}", PEER, case.target, timing)


def _body(case: Case) -> bytes:
    table = linear_table(case.n_rows, case.n_predictors)
    formula = "y ~ " + " + ".join(name for name in table if name != "y")
    return orjson.dumps({"data": table, "formula": formula}, option=orjson.OPT_SERIALIZE_NUMPY)
