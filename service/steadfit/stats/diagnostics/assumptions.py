"""Tests of a linear model's assumptions, on its weighted residuals. R: `shapiro.test`, `lmtest`, `car`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import special, stats

from steadfit.stats.arrays import Floats
from steadfit.stats.diagnostics.durbin_watson import durbin_watson
from steadfit.stats.diagnostics.influence import Influence
from steadfit.stats.inference import f_test
from steadfit.stats.linear.fit import LeastSquares, fit_linear
from steadfit.stats.matrix import Matrix

MAX_SHAPIRO_ROWS = 5000
# White's regression grows with the square of the columns. Beyond this it would dwarf every other cost.
MAX_WHITE_CELLS = 5_000_000
MAX_WHITE_COLUMNS = 500


@dataclass(frozen=True)
class Test:
    statistic: float = np.nan
    p_value: float = np.nan
    df: int | None = None
    not_applicable: str | None = None  # the reason, if there is no result


def assumption_tests(fit: LeastSquares, measures: Influence) -> dict[str, Test]:
    """Every test by name: of normality, constant variance, independence, linearity and outliers."""
    tests: dict[str, Callable[[LeastSquares], Test]] = {
        "shapiro_wilk": _shapiro_wilk,
        "jarque_bera": _jarque_bera,
        "breusch_pagan": _breusch_pagan,
        "white": _white,
        "durbin_watson": lambda fit: Test(*durbin_watson(fit)),
        "breusch_godfrey": _breusch_godfrey,
        "reset": _reset,
        "bonferroni_outlier": lambda fit: _bonferroni_outlier(fit, measures),
    }
    if fit.ss_error == 0 or fit.df_residual < 2:
        reason = "Every residual is zero." if fit.ss_error == 0 else "It needs 2 residual degrees of freedom."
        return dict.fromkeys(tests, Test(not_applicable=reason))
    return {name: test(fit) for name, test in tests.items()}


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
    return _chi_square(float(n * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24)), 2)


def _breusch_pagan(fit: LeastSquares) -> Test:
    return _variance_regression(fit, fit.x)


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
    return _chi_square(len(squares) * auxiliary.ss_regression / float(squares @ squares), auxiliary.qr.rank - 1)


def _breusch_godfrey(fit: LeastSquares) -> Test:
    lagged = np.append(0.0, fit.weighted_residuals[:-1])
    gain, df = _gain(fit, [lagged if fit.weights is None else lagged / np.sqrt(fit.weights)])
    if not df:
        return Test(not_applicable="The predictors determine the lagged residuals.")
    return _chi_square(fit.x.n_rows * gain / fit.ss_error, 1)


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


def _bonferroni_outlier(fit: LeastSquares, measures: Influence) -> Test:
    tested = measures.studentized_residual[~np.isnan(measures.studentized_residual)]
    largest = float(tested[np.abs(tested).argmax()])
    df = fit.df_residual - 1
    return Test(largest, min(1.0, 2 * len(tested) * float(special.stdtr(df, -abs(largest)))), df)


def _chi_square(statistic: float, df: int) -> Test:
    return Test(statistic, float(special.chdtrc(df, statistic)), df)
