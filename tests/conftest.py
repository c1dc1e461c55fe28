import pytest
from hypothesis import settings

from tests.support import serving

# Property tests draw the same examples on every run, and a busy machine does not fail them.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """One server with default limits, for tests that leave it as they found it."""
    with serving(workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def mounted():
    """A caller's own app, with the service at /stats and at /proxied."""
    with serving(command=("uvicorn", "tests.mounting:app", "--log-level=warning"), prefix="/stats") as running:
        yield running
