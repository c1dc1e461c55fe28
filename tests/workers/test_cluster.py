"""A real scheduler and workers on loopback, behind a real server. The tests share them, and run in order."""

import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import orjson
import psutil
import pytest

import steadfit_schemas
from steadfit import examples
from steadfit.limits import Limits
from steadfit.operations import OPERATIONS
from steadfit.workers.cluster_plugin import Parcel
from steadfit.workers.interface import Task
from tests.support import call, events, serving, wait_until

STUDY = examples.SIMULATE | {"replicates": 2000, "seed": 7}
ENDLESS = examples.SIMULATE | {"replicates": 100_000, "methods": ["cantoni", "chambers"]}
STREAM = {"accept": "text/event-stream"}
SECRET = "turnover_of_acme"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, stack):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.address, self.folder, self._stack = f"tcp://127.0.0.1:{self.port}", folder, stack
        self.log = stack.enter_context((folder / "log").open("ab"))
        self.start_scheduler()
        self.start_workers()

    def start_scheduler(self, **variables):
        self.scheduler = self._start("scheduler", "--port", str(self.port), **variables)

    def start_workers(self):
        self.workers = [self.start_worker() for _ in range(2)]

    def start_worker(self, **variables):
        return self._start(
            "worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "300MB", **variables
        )

    def _start(self, *arguments, **variables):
        environment = os.environ | {
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            "DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "1e-12",  # left alone, Dask would spill every result
            "DASK_LOGGING__DISTRIBUTED": "debug",
            **variables,
        }
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        process = self._stack.enter_context(
            psutil.Popen(command, env=environment, stderr=subprocess.STDOUT, stdout=self.log)
        )
        self._stack.callback(kill, process)
        return process


def kill(process):
    """As when a machine is lost: a Dask process, and whatever it started."""
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children()]:
            each.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture(scope="module")
def service(cluster):
    with serving(dask_scheduler=cluster.address, stderr=cluster.log) as server:
        wait_for_both_workers(server)
        yield server


def fit(server):
    return server.client.post("/fit/ols", json=examples.OLS)


def metric(server, name):
    [line] = (line for line in server.client.get("/metrics").text.splitlines() if line.startswith(f"{name} "))
    return float(line.split()[1])


def wait_for_both_workers(server):
    wait_until(lambda: metric(server, "steadfit_workers") == 2, seconds=120)


def last_event(server, study, fault):
    """How a simulation ends when `fault`, given its stream, strikes in the middle."""
    with server.client.stream("POST", "/simulate", json=study, headers=STREAM) as response:
        stream = events(response)
        next(stream)
        fault(stream)
        *_, last = stream
    return last


def failure(server, fault):
    name, error = last_event(server, ENDLESS, fault)
    assert (name, error["status"]) == ("error", 503)
    return error["code"]


def kill_holding_a_chunk(worker, stream):
    pool_process(worker).suspend()
    for _ in range(4):  # the other worker carries on, while this one takes a chunk that it cannot finish
        next(stream)
    kill(worker)


def problem(response):
    return response.status_code, response.json().get("code")


def pool_process(worker):
    wait_until(worker.children)
    [process] = worker.children()
    return process


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def frozen_pools(cluster):
    """The pools' processes, suspended: they stand for computations that never return."""
    processes = [pool_process(worker) for worker in cluster.workers]
    for process in processes:
        process.suspend()
    try:
        yield processes
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_a_parcel_is_neither_copied_nor_shown():
    parcel, buffers = Parcel(Task("ols", Limits()), [SECRET.encode()]), []
    pickled = pickle.dumps(parcel, protocol=5, buffer_callback=buffers.append)
    assert SECRET.encode() not in pickled
    assert SECRET not in repr(parcel)
    assert b"".join(pickle.loads(pickled, buffers=buffers).payload) == SECRET.encode()


@pytest.mark.parametrize("path", ["/fit/ols", "/robust-total", "/small-area", "/simulate"])
def test_answers_are_those_of_this_process(service, path):
    [example] = (operation.example for operation in OPERATIONS.values() if operation.path == path)
    assert service.client.post(path, json=example).json() == call(path, **example)


def test_a_large_body_arrives_whole(service):
    body = b" " * 20_000_000 + orjson.dumps(examples.OLS)
    response = service.client.post("/fit/ols", content=body, headers={"content-type": "application/json"})
    assert response.json() == fit(service).json()


def test_a_body_over_dasks_memory_limit_pauses_no_worker(service):
    body = b" " * 160_000_000 + orjson.dumps(examples.OLS)
    for _ in range(2):
        assert service.client.post("/fit/ols", content=body).status_code == 200
    assert (fit(service).status_code, metric(service, "steadfit_workers")) == (200, 2)


def test_frozen_workers_are_not_ready(cluster, service):
    for worker in cluster.workers:
        worker.suspend()
    try:
        wait_until(lambda: service.client.get("/ready").status_code == 503)
        assert problem(fit(service)) == (503, "cluster_empty")
    finally:
        for worker in cluster.workers:
            worker.resume()
    wait_for_both_workers(service)


def test_no_data_reaches_a_log_or_a_spill_file(cluster, service):
    spill_folders = list(cluster.folder.rglob("storage"))
    last_written = [folder.stat().st_mtime_ns for folder in spill_folders]
    assert len(spill_folders) == 2
    table = {"y": [1, 3, 2, 5], SECRET: [1, 2, 3, 4]}
    for formula, status in [(f"y ~ {SECRET}", 200), (f"y ~ {SECRET}_misspelt", 422)]:
        response = service.client.post("/fit/ols", json={"data": table, "formula": formula})
        assert (response.status_code, SECRET in response.text) == (status, True)
    assert SECRET.encode() not in (cluster.folder / "log").read_bytes()
    assert [folder.stat().st_mtime_ns for folder in spill_folders] == last_written


def test_chunks_run_on_both_workers(cluster, service):
    already_logged = len((cluster.folder / "log").read_text())
    assert service.client.post("/simulate", json=STUDY).json() == call("/simulate", **STUDY)
    log = (cluster.folder / "log").read_text()
    assert len(set(re.findall(r"task finished simulate-chunk-\S+ (\S+)", log[already_logged:]))) == 2


def test_a_deadline_kills_the_process_that_has_the_task(cluster, service):
    restarts = metric(service, "steadfit_worker_restarts_total")
    with serving(dask_scheduler=cluster.address, timeout_seconds=1) as hasty:
        wait_for_both_workers(hasty)
        with frozen_pools(cluster) as processes:
            assert problem(fit(hasty)) == (504, "deadline_exceeded")
            wait_until(lambda: any(map(has_ended, processes)))
    wait_until(lambda: metric(service, "steadfit_worker_restarts_total") == restarts + 1)
    wait_for_both_workers(service)


def test_a_worker_lost_mid_job_costs_only_a_retry(cluster, service):
    restarts = metric(service, "steadfit_worker_restarts_total")
    last = last_event(service, STUDY, partial(kill_holding_a_chunk, cluster.workers.pop()))
    assert last == ("result", call("/simulate", **STUDY))
    wait_until(lambda: metric(service, "steadfit_worker_restarts_total") == restarts + 1)


def test_stopping_the_last_worker_fails_its_job_and_leaves_no_process(cluster, service):
    [worker] = cluster.workers
    process = pool_process(worker)
    assert failure(service, lambda _: worker.terminate()) == "cluster_empty"
    wait_until(lambda: has_ended(process), seconds=10)
    # If the signal cuts off a message to the scheduler, Dask waits 30 s for that stream to close.
    wait_until(lambda: has_ended(worker), seconds=60)


def test_a_worker_of_another_version_gets_no_task(cluster, service, tmp_path):
    other = shutil.copytree(Path(steadfit_schemas.__file__).parent, tmp_path / "steadfit_schemas")
    (other / "later.py").write_text("# A file that the server lacks.")
    stranger = cluster.start_worker(PYTHONPATH=str(tmp_path))
    wait_until(lambda: "runs another version" in (cluster.folder / "log").read_text(), seconds=120)
    assert (problem(fit(service)), service.client.get("/ready").status_code) == ((503, "cluster_empty"), 503)
    kill(stranger)


def test_the_service_rejoins_a_restarted_scheduler(cluster, service):
    kill(cluster.scheduler)
    wait_until(lambda: problem(fit(service)) == (503, "cluster_unavailable"))
    cluster.start_scheduler(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    wait_until(lambda: problem(fit(service)) == (503, "cluster_empty"))
    assert service.client.get("/ready").status_code == 503
    cluster.start_workers()
    wait_for_both_workers(service)
    assert fit(service).status_code == 200


def test_a_task_that_loses_more_workers_than_dask_allows_is_given_up(cluster, service):
    assert failure(service, partial(kill_holding_a_chunk, cluster.workers.pop())) == "worker_died"


def test_a_lost_scheduler_fails_its_jobs_and_leaves_no_process(cluster, service):
    processes = [*cluster.workers, *map(pool_process, cluster.workers)]
    assert failure(service, lambda _: kill(cluster.scheduler)) == "cluster_unavailable"
    assert problem(fit(service)) == (503, "cluster_unavailable")
    wait_until(lambda: service.client.get("/ready").status_code == 503)
    wait_until(lambda: all(map(has_ended, processes)))
