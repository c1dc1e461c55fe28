"""Small areas on business data: amounts, large area variances, take-all units and direct estimates."""

import numpy as np
import pytest
from scipy import optimize, stats

from tests.support import call, column, refused, warning_codes
from tests.surveys import FAMILY_MODELS, covers, generated, rows, split

POISSON, GAMMA = FAMILY_MODELS["poisson"], FAMILY_MODELS["gamma"]


def areas(units, n=200, **fields):
    sample, rest = split(units, n)
    options = {"mse": "none"} if "seed" not in fields else {"replicates": 30}
    return call("/small-area", **{"sample": sample, "nonsampled": rest, "domain": "area"} | options | fields)


def totals(reply, part="total", key="estimate"):
    return np.array(column(column(reply["domains"], part), key))


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_an_area_without_a_sample_gets_the_mean_over_its_effect(family):
    units = generated(np.random.default_rng(0), family, area_sd=1)
    frame = {"x": [10], "area": [99]}
    reply = areas(units, nonsampled=frame, method="eblup", **FAMILY_MODELS[family])
    eta = np.dot(column(reply["coefficients"], "estimate"), [1, np.log(10)])
    assert totals(reply)[-1] == pytest.approx(np.exp(eta + reply["variance_components"]["area"] / 2))


def test_the_gamma_fit_maximises_laplaces_approximation():
    units = generated(np.random.default_rng(1), "gamma", n_areas=8, area_sd=0.5)
    reply, sample = areas(units, 120, **GAMMA), split(units, 120)[0]
    shape = 1 / reply["variance_components"]["unit"]

    def cost(parameters):
        *coefficients, variance = parameters
        ratios = sample["y"] / np.exp(np.polyval(coefficients[::-1], np.log(sample["x"])))
        total = 0.0
        for area in range(8):
            own = sample["area"] == area
            mode = optimize.brentq(lambda u, r=ratios[own]: shape * (r / np.exp(u) - 1).sum() - u / variance, -9, 9)
            scales = sample["y"][own] / ratios[own] * np.exp(mode) / shape
            total += mode**2 / variance / 2 - stats.gamma.logpdf(sample["y"][own], shape, scale=scales).sum()
            total += np.log1p(variance * shape * ratios[own].sum() / np.exp(mode)) / 2
        return total

    found = [*column(reply["coefficients"], "estimate"), reply["variance_components"]["area"]]
    assert optimize.minimize(cost, [1, 1, 0.3], method="Nelder-Mead", tol=1e-9).x == pytest.approx(found, 1e-4)
    assert shape == pytest.approx(3, rel=0.25)


@pytest.mark.parametrize("model", [POISSON, GAMMA, FAMILY_MODELS["ratio"]])
@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_the_unit_of_an_amount_changes_nothing(model, unit):
    units = generated(np.random.default_rng(2), "gamma", area_sd=0.4)
    plain, scaled = (areas(units | {"y": units["y"] * each}, seed=1, **model) for each in (1, unit))
    for key in ("estimate", "std_error", "conf_high"):
        assert totals(scaled, key=key) / unit == pytest.approx(totals(plain, key=key), 1e-3)


def test_the_dispersion_is_free_only_for_counts_that_plainly_need_it():
    rng = np.random.default_rng(3)
    units = generated(rng, "poisson", area_sd=1)
    assert areas(units, **POISSON)["variance_components"]["unit"] is None
    assert areas(units | {"y": 5 * units["y"]}, **POISSON)["variance_components"]["unit"] == pytest.approx(5, rel=0.25)


@pytest.mark.parametrize(("mean", "slope", "shape", "least", "most"), [(0.1, 1.5, 1e9, 0, 0.03), (3, 0.5, 6, 0.9, 1)])
def test_rare_events_do_not_pass_for_overdispersion_but_a_modest_excess_does(mean, slope, shape, least, most):
    rng, area, free = np.random.default_rng(0), np.arange(320) % 20, []
    for _ in range(100):
        x = rng.normal(size=len(area))
        mu = mean * np.exp(slope * x + rng.normal(0, 0.5, 20)[area]) * rng.gamma(shape, 1 / shape, len(area))
        reply = areas({"x": x, "y": rng.poisson(mu), "area": area}, 300, formula="y ~ x", family="poisson")
        free.append(reply["variance_components"]["unit"] is not None)
    assert least <= np.mean(free) <= most


@pytest.mark.parametrize(
    ("truth", "model"),
    [("gamma", POISSON), ("gamma", {"formula": "y ~ x"}), ("gamma", FAMILY_MODELS["ratio"])]
    + [(family, FAMILY_MODELS[family]) for family in ("line", "poisson", "gamma", "binomial")],
)
def test_intervals_cover_whether_or_not_the_family_gives_the_right_variance(truth, model):
    rng, covered = np.random.default_rng(4), []
    for seed in range(30):
        units = generated(rng, truth, size=1500, area_sd=0.4)
        reply = areas(units, seed=seed, **model)
        covered += map(covers, column(reply["domains"], "total"), np.bincount(units["area"], units["y"]))
    assert (0.93 if model == FAMILY_MODELS[truth] else 0.9) <= np.mean(covered) <= 0.99


def test_errors_grow_with_the_size_of_an_areas_units():
    rng = np.random.default_rng(5)
    area = np.arange(1000) % 20
    x = rng.uniform(1, 2, 1000) * np.where(area < 10, 1, 10)
    errors = totals(
        areas({"x": x, "area": area, "y": x * rng.normal(5, 1, 1000)}, seed=1, formula="y ~ x"), key="std_error"
    )
    assert errors[10:].mean() > 2 * errors[:10].mean()


@pytest.mark.parametrize("model", [POISSON, GAMMA, FAMILY_MODELS["ratio"]])
def test_take_all_units_count_for_themselves(model):
    units = generated(np.random.default_rng(6), "gamma", area_sd=0.4) | {"sure": np.zeros(3000, bool)}
    giant = {"x": [900.0], "y": [4e6], "area": [2], "sure": [True]}
    with_giant = {name: np.append(giant[name], units[name]) for name in units}
    without, reply = areas(units, **model), areas(with_giant, 201, take_all="sure", **model)
    assert totals(reply) == pytest.approx(totals(without) + 4e6 * (np.arange(20) == 2))
    assert totals(reply, "direct") == pytest.approx(totals(without, "direct") + 4e6 * (np.arange(20) == 2))
    assert reply["domains"][2]["sample_size"] == without["domains"][2]["sample_size"] + 1
    sources = [column(column(column(r["domains"], "conditional_bias"), "max_unit"), "row") for r in (without, reply)]
    assert [row + 1 for row in sources[0]] == sources[1]
    assert "suspect_take_all" in warning_codes(reply)


def test_the_direct_estimate_and_the_overall_total_stand_beside_the_areas():
    units = generated(np.random.default_rng(7), "line", area_sd=0.4)
    units["area"][:200] = np.maximum(units["area"][:200], 2)
    units["area"][0] = 1
    reply = areas(units, seed=1, formula="y ~ x")
    none, one, many = column(reply["domains"][:3], "direct")
    own, size = units["y"][:200][units["area"][:200] == 2], (units["area"] == 2).sum()
    error = size * own.std(ddof=1) * np.sqrt(1 / len(own) - 1 / size)
    assert (none, one["std_error"]) == (None, None)
    assert [many["estimate"], many["std_error"]] == pytest.approx([size * own.mean(), error])
    assert reply["total"]["estimate"] == pytest.approx(totals(reply).sum())
    assert totals(reply, key="std_error").max() < reply["total"]["std_error"] < totals(reply, key="std_error").sum()


def test_a_linear_model_of_a_yes_or_no_response_gives_no_share_above_one():
    units = generated(np.random.default_rng(8), "binomial", effects=np.linspace(0, 2, 20))
    assert totals(areas(units, seed=1, formula="y ~ x", method="eblup"), "mean", "conf_high").max() == 1


def test_a_dot_leaves_out_the_domain():
    assert areas(generated(np.random.default_rng(9), "line"), formula="y ~ .")["formula"] == "y ~ x"


def test_amounts_need_two_units_in_an_area():
    units = generated(np.random.default_rng(10), "gamma") | {"area": np.arange(3000) % 20}
    fields = {"sample": rows(units, slice(20)), "population": units, "domain": "area"}
    assert refused("/small-area", **fields, **POISSON).code == "too_few_areas"


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_sample_without_events_is_not_certain_of_none(family):
    units = generated(np.random.default_rng(11), "line") | {"y": np.zeros(3000)}
    found = areas(units, seed=1, formula="y ~ 1", family=family)["total"]
    rule_of_three = 3 * 2800 / 200
    assert [found["conf_low"], found["conf_high"]] == pytest.approx([0, rule_of_three], rel=0.15, abs=1e-6)
