"""Parses a JSON document around its arrays, which stay text until a reader asks for them."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from steadfit.data.readers.outline import Array, outline
from steadfit.errors import Refusal

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
NAN_HINT = (
    " JSON has no NaN or Infinity, though Python's `json.dumps` writes them. Send null, as pandas' `to_json` does."
)


class CountingObject(dict[str, Any]):
    """A JSON object that knows which of its keys it had more than once."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.uses = Counter(key for key, _ in pairs) if len(self) < len(pairs) else Counter()


def read_value(field: str, text: bytes) -> Any:
    """A JSON text as plain Python values."""
    with outlined(text, f"`{field}`") as (value, arrays):
        return restore(value, arrays)


@contextmanager
def outlined(body: bytes | memoryview, subject: str = "This") -> Iterator[tuple[Any, list[Array]]]:
    """The document with each array as [its number], and those arrays, unparsed. Invalid JSON within is refused."""
    text = memoryview(body)
    text = text[len(BYTE_ORDER_MARK) :] if text[: len(BYTE_ORDER_MARK)] == BYTE_ORDER_MARK else text
    skeleton, arrays = outline(text)
    try:
        document = orjson.loads(skeleton)
        values = _values_within(document)
        # A repeated key hides its earlier value, which no reader will parse, and which must be valid all the same.
        hidden = set(range(len(arrays))).difference(value[0] for value in values if type(value) is list)
        for number in hidden:
            restore([number], arrays)
        if hidden or skeleton.count(b'":') > len(values) - 1:
            document = json.loads(skeleton, object_pairs_hook=CountingObject)
        yield document, arrays
    except orjson.JSONDecodeError as error:
        located = _locate(text, error)
        hint = NAN_HINT if located.doc[located.pos :][:9].lstrip("-").startswith(("NaN", "Inf")) else ""
        raise Refusal("invalid_json", f"{subject} is not valid JSON: {located}.{hint}", 400) from None


def _values_within(document: Any) -> list[Any]:
    """The document itself, and the value of each key at any depth."""
    values = [document]
    for value in values:  # it grows as objects are met
        if type(value) is dict:
            values += value.values()
    return values


def _locate(text: memoryview, error: orjson.JSONDecodeError) -> orjson.JSONDecodeError:
    """The same error with its position in the whole text, not in a slice."""
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError as located:
        return located
    return error


def restore(value: Any, arrays: list[Array]) -> Any:
    """A part of an outlined document, with its arrays parsed."""
    if isinstance(value, list):
        return [item for text in slice_texts(arrays[value[0]]) for item in orjson.loads(text)]
    if isinstance(value, dict):
        return {key: restore(item, arrays) for key, item in value.items()}
    return value


def slice_texts(array: Array) -> Iterator[bytes]:
    """Each slice of an array as a JSON array of its own."""
    slices = array.slices()
    for elements in slices:
        text = b"".join((b"[", elements, b"]"))
        # A blank slice means a stray comma, which the parser would take for an empty array.
        if len(slices) > 1 and text[1:].lstrip() == b"]":
            raise orjson.JSONDecodeError("trailing comma", "", 0)
        yield text
