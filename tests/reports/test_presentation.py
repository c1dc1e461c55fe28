"""Digits, alignment and thinning."""

import math

import numpy as np
import pytest

from steadfit.reports.columns import counts, estimates, labels, largest
from steadfit.reports.sections import Report, ReportTable
from steadfit.reports.text import as_text
from steadfit.reports.thinning import envelope, one_per_cell
from steadfit.reports.wording import number, p_value


@pytest.mark.parametrize(
    ("value", "shown"),
    [(1.23456789e12, "1,234,567,890,000"), (0.0123456, "0.01235"), (-0.0, "0"), (3e-12, "3e-12"), (math.inf, "NA")],
)
def test_numbers(value, shown):
    assert number(value) == shown


def test_p_values():
    assert list(map(p_value, [0, 3.2e-9, 0.04567, None])) == ["<2e-16", "3.2e-09", "0.0457", "NA"]


def test_a_precise_estimate_keeps_the_digits_that_its_error_supports():
    assert estimates([0.0123], {"Fitted": [50_000.12341]})[0].cells == ["50,000.1234"]


def test_wide_characters_keep_columns_aligned():
    table = ReportTable("T", [labels("City", ["東京", "Ely"]), counts("n", [1, 1000])])
    assert as_text(Report("R", "", [], [table])).splitlines()[-2:] == ["東京      1", "Ely   1,000"]


def test_the_largest_come_first_and_nulls_last():
    assert largest([1, None, -5, 3], 9).tolist() == [2, 3, 0, 1]
    assert largest([1, None, -5, 3], 2).tolist() == [2, 3]


def test_thinning_keeps_strays_and_extremes():
    x, y = np.random.default_rng(1).normal(size=(2, 100_000))
    x[7], y[7] = 3.9, 3.9  # alone, yet extreme in neither
    chosen, sizes = one_per_cell(x, y)
    assert {7, x.argmin(), x.argmax(), y.argmin(), y.argmax()} <= set(chosen)
    assert len(chosen) < 10_000
    assert sizes.sum() == len(x)
    _, heights = envelope(np.sort(x), y)
    assert len(heights) < 2000
    assert (heights.min(), heights.max()) == (y.min(), y.max())
