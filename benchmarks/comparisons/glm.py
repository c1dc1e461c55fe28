"""Generalised linear fits, robust totals and the simulation."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm

from benchmarks.contest import Bench, Contest, estimates_and_errors, run
from benchmarks.data import glm_table, survey
from benchmarks.timing import Result

R_STUDY = """set.seed(1); sqrt(mean(replicate(5000, {
  s <- sample(nrow(d), 500); fit <- glm(y ~ x1 + x2, poisson, d[s, ])
  sum(predict(fit, d[-s, ], type = "response")) - sum(d$y[-s])
})^2))"""


def compare(bench: Bench) -> Iterator[Result]:
    searches = [partial(_selection, method) for method in ("backward", "forward")]
    for contest in (
        partial(_likelihood, "poisson"),
        partial(_likelihood, "binomial"),
        *searches,
        _robust,
        _total,
        _simulation,
    ):
        yield run(contest(bench), bench)


def _likelihood(family: str, bench: Bench) -> Contest:
    table = glm_table(1_000_000, 50, family)
    frame = pd.DataFrame(table).drop(columns="y")

    def peer() -> list[float]:
        """Coefficients only: its standard errors would cost it more."""
        fit = glum.GeneralizedLinearRegressor(family=family, alpha=0).fit(frame, table["y"])
        return [float(fit.intercept_), *fit.coef_.tolist()]

    def answer(reply: Any) -> list[float]:
        return [row.estimate for row in reply.coefficients]

    request = {"data": table, "formula": "y ~ .", "family": family}
    # glum stops at a gradient of 1e-4.
    return Contest(f"{family.title()} fit, 1,000,000 x 50", "fit_glm", request, answer, {"glum": peer}, 0.01)


def _selection(method: str, bench: Bench) -> Contest:
    table = glm_table(20_000, 12, "binomial")
    rng = np.random.default_rng(2)
    table |= {f"z{j}": (rng.standard_normal(20_000) + table["x1"]).round(3) for j in range(13)}
    bench.r.load("d", table)
    start = f"glm(y ~ {'.' if method == 'backward' else 1}, binomial, d)"
    code = f"deviance(step({start}, list(upper = formula(terms(y ~ ., data = d))), direction = '{method}', trace = 0))"
    request = {"data": table, "formula": "y ~ .", "family": "binomial", "method": method}
    case = f"{method.title()} selection, logistic, 20,000 x 25"
    return Contest(
        case,
        "select_terms",
        request,
        lambda reply: reply.summary.deviance,
        {"R `step`": lambda: bench.r.value(code)},
    )


def _robust(bench: Bench) -> Contest:
    table = glm_table(200_000, 20, "poisson")
    table["y"][:2000] *= 10
    bench.r.load("d", table)
    request = {"data": table, "formula": "y ~ .", "family": "poisson", "robust": True}
    peers = {"R `glmrob`": lambda: bench.r.value("c(coef(summary(robustbase::glmrob(y ~ ., poisson, d)))[, 1:2])")}
    return Contest("Robust Poisson fit, 200,000 x 20", "fit_glm", request, estimates_and_errors, peers, 1e-3)


def _total(bench: Bench) -> Contest:
    sample, frame = survey(2_000_000, 50_000)
    rng = np.random.default_rng(1)
    extra = {f"z{j}": rng.standard_normal(len(frame["x"])).round(3) for j in range(4)}
    sample |= {name: values[:50_000] for name, values in extra.items()}
    rest = {name: values[50_000:] for name, values in (extra | {"x": frame["x"]}).items()}
    sampled, unsampled = pd.DataFrame(sample), pd.DataFrame(rest)

    def peer() -> float:
        fit = sm.GLM.from_formula("events ~ np.log(x) + z0 + z1 + z2 + z3", sampled, family=sm.families.Poisson()).fit()
        return float(sampled["events"].sum() + fit.predict(unsampled).sum())

    request = {
        "sample": sample,
        "nonsampled": rest,
        "formula": "events ~ log(x) + z0 + z1 + z2 + z3",
        "family": "poisson",
    }
    peers = {"statsmodels' fit and predict alone": peer}
    case = "Robust Poisson total, frame of 2 million"
    return Contest(case, "robust_total", request, lambda reply: reply.blup.estimate, peers)


def _simulation(bench: Bench) -> Contest:
    table = glm_table(5000, 2, "poisson")
    bench.r.load("d", table)
    request = {"population": table, "formula": "y ~ .", "family": "poisson", "sample_size": 500, "replicates": 5000}
    peers = {"a loop of R `glm`": lambda: bench.r.value(R_STUDY)}
    case = "`/simulate`, 5,000 Poisson replicates, n = 500"
    # The two draw different samples, so their RMSEs agree to within Monte Carlo error.
    return Contest(case, "simulate", request | {"seed": 1}, lambda reply: reply.results[0].rmse, peers, 0.05)
