"""The kinds of column in a table, and the choice of rows for a long one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from steadfit.data.levels import spelt
from steadfit.reports import wording
from steadfit.reports.sections import ReportColumn
from steadfit.stats.arrays import Floats, Integers

LONGEST_LABEL = 200
Figures = Iterable[float | None]


def labels(name: str, values: Iterable[object]) -> ReportColumn:
    """Text, shortened if it is long."""
    cells = (wording.MISSING if value is None or value != value else spelt(value) for value in values)
    return ReportColumn(name, [wording.shorten(cell, LONGEST_LABEL) for cell in cells], numeric=False)


def flags(name: str, values: Iterable[bool]) -> ReportColumn:
    """The word yes, or nothing."""
    return labels(name, ("yes" if value else "" for value in values))


def counts(name: str, values: Iterable[int | None]) -> ReportColumn:
    """Whole numbers."""
    return ReportColumn(name, ["" if value is None else f"{value:,}" for value in values])


def numbers(name: str, values: Figures) -> ReportColumn:
    """A column of values in different units, such as coefficients."""
    return ReportColumn(name, wording.aligned(values))


def separate(name: str, values: Figures) -> ReportColumn:
    """A column of values so unlike that each is rounded by itself."""
    return ReportColumn(name, list(map(wording.number, values)))


def inputs(name: str, values: Floats) -> ReportColumn:
    """A column of a predictor's values, with the digits that tell close ones apart, and no separator in a year."""
    known = np.unique(values[np.isfinite(values)])
    spread = np.abs(known).max() / np.diff(known).min() if len(known) > 1 else 1.0
    digits = int(np.clip(np.ceil(np.log10(spread)) + 2, 6, 15))
    return ReportColumn(name, [wording.plain(value, digits) for value in values.tolist()])


def amounts(name: str, values: Figures) -> ReportColumn:
    """A column of values in one unit, such as totals."""
    return ReportColumn(name, wording.aligned(values, extra_decimals=0))


def rounded(name: str, values: Figures, decimals: int = 2) -> ReportColumn:
    """A column of values whose scale is known, such as t statistics."""
    return ReportColumn(name, [wording.fixed(value, decimals) for value in values])


def estimates(errors: Figures, named: Mapping[str, Figures]) -> list[ReportColumn]:
    """Columns in one unit, rounded alike: to three digits of the smallest standard error."""
    needs = wording.decimals_for(errors, 3)
    if not needs or min(needs) > wording.MOST_DECIMALS:
        return [numbers(name, values) for name, values in named.items()]
    return [rounded(name, values, min(max(needs), min(needs) + 2)) for name, values in named.items()]


def percents(name: str, fractions: Figures) -> ReportColumn:
    """Fractions, as percentages."""
    return ReportColumn(name, list(map(wording.percent, fractions)))


def p_values(values: Sequence[float | None]) -> list[ReportColumn]:
    """The p-values, and a second column of their stars."""
    return [ReportColumn("p-value", list(map(wording.p_value, values))), labels("", map(wording.stars, values))]


def each(records: Iterable[object], field: str) -> list[Any]:
    """One field of every record."""
    return [getattr(record, field) for record in records]


def largest(values: ArrayLike, most: int) -> Integers:
    """The positions of the values of greatest size, in falling order. Nulls come last."""
    keys = -np.nan_to_num(np.abs(np.asarray(values, dtype=float)), nan=-1)
    chosen = np.sort(np.argpartition(keys, most)[:most]) if len(keys) > most else np.arange(len(keys))
    return chosen[np.argsort(keys[chosen], kind="stable")]


def cut_note(shown: int, total: int, which: str) -> str:
    """What to say under a table that shows only some rows."""
    return f"Showing {shown:,} of {total:,}: {which}. The {wording.ELSEWHERE}." if shown < total else ""


def notes(*sentences: str) -> str:
    """Join the sentences that are not empty, as one note under a table."""
    return " ".join(filter(None, sentences))
