"""The `format` parameter, and what a worker loads for it."""

import os
import subprocess
import sys

import pytest

from steadfit import examples
from tests.support import ROOT


@pytest.mark.parametrize(("format", "media_type"), [("text", "text/plain"), ("html", "text/html")])
def test_a_report_has_its_media_type(server, format, media_type):
    response = server.client.post(f"/smooth?format={format}", json=examples.SMOOTH)
    assert response.headers["content-type"] == f"{media_type}; charset=utf-8"
    assert response.headers["x-content-type-options"] == "nosniff"
    assert ("default-src 'none'" in response.headers.get("content-security-policy", "")) == (format == "html")


def test_json_is_the_default(server):
    plain, named = (server.client.post(f"/fit/ols{query}", json=examples.OLS) for query in ("", "?format=json"))
    assert plain.json() == named.json()


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("format=pdf", "'pdf'"),
        ("format=", "''"),
        ("level=0.9", "'level'"),
        ("format=text&format=html", "'text, html'"),
        ("format=html", "`formula`"),
    ],
)
def test_errors_name_their_cause_and_stay_json(server, query, named):
    response = server.client.post(f"/fit/ols?{query}", json={"data": examples.FLATS})
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert named in response.json()["detail"]


def test_a_stream_ends_in_the_whole_report(server):
    url = "/simulate?format=text"
    stream = server.client.post(url, json=examples.SIMULATE, headers={"accept": "text/event-stream"}).text
    name, *fields = stream.split("\n\n")[-2].split("\n")
    assert name == "event: result"
    assert fields == [f"data: {line}" for line in server.client.post(url, json=examples.SIMULATE).text.split("\n")]


def test_only_a_page_loads_matplotlib_and_it_needs_no_home():
    script = """
import sys
from steadfit.examples import PREDICT
from tests.reports.reading import report
for format in ("json", "text", "html"):
    print("<img" in report("/predict-interval", format, **PREDICT), "matplotlib" in sys.modules)
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    environment["HOME"] = os.devnull  # not even root can make a folder there
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["False False", "False False", "True True"]
