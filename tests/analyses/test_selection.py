import numpy as np
import pytest

from tests.reference.replay import assert_contains
from tests.support import call, column, refused, warning_codes

TERMS = ["x", "z", "u", "g", "h", "x:g", "g:h"]
CANDIDATES = "y ~ " + " + ".join(TERMS)


def draw(seed=0, n=48):
    rng = np.random.default_rng(seed)
    x, z, u, noise = rng.normal(size=(4, n))
    g, h = np.resize(list("abc"), n), np.resize(list("pq"), n)
    y = x + 0.4 * z + (g == "b") * (1 + x) + noise
    return {"y": y, "x": x, "z": z, "u": u + z, "g": g, "h": h, "noise": noise, "w": rng.uniform(1, 2, n)}


DATA = draw()


def select(formula=CANDIDATES, data=DATA, **options):
    return call("/select", data=data, formula=formula, **options)


def search_by_refitting(data, intercept, method, criterion):
    def cost(terms):
        formula = " + ".join([f"y ~ {intercept}", *(term for term in TERMS if term in terms)])
        value = call("/fit/ols", data=data, formula=formula, weights="w")["summary"][criterion]
        return -value if criterion == "adj_r_squared" else value

    model, steps = set(TERMS if method == "backward" else ()), []
    while True:
        moves = [term for term in TERMS if method in ("stepwise", "backward" if term in model else "forward")]
        moves = [term for term in moves if all(set(t.split(":")) <= model ^ {term} for t in model ^ {term})]
        best = min(moves, key=lambda term: cost(model ^ {term}), default=None)
        if best is None or cost(model ^ {best}) >= cost(model):
            return steps
        model ^= {best}
        value = -cost(model) if criterion == "adj_r_squared" else cost(model)
        steps.append({"action": "add" if best in model else "remove", "term": best, "criterion_value": value})


@pytest.mark.parametrize("method", ["forward", "backward", "stepwise"])
@pytest.mark.parametrize("criterion", ["aic", "bic", "adj_r_squared"])
@pytest.mark.parametrize(("seed", "intercept"), [(0, 1), (1, 1), (2, 0)])
def test_updates_take_the_path_that_refitting_takes(seed, intercept, method, criterion):
    data = draw(seed)
    reply = select(" + ".join([f"y ~ {intercept}", *TERMS]), data, method=method, criterion=criterion, weights="w")
    assert_contains(reply["steps"], search_by_refitting(data, intercept, method, criterion))


@pytest.mark.parametrize("formula", ["y ~ x * g + z", "y ~ poly(x, 2) + g", 'y ~ x + C(g, ref="a")'])
@pytest.mark.parametrize("weights", [[1, 2, 3], [0, 1, 2]])
def test_the_selected_formula_gives_the_same_fit_by_itself(formula, weights):
    data = DATA | {"w": np.resize(weights, 48)}
    reply = select(formula, data, weights="w")
    alone = call("/fit/ols", data=data, formula=reply["selected"]["formula"], weights="w")
    assert_contains(reply, {key: alone[key] for key in ("coefficients", "summary")})


def test_every_model_uses_the_rows_that_all_candidates_have():
    reply = select("y ~ x + u", DATA | {"u": np.r_[np.nan, DATA["u"][1:]]}, max_terms=1)
    assert reply["selected"]["terms"] == ["x"]
    assert (reply["summary"]["n_obs"], reply["summary"]["n_dropped"]) == (47, 1)


@pytest.mark.parametrize("options", [{"method": "forward"}, {"method": "backward"}, {"start": "full"}])
@pytest.mark.parametrize("criterion", ["aic", "f_test"])
def test_kept_terms_bring_their_margins_and_count_towards_the_limit(options, criterion):
    reply = select(keep=["h:g"], max_terms=4, criterion=criterion, **options)
    assert reply["selected"]["terms"] == ["x", "g", "h", "g:h"]


@pytest.mark.parametrize("method", ["forward", "backward"])
@pytest.mark.parametrize(
    ("x_unit", "y_unit", "w_unit"), [(1e89, 1e89, 1e89), (1e-89, 1e89, 1), (1e89, 1e-89, 1), (1e-89, 1e-89, 1e-89)]
)
def test_units_do_not_change_the_path(method, x_unit, y_unit, w_unit):
    scaled = DATA | {name: DATA[name] * unit for name, unit in zip("xyw", (x_unit, y_unit, w_unit), strict=True)}
    plain, reply = (select(data=data, method=method, criterion="f_test", weights="w") for data in (DATA, scaled))
    assert_contains(reply["steps"], plain["steps"])


@pytest.mark.parametrize("criterion", ["aic", "bic", "cp", "adj_r_squared", "f_test"])
def test_a_dominant_term_does_not_hide_a_real_one(criterion):
    assert select("I(1e8 * x + 3 * z + noise) ~ x + z", criterion=criterion)["selected"]["terms"] == ["x", "z"]


@pytest.mark.parametrize("criterion", ["aic", "cp", "f_test"])
@pytest.mark.parametrize(
    "terms", [("x", "I(3 * x)", "I(x/7)"), ("I(x/7)", "x", "I(3 * x)"), ("I(3 * x)", "I(x/7)", "x")]
)
def test_ties_go_to_formula_order(terms, criterion):
    reply = select("I(300 * x + noise) ~ " + " + ".join(terms), draw(n=5000), criterion=criterion)
    assert reply["selected"]["terms"] == [terms[0]]


def test_p_values_that_underflow_still_rank_the_candidates():
    reply = select("I(x + 1.2 * z + noise/9) ~ x + z", draw(n=5000), criterion="f_test")
    assert_contains(reply["steps"], {"term": ["z", "x"], "p_value": [0, 0]}, atol=0)


@pytest.mark.parametrize("method", ["forward", "backward", "stepwise"])
@pytest.mark.parametrize("criterion", ["aic", "adj_r_squared", "f_test"])
def test_among_exact_fits_the_smallest_is_chosen(method, criterion):
    reply = select("I(2 * x - z) ~ x + g + z + noise", method=method, criterion=criterion)
    assert reply["selected"]["terms"] == ["x", "z"]
    assert {"perfect_fit", "untestable_steps"} <= warning_codes(reply)


def test_removing_a_redundant_term_has_no_test_and_says_so():
    reply = select("y ~ x + I(2 * x)", method="backward")
    assert_contains(reply["steps"], [{"term": "I(2 * x)", "statistic": None}])
    assert warning_codes(reply) == {"untestable_steps", "post_selection"}


def test_a_selected_formula_that_spans_less_than_the_search_saw_is_reported():
    assert "missing_margins" in warning_codes(select("y ~ x:z + x:g", keep=["x:z"]))
    assert "missing_margins" not in warning_codes(select("y ~ x + x:z + x:g", keep=["x:z"]))


def test_forward_selection_takes_more_candidates_than_rows():
    columns = np.random.default_rng(3).normal(size=(60, 30))
    data = {f"v{k}": values for k, values in enumerate(columns[1:])} | {
        "y": 9 * columns[8] + 5 * columns[41] + columns[0]
    }
    assert column(select("y ~ .", data, method="forward", max_terms=2)["steps"], "term") == ["v7", "v40"]


@pytest.mark.parametrize(
    ("fields", "code", "mention"),
    [
        ({"keep": ["u"]}, "unknown_term", "'u'"),
        ({"keep": ["x +"]}, "invalid_formula", "`keep`"),
        ({"keep": ["x:g"], "max_terms": 2}, "invalid_request", "`max_terms`"),
        ({"p_enter": 0.1}, "invalid_request", "p_enter"),
        ({"criterion": "f_test", "p_enter": 0.3}, "invalid_request", "`p_remove`"),
        ({"formula": "y ~ C(x)", "method": "backward"}, "too_many_candidates", "48 rows"),
        ({"formula": "I(2 * x) ~ x + z", "criterion": "cp"}, "perfect_fit", "`criterion`"),
    ],
)
def test_a_bad_search_is_refused_with_its_fault(fields, code, mention):
    refusal = refused("/select", **{"data": DATA, "formula": "y ~ x * g"} | fields)
    assert refusal.code == code
    assert mention in refusal.detail
