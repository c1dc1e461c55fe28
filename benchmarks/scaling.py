"""Time and peak worker memory as inputs grow: `uv run --group bench python -m benchmarks.scaling`. Linux only."""

import re
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import psutil

from benchmarks.bodies import as_json
from benchmarks.client import posting
from benchmarks.data import Columns, areas, linear_table, panel, survey, weighted_sample
from benchmarks.report import machine
from benchmarks.servers import steadfit_server

Case = tuple[str, str, dict[str, object]]


def cases() -> Iterator[Case]:
    for n_rows in (200_000, 2_000_000):
        yield f"Linear fit, {n_rows:,} x 20", "/fit/ols", {"data": linear_table(n_rows, 20), "formula": "y ~ ."}
    for n_rows in (200_000, 2_000_000):
        data = {name: values for name, values in panel(n_rows, 1000, 50, n_rows // 4).items() if name != "region"}
        request: dict[str, object] = {"data": data, "formula": "y ~ .", "covariance": "cluster", "cluster": "c"}
        yield f"Clustered fit, factors of 1,000 and 50 levels, {n_rows:,} rows", "/fit/ols", request
    for n_units in (200_000, 2_000_000, 20_000_000):
        sample, frame = survey(n_units, n_units // 40)
        shared = {"sample": sample, "population": frame, "domain": "domain"}
        ratio = shared | {"formula": "y ~ 0 + x:domain", "variance": "x", "id": "id"}
        yield f"Ratio total in 200 strata, {n_units:,} units", "/robust-total", ratio
        poisson = shared | {"formula": "events ~ log(x)", "family": "poisson"}
        yield f"Poisson total, no ids, {n_units:,} units", "/robust-total", poisson
    for n_rows in (200_000, 2_000_000):
        request = {"sample": weighted_sample(n_rows, 20_000), "variables": ["y"], "domains": ["domain"]}
        request |= {"weights": "w", "strata": "stratum", "cluster": "cluster"}
        yield f"Weighted totals in 20,000 cells, {n_rows:,} rows", "/survey-estimate", request
    sample, frame = areas(100_000, 3000)
    request = {"sample": sample, "nonsampled": frame, "count": "units", "formula": "y ~ x1 + x2 + x3", "domain": "area"}
    yield "Min-max for 3,000 areas, 100,000 sampled, bootstrap of 200", "/small-area", request


def measure(name: str, path: str, fields: dict[str, object]) -> str:
    """On a fresh server, so that the worker's peak belongs to this request."""
    body = as_json(fields)
    decoded = sum(_decoded_bytes(value) for value in fields.values() if isinstance(value, dict))
    with steadfit_server() as port, posting(port, path, body) as post:
        [worker] = psutil.Process().children()[-1].children()
        idle, seconds = _status_bytes(worker.pid, "VmRSS"), []
        for _ in range(3):
            start = perf_counter()
            post()
            seconds.append(perf_counter() - start)
        peak = _status_bytes(worker.pid, "VmHWM") - idle
    sizes = " | ".join(f"{size / 1e6:,.0f}" for size in (len(body.content), decoded, peak))
    return f"| {name} | {sorted(seconds)[1]:.2f} | {sizes} | {peak / decoded:.1f}x |"


def _decoded_bytes(table: Columns) -> int:
    """8 bytes for a number; 16 for a short text, as Arrow stores it."""
    return sum(len(values) * (16 if values.dtype.kind == "U" else 8) for values in table.values())


def _status_bytes(pid: int, key: str) -> int:
    return int(re.findall(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


if __name__ == "__main__":
    print("| Case | Seconds | JSON, MB | Decoded, MB | Peak above idle, MB | Peak / decoded |\n|---" + "|--:" * 5 + "|")
    for case in cases():
        print(measure(*case), flush=True)
    print("\n" + machine())
