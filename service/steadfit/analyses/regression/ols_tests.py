"""The optional tests of /fit/ols: analysis of variance, hypotheses, the joint region and comparisons."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from steadfit.analyses.records import records
from steadfit.data.coding import CellCoding, Coding, learn_coding
from steadfit.data.contrasts import adjusted_means, sum_to_zero
from steadfit.data.formula.equations import position_of, read_equations
from steadfit.data.formula.terms import Formula, term_label
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, refit
from steadfit.stats.arrays import divide
from steadfit.stats.linear import anova as sums_of_squares
from steadfit.stats.linear.anova import TermTest
from steadfit.stats.linear.hypotheses import confidence_ellipse, linear_hypothesis, tukey
from steadfit_schemas.common import Notice
from steadfit_schemas.ols import AnovaRow, Comparison, ConfidenceRegion, FTest, HypothesisTest, OlsResponse, Point

MAX_COMPARED_LEVELS = 200
Recode = Callable[[Coding], Fitted]  # the same model under another coding


def anova(model: Fitted, kind: int, recoded: Recode) -> list[AnovaRow]:
    """A test for each term, of type 1, 2 or 3, and the row of residuals."""
    fit, coding = model.least_squares, model.data.coding
    if kind == 1:
        tests = sums_of_squares.sequential(fit, coding.spans)
    elif kind == 2:
        tests = sums_of_squares.hierarchical(fit, coding.spans, model.formula.margins(), model.covariance)
    else:
        tests = _type_3(model, recoded)
    rows = [
        (term_label(term), part.test.df1, part.sum_sq, part.test.statistic, part.test.p_value)
        for term, part in zip(model.formula.terms, tests, strict=True)
    ]
    return [
        AnovaRow(term=term, df=df, sum_sq=sum_sq, mean_sq=divide(sum_sq, df), statistic=statistic, p_value=p_value)
        for term, df, sum_sq, statistic, p_value in [*rows, ("Residuals", fit.df_residual, fit.ss_error, None, None)]
    ]


def _type_3(model: Fitted, recoded: Recode) -> list[TermTest]:
    coding = model.data.coding
    by_cell = CellCoding(coding.formula, coding.levels, coding.polynomials)
    cells = recoded(by_cell)
    tests = sums_of_squares.marginal(cells.least_squares, by_cell.spans, sum_to_zero(coding), cells.covariance)
    # A margin's hypothesis is about means over all cells. With one empty, what is left to test is something else.
    contained = frozenset().union(*model.formula.margins())
    return [
        TermTest(math.nan, replace(part.test, statistic=math.nan, p_value=math.nan))
        if term in contained and part.test.df1 < len(span)
        else part
        for term, (part, span) in enumerate(zip(tests, coding.spans, strict=True))
    ]


def reduced_test(model: Fitted, formula: Formula, limits: Limits) -> FTest:
    """The F test against a smaller model, which must be nested in this one."""
    if formula.response != model.formula.response:
        raise Refusal("not_nested", f"`reduced_formula` must keep the response {quote(model.formula.response.label)}.")
    reduced = refit(model, learn_coding(formula, model.data.table), limits).least_squares
    if not sums_of_squares.is_nested(model.least_squares, reduced):
        detail = "`reduced_formula` fits something that `formula` cannot, so the F test does not apply. Compare AICs."
        raise Refusal("not_nested", detail)
    if reduced.qr.rank == model.least_squares.qr.rank:
        raise Refusal("not_nested", "`reduced_formula` is the same model as `formula`. Leave a term out of it.")
    return FTest(**vars(sums_of_squares.against_reduced(model.least_squares, reduced, model.covariance)))


def hypotheses(model: Fitted, texts: list[str]) -> list[HypothesisTest]:
    """A joint Wald test for each text of equations."""
    tests = []
    for index, text in enumerate(texts):
        left, right = read_equations(text, model.data.coding.names, f"hypotheses[{index}]")
        _require_estimated(model, np.flatnonzero(left.any(axis=0)).tolist(), f"hypotheses[{index}]")
        tests.append(
            HypothesisTest(
                hypothesis=text, **vars(linear_hypothesis(model.least_squares, left, right, model.covariance))
            )
        )
    return tests


def region(model: Fitted, names: list[str], level: float) -> ConfidenceRegion:
    """The joint confidence ellipse of two coefficients."""
    pair = [position_of(name, model.data.coding.names, "confidence_region") for name in names]
    _require_estimated(model, pair, "confidence_region")
    if pair[0] == pair[1] or model.covariance.df == 0:
        raise Refusal(
            "invalid_request", "`confidence_region` needs two different coefficients, and more rows than coefficients."
        )
    ellipse = confidence_ellipse(model.least_squares, pair, model.covariance, level)
    return ConfidenceRegion(
        terms=[model.data.coding.names[position] for position in pair],
        center=ellipse.center.tolist(),
        semi_axes=ellipse.semi_axes.tolist(),
        angle=ellipse.angle,
        boundary=[Point(x=x, y=y) for x, y in ellipse.boundary.tolist()],
    )


def comparisons(model: Fitted, name: str, level: float) -> list[Comparison]:
    """Tukey's comparison of each pair of a factor's adjusted means."""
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
    result = tukey(model.least_squares, adjusted_means(coding, factors[0], model.data.table), model.covariance, level)
    pairs = zip(combinations(levels, 2), records(result), strict=True)
    return [Comparison(contrast=f"{later} - {earlier}", **values) for (earlier, later), values in pairs]


def null_notices(response: OlsResponse) -> Iterator[Notice]:
    """Say why some tests or comparisons are null."""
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


def _require_estimated(model: Fitted, positions: list[int], field: str) -> None:
    if aliased := [model.data.coding.names[p] for p in positions if not model.least_squares.qr.kept[p]]:
        detail = f"`{field}` names {quote_some(aliased)}, which is aliased and has no estimate."
        raise Refusal("aliased_coefficient", detail)
