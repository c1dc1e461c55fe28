"""A response's tables as CSV, Parquet or xlsx, with every row and digit."""

import io
from collections.abc import Sequence

import polars as pl
import xlsxwriter

from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.errors import Refusal, quote
from steadfit.wire.tables import SUMMARY, tables_of
from steadfit_schemas.common import Response

# A spreadsheet takes a CSV cell that starts like this for a formula, unless it is just a number.
FORMULA_START, JUST_A_NUMBER = r"^\s*[-=+@]|^[\t\r]", r"^[-+][0-9]+(\.[0-9]+)?$"
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self)


def as_file(response: Response, format: str, table: str | None, defaults: Sequence[str]) -> bytes:
    """The table that is named, or the first of `defaults` that the response has. A workbook has them all."""
    tables, file = tables_of(response), io.BytesIO()
    if table is not None and table not in tables:
        raise Refusal("invalid_request", f"This reply has no `table` {quote(table)}. It has {', '.join(tables)}.")
    name = table or next((name for name in defaults if name in tables and tables[name].height), SUMMARY)
    if format == "csv":
        _for_spreadsheets(tables[name]).write_csv(file)
    elif format == "parquet":
        tables[name].write_parquet(file, compression="uncompressed")  # full-length floats hardly compress
    else:
        with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
            others = ["warnings"] if table else [other for other in tables if other != "warnings"] + ["warnings"]
            for each in dict.fromkeys([name, *others]):
                _add_sheet(workbook, each, tables[each])
    return file.getvalue()


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe before a cell or a heading keeps it as text."""

    def as_text(cells: pl.Series) -> pl.Series:
        return ("'" + cells).zip_with(cells.str.contains(FORMULA_START) & ~cells.str.contains(JUST_A_NUMBER), cells)

    columns = (as_text(column) if column.dtype == pl.String else column for column in table)
    return pl.DataFrame(dict(zip(as_text(pl.Series(table.columns, dtype=pl.String)), columns, strict=True)))


def _add_sheet(workbook: xlsxwriter.Workbook, name: str, table: pl.DataFrame) -> None:
    texts = (column for column in table if column.dtype == pl.String and len(column))
    longest = max((column.str.len_chars().sort()[-1] or 0 for column in texts), default=0)
    if table.height >= SHEET_ROWS or table.width > SHEET_COLUMNS or longest > CELL_CHARACTERS:
        detail = f"The table {name} has more rows, columns or text than a sheet can hold. Ask for csv or parquet."
        raise Refusal("reply_too_large", detail, 413)
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    for at, column in enumerate(table):
        sheet.set_column(at, at, min(max(len(column.name) + 2, 12), 40))
        sheet.write_string(0, at, column.name)
        for row, value in enumerate(column.to_list(), 1):
            if isinstance(value, bool):
                sheet.write_boolean(row, at, value)
            elif isinstance(value, float) or (isinstance(value, int) and abs(value) <= MAX_EXACT_INTEGER):
                sheet.write_number(row, at, _Exact(value))
            elif value is not None:
                sheet.write_string(row, at, str(value))
