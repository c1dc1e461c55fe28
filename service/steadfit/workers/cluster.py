"""Workers on a Dask cluster, as the server sees them."""

# mypy: allow-untyped-calls

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

import dask.config
from distributed import Client, Future, KilledWorker

from steadfit.errors import Refusal
from steadfit.workers.cluster_plugin import (
    RESTARTS_METRIC,
    RUNNING_METRIC,
    SOURCE_METRIC,
    Parcel,
    PoolPlugin,
    run_in_pool,
    source_digest,
)
from steadfit.workers.interface import Outcome, Task

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
CONNECT_SECONDS = 2
SILENCE_SECONDS = 10
WARM_UP_SECONDS = 300

UNREACHABLE = ("cluster_unavailable", "The Dask scheduler cannot be reached, or has restarted. Try again shortly.")
EMPTY = ("cluster_empty", "The Dask cluster has no worker that is awake and runs this version. Try again shortly.")
KILLED = ("worker_died", "Each worker that tried this job died, perhaps for lack of memory. Try again, or send less.")
FAILED = ("cluster_failed", "The Dask cluster could not run this job. Try again; the server's log names the error.")


class DaskWorkers:
    """Sends each task to a fit worker of the cluster, and reconnects if the scheduler is lost."""

    def __init__(self, scheduler: str) -> None:
        self._address = scheduler
        self._client: Client | None = None
        self._members: dict[str, Mapping[str, Any]] = {}  # the scheduler's record of each worker, by address
        self._unfit: set[str] = set()  # those that are paused, frozen, closing or of another version
        self._beats: dict[str, tuple[float, float]] = {}  # each one's last heartbeat, and when we first saw that
        self._outages: set[asyncio.Future[Outcome]] = set()  # one for each task in flight
        self.restarts = 0

    @property
    def capacity(self) -> int:
        """The threads of all Dask workers, and at least 1."""
        return max(1, sum(member["nthreads"] for member in self._members.values()))

    @property
    def running(self) -> int:
        """The worker processes that are up, over the whole cluster."""
        return sum(member["metrics"][RUNNING_METRIC] for member in self._members.values())

    async def serve(self) -> None:
        """Stay connected to the scheduler, until cancelled."""
        while True:
            try:
                await self._stay_connected()
            except Exception as error:  # Dask raises many types, and the remedy for each is a new connection
                logger.warning("No connection to the Dask scheduler: %r", error)
            await asyncio.sleep(POLL_SECONDS)

    async def run(self, task: Task, payload: Sequence[bytes]) -> Outcome:
        """Run a task on the cluster. An outage comes back as a refusal with status 503."""
        if self._client is None or self._client.status != "running":
            return _unavailable(UNREACHABLE)
        if not self._members:
            return _unavailable(EMPTY)
        future = _submit(self._client, task, payload, list(self._members) if self._unfit else None)
        outage: asyncio.Future[Outcome] = asyncio.Future()
        self._outages.add(outage)
        try:
            # The fetch is never cancelled, as Dask shares one among its futures. The release ends it.
            fetch = asyncio.create_task(_fetch(future))
            await asyncio.wait([fetch, outage], return_when=asyncio.FIRST_COMPLETED)
            return fetch.result() if fetch.done() else outage.result()
        finally:
            self._outages.discard(outage)
            future.release()  # the worker's plugin then stops the work

    async def _stay_connected(self) -> None:
        client = Client(self._address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)
        try:
            await client
            first = await _identity(client)
            async with asyncio.timeout(WARM_UP_SECONDS):
                await client.register_plugin(PoolPlugin())
            # The client would rejoin a restarted scheduler by itself, but that one has no plugin.
            while (identity := await _identity(client))["id"] == first["id"]:
                self._client = client
                self._update_members(identity["workers"])
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._client = None
            self._fail_tasks(UNREACHABLE)
            self._update_members({})
            with suppress(TimeoutError):
                async with asyncio.timeout(SILENCE_SECONDS):
                    await client.close()

    def _update_members(self, workers: Mapping[str, Mapping[str, Any]]) -> None:
        now = time.monotonic()
        beats = {address: (worker["last_seen"], now) for address, worker in workers.items()}
        # The scheduler's clock is not ours, so a worker is silent if its last heartbeat has long been the same one.
        self._beats = {a: old if (old := self._beats.get(a, new))[0] == new[0] else new for a, new in beats.items()}
        started = {address: worker for address, worker in workers.items() if RESTARTS_METRIC in worker["metrics"]}
        foreign = {
            address for address, worker in started.items() if worker["metrics"].get(SOURCE_METRIC) != source_digest()
        }
        for address in foreign - self._unfit:
            logger.error("The Dask worker %s runs another version of Steadfit, and gets no tasks", address)
        self._unfit = foreign | {
            address
            for address, worker in started.items()
            if worker["status"] not in ("init", "running") or now - self._beats[address][1] > SILENCE_SECONDS
        }
        members = {a: worker for a, worker in started.items() if worker["status"] != "init" and a not in self._unfit}
        for address, before in self._members.items():
            if member := members.get(address):
                self.restarts += max(0, member["metrics"][RESTARTS_METRIC] - before["metrics"][RESTARTS_METRIC])
            else:
                self.restarts += before["nthreads"]
        self._members = members
        if workers.keys() <= self._unfit:
            self._fail_tasks(EMPTY)  # Dask would hold them until a worker joined

    def _fail_tasks(self, cause: tuple[str, str]) -> None:
        while self._outages:
            self._outages.pop().set_result(_unavailable(cause))


async def _identity(client: Client) -> Mapping[str, Any]:
    if client.scheduler is None:
        raise ConnectionError("the client has closed")
    async with asyncio.timeout(SILENCE_SECONDS):
        identity: Mapping[str, Any] = await client.scheduler.identity(n_workers=-1)
    return identity


def _submit(client: Client, task: Task, payload: Sequence[bytes], workers: list[str] | None) -> Future[Any]:
    key = f"{task.operation}-{task.step}-{uuid4().hex}"
    # The body rides in the task, which Dask warns of when large. Scattered, it would be lost with its worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        return client.submit(run_in_pool, key, Parcel(task, payload), key=key, workers=workers)


async def _fetch(future: Future[Any]) -> Outcome:
    try:
        parcel: Parcel[Outcome] = await future
    except KilledWorker:
        return _unavailable(KILLED)
    except (OSError, CancelledError):
        return _unavailable(UNREACHABLE)
    except Exception as error:
        logger.error("%s in the Dask task %s", type(error).__name__, future.key)
        return _unavailable(FAILED)
    return replace(parcel.header, payload=b"".join(parcel.payload))


def _unavailable(cause: tuple[str, str]) -> Outcome:
    return Outcome(refusal=Refusal(*cause, 503))
