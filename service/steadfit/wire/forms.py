"""From the parts of a form to the fields that the same request would have in JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from steadfit.data.readers.files import read_file
from steadfit.data.readers.json_document import read_value
from steadfit.data.readers.options import Reading
from steadfit.data.readers.text import as_utf8
from steadfit.data.sampling.labels import crossed_names
from steadfit.data.table import Table
from steadfit.errors import Refusal, blaming, quote
from steadfit.limits import Limits
from steadfit.wire.multipart import Part
from steadfit_schemas.base import Request, Role
from steadfit_schemas.reading import ReadByTable, ReadOptions

PARSERS: dict[Any, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (bool, int, float)}
READ: TypeAdapter[dict[str, ReadOptions]] = TypeAdapter(ReadByTable)
NO_OPTIONS = ReadOptions()
FILE_NAME = re.compile(rb"[^\r\n{\[]{1,4096}")


def read_form(schema: type[Request], parts: list[Part], limits: Limits, given: dict[str, Any]) -> dict[str, Any]:
    """The fields that are `given` already, with those of the parts in their place or beside them."""
    known, tables = schema.model_fields, schema.table_fields()
    grouped: dict[str, list[Part]] = {}
    for part in parts:
        # A browser sends the inputs that were left blank too.
        if part.content or part.filename or part.name not in known:
            grouped.setdefault(part.name, []).append(part)
    # An unknown part keeps its name, for validation to refuse.
    fields = given | {
        name: _value(name, known[name].annotation, group) if name in known else ""
        for name, group in grouped.items()
        if name not in tables
    }
    named = (fields[name] for name in schema.role_fields(Role.LABEL) if name in fields)
    texts = [str(text).casefold() for value in named for text in (value if isinstance(value, list) else [value])]
    labels = {*texts, *(name for text in texts for name in crossed_names(text))}
    try:
        options = READ.validate_python(fields.get("read") or {})
    except ValidationError:  # the request's own validation will name the fault, and needs no cells for that
        return fields | {name: {} for name in grouped if name in tables}
    return fields | {
        name: _table(_only(group), Reading(name, limits, labels, **vars(options.get(name, NO_OPTIONS))))
        for name, group in grouped.items()
        if name in tables
    }


def _table(part: Part, reading: Reading) -> Table:
    if not part.content:
        raise Refusal("invalid_table", f"The file sent as `{part.name}` is empty. Send one with a header and rows.")
    _refuse_file_name(part, "With curl")
    with blaming(part.name):
        return read_file(part.content, reading)


def _refuse_file_name(part: Part, how: str) -> None:
    if part.filename is None and FILE_NAME.fullmatch(part.content):
        raise Refusal(
            "not_a_file",
            f"`{part.name}` holds the text {quote(str(part.content, errors='replace'))}, not a file's content. "
            f"{how}, put @ before the file's name: -F {part.name}=@FILE.",
        )


def _only(parts: list[Part]) -> Part:
    if len(parts) > 1:
        raise Refusal("invalid_request", f"The form has {len(parts)} parts named `{parts[0].name}`. Send one.")
    return parts[0]


def _value(name: str, annotation: Any, parts: list[Part]) -> Any:
    kinds = _kinds(annotation)
    if get_origin(kinds[0]) is not list:
        return _item(_only(parts), kinds)
    if len(parts) == 1 and (text := as_utf8(name, bytes(parts[0].content))).lstrip().startswith(b"["):
        return read_value(name, text)
    return [_item(part, _kinds(get_args(kinds[0])[0])) for part in parts]


def _item(part: Part, kinds: tuple[Any, ...]) -> Any:
    """The part as the first of `kinds` that it fits. If it fits none it stays text, for validation to refuse."""
    text = as_utf8(part.name, bytes(part.content)).strip()
    for kind in () if str in kinds else kinds:  # a label such as "yes" is no boolean
        if kind in PARSERS:
            with suppress(ValidationError):
                return PARSERS[kind].validate_python(text.decode())
        elif kind is not str and (text.startswith(b"{") or len(kinds) == 1):
            _refuse_file_name(part, "It takes a JSON object. To send one in a file with curl")
            return read_value(part.name, text)
    return text.decode()


@cache
def _kinds(annotation: Any) -> tuple[Any, ...]:
    """The plain types that a field allows, without None."""
    return tuple(dict.fromkeys(_alternatives(annotation)))


def _alternatives(annotation: Any) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _alternatives(arguments[0])
    elif origin in (Union, UnionType):
        for argument in arguments:
            yield from _alternatives(argument)
    elif origin is Literal:
        yield from map(type, arguments)
    elif annotation is not NoneType:
        yield annotation
