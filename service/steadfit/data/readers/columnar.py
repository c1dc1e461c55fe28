"""Parquet and Arrow IPC, whose columns state their types.

PyArrow reads them, because it checks what a file claims; Polars trusts it, and a corrupt one can abort the process.
"""

import base64
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.data.readers.cells import booleans, finite
from steadfit.data.readers.header import named_table
from steadfit.data.readers.options import Reading
from steadfit.data.readers.sizes import require_bytes, require_cells
from steadfit.data.table import Column, Numbers, Source, Table, Text, Unusable
from steadfit.errors import Refusal, quote, quote_some

UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
SCALAR_TESTS = ("integer", "floating", "decimal", "boolean", "null", "string", "large_string", "string_view")


def read_parquet(data: memoryview, reading: Reading) -> Table:
    """A table from Parquet. Its stated size is checked before anything is unpacked."""
    field, metadata = reading.field, pq.read_metadata(pa.BufferReader(data))
    groups, width = [metadata.row_group(at) for at in range(metadata.num_row_groups)], metadata.num_columns
    require_cells(field, max(metadata.num_rows, sum(group.num_rows for group in groups)) * width, reading.limits)
    require_bytes(f"`{field}`", sum(group.total_byte_size for group in groups), reading.limits)
    # As a dictionary, a long text that every row repeats is held once. Delta-encoded text cannot be read so.
    delta = {
        at for group in groups for at in range(width) if any("_BYTE_ARRAY" in e for e in group.column(at).encodings)
    }
    options = {"read_dictionary": set(range(width)) - delta, "page_checksum_verification": True}
    file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, **options)
    schema = metadata.schema.to_arrow_schema()
    scalars = [column.name for column in schema if _is_scalar(column.type)]
    try:
        table = file.read(scalars, use_threads=False)
    except OSError as error:
        if "CRC" not in str(error):
            raise
        raise _corrupt(file, scalars, field) from None
    # Parquet has no categories. Arrow's writers keep the columns' true types beside it.
    if stored := (metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
    return _table(schema, table, "Parquet", reading)


def read_arrow(data: memoryview, reading: Reading) -> Table:
    """A table from Arrow IPC, as a file or a stream."""
    open_reader = pa.ipc.open_file if bytes(data[:6]) == b"ARROW1" else pa.ipc.open_stream
    table = open_reader(pa.py_buffer(data), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    require_cells(reading.field, table.num_rows * table.num_columns, reading.limits)
    require_bytes(f"`{reading.field}`", table.nbytes, reading.limits)
    return _table(table.schema, table, "Arrow", reading)


def typed_column(*chunks: pa.Array) -> Column | Unusable:
    """A column from arrays of one type. Moments become ISO text, which is then read as in every other format."""
    if not _is_scalar(kind := chunks[0].type):
        return _unusable(kind)
    if pa.types.is_date32(kind):
        return Numbers(pl.Series(pa.chunked_array(chunks)).to_physical().cast(pl.Float64).to_numpy(), date=True)
    if pa.types.is_floating(kind):  # NumPy's memory is the cheapest to fill, and one copy lets the file go
        return finite(np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in chunks], dtype=np.float64))
    values = pl.concat(map(_series, chunks), rechunk=True)
    if values.dtype == pl.String:
        return Text(values)
    if values.dtype == pl.Boolean:
        return booleans(values)
    if values.dtype.is_integer() and not (exact := values.cast(pl.Int64, strict=False)).has_nulls():
        return Numbers(exact.to_numpy(writable=True))  # a copy, too
    column = finite(values.cast(pl.Float64).to_numpy())
    if values.dtype.is_integer() and isinstance(column, Numbers) and (np.abs(column.values) >= MAX_EXACT_INTEGER).any():
        return replace(column, written=values.cast(pl.String))  # as labels, they stay exact
    return column


def _corrupt(file: pq.ParquetFile, names: list[str], field: str) -> Refusal:
    def fails(name: str) -> bool:
        try:
            file.read([name], use_threads=False)
        except OSError:
            return True
        return False

    failed = quote_some(name for name in names if fails(name))
    detail = f"In `{field}`, the columns {failed} fail their checksum. Save or send it again."
    return Refusal("unreadable_file", detail, 400)


def _table(schema: pa.Schema, table: pa.Table, kind: str, reading: Reading) -> Table:
    table.validate(full=True)

    def column_at(at: int) -> Column | Unusable:
        name, stated = schema[at].name, schema[at].type
        if name not in table.column_names or not _is_scalar(stated):
            return _unusable(stated)
        chunks = table[name].chunks or [pa.array([], table[name].type)]
        column = typed_column(*chunks)
        return _as_factor(column, chunks, ordered=stated.ordered) if pa.types.is_dictionary(stated) else column

    index = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])
    source = Source(kind, row_names=frozenset(name for name in index if isinstance(name, str)))
    names = ["" if UNNAMED_INDEX.fullmatch(name) else name for name in schema.names]
    return named_table(reading.field, names, table.num_rows, column_at, source)


def _as_factor(column: Column | Unusable, chunks: list[pa.Array], *, ordered: bool) -> Column | Unusable:
    stored = [_series(chunk.dictionary) for chunk in chunks if ordered and pa.types.is_dictionary(chunk.type)]
    order = tuple(pl.concat(stored).drop_nulls().unique(maintain_order=True)) if stored else ()
    if isinstance(column, Numbers):
        return replace(
            column, order=tuple(int(level) if level == int(level) else level for level in order), categorical=True
        )
    return replace(column, order=order, categorical=True) if isinstance(column, Text) else column


def _unusable(kind: pa.DataType) -> Unusable:
    return Unusable(f"has the type {quote(kind)}. A cell must be a number, text, a boolean or a date.")


def _is_scalar(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_scalar(kind.value_type)
    return any(getattr(pa.types, f"is_{test}")(kind) for test in SCALAR_TESTS) or _is_moment(kind)


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_time(kind) or pa.types.is_timestamp(kind))


def _series(array: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(array.type):
        return _series(array.dictionary).gather(pl.Series(array.indices))
    if pa.types.is_decimal(array.type):
        # By way of its digits, a decimal becomes the same float as in a text file.
        whole = array.type.scale == 0 and array.type.precision <= 38
        return pl.Series(array.cast(pa.string())).cast(pl.Int128 if whole else pl.Float64)
    if _is_moment(array.type):
        return pl.Series(array.cast(pa.string())).str.replace(r"( 00:00:00)?(\.0+)?$", "")
    return pl.Series(array)
