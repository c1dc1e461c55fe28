"""Mixed models: the linear fit alone, then the whole `/small-area` job, predictions included, beside lme4's fit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.agreement import require_same
from benchmarks.contest import ROUNDS, Bench, Contest, as_table, run
from benchmarks.data import areas
from benchmarks.timing import Result, time_in_turns
from steadfit.data.levels import codes_of, levels_of
from steadfit.data.population.sample import Roles, read_sample
from steadfit.limits import Limits
from steadfit.stats.glm.families import GAUSSIAN
from steadfit.stats.glm.links import LINKS
from steadfit.stats.least_squares import decompose
from steadfit.stats.mixed.areas import area_order, by_area
from steadfit.stats.mixed.nested_error import design_of, fit_nested_error

FORMULA = "y ~ x1 + x2 + x3"
LMER = f"lme4::lmer({FORMULA} + (1 | area), d)"
GLMER = f"lme4::glmer({FORMULA} + (1 | area), d, binomial)"
ESTIMATES = "unname(c(lme4::VarCorr(fit)$area, lme4::fixef(fit)))"
# The least that a bootstrap can do: draw a new response and fit it.
LOOP = f"for (y in simulate(fit, 200)) {{ d$y <- y; {LMER} }}"
TOLERANCE = 2e-3  # lme4's default optimiser stops at about three digits


def compare(bench: Bench) -> Iterator[Result]:
    yield _fit_alone(bench)
    linear, logistic = {"mse": "none"}, {"mse": "none", "family": "binomial"}
    for case, target, shape, options, peer, code in (
        ("The same with predictions and biases", 20, (100_000, 1000), linear, "`lme4::lmer`", LMER),
        ("Logistic mixed fit with predictions and biases", 20, (20_000, 200), logistic, "`lme4::glmer`", GLMER),
        ("EBLUP bootstrap of 200", 50, (200, 40), {"seed": 1}, "a loop of `lmer`", f"{LMER}; {LOOP}"),
        ("EBLUP bootstrap of 200", 50, (10_000, 300), {"seed": 1}, "a loop of `lmer`", f"{LMER}; {LOOP}"),
    ):
        sample, frame = areas(*shape, binary=options is logistic)
        bench.r.load("d", sample)
        request = {"sample": sample, "nonsampled": frame, "count": "units", "formula": FORMULA, "domain": "area"}
        peers = {peer: partial(bench.r.value, f"fit <- {code}; {ESTIMATES}")}
        name = f"{case}, {shape[0]:,} rows, {shape[1]:,} areas"
        yield run(
            Contest(name, target, "small_area", request | options | {"method": "eblup"}, _answer, peers, TOLERANCE),
            bench,
        )


def _fit_alone(bench: Bench) -> Result:
    """From the table to the variances and coefficients, which is all that `lmer` does."""
    columns, _ = areas(100_000, 1000)
    bench.r.load("d", columns)
    table = as_table("sample", columns)

    def ours() -> list[float]:
        model = read_sample(table, FORMULA, Roles(domain="area"), GAUSSIAN, LINKS["identity"], Limits()).model
        levels, root = levels_of(table.column("area")), decompose(model.x).root
        codes = codes_of(table.column("area"), levels)
        order = area_order(codes, len(levels))
        model = model.take(order)
        fit = fit_nested_error(
            design_of(by_area(model.x.dot(root), codes[order], len(levels), model.weights)), model.y, reml=True
        )
        return [fit.area_variance, *model.x.uncentre(root @ fit.coefficients).tolist()]

    theirs = partial(bench.r.value, f"fit <- {LMER}; {ESTIMATES}")
    require_same(ours(), theirs(), tolerance=TOLERANCE)
    timing = time_in_turns(ours, theirs, ROUNDS, calls=1)
    return Result("Linear mixed fit alone, 100,000 rows, 1,000 areas", "`lme4::lmer`", 20, timing)


def _answer(reply: Any) -> list[float]:
    return [reply.variance_components.area, *(row.estimate for row in reply.coefficients)]
