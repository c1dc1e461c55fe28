"""CSV and its kin. Polars parses the numbers directly wherever that provably loses nothing."""

import csv
import io
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.data.readers import quotes
from steadfit.data.readers.cells import (
    CODE,
    NUMBER,
    WHOLE_OR_GROUPED,
    DecimalMark,
    column_of_cells,
    decimal_mark,
    filled_rows,
    trimmed,
)
from steadfit.data.readers.header import ROWS_EXAMINED, named_table
from steadfit.data.readers.layout import Layout, find_layout, line_start, rows_of
from steadfit.data.readers.margins import find_notes, find_total, like_data, margin_notices
from steadfit.data.readers.options import Reading
from steadfit.data.readers.sizes import require_cells
from steadfit.data.table import Column, Numbers, Source, Table, Text, Unusable
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Booleans, Bytes

BLOCK_BYTES = 1 << 17
NEWLINE, QUOTE, ZERO = b'\n"0'
END_OF_FILE = "\0"  # which text never holds
BLANK = b" \t\r\n,;|"
ZLIB_STARTS = (b"x^", b"x\x01", b"x\xda")


def read_delimited(text: bytes, reading: Reading) -> Table:
    """A table from UTF-8 text."""
    text = quotes.with_doubled_quotes(text if b"\n" in text else text.replace(b"\r", b"\n"), reading)
    text = text if reading.last_row is None else text[: line_start(text, reading.last_row + 1)]
    layout = find_layout(text, reading)
    skipped = [list(layout.titles)[at] for at in like_data(list(layout.titles.values()))]
    if reading.last_row is None and (notes := _notes(text, layout)) is not None:
        first = text.count(b"\n", 0, notes) + 1
        skipped += [line for line, note in enumerate(text[notes:].split(b"\n"), first) if note.strip(BLANK)]
        text = text[:notes]
        layout = find_layout(text, replace(reading, separator=layout.separator))
    n_lines = _count(text, layout, lambda block: block[1:-1] == NEWLINE) + 1
    require_cells(reading.field, n_lines * len(layout.names), reading.limits)
    mark = decimal_mark(reading, "," if layout.separator == ";" else ".", chain.from_iterable(layout.first_rows))
    mark = replace(mark, contested=reading.decimal is None and mark.usual == {";": ".", ",": ","}.get(layout.separator))
    quoted, text = quotes.quoted_columns(text, layout), quotes.marking_quoted_na(text, layout)
    frame = _read(text, layout, mark, {*reading.labels, *reading.text_columns})
    if frame is None:
        frame = _read_text(_tidy(text, layout, reading), replace(layout, skipped_lines=0))
    total, kept_totals = find_total(frame, mark, reading)
    if total is not None:
        end = len(text.rstrip(BLANK)) if total else len(text) - len(text[layout.start :].lstrip(BLANK))
        skipped.append(text.count(b"\n", 0, end) + 1)
        frame = frame[:-1] if total else frame[1:]
    names = [name.replace(quotes.QUOTE_STAND_IN, '"') for name in layout.names]

    def column_at(at: int) -> Column | Unusable:
        cells = frame.to_series(at)
        if cells.dtype != pl.String:
            return Numbers(cells.to_numpy())
        cells = cells.set(cells == "NA", None) if quoted[at] else cells
        cells = cells.str.replace_many([quotes.WAS_QUOTED, quotes.QUOTE_STAND_IN], ["", '"'])
        column = column_of_cells(names[at], cells, mark, reading)
        return replace(column, doubtful=False) if quoted[at] and isinstance(column, Text) else column

    source = Source("CSV", notices=tuple(margin_notices(reading, skipped, kept_totals)))
    return named_table(reading.field, names, frame.height, column_at, source)


def _notes(text: bytes, layout: Layout) -> int | None:
    """The first byte of any notes below the table."""
    starts = [len(text)]
    while len(starts) <= ROWS_EXAMINED and starts[-1] > layout.start:
        starts.append(max(text.rfind(b"\n", 0, starts[-1] - 1) + 1, layout.start))
    starts.reverse()
    lines = (text[start:stop].replace(b"\r", b"") for start, stop in pairwise(starts))
    rows = [list(map(str.strip, next(rows_of(iter([line]), layout.separator), []))) for line in lines]
    at = find_notes(layout.first_rows, rows, len(layout.names))
    # After an odd number of quotes, the line is the rest of a cell.
    return None if at is None or text.count(b'"', layout.start, starts[at]) % 2 else starts[at]


def _read(text: bytes, layout: Layout, mark: DecimalMark, labels: Collection[str]) -> pl.DataFrame | None:
    """None if the rows may be ragged, or are quoted more loosely than Polars allows."""
    if b'"' in text and f'{layout.separator} "'.encode() in text:
        return None
    frame = _read_typed(text, layout, mark, labels)
    try:
        frame = _read_text(text, layout) if frame is None else frame
    except pl.exceptions.PolarsError:
        return None
    # A record of several lines may be a stray quote's doing.
    if b'"' in text and frame.height < _count_lines(text, layout):
        return None
    # Polars fills a short row with nulls, and says nothing.
    if frame.to_series(-1).has_nulls():
        separator = ord(layout.separator)
        written = _count(text, layout, lambda block: block[1:-1] == separator)
        between_cells = written - _count_in_text(frame, re.escape(layout.separator))
        if between_cells != frame.height * (frame.width - 1) or frame.height < _count_lines(text, layout):
            return None
    return frame


def _read_typed(text: bytes, layout: Layout, mark: DecimalMark, labels: Collection[str]) -> pl.DataFrame | None:
    """Floats for the columns that start with numbers. None unless reading them as text would give the same."""
    if mark.usual == "," and text.find(b".", layout.start) >= 0:
        return None
    number, code = re.compile(f"{NUMBER[mark.usual]}|(NA)?$"), re.compile(CODE)
    numeric = [
        name.casefold() not in labels
        and all(map(number.match, cells))
        and not any(map(code.match, cells))
        and not (mark.contested and all(re.match(f"{WHOLE_OR_GROUPED}|(NA)?$", cell) for cell in cells))
        for name, *cells in zip(layout.names, *layout.first_rows, strict=False)
    ]
    if len(numeric) < len(layout.names) or not any(numeric):
        return None
    try:
        frame = _parse(text, layout, numeric, decimal_comma=mark.usual == ",")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # it panics at a lone quote among numbers
        return None
    floats = (column.to_numpy() for column in frame if column.dtype != pl.String)
    if any(np.fmax.reduce(np.abs(values), initial=0) >= MAX_EXACT_INTEGER for values in floats):
        return None
    if _numbers_have_leading_zeros(text, layout, frame):
        return None
    filled = filled_rows(frame if all(numeric) else trimmed(frame))
    # A row of NA is not an empty row, but here both are null.
    return None if filled.height < frame.height and b"NA" in text else filled


def _read_text(text: bytes, layout: Layout) -> pl.DataFrame:
    return filled_rows(trimmed(_parse(text, layout, [False] * len(layout.names))))


def _parse(text: bytes, layout: Layout, numeric: list[bool], *, decimal_comma: bool = False) -> pl.DataFrame:
    schema = {f"column_{at}": pl.Float64 if is_numeric else pl.String for at, is_numeric in enumerate(numeric)}
    lead = int(text.startswith(ZLIB_STARTS))  # Polars would try to decompress it
    return pl.read_csv(
        b"\n" + text if lead else text,
        has_header=False,
        skip_lines=layout.skipped_lines + lead,
        separator=layout.separator,
        schema=schema,
        null_values={name: "NA" for name, kind in schema.items() if kind == pl.Float64},
        decimal_comma=decimal_comma,
        raise_if_empty=False,
    ).rechunk()


def _numbers_have_leading_zeros(text: bytes, layout: Layout, frame: pl.DataFrame) -> bool:
    """Whether the file has more words like 007 than its text columns account for."""
    separator = ord(layout.separator)

    def starts_code(block: Bytes) -> Booleans:
        before, after = block[:-2], block[2:]
        starts: Booleans = (block[1:-1] == ZERO) & (after - ZERO < 10) & ((before == separator) | (before <= QUOTE))
        return starts

    found = _count(text, layout, starts_code)
    return found > 0 and found > _count_in_text(frame, rf'(^|[\x00-"\x{separator:02x}])0[0-9]')


def _count_lines(text: bytes, layout: Layout) -> int:
    """The lines below the header that are not quite empty."""
    return _count(text, layout, lambda block: (block[:-2] == NEWLINE) & (block[1:-1] != NEWLINE) & (block[1:-1] != 13))


def _count(text: bytes, layout: Layout, matches: Callable[[Bytes], Booleans]) -> int:
    """How many bytes below the header match, less the last. `matches` gets a block with one more byte on each side."""
    body = np.frombuffer(text, dtype=np.uint8)[layout.start - 1 :]
    blocks = (body[at : at + BLOCK_BYTES + 2] for at in range(0, len(body), BLOCK_BYTES))
    return sum(int(np.count_nonzero(matches(block))) for block in blocks)


def _count_in_text(frame: pl.DataFrame, pattern: str) -> int:
    return sum(int(column.str.count_matches(pattern).sum()) for column in frame if column.dtype == pl.String)


def _tidy(text: bytes, layout: Layout, reading: Reading) -> bytes:
    """The rows below the header in strict CSV; or a refusal that names the first faulty line."""
    lines, tidy, width = io.BytesIO(text), io.StringIO(), len(layout.names)
    writer = csv.writer(tidy, delimiter=layout.separator)
    start = lines.seek(layout.start)
    complaint = f"opens a quote that is never closed. Close it, or set {reading.option('quotes')} to none."
    for row in rows_of(chain(lines, [END_OF_FILE.encode()]), layout.separator):
        if row == [END_OF_FILE]:
            return tidy.getvalue().encode()
        if row and row[-1].endswith(END_OF_FILE):
            break
        if reading.quotes != "doubled" and quotes.swallows_rows(text[start : lines.tell()].splitlines(), layout):
            complaint = (
                f"opens a quote that takes in the rows below it. Set {reading.option('quotes')} to none if it is a "
                "plain mark, or to doubled if the cell does have several lines."
            )
            break
        if "".join(row).strip():
            if len(row) < width or "".join(row[width:]).strip():
                complaint = (
                    f"has {len(row)} cell(s) where the header has {width}. Give each row one cell per column, "
                    f"and put quotes around a cell that holds {quote(layout.separator)}. If the table ends above it, "
                    f"give {reading.option('last_row')}; for another separator, {reading.option('separator')}."
                )
                break
            writer.writerow(row[:width])
        start = lines.tell()
    line = text.count(b"\n", 0, start) + 1
    excerpt = quote(text[start : start + 300].decode(errors="ignore").splitlines()[0])
    raise Refusal("ragged_row", f"Line {line} of `{reading.field}`, {excerpt}, {complaint}", 400)
