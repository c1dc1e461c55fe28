"""Diagnostics and selection for GLMs, beyond what R's answers cover."""

import numpy as np
import pytest
from scipy import special

from tests.reference.replay import load
from tests.support import call, column, encode, refused, run, warning_codes

DATA = load("models.json")["tables"]["d"]


def share_found(code, family, draw):
    rng, found = np.random.default_rng(0), []
    for _ in range(60):
        data = {"x": (x := rng.normal(size=400)), "y": draw(rng, x)}
        reply = call("/diagnostics", data=data, formula="y ~ x", family=family, observations="none")
        found.append(bool(reply["findings"]) if code is None else code in column(reply["findings"], "code"))
    return np.mean(found)


@pytest.mark.parametrize(
    ("code", "family", "draw"),
    [
        ("overdispersion", "poisson", lambda rng, x: rng.poisson(rng.gamma(2, np.exp(x / 2)))),
        ("excess_zeros", "poisson", lambda rng, x: rng.poisson(np.exp(1 + x / 2)) * (rng.random(400) < 0.8)),
        ("nonlinearity", "binomial", lambda rng, x: rng.random(400) < special.expit(x + x**2 - 1)),
        ("unequal_variance", "gamma", lambda rng, x: rng.gamma(20 * np.exp(x), 1 / 20)),
    ],
)
def test_a_fault_of_the_model_is_found(code, family, draw):
    assert share_found(code, family, draw) > 0.9


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("poisson", lambda rng, x: rng.poisson(np.exp(x / 2))),
        ("binomial", lambda rng, x: rng.random(400) < special.expit(x)),
        ("negative_binomial", lambda rng, x: rng.poisson(rng.gamma(2, np.exp(x / 2)))),
        ("gamma", lambda rng, x: rng.gamma(3, np.exp(x / 2))),
    ],
)
def test_a_sound_model_seldom_has_findings(family, draw):
    assert share_found(None, family, draw) < 0.2


def test_the_tests_suit_the_family():
    names = column(call("/diagnostics", data=DATA, formula="flag ~ x", family="binomial")["tests"], "name")
    assert names == ["hosmer_lemeshow", "breusch_godfrey", "reset", "bonferroni_outlier"]


def test_a_quasi_family_is_selected_by_qaic():
    request = {"data": DATA, "formula": "count ~ x + u + z + g + h", "family": "quasipoisson"}
    dispersion = call("/fit/glm", **request)["summary"]["dispersion"]
    reply = call("/select", **request, method="backward")
    summary = reply["summary"]
    assert reply["steps"][-1]["criterion_value"] == pytest.approx(
        summary["deviance"] / dispersion + 2 * (summary["rank"] + 1)
    )


def test_a_glm_search_keeps_terms_and_drops_redundant_ones():
    request = {"data": DATA, "formula": "flag ~ x + I(2 * x) + z + u", "family": "binomial", "method": "backward"}
    assert call("/select", **request, keep=["u"])["selected"]["terms"] == ["x", "z", "u"]
    assert call("/select", **request, max_terms=1)["selected"]["terms"] == ["z"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"method": "exhaustive"}, "stepwise"),
        ({"criterion": "cp"}, "aic or bic"),
        ({"formula": "amount ~ x"}, "quasipoisson"),
    ],
)
def test_what_a_glm_search_refuses(fields, named):
    assert named in refused("/select", **{"data": DATA, "formula": "count ~ x", "family": "poisson"} | fields).detail


@pytest.mark.parametrize(
    ("formula", "warned"), [("amount ~ g * h", True), ("amount ~ g * x", True), ("amount ~ g / town", False)]
)
def test_comparing_a_factor_in_an_interaction_warns(formula, warned):
    reply = call("/fit/ols", data=DATA, formula=formula, compare="g")
    assert ("interaction_averaged" in warning_codes(reply)) == warned
    assert None not in column(reply["comparisons"], "estimate")


@pytest.mark.parametrize("format", ["text", "html"])
@pytest.mark.parametrize(
    ("path", "fields", "words"),
    [
        (
            "/fit/glm",
            {"anova_type": 2, "compare": "g"},
            ["Analysis of deviance", "as ratios", "Adjusted means", "Theta"],
        ),
        ("/diagnostics", {}, ["negative binomial", "RESET"]),
        ("/select", {}, ["Chi-square", "Deviance"]),
        ("/predict-interval", {"new_data": DATA, "id": "town"}, ["Id", "New high"]),
    ],
)
def test_each_route_reports_a_glm(path, fields, words, format):
    request = {"data": DATA, "formula": "count ~ x + g", "family": "negative_binomial"} | fields
    report = run(path, encode(request), format=format).payload.decode()
    assert [word for word in words if word not in report] == []


def test_a_fit_on_the_edge_can_be_checked():
    data = {"y": [0, 0, 3, 4, 5, 2], "g": list("aabbcc")}
    assert "boundary_fit" in warning_codes(
        call("/diagnostics", data=data, formula="y ~ 0 + g", family="poisson", link="identity")
    )


def test_a_fit_does_not_need_its_null_model():
    data = {"s": [3, 4, 5, 7], "f": [7, 6, 5, 3], "x": [0, 1, 2, 3]}
    reply = call("/fit/glm", data=data, formula="cbind(s, f) ~ x + offset(x)", family="binomial", link="identity")
    assert (reply["summary"]["null_deviance"], warning_codes(reply)) == (None, {"no_null_model"})


@pytest.mark.parametrize(("shape", "overdispersed"), [(50, False), (10, True)])
def test_the_fit_and_its_diagnostics_agree_on_overdispersion(shape, overdispersed):
    counts = np.random.default_rng(0).negative_binomial(shape, shape / (shape + 5), 20_000)  # 1.1 and 1.5 times Poisson
    request = {"data": {"y": counts}, "formula": "y ~ 1", "family": "poisson"}
    checked = call("/diagnostics", observations="none", **request)
    assert next(test for test in checked["tests"] if test["name"] == "overdispersion")["p_value"] < 1e-6
    assert ("overdispersion" in column(checked["findings"], "code")) == overdispersed
    assert ("overdispersion" in warning_codes(call("/fit/glm", **request))) == overdispersed


def test_groups_of_all_events_or_none_are_overdispersed():
    data = {"s": [10, 0] * 6, "f": [0, 10] * 6, "g": [1] * 6 + [2] * 6}
    request = {"data": data, "formula": "cbind(s, f) ~ 1", "family": "binomial"}
    assert "overdispersion" in warning_codes(call("/fit/glm", **request))
    assert "overdispersion" in column(call("/diagnostics", **request)["tests"], "name")
    assert call("/fit/many", by=["g"], **request)["fits"]["warnings"] == ["overdispersion"] * 2
    # As weights of a 0/1 response, the same numbers may count copies of a row.
    copies = {"y": [1, 0] * 6, "w": [10] * 12}
    assert not warning_codes(call("/fit/glm", data=copies, formula="y ~ 1", weights="w", family="binomial"))


@pytest.mark.parametrize("options", [{"covariance": "HC0"}, {"covariance": "cluster", "cluster": "g"}])
def test_a_saturated_fit_has_no_sandwich(options):
    request = {"data": {"y": [3, 7], "g": ["a", "b"]}, "formula": "y ~ g", "family": "poisson"} | options
    reply = call("/fit/glm", include=["model"], **request)
    assert (column(reply["coefficients"], "std_error"), warning_codes(reply)) == ([None, None], {"saturated_model"})
    for given in (request, {"model": reply["model"]}):
        predicted = call("/predict-interval", new_data={"g": ["b"]}, **given)
        assert (predicted["predictions"]["fitted"], predicted["predictions"]["mean_low"]) == (
            [pytest.approx(7)],
            [None],
        )
        assert warning_codes(predicted) == {"saturated_model"}


def test_a_stored_model_cites_only_warnings_that_its_fit_gave():
    data = {"y": [0, 0, 0, 1, 0, 1], "g": list("aaabbb")}
    reply = call("/fit/glm", data=data, formula="y ~ g", family="binomial", link="log", include=["model"])
    assert set(reply["model"]["cautions"]) == warning_codes(reply) == {"separation"}
