"""Predictions of every family: their coverage, their scales, and scoring as a service needs it."""

import numpy as np
import pytest
from scipy import special

from tests.reference.replay import load
from tests.support import call, refused, warning_codes

TABLES = load("models.json")["tables"]
DATA, NEW = TABLES["d"], TABLES["new"]


def tweedie(rng, mu):
    """Amounts with many zeros, whose variance is 3 mu."""
    return rng.gamma(2 * rng.poisson(mu / 2), 1.0)


# The request's fields, and a response for each linear predictor.
POPULATIONS = {
    "rare counts": ({"family": "poisson"}, lambda rng, eta: rng.poisson(np.exp(eta - 1))),
    "large counts": ({"family": "poisson"}, lambda rng, eta: rng.poisson(np.exp(eta + 7))),
    "quasi counts": ({"family": "quasipoisson"}, lambda rng, eta: rng.negative_binomial(np.exp(eta + 4) / 5, 1 / 6)),
    "even counts": ({"family": "quasipoisson"}, lambda rng, eta: rng.binomial(20, 0.5, len(eta))),
    "quasi amounts": ({"family": "quasipoisson"}, lambda rng, eta: tweedie(rng, np.exp(eta + 1))),
    "wide counts": ({"family": "negative_binomial"}, lambda rng, eta: rng.poisson(rng.gamma(1, np.exp(eta + 3)))),
    "narrow counts": ({"family": "negative_binomial"}, lambda rng, eta: rng.poisson(rng.gamma(20, np.exp(eta + 3)))),
    "skewed gamma": ({"family": "gamma"}, lambda rng, eta: rng.gamma(0.7, np.exp(eta))),
    "narrow gamma": ({"family": "gamma"}, lambda rng, eta: rng.gamma(20, np.exp(eta))),
    "log link": ({"link": "log"}, lambda rng, eta: rng.normal(np.exp(eta + 2))),
    "proportions": (
        {"family": "binomial", "weights": "m"},
        lambda rng, eta: rng.binomial(500, special.expit(eta)) / 500,
    ),
    "quasi proportions": (
        {"family": "quasibinomial", "weights": "m"},
        lambda rng, eta: rng.binomial(500, rng.beta(20 * special.expit(eta), 20 * special.expit(-eta))) / 500,
    ),
    "original units": ({"formula": "log(y) ~ x + z", "scale": "original"}, lambda rng, eta: rng.lognormal(eta)),
}


def coverage(population, n_fitted, n_samples):
    (fields, draw), rng, hits = POPULATIONS[population], np.random.default_rng(0), []

    def table(n):
        x, z = rng.normal(size=(2, n))
        return {"x": x, "z": z, "m": np.full(n, 500), "y": draw(rng, x / 2)}

    for _ in range(n_samples):
        request = {"data": table(n_fitted), "new_data": (new := table(100)), "formula": "y ~ x + z"} | fields
        rows = call("/predict-interval", **request)["predictions"]
        low, high = np.array([rows["prediction_low"], rows["prediction_high"]], dtype=float)
        hits.append((low <= new["y"]) & (new["y"] <= high))
    return np.mean(hits)


@pytest.mark.parametrize("n_fitted", [20, 200])
@pytest.mark.parametrize("population", POPULATIONS)
def test_prediction_intervals_cover(population, n_fitted):
    assert 0.93 <= coverage(population, n_fitted, 150) <= 0.995


def test_the_interval_of_a_smeared_mean_covers():
    rng, hits = np.random.default_rng(0), []
    for _ in range(300):
        data = {"x": (x := rng.normal(size=200)), "y": rng.lognormal(x)}
        request = {"data": data, "new_data": {"x": [0]}, "formula": "log(y) ~ x", "scale": "original"}
        rows = call("/predict-interval", **request)["predictions"]
        hits.append(rows["mean_low"][0] < np.exp(0.5) < rows["mean_high"][0])
    assert np.mean(hits) > 0.92


@pytest.mark.parametrize("slope", [0, -0.6])
def test_smearing_warns_where_the_spread_varies(slope):
    rng = np.random.default_rng(0)
    data = {"x": (x := rng.uniform(-2, 2, 2000)), "y": rng.lognormal(x, 0.7 * np.exp(slope * x))}
    model = call("/fit/ols", data=data, formula="log(y) ~ x", include=["model"])["model"]
    reply = call("/predict-interval", model=model, new_data={"x": [0]}, scale="original")
    assert warning_codes(reply) == ({"smearing_biased"} if slope else set())


def test_smearing_follows_the_weights():
    rng = np.random.default_rng(0)
    data = {"w": (w := rng.choice([1, 20], 20_000)), "y": rng.lognormal(0, w**-0.5)}
    request = {"data": data, "new_data": {"w": [1, 20]}, "formula": "log(y) ~ 1", "weights": "w", "scale": "original"}
    assert call("/predict-interval", **request)["predictions"]["fitted"] == pytest.approx(
        np.exp([1 / 2, 1 / 40]), rel=0.02
    )


def test_a_negative_binomials_weights_count_rows():
    request = {"new_data": NEW, "formula": "count ~ x", "family": "negative_binomial"}
    repeated = call("/predict-interval", data={name: values * 5 for name, values in DATA.items()}, **request)
    weighted = call("/predict-interval", data=DATA | {"w": [5] * 150}, weights="w", **request)
    assert weighted["predictions"]["prediction_high"] == pytest.approx(
        repeated["predictions"]["prediction_high"], rel=0.1
    )


def test_a_stored_model_repeats_its_warnings():
    model = call("/fit/glm", data=DATA, formula="count ~ x", family="poisson", include=["model"])["model"]
    assert warning_codes(call("/predict-interval", model=model, new_data=NEW)) == {"overdispersion"}


def test_smearing_is_exact_beside_a_gross_outlier():
    y = np.r_[np.random.default_rng(0).lognormal(size=5000), 1e9]
    request = {"data": {"y": y}, "new_data": {"x": [0]}, "formula": "log(y) ~ 1", "scale": "original"}
    assert call("/predict-interval", **request)["predictions"]["fitted"] == pytest.approx([y.mean()], rel=1e-9)


@pytest.mark.parametrize("response", ["I(z^2)", "abs(z)", "I(amount * x)"])
def test_a_transform_that_cannot_be_undone_is_refused(response):
    request = {"data": DATA, "new_data": NEW, "formula": f"{response} ~ g", "scale": "original"}
    assert refused("/predict-interval", **request).code == "not_invertible"


STORED = [
    ({"formula": "flag ~ ns(x, 3) + g", "family": "binomial", "link": "cloglog", "event": 0}, "response"),
    ({"formula": "cbind(events, trials - events) ~ scale(z)", "family": "quasibinomial"}, "response"),
    ({"formula": "count ~ bs(x, 4) + offset(log(t))", "family": "negative_binomial"}, "response"),
    ({"formula": "count ~ C(month(day)) + day", "family": "poisson", "covariance": "HC1"}, "link"),
    ({"formula": "amount ~ cut(z, 3) + sin(pi * x)", "family": "gamma", "weights": "t"}, "response"),
    ({"formula": 'log(amount) ~ I(x - mean(x)) + I(g == "a")', "covariance": "cluster", "cluster": "site"}, "original"),
]


@pytest.mark.parametrize(("fields", "scale"), STORED)
def test_a_stored_model_predicts_exactly_as_its_data(fields, scale):
    model = call("/fit/glm", data=DATA, include=["model"], **fields)["model"]
    stored = call("/predict-interval", model=model, new_data=NEW, scale=scale)
    direct = call("/predict-interval", data=DATA, new_data=NEW, scale=scale, **fields)
    assert stored | {"warnings": []} == direct | {"warnings": []}


def test_a_selected_model_can_be_stored():
    chosen = call("/select", data=DATA, formula="flag ~ x + z + poly(u, 2) + h", family="binomial", include=["model"])
    request = {"new_data": NEW, "data": DATA, "formula": chosen["selected"]["formula"], "family": "binomial"}
    assert call("/predict-interval", model=chosen["model"], new_data=NEW) == call("/predict-interval", **request)


def test_a_robust_model_can_be_stored():
    fit = call("/fit/glm", data=DATA, formula="amount ~ x", robust=True, include=["model"])
    rows = call("/predict-interval", model=fit["model"], new_data={"x": [0]})["predictions"]
    assert [rows["mean_low"][0], rows["mean_high"][0]] == pytest.approx(
        [fit["coefficients"][0][f"conf_{end}"] for end in ("low", "high")]
    )


def test_a_response_of_two_values_has_no_prediction_interval():
    reply = call("/predict-interval", data=DATA, new_data=NEW, formula="h ~ x", family="binomial", event="p")
    assert (reply["event"], reply["predictions"]["prediction_high"]) == ("p", [None] * 6)


def test_an_impossible_mean_is_null():
    data = {"x": [1, 2, 3, 4, 5], "y": [2, 5, 7, 9, 13]}
    reply = call(
        "/predict-interval", data=data, new_data={"x": [-5, 3]}, formula="y ~ x", family="poisson", link="identity"
    )
    assert reply["predictions"]["fitted"] == [None, pytest.approx(7.2)]
    assert "not_estimable" in warning_codes(reply)


def test_an_unseen_level_nulls_its_own_row_on_request():
    new = {"k": ["r1", "r2", None, "r4"], "g": ["a", "z", "a", None], "x": [1, 1, 99, 1]}
    request = {"data": DATA, "new_data": new, "formula": "amount ~ g + cut(x, c(0, 4, 20))", "id": "k"}
    assert refused("/predict-interval", **request).status == 422
    reply = call("/predict-interval", **request, unseen_levels="null")
    assert reply["predictions"]["id"] == new["k"]
    assert [value is None for value in reply["predictions"]["fitted"]] == [False, True, True, True]
    assert warning_codes(reply) == {"unseen_levels", "missing_inputs"}


@pytest.mark.parametrize(
    "fields",
    [
        {"formula": "amount ~ x", "weights": "t"},
        {"formula": "cbind(events, trials - events) ~ x", "family": "binomial"},
    ],
)
def test_without_weights_only_the_prediction_bounds_are_null(fields):
    bare, whole = (call("/predict-interval", data=DATA, new_data=new, **fields) for new in ({"x": NEW["x"]}, NEW))
    assert bare["predictions"] == whole["predictions"] | dict.fromkeys(
        ["prediction_low", "prediction_high"], [None] * 6
    )
    assert "missing_weights" in warning_codes(bare)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("formula", ["count ~ g", "count ~ g + x"])
def test_a_sandwich_gives_no_interval_that_rests_on_a_lone_row(formula, family):
    data = DATA | {"g": ["lone", *DATA["g"][1:]], "count": [5, *DATA["count"][1:]]}
    fit = call("/fit/glm", data=data, formula=formula, family=family, covariance="HC1", include=["model"])
    assert "understated_std_error" in warning_codes(fit)
    rows = call("/predict-interval", model=fit["model"], new_data={"g": ["lone", "a"], "x": [3, 3]})["predictions"]
    assert [[value is None for value in rows[name]] for name in ("fitted", "mean_low", "prediction_low")] == [
        [False, False],
        [True, False],
        [True, False],
    ]
