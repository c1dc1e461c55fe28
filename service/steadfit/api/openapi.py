"""What FastAPI's OpenAPI document needs besides: the bodies that it does not parse, and shapes that generators like."""

import json
from typing import Any, get_args

from pydantic.json_schema import JsonSchemaValue, models_json_schema

from steadfit.api.named_types import REFERENCE, name_inline_types, reference
from steadfit.operations import OPERATIONS, Operation
from steadfit.reports.formats import Format
from steadfit_schemas.base import NULLABLE

FILE_FORMATS = "A file: CSV, TSV, JSON, Parquet, Arrow, xlsx, SPSS, Stata or SAS."
STREAMING = (
    " With `Accept: text/event-stream`, the reply is a stream of `progress` events, each with `done` and `total`,"
    " and then one `result` or `error` event."
)
FORMAT_PARAMETER = {
    "name": "format",
    "in": "query",
    "description": (
        "In place of the JSON described here, `text` gives a printed summary, `html` a self-contained page with plots,"
        ' and `csv`, `parquet` and `xlsx` its tables with every row and digit. Errors are always JSON. Default: "json".'
    ),
    "schema": reference("ReplyFormat"),
}
TABLE_PARAMETER = {
    "name": "table",
    "in": "query",
    "description": "For a file: which field of the reply, or `summary`. If absent: the main one; xlsx has all.",
    "schema": {"type": "string"},
}


def body_of(operation: Operation) -> dict[str, Any]:
    """The part of a route's entry that describes what its worker reads."""
    bodies = {
        "application/json": {"schema": reference(operation.request.__name__), "example": operation.example},
        "multipart/form-data": {"schema": reference(_form_name(operation))},
    }
    return {"parameters": [FORMAT_PARAMETER, TABLE_PARAMETER], "requestBody": {"required": True, "content": bodies}}


def for_client_generators(document: dict[str, Any]) -> dict[str, Any]:
    """FastAPI's document with the requests' schemas, and with a name for each type."""
    requests = models_json_schema(
        [(each.request, "validation") for each in OPERATIONS.values()], ref_template=REFERENCE
    )
    schemas = document["components"]["schemas"] | requests[1]["$defs"]
    for operation in OPERATIONS.values():
        form = document["paths"][operation.path]["post"]["requestBody"]["content"]["multipart/form-data"]
        # Unless it is told to repeat a list's part, Swagger UI joins the items with commas.
        if lists := _list_fields(schemas[operation.request.__name__]):
            form["encoding"] = {name: {"style": "form", "explode": True} for name in lists}
    for schema in schemas.values():
        for name, field in schema.get("properties", {}).items():
            _simplify(field, required=name in schema.get("required", ()))
    name_inline_types(schemas)
    schemas |= {_form_name(each): _form(each, schemas[each.request.__name__]) for each in OPERATIONS.values()}
    schemas["ReplyFormat"] = {"type": "string", "enum": list(get_args(Format))}
    for route in (route for methods in document["paths"].values() for route in methods.values()):
        route.pop("security", None)  # stated on a route, generators would demand a key that most services lack
        for status, response in route["responses"].items():
            if status != "200":
                response["content"] = {"application/problem+json": response["content"]["application/json"]}
    components = document["components"] | {"schemas": dict(sorted(schemas.items()))}
    return document | {"security": [{}, {"apiKey": []}], "components": components}


def _simplify(field: JsonSchemaValue, *, required: bool) -> None:
    """A default goes into the description: generators would require the field, or always send it."""
    field.pop("title", None)
    if (default := field.pop("default", None)) is not None:
        field["description"] += f" Default: {json.dumps(default)}."
    if not required and "anyOf" in field and not field.pop(NULLABLE, False):  # it is left out, not null
        kinds = [kind for kind in field.pop("anyOf") if kind != {"type": "null"}]
        field |= kinds[0] if len(kinds) == 1 else {"anyOf": kinds}


def _list_fields(request: JsonSchemaValue) -> list[str]:
    properties = request["properties"]
    kinds = {
        name: [kind.get("type") for kind in (field, *field.get("anyOf", ()))] for name, field in properties.items()
    }
    return [name for name in properties if "array" in kinds[name]]


def _form_name(operation: Operation) -> str:
    return operation.request.__name__.removesuffix("Request") + "Form"


def _form(operation: Operation, request: JsonSchemaValue) -> JsonSchemaValue:
    """The request as a multipart form, with a file for each table."""
    files = {
        name: {"type": "string", "format": "binary", "description": f"{schema['description']} {FILE_FORMATS}"}
        for name, schema in request["properties"].items()
        if name in operation.request.table_fields()
    }
    return request | {"title": _form_name(operation), "properties": request["properties"] | files}
