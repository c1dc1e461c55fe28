"""From the bytes of a request to its validated model."""

import re
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, to_json

from steadfit.data.readers.json_tables import read_document, read_table
from steadfit.data.readers.options import Reading
from steadfit.data.readers.settle import settled
from steadfit.data.readers.sizes import GZIP_SIGNATURE, gunzip
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.wire.forms import NO_OPTIONS, read_form
from steadfit.wire.multipart import split_parts
from steadfit_schemas.base import Request
from steadfit_schemas.reading import WithTables
from steadfit_schemas.tables import Decoded

FAULTS_SHOWN = 3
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
        "The body looks like a file of data, not a JSON request. Send the file in a multipart form, with the other "
        f"fields: curl -F {schema.table_fields()[0]}=@FILE -F 'formula=y ~ x'.",
        415,
    )


def validate(schema: type[WithTables], fields: dict[str, Any]) -> WithTables:
    """The request, or a refusal that names its first few faults."""
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        # An unknown field first: a misspelling is the likely cause of a missing one.
        faults = sorted(error.errors(include_url=False), key=lambda fault: fault["type"] != "extra_forbidden")
        faults = _merged([fault | {"loc": _path(fault, fields)} for fault in faults])
        detail = " ".join(_describe(fault, schema) for fault in faults[:FAULTS_SHOWN])
        field = next((name for name in faults[0]["loc"][:1] if name in schema.model_fields), None)
        raise Refusal("invalid_request", detail, field=None if field is None else str(field)) from None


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
    packed = encoding.endswith("gzip") or body[: len(GZIP_SIGNATURE)] == GZIP_SIGNATURE
    return memoryview(gunzip("The body", body, limits)) if packed else body


def _path(fault: ErrorDetails, value: Any) -> tuple[str | int, ...]:
    """The keys and positions that lead to a fault, without Pydantic's names for the types that a field may have."""
    path = []
    for at, step in enumerate(fault["loc"], 1):
        if step in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
            path.append(step)
            value = value[step]
        elif fault["type"] == "missing" and at == len(fault["loc"]):
            path.append(step)
    return tuple(path)


def _merged(faults: list[ErrorDetails]) -> list[ErrorDetails]:
    """A field of several types has a fault for each. Keep that of the type which was meant, or else list the types."""
    meant = [fault["loc"] for fault in faults if not fault["type"].endswith("_type")]
    merged: dict[tuple[str | int, ...], ErrorDetails] = {}
    for fault in faults:
        path = fault["loc"]
        within = [other["loc"] for other in faults if len(other["loc"]) > len(path)]
        if fault["type"].endswith("_type") and any(other[: len(path)] == path for other in (*meant, *within)):
            continue
        if merged.setdefault(path, fault) is not fault:
            merged[path]["msg"] += ", or " + fault["msg"].removeprefix("Input should be ")
    return list(merged.values())


def _describe(fault: ErrorDetails, schema: type[Request]) -> str:
    field = ".".join(map(str, fault["loc"]))
    match fault["type"]:
        case "conflict":
            return fault["msg"]
        case "missing":
            return f"`{field}` is required."
        case "extra_forbidden":
            close = get_close_matches(field[:100], schema.model_fields, n=1)
            return f"The field {quote(field)} is unknown." + (f" Did you mean `{close[0]}`?" if close else "")
    given = fault["input"]
    excerpt = f", not {quote(given)}" if isinstance(given, str | int | float) else ""
    return f"In {quote(field)}: {fault['msg'][:1].lower()}{fault['msg'][1:]}{excerpt}."
