import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import WLS

from tests.reference.replay import assert_contains
from tests.support import call, column, refused, warning_codes

N = 24
rng = np.random.default_rng(0)
x, z, noise = rng.normal(size=(3, N))
DATA = {"y": 1 + x - z + noise, "x": x, "z": z, "w": rng.uniform(1, 2, N), "g": np.array(list("abc") * 8)}


def fit(formula="y ~ x + z + g", **columns):
    return call("/fit/ols", data=DATA | columns, formula=formula, weights="w")


@pytest.mark.parametrize("intercept", [0, 1])
def test_the_fit_agrees_with_statsmodels(intercept):
    other = WLS(DATA["y"], np.column_stack([np.ones(N)] * intercept + [x, z]), DATA["w"]).fit()
    low, high = other.conf_int().T
    coefficients = {"estimate": other.params, "std_error": other.bse, "p_value": other.pvalues}
    coefficients |= {"conf_low": low, "conf_high": high}
    summary = {"r_squared": other.rsquared, "adj_r_squared": other.rsquared_adj, "f_statistic": other.fvalue}
    summary |= {"ss_regression": other.ess, "ss_total": other.ess + other.ssr, "log_likelihood": other.llf}
    summary |= {"sigma_ml": (other.ssr / N) ** 0.5, "aic": other.aic + 2}  # R counts sigma as a parameter
    expected = {"coefficients": {key: values.tolist() for key, values in coefficients.items()}, "summary": summary}
    assert_contains(fit(f"y ~ {intercept} + x + z"), expected)


@settings(max_examples=25)
@given(st.permutations(range(N)))
def test_the_order_of_rows_does_not_matter(order):
    assert_contains(fit(**{name: values[order] for name, values in DATA.items()}), fit())


@settings(max_examples=25)
@given(st.integers(-(10**12), 10**12), st.integers(-(10**12), 10**12))
def test_a_shift_moves_only_the_intercept(x_shift, y_shift):
    # Multiples of 1/64 take these shifts without rounding.
    x, y = (np.round(DATA[name] * 64) / 64 for name in "xy")
    plain, shifted = fit(x=x, y=y), fit(x=x + x_shift, y=y + y_shift)
    assert_contains(shifted["coefficients"][1:], plain["coefficients"][1:])
    assert_contains(shifted["summary"], plain["summary"])


@given(*[st.sampled_from([1e-89, 1e-9, 1, 1e9, 1e89])] * 3)
def test_units_change_no_test(x_unit, y_unit, w_unit):
    plain, scaled = fit(), fit(x=x * x_unit, y=DATA["y"] * y_unit, w=DATA["w"] * w_unit)
    for key, units in ("statistic", 1), ("std_error", y_unit / np.array([1, x_unit, 1, 1, 1])):
        assert_allclose(
            column(scaled["coefficients"], key), units * np.array(column(plain["coefficients"], key)), 1e-10
        )


def test_records_and_columns_give_the_same_reply():
    records = [{name: values[row].item() for name, values in DATA.items()} for row in range(N)]
    assert call("/fit/ols", data=records, formula="y ~ x + z + g", weights="w") == fit()


@pytest.mark.parametrize(
    ("name", "value", "code"), [("w", 0, "zero_weights"), ("w", np.nan, "rows_dropped"), ("x", np.nan, "rows_dropped")]
)
def test_a_row_without_weight_or_a_value_is_as_if_absent(name, value, code):
    reply, absent = (
        fit(**{name: np.r_[value, DATA[name][1:]]}),
        fit(**{key: values[1:] for key, values in DATA.items()}),
    )
    assert warning_codes(reply) == {code}
    assert_contains(reply["summary"], absent["summary"] | {"n_dropped": int(code == "rows_dropped")})
    assert_contains(reply["coefficients"], absent["coefficients"])


@pytest.mark.parametrize(
    ("formula", "code"),
    [
        ("y ~ 0", "no_predictors"),
        ("y ~ 1", "no_predictors"),
        ("y ~ C(x) + z", "saturated_model"),
        ("I(0.1 * x + 0.3 * z) ~ x + z", "perfect_fit"),
        ("I(3.3 + 0 * y) ~ x", "perfect_fit"),
        ("I(x + 1e6 * z) ~ x + offset(1e6 * z)", "perfect_fit"),
    ],
)
def test_a_degenerate_model_has_no_f_test_and_says_why(formula, code):
    reply = fit(formula)
    assert code in warning_codes(reply)
    assert (reply["summary"]["f_statistic"], reply["summary"]["f_p_value"]) == (None, None)


@pytest.mark.parametrize("term", ["I(3.3)", "I(0)", "I(0.1 * x - 7)"])
def test_a_redundant_column_keeps_a_null_record_and_changes_nothing_else(term):
    reply, plain = fit(f"y ~ x + {term} + z + g"), fit()
    assert set(reply["coefficients"].pop(2).values()) == {term, None}
    assert warning_codes(reply) == {"aliased_terms"}
    assert_contains(reply, {key: plain[key] for key in ("coefficients", "summary")})


@pytest.mark.parametrize(
    ("fields", "code", "mention"),
    [
        ({"data": DATA | {"w": np.r_[1, -1, DATA["w"][2:]]}, "weights": "w"}, "invalid_weights", "row 1"),
        ({"data": DATA | {"w": np.zeros(N)}, "weights": "w"}, "invalid_weights", "'w'"),
        ({"weights": "g"}, "not_numeric", "'g'"),
        ({"weights": "ww"}, "unknown_column", "'ww'"),
        ({"weight": "w"}, "invalid_request", "Did you mean `weights`"),
        ({"level": 95}, "invalid_request", "'level'"),
        ({"data": None}, "invalid_request", "data"),
        ({"formula": "C(y) ~ x"}, "invalid_response", "'C(y)'"),
    ],
)
def test_a_bad_request_is_refused_with_its_fault(fields, code, mention):
    refusal = refused("/fit/ols", **{"data": DATA, "formula": "y ~ x"} | fields)
    assert refusal.code == code
    assert mention in refusal.detail


@pytest.mark.parametrize("slip", ["North", "north.", "\uff4eorth"])
def test_a_level_that_is_spelt_nearly_as_another_is_pointed_out(slip):
    data = {"y": [1, 2, 4, 3, 7], "g": ["north", "north", "south", "south", slip]}
    assert warning_codes(call("/fit/ols", data=data, formula="y ~ g")) == {"similar_levels"}
