"""The one exception that reaches callers, and helpers that keep its messages short."""

from collections.abc import Iterable
from itertools import islice

EXCERPT_LENGTH = 60
EXCERPTS_SHOWN = 5


class Refusal(Exception):
    """A request that cannot be answered. `code` is stable; `detail` names the cause and the remedy."""

    def __init__(self, code: str, detail: str, status: int = 422) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status


def quote(value: object) -> str:
    """A short excerpt of the caller's input, fit for a message."""
    text = str(value)
    text = text if len(text) <= EXCERPT_LENGTH else text[:EXCERPT_LENGTH] + "..."
    return f"'{visible(text)}'"


def visible(text: str) -> str:
    """Control characters as escapes, so that a label can neither drive a terminal nor start a line."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quote_some(values: Iterable[object]) -> str:
    """The first few values, quoted."""
    shown = [quote(value) for value in islice(values, EXCERPTS_SHOWN + 1)]
    return ", ".join(shown[:EXCERPTS_SHOWN]) + (" and more" if len(shown) > EXCERPTS_SHOWN else "")
