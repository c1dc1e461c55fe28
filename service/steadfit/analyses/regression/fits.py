"""What /fit/ols and /fit/glm share: the fit that a request asks for, and all of the reply but its summary."""

import math
from collections.abc import Iterator
from typing import Any

from steadfit.analyses.notices import covariance_notices
from steadfit.analyses.records import coefficient_records
from steadfit.analyses.regression import tests
from steadfit.analyses.regression.comparisons import compare
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.terms import Formula
from steadfit.data.observations import observe
from steadfit.errors import quote_some
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, Kind, fit_model, with_sandwich
from steadfit.models.portable import portable
from steadfit.stats.glm.covariance import wald_tests
from steadfit.stats.linear.covariance import covariance_matrix
from steadfit_schemas.common import Coefficient, Notice
from steadfit_schemas.inference import CovarianceMatrix, FitRequest


def fit_request(request: FitRequest, kind: Kind, limits: Limits) -> tuple[Fitted, Formula | None]:
    """The model, on the rows that its reduced formula can use too; and that formula."""
    formula, text = read_formula(request.formula, request.data, request.reserved), request.reduced_formula
    reduced = None if text is None else read_formula(text, request.data, request.reserved, "reduced_formula", formula)
    also = [request.cluster, *(reduced.columns if reduced else ())]
    data = observe(request.data, formula, request.weights, limits, also)
    return with_sandwich(fit_model(data, kind), request.covariance, request.cluster), reduced


def reply_fields(
    request: FitRequest,
    model: Fitted,
    reduced: Formula | None,
    limits: Limits,
    notices: list[Notice],
    *,
    overall_is_null: bool = False,
) -> dict[str, Any]:
    """The fields of a `FitResponse`, whose warnings start with `notices`."""
    compared = None if request.compare is None else compare(model, request.compare, request.level)
    fields: dict[str, Any] = {
        "formula": model.formula.text,
        "covariance": request.covariance,
        "coefficients": coefficients(model, request.level),
        "anova": tests.anova(request, model, limits) if request.anova_type else None,
        "reduced_test": tests.reduced_test(model, reduced, limits) if reduced else None,
        "hypotheses": tests.hypotheses(model, request.hypotheses) or None,
        "confidence_region": tests.region(model, pair, request.level) if (pair := request.confidence_region) else None,
        "comparisons": compared and compared.comparisons,
        "means": compared and compared.means,
        "covariance_matrix": _covariance_matrix(model) if "covariance_matrix" in request.include else None,
        "model": portable(model) if "model" in request.include else None,
    }
    if model.least_squares.ss_error > 0:  # after an exact fit, one warning already explains every null
        notices += [*_test_notices(request, model, fields, overall_is_null), *(compared.notices if compared else ())]
    return fields | {"warnings": notices}


def coefficients(model: Fitted, level: float) -> list[Coefficient]:
    """The table of any fitted model's coefficients."""
    return coefficient_records(model.data.coding, wald_tests(model.fit, model.covariance, level), model.kind.link)


def _covariance_matrix(model: Fitted) -> CovarianceMatrix:
    values = covariance_matrix(model.least_squares, model.covariance)
    return CovarianceMatrix(terms=model.data.coding.names, values=list(values))


def _test_notices(
    request: FitRequest, model: Fitted, fields: dict[str, Any], overall_is_null: bool
) -> Iterator[Notice]:
    joint = [test.statistic for test in (*(fields["hypotheses"] or ()), fields["reduced_test"]) if test]
    if overall_is_null or any(map(math.isnan, joint)):
        yield Notice(
            code="singular_covariance",
            message="A joint test is null: the covariance gives some of its directions no variance. "
            + ("There may be fewer clusters than coefficients. " * (request.covariance == "cluster"))
            + "Test fewer coefficients at once, or merge rare levels.",
        )
    if untested := [row.term for row in fields["anova"] or () if math.isnan(row.statistic or 0.0)]:
        yield Notice(
            code="untestable_terms",
            message=f"`anova` has no test for {quote_some(untested)}: other terms determine them, a cell is empty, "
            "the robust covariance is singular, or the model without them has no fit. Type 2 copes with empty cells "
            "where type 3 cannot.",
        )
    if request.covariance != "classical":
        errors = [(row.term, row.std_error) for row in fields["coefficients"]]
        errors += [(row.contrast, row.std_error) for row in fields["comparisons"] or ()]
        yield from covariance_notices(model, errors)
