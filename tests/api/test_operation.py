"""The key, logs, metrics and admission, on one server with a key and tight limits."""

import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from steadfit import examples
from tests.support import encode, serving, wait_until

KEY = "a key for tests"
LIMITS = {"max_queue": 1, "max_body_bytes": 50_000, "max_bytes_in_flight": 70_000}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "server.log"


@pytest.fixture(scope="module")
def tight(log):
    with log.open("w") as stderr, serving(stderr, workers=1, api_key=KEY, **LIMITS) as server:
        server.client.headers["authorization"] = f"Bearer {KEY}"
        yield server


def fit(server, padding=0, **options):
    return server.client.post("/fit/ols", content=encode(examples.OLS) + b" " * padding, **options)


@contextmanager
def holding(server, count, padding=0):
    """Requests that stay in flight, because the worker is stopped. They succeed once it goes on."""
    [worker] = server.workers()
    worker.suspend()
    with ThreadPoolExecutor(count) as threads:
        try:
            held = [threads.submit(fit, server, padding) for _ in range(count)]
            wait_until(lambda: server.metric("steadfit_requests_in_flight") == count)
            wait_until(lambda: server.metric("steadfit_bytes_in_flight") >= count * padding)
            yield
        finally:
            worker.resume()
    assert [future.result().status_code for future in held] == [200] * count
    assert server.metric("steadfit_bytes_in_flight") == 0


@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer wrong", f"Basic {KEY}", f"Bearer {KEY}x", "Bearer é"])
def test_a_wrong_key_is_refused(tight, offered, log):
    response = fit(tight, headers={"authorization": offered.encode()})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    wait_until(
        lambda: f'"{response.headers["x-request-id"]}","route":"/fit/ols","status":401,"code"' in log.read_text()
    )


@pytest.mark.parametrize(("path", "status"), [("/health", 200), ("/ready", 200), ("/metrics", 401)])
def test_probes_need_no_key(tight, path, status):
    assert httpx.get(tight.url + path, trust_env=False).status_code == status


def test_a_full_queue_says_when_to_retry_and_health_still_answers(tight):
    with holding(tight, 2):
        response = fit(tight)
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        assert tight.metric("steadfit_queue_length") == 1
        assert tight.client.get("/health").status_code == 200


def test_bytes_in_flight_are_limited(tight):
    with holding(tight, 1, padding=40_000):
        assert fit(tight, 40_000).json()["code"] == "overloaded"


def test_a_body_of_unknown_length_is_cut_off_at_the_limit(tight):
    assert tight.client.post("/fit/ols", content=iter([b" " * 10_000] * 9)).status_code == 413


def test_a_client_that_sends_everything_before_reading_still_gets_its_refusal(tight):
    request = urllib.request.Request(tight.url + "/fit/ols", b" " * 30_000_000, {"authorization": f"Bearer {KEY}"})
    with (
        pytest.raises(urllib.error.HTTPError) as raised,
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request),
    ):
        pass
    with raised.value as response:
        assert json.load(response)["code"] == "body_too_large"


def test_latency_is_counted_by_route(tight):
    name = 'steadfit_request_duration_seconds_count{route="/fit/ols",status="200"}'
    before = tight.metric(name)
    fit(tight)
    assert tight.metric(name) == before + 1


def test_logs_are_json_with_the_request_id_and_none_of_the_callers_text(tight, log):
    secret = "Confidential"
    tight.client.get(f"/{secret}?{secret}=1", headers={"x-request-id": f"{secret} and spaces"})
    request = {"data": {"y": [1, 2], "x": [secret, 3]}, "formula": "y ~ x"}
    response = tight.client.post("/fit/ols", json=request, headers={"x-request-id": "trace-7"})
    assert response.headers["x-request-id"] == "trace-7"
    wait_until(lambda: "trace-7" in log.read_text())
    last = [json.loads(line) for line in log.read_text().splitlines()][-1]
    assert (
        last.items() >= {"request_id": "trace-7", "route": "/fit/ols", "status": 422, "code": "invalid_column"}.items()
    )
    assert secret not in log.read_text()
    assert KEY not in log.read_text()
