"""The optional tests of a fit: analysis of variance or deviance, a reduced model, hypotheses and the joint region."""

import math

import numpy as np

from steadfit.data.coding import CellCoding, learn_coding
from steadfit.data.contrasts import sum_to_zero
from steadfit.data.design import require_design_cells
from steadfit.data.formula.equations import position_of, read_equations
from steadfit.data.formula.terms import Formula, term_label
from steadfit.errors import Refusal, blaming, quote, quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model, recode, with_sandwich
from steadfit.stats import inference
from steadfit.stats.glm import deviance, nested
from steadfit.stats.linear.anova import TermTest, marginal
from steadfit.stats.linear.hypotheses import confidence_ellipse, linear_hypothesis
from steadfit_schemas.inference import AnovaRow, ConfidenceRegion, FitRequest, FTest, HypothesisTest, Point


def anova(request: FitRequest, model: Fitted, limits: Limits) -> list[AnovaRow]:
    """A test for each term, of type 1, 2 or 3, and the row of residuals."""
    fit, covariance, spans = model.fit, model.covariance, model.data.coding.spans
    if request.anova_type == 1:
        tests = nested.sequential_tests(fit, covariance, spans)
    elif request.anova_type == 2:
        tests = nested.hierarchical_tests(fit, covariance, spans, model.formula.margins())
    else:
        tests = nested.void_at_empty_cells(_type_3(request, model, limits), spans, model.formula.margins())
    *parts, left = nested.anova_table(fit, covariance, tests)
    rows = [
        (term_label(term), part, part.test.statistic, part.test.p_value)
        for term, part in zip(model.formula.terms, parts, strict=True)
    ]
    return [
        AnovaRow(
            term=term, df=part.test.df1, sum_sq=part.sum_sq, mean_sq=part.mean_sq, statistic=statistic, p_value=p_value
        )
        for term, part, statistic, p_value in [*rows, ("Residuals", left, None, None)]
    ]


def _type_3(request: FitRequest, model: Fitted, limits: Limits) -> list[TermTest]:
    coding = model.data.coding
    data = recode(model.data, CellCoding(coding.formula, coding.levels, coding.polynomials), limits)
    if nested.by_deviance(model.fit, model.covariance):
        require_design_cells(data.table, 2 * coding.n_columns, limits)
        return deviance.marginal(model.fit, data.x, sum_to_zero(coding))
    cells = with_sandwich(fit_model(data, model.kind), request.covariance, request.cluster)
    return marginal(cells.least_squares, data.coding.spans, sum_to_zero(coding), cells.covariance)


@blaming("reduced_formula")
def reduced_test(model: Fitted, formula: Formula, limits: Limits) -> FTest:
    """The test against a smaller model, which must be nested in this one."""
    if formula.response != model.formula.response:
        raise Refusal("not_nested", f"`reduced_formula` must keep the response {quote(model.formula.response.label)}.")
    smaller = fit_model(recode(model.data, learn_coding(formula, model.data.table), limits), model.kind).fit
    if not nested.is_nested(model.fit, smaller):
        detail = "`reduced_formula` fits something that `formula` cannot, so the test does not apply. Compare AICs."
        raise Refusal("not_nested", detail)
    if smaller.qr.rank == model.fit.qr.rank:
        raise Refusal("not_nested", "`reduced_formula` is the same model as `formula`. Leave a term out of it.")
    return _record(nested.nested_test(model.fit, smaller, model.covariance))


@blaming("hypotheses")
def hypotheses(model: Fitted, texts: list[str]) -> list[HypothesisTest]:
    """A joint Wald test for each text of equations."""
    tests = []
    for index, text in enumerate(texts):
        left, right = read_equations(text, model.data.coding.names, f"hypotheses[{index}]")
        _require_estimated(model, np.flatnonzero(left.any(axis=0)).tolist(), f"hypotheses[{index}]")
        test = _record(linear_hypothesis(model.least_squares, left, right, model.covariance))
        tests.append(HypothesisTest(hypothesis=text, **vars(test)))
    return tests


def _record(test: inference.FTest) -> FTest:
    df2 = None if test.df2 == math.inf else int(test.df2)
    return FTest(statistic=test.statistic, df1=test.df1, df2=df2, p_value=test.p_value)


@blaming("confidence_region")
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


def _require_estimated(model: Fitted, positions: list[int], field: str) -> None:
    if aliased := [model.data.coding.names[p] for p in positions if not model.least_squares.qr.kept[p]]:
        detail = f"`{field}` names {quote_some(aliased)}, which is aliased and has no estimate."
        raise Refusal("aliased_coefficient", detail)
