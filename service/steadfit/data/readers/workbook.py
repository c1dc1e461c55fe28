"""The first sheet of an xlsx workbook."""

import io
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace

import fastexcel
import polars as pl

from steadfit.data.readers.cells import filled_rows, interpret, trimmed, without_total_row
from steadfit.data.readers.header import ROWS_EXAMINED, find_header, named_table
from steadfit.data.readers.sizes import FREE_CELLS, require_bytes, require_cells
from steadfit.data.table import Column, Table, Text, Unusable
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits

# The opening tag of a cell that has content.
CELL_TAG = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["']([A-Za-z]+)([0-9]+)["'](?:[^>]*[^/>])?>"""
MAX_AREA_PER_CELL = 20


def read_workbook(field: str, data: bytes, labels: Collection[str], limits: Limits) -> Table:
    """A table from the first visible sheet that has one."""
    _require_size(field, data, limits)
    workbook = fastexcel.read_excel(data)
    sheet_name, cells = _first_sheet(field, workbook, limits)
    rows = [[cell or "" for cell in row] for row in cells.head(ROWS_EXAMINED).rows()]
    at = find_header(rows)
    names, body = rows[at], without_total_row(cells.slice(at + 1))

    def column_at(position: int) -> Column | Unusable:
        column = body.to_series(position)
        return Text(column) if names[position] in labels else interpret(column, ".,")

    origin = f"Only the sheet {quote(sheet_name)} was read: put the table's sheet first."
    table = named_table(field, names, body.height, column_at)
    return replace(table, origin=origin) if len(workbook.sheet_names) > 1 else table


def _require_size(field: str, data: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_bytes(f"`{field}`", sum(member.file_size for member in archive.infolist()), limits)
        for member in archive.infolist():
            # A member that understates its size fails its checksum here, having cost no more than it stated.
            with archive.open(member) as stream:
                content = stream.read(member.file_size + 1)
            if b"sheetData" in content:
                _require_extent(field, content.decode(), limits)


def _require_extent(field: str, sheet: str, limits: Limits) -> None:
    """The reader allocates the whole rectangle around a sheet's cells, and aborts the process if it cannot."""
    tags = pl.Series([sheet]).str.extract_all(CELL_TAG)[0]
    if tags.is_empty():
        return
    letters, digits = tags.str.extract_groups(CELL_TAG).struct.unnest()
    last_column = max(letters.unique().str.to_uppercase(), key=lambda name: (len(name), name))
    last_row = digits.cast(pl.Int64).sort()[-1]
    width = sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(last_column[::-1][:9]))
    if width * last_row > max(FREE_CELLS, MAX_AREA_PER_CELL * len(tags)):
        raise Refusal(
            "table_too_sparse",
            f"A sheet of `{field}` reaches to column {last_column[:9]} and row {last_row}, but is nearly empty. "
            "Delete the stray cells far from the table.",
            413,
        )
    require_cells(field, width * (last_row - 1), limits)


def _first_sheet(field: str, workbook: fastexcel.ExcelReader, limits: Limits) -> tuple[str, pl.DataFrame]:
    """The name and filled rows of the first visible sheet that has any, as text."""
    for name in workbook.sheet_names:
        sheet = workbook.load_sheet(name, header_row=None, dtypes="string")
        require_cells(field, sheet.width * (sheet.height - 1), limits)
        if sheet.visible == "visible" and sheet.height:
            numbers = workbook.load_sheet(name, header_row=None, dtypes="float").to_polars()
            cells = filled_rows(trimmed(pl.DataFrame(map(_in_full, _as_shown(sheet), numbers))))
            if cells.height:
                return name, cells
    raise Refusal("invalid_table", f"`{field}` has no visible sheet with a table. Put it on the first sheet.")


def _as_shown(sheet: fastexcel.ExcelSheet) -> list[pl.Series]:
    """The columns with their failed formulas, such as #DIV/0!, which would otherwise pass for empty cells."""
    batch, failures = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    words: dict[int, dict[int, str]] = {}
    for failure in failures.errors if failures else []:
        row, column = failure.offset_position
        words.setdefault(column, {})[row] = "#" + re.findall(r"\w+", failure.detail)[-1]
    for column, at_rows in words.items():
        columns[column].scatter(list(at_rows), list(at_rows.values()))
    return columns


def _in_full(shown: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, the reader rounds numbers and gives dates a time of day. Undo both."""
    rounded = (shown.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, shown.str.strip_suffix(" 00:00:00").str.normalize("NFC"))
