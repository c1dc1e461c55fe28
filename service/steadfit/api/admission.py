"""Limits on what the server holds at once. Each is checked before the memory is spent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.requests import Request

from steadfit.errors import Refusal
from steadfit.settings import Settings
from steadfit.workers.interface import Workers


@dataclass
class Ticket:
    n_bytes: int = 0


@dataclass
class Admission:
    settings: Settings
    workers: Workers
    requests: int = 0
    n_bytes: int = 0

    @property
    def waiting(self) -> int:
        """The requests beyond one for each worker."""
        return max(self.requests - self.workers.capacity, 0)

    @contextmanager
    def admit(self) -> Iterator[Ticket]:
        """Hold a place for one request, or refuse it if the queue is full."""
        if self.requests >= self.workers.capacity + self.settings.max_queue:
            raise Refusal("overloaded", "Every worker is busy and the queue is full. Try again shortly.", 503)
        ticket = Ticket()
        self.requests += 1
        try:
            yield ticket
        finally:
            self.requests -= 1
            self.n_bytes -= ticket.n_bytes

    async def read_body(self, request: Request, ticket: Ticket) -> list[bytes]:
        """Only bytes that have arrived count as held, so a slow sender cannot reserve room that it never fills."""
        self._require_room(ticket, int(request.headers.get("content-length", 0)))
        chunks = []
        async for chunk in request.stream():
            self._require_room(ticket, len(chunk))
            ticket.n_bytes += len(chunk)
            self.n_bytes += len(chunk)
            chunks.append(chunk)
        return chunks

    def _require_room(self, ticket: Ticket, more: int) -> None:
        limit = min(self.settings.max_body_bytes, self.settings.max_bytes_in_flight)
        if ticket.n_bytes + more > limit:
            detail = f"The body is over the limit of {limit} bytes. Send only the columns in use, or Parquet."
            raise Refusal("body_too_large", detail, 413)
        if self.n_bytes + more > self.settings.max_bytes_in_flight:
            raise Refusal("overloaded", "Other large requests fill the server's memory. Try again shortly.", 503)
