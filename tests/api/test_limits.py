"""Each limit refuses before the memory is spent: the worker here has little to spare, and little time."""

import gzip
import sys

import numpy as np
import psutil
import pytest

from steadfit import examples
from tests.support import encode, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps a worker's address space")
SPARE_BYTES = 400_000_000
IDS = {"y": np.arange(30_000), "id": np.arange(30_000).astype(str)}
LETTERS = {name: [1, 2] for name in "yabcdefghijklmnopqrstuvwxz"}


@pytest.fixture(scope="module")
def capped():
    with serving(workers=1, timeout_seconds=20, max_body_bytes=20_000_000, max_design_cells=100_000_000) as server:
        [worker] = server.workers()
        worker.rlimit(psutil.RLIMIT_AS, (worker.memory_info().vms + SPARE_BYTES,) * 2)
        yield server
        assert server.metric("steadfit_worker_restarts_total") == 0


def tall(n_rows, n_terms):
    return {
        "data": {"y": np.arange(n_rows) % 7},
        "formula": "I(y) ~ " + " + ".join(f"I(y + {k})" for k in range(n_terms)),
    }


@pytest.mark.parametrize(
    ("path", "body", "status", "code"),
    [
        ("/fit/ols", lambda: b"[" * 1_000_000, 400, "nested_too_deeply"),
        ("/fit/ols", lambda: encode({"data": IDS, "formula": "y ~ id"}), 413, "design_too_large"),
        (
            "/fit/ols",
            lambda: encode({"data": IDS, "formula": "y ~ id:C(y):C(I(y)):C(I(-y)):C(I(2 * y))"}),
            413,
            "design_too_large",
        ),
        ("/fit/ols", lambda: encode(tall(1_000_000, 200)), 413, "design_too_large"),
        ("/fit/ols", lambda: encode(tall(1_000_000, 90)), 413, "out_of_memory"),
        ("/fit/ols", lambda: encode({"data": LETTERS, "formula": "y ~ .^25"}), 422, "formula_too_large"),
        ("/fit/ols", lambda: encode({"data": LETTERS, "formula": "y ~ " + "(" * 40_000}), 422, "formula_too_large"),
        ("/fit/ols", lambda: encode({"data": LETTERS, "formula": "y ~ a" + " + a" * 30_000}), 422, "invalid_request"),
        ("/simulate", lambda: encode(examples.SIMULATE | {"replicates": 10**12}), 413, "too_many_replicates"),
        ("/small-area", lambda: encode(examples.SMALL_AREA | {"replicates": 10**12}), 413, "too_many_replicates"),
    ],
)
def test_refusals(capped, path, body, status, code):
    response = capped.client.post(path, content=body())
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert capped.client.post("/fit/ols", json=examples.OLS).status_code == 200


def test_a_body_is_limited_after_decompression(capped):
    body = gzip.compress(b" " * 10_000_000) * 200
    assert (
        capped.client.post("/fit/ols", content=body, headers={"content-encoding": "gzip"}).json()["code"]
        == "body_too_large"
    )
