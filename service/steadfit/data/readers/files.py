"""A table from an uploaded file, in the format that its content shows."""

import csv
import re

from steadfit.data.readers.delimited import read_delimited
from steadfit.data.readers.json_tables import read_json_file
from steadfit.data.readers.options import Reading
from steadfit.data.readers.sizes import gunzip, is_gzip
from steadfit.data.readers.text import as_utf8
from steadfit.data.readers.workbook import read_workbook
from steadfit.data.table import Table
from steadfit.errors import Refusal

JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[{\]])')
SIGNATURES = {
    "Parquet": re.compile(rb"PAR1[\0-\x08\x0e-\x1f]"),
    "Arrow": re.compile(rb"ARROW1\0|\xff{4}"),
    "xlsx": re.compile(rb"PK\x03\x04"),
    "xls": re.compile(rb"\xd0\xcf\x11\xe0"),
    "SPSS": re.compile(rb"\$FL[23]@\(#\)"),
    "Stata": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "SAS": re.compile(rb"\0{12}\xc2\xea\x81\x60"),
    "SAS transport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}


def read_file(data: memoryview, reading: Reading) -> Table:
    """The table as its format gives it, for `settled` to finish."""
    field = reading.field
    data = memoryview(gunzip(f"`{field}`", data, reading.limits)) if is_gzip(data) else data
    kind = next((kind for kind, signature in SIGNATURES.items() if signature.match(data)), "CSV")
    try:
        return _read(kind, data, reading)
    except (Refusal, MemoryError):
        raise
    except csv.Error:
        detail = f"`{field}` has a carriage return inside a line. Save it with one kind of line ending."
        raise Refusal("unreadable_file", detail, 400) from None
    except BaseException as error:
        # Parsers raise all kinds on a damaged file. Each Rust library has a panic class, which is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        detail = f"`{field}` looks like {kind}, but cannot be read as such. It may be damaged or cut: save it again."
        raise Refusal("unreadable_file", detail, 400) from None


def _read(kind: str, data: memoryview, reading: Reading) -> Table:
    if kind == "CSV":
        text = as_utf8(reading.field, _as_bytes(data), reading.encoding)
        return read_json_file(text, reading) if JSON_START.match(text) else read_delimited(text, reading)
    if kind == "xlsx":
        return read_workbook(_as_bytes(data), reading)
    if kind == "xls":
        detail = f"`{reading.field}` is an xls workbook, or one with a password. Save it as xlsx, with no password."
        raise Refusal("unsupported_media_type", detail, 415)
    # PyArrow costs a worker tens of megabytes, so only one that needs it loads it.
    from steadfit.data.readers.columnar import read_arrow, read_parquet

    if kind in ("Parquet", "Arrow"):
        return (read_parquet if kind == "Parquet" else read_arrow)(data, reading)
    from steadfit.data.readers.statistical import read_statistical

    return read_statistical(kind, _as_bytes(data), reading)


def _as_bytes(data: memoryview) -> bytes:
    """A copy, unless it views the whole of some bytes."""
    return data.obj if isinstance(data.obj, bytes) and len(data.obj) == len(data) else data.tobytes()
