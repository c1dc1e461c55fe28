import numpy as np
import pytest
from numpy.testing import assert_allclose

from steadfit.data import design
from steadfit.limits import Limits
from tests.reference.replay import assert_contains
from tests.support import call, column, encode, refused, run

rng = np.random.default_rng(0)
DATA = {"y": rng.normal(size=36), "x": rng.uniform(1, 2, 36), "w": rng.uniform(1, 2, 36)}
DATA |= {"g": list("abc") * 12, "h": list("pq") * 18}


def terms(formula, **columns):
    return column(call("/fit/ols", data=DATA | columns, formula=formula)["coefficients"], "term")[1:]


@pytest.mark.parametrize(
    ("formula", "values", "names"),
    [
        ("y ~ k", ["b", "é", "Z", "10"], ["k[T.Z]", "k[T.b]", "k[T.é]"]),
        ("y ~ C(k)", [10, 9.0, -1, 2.5], ["C(k)[T.2.5]", "C(k)[T.9]", "C(k)[T.10]"]),
        ("y ~ C(k, ref=-1)", [1, -1, -2, 1], ["C(k, ref=-1)[T.-2]", "C(k, ref=-1)[T.1]"]),
        ("y ~ C(k)", [2**62, 2**62 + 1] * 2, [f"C(k)[T.{2**62 + 1}]"]),
        ("y ~ k", [True, False, None, True], ["k"]),
    ],
)
def test_levels_sort_by_value_or_code_point(formula, values, names):
    assert terms(formula, k=values * 9) == names


def test_a_level_found_only_in_dropped_rows_has_no_column():
    assert terms("y ~ g + x", x=np.where(np.array(DATA["g"]) == "a", np.nan, DATA["x"])) == ["g[T.c]", "x"]


def test_a_column_called_intercept_does_not_share_the_intercepts_name():
    assert terms("y ~ Intercept", Intercept=DATA["x"]) == ["`Intercept`"]


@pytest.mark.parametrize(
    "formula", ["y ~ g * x", "y ~ 0 + g:h + x", "y ~ h * poly(x, 2) * g", "y ~ x:g + g:h", "y ~ g:h"]
)
@pytest.mark.parametrize("path", ["/fit/ols", "/diagnostics", "/select", "/predict-interval"])
def test_sparse_storage_changes_no_answer(path, formula, monkeypatch):
    request = {"data": DATA, "formula": formula, "weights": "w"} | ({"new_data": DATA} if "predict" in path else {})
    dense = call(path, **request)
    monkeypatch.setattr(design, "MAX_DENSE_CELLS", 1)
    assert_contains(call(path, **request), dense)


@pytest.mark.parametrize("scale", [1e-200, 1e-160, 1e200])
def test_poly_is_the_same_at_any_scale(scale):
    plain, scaled = (call("/fit/ols", data=DATA | {"x": DATA["x"] * s}, formula="y ~ poly(x, 3)") for s in (1, scale))
    assert_contains(scaled, plain)


def test_a_far_row_of_no_real_weight_costs_no_digits():
    far = {name: np.r_[1e12, DATA[name]] for name in "xy"} | {"w": np.r_[1e-40, DATA["w"]]}
    with_it, without = (call("/fit/ols", data=data, formula="y ~ x", weights="w") for data in (far, DATA))
    assert_allclose(*(column(reply["coefficients"], "estimate") for reply in (with_it, without)), rtol=1e-12)


@pytest.mark.parametrize(
    ("formula", "values", "code", "mention"),
    [
        ("y ~ k", ["a"] * 4, "single_level", "'k' has the one level 'a'"),
        ('y ~ C(k, ref="z")', list("abab"), "unknown_level", "'a', 'b'"),
        ("y ~ poly(k, 2)", [1, 2, 1, 2], "degree_too_high", "has 2"),
        ("y ~ poly(k, 2)", [0, 1e-17, 1, 1], "degree_too_high", "poly(k, 2)"),
        ("y ~ k", [1, 2, 1e200, 3], "value_out_of_range", "row 2"),
        ("y ~ k", [0, 1e-200, 0, 0], "value_out_of_range", "row 1"),
        ("y ~ log(k)", [None, 1, 0, 2], "non_finite_value", "row 2"),
        ("y ~ C(k)", [1, 2**62, 2**62 + 1, None], "inexact_label", "row 1"),
        ("y ~ C(k)", [1, 2, 2**63, 2**63 + 1], "inexact_label", "row 2"),
    ],
)
def test_a_column_that_cannot_be_coded_is_refused(formula, values, code, mention):
    refusal = refused("/fit/ols", data=DATA | {"k": values * 9}, formula=formula)
    assert refusal.code == code
    assert mention in refusal.detail


@pytest.mark.parametrize("limits", [Limits(max_design_columns=3), Limits(max_design_cells=100)])
def test_a_design_over_a_limit_is_refused(limits):
    refusal = run("/fit/ols", encode({"data": DATA, "formula": "y ~ x + g"}), limits).refusal
    assert (refusal.status, refusal.code) == (413, "design_too_large")
