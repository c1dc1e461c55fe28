"""POST /smooth: its options, edge cases, warnings and refusals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.support import call, refused, warning_codes

X = np.arange(1.0, 41.0)
Y = np.sin(X / 5) + np.random.default_rng(0).normal(0, 0.2, 40)

both_methods = pytest.mark.parametrize("method", ["spline", "kernel"])


def smooth(x=X, y=Y, **options):
    return call("/smooth", data={"x": x, "y": y}, **{"formula": "y ~ x", **options})


@both_methods
def test_default_grid_band_and_reported_smoothing(method):
    reply = smooth(method=method, level=0.8)
    curve = {name: np.array(values) for name, values in reply["curve"].items()}
    margin = stats.t.ppf(0.9, reply["df_residual"]) * curve["std_error"]
    assert reply["warnings"] == []
    assert_allclose(curve["x"], np.linspace(1, 40, 200))
    assert_allclose([curve["fitted"] - curve["conf_low"], curve["conf_high"] - curve["fitted"]], [margin, margin])
    assert smooth(method=method, level=0.8, smoothing=reply["smoothing"]) == reply


@both_methods
def test_missing_values_and_zero_weights_leave_rows_out(method):
    data = {"x": [*X, None, 3, 90], "y": [*Y, 1, None, 7], "w": [1] * 42 + [0]}
    reply = call("/smooth", data=data, formula="y ~ .", weights="w", method=method)
    assert warning_codes(reply) == {"rows_dropped", "zero_weights"}
    assert (reply["n_obs"], reply["n_dropped"], reply["curve"]) == (40, 2, smooth(method=method)["curve"])


def test_at_is_on_the_scale_of_the_transformed_predictor():
    reply = smooth(y=Y + 5, formula="sqrt(y) ~ log(x)", at=[3, 1])
    assert (reply["response"], reply["predictor"]) == ("sqrt(y)", "log(x)")
    assert reply["curve"] == smooth(np.log(X), np.sqrt(Y + 5), at=[3, 1])["curve"]


@both_methods
@pytest.mark.parametrize(("origin", "unit"), [(1.8e9, 1), (1.8e15, 1), (0, 1e-60), (0, 1e60)])
def test_origin_and_unit_of_x_change_nothing(method, origin, unit):
    moved, plain = (smooth(x, method=method, at=x) for x in (origin + unit * X, X))
    assert_allclose(moved["curve"]["conf_high"], plain["curve"]["conf_high"], atol=1e-6)


@both_methods
def test_one_huge_gap_hides_no_detail(method):
    reply = smooth(np.append(X, X + 1e9), np.append(Y, -Y), method=method, at=X)
    assert_allclose(reply["curve"]["fitted"], smooth(method=method, at=X)["curve"]["fitted"], atol=0.15)


@both_methods
def test_constant_response(method):
    reply = smooth(y=np.full(40, 0.1), method=method)
    assert warning_codes(reply) == {"smoothing_at_bound", "perfect_fit"}
    assert set(reply["curve"]["conf_low"] + reply["curve"]["conf_high"]) == {0.1}


def test_exact_line_gets_the_smoothest_spline():
    reply = smooth(y=0.1 * X + 1e6)
    assert warning_codes(reply) == {"smoothing_at_bound", "perfect_fit"}
    assert reply["effective_df"] == pytest.approx(2, abs=1e-3)


def test_noiseless_curve_ends_at_the_least_smoothing():
    warning = smooth(y=np.sin(X / 5), method="kernel")["warnings"][0]
    assert "least smoothing" in warning["message"]


@pytest.mark.parametrize(("method", "degree"), [("spline", 1), ("kernel", 0)])
def test_extreme_smoothing_gives_the_limits(method, degree):
    stiff, loose = (smooth(method=method, smoothing=smoothing, at=X) for smoothing in (1.7e308, 5e-324))
    assert_allclose(stiff["curve"]["fitted"], np.polyval(np.polyfit(X, Y, degree), X), atol=1e-12)
    assert_allclose(loose["curve"]["fitted"], Y, atol=1e-12)
    assert (warning_codes(loose), loose["sigma"], loose["curve"]["conf_low"][0]) == ({"saturated_model"}, None, None)


@both_methods
@pytest.mark.parametrize("at", [[1e308], [20, -1e308]])
def test_far_points_are_null_and_flagged(method, at):
    reply = smooth(method=method, at=at)
    assert warning_codes(reply) == {"extrapolation", "far_from_data"}
    assert reply["curve"]["conf_high"][-1] is None


@both_methods
def test_three_distinct_values_are_enough(method):
    reply = smooth([1, 1, 2, 2, 3, 3], [0, 0.1, 5, 5.1, 1, 1.1], method=method, at=[1, 2, 3])
    assert_allclose(reply["curve"]["fitted"], [0.05, 5.05, 1.05], atol=0.05)


def test_a_vanishing_gap_is_a_tie():
    assert smooth([0, 1e-300, 1, 2], Y[:4])["curve"] == smooth([0, 0, 1, 2], Y[:4])["curve"]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        *(
            ({"formula": f"y ~ {right}"}, "invalid_formula")
            for right in ("1", "x + two", "x:two", "0 + x", "poly(x, 2)", "C(x)", "x + offset(two)")
        ),
        ({"formula": "y ~ text"}, "not_numeric"),
        ({"formula": "y ~ two"}, "too_few_values"),
        ({"formula": "y ~ I(x * 1e80)", "weights": "huge"}, "value_out_of_range"),
        ({"smoothing": 0}, "invalid_request"),
        ({"at": []}, "invalid_request"),
    ],
)
def test_refusals(options, code):
    data = {"x": X, "y": Y, "two": X % 2, "text": ["a"] * 40, "huge": X * 1e80}
    assert refused("/smooth", **{"data": data, "formula": "y ~ x", **options}).code == code
