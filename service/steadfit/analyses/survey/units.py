"""The per-unit parts of a robust total: the sample, the editing list and the unsampled units."""

import numpy as np

from steadfit.data.levels import Level, codes_of, values_of
from steadfit.data.population.sample import Sample
from steadfit.data.population.unsampled import Unsampled, blocks_of
from steadfit.data.table import Table
from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, expand_to_rows
from steadfit.stats.glm.fit import Fit
from steadfit.stats.survey.assumptions import Suspects
from steadfit.stats.survey.editing import bias_shares, most_influential
from steadfit.stats.survey.totals import OverallTotal
from steadfit.stats.survey.units import sampled_values, unsampled_values
from steadfit_schemas.robust_total import InfluentialUnit, NonsampledUnits, SampledUnits


def sampled_units(sample: Sample, fit: Fit, overall: OverallTotal) -> SampledUnits:
    """Each sampled unit's weight, bias and treatment."""
    observed, ids = sample.response.values, _ids(sample.table, sample.roles.id)
    values = sampled_values(fit, overall, observed, sample.modelled)
    return SampledUnits(row=sample.table.row_numbers(), id=ids, observed=observed, **vars(values))


def editing_records(units: SampledUnits, suspects: Suspects, blup: float) -> list[InfluentialUnit]:
    """Suspect take-all units; then, by the size of their bias, every treated unit and the ten largest."""
    rows, shares = most_influential(units.conditional_bias, units.treated), bias_shares(units.conditional_bias, blup)
    return [
        InfluentialUnit(
            row=row,
            id=units.id[row],
            observed=units.observed[row],
            fitted=fitted,
            conditional_bias=units.conditional_bias[row],
            share=shares[row],
            treated=bool(units.treated[row]),
            take_all=take_all,
        )
        for take_all, listed, means in ((True, suspects.rows, suspects.fitted), (False, rows, units.fitted[rows]))
        for row, fitted in zip(listed.tolist(), means.tolist(), strict=True)
    ]


def nonsampled_units(sample: Sample, frame: Table, unsampled: Unsampled, fit: Fit) -> NonsampledUnits:
    """Each unsampled unit's prediction, and its error where the frame has the response."""
    if not unsampled.identified:
        raise Refusal(
            "invalid_request",
            "To `include` nonsampled_units, they must be told apart from the sampled ones. "
            "Send `population` with `id`, or `nonsampled`.",
        )
    rows = np.flatnonzero(unsampled.parts[0].counts)
    names = [name for name in (sample.roles.id, sample.formula.response.column) if frame.find(name)]
    table = frame.select(names).take(rows)
    values = unsampled_values(fit, blocks_of(sample, fit.qr, unsampled.parts), _known_responses(sample, table))
    return NonsampledUnits(row=rows, id=_ids(table, sample.roles.id), **vars(values))


def _ids(table: Table, name: str | None) -> list[Level] | list[None]:
    return values_of(table.labels(name)) if name is not None and name in table.columns else [None] * table.n_rows


def _known_responses(sample: Sample, table: Table) -> Floats:
    name = str(sample.formula.response.column)
    if name not in table.columns:
        return np.full(table.n_rows, np.nan)
    if not sample.response.labels:
        return table.numbers(name)
    known = table.select([name]).complete_rows()
    codes = codes_of(table.where(known).column(name), sample.response.labels)
    return expand_to_rows(np.where(codes >= 0, codes, np.nan), known)
