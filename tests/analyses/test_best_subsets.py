from functools import reduce
from itertools import combinations

import numpy as np
import orjson
import pytest

from steadfit.limits import Limits
from tests.support import call, column, encode, refused, run, warning_codes

INTERACTIONS = ["a:b", "a:g", "g:h", "b:h"]


def select(data, formula="y ~ .", **options):
    return call("/select", data=data, formula=formula, method="exhaustive", **options)


def correlated(n_rows, n_columns):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_columns, n_rows)) + rng.standard_normal(n_rows)
    return {"y": x[3] - x[1] + rng.standard_normal(n_rows)} | {f"x{j}": values for j, values in enumerate(x)}


def block(data, term):
    """A term's columns, with an indicator for every level."""
    parts = [data[name][:, None] for name in term.split(":")]
    parts = [part == np.unique(part) if part.dtype.kind == "U" else part for part in parts]
    return reduce(lambda one, other: (one[:, :, None] * other[:, None]).reshape(len(one), -1), parts).astype(float)


def brute_force(data, terms, keep=(), max_terms=99, intercept=True):
    """The SSE and rank of every subset that has the kept terms and its margins."""
    root = np.sqrt(data.get("w", np.ones(len(data["y"]))))[:, None]
    blocks, y, fits = {term: block(data, term) * root for term in terms}, data["y"] * root[:, 0], {}
    for size in range(min(len(terms), max_terms) + 1):
        for subset in combinations(terms, size):
            if {*keep, *(name for term in subset for name in term.split(":"))} <= {*subset}:
                x = np.hstack([root * intercept, *(blocks[term] for term in subset)])
                coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-11)
                fits[subset] = (np.sum((y - x @ coefficients) ** 2), rank)
    return fits


def assert_best_by_size(reply, fits, n_best=1, rel=1e-8):
    sizes = sorted({len(subset) for subset in fits} - {0})
    best = [
        sse for size in sizes for sse in sorted(fit[0] for terms, fit in fits.items() if len(terms) == size)[:n_best]
    ]
    listed = [tuple(terms) for terms in column(reply["best_by_size"], "terms")]
    assert reply["proven_optimal"]
    assert len(set(listed)) == len(listed)
    assert column(reply["best_by_size"], "ss_error") == pytest.approx(best, rel=rel)
    assert [fits[terms][0] for terms in listed] == pytest.approx(best, rel=rel)


def draw_problem(rng):
    """Numbers and factors, sometimes with copies, sums, nested factors and the empty cells of an interaction."""
    n, intercept = int(rng.integers(70, 110)), rng.random() < 0.8
    data = {name: rng.standard_normal(n) for name in "abcde"}
    data |= {name: data[name] + rng.normal() * data["a"] for name in "bcd"}
    terms = list("abcde")
    if rng.random() < 0.85:
        data |= {
            name: rng.integers(rng.integers(2, top), size=n).astype(str)
            for name, top in zip("ghk", (8, 5, 16), strict=True)
        }
        terms = [*"abcghk", *rng.choice(INTERACTIONS, rng.integers(4), replace=False).tolist()]
        if rng.random() < 0.2:
            data["k"] = np.where(data["g"] == "0", "first", "other")
    if rng.random() < 0.4:
        data["s"] = data["a"] * rng.integers(1, 3) + data["c"] * rng.integers(2)
        terms.insert(rng.integers(2, 5), "s")
    effects = [block(data, term) for term in terms if rng.random() < 0.5]
    data["y"] = rng.standard_normal(n) + sum(x @ rng.normal(0, 0.4, x.shape[1]) for x in effects)
    if rng.random() < 0.4:
        data["w"] = rng.uniform(0.2, 3, n)
    return data, terms, intercept


@pytest.mark.parametrize("seed", range(100))
def test_the_search_finds_what_brute_force_finds(seed):
    rng = np.random.default_rng(seed)
    data, terms, intercept = draw_problem(rng)
    keep = rng.choice(terms, rng.integers(2)).tolist()
    max_terms, n_best = int(rng.integers(3, 12)), int(rng.choice([1, 1, 2, 5]))
    criterion = ["aic", "bic", "cp", "adj_r_squared", "r_squared"][seed % 5]
    options = {"keep": keep, "max_terms": max_terms, "n_best": n_best, "weights": "w" if "w" in data else None}
    reply = select(data, f"y ~ {intercept:d} + {' + '.join(terms)}", criterion=criterion, **options)

    fits, n = brute_force(data, terms, keep, max_terms, intercept), len(data["y"])
    [(full_sse, full_rank)] = brute_force(data, terms, terms, intercept=intercept).values()
    cost = {
        "aic": lambda sse, rank: n * np.log(sse) + 2 * rank,
        "bic": lambda sse, rank: n * np.log(sse) + np.log(n) * rank,
        "cp": lambda sse, rank: sse / full_sse * (n - full_rank) + 2 * rank,
        "adj_r_squared": lambda sse, rank: sse / (n - rank),
        "r_squared": lambda sse, rank: sse,
    }[criterion]
    assert_best_by_size(reply, fits, n_best)
    optimum = min(cost(*fit) for fit in fits.values())
    assert cost(*fits[tuple(reply["selected"]["terms"])]) == pytest.approx(optimum, rel=1e-9)
    alone = select(data, reply["formula"], criterion=criterion, **options | {"n_best": 0})
    assert (alone["selected"], alone["best_by_size"], alone["proven_optimal"]) == (reply["selected"], [], True)


def test_the_optimum_need_not_be_the_best_of_its_size():
    rng = np.random.default_rng(1)
    x = rng.standard_normal(80)
    data = {"y": 0.5 * x + rng.standard_normal(80), "x": x, "g": (np.arange(80) % 40).astype(str)}
    reply = select(data, criterion="bic")
    assert (reply["selected"]["terms"], reply["best_by_size"][0]["terms"]) == (["x"], ["g"])


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize("gap", [1e-3, 1e-7])
def test_nearly_collinear_candidates_keep_their_digits(gap, copied):
    data = correlated(40, 8)
    data |= {"x2": data["x0"] + gap * data["x1"] + gap * data["x2"], "x5": data["x4"] + gap * data["x5"]}
    data |= {"x8": 2 * data["x0"]} if copied else {}
    assert_best_by_size(select(data, n_best=2), brute_force(data, list(data)[1:]), n_best=2, rel=1e-7)


def test_a_dominant_term_and_odd_units_change_no_subset():
    data = correlated(50, 10)
    plain = select(data, keep=["x0"])
    scaled = select(data | {"y": data["y"] + 1e8 * data["x0"], "x1": data["x1"] * 1e-30, "x2": data["x2"] * 1e30})
    assert column(scaled["best_by_size"], "terms") == column(plain["best_by_size"], "terms")


def test_ties_go_to_formula_order():
    data = correlated(30, 5)
    reply = select(data | {"copy": 3 * data["x3"]}, "y ~ x0 + copy + x1 + x3", criterion="bic")
    assert reply["selected"]["terms"] == ["copy", "x1"]


def test_among_exact_fits_the_smallest_is_chosen():
    data = correlated(60, 30)
    reply = select(data | {"y": data["x4"] + 2 * data["x7"]})
    assert reply["selected"]["terms"] == ["x4", "x7"]
    assert reply["proven_optimal"]
    assert reply["best_by_size"][1]["aic"] is None
    assert "exact_subsets" in warning_codes(reply)


def test_more_candidates_than_rows_need_a_limit_on_the_terms():
    data = correlated(10, 15)
    refusal = refused("/select", data=data, formula="y ~ .", method="exhaustive")
    assert refusal.code == "too_many_candidates"
    assert "`max_terms` to 8" in refusal.detail
    reply = select(data, max_terms=3)
    assert_best_by_size(reply, brute_force(data, list(data)[1:], max_terms=3))
    assert reply["best_by_size"][0]["cp"] is None
    assert "exact_subsets" in warning_codes(reply)


def test_very_many_candidates_need_a_limit_on_the_terms():
    data = correlated(300, 250)
    assert refused("/select", data=data, formula="y ~ .", method="exhaustive").code == "too_many_candidates"
    assert select(data, max_terms=2)["selected"]["terms"] == ["x1", "x3"]


@pytest.mark.parametrize(
    ("formula", "options", "terms"),
    [("y ~ 1", {}, []), ("y ~ .", {"max_terms": 0}, []), ("y ~ x0 + x2", {"keep": ["x0", "x2"]}, ["x0", "x2"])],
)
def test_a_search_with_no_choice_is_proven(formula, options, terms):
    reply = select(correlated(20, 4), formula, **options)
    assert (reply["selected"]["terms"], reply["proven_optimal"]) == (terms, True)


@pytest.mark.parametrize(("options", "limits"), [({"max_seconds": 1e-9}, None), ({}, Limits(timeout_seconds=1e-9))])
def test_out_of_time_it_gives_the_best_found_of_every_size(options, limits):
    body = encode({"data": correlated(200, 70), "formula": "y ~ .", "method": "exhaustive"} | options)
    reply = orjson.loads(run("/select", body, limits).payload)
    assert reply["proven_optimal"] is False
    assert "search_incomplete" in warning_codes(reply)
    assert column(reply["best_by_size"], "size") == list(range(1, 71))
    assert {"x1", "x3"} <= set(reply["selected"]["terms"])


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"n_best": 2}, "n_best"),
        ({"max_seconds": 5}, "max_seconds"),
        ({"criterion": "r_squared", "max_terms": 2}, "exhaustive"),
        ({"method": "exhaustive", "criterion": "r_squared"}, "max_terms"),
        ({"method": "exhaustive", "criterion": "f_test"}, "f_test"),
        ({"method": "exhaustive", "start": "full"}, "start"),
        ({"method": "exhaustive", "p_enter": 0.1}, "p_enter"),
    ],
)
def test_options_that_would_be_ignored_are_refused(options, mention):
    assert mention in refused("/select", data=correlated(20, 4), formula="y ~ .", **options).detail
