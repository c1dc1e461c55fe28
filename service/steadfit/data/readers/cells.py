"""Decides what a column of written cells holds: numbers, booleans or text. Where that is unclear, it says why."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.data.readers.options import Reading
from steadfit.data.table import Column, Numbers, Text, Unusable
from steadfit.errors import quote
from steadfit.stats.arrays import Floats

# Among numbers or dates. A dash is not one of them, since it often means zero.
MISSING = ["NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null", ".", "..", "...", "\u2026", ":"]
# Among labels these may be labels, as NA is Namibia's code.
DOUBTFUL_LABELS = ["NA", "N/A", "n/a", "#N/A", "NULL"]
# Excel writes booleans in the user's language.
BOOLEANS = {"true": True, "false": False, "vrai": True, "faux": False, "wahr": True, "falsch": False}
# The typeset minus, and the wide forms of East Asian text.
OTHER_GLYPHS = {"\u2212": "-"} | {chr(ord(glyph) + 0xFEE0): glyph for glyph in "0123456789.,-+"}
CODE = r"^0[0-9][0-9.,]*$"
NUMBER = {mark: rf"^[-+]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$" for mark in ".,"}
WHOLE_OR_GROUPED = r"^[-+]?([0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})$"
# By decimal mark, what may part the thousands; then the number, with India's groups of two as well.
GROUP_MARK = {".": r"[,'\u2019\s]", ",": r"[.'\u2019\s]"}
GROUPED = {
    ".": rf"^[-+]?[1-9][0-9]{{0,2}}(({GROUP_MARK['.']}[0-9]{{3}})+|(,[0-9]{{2}})+,[0-9]{{3}})(\.[0-9]+)?$",
    ",": rf"^[-+]?[1-9][0-9]{{0,2}}({GROUP_MARK[',']}[0-9]{{3}})+(,[0-9]+)?$",
}
BRACKETED, TRAILING_MINUS = r"^\(([^-+]*)\)$", r"^([^-+]+)-$"
CURRENCY = r"\s?(\p{Sc})\s?"
LIKE_A_NUMBER = (
    r"^[-+(\u2212<>]?\p{Sc}?\s?[-+]?[.,]?[0-9]([0-9.,'\u2019\s]*[0-9])?([eE][-+]?[0-9]+)?\s?[%\p{Sc}]?[-)]?$"
)
FLAGGED = (
    r"^[-+]?[0-9][0-9.,\s]*(\s\p{L}{1,3}|[.,][0-9]+\p{L}{1,2}|\s?([*\u2020\u2021]+|[(\[]\w{1,3}[)\]]))$"
    r"|^([A-Z]{3}\s|[A-Z]{1,2}\p{Sc}\s?)-?[0-9][0-9.,'\s]*[.,][0-9]{2}$"  # or led by a currency's code
)
BAND = r"^([<>\u2264\u2265]=?\s?[0-9.,]+|[0-9.,]+\s?([-\u2013]\s?[0-9.,]+|\+))$"  # as <25, 25-29 and 30+
SUPPRESSED = r"^([(\[]\p{L}{1,3}[)\]]|[-*/xX\u2013\u2014]+)$"
STARTS_AS_NUMBER, CELLS_EXAMINED = re.compile(r"[-+]?[0-9]"), 8
# This many different numbers for each different word are measurements with gaps, however many the gaps.
NUMBERS_PER_WORD = 5
# Up to this many values such as "5 mg", with no plain number among them, are the levels of a factor.
MOST_FLAGGED_LEVELS = 8


@dataclass(frozen=True)
class DecimalMark:
    """A file's usual decimal mark, and whether its numbers or its sender have settled it."""

    usual: str
    settled: bool
    contested: bool = False  # its numbers show one mark and its separator implies the other, so 1.250 is ambiguous


def decimal_mark(reading: Reading, usual: str, cells: Iterable[str]) -> DecimalMark:
    """The mark that is given; else the only one that these cells show where it cannot part thousands."""
    if reading.decimal is not None:
        return DecimalMark(reading.decimal, settled=True)
    telling = [cell for cell in cells if not cell.isdigit() and not re.match(WHOLE_OR_GROUPED, cell)]
    forms = {mark: re.compile(f"{NUMBER[mark]}|{GROUPED[mark]}") for mark in ".,"}
    shown = [mark for mark in ".," if any(mark in cell and forms[mark].match(cell) for cell in telling)]
    return DecimalMark(shown[0], settled=True) if len(shown) == 1 else DecimalMark(usual, settled=False)


def in_doubt(cells: pl.Series) -> DecimalMark:
    """Unsettled, and not the mark that the cells use, so that `interpret` refuses 2.106 as ambiguous."""
    return DecimalMark("," if cells.str.contains(".", literal=True).any() else ".", settled=False)


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    """The text without its surrounding spaces, and null where nothing is left."""
    stripped = pl.col(pl.String).str.strip_chars()
    return cells.with_columns(pl.when(stripped != "").then(stripped))


def filled_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a value in some column."""
    if not all(column.has_nulls() for column in cells):
        return cells
    return cells.filter(pl.any_horizontal(pl.all().is_not_null()))


def column_of_cells(name: str, cells: pl.Series, mark: DecimalMark, reading: Reading) -> Column | Unusable:
    """A column from trimmed cells. One of labels also keeps a spelling that its numbers lose, such as 1.10."""
    cells = cells.set(cells.is_in(reading.missing), None) if reading.missing else cells
    if name.casefold() in reading.text_columns:
        return Text(cells, categorical=True)
    column = interpret(cells, mark, reading)
    if isinstance(column, Text):
        return replace(column, doubtful=cells.is_in(DOUBTFUL_LABELS).any())
    if name.casefold() not in reading.labels or (isinstance(column, Numbers) and column.boolean):
        return column
    if isinstance(column, Unusable):
        return Text(cells, fault=column.reason)
    values = pl.Series(column.values, nan_to_null=True)
    written = cells.set(values.is_null(), None)
    # Labels that differ in writing stay apart, and those too long for a float stay exact.
    lossless = written.n_unique() == values.n_unique() and (values.dtype.is_integer() or (values.abs() < 1e15).all())
    may_differ = not lossless or written.str.contains("[.,][0-9]*[1-9]0+$|[eE]").any()
    return replace(column, written=written) if may_differ else column


def interpret(cells: pl.Series, mark: DecimalMark, reading: Reading) -> Column | Unusable:
    """Numbers if every cell is one or is missing, booleans likewise, and otherwise text."""
    if cells.null_count() == len(cells):
        return Numbers(np.full(len(cells), np.nan))
    numeric = rf"(?i){LIKE_A_NUMBER}|{FLAGGED}|^({'|'.join(BOOLEANS)}|[\uff0b-\uff19]+)$"
    distinct = cells.unique()
    if not distinct.str.contains(numeric).any() or distinct.str.contains(CODE).any():
        return Text(cells)
    values = cells.set(cells.is_in(MISSING), None).str.replace_many(OTHER_GLYPHS)
    if mark.contested and values.str.contains(WHOLE_OR_GROUPED).all() and values.str.contains("[.,]").any():
        mark = in_doubt(values)
    if values.str.contains(NUMBER[mark.usual]).all():
        return _numbers(values, mark.usual)
    truths = values.str.to_lowercase().replace_strict(BOOLEANS, default=None, return_dtype=pl.Boolean)
    if truths.null_count() == values.null_count():
        return booleans(truths)
    amounts = _plain_amounts(values, reading)
    readable = {each: amounts.str.contains(f"{NUMBER[each]}|{GROUPED[each]}") for each in reading.decimal or ".,"}
    marks = [each for each, fits in readable.items() if fits.all()]
    if len(marks) == 1:
        return _numbers(amounts, marks[0])
    other = ".,".replace(mark.usual, "")
    if marks and (mark.settled or not amounts.str.contains(other, literal=True).any()):
        return _numbers(amounts, mark.usual)
    if marks:
        complaint = (
            f"where '{other}' may mark decimals or thousands. Give the decimal mark as {reading.option('decimal')}."
        )
        return Text(cells, fault=describe_cells(values, values.str.contains(other, literal=True), complaint))
    return Text(cells, fault=_why_not_numbers(values, max(readable.values(), key=pl.Series.sum), reading))


def with_flags(column: Text, reading: Reading) -> Text:
    """Mark a text column as faulty if it is really numbers with flags.

    JSON and Parquet call those text, yet they are no more a factor than in a CSV.
    """
    cells = column.values
    if column.fault or column.categorical or not any(map(STARTS_AS_NUMBER.match, cells.drop_nulls()[:CELLS_EXAMINED])):
        return column
    if not cells.str.contains(FLAGGED).any() or cells.str.contains(CODE).any():
        return column
    values = cells.set(cells.is_in(MISSING), None)
    return replace(column, fault=_why_not_numbers(values, values.str.contains(NUMBER["."]), reading))


def booleans(truths: pl.Series) -> Numbers:
    """A boolean column, held as floats if it has gaps."""
    return Numbers((truths.cast(pl.Float64) if truths.has_nulls() else truths).to_numpy(), boolean=True)


def finite(floats: Floats) -> Numbers | Unusable:
    """A column in which NaN is missing."""
    if (infinite := np.isinf(floats)).any():
        return Unusable(f"is infinite in row {infinite.argmax()}. Give a finite number, or leave the cell empty.")
    return Numbers(floats)


def describe_cells(values: pl.Series, faulty: pl.Series, complaint: str) -> str:
    """The first faulty cell and its row, to complete "Column x ..."."""
    rows = faulty.arg_true()
    others = f" (and {len(rows) - 1} more)" if len(rows) > 1 else ""
    return f"has {quote(values[rows[0]])} in row {rows[0]}{others}, {complaint}"


def _plain_amounts(values: pl.Series, reading: Reading) -> pl.Series:
    """Without a currency's sign, and with any minus in front. Several currencies are left to be refused."""
    money = values.str.extract(CURRENCY).drop_nulls().n_unique() == 1
    values = (values.str.replace(CURRENCY, "") if money else values).str.replace(TRAILING_MINUS, "-$1")
    # In accounts, brackets mean a loss; in official statistics, an unreliable figure.
    brackets = reading.brackets or ("negative" if money else None)
    return values.str.replace(BRACKETED, "-$1" if brackets == "negative" else "$1") if brackets else values


def _numbers(written: pl.Series, mark: str) -> Numbers | Unusable:
    values = written.str.replace_all(GROUP_MARK[mark], "").str.replace(",", ".", literal=True)
    floats = values.cast(pl.Float64)
    if (floats.abs() >= MAX_EXACT_INTEGER).any():
        integers = values.cast(pl.Int64, strict=False)
        if not integers.has_nulls():
            return Numbers(integers.to_numpy())
    return finite(floats.to_numpy())


def _why_not_numbers(values: pl.Series, readable: pl.Series, reading: Reading) -> str:
    """The fault in a column that is meant to hold numbers; nothing if it holds labels."""
    if values.str.contains(BAND).all():
        return ""
    numeric = readable | values.str.contains(LIKE_A_NUMBER)
    if numeric.any() or values.n_unique() > MOST_FLAGGED_LEVELS:
        numeric |= values.str.contains(FLAGGED)
    numbers, words = values.filter(numeric), values.filter(~numeric)
    few = len(numbers) < len(words) and numbers.n_unique() < NUMBERS_PER_WORD * words.n_unique()
    if few and not (len(numbers) and words.str.contains(SUPPRESSED).all()):
        return ""
    if len(words):
        remedy = f"Correct it, or if it marks a missing value, list it in {reading.option('missing')}."
        return describe_cells(
            values, ~numeric, f"among numbers. {remedy} If these are labels, write C() around the name."
        )
    if values.filter(~readable).str.contains(BRACKETED).all():
        complaint = f"where brackets may mean a negative number or a flag. Say which in {reading.option('brackets')}."
        return describe_cells(values, ~readable, complaint)
    remedy = "Put flags in a column of their own, and write one decimal mark, one currency and no percent sign."
    return describe_cells(values, ~readable, f"which is not a plain number. {remedy}")
