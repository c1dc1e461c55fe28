"""The optional tests of /fit/ols: analysis of variance, hypotheses, the joint region and comparisons.

Each function gives None if the request did not ask for its part.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from steadfit.data.coding import CellCoding, learn_coding
from steadfit.data.contrasts import adjusted_means, sum_to_zero
from steadfit.data.formula.equations import position_of, read_equations
from steadfit.data.formula.terms import Formula, term_label
from steadfit.errors import Refusal, quote, quote_some
from steadfit.jobs.linear_model import LinearModel, refit
from steadfit.jobs.parts import records
from steadfit.stats.arrays import divide
from steadfit.stats.linear import anova as sums_of_squares
from steadfit.stats.linear.anova import TermTest
from steadfit.stats.linear.covariance import Covariance
from steadfit.stats.linear.hypotheses import confidence_ellipse, linear_hypothesis, tukey
from steadfit_schemas.common import Notice
from steadfit_schemas.ols import AnovaRow, Comparison, ConfidenceRegion, FTest, HypothesisTest, OlsResponse, Point

MAX_COMPARED_LEVELS = 200


def anova(
    model: LinearModel, kind: int | None, covariance_of: Callable[[LinearModel], Covariance]
) -> list[AnovaRow] | None:
    if kind is None:
        return None
    fit, coding = model.fit, model.data.coding
    if kind == 1:
        tests = sums_of_squares.sequential(fit, coding.spans)
    elif kind == 2:
        tests = sums_of_squares.hierarchical(fit, coding.spans, model.formula.margins(), covariance_of(model))
    else:
        tests = _type_3(model, covariance_of)
    rows = [
        (term_label(term), part.test.df1, part.sum_sq, part.test.statistic, part.test.p_value)
        for term, part in zip(model.formula.terms, tests, strict=True)
    ]
    return [
        AnovaRow(term=term, df=df, sum_sq=sum_sq, mean_sq=divide(sum_sq, df), statistic=statistic, p_value=p_value)
        for term, df, sum_sq, statistic, p_value in [*rows, ("Residuals", fit.df_residual, fit.ss_error, None, None)]
    ]


def _type_3(model: LinearModel, covariance_of: Callable[[LinearModel], Covariance]) -> list[TermTest]:
    coding = model.data.coding
    by_cell = CellCoding(coding.formula, coding.levels, coding.polynomials)
    cells = refit(model, by_cell)
    tests = sums_of_squares.marginal(cells.fit, by_cell.spans, sum_to_zero(coding), covariance_of(cells))
    # A margin's hypothesis is about means over all cells. With one empty, what is left to test is something else.
    contained = frozenset().union(*model.formula.margins())
    return [
        TermTest(math.nan, replace(part.test, statistic=math.nan, p_value=math.nan))
        if term in contained and part.test.df1 < len(span)
        else part
        for term, (part, span) in enumerate(zip(tests, coding.spans, strict=True))
    ]


def reduced_test(model: LinearModel, formula: Formula | None, covariance: Covariance) -> FTest | None:
    if formula is None:
        return None
    if formula.response != model.formula.response:
        raise Refusal("not_nested", f"`reduced_formula` must keep the response {quote(model.formula.response.label)}.")
    reduced = refit(model, learn_coding(formula, model.data.table)).fit
    if not sums_of_squares.is_nested(model.fit, reduced):
        detail = "`reduced_formula` fits something that `formula` cannot, so the F test does not apply. Compare AICs."
        raise Refusal("not_nested", detail)
    if reduced.factor.rank == model.fit.factor.rank:
        raise Refusal("not_nested", "`reduced_formula` is the same model as `formula`. Leave a term out of it.")
    return FTest(**vars(sums_of_squares.against_reduced(model.fit, reduced, covariance)))


def hypotheses(model: LinearModel, texts: list[str], covariance: Covariance) -> list[HypothesisTest]:
    tests = []
    for index, text in enumerate(texts):
        left, right = read_equations(text, model.data.coding.names, f"hypotheses[{index}]")
        _require_estimated(model, np.flatnonzero(left.any(axis=0)).tolist(), f"hypotheses[{index}]")
        tests.append(HypothesisTest(hypothesis=text, **vars(linear_hypothesis(model.fit, left, right, covariance))))
    return tests


def region(
    model: LinearModel, names: list[str] | None, covariance: Covariance, level: float
) -> ConfidenceRegion | None:
    if names is None:
        return None
    pair = [position_of(name, model.data.coding.names, "confidence_region") for name in names]
    _require_estimated(model, pair, "confidence_region")
    if pair[0] == pair[1] or covariance.df == 0:
        raise Refusal(
            "invalid_request", "`confidence_region` needs two different coefficients, and more rows than coefficients."
        )
    ellipse = confidence_ellipse(model.fit, pair, covariance, level)
    return ConfidenceRegion(
        terms=[model.data.coding.names[position] for position in pair],
        center=ellipse.center.tolist(),
        semi_axes=ellipse.semi_axes.tolist(),
        angle=ellipse.angle,
        boundary=[Point(x=x, y=y) for x, y in ellipse.boundary.tolist()],
    )


def comparisons(model: LinearModel, name: str | None, covariance: Covariance, level: float) -> list[Comparison] | None:
    if name is None:
        return None
    coding = model.data.coding
    factors = [v for v in model.formula.variables if v.label in coding.levels and name in (v.label, v.column)]
    if not factors:
        known = f"It has {quote_some(coding.levels)}. " if coding.levels else ""
        hint = f"{known}Write C(x) to make a number or a boolean one."
        raise Refusal("unknown_factor", f"`compare` names {quote(name)}, which is not a factor of the formula. {hint}")
    levels = coding.levels[factors[0].label]
    if len(levels) > MAX_COMPARED_LEVELS:
        detail = f"`compare` takes up to {MAX_COMPARED_LEVELS} levels, and {quote(name)} has {len(levels)}."
        raise Refusal("too_many_levels", detail, 413)
    result = tukey(model.fit, adjusted_means(coding, factors[0], model.data.table), covariance, level)
    pairs = zip(combinations(levels, 2), records(result), strict=True)
    return [Comparison(contrast=f"{later} - {earlier}", **values) for (earlier, later), values in pairs]


def null_notices(response: OlsResponse) -> Iterator[Notice]:
    if untested := [row.term for row in response.anova or () if math.isnan(row.statistic or 0.0)]:
        yield Notice(
            code="untestable_terms",
            message=f"`anova` has no test for {quote_some(untested)}: other terms determine them, a cell is empty, or "
            "the robust covariance is singular. Type 2 copes with empty cells where type 3 cannot.",
        )
    if unknown := [row.contrast for row in response.comparisons or () if math.isnan(row.estimate or 0.0)]:
        yield Notice(
            code="not_estimable",
            message=f"The comparisons {quote_some(unknown)} are null: an adjusted mean needs a cell without rows. "
            "Merge levels, or remove the interaction.",
        )


def _require_estimated(model: LinearModel, positions: list[int], field: str) -> None:
    if aliased := [model.data.coding.names[p] for p in positions if not model.fit.factor.kept[p]]:
        detail = f"`{field}` names {quote_some(aliased)}, which is aliased and has no estimate."
        raise Refusal("aliased_coefficient", detail)
