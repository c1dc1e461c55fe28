"""The report of /fit/glm."""

from collections.abc import Iterator

from steadfit.models.fitted import Fitted
from steadfit.reports.marks import Guide, Points
from steadfit.reports.routes.parts import coefficient_table, convergence_fact, event_facts, rows_fact
from steadfit.reports.routes.residuals import quartile_table, residual_plots
from steadfit.reports.sections import Fact, Facts, Plot, Plots, Section
from steadfit.reports.wording import number
from steadfit.stats.diagnostics.residuals import Cloud, deviance_residuals
from steadfit_schemas.glm import GlmRequest, GlmResponse

TITLE = "Generalised linear model"


def sections(request: GlmRequest, response: GlmResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    summary, residuals = response.summary, deviance_residuals(model.fit)
    null = f"on {summary.df_residual:,} df; null {number(summary.null_deviance)}"
    yield Facts(
        [
            Fact("Family", response.family, f"{response.link} link"),
            *event_facts(response.event),
            Fact("Deviance", number(summary.deviance), null),
            Fact("Dispersion", number(summary.dispersion)),
            Fact("Downweighted", f"{summary.n_downweighted:,}", f"robust fit, c = {request.c:g}")
            if request.robust
            else Fact("AIC", number(summary.aic)),
            rows_fact(summary.n_obs, summary.n_dropped),
            convergence_fact(summary),
        ]
    )
    yield quartile_table("Deviance residuals", residuals)
    yield coefficient_table(response.coefficients, request.level)
    plots = residual_plots(model.data.table.row_numbers(), residuals, "Deviance residual", "Scaled")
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
