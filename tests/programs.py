"""Programs that some tests need and `uv sync` does not install."""

import os
import shutil

import pytest


def unavailable(reason):
    """A newcomer's run skips the test. In CI a skip would hide a fault, so it fails."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(*names):
    """The path of a program that goes by any of these names."""
    return next(filter(None, map(shutil.which, names)), None) or unavailable(f"needs {names[0]} on PATH")
