from tests.support import call, column


def test_each_column_has_its_kind_and_gaps():
    reply = call("/columns", data={"y": [1.5, None, None], "g": ["a", None, "b"], "ok": [True, False, True]})
    assert reply["n_rows"] == 3
    assert reply["columns"] == [
        {"name": "y", "kind": "number", "n_missing": 2, "reason": None},
        {"name": "g", "kind": "text", "n_missing": 1, "reason": None},
        {"name": "ok", "kind": "boolean", "n_missing": 0, "reason": None},
    ]


def test_an_unusable_column_is_explained_and_not_refused():
    columns = call("/columns", data={"mixed": [1, "two"], "x": [1, 2]})["columns"]
    assert column(columns, "kind") == ["unusable", "number"]
    assert columns[0]["n_missing"] is None
    assert "row 1" in columns[0]["reason"]
