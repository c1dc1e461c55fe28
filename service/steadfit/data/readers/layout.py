"""Where the table lies in a text file, judged from its first rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from steadfit.data.readers.header import FIGURE, ROWS_EXAMINED, find_header
from steadfit.data.readers.options import Reading
from steadfit.errors import Refusal

# A tie goes to the earlier one: a comma in every row may be a decimal mark.
SEPARATORS = "\t;,|"
csv.field_size_limit(2**31 - 1)  # the limit on a body bounds a cell
DECLARED_SEPARATOR = re.compile(rb'"?sep=([\t -~])"?[\t;,]*\r?\n')
R_TABLE_HEADER = re.compile(rb'"[^"\n]*"( "[^"\n]*")*\r?\n"?[^\t;,\n]* |"[^"\n]*"( "[^"\n]*")+\r?\n')


@dataclass(frozen=True)
class Layout:
    """A text file's separator and header, and where its data begin."""

    separator: str
    names: list[str]  # one for each cell of a row; empty for a column with no name
    skipped_lines: int  # up to and including the header
    start: int  # the first byte after the header
    first_rows: list[list[str]]
    first_rows_end: int  # the first byte after them
    titles: dict[int, list[str]]  # the rows above a header that was guessed, by line


def find_layout(text: bytes, reading: Reading) -> Layout:
    """The separator and header that are given, or under which most of the first rows split alike."""
    declared = DECLARED_SEPARATOR.match(text)
    start = line_start(text, reading.header_row) if reading.header_row else declared.end() if declared else 0
    layout_by = partial(_layout, text, start=start, guess=reading.header_row is None)
    if separator := reading.separator or (declared[1].decode() if declared else None):
        candidates = [layout_by(separator)]
    elif R_TABLE_HEADER.match(text, start) and (spaced := layout_by(" ")) and len(spaced.names) > 1:
        candidates = [spaced]
    else:
        head = text[start : line_start(text, ROWS_EXAMINED + 1, start)]
        candidates = [layout_by(mark) for mark in SEPARATORS if mark.encode() in head]
        # With one column, nothing separates, and a comma can only belong to a cell.
        candidates = [layout for layout in candidates if layout and _rows_explained(layout)] or [layout_by("\t")]
    if best := max(filter(None, candidates), key=_merit, default=None):
        return best
    detail = f"`{reading.field}` has no header where one was sought. Give its line as {reading.option('header_row')}."
    raise Refusal("invalid_table", detail)


def line_start(text: bytes, line: int, start: int = 0) -> int:
    """The first byte of a line, counted from 1 at `start`; or the text's length."""
    lines = io.BytesIO(text)
    lines.seek(start)
    return start + sum(map(len, islice(lines, line - 1)))


def rows_of(lines: Iterator[bytes], separator: str) -> Iterator[list[str]]:
    """The cells of each row, which may span lines if a cell is quoted."""
    return csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=True)


def _layout(text: bytes, separator: str, start: int, *, guess: bool) -> Layout | None:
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
    at = find_header(rows) if guess else 0
    *titles, header = (text.count(b"\n", 0, end) for end in ends[: at + 1])
    first_rows = list(filter(any, rows[at + 1 :]))
    return Layout(separator, rows[at], header, ends[at], first_rows, ends[-1], dict(zip(titles, rows, strict=False)))


def _has_row_names(rows: list[list[str]], separator: str) -> bool:
    """Whether the extra cell leads each row: it is no trailing separator, and the first row is no header."""
    first_is_header = not any(map(FIGURE.fullmatch, rows[0])) and any(map(FIGURE.fullmatch, rows[-1]))
    distinct = len({row[0] for row in rows}) == len(rows)
    return distinct and any(row[-1] for row in rows) and (separator == " " or not first_is_header)


def _merit(layout: Layout) -> tuple[bool, int]:
    """A title with a comma in it can pass for a header, but the true header below it then does not fit."""
    return all(len(row) == len(layout.names) for row in layout.first_rows[:1]), _rows_explained(layout)


def _rows_explained(layout: Layout) -> int:
    """How many rows, the header among them, split alike. None do if a row of figures had to serve as the header."""
    if len(layout.names) < 2 or (layout.skipped_lines > 1 and all(map(FIGURE.fullmatch, layout.names))):
        return 0
    return 1 + sum(len(row) == len(layout.names) for row in layout.first_rows)
