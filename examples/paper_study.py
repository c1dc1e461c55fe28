"""The experiment of Favre-Martinoz, Haziza and Tzavidis (2014), on four generated populations.

    uv run python examples/paper_study.py [URL]

The paper does not describe its populations. These follow its outline only: two logistic and two Poisson
ones, each with a small share of units that break the model.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from study_tools import post, print_table

SIZE = 5000
REPLICATES = 5000


def logistic(rng: np.random.Generator, share: float) -> dict[str, Any]:
    """A rare event, likelier as x grows. A `share` of the units have it whatever their x."""
    x = rng.normal(size=SIZE)
    return {"x": x, "y": (rng.logistic(size=SIZE) < -3 + 2 * x) | (rng.random(SIZE) < share)}


def poisson(rng: np.random.Generator, share: float, factor: float) -> dict[str, Any]:
    """Counts of about 3. A `share` of the units have their mean multiplied by `factor`."""
    x = rng.normal(size=SIZE)
    return {"x": x, "y": rng.poisson(np.exp(1 + 0.5 * x) * np.where(rng.random(SIZE) < share, factor, 1))}


def rows() -> Iterator[list[object]]:
    rng = np.random.default_rng(2014)
    populations = {
        "Logistic, 1% forced to 1": ("binomial", logistic(rng, 0.01)),
        "Logistic, 5% forced to 1": ("binomial", logistic(rng, 0.05)),
        "Poisson, 2% of means x 3": ("poisson", poisson(rng, 0.02, 3)),
        "Poisson, 2% of means x 10": ("poisson", poisson(rng, 0.02, 10)),
    }
    for name, (family, population) in populations.items():
        for n in (100, 500):
            _, *results = post(
                "/simulate",
                population=population,
                formula="y ~ x",
                family=family,
                sample_size=n,
                replicates=REPLICATES,
                methods=["minmax", "cantoni"],
                seed=n,
            )["results"]
            cells = [f"{result['relative_bias']:.2f} ({result['relative_efficiency']:.0f})" for result in results]
            yield [name, n, *cells, " / ".join(str(result["failed"]) for result in results)]


if __name__ == "__main__":
    print_table(["Population", "n", "Min-max", "Cantoni", "Failed"], rows())
