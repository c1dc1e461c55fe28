"""Tables in requests and columns in replies: lists for a caller, and arrays inside the service."""

from abc import ABC
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, GetCoreSchemaHandler, WithJsonSchema
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypeAliasType


class Decoded(ABC):  # noqa: B024 - classes only register with it
    """What the service has checked while reading it into arrays. To check it again would take an object per cell."""


@dataclass(frozen=True)
class Bulk:
    """Marks a field that holds `plain` values, or `Decoded` ones."""

    plain: Any

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(
            lambda value, validate: value if isinstance(value, Decoded) else validate(value),
            handler.generate_schema(self.plain),
            serialization=core_schema.plain_serializer_function_ser_schema(_as_list),
        )


def _as_list(values: Any) -> Any:
    """NumPy's arrays and scalars, pandas' series and tuples, as Python's own values and lists."""
    return values.tolist() if hasattr(values, "tolist") else list(values) if isinstance(values, tuple) else values


def _cell(value: Any) -> Any:
    value = _as_list(value)
    if not isinstance(value, bool | int | float | str | None) or value in (float("inf"), float("-inf")):
        raise ValueError("a cell must be a finite number, text, a boolean, or None or NaN where it is missing")
    return value


def _equally_long(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    if len({len(values) for values in columns.values()}) > 1:
        raise ValueError("every column must have one value for each row")
    return columns


def _array_of(item: Any, kind: str | list[str]) -> Bulk:
    return Bulk(Annotated[list[item], WithJsonSchema({"type": "array", "items": {"type": kind}})])


# In the JSON schema a cell has no type: generated clients would otherwise check each of millions of them.
Cell = Annotated[Any, AfterValidator(_cell)]
Columns = TypeAliasType(
    "Columns",
    Annotated[
        dict[str, Annotated[list[Cell], BeforeValidator(_as_list)]],
        AfterValidator(_equally_long),
        Field(description='A table by column: {"y": [1, 2], "g": ["a", "b"]}.'),
    ],
)
Row = TypeAliasType("Row", Annotated[dict[str, Cell], Field(description='One record: {"y": 1, "g": "a"}.')])
_ABOUT = "A table, by column or by record. A column holds numbers, text or booleans; null is missing."
TABLE = Bulk(TypeAliasType("Table", Annotated[Columns | list[Row], Field(description=_ABOUT)]))

# To a type checker these are Any, since the service and its callers hold them in different types.
Table = Annotated[Any, TABLE]
FloatColumn = Annotated[Any, _array_of(float | None, ["number", "null"])]
IntegerColumn = Annotated[Any, _array_of(int, "integer")]
BooleanColumn = Annotated[Any, _array_of(bool, "boolean")]
TextColumn = Annotated[Any, _array_of(str | None, ["string", "null"])]
GroupColumn = Annotated[Any, _array_of(str | bool | int | float, ["string", "number", "boolean"])]
LabelColumn = Annotated[Any, _array_of(str | int | float | None, ["string", "number", "null"])]
