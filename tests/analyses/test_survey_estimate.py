"""Design-based estimates: what robustness promises, and what bad input gets. R's values are in `reference`."""

import io
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

from steadfit.stats.sampling import variance
from tests.files import reply, upload
from tests.reference.replay import assert_contains, load
from tests.support import call, column, encode, refused, run, warning_codes

TABLES = load("design.json")["tables"]
DATA = TABLES["d"] | {"y": [9000, *TABLES["d"]["y"][1:]], "firm": [f"F{row}" for row in range(180)]}
STRATA = {"strata": "h", "stratum_size": "size"}
CLUSTERS = {"strata": "h", "cluster": "psu", "stratum_size": "psus", "weights": "w"}
RAKING = {"totals": {"region": {"east": 900, "north": 1000, "west": 900}, "x": 60000}, "method": "raking"}
Y = np.array([3.0, 8, 1, 40, 6, 2])


def estimate(sample=DATA, variables=("y",), **fields):
    return call("/survey-estimate", sample=sample, variables=list(variables), **fields)


def overall(found, kind="robust"):
    return found["estimates"][0][kind]


@pytest.mark.parametrize("cluster", [None, "psu"])
def test_the_bias_is_unbiased_for_the_expected_error_given_that_a_unit_is_sampled(cluster):
    errors, estimated = [], []
    for others in combinations([0, 1, 2, 4, 5], 2):
        psus = np.array([3, *others])
        # As clusters, each unit is two rows that share its value.
        rows = {"psu": psus.repeat(2), "y": np.outer(Y[psus], [0.25, 0.75]).ravel()} if cluster else {"y": Y[psus]}
        found = estimate(rows | {"size": [6] * len(rows["y"])}, stratum_size="size", cluster=cluster)
        errors.append(overall(found, "plain")["estimate"] - Y.sum())
        estimated.append(found["units"]["conditional_bias"]["y"][0])
    assert np.mean(estimated) == pytest.approx(np.mean(errors))


def test_under_poisson_sampling_the_bias_is_that_expected_error():
    p, expected = np.array([0.5, 0.2, 0.9, 0.3, 1.0, 0.6]), 0.0
    for drawn in map(np.array, product([False, True], repeat=6)):
        if drawn[3]:
            expected += np.where(drawn, p, 1 - p).prod() / p[3] * ((Y / p)[drawn].sum() - Y.sum())
    found = estimate({"y": Y, "w": 1 / p}, weights="w", sampling="poisson")
    assert found["units"]["conditional_bias"]["y"][3] == pytest.approx(expected)


@pytest.mark.parametrize("design", [STRATA, CLUSTERS, STRATA | {"calibration": RAKING}, CLUSTERS | {"treat_by": "h"}])
def test_the_weights_file_reproduces_every_published_cell(design):
    request = {"sample": DATA, "variables": ["y", "last"], "domains": ["region", "kind:region"], "id": "firm"} | design
    units, cells = (
        pl.read_csv(io.BytesIO(run("/survey-estimate", encode(request), format="csv", table=name).payload))
        for name in ("units", "estimates")
    )
    rows = units.join(pl.DataFrame(DATA, strict=False), left_on="id", right_on="firm")
    assert (rows["adjusted_value_y"] != rows["y"]).any()
    for cell in cells.iter_rows(named=True):
        part = rows.filter(
            True, **{name: cell[f"domain_{name}"] for name in ("region", "kind") if cell[f"domain_{name}"]}
        )
        name = cell["variable"]
        counts = part.get_column(f"adjusted_count_{name}", default=1)
        divisor = (part["weight"] * counts).sum() if cell["measure"] == "mean" else 1
        sums = [
            part["weight"] @ part[f"adjusted_value_{name}"].to_numpy(),
            part[f"robust_weight_{name}"].to_numpy() @ part[name].to_numpy(),
        ]
        assert np.divide(sums, divisor) == pytest.approx([cell["robust_estimate"]] * 2)


@pytest.mark.parametrize("design", [STRATA, CLUSTERS, STRATA | {"calibration": RAKING}])
def test_minmax_takes_off_the_midrange_and_lists_the_outlier_first(design):
    found = estimate(id="firm", **design)
    biases = found["units"]["conditional_bias"]["y"]
    assert overall(found)["estimate"] == pytest.approx(
        overall(found, "plain")["estimate"] - (min(biases) + max(biases)) / 2
    )
    assert (found["influential"][0]["id"], found["influential"][0]["treated"]) == ("F0", True)
    assert overall(found)["std_error"] < overall(found, "plain")["std_error"]
    assert min(found["units"]["adjusted_value"]["y"]) >= 0
    huber = estimate(id="firm", **design, method="huber", threshold=found["thresholds"][0]["threshold"])
    assert huber["estimates"] == found["estimates"]


def test_outliers_are_treated_within_each_level():
    found = estimate(**STRATA, treat_by="h", domains=["h"])
    biases, strata = np.array(found["units"]["conditional_bias"]["y"]), np.array(DATA["h"])
    for record in (record for record in found["estimates"] if record["domain"] and record["measure"] == "total"):
        own = biases[strata == record["domain"]["h"]]
        assert record["plain"]["estimate"] - record["robust"]["estimate"] == pytest.approx((own.min() + own.max()) / 2)


def test_what_is_known_has_no_error():
    take_all = estimate(**STRATA, domains=["h"])["estimates"][5]
    assert (take_all["domain"], take_all["robust"]["std_error"]) == ({"h": "whole"}, 0)
    calibrated = estimate(variables=["x", "region"], domains=["region"], **STRATA, calibration=RAKING)
    counts = [
        r for r in calibrated["estimates"] if r["measure"] == "total" and r.get("level") == r["domain"].get("region")
    ]
    assert [r["robust"]["estimate"] for r in counts] == pytest.approx([60000, 900, 1000, 900])
    assert [r["robust"]["std_error"] for r in counts] == [0] * 4


def test_a_share_of_nothing_still_has_an_interval():
    sample = {"g": ["a"] * 30 + ["b"] * 30, "sold": [False] * 45 + [True] * 15, "w": [100] * 60}
    found = estimate(sample, ["sold"], weights="w", domains=["g"])["estimates"]
    share = next(r["plain"] for r in found if (r["level"], r["measure"], r["domain"]) == (True, "mean", {"g": "a"}))
    assert (share["estimate"], share["conf_low"], share["conf_high"]) == (0, 0, pytest.approx(0.12, abs=0.005))


def test_one_unit_gives_a_mean_no_interval_and_a_ratio_to_zero_is_null():
    found = estimate(
        {"y": Y, "z": [0, 1, 1, 2, 2, 3], "g": list("abbbbb"), "w": [5] * 6},
        ["y", "z"],
        weights="w",
        domains=["g"],
        derived=["y / z"],
    )
    lonely = {(r["variable"], r["measure"]): r["plain"] for r in found["estimates"] if r["domain"] == {"g": "a"}}
    assert (lonely["y", "mean"]["conf_low"], lonely["y / z", "derived"]) == (None, None)
    assert warning_codes(found) == {"single_unit_domain", "not_estimable"}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        (STRATA | {"calibration": {"totals": {"1": 2800, "x": 20000}}}, "negative_weights"),
        ({"strata": "h", "weights": "w"}, "take_all_unmarked"),
        ({"weights": "w", "sample": DATA | {"w": np.divide(DATA["w"], np.mean(DATA["w"]))}}, "rescaled_weights"),
        (
            {"strata": "h", "weights": "w", "stratum_size": "size", "sample": DATA | {"w": [9] * 180}},
            "weights_miss_size",
        ),
        ({"weights": "w", "cluster": "psu"}, "few_clusters"),
    ],
)
def test_warnings(fields, code):
    assert warning_codes(estimate(**fields)) == {code}


def changed(name, value):
    return {"sample": DATA | {name: [DATA[name][0], value, *DATA[name][2:]]}}


def totals(**more):
    return {"calibration": {"totals": RAKING["totals"]} | more}


@pytest.mark.parametrize(
    ("fields", "code", "mention"),
    [
        (changed("y", None), "missing_value", "calibration"),
        (changed("h", "new"), "lonely_cluster", "'new'"),
        (changed("size", 5), "invalid_design", "row 1"),
        ({"sample": DATA | {"size": [0.1] * 180}}, "invalid_design", "no fraction"),
        (changed("w", 0) | {"weights": "w"}, "invalid_weights", "row 1"),
        (changed("firm", "F0") | {"id": "firm"}, "duplicate_id", "F0"),
        ({"stratum_size": None}, "invalid_request", "`weights`"),
        ({"derived": ["y / x"]}, "unknown_column", "`variables`"),
        ({"derived": ["y > 3"]}, "invalid_formula", "arithmetic"),
        ({"method": "huber", "threshold": {"x": 5}}, "invalid_request", "'y'"),
        (CLUSTERS | {"sample": DATA | {"psus": [7] * 180}}, "invalid_design", "Make each such cluster a stratum"),
        (CLUSTERS | {"treat_by": "region"}, "invalid_design", "within a cluster"),
        (totals(totals=RAKING["totals"] | {"kind": {"shop": 5, "works": 9}}), "totals_contradict", "kind works"),
        (totals(totals={"region": {"east": 900}}), "invalid_totals", "'north'"),
        (totals(totals={"kind": {"shop": 5, "works": 9, "mine": 1}}), "totals_unreachable", "'mine'"),
        (totals(bounds=[0.99, 1.01]), "totals_unreachable", "`bounds`"),
        (totals(totals={"1": 2800, "x": 100}, method="raking"), "totals_unreachable", "positive weights"),
    ],
)
def test_refusals_give_the_remedy(fields, code, mention):
    refusal = refused("/survey-estimate", **{"sample": DATA, "variables": ["y"]} | STRATA | fields)
    assert (refusal.code, mention in refusal.detail) == (code, True)


def test_the_areas_feed_fay_herriot_as_json_and_as_a_file():
    request = {"sample": DATA, "variables": ["last"], "domains": ["psu"]} | STRATA
    areas = call("/survey-estimate", **request)["areas"]
    fields = {"formula": "last_mean ~ z", "sampling_variance": "last_mean_variance", "domain": "psu"}
    fields["predictors"] = {"psu": [9, *range(7)], "z": [1, 4, 2, 6, 3, 5, 8, 7]}
    found = call("/fay-herriot", data=areas, **fields)
    assert [area["direct"] and area["direct"]["estimate"] for area in found["domains"]] == [None, *areas["last_mean"]]
    as_file = run("/survey-estimate", encode(request), format="csv", table="areas").payload
    assert (
        reply(upload("/fay-herriot", **fields | {"data": as_file, "predictors": encode(fields["predictors"])})) == found
    )


AREAS = TABLES["areas"]


def test_an_area_without_a_direct_estimate_gets_the_regressions():
    data = {"x": [0, *AREAS["x"]], "y": [None, *AREAS["y"]], "v": [None, *AREAS["v"]]}
    found = call("/fay-herriot", data=data, formula="y ~ x", sampling_variance="v")
    intercept, area = found["coefficients"][0], found["domains"][0]
    mse = found["variance_components"]["area"] + intercept["std_error"] ** 2
    assert [area["eblup"]["estimate"], area["eblup"]["std_error"] ** 2] == pytest.approx([intercept["estimate"], mse])
    assert (area["direct"], area["shrinkage"]) == (None, 0)


def test_a_direct_estimate_without_error_is_kept_with_a_warning():
    found = call("/fay-herriot", data=AREAS | {"v": [0, *AREAS["v"][1:]]}, formula="y ~ x", sampling_variance="v")
    assert found["domains"][0]["eblup"]["estimate"] == pytest.approx(AREAS["y"][0])
    assert (found["variance_components"]["area"] > 0, warning_codes(found)) == (True, {"zero_variance"})


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"data": AREAS | {"v": [-1, *AREAS["v"][1:]]}}, "invalid_variance"),
        ({"data": AREAS | {"x": [None, *AREAS["x"][1:]]}}, "missing_value"),
        ({"formula": "log(y) ~ x"}, "transformed_response"),
        ({"formula": "y ~ C(x) + C(v)"}, "too_few_areas"),
        ({"domain": "g"}, "duplicate_id"),
    ],
)
def test_fay_herriot_refusals(fields, code):
    assert (
        refused("/fay-herriot", **{"data": AREAS, "formula": "y ~ x", "sampling_variance": "v"} | fields).code == code
    )


def test_a_simulation_compares_both_schools():
    rng = np.random.default_rng(0)
    population = {
        "x": (x := rng.gamma(2, 10, 1000)),
        "y": x * rng.lognormal(0, 0.4, 1000),
        "h": np.where(x > 25, "b", "a"),
    }
    methods = ["expansion", "expansion_minmax", "greg", "greg_minmax"]
    study = {
        "formula": "y ~ 0 + x",
        "variance": "x",
        "strata": "h",
        "sample_size": {"a": 40, "b": 40},
        "methods": methods,
    }
    results = call("/simulate", population=population, replicates=300, seed=1, **study)["results"]
    assert column(results, "method") == ["blup", *methods]
    assert all(92 < r["coverage"] < 99 for r in results[1:])
    for plain, robust in (results[1:3], results[3:]):  # the long tail is on the right, so clipping lowers the total
        assert robust["relative_bias"] < plain["relative_bias"] == pytest.approx(0, abs=3 * plain["relative_bias_se"])
    assert results[3]["rmse"] < 0.85 * results[1]["rmse"]


def test_areas_that_agree_with_the_regression_have_no_variance_of_their_own():
    data = {"y": [1.0, 1.1, 0.9, 1.2, 0.8], "v": [1] * 5}
    found = call("/fay-herriot", data=data, formula="y ~ 1", sampling_variance="v")
    assert [area["eblup"]["estimate"] for area in found["domains"]] == pytest.approx([1] * 5)
    assert warning_codes(found) == {"no_area_variance"}


@pytest.mark.parametrize("design", [STRATA, CLUSTERS | {"calibration": RAKING}, STRATA | {"calibration": RAKING}])
def test_a_table_in_blocks_is_the_same_table(design, monkeypatch):
    request = {"variables": ["y", "x", "flag"], "derived": ["y / x"], "domains": ["region:kind", "h"]} | design
    whole = estimate(**request)
    monkeypatch.setattr(variance, "BLOCK_ROWS", 50)
    assert_contains(estimate(**request), whole, atol=1e-7)


def test_pooled_variances_spare_skewed_areas_a_low_bias():
    rng = np.random.default_rng(0)
    sample = {"area": np.arange(100).repeat(8), "y": rng.lognormal(0, 1, 800), "w": [100] * 800}
    areas = estimate(sample, weights="w", domains=["area"])["areas"]
    own, pooled = (
        call("/fay-herriot", data=areas, formula="y_mean ~ 1", sampling_variance=f"y_mean_{name}")
        for name in ("variance", "pooled_variance")
    )
    assert "variance_follows_estimate" in warning_codes(own) - warning_codes(pooled)
    assert own["coefficients"][0]["estimate"] < 0.8 * sample["y"].mean()
    assert pooled["coefficients"][0]["estimate"] == pytest.approx(sample["y"].mean())
    assert areas["y_mean_pooled_variance"][0] == pytest.approx(sample["y"].var() / 8, rel=0.1)


@pytest.mark.parametrize("cluster", [None, "psu"])
def test_a_unit_that_is_treated_for_its_size_does_not_lower_the_mean(cluster):
    psus = np.r_[np.zeros(60, int), np.arange(1, 31).repeat(2)]
    sample = {"psu": psus, "w": np.where((np.arange(120) == 0) & (cluster is None), 900, 20), "y": [100] * 120}
    found = estimate(sample | {"large": psus == 0}, weights="w", cluster=cluster, domains=["large"])
    assert overall(found)["estimate"] < 0.9 * overall(found, "plain")["estimate"]
    assert [r["robust"]["estimate"] for r in found["estimates"] if r["measure"] == "mean"] == pytest.approx([100] * 3)
    assert "treated_for_size" in warning_codes(found)


def test_clipping_every_unit_does_not_make_a_total_surer():
    found = estimate(variables=["x"], **STRATA, method="huber", threshold=0)
    assert overall(found)["std_error"] > 0.95 * overall(found, "plain")["std_error"]


def test_pooled_variances_count_clusters_and_not_rows():
    y = np.random.default_rng(0).normal(size=400)
    sample = {"area": np.arange(100).repeat(40), "psu": np.arange(400).repeat(10), "y": y.repeat(10), "w": [9] * 4000}
    areas = estimate(sample, weights="w", cluster="psu", domains=["area"])["areas"]
    assert areas["y_mean_pooled_variance"][0] == pytest.approx(1 / 4, rel=0.15)


def test_an_adjusted_zero_has_no_robust_weight():
    sample = DATA | {"y": [0, *np.multiply(DATA["x"][1:], 7)], "x": [900, *DATA["x"][1:]]}
    found = estimate(sample, **STRATA, calibration={"totals": {"x": 80000}, "variance": "x"})
    assert (found["units"]["robust_weight"]["y"][0], "zero_adjusted" in warning_codes(found)) == (None, True)
