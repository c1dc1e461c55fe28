"""Tests between nested models of any kind. R: `anova`, `car::Anova`, `lmtest::waldtest`.

They compare refitted deviances where that is valid. Otherwise they are Wald's, which for least squares is the same.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steadfit.stats.glm import deviance
from steadfit.stats.glm.fit import Fit
from steadfit.stats.inference import FTest
from steadfit.stats.linear import anova
from steadfit.stats.linear.anova import NESTED_SHARE, TermTest
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.fit import fit_linear

Margins = Sequence[frozenset[int]]  # for each term, the terms that it contains


def by_deviance(fit: Fit, covariance: Covariance) -> bool:
    """Whether it is a GLM's likelihood that is trusted, as it is not by a robust fit or under a sandwich."""
    return not fit.model.is_linear and fit.c is None and covariance.sandwich is None


def sequential_tests(fit: Fit, covariance: Covariance, spans: Sequence[range]) -> list[TermTest]:
    """Type 1: each term after those before it."""
    if by_deviance(fit, covariance):
        return deviance.sequential(fit, spans)
    return anova.sequential(fit.least_squares, spans)


def hierarchical_tests(fit: Fit, covariance: Covariance, spans: Sequence[range], margins: Margins) -> list[TermTest]:
    """Type 2: each term after all that do not contain it."""
    if by_deviance(fit, covariance):
        return deviance.hierarchical(fit, spans, margins)
    return anova.hierarchical(fit.least_squares, spans, margins, covariance)


def void_at_empty_cells(tests: Sequence[TermTest], spans: Sequence[range], margins: Margins) -> list[TermTest]:
    """Type 3 tests a margin's means over all cells. With one empty, what is left to test is something else: NaN."""
    contained = frozenset().union(*margins)
    return [
        TermTest(math.nan, replace(part.test, statistic=math.nan, p_value=math.nan))
        if term in contained and part.test.df1 < len(span)
        else part
        for term, (part, span) in enumerate(zip(tests, spans, strict=True))
    ]


def anova_table(fit: Fit, covariance: Covariance, tests: Sequence[TermTest]) -> list[TermTest]:
    """The terms' tests, and last the residuals, untested. A GLM's Wald tests have no share of the deviance to show."""
    if not (fit.is_least_squares or by_deviance(fit, covariance)):
        tests = [replace(test, sum_sq=math.nan) for test in tests]
    left = fit.least_squares.ss_error if fit.is_least_squares else fit.deviance
    return [*tests, TermTest(left, FTest(math.nan, fit.df_residual, math.nan, math.nan))]


def is_nested(full: Fit, reduced: Fit) -> bool:
    """Whether the full model can fit whatever the reduced one can. One generic mix of its columns shows that."""
    mix = reduced.model.x.dot(reduced.qr.root @ np.random.default_rng(0).uniform(1, 2, reduced.qr.rank))
    offset_gap = reduced.model.offset - full.model.offset + np.zeros_like(mix)
    probes = [fit_linear(full.model.x, values, full.least_squares.weights) for values in (mix, offset_gap)]
    return all(probe.ss_error <= NESTED_SHARE * probe.ss_regression + probe.ss_noise for probe in probes)


def nested_test(full: Fit, reduced: Fit, covariance: Covariance) -> FTest:
    """The test that the full model adds nothing to one that is nested in it."""
    if by_deviance(full, covariance):
        return deviance.against_reduced(full, reduced)
    gap = reduced.least_squares.residuals if full.is_least_squares else full.eta - reduced.eta
    return anova.against_reduced(full.least_squares, reduced.least_squares, gap, covariance)
