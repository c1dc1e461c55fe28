"""Limits on what the server holds at once: bodies, places in the queue, and replies that are still being read."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.types import Send

from steadfit.errors import Refusal
from steadfit.settings import Settings
from steadfit.workers.interface import Workers

# A reply of up to this size goes in one write, and is not worth counting.
PIECE_BYTES = 1 << 18


@dataclass
class Ticket:
    """One request's part of the bytes that the server holds."""

    n_bytes: int = 0


@dataclass
class Admission:
    """Counts the requests and the bytes in flight, and refuses those beyond the limits."""

    settings: Settings
    workers: Workers
    requests: int = 0  # those whose body has arrived, so that stalled uploads take no place from others
    n_bytes: int = 0

    @property
    def waiting(self) -> int:
        """The requests beyond one for each worker."""
        return max(self.requests - self.workers.capacity, 0)

    def require_place(self) -> None:
        """Refuse a request if the queue is full."""
        if self.requests >= self.workers.capacity + self.settings.max_queue:
            raise Refusal("overloaded", "Every worker is busy and the queue is full. Try again shortly.", 503)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue."""
        self.require_place()
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    @contextmanager
    def ticket(self) -> Iterator[Ticket]:
        """An account of the bytes held for one body or reply."""
        ticket = Ticket()
        try:
            yield ticket
        finally:
            self.n_bytes -= ticket.n_bytes

    async def read_body(self, request: Request, ticket: Ticket) -> list[bytes]:
        """Only bytes that have arrived count as held, so a slow sender cannot reserve room that it never fills."""
        self._require_room(ticket, int(request.headers.get("content-length", 0)))
        chunks, more, seconds = [], True, self.settings.stall_seconds
        while more:
            try:
                async with asyncio.timeout(seconds):
                    message = await request.receive()
            except TimeoutError:
                raise Refusal("upload_stalled", f"No more of the body came for {seconds:g} s.", 408) from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, more = message.get("body", b""), message.get("more_body", False)
            self._require_room(ticket, len(chunk))
            self._hold(ticket, len(chunk))
            chunks.append(chunk)
        return chunks

    @contextmanager
    def holding(self, reply: bytes) -> Iterator[None]:
        """Count a reply as held until its caller has read it, or refuse it if there is no room."""
        with self.ticket() as ticket:
            if len(reply) > PIECE_BYTES:
                self._require_memory(len(reply))
                self._hold(ticket, len(reply))
            yield

    def _hold(self, ticket: Ticket, more: int) -> None:
        ticket.n_bytes += more
        self.n_bytes += more

    def _require_room(self, ticket: Ticket, more: int) -> None:
        limit = min(self.settings.max_body_bytes, self.settings.max_bytes_in_flight)
        if ticket.n_bytes + more > limit:
            detail = f"The body is over the limit of {limit} bytes. Send only the columns in use, or Parquet."
            raise Refusal("body_too_large", detail, 413)
        self._require_memory(more)

    def _require_memory(self, more: int) -> None:
        if self.n_bytes + more > self.settings.max_bytes_in_flight:
            raise Refusal("overloaded", "Other large requests fill the server's memory. Try again shortly.", 503)


async def send_in_pieces(send: Send, body: bytes, deadline: float) -> None:
    """End a response, no faster than its caller reads. At the deadline it is left unfinished, and so cut off."""
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            for start in range(0, len(body), PIECE_BYTES):
                end = start + PIECE_BYTES
                await send({"type": "http.response.body", "body": body[start:end], "more_body": end < len(body)})
