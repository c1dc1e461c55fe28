"""`/fit/many`: by group beside polars-ols and a loop of `glm.fit`, and by response beside R's multivariate `lm`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import polars_ols

from benchmarks.contest import Bench, Contest, run
from benchmarks.data import DECIMALS, Columns, glm_table, linear_table
from benchmarks.timing import Result

R_RESPONSES = """fits <- summary(lm(as.matrix(d[-(1:10)]) ~ ., d[1:10]))
unname(sapply(fits, function(fit) coef(fit)[2, 2]))"""
R_GROUPS = """x <- cbind(1, as.matrix(d[2:6]))
unname(sapply(split(seq_len(nrow(d)), d$store), function(rows) {
  sqrt(chol2inv(glm.fit(x[rows, ], d$y[rows], family = binomial())$R)[2, 2])
}))"""


def compare(bench: Bench) -> Iterator[Result]:
    for contest in (_linear_groups, _logistic_groups, _responses):
        yield run(contest(bench), bench)


def _errors_of_x1(reply: Any) -> list[float]:
    return reply.coefficients.std_error[np.array(reply.coefficients.term) == "x1"].tolist()


def _in_stores(table: Columns) -> dict[str, Any]:
    stores = np.random.default_rng(0).permutation(len(table["y"])) // 100
    return {"data": table | {"store": stores}, "formula": "y ~ .", "by": ["store"]}


def _linear_groups(bench: Bench) -> Contest:
    request = _in_stores(linear_table(500_000, 5))
    frame = pl.DataFrame(request["data"])
    fit = polars_ols.compute_least_squares("y", *frame.columns[1:6], add_intercept=True, mode="statistics")

    def peer() -> list[float]:
        fits = frame.group_by("store").agg(fit).sort("store")
        return fits["statistics"].struct.field("standard_errors").list.first().to_list()

    return Contest("5,000 groups of 100 x 5, with errors", "fit_many", request, _errors_of_x1, {"polars-ols": peer})


def _logistic_groups(bench: Bench) -> Contest:
    request = _in_stores(glm_table(500_000, 5, "binomial")) | {"family": "binomial"}
    bench.r.load("d", request["data"])
    peers = {"a loop of R `glm.fit`": lambda: bench.r.value(R_GROUPS)}
    # R's errors are those of its last step but one.
    return Contest("The same, logistic", "fit_many", request, _errors_of_x1, peers, 1e-3)


def _responses(bench: Bench) -> Contest:
    rng, table = np.random.default_rng(1), linear_table(100_000, 10)
    y = table.pop("y")
    responses = {f"m{j}": (y + rng.standard_normal(len(y))).round(DECIMALS) for j in range(200)}
    bench.r.load("d", table | responses)
    request = {"data": table | responses, "formula": "~ .", "responses": list(responses)}
    peers = {"R `lm(cbind())` with `summary`": lambda: bench.r.value(R_RESPONSES)}
    return Contest("200 responses, 100,000 x 10", "fit_many", request, _errors_of_x1, peers)
