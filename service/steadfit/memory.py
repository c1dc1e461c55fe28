"""How much memory there is, how it is shared out, and how freed memory is given back."""

import ctypes
from contextlib import suppress
from pathlib import Path

import psutil

WORTH_RETURNING = 1 << 23
# A container's limit, under versions 2 and 1 of Linux's control groups.
LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")
# The server needs twice the share that it holds in flight, for copies. The rest is slack for a job that overshoots.
IN_FLIGHT_SHARE, WORKERS_SHARE = 1 / 8, 0.65
IDLE_SERVER_BYTES, LEAST_WORKER_BYTES = 100_000_000, 500_000_000


def memory_limit(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The machine's memory in bytes, or its container's limit."""
    limit: int = psutil.virtual_memory().total
    for name in LIMIT_FILES:
        with suppress(OSError, ValueError):  # no such file, or the word "max"
            limit = min(limit, int((cgroup / name).read_text()))
    return limit


def workers_share() -> int:
    """The bytes for all of this machine's workers."""
    return max(int(WORKERS_SHARE * memory_limit()) - IDLE_SERVER_BYTES, LEAST_WORKER_BYTES)


def return_free_memory(n_bytes: int) -> None:
    """Return freed memory to the system, if the freed arrays, of about `n_bytes` each, were large.

    glibc would keep it, yet cannot use it for Python's objects or a long reply.
    """
    if n_bytes > WORTH_RETURNING and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
