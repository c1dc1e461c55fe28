"""The base classes of requests and replies, and the field types that they share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, WithJsonSchema, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, PydanticCustomError
from typing_extensions import TypeAliasType

MAX_NAME_LENGTH = 1000
MAX_FORMULA_LENGTH = 100_000

# Cells are untyped on purpose: generated clients would otherwise check each of millions of them.
TABLE_SCHEMAS: dict[str, JsonSchemaValue] = {
    "Columns": {
        "type": "object",
        "description": 'A table by column: {"y": [1, 2], "g": ["a", "b"]}.',
        "additionalProperties": {"type": "array", "items": {}},
    },
    "Row": {"type": "object", "description": 'One record: {"y": 1, "g": "a"}.', "additionalProperties": True},
    "Table": {
        "description": "A table, by column or by record. A column holds numbers, text or booleans; null is missing.",
        "anyOf": [
            {"$ref": "#/components/schemas/Columns"},
            {"type": "array", "items": {"$ref": "#/components/schemas/Row"}},
        ],
    },
}


class IsTable:
    """Marks a field whose JSON the service decodes straight into arrays, before this model sees it."""

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"x-table": True}


Table = Annotated[Any, IsTable()]
# `x-column` tells the page to offer the table's columns.
ColumnName = Annotated[str, Field(max_length=MAX_NAME_LENGTH, json_schema_extra={"x-column": True})]
FormulaText = Annotated[str, Field(min_length=1, max_length=MAX_FORMULA_LENGTH)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Tuning = Annotated[float, Field(ge=0.01, le=1e100)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Label = TypeAliasType("Label", str | int | float)


def _array_of(kind: str | list[str]) -> WithJsonSchema:
    return WithJsonSchema({"type": "array", "items": {"type": kind}})


# Columns of a reply are NumPy arrays, which the encoder writes without a Python object per cell.
FloatColumn = Annotated[Any, _array_of(["number", "null"])]
IntegerColumn = Annotated[Any, _array_of("integer")]
BooleanColumn = Annotated[Any, _array_of("boolean")]
LabelColumn = Annotated[Any, _array_of(["string", "number", "null"])]


class Request(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and any(value is None for value in fields.values()):
            return {k: v for k, v in fields.items() if v is not None or k not in cls.model_fields}
        return fields

    @classmethod
    def table_fields(cls) -> frozenset[str]:
        return frozenset(
            name for name, field in cls.model_fields.items() if any(isinstance(m, IsTable) for m in field.metadata)
        )

    def given(self, *names: str) -> list[str]:
        return [name for name in names if name in self.model_fields_set]

    def only_if(self, applies: bool, condition: str, *names: str) -> None:
        """Refuse options that would be ignored: their sender believes that they have an effect."""
        if not applies and (given := self.given(*names)):
            raise conflict(f"`{given[0]}` applies only {condition}. Remove it.")


class Reply(BaseModel):
    """NaN and infinity are sent as null. A field that defaults to None is left out while it is None."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


def conflict(message: str) -> PydanticCustomError:
    return PydanticCustomError("conflict", "{message}", {"message": message})
