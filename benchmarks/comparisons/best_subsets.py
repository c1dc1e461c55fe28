"""The best subset of every size, from a table in memory: the whole `/select` job beside `leaps::regsubsets`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.agreement import require_same
from benchmarks.data import DECIMALS, Columns, as_json
from benchmarks.peers.r import R, r_session
from benchmarks.timing import Result, time_in_turns
from steadfit.data.readers.json_tables import read_document
from steadfit.jobs.selection import select_terms
from steadfit_schemas.selection import SelectRequest

N_ROWS = 500
TARGET = 25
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
    Case(40, "equal", "fading"),
    Case(40, "chained", "sparse"),
)


def compare() -> Iterator[Result]:
    with r_session("leaps") as r:
        for case in CASES:
            yield _compare(r, case)


def _compare(r: R, case: Case) -> Result:
    table = _table(case)
    body = as_json({"data": table, "formula": "y ~ .", "method": "exhaustive"})
    request = SelectRequest.model_validate(read_document(body, SelectRequest.table_fields()))
    r.load("candidates", table)
    call = f"fit <<- regsubsets(y ~ ., candidates, nvmax = {case.n_variables}, really.big = TRUE)"
    timing = time_in_turns(lambda: select_terms(request), lambda: r.run(call), rounds=3, calls=1)
    ours = [best.model_dump(include={"terms", "ss_error"}) for best in select_terms(request).best_by_size or []]
    require_same(ours, r.value(BEST_IN_R))
    name = f"Best subsets of {case.n_variables}, {case.correlation} correlation, {case.signal} signal"
    return Result(name, "R `leaps::regsubsets`", TARGET, timing)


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
