"""From the bytes of a request to its fields, with each table in arrays."""

import re
from typing import Any

from pydantic_core import to_json

from steadfit.data.readers.json_tables import read_document, read_table
from steadfit.data.readers.options import Reading
from steadfit.data.readers.settle import settled
from steadfit.data.readers.sizes import gunzip, is_gzip
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.wire.forms import NO_OPTIONS, read_form
from steadfit.wire.multipart import split_parts
from steadfit_schemas.base import Request
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import Decoded

# A first line with separators, or the signature of a binary format, where JSON would open a bracket.
BARE_FILE = re.compile(rb"[^{\[\n]{0,4096}[,;\t]|PAR1|ARROW1|PK\x03\x04|\xff{4}")


Decoded.register(Table)


def read_fields(
    schema: type[Request], body: memoryview, limits: Limits, content_type: str = "", content_encoding: str = ""
) -> dict[str, Any]:
    """The fields of a JSON body or a form, perhaps gzipped, with each table read into arrays."""
    if not body:
        raise Refusal("invalid_json", "The body is empty. Send JSON, as in `curl -d @body.json`.", 400)
    body = _unpack(body, content_encoding, limits)
    if content_type.partition(";")[0].strip().lower() == "multipart/form-data":
        return read_form(schema, split_parts(body, content_type), limits, {})
    try:
        return read_document(body, schema.table_fields(), limits)
    except Refusal as refusal:
        if refusal.status != 400 or not BARE_FILE.match(body[:8192].tobytes().lstrip()):
            raise
    raise Refusal(
        "unsupported_media_type",
        "The body looks like a file of data, not a JSON request. Give the file as a field of a multipart form, beside "
        f"the others. With curl or `steadfit run`, that is -F {schema.table_fields()[0]}=@FILE -F 'formula=y ~ x'.",
        415,
    )


def settled_tables(request: WithTables, limits: Limits) -> dict[str, Table]:
    """The request's tables under its `read` options. Those built in Python are read exactly as their JSON would be."""
    tables = {}
    for name in request.given(*request.table_fields()):
        if not isinstance(table := getattr(request, name), Table):
            table = read_table(name, to_json(table, inf_nan_mode="null"), limits)
        tables[name] = settled(table, Reading(name, limits, **vars((request.read or {}).get(name, NO_OPTIONS))))
    return tables


def _unpack(body: memoryview, content_encoding: str, limits: Limits) -> memoryview:
    encoding = content_encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        detail = f"The Content-Encoding {quote(content_encoding)} is not supported. Use gzip, or none."
        raise Refusal("unsupported_encoding", detail, 415)
    packed = encoding.endswith("gzip") or is_gzip(body)
    return memoryview(gunzip("The body", body, limits)) if packed else body
