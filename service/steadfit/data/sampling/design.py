"""The design of a sample, from its columns."""

from dataclasses import dataclass

import numpy as np

from steadfit.data.levels import numbered
from steadfit.data.magnitude import check_magnitude
from steadfit.data.sampling.labels import Crossing, cross, names_in
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Floats, Integers, number_pairs, sum_by
from steadfit.stats.sampling.design import Design

NONRESPONSE = "Impute it; or leave out the units that did not respond, and mend the weights by `calibration`."


@dataclass(frozen=True)
class DesignColumns:
    """The columns that state a design, and whether its units were drawn independently."""

    weights: str | None
    strata: str | None
    cluster: str | None
    stratum_size: str | None
    poisson: bool


def complete_columns(table: Table, names: list[str | None]) -> Table:
    """These columns, none of which may have a gap."""
    used = table.select(names)
    used.require_complete(NONRESPONSE)
    return used


def read_design(sample: Table, columns: DesignColumns) -> tuple[Design, Crossing]:
    """The design, and its strata. The same cluster label in two strata is two clusters."""
    if not sample.n_rows:
        raise Refusal("no_rows", f"`{sample.field}` is empty.")
    names = [] if columns.strata is None else names_in(columns.strata, sample)
    table = complete_columns(sample, [columns.weights, *names, columns.cluster, columns.stratum_size])
    strata, clusters = cross(table, names), None
    unit_strata = strata.codes
    if columns.cluster is not None:
        clusters, unit_strata = _clusters(strata, *numbered(table, columns.cluster))
    sampled, fractions = np.bincount(unit_strata), None
    if columns.stratum_size is not None:
        fractions = sampled / _stratum_sizes(table, columns.stratum_size, strata, sampled)
    weights = (
        _weights(table, columns.weights) if fractions is None or columns.weights else (1 / fractions)[strata.codes]
    )
    design = Design(weights, clusters, unit_strata, fractions, columns.poisson)
    if not columns.poisson:
        _require_two_units(design, strata, "cluster" if columns.cluster else "unit")
    if fractions is not None and (certain := design.subsampled() & (fractions == 1)).any():
        raise Refusal(
            "invalid_design",
            f"Every cluster was drawn{_where(strata, int(certain.argmax()))}, but its weights show that only some of "
            "its rows were, so it would get no variance. Make each such cluster a stratum, whose `cluster` is the "
            "next stage's unit.",
        )
    return design, strata


def unit_classes(table: Table, name: str, design: Design) -> tuple[list[Integers], Crossing]:
    """The first-stage units at each level of a column, which must not split a cluster."""
    crossing = cross(complete_columns(table, list(names := names_in(name, table))), names)
    codes = crossing.codes
    if design.clusters is not None:
        codes = np.zeros(len(design.strata), crossing.codes.dtype)
        codes[design.clusters] = crossing.codes
        if (split := codes[design.clusters] != crossing.codes).any():
            complaint = "varies within a cluster. A cluster is treated whole, so `treat_by` must not split one."
            table.refuse_rows(split, "invalid_design", name, complaint)
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1]), crossing


def _clusters(strata: Crossing, labels: Integers, n_labels: int) -> tuple[Integers, Integers]:
    """Each row's cluster, and each cluster's stratum."""
    of_label = np.zeros(n_labels, strata.codes.dtype)
    of_label[labels] = strata.codes
    if (of_label[labels] == strata.codes).all():
        return labels.astype(np.intp, copy=False), of_label
    return number_pairs(strata.codes, len(strata.cells), labels, n_labels)[:2]


def _weights(table: Table, name: str | None) -> Floats:
    weights = table.numbers(str(name))
    if (faulty := weights <= 0).any():
        complaint = "is not positive. A design weight is 1 over the unit's probability; leave out units out of scope."
        table.refuse_rows(faulty, "invalid_weights", str(name), complaint)
    check_magnitude(weights, str(name), table)
    return weights


def _stratum_sizes(table: Table, name: str, strata: Crossing, sampled: Integers) -> Floats:
    values, sizes = table.numbers(name), np.zeros(len(sampled))
    check_magnitude(values, name, table)
    sizes[strata.codes[::-1]] = values[::-1]
    if (varies := values != sizes[strata.codes]).any():
        remedy = "Give every row its stratum's size" if strata.names else "Name the `strata`"
        table.refuse_rows(varies, "invalid_design", name, f"differs from the first row of its stratum. {remedy}.")
    if (short := sizes < sampled).any():
        at = int(short.argmax())
        raise Refusal(
            "invalid_design",
            f"{table.describe(name)} is {sizes[at]:g}{_where(strata, at)}, below the {sampled[at]} "
            "first-stage units that were sampled. `stratum_size` counts those of the population: clusters if there "
            "are any, and no fraction.",
        )
    return sizes


def _require_two_units(design: Design, strata: Crossing, unit: str) -> None:
    certain = sum_by(strata.codes, design.weights != 1) == 0 if design.fractions is None else design.fractions == 1
    if len(lonely := np.flatnonzero((design.sizes == 1) & ~certain)):
        place = (
            f"The strata {quote_some(map(strata.label, lonely.tolist()))} have" if strata.names else "The sample has"
        )
        raise Refusal(
            "lonely_cluster",
            f"{place} one sampled {unit}, from which no variance can be estimated. Merge each such stratum with a "
            "like one; or if it is take-all, give it a `stratum_size` of 1.",
        )


def _where(strata: Crossing, at: int) -> str:
    return f" in the stratum {quote(strata.label(at))}" if strata.names else ""
