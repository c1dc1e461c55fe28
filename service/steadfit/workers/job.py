"""Drives one job through its steps. The chunks of a long job spread over every worker."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from steadfit.errors import Refusal
from steadfit.workers.interface import Outcome, Task, Workers

# Told the number of chunks done, and the number in all.
Progress = Callable[[int, int], Awaitable[None]]


async def ignore_progress(done: int, total: int) -> None:
    """For a caller who does not follow the progress."""


async def run_job(workers: Workers, task: Task, body: list[bytes], progress: Progress = ignore_progress) -> Outcome:
    """The response to a body, which is emptied once a worker has read it."""
    first = _accepted(await workers.run(task, body))
    body.clear()
    if not first.cuts:
        return first
    plan, cuts, n_chunks = first.payload, first.cuts, len(first.cuts) - 1
    work, finish = plan[: cuts[0]], plan[cuts[-1] :]
    results: dict[int, bytes] = {}
    waiting = iter(range(n_chunks))

    # A lane queues one chunk at a time, so other requests wait for one chunk, not for the whole job.
    async def lane() -> None:
        for index in waiting:
            outcome = await workers.run(replace(task, step="chunk"), [work, plan[cuts[index] : cuts[index + 1]]])
            results[index] = _accepted(outcome).payload
            await progress(len(results), n_chunks)

    await progress(0, n_chunks)
    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(workers.capacity):
                lanes.create_task(lane())
    except* Refusal as refusals:
        raise refusals.exceptions[0] from None
    in_order = [results[index] for index in range(n_chunks)]
    return _accepted(await workers.run(replace(task, step="finish"), [finish, *in_order]))


def _accepted(outcome: Outcome) -> Outcome:
    if outcome.refusal is not None:
        raise outcome.refusal.copy()  # since an outcome may be shared
    return outcome
