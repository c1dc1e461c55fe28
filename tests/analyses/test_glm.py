import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from steadfit.stats.glm import fit as glm_fit
from tests.reference.replay import cases, replay
from tests.support import call, column, refused, warning_codes

X = [1, 2, 3, 4, 5, 6, 7, 8]


def fit(y, family, formula="y ~ x", **options):
    return call("/fit/glm", data={"x": X, "y": y}, formula=formula, family=family, **options)


def estimates(reply):
    return column(reply["coefficients"], "estimate")


@pytest.mark.parametrize("case", cases("glm.json", "/fit/glm"))
def test_agrees_with_r(case):
    replay(case, rtol=1e-7)


@given(st.integers(0, 2**32), st.sampled_from(["poisson", "binomial", "gamma"]))
def test_agrees_with_statsmodels_whatever_the_columns_units(seed, family):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=200)
    y, peer_family = {
        "poisson": (rng.poisson(np.exp(x / 2)), sm.families.Poisson()),
        "binomial": ((rng.logistic(size=200) < x) * 1, sm.families.Binomial()),
        "gamma": (rng.gamma(2, np.exp(x / 2)), sm.families.Gamma(sm.families.links.Log())),
    }[family]
    peer = sm.GLM(y, sm.add_constant(x), peer_family).fit(tol=1e-13, tol_criterion="params")
    slope = call("/fit/glm", data={"t": 1e9 + 1e6 * x, "y": y}, formula="y ~ t", family=family)["coefficients"][1]
    assert [slope["estimate"] * 1e6, slope["std_error"] * 1e6] == pytest.approx([peer.params[1], peer.bse[1]], 1e-7)


@pytest.mark.parametrize(
    ("y", "formula", "event"),
    [
        ([False, False, True, False, True, True, False, True], "y ~ x", True),
        (["no", "no", "yes", "no", "yes", "yes", "no", "yes"], "y ~ x", "yes"),
        (["b", "b", "a", "b", "a", "a", "b", "a"], 'C(y, ref="b") ~ x', "a"),
        ([1, 1, 2, 1, 2, 2, 1, 2], "factor(y) ~ x", 2),
    ],
)
def test_a_binomial_response_may_be_booleans_or_two_labels(y, formula, event):
    reply = fit(y, "binomial", formula)
    assert reply["event"] == event
    assert estimates(reply) == estimates(fit([0, 0, 1, 0, 1, 1, 0, 1], "binomial"))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(
    ("y", "formula"),
    [([0, 0, 0, 0, 1, 1, 1, 1], "y ~ x"), ([0, 1, 0, 1, 1, 1, 1, 1], "y ~ I(abs(x - 4) + x)"), ([0] * 8, "y ~ x")],
    ids=["whole", "partial", "no events"],
)
def test_separation_is_detected(y, formula, link, robust):
    assert "separation" in warning_codes(fit(y, "binomial", formula, link=link, robust=robust))


def test_a_level_without_counts_is_separation_and_leaves_the_others_exact():
    data = {"g": list("aaabbbccc"), "y": [2, 3, 7, 0, 0, 0, 1, 1, 4]}
    reply = call("/fit/glm", data=data, formula="y ~ 0 + g", family="poisson")
    assert "separation" in warning_codes(reply)
    assert estimates(reply)[::2] == pytest.approx(np.log([4, 2]), 1e-12)


def test_extreme_probabilities_without_separation_raise_no_alarm():
    data = {"x": [-90, -60, -1, -0.5, 0.5, 1, 60, 90], "y": [0, 0, 0, 1, 0, 1, 1, 1]}
    reply = call("/fit/glm", data=data, formula="y ~ x", family="binomial")
    assert reply["summary"]["converged"]
    assert not reply["warnings"]


def test_step_halving_reaches_a_maximum_that_plain_scoring_misses():
    y = np.array([30, 9, 1, 1, 0, 1, 2, 1])
    reply = fit(y, "poisson", link="identity")

    def score(b):
        ratio = y / (b[0] + b[1] * np.array(X)) - 1
        return [ratio.sum(), ratio @ X]

    assert reply["summary"]["converged"]
    assert reply["summary"]["step_halvings"] > 0
    assert estimates(reply) == pytest.approx(optimize.fsolve(score, [12, -1.4], xtol=1e-13), 1e-9)


@pytest.mark.parametrize("rare_level", [False, True])
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_large_fit_starts_from_a_part_of_its_rows_and_ends_where_statsmodels_does(link, rare_level):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60_000, 17))
    if rare_level:  # which that part misses
        x[:, 0] = np.isin(np.arange(60_000), [1, 2, 3, 4, 5, 6, 7, 8])
    y = (rng.logistic(size=60_000) < x.sum(axis=1) / 4) * 1
    family = sm.families.Binomial({"logit": sm.families.links.Logit, "probit": sm.families.links.Probit}[link]())
    peer = sm.GLM(y, sm.add_constant(x), family).fit(tol=1e-11, tol_criterion="params")
    data = {"y": y} | {f"x{j}": values for j, values in enumerate(x.T)}
    reply = call("/fit/glm", data=data, formula="y ~ .", family="binomial", link=link)
    assert estimates(reply) == pytest.approx(peer.params, 1e-9)
    assert column(reply["coefficients"], "std_error") == pytest.approx(peer.bse, 1e-8)


def test_a_head_start_does_not_pick_another_peak_of_the_likelihood(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3300)
    y = rng.poisson(np.exp(x / 2)) + 0.5
    y[x.argmin()] = 300
    request = {"data": {"x": x, "y": y}, "formula": "y ~ x", "family": "gaussian", "link": "log"}
    cold = call("/fit/glm", **request)["coefficients"]
    monkeypatch.setattr(glm_fit, "LARGE_CELLS", 1)
    assert call("/fit/glm", **request)["coefficients"] == cold


def test_an_aliased_column_keeps_its_record():
    y = [1, 0, 2, 4, 3, 7, 6, 12]
    reply = fit(y, "poisson", "y ~ x + I(2 * x)")
    assert estimates(reply) == pytest.approx([*estimates(fit(y, "poisson")), None])
    assert "aliased_terms" in warning_codes(reply)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_a_robust_fit_tends_to_the_likelihood_fit_as_c_grows(family):
    y = [1, 2, 2, 4, 30, 7, 6, 12]
    assert estimates(fit(y, family, robust=True, c=1e4)) == pytest.approx(estimates(fit(y, family)), 1e-7)


def test_the_robust_gamma_fit_is_consistent_and_resists_outliers():
    rng = np.random.default_rng(3)
    x = rng.normal(size=20_000)
    y = rng.gamma(4, np.exp(1 + x / 2) / 4)
    request = {"formula": "y ~ x", "family": "gamma", "robust": True}
    clean = call("/fit/glm", data={"x": x, "y": y}, **request)
    assert [*estimates(clean), clean["summary"]["dispersion"]] == pytest.approx([1, 0.5, 0.25], abs=0.012)
    y[:200] *= 1000
    assert estimates(call("/fit/glm", data={"x": x, "y": y}, **request)) == pytest.approx([1, 0.5], abs=0.025)


@pytest.mark.parametrize(
    ("y", "family", "code"),
    [
        ([0, 40, 1, 90, 2, 0, 70, 3], "poisson", "overdispersion"),
        ([0.5, 1, 2, 2, 3, 5, 4, 6], "poisson", "no_likelihood"),
        ([3] * 8, "gaussian", "perfect_fit"),
        ([3] * 8, "gamma", "perfect_fit"),
    ],
)
def test_warnings(y, family, code):
    assert code in warning_codes(fit(y, family))


@pytest.mark.parametrize(
    ("y", "options", "named"),
    [
        ([0, 1, 2, 0, 1, 0, 1, 1], {"family": "binomial"}, "row 2"),
        ([0, 1, 0.5, 0, 1, 0, 1, 1], {"family": "binomial"}, "weights"),
        (list("abcabcab"), {"family": "binomial"}, "two labels"),
        ([1, 2, 3, -1, 5, 6, 7, 8], {"family": "poisson"}, "row 3"),
        ([1, 0, 3, 1, 5, 6, 7, 8], {"family": "gamma"}, "row 1"),
        (X, {"family": "poisson", "link": "logit"}, "binomial"),
        (X, {"c": 2}, "`robust`"),
        ([0, 0, 0, 0, 0, 0, 9, 0], {"robust": True}, "robust scale"),
    ],
)
def test_refusals(y, options, named):
    assert named in refused("/fit/glm", data={"x": X, "y": y}, formula="y ~ x", **options).detail


def test_a_mean_on_the_edge_of_its_range_is_reported():
    assert "boundary_fit" in warning_codes(fit([0, 0, 0, 1, 4, 6, 9, 14], "poisson", link="identity"))
    assert "boundary_fit" not in warning_codes(fit([3, 0, 4, 3, 4, 6, 9, 8], "poisson", link="identity"))


def test_an_exact_fit_is_seen_through_the_rounding_of_a_large_offset():
    base = 1e9 * np.sqrt(X)
    data = {"x": X, "base": base, "y": base + 0.1 * np.array(X)}
    assert "perfect_fit" in warning_codes(call("/fit/glm", data=data, formula="y ~ x + offset(base)"))
