"""The last step of reading, which is the same for every format: marks for missing values, flags and dates."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from steadfit.data.readers.cells import with_flags
from steadfit.data.readers.dates import with_dates
from steadfit.data.readers.options import Reading
from steadfit.data.table import Column, Numbers, Table, Text, Unusable


def settled(table: Table, reading: Reading) -> Table:
    """The table as a formula reads it."""
    reading.require_applicable(table.source.kind)
    for name in reading.text or ():
        table.require(name)
    return replace(table, columns={name: _settled(column, reading) for name, column in table.columns.items()})


def _settled(column: Column | Unusable, reading: Reading) -> Column | Unusable:
    if isinstance(column, Text):
        if reading.missing:
            column = replace(column, values=column.values.set(column.values.is_in(reading.missing), None))
        dated = with_dates(column, reading)
        return with_flags(dated, reading) if isinstance(dated, Text) else dated
    if isinstance(column, Numbers) and reading.missing and not column.boolean:
        marks = [value for mark in reading.missing for value in _values_of(mark, date=column.date)]
        if (marked := np.isin(column.values, marks)).any():
            return replace(column, values=np.where(marked, np.nan, column.values))
    return column


def _values_of(mark: str, *, date: bool) -> list[float]:
    """What a typed column may hold for a mark. Stata, by default, rounds -99.9 to 32 bits."""
    with suppress(ValueError):
        if date:
            return [(datetime.fromisoformat(mark).date() - datetime(1970, 1, 1).date()).days]
        number = float(mark.replace(",", "."))
        return [number] if number.is_integer() else [number, float(np.float32(number))]
    return []
