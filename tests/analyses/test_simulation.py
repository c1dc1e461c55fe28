from itertools import combinations

import numpy as np
import pytest

from tests.support import call, column, refused, warning_codes
from tests.surveys import population, rows

UNITS = population()
RATIO = {"population": UNITS, "formula": "y ~ 0 + x", "variance": "x", "sample_size": 40, "replicates": 100, "seed": 1}


def simulate(**fields):
    return call("/simulate", **RATIO | fields)


@pytest.mark.parametrize(
    "model", [{"formula": "y ~ 0 + x", "variance": "x"}, {"formula": "y ~ log(x)", "family": "gamma", "variance": None}]
)
def test_figures_converge_on_those_of_every_possible_sample(model):
    units = rows(UNITS, slice(8))
    truth = units["y"].sum()
    replies = [
        call("/robust-total", sample=rows(units, list(chosen)), population=units, **model)
        for chosen in combinations(range(8), 5)
    ]
    blup, robust = (np.array([reply[key]["estimate"] - truth for reply in replies]) for key in ("blup", "total"))
    exact = {
        "relative_bias": 100 * robust.mean() / truth,
        "relative_efficiency": 100 * (robust @ robust) / (blup @ blup),
        "coverage": 100 * np.mean([r["total"]["conf_low"] <= truth <= r["total"]["conf_high"] for r in replies]),
    }
    reply = simulate(population=units, sample_size=5, replicates=1500, **model)
    assert reply["true_total"] == pytest.approx(truth)
    for name, value in exact.items():
        assert reply["results"][1][name] == pytest.approx(value, abs=3 * reply["results"][1][f"{name}_se"])


def test_monte_carlo_errors_match_the_spread_between_seeds():
    results = [simulate(seed=seed)["results"][1] for seed in range(40)]
    for name in ("relative_bias", "relative_efficiency"):
        assert np.std(column(results, name)) == pytest.approx(np.mean(column(results, f"{name}_se")), rel=0.3)


def test_a_drawn_seed_is_echoed_and_repeats_the_study():
    first = simulate(seed=None)
    assert simulate(seed=first["seed"]) == first
    assert simulate(seed=first["seed"] + 1)["results"] != first["results"]


def test_the_blup_comes_first_and_other_methods_do_not_change_the_samples():
    results = simulate(methods=["cantoni", "blup", "huber", "chambers", "minmax"], threshold=1e9)["results"]
    assert column(results, "method") == ["blup", "cantoni", "huber", "chambers", "minmax"]
    assert results[2]["rmse"] == results[0]["rmse"]
    assert [results[0], results[4]] == simulate()["results"]


@pytest.mark.parametrize(("outliers", "bound"), [(0, 102), (20, 80)])
def test_minmax_costs_little_on_clean_data_and_gains_with_outliers(outliers, bound):
    units = population(size=2000)
    units["y"][:outliers] *= 20
    assert simulate(population=units, sample_size=100, replicates=1500)["results"][1]["relative_efficiency"] <= bound


def test_a_stratum_drawn_whole_is_take_all():
    big = UNITS["x"] > 70
    units = UNITS | {"y": np.where(big, 1e9, UNITS["y"]), "size": np.where(big, "big", "small")}
    reply = simulate(population=units, strata="size", sample_size={"small": 40, "big": int(big.sum())})
    assert reply["results"][0]["rmse"] == pytest.approx(simulate(population=rows(UNITS, ~big))["results"][0]["rmse"])


def test_failed_replicates_are_counted_with_their_cause():
    reply = simulate(population=UNITS | {"g": np.where(np.arange(400) < 7, "rare", "common")}, formula="y ~ 0 + x:g")
    blup = reply["results"][0]
    assert 30 < blup["failed"] < 66  # a sample of 40 misses all 7 about half of the time
    assert blup["failures"] == [{"code": "not_estimable", "count": blup["failed"]}]
    assert "failed_replicates" in warning_codes(reply)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"sample_size": 401}, "400 units"),
        ({"sample_size": 2**63}, "400 units"),
        ({"sample_size": 400}, "whole population"),
        ({"sample_size": 1}, "1 coefficient"),
        ({"strata": "g"}, "a size for each"),
        ({"strata": "g", "sample_size": {"a": 5, "b": 5}}, "'c'"),
        ({"methods": ["huber"]}, "`threshold`"),
        ({"replicates": 10**9}, "`replicates`"),
        ({"formula": "log(y) ~ x"}, "log(y)"),
    ],
)
def test_refusals(fields, named):
    assert named in refused("/simulate", **RATIO | fields).detail


def test_strata_too_large_to_be_exact_are_refused():
    fields = {"population": UNITS | {"s": 1e17 + np.arange(400) % 2}, "strata": "s", "sample_size": {"1e+17": 40}}
    assert refused("/simulate", **RATIO | fields).code == "inexact_label"
