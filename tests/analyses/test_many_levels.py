"""A factor of many levels is stored sparse, with algebra of its own. That must change no number."""

import tracemalloc

import numpy as np
import pytest

from steadfit.data import design
from steadfit.stats.diagnostics import collinearity
from tests.reference.replay import assert_contains
from tests.support import call


def panel(n_rows, n_levels):
    rng = np.random.default_rng(0)
    g, x = rng.integers(0, n_levels, n_rows), rng.normal(size=n_rows)
    data = {"y": x + rng.normal(size=n_rows) * (1 + g % 3), "x": x, "t": rng.uniform(1990, 2020, n_rows)}
    return data | {"g": g, "region": g % 7, "c": rng.integers(0, n_rows // 3, n_rows), "w": rng.uniform(1, 3, n_rows)}


@pytest.mark.parametrize("formula", ["y ~ x + C(g)", "y ~ C(region) + x + C(g)", "y ~ poly(t, 3, raw = TRUE) + C(g)"])
@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("/fit/ols", {"covariance": "HC3"}),
        ("/fit/ols", {"covariance": "cluster", "cluster": "c", "anova_type": 2}),
        ("/fit/ols", {"covariance": "cluster", "cluster": "g"}),
        ("/diagnostics", {}),
    ],
)
def test_sparse_columns_give_what_dense_ones_do(formula, path, options, monkeypatch):
    request = {"data": panel(2500, 160), "formula": formula, "weights": "w"} | options
    sparse = call(path, **request)
    monkeypatch.setattr(design, "MAX_DENSE_CELLS", 1000)
    monkeypatch.setattr(collinearity, "MOST_FOR_FULL_SVD", 1000)
    assert_contains(sparse, call(path, **request), rtol=1e-6, atol=1e-9)


def test_clustered_errors_need_no_row_for_each_cluster_and_level():
    request = {"data": panel(90_000, 400), "formula": "y ~ x + C(g)", "covariance": "cluster", "cluster": "c"}
    call("/fit/ols", **request)  # which may compile
    tracemalloc.start()
    call("/fit/ols", **request)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000 * 400 * 8 / 2
