"""Callers that offer an upgrade, stall or never read; and a server that is stopped or killed."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import pytest

from steadfit import examples
from steadfit.memory import memory_limit
from steadfit.settings import Settings
from tests.programs import program
from tests.support import encode, serving, wait_until

ROWS = np.random.default_rng(0).normal(size=(2, 100_000)).round(2)
LONG_REPLY = encode({"data": {"y": ROWS[0], "x": ROWS[1]}, "formula": "y ~ x"})  # about 20 MB come back
OFFER = b"connection: Upgrade, HTTP2-Settings\r\nupgrade: h2c\r\nhttp2-settings: AAMAAABk\r\n"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "server.log"


@pytest.fixture(scope="module")
def watchful(log):
    limits = {"max_queue": 8, "stall_seconds": 3, "max_bytes_in_flight": 70_000_000, "timeout_seconds": 20}
    with log.open("w") as stderr, serving(stderr, workers=1, **limits) as server:
        yield server


def connect(server, sent=b""):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.settimeout(20)
    connection.connect(("127.0.0.1", server.client.base_url.port))
    connection.sendall(sent)
    return connection


def post(path, body, headers=b""):
    return b"POST %b HTTP/1.1\r\nhost: test\r\ncontent-length: %d\r\n%b\r\n%b" % (path, len(body), headers, body)


def all_received(connection):
    pieces = []
    with suppress(ConnectionResetError):
        pieces.extend(iter(lambda: connection.recv(1 << 20), b""))
    return b"".join(pieces)


def test_curl_can_post_with_an_offer_of_http2(watchful):
    program("curl")
    command = ["curl", "-sS", "--http2", "--noproxy", "*", "--data-binary", "@-", f"{watchful.url}/fit/ols"]
    answer = subprocess.run(command, input=encode(examples.OLS), capture_output=True, check=True).stdout
    assert json.loads(answer) == watchful.client.post("/fit/ols", json=examples.OLS).json()


@pytest.mark.parametrize("piece", [7, 10_000])
def test_offers_to_upgrade_are_passed_over_however_they_arrive(watchful, piece):
    requests = post(b"/fit/ols", encode(examples.OLS), OFFER) * 2 + b"GET /health HTTP/1.1\r\nconnection: close\r\n\r\n"
    with connect(watchful) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(requests), piece):
            connection.sendall(requests[start : start + piece])
        assert all_received(connection).count(b"HTTP/1.1 200 OK") == 3


def test_a_websocket_upgrade_is_an_unknown_path_like_any_other(watchful, log):
    request = b"GET /Confidential?Confidential HTTP/1.1\r\nconnection: upgrade, close\r\nupgrade: websocket\r\n"
    with connect(watchful, request + b"x-request-id: socket-1\r\n\r\n") as connection:
        assert all_received(connection).startswith(b"HTTP/1.1 404")
    wait_until(lambda: "socket-1" in log.read_text())
    assert json.loads(log.read_text().splitlines()[-1])["code"] == "not_found"
    assert "Confidential" not in log.read_text()


def test_silent_connections_are_closed_but_one_between_requests_is_kept(watchful):
    health = b"GET /health HTTP/1.1\r\n\r\n"
    with connect(watchful, health) as kept, connect(watchful) as silent, connect(watchful, b"GET /hea") as slow:
        assert kept.recv(1000).startswith(b"HTTP/1.1 200")
        assert (all_received(silent), all_received(slow)) == (b"", b"")
        time.sleep(2.5)  # past uvicorn's own five seconds
        kept.sendall(b"GET /health HTTP/1.1\r\nconnection: close\r\n\r\n")
        assert b"HTTP/1.1 200" in all_received(kept)


def test_stalled_uploads_take_no_place_in_the_queue(watchful):
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(watchful, post(b"/fit/ols", b" " * 100)[:-50])) for _ in range(40)]
        wait_until(lambda: watchful.metric("steadfit_bytes_in_flight") == 40 * 50)
        assert watchful.client.post("/fit/ols", json=examples.OLS).status_code == 200
        assert stalled[0].recv(1000).startswith(b"HTTP/1.1 408")


def test_unread_replies_count_against_memory_until_they_are_cut_off(watchful):
    server = psutil.Process(watchful.process.pid)
    before = server.memory_info().rss
    with ExitStack() as stack:
        readers = [stack.enter_context(connect(watchful, post(b"/diagnostics", LONG_REPLY))) for _ in range(8)]
        statuses = [reader.recv(12)[-3:] for reader in readers]
        assert set(statuses) == {b"200", b"503"}
        assert server.memory_info().rss - before < 2.5 * 70_000_000
        wait_until(lambda: watchful.metric("steadfit_bytes_in_flight") == 0)
    assert len(watchful.client.post("/diagnostics", content=LONG_REPLY).json()["observations"]["row"]) == 100_000


def test_a_reply_that_is_read_too_slowly_ends_at_the_deadline():
    with serving(workers=1, timeout_seconds=3) as server, connect(server, post(b"/diagnostics", LONG_REPLY)) as reader:
        wait_until(lambda: server.metric("steadfit_bytes_in_flight") > 10_000_000)
        wait_until(lambda: reader.recv(5000) and server.metric("steadfit_bytes_in_flight") == 0, seconds=10)
        assert 0 < len(all_received(reader)) < 15_000_000


def test_a_caller_who_never_reads_does_not_hold_up_the_exit():
    with serving(workers=1) as server, connect(server, post(b"/diagnostics", LONG_REPLY)) as reader:
        assert reader.recv(12).endswith(b"200")
        server.process.terminate()
        assert server.process.wait(timeout=15) is not None


def test_a_busy_worker_does_not_outlive_a_killed_server():
    columns = {f"x{j}": column for j, column in enumerate(np.random.default_rng(0).normal(size=(90, 200)))}
    search = {"data": columns, "formula": "x0 ~ .", "method": "exhaustive", "max_seconds": 100}
    with serving(workers=1, timeout_seconds=240) as server, connect(server, post(b"/select", encode(search))):
        [worker] = server.workers()
        idle = worker.cpu_times().user
        wait_until(lambda: worker.cpu_times().user > idle + 0.5)
        server.process.kill()
        wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE, seconds=10)


def test_it_starts_in_the_environment_that_platforms_give(monkeypatch):
    monkeypatch.setenv("WEB_CONCURRENCY", "2")
    with serving(workers=1, log_level="INFO") as server:
        assert server.client.get("/ready").status_code == 200
    monkeypatch.setenv("STEADFIT_PORT", "tcp://10.96.0.7:80")
    assert Settings().port == 8000


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_memory_limit_is_found(tmp_path, name):
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_text("536870912\n")
    assert memory_limit(tmp_path) == 1 << 29
    (tmp_path / name).write_text("max\n")
    assert memory_limit(tmp_path) == psutil.virtual_memory().total


def test_a_key_from_a_file_may_end_its_line(monkeypatch):
    monkeypatch.setenv("STEADFIT_API_KEY", "secret\n")
    assert Settings().api_key.get_secret_value() == "secret"


def test_a_deadline_must_be_finite():
    with pytest.raises(ValueError, match="finite"):
        Settings(timeout_seconds="inf")
