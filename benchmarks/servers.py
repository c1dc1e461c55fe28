"""Steadfit and its HTTP peer on free loopback ports, each computing in one process with one BLAS thread."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.client import HOST
from steadfit.workers.pool import ONE_THREAD

ROOT = Path(__file__).parent.parent
START_SECONDS = 180


def steadfit_server(workers: int = 1) -> AbstractContextManager[int]:
    return _serving("steadfit", "serve", f"--workers={workers}")


def statsmodels_server() -> AbstractContextManager[int]:
    app = "benchmarks.peers.statsmodels_api:app"
    return _serving("uvicorn", app, "--workers=1", "--loop=uvloop", "--http=httptools", "--no-access-log")


@contextmanager
def _serving(program: str, *arguments: str) -> Iterator[int]:
    """The server's port, once it is ready."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    command = [str(Path(sys.executable).with_name(program)), *arguments, f"--host={HOST}", f"--port={port}"]
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(command, cwd=ROOT, env=os.environ | ONE_THREAD, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{program} did not start:\n{log.read()}")
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def _is_ready(port: int) -> bool:
    with closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/ready")
            return connection.getresponse().status == 200
        except OSError:
            return False
