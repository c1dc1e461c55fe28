"""The limits that hold inside a job. The server sends them with each task."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    timeout_seconds: float = 300
    max_body_bytes: int = 1 << 30
    max_table_cells: int = 300_000_000
    max_design_columns: int = 4000
    max_design_cells: int = 600_000_000
    max_replicates: int = 100_000


_current = ContextVar("limits", default=Limits())  # noqa: B039 - frozen


def limits() -> Limits:
    """The limits of the running job."""
    return _current.get()


@contextmanager
def limited_by(chosen: Limits) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)
