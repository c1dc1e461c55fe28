"""The functions of formulas: their names, their spellings, and their refusals. R's values are in `reference`."""

import pytest

from tests.reference.replay import load
from tests.support import call, column, refused

DATA = load("models.json")["tables"]["d"]


def fit(right, **data):
    return call("/fit/ols", data=DATA | data, formula=f"amount ~ {right}")["coefficients"]


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("ns(x, 2)", ["ns(x, 2)[1]", "ns(x, 2)[2]"]),
        (
            "cut(x, c(0, 2.5, 6, Inf))",
            ["cut(x, c(0, 2.5, 6, Inf))[T.(2.5,6]]", "cut(x, c(0, 2.5, 6, Inf))[T.(6,Inf]]"],
        ),
        ("(x>3)", ["I(x > 3)"]),
        ("sin(2*pi*x)", ["sin(2 * pi * x)"]),
    ],
)
def test_coefficients_are_named_as_written(right, names):
    assert column(fit(right), "term")[1:] == names


@pytest.mark.parametrize(
    ("right", "same"),
    [
        ("np.log(x)", "log(x)"),
        ('C(g, Treatment("b"))', 'C(g, ref="b")'),
        ("C(g, Treatment(reference='b'))", 'relevel(g, "b")'),
        ("I(weekday(day) %in% c(6, 7))", "I(weekday(day) > 5)"),
        ("I(flag == TRUE)", "flag"),
        ("I(x - mean(x))", "scale(x, scale = FALSE)"),
        ("I(mean(z - 9)^2 * x)", f"I({(sum(DATA['z']) / 150 - 9) ** 2} * x)"),
    ],
)
def test_other_spellings(right, same):
    assert column(fit(right), "estimate") == pytest.approx(column(fit(same), "estimate"))


def test_a_column_named_pi_comes_before_the_constant():
    assert column(fit("I(x / pi)", pi=DATA["t"]), "estimate") == column(fit("I(x / t)"), "estimate")


@pytest.mark.parametrize(
    ("formula", "mention"),
    [
        ("amount ~ cut(x, c(0, 4))", "none of its intervals"),
        ("amount ~ cut(x, c(0, 4, 4, 99))", "different breaks"),
        ("amount ~ ns(x, df = 0)", "ns(x, df = 4)"),
        ("amount ~ ns(x, knots = 99)", "inside its range"),
        ("amount ~ ns(flag, 5)", "Lower `df`"),
        ("amount ~ log(ns(x, 2))", "term or a response of its own"),
        ("amount ~ bs(x, colour = 2)", "must be written"),
        ("amount ~ scale(g)", "holds text"),
        ('amount ~ I(g == "A")', "has no value 'A'"),
        ('amount ~ I(g > "a")', "must hold dates"),
        ("amount ~ I(1 < x < 3)", "Join two with &"),
        ("amount ~ x > 3", "inside I()"),
        ("amount ~ x + (1 | g)", "random effects"),
        ("amount ~ month(x)", "must hold dates"),
        ('amount ~ factor(g, levels = c("a", "b"))', "does not list the levels 'c'"),
        ("amount ~ C(g, Sum)", "must be written"),
        ("amount ~ relevel(factor(site), ref = 2)", "in quotes"),
        ("amount ~ pi", "no column 'pi'"),
        ("amount ~ cbind(x, z)", "binomial response"),
        ("cbind(events, trials) ~ x", "binomial families"),
        ("amount ~ x + Bau-Jahr", "`Bau-Jahr`"),
        ("amount ~ log(net sales)", "`net sales`"),
        ("amount ~ offset(log(flag))", "no exposure"),
    ],
)
def test_refusals_name_the_cause(formula, mention):
    data = DATA | {"Bau-Jahr": DATA["x"], "net sales": DATA["x"]}
    assert mention in refused("/fit/ols", data=data, formula=formula).detail
