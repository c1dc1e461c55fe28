"""Small inputs that would take gigabytes get a quick 413, and harm no other request."""

import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from steadfit import examples
from tests.files import workbook, written
from tests.support import encode, serving, wait_until


@pytest.fixture(scope="module")
def budgeted():
    with serving(workers=2, worker_memory_bytes=600_000_000, max_reply_bytes=1_000_000, timeout_seconds=30) as server:
        yield server


def far_row():
    """Cells need not say where they are, so no scan of the sheet shows its extent."""
    rows = b'<sheetData><row>%b</row><row r="1000000"><c><v>1</v></c></row></sheetData>' % (b"<c><v>1</v></c>" * 100)
    with zipfile.ZipFile(io.BytesIO(workbook([[1]]))) as source, zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(b"<sheetData>.*</sheetData>", rows, source.read(name)))
    return copy.getvalue()


def many_zeros():
    return written(lambda file: pq.write_table(pa.table({f"x{j}": np.zeros(10**7, np.int8) for j in range(20)}), file))


@pytest.mark.parametrize("make", [far_row, many_zeros, lambda: workbook([["text"], *[["x" * 30_000]] * 40_000])])
def test_a_small_file_that_unpacks_past_the_budget(budgeted, make):
    wait_until(lambda: budgeted.metric("steadfit_workers") == 2, seconds=120)
    data, statuses = make(), set()
    assert len(data) < 1_000_000
    with ThreadPoolExecutor(1) as thread:
        bomb = thread.submit(budgeted.client.post, "/columns", files={"data": data})
        while not bomb.done():
            statuses.add(budgeted.client.post("/fit/ols", json=examples.OLS).status_code)
    assert (bomb.result().status_code, bomb.result().json()["code"], statuses) == (413, "out_of_memory", {200})


@pytest.mark.parametrize(
    "fields",
    [
        {"include": [1] * 2_000_000},
        {"read": {"data": {"missing": [1] * 2_000_000}}},
        dict.fromkeys(map(str, range(500_000)), 1),
    ],
    ids=["list", "nested list", "unknown fields"],
)
def test_millions_of_faults_cost_no_more_than_one(budgeted, fields):
    assert budgeted.client.post("/fit/ols", content=encode(examples.OLS | fields)).json()["code"] == "invalid_request"


def test_a_reply_has_a_limit(budgeted):
    request = {"data": {"y": np.arange(20_000) % 7, "x": np.arange(20_000)}, "formula": "y ~ x"}
    assert budgeted.client.post("/diagnostics", content=encode(request)).json()["code"] == "reply_too_large"


def test_long_labels_are_not_repeated_for_every_pair(server):
    data = {"y": np.arange(400) % 7, "g": [f"{level:05000}x" for level in range(200)] * 2}
    refusal = server.client.post("/fit/ols", content=encode({"data": data, "formula": "y ~ g", "compare": "g"})).json()
    assert (refusal["status"], refusal["code"]) == (413, "reply_too_large")
