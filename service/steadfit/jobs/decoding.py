"""From the bytes of a request to its validated model."""

import re
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from steadfit.data.readers.json_tables import read_document
from steadfit.data.readers.sizes import GZIP_SIGNATURE, gunzip
from steadfit.errors import Refusal, quote
from steadfit.jobs.forms import read_form
from steadfit.jobs.multipart import split_parts
from steadfit_schemas.base import Request
from steadfit_schemas.operations import Operation

FAULTS_SHOWN = 3
# A first line with separators, or the signature of a binary format, where JSON would open a bracket.
BARE_FILE = re.compile(rb"[^{\[\n]{0,4096}[,;\t]|PAR1|ARROW1|PK\x03\x04|\xff{4}")


def decode_request(
    operation: Operation, body: memoryview, content_type: str = "", content_encoding: str = ""
) -> Request:
    if not body:
        raise Refusal("invalid_json", "The body is empty. Send JSON, as in `curl -d @body.json`.", 400)
    fields = _read_fields(operation, _unpack(body, content_encoding), content_type)
    try:
        return operation.request.model_validate(fields)
    except ValidationError as error:
        # An unknown field first: a misspelling is the likely cause of a missing one.
        faults = sorted(error.errors(include_url=False), key=lambda fault: fault["type"] != "extra_forbidden")
        detail = " ".join(_describe(fault, operation) for fault in faults[:FAULTS_SHOWN])
        raise Refusal("invalid_request", detail) from None


def _unpack(body: memoryview, content_encoding: str) -> memoryview:
    encoding = content_encoding.strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        detail = f"The Content-Encoding {quote(content_encoding)} is not supported. Use gzip, or none."
        raise Refusal("unsupported_encoding", detail, 415)
    packed = encoding.endswith("gzip") or body[: len(GZIP_SIGNATURE)] == GZIP_SIGNATURE
    return memoryview(gunzip("The body", body)) if packed else body


def _read_fields(operation: Operation, body: memoryview, content_type: str) -> dict[str, Any]:
    if content_type.partition(";")[0].strip().lower() == "multipart/form-data":
        return read_form(operation, split_parts(body, content_type))
    try:
        return read_document(body, operation.table_fields)
    except Refusal as refusal:
        if refusal.status != 400 or not BARE_FILE.match(body[:8192].tobytes().lstrip()):
            raise
    table = next(name for name in operation.request.model_fields if name in operation.table_fields)
    raise Refusal(
        "unsupported_media_type",
        "The body looks like a file of data, not a JSON request. Send the file in a multipart form, with the other "
        f"fields: curl -F {table}=@FILE -F 'formula=y ~ x'.",
        415,
    )


def _describe(fault: ErrorDetails, operation: Operation) -> str:
    field = ".".join(map(str, fault["loc"]))
    match fault["type"]:
        case "conflict":
            return fault["msg"]
        case "missing":
            return f"`{field}` is required."
        case "extra_forbidden":
            close = get_close_matches(field[:100], operation.request.model_fields, n=1)
            return f"The field {quote(field)} is unknown." + (f" Did you mean `{close[0]}`?" if close else "")
    given = fault["input"]
    excerpt = f", not {quote(given)}" if isinstance(given, str | int | float) else ""
    return f"In {quote(field)}: {fault['msg'][:1].lower()}{fault['msg'][1:]}{excerpt}."
