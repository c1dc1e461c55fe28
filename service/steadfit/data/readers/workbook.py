"""One sheet of an xlsx workbook."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import fastexcel
import numpy as np
import polars as pl

from steadfit.data.readers.cells import DecimalMark, column_of_cells, decimal_mark, describe_cells, in_doubt, trimmed
from steadfit.data.readers.dates import CLOCK_FAULT
from steadfit.data.readers.header import FIGURE, ROWS_EXAMINED, find_header, n_filled, named_table
from steadfit.data.readers.margins import find_notes, find_total, like_data, margin_notices
from steadfit.data.readers.options import Reading
from steadfit.data.readers.sheet_xml import SheetMarks, open_workbook
from steadfit.data.readers.sizes import require_cells
from steadfit.data.table import Column, Source, Table, Text, Unusable
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Integers

NOT_CALCULATED = "#NOT_CALCULATED!"
FAILED_FORMULA = r"^#[A-Z_/0]+[!?]$"
# The reader shows a time or a duration as a moment in Excel's first year.
DURATION = r"^(1899-12-3.|1900-..-..)( |$)"
THREE_DIGITS, NOT_THREE_DIGITS = r"[0-9][.,][0-9]{3}\b", r"[.,]([0-9]{1,2}|[0-9]{4,})\b|^-?(0|[0-9]{4,})[.,]"
POINT = DecimalMark(".", settled=False)


def read_workbook(data: bytes, reading: Reading) -> Table:
    """A table from the sheet that is named, or else the first visible one that has a table."""
    workbook, marks = open_workbook(data, reading)
    sheets = _visible_sheets(workbook, marks, reading)
    name, cells = _choose(sheets, reading)
    table = _table(cells, marks[name], workbook, name, reading)
    notices = table.source.notices
    if alike := [other for other, more in sheets if _names(more) == _names(cells)]:
        message = (
            f"The sheet {quote(name)} of `{reading.field}` was read, and not {quote_some(alike)}, with the same "
            f"columns. Name the one that you mean in {reading.option('sheet')}."
        )
        notices += (("other_sheets", message),)
    return replace(table, source=Source("xlsx", tuple(workbook.sheet_names), name, notices=notices))


def _visible_sheets(
    workbook: fastexcel.ExcelReader, marks: dict[str, SheetMarks], reading: Reading
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet that holds anything, as text. Its rows and columns are numbered as the sheet's, but from 0."""
    if reading.sheet is not None and reading.sheet not in marks:
        detail = f"`{reading.field}` has no sheet {quote(reading.sheet)}. It has {quote_some(marks)}."
        raise Refusal("invalid_request", detail)
    for name in marks if reading.sheet is None else [reading.sheet]:
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        require_cells(reading.field, sheet.width * (sheet.height - 1), reading.limits)
        if sheet.height and (sheet.visible == "visible" or reading.sheet is not None):
            cells = trimmed(sheet.to_polars())
            cells.columns = [str(column.absolute_index) for column in sheet.available_columns()]
            if len(_filled_positions(cells)):
                yield name, cells


def _choose(sheets: Iterator[tuple[str, pl.DataFrame]], reading: Reading) -> tuple[str, pl.DataFrame]:
    """The first sheet with figures, or with two rows of two cells; so a cover note is passed over."""
    first = None
    for name, cells in sheets:
        rows = _rows(cells, _filled_positions(cells)[:ROWS_EXAMINED])
        if sum(n_filled(row) > 1 or any(map(FIGURE.fullmatch, row)) for row in rows) > 1:
            return name, cells
        first = first or (name, cells)
    if first is None:
        raise Refusal("invalid_table", f"`{reading.field}` has no visible sheet with a table.")
    return first


def _table(
    shown: pl.DataFrame, marks: SheetMarks, workbook: fastexcel.ExcelReader, sheet: str, reading: Reading
) -> Table:
    load = partial(workbook.load_sheet, sheet, header_row=None, skip_rows=0)
    numbers = load(dtypes="float").to_polars()
    cells = pl.DataFrame(map(_in_full, shown, numbers)).head(reading.last_row or shown.height)
    filled = _filled_positions(cells)
    header = _header(cells) if reading.header_row is None else reading.header_row - 1
    if header not in filled:
        raise Refusal("invalid_table", f"Row {header + 1} of `{reading.field}` is empty, so it is no header.")
    names, above, rows = _rows(cells, [header])[0], filled[filled < header], filled[filled > header]
    skipped = above[like_data(_rows(cells, above))].tolist() if reading.header_row is None else []
    cells = pl.DataFrame(_as_meant(column, marks, header) for column in cells)
    rows = np.union1d(rows, (now := _filled_positions(cells))[now > header])
    first_rows = _rows(cells, rows[:ROWS_EXAMINED])
    last = np.arange(max(header + 1, filled[-1] + 1 - ROWS_EXAMINED), filled[-1] + 1)
    if reading.last_row is None and (notes := find_notes(first_rows, _rows(cells, last), cells.width)) is not None:
        skipped, rows = skipped + rows[rows >= last[notes]].tolist(), rows[rows < last[notes]]
    total, kept_totals = find_total(cells[rows], POINT, reading)
    if total is not None:
        skipped, rows = [*skipped, int(rows[total])], np.delete(rows, total)
    body = cells[rows]
    decimals = _decimal_marks(body, lambda: load(dtypes="boolean").to_polars()[rows], reading)

    def column_at(at: int) -> Column | Unusable:
        column = body.to_series(at)
        if (failed := column.str.contains(FAILED_FORMULA) & ~column.is_in(list(reading.missing))).any():
            remedy = "Open the workbook in a spreadsheet program, mend any error, and save it."
            return Unusable(describe_cells(column, failed, f"where a formula has no value. {remedy}"))
        if 2 * column.str.contains(DURATION).sum() > column.count():
            return Text(column, categorical=True, fault=CLOCK_FAULT.format("Excel's h:mm"))
        return column_of_cells(names[at], column, decimals[at], reading)

    notices = tuple(margin_notices(reading, [row + 1 for row in skipped], kept_totals))
    if shared := [name for name, column in zip(names, cells, strict=True) if _merges_numbers(column, marks, header)]:
        message = (
            f"In `{reading.field}`, {quote_some(shared)} has a number in merged cells, which each of their rows was "
            "given. If it is their sum, unmerge the cells and give each row its share."
        )
        notices += (("merged_numbers", message),)
    return named_table(reading.field, names, len(rows), column_at, Source("xlsx", notices=notices))


def _decimal_marks(body: pl.DataFrame, as_booleans: Callable[[], pl.DataFrame], reading: Reading) -> list[DecimalMark]:
    """Each column's mark. A sheet's own numbers come with a point, but 2.106 typed as text may be 2106."""
    doubtful = [c.str.contains(THREE_DIGITS).any() and not c.str.contains(NOT_THREE_DIGITS).any() for c in body]
    if not any(doubtful):
        return [POINT] * body.width
    # Asked for booleans, the reader gives one for any number, and null for text.
    as_text = [column.filter(truths.is_null()).drop_nulls() for column, truths in zip(body, as_booleans(), strict=True)]
    mark = decimal_mark(reading, ".", (cell for column in as_text for cell in column.head(ROWS_EXAMINED)))

    def mark_of(column: pl.Series, text: pl.Series) -> DecimalMark:
        if text.str.contains(THREE_DIGITS).sum() < column.str.contains(THREE_DIGITS).sum():
            return POINT
        return mark if mark.settled else in_doubt(text)

    return [mark_of(*pair) if unsure else POINT for unsure, *pair in zip(doubtful, body, as_text, strict=True)]


def _as_meant(column: pl.Series, marks: SheetMarks, header: int) -> pl.Series:
    """A column with its merged cells filled down, and with a mark where a formula was never calculated."""
    if stale := [row for row in marks.uncalculated.get(int(column.name), ()) if header < row < len(column)]:
        column = column.clone().scatter(stale, NOT_CALCULATED)
    sources = np.arange(len(column))
    for top, bottom in marks.merged.get(int(column.name), ()):
        if top > header:
            sources[top : bottom + 1] = top
    return column.gather(sources)


def _merges_numbers(column: pl.Series, marks: SheetMarks, header: int) -> bool:
    tops = (top for top, bottom in marks.merged.get(int(column.name), ()) if header < top < min(bottom, len(column)))
    return any(FIGURE.fullmatch(column[top] or "") for top in tops)


def _filled_positions(cells: pl.DataFrame) -> Integers:
    return np.flatnonzero(cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy())


def _rows(cells: pl.DataFrame, positions: Integers | list[int]) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in cells[np.asarray(positions, dtype=np.int64)].rows()]


def _header(cells: pl.DataFrame) -> int:
    filled = _filled_positions(cells)[:ROWS_EXAMINED]
    return int(filled[find_header(_rows(cells, filled))]) if len(filled) else 0


def _names(cells: pl.DataFrame) -> list[str]:
    return _rows(cells, [_header(cells)])[0]


def _in_full(shown: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the reader rounds numbers and gives dates a time of day. Undo both."""
    rounded = (shown.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    text = shown.str.strip_suffix(" 00:00:00").str.normalize("NFC")
    return numbers.cast(pl.String).zip_with(rounded, text).alias(shown.name)
