"""Tests of a model's assumptions, on its last least-squares step. R: `shapiro.test`, `lmtest`, `car`."""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from scipy import special, stats

from steadfit.stats.arrays import Floats
from steadfit.stats.diagnostics.durbin_watson import durbin_watson
from steadfit.stats.diagnostics.families import excess_zeros, hosmer_lemeshow, overdispersion
from steadfit.stats.diagnostics.influence import Influence
from steadfit.stats.diagnostics.results import Test, chi_square
from steadfit.stats.glm.fit import Fit
from steadfit.stats.glm.overdispersion import testable_rows
from steadfit.stats.inference import f_test
from steadfit.stats.linear.fit import LeastSquares, fit_linear
from steadfit.stats.matrix import Matrix

MAX_SHAPIRO_ROWS = 5000
# White's regression grows with the square of the columns. Beyond this it would dwarf every other cost.
MAX_WHITE_CELLS = 5_000_000
MAX_WHITE_COLUMNS = 500


def assumption_tests(fit: Fit, measures: Influence) -> dict[str, Test]:
    """The tests that suit the family, by name: of the distribution, the variance, independence, form and outliers."""
    step, family = fit.least_squares, fit.model.family
    normal, continuous = fit.model.is_linear, family.distribution in ("gaussian", "gamma")
    binary = family.highest == 1 and not fit.model.grouped_rows.any()
    tests: dict[str, tuple[bool, Callable[[], Test]]] = {
        "shapiro_wilk": (family.name == "gaussian", lambda: _shapiro_wilk(step)),
        "jarque_bera": (family.name == "gaussian", lambda: _jarque_bera(step)),
        "overdispersion": (bool(testable_rows(fit.model).any()), lambda: overdispersion(fit)),
        "excess_zeros": (family.name == "poisson", lambda: excess_zeros(fit)),
        "hosmer_lemeshow": (binary, lambda: hosmer_lemeshow(fit)),
        "breusch_pagan": (continuous, lambda: _variance_regression(step, step.x)),
        "white": (normal, lambda: _white(step)),
        "durbin_watson": (normal, lambda: Test(*durbin_watson(step))),
        "breusch_godfrey": (True, lambda: _breusch_godfrey(step)),
        "reset": (True, lambda: _reset(step)),
        "bonferroni_outlier": (True, lambda: _bonferroni_outlier(fit, measures)),
    }
    suitable = {name: test for name, (suits, test) in tests.items() if suits}
    if step.ss_error == 0 or fit.dispersion == 0 or fit.df_residual < 2:
        exact = step.ss_error == 0 or not fit.dispersion
        reason = "Every residual is zero." if exact else "It needs 2 residual degrees of freedom."
        return dict.fromkeys(suitable, Test(not_applicable=reason))
    return {name: test() for name, test in suitable.items()}


def _scaled_residuals(fit: LeastSquares) -> Floats:
    """On a unit scale, so that their fourth powers neither overflow nor vanish."""
    return fit.weighted_residuals / math.sqrt(fit.variance)


def _shapiro_wilk(fit: LeastSquares) -> Test:
    residuals = _scaled_residuals(fit)
    if not 3 <= len(residuals) <= MAX_SHAPIRO_ROWS or np.ptp(residuals) < 1e-10:
        return Test(not_applicable=f"It needs 3 to {MAX_SHAPIRO_ROWS} residuals that differ. See jarque_bera.")
    result = stats.shapiro(residuals)
    return Test(float(result.statistic), float(result.pvalue))


def _jarque_bera(fit: LeastSquares) -> Test:
    centred = _scaled_residuals(fit)
    centred = centred - centred.mean()
    squares = centred**2
    n, variance = len(centred), float(squares.mean())
    if variance < 1e-20:
        return Test(not_applicable="The residuals are all equal.")
    skewness, kurtosis = squares @ centred / n / variance**1.5, squares @ squares / n / variance**2
    return chi_square(float(n * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24)), 2)


def _white(fit: LeastSquares) -> Test:
    n, first = fit.x.n_rows, int(fit.x.intercept)
    count = fit.qr.rank - first
    width = count * (count + 3) // 2
    if width > MAX_WHITE_COLUMNS or n * width > MAX_WHITE_CELLS:
        return Test(not_applicable=f"It would regress {n} rows on {width} squares and products. See breusch_pagan.")
    # Whitened columns span the same quadratics, at a safe scale.
    columns = (fit.x.dot(fit.qr.root[:, first:]) * np.sqrt(n if fit.weights is None else fit.weights.sum())).T
    products = (a * b for a, b in combinations_with_replacement(columns, 2))
    return _variance_regression(fit, Matrix.plain(np.vstack([np.ones(n), *columns, *products]).T, intercept=True))


def _variance_regression(fit: LeastSquares, x: Matrix) -> Test:
    """Koenker's form: n R^2 of the squared residuals, which does not rest on their normality."""
    squares = _scaled_residuals(fit) ** 2
    squares -= squares.mean()
    auxiliary = fit_linear(x if x.intercept else x.with_columns([np.ones(len(squares))]), squares)
    if auxiliary.qr.rank < 2 or auxiliary.df_residual == 0 or np.ptp(squares) < 1e-10:
        return Test(not_applicable="It needs a predictor, residuals of unequal size, and more rows than regressors.")
    return chi_square(len(squares) * auxiliary.ss_regression / float(squares @ squares), auxiliary.qr.rank - 1)


def _breusch_godfrey(fit: LeastSquares) -> Test:
    lagged = np.append(0.0, fit.weighted_residuals[:-1])
    gain, df = _gain(fit, [lagged if fit.weights is None else lagged / np.sqrt(fit.weights)])
    if not df:
        return Test(not_applicable="The predictors determine the lagged residuals.")
    return chi_square(fit.x.n_rows * gain / fit.ss_error, 1)


def _reset(fit: LeastSquares) -> Test:
    fitted = fit.x.dot(fit.coefficients)
    fitted = (fitted - (fitted.mean() if fit.x.intercept else 0.0)) / (np.abs(fitted).max() or 1.0)
    gain, df = _gain(fit, [fitted**2, fitted**2 * fitted]) if fit.ss_regression else (0.0, 0)
    if not 0 < df < fit.df_residual:
        return Test(not_applicable="Powers of the fitted values add nothing to the model, or leave no residual.")
    left = fit.df_residual - df
    test = f_test(gain, df, max(fit.ss_error - gain, 1e-16 * fit.ss_error) / left, left)
    return Test(test.statistic, test.p_value, df)


def _gain(fit: LeastSquares, columns: list[Floats]) -> tuple[float, int]:
    """The fall in SSE from adding these columns, and the rise in rank."""
    larger = fit_linear(fit.x.with_columns(columns), fit.residuals, fit.weights)
    added = larger.effects[fit.qr.rank :]
    return float(added @ added), len(added)


def _bonferroni_outlier(fit: Fit, measures: Influence) -> Test:
    tested = measures.studentized_residual[~np.isnan(measures.studentized_residual)]
    if not len(tested):
        return Test(not_applicable="No row has a studentized residual.")
    largest = float(tested[np.abs(tested).argmax()])
    df = fit.df_residual - 1 if fit.model.family.free_dispersion else None
    return Test(largest, min(1.0, 2 * len(tested) * float(special.stdtr(df or math.inf, -abs(largest)))), df)
