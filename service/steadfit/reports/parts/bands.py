"""The plot of a fit along one predictor, with its bands."""

from collections.abc import Iterator

import numpy as np

from steadfit.analyses.regression.prediction import Scoring
from steadfit.models.prediction import predict_along
from steadfit.reports.marks import Band, Line, Points
from steadfit.reports.sections import Plot
from steadfit.reports.wording import level_of

SCOPES = {
    "none": "for each row",
    "bonferroni": "for all rows at once, by Bonferroni",
    "scheffe": "for all rows at once, by Scheffé",
}


def band_plots(scoring: Scoring) -> Iterator[Plot]:
    """The fit along its first numeric column, if it has one; over the data, if that is its only predictor."""
    stored, fitted, formula = scoring.stored, scoring.fitted, scoring.stored.coding.formula
    name, alone = next(iter(stored.ranges), None), len(formula.predictor_columns) == 1
    wanted = scoring.wanted
    if name is None or not scoring.rows.n_rows:
        return
    if (along := predict_along(stored, name, scoring.rows, scoring.weights[0], wanted)) is None:
        return
    x, curve = along
    held = "" if alone and stored.weights is None else " All else is held as in the first complete new row."
    as_fitted = alone and wanted.scale == "response"
    data = (
        [Points(fitted.data.table.numbers(name), fitted.fit.model.y, "Data", "muted")] if fitted and as_fitted else []
    )
    new = Band(x, curve.prediction_low, curve.prediction_high, "New observation", strong=False)
    both = bool(np.isfinite(curve.prediction_high).any())
    yield Plot(
        "The fit, with both bands" if both else "The fit, with its band",
        f"{level_of(wanted.level)} limits for the mean{' and for a new observation' * both}, "
        f"{'at each point' if wanted.simultaneous == 'none' else SCOPES[wanted.simultaneous]}.{held}",
        name,
        scoring.scale,
        [
            *data,
            Line(x, curve.fitted, "Fit"),
            Band(x, curve.mean_low, curve.mean_high, "Mean"),
            *[new] * both,
        ],
    )
