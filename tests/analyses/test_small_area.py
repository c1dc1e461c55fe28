from itertools import product

import numpy as np
import pytest

from steadfit import examples
from steadfit.limits import Limits
from tests.reference.replay import assert_contains, cases, load, replay
from tests.support import call, encode, refused, run, warning_codes
from tests.surveys import rows, split

SAMPLE, REST = ({name: np.array(v) for name, v in load("areas.json")["tables"][t].items()} for t in ("sample", "rest"))
BASE = {"sample": SAMPLE, "nonsampled": REST, "formula": "y ~ x + g", "domain": "area", "mse": "none"}
LOGISTIC = {"formula": "flag ~ x", "family": "binomial"}
POISSON = {"formula": "events ~ log(x)", "family": "poisson"}
LINEAR = [{"method": name} for name in ("eblup", "reblup", "reblup_bc", "chambers", "minmax")]
BOOTSTRAP = {"mse": "bootstrap", "replicates": 20, "seed": 1}


def areas(**fields):
    return call("/small-area", **BASE | fields)


def each(reply, part="total", key="estimate"):
    return np.array([domain[part][key] for domain in reply["domains"]], dtype=float)


@pytest.mark.parametrize("case", cases("areas.json"))
def test_agrees_with_lme4_and_the_manuals_formulas_written_out_in_r(case):
    replay(case, rtol=1e-5, atol=1e-6)  # lme4's optimiser is good to about six digits


def test_totals_alone_and_the_whole_frame_give_the_same():
    whole = {name: np.append(SAMPLE[name], REST[name]) for name in REST}
    by_unit = areas(nonsampled=None, population=whole)
    by_totals = areas(nonsampled=None, population_totals=whole | {"n": np.ones(len(whole["x"]))}, count="n")
    assert each(by_unit) == pytest.approx(each(areas()))
    assert each(by_totals) == pytest.approx(each(areas()))


@pytest.mark.parametrize("options", LINEAR)
def test_a_change_of_units_carries_through(options):
    moved = areas(**options, sample=SAMPLE | {"y": 1e9 + 1e3 * SAMPLE["y"]})
    assert (each(moved, "mean") - 1e9) / 1e3 == pytest.approx(each(areas(**options), "mean"), 1e-7)


@pytest.mark.parametrize("options", [*LINEAR, LOGISTIC, POISSON, POISSON | {"method": "eblup"}])
def test_the_bootstrap_gives_every_area_an_error_and_a_census_none(options):
    reply = areas(**options | BOOTSTRAP)
    errors = each(reply, key="std_error")
    assert (errors[:-1] > 0).all()
    assert errors[-1] == 0
    assert reply["bootstrap"] == {"replicates": 20, "failed": 0}
    assert each(reply, "mean", "std_error") == pytest.approx(errors / [d["population_size"] for d in reply["domains"]])


@pytest.mark.parametrize("variance", [None, "x"])
def test_the_bootstrap_agrees_with_prasad_and_rao_on_normal_data(variance):
    rng = np.random.default_rng(0)
    x, area = rng.uniform(1, 9, 2000), np.arange(2000) % 40
    y = 20 + 5 * x + rng.normal(0, 2, 40)[area] + rng.normal(0, x**0.5 if variance else 2, 2000)
    sample, rest = split({"x": x, "y": y, "area": area}, 400)
    fields = {"sample": sample, "nonsampled": rest, "formula": "y ~ x", "method": "eblup", "variance": variance}
    replies = areas(**fields, mse="analytic"), areas(**fields | BOOTSTRAP | {"replicates": 2000})
    analytic, drawn = (np.append(each(r, key="std_error"), r["total"]["std_error"]) for r in replies)
    assert drawn == pytest.approx(analytic, rel=0.08)


def test_a_drawn_seed_repeats_the_bootstrap_on_any_workers(server):
    request = BASE | {"mse": "bootstrap"}
    served = server.client.post("/small-area", content=encode(request)).json()
    assert_contains(areas(mse="bootstrap", seed=served["seed"]), served, rtol=1e-12)


@pytest.mark.parametrize(("options", "target"), [({}, 11_000), (LOGISTIC, 215)])
def test_a_benchmark_is_met_within_what_is_possible(options, target):
    plain, moved = areas(**options | BOOTSTRAP), areas(**options | BOOTSTRAP, benchmark=target)
    assert each(moved).sum() == pytest.approx(target)
    assert each(moved)[-1] == each(plain)[-1]
    assert each(moved, "eblup") == pytest.approx(each(plain, "eblup"))
    assert (each(moved, key="std_error") >= each(plain, key="std_error")).all()
    assert options != LOGISTIC or each(moved, "mean").max() <= 1


@pytest.mark.parametrize("options", [*LINEAR, {"family": "poisson"}, {"family": "binomial", "formula": "b ~ 1"}])
def test_no_variance_between_areas_is_an_ordinary_answer(options):
    sample = {"y": [9, 10, 11] * 4, "b": [0, 1, 1] * 4, "area": list("aaabbbcccddd")}
    frame = {"area": list("abcdef"), "n": [7, 7, 7, 7, 5, 0]}
    reply = areas(**{"formula": "y ~ 1"} | options | BOOTSTRAP, sample=sample, nonsampled=frame, count="n")
    assert reply["variance_components"]["area"] == 0
    assert each(reply, "eblup") == pytest.approx(
        np.array([10, 10, 10, 10, 5, 0]) * (2 / 3 if "formula" in options else 10)
    )
    assert reply["domains"][-1]["mean"] is None
    assert {"no_area_variance", "zero_estimate"} <= warning_codes(reply)


def test_areas_of_all_zeros_or_all_ones_get_rates_strictly_between():
    flag = np.select([SAMPLE["area"] == "a05", SAMPLE["area"] == "a06"], [0, 1], SAMPLE["flag"])
    rates = each(areas(**LOGISTIC, sample=SAMPLE | {"flag": flag}), "mean")
    assert 0 < rates[4] < 0.3
    assert 0.7 < rates[5] < 1


def test_a_level_without_events_is_predicted_to_have_none():
    sample = SAMPLE | {"events": SAMPLE["events"] * (SAMPLE["g"] == "p")}
    reply = areas(formula="events ~ g", family="poisson", sample=sample, nonsampled=rows(REST, REST["g"] == "q"))
    assert each(reply).sum() == pytest.approx(sample["events"].sum())
    assert "separation" in warning_codes(reply)


def test_the_unit_behind_the_largest_bias_is_named():
    worst = int(np.argmax(np.where(SAMPLE["area"] == "a08", 0, SAMPLE["y"] - 5 * SAMPLE["x"])))
    whole = {name: np.append(SAMPLE[name], REST[name]) for name in REST}
    whole["id"] = np.arange(len(whole["x"])) + 100
    sample = SAMPLE | {"id": whole["id"][: len(SAMPLE["x"])]}
    domains = {d["domain"]: d for d in areas(sample=sample, nonsampled=None, population=whole, id="id")["domains"]}
    area = SAMPLE["area"][worst]
    assert domains[area]["conditional_bias"]["max_unit"] == {"row": worst, "id": worst + 100, "domain": area}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        (POISSON | {"method": "reblup"}, "reblup does not exist"),
        (POISSON | {"estimation": "reml"}, "`estimation`"),
        (LOGISTIC | {"link": "probit"}, "probit"),
        ({"family": "gamma", "link": "inverse"}, "inverse"),
        (POISSON | {"variance": "x"}, "`variance`"),
        ({"benchmark": 0}, "`benchmark`"),
        ({"mse": "analytic"}, "eblup"),
        ({"seed": 1}, "`seed`"),
        ({"domain": None}, "`domain`"),
        ({"formula": "log(y) ~ x"}, "transformed"),
        ({"formula": "y ~ 0"}, "intercept"),
        (LOGISTIC | {"benchmark": 1e4}, "`benchmark`"),
        ({"sample": rows(SAMPLE, SAMPLE["area"] == "a05")}, "two levels"),
        ({"sample": SAMPLE | {"y": 3 * SAMPLE["x"]}}, "no residual"),
        ({"sample": SAMPLE | {"y": 3 * SAMPLE["x"] + (SAMPLE["area"] > "a06")}}, "no residual"),
        ({"sample": SAMPLE | {"y": SAMPLE["y"] * (SAMPLE["x"] > 5)}, "formula": "y ~ 1"}, "`eblup`"),
    ],
)
def test_refusals(fields, named):
    assert named in refused("/small-area", **BASE | fields).detail


def messages(reply):
    return {warning["code"]: warning["message"] for warning in reply["warnings"]}


def test_shared_warnings_name_their_remedy():
    rng = np.random.default_rng(1)
    x, area = rng.uniform(1, 20, 300), np.arange(300) % 10
    sample = {"x": x, "area": area, "y": 50 * x + area + x * rng.normal(size=300)}
    frame = {"x": np.append(rng.uniform(1, 4, 2999), 5000), "area": np.arange(3000) % 10}
    said = messages(areas(formula="y ~ x", sample=sample, nonsampled=frame))
    assert "`variance`" in said["unequal_variance"]
    assert "`take_all`" in said["informative_sampling"]
    assert "`take_all`" in said["extrapolation"]


@pytest.mark.parametrize("options", LINEAR)
def test_a_negative_sum_of_a_positive_response_is_raised_to_zero_and_flagged(options):
    assert "negative_prediction" not in warning_codes(areas(**options))
    reply = areas(**options | BOOTSTRAP, nonsampled=REST | {"x": REST["x"] - 100})
    observed = [SAMPLE["y"][SAMPLE["area"] == domain["domain"]].sum() for domain in reply["domains"]]
    for part, key in product(("total", "eblup"), ("estimate", "conf_low")):
        assert each(reply, part, key) == pytest.approx(observed)
    assert "negative_prediction" in warning_codes(reply)


@pytest.mark.parametrize("predicted", [True, False])
def test_a_unit_of_leverage_one_is_named_if_predictions_rest_on_it(predicted):
    sample = SAMPLE | {"rare": 1.0 * (np.arange(len(SAMPLE["x"])) == 17)}
    frame = REST | {"rare": 1.0 * (np.arange(len(REST["x"])) < 5 * predicted)}
    said = messages(areas(formula="y ~ x + rare", sample=sample, nonsampled=frame))
    assert ("17" in said.get("leverage_one", "")) == predicted


def test_areas_that_determine_the_response_are_flagged():
    assert "separation" not in warning_codes(areas(**LOGISTIC))
    assert "separation" in warning_codes(areas(**LOGISTIC, sample=SAMPLE | {"flag": 1 * (SAMPLE["area"] > "a06")}))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_sample_without_events_has_no_area_variance(family):
    reply = areas(formula="y ~ x", family=family, sample=SAMPLE | {"y": 0 * SAMPLE["y"]})
    assert reply["variance_components"]["area"] == 0
    assert "separation" in warning_codes(reply)


def test_a_count_moved_to_its_bound_is_flagged():
    sample = {
        "y": [1, 0, 0, 2, 0, 1, 40, 0, 0, 0, 0, 0],
        "x": [4, 1, 3, 3, 2, 4, 5, 0, 4, 0, 4, 4],
        "area": list("aaabbbcccddd"),
    }
    reply = areas(formula="y ~ x", family="poisson", sample=sample, nonsampled={"x": [0], "area": ["a"]})
    assert each(reply)[0] == sum(sample["y"][:3])
    assert "total_bounded" in warning_codes(reply)


def test_one_outlier_is_not_taken_for_a_growing_spread():
    rng = np.random.default_rng(2)
    x = np.sort(rng.uniform(1, 9, 60))
    sample = {"x": x, "area": np.arange(60) % 10, "y": x + rng.normal(size=60) + 1000 * (x == x[-1])}
    reply = areas(formula="y ~ x", sample=sample, nonsampled={"x": [3, 7], "area": [0, 1]})
    assert "unequal_variance" not in warning_codes(reply)


def test_the_limit_on_replicates_concerns_only_a_bootstrap():
    request = examples.SMALL_AREA | {"method": "eblup", "mse": "analytic", "replicates": None, "seed": None}
    assert run("/small-area", encode(request), Limits(max_replicates=10)).refusal is None
