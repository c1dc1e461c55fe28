"""Take-all units, judged by a model that was fitted without them."""

from dataclasses import replace

import numpy as np

from steadfit.data.design import build_matrix, offset_of
from steadfit.data.formula.syntax import column_names
from steadfit.data.formula.variables import column_of, computable_rows
from steadfit.data.levels import UNSEEN, codes_of
from steadfit.data.population.sample import Sample
from steadfit.data.table import Table, take
from steadfit.stats.arrays import Integers
from steadfit.stats.glm.fit import Fit
from steadfit.stats.survey.assumptions import Suspects, far_from_model


def suspect_take_all(sample: Sample, fit: Fit) -> Suspects:
    """The take-all units that lie far from the model, among those that it can predict."""
    rows: Integers = np.flatnonzero(~sample.modelled)
    if not (len(rows) and sample.numeric_predictors):  # without a size, a giant cannot be told from an error
        return Suspects(rows[:0], np.zeros(0))
    table = _with_fitted_levels(sample, rows, int(np.flatnonzero(sample.modelled)[fit.mu.argmax()]))
    for variable in (*sample.formula.variables, *sample.formula.offsets):
        table = table.where(computable_rows(variable, table))
    rows, name = table.row_numbers(), sample.roles.variance
    x = build_matrix(sample.coding, table, sample.model.x.centre)
    variance = 1.0 if name is None else table.numbers(name)
    far = far_from_model(fit, x, offset_of(sample.formula, table), sample.response.values[rows], variance)
    return replace(far, rows=rows[far.rows])


def _with_fitted_levels(sample: Sample, rows: Integers, largest: int) -> Table:
    """These rows, where a level that was not fitted, such as the take-all stratum, becomes that of unit `largest`."""
    table = sample.table.take(rows)
    columns = dict(table.columns)
    for factor in sample.coding.factors:
        unseen = codes_of(column_of(factor, table), sample.coding.levels[factor.label]) == UNSEEN
        for name in column_names(factor.expression):
            columns[name] = take(sample.table.column(name), np.where(unseen, largest, rows))
    return replace(table, columns=columns)
