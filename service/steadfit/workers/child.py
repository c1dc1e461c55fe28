"""A worker process: takes tasks from the socket that it inherits, one at a time, until that closes."""

import ctypes
import gc
import pickle
import signal
import socket
import sys
from contextlib import suppress
from io import BufferedReader

import numpy as np

from steadfit.logs import configure_logging
from steadfit.workers.execute import execute, warm_up
from steadfit.workers.framing import LENGTHS, frame
from steadfit.workers.interface import Outcome

SMALL_MESSAGE = 1 << 16
LATE_SECONDS = 2
PR_SET_PDEATHSIG = 1


def serve(connection: socket.socket, slot: int) -> None:
    """Warm up, say so, and then answer each task."""
    # On a first start, workers that compile from opposite ends find the other half in the cache.
    warm_up(backwards=slot % 2 == 1)
    gc.freeze()  # collections then skip the libraries' objects
    _send(connection, Outcome())
    with connection.makefile("rb") as incoming:
        while lengths := incoming.read(LENGTHS.size):
            header_length, payload_length = LENGTHS.unpack(lengths)
            task = pickle.loads(incoming.read(header_length))
            # The server ends a job at its deadline. Should the server be gone, this signal's default action does.
            signal.alarm(min(int(task.limits.timeout_seconds) + LATE_SECONDS, 2**31 - 1))
            _send(connection, execute(task, _read(incoming, payload_length)))
            signal.alarm(0)


def _read(incoming: BufferedReader, length: int) -> memoryview:
    # Unlike bytes, NumPy asks for huge pages, which makes filling a large buffer much cheaper.
    payload = np.empty(length, dtype=np.uint8).data
    if incoming.readinto(payload) < length:
        raise ConnectionResetError
    return payload


def _send(connection: socket.socket, outcome: Outcome) -> None:
    parts = frame((outcome.cuts, outcome.warnings, outcome.refusal), [outcome.payload])
    for part in [b"".join(parts)] if len(outcome.payload) < SMALL_MESSAGE else parts:
        connection.sendall(part)


if __name__ == "__main__":
    if sys.platform == "linux":  # there, the kernel can end this process with its parent
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    configure_logging()
    with socket.socket(fileno=int(sys.argv[1])) as inherited, suppress(ConnectionError):
        serve(inherited, int(sys.argv[2]))
