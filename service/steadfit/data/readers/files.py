"""A table from an uploaded file, in the format that its content shows."""

import re
from collections.abc import Collection

from steadfit.data.readers.delimited import read_delimited
from steadfit.data.readers.json_tables import read_table
from steadfit.data.readers.sizes import GZIP_SIGNATURE, gunzip
from steadfit.data.readers.text import as_utf8
from steadfit.data.readers.workbook import read_workbook
from steadfit.data.table import Table
from steadfit.errors import Refusal
from steadfit.limits import Limits

JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')
SIGNATURES = {
    "Parquet": re.compile(rb"PAR1[\0-\x08\x0e-\x1f]"),
    "Arrow": re.compile(rb"ARROW1\0|\xff{4}"),
    "xlsx": re.compile(rb"PK\x03\x04"),
    "xls": re.compile(rb"\xd0\xcf\x11\xe0"),
}


def read_file(field: str, data: bytes, labels: Collection[str], limits: Limits) -> Table:
    """The columns named in `labels` are text, unless the file is JSON."""
    data = gunzip(f"`{field}`", data, limits) if data.startswith(GZIP_SIGNATURE) else data
    kind = next((kind for kind, signature in SIGNATURES.items() if signature.match(data)), "CSV")
    try:
        return _read(kind, field, data, labels, limits)
    except (Refusal, MemoryError):
        raise
    except BaseException as error:
        # Parsers raise all kinds on a damaged file. Each Rust library has a panic class, which is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        detail = f"`{field}` looks like {kind}, but cannot be read as such. It may be damaged or cut: save it again."
        raise Refusal("unreadable_file", detail, 400) from None


def _read(kind: str, field: str, data: bytes, labels: Collection[str], limits: Limits) -> Table:
    if kind == "CSV":
        text = as_utf8(field, data)
        return (
            read_table(field, text, limits) if JSON_START.match(text) else read_delimited(field, text, labels, limits)
        )
    if kind == "xlsx":
        return read_workbook(field, data, labels, limits)
    if kind == "xls":
        detail = f"`{field}` is an xls workbook, or one with a password. Save it as xlsx, with no password."
        raise Refusal("unsupported_media_type", detail, 415)
    # PyArrow costs a worker tens of megabytes, so only one that needs it loads it.
    from steadfit.data.readers.columnar import read_arrow, read_parquet

    return (read_parquet if kind == "Parquet" else read_arrow)(field, data, labels, limits)
