"""A bare keep-alive client. A library's own time per request would be much of a small fit's."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from time import monotonic

from benchmarks.bodies import Body

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 120
IDLE_SECONDS = 4  # uvicorn hangs up after five, which the other side's turn can outlast
CONTENT_LENGTH = re.compile(rb"^content-length: *(\d+)", re.IGNORECASE | re.MULTILINE)


@contextmanager
def posting(port: int, path: str, body: Body) -> Iterator[Callable[[], bytes]]:
    """A function that posts the `body` and returns the reply's body."""
    head = f"POST {path} HTTP/1.1\r\nhost: {HOST}\r\ncontent-type: {body.content_type}\r\n"
    request = f"{head}content-length: {len(body.content)}\r\n\r\n".encode() + body.content
    with ExitStack() as opened:
        connection, incoming = _connect(port, opened)
        last_used = monotonic()

        def post() -> bytes:
            nonlocal connection, incoming, last_used
            if monotonic() - last_used > IDLE_SECONDS:
                connection, incoming = _connect(port, opened)
            connection.sendall(request)
            reply = _read_reply(incoming)
            last_used = monotonic()
            return reply

        yield post


def _connect(port: int, opened: ExitStack) -> tuple[socket.socket, BufferedIOBase]:
    connection = opened.enter_context(socket.create_connection((HOST, port), TIMEOUT_SECONDS))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection, opened.enter_context(connection.makefile("rb"))


def _read_reply(incoming: BufferedIOBase) -> bytes:
    head = b""
    while (line := incoming.readline()).strip():
        head += line
    length = CONTENT_LENGTH.search(head)
    body = incoming.read(int(length[1])) if length else b""
    if not (length and head.startswith(b"HTTP/1.1 200")):
        raise RuntimeError(f"expected a 200 of known length, got {head + body[:500]!r}")
    return body
