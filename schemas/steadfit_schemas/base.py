"""The base classes of requests and replies, and the field types that they share."""

from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError
from typing_extensions import TypeAliasType

from steadfit_schemas.tables import TABLE

Schema = TypeVar("Schema")
MAX_FIELDS = 100
MAX_NAME_LENGTH = 1000
MAX_FORMULA_LENGTH = 100_000

# `x-column` tells the page to offer the table's columns.
ColumnName = Annotated[str, Field(max_length=MAX_NAME_LENGTH, json_schema_extra={"x-column": True})]
FormulaText = Annotated[str, Field(min_length=1, max_length=MAX_FORMULA_LENGTH)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Tuning = Annotated[float, Field(ge=0.01, le=1e100)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
# An optional field is absent or has a value. This one may also be sent as null, in place of NaN or infinity.
NULLABLE = "x-nullable"
OptionalNumber = Annotated[float | None, Field(json_schema_extra={NULLABLE: True})]
Label = TypeAliasType("Label", str | int | float)


class Role(Enum):
    """Annotates a field that names a column."""

    LABEL = auto()  # a file's column is kept as it is written, so that 007 stays apart from 7
    RESERVED = auto()  # `.` in a formula leaves the column out


def _failing_fast(schema: Schema) -> Schema:
    """Make each list and mapping stop at its first fault. A record of millions of faults would take gigabytes."""
    waiting: list[Any] = [schema]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            if part.get("type") in ("list", "dict"):
                part["fail_fast"] = True
            waiting += (value for key, value in part.items() if key not in ("default", "metadata"))
        elif isinstance(part, list):
            waiting += part
    return schema


class Request(BaseModel):
    """What a caller sends. Unknown fields are refused, and no value is converted to another type."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return _failing_fast(handler(source))

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and len(fields) > MAX_FIELDS:
            raise conflict(f"An object has {len(fields):,} fields, nearly all unknown. A table goes in its own field.")
        if isinstance(fields, dict) and any(value is None for value in fields.values()):
            return {k: v for k, v in fields.items() if v is not None or k not in cls.model_fields}
        return fields

    @model_serializer(mode="wrap")
    def _only_given(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, Pydantic would publish that in place of the model's own schema.
        # A default that was sent would count as given, and be refused where it does not apply.
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}

    @classmethod
    def table_fields(cls) -> tuple[str, ...]:
        """The fields that hold a table."""
        return _annotated(cls, TABLE)

    @classmethod
    def role_fields(cls, role: Role) -> tuple[str, ...]:
        """The fields that name a column with this role."""
        return _annotated(cls, role)

    @classmethod
    def column_fields(cls) -> tuple[str, ...]:
        """The fields that name a column, or several."""
        return _naming_columns(cls)

    @property
    def reserved(self) -> list[str | None]:
        """The columns that `.` in a formula leaves out."""
        values = [getattr(self, name) for name in self.role_fields(Role.RESERVED)]
        return [name for value in values for name in (value if isinstance(value, list) else [value])]

    def given(self, *names: str) -> list[str]:
        """Those of these fields that the caller set."""
        return [name for name in names if name in self.model_fields_set]

    def only_if(self, applies: bool, condition: str, *names: str) -> None:
        """Refuse options that would be ignored: their sender believes that they have an effect."""
        if not applies and (given := self.given(*names)):
            raise conflict(f"`{given[0]}` applies only {condition}. Remove it.")


class Reply(BaseModel):
    """NaN and infinity are sent as null. A field that defaults to None is left out while it is None."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    @model_serializer(mode="wrap")
    def _as_sent(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        return sent_fields(type(self), serialize(self))


def sent_fields(model: type[BaseModel], fields: dict[str, Any]) -> dict[str, Any]:
    """A reply's fields, without those that have a default and are None."""
    optional = _optional(model)
    return {k: v for k, v in fields.items() if v is not None or k not in optional} if optional else fields


@cache
def _optional(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(name for name, field in model.model_fields.items() if not field.is_required())


@cache
def _annotated(model: type[BaseModel], mark: object) -> tuple[str, ...]:
    return tuple(name for name, field in model.model_fields.items() if any(each is mark for each in field.metadata))


@cache
def _naming_columns(model: type[BaseModel]) -> tuple[str, ...]:
    def is_marked(schema: dict[str, Any]) -> bool:
        inner = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
        return "x-column" in schema or any(map(is_marked, inner))

    return tuple(name for name, schema in model.model_json_schema()["properties"].items() if is_marked(schema))


def conflict(message: str) -> PydanticCustomError:
    """The error for options that do not go together. Its message reaches the caller as it is."""
    return PydanticCustomError("conflict", "{message}", {"message": message})
