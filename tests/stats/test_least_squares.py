from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from steadfit.stats import least_squares
from steadfit.stats.least_squares import solve, solve_refined
from steadfit.stats.linear.fit import fit_linear, solved
from steadfit.stats.matrix import Matrix


def matrix(*columns):
    values = np.column_stack([np.ones(len(columns[0])), *columns])
    centre = np.r_[0, values[:, 1:].mean(axis=0)]
    return Matrix(values - centre, np.arange(len(centre)), None, np.arange(0), centre, intercept=True)


def exact_solution(columns, y):
    """The normal equations, solved in rational arithmetic."""
    rational = np.vectorize(Fraction, otypes=[object])(np.column_stack([np.ones(len(y)), *columns, y]))
    system = rational[:, :-1].T @ rational
    for pivot in range(len(system)):
        row = system[pivot] / system[pivot, pivot]
        system -= np.outer(system[:, pivot], row)
        system[pivot] = row
    return system[:, -1].astype(float)


# The tolerance follows the condition number: about 1e2, 1e5, 1e7 and 1e9 once the columns are scaled.
@pytest.mark.parametrize(("degree", "rtol"), [(3, 1e-12), (6, 1e-10), (8, 1e-8), (10, 1e-6)])
def test_raw_polynomials_match_exact_arithmetic(degree, rtol):
    rng = np.random.default_rng(0)
    x = rng.uniform(-9, -3, 80)
    y, powers = np.sin(x) + rng.normal(0, 0.01, 80), [x**k for k in range(1, degree + 1)]
    fit = fit_linear(matrix(*powers), y)
    assert fit.qr.kept.all()
    assert_allclose(fit.x.uncentre(fit.coefficients), exact_solution(powers, y), rtol=rtol)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [20, 30_000])
def test_cholesky_and_qr_agree(n, weighted, monkeypatch):
    rng = np.random.default_rng(1)
    a, b, c, y = rng.normal(size=(4, n))
    problem = matrix(a, np.zeros(n), a + 0.05 * b, 1e6 * c), [y, -y], rng.uniform(0.1, 9, n) if weighted else None
    with monkeypatch.context() as patch:
        patch.delattr(least_squares, "_solve_by_qr")
        _, (fast, fast_residuals) = solve_refined(*problem)
    monkeypatch.setattr(least_squares, "MAX_INFLATION_FOR_CHOLESKY", 0)
    _, (slow, slow_residuals) = solve_refined(*problem)
    assert_allclose(fast.coefficients, slow.coefficients, rtol=1e-10)
    assert_allclose(fast_residuals, slow_residuals, atol=1e-12)
    assert_allclose(*(np.linalg.norm(s.qr.root, axis=1) for s in (fast, slow)), rtol=1e-10)


@pytest.mark.parametrize(
    ("shift", "gap", "kept"), [(0, 1e-9, True), (0, 1e-11, False), (1e6, 1e-6, True), (1e6, 1e-8, False)]
)
def test_a_column_is_aliased_below_a_share_of_its_norm(shift, gap, kept):
    a, b, c, y = np.random.default_rng(2).normal(size=(4, 200))
    assert solve(matrix(a, shift + a + gap * b, c), y).qr.kept.tolist() == [True, True, kept, True]


def test_columns_that_others_determine_need_no_qr(monkeypatch):
    rng = np.random.default_rng(4)
    a, b, y = rng.normal(size=(3, 500))
    x, weights = matrix(a, 2 * a, b, a - b, rng.normal(size=500)), rng.uniform(0.5, 2, 500)
    slow = least_squares._solve_by_qr(x, y, weights, None)
    monkeypatch.delattr(least_squares, "_solve_by_qr")
    fast = solve(x, y, weights)
    assert fast.qr.kept.tolist() == slow.qr.kept.tolist() == [True, True, False, True, False, True]
    assert_allclose(fast.coefficients, slow.coefficients, rtol=1e-10)
    assert_allclose(np.abs(fast.qr.triangle), np.abs(slow.qr.triangle), atol=1e-10)


@pytest.mark.parametrize("n", [10, 100_000])
@pytest.mark.parametrize("aliased", [False, True])
@pytest.mark.parametrize("gap", [1, 1e-2, 1e-5])
def test_an_exact_fit_leaves_no_residual_and_a_close_one_does(n, aliased, gap):
    a, b, noise = np.random.default_rng(3).normal(size=(3, n))
    near = a + gap * b
    x = matrix(a, near, *[2 * a] * aliased)
    assert fit_linear(x, near - a).ss_error == 0
    assert fit_linear(x, near - a + 1e-12 * noise).ss_error > 0


@pytest.mark.parametrize("n", [10, 100_000])
@pytest.mark.parametrize("gap", [1, 1e-2, 2e-3, 1e-5, 1e-8])
@pytest.mark.parametrize("seed", range(3))
def test_a_row_with_a_column_to_itself_has_leverage_one_however_ill_conditioned(n, gap, seed):
    rng = np.random.default_rng(seed)
    a, y = rng.normal(size=(2, n))
    twin = a.copy()
    twin[0] += gap * n**0.5
    hat = fit_linear(matrix(a, twin), y, rng.uniform(0.5, 2, n)).leverage()
    assert np.flatnonzero(hat == 1).tolist() == [0]


def test_leverage_one_survives_weights_that_moved_in_the_last_iteration():
    x, weights = matrix(np.arange(9) == 0), np.ones(9)
    qr = solve(x, np.arange(9.0), weights).qr
    assert solved(x, np.zeros(9), np.zeros(9), weights - 1e-9, np.zeros(x.n_columns), qr).leverage()[0] == 1
