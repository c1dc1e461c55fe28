"""The whole of `/small-area`, predictions included, beside lme4's fit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.contest import Bench, Contest, run
from benchmarks.data import areas
from benchmarks.timing import Result

FORMULA = "y ~ x1 + x2 + x3"
LMER = f"lme4::lmer({FORMULA} + (1 | area), d)"
GLMER = f"lme4::glmer({FORMULA} + (1 | area), d, binomial)"
ESTIMATES = "unname(c(lme4::VarCorr(fit)$area, lme4::fixef(fit)))"
# The least that a bootstrap can do: draw a new response and fit it.
LOOP = f"{LMER}; for (y in simulate(fit, 200)) lme4::refit(fit, y)"
TOLERANCE = 2e-3  # lme4's default optimiser stops at about three digits


def compare(bench: Bench) -> Iterator[Result]:
    linear, logistic = {"mse": "none"}, {"mse": "none", "family": "binomial"}
    for case, shape, options, peer, code in (
        ("Small areas with no MSE", (100_000, 1000), linear, "`lmer`, the fit alone", LMER),
        ("The same, logistic", (20_000, 200), logistic, "`glmer`, the fit alone", GLMER),
        ("Small areas with a bootstrap of 200", (200, 40), {"seed": 1}, "a loop of lme4's `refit`", LOOP),
        ("The same", (10_000, 300), {"seed": 1}, "a loop of lme4's `refit`", LOOP),
    ):
        sample, frame = areas(*shape, binary=options is logistic)
        bench.r.load("d", sample)
        request = {"sample": sample, "nonsampled": frame, "count": "units", "formula": FORMULA, "domain": "area"}
        peers = {peer: partial(bench.r.value, f"fit <- {code}; {ESTIMATES}")}
        name = f"{case}, {shape[0]:,} rows, {shape[1]:,} areas"
        yield run(Contest(name, "small_area", request | options, _answer, peers, TOLERANCE), bench)


def _answer(reply: Any) -> list[float]:
    return [reply.variance_components.area, *(row.estimate for row in reply.coefficients)]
