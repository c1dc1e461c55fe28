"""POST /fit/glm"""

import math
from collections.abc import Iterator

import numpy as np

from steadfit.data.formula.terms import read_formula
from steadfit.data.observations import Observations, observe
from steadfit.data.response import read_response
from steadfit.jobs.attachments import attach
from steadfit.jobs.glm_parts import AnyFit, convergence_record, family_and_link, glm_coefficients, separation_notices
from steadfit.jobs.parts import alias_notices, row_notices
from steadfit.jobs.plot_data import glm_residuals
from steadfit.stats.glm import fit as likelihood
from steadfit.stats.glm.families import BINOMIAL, POISSON
from steadfit.stats.glm.model import Model
from steadfit.stats.glm.robust import RobustFit, fit_robust
from steadfit_schemas.common import Notice
from steadfit_schemas.glm import GlmRequest, GlmResponse, GlmSummary


def fit_glm(request: GlmRequest) -> GlmResponse:
    family, link = family_and_link(request)
    formula = read_formula(request.formula, request.data, reserved=[request.weights])
    data = observe(request.data, formula, request.weights)
    response = read_response(formula.response, data.table, family, trials=data.weights)
    weights = np.ones(data.table.n_rows) if data.weights is None else data.weights
    if request.robust and family is BINOMIAL and (partial := weights != np.round(weights)).any():
        complaint = "is not a whole number. The weights of a robust binomial fit are numbers of trials."
        data.table.refuse_rows(partial, "invalid_weights", str(request.weights), complaint)
    plain = likelihood.fit_glm(Model(data.x, response.values, weights, data.offset, family, link))
    fit = fit_robust(plain, request.c) if request.robust else plain
    summary = _summarise(data, fit)
    attach(glm_residuals, data, fit)
    return GlmResponse.model_validate(
        {
            "warnings": list(_notices(data, fit, summary)),
            "formula": formula.text,
            "family": family.name,
            "link": link.name,
            "event": response.event,
            "coefficients": glm_coefficients(data.coding, fit, request.level),
            "summary": summary,
        }
    )


def _summarise(data: Observations, fit: AnyFit) -> GlmSummary:
    model, rank = fit.model, fit.factor.rank
    deviance = model.deviance(fit.mu)
    if isinstance(fit, RobustFit):
        log_likelihood, clipped = math.nan, int((np.abs(model.y - fit.mu) > fit.c * fit.spread).sum())
    else:
        log_likelihood, clipped = model.family.log_likelihood(model.y, fit.mu, model.weights, deviance), None
    return GlmSummary(
        **vars(convergence_record(fit.convergence)),
        n_obs=len(model.y),
        n_dropped=data.n_dropped,
        rank=rank,
        df_residual=len(model.y) - rank,
        deviance=deviance,
        null_deviance=likelihood.null_deviance(model),
        dispersion=fit.dispersion,
        log_likelihood=log_likelihood,
        aic=2 * (rank + model.family.free_dispersion - log_likelihood),
        n_downweighted=clipped,
    )


def _notices(data: Observations, fit: AnyFit, summary: GlmSummary) -> Iterator[Notice]:
    yield from row_notices(data)
    yield from alias_notices(data.coding, fit.factor)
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
    elif isinstance(fit, RobustFit):
        yield Notice(code="no_likelihood", message="A robust fit has no likelihood, so that and the AIC are null.")
    elif not math.isfinite(summary.aic or 0.0):
        message = "The response is not a whole number in every row, so the likelihood and the AIC are null."
        yield Notice(code="no_likelihood", message=message)
    if not math.isfinite(summary.null_deviance or 0.0):
        message = "The model without predictors has no valid fit under this link, so `null_deviance` is null."
        yield Notice(code="no_null_model", message=message)
    if isinstance(fit, likelihood.GlmFit):
        yield from _dispersion_notices(fit)


def _dispersion_notices(fit: likelihood.GlmFit) -> Iterator[Notice]:
    model, excess = fit.model, fit.pearson_dispersion
    counts = model.family is POISSON or (model.family is BINOMIAL and ((model.y > 0) & (model.y < 1)).any())
    if counts and likelihood.is_overdispersed(excess, fit.df_residual):
        yield Notice(
            code="overdispersion",
            message=f"The response varies {excess:.1f} times as much as a {model.family.name} one would, so the "
            f"standard errors are too small. Multiply them by {math.sqrt(excess):.2f}, or look for outliers.",
        )
