"""Gives a name to each inline enum and mapping. Generators would otherwise make a new type for every use of one."""

from collections.abc import Iterator

from pydantic.json_schema import JsonSchemaValue

REFERENCE = "#/components/schemas/{model}"
# A type is named after its first use, unless it is listed here.
BETTER_NAMES = {
    "ColumnSummaryKind": "ColumnKind",
    "ReadOptionsDates": "DateOrder",
    "ReadOptionsDecimal": "DecimalMark",
    "ReadOptionsQuotes": "QuoteStyle",
    "DiagnosticsFamily": "Family",
    "DiagnosticsLink": "Link",
    "FayHerriotEstimation": "SmallAreaEstimation",
    "GlmCovariance": "OlsCovariance",
    "GlmInclude": "OlsInclude",
    "RobustTotalFamily": "SurveyFamily",
    "SimulateMethods": "SimulatedMethod",
    "SimulateSampleSize": "StratumSizes",
}


def reference(name: str) -> JsonSchemaValue:
    """A schema that stands for the named one."""
    return {"$ref": REFERENCE.format(model=name)}


def name_inline_types(schemas: dict[str, JsonSchemaValue]) -> None:
    """Move each into `schemas`, and leave a reference in its place. Enums of the same values become one."""
    enum_names: dict[tuple[str, ...], str] = {}
    for owner in sorted(schemas, key=lambda name: (not name.endswith("Request"), name)):
        for field, schema in schemas[owner].get("properties", {}).items():
            for inline in _inline_types(schema):
                name = _name(owner, field)
                if "enum" in inline:
                    name = enum_names.setdefault(tuple(inline["enum"]), name)
                moved = {key: inline.pop(key) for key in list(inline) if key != "description"}
                assert schemas.setdefault(name, moved) == moved, f"two types are named {name}"
                inline |= reference(name)


def _name(owner: str, field: str) -> str:
    name = owner.removesuffix("Request").removesuffix("Response") + field.title().replace("_", "")
    return BETTER_NAMES.get(name, name)


def _inline_types(schema: JsonSchemaValue) -> Iterator[JsonSchemaValue]:
    if "enum" in schema or schema.get("type") == "object":
        yield schema
    elif "items" in schema:
        yield from _inline_types(schema["items"])
    else:
        for alternative in schema.get("anyOf", []):
            yield from _inline_types(alternative)
