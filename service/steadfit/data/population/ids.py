"""Unit ids: each appears once, and the sample's are matched to a frame's."""

import numpy as np
import polars as pl

from steadfit.data.levels import require_exact, values_of
from steadfit.data.table import Table, Text
from steadfit.errors import quote
from steadfit.stats.arrays import Booleans


def unique_ids(table: Table, name: str) -> pl.Series:
    """A column of ids. One that repeats is refused."""
    ids = _ids(table, name)
    # Sorted hashes show that all differ in a fraction of the memory that a hash table takes.
    hashes = ids.hash().to_numpy(writable=True)
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any() and (repeats := ~ids.is_first_distinct().to_numpy()).any():
        complaint = f"repeats the id {quote(ids[int(repeats.argmax())])}. Each unit must appear once."
        table.refuse_rows(repeats, "duplicate_id", name, complaint)
    return ids


def sampled_rows(sample: Table, frame: Table, name: str) -> Booleans:
    """Which rows of a frame are sampled units. A whole population must have them all, the rest none."""
    own, theirs = unique_ids(sample, name), unique_ids(frame, name)
    if own.dtype != theirs.dtype:
        own, theirs = own.cast(pl.String), theirs.cast(pl.String)
    matches = theirs.is_in(own.implode())
    found = own.is_in(theirs.filter(matches).implode()).to_numpy()
    if frame.field == "nonsampled" and found.any():
        complaint = (
            f"has the id {quote(own[int(found.argmax())])}, which is also in `nonsampled`. "
            "Send a frame that includes the sample as `population`."
        )
        sample.refuse_rows(found, "sampled_in_nonsampled", name, complaint)
    if frame.field == "population" and not found.all():
        complaint = (
            f"has the id {quote(own[int(found.argmin())])}, which `population` lacks. "
            "Spell ids alike in both, and send a frame without the sample as `nonsampled`."
        )
        sample.refuse_rows(~found, "id_not_in_population", name, complaint)
    return matches.to_numpy()


def _ids(table: Table, name: str) -> pl.Series:
    column = table.labels(name)
    if isinstance(column, Text):
        return column.values
    if column.date:
        return pl.Series(values_of(column), dtype=pl.String)
    values = column.values
    if values.dtype.kind == "f":
        require_exact(column, name, table)
        if (values != np.round(values)).any():
            return pl.Series(values).cast(pl.String).str.strip_suffix(".0")
    return pl.Series(values.astype(np.int64, copy=False))
