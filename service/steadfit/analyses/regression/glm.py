"""POST /fit/glm"""

import math
from collections.abc import Iterator

from steadfit.analyses.notices import fit_notices
from steadfit.analyses.records import convergence_record, kind_of
from steadfit.analyses.regression.fits import fit_request, reply_fields
from steadfit.analyses.result import Result
from steadfit.limits import Limits
from steadfit.models.fitted import Fitted
from steadfit.stats.glm.goodness import goodness
from steadfit_schemas.common import Notice
from steadfit_schemas.glm import GlmRequest, GlmResponse, GlmSummary


def analyse(request: GlmRequest, limits: Limits) -> Result[GlmResponse, Fitted]:
    """Fit a generalised linear model, by maximum likelihood or robustly, with the tests that the request asks for."""
    model, reduced = fit_request(request, kind_of(request, request.c if request.robust else None), limits)
    summary = summarise(model)
    fields = reply_fields(request, model, reduced, limits, list(summary_notices(model, summary)))
    fields |= {"family": request.family, "link": model.kind.link.name, "event": model.event}
    return Result(GlmResponse(summary=summary, **fields), model)


def summarise(model: Fitted) -> GlmSummary:
    """A GLM as a whole. R: `summary.glm`, `logLik`, `AIC` and `BIC`."""
    fit = model.fit
    return GlmSummary(
        **vars(convergence_record(fit.convergence)),
        **vars(goodness(fit)),
        n_obs=model.data.table.n_rows,
        n_dropped=model.data.n_dropped,
        rank=fit.qr.rank,
        df_residual=fit.df_residual,
        dispersion=fit.dispersion,
        pearson_dispersion=fit.pearson_dispersion,
        theta=fit.model.family.theta,
    )


def summary_notices(model: Fitted, summary: GlmSummary) -> Iterator[Notice]:
    """The fit's warnings, and those that explain the nulls of its summary."""
    yield from fit_notices(model)
    if model.fit.dispersion > 0 and not math.isfinite(summary.aic or 0.0) and not model.kind.family.is_quasi:
        reason = "The response is not a whole number in every row" if model.kind.c is None else "The fit is robust"
        yield Notice(code="no_likelihood", message=f"{reason}, so the likelihood, AIC and BIC are null.")
    if not math.isfinite(summary.null_deviance or 0.0):
        message = "The model without predictors has no valid fit under this link, so `null_deviance` is null."
        yield Notice(code="no_null_model", message=message)
