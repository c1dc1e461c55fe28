"""Accuracy of the small-area methods with and without outliers, and coverage of their bootstrap intervals.

    uv run python examples/small_area_study.py [URL]

Each run generates a new population of 40 areas of 100 units, and samples 5 units in each.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from study_tools import post, print_table

AREAS, UNITS, SAMPLED = 40, 100, 5
OUTLYING_AREAS = slice(36, 40)
ACCURACY_RUNS, COVERAGE_RUNS = 500, 150
METHODS = ("eblup", "reblup", "reblup_bc", "chambers", "minmax")
Floats = NDArray[np.float64]


def linear(rng: np.random.Generator, unit_outliers: bool = False, area_outliers: bool = False) -> tuple[Floats, Floats]:
    x = rng.lognormal(1.004, 0.5, (AREAS, UNITS))
    effects, errors = rng.normal(0, 3**0.5, AREAS), rng.normal(0, 6**0.5, x.shape)
    if unit_outliers:
        errors = np.where(rng.random(x.shape) < 0.03, rng.normal(20, 150**0.5, x.shape), errors)
    if area_outliers:
        effects[OUTLYING_AREAS] = rng.normal(9, 20**0.5, 4)
    return x, 100 + 5 * x + effects[:, np.newaxis] + errors


def generalised(rng: np.random.Generator, family: str) -> tuple[Floats, Floats]:
    x = rng.normal(size=(AREAS, UNITS))
    eta = 0.5 * x + rng.normal(0, 1.0 if family == "binomial" else 0.4, (AREAS, 1))
    return x, 1.0 * (rng.logistic(size=x.shape) < eta if family == "binomial" else rng.poisson(np.exp(1 + eta)))


def totals(x: Floats, y: Floats, **options: Any) -> list[dict[str, float]]:
    area = np.arange(AREAS)
    sample = {"area": area.repeat(SAMPLED), "x": x[:, :SAMPLED].ravel(), "y": y[:, :SAMPLED].ravel()}
    if "family" in options:
        frame = {"nonsampled": {"area": area.repeat(UNITS - SAMPLED), "x": x[:, SAMPLED:].ravel()}}
    else:
        frame = {"population_totals": {"area": area, "x": x.sum(axis=1), "n": [UNITS] * AREAS}, "count": "n"}
    reply = post("/small-area", sample=sample, formula="y ~ x", domain="area", **frame, **options)
    return [domain["total"] for domain in reply["domains"]]


def relative_rmse(method: str, *outliers: bool) -> Floats:
    """By area, in percent. Every method sees the same populations."""
    rng, errors = np.random.default_rng(1), []
    for _ in range(ACCURACY_RUNS):
        x, y = linear(rng, *outliers)
        errors.append([total["estimate"] for total in totals(x, y, method=method, mse="none")] / y.sum(axis=1) - 1)
    return 100 * np.sqrt(np.mean(np.square(errors), axis=0))


def coverage(**options: str) -> str:
    """Of 95% intervals on clean data, in percent, with its Monte Carlo error."""
    rng, shares = np.random.default_rng(2), []
    for seed in range(COVERAGE_RUNS):
        x, y = generalised(rng, options["family"]) if "family" in options else linear(rng)
        pairs = zip(totals(x, y, seed=seed, **options), y.sum(axis=1), strict=True)
        shares.append(100 * np.mean([total["conf_low"] <= truth <= total["conf_high"] for total, truth in pairs]))
    return f"{np.mean(shares):.1f} ± {np.std(shares) / COVERAGE_RUNS**0.5:.1f}"


def rows() -> Iterator[list[str]]:
    for method in METHODS:
        both = relative_rmse(method, True, True)
        parts = (relative_rmse(method), relative_rmse(method, True), both[:36], both[OUTLYING_AREAS])
        yield [f"`{method}`", *(f"{np.median(part):.2f}" for part in parts), coverage(method=method)]


if __name__ == "__main__":
    print_table(
        ["Method", "Clean", "Unit outliers", "Both, ordinary areas", "Both, outlying areas", "Coverage"], rows()
    )
    print_table(["Family", "Coverage of `minmax`"], ([name, coverage(family=name)] for name in ("poisson", "binomial")))
