"""A pool of warm worker processes, each on a socket of its own.

Library pools share one queue and its lock among their workers, and pickle the payload in a thread of the
server. Here a killed worker takes nothing else with it, and the event loop only forwards bytes.
"""

import asyncio
import logging
import os
import pickle
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from steadfit.errors import Refusal
from steadfit.memory import LEAST_WORKER_BYTES, workers_share
from steadfit.workers.framing import LENGTHS, frame
from steadfit.workers.interface import OUT_OF_MEMORY, Outcome, Task

logger = logging.getLogger(__name__)

# Replacing a worker takes a second or two, so an abandoned task gets a moment to finish by itself.
GRACE_SECONDS = 0.25
RESPAWN_DELAY_SECONDS = 1.0
WATCH_SECONDS = 0.01  # in which a job can fill some tens of megabytes
SOCKET_BUFFER_BYTES = 1 << 22
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "POLARS_MAX_THREADS")
ONE_THREAD = dict.fromkeys(THREAD_VARIABLES, "1")
ALLOCATORS = {
    # Filling a fresh buffer costs a page fault every 4 KB, which for a large upload is most of the time.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Polars and Arrow would keep what one job has freed, which would then count against the next one's budget.
    "_RJEM_MALLOC_CONF": "muzzy_decay_ms:0,background_thread:true",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
LOST = (asyncio.IncompleteReadError, ConnectionError, RuntimeError)  # uvloop's, for a closed transport


@dataclass(frozen=True, eq=False)
class _Worker:
    process: asyncio.subprocess.Process
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    status: psutil.Process

    async def receive(self) -> Outcome:
        header_length, payload_length = LENGTHS.unpack(await self.reader.readexactly(LENGTHS.size))
        header = pickle.loads(await self.reader.readexactly(header_length))
        return Outcome(await self.reader.readexactly(payload_length), *header)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()
        self.writer.transport.abort()


class _MemoryWatch:
    """Kills a busy worker that passes its budget.

    A limit on its address space would be exact, but libraries reserve gigabytes that they never touch.
    """

    def __init__(self, worker: _Worker, budget: int) -> None:
        self._worker, self._budget, self.exceeded = worker, budget, False
        self.timer = asyncio.get_running_loop().call_later(WATCH_SECONDS, self._check)

    def _check(self) -> None:
        with suppress(psutil.Error):
            self.exceeded = self._worker.status.memory_info().rss > self._budget
        if self.exceeded:
            self._worker.kill()
        else:
            self.timer = asyncio.get_running_loop().call_later(WATCH_SECONDS, self._check)


class ProcessPool:
    """Runs each task in a local process, and replaces one that dies or must be stopped."""

    def __init__(self, n_workers: int) -> None:
        self.restarts = 0
        self._n_workers = n_workers
        self._share = max(workers_share() // n_workers, LEAST_WORKER_BYTES)
        self._live: set[_Worker] = set()
        self._idle: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()  # the last one used has warm caches

    @property
    def capacity(self) -> int:
        """The number of processes, up or not."""
        return self._n_workers

    @property
    def running(self) -> int:
        """How many workers are up and warm."""
        return len(self._live)

    async def serve(self) -> None:
        """Keep every process running, until cancelled."""
        async with asyncio.TaskGroup() as slots:
            for slot in range(self._n_workers):
                slots.create_task(self._keep_one_running(slot))

    async def run(self, task: Task, payload: Sequence[bytes]) -> Outcome:
        """Run a task on the first free process. If this is cancelled, the process gets a moment, and is then killed."""
        worker = await self._idle.get()
        while worker not in self._live:
            worker = await self._idle.get()
        with suppress(*LOST):  # reading the reply finds that out too
            worker.writer.writelines(frame(task, payload))  # first, so that what follows overlaps with the job
        exchange = asyncio.create_task(self._outcome_of(worker, task.limits.worker_memory_bytes or self._share))
        try:
            return await asyncio.shield(exchange)
        except asyncio.CancelledError:
            timer = asyncio.get_running_loop().call_later(GRACE_SECONDS, worker.kill)
            exchange.add_done_callback(lambda _: timer.cancel())
            raise

    async def _outcome_of(self, worker: _Worker, budget: int) -> Outcome:
        watch = _MemoryWatch(worker, budget)
        try:
            outcome = await worker.receive()
        except LOST:
            worker.kill()
            # Rust's libraries abort the process when they cannot allocate.
            if watch.exceeded or await worker.process.wait() == -signal.SIGABRT:
                return OUT_OF_MEMORY
            detail = "The worker died during this job, perhaps for lack of memory. Try again, or send less."
            return Outcome(refusal=Refusal("worker_died", detail, 503))
        finally:
            watch.timer.cancel()
        if not watch.exceeded:  # it may have been killed just as it finished
            self._idle.put_nowait(worker)
        return outcome

    async def _keep_one_running(self, slot: int) -> None:
        while True:
            try:
                await self._run_one(slot)
            except (OSError, asyncio.IncompleteReadError, psutil.Error):
                logger.exception("A worker failed to start")
                await asyncio.sleep(RESPAWN_DELAY_SECONDS)

    async def _run_one(self, slot: int) -> None:
        worker = await _spawn(slot)
        try:
            await worker.receive()  # it speaks first, once it is warm
            self._live.add(worker)
            self._idle.put_nowait(worker)
            logger.warning("A worker ended with status %s, and is being replaced", await worker.process.wait())
            self.restarts += 1
        finally:
            self._live.discard(worker)
            worker.kill()
            await worker.process.wait()


async def _spawn(slot: int) -> _Worker:
    ours, theirs = socket.socketpair()
    with theirs:
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BUFFER_BYTES)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "steadfit.workers.child", str(theirs.fileno()), str(slot)),
            stdin=asyncio.subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=ALLOCATORS | dict(os.environ) | ONE_THREAD,
            start_new_session=True,  # Ctrl-C goes to the server alone, which lets running jobs finish
        )
    status = psutil.Process(process.pid)
    return _Worker(process, *await asyncio.open_unix_connection(sock=ours, limit=SOCKET_BUFFER_BYTES), status)
