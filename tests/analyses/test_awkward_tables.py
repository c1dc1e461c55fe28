"""Valid requests on tiny, degenerate or extreme tables reach the statistics, which schema fuzzing seldom does."""

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.api.test_openapi import DOCUMENT, validate
from tests.support import encode, run

NUMBERS = st.sampled_from([[0, 1], [1, 2, 3, 7], [0, 0, 0, 5], [-2.5, 0.1, 3, 1e6], [4], [1e-60, 1e60], [1e9, 1e9 + 1]])
PLAIN = ["y ~ x", "y ~ 1", "y ~ 0", "y ~ 0 + x", "y ~ x * g", "y ~ 0 + x:g", "y ~ z + offset(x)", "y ~ x + z"]
LEARNING = ["y ~ ns(x, 2)", "y ~ bs(x, 4) + g", "scale(y) ~ cut(x, 2)", "log(y) ~ x", "cbind(y, z) ~ x", "I(1/y) ~ g"]
FORMULAS = st.sampled_from(PLAIN * 2 + LEARNING)
FAMILIES = st.sampled_from(["gaussian", "binomial", "poisson", "gamma"])


def tables(size):
    def cells(pool):
        return st.lists(st.sampled_from(pool), min_size=size, max_size=size)

    return st.fixed_dictionaries({name: NUMBERS.flatmap(cells) for name in "xyz"} | {"g": cells("abc")})


def one_of(*values):
    return st.sampled_from(values)


TABLES = st.integers(0, 14).flatmap(tables)
REGRESSION = {"data": TABLES, "formula": FORMULAS, "weights": one_of(None, None, "z")}
SURVEY = {"sample": TABLES, "nonsampled": TABLES, "formula": FORMULAS, "family": FAMILIES, "domain": one_of("g")}
GLM = REGRESSION | {
    "family": one_of(None, None) | FAMILIES | one_of("quasipoisson", "quasibinomial", "negative_binomial"),
    "link": one_of(None, None, None, None, "identity", "inverse", "log", "sqrt"),
}
TESTS = {
    "covariance": one_of("classical", "classical", "HC1", "HC3"),
    "anova_type": one_of(None, None, 1, 2, 3),
    "compare": one_of(None, None, None, "g"),
    "reduced_formula": one_of(None, None, None, ". ~ 1"),
    "confidence_region": one_of(None, None, None, ["Intercept", "x"]),
    "include": one_of(["model", "covariance_matrix"]),
}
REQUESTS = {
    "/fit/ols": REGRESSION | TESTS,
    "/diagnostics": GLM | {"include": one_of(["dfbetas"])},
    "/select": GLM | {"method": one_of("stepwise", "backward", "exhaustive"), "criterion": one_of("aic", "cp")},
    "/predict-interval": GLM
    | {"new_data": TABLES, "simultaneous": one_of("none", "scheffe"), "covariance": one_of(None, None, "HC1")}
    | {"scale": one_of(None, "link", "original"), "unseen_levels": one_of(None, "null")},
    "/smooth": REGRESSION | {"formula": one_of("y ~ x"), "method": one_of("spline", "kernel")},
    "/fit/glm": GLM | TESTS | {"robust": one_of(False, False, True)},
    "/fit/many": GLM | {"by": one_of(["g"], ["z"], ["g", "x"], []), "covariance": one_of("classical", "HC1", "HC3")},
    "/survey-estimate": {"sample": TABLES, "variables": one_of(["y"], ["y", "x", "g"]), "weights": one_of("z")}
    | {"strata": one_of(None, "g"), "cluster": one_of(None, None, "x"), "domains": one_of(["g"], ["g:x", "y"])}
    | {"derived": one_of(None, ["y / y"], ["log(y)"]), "sampling": one_of(None, None, "poisson")}
    | {"calibration": one_of(None, None, {"totals": {"x": 30}}, {"totals": {"1": 50, "x": 9}, "method": "raking"})},
    "/fay-herriot": {
        "data": TABLES,
        "formula": FORMULAS,
        "sampling_variance": one_of("z"),
        "estimation": one_of("reml", "ml"),
    },
    "/robust-total": SURVEY | {"method": one_of("minmax", "cantoni", "chambers")},
    "/small-area": SURVEY
    | {"method": one_of("minmax", "eblup", "chambers", "reblup_bc"), "replicates": one_of(3), "seed": one_of(1)},
    "/simulate": {"population": TABLES, "formula": FORMULAS, "family": FAMILIES, "sample_size": st.integers(1, 6)}
    | {
        "replicates": one_of(3),
        "seed": one_of(1),
        "methods": one_of(["minmax", "cantoni", "greg", "expansion_minmax"]),
    },
}


LEVELS = one_of(0.95, 0.95, 1e-300, 0.9999999999999999)


@pytest.mark.parametrize("path", REQUESTS)
@settings(max_examples=80)
@given(data=st.data())
def test_every_format_of_an_odd_answer_can_be_made(path, data):
    fields = data.draw(st.fixed_dictionaries(REQUESTS[path] | ({} if path == "/diagnostics" else {"level": LEVELS})))
    format = data.draw(one_of("text", "text", "csv", "parquet", "xlsx", "html"))
    refusal = run(path, encode(fields), format=format).refusal
    assert refusal is None or refusal.status == 422


@pytest.mark.parametrize("path", REQUESTS)
@settings(max_examples=150)
@given(data=st.data())
def test_the_answer_fits_its_schema_or_is_a_refusal(path, data):
    outcome = run(path, encode(data.draw(st.fixed_dictionaries(REQUESTS[path]))))
    if outcome.refusal is None:
        response = DOCUMENT["paths"][path]["post"]["responses"]["200"]
        validate(orjson.loads(outcome.payload), response["content"]["application/json"]["schema"])
    else:
        assert outcome.refusal.status == 422
