import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit.data.readers.json_tables import read_document
from steadfit.data.readers.outline import MAX_DEPTH, SLICE_BYTES
from steadfit.data.table import Text, Unusable
from steadfit.errors import Refusal
from steadfit.limits import Limits
from tests.support import call, refused, run

texts = st.text('a"\\[]{},é\n', max_size=4)
integers = st.integers(-(2**53), 2**53)
floats = st.floats(allow_nan=False, allow_infinity=False)
documents = st.recursive(
    st.none() | st.booleans() | integers | floats | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
columns = st.one_of(
    st.lists(kind | gaps, min_size=4, max_size=4)
    for kind in (integers, floats, integers | floats, texts, st.booleans())
    for gaps in (st.none(), st.nothing())
)
# White space before each comma makes every element a slice of its own.
separators = st.sampled_from([",", " " * SLICE_BYTES + ","])


def read_table(value, separator=","):
    return read_document(json.dumps({"data": value}, separators=(separator, ":")).encode(), ["data"], Limits())["data"]


def cells(column):
    if isinstance(column, Text):
        return column.values.to_list()
    return [None if math.isnan(value) else value for value in column.values.tolist()]


def ours(text):
    try:
        return read_document(text.encode(), [], Limits())
    except Refusal:
        return None


def standard(text):
    """What `json.loads` reads, with numbers beyond 64 bits as floats, and none beyond floats."""

    def finite(digits):
        if not math.isfinite(float(digits)):
            raise ValueError(digits)
        return float(digits)

    def integer(digits):
        return int(digits) if -(2**63) <= int(digits) < 2**64 else finite(digits)

    try:
        value = json.loads(text, parse_float=finite, parse_int=integer, parse_constant=finite)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


@given(documents, separators)
def test_valid_documents_read_as_in_the_standard_library(value, separator):
    assert ours(json.dumps({"a": value}, separators=(separator, ":"))) == {"a": value}


@settings(max_examples=300)
@given(documents, separators, st.integers(0, 60), st.integers(0, 1), st.sampled_from(["", *'[]{},:"\\1e']))
def test_damaged_documents_read_as_in_the_standard_library(value, separator, at, cut, patch):
    text = json.dumps({"a": [value, 1, [2]]}, separators=(",", ":"), ensure_ascii=False)
    at %= len(text)
    text = (text[:at] + patch + text[at + cut :]).replace(",", separator)
    assert ours(text) == standard(text)


@pytest.mark.parametrize("padding", [0, SLICE_BYTES])
@pytest.mark.parametrize("array", ["[1,]", "[,1]", "[1,,2]", "[1,2 3]", "[1,01]", "[1,NaN]", "[1,1e999]", "[1,2}"])
@pytest.mark.parametrize(
    "body", ['{"data": {"x": @}}', '{"keep": @}', '{"keep": @, "keep": []}', '{"data": {"x": @, "x": [1]}}']
)
def test_a_broken_array_is_refused_wherever_it_stands(body, array, padding):
    refusal = run("/select", body.replace("@", array.replace(",", " " * padding + ",")).encode()).refusal
    assert (refusal.status, refusal.code) == (400, "invalid_json")


@given(st.dictionaries(texts, columns, min_size=1, max_size=3), separators)
def test_both_forms_give_the_cells_that_were_sent(table, separator):
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    for form in (table, records):
        assert {name: cells(column) for name, column in read_table(form, separator).columns.items()} == table


def test_keys_that_come_and_go_across_slices_are_missing_elsewhere():
    n = SLICE_BYTES // 3
    table = read_table([{"early": "a"}] + [{"x": k} for k in range(n)] + [{"late": 0.5}])
    assert cells(table.columns["early"]) == ["a"] + [None] * (n + 1)
    assert cells(table.columns["x"]) == [None, *range(n), None]
    assert cells(table.columns["late"]) == [None] * (n + 1) + [0.5]


@pytest.mark.parametrize(("stray", "kind"), [("a", "text"), (True, "a boolean"), ([1], "a list"), ({}, "an object")])
@pytest.mark.parametrize("row", [2, SLICE_BYTES])
def test_a_stray_cell_is_named_by_its_row(stray, kind, row):
    column = read_table({"x": [1] * row + [stray]}).columns["x"]
    assert isinstance(column, Unusable)
    assert f"{kind} in row {row}" in column.reason


def test_integers_stay_exact():
    values = [2**63 - 1, 2**53 + 1, -(2**63)]
    assert cells(read_table({"id": values}).columns["id"]) == values
    assert cells(read_table([{"id": value} for value in values]).columns["id"]) == values


def test_unused_columns_may_hold_anything():
    reply = call("/fit/ols", data={"y": [1, 2, 6], "junk": [[1], "a", None]}, formula="y ~ 1")
    assert reply["coefficients"][0]["estimate"] == 3


def test_a_byte_order_mark_is_skipped():
    assert ours('\ufeff{"a": [1]}') == {"a": [1]}


def test_deep_nesting_is_refused():
    assert (
        run("/fit/ols", b'{"data": ' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"}").refusal.code == "nested_too_deeply"
    )


@pytest.mark.parametrize(
    ("data", "code", "mention"),
    [
        ("y,x", "invalid_table", "`data`"),
        ({"y": 1}, "invalid_table", "'y'"),
        ([{"y": 1}, [2]], "invalid_table", "Row 1"),
        ({"y": [1, 2], "x": [1]}, "unequal_columns", "'x' has 1"),
        ({"y": [1, 2], "x": [1, "2"]}, "invalid_column", "text in row 1"),
        ({"y": ["1", "2"], "x": [1, 2]}, "not_numeric", "'y'"),
        ({"y": [], "x": []}, "no_rows", "empty"),
        ({"y": [1, 2], "x": [None, None]}, "no_rows", "'x'"),
        ([], "unknown_column", "no columns"),
        ([{str(k): 1} for k in range(20_000)], "table_too_sparse", "`data`"),
    ],
)
def test_a_bad_table_is_refused_with_its_fault(data, code, mention):
    refusal = refused("/fit/ols", data=data, formula="y ~ x")
    assert refusal.code == code
    assert mention in refusal.detail
