import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadfit.stats.survey.estimate import reconcile
from steadfit.stats.survey.methods import minmax_threshold
from tests.reference.replay import assert_contains, cases, replay
from tests.support import call, column, warning_codes
from tests.surveys import population, rows, split, totals_by

UNITS = population()
UNITS["y"][5] *= 8
UNITS["events"][5] += 40
SAMPLE, REST = split(UNITS)
RATIO = {"formula": "y ~ 0 + x:g", "variance": "x"}
POISSON = {"formula": "events ~ log(x) + g", "family": "poisson"}
LOGISTIC = {"formula": "flag ~ log(x)", "family": "binomial"}
PARTS = ("blup", "total")
GAMMA = {"formula": "y ~ log(x)", "family": "gamma"}


def total(sample=SAMPLE, **fields):
    frame = {} if fields.keys() & {"population", "population_totals"} else {"nonsampled": REST}
    return call("/robust-total", sample=sample, **frame | fields)


def headline(reply):
    return {key: reply[key] for key in ("total", "blup", "population_size", "domains") if key in reply}


@pytest.mark.parametrize("case", cases("glm.json", "/robust-total"))
def test_agrees_with_the_manuals_formulas_written_out_in_r(case):
    replay(case, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("model", [RATIO, POISSON])
def test_a_weight_is_the_derivative_of_the_blup(model):
    response, step = model["formula"].split()[0], 1e-4
    unit = np.arange(60) == 5
    up, down = (total(SAMPLE | {response: SAMPLE[response] + h * unit}, **model) for h in (step, -step))
    slope = (up["blup"]["estimate"] - down["blup"]["estimate"]) / (2 * step)
    assert total(**model)["units"]["weight"][5] == pytest.approx(slope, 1e-6)


def test_all_the_biases_of_a_linear_model_add_up_to_its_error():
    reply = total(**RATIO, population=UNITS, id="id", include=["nonsampled_units"])
    unsampled = reply["nonsampled_units"]
    assert (unsampled["row"], unsampled["id"]) == (list(range(60, 400)), REST["id"].tolist())
    error = reply["blup"]["estimate"] - UNITS["y"].sum()
    assert sum(reply["units"]["conditional_bias"]) + sum(unsampled["conditional_bias"]) == pytest.approx(error)


@pytest.mark.parametrize("model", [RATIO, POISSON, LOGISTIC, GAMMA])
@pytest.mark.parametrize("method", ["minmax", "cantoni"])
def test_every_form_of_a_unit_frame_gives_the_same_totals(model, method):
    request = model | {"method": method, "domain": "region"}
    wanted = headline(total(**request))
    shuffled = rows(UNITS, np.random.default_rng(0).permutation(400))
    assert_contains(total(**request, population=shuffled, id="id"), wanted)
    assert_contains(total(**request, population=shuffled), wanted)


@pytest.mark.parametrize("model", [RATIO, {"formula": "y ~ x * g"}, {"formula": "y ~ g + offset(x)"}])
@pytest.mark.parametrize("method", ["minmax", "chambers"])
def test_totals_alone_give_the_same_estimates_and_errors_as_the_frame(model, method):
    request = model | {"method": method, "domain": "region"}
    by_totals = total(**request, population_totals=totals_by(UNITS, "g", "region"), count="units")
    by_unit = total(**request)
    for ours, theirs in zip([by_totals, *by_totals["domains"]], [by_unit, *by_unit["domains"]], strict=True):
        assert_contains(ours, {part: {k: theirs[part][k] for k in ("estimate", "std_error")} for part in PARTS})


def test_a_counted_row_stands_for_that_many_units():
    counts = np.arange(340) % 4
    repeated = rows(REST, np.repeat(np.arange(340), counts))
    counted = total(**POISSON, nonsampled=REST | {"units": counts}, count="units", domain="g")
    assert_contains(counted, headline(total(**POISSON, nonsampled=repeated, domain="g")))


@pytest.mark.parametrize("form", ["matched", "subtracted", "totals"])
def test_take_all_units_count_for_themselves_even_in_a_stratum_of_their_own(form):
    giants = rows(UNITS, slice(2)) | {"id": np.array(["G1", "G2"]), "g": np.array(["giant"] * 2)}
    giants |= {"x": np.array([9e4, 7e4]), "y": np.array([5e6, 1e6])}
    sample, whole = ({k: np.append(giants[k], part[k]) for k in giants} for part in (SAMPLE, UNITS))
    frame = {
        "matched": {"population": whole, "id": "id"},
        "subtracted": {"population": whole},
        "totals": {"population_totals": totals_by(whole, "g"), "count": "units"},
    }[form]
    reply = total(sample | {"big": sample["g"] == "giant"}, take_all="big", **RATIO, **frame)
    without = total(**RATIO)["total"]
    assert_contains(reply["total"], {"estimate": without["estimate"] + 6e6, "std_error": without["std_error"]})
    units = {name: values[0] for name, values in reply["units"].items()}
    assert_contains(units, {"weight": 1, "conditional_bias": 0, "fitted": None, "adjusted_value": 5e6})


def test_hundreds_of_strata_give_the_separate_ratio_estimator():
    units = population(size=9000) | {"g": np.array([f"s{i % 600}" for i in range(9000)])}
    sample, rest = split(units, 1800)
    strata = np.arange(9000) % 600
    ratios = np.bincount(strata[:1800], sample["y"]) / np.bincount(strata[:1800], sample["x"])
    reply = total(sample, **RATIO, nonsampled=rest, domain="region")
    assert reply["blup"]["estimate"] == pytest.approx(ratios @ np.bincount(strata, units["x"]), 1e-12)


@pytest.mark.parametrize("model", [RATIO, POISSON, LOGISTIC, GAMMA])
def test_the_threshold_gives_the_same_total_with_huber(model):
    minmax = total(**model)
    huber = total(**model, method="huber", threshold=minmax["threshold"])
    assert huber["total"] == minmax["total"]
    biases = minmax["units"]["robust_conditional_bias"]
    assert min(biases) == pytest.approx(-max(biases))


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=12))
def test_the_threshold_is_the_largest_root(values):
    biases = np.array([*values, -sum(values)], dtype=float)
    threshold, midrange = minmax_threshold(biases), (biases.min() + biases.max()) / 2

    def removed(c):
        return (biases - biases.clip(-c, c)).sum()

    assert removed(threshold) == pytest.approx(midrange)
    assert all(abs(removed(c)) < abs(midrange) or not midrange for c in threshold + np.arange(0.01, 60))


@pytest.mark.parametrize("request_", [RATIO, POISSON, GAMMA, RATIO | {"method": "chambers"}])
def test_weights_and_adjusted_values_reproduce_the_totals(request_):
    reply = total(**request_)
    units = {name: np.array(values) for name, values in reply["units"].items()}
    assert units["weight"] @ units["observed"] == pytest.approx(reply["blup"]["estimate"], 1e-9)
    assert units["weight"] @ units["adjusted_value"] == pytest.approx(reply["total"]["estimate"], 1e-9)
    assert ((units["adjusted_value"] != units["observed"]) == units["treated"]).all()


@pytest.mark.parametrize("request_", [LOGISTIC, RATIO | {"method": "cantoni"}])
def test_adjusted_values_are_null_where_none_reproduce_the_total(request_):
    assert set(total(**request_)["units"]["adjusted_value"]) == {None}


def test_the_editing_list_starts_with_the_outlier():
    reply = total(**RATIO, id="id")
    sizes = np.abs(column(reply["influential"], "conditional_bias")).tolist()
    assert sizes == sorted(np.abs(reply["units"]["conditional_bias"]), reverse=True)[:10]
    share = reply["conditional_bias"]["max"] / reply["blup"]["estimate"]
    assert_contains(reply["influential"][0], {"row": 5, "id": "u5", "treated": True, "share": share})


@pytest.mark.parametrize(
    "request_",
    [
        RATIO,
        LOGISTIC,
        POISSON | {"method": "cantoni"},
        RATIO | {"method": "chambers"},
        GAMMA | {"method": "huber", "threshold": 300},
    ],
)
def test_domains_add_up_with_unsampled_and_fully_sampled_ones(request_):
    sample = SAMPLE | {"region": np.where(np.arange(60) < 3, "census", SAMPLE["region"])}
    rest = REST | {"region": np.where(np.arange(340) < 9, "unseen", REST["region"])}
    reply = total(sample, **request_, nonsampled=rest, domain="region")
    domains = {record["domain"]: record for record in reply["domains"]}
    for key in ("blup", "total"):
        assert sum(d[key]["estimate"] for d in domains.values()) == pytest.approx(reply[key]["estimate"], 1e-12)
        assert_contains(domains["census"][key], {"estimate": sum(reply["units"]["observed"][:3]), "std_error": 0})
        assert domains["unseen"][key]["std_error"] > 0
    assert_contains(domains["unseen"], {"sample_size": 0, "population_size": 9})


def test_a_gap_is_spread_around_domains_at_their_bound():
    parts = reconcile(np.array([1.0, 10, 10]), 9.0, np.ones(3), np.zeros(3), np.full(3, np.inf))
    assert parts == pytest.approx([0, 4.5, 4.5])


def test_a_total_below_the_observed_count_is_moved_to_it():
    sample = {"x": [0, 0, 0, 1, 1, 1], "y": [200, 200, 200, 0, 1, 60]}
    frame = {"x": [8], "units": [100_000]}
    reply = total(sample, formula="y ~ x", family="poisson", nonsampled=frame, count="units")
    assert reply["total"]["estimate"] == reply["total"]["conf_low"] == 661
    assert "total_bounded" in warning_codes(reply)


def test_a_stratum_without_events_predicts_none_but_not_with_certainty():
    sample = SAMPLE | {"flag": SAMPLE["flag"] * (SAMPLE["g"] != "b")}
    reply = total(sample, formula="flag ~ g", family="binomial", domain="g")
    stratum = reply["domains"][1]
    assert "separation" in warning_codes(reply)
    assert stratum["blup"]["estimate"] == pytest.approx(0, abs=1e-6)
    rule_of_three = 3 * (stratum["population_size"] / stratum["sample_size"] - 1)
    assert stratum["blup"]["conf_high"] == pytest.approx(rule_of_three, 0.1)


@pytest.mark.parametrize("frame", [{"population": SAMPLE}, {"nonsampled": []}, {"nonsampled": {"x": [], "g": []}}])
@pytest.mark.parametrize("method", ["minmax", "chambers", "cantoni"])
def test_a_census_has_no_error(frame, method):
    reply = total(**RATIO, **frame, method=method, domain="g")
    assert_contains(reply["total"], {"estimate": SAMPLE["y"].sum(), "std_error": 0})


def test_chambers_tends_to_the_blup_as_c_grows():
    reply = total(**RATIO, method="chambers", c=1e6)
    assert reply["total"] == pytest.approx(reply["blup"])


def test_long_integer_ids_stay_exact():
    ids = 2**60 + np.arange(400)
    reply = total(SAMPLE | {"id": ids[:60]}, **RATIO, population=UNITS | {"id": ids}, id="id")
    assert (reply["population_size"], reply["units"]["id"]) == (400, ids[:60].tolist())


def test_a_role_names_its_column_in_either_letter_case():
    rng = np.random.default_rng(0)
    units = {"key": np.arange(200), "region": np.resize(list("abcd"), 200), "x": rng.uniform(1, 9, 200)}
    sample = {name: values[:40] for name, values in units.items()} | {"y": units["x"][:40] + rng.normal(5, 1, 40)}
    request = {"sample": sample, "population": units, "formula": "y ~ x + region", "id": "key"}
    assert call("/robust-total", cluster="Region", **request) == call("/robust-total", cluster="region", **request)


@pytest.mark.parametrize("path", ["/robust-total", "/small-area"])
def test_coefficients_under_a_log_link_have_their_ratios(path):
    sample = {"y": np.random.default_rng(0).poisson(5, 40), "area": np.arange(40) % 8}
    request = {"formula": "y ~ 1", "domain": "area", "family": "poisson"}
    [intercept] = call(path, sample=sample, nonsampled={"area": np.arange(8)}, **request)["coefficients"]
    assert intercept["ratio"] == pytest.approx(np.exp(intercept["estimate"]))
