import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadfit.data.formula.parser import MAX_NESTING, parse_expression
from steadfit.data.formula.syntax import Name, write
from tests.support import call, column, encode, refused, run

rng = np.random.default_rng(0)
DATA = {
    "y": rng.normal(size=12),
    "x": rng.uniform(1, 2, 12),
    "z": rng.uniform(1, 2, 12),
    "g": list("abc") * 4,
    "h": list("pq") * 6,
}
WORDS = [*"xzgh.012+-*/:^(),~=`'", "**", "y", "I(", "log(", "C(", "poly(", "offset(", "ref=", '"a"', "1e999", " "]
atoms = st.sampled_from([*"xzgh.01", "poly(x, 2)", "offset(z)", "C(x)", 'C(g, ref="b")', "I(-x^2)", "log(z)"])
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("++-*/:"), inner)
        | st.builds(str.format, st.sampled_from(["({})", "({})^2", "-{}", "I({})"]), inner)
    ),
    max_leaves=6,
)


def status(path, formula):
    refusal = run(path, encode({"data": DATA, "formula": formula})).refusal
    return 200 if refusal is None else refusal.status


@pytest.mark.parametrize(
    ("formula", "expanded"),
    [
        ("y~g*x", "y ~ g + x + g:x"),
        ("y ~ g + log(x):g", "y ~ g + g:log(x)"),
        ("y ~ I(x**2) - 1", "y ~ 0 + I(x^2)"),
        ("y ~ offset(z) + `x`", "y ~ x + offset(z)"),
        ("y ~ x - x", "y ~ 1"),
        ("y ~ (. - z - g - h)^2", "y ~ x"),
        ("I(y/x) ~ .", "I(y/x) ~ z + g + h"),
    ],
)
def test_the_reply_spells_out_the_formula(formula, expanded):
    assert call("/fit/ols", data=DATA, formula=formula)["formula"] == expanded


def test_the_dot_leaves_out_the_weights():
    assert call("/fit/ols", data=DATA, formula="y ~ .", weights="z")["formula"] == "y ~ x + g + h"


@pytest.mark.parametrize("name", ["année", "面积", "net.sales", "_x", "e\u0301"])
def test_names_in_any_script_need_no_backticks(name):
    reply = call("/fit/ols", data=DATA | {name: DATA["x"]}, formula=f"y ~ {name}")
    assert column(reply["coefficients"], "term") == ["Intercept", name]


@pytest.mark.parametrize(
    ("formula", "code", "mention"),
    [
        ("~ x", "invalid_formula", "the response"),
        ("y x", "invalid_formula", "'~'"),
        ("y ~ x +", "invalid_formula", "ends"),
        ("y ~ (x", "invalid_formula", "')'"),
        ("y ~ net sales", "invalid_formula", "backticks"),
        ("y ~ x^2", "invalid_formula", "I(x^2)"),
        ("y ~ 2 * x", "invalid_formula", "I()"),
        ("y ~ y + x", "invalid_formula", "response 'y'"),
        ("1 ~ x", "invalid_formula", "response '1'"),
        ("y ~ x:offset(z)", "invalid_formula", "offset"),
        ("y ~ poly(x, 1.5)", "invalid_formula", "poly(x, k)"),
        ("y ~ log(x, 2)", "invalid_formula", "one argument"),
        ("y ~ tan(x)", "unknown_function", "'tan'"),
        ("y ~ xx", "unknown_column", "Did you mean 'x'"),
        ("y ~ . - typo", "unknown_column", "'typo'"),
        ("y ~ log(g)", "not_numeric", "'g'"),
        ("x ~ I(1/(z - z))", "non_finite_value", "row 0 (and 11 more)"),
        ("y ~ " + "*".join(f"I(x + {k})" for k in range(11)), "formula_too_large", "2000 terms"),
    ],
)
def test_a_bad_formula_is_refused_with_its_fault(formula, code, mention):
    refusal = refused("/fit/ols", data=DATA, formula=formula)
    assert refusal.code == code
    assert mention in refusal.detail


@pytest.mark.parametrize(
    ("opening", "closing", "at_limit"),
    [
        ("(", ")", 200),
        ("abs(", ")", 200),
        ("+", "", 200),
        ("x + z * z:(", " + x)^2", 200),
        ("x + z * abs(", ")^1", 200),
        ("x + z * z:abs(", ")^2", 422),
        ("x + z * z:C(g, ref=", ")^2", 422),
    ],
)
def test_nesting_is_read_up_to_the_limit_and_refused_beyond(opening, closing, at_limit):
    def nest(depth):
        inner = opening * depth + "z" + closing * depth
        return f"y ~ I({inner})" if closing == ")^1" else f"y ~ ({inner})"

    assert status("/fit/ols", nest(MAX_NESTING - 1)) == at_limit
    assert refused("/fit/ols", data=DATA, formula=nest(MAX_NESTING)).code == "formula_too_large"


@pytest.mark.parametrize("template", ["y ~ {}", "y ~ I({})", "{} ~ x", "y ~ `{}`", "y ~ C(g, ref={})"])
def test_formula_text_is_never_run_as_python(template, tmp_path):
    marker = tmp_path / "ran"
    assert status("/fit/ols", template.format(f"open({str(marker)!r}, 'w')")) == 422
    assert not marker.exists()


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(WORDS), max_size=10).map("".join))
def test_any_text_gets_an_answer_or_a_refusal(text):
    assert status("/fit/ols", f"y ~ {text}") in (200, 422)


@settings(max_examples=200)
@given(expressions, st.sampled_from(["/fit/ols", "/diagnostics", "/select"]))
def test_any_grammatical_formula_gets_an_answer_or_a_refusal(terms, path):
    assert status(path, f"y ~ {terms}") in (200, 422)


@given(expressions)
def test_written_expressions_parse_back_to_the_same_tree(text):
    tree = parse_expression(text, "formula")
    assert parse_expression(write(tree), "formula") == tree


@given(st.text() | st.text("`\\'\". 1x"))
def test_any_column_name_can_be_written(name):
    assert parse_expression(write(Name(name)), "formula") == Name(name)


def test_crossing_every_column_works_when_there_is_only_one():
    assert call("/fit/ols", data={"y": [1, 2, 4], "x": [1, 2, 3]}, formula="y ~ .^2")["formula"] == "y ~ x"


def test_a_column_is_the_same_in_either_letter_case():
    data = {"y": [1, 3, 2, 5, 4], "a": [1, 2, 3, 4, 5], "b": [2, 1, 2, 1, 5], "t": [0, 1, 0, 0, 1]}
    assert call("/fit/ols", data=data, formula="y ~ a + b + log(b) - B - log(B)")["formula"] == "y ~ a"
    assert "also among the terms" in refused("/fit/ols", data=data, formula="Y ~ y + a").detail
    assert call("/fit/ols", data=data, formula="y ~ t + poly(a, 2, raw=T)")["summary"]["rank"] == 4
