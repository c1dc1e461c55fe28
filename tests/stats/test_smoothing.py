"""The smoothers against their definitions, written with dense matrices or a hundred digits."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline, make_smoothing_spline

from steadfit.stats.smoothing.gauss_transform import EXACT, gauss_sums
from steadfit.stats.smoothing.kernel import choose_bandwidth, fit_kernel, leave_one_out
from steadfit.stats.smoothing.scatter import arrange
from steadfit.stats.smoothing.search import Trial, search
from steadfit.stats.smoothing.spline import choose_lambda, fit_spline


def wave(n, seed=0, decimals=15):
    rng = np.random.default_rng(seed)
    x, weights = np.sort(rng.uniform(0, 10, n)).round(decimals), rng.uniform(1, 6, n)
    return x, np.sin(x) + rng.normal(0, 0.5, n) / np.sqrt(weights), weights


def dense_spline(x, weights, smoothing):
    """The knots, the posterior covariance of the curve at them, and the hat matrix."""
    knots = np.unique(x)
    # Two-point Gauss quadrature is exact for a product of second derivatives.
    gaps = np.diff(knots)
    nodes = (knots[:-1] + gaps / 2 + np.outer([-1, 1], gaps) / np.sqrt(12)).ravel()
    curvature = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(nodes, 2)
    penalty = curvature.T * np.tile(gaps / 2, 2) @ curvature
    rows = (x[:, None] == knots).astype(float)
    covariance = np.linalg.inv(rows.T * weights @ rows + len(x) * smoothing * penalty)
    return knots, covariance, rows @ covariance @ rows.T * weights


def precise_spline(x, y, smoothing):
    """The fitted values from Reinsch's pentadiagonal equations, solved with 100 digits."""
    with localcontext(prec=100):
        x, y = (np.array([Decimal(value) for value in column]) for column in (x, y))
        alpha, gaps, m = Decimal(smoothing) * len(x), np.diff(x), len(x) - 2
        a, c = 1 / gaps[:-1], 1 / gaps[1:]
        b = -a - c
        diagonal = [*((gaps[:-1] + gaps[1:]) / 3 + alpha * (a * a + b * b + c * c)), 0, 0]
        first = [*(gaps[1:-1] / 6 + alpha * (b[:-1] * a[1:] + c[:-1] * b[1:])), 0, 0]
        second = [*(alpha * c[:-2] * a[2:]), 0, 0]
        right = [*np.diff(np.diff(y) / gaps), 0, 0]
        for i in range(m):
            near, far = first[i] / diagonal[i], second[i] / diagonal[i]
            diagonal[i + 1] -= near * first[i]
            first[i + 1] -= near * second[i]
            diagonal[i + 2] -= far * second[i]
            right[i + 1] -= near * right[i]
            right[i + 2] -= far * right[i]
        for i in reversed(range(m)):
            right[i] = (right[i] - first[i] * right[i + 1] - second[i] * right[i + 2]) / diagonal[i]
        third_derivative = np.diff([0, *right[:m], 0]) / gaps
        return (y - alpha * np.diff([0, *third_derivative, 0])).astype(float)


def dense_kernel(x, weights, at, bandwidth, leave_out=False):
    exponents = ((at[:, None] - x) / bandwidth) ** 2 / 2
    if leave_out:
        np.fill_diagonal(exponents, np.inf)
    kernel = weights * np.exp(exponents.min(axis=1, keepdims=True) - exponents)
    return kernel / kernel.sum(axis=1, keepdims=True)


def dense_leave_one_out(x, y, weights, bandwidth):
    return np.average((y - dense_kernel(x, weights, x, bandwidth, leave_out=True) @ y) ** 2, weights=weights)


@pytest.mark.parametrize("smoothing", [1e-6, 0.01, 10])
def test_spline_with_ties_and_weights_matches_dense_matrices(smoothing):
    x, y, weights = wave(60, decimals=1)
    knots, covariance, hat = dense_spline(x, weights, smoothing)
    curve = fit_spline(arrange(x, y, weights), smoothing, x)
    variance = weights @ (y - hat @ y) ** 2 / (60 - hat.trace())
    assert_allclose(curve.fitted, hat @ y, atol=1e-8)
    assert_allclose([curve.effective_df, curve.sigma**2], [hat.trace(), variance], rtol=1e-8)
    assert_allclose(curve.std_error**2, variance * covariance.diagonal()[np.searchsorted(knots, x)], rtol=1e-8)


def test_spline_matches_scipy_between_knots_and_is_straight_beyond():
    x, y, weights = wave(40)
    scatter, expected = arrange(x, y, weights), make_smoothing_spline(x, y, weights, lam=40 * 0.02)
    inside, ends, steps = np.linspace(x[0], x[-1], 77), x[[0, -1]], np.array([-3.0, 5.0])
    assert_allclose(fit_spline(scatter, 0.02, inside).fitted, expected(inside), atol=1e-8)
    beyond = expected(ends) + steps * expected(ends, 1)
    assert_allclose(fit_spline(scatter, 0.02, ends + steps).fitted, beyond, atol=1e-8)


@pytest.mark.parametrize("smoothing", [1e-30, 1e-12, 1e-3, 1e6, 1e30])
@pytest.mark.parametrize("huge_gap", [0, 1e9])
def test_spline_keeps_its_digits_on_gaps_of_every_size(smoothing, huge_gap):
    rng = np.random.default_rng(1)
    x = np.cumsum(10 ** rng.uniform(-14, -1, 1000))
    x[-1] += huge_gap
    y = np.sin(x) + rng.normal(size=1000)
    assert_allclose(fit_spline(arrange(x, y, None), smoothing, x).fitted, precise_spline(x, y, smoothing), atol=1e-11)


@pytest.mark.parametrize("seed", range(4))
def test_chosen_smoothing_is_no_worse_than_any_on_a_fine_grid(seed):
    x, y, weights = wave(80, seed, decimals=1)
    y += 0.3 * np.sin(8 * x)  # a second scale gives a second dip
    scatter = arrange(x, y, weights)

    def gcv(smoothing):
        hat = dense_spline(x, weights, smoothing)[2]
        return weights @ (y - hat @ y) ** 2 / (80 - hat.trace()) ** 2

    assert gcv(choose_lambda(scatter).smoothing) <= min(map(gcv, np.logspace(-7, 2, 90))) * (1 + 1e-6)
    best = min(dense_leave_one_out(x, y, weights, bandwidth) for bandwidth in np.logspace(-1.4, 1, 90))
    assert dense_leave_one_out(x, y, weights, choose_bandwidth(scatter).smoothing) <= best * (1 + 1e-6)


def test_search_finds_the_deeper_dip_though_the_scan_ranks_it_second():
    def attempt(smoothing):
        decades = -np.log10(smoothing)
        return Trial(min(1 + (decades - 2) ** 2, 0.99 + (decades - 6.15) ** 2), effective_df=decades)

    choice = search(arrange(*wave(10)), attempt, smoothest=1.0, ratio=10)
    assert (np.log10(choice.smoothing), choice.bound) == (pytest.approx(-6.15, abs=1e-3), None)


@pytest.mark.parametrize("bandwidth", [0.01, 0.124, 0.5, 30])
def test_kernel_matches_dense_matrices(bandwidth):
    x, y, weights = wave(300, decimals=2)
    at = np.concatenate([x[::-7] + bandwidth, [x[0] - 4.99 * bandwidth, x[-1] + 4.99 * bandwidth]])
    hat, rows = dense_kernel(x, weights, x, bandwidth), dense_kernel(x, weights, at, bandwidth)
    df_residual = weights @ (np.eye(300) - hat) ** 2 @ (1 / weights)
    variance = weights @ (y - hat @ y) ** 2 / df_residual
    curve = fit_kernel(arrange(x, y, weights), bandwidth, at)
    assert_allclose(curve.fitted, rows @ y, atol=1e-10)
    assert_allclose([curve.effective_df, curve.df_residual], [hat.trace(), df_residual], rtol=1e-10)
    assert_allclose(curve.std_error**2, variance * rows**2 @ (1 / weights), rtol=1e-9)


@pytest.mark.parametrize("bandwidth", [1e-4, 0.004, 0.03, 0.25, 4])
def test_quick_sums_barely_move_the_leave_one_out_score(bandwidth):
    x, y, weights = wave(400, decimals=3)
    score = leave_one_out(arrange(x, y, weights), bandwidth).score
    assert score == pytest.approx(dense_leave_one_out(x, y, weights, bandwidth), rel=1e-6)


def test_gauss_sums_span_blocks():
    x, _, weights = wave(40_000)
    (sums,) = gauss_sums(x, weights[None], x, 0.07, EXACT)
    assert_allclose(sums[::1000], np.exp(-(((x[::1000, None] - x) / 0.07) ** 2) / 2) @ weights, rtol=1e-12)


def test_spline_bands_cover_the_curve_on_average():
    at, covered = np.linspace(0.5, 9.5, 30), []
    for seed in range(100):
        scatter = arrange(*wave(200, seed))
        curve = fit_spline(scatter, choose_lambda(scatter).smoothing, at)
        covered.append(np.abs(curve.fitted - np.sin(at)) < 1.97 * curve.std_error)
    assert 0.93 < np.mean(covered) < 0.985


def test_kernel_bands_cover_the_curve_where_bias_is_small():
    at, covered = np.linspace(0.5, 9.5, 30), []
    for seed in range(60):
        curve = fit_kernel(arrange(*wave(500, seed)), 0.1, at)
        covered.append(np.abs(curve.fitted - np.sin(at)) < 1.97 * curve.std_error)
    assert 0.92 < np.mean(covered) < 0.97
