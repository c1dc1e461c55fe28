"""The files of SPSS and Stata, with their labels and their own missing values."""

import polars as pl
import pyreadstat
import pytest

from tests.files import read, reply, statistical, upload

FRAME = pl.DataFrame({"y": [1.0, 2.5, 4.0, 2.0, 3.0, 5.5], "size": [1, 2, 3, 1, 2, 3], "age": [20, 30, 99, 50, 60, 70]})
SIZES = {"size": {1: "small", 2: "medium", 3: "large"}}
both_kinds = pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])


@both_kinds
def test_labelled_values_are_a_factor_in_the_order_of_their_codes(write):
    data = statistical(write, FRAME, variable_value_labels=SIZES)
    fit = reply(upload("/fit/ols", data=data, formula="y ~ size"))
    estimates = {row["term"]: row["estimate"] for row in fit["coefficients"]}
    assert estimates == pytest.approx({"Intercept": 1.5, "size[T.medium]": 1.25, "size[T.large]": 3.25})
    assert read(data, value_labels=False)["size"] == [1, 2, 3, 1, 2, 3]


@both_kinds
def test_a_label_on_some_values_is_not_guessed_at(write):
    data = statistical(write, FRAME, variable_value_labels={"age": {99: "refused"}})
    assert "`read.data.missing`" in read(data)["age"]
    for mark in ("99", "refused"):
        assert read(data, missing=[mark])["age"] == [20, 30, None, 50, 60, 70]


def test_values_that_spss_declares_missing():
    options = {"missing_ranges": {"age": [99]}, "variable_value_labels": {"age": {99: "refused"}}}
    assert read(statistical(pyreadstat.write_sav, FRAME, **options))["age"] == [20, 30, None, 50, 60, 70]


@pytest.mark.parametrize(
    ("write", "shown", "value"),
    [(pyreadstat.write_dta, "%tdDD/NN/CCYY", 21915.0), (pyreadstat.write_sav, "MOYR8", 13797216000.0)],
)
def test_any_format_of_date_is_a_date(write, shown, value):
    assert read(statistical(write, pl.DataFrame({"d": [value]}), variable_format={"d": shown}))["d"] == ["2020-01-01"]
