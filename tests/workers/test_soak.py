import psutil

from benchmarks.soak import quarters, soak
from tests.support import serving, wait_until


def test_under_load_and_kills_every_request_is_answered_and_memory_stays_flat():
    with serving(workers=2, log_level="warning") as server:
        wait_until(lambda: server.metric("steadfit_workers") == 2, seconds=180)
        report = soak(server.client.base_url.port, psutil.Process(server.process.pid), seconds=12)
    assert report.kills >= 2
    assert {"200", "400"} <= report.outcomes.keys() <= {"200", "400", "503"}
    assert report.outcomes["503"] <= report.kills
    for sizes in map(quarters, (report.server_bytes, report.survivor_bytes)):
        assert sizes[3] < 1.15 * sizes[1]
