"""The page's main path in Firefox, which speaks WebDriver BiDi itself. Debian has no geckodriver."""

import json
import re
import subprocess
from contextlib import closing

import pytest
import websocket

from tests.programs import program
from tests.support import ROOT, wait_until

PREFERENCES = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'  # no internet


@pytest.fixture
def firefox(tmp_path):
    """A function that sends a command, and returns its result."""
    (tmp_path / "user.js").write_text(PREFERENCES)
    command = [program("firefox-esr", "firefox"), "--headless", "--profile", tmp_path, "--remote-debugging-port=0"]
    log = tmp_path / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_until(lambda: "ws://" in log.read_text(), seconds=90)
            url = re.search(r"ws://\S+", log.read_text())[0] + "/session"
            with closing(websocket.create_connection(url, 60, suppress_origin=True, http_no_proxy=["*"])) as socket:

                def send(method, **parameters):
                    socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
                    return json.loads(socket.recv())["result"]

                send("session.new", capabilities={})
                yield send
        finally:
            process.terminate()


def test_a_file_is_fitted_and_its_report_grows_old(firefox, server):
    context = firefox("browsingContext.create", type="tab")["context"]

    def evaluate(code):
        return firefox("script.evaluate", expression=code, target={"context": context}, awaitPromise=True)["result"]

    def find(selector):
        code = f"document.querySelector({json.dumps(selector)})"
        wait_until(lambda: evaluate(code)["type"] == "node")
        return code

    firefox("browsingContext.navigate", context=context, url=server.url, wait="complete")
    picker = {"sharedId": evaluate(find("[type=file]"))["sharedId"]}
    firefox("input.setFiles", context=context, element=picker, files=[str(ROOT / "examples" / "rents.csv")])
    for selector in (".columns [value=rent]", ".columns [value=area]", "#run"):
        evaluate(f"{find(selector)}.click()")
    assert "<code>rent ~ area</code>" in evaluate(f"{find('#report:not(.stale)')}.srcdoc")["value"]
    evaluate(f"{find('.columns [value=floor]')}.click()")
    assert evaluate(f"{find('#save')}.hidden && !{find('#old')}.hidden")["value"] is True
