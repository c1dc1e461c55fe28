"""The report of /fit/ols."""

from collections.abc import Iterator

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.models.fitted import Fitted
from steadfit.models.portable import reduce_fit
from steadfit.models.prediction import Wanted
from steadfit.reports.routes.parts import covariance_facts, rows_fact
from steadfit.reports.routes.prediction import band_plots
from steadfit.reports.routes.residuals import influence_plots, quartile_table, residual_kind
from steadfit.reports.routes.tests import region_plots, test_tables
from steadfit.reports.sections import Fact, Facts, Plot, Plots, Section
from steadfit.reports.wording import number, p_value
from steadfit.stats.diagnostics.influence import influence
from steadfit.stats.diagnostics.residuals import plotted_residuals
from steadfit_schemas import ols

TITLE = "Linear model"


def sections(request: ols.OlsRequest, response: ols.OlsResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    measures = influence(model.fit)
    residuals = plotted_residuals(model.fit, measures)
    yield Facts([*summary_facts(response.summary), *covariance_facts(response.covariance)])
    yield quartile_table(f"{residual_kind(model)}s", residuals)
    yield from test_tables(request, response, model)
    plots: list[Plot] = []
    if request.weights is None and len(model.formula.predictor_columns) == 1:
        plots += band_plots(
            Scoring(reduce_fit(model), model, model.data.table, model.data.table, np.ones(1), Wanted(request.level))
        )
    plots += region_plots(response.confidence_region, request.level)
    yield Plots([*influence_plots(model, measures, residuals), *plots])


def summary_facts(summary: ols.OlsSummary) -> list[Fact]:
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
