import os

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from tests.programs import program

FLAGS = (
    "--headless",
    "--window-size=1360,950",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # no internet, wherever the tests run
)


@pytest.fixture(scope="session")
def chromium():
    options = ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium will not start as root with it
    with Chrome(options, ChromeService(program("chromedriver"))) as driver:
        driver.implicitly_wait(30)
        yield driver


@pytest.fixture
def browser(chromium):
    """Fails a test in which a script threw, an asset was missing or the security policy blocked something."""
    yield chromium
    messages = [entry["message"] for entry in chromium.get_log("browser")]
    assert [text for text in messages if "status of 422" not in text and "status of 401" not in text] == []
