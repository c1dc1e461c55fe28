"""Mixed requests on loopback while workers are killed: `uv run --group bench python -m benchmarks.soak [SECONDS]`.

Every request must get an answer, the same one each time, and memory must stay flat. Meanwhile other callers stay
silent, stall their uploads, and leave their replies unread.
"""

import random
import socket
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection

import psutil

from benchmarks.bodies import as_json
from benchmarks.client import HOST
from benchmarks.data import linear_table
from benchmarks.servers import steadfit_server
from steadfit import examples
from steadfit.operations import OPERATIONS

CLIENTS = 8
SECONDS_BETWEEN_KILLS = 5.0


@dataclass(frozen=True)
class Report:
    outcomes: Counter[str]  # by status, or "changed" for an answer unlike the first to the same request
    kills: int
    health_seconds: list[float]
    server_bytes: list[int]  # resident, over time
    survivor_bytes: list[int]  # the same, of the worker that is never killed


def soak(port: int, server: psutil.Process, seconds: float) -> Report:
    """On a server with two workers: one is killed again and again, and the other shows any leak."""
    requests = [(operation.path, as_json(operation.example).content) for operation in OPERATIONS.values()]
    requests += [
        ("/fit/ols", as_json({"data": linear_table(20_000, 10), "formula": "y ~ ."}).content),
        ("/simulate", as_json(examples.SIMULATE | {"replicates": 300}).content),
        ("/fit/ols", b'{"data": {"x": [1, 2'),
    ]
    first_answers: dict[tuple[str, bytes], bytes] = {}
    end = time.monotonic() + seconds

    def client(seed: int) -> Counter[str]:
        choose, outcomes = random.Random(seed).choice, Counter[str]()
        while time.monotonic() < end:
            path, body = choose(requests)
            status, answer = _send(port, "POST", path, body)
            outcomes[
                "changed" if status == 200 and first_answers.setdefault((path, body), answer) != answer else str(status)
            ] += 1
        return outcomes

    def idler(request: bytes) -> None:
        """Sends this, and then neither sends nor reads for a second."""
        while time.monotonic() < end:
            with socket.create_connection((HOST, port)) as connection:
                connection.sendall(request)
                time.sleep(1)

    long_reply = as_json({"data": linear_table(20_000, 2), "formula": "y ~ ."}).content
    head = b"POST /diagnostics HTTP/1.1\r\nhost: soak\r\ncontent-length: %d\r\n\r\n" % len(long_reply)
    survivor, kills, next_kill = server.children()[0], 0, time.monotonic() + 1
    health, server_bytes, survivor_bytes = [], [], []
    with ThreadPoolExecutor(CLIENTS + 3) as threads:
        idlers = [threads.submit(idler, request) for request in (b"", head + long_reply[:1000], head + long_reply)]
        clients = [threads.submit(client, seed) for seed in range(CLIENTS)]
        while (now := time.monotonic()) < end:
            _send(port, "GET", "/health")
            health.append(time.monotonic() - now)
            server_bytes.append(server.memory_info().rss)
            survivor_bytes.append(survivor.memory_info().rss)
            if now > next_kill:
                for worker in set(server.children()) - {survivor}:
                    with suppress(psutil.NoSuchProcess):
                        worker.kill()
                        kills += 1
                next_kill += SECONDS_BETWEEN_KILLS
            time.sleep(0.1)
    for done in idlers:
        done.result()
    return Report(sum((done.result() for done in clients), Counter()), kills, health, server_bytes, survivor_bytes)


def quarters(sizes: list[int]) -> list[int]:
    """The median of each quarter of the run, in megabytes."""
    step = len(sizes) // 4
    return [round(statistics.median(sizes[k * step : (k + 1) * step]) / 1e6) for k in range(4)]


def _send(port: int, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    with closing(HTTPConnection(HOST, port, timeout=120)) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read()


if __name__ == "__main__":
    with steadfit_server(workers=2) as served_port:
        report = soak(served_port, psutil.Process().children()[-1], float(sys.argv[1]) if sys.argv[1:] else 120)
    print(f"answers by status: {dict(report.outcomes)}; workers killed: {report.kills}")
    print(f"/health: median {statistics.median(report.health_seconds):.4f} s, worst {max(report.health_seconds):.4f} s")
    print(f"MB by quarter: server {quarters(report.server_bytes)}, worker {quarters(report.survivor_bytes)}")
