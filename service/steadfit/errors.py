"""The one exception that reaches callers, and helpers that keep its messages short."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

EXCERPT_LENGTH = 60
EXCERPTS_SHOWN = 5


class Refusal(Exception):
    """A request that cannot be answered. `code` is stable; `detail` names the cause and the remedy.

    `field` is the request's field at fault. A `column`, as its table's field and its name, can lead to that.
    """

    def __init__(
        self, code: str, detail: str, status: int = 422, field: str | None = None, column: tuple[str, str] | None = None
    ) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status
        self.field = field
        self.column = column

    def copy(self) -> "Refusal":
        """This refusal without its traceback, which holds on to the request's data."""
        return Refusal(self.code, self.detail, self.status, self.field)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Take any refusal from within to concern this field."""
    try:
        yield
    except Refusal as refusal:
        refusal.field = field
        raise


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
    return _first_few(map(quote, values))


def rows_named(rows: Sequence[int]) -> str:
    """Some rows for a message, as in "row 4 (from 0)" and "rows 4, 9 (from 0)"."""
    return f"row{'s' * (len(rows) > 1)} {_first_few(map(str, rows))} (from 0)"


def _first_few(texts: Iterable[str]) -> str:
    shown = list(islice(texts, EXCERPTS_SHOWN + 1))
    return ", ".join(shown[:EXCERPTS_SHOWN]) + (" and more" if len(shown) > EXCERPTS_SHOWN else "")
