"""The route of an operation: take the body's bytes, hand them to a worker, return its bytes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from steadfit.api.admission import Admission
from steadfit.api.replies import EVENT_STREAM, PlainReply, StreamedReply
from steadfit.errors import Refusal, quote
from steadfit.reports.formats import HEADERS, Format
from steadfit.workers.interface import Task
from steadfit.workers.job import Progress, run_job
from steadfit_schemas.operations import Operation


class Endpoint:
    def __init__(self, operation: Operation, admission: Admission) -> None:
        self._operation, self._admission = operation, admission
        self._limits = admission.settings.job_limits()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        streamed = self._operation.streams and EVENT_STREAM in request.headers.get("accept", "")
        reply = StreamedReply(send) if streamed else PlainReply(send)
        try:
            format = _format_of(request)
            payload = await self._answer(request, format, reply.progress)
        except Refusal as refusal:
            scope["log"]["code"] = refusal.code
            await reply.fail(refusal)
        else:
            await reply.succeed(payload, format)

    async def _answer(self, request: Request, format: Format, progress: Progress) -> bytes:
        task = Task(
            self._operation.id,
            self._limits,
            request_id=request.scope["log"]["request_id"],
            content_type=request.headers.get("content-type", ""),
            content_encoding=request.headers.get("content-encoding", ""),
            format=format,
        )
        seconds = self._limits.timeout_seconds
        try:
            with self._admission.admit() as ticket:
                async with asyncio.timeout(seconds) as deadline:
                    body = await self._admission.read_body(request, ticket)
                    with _expiring_on_disconnect(deadline, request.receive):
                        return await run_job(self._admission.workers, task, body, progress)
        except TimeoutError:
            detail = f"The job passed its deadline of {seconds:g} s and was stopped. Send fewer rows or replicates."
            raise Refusal("deadline_exceeded", detail, 504) from None
        except ClientDisconnect:
            raise Refusal("disconnected", "The caller closed the connection.", 400) from None


def _format_of(request: Request) -> Format:
    if not request.scope["query_string"]:
        return "json"
    query = request.query_params
    if unknown := [name for name in query if name != "format"]:
        detail = (
            f"The query parameter {quote(unknown[0])} is unknown. Only `format` goes there; options go in the body."
        )
        raise Refusal("invalid_request", detail)
    given = query.getlist("format") or ["json"]
    for format in HEADERS:
        if given == [format]:
            return format
    raise Refusal("invalid_request", f"`format` must be one of {', '.join(HEADERS)}, not {quote(', '.join(given))}.")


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
