"""Ways to call the service: in this process, as a worker would, or over HTTP."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import orjson
import psutil

from steadfit.errors import Refusal
from steadfit.limits import Limits
from steadfit.operations import OPERATIONS
from steadfit.workers.execute import execute
from steadfit.workers.interface import Outcome, Task
from steadfit.workers.job import run_job

ROOT = Path(__file__).parent.parent
OPERATION_AT = {operation.path: operation.id for operation in OPERATIONS.values()}


def encode(fields):
    """A request's body. NumPy arrays are lists, and NaN is null."""
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda array: array.tolist())


class InProcess:
    capacity = 1

    async def run(self, task, payload):
        return execute(task, memoryview(b"".join(payload)))


def run(path, body, limits=None, **headers):
    """The outcome of a raw body. `headers` may give its `content_type` and `content_encoding`."""
    try:
        return asyncio.run(run_job(InProcess(), Task(OPERATION_AT[path], limits or Limits(), **headers), [body]))
    except Refusal as refusal:
        return Outcome(refusal=refusal)


def call(path, **fields):
    """The reply to a request that must succeed."""
    outcome = run(path, encode(fields))
    assert outcome.refusal is None, outcome.refusal
    return orjson.loads(outcome.payload)


def refused(path, **fields):
    """The refusal of a request that must fail, through no fault of the service."""
    refusal = run(path, encode(fields)).refusal
    assert refusal is not None, "the request succeeded"
    assert refusal.status < 500
    return refusal


def warning_codes(reply):
    return {warning["code"] for warning in reply["warnings"]}


def column(records, key):
    return [record[key] for record in records]


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    client: httpx.Client
    url: str

    def metric(self, name):
        """The sum of a metric's samples."""
        lines = self.client.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))

    def workers(self):
        return psutil.Process(self.process.pid).children()


@contextmanager
def serving(stderr=None, command=("steadfit", "serve"), prefix="", **settings):
    """A real server on a free loopback port, once it is ready."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    environment = os.environ | {f"STEADFIT_{name.upper()}": str(value) for name, value in settings.items()}
    command = [Path(sys.executable).with_name(command[0]), *command[1:], "--port", str(port)]
    with (
        subprocess.Popen(command, cwd=ROOT, env=environment, stderr=stderr) as process,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        try:
            wait_until(lambda: client.get(f"{prefix}/ready").status_code == 200, seconds=180)
            yield Server(process, client, url)
        finally:
            process.terminate()


def events(response):
    """The name and data of each server-sent event."""
    lines = (line.partition(": ")[2] for line in response.iter_lines() if line)
    return ((name, orjson.loads(data)) for name, data in zip(lines, lines, strict=True))


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.02)
    raise TimeoutError(f"still false after {seconds} s")
