"""Rows of a sheet or a text file that are not data: titles, a total and notes. Each that might be is reported."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from steadfit.data.readers.cells import MISSING, DecimalMark, interpret
from steadfit.data.readers.header import TrimmedRow, n_filled
from steadfit.data.readers.options import Reading
from steadfit.data.table import Numbers
from steadfit.errors import quote_some

TOTAL_LABEL = (
    r"(?i)^((grand|sub|sous)[- ]?)?(total(s|e| g[eé]n[eé]ral| result)?|totaal|totaux|sum|somme|summe|ensemble|all"
    r"|(ins)?gesamt(summe|ergebnis)?|zusammen|average|mittelwert)\s?[:*\p{No}]?$"
)
TOTAL_ROUNDING = 0.01
LIKE_A_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*(e[-+]?\d+)?\w{0,2}\W?", re.IGNORECASE)
NOTE_START = re.compile(r"((foot)?notes?|sources?|quelle|fuente|fonte)\b|[*#\u2020\u00a9(\[]|.*:$|.{60}", re.IGNORECASE)


def find_notes(first_rows: Sequence[TrimmedRow], last_rows: Sequence[TrimmedRow], width: int) -> int | None:
    """Where the notes start among the last rows, which include empty ones; None if there are none.

    No row of the notes may pass for data, and the first must be set apart, or be a lone cell that is no label.
    """
    numeric = [at for at in range(width) if 2 * sum(_is_figure(row, at) for row in first_rows) > len(first_rows)]

    def is_data(row: TrimmedRow) -> bool:
        fits = (not row[at] or row[at] in MISSING or _is_figure(row, at) for at in numeric if at < len(row))
        return n_filled(row) >= min(width, 2) and all(fits)

    def starts_notes(at: int) -> bool:
        row = last_rows[at]
        if not n_filled(row) or (
            n_filled(row) == 1 and any(_is_figure(row, c) or row[c] in MISSING for c in range(len(row)))
        ):
            return False
        set_apart = at > 2 and not n_filled(last_rows[at - 1]) and all(map(n_filled, last_rows[:2]))
        lone = n_filled(row) == 1 and bool(row[0])
        return (lone and (len(row) < width or 0 in numeric or bool(NOTE_START.match(row[0])))) or set_apart

    end = max((at for at, row in enumerate(last_rows) if is_data(row)), default=None)
    return None if end is None else next(filter(starts_notes, range(end + 1, len(last_rows))), None)


def find_total(cells: pl.DataFrame, mark: DecimalMark, reading: Reading) -> tuple[int | None, list[int]]:
    """The last or first row, if it is labelled as a total and holds one; and other rows that may be totals."""
    labelled = [column.str.contains(TOTAL_LABEL).arg_true() for column in cells if column.dtype == pl.String]
    rows: list[int] = pl.concat(labelled).unique().sort().to_list() if labelled else []
    if reading.last_row is not None:
        return None, []
    for row in (cells.height - 1, 0):
        if row in rows and cells.height > 2 and any(_totals(column, row, mark, reading) for column in cells):
            return row, [other - (other > row) for other in rows if other != row]
    if cells.height - 1 not in rows and any(map(_ends_in_sum, cells)):
        rows.append(cells.height - 1)
    return None, rows


def margin_notices(reading: Reading, skipped: Sequence[int], kept_totals: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Warn of the file's lines (from 1) that were `skipped`, and of the table's rows that look like totals."""
    if skipped:
        lines = ", ".join(map(str, sorted(skipped)))
        yield (
            "rows_skipped",
            f"Lines {lines} of `{reading.field}` were skipped, as a total, notes or titles. If they are data, say "
            f"where the table lies with {reading.option('header_row')} and {reading.option('last_row')}.",
        )
    if kept_totals:
        yield (
            "possible_totals",
            f"Rows {quote_some(kept_totals)} of `{reading.field}` look like totals, by their label or by their numbers "
            "but not both, so they were read as data. Remove them if they are; if not, give "
            f"{reading.option('last_row')}.",
        )


def like_data(titles: Sequence[TrimmedRow]) -> list[int]:
    """The positions of the rows above a header that have a figure beside another cell, as few titles do."""
    filled = ((at, "|".join(row)) for at, row in enumerate(titles) if n_filled(row) > 1)
    return [at for at, text in filled if any(map(str.isdigit, re.split("[.,|]", text)))]


def _totals(cells: pl.Series, row: int, mark: DecimalMark, reading: Reading) -> bool:
    """Whether this row's number is the sum of the others or, as a last row's may be, their mean."""
    column = interpret(cells, mark, reading) if cells.dtype == pl.String else Numbers(cells.to_numpy())
    if not isinstance(column, Numbers) or not column.values[row] or column.boolean:
        return False
    others = np.delete(column.values, row).astype(np.float64)
    others = others[~np.isnan(others)]
    varies = row > 0 and len(others) > 2 and column.values[row] not in others
    summaries = [others.sum(), *([others.mean()] if varies else [])]
    return any(math.isclose(column.values[row], summary, rel_tol=TOTAL_ROUNDING) for summary in summaries)


def _ends_in_sum(cells: pl.Series) -> bool:
    """Whether the last number is the sum of several positive ones above it, as it rarely is by chance."""
    if cells.dtype == pl.String:
        if len(cells) < 4 or not LIKE_A_FIGURE.fullmatch((cells[-1] or "")[:40]):
            return False
        cells = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    above = cells[:-1]
    sums = len(above) > 2 and cells[-1] and math.isclose(cells[-1], above.sum(), rel_tol=1e-4)
    return bool(sums and (above > 0).sum() > 2 and (above >= 0).all())


def _is_figure(row: TrimmedRow, at: int) -> bool:
    return at < len(row) and len(row[at]) < 40 and LIKE_A_FIGURE.fullmatch(row[at]) is not None
