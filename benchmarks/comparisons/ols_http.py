"""`/fit/ols` over HTTP beside the same service on FastAPI and statsmodels, in each way of calling."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import orjson

from benchmarks.agreement import require_same
from benchmarks.bodies import Body, as_form, as_json, frame_of
from benchmarks.client import posting
from benchmarks.contest import Bench
from benchmarks.data import Columns, awkward_table, linear_table
from benchmarks.servers import statsmodels_server
from benchmarks.timing import Result, time_in_turns

PATH = "/fit/ols"
PEER = "FastAPI + `statsmodels.formula`"
PEER_PATHS = {"JSON by column": PATH, "JSON by record": "/records", "csv": "/file", "parquet": "/file"}
CONNECTIONS, REQUESTS_EACH = 16, 10


def compare(bench: Bench) -> Iterator[Result]:
    small, large, awkward = linear_table(140, 6), linear_table(200_000, 20), awkward_table(70_000, 12)
    shapes = {"140 x 6": small, "200,000 x 20": large, "awkward 70,000 x 13": awkward}
    cases = [(shape, table, form) for shape, table in shapes.items() for form in PEER_PATHS]
    with statsmodels_server() as their_port:
        for shape, table, form in cases:
            body, quick = _body(table, form), len(table["y"]) < 1000
            with posting(bench.port, PATH, body) as ours, posting(their_port, PEER_PATHS[form], body) as theirs:
                reply, peers = orjson.loads(ours()), orjson.loads(theirs())
                require_same(_by_term(reply), _by_term(peers))
                require_same(reply["summary"], peers["summary"])
                timing = time_in_turns(ours, theirs, rounds=15 if quick else 7, calls=30 if quick else 1)
            yield Result(
                f"`{PATH}` over HTTP, {shape}, {form.replace('csv', 'CSV').replace('parq', 'Parq')}",
                PEER,
                timing,
            )
        body = _body(small, "JSON by column")
        with _burst(bench.port, body) as ours, _burst(their_port, body) as theirs:
            timing = time_in_turns(ours, theirs, rounds=5, calls=1)
        yield Result(
            f"The same, 140 x 6: {CONNECTIONS * REQUESTS_EACH} requests on {CONNECTIONS} connections", PEER, timing
        )


def _body(table: Columns, form: str) -> Body:
    fields = {"formula": "y ~ " + " + ".join(name for name in table if name not in ("y", "w"))}
    fields |= {"weights": "w"} if "w" in table else {}
    if form in ("csv", "parquet"):
        return as_form(fields | {"data": table}, ["data"], form)
    body = as_json(fields | {"data": frame_of(table).to_dicts() if "record" in form else table})
    return body._replace(content=body.content.replace(b".0,", b","))  # integers among floats, as JavaScript writes them


def _by_term(reply: dict[str, list[dict[str, object]]]) -> dict[object, object]:
    return {row["term"]: row for row in reply["coefficients"]}


@contextmanager
def _burst(port: int, body: Body) -> Iterator[Callable[[], object]]:
    with ExitStack() as opened, ThreadPoolExecutor(CONNECTIONS) as threads:
        posts = [opened.enter_context(posting(port, PATH, body)) for _ in range(CONNECTIONS)]
        yield lambda: list(threads.map(lambda post: [post() for _ in range(REQUESTS_EACH)], posts))
