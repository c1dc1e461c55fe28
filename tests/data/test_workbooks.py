"""Sheets, as spreadsheets and libraries save them."""

import io
import zipfile
from datetime import date, time, timedelta

import pytest

from steadfit.errors import Refusal
from tests.files import read, refusal, reply, table_of, upload, workbook

ROWS = [["g", "x"], ["a", 1], ["b", 2]]


def test_a_sheet_keeps_its_digits_codes_and_dates():
    rows = [
        ["Survey"],
        [],
        [None, "x", "code", "day", "big", 2020],
        ["a", 1.23456789012e-7, "01.10", date(2024, 3, 1), True, 1],
        [],
        ["b", 1 / 3, "01.1", date(2024, 3, 2), False, 2],
    ]
    assert read(workbook(rows)) == {
        "x": [1.23456789012e-7, 1 / 3],
        "code": ["01.10", "01.1"],
        "day": ["2024-03-01", "2024-03-02"],
        "big": [True, False],
        "2020": [1, 2],
    }


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [(2.106, "1,5", 2.106), ("2.106", "1,5", 2106), ("2,106", "1,234.5", 2106), ("2.106", "1.5", 2.106)],
)
def test_other_text_settles_a_number_typed_as_text(x, y, expected):
    assert read(workbook([["x", "y"], [x, y], [2, 2]]))["x"] == [expected, 2]


@pytest.mark.parametrize("x", ["2.106", "2,106"])
def test_a_number_typed_as_text_may_be_ambiguous(x):
    data = workbook([["x", "y"], [x, 2.106], [2, 2]])
    assert "`read.data.decimal`" in read(data)["x"]
    assert read(data, decimal=x[1]) == {"x": [2.106, 2], "y": [2.106, 2]}
    assert read(data, decimal=".,".replace(x[1], "")) == {"x": [2106, 2], "y": [2.106, 2]}


def test_a_cover_sheet_is_passed_over():
    data = workbook([["About this survey"], ["Made in May"]], Flats=ROWS)
    described = reply(upload("/columns", data=data))
    assert (described["sheet"], described["sheets"], described["n_rows"]) == ("Flats", ["First", "Flats"], 2)
    with pytest.raises(Refusal, match=r"sheet 'Flats' was read.*read\.data\.sheet"):
        table_of(data).column("rent")


def test_a_second_sheet_with_the_same_columns_is_reported():
    data = workbook(ROWS, Later=[["g", "x"], ["a", 7], ["b", 8]])
    assert "'Later'" in dict(table_of(data).source.notices)["other_sheets"]
    assert table_of(data, sheet="Later").source.notices == ()
    assert read(data, sheet="Later")["x"] == [7, 8]
    assert "It has 'First', 'Later'" in refusal(data, sheet="2024").detail


def test_merged_labels_are_filled_down():
    data = workbook([["g", "x"], [None, 1], [None, 2], ["b", 3]], lambda _, sheet: sheet.merge_range("A2:A3", "a"))
    assert read(data)["g"] == ["a", "a", "b"]


def test_a_merged_number_is_reported():
    data = workbook([["g", "x"], ["a"], ["b"], ["c", 3]], lambda _, sheet: sheet.merge_range("B2:B3", 5))
    assert read(data)["x"] == [5, 5, 3]
    assert "'x'" in dict(table_of(data).source.notices)["merged_numbers"]


def test_formulas_that_were_never_calculated_are_no_zeros():
    table = read(workbook([["x", "y"], [1, "=A2*2"], [2, "=A3*2"]]))
    assert "where a formula has no value" in table["y"]
    assert table["x"] == [1, 2]


def test_calculated_formulas_give_their_values():
    def calculate(_, sheet):
        sheet.write_formula("B2", "=A2-1", None, 0)
        sheet.write_formula("B3", "=A3-1", None, 1)

    assert read(workbook([["x", "y"], [1], [2]], calculate))["y"] == [0, 1]


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!"])
def test_an_error_spoils_only_its_column(error):
    data = workbook([["x", "y"], [1, 1], [2]], lambda _, sheet: sheet.write_formula("B3", "=1/0", None, "#DIV/0!"))
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"#DIV/0!", error.encode()))
    table = read(copy.getvalue())
    assert f"'{error}' in row 1" in table["y"]
    assert table["x"] == [1, 2]
    assert read(copy.getvalue(), missing=[error])["y"] == [1, None]


@pytest.mark.parametrize(
    ("shown", "cells"), [("h:mm", [time(8), time(9, 30)]), ("[h]:mm", [timedelta(hours=8), timedelta(hours=30)])]
)
def test_times_and_durations_are_no_factor(shown, cells):
    def write(book, sheet):
        sheet.write_column("B2", cells, book.add_format({"num_format": shown}))

    assert "times or durations" in read(workbook([["x", "took"], [1], [2]], write))["took"]


@pytest.mark.parametrize("far_cell", ["XFD1048576", "CV1000000"])
def test_one_far_cell_is_refused(far_cell):
    fault = refusal(workbook([["x"], [1]], lambda _, sheet: sheet.write(far_cell, 1)))
    assert (fault.status, fault.code) == (413, "table_too_sparse")
