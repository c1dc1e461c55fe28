"""/fit/many gives each fit as the single routes would, whichever way it was computed."""

import io

import numpy as np
import orjson
import polars as pl
import pytest

from steadfit.analyses.many import groups, pieces
from steadfit.limits import Limits
from steadfit.stats import least_squares
from tests.reference.replay import assert_contains
from tests.support import call, encode, events, refused, run, warning_codes

NUMBERS = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")


def stores(seed=0):
    """Groups of every awkward kind: tiny, without a level, constant, collinear, exact, and of unlike scales."""
    rng = np.random.default_rng(seed)
    store = rng.permutation(np.arange(14).repeat([1, 2, 3, 9, 30, 31, 40, 40, 44, 50, 60, 25, 90, 200]))
    n = len(store)
    x, z, g = rng.normal(size=n), rng.uniform(1, 2, n), rng.choice(list("abc"), n)
    g[store == 4], g[(store == 5) & (g == "a")] = "b", "c"
    z[store == 6], z[store == 7] = 1.1, 1.5 + x[store == 7] / 10
    y = np.where(store == 8, 2 * x, x + (g == "b") + rng.normal(size=n))
    counts = rng.poisson(np.exp(0.4 * x + 1 + (store == 13) * rng.normal(size=n))) * (store != 9)
    return {
        "store": store,
        "x": x,
        "t": np.where(store == 10, 1e9 + x, x / 1e6),
        "z": z,
        "g": g,
        "w": rng.integers(0, 5, n) + (store < 6),
        "y": y,
        "gappy": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
        "counts": counts,
        "sold": np.where(store == 11, x > 0, rng.random(n) < 0.5) * 1,
        "cost": rng.gamma(3, z),
        "not_a": (g != "a") | (store % 2 == 1),
        "tiny": rng.normal(size=n) * np.where(store == 12, 1e-161, 1),
        "pupil": 3 * store + rng.integers(0, 3, n),
        "block": rng.integers(0, 8, n),
    }


DATA = stores()
CASES = [
    {"formula": "y ~ x + z"},
    {"formula": "y ~ t"},
    {"formula": "y ~ 1"},
    {"formula": "gappy ~ 0 + x + offset(z)", "weights": "w"},
    {"formula": "y ~ x * g", "weights": "w"},
    {"formula": "y ~ 0 + g + x"},
    {"formula": "y ~ ns(x, 2) + scale(cost)"},
    {"formula": "scale(y) ~ poly(cost, 2) + cut(x, 2)"},
    {"formula": "y ~ log(counts + 1 - (store == 12))"},
    {"formula": "y ~ poly(log(z - (store == 12) * 2), 2) + g"},
    {"formula": "y ~ scale(cost) + cut(x, c(-2.5, 0, 9))"},
    {"formula": "y ~ g + x", "weights": "not_a"},
    {"formula": "tiny ~ x"},
    {"formula": "y ~ tiny"},
    {"formula": "y ~ x * g + C(pupil)"},
    *({"formula": "y ~ x + z", "weights": "w", "covariance": kind} for kind in ("HC0", "HC1", "HC2", "HC3")),
    {"formula": "y ~ x", "covariance": "cluster", "cluster": "block"},
    *({"formula": "counts ~ x + offset(z)", "family": name} for name in ("poisson", "quasipoisson")),
    {"formula": "counts ~ x", "family": "poisson", "covariance": "HC3"},
    {"formula": "counts ~ x", "family": "poisson", "link": "sqrt"},
    {"formula": "counts ~ x", "family": "negative_binomial"},
    *({"formula": "sold ~ x + z", "family": "binomial", "link": link} for link in ("logit", "probit", "cloglog")),
    {"formula": "cbind(counts, w) ~ x", "family": "binomial"},
    {"formula": "cost ~ x + g", "family": "gamma", "weights": "w"},
]


def rows_of(table):
    columns = table.pop("groups") | table
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case.values()))
def test_each_fit_is_that_of_its_rows_alone(case):
    reply = call("/fit/many", data=DATA, by=["store"], **case)
    coefficients, path = rows_of(reply["coefficients"]), "/fit/glm" if "family" in case else "/fit/ols"
    for fit in rows_of(reply["fits"]):
        rows = {name: values[DATA["store"] == fit["store"]] for name, values in DATA.items()}
        alone = run(path, encode(case | {"data": rows}))
        ours = {row["term"]: row for row in coefficients if row["store"] == fit["store"]}
        if alone.refusal or "not_converged" in alone.warnings:
            code = alone.refusal.code if alone.refusal else "not_converged"
            assert fit["error"] == (None if code == "single_level" else code)
            continue
        expected = orjson.loads(alone.payload)
        assert (fit["error"], fit["n_obs"]) == (None, expected["summary"]["n_obs"])
        for name in {"r_squared", "sigma", "deviance"} & expected["summary"].keys():
            assert_contains(fit[name], expected["summary"][name], 1e-9, 1e-9, f"{fit}: {name}")
        for row in expected["coefficients"] if "separation" not in alone.warnings else ():
            assert_contains(ours.pop(row["term"]), {name: row[name] for name in NUMBERS}, 1e-6, where=str(fit))
        assert "separation" in alone.warnings or all(row["estimate"] is None for row in ours.values())
        serious = {"separation", "overdispersion", "perfect_fit", "saturated_model", "understated_std_error"}
        assert serious & set((fit["warnings"] or "").split(",")) == serious & set(alone.warnings)


def test_a_factor_with_one_level_in_a_group_is_aliased_there():
    reply = call("/fit/many", data=DATA, formula="y ~ x + g", by=["store"])
    rows = {name: values[DATA["store"] == 4] for name, values in DATA.items()}
    expected = [row["estimate"] for row in call("/fit/ols", data=rows, formula="y ~ x")["coefficients"]]
    assert reply["coefficients"]["estimate"][16:20] == pytest.approx([*expected, None, None])
    assert reply["fits"]["warnings"][4:7] == ["aliased_terms,baseline_absent"] * 2 + [None]


def test_ordinary_groups_are_fitted_in_a_batch(monkeypatch):
    monkeypatch.delattr(groups, "_fit_alone")
    rows = {name: values[np.isin(DATA["store"], [4, 5, 6, 10, 12, 13])] for name, values in DATA.items()}
    reply = call("/fit/many", data=rows, formula="~ t + z + g", responses=["y", "gappy"], by=["store"])
    assert reply["fits"]["error"] == [None] * 12


def test_responses_that_share_rows_share_one_factorisation(monkeypatch):
    calls, factor = [], least_squares._by_cholesky
    monkeypatch.setattr(least_squares, "_by_cholesky", lambda *given: calls.append(1) or factor(*given))
    data = DATA | {f"m{j}": DATA["y"] * j + DATA["cost"] for j in range(40)}
    reply = call("/fit/many", data=data, formula="~ x + g", responses=["gappy", *(f"m{j}" for j in range(40))])
    assert len(calls) == 2
    last = call("/fit/ols", data=data, formula="m39 ~ x + g")["coefficients"]
    assert reply["coefficients"]["std_error"][-4:] == pytest.approx([row["std_error"] for row in last], rel=1e-12)


def test_a_fit_that_fails_fails_no_other():
    data = DATA | {"bad": np.where(DATA["store"] == 12, -1, DATA["counts"]), "none": [None] * len(DATA["x"])}
    reply = call(
        "/fit/many", data=data, formula="~ 1", responses=["bad", "g", "none", "w"], by=["store"], family="poisson"
    )
    errors = np.reshape(reply["fits"]["error"], (14, 4)).T.tolist()
    assert errors == [[None] * 12 + ["invalid_response", None], ["not_numeric"] * 14, ["no_rows"] * 14, [None] * 14]
    row = int(np.argmax(DATA["store"] == 12))
    assert any(
        "'bad' where 'store' is '12'" in w["message"] and f"In row {row} " in w["message"] for w in reply["warnings"]
    )


def test_a_response_that_no_group_can_fit_fails_alone_or_is_refused():
    request = {"data": DATA, "formula": "~ x", "family": "binomial"}
    assert call("/fit/many", **request, responses=["g", "sold"])["fits"]["error"] == ["invalid_response", None]
    assert refused("/fit/many", **request, responses=["g"]).code == "invalid_response"
    assert refused("/fit/many", **request, responses=["sold"], weights="g").field == "weights"


def test_every_group_counts_the_same_event():
    data = DATA | {"answer": np.where((DATA["sold"] == 1) | (DATA["store"] == 3), "no", "yes")}
    request = {"data": data, "formula": "answer ~ x", "by": ["store"], "family": "binomial"}
    yes, no = call("/fit/many", **request), call("/fit/many", **request, event="no")
    assert (set(yes["fits"]["event"]), set(no["fits"]["event"]), set(yes["fits"]["error"])) == ({"yes"}, {"no"}, {None})
    assert yes["coefficients"]["estimate"][-1] == pytest.approx(-no["coefficients"]["estimate"][-1])
    assert yes["coefficients"]["estimate"][6] < -20


def test_groups_are_sorted_and_a_row_without_one_is_reported():
    data = {"y": range(13), "a": [10] * 6 + [9] * 6 + [None], "b": [True, False] * 6 + [True], "x": [1, 5, 2] * 4 + [0]}
    reply = call("/fit/many", data=data | {"y": list(data["y"])}, formula="y ~ .", by=["a", "b"])
    assert reply["fits"]["groups"] == {"a": [9, 9, 10, 10], "b": [False, True] * 2}
    assert (reply["formula"], warning_codes(reply)) == ("y ~ x", {"rows_without_group"})


@pytest.mark.parametrize("by", [[], ["store"]])
def test_chunks_change_nothing(by, monkeypatch):
    request = {"data": DATA, "formula": "~ x + g", "responses": ["counts", "w", "sold"], "family": "poisson"}
    whole = call("/fit/many", **request, by=by, p_adjust="bh")
    monkeypatch.setattr(pieces, "CELLS_PER_PIECE", 1000)
    cut = call("/fit/many", **request, by=by, p_adjust="bh")
    assert cut["coefficients"]["adjusted_p_value"] == pytest.approx(whole["coefficients"]["adjusted_p_value"])
    assert cut["fits"]["warnings"] == whole["fits"]["warnings"]


def test_long_work_reports_its_progress(server):
    rng = np.random.default_rng(0)
    data = {"y": rng.poisson(3, 9000), "c": rng.integers(0, 9, 9000), "store": np.arange(300).repeat(30)}
    body = {
        "data": data,
        "formula": "y ~ 1",
        "by": ["store"],
        "family": "poisson",
        "covariance": "cluster",
        "cluster": "c",
    }
    with server.client.stream(
        "POST", "/fit/many", content=encode(body), headers={"accept": "text/event-stream"}
    ) as reply:
        *progress, (name, result) = events(reply)
    assert (len(progress) > 2, name, result["fits"]["n_obs"]) == (True, "result", [30] * 300)


def test_files_have_a_column_for_each_of_by():
    request = encode({"data": DATA, "formula": "y ~ x", "by": ["store", "g"]})
    fits = pl.read_csv(io.BytesIO(run("/fit/many", request, format="csv", table="fits").payload))
    assert fits.columns[:4] == ["groups_store", "groups_g", "response", "n_obs"]
    assert pl.read_parquet(io.BytesIO(run("/fit/many", request, format="parquet").payload)).height == 2 * fits.height


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"formula": "y ~ x", "responses": ["cost"]}, "'~' first"),
        ({"formula": "~ x", "by": ["store"]}, "the response"),
        ({"formula": "~ x", "responses": ["y", "Y"]}, "twice"),
        ({"formula": "~ x", "responses": ["y", "x"]}, "also among the terms"),
        ({"formula": "~ x", "responses": ["y", "cosst"]}, "Did you mean 'cost'"),
    ],
)
def test_faults_of_the_whole_request_are_refused(fields, mention):
    assert mention in refused("/fit/many", data=DATA, **fields).detail


def test_a_reply_over_the_limit_is_refused_before_any_fit():
    body = encode({"data": DATA, "formula": "y ~ C(block)", "by": ["x"]})
    assert "625 fits of 8 coefficients" in run("/fit/many", body, Limits(max_reply_bytes=100_000)).refusal.detail


def test_each_fit_that_dropped_rows_says_so():
    reply = call("/fit/many", data=DATA, formula="~ x", responses=["y", "gappy"])
    assert reply["fits"]["warnings"] == [None, "rows_dropped"]
