import pytest

from steadfit import examples
from tests.support import ROOT, call, encode, events
from tests.surveys import population

STUDY = examples.SIMULATE | {"replicates": 400}
STREAM = {"accept": "text/event-stream"}


@pytest.mark.parametrize("path", ["/health", "/ready"])
def test_probes(server, path):
    assert server.client.get(path).json() == {"status": "ok"}


def test_a_plain_curl_needs_no_json_content_type(server):
    body = (ROOT / "examples" / "business_survey.json").read_bytes()
    form = {"content-type": "application/x-www-form-urlencoded"}
    reply = server.client.post("/robust-total", content=body, headers=form).json()
    assert (reply["sample_size"], reply["population_size"]) == (60, 600)


def test_large_bodies_and_replies_arrive_whole(server):
    request = {"data": population(size=60_000), "formula": "y ~ x + g"}
    served = server.client.post("/diagnostics", content=encode(request)).json()
    assert served["observations"]["leverage"] == pytest.approx(
        call("/diagnostics", **request)["observations"]["leverage"]
    )


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("POST", "/fit/ols", b"", 400, "invalid_json"),
        ("POST", "/fit/ols", b'{"data": {"x": [1, 2', 400, "invalid_json"),
        ("POST", "/fit/ols", b"[]", 422, "invalid_request"),
        ("POST", "/fit/ols", encode(examples.OLS | {"formula": "rent ~ size"}), 422, "unknown_column"),
        ("GET", "/fit/ols", None, 405, "method_not_allowed"),
        ("GET", "/nowhere", None, 404, "not_found"),
    ],
)
def test_errors_are_problems(server, method, path, body, status, code):
    response = server.client.request(method, path, content=body)
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.status_code, response.json()["status"], response.json()["code"]) == (status, status, code)


def test_a_seed_gives_the_same_study_on_two_workers_as_in_one_process(server):
    assert server.client.post("/simulate", json=STUDY).json() == call("/simulate", **STUDY)


def test_progress_streams_to_those_who_ask(server):
    with server.client.stream("POST", "/simulate", json=STUDY, headers=STREAM) as response:
        *progress, result = events(response)
    total = len(progress) - 1
    assert total > 1
    assert progress == [("progress", {"done": done, "total": total}) for done in range(total + 1)]
    assert result == ("result", call("/simulate", **STUDY))


def test_a_stream_that_is_refused_at_once_keeps_its_status(server):
    assert server.client.post("/simulate", json=STUDY | {"sample_size": 99}, headers=STREAM).status_code == 422
