import json

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit.data.readers.transpose import transpose

RECORDS = [{"a": -1.5e3, 'b"\\': "x,}]:", "é": None}, {"a": 2, 'b"\\': '\\"', "é": True}]


@pytest.mark.parametrize("indent", [None, 2])
def test_records_become_their_keys_and_columns(indent):
    keys, *columns = map(json.loads, transpose(json.dumps(RECORDS, indent=indent).encode()))
    assert dict(zip(keys, columns, strict=True)) == {key: [record[key] for record in RECORDS] for key in RECORDS[0]}


@pytest.mark.parametrize(
    "records", [[], [{}], [1], [{"a": [1]}], [{"a": 1}, {"b": 1}], [{"a": 1}, {"ab": 1}], [{"a": 1, "b": 2}, {"a": 1}]]
)
def test_anything_else_is_left_to_the_general_parser(records):
    assert transpose(json.dumps(records).encode()) is None


@settings(max_examples=3000)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 2), st.text('{}[]",:\\ a1', max_size=2)), max_size=3))
def test_damaged_text_is_never_read_as_something_else(edits):
    text = '[{"a":1,"b":"x"},{"a":22,"b":""}'
    for at, removed, added in edits:
        text = text[:at] + added + text[at + removed :]
    text += "]"
    try:
        keys, *columns = map(orjson.loads, transpose(text.encode()) or [b""])
    except orjson.JSONDecodeError:
        return
    assert [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)] == orjson.loads(text)
