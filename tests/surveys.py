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
