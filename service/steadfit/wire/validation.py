"""From a request's fields to its model, with Pydantic's faults in a caller's words."""

from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from steadfit.errors import Refusal, quote
from steadfit_schemas.base import Request
from steadfit_schemas.reading import WithTables

FAULTS_SHOWN = 3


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
            close = get_close_matches(field[:100], schema.model_fields, n=1) if len(fault["loc"]) == 1 else []
            return f"The field {quote(field)} is unknown." + (f" Did you mean `{close[0]}`?" if close else "")
    given = fault["input"]
    excerpt = f", not {quote(given)}" if isinstance(given, str | int | float) else ""
    message = fault["msg"].replace(" after validation", "")
    return f"In {quote(field)}: {message[:1].lower()}{message[1:]}{excerpt}."
