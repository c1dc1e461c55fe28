"""Decides what a column of written cells holds: numbers, booleans or text. Where that is unclear, it says why."""

import math
import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.data.table import Column, Numbers, Text, Unusable
from steadfit.errors import quote

MISSING = ["NA", "NaN", "nan"]
# Excel writes booleans in the user's language.
BOOLEANS = {"true": True, "false": False, "vrai": True, "faux": False, "wahr": True, "falsch": False}
MINUS_SIGN = "\u2212"
CODE = r"^0[0-9][0-9.,]*$"
NUMBER = {mark: rf"^[-+]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$" for mark in ".,"}
WHOLE_OR_GROUPED = r"^[-+]?([0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})$"
FORMATTED_NUMBER = (
    r"^[-+(]?[$€£]?\s?[-+]?([0-9]{1,3}([.,'\u2019\s][0-9]{2,3})*[.,'\u2019\s][0-9]{3}|[0-9]*[.,]?[0-9]+)"
    r"([.,][0-9]+)?([eE][-+]?[0-9]+)?\s?[%$€£]?[-)]?$"
)
NUMBER_OR_BOOLEAN = rf"(?i){FORMATTED_NUMBER}|^[-+{MINUS_SIGN}]?[0-9.,]+$|^{MINUS_SIGN}|^({'|'.join(BOOLEANS)})$"
# This many different numbers for each different word are measurements with gaps, however many the gaps.
NUMBERS_PER_WORD = 5
TOTAL_LABEL = re.compile(r"(grand )?(tota|sum|somm|ensemble|(ins)?gesamt)", re.IGNORECASE)
TOTAL_ROUNDING = 1e-3


def shows_decimal_mark(cells: Iterable[str], mark: str) -> bool:
    """Whether some cell is a number in which `mark` cannot separate thousands."""
    return any(mark in cell and re.match(NUMBER[mark], cell) and not re.match(WHOLE_OR_GROUPED, cell) for cell in cells)


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    """The text without its surrounding spaces, and null where nothing is left."""
    stripped = pl.col(pl.String).str.strip_chars()
    return cells.with_columns(pl.when(stripped != "").then(stripped))


def filled_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a value in some column."""
    if not all(column.has_nulls() for column in cells):
        return cells
    return cells.filter(pl.any_horizontal(pl.all().is_not_null()))


def without_total_row(cells: pl.DataFrame) -> pl.DataFrame:
    """Less a last row that is labelled as a total and does hold one. In a frame it would double the population."""
    last = cells.row(-1) if cells.height > 2 else ()
    if not any(isinstance(cell, str) and TOTAL_LABEL.match(cell) for cell in last):
        return cells
    as_numbers = pl.col(pl.String).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    for column in cells.with_columns(as_numbers):
        if column[-1] and math.isclose(column[-1], float(column[:-1].sum()), rel_tol=TOTAL_ROUNDING):
            return cells[:-1]
    return cells


def interpret(cells: pl.Series, decimal_marks: str) -> Column | Unusable:
    """A column from trimmed cells. Of `decimal_marks`, the first is the file's own; another needs proof."""
    if cells.null_count() == len(cells):
        return Numbers(np.full(len(cells), np.nan))
    if not cells.str.contains(NUMBER_OR_BOOLEAN).any() or cells.str.contains(CODE).any():
        return Text(cells)
    values = cells.set(cells.is_in(MISSING), None).str.replace(MINUS_SIGN, "-", literal=True)
    for mark in decimal_marks:
        if values.str.contains(NUMBER[mark]).all():
            if mark != decimal_marks[0] and values.str.contains(WHOLE_OR_GROUPED).all():
                return _faulty(
                    values,
                    values.str.contains(mark, literal=True),
                    f"where '{mark}' may mark decimals or thousands. "
                    f"Write decimals with '{decimal_marks[0]}', and no thousands separator.",
                )
            return _numbers(values.str.replace(",", ".", literal=True))
    truths = values.str.to_lowercase().replace_strict(BOOLEANS, default=None, return_dtype=pl.Boolean)
    if truths.null_count() == values.null_count():
        return booleans(truths)
    return _why_not_numbers(values, decimal_marks) or Text(cells)


def booleans(truths: pl.Series) -> Numbers:
    """A boolean column, held as floats if it has gaps."""
    return Numbers((truths.cast(pl.Float64) if truths.has_nulls() else truths).to_numpy(), boolean=True)


def finite(values: pl.Series) -> Numbers | Unusable:
    """Floats, with null and NaN both missing."""
    floats = values.cast(pl.Float64).to_numpy()
    if (infinite := np.isinf(floats)).any():
        return Unusable(f"is infinite in row {infinite.argmax()}. Give a finite number, or leave the cell empty.")
    return Numbers(floats)


def _numbers(values: pl.Series) -> Numbers | Unusable:
    floats = values.cast(pl.Float64)
    if (floats.abs() >= MAX_EXACT_INTEGER).any():
        integers = values.cast(pl.Int64, strict=False)
        if not integers.has_nulls():
            return Numbers(integers.to_numpy())
    return finite(floats)


def _why_not_numbers(values: pl.Series, decimal_marks: str) -> Unusable | None:
    """The fault in a column that is meant to hold numbers; None if it holds labels."""
    plain = max((values.str.contains(NUMBER[mark]) for mark in decimal_marks), key=pl.Series.sum)
    numeric = plain | values.str.contains(FORMATTED_NUMBER)
    numbers, words = values.filter(numeric), values.filter(~numeric)
    if len(numbers) < len(words) and numbers.n_unique() < NUMBERS_PER_WORD * words.n_unique():
        return None
    if len(words):
        remedy = "Correct it, or mark a missing value with NA or an empty cell. If these are labels, add a letter."
        return _faulty(values, ~numeric, f"among numbers. {remedy}")
    remedy = f"Write decimals with '{decimal_marks[0]}', and no thousands separator, currency or percent sign."
    return _faulty(values, ~plain, f"which is not a plain number. {remedy}")


def _faulty(values: pl.Series, faulty: pl.Series, complaint: str) -> Unusable:
    rows = faulty.arg_true()
    others = f" (and {len(rows) - 1} more)" if len(rows) > 1 else ""
    return Unusable(f"has {quote(values[rows[0]])} in row {rows[0]}{others}, {complaint}")
