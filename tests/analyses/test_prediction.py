import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import WLS

from tests.reference.replay import assert_contains
from tests.support import call, refused, warning_codes

N = 24
rng = np.random.default_rng(0)
x, noise = rng.uniform(1, 2, N), rng.normal(size=N)
DATA = {"y": x + noise, "x": x, "twice": 2 * x, "tiny": 1e-80 * x, "w": rng.uniform(1, 3, N), "g": list("abc") * 8}
DATA["h"] = ["p" if row % 2 or row % 3 == 2 else "q" for row in range(N)]  # no row has both c and q


def predict(formula, new_data, **options):
    return call("/predict-interval", data=DATA, formula=formula, new_data=new_data, **options)


def test_intervals_agree_with_statsmodels():
    new = {"x": [0, 1.5, 40], "w": [0.1, 1, 7]}
    other = WLS(DATA["y"], np.column_stack([np.ones(N), x]), DATA["w"]).fit()
    other = other.get_prediction(np.column_stack([np.ones(3), new["x"]]), weights=np.array(new["w"]))
    values = np.column_stack(
        [other.predicted_mean, other.se_mean, other.conf_int(False, 0.1), other.conf_int(True, 0.1)]
    )
    keys = ["fitted", "std_error", "mean_low", "mean_high", "prediction_low", "prediction_high"]
    reply = predict("y ~ x", new, weights="w", level=0.9)
    assert_contains(reply["predictions"], dict(zip(keys, values.T.tolist(), strict=True)))


@pytest.mark.parametrize("formula", ["y ~ poly(x, 3) + g", "y ~ g * h + x + twice", "y ~ 0 + g:h + offset(x)", "y ~ 0"])
def test_a_few_fitted_rows_are_predicted_as_they_were_fitted(formula):
    fitted = call("/diagnostics", data=DATA, formula=formula)["observations"]["fitted"]
    reply = predict(formula, {name: values[4:6] for name, values in DATA.items()})
    assert_allclose(reply["predictions"]["fitted"], fitted[4:6], rtol=1e-10)


def test_the_reply_names_the_scale_of_its_predictions():
    assert predict("log(w) ~ x", {"x": []})["response"] == "log(w)"


@pytest.mark.parametrize(
    ("formula", "new_data", "key", "code"),
    [
        ("y ~ x + g", {"x": [1, 1], "g": ["a", None]}, "fitted", "missing_inputs"),
        ("y ~ x + twice", {"x": [1e6, 1], "twice": [2e6, 2.001]}, "fitted", "not_estimable"),
        ("y ~ g * h", {"g": ["b", "c"], "h": ["q", "q"]}, "fitted", "not_estimable"),
        ("y ~ x", {"x": [1, 1], "w": [1, 0]}, "prediction_low", "missing_weights"),
        ("y ~ x", {"x": [1, 1], "w": [1, None]}, "prediction_low", "missing_weights"),
        ("y ~ tiny", {"tiny": [0, 1e80]}, "std_error", "out_of_range"),
    ],
)
def test_a_null_prediction_spares_other_rows_and_comes_with_its_reason(formula, new_data, key, code):
    reply = predict(formula, {"w": [1, 1]} | new_data, weights="w")
    assert [value is None for value in reply["predictions"][key]] == [False, True]
    assert warning_codes(reply) - {"aliased_terms"} == {code}


@pytest.mark.parametrize(
    ("new_data", "code", "mention"),
    [
        ({"x": [None, 1], "g": ["a", "d"], "w": [1, 1]}, "unseen_level", "row 1 of `new_data`, 'g' has the level 'd'"),
        ({"x": [0], "g": ["a"], "w": [1]}, "non_finite_value", "row 0 of `new_data`"),
        ({"x": ["1"], "g": ["a"], "w": [1]}, "not_numeric", "'x' of `new_data`"),
        ({"x": [1], "g": ["a"], "w": [-1]}, "invalid_weights", "row 0 of `new_data`"),
        ({"x": [1], "w": [1]}, "unknown_column", "`new_data` has no column 'g'"),
    ],
)
def test_bad_new_rows_are_refused_with_their_fault(new_data, code, mention):
    refusal = refused("/predict-interval", data=DATA, formula="y ~ log(x) + g", weights="w", new_data=new_data)
    assert refusal.code == code
    assert mention in refusal.detail


def test_a_record_without_keys_is_still_a_row():
    reply = call("/predict-interval", data={"y": [1, 2, 6]}, formula="y ~ 1", new_data=[{}, {}])
    assert reply["predictions"]["fitted"] == pytest.approx([3, 3])
