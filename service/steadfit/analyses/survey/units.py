"""The per-unit parts of a robust total: the sample, the editing list and the unsampled units."""

import numpy as np

from steadfit.analyses.records import expand_to_rows
from steadfit.data.levels import Level, codes_of, values_of
from steadfit.data.population.sample import Sample
from steadfit.data.population.take_all import Suspects
from steadfit.data.population.unsampled import Unsampled, blocks_of
from steadfit.data.table import Table
from steadfit.errors import Refusal
from steadfit.stats.arrays import Floats, divide
from steadfit.stats.glm.fit import Fit
from steadfit.stats.survey.methods import most_influential
from steadfit.stats.survey.totals import Overall, adjusted_values
from steadfit.stats.survey.unsampled import predict_block
from steadfit_schemas.robust_total import InfluentialUnit, NonsampledUnits, SampledUnits


def sampled_units(sample: Sample, fit: Fit, overall: Overall) -> SampledUnits:
    """Each sampled unit's weight, bias and treatment. A take-all unit has weight 1 and no bias."""
    modelled, observed = sample.modelled, sample.response.values
    biases = expand_to_rows(overall.plain.biases, modelled, fill=0.0)
    shift = overall.estimates.total.estimate - overall.estimates.blup.estimate
    adjusted = adjusted_values(sample.model.y, overall)
    undefined = np.full(len(observed), np.nan)
    return SampledUnits(
        row=sample.table.row_numbers(),
        id=_ids(sample.table, sample.roles.id),
        observed=observed,
        fitted=expand_to_rows(fit.mu, modelled),
        weight=1 + expand_to_rows(overall.plain.extra_weights, modelled, fill=0.0),
        conditional_bias=biases,
        robust_conditional_bias=undefined if np.isnan(overall.treatment.threshold) else biases + shift,
        treated=expand_to_rows(overall.treatment.treated.astype(np.float64), modelled, fill=0.0) > 0,
        adjusted_value=undefined
        if adjusted is None
        else np.where(modelled, expand_to_rows(adjusted, modelled), observed),
    )


def editing_list(units: SampledUnits, suspects: Suspects, blup: float) -> list[InfluentialUnit]:
    """Suspect take-all units; then, by the size of their bias, every treated unit and the ten largest."""
    rows = most_influential(units.conditional_bias, units.treated)
    return [
        InfluentialUnit(
            row=row,
            id=units.id[row],
            observed=units.observed[row],
            fitted=fitted,
            conditional_bias=units.conditional_bias[row],
            share=divide(units.conditional_bias[row], abs(blup)),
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
    blocks = blocks_of(sample, fit.qr, unsampled.parts)
    fitted = np.concatenate([np.zeros(0), *(predict_block(sample.model, fit.coefficients, b)[1] for _, b in blocks)])
    names = [name for name in (sample.roles.id, sample.formula.response.column) if frame.find(name)]
    table = frame.select(name for name in names if name is not None).take(rows)
    return NonsampledUnits(
        row=rows,
        id=_ids(table, sample.roles.id),
        fitted=fitted,
        conditional_bias=fitted - _known_responses(sample, table),
    )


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
