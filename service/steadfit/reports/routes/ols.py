"""The report of /fit/ols."""

from collections.abc import Iterator

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.models.fitted import Fitted
from steadfit.models.prediction import Wanted
from steadfit.models.stored import reduce_fit
from steadfit.reports.parts.bands import band_plots
from steadfit.reports.parts.common import covariance_facts
from steadfit.reports.parts.residuals import influence_plots, quartile_table, residual_kind
from steadfit.reports.parts.summaries import linear_facts
from steadfit.reports.parts.tests import region_plots, test_tables
from steadfit.reports.sections import Facts, Plot, Plots, Section
from steadfit.stats.diagnostics.influence import influence
from steadfit.stats.diagnostics.residuals import plotted_residuals
from steadfit_schemas import ols

TITLE = "Linear model"


def sections(request: ols.OlsRequest, response: ols.OlsResponse, model: Fitted) -> Iterator[Section]:
    """The report's parts, in order."""
    measures = influence(model.fit)
    residuals = plotted_residuals(model.fit, measures)
    yield Facts([*linear_facts(response.summary), *covariance_facts(response.covariance)])
    yield quartile_table(f"{residual_kind(model)}s", residuals)
    yield from test_tables(request, response, model)
    plots: list[Plot] = []
    if request.weights is None and len(model.formula.predictor_columns) == 1:
        plots += band_plots(
            Scoring(reduce_fit(model), model, model.data.table, model.data.table, np.ones(1), Wanted(request.level))
        )
    plots += region_plots(response.confidence_region, request.level)
    yield Plots([*influence_plots(model, measures, residuals), *plots])
