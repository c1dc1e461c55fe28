"""Parquet and Arrow IPC, whose columns state their types.

PyArrow reads them, because it checks what a file claims; Polars trusts it, and a corrupt one can abort the process.
"""

from collections.abc import Collection

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.data.readers.arrow_sizes import FILE_SIGNATURE, unpacked_size
from steadfit.data.readers.cells import booleans, finite
from steadfit.data.readers.header import named_table
from steadfit.data.readers.sizes import require_bytes, require_cells
from steadfit.data.table import Column, Numbers, Table, Text, Unusable
from steadfit.errors import quote
from steadfit.limits import Limits

PANDAS_ROW_NAMES = "__index_level_0__"
SCALAR_TESTS = ("integer", "floating", "decimal", "boolean", "null", "string", "large_string", "string_view")


def read_parquet(field: str, data: bytes, labels: Collection[str], limits: Limits) -> Table:
    """A table from Parquet. Its stated size is checked before anything is unpacked."""
    metadata = pq.read_metadata(pa.BufferReader(data))
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    require_cells(field, max(metadata.num_rows, sum(group.num_rows for group in groups)) * metadata.num_columns, limits)
    require_bytes(f"`{field}`", sum(group.total_byte_size for group in groups), limits)
    schema = metadata.schema.to_arrow_schema()
    # As a dictionary, a long text that every row repeats is held once.
    file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=range(metadata.num_columns))
    scalars = [column.name for column in schema if _is_scalar(column.type)]
    return _table(field, schema, file.read(scalars, use_threads=False), labels)


def read_arrow(field: str, data: bytes, labels: Collection[str], limits: Limits) -> Table:
    """A table from Arrow IPC, as a file or a stream."""
    n_cells, n_bytes = unpacked_size(data)
    require_cells(field, n_cells, limits)
    require_bytes(f"`{field}`", n_bytes, limits)
    open_reader = pa.ipc.open_file if data.startswith(FILE_SIGNATURE) else pa.ipc.open_stream
    table = open_reader(pa.py_buffer(data), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    return _table(field, table.schema, table, labels)


def _table(field: str, schema: pa.Schema, table: pa.Table, labels: Collection[str]) -> Table:
    table.validate(full=True)

    def column_at(at: int) -> Column | Unusable:
        name, kind = schema[at].name, schema[at].type
        if not _is_scalar(kind):
            return Unusable(f"has the type {quote(kind)}. A cell must be a number, text, a boolean or a date.")
        chunks = table[name].chunks or [pa.array([], kind)]
        values = pl.concat(map(_series, chunks), rechunk=True)
        return _column(_as_labels(values) if name in labels else values)

    names = ["" if name == PANDAS_ROW_NAMES else name for name in schema.names]
    return named_table(field, names, table.num_rows, column_at)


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


def _as_labels(values: pl.Series) -> pl.Series:
    """Numbers as a text file would hold them; but floats too large to be exact stay, to be refused as labels."""
    if values.dtype.is_integer():
        return values.cast(pl.String)
    if values.dtype.is_float() and (values.drop_nans().abs() < MAX_EXACT_INTEGER).all():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values


def _column(values: pl.Series) -> Column | Unusable:
    if values.dtype == pl.String:
        return Text(values)
    if values.dtype == pl.Boolean:
        return booleans(values)
    if values.dtype.is_integer() and not (exact := values.cast(pl.Int64, strict=False)).has_nulls():
        return Numbers(exact.to_numpy())
    return finite(values)
