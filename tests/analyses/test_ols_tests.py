import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.reference.replay import assert_contains, load
from tests.support import call, column, encode, refused, run, warning_codes

TABLES = load("inference.json")["tables"]
DATA = {name: np.array(values) for name, values in TABLES["large"].items()}


def fit(formula="y ~ x + z + g", data=DATA, **options):
    return call("/fit/ols", data=data, formula=formula, **options)


def test_type_3_does_not_depend_on_the_baseline():
    tables = [fit(f'y ~ x * C(g, ref="{ref}") * h', anova_type=3)["anova"] for ref in "ac"]
    assert column(tables[0], "sum_sq") == pytest.approx(column(tables[1], "sum_sq"))


def test_type_3_with_an_empty_cell_tests_only_what_is_defined():
    two, three = (fit("y ~ x + g * h", TABLES["hollow"], anova_type=kind) for kind in (2, 3))
    assert_contains([three["anova"][0], three["anova"][3]], [two["anova"][0], two["anova"][3]])
    assert column(three["anova"][1:3], "statistic") == [None, None]
    assert "untestable_terms" in warning_codes(three)


def test_the_reduced_model_uses_the_rows_of_the_full_one():
    data = DATA | {"z": np.where(np.arange(130) < 9, np.nan, DATA["z"])}
    reply = fit("y ~ x + z", data, reduced_formula="y ~ x")
    assert reply["reduced_test"]["statistic"] == pytest.approx(reply["coefficients"][2]["statistic"] ** 2)


@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        ("x", "x = 0"),
        ("x = z = 1", "x = 1, z = 1"),
        ("-(x - z) / 2 = 1e-1", "z = x + .2"),
        ("`net sales` = I(x^2)", "`I(x^2)` - `net sales`"),
        ("x:g[T.b, c = d]+g[T.b, c = d]", "`g[T.b, c = d]` = -`x:g[T.b, c = d]`"),
    ],
)
def test_spellings_of_a_hypothesis(text, same_as):
    data = DATA | {"net sales": DATA["w"], "g": np.where(DATA["g"] == "b", "b, c = d", "a")}
    first, second = fit("y ~ x * g + z + I(x^2) + `net sales`", data, hypotheses=[text, same_as])["hypotheses"]
    assert first["statistic"] == pytest.approx(second["statistic"])


@given(st.lists(st.sampled_from([*"xz+-*/=,()`^:.1 0", "g[T.b]", "1e300", "Intercept", "é", "\\", '"']), min_size=1))
def test_any_hypothesis_gets_an_answer_or_a_refusal(parts):
    request = {"data": TABLES["small"], "formula": "y ~ x + z + g", "hypotheses": ["".join(parts)]}
    refusal = run("/fit/ols", encode(request)).refusal
    assert refusal is None or refusal.status == 422


def test_the_ellipse_is_where_the_joint_test_is_just_significant():
    region = fit(confidence_region=["Intercept", "x"], level=0.9)["confidence_region"]
    on_edge = [f"Intercept = {point['x']!r}, x = {point['y']!r}" for point in region["boundary"][::17]]
    assert column(fit(hypotheses=on_edge)["hypotheses"], "p_value") == pytest.approx([0.1] * 6)
    tip = np.array([region["boundary"][0]["x"], region["boundary"][0]["y"]]) - region["center"]
    assert [np.hypot(*tip), np.arctan(tip[1] / tip[0])] == pytest.approx([region["semi_axes"][0], region["angle"]])


def test_comparisons_of_one_factor_are_tukeys():
    peer = stats.tukey_hsd(*(DATA["y"][DATA["g"] == level] for level in "abc"))
    pairs = ([1, 2, 2], [0, 0, 1])
    wanted = {"p_value": peer.pvalue[pairs].tolist(), "conf_low": peer.confidence_interval().low[pairs].tolist()}
    assert_contains(fit("y ~ g", compare="g")["comparisons"], wanted, rtol=1e-6)


def test_a_comparison_that_needs_an_empty_cell_is_null():
    reply = fit("y ~ g * h", TABLES["hollow"], compare="g")
    assert [row["estimate"] is None for row in reply["comparisons"]] == [True, False, True]
    assert "not_estimable" in warning_codes(reply)


def test_fewer_clusters_than_restrictions_give_no_test():
    reply = fit(covariance="cluster", cluster="h", hypotheses=["x = z = 0", "x = 0"])
    assert [reply["summary"]["f_statistic"], reply["hypotheses"][0]["statistic"]] == [None, None]
    assert reply["hypotheses"][1]["p_value"] == pytest.approx(reply["coefficients"][1]["p_value"])
    assert warning_codes(reply) == {"few_clusters", "singular_covariance"}


def test_levels_that_are_whole_clusters_get_no_test():
    reply = fit("y ~ g", covariance="cluster", cluster="g", compare="g", hypotheses=["g[T.b]"], anova_type=2)
    rows = reply["coefficients"] + reply["comparisons"]
    assert column(rows, "std_error") == [0] * 6
    assert column(rows + reply["hypotheses"] + reply["anova"][:1], "p_value") == [None] * 8
    assert warning_codes(reply) == {"few_clusters", "singular_covariance", "zero_std_error", "untestable_terms"}


def test_levels_of_one_row_get_no_robust_test():
    reply = fit("y ~ g", {"y": [0.1, 0.7, 1, 2, 6], "g": list("abccc")}, covariance="HC0", compare="g")
    spread = 14**0.5 / 3
    rows = reply["coefficients"] + reply["comparisons"]
    assert column(rows, "std_error") == pytest.approx([0, 0, spread, 0, spread, spread])
    assert [row["p_value"] is None for row in rows] == [True, True, False, True, False, False]
    assert "zero_std_error" in warning_codes(reply)


@pytest.mark.parametrize("n_rows", [2, 3, 4])
@pytest.mark.parametrize("covariance", ["classical", "HC1"])
def test_every_option_survives_an_exact_fit(n_rows, covariance):
    data = {"y": [1, 2, 1, 2][:n_rows], "g": list("abab")[:n_rows]}
    options = {"anova_type": 3, "hypotheses": ["g[T.b]"], "compare": "g", "reduced_formula": "y ~ 1"}
    reply = fit("y ~ g", data, covariance=covariance, include=["model", "covariance_matrix"], **options)
    assert [reply["anova"][0]["p_value"], reply["comparisons"][0]["p_value"]] == [None, None]
    assert warning_codes(reply) & {"perfect_fit", "saturated_model"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"reduced_formula": "y ~ w"}, "does not apply"),
        ({"reduced_formula": "y ~ x + offset(w)"}, "does not apply"),
        ({"reduced_formula": "x ~ z"}, "response"),
        ({"reduced_formula": "y ~ 0 + g + z + x"}, "same model"),
        ({"hypotheses": ["x = 0", "size = 1"]}, "`hypotheses[1]` names 'size'"),
        ({"hypotheses": ["g[T.a] = 0"]}, "'g[T.a]'"),
        ({"hypotheses": ["x * z = 0"]}, "linear"),
        ({"hypotheses": ["x = 0, 2*x = 1"]}, "contradicts"),
        ({"hypotheses": ["x / 0"]}, "zero"),
        ({"hypotheses": ["I(2 * x)"], "formula": "y ~ x + I(2 * x)"}, "aliased"),
        ({"confidence_region": ["x", "x"]}, "different"),
        ({"compare": "x"}, "Write C(x)"),
        ({"cluster": "site"}, "`covariance`"),
        ({"covariance": "cluster"}, "`cluster`"),
        ({"covariance": "HC1", "anova_type": 1}, "type 2"),
        ({"covariance": "HC3", "formula": "y ~ C(x)"}, "leverage 1"),
    ],
)
def test_refusals(options, named):
    assert named in refused("/fit/ols", **{"data": DATA, "formula": "y ~ x + z + g"} | options).detail
