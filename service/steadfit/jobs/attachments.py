"""How a job hands a report the data that its response lacks. A JSON request computes none of it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Attachments:
    items: list[object] = field(default_factory=list)

    def of(self, kind: type[Item]) -> list[Item]:
        return [item for item in self.items if isinstance(item, kind)]


_wanted: ContextVar[Attachments | None] = ContextVar("attachments", default=None)


def attach(make: Callable[Arguments, Iterable[object]], *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
    """Call `make` and keep what it gives, only if a report is wanted."""
    if (attachments := _wanted.get()) is not None:
        attachments.items.extend(make(*args, **kwargs))


@contextmanager
def collecting() -> Iterator[Attachments]:
    attachments = Attachments()
    token = _wanted.set(attachments)
    try:
        yield attachments
    finally:
        _wanted.reset(token)
