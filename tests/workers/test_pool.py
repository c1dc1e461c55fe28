"""Faults, made real: processes are stopped and killed under a running server."""

import signal

import httpx
import psutil
import pytest

from steadfit import examples
from tests.support import events, serving, wait_until

ENDLESS = examples.SIMULATE | {"replicates": 100_000, "methods": ["cantoni", "chambers"]}
STREAM = {"accept": "text/event-stream"}


@pytest.fixture(scope="module")
def running():
    with serving(workers=1, timeout_seconds=3) as server:
        yield server


@pytest.fixture
def lone(running):
    """A server whose one worker is idle."""
    wait_until(lambda: fit(running).status_code == 200, seconds=120)
    return running


def fit(server):
    return server.client.post("/fit/ols", json=examples.OLS)


def test_a_job_past_its_deadline_is_killed_and_its_worker_replaced(lone):
    [worker] = lone.workers()
    restarts = lone.metric("steadfit_worker_restarts_total")
    worker.suspend()  # stands for a computation that never returns
    assert (response := fit(lone)).status_code == 504
    assert response.json()["code"] == "deadline_exceeded"
    wait_until(lambda: not worker.is_running())
    wait_until(lambda: fit(lone).status_code == 200)
    assert lone.metric("steadfit_worker_restarts_total") == restarts + 1


def test_a_deadline_ends_a_stream_with_an_error(lone):
    with lone.client.stream("POST", "/simulate", json=ENDLESS, headers=STREAM) as response:
        *_, (name, problem) = events(response)
    assert (name, problem["status"]) == ("error", 504)


def test_a_killed_worker_fails_its_own_request_only(lone):
    [worker] = lone.workers()
    with lone.client.stream("POST", "/simulate", json=ENDLESS, headers=STREAM) as response:
        stream = events(response)
        next(stream)
        worker.suspend()
        with pytest.raises(httpx.ReadTimeout):  # queued behind the chunk that the worker holds
            lone.client.post("/fit/ols", json=examples.OLS, timeout=0.2)
        worker.kill()
        *_, (name, problem) = stream
    assert (name, problem["status"], problem["code"]) == ("error", 503, "worker_died")
    wait_until(lambda: fit(lone).status_code == 200)


def test_a_caller_that_leaves_stops_its_job(lone):
    [worker] = lone.workers()
    worker.suspend()
    with pytest.raises(httpx.ReadTimeout):
        lone.client.post("/fit/ols", json=examples.OLS, timeout=0.1)
    wait_until(lambda: not worker.is_running(), seconds=2.5)  # before the deadline would


def test_small_fits_and_probes_get_through_during_a_long_simulation(lone):
    with lone.client.stream("POST", "/simulate", json=ENDLESS, headers=STREAM) as response:
        stream = events(response)
        next(stream)
        assert [fit(lone).status_code, lone.client.get("/health").status_code] == [200, 200]
        assert next(stream)[0] == "progress"


def test_sigterm_lets_a_running_request_finish_and_leaves_no_process():
    study = examples.SIMULATE | {"replicates": 2000}
    with (
        serving(workers=1) as server,
        server.client.stream("POST", "/simulate", json=study, headers=STREAM) as response,
    ):
        workers, stream = server.workers(), events(response)
        next(stream)
        server.process.send_signal(signal.SIGTERM)
        *_, (name, result) = stream
        assert (name, result["replicates"]) == ("result", 2000)
        server.process.wait(30)
    assert not any(psutil.pid_exists(worker.pid) for worker in workers)
