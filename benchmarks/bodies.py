"""A request in each way of calling."""

import io
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import orjson
import polars as pl

from benchmarks.data import Columns

BOUNDARY = "benchmark-7d1f0c"
WRITERS = {"csv": pl.DataFrame.write_csv, "parquet": pl.DataFrame.write_parquet, "arrow": pl.DataFrame.write_ipc}


class Body(NamedTuple):
    content: bytes
    content_type: str


def as_json(fields: Mapping[str, object]) -> Body:
    content = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda array: array.tolist())
    return Body(content, "application/json")


def as_form(fields: Mapping[str, Any], tables: Collection[str], file_format: str) -> Body:
    parts = []
    for name, value in fields.items():
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"'
        if name in tables:
            file = io.BytesIO()
            WRITERS[file_format](frame_of(value), file)
            head, content = f'{head}; filename="{name}.{file_format}"', file.getvalue()
        else:
            content = value.encode() if isinstance(value, str) else orjson.dumps(value)
        parts += [f"{head}\r\n\r\n".encode(), content, b"\r\n"]
    return Body(b"".join([*parts, f"--{BOUNDARY}--\r\n".encode()]), f"multipart/form-data; boundary={BOUNDARY}")


def frame_of(table: Columns) -> pl.DataFrame:
    return pl.DataFrame(table, nan_to_null=True)
