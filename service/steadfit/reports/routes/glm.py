"""The report of /fit/glm."""

from collections.abc import Iterator

from steadfit.jobs.attachments import Attachments
from steadfit.jobs.plot_data import Cloud
from steadfit.reports.marks import Guide, Points
from steadfit.reports.routes.parts import coefficient_table, convergence_fact, event_facts, rows_fact
from steadfit.reports.routes.residuals import quartile_table, residual_plots
from steadfit.reports.sections import Fact, Facts, Plot, Plots, Section
from steadfit.reports.wording import number
from steadfit_schemas.glm import GlmRequest, GlmResponse


def fit_glm(request: GlmRequest, response: GlmResponse, attached: Attachments) -> Iterator[Section]:
    summary = response.summary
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
    yield quartile_table("Deviance residuals", attached)
    yield coefficient_table(response.coefficients, request.level)
    yield Plots([*map(_calibration_plot, attached.of(Cloud)), *residual_plots(attached, "Deviance residual", "Scaled")])


def _calibration_plot(cloud: Cloud) -> Plot:
    ends = [cloud.x.min(), cloud.x.max()]
    return Plot(
        "Observed against fitted",
        "On average, the response should lie on the dashed line.",
        "Fitted mean",
        "Response",
        [Points(cloud.x, cloud.y), Guide(ends, ends)],
    )
