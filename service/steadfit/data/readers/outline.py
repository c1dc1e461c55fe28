"""Finds the arrays in a JSON text, so that a parser can take them a slice at a time.

A whole-document parser needs several times the text's size in memory; slices need a few hundred kilobytes
and stay in cache. Nothing is validated here: every byte still goes through a real parser.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from steadfit.compilation import compiled
from steadfit.errors import Refusal

SLICE_BYTES = 1 << 17
MAX_DEPTH = 64
QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT = b'"\\,[]{}'


@dataclass(frozen=True)
class Array:
    """An array that lies in no other array."""

    text: memoryview  # the whole document
    cuts: list[int]  # the positions of its opening bracket, some of its commas, and its closing bracket

    def slices(self) -> list[memoryview]:
        """Runs of its elements, without brackets."""
        return [self.text[start + 1 : stop] for start, stop in pairwise(self.cuts)]


def outline(text: memoryview) -> tuple[bytes, list[Array]]:
    """The text with its k-th outermost array replaced by `[k]`, and those arrays."""
    marks, too_deep = _find_cuts(np.frombuffer(text.toreadonly(), dtype=np.uint8))
    if too_deep:
        raise Refusal("nested_too_deeply", f"The JSON is nested more than {MAX_DEPTH} levels deep.", 400)
    pieces: list[bytes | memoryview] = []
    arrays: list[Array] = []
    cuts: list[int] = []
    done = 0
    for mark in marks:
        cuts.append(mark)
        if text[mark] == CLOSE_ARRAY:
            pieces += [text[done : cuts[0]], b"[%d]" % len(arrays)]
            arrays.append(Array(text, cuts))
            cuts, done = [], mark + 1
    return b"".join([*pieces, text[done:]]), arrays


@compiled()
def _find_cuts(text: NDArray[np.uint8]) -> tuple[list[int], bool]:
    cuts = [0][:0]
    depth, array_depth, next_cut, at = 0, -1, len(text), 0
    while at < len(text):
        at = _skip_plain(text, at, min(next_cut, len(text) - 1))
        byte = text[at]
        if byte == QUOTE:
            at += 1
            while at < len(text) and text[at] != QUOTE:
                at += 2 if text[at] == BACKSLASH else 1
        elif byte in (OPEN_ARRAY, OPEN_OBJECT):
            depth += 1
            if depth > MAX_DEPTH:
                return cuts, True
            if byte == OPEN_ARRAY and array_depth < 0:
                cuts.append(at)
                array_depth, next_cut = depth, at + SLICE_BYTES
        elif byte in (CLOSE_ARRAY, CLOSE_OBJECT):
            if byte == CLOSE_ARRAY and depth == array_depth:
                cuts.append(at)
                array_depth, next_cut = -1, len(text)
            depth -= 1
        elif byte == COMMA and depth == array_depth and at >= next_cut:
            cuts.append(at)
            next_cut = at + SLICE_BYTES
        at += 1
    return cuts, False


@compiled()
def _skip_plain(text: NDArray[np.uint8], at: int, stop: int) -> int:
    """The first position from `at` that may hold a quote or a bracket, but at most `stop`."""
    while at < stop and text[np.uint64(at)] != QUOTE and text[np.uint64(at)] < OPEN_ARRAY:
        at += 1
    return at
