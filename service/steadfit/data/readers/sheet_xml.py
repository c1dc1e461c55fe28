"""What a workbook's XML holds that its reader does not tell: its size, merged cells and formulas without values."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath
from xml.etree import ElementTree

import fastexcel
import polars as pl

from steadfit.data.readers.options import Reading
from steadfit.data.readers.sizes import FREE_CELLS, require_bytes, require_cells
from steadfit.errors import Refusal

PLACE = r"""\s(?:[^>]*\s)?r=["']([A-Za-z]+)([0-9]+)["']"""
# The opening tag of a cell that has content.
CELL_TAG = rf"<(?:\w+:)?c{PLACE}(?:[^>]*[^/>])?>"
# A cell with a formula: its place, its other attributes and its saved value.
FORMULA = rf"<(?:\w+:)?c{PLACE}([^>]*)>\s*<(?:\w+:)?f(?:[^>]*/>|[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v[^>/]*>([^<]*))?"
MERGED = r"""<(?:\w+:)?mergeCell\s+ref=["']([A-Za-z]+)([0-9]+):[A-Za-z]+([0-9]+)"""
ERROR_TYPE = re.compile(rb"""(<(?:\w+:)?c\s[^<>]*?\bt=["'])e(?=["'])""")
MAX_AREA_PER_CELL = 20


@dataclass(frozen=True)
class SheetMarks:
    """By column, with columns and rows counted from 0."""

    merged: dict[int, list[tuple[int, int]]]  # the first and last rows of each merged range that starts there
    uncalculated: dict[int, list[int]]


def open_workbook(data: bytes, reading: Reading) -> tuple[fastexcel.ExcelReader, dict[str, SheetMarks]]:
    """The workbook, once it is known to be within the limits, and the marks of each worksheet by name."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_bytes(f"`{reading.field}`", sum(member.file_size for member in archive.infolist()), reading.limits)
        # A member that understates its size fails its checksum here, having cost no more than it stated.
        members = {member.filename: archive.open(member).read(member.file_size + 1) for member in archive.infolist()}
    if "xl/workbook.xml" not in members:
        detail = f"`{reading.field}` is a zip archive, ods or xlsb, and not xlsx. Unpack it, or save it as xlsx or CSV."
        raise Refusal("unsupported_media_type", detail, 415)
    sheets = {PurePosixPath(path).name: text for path, text in members.items() if b"sheetData" in text}
    book, links = (
        ElementTree.fromstring(members[f"xl/{name}"]) for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    # Libraries that cannot calculate save a zero for each formula, and ask the next program to calculate them all.
    stale = any(part.get("fullCalcOnLoad") in ("1", "true") for part in book.iterfind("{*}calcPr"))
    for text in sheets.values():
        _require_extent(text.decode(), reading)
    marks = {
        sheet.attrib["name"]: _marks(sheets[files[link]].decode(), stale=stale)
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and files.get(link) in sheets
    }
    if any(b't="e"' in text or b"t='e'" in text for text in sheets.values()):
        # The reader drops the errors that it knows, and fails on newer ones such as #SPILL!. As text, all come through.
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
            for path, text in members.items():
                archive.writestr(path, ERROR_TYPE.sub(rb"\1str", text) if b"sheetData" in text else text)
        data = copy.getvalue()
    return fastexcel.read_excel(data), marks


def _marks(sheet: str, *, stale: bool) -> SheetMarks:
    merged, formulas = defaultdict(list), defaultdict(list)
    for letters, top, bottom in _matches(sheet, MERGED).iter_rows() if "mergeCell" in sheet else ():
        merged[_column_number(letters) - 1].append((int(top) - 1, int(bottom) - 1))
    for letters, row, attributes, value in _matches(sheet, FORMULA).iter_rows():
        # A formula may well give empty text.
        formulas[_column_number(letters) - 1].append((int(row) - 1, value or ("text" if "str" in attributes else "")))
    uncalculated = {}
    for column, cells in formulas.items():
        all_zero = stale and all(value in ("", "0") for _, value in cells)
        uncalculated[column] = [row for row, value in cells if all_zero or not value]
    return SheetMarks(merged, uncalculated)


def _require_extent(sheet: str, reading: Reading) -> None:
    """The reader allocates the whole rectangle around a sheet's cells, and aborts the process if it cannot."""
    tags = _matches(sheet, CELL_TAG)
    if tags.is_empty():
        return
    letters, digits = tags
    last_column = max(letters.unique().str.to_uppercase(), key=lambda name: (len(name), name))
    width, last_row = _column_number(last_column), digits.cast(pl.Int64).sort()[-1]
    if width * last_row > max(FREE_CELLS, MAX_AREA_PER_CELL * len(tags)):
        raise Refusal(
            "table_too_sparse",
            f"A sheet of `{reading.field}` reaches to column {last_column[:9]} and row {last_row}, but is nearly "
            "empty. Delete the stray cells far from the table.",
            413,
        )
    require_cells(reading.field, width * (last_row - 1), reading.limits)


def _matches(sheet: str, pattern: str) -> pl.DataFrame:
    """A row for each match, and a column for each group. Polars' engine takes linear time on any text."""
    found: pl.Series = pl.Series([sheet]).str.extract_all(pattern)[0]
    return found.str.extract_groups(pattern).struct.unnest()


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1][:9]))
