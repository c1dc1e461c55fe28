"""A long job's reply as server-sent events: its progress, and then its result or its error."""

from collections.abc import Awaitable, Callable

from fastapi import Response
from starlette.types import Receive, Scope, Send

from steadfit.api.admission import Admission, send_in_pieces
from steadfit.api.problems import problem_of
from steadfit.errors import Refusal
from steadfit.workers.interface import Outcome
from steadfit.workers.job import Progress

EVENT_STREAM = "text/event-stream"
# The last stops nginx from holding events back.
HEADERS = [(b"content-type", EVENT_STREAM.encode()), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]


class EventStream(Response):
    """The stream opens with its first event, so a request that is refused at once keeps its HTTP status."""

    def __init__(self, job: Callable[[Progress], Awaitable[Outcome]], admission: Admission, deadline: float) -> None:
        super().__init__()
        self._job, self._admission, self._deadline, self._opened = job, admission, deadline, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Run the job, and send its events."""

        async def open_stream() -> None:
            if not self._opened:
                self._opened = True
                await send({"type": "http.response.start", "status": 200, "headers": HEADERS})

        async def progress(done: int, total: int) -> None:
            body = _event(b"progress", b'{"done":%d,"total":%d}' % (done, total))
            await open_stream()
            await send({"type": "http.response.body", "body": body, "more_body": True})

        try:
            with self._admission.holding(result := _event(b"result", (await self._job(progress)).payload)):
                await open_stream()
                await send_in_pieces(send, result, self._deadline)
        except Refusal as refusal:
            if not self._opened:
                raise
            scope["log"]["code"] = refusal.code
            await send({"type": "http.response.body", "body": _event(b"error", problem_of(refusal).encode())})


def _event(name: bytes, data: bytes) -> bytes:
    """Each line of a report is a `data` field, and clients join them again. JSON has one line."""
    return b"event: %b\ndata: %b\n\n" % (name, data.replace(b"\n", b"\ndata: "))
