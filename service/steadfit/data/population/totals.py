"""A population known only by its totals: each cell's unsampled units, as that many copies of their mean."""

import numpy as np

from steadfit.data.formula.terms import term_label
from steadfit.data.population.cells import Cells, describe_cell
from steadfit.data.population.sample import Sample
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Floats, Integers

ROUNDING = 1e-9
# Published totals are rounded, so a cell that is sampled whole may miss its total by this share.
PUBLISHED_ROUNDING = 1e-3


def summed_columns(sample: Sample) -> list[str]:
    """The columns that the table gives as totals. Refuses a model that such totals do not determine."""
    if sample.model.link.name != "identity":
        raise _undetermined(f"predictions under the {sample.model.link.name} link")
    formula, levels = sample.formula, sample.coding.levels
    for term in (*formula.terms, *((offset,) for offset in formula.offsets)):
        numeric = [variable for variable in term if variable.label not in levels]
        if len(numeric) > 1 or any(v.column is None for v in term):
            raise _undetermined(f"the term {quote(term_label(term))}")
    variables = (*formula.variables, *formula.offsets)
    summed = [v.column for v in variables if v.label not in levels] + [sample.roles.variance]
    labels = {sample.roles.domain, *(v.column for v in variables if v.label in levels)}
    names = [name for name in dict.fromkeys(summed) if name is not None]
    if both := [name for name in names if name in labels]:
        raise _undetermined(f"{quote(both[0])} both as a number and as a label")
    if dates := sample.coding.dates.intersection(names):
        raise _undetermined(f"the dates of {quote(min(dates))}")
    return names


def cell_means(sample: Sample, frame: Table, counts: Floats, cells: Cells) -> tuple[Table, Floats, Integers]:
    """One row for each cell, its unsampled units' count, and the row of `frame` that it came from."""
    present, rows = np.unique(cells.frame, return_index=True)
    table, left = frame.take(rows), cells.unsampled[present]
    columns = dict(table.columns)
    for name in summed_columns(sample):
        column = frame.column(name)
        # true or false is no total: it describes each of the row's units.
        per_row = frame.numbers(name) * (counts if isinstance(column, Numbers) and column.boolean else 1.0)
        sums = unsampled_sums(sample, frame, name, per_row, cells)[present]
        columns[name] = Numbers(sums / np.maximum(left, 1.0))
    return Table(table.field, columns, table.positions), left, rows


def unsampled_sums(sample: Sample, frame: Table, name: str, per_row: Floats, cells: Cells) -> Floats:
    """What each cell's total leaves once the sample is taken out, which must be possible."""
    values, n_cells = sample.table.numbers(name), len(cells.unsampled)
    sampled, totals = np.bincount(cells.sample, values, n_cells), np.bincount(cells.frame, per_row, n_cells)
    left, size = totals - sampled, np.bincount(cells.sample, np.abs(values), n_cells)
    non_negative = values.min() >= 0 and per_row.min(initial=0.0) >= 0
    negative = non_negative & (left < -ROUNDING * size)
    faulty = np.where(cells.unsampled > 0, negative, np.abs(left) > PUBLISHED_ROUNDING * size)
    if faulty.any():
        cell = int(faulty.argmax())
        place = describe_cell(cells.keys, frame, int((cells.frame == cell).argmax()))
        raise Refusal(
            "totals_contradict_sample",
            f"In `{frame.field}`, {quote(name)} totals {totals[cell]:.10g}{place}, and in the sample alone "
            f"{sampled[cell]:.10g}. That leaves {left[cell]:.6g} for {cells.unsampled[cell]:.0f} unsampled units. "
            "Send totals, not means, over the whole population and in the sample's units.",
        )
    return np.maximum(left, 0.0) if non_negative else left.astype(np.float64)


def _undetermined(what: str) -> Refusal:
    return Refusal(
        "totals_insufficient",
        f"`population_totals` cannot determine {what}. Totals serve the identity link and the terms x, g and "
        "x:g. Add a transform as a column of its own, or send the units as `population`.",
    )
