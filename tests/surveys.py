"""A generated population, and the ways to cut it up."""

import numpy as np


def population(seed=0, size=400):
    rng = np.random.default_rng(seed)
    x = np.round(rng.gamma(3, 10, size) + 1, 3)
    return {
        "id": np.array([f"u{i}" for i in range(size)]),
        "x": x,
        "g": rng.choice(["a", "b", "c"], size),
        "region": rng.choice(["east", "north", "south", "west"], size),
        "y": np.round(rng.gamma(x / 2, 6), 2),
        "events": rng.poisson(x / 6),
        "flag": (rng.random(size) < x / (x + 30)) * 1,
    }


def rows(table, chosen):
    return {name: values[chosen] for name, values in table.items()}


def split(table, n=60):
    """The first n units, and the others."""
    return rows(table, slice(n)), rows(table, slice(n, None))


def totals_by(table, *keys):
    cells, codes = np.unique(np.column_stack([table[key] for key in keys]), axis=0, return_inverse=True)
    return dict(zip(keys, cells.T, strict=True)) | {"x": np.bincount(codes, table["x"]), "units": np.bincount(codes)}


FAMILY_MODELS = {
    "ratio": {"formula": "y ~ 0 + x", "variance": "x"},
    "line": {"formula": "y ~ x"},
    **{family: {"formula": "y ~ log(x)", "family": family} for family in ("poisson", "gamma", "binomial")},
}


def generated(rng, family, size=3000, n_areas=20, area_sd=0.0, effects=None):
    """A population that follows one of FAMILY_MODELS, with an effect for each area."""
    x, area = rng.gamma(4, 5, size), rng.integers(n_areas, size=size)
    u = (rng.normal(0, area_sd, n_areas) if effects is None else effects)[area]
    y = {
        "ratio": lambda: 10 * x * np.exp(u) + rng.normal(0, 5 * np.sqrt(x)),
        "line": lambda: 100 + 5 * x + 20 * u + rng.normal(0, 15, size),
        "poisson": lambda: rng.poisson(x**0.8 / 3 * np.exp(u)),
        "gamma": lambda: rng.gamma(3, x * np.exp(u)),
        "binomial": lambda: 1 * (rng.logistic(size=size) < np.log(x) - 3 + 2 * u),
    }[family]()
    return {"x": x, "y": y, "area": area}


def covers(estimate, truth):
    return estimate["conf_low"] <= truth <= estimate["conf_high"]
