"""Efficiency of the min-max total and coverage of 95% intervals, on generated populations.

uv run python examples/coverage_study.py [URL]
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from study_tools import post, print_table

SIZE = 5000
REPLICATES = 10_000
Scenario = tuple[str, dict[str, Any]]


def generated() -> Iterator[Scenario]:
    rng = np.random.default_rng(1)
    x = rng.gamma(4, 5, SIZE)
    mean = np.exp(0.5 + 0.05 * x)
    outlier = np.arange(SIZE) < SIZE // 100
    amounts = 10 * x + rng.normal(0, 8 * np.sqrt(x))
    ratio = {"formula": "y ~ 0 + x", "variance": "x"}
    counts = {"formula": "y ~ x", "family": "poisson"}
    for name, y, model in (
        ("Ratio, clean", amounts, ratio),
        ("Poisson, clean", rng.poisson(mean), counts),
        ("Logistic, clean", rng.logistic(size=SIZE) < 0.1 * x - 2, {"formula": "y ~ x", "family": "binomial"}),
        ("Gamma, clean", rng.gamma(4, x), {"formula": "y ~ log(x)", "family": "gamma"}),
        ("Ratio, 1% of values x 10", amounts * np.where(outlier, 10, 1), ratio),
        ("Poisson, 1% of means x 10", rng.poisson(mean * np.where(outlier, 10, 1)), counts),
    ):
        yield name, model | {"population": {"x": x, "y": y}, "sample_size": 100}


def row(name: str, request: dict[str, Any]) -> list[object]:
    reply = post("/simulate", **request, replicates=REPLICATES, seed=1)
    blup, minmax = reply["results"]
    efficiency = f"{minmax['relative_efficiency']:.1f} ± {minmax['relative_efficiency_se']:.1f}"
    figures = (minmax["relative_bias"], blup["coverage"], minmax["coverage"])
    return [name, reply["sample_size"], efficiency, *(f"{figure:.1f}" for figure in figures)]


if __name__ == "__main__":
    header = ["Population", "n", "Min-max MSE", "Min-max bias", "BLUP coverage", "Min-max coverage"]
    print_table(header, (row(*scenario) for scenario in generated()))
