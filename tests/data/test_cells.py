"""What a column of written cells is taken for."""

import polars as pl
import pytest

from tests.files import FORMATS, read, table_of


def column(*cells, separator="\t", **options):
    return read(f"x{separator}y\n" + "".join(f"{cell}{separator}1\n" for cell in cells), **options)["x"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1 234,5", "12\u00a0345,25", "1\u202f000", "7"], [1234.5, 12345.25, 1000, 7]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["$1,234.50", "-$2.00", "($3.00)"], [1234.5, -2, -3]),
        (["1 234,50 €", "2,00 €"], [1234.5, 2]),
        (["42.5-", "\u22121", "\uff12\uff0e\uff15"], [-42.5, -1, 2.5]),
        (["1", ".", "..", "...", ":", "n/a", "#N/A"], [1, *[None] * 6]),
    ],
)
def test_numbers_as_they_are_written(cells, expected):
    assert column(*cells) == expected


@pytest.mark.parametrize(
    ("cells", "option", "expected"),
    [
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["(42)", "5"], {"brackets": "negative"}, [-42, 5]),
        (["(42)", "5"], {"brackets": "flag"}, [42, 5]),
        (["13.01.20", "14.02.20"], {"dates": "day_first"}, ["2020-01-13", "2020-02-14"]),
        (["-", "5"], {"missing": ["-"]}, [None, 5]),
        (["01/02/2024", "03/04/2024"], {"dates": "day_first"}, ["2024-02-01", "2024-04-03"]),
        (["01/02/2024", "03/04/2024"], {"dates": "month_first"}, ["2024-01-02", "2024-03-04"]),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(cells, option, expected):
    assert f"`read.data.{next(iter(option))}`" in column(*cells)
    assert column(*cells, **option) == expected


def test_two_currencies_are_not_added_up():
    assert "one currency" in column("$5", "€6")


@pytest.mark.parametrize("kind", FORMATS)
def test_flagged_numbers_are_no_factor_in_any_format(kind):
    frame = pl.DataFrame({"x": ["10.5", "11.5 p", "12.25"], "dose": ["5 mg", "10 mg", "5 mg"]})
    table = read(FORMATS[kind](frame))
    assert "'11.5 p' in row 1" in table["x"]
    assert table["dose"] == ["5 mg", "10 mg", "5 mg"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_code_for_missing_in_any_format(kind):
    frame = pl.DataFrame({"x": [1.5, -999.0], "g": ["?", "a"]})
    assert read(FORMATS[kind](frame), missing=["-999", "?"]) == {"x": [1.5, None], "g": [None, "a"]}


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-03", "1970-02-14"],
        ["03/01/1970", "14/02/1970"],
        ["1/3/1970", "2/14/1970"],
        ["3.1.1970", "14.2.1970"],
        ["3 Jan 1970", "14 Feb 1970"],
        ["03jan1970", "14FEB1970:00:00:00"],
        ["Saturday, January 3, 1970", "Saturday, February 14, 1970"],
        ["03-Jan-70", "14-Feb-70"],
        ["January 3, 1970", "February 14, 1970"],
        ["1970-01-03T00:00:00Z", "1970-02-14T01:00:00+01:00"],
    ],
)
def test_dates_are_days_since_1970(cells):
    assert table_of("x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells)).numbers("x").tolist() == [2, 44]


def test_a_time_of_day_is_part_of_a_day():
    assert table_of("x,y\n1970-01-02 06:00,1\n1970-01-02 6:00 PM,1\n").numbers("x").tolist() == [1.25, 1.75]


def test_a_day_that_does_not_exist_is_named():
    assert "'2023-02-29' in row 2" in column("2023-02-27", "2023-02-28", "2023-02-29")


@pytest.mark.parametrize("cells", [["08:30", "26:15"], ["0 days 01:00:00", "1 days 02:30:00"]])
def test_times_are_no_factor(cells):
    assert "times or durations" in column(*cells)


def test_codes_are_not_dates():
    assert column("01.11.10", "47.19.20") == ["01.11.10", "47.19.20"]


@pytest.mark.parametrize("cells", [["[c]"] * 5 + ["1", "2"], [f"CHF {n}.50" for n in range(12)]])
def test_suppressed_figures_and_named_currencies_are_no_factor(cells):
    assert f"{cells[0]!r} in row 0" in column(*cells)


@pytest.mark.parametrize("text", ["code;x\n47.11;1.250\n47.19;980\n", 'code,x\n"1,2",1.250\n3,980\n'])
def test_another_column_does_not_overturn_the_separators_decimal_mark(text):
    assert "`read.data.decimal`" in read(text)["x"]
    assert read(text, decimal=",")["x"] == [1250, 980]


def test_a_code_for_missing_with_a_decimal_comma():
    assert column("1,5", "-99,9", separator=";", missing=["-99,9"]) == [1.5, None]


def test_codes_with_points_do_not_turn_decimal_commas_into_thousands():
    text = "nace;kg\n10.1;1,234\n10.2;2,500\n10.3;3,125\n"
    assert "`read.data.decimal`" in read(text)["kg"]
    assert read(text, decimal=",")["kg"] == [1.234, 2.5, 3.125]


def test_a_day_with_a_serial_number_is_a_code():
    table = read("batch,day\n2024-03-31-01,2024-03-31+01:00\n2024-03-31-02,2024-04-01Z\n")
    assert table == {"batch": ["2024-03-31-01", "2024-03-31-02"], "day": ["2024-03-31", "2024-04-01"]}


def test_age_bands_are_labels():
    bands = ["<25", "25-29", "30 \u2013 35", ">35", "65+"]
    assert read("age,y\n" + "".join(f"{band},1\n" for band in bands * 2))["age"] == bands * 2
