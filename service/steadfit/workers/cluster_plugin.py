"""The part of Steadfit that runs in a Dask worker: a process pool, since Dask cannot kill its own threads."""

import asyncio
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from pickle import PickleBuffer
from typing import Any, Generic, SupportsIndex, TypeVar, cast

from dask.typing import Key
from distributed import Reschedule, Worker, WorkerPlugin, get_worker

import steadfit
import steadfit_schemas
from steadfit.workers.interface import Outcome, Task
from steadfit.workers.pool import ProcessPool

RUNNING_METRIC = "steadfit_running"
RESTARTS_METRIC = "steadfit_restarts"
SOURCE_METRIC = "steadfit_source"
WARM_UP_POLL_SECONDS = 0.05

Header = TypeVar("Header", Task, Outcome)


@cache
def source_digest() -> int:
    """A checksum of Steadfit's code. A version's number would not tell one commit from the next."""
    folders = (Path(str(package.__file__)).parent for package in (steadfit, steadfit_schemas))
    return zlib.crc32(b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))))


@dataclass(frozen=True, repr=False, eq=False)
class Parcel(Generic[Header]):
    """A message that Dask carries without copying its payload, and that shows nothing when Dask logs it."""

    header: Header
    payload: Sequence[bytes]

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        wrap = PickleBuffer if int(protocol) >= 5 else bytes  # Dask pickles results with an older protocol
        return Parcel, (self.header, [wrap(part) for part in self.payload])


class PoolPlugin(WorkerPlugin):
    """Keeps a pool of warm processes for as long as its Dask worker lives."""

    name = "steadfit"
    idempotent = True  # a second server, or a reconnection, finds the pools warm and leaves them alone

    async def setup(self, worker: Worker) -> None:
        """Start a process for each of the worker's threads, and wait until one is warm."""
        self._worker = worker
        self._pool = pool = ProcessPool(worker.state.nthreads)
        self._stops: dict[Key, asyncio.Timeout] = {}
        self._serving = asyncio.create_task(pool.serve())
        # Results hold callers' data, so they go in a store that cannot spill to disk.
        worker.state.data = worker.memory_manager.data = dict(worker.data)
        # Dask would pause for memory that the last body left behind, and so never get the task that reuses it.
        worker.memory_manager.memory_pause_fraction = False
        worker.metrics[SOURCE_METRIC] = lambda _: source_digest()
        worker.metrics[RUNNING_METRIC] = lambda _: pool.running
        worker.metrics[RESTARTS_METRIC] = lambda _: pool.restarts
        # A worker that joins gets no task until this returns.
        while not pool.running:  # noqa: ASYNC110 (the pool has no event to wait on)
            await asyncio.sleep(WARM_UP_POLL_SECONDS)

    async def teardown(self, worker: Worker) -> None:
        """Stop every task, and then the processes."""
        for key in list(self._stops):
            self._stop(key)
        self._serving.cancel()
        with suppress(asyncio.CancelledError):
            await self._serving

    def transition(self, key: Key, start: str, finish: str, **kwargs: Any) -> None:
        """Stop a task's process once Dask has cancelled it."""
        if key in self._stops and self._is_abandoned(key):
            self._stop(key)

    async def run(self, key: Key, parcel: Parcel[Task]) -> Parcel[Outcome]:
        """Run a task in the pool."""
        with suppress(TimeoutError):
            # A task that arrives while the worker closes would wait for a pool that has ended, and hold up the exit.
            if not self._is_abandoned(key) and not self._serving.cancelling():
                async with asyncio.timeout(None) as self._stops[key]:
                    try:
                        outcome = await self._pool.run(parcel.header, parcel.payload)
                    finally:
                        self._stops.pop(key, None)
                return Parcel(replace(outcome, payload=b""), [outcome.payload])
        raise Reschedule  # Dask forgets a cancelled task, and runs any other elsewhere

    def _is_abandoned(self, key: Key) -> bool:
        """True once nobody holds the task's future: the server released it, or has itself gone."""
        return self._worker.state.tasks[key].state == "cancelled"

    def _stop(self, key: Key) -> None:
        if stop := self._stops.pop(key, None):
            stop.reschedule(0)


async def run_in_pool(key: Key, parcel: Parcel[Task]) -> Parcel[Outcome]:
    """The Dask task. As a coroutine, it runs on the worker's event loop, beside the pool."""
    return await cast(PoolPlugin, get_worker().plugins[PoolPlugin.name]).run(key, parcel)
