"""A large reply as Parquet beside the same reply as JSON, each parsed by its caller."""

from collections.abc import Iterator

import orjson
import polars as pl

from benchmarks.agreement import require_same
from benchmarks.bodies import as_form
from benchmarks.client import posting
from benchmarks.contest import Bench
from benchmarks.data import linear_table
from benchmarks.timing import Result, time_in_turns


def compare(bench: Bench) -> Iterator[Result]:
    body = as_form({"data": linear_table(200_000, 5), "formula": "y ~ ."}, ["data"], "parquet")
    with (
        posting(bench.port, "/diagnostics?format=parquet", body) as as_parquet,
        posting(bench.port, "/diagnostics", body) as as_json,
    ):
        ours, theirs = lambda: pl.read_parquet(as_parquet()), lambda: orjson.loads(as_json())["observations"]
        require_same(ours()["leverage"].to_list(), theirs()["leverage"])
        timing = time_in_turns(ours, theirs, rounds=9, calls=1)
    yield Result("`/diagnostics` over HTTP, 200,000 x 5, read back from Parquet", "The same reply as JSON", timing)
