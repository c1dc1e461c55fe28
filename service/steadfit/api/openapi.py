"""Generates `openapi.json` from the operations, in the shapes that client generators handle well."""

import json
from importlib.metadata import metadata
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from steadfit.api.named_types import REFERENCE, name_inline_types, reference
from steadfit.api.problems import PROBLEM_JSON
from steadfit.reports.formats import Format
from steadfit_schemas.base import TABLE_SCHEMAS
from steadfit_schemas.common import Problem, Status
from steadfit_schemas.operations import OPERATIONS, Operation

FILE_FORMATS = "A file: CSV, TSV, JSON, Parquet, Arrow or xlsx."
STREAMING = (
    " With `Accept: text/event-stream`, the reply is a stream of `progress` events, each with `done` and `total`,"
    " and then one `result` or `error` event."
)
FORMAT_SCHEMA: JsonSchemaValue = {"type": "string", "enum": list(get_args(Format))}
FORMAT_PARAMETER = {
    "name": "format",
    "in": "query",
    "description": (
        "`text` gives a printed summary, and `html` a self-contained page with plots, in place of the JSON described"
        ' here. Errors are always JSON. Default: "json".'
    ),
    "schema": reference("ReplyFormat"),
}
ERRORS = {
    400: "The body cannot be read.",
    401: "The service has an API key, and the request lacks it.",
    413: "The request is over a size limit.",
    415: "The body's encoding or format is not supported.",
    422: "The request cannot be answered as it stands; `detail` says how to mend it.",
    500: "A fault in Steadfit.",
    503: "No worker can take the job now. Try again after `Retry-After` seconds.",
    504: "The job passed its deadline, and was stopped.",
}


def openapi_document() -> dict[str, Any]:
    package = metadata("steadfit")
    paths = {operation.path: {"post": _operation(operation)} for operation in OPERATIONS.values()}
    paths["/health"] = {"get": _probe("health", "Say that the process is alive", {})}
    paths["/ready"] = {"get": _probe("ready", "Say that workers can take a job", {"503": _error(503)})}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Steadfit",
            "description": package["Summary"],
            "version": package["Version"],
            "license": {"name": "MIT", "identifier": "MIT"},
        },
        "paths": paths,
        "security": [{}, {"apiKey": []}],
        "components": {
            "schemas": dict(sorted(_schemas().items())),
            "securitySchemes": {
                "apiKey": {"type": "http", "scheme": "bearer", "description": "If the service has one."}
            },
        },
    }


class _ClientFriendlySchema(GenerateJsonSchema):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """Defaults go into descriptions: generators would require such fields, or always send them."""
        inner = schema["schema"]
        return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _schemas() -> dict[str, JsonSchemaValue]:
    models: list[type[BaseModel]] = [Problem, Status]
    models += [model for operation in OPERATIONS.values() for model in (operation.request, operation.response)]
    _, document = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=REFERENCE,
        schema_generator=_ClientFriendlySchema,
    )
    schemas: dict[str, JsonSchemaValue] = document["$defs"]
    name_inline_types(schemas)
    for operation in OPERATIONS.values():
        for name, field in operation.request.model_fields.items():
            schema = schemas[operation.request.__name__]["properties"][name]
            if schema.pop("x-table", False):
                schema |= reference("Table")
            if not field.is_required() and not field.default_factory and field.default is not None:
                schema["description"] += f" Default: {json.dumps(field.default)}."
        schemas[_form_name(operation)] = _form(operation, schemas[operation.request.__name__])
    return schemas | TABLE_SCHEMAS | {"ReplyFormat": FORMAT_SCHEMA}


def _form_name(operation: Operation) -> str:
    return operation.request.__name__.removesuffix("Request") + "Form"


def _form(operation: Operation, request: JsonSchemaValue) -> JsonSchemaValue:
    """The request as a multipart form, with a file for each table."""
    files = {
        name: {"type": "string", "format": "binary", "description": f"{schema['description']} {FILE_FORMATS}"}
        for name, schema in request["properties"].items()
        if name in operation.table_fields
    }
    return request | {"title": _form_name(operation), "properties": request["properties"] | files}


def _operation(operation: Operation) -> dict[str, Any]:
    bodies = {
        "application/json": {"schema": reference(operation.request.__name__), "example": operation.example},
        "multipart/form-data": {"schema": reference(_form_name(operation))},
    }
    return {
        "operationId": operation.id,
        "tags": [operation.tag],
        "summary": operation.summary,
        "description": f"{operation.request.__doc__}{STREAMING * operation.streams}",
        "parameters": [FORMAT_PARAMETER],
        "requestBody": {"required": True, "content": bodies},
        "responses": {"200": _success(operation.response)} | {str(status): _error(status) for status in ERRORS},
    }


def _probe(name: str, summary: str, errors: dict[str, Any]) -> dict[str, Any]:
    return {
        "operationId": name,
        "tags": ["service"],
        "summary": summary,
        "responses": {"200": _success(Status)} | errors,
    }


def _success(model: type[BaseModel]) -> dict[str, Any]:
    return {
        "description": model.__doc__,
        "content": {"application/json": {"schema": reference(model.__name__)}},
    }


def _error(status: int) -> dict[str, Any]:
    return {"description": ERRORS[status], "content": {PROBLEM_JSON: {"schema": reference("Problem")}}}
