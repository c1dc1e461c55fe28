"""The weights file and the editing list of /survey-estimate."""

from collections.abc import Iterator, Mapping

import numpy as np

from steadfit.data.levels import values_of
from steadfit.data.table import Table, take
from steadfit.stats.sampling.outliers import TreatedOutliers
from steadfit.stats.sampling.units import editing_list, robust_weights
from steadfit.stats.sampling.variance import Weighting
from steadfit_schemas.survey_estimate import InfluentialValue, WeightedUnits


def weighted_units(
    table: Table, id: str | None, weighting: Weighting, treated: Mapping[str, TreatedOutliers]
) -> WeightedUnits:
    """Every row's final weight, and what became of each of its values."""
    weights = weighting.weights
    return WeightedUnits(
        row=np.arange(table.n_rows, dtype=np.int32),
        weight=weights,
        conditional_bias={name: weighting.design.by_row(each.biases) for name, each in treated.items()},
        adjusted_value={name: each.adjusted for name, each in treated.items()},
        robust_weight={
            name: robust_weights(weights, table.numbers(name), each.adjusted) for name, each in treated.items()
        },
        adjusted_count={name: each.counts for name, each in treated.items() if each.counts is not None} or None,
        **({} if id is None else {"id": values_of(table.labels(id))}),
    )


def influential(
    table: Table, id: str | None, name: str, weighting: Weighting, treated: TreatedOutliers
) -> Iterator[InfluentialValue]:
    """The first-stage units that were treated, and the next largest biases."""
    listed = editing_list(weighting, y := table.numbers(name), treated)
    ids = [None] * len(listed.rows) if id is None else values_of(take(table.labels(id), listed.rows))
    for unit, row, share, label in zip(listed.units.tolist(), listed.rows.tolist(), listed.shares, ids, strict=True):
        yield InfluentialValue(
            variable=name,
            row=row,
            id=label,
            observed=y[row],
            adjusted_value=treated.adjusted[row],
            conditional_bias=treated.biases[unit],
            share=share,
            treated=bool(treated.cuts[unit]),
        )
