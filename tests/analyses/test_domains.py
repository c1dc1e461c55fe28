"""Totals by domain: their effects, their errors and their cost."""

import numpy as np
import pytest

from tests.support import call, column
from tests.surveys import FAMILY_MODELS, covers, generated, split

RATIO = {"formula": "y ~ 0 + x", "variance": "x"}


def by_domain(units, n=200, **fields):
    sample, rest = split(units, n)
    return call("/robust-total", sample=sample, nonsampled=rest, domain="area", **fields)


def test_a_domain_of_zeros_loses_nearly_all_of_its_synthetic_total():
    units = generated(np.random.default_rng(0), "ratio", n_areas=10, area_sd=0.3)
    units["y"][units["area"] == 3] = 0
    units["y"] = units["y"].clip(0)
    synthetic = 10 * units["x"][units["area"] == 3].sum()
    domain = by_domain(units, **RATIO)["domains"][3]
    for part in ("blup", "total"):
        assert domain[part]["conf_low"] == 0
        assert domain[part]["estimate"] < 0.15 * synthetic


def test_domains_that_differ_by_chance_alone_keep_the_synthetic_totals():
    sample = {"x": [1, 1, 1] * 3, "y": [9, 10, 14, 10, 9, 14, 8, 11, 15], "area": list("aaabbbccc")}
    reply = call(
        "/robust-total", sample=sample, nonsampled={"x": [7, 8, 9], "area": list("abc")}, domain="area", **RATIO
    )
    wanted = np.array([33, 33, 34]) + np.array([7, 8, 9]) * 100 / 9
    assert column(column(reply["domains"], "blup"), "estimate") == pytest.approx(wanted)


@pytest.mark.parametrize("strata", ["area", "part"])
def test_a_domain_that_the_formula_holds_is_left_as_it_is(strata):
    units = generated(np.random.default_rng(1), "ratio", n_areas=4, area_sd=0.3)
    units["part"] = 2 * units["area"] + (units["x"] > 20)
    reply = by_domain(units, formula=f"y ~ 0 + x:C({strata})", variance="x")
    codes, sample = units[strata], split(units, 200)[0]
    ratios = np.bincount(codes[:200], sample["y"]) / np.bincount(codes[:200], sample["x"])
    wanted = np.bincount(units["area"], ratios[codes] * units["x"])
    assert column(column(reply["domains"], "blup"), "estimate") == pytest.approx(wanted)


def test_an_outlier_in_one_stratum_does_not_widen_the_others():
    units = generated(np.random.default_rng(2), "ratio", n_areas=3)
    model = {"formula": "y ~ 0 + x:C(area)", "variance": "x"}
    before = by_domain(units, **model)["domains"]
    units["y"][np.argmax(units["area"] == 0)] *= 100
    after = by_domain(units, **model)["domains"]
    assert after[0]["blup"]["std_error"] > 10 * before[0]["blup"]["std_error"]
    assert [d["blup"]["std_error"] for d in after[1:]] == pytest.approx([d["blup"]["std_error"] for d in before[1:]])


def test_the_domains_do_not_change_the_overall_totals():
    units = generated(np.random.default_rng(3), "ratio", area_sd=0.3)
    sample, rest = split(units, 200)
    whole = call("/robust-total", sample=sample, nonsampled=rest, **RATIO)
    reply = by_domain(units, **RATIO)
    assert [reply["blup"], reply["total"]] == [pytest.approx(whole["blup"]), pytest.approx(whole["total"])]


@pytest.mark.parametrize("area_sd", [0, 0.3])
@pytest.mark.parametrize("family", FAMILY_MODELS)
def test_intervals_cover_in_every_family_with_and_without_effects(family, area_sd):
    rng, whole, parts = np.random.default_rng(4), [], []
    for _ in range(300):
        units = generated(rng, family, area_sd=area_sd)
        reply = by_domain(units, **FAMILY_MODELS[family])
        whole.append(covers(reply["total"], units["y"].sum()))
        parts += map(covers, column(reply["domains"], "total"), np.bincount(units["area"], units["y"]))
    assert 0.93 <= np.mean(whole) <= 0.99
    assert 0.93 <= np.mean(parts) <= 0.99


def test_twenty_thousand_domains_add_up():
    units = generated(np.random.default_rng(5), "ratio", size=200_000, n_areas=20_000, area_sd=0.2)
    units["area"][-20_000:] = np.arange(20_000)
    reply = by_domain(units, 40_000, **RATIO)
    totals = column(column(reply["domains"], "total"), "estimate")
    assert (len(totals), sum(totals)) == (20_000, pytest.approx(reply["total"]["estimate"]))


@pytest.mark.parametrize("formula", ["y ~ x + C(area)", "y ~ 0 + x + z:C(area)"])
def test_errors_count_an_effect_that_the_domains_own_term_misses(formula):
    rng, covered = np.random.default_rng(6), []
    for _ in range(60):
        x, area = rng.lognormal(3, 1, 2000), rng.integers(8, size=2000)
        y = x * rng.lognormal(0, 0.3, 8)[area] * rng.gamma(20, 0.25, 2000)
        reply = by_domain({"x": x, "y": y, "area": area, "z": rng.normal(size=2000)}, formula=formula, variance="x")
        covered += map(covers, column(reply["domains"], "total"), np.bincount(area, y))
    assert np.mean(covered) >= 0.93
