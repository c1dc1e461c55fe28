"""The known totals of a calibration, as columns for the sample."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steadfit.data.magnitude import check_magnitude
from steadfit.data.sampling.design import complete_columns
from steadfit.data.sampling.labels import cross, names_in
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, blaming, quote, quote_some
from steadfit.limits import Limits
from steadfit.stats.arrays import Floats, Integers, sum_by
from steadfit.stats.matrix import Matrix
from steadfit.stats.sampling.calibration import Calibrated, Targets

UNITS = "1"  # the name under which the population's size is given
Totals = Mapping[str, float | Mapping[str, float]]


@dataclass(frozen=True)
class _Margin:
    """One entry of the totals: a column for each of its cells."""

    names: list[str]
    totals: list[float]
    values: Floats | None  # (n,); None where units are counted
    cells: Integers | None  # (n,); None for one total


@blaming("calibration")
def read_targets(table: Table, totals: Totals, weights: Floats, limits: Limits) -> tuple[Targets, list[str]]:
    """The targets, and a name for each."""
    margins = sorted((_margin(table, key, given) for key, given in totals.items()), key=lambda m: m.cells is not None)
    names = [name for margin in margins for name in margin.names]
    if len(names) > limits.max_design_columns:
        raise Refusal("design_too_large", f"`calibration` has over {limits.max_design_columns} totals.", 413)
    n, columns, sizes, allowed, counted = table.n_rows, [], [], [], False
    for margin in margins:
        values = np.ones(n) if margin.values is None else margin.values
        cells = np.zeros(n, np.int8) if margin.cells is None else margin.cells
        shape = (n, len(margin.names))
        columns.append(values if margin.cells is None else sparse.csr_array((values, cells, np.arange(n + 1)), shape))
        sizes += (sum_by(cells, weights * np.abs(values)) + np.abs(margin.totals)).tolist()
        # Each margin of counts adds up to the population, so after the first, one cell follows from the others.
        allowed += [True] * (len(margin.names) - 1) + [not counted or margin.values is not None]
        counted |= margin.values is None
    width = sum(margin.cells is None for margin in margins)
    dense = np.array(columns[:width]).reshape(width, n).T
    coded = sparse.hstack(columns[width:], format="csr") if columns[width:] else None
    x = Matrix(dense, np.arange(width), coded, np.arange(width, len(names)), np.zeros(len(names)), intercept=False)
    return Targets(x, np.concatenate([margin.totals for margin in margins]), np.array(sizes), np.array(allowed)), names


@blaming("calibration")
def require_met(calibration: Calibrated, targets: Targets, names: list[str]) -> None:
    """Refuse totals that the weights do not reproduce."""
    if not calibration.missed.any():
        return
    if (calibration.missed & calibration.qr.kept).any():
        limited = np.isfinite(targets.bounds).any()
        kind = "weights within the `bounds`" if limited else "positive weights" if targets.raking else "weights"
        missed = quote_some(name for name, fails in zip(names, calibration.missed, strict=True) if fails)
        raise Refusal(
            "totals_unreachable",
            f"No {kind} reproduce the totals {missed}. Check that they are in the sample's units, "
            f"{'widen the bounds, ' * bool(limited)}or merge small cells.",
        )
    at = int(calibration.missed.argmax())
    raise Refusal(
        "totals_contradict",
        f"The total {quote(names[at])} is {targets.totals[at]:.10g}, but in this sample the other totals make it "
        f"{targets.x.transpose_dot(calibration.weights)[at]:.10g}. Margins must add up to the same population: "
        "correct one, or leave it out.",
    )


def _margin(table: Table, key: str, given: float | Mapping[str, float]) -> _Margin:
    if not isinstance(given, Mapping):
        return _Margin([key], [given], None if key == UNITS and not table.find(key) else _numbers(table, key), None)
    names, values = names_in(key, table), None
    table = complete_columns(table, list(names))
    numeric = [name for name in names if isinstance(column := table.column(name), Numbers) and not column.categorical]
    # Where the keys have fewer parts than there are columns, one column is summed and the others are levels.
    if numeric and any(label.count(":") + 1 < len(names) for label in given):
        names, values = [name for name in names if name != numeric[0]], _numbers(table, numeric[0])
    crossing = cross(table, names)
    labels = list(map(crossing.label, range(len(crossing.cells))))
    if absent := [label for label in labels if label not in given]:
        detail = f"`calibration.totals` has no total of {quote(key)} for {quote_some(absent)}. Give one for each level."
        raise Refusal("invalid_totals", detail)
    if unsampled := [label for label in given.keys() - set(labels) if given[label]]:
        detail = (
            f"No sampled unit has the levels {quote_some(sorted(unsampled))} of {quote(key)}, so no weights can meet"
        )
        raise Refusal("totals_unreachable", f"{detail} their totals. Merge each with a level that was sampled.")
    return _Margin([f"{key} {label}" for label in labels], [given[label] for label in labels], values, crossing.codes)


def _numbers(table: Table, name: str) -> Floats:
    values = complete_columns(table, [name]).numbers(name)
    check_magnitude(values, name, table)
    return values
