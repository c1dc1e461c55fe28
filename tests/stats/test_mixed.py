import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from steadfit.errors import Refusal
from steadfit.stats.glm.families import FAMILIES
from steadfit.stats.glm.links import LINKS
from steadfit.stats.mixed import sinha_rao
from steadfit.stats.mixed.areas import by_area
from steadfit.stats.mixed.influence import InfluenceMatrix, excess, extremes, linearise
from steadfit.stats.mixed.nested_error import design_of, fit_nested_error

N_AREAS = 7


def layout(rng, n=40, weighted=False):
    """The last area has no sample."""
    roots = rng.lognormal(size=(n, 1)) if weighted else np.ones((n, 1))
    x = np.linalg.qr(roots * np.column_stack([np.ones(n), rng.normal(size=n)]))[0] / roots
    return by_area(x, np.sort(rng.integers(N_AREAS - 1, size=n)), N_AREAS, roots.ravel() ** 2)


def dense(matrix):
    return matrix.loadings @ matrix.vectors.T + matrix.own * (np.arange(N_AREAS)[:, None] == matrix.owners)


@pytest.mark.parametrize("name", ["binomial", "poisson"])
def test_influence_under_a_glmm_matches_finite_differences(name):
    rng, family, variance = np.random.default_rng(0), FAMILIES[name], 0.6
    mean, areas = LINKS[family.canonical_link].mean, layout(rng)
    sample = np.column_stack([areas.x, np.eye(N_AREAS)[areas.codes]])
    members = np.eye(N_AREAS)[np.arange(70) % N_AREAS]
    frame = np.column_stack([areas.x[rng.integers(40, size=70)], members])
    penalty = np.append([0, 0], np.full(N_AREAS, 1 / variance))

    def fitted(y):
        """The joint mode of coefficients and effects, with the area variance held fixed."""
        return optimize.fsolve(lambda t: (y - mean(sample @ t)) @ sample - penalty * t, np.zeros(9), xtol=1e-12)

    def totals(parameters):
        return mean(frame @ parameters) @ members

    def derivative(function, size):
        return np.column_stack([function(step) - function(-step) for step in 1e-4 * np.eye(size)]) / 2e-4

    y = (rng.random(40) < 0.5) * 1.0
    mode = fitted(y)
    slopes = members.T * family.variance(mean(frame @ mode))
    units, effects = linearise(
        areas, family.variance(mean(sample @ mode)), variance, slopes @ frame[:, :2], slopes.sum(axis=1)
    )

    def error_when_effects_move(step):
        moved = mode + np.append([0, 0], step)
        return totals(fitted(y + mean(sample @ moved) - mean(sample @ mode))) - totals(moved)

    assert dense(units) == pytest.approx(derivative(lambda step: totals(fitted(y + step)), 40), abs=1e-6)
    assert dense(effects) == pytest.approx(derivative(error_when_effects_move, N_AREAS), abs=1e-6)


@given(st.integers(0, 2**32), st.sampled_from([0.0, 1.0, 30.0]))
def test_scans_that_stop_early_agree_with_the_whole_matrix(seed, own_scale):
    rng = np.random.default_rng(seed)
    own = own_scale * rng.normal(size=40)
    matrix = InfluenceMatrix(rng.normal(size=(N_AREAS, 3)), rng.standard_t(2, (40, 3)), own, layout(rng).codes)
    whole, found, bounds = dense(matrix), extremes(matrix), rng.exponential(3, N_AREAS)
    assert [found.low_unit.tolist(), found.high_unit.tolist()] == [whole.argmin(1).tolist(), whole.argmax(1).tolist()]
    assert found.high == pytest.approx(whole.max(1))
    assert excess(matrix, bounds) == pytest.approx((whole - whole.clip(-bounds[:, None], bounds[:, None])).sum(1))


@given(st.integers(0, 2**32), st.sampled_from([0.0, 1.0, 300.0]), st.booleans())
def test_the_linear_fit_is_the_likelihoods_highest_point(seed, spread, reml):
    rng = np.random.default_rng(seed)
    areas = layout(rng)
    y = spread * rng.normal(size=N_AREAS)[areas.codes] + rng.normal(size=40)

    def deviance(ratio):
        lower = np.linalg.cholesky(np.eye(40) + ratio * (areas.codes[:, None] == areas.codes))
        upper = np.abs(np.linalg.qr(np.linalg.solve(lower, np.column_stack([areas.x, y])))[1].diagonal())
        return np.log(lower.diagonal()).sum() + (40 - 2 * reml) * np.log(upper[2]) + reml * np.log(upper[:2]).sum()

    fit = fit_nested_error(design_of(areas), y, reml=reml)
    ratio = fit.area_variance / fit.dispersion
    rivals = [0, ratio * 0.99, ratio * 1.01, *np.logspace(-3, 7, 20)]
    assert deviance(ratio) <= min(map(deviance, rivals)) + 1e-7


@pytest.mark.parametrize("weighted", [False, True])
def test_the_robust_fit_tends_to_maximum_likelihood_as_c_grows(weighted):
    rng = np.random.default_rng(1)
    design = design_of(layout(rng, weighted=weighted))
    y = 2 * rng.normal(size=N_AREAS)[design.areas.codes] + rng.standard_t(3, 40)
    wanted = fit_nested_error(design, y, reml=False)
    robust = sinha_rao.fit_sinha_rao(design, y, fit_nested_error(design, y, reml=True), c=1e3)
    for part in ("coefficients", "covariance", "area_variance", "dispersion", "effects"):
        assert getattr(robust, part) == pytest.approx(getattr(wanted, part), 1e-7)


def test_a_fit_that_does_not_converge_gives_no_estimates():
    rng = np.random.default_rng(1)
    design, y = design_of(layout(rng)), rng.normal(size=40)
    with pytest.raises(Refusal, match="did not converge"):
        sinha_rao.fit_sinha_rao(design, y, fit_nested_error(design, y, reml=True), max_iterations=2)
