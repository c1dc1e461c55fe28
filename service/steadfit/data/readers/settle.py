"""The last step of reading, which is the same for every format: marks for missing values, flags and dates."""

from contextlib import suppress
from dataclasses import replace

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
    if isinstance(column, Numbers) and reading.missing and not (column.boolean or column.date):
        marks = []
        for mark in reading.missing:
            with suppress(ValueError):
                marks.append(float(mark.replace(",", ".")))
        if (marked := np.isin(column.values, marks)).any():
            return replace(column, values=np.where(marked, np.nan, column.values))
    return column
