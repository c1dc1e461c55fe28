"""The two ways to answer: one response, or server-sent events that end in one."""

from starlette.types import Send

from steadfit.api.problems import problem_of, problem_response
from steadfit.errors import Refusal
from steadfit.reports.formats import HEADERS, Format

EVENT_STREAM = "text/event-stream"


class PlainReply:
    def __init__(self, send: Send) -> None:
        self._send = send

    async def progress(self, done: int, total: int) -> None:
        pass

    async def succeed(self, payload: bytes, format: Format) -> None:
        await self._start(200, [*HEADERS[format], (b"content-length", b"%d" % len(payload))])
        await self._body(payload)

    async def fail(self, refusal: Refusal) -> None:
        response = problem_response(refusal)
        await self._start(response.status_code, response.raw_headers)
        await self._body(bytes(response.body))

    async def _start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _body(self, body: bytes, *, more: bool = False) -> None:
        await self._send({"type": "http.response.body", "body": body, "more_body": more})


class StreamedReply(PlainReply):
    """The stream opens with its first event, so a request that is refused at once keeps its HTTP status."""

    _opened = False

    async def progress(self, done: int, total: int) -> None:
        await self._event(b"progress", b'{"done":%d,"total":%d}' % (done, total), more=True)

    async def succeed(self, payload: bytes, format: Format) -> None:
        # Each line of a report is a `data` field, and clients join them again. JSON has one line.
        await self._event(b"result", payload.replace(b"\n", b"\ndata: "))

    async def fail(self, refusal: Refusal) -> None:
        if self._opened:
            await self._event(b"error", problem_of(refusal).model_dump_json().encode())
        else:
            await super().fail(refusal)

    async def _event(self, name: bytes, data: bytes, *, more: bool = False) -> None:
        if not self._opened:
            self._opened = True
            # The last header stops nginx from holding events back.
            headers = {
                b"content-type": EVENT_STREAM.encode(),
                b"cache-control": b"no-store",
                b"x-accel-buffering": b"no",
            }
            await self._start(200, list(headers.items()))
        await self._body(b"event: %b\ndata: %b\n\n" % (name, data), more=more)
