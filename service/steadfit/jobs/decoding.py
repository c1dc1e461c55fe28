"""From the bytes of a request to its validated model."""

from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from steadfit.data.readers.json_tables import read_document
from steadfit.errors import Refusal, quote
from steadfit_schemas.base import Request
from steadfit_schemas.operations import Operation

FAULTS_SHOWN = 3


def decode_request(
    operation: Operation, body: memoryview, content_type: str = "", content_encoding: str = ""
) -> Request:
    if not body:
        raise Refusal("invalid_json", "The body is empty. Send JSON, as in `curl -d @body.json`.", 400)
    try:
        return operation.request.model_validate(read_document(body, operation.table_fields))
    except ValidationError as error:
        # An unknown field first: a misspelling is the likely cause of a missing one.
        faults = sorted(error.errors(include_url=False), key=lambda fault: fault["type"] != "extra_forbidden")
        detail = " ".join(_describe(fault, operation) for fault in faults[:FAULTS_SHOWN])
        raise Refusal("invalid_request", detail) from None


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
