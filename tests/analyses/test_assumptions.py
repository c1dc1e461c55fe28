import numpy as np
import pytest
from scipy import stats

from tests.reference.replay import assert_contains
from tests.support import call, column

RNG = np.random.default_rng(1)
X, Z, NOISE = RNG.uniform(1, 9, 200), RNG.normal(size=200), RNG.normal(size=200)


def diagnose(y, formula="y ~ x", weights=None, **columns):
    return call("/diagnostics", data={"x": X[: len(y)], "y": y} | columns, formula=formula, weights=weights)


@pytest.mark.parametrize(
    ("y", "columns", "code"),
    [
        (X**2 + NOISE, {}, "nonlinearity"),
        (X + X * NOISE, {}, "unequal_variance"),
        (X + NOISE.cumsum(), {}, "autocorrelation"),
        (X + np.exp(NOISE), {}, "non_normality"),
        (X + NOISE + 9 * (np.arange(200) == 7), {}, "outlier"),
        (X + NOISE, {"x": np.append(X[:-1], 40)}, "influential_rows"),
        (X + NOISE, {"z": X + Z / 10}, "collinearity"),
    ],
)
def test_each_fault_is_found_and_given_a_remedy(y, columns, code):
    found = {finding["code"]: finding for finding in diagnose(y, "y ~ .", **columns)["findings"]}
    assert found[code]["remedy"]


def test_a_sound_model_has_no_findings():
    assert diagnose(X + NOISE)["findings"] == []


def test_jarque_bera_matches_scipy():
    reply = diagnose(X + NOISE)
    peer = stats.jarque_bera(reply["observations"]["residual"])
    assert_contains(reply["tests"][1], {"statistic": peer.statistic, "p_value": peer.pvalue})


@pytest.mark.parametrize("n", [40, 200])
def test_a_weighted_fit_is_tested_as_the_unweighted_one_that_it_stands_for(n):
    x, y = X[:n], (X + X * NOISE)[:n]
    weighted = diagnose(y, weights="w", w=1 / x**2)["tests"]
    rescaled = diagnose(y / x, x=1 / x)["tests"]
    assert_contains([weighted[i] for i in (0, 1, 4, 5, 7)], [rescaled[i] for i in (0, 1, 4, 5, 7)], rtol=1e-8)


@pytest.mark.parametrize("scale", [1e-80, 1e80])
def test_tests_do_not_depend_on_units(scale):
    assert_contains(diagnose((X + NOISE) * scale, x=X * scale)["tests"], diagnose(X + NOISE)["tests"], rtol=1e-8)


@pytest.mark.parametrize(
    ("y", "formula", "names"),
    [
        (NOISE, "y ~ 1", {"breusch_pagan", "white", "reset"}),
        (NOISE, "y ~ 0", {"breusch_pagan", "white", "reset"}),
        (NOISE, "y ~ C(I(abs(x - 5) / (x - 5)))", {"reset"}),
        (NOISE[:4], "y ~ x", {"reset"}),
    ],
)
def test_a_test_that_does_not_apply_says_why(y, formula, names):
    tests = diagnose(y, formula)["tests"]
    assert {test["name"] for test in tests if test.get("not_applicable")} == names
    assert all((test["p_value"] is None) == (test["name"] in names) for test in tests)


def test_an_exact_fit_has_no_tests():
    assert set(column(diagnose(2 * X)["tests"], "not_applicable")) == {"Every residual is zero."}
