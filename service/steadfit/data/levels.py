"""Columns as labels: their distinct levels, and each row's integer code."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from steadfit.data.table import Column, Numbers, Table, Text, take
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Integers, number_keys

Level = str | int | float
UNSEEN = -1
MAX_EXACT_INTEGER = 2**53
PADDED_NUMBER = re.compile(r"[0-9]+\.[0-9]*0")


def require_exact(column: Column, name: str, table: Table) -> None:
    """Refuse to take floats as labels where neighbouring integers share one float: levels would merge."""
    if isinstance(column, Text) or column.values.dtype.kind != "f":
        return
    if (rounded := np.abs(column.values) >= MAX_EXACT_INTEGER).any():
        table.refuse_rows(rounded, "inexact_label", name, "is too large a number to be an exact label. Send text.")


def require_spelling(column: Column, levels: Sequence[Level], name: str, table: Table) -> None:
    """Refuse a number that may have been a level such as "10.10" before its zero was lost."""
    if isinstance(column, Text) or column.date:
        return
    for level in levels:
        padded = isinstance(level, str) and PADDED_NUMBER.fullmatch(level)
        if padded and (alike := column.values == float(level)).any():
            remedy = f"Send it as text, or list the column in `read.{table.field}.text`."
            table.refuse_rows(
                alike, "inexact_label", name, f"is a number, which may be the level {quote(level)}. {remedy}"
            )


def levels_of(column: Column) -> tuple[Level, ...]:
    """The distinct values of a complete column: numbers by value, text by code point."""
    if isinstance(column := _shown(column), Text):
        return tuple(column.values.unique().sort().to_list())
    return tuple(values_of(Numbers(_distinct(column.values)[1])))


def codes_of(column: Column, levels: Sequence[Level]) -> Integers:
    """Each row's position in `levels`, or UNSEEN. The number 7 and the text "7" are the same level."""
    if isinstance(column, Numbers) and column.date and column.written is not None:
        # A stored model of format 1 spells the levels of a date as its file did.
        by_date = codes_of(_shown(column), levels)
        unseen = by_date == UNSEEN
        return np.where(unseen, codes_of(Text(column.written), levels), by_date) if unseen.any() else by_date
    labels = [str(level) for level in levels]
    if isinstance(column := _shown(column), Text):
        codes = column.values.cast(pl.Enum(labels), strict=False).to_physical()
        return codes.cast(pl.Int32).fill_null(UNSEEN).to_numpy()
    position = {label: index for index, label in enumerate(labels)}
    at, present = _distinct(column.values)
    translation = [position.get(str(level), UNSEEN) for level in values_of(Numbers(present))]
    return np.array(translation, dtype=np.int32)[at]


def numbered(table: Table, name: str) -> tuple[Integers, int]:
    """Each row's level as a number from 0 without gaps, and how many there are. Faster than naming the levels."""
    column = table.labels(name)
    require_exact(column, name, table)
    if isinstance(column, Numbers):
        codes, present = _distinct(column.values)
        return codes, len(present)
    levels = column.values.unique(maintain_order=True)
    return column.values.cast(pl.Enum(levels)).to_physical().to_numpy(), len(levels)


def cluster_codes(table: Table, name: str) -> Integers:
    """Each row's cluster, numbered from 0 without gaps."""
    codes, n_clusters = numbered(table, name)
    if n_clusters < 2:
        raise Refusal(
            "single_level", f"{table.describe(name)} has one value, and `cluster` needs at least two.", field="cluster"
        )
    return codes.astype(np.intp, copy=False)


def values_of(column: Column) -> list[Level]:
    """Each row's level."""
    if isinstance(column := _shown(column), Text):
        return column.values.to_list()
    values: list[Any] = column.values.tolist()
    return values if column.values.dtype.kind == "i" else list(map(_plain, values))


def level_at(column: Column, row: int) -> Level:
    """One row's level."""
    return values_of(take(column, slice(row, row + 1)))[0]


def _distinct(values: NDArray[Any]) -> tuple[Integers, NDArray[Any]]:
    """Each value's position among the sorted distinct ones, and those. Small whole numbers need no sorting."""
    if len(values) and 0 <= values.min() <= values.max() < 4 * len(values):
        keys = values.astype(np.intp, copy=False)
        if values.dtype.kind != "f" or (keys == values).all():
            return number_keys(keys, int(keys.max()) + 1)
    present, codes = np.unique(values, return_inverse=True)
    return codes, present


def _shown(column: Column) -> Column:
    """Dates as their ISO text, and any other column as it is."""
    if isinstance(column, Text) or not column.date:
        return column
    moments = pl.Series(np.round(column.values * 86_400_000), nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("ms"))
    return Text(moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00"))


def _plain(number: float) -> int | float:
    """6.0 and true as 6 and 1, so that a level has one spelling."""
    return int(number) if abs(number) <= MAX_EXACT_INTEGER and number == int(number) else number


def spelt(level: object) -> str:
    """A level as text, with true and false as JSON has them."""
    return str(level).lower() if isinstance(level, bool) else str(level)
