"""POST /fit/glm"""

import math
from collections.abc import Iterator
from typing import cast

from steadfit.analyses.notices import alias_notices, row_notices, separation_notices
from steadfit.analyses.records import convergence_record, family_and_link
from steadfit.analyses.regression.ols import coefficients
from steadfit.analyses.result import Result
from steadfit.data.formula.terms import read_formula
from steadfit.data.observations import ModelFrame, observe
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted, fit_model
from steadfit.stats.glm.families import BINOMIAL, POISSON
from steadfit.stats.glm.fit import Fit, goodness, is_overdispersed
from steadfit_schemas.common import LinkName, Notice
from steadfit_schemas.glm import GlmRequest, GlmResponse, GlmSummary


def analyse(request: GlmRequest, limits: Limits) -> Result[GlmResponse, Fitted]:
    """Fit a generalised linear model, by maximum likelihood or robustly."""
    family, link = family_and_link(request)
    formula = read_formula(request.formula, request.data, request.reserved)
    data = observe(request.data, formula, request.weights, limits)
    model = fit_model(data, family, link, request.c if request.robust else None)
    fit = model.fit
    summary = GlmSummary(
        **vars(convergence_record(fit.convergence)),
        **vars(goodness(fit)),
        n_obs=data.table.n_rows,
        n_dropped=data.n_dropped,
        rank=fit.qr.rank,
        df_residual=fit.df_residual,
        dispersion=fit.dispersion,
    )
    response = GlmResponse(
        warnings=list(_notices(data, fit, summary)),
        formula=formula.text,
        family=request.family,
        link=cast("LinkName", link.name),
        event=model.event,
        coefficients=coefficients(model, request.level),
        summary=summary,
    )
    return Result(response, model)


def _notices(data: ModelFrame, fit: Fit, summary: GlmSummary) -> Iterator[Notice]:
    yield from row_notices(data)
    yield from alias_notices(data.coding, fit.qr)
    yield from separation_notices(fit)
    if not fit.convergence.converged:
        yield Notice(
            code="not_converged",
            message=f"The fit had not settled after {fit.convergence.iterations} iterations, so its numbers are "
            "not estimates. Simplify the formula, use the family's default link, or raise a robust fit's `c`.",
        )
    if not fit.dispersion > 0:
        yield Notice(
            code="saturated_model" if summary.df_residual == 0 else "perfect_fit",
            message="Every residual is zero, so the tests and the likelihood are null. Use fewer terms or more rows.",
        )
    elif fit.c is not None:
        yield Notice(code="no_likelihood", message="A robust fit has no likelihood, so that and the AIC are null.")
    elif not math.isfinite(summary.aic or 0.0):
        message = "The response is not a whole number in every row, so the likelihood and the AIC are null."
        yield Notice(code="no_likelihood", message=message)
    if not math.isfinite(summary.null_deviance or 0.0):
        message = "The model without predictors has no valid fit under this link, so `null_deviance` is null."
        yield Notice(code="no_null_model", message=message)
    if fit.c is None:
        yield from _dispersion_notices(fit)


def _dispersion_notices(fit: Fit) -> Iterator[Notice]:
    model, excess = fit.model, fit.pearson_dispersion
    counts = model.family is POISSON or (model.family is BINOMIAL and ((model.y > 0) & (model.y < 1)).any())
    if counts and is_overdispersed(excess, fit.df_residual):
        yield Notice(
            code="overdispersion",
            message=f"The response varies {excess:.1f} times as much as a {model.family.name} one would, so the "
            f"standard errors are too small. Multiply them by {math.sqrt(excess):.2f}, or look for outliers.",
        )
