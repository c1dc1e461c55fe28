"""Parts of responses that the jobs on generalised linear models share."""

import math
from collections.abc import Iterator

import numpy as np

from steadfit.data.coding import Coding
from steadfit.jobs.parts import coefficient_records, count
from steadfit.stats.glm import model, robust
from steadfit.stats.glm.families import BINOMIAL, FAMILIES, Family
from steadfit.stats.glm.fit import GlmFit
from steadfit.stats.glm.links import LINKS, Link
from steadfit.stats.inference import coefficient_table
from steadfit_schemas.common import Coefficient, Convergence, Notice, WithFamily

AnyFit = GlmFit | robust.RobustFit


def family_and_link(request: WithFamily) -> tuple[Family, Link]:
    family = FAMILIES[request.family]
    return family, LINKS[request.link or family.default_link]


def glm_coefficients(coding: Coding, fit: AnyFit, level: float) -> list[Coefficient]:
    """Wald tests: t where a maximum-likelihood fit estimates its dispersion, else normal, as in R."""
    x, df = fit.model.x, np.inf
    if isinstance(fit, GlmFit):
        root = fit.factor.root * math.sqrt(fit.dispersion)
        df = fit.df_residual if fit.model.family.free_dispersion else df
    else:
        root = robust.covariance_root(fit)
    table = coefficient_table(x.uncentre(fit.coefficients), x.uncentre(root), fit.factor.kept, df, level)
    return coefficient_records(coding, table)


def convergence_record(record: model.Convergence) -> Convergence:
    return Convergence(
        converged=record.converged,
        iterations=record.iterations,
        step_halvings=record.step_halvings,
        last_change=record.last_change,
    )


def separation_notices(fit: AnyFit) -> Iterator[Notice]:
    if fit.convergence.separated:
        rows = count(int(fit.model.at_bound(fit.mu).sum()), "row")
        yield Notice(
            code="separation",
            message=f"The predictors determine the response of {rows} exactly, as in a level with no events. "
            "Some coefficients are really infinite, so their values, errors and tests mean nothing, and "
            "predictions there look more certain than they are. Merge such levels, or remove the term.",
        )
    elif _can_overshoot(fit.model) and (edge := fit.model.at_bound(fit.mu)).any():
        yield Notice(
            code="boundary_fit",
            message=f"The fit puts the mean of {count(int(edge.sum()), 'row')} on the edge of what is possible, where "
            f"standard errors and tests do not hold. Use the {fit.model.family.default_link} link.",
        )


def _can_overshoot(fitted: model.Model) -> bool:
    """Whether finite coefficients can reach the end of the family's range."""
    return not fitted.link.unitless or (fitted.family is BINOMIAL and fitted.link.name == "log")
