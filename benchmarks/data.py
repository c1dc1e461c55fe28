"""Generated tables, the same on every run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
DECIMALS = 6  # as in an exported data set; 17 digits would double the text


def linear_table(n_rows: int, n_predictors: int, correlation: float = 0.0, n_active: int | None = None) -> Columns:
    """Normal predictors `x1`, `x2`, ..., and a response `y` that is linear in the first `n_active`, plus noise."""
    rng = np.random.default_rng(0)
    predictors = rng.standard_normal((n_predictors, n_rows)) * (1 - correlation) ** 0.5
    predictors = (predictors + correlation**0.5 * rng.standard_normal(n_rows)).round(DECIMALS)
    response = 1 + rng.standard_normal(n_predictors)[:n_active] @ predictors[:n_active] + rng.standard_normal(n_rows)
    return {"y": response.round(DECIMALS)} | {f"x{j}": column for j, column in enumerate(predictors, start=1)}


def with_factor(table: Columns, n_levels: int) -> Columns:
    """Adds `g`, whose levels differ in size and in mean."""
    rng = np.random.default_rng(1)
    codes = rng.choice(n_levels, len(table["y"]), p=rng.dirichlet(np.full(n_levels, 3)))
    labels = np.array([f"level {code:03}" for code in range(n_levels)])
    return table | {"y": (table["y"] + rng.standard_normal(n_levels)[codes]).round(DECIMALS), "g": labels[codes]}


def panel(n_rows: int, n_first: int, n_second: int, n_clusters: int) -> Columns:
    """Five predictors, the crossed factors `g` and `h`, a `region` that `g` determines, and clusters `c`."""
    rng, table = np.random.default_rng(4), linear_table(n_rows, 5)
    g, h, c = (rng.integers(0, count, n_rows) for count in (n_first, n_second, n_clusters))
    labels = np.array([f"level {code:04}" for code in range(n_first)])
    y = table["y"] + rng.standard_normal(n_first)[g] + rng.standard_normal(n_clusters)[c]
    return table | {"y": y.round(DECIMALS), "g": labels[g], "h": labels[h], "region": labels[g % 30], "c": c}


def awkward_table(n_rows: int, n_predictors: int) -> Columns:
    """Strongly correlated columns with gaps and many whole numbers, a factor of 40 levels, and weights `w`."""
    rng, table = np.random.default_rng(2), with_factor(linear_table(n_rows, n_predictors, correlation=0.95), 40)
    for j in range(1, n_predictors + 1, 2):
        table[f"x{j}"] = np.where(rng.random(n_rows) < 0.01, np.nan, (100 * table[f"x{j}"]).round(1))
    return table | {"w": rng.integers(1, 9, n_rows)}


def glm_table(n_rows: int, n_predictors: int, family: str) -> Columns:
    rng, table = np.random.default_rng(3), linear_table(n_rows, n_predictors, correlation=0.3)
    eta = 0.5 + sum(table[f"x{j + 1}"] * (-1) ** j for j in range(n_predictors)) * 0.7 / n_predictors**0.5
    return table | {"y": rng.poisson(np.exp(eta)) if family == "poisson" else (rng.logistic(size=n_rows) < eta) * 1}


def survey(n_units: int, n_sampled: int, n_domains: int = 200) -> tuple[Columns, Columns]:
    """A sample with amounts `y` and counts `events`, and its frame: a shuffled id, a size and a text domain."""
    rng = np.random.default_rng(0)
    size = (rng.lognormal(3, 0.8, n_units) + 1).round(2)
    labels = np.array([f"region {d}" for d in range(n_domains)])
    frame = {"id": rng.permutation(n_units), "x": size, "domain": labels[rng.integers(n_domains, size=n_units)]}
    x = size[:n_sampled]
    responses = {"y": rng.gamma(x / 4, 20).round(2), "events": rng.poisson(x**0.7)}
    return {name: values[:n_sampled] for name, values in frame.items()} | responses, frame


def areas(n_rows: int, n_areas: int, *, binary: bool = False) -> tuple[Columns, Columns]:
    """A sample in areas of unequal size, and each area's unsampled units as one counted row."""
    rng = np.random.default_rng(0)
    labels = np.array([f"area {d}" for d in range(n_areas)])
    area = rng.choice(n_areas, n_rows, p=rng.dirichlet(np.full(n_areas, 3)))
    x, means = rng.standard_normal((3, n_rows)).round(DECIMALS), rng.standard_normal((3, n_areas)).round(DECIMALS)
    eta = 0.5 + np.array([1.0, -0.5, 0.3]) @ x + rng.normal(0, 0.7, n_areas)[area]
    y = (rng.logistic(size=n_rows) < eta) * 1 if binary else (eta + rng.standard_normal(n_rows)).round(DECIMALS)
    sample = {"y": y, "area": labels[area]} | {f"x{j}": column for j, column in enumerate(x, start=1)}
    frame = {"area": labels, "units": np.full(n_areas, 500)} | {
        f"x{j}": column for j, column in enumerate(means, start=1)
    }
    return sample, frame


def weighted_sample(n_rows: int, n_domains: int) -> Columns:
    """A sample in 500 strata, of clusters of about ten rows, whose domains cut across both."""
    rng = np.random.default_rng(0)
    cluster = rng.integers(0, n_rows // 10, n_rows)
    return {
        "y": rng.lognormal(3, 1, n_rows).round(2),
        "x": rng.gamma(2, 10, n_rows).round(2),
        "w": rng.uniform(5, 50, n_rows).round(3),
        "stratum": cluster % 500,
        "cluster": cluster,
        "domain": np.char.add("d", np.arange(n_domains).astype(str))[rng.integers(0, n_domains, n_rows)],
    }
