"""The route of an operation: take the body's bytes, hand them to a worker, return its bytes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from steadfit.api.admission import PIECE_BYTES, Admission, send_in_pieces
from steadfit.api.events import EVENT_STREAM, EventStream
from steadfit.api.service import service_of
from steadfit.errors import Refusal, quote
from steadfit.operations import Operation
from steadfit.reports.formats import FILE_TYPES, HEADERS, Format, require_file
from steadfit.workers.interface import Outcome, Task
from steadfit.workers.job import Progress, ignore_progress, run_job


async def submit(request: Request, operation: Operation) -> Response:
    """Answer at once, or with a stream of progress events if the caller accepts one and the operation has them."""
    (format, table), headers = _query_of(request), request.headers
    task = Task(
        operation.id,
        service_of(request).limits,
        request_id=request.scope["log"]["request_id"],
        content_type=headers.get("content-type", ""),
        content_encoding=headers.get("content-encoding", ""),
        format=format,
        table=table,
    )
    admission, deadline = service_of(request).admission, asyncio.get_running_loop().time() + task.limits.timeout_seconds
    if operation.streams and format not in FILE_TYPES and EVENT_STREAM in headers.get("accept", ""):
        return EventStream(partial(_answer, request, task, deadline), admission, deadline)
    outcome = await _answer(request, task, deadline)
    extra = {"steadfit-warnings": ", ".join(outcome.warnings)} if outcome.warnings else {}
    if format in FILE_TYPES:  # the worker has accepted `table`, so it is a field's name, and not the caller's text
        extra["content-disposition"] = f'attachment; filename="{table or operation.id}.{format}"'
    response = Response(outcome.payload, headers=HEADERS[format] | extra)
    return response if len(outcome.payload) <= PIECE_BYTES else _LargeResponse(response, admission, deadline)


class _LargeResponse(Response):
    """It counts against the server's memory until it has been read, and against the request's deadline."""

    def __init__(self, whole: Response, admission: Admission, deadline: float) -> None:
        super().__init__()
        self._whole, self._admission, self._deadline = whole, admission, deadline

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._admission.holding(body := bytes(self._whole.body)):
            await send({"type": "http.response.start", "status": 200, "headers": self._whole.raw_headers})
            await send_in_pieces(send, body, self._deadline)


async def _answer(request: Request, task: Task, end: float, progress: Progress = ignore_progress) -> Outcome:
    admission, seconds = service_of(request).admission, task.limits.timeout_seconds
    try:
        admission.require_place()  # before the upload, to spare the caller that
        with admission.ticket() as ticket:
            async with asyncio.timeout_at(end) as deadline:
                body = await admission.read_body(request, ticket)
                with admission.place(), _expiring_on_disconnect(deadline, request.receive):
                    return await run_job(admission.workers, task, body, progress)
    except TimeoutError:
        detail = f"The job passed its deadline of {seconds:g} s and was stopped. Send fewer rows or replicates."
        raise Refusal("deadline_exceeded", detail, 504) from None
    except ClientDisconnect:
        raise Refusal("disconnected", "The caller closed the connection.", 400) from None


def _query_of(request: Request) -> tuple[Format, str | None]:
    if not request.scope["query_string"]:
        return "json", None
    query = request.query_params
    if unknown := [name for name in query if name not in ("format", "table")]:
        detail = f"The query parameter {quote(unknown[0])} is unknown. Only `format` and `table` go there, not options."
        raise Refusal("invalid_request", detail)
    given, table = query.getlist("format") or ["json"], ",".join(query.getlist("table")) or None
    for format in HEADERS:
        if given == [format]:
            require_file(format, table)
            return format, table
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
