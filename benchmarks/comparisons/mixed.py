"""Mixed models from a table in memory: the whole `/small-area` job, predictions included, beside lme4's fit."""

from collections.abc import Iterator

from benchmarks.agreement import require_same
from benchmarks.data import Columns, areas
from benchmarks.jobs import job
from benchmarks.peers.r import R, r_session
from benchmarks.timing import Result, time_in_turns

FORMULA = "y ~ x1 + x2 + x3"
LMER = f"lmer({FORMULA} + (1 | area), sample)"
GLMER = f"glmer({FORMULA} + (1 | area), sample, binomial)"
# The least that a bootstrap can do: draw a new response and fit it.
LOOP = f"for (y in simulate({LMER}, 200)) {{ sample$y <- y; {LMER} }}"


def compare() -> Iterator[Result]:
    with r_session("lme4") as r:
        yield _fit(r, "Linear mixed fit, 100,000 rows, 1,000 areas", areas(100_000, 1000), "gaussian", LMER)
        yield _fit(r, "Logistic mixed fit, 20,000 rows, 200 areas", areas(20_000, 200, binary=True), "binomial", GLMER)
        for n_rows, n_areas in ((200, 40), (10_000, 300)):
            sample, frame = areas(n_rows, n_areas)
            r.load("sample", sample)
            ours = job("small_area", **_request(sample, frame), replicates=200, seed=1)
            timing = time_in_turns(ours, lambda: r.run(LOOP), rounds=1, calls=1)
            yield Result(f"EBLUP bootstrap of 200, {n_rows:,} rows, {n_areas} areas", "a loop of `lmer`", 50, timing)


def _fit(r: R, name: str, tables: tuple[Columns, Columns], family: str, call: str) -> Result:
    r.load("sample", tables[0])
    ours = job("small_area", **_request(*tables), family=family, mse="none")
    timing = time_in_turns(ours, lambda: r.run(f"fit <<- {call}"), rounds=3, calls=1)
    reply = ours()
    estimates = [reply.variance_components.area, *(row.estimate for row in reply.coefficients)]
    # lme4's default optimiser stops at about three digits.
    require_same(estimates, r.value("unname(c(VarCorr(fit)$area, fixef(fit)))"), tolerance=2e-3)
    return Result(name, f"`lme4::{call.partition('(')[0]}`", 20, timing)


def _request(sample: Columns, frame: Columns) -> dict[str, object]:
    return {
        "sample": sample,
        "nonsampled": frame,
        "count": "units",
        "formula": FORMULA,
        "domain": "area",
        "method": "eblup",
    }
