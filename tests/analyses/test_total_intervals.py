"""Totals on the samples that real surveys have: bent means, giants, unequal rates, clusters and slips."""

import numpy as np
import orjson
import pytest

from tests.support import call, column, encode, refused, run, warning_codes
from tests.surveys import FAMILY_MODELS, covers, generated, rows, split, totals_by

RATIO = {"formula": "y ~ 0 + x", "variance": "x"}


def firms(rng, power=1.0, size=2000):
    """Skewed sizes, errors in proportion to them, and a mean that is this power of size."""
    x = rng.lognormal(3, 1.2, size)
    return {"x": x, "y": x**power * rng.lognormal(0, 0.2, size), "g": np.full(size, "all")}


def total(units, chosen, totals=False, **fields):
    frame = {"population_totals": totals_by(units, "g"), "count": "units"} if totals else {"population": units}
    return {"sample": rows(units, chosen), **frame, **fields}


def by_size(rng, units, sizes=(40, 40, 40)):
    """Equal samples from classes that hold 80, 16 and 4% of the units, which become the strata `h`."""
    units["h"] = np.array(list("SML"))[np.quantile(units["x"], [0.8, 0.96]).searchsorted(units["x"])]
    return np.concatenate(
        [rng.choice(np.flatnonzero(units["h"] == h), n, False) for h, n in zip("SML", sizes, strict=True)]
    )


@pytest.mark.parametrize("totals", [False, True])
@pytest.mark.parametrize("power", [0.75, 1.25])
def test_the_interval_holds_when_the_mean_bends_with_size(power, totals):
    rng, covered, usual = np.random.default_rng(0), [], []
    units = firms(rng, power)
    for _ in range(200):
        found = call("/robust-total", **total(units, rng.choice(2000, 80, False), totals, **RATIO))["blup"]
        covered.append(covers(found, units["y"].sum()))
        usual.append(abs(found["estimate"] - units["y"].sum()) < 2 * found["std_error"])
    assert np.mean(covered) >= 0.93 > np.mean(usual)


def test_a_giant_beyond_the_sample_widens_the_interval_most_upward():
    sample, rest = split(firms(np.random.default_rng(1)), 80)
    giant = 50 * sample["x"].max()
    many, one = ({"x": np.append(rest["x"], extra)} for extra in (np.full(1000, giant / 1000), giant))
    near, far = (call("/robust-total", sample=sample, nonsampled=frame, **RATIO)["total"] for frame in (many, one))
    assert [far["estimate"], far["std_error"]] == pytest.approx([near["estimate"], near["std_error"]])
    up, down = far["conf_high"] - far["estimate"], far["estimate"] - far["conf_low"]
    assert up > 1.5 * down > 3 * (near["estimate"] - near["conf_low"])


@pytest.mark.parametrize("totals", [False, True])
@pytest.mark.parametrize("with_take_all", [False, True])
def test_a_sample_by_size_that_contradicts_a_pooled_ratio_is_refused(with_take_all, totals):
    rng = np.random.default_rng(2)
    units = firms(rng, 0.6)
    chosen = np.union1d(by_size(rng, units), units["x"].argmax())
    units["sure"] = with_take_all & (units["x"] == units["x"].max())
    refusal = refused("/robust-total", **total(units, chosen, totals, take_all="sure", **RATIO))
    assert refusal.code == "model_contradicted"
    assert "too low" in refusal.detail
    assert "x:stratum" in refusal.detail
    reply = call("/robust-total", **total(units, chosen, take_all="sure", formula="y ~ 0 + x:h", variance="x"))
    assert covers(reply["total"], units["y"].sum())


def test_a_sample_by_size_that_fits_its_model_is_only_warned_of_whatever_is_take_all():
    rng = np.random.default_rng(3)
    units = firms(rng)
    chosen = np.union1d(by_size(rng, units), units["x"].argmax())
    units["sure"] = units["x"] == units["x"].max()
    assert "informative_sampling" in warning_codes(
        call("/robust-total", **total(units, chosen, take_all="sure", **RATIO))
    )


@pytest.mark.parametrize("family", FAMILY_MODELS)
def test_strata_that_are_given_only_as_domains_are_refused(family):
    units = generated(np.random.default_rng(4), family, n_areas=2, effects=np.array([-0.6, 0.6]))
    chosen = np.concatenate([np.flatnonzero(units["area"] == area)[:n] for area, n in enumerate((60, 400))])
    refusal = refused("/robust-total", **total(units, chosen, domain="area", **FAMILY_MODELS[family]))
    assert (refusal.code, "too high" in refusal.detail, "`domain`" in refusal.detail) == (
        "model_contradicted",
        True,
        True,
    )


def test_a_simulation_counts_the_samples_that_would_be_refused():
    rng = np.random.default_rng(2)
    units = firms(rng, 0.6)
    by_size(rng, units)
    sizes = dict.fromkeys("SML", 40)
    reply = call("/simulate", population=units, strata="h", sample_size=sizes, replicates=20, seed=1, **RATIO)
    assert reply["results"][1]["failures"] == [{"code": "model_contradicted", "count": 20}]


@pytest.mark.parametrize(
    ("y", "ends"),
    [([0, 0, 0, 0, 0, 90], (90, None)), ([1, 1, 1, 1, 0, 1], (None, 105)), ([0, 0, 0, 0, -1, 90], (None, None))],
)
def test_bounds_follow_the_responses_whatever_the_family(y, ends):
    reply = call("/robust-total", sample={"y": y}, nonsampled={"n": [100]}, count="n", formula="y ~ 1")
    for part in ("blup", "total"):
        low, high = reply[part]["conf_low"], reply[part]["conf_high"]
        assert (low if ends[0] else None, high if ends[1] else None) == ends
        assert (low < sum(y)) == (min(y) < 0)


def test_a_negative_prediction_of_a_positive_variable_counts_as_zero():
    reply = call(
        "/robust-total", sample={"x": [3, 4, 5, 6], "y": [1, 5, 8, 14]}, nonsampled={"x": [0]}, formula="y ~ x"
    )
    assert (reply["blup"]["estimate"], reply["total"]["estimate"], reply["total"]["conf_low"]) == (28, 28, 28)
    assert {"negative_prediction", "total_bounded"} <= warning_codes(reply)


def test_intervals_of_a_cluster_sample_cover():
    rng, covered = np.random.default_rng(5), {"school": [], None: []}
    school, x = np.arange(4000) // 20, rng.gamma(4, 5, 4000)
    units = {"school": school, "x": x, "y": 50 + 2 * x + rng.normal(0, 8, 200)[school] + rng.normal(0, 8, 4000)}
    for _ in range(300):
        chosen = np.isin(school, rng.choice(200, 15, False))
        for cluster, found in covered.items():
            reply = call("/robust-total", **total(units, chosen, formula="y ~ x", cluster=cluster))
            found.append(covers(reply["total"], units["y"].sum()))
    assert 0.99 >= np.mean(covered["school"]) >= 0.93 > 0.6 > np.mean(covered[None])


def test_clusters_of_one_unit_change_nothing_and_one_cluster_is_refused():
    units = firms(np.random.default_rng(6)) | {"id": np.arange(2000)}
    fields = total(units, slice(80), **RATIO)
    assert call("/robust-total", **fields, cluster="id")["total"] == pytest.approx(
        call("/robust-total", **fields)["total"]
    )
    assert refused("/robust-total", **fields, cluster="g").code == "single_level"


def test_the_robust_standard_error_gains_what_the_robust_total_does():
    rng, estimated, true = np.random.default_rng(7), [], []

    def ratio(replies, key, less=0.0):
        robust, plain = (np.array(column(column(replies, part), key)) - less for part in ("total", "blup"))
        return (robust @ robust) / (plain @ plain)

    for spread in (0.2, 0.5, 1.0):
        units = firms(rng)
        units["y"] = units["x"] * rng.lognormal(0, spread, 2000)
        replies = [call("/robust-total", **total(units, rng.choice(2000, 80, False), **RATIO)) for _ in range(400)]
        estimated.append(ratio(replies, "std_error"))
        true.append(ratio(replies, "estimate", units["y"].sum()))
    assert np.mean(estimated) == pytest.approx(np.mean(true), abs=0.1)
    assert max(estimated) < 1


def test_the_editing_list_holds_every_treated_unit():
    reply = call("/robust-total", **total(firms(np.random.default_rng(8)), slice(800), method="cantoni", **RATIO))
    treated = np.flatnonzero(reply["units"]["treated"]).tolist()
    assert len(treated) > 100
    assert sorted(unit["row"] for unit in reply["influential"] if unit["treated"]) == treated


@pytest.mark.parametrize("slip", [1, 1000, 0.001])
@pytest.mark.parametrize("model", [RATIO, RATIO | {"formula": "y ~ 0 + x:h"}, FAMILY_MODELS["gamma"]])
def test_a_slip_in_a_take_all_unit_heads_the_editing_list(model, slip):
    units = firms(np.random.default_rng(9))
    units = rows(units, np.argsort(units["x"] < np.quantile(units["x"], 0.995), kind="stable"))
    units["sure"] = np.arange(2000) < 10
    units["h"] = np.where(units["sure"], "giant", np.where(units["x"] > 30, "large", "small"))
    units["y"][4] *= slip
    reply = call("/robust-total", **total(units, slice(120), take_all="sure", **model))
    suspects = [unit for unit in reply["influential"] if unit["take_all"]]
    assert column(suspects, "row") == ([] if slip == 1 else [4])
    assert ("suspect_take_all" in warning_codes(reply)) == (slip != 1)
    assert reply["influential"][: len(suspects)] == suspects
    assert column(suspects, "fitted") == pytest.approx([units["x"][4]] * len(suspects), rel=0.2)


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ x", "method": "chambers"},
        {"formula": "y ~ x", "method": "cantoni"},
        {"formula": "y ~ log(x)", "family": "poisson", "method": "cantoni"},
    ],
)
def test_robust_fits_do_not_discard_a_mostly_zero_variable(options):
    rng = np.random.default_rng(10)
    units = firms(rng)
    units["y"] = 100 * rng.exponential(size=2000) * (rng.random(2000) < 0.35) + rng.uniform(0, 0.1, 2000).round(1)
    refusal = refused("/robust-total", **total(units, slice(200), **options))
    assert (refusal.code, "`minmax`" in refusal.detail) == ("too_skewed", True)


def test_robust_fits_still_discard_a_gross_error():
    units = firms(np.random.default_rng(11))
    truth = units["y"].sum()
    units["y"][0] *= 1000
    reply = call("/robust-total", **total(units, slice(200), method="chambers", **RATIO))
    assert reply["total"]["estimate"] - units["y"][0] == pytest.approx(truth, rel=0.1)
    assert "large_adjustment" in warning_codes(reply)


@pytest.mark.parametrize("unit", [1e2, 1e5, 1e9])
def test_the_robust_poisson_fit_solves_its_equations_on_large_amounts(unit):
    sample, rest = split(firms(np.random.default_rng(12)), 100)
    sample["y"] *= unit
    fields = {"formula": "y ~ log(x)", "family": "poisson", "method": "cantoni"}
    reply = call("/robust-total", sample=sample, nonsampled=rest, **fields)
    x = np.column_stack([np.ones(100), np.log(sample["x"])])
    spread = np.exp(x @ column(reply["coefficients"], "estimate") / 2)
    psi = ((sample["y"] - spread**2) / spread).clip(-1.345, 1.345)
    assert reply["convergence"]["iterations"] < 40
    # E psi is of the order of 1 / spread, and the fit's last digit moves a residual by 1e-10 spread.
    assert np.abs((psi * spread) @ x / (spread @ x)).max() < 1 / spread.mean() + 1e-10 * spread.max()


def test_a_robust_fit_that_runs_away_is_refused():
    sample = {"x": [7.7e-40, 5e-40], "y": [6.0, -1.4]}
    fields = {"formula": "y ~ 0 + x", "link": "inverse", "method": "cantoni", "c": 0.01}
    assert refused("/robust-total", sample=sample, nonsampled={"x": [5e-40]}, **fields).code == "not_converged"


@pytest.mark.parametrize("share", [0.1, 1])
def test_the_robust_poisson_total_is_near_the_blup_or_refused(share):
    """On mostly zeros the fit can run away, and on tiny amounts it corrects for a skewness that they lack."""
    outcomes = set()
    for seed in range(30):
        rng = np.random.default_rng(seed)
        units = firms(rng)
        units["y"] *= (rng.random(2000) < share) * (1e-4 if share == 1 else 5)
        fields = total(units, slice(140), formula="y ~ log(x)", family="poisson", method="cantoni")
        outcome = run("/robust-total", encode(fields))
        outcomes.add(outcome.refusal.code if outcome.refusal else "answered")
        if not outcome.refusal:
            reply = orjson.loads(outcome.payload)
            assert reply["total"]["estimate"] < 2.5 * reply["blup"]["estimate"]
    assert {"too_skewed"} <= outcomes <= {"too_skewed", "not_converged", "answered"}


def test_a_stratum_with_one_cluster_is_refused_unless_the_formula_holds_the_clusters():
    units = firms(np.random.default_rng(13)) | {"c": np.arange(2000) // 20, "h": np.arange(2000) // 200}
    fields = total(units, units["c"] % 10 == 0, formula="y ~ 0 + x:C(h)", variance="x")
    assert refused("/robust-total", **fields, cluster="c").code == "lonely_cluster"
    assert call("/robust-total", **fields, cluster="h")["total"] == call("/robust-total", **fields)["total"]


def test_a_take_all_unit_may_be_zero_under_the_gamma_family():
    units = firms(np.random.default_rng(14)) | {"sure": np.arange(2000) == 0}
    fields = total(units, slice(80), **FAMILY_MODELS["gamma"], take_all="sure")
    before, lost = call("/robust-total", **fields)["total"]["estimate"], units["y"][0]
    units["y"][0] = 0
    assert call("/robust-total", **fields)["total"]["estimate"] == pytest.approx(before - lost)
    assert refused("/robust-total", **fields | {"take_all": None}).code == "invalid_response"
