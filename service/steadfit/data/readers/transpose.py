"""Rewrites JSON records as the text of their columns, which decode without a Python object per cell.

This copies the keys' and values' text, and a real parser then reads it. It gives up on anything but flat
records with the same keys in the same order.
"""

import numpy as np
from numpy.typing import NDArray

from steadfit.compilation import compiled
from steadfit.data.readers.outline import BACKSLASH, CLOSE_ARRAY, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE
from steadfit.stats.arrays import Bytes

COLON = ord(":")
IS_SPACE = np.isin(np.arange(256), list(b" \t\n\r"))
ENDS_WORD = np.isin(np.arange(256), list(b",[]{}"))

Positions = NDArray[np.int64]


def transpose(records: bytes) -> list[bytes] | None:
    """From a JSON array of records: the array of their keys, then that of each key's values."""
    text = np.frombuffer(records, dtype=np.uint8)
    keys, values = np.empty((2, len(text) // 4, 2), dtype=np.int64)  # a key with its value takes over four bytes
    width, n_records = _find_spans(text, keys, values)
    if not n_records:
        return None
    keys, values = keys[:width], values[: width * n_records]
    scratch = np.empty_like(text)
    runs = [(keys, 0, 1), *((values, column, width) for column in range(width))]
    return [scratch[: _copy_as_array(text, *run, scratch)].tobytes() for run in runs]


@compiled()
def _find_spans(text: Bytes, keys: Positions, values: Positions) -> tuple[int, int]:
    """Fill in where the first record's keys and all the values lie. Returns the numbers of keys and of records."""
    at = width = n_records = n_values = column = 0
    while text[at] != CLOSE_ARRAY:  # `at` is on the bracket or comma before a key or a record
        if not column:
            at = _skip_space(text, at + 1)
            if text[at] != OPEN_OBJECT:
                return 0, 0
        key = _skip_space(text, at + 1)
        key_end = _token_end(text, key)
        colon = _skip_space(text, key_end)
        if text[key] != QUOTE or text[colon] != COLON or n_values == len(values):
            return 0, 0
        if not n_records:
            keys[column, 0], keys[column, 1], width = key, key_end, column + 1
        elif column >= width or not _repeats(text, key, key_end, keys[column, 0]):
            return 0, 0
        value = _skip_space(text, colon + 1)
        values[n_values, 0], values[n_values, 1] = value, _token_end(text, value)
        at = _skip_space(text, values[n_values, 1])
        n_values, column = n_values + 1, column + 1
        if text[at] == CLOSE_OBJECT and column == width:
            at, column, n_records = _skip_space(text, at + 1), 0, n_records + 1
        ended = text[at] == CLOSE_ARRAY and at == len(text) - 1 and not column
        if values[n_values - 1, 1] == value or not (text[at] == COMMA or ended):
            return 0, 0
    return width, n_records


# The text ends in a bracket, at which these three stop. Unsigned positions spare a check for negative ones.
@compiled()
def _skip_space(text: Bytes, at: int) -> int:
    while IS_SPACE[text[np.uint64(at)]]:
        at += 1
    return at


@compiled()
def _token_end(text: Bytes, at: int) -> int:
    """Just past the string, number or word that starts at `at`."""
    if text[np.uint64(at)] == QUOTE:
        at += 1
        while at < len(text) - 1 and text[np.uint64(at)] != QUOTE:
            at += 2 if text[np.uint64(at)] == BACKSLASH else 1
        return min(at + 1, len(text) - 1)
    while not ENDS_WORD[text[np.uint64(at)]]:
        at += 1
    return at


@compiled()
def _repeats(text: Bytes, start: int, stop: int, earlier: int) -> bool:
    while start < stop and text[np.uint64(start)] == text[np.uint64(earlier)]:
        start, earlier = start + 1, earlier + 1
    return start == stop


@compiled()
def _copy_as_array(text: Bytes, spans: Positions, first: int, step: int, array: Bytes) -> int:
    length = 0
    for span in range(first, len(spans), step):
        array[length] = COMMA if length else OPEN_ARRAY
        length += 1
        for at in range(spans[span, 0], spans[span, 1]):
            array[np.uint64(length)] = text[np.uint64(at)]
            length += 1
    array[length] = CLOSE_ARRAY
    return length + 1
