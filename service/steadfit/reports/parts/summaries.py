"""A model's headline figures."""

from steadfit.models.fitted import Fitted
from steadfit.reports.parts.common import convergence_fact, event_facts, rows_fact
from steadfit.reports.sections import Fact
from steadfit.reports.wording import number, p_value, words
from steadfit_schemas.glm import GlmSummary
from steadfit_schemas.ols import OlsSummary


def linear_facts(summary: OlsSummary) -> list[Fact]:
    """A linear model's headline figures."""
    return [
        Fact("R-squared", number(summary.r_squared), f"adjusted {number(summary.adj_r_squared)}"),
        Fact("Residual std. error", number(summary.sigma), f"on {summary.df_residual:,} df"),
        Fact(
            "F statistic", number(summary.f_statistic), f"{summary.df_model:,} df, p-value {p_value(summary.f_p_value)}"
        ),
        Fact("AIC", number(summary.aic), f"BIC {number(summary.bic)}"),
        rows_fact(summary.n_obs, summary.n_dropped),
    ]


def glm_facts(summary: GlmSummary, model: Fitted) -> list[Fact]:
    """A GLM's headline figures."""
    pearson = f"Pearson's {number(summary.pearson_dispersion)}"
    facts = [
        *family_facts(model),
        Fact(
            "Deviance", number(summary.deviance), f"on {summary.df_residual:,} df; null {number(summary.null_deviance)}"
        ),
        Fact("Dispersion", number(summary.dispersion), pearson * (summary.pearson_dispersion != summary.dispersion)),
    ]
    if summary.theta is not None:
        facts.append(Fact("Theta", number(summary.theta)))
    if model.kind.c is not None:
        facts.append(Fact("Downweighted", f"{summary.n_downweighted:,}", f"robust fit, c = {model.kind.c:g}"))
    elif not model.kind.family.is_quasi:
        facts.append(Fact("AIC", number(summary.aic), f"BIC {number(summary.bic)}"))
    return [*facts, rows_fact(summary.n_obs, summary.n_dropped), convergence_fact(summary)]


def family_facts(model: Fitted) -> list[Fact]:
    """The family and link, and what a binomial response counts."""
    return [Fact("Family", words(model.kind.family.name), f"{model.kind.link.name} link"), *event_facts(model.event)]
