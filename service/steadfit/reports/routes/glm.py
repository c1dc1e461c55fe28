"""The report of /fit/glm."""

from collections.abc import Iterator

from steadfit.models.fitted import Fitted
from steadfit.reports.marks import Guide, Points
from steadfit.reports.routes.parts import convergence_fact, covariance_facts, event_facts, rows_fact
from steadfit.reports.routes.residuals import influence_plots, quartile_table
from steadfit.reports.routes.tests import region_plots, test_tables
from steadfit.reports.sections import Fact, Facts, Plot, Plots, Section
from steadfit.reports.wording import number, words
from steadfit.stats.diagnostics.influence import influence
from steadfit.stats.diagnostics.residuals import Cloud, plotted_residuals
from steadfit_schemas.glm import GlmRequest, GlmResponse, GlmSummary

TITLE = "Generalised linear model"


def sections(request: GlmRequest, response: GlmResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    measures = influence(model.fit)
    residuals = plotted_residuals(model.fit, measures)
    yield Facts([*summary_facts(response.summary, model), *covariance_facts(response.covariance)])
    yield quartile_table("Deviance residuals", residuals)
    yield from test_tables(request, response, model)
    plots = [*influence_plots(model, measures, residuals), *region_plots(response.confidence_region, request.level)]
    yield Plots([_calibration_plot(Cloud(model.fit.mu, model.fit.model.y)), *plots])


def summary_facts(summary: GlmSummary, model: Fitted) -> list[Fact]:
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


def _calibration_plot(cloud: Cloud) -> Plot:
    ends = [cloud.x.min(), cloud.x.max()]
    return Plot(
        "Observed against fitted",
        "On average, the response should lie on the dashed line.",
        "Fitted mean",
        "Response",
        [Points(cloud.x, cloud.y), Guide(ends, ends)],
    )
