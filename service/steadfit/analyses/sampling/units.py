"""The weights file and the editing list of /survey-estimate."""

from collections.abc import Iterator, Mapping

import numpy as np

from steadfit.data.levels import values_of
from steadfit.data.table import Table, take
from steadfit.stats.arrays import Floats, Integers, divide
from steadfit.stats.sampling.outliers import Treated
from steadfit.stats.sampling.variance import Weighting
from steadfit.stats.survey.methods import most_influential
from steadfit_schemas.survey_estimate import InfluentialValue, WeightedUnits


def weighted_units(table: Table, id: str | None, weighting: Weighting, treated: Mapping[str, Treated]) -> WeightedUnits:
    """Every row's final weight, and what became of each of its values."""
    weights = weighting.weights

    def robust_weights(y: Floats, adjusted: Floats) -> Floats:
        changed, robust = np.flatnonzero(adjusted != y), weights.copy()
        robust[changed] *= adjusted[changed] / y[changed]
        return robust

    return WeightedUnits(
        row=np.arange(table.n_rows, dtype=np.int32),
        weight=weights,
        conditional_bias={name: weighting.design.by_row(each.biases) for name, each in treated.items()},
        adjusted_value={name: each.adjusted for name, each in treated.items()},
        robust_weight={name: robust_weights(table.numbers(name), each.adjusted) for name, each in treated.items()},
        adjusted_count={name: each.counts for name, each in treated.items() if each.counts is not None} or None,
        **({} if id is None else {"id": values_of(table.labels(id))}),
    )


def influential(
    table: Table, id: str | None, name: str, weighting: Weighting, treated: Treated
) -> Iterator[InfluentialValue]:
    """The first-stage units that were treated, and the next largest biases."""
    y, weights = table.numbers(name), weighting.weights
    rows = listed = most_influential(treated.biases, treated.cuts != 0)
    if (clusters := weighting.design.clusters) is not None:
        rows = _leading_rows(clusters, listed, weights * (y - treated.adjusted), weights * y)
    ids, total = [None] * len(rows) if id is None else values_of(take(table.labels(id), rows)), float(weights @ y)
    for unit, row, label in zip(listed.tolist(), rows.tolist(), ids, strict=True):
        yield InfluentialValue(
            variable=name,
            row=row,
            id=label,
            observed=y[row],
            adjusted_value=treated.adjusted[row],
            conditional_bias=treated.biases[unit],
            share=divide(treated.biases[unit], abs(total)),
            treated=bool(treated.cuts[unit]),
        )


def _leading_rows(clusters: Integers, listed: Integers, cuts: Floats, contributions: Floats) -> Integers:
    """Of each listed cluster, the row that was cut most, or else that contributes most."""
    rows = np.flatnonzero(np.isin(clusters, listed, kind="table"))
    rows = rows[np.lexsort((-np.abs(contributions[rows]), -np.abs(cuts[rows]), clusters[rows]))]
    return rows[clusters[rows].searchsorted(listed)]
