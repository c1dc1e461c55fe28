"""Quotes in a text file: their three conventions, and what they say of a bare NA."""

import re
from collections.abc import Sequence

from steadfit.data.readers.layout import Layout, rows_of
from steadfit.data.readers.options import Reading

# Unicode keeps these two for a program's own use. They carry through the parser what it would lose.
QUOTE_STAND_IN, WAS_QUOTED = "\ufdd0", "\ufdd1"
# R's `write.table` gives "24\" screen". Under the usual rule that quote would close the cell, which then goes on.
ESCAPED_QUOTE = re.compile(rb'\\"(?:[^"\t;,|\r\n ]| [^"\d]|"(?:[\t;,| \r\n]|$))')
DOUBLED_QUOTE = re.compile(rb'[^\\\t;,| \n"]""[^"]')


def with_doubled_quotes(text: bytes, reading: Reading) -> bytes:
    """The text as RFC 4180 would have it."""
    if reading.quotes == "none":
        return text.replace(b'"', QUOTE_STAND_IN.encode())
    shown = reading.quotes is None and b"\\" in text and ESCAPED_QUOTE.search(text) and not DOUBLED_QUOTE.search(text)
    return text.replace(b'\\"', b'""') if shown or reading.quotes == "backslash" else text


def marking_quoted_na(text: bytes, layout: Layout) -> bytes:
    """The text with the label "NA" told apart from a bare NA. The header keeps its length."""
    if b'"' not in text or b'"NA"' not in text:  # one byte is much the faster to look for
        return text
    return text[: layout.start] + text[layout.start :].replace(b'"NA"', f'"{WAS_QUOTED}NA"'.encode())


def quoted_columns(text: bytes, layout: Layout) -> list[bool]:
    """Which columns have their labels in quotes, to judge by the header and the first rows."""
    head = text[: layout.first_rows_end]
    if b'"' not in head:
        return [False] * len(layout.names)
    opening = rb'(?m)((?:^|%b) *")(?=[^"])' % re.escape(layout.separator.encode())
    body = re.sub(opening, rb"\1" + WAS_QUOTED.encode(), head[layout.start :])
    rows = list(rows_of(iter(body.splitlines(keepends=True)), layout.separator))
    header_quoted = head[: layout.start].rstrip().endswith(b'"')

    def is_quoted(at: int) -> bool:
        labels = [row[at] for row in rows if at < len(row) and row[at].strip() not in ("", "NA")]
        return all(label.startswith(WAS_QUOTED) for label in labels) if labels else header_quoted

    return list(map(is_quoted, range(len(layout.names))))


def swallows_rows(lines: Sequence[bytes], layout: Layout) -> bool:
    """Whether the first and last lines of one record would each be a whole row, were their quotes plain text."""
    ends = (lines[0], lines[-1]) if len(lines) > 1 else ()
    return bool(ends) and all(line.count(layout.separator.encode()) >= len(layout.names) - 1 for line in ends)
