"""uvicorn's HTTP connection, with two things that it lacks: bodies after an offer to upgrade, and a watch on stalls."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

SHUTDOWN_STALL_SECONDS = 2.0
WATCH_SECONDS = 1.0


class Connection(HttpToolsProtocol):
    """One caller's connection, which is closed if it stalls."""

    def __init__(self, *arguments: Any, stall_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_seconds = stall_seconds
        self._awaited_since: float | None = self.loop.time()  # while a request's headers are due
        self._unsent, self._unsent_since = 0, 0.0
        self._offers_upgrade = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Start the watch."""
        super().connection_made(transport)
        self._timer = self.loop.call_later(WATCH_SECONDS, self._watch)

    def connection_lost(self, exc: Exception | None) -> None:
        """End the watch."""
        self._timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        """A caller who has stopped reading must not hold up the exit."""
        self._stall_seconds = min(self._stall_seconds, SHUTDOWN_STALL_SECONDS)
        super().shutdown()

    def data_received(self, data: bytes) -> None:
        """Java and `curl --http2` offer an upgrade, at which the parser stops. So it starts again without the offer."""
        self._unset_keepalive_if_required()
        if self._awaited_since is None and self.cycle.response_complete:
            self._awaited_since = self.loop.time()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_offer() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                return

    def on_headers_complete(self) -> None:
        """Start the request, unless it will be parsed again."""
        if self.parser.get_method() == b"CONNECT":
            raise ValueError("a tunnel is no request")  # the parser makes this a 400
        self._offers_upgrade = self.parser.should_upgrade()
        if not self._offers_upgrade:
            self._awaited_since = None
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        """End the request's body, unless it will be parsed again."""
        if not self._offers_upgrade:
            super().on_message_complete()

    def _without_offer(self) -> bytes:
        start = b"%b %b HTTP/%b\r\n" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        return b"".join([start, *(b"%b: %b\r\n" % pair for pair in self.headers if pair[0] != b"upgrade"), b"\r\n"])

    def _watch(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        if not unsent or unsent != self._unsent:
            self._unsent, self._unsent_since = unsent, now
        if now - min(self._unsent_since, self._awaited_since or now) > self._stall_seconds:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(WATCH_SECONDS, self._watch)

    def resume_writing(self) -> None:
        """The caller has read some more."""
        self._unsent_since = self.loop.time()
        super().resume_writing()
