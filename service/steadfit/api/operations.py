"""The route of an operation: take the body's bytes, hand them to a worker, return its bytes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from steadfit.api.replies import EVENT_STREAM, PlainReply, StreamedReply
from steadfit.errors import Refusal
from steadfit.settings import Settings
from steadfit.workers.interface import Task, Workers
from steadfit.workers.job import Progress, run_job
from steadfit_schemas.operations import Operation


class Endpoint:
    def __init__(self, operation: Operation, settings: Settings, workers: Workers) -> None:
        self._operation, self._settings, self._workers = operation, settings, workers
        self._task = Task(operation.id, settings.job_limits())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        streamed = self._operation.streams and EVENT_STREAM in request.headers.get("accept", "")
        reply = StreamedReply(send) if streamed else PlainReply(send)
        try:
            payload = await self._answer(request, reply.progress)
        except Refusal as refusal:
            await reply.fail(refusal)
        else:
            await reply.succeed(payload)

    async def _answer(self, request: Request, progress: Progress) -> bytes:
        seconds = self._settings.timeout_seconds
        try:
            async with asyncio.timeout(seconds) as deadline:
                body = await self._read_body(request)
                with _expiring_on_disconnect(deadline, request.receive):
                    return await run_job(self._workers, self._task, body, progress)
        except TimeoutError:
            detail = f"The job passed its deadline of {seconds:g} s and was stopped. Send fewer rows or replicates."
            raise Refusal("deadline_exceeded", detail, 504) from None
        except ClientDisconnect:
            raise Refusal("disconnected", "The caller closed the connection.", 400) from None

    async def _read_body(self, request: Request) -> list[bytes]:
        limit, declared = self._settings.max_body_bytes, int(request.headers.get("content-length", 0))
        chunks, size = [], 0
        if declared <= limit:
            async for chunk in request.stream():
                chunks.append(chunk)
                size += len(chunk)
                if size > limit:
                    break
        if max(size, declared) > limit:
            raise Refusal("body_too_large", f"The body is over the limit of {limit} bytes.", 413)
        return chunks


@contextmanager
def _expiring_on_disconnect(deadline: asyncio.Timeout, receive: Receive) -> Iterator[None]:
    """Once the body is read, the only message left to receive is that the caller has gone."""

    async def watch() -> None:
        await receive()
        if not deadline.expired():
            deadline.reschedule(0)

    watcher = asyncio.create_task(watch())
    try:
        yield
    except asyncio.CancelledError:
        if watcher.done():
            raise ClientDisconnect from None
        raise
    finally:
        watcher.cancel()
