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


@pytest.mark.parametrize(
    ("y", "event", "flipped"),
    [([0, 0, 1, 0, 1, 1, 0, 1], 0, True), ([0, 0, 1, 0, 1, 1, 0, 1], True, False), (list("aababbab"), "a", True)],
)
def test_the_event_can_be_chosen(y, event, flipped):
    usual = np.array(estimates(fit(y, "binomial")))
    assert estimates(fit(y, "binomial", event=event)) == pytest.approx(-usual if flipped else usual)


def test_two_counts_are_a_proportion_with_its_trials():
    data = {
        "x": X,
        "k": [1, 0, 2, 4, 0, 7, 6, 9],
        "m": [9, 8, 9, 9, 0, 9, 8, 9],
        "p": [1 / 9, 0, 2 / 9, 4 / 9, 0, 7 / 9, 0.75, 1],
    }
    counts = call("/fit/glm", data=data, formula="cbind(k, m - k) ~ x", family="binomial")
    shares = call("/fit/glm", data=data, formula="p ~ x", family="binomial", weights="m")
    assert counts | {"formula": "", "event": 1} == shares | {"formula": ""}
    assert "negative count" in refused("/fit/glm", data=data, formula="cbind(m, k - m) ~ x", family="binomial").detail


def test_a_log_or_logit_link_gives_ratios():
    slope = fit([1, 0, 2, 4, 3, 7, 6, 12], "poisson")["coefficients"][1]
    assert [slope["ratio"], slope["ratio_low"]] == pytest.approx(np.exp([slope["estimate"], slope["conf_low"]]))
    assert "ratio" not in fit([1, 0, 2, 4, 3, 7, 6, 12], "gaussian")["coefficients"][1]


def test_counts_that_are_not_overdispersed_have_no_theta():
    reply = fit([2, 3, 3, 4, 4, 5, 6, 6], "negative_binomial")
    assert (reply["summary"]["theta"], warning_codes(reply)) == (None, {"no_overdispersion"})
    assert estimates(reply) == estimates(fit([2, 3, 3, 4, 4, 5, 6, 6], "poisson"))


def replies(draw, n, count, **fields):
    rng = np.random.default_rng(0)
    for _ in range(count):
        x = rng.normal(size=n)
        yield call("/fit/glm", data={"x": x, "y": draw(rng, x / 2)}, formula="y ~ x", **fields)


@pytest.mark.parametrize(
    ("n", "draw", "family"),
    [
        (21, lambda rng, eta: rng.normal(eta), "gaussian"),
        (60, lambda rng, eta: rng.negative_binomial(10 * np.exp(eta), 0.02), "quasipoisson"),
    ],
)
def test_robust_intervals_cover(n, draw, family):
    slopes = [reply["coefficients"][1] for reply in replies(draw, n, 300, family=family, robust=True)]
    assert np.mean([slope["conf_low"] < 0.5 < slope["conf_high"] for slope in slopes]) > 0.92


@pytest.mark.parametrize(
    ("n", "draw", "robust", "share"),
    [
        (60, lambda rng, eta: rng.negative_binomial(10 * np.exp(eta), 0.02), True, 1),
        (3000, lambda rng, eta: rng.negative_binomial(np.exp(eta) / 0.3, 1 / 1.3), False, 1),
        (3000, lambda rng, eta: rng.negative_binomial(0.2 * np.exp(eta), 0.5), True, 1),
        (500, lambda rng, eta: rng.poisson(np.exp(eta - 3)), False, 0),
        (500, lambda rng, eta: rng.poisson(np.exp(eta + 1)) + 50 * (np.arange(500) < 5), True, 0),
    ],
    ids=["hidden by clipping", "mild", "robust and rare", "rare counts", "only outliers"],
)
def test_how_often_overdispersion_is_reported(n, draw, robust, share):
    warned = [
        "overdispersion" in warning_codes(reply) for reply in replies(draw, n, 50, family="poisson", robust=robust)
    ]
    assert np.mean(warned) == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("shape", [0.15, 0.3])
def test_the_robust_gamma_fit_settles_on_very_skewed_data(shape):
    fits = list(replies(lambda rng, eta: rng.gamma(shape, np.exp(eta)), 80, 30, family="gamma", robust=True))
    assert all(reply["summary"]["converged"] for reply in fits)
    assert np.mean([estimates(reply)[1] for reply in fits]) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("link", ["log", "inverse"])
def test_a_robust_fit_to_mixed_signs_settles_or_says_that_it_did_not(link):
    for reply in replies(lambda rng, eta: rng.normal(2 * eta + 0.3), 10, 60, link=link, robust=True):
        assert reply["summary"]["converged"] != ("not_converged" in warning_codes(reply))


@pytest.mark.parametrize("seed", range(25))
def test_a_log_binomial_fit_finds_the_maximum(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(200), rng.random(200), rng.integers(0, 2, 200)])
    y = rng.random(200) < np.exp(x @ [-1.3, 0.9, 0.35])

    def deviance(b):
        eta = np.minimum(x @ b, -1e-12)
        return -2 * np.where(y, eta, np.log(-np.expm1(eta))).sum()

    best = optimize.minimize(
        deviance, [-1, 0, 0], method="SLSQP", constraints=optimize.LinearConstraint(x, ub=0), tol=1e-12
    )
    data = {"y": y, "x": x[:, 1], "z": x[:, 2]}
    reply = call("/fit/glm", data=data, formula="y ~ x + z", family="binomial", link="log")
    assert reply["summary"]["deviance"] == pytest.approx(best.fun, rel=1e-6)
    assert ("boundary_fit" in warning_codes(reply)) == ((x @ best.x).max() > -1e-6)


def test_a_robust_quasi_fit_to_amounts_does_not_depend_on_their_unit():
    y = np.array([1.3, 2.1, 2.9, 4.4, 30.2, 7.7, 6.1, 12.9])
    slopes = [estimates(fit(y * unit, "quasipoisson", robust=True))[1] for unit in (1, 1e-3, 1234.5)]
    assert slopes == pytest.approx([slopes[0]] * 3)


@pytest.mark.parametrize("digits", [0, 2])
def test_a_robust_quasi_fit_refuses_amounts_with_many_zeros(digits):
    rng = np.random.default_rng(2)
    data = {"y": rng.gamma(2 * rng.poisson(0.3, 2000), 500).round(digits)}
    assert refused("/fit/glm", data=data, formula="y ~ 1", family="quasipoisson", robust=True).code == "too_skewed"
