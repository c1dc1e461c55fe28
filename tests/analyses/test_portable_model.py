import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.reference.replay import assert_contains, load
from tests.support import call, encode, refused, run

TABLES = load("inference.json")["tables"]
NEW = {name: values[:12] for name, values in TABLES["large"].items()}
SAVED = sorted((Path(__file__).parent.parent / "saved_models").glob("*.json"))
RICH = 'log(y + 9) ~ poly(x, 2) + C(g, ref="c") * h + z:g + offset(on / 10)'


def model_of(formula, table="small", **options):
    return call("/fit/ols", data=TABLES[table], formula=formula, include=["model"], **options)["model"]


def predictions(new_data=NEW, **fields):
    return call("/predict-interval", new_data=new_data, **fields)["predictions"]


@pytest.mark.parametrize(
    ("formula", "table", "weights"),
    [
        (RICH, "small", "w"),
        ("y ~ g * h", "hollow", None),
        ("y ~ 0 + x:factor(site)", "large", None),
        ("y ~ x:g + g", "small", None),
        ("y ~ 0", "small", None),
    ],
)
def test_a_model_predicts_exactly_as_its_data(formula, table, weights):
    from_data = predictions(data=TABLES[table], formula=formula, weights=weights)
    assert predictions(model=model_of(formula, table, weights=weights)) == from_data


@pytest.mark.parametrize("file", SAVED, ids=lambda file: file.name)
def test_models_saved_by_every_release_still_predict(file):
    saved = json.loads(file.read_text())
    assert_contains(
        predictions(saved["new_data"], model=saved["model"], **saved.get("options", {})),
        saved["predictions"],
        rtol=1e-12,
    )


def test_a_model_keeps_its_robust_covariance():
    options = {"covariance": "cluster", "cluster": "site"}
    intercept = call("/fit/ols", data=TABLES["small"], formula="y ~ x", **options)["coefficients"][0]
    at_zero = predictions({"x": [0]}, model=model_of("y ~ x", **options))
    assert_contains(at_zero, {"std_error": [intercept["std_error"]], "mean_low": [intercept["conf_low"]]})


@pytest.mark.parametrize(
    ("simultaneous", "for_mean", "for_new"),
    [
        ("bonferroni", stats.t.ppf(1 - 0.025 / 3, 68), stats.t.ppf(1 - 0.025 / 3, 68)),
        ("scheffe", np.sqrt(2 * stats.f.ppf(0.95, 2, 68)), np.sqrt(3 * stats.f.ppf(0.95, 3, 68))),
    ],
)
def test_simultaneous_intervals_count_the_rows_that_are_predicted(simultaneous, for_mean, for_new):
    model = model_of("y ~ x")
    row = {k: v[0] for k, v in predictions({"x": [2, None, 4, 6]}, model=model, simultaneous=simultaneous).items()}
    assert row["mean_high"] - row["fitted"] == pytest.approx(for_mean * row["std_error"])
    assert row["prediction_high"] - row["fitted"] == pytest.approx(for_new * np.hypot(row["std_error"], model["sigma"]))


def test_extrapolation_is_flagged_beyond_the_range_and_off_the_diagonal():
    x = np.array([1, 2, 3, 4, 5, 6, 7, 20])
    data = {"x": x, "z": x + np.resize([0.1, -0.1], 8), "y": np.arange(8) % 3}
    new = {"x": [5, 0.9, 3, None], "z": [5, 1, 9, 1]}
    assert predictions(new, data=data, formula="y ~ x + z")["extrapolated"] == [False, True, True, False]
    assert not any(predictions(data, data=data, formula="y ~ x + z")["extrapolated"])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"format_version": 3}, "format_version"),
        ({"rows": []}, "model.rows"),
        ({"centre": [0.0]}, "centre"),
        ({"terms": [["__import__('os')"]]}, "__import__"),
        ({"levels": {}}, "levels"),
        ({"polynomials": {}}, "polynomials"),
        ({"triangle": [[0.0]]}, "triangle"),
    ],
)
def test_a_damaged_model_is_refused(change, named):
    assert named in refused("/predict-interval", model=model_of(RICH) | change, new_data=NEW).detail


MODEL = model_of(RICH, weights="w", covariance="HC1")


@given(st.data())
def test_no_change_to_a_model_breaks_the_service(data):
    model = node = json.loads(json.dumps(MODEL))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], list | dict) and node[key] and data.draw(st.integers(0, 5))):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, 0, -1, 1e308, 1e-320, True, False, "", "x", "g", "offset(x)", [], {}]))
    refusal = run("/predict-interval", encode({"model": model, "new_data": NEW})).refusal
    assert refusal is None or refusal.status == 422
