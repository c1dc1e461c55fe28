"""Where the table lies in a text file, judged from its first rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from steadfit.data.readers.cells import shows_decimal_mark
from steadfit.data.readers.header import FIGURE, ROWS_EXAMINED, find_header
from steadfit.errors import Refusal

# A tie goes to the earlier one: a comma in every row may be a decimal mark.
SEPARATORS = "\t;,"
DECLARED_SEPARATOR = re.compile(rb'"?sep=([\t -~])"?[\t;,]*\r?\n')
R_TABLE_HEADER = re.compile(rb'"[^"\n]*"( "[^"\n]*")*\r?\n"?[^\t;,\n]* |"[^"\n]*"( "[^"\n]*")+\r?\n')


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # one for each cell of a row; empty for a column with no name
    skipped_lines: int  # up to and including the header
    start: int  # the first byte after the header
    first_rows: list[list[str]]


def find_layout(field: str, text: bytes) -> Layout:
    """The separator and header under which most of the first rows split alike."""
    if declared := DECLARED_SEPARATOR.match(text):
        candidates = [_layout(text, declared[1].decode(), start=declared.end())]
    elif R_TABLE_HEADER.match(text) and (spaced := _layout(text, " ")) and len(spaced.names) > 1:
        candidates = [spaced]
    else:
        head = b"".join(islice(io.BytesIO(text), ROWS_EXAMINED))
        candidates = [_layout(text, mark) for mark in SEPARATORS if mark.encode() in head]
        # With one column, nothing separates, and a comma can only belong to a cell.
        candidates = [layout for layout in candidates if layout and _rows_explained(layout)] or [_layout(text, "\t")]
    if best := max(filter(None, candidates), key=_rows_explained, default=None):
        return best
    raise Refusal("invalid_table", f"`{field}` has no header in its first {ROWS_EXAMINED} lines. Name the columns.")


def decimal_marks(layout: Layout) -> str:
    """The marks that numbers may have, the likelier first."""
    if layout.separator == ",":
        return "."
    usual, other = ",." if layout.separator == ";" else ".,"
    cells = list(chain.from_iterable(layout.first_rows))
    return other + usual if shows_decimal_mark(cells, other) and not shows_decimal_mark(cells, usual) else usual + other


def rows_of(lines: Iterator[bytes], separator: str) -> Iterator[list[str]]:
    """The cells of each row, which may span lines if a cell is quoted."""
    return csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)


def _layout(text: bytes, separator: str, start: int = 0) -> Layout | None:
    lines = io.BytesIO(text)
    lines.seek(start)
    rows, ends = [], []
    for row in islice(rows_of(lines, separator), ROWS_EXAMINED):
        rows.append(list(map(str.strip, row)))
        ends.append(lines.tell())
    if not any(map(any, rows)):
        return None
    # R's write.table gives the column of row names no place in the header.
    r_names = separator in " \t" or text.startswith(b'"', ends[0])
    below = [row for row in rows[1:] if any(row)]
    if r_names and below and all(len(row) == len(rows[0]) + 1 for row in below) and _has_row_names(below, separator):
        rows[0].insert(0, "")
    at = find_header(rows)
    return Layout(separator, rows[at], text.count(b"\n", 0, ends[at]), ends[at], list(filter(any, rows[at + 1 :])))


def _has_row_names(rows: list[list[str]], separator: str) -> bool:
    """Whether the extra cell leads each row: it is no trailing separator, and the first row is no header."""
    first_is_header = not any(map(FIGURE.fullmatch, rows[0])) and any(map(FIGURE.fullmatch, rows[-1]))
    distinct = len({row[0] for row in rows}) == len(rows)
    return distinct and any(row[-1] for row in rows) and (separator == " " or not first_is_header)


def _rows_explained(layout: Layout) -> int:
    """How many rows, the header among them, split alike. None do if a row of figures had to serve as the header."""
    if len(layout.names) < 2 or (layout.skipped_lines > 1 and all(map(FIGURE.fullmatch, layout.names))):
        return 0
    return 1 + sum(len(row) == len(layout.names) for row in layout.first_rows)
