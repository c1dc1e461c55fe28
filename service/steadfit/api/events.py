"""A long job's reply as server-sent events: its progress, and then its result or its error."""

from collections.abc import Awaitable, Callable

from fastapi import Response
from starlette.types import Receive, Scope, Send

from steadfit.api.problems import problem_of
from steadfit.errors import Refusal
from steadfit.workers.interface import Outcome
from steadfit.workers.job import Progress

EVENT_STREAM = "text/event-stream"
# The last stops nginx from holding events back.
HEADERS = [(b"content-type", EVENT_STREAM.encode()), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]


class EventStream(Response):
    """The stream opens with its first event, so a request that is refused at once keeps its HTTP status."""

    def __init__(self, job: Callable[[Progress], Awaitable[Outcome]]) -> None:
        super().__init__()
        self._job, self._opened = job, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Run the job, and send its events."""

        async def event(name: bytes, data: bytes) -> None:
            if not self._opened:
                self._opened = True
                await send({"type": "http.response.start", "status": 200, "headers": HEADERS})
            # Each line of a report is a `data` field, and clients join them again. JSON has one line.
            body = b"event: %b\ndata: %b\n\n" % (name, data.replace(b"\n", b"\ndata: "))
            await send({"type": "http.response.body", "body": body, "more_body": name == b"progress"})

        try:
            result = await self._job(lambda done, total: event(b"progress", b'{"done":%d,"total":%d}' % (done, total)))
        except Refusal as refusal:
            if not self._opened:
                raise
            scope["log"]["code"] = refusal.code
            await event(b"error", problem_of(refusal).model_dump_json().encode())
        else:
            await event(b"result", result.payload)
