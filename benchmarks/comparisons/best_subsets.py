"""The best subset of every size, from a table in memory: the whole `/select` job beside `leaps::regsubsets`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.contest import Bench, Contest, run
from benchmarks.data import DECIMALS, Columns
from benchmarks.timing import Result

N_ROWS = 500
TARGET = 60
BEST_IN_R = """with(summary(fit), lapply(seq_along(rss), function(k)
  list(terms = I(colnames(which)[which[k, ]][-1]), ss_error = rss[k])))"""


@dataclass(frozen=True)
class Case:
    n_variables: int
    correlation: str
    signal: str


CASES = (
    Case(35, "equal", "sparse"),
    Case(35, "chained", "dense"),
    Case(35, "latent", "fading"),
    Case(35, "blocks", "no"),
    Case(35, "chained", "sparse"),
    Case(35, "blocks", "dense"),
    Case(40, "equal", "fading"),
    Case(40, "chained", "sparse"),
)


def compare(bench: Bench) -> Iterator[Result]:
    for case in CASES:
        table = _table(case)
        bench.r.load("d", table)
        code = f"fit <- regsubsets(y ~ ., d, nvmax = {case.n_variables}, really.big = TRUE); {BEST_IN_R}"
        name = f"Best subsets of {case.n_variables}, {case.correlation} correlation, {case.signal} signal"
        request = {"data": table, "formula": "y ~ .", "method": "exhaustive"}
        peers = {"R `leaps`": partial(bench.r.value, code)}
        yield run(Contest(name, TARGET, "select_terms", request, _answer, peers), bench)


def _answer(reply: Any) -> list[object]:
    return [best.model_dump(include={"terms", "ss_error"}) for best in reply.best_by_size]


def _table(case: Case) -> Columns:
    rng, index = np.random.default_rng(0), np.arange(case.n_variables)
    identity, loadings = np.eye(case.n_variables), rng.standard_normal((case.n_variables, 4))
    covariance = {
        "equal": (1 + identity) / 2,
        "chained": 0.8 ** abs(index - index[:, None]),
        "latent": (loadings @ loadings.T + identity) / 5,
        "blocks": 0.7 * (index // 5 == index[:, None] // 5) + 0.3 * identity,
    }[case.correlation]
    sizes = {"sparse": index % 7 == 0, "dense": 0.3, "fading": 0.8**index, "no": 0}[case.signal]
    x = rng.multivariate_normal(np.zeros(case.n_variables), covariance, N_ROWS, method="cholesky").round(DECIMALS)
    y = x @ (sizes * rng.standard_normal(case.n_variables)) + rng.standard_normal(N_ROWS)
    return {"y": y.round(DECIMALS)} | {f"x{j + 1}": x[:, j] for j in index}
