"""The best subset of every size beside lmSubsets and leaps, and the best by BIC alone beside `lmSelect`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.contest import Bench, Contest, run
from benchmarks.data import DECIMALS, Columns
from benchmarks.timing import Result

N_ROWS = 500
MOST_FOR_LEAPS = 35  # it takes minutes beyond that
LEAPS = "summary(regsubsets(y ~ ., d, nvmax = ncol(d), really.big = TRUE))$rss"
LM_SUBSETS = "unname(deviance(lmSubsets(y ~ ., d)))"
LM_SELECT = 'unname(deviance(lmSelect(y ~ ., d, penalty = "BIC")))'


@dataclass(frozen=True)
class Case:
    n_variables: int
    correlation: str
    signal: str


BY_SIZE = (
    Case(35, "equal", "sparse"),
    Case(40, "equal", "fading"),
    Case(40, "chained", "dense"),
    Case(45, "latent", "fading"),
    Case(45, "blocks", "no"),
    Case(50, "chained", "sparse"),
    Case(50, "equal", "half"),
)
BY_BIC = (Case(50, "equal", "half"), Case(50, "chained", "half"), Case(60, "blocks", "sparse"))


def compare(bench: Bench) -> Iterator[Result]:
    for case in BY_SIZE:
        codes = {"R `lmSubsets`": LM_SUBSETS} | ({"`leaps`": LEAPS} if case.n_variables <= MOST_FOR_LEAPS else {})
        yield _run(bench, "Best subsets", case, {}, lambda reply: [best.ss_error for best in reply.best_by_size], codes)
    for case in BY_BIC:
        options, codes = {"criterion": "bic", "n_best": 0}, {"R `lmSelect`": LM_SELECT}
        yield _run(bench, "The best by BIC", case, options, lambda reply: reply.summary.ss_error, codes)


def _run(
    bench: Bench, work: str, case: Case, options: dict[str, Any], answer: Callable[[Any], object], codes: dict[str, str]
) -> Result:
    bench.r.load("d", table := _table(case))
    name = f"{work} of {case.n_variables}, {case.correlation} correlation, {case.signal} signal"
    request = {"data": table, "formula": "y ~ .", "method": "exhaustive"} | options
    peers = {peer: partial(bench.r.value, code) for peer, code in codes.items()}
    return run(Contest(name, "select_terms", request, answer, peers), bench)


def _table(case: Case) -> Columns:
    rng, index = np.random.default_rng(0), np.arange(case.n_variables)
    identity, loadings = np.eye(case.n_variables), rng.standard_normal((case.n_variables, 4))
    covariance = {
        "equal": (1 + identity) / 2,
        "chained": 0.8 ** abs(index - index[:, None]),
        "latent": (loadings @ loadings.T + identity) / 5,
        "blocks": 0.7 * (index // 5 == index[:, None] // 5) + 0.3 * identity,
    }[case.correlation]
    sizes = {"sparse": index % 7 == 0, "dense": 0.3, "fading": 0.8**index, "half": 0.4 * (index % 2), "no": 0}[
        case.signal
    ]
    x = rng.multivariate_normal(np.zeros(case.n_variables), covariance, N_ROWS, method="cholesky").round(DECIMALS)
    y = x @ (sizes * rng.standard_normal(case.n_variables)) + rng.standard_normal(N_ROWS)
    return {"y": y.round(DECIMALS)} | {f"x{j + 1}": x[:, j] for j in index}
