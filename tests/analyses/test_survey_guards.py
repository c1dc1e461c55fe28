"""Slips that would give a plausible, wrong total."""

import numpy as np
import pytest

from tests.support import call, refused, warning_codes
from tests.surveys import population, rows, split, totals_by

UNITS = population()
SAMPLE, REST = split(UNITS)
TOTALS = totals_by(UNITS, "g")
BASE = {"sample": SAMPLE, "formula": "y ~ 0 + x:g", "variance": "x"}
BY_TOTALS = {"population_totals": TOTALS, "count": "units"}


def changed(table, name, row, value):
    values = table[name].tolist()
    values[row] = value
    return table | {name: values}


def coarse(table):
    return table | {"x": np.ceil(table["x"] / 10)}


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"formula": "log(y) ~ x", "nonsampled": REST}, "transformed_response", "gamma"),
        ({}, "invalid_request", "exactly one"),
        ({"nonsampled": REST, "population": UNITS}, "invalid_request", "exactly one"),
        ({"population_totals": TOTALS}, "invalid_request", "`count`"),
        ({"nonsampled": REST, "method": "huber"}, "invalid_request", "`threshold`"),
        ({"nonsampled": REST, "c": 2}, "invalid_request", "`c`"),
        ({"nonsampled": REST, "family": "gamma"}, "invalid_request", "`variance`"),
        ({"nonsampled": REST, "link": "log", "method": "chambers"}, "invalid_request", "identity"),
        ({"population": UNITS, "include": ["nonsampled_units"]}, "invalid_request", "`id`"),
        ({"sample": changed(SAMPLE, "y", 4, None), "nonsampled": REST}, "missing_value", "row 4"),
        ({"nonsampled": changed(REST, "g", 7, None)}, "missing_value", "row 7 of `nonsampled`"),
        ({"sample": changed(SAMPLE, "x", 2, 0), "nonsampled": REST}, "invalid_variance", "row 2"),
        ({"nonsampled": changed(REST, "x", 3, -1)}, "invalid_variance", "row 3"),
        ({"sample": changed(SAMPLE, "id", 9, "u1"), "nonsampled": REST, "id": "id"}, "duplicate_id", "u1"),
        ({"population": changed(UNITS, "id", 99, "u98"), "id": "id"}, "duplicate_id", "u98"),
        ({"nonsampled": changed(REST, "id", 0, "u3"), "id": "id"}, "sampled_in_nonsampled", "u3"),
        ({"population": changed(UNITS, "id", 3, "v3"), "id": "id"}, "id_not_in_population", "u3"),
        ({"population": UNITS | {"id": 1e17 + 64 * np.arange(400)}, "id": "id"}, "inexact_label", "Send text"),
        (
            {"sample": SAMPLE | {"d": 1e17 + np.arange(60)}, "nonsampled": REST | {"d": [1] * 340}, "domain": "d"},
            "inexact_label",
            "'d'",
        ),
        ({"nonsampled": REST | {"units": [2**53] * 340}, "count": "units"}, "invalid_count", "adds up"),
        (
            {"population": UNITS | {"region": ["all"] * 400}, "id": "id", "domain": "region"},
            "population_too_small",
            "'region'",
        ),
        ({"formula": "y ~ g", "variance": None, "nonsampled": UNITS}, "sampled_in_nonsampled", "'id'"),
        ({"nonsampled": UNITS}, "sampled_in_nonsampled", "'x'"),
        ({"sample": coarse(SAMPLE), "nonsampled": coarse(UNITS)}, "sampled_in_nonsampled", "'id'"),
        ({"population": rows(UNITS, slice(40))}, "population_too_small", "'g' is"),
        ({"population": rows(UNITS, UNITS["region"] != "west"), "domain": "region"}, "population_too_small", "west"),
        (BY_TOTALS | {"population_totals": changed(TOTALS, "units", 1, 3)}, "population_too_small", "'b'"),
        (BY_TOTALS | {"population_totals": changed(TOTALS, "units", 1, 130.5)}, "invalid_count", "row 1"),
        (BY_TOTALS | {"population_totals": changed(TOTALS, "x", 2, 31.0)}, "totals_contradict_sample", "not means"),
        ({"population": UNITS | {"x": UNITS["x"] / 1000}}, "totals_contradict_sample", "units"),
        (
            {
                "sample": {"x": [1, 2, 3, 4], "y": [1, 4, 20, 90]},
                "population": {"x": [1, 2, 3, 3, 3]},
                "formula": "y ~ x",
                "family": "poisson",
                "variance": None,
            },
            "totals_contradict_sample",
            "impossible",
        ),
        (BY_TOTALS | {"formula": "y ~ log(x)"}, "totals_insufficient", "log(x)"),
        (BY_TOTALS | {"formula": "y ~ x:events"}, "totals_insufficient", "x:events"),
        (BY_TOTALS | {"formula": "y ~ poly(x, 2)"}, "totals_insufficient", "poly"),
        (BY_TOTALS | {"link": "log"}, "totals_insufficient", "log link"),
        ({"nonsampled": changed(REST, "g", 8, "new")}, "unseen_level", "'new'"),
        ({"nonsampled": REST, "take_all": "x"}, "invalid_take_all", "true or false"),
        (
            {"sample": SAMPLE | {"z": SAMPLE["x"] * 2}, "nonsampled": changed(REST | {"z": REST["x"] * 2}, "z", 6, 1)}
            | {"formula": "y ~ x + z"},
            "not_estimable",
            "row 6",
        ),
        (
            {"sample": rows(SAMPLE, (SAMPLE["g"] != "a") | (SAMPLE["region"] != "east")), "nonsampled": REST}
            | {"formula": "y ~ g * region"},
            "not_estimable",
            "`nonsampled`",
        ),
        (
            {"formula": "events ~ x", "family": "poisson", "variance": None, "nonsampled": changed(REST, "x", 0, 1e6)},
            "impossible_prediction",
            "log link",
        ),
        (
            {
                "sample": SAMPLE | {"y": SAMPLE["y"] * (np.arange(60) % 5 == 0)},
                "nonsampled": REST,
                "method": "chambers",
            },
            "scale_collapsed",
            "minmax",
        ),
    ],
)
def test_refusals(fields, code, named):
    refusal = refused("/robust-total", **BASE | fields)
    assert (refusal.code, named in refusal.detail) == (code, True), refusal.detail


def test_a_column_aliased_alike_in_sample_and_frame_changes_nothing():
    sample, rest = (table | {"z": 1e6 + table["x"] / 3} for table in (SAMPLE, REST))
    replies = [call("/robust-total", sample=sample, nonsampled=rest, formula=f) for f in ("y ~ x + z", "y ~ x")]
    assert replies[0]["total"] == pytest.approx(replies[1]["total"])


def test_coarse_values_may_recur_among_the_unsampled():
    assert call("/robust-total", **BASE | {"sample": coarse(SAMPLE)}, nonsampled=coarse(REST))["population_size"] == 400


BY_SIZE = rows(UNITS, np.argsort(-(UNITS["x"] ** 2) * np.random.default_rng(0).random(400)))
TIED = np.ceil(np.random.default_rng(0).lognormal(3.5, 1, 400))
SIMPLE = {"formula": "y ~ 0 + x", "variance": "x"}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        (SIMPLE | {"sample": split(BY_SIZE)[0], "population": UNITS}, "informative_sampling"),
        (SIMPLE | {"sample": split(BY_SIZE)[0]} | BY_TOTALS, "informative_sampling"),
        (
            {
                "sample": SAMPLE | {"y": SAMPLE["x"] * np.random.default_rng(0).normal(3, 1, 60)},
                "nonsampled": REST,
                "variance": None,
            },
            "unequal_variance",
        ),
        ({"sample": split(BY_SIZE)[0], "population": UNITS}, "informative_sampling"),
        ({"sample": split(BY_SIZE)[0]} | BY_TOTALS, "informative_sampling"),
        ({"population": UNITS | {"x": UNITS["x"] * 1.1}, "id": "id"}, "frame_mismatch"),
        (SIMPLE | {"sample": SAMPLE | {"x": TIED[:60]}, "nonsampled": {"x": TIED}}, "sample_may_be_in_nonsampled"),
        (
            {"sample": SAMPLE | {"d": [1, 2] * 30}, "nonsampled": REST | {"d": ["01", "02"] * 170}, "domain": "d"},
            "domains_unmatched",
        ),
        (
            {"sample": {"x": [3, 4, 5, 6], "y": [1, 5, 8, 14]}, "nonsampled": {"x": [2]}, "formula": "y ~ x"},
            "negative_prediction",
        ),
        (
            {
                "sample": SAMPLE | {"y": SAMPLE["y"] * 1000},
                "nonsampled": REST,
                "family": "poisson",
                "formula": "y ~ log(x)",
                "variance": None,
                "method": "cantoni",
            },
            "threshold_too_low",
        ),
        ({"sample": SAMPLE | {"y": np.zeros(60)}, "nonsampled": REST}, "zero_estimate"),
        ({"nonsampled": changed(REST, "x", 0, 2000)}, "extrapolation"),
        ({"sample": changed(SAMPLE, "g", 0, "d"), "nonsampled": changed(REST, "g", 0, "d")}, "leverage_one"),
        ({"nonsampled": REST, "method": "huber", "threshold": 1.345}, "threshold_too_low"),
        ({"population": REST}, "sample_not_in_population"),
        ({"sample": SAMPLE | {"y": np.zeros(60)}, "nonsampled": REST}, "perfect_fit"),
        (SIMPLE | {"sample": rows(SAMPLE, slice(1)), "nonsampled": REST}, "saturated_model"),
    ],
)
def test_warnings(fields, code):
    assert code in warning_codes(call("/robust-total", **BASE | fields))


def test_random_samples_from_a_sound_model_seldom_raise_a_warning():
    def warns(seed):
        units = population(seed) | {"y": np.random.default_rng(seed).normal(100, 5, 400)}
        return bool(call("/robust-total", sample=split(units)[0], population=units, formula="y ~ x")["warnings"])

    assert sum(map(warns, range(200))) <= 6


def test_strata_that_account_for_the_sampling_fractions_raise_no_warning():
    units = UNITS | {"g": np.where(UNITS["x"] > np.quantile(UNITS["x"], 0.9), "large", "small")}
    chosen = np.concatenate([np.flatnonzero(units["g"] == level)[:30] for level in ("large", "small")])
    for frame in ({"population": units}, BY_TOTALS | {"population_totals": totals_by(units, "g")}):
        fields = BASE | frame | {"sample": rows(units, chosen)}
        assert "informative_sampling" not in warning_codes(call("/robust-total", **fields))
        assert "informative_sampling" in warning_codes(call("/robust-total", **fields | SIMPLE))


def test_growing_spread_is_seen_when_a_giant_pulls_the_line_off_the_small_units():
    x = np.append(np.linspace(2, 40, 59), 600)
    y = x * np.append(np.random.default_rng(0).normal(7, 1, 59), 15)
    reply = call("/robust-total", sample={"x": x, "y": y}, nonsampled={"x": [9.5]}, formula="y ~ x")
    assert "unequal_variance" in warning_codes(reply)


@pytest.mark.parametrize(("formula", "size"), [("y ~ x", 150), ("y ~ x", 1e5), ("y ~ log(x)", 0)])
def test_take_all_units_need_no_prediction_in_a_frame_without_ids(formula, size):
    sample = {"y": [1, 3, 2, 5, 4, 9, 8], "x": [1, 2, 3, 4, 5, size, size], "sure": [0] * 5 + [1, 1]}
    fields = {"sample": sample, "formula": formula, "family": "poisson", "take_all": "sure"}
    expected = pytest.approx(call("/robust-total", **fields, nonsampled={"x": [2.5]})["total"])
    assert call("/robust-total", **fields, population={"x": [*sample["x"], 2.5]})["total"] == expected
    cells = {"x": [1, 2, 3, 4, 5, size, 2.5], "units": [1, 1, 1, 1, 1, 2, 1]}
    assert call("/robust-total", **fields, population=cells, count="units")["total"] == expected


def test_a_column_that_is_also_a_factor_still_counts_as_a_size():
    x = np.tile([1, 3, 9], 20)
    sample = {"x": x, "y": x * np.random.default_rng(0).normal(5, 1, 60)}
    reply = call("/robust-total", sample=sample, nonsampled={"x": [1, 3, 9]}, formula="y ~ 0 + x:C(x)")
    assert "unequal_variance" in warning_codes(reply)


def test_a_negative_variance_is_blamed_on_its_own_table_and_row():
    data, predictors = {"a": list("CAB"), "y": [1, 2, 3], "v": [-1, 1, 1]}, {"a": list("ABCD"), "x": [1, 2, 3, 4]}
    request = {"domain": "a", "formula": "y ~ x", "sampling_variance": "v"}
    assert "In row 0 of `data`" in refused("/fay-herriot", data=data, predictors=predictors, **request).detail


def test_a_boolean_level_is_spelt_as_in_json_in_the_names_of_columns():
    sample = {"w": [10] * 6, "flag": [True, False, False] * 2, "big": [True] * 3 + [False] * 3}
    areas = call("/survey-estimate", sample=sample, weights="w", variables=["flag"], domains=["big"])["areas"]
    assert (areas["big"], areas["flag_true_mean"]) == (["false", "true"], pytest.approx([1 / 3, 1 / 3]))


def test_a_domain_of_one_unit_has_no_design_effect():
    rng = np.random.default_rng(0)
    sample = {"y": rng.integers(100, 999, 60), "w": rng.uniform(10, 50, 60).round(2), "d": np.arange(60)}
    found = call("/survey-estimate", sample=sample, weights="w", variables=["y"], domains=["d"])["estimates"]
    assert {each["design_effect"] for each in found if each["domain"]} == {None}
