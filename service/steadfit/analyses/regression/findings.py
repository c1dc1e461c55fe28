"""What a model's diagnostics say, in plain sentences, each with what to do next."""

from collections.abc import Iterator

import numpy as np

from steadfit.errors import quote_some, rows_named
from steadfit.models.fitted import Fitted
from steadfit.stats.diagnostics.influence import Influence
from steadfit.stats.diagnostics.results import Test
from steadfit.stats.glm.overdispersion import is_overdispersed
from steadfit_schemas.diagnostics import Collinearity, Finding

# Each model takes several tests, so the usual 0.05 would find fault with one sound model in five.
SIGNIFICANT = 0.01
LARGE_COOKS_DISTANCE = 0.5
LARGE_LEVERAGE = 0.5
LARGE_VIF = 10
TEST_NAMES = {
    "shapiro_wilk": "Shapiro-Wilk",
    "jarque_bera": "Jarque-Bera",
    "breusch_pagan": "Breusch-Pagan",
    "white": "White",
    "durbin_watson": "Durbin-Watson",
    "breusch_godfrey": "Breusch-Godfrey",
    "reset": "RESET",
    "bonferroni_outlier": "Bonferroni",
    "overdispersion": "Pearson",
    "excess_zeros": "Zeros",
    "hosmer_lemeshow": "Hosmer-Lemeshow",
}
# A finding's code, the tests that can raise it, what it means, and its remedy.
FROM_TESTS = (
    (
        "overdispersion",
        ("overdispersion",),
        "The response varies more than its family allows, so standard errors are too small and rows cannot be judged",
        "Look for a missing term, or use the `family` `quasipoisson`, `negative_binomial` or `quasibinomial`.",
    ),
    (
        "excess_zeros",
        ("excess_zeros",),
        "There are more zeros than the model expects",
        "Try the `family` `negative_binomial`, or model whether a count is zero apart from its size.",
    ),
    (
        "nonlinearity",
        ("reset", "hosmer_lemeshow"),
        "The response curves away from the fitted values",
        "Add a square, a log or an interaction, or see its shape with /smooth.",
    ),
    (
        "unequal_variance",
        ("breusch_pagan", "white"),
        "The residuals' spread depends on the predictors, so classical standard errors are off",
        "Fit with `covariance` HC3, give `weights`, or choose another transform or `family`.",
    ),
    (
        "autocorrelation",
        ("durbin_watson", "breusch_godfrey"),
        "Neighbouring rows have related residuals, so standard errors are off",
        "If the rows are in order of time or group, model that, or fit with `covariance` cluster.",
    ),
    (
        "non_normality",
        ("shapiro_wilk", "jarque_bera"),
        "The residuals are not normal, so prediction intervals, and tests on few rows, are unreliable",
        "Look for outliers, transform the response, or choose another `family`.",
    ),
)


def findings(
    model: Fitted, measures: Influence, tests: dict[str, Test], collinearity: list[Collinearity]
) -> Iterator[Finding]:
    """Unusual rows first, then failed assumptions, then collinearity."""
    if not is_overdispersed(model.fit):  # else rows are judged by too small a variance
        tests = tests | {"overdispersion": Test()}  # in a large sample, an excess that does no harm is significant too
        yield from _row_findings(model, measures, tests["bonferroni_outlier"])
    for code, names, meaning, remedy in FROM_TESTS:
        if failed := [
            f"{TEST_NAMES[name]} {_p(tests[name])}" for name in names if tests.get(name, Test()).p_value < SIGNIFICANT
        ]:
            yield Finding(code=code, message=f"{meaning} ({', '.join(failed)}).", remedy=remedy)
    if inflated := [term.term for term in collinearity if (term.std_error_inflation or 0.0) ** 2 > LARGE_VIF]:
        yield Finding(
            code="collinearity",
            message=f"The other terms nearly determine {quote_some(inflated)}, so those coefficients are imprecise.",
            remedy="Drop or combine terms, and centre a variable before squaring or crossing it. Predictions among "
            "the fitted rows are not harmed.",
        )


def _p(test: Test) -> str:
    return f"p = {test.p_value:.2g}" if test.p_value > 1e-16 else "p < 1e-16"


def _row_findings(model: Fitted, measures: Influence, outlier: Test) -> Iterator[Finding]:
    rows = model.data.table.row_numbers()
    if outlier.p_value < 0.05:  # already adjusted for the number of rows
        yield Finding(
            code="outlier",
            message=f"Row {rows[np.nanargmax(np.abs(measures.studentized_residual))]} (from 0) lies further from "
            f"the fit than chance explains (Bonferroni {_p(outlier)}).",
            remedy="Check it for an error. If it is real, compare with /fit/glm and `robust`.",
        )
    if (influential := measures.cooks_distance > LARGE_COOKS_DISTANCE).any():
        yield Finding(
            code="influential_rows",
            message=f"The coefficients depend heavily on {rows_named(rows[influential].tolist())}, with a "
            f"Cook's distance over {LARGE_COOKS_DISTANCE}.",
            remedy="Fit again without them, and report both fits if the conclusions change.",
        )
    if (remote := measures.high_leverage & (measures.leverage > LARGE_LEVERAGE) & ~influential).any():
        yield Finding(
            code="high_leverage",
            message=f"The predictors of {rows_named(rows[remote].tolist())} are so unusual that the fit follows the "
            "response there, whatever it is.",
            remedy="Check their values, take the log of a skewed predictor, or merge rare levels.",
        )
