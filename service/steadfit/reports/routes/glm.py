"""The report of /fit/glm."""

from collections.abc import Iterator

from steadfit.models.fitted import Fitted
from steadfit.reports.marks import Guide, Points
from steadfit.reports.parts.common import covariance_facts
from steadfit.reports.parts.residuals import influence_plots, quartile_table
from steadfit.reports.parts.summaries import glm_facts
from steadfit.reports.parts.tests import region_plots, test_tables
from steadfit.reports.sections import Facts, Plot, Plots, Section
from steadfit.stats.diagnostics.influence import influence
from steadfit.stats.diagnostics.residuals import Cloud, plotted_residuals
from steadfit_schemas.glm import GlmRequest, GlmResponse

TITLE = "Generalised linear model"


def sections(request: GlmRequest, response: GlmResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    measures = influence(model.fit)
    residuals = plotted_residuals(model.fit, measures)
    yield Facts([*glm_facts(response.summary, model), *covariance_facts(response.covariance)])
    yield quartile_table("Deviance residuals", residuals)
    yield from test_tables(request, response, model)
    plots = [*influence_plots(model, measures, residuals), *region_plots(response.confidence_region, request.level)]
    yield Plots([_calibration_plot(Cloud(model.fit.mu, model.fit.model.y)), *plots])


def _calibration_plot(cloud: Cloud) -> Plot:
    ends = [cloud.x.min(), cloud.x.max()]
    return Plot(
        "Observed against fitted",
        "On average, the response should lie on the dashed line.",
        "Fitted mean",
        "Response",
        [Points(cloud.x, cloud.y), Guide(ends, ends)],
    )
