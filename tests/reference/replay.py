"""Replays the cases that an R script recorded with `common.R`, and compares replies with R's answers."""

import json
import math
from pathlib import Path

import pytest

from steadfit.operations import OPERATIONS
from tests.support import OPERATION_AT, call


def load(file):
    return json.loads(Path(__file__).with_name(file).read_text(encoding="utf-8"))


def cases(file, path=None):
    """Parameters for pytest: each case of a file, or of one route, with its tables put in place of their names."""
    reference = load(file)
    chosen = []
    for name, case in reference["cases"].items():
        if path in (None, case["path"]):
            fields = case["request"].keys() & OPERATIONS[OPERATION_AT[case["path"]]].request.table_fields()
            tables = {field: reference["tables"][case["request"][field]] for field in fields}
            chosen.append(pytest.param(case | {"request": case["request"] | tables}, id=name))
    assert chosen, f"{file} has no case for {path}"
    return chosen


def replay(case, rtol=1e-9, atol=1e-12):
    """Send a case's request, check the reply against R's answer, and return it."""
    reply = call(case["path"], **case["request"])
    assert_contains(reply, case["expected"], rtol, atol)
    return reply


def assert_contains(actual, expected, rtol=1e-9, atol=1e-12, where="reply"):
    """`actual` has all that `expected` has. Objects may have more keys; a list of records may be expected by column."""
    if isinstance(expected, dict):
        if isinstance(actual, list):
            actual = {key: [record[key] for record in actual] for key in expected}
        assert isinstance(actual, dict), f"{where} is {actual!r}, not an object"
        for key, part in expected.items():
            assert key in actual, f"{where} lacks {key!r}"
            assert_contains(actual[key], part, rtol, atol, f"{where}.{key}")
    elif isinstance(expected, list):
        assert isinstance(actual, list), f"{where} is {actual!r}, not a list"
        assert len(actual) == len(expected), f"{where} is {actual!r}, not {expected!r}"
        for index, (item, part) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(item, part, rtol, atol, f"{where}[{index}]")
    elif _is_number(actual) and _is_number(expected):
        assert math.isclose(actual, expected, rel_tol=rtol, abs_tol=atol), f"{where} is {actual!r}, not {expected!r}"
    else:
        assert (type(actual), actual) == (type(expected), expected), f"{where} is {actual!r}, not {expected!r}"


def _is_number(value):
    return isinstance(value, int | float) and not isinstance(value, bool)
