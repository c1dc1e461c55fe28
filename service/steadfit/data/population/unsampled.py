"""The unsampled units as counted rows, whichever way the population was given."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steadfit.data.design import build_matrix, offset_of
from steadfit.data.formula.syntax import Name
from steadfit.data.formula.variables import Variable
from steadfit.data.levels import MAX_EXACT_INTEGER
from steadfit.data.population import ids, overlap, totals
from steadfit.data.population.cells import Cells, Grouping, count_cells, group_by
from steadfit.data.population.sample import NO_UNIT_IS_DROPPED, Sample, variance_of
from steadfit.data.population.strata import strata_of
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal
from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.least_squares import QR
from steadfit.stats.linear.prediction import departures
from steadfit.stats.survey.unsampled import Block

BLOCK_CELLS = 1 << 18
MIN_BLOCK_ROWS = 4096  # building a block has a fixed cost per term


@dataclass(frozen=True)
class Rows:
    """Rows of a frame, each of which stands for some number of units."""

    table: Table
    counts: NDArray[Any]  # the units that each row adds: zero to skip it, negative to take sampled ones out
    domains: Integers
    strata: Integers

    def take(self, rows: slice | Integers) -> "Rows":
        """The rows at these positions."""
        return Rows(self.table.take(rows), self.counts[rows], self.domains[rows], self.strata[rows])

    def where(self, keep: Booleans) -> "Rows":
        """The rows for which `keep` is true."""
        return self if keep.all() else self.take(np.flatnonzero(keep))


@dataclass(frozen=True)
class Unsampled:
    """The units outside a sample, with their domains and strata."""

    parts: tuple[Rows, ...]  # the frame; then the sample, if it has to be subtracted
    domains: Grouping  # one nameless domain if the request has none
    strata: Integers  # of each sampled unit
    n_strata: int
    identified: bool  # whether the rows are the unsampled units themselves, not sums or differences

    def by_stratum(self) -> Floats:
        """(h,): the number of unsampled units."""
        if self.n_strata == 1:
            return np.array([sum(float(part.counts.sum()) for part in self.parts)])
        sizes: Floats = np.sum([np.bincount(part.strata, part.counts, self.n_strata) for part in self.parts], axis=0)
        return sizes


def read_unsampled(sample: Sample, source: Table) -> Unsampled:
    """Find the units outside the sample, in the request's `population`, `nonsampled` or `population_totals`."""
    roles = sample.roles
    if source.field == "population_totals":
        totals.summed_columns(sample)
    # Counted cells have no ids to match; the sample's then serve as labels only.
    has_ids = source.field != "population_totals" and (roles.count is None or source.find(roles.id) is not None)
    frame = _frame(sample, source, roles.id if has_ids else None)
    counts = None if roles.count is None else _counts(frame, roles.count)
    units = np.ones(frame.n_rows, dtype=np.int8) if counts is None else counts
    if roles.domain is None:
        domains = Grouping(("",), np.zeros(sample.table.n_rows, np.int8), np.zeros(frame.n_rows, np.int8))
    else:
        domains = group_by(_key(roles.domain), sample.table, frame)
    if roles.id is not None and has_ids:
        units = units - ids.sampled_rows(sample.table, frame, roles.id)
        if units.min(initial=0) < 0:
            frame.refuse_rows(units < 0, "population_too_small", str(roles.count), "is 0 for a sampled unit.")
        if source.field == "population" and roles.domain is not None:  # ids can match while domains are spelt apart
            count_cells([_key(roles.domain)], [domains], sample.table, frame, counts)
    elif roles.id is not None:
        ids.unique_ids(sample.table, roles.id)
    own_strata, strata, n_strata = strata_of(sample, frame)
    unsampled = Unsampled((Rows(frame, units, domains.frame, strata),), domains, own_strata, n_strata, identified=True)
    if source.field == "nonsampled":
        overlap.refuse_sample_inside(sample, replace(source, columns={**frame.columns, **source.columns}))
    elif roles.id is None or not has_ids:
        return replace(unsampled, parts=_subtract_sample(sample, unsampled, counts), identified=False)
    return unsampled


def blocks_of(sample: Sample, qr: QR, parts: tuple[Rows, ...]) -> Iterator[Block]:
    """The rows that count, a block at a time, each with its design. The sample must determine them all."""
    x = sample.model.x
    step = max(MIN_BLOCK_ROWS, BLOCK_CELLS // (len(x.dense_at) + x.n_columns - qr.rank + 1))
    for part in parts:
        for start in range(0, part.table.n_rows, step):
            rows = part.take(slice(start, start + step))
            rows = rows.where(rows.counts != 0)
            table = rows.table
            if table.n_rows:
                block = Block(
                    x=build_matrix(sample.coding, table, x.centre),
                    offset=offset_of(sample.formula, table),
                    variance=variance_of(table, sample.roles.variance, allow_zero=True),
                    count=rows.counts.astype(np.float64, copy=False),
                    domains=rows.domains,
                    strata=rows.strata,
                )
                _require_estimable(sample, qr, table, block)
                yield block


def _frame(sample: Sample, source: Table, id_column: str | None) -> Table:
    roles = sample.roles
    wanted = (*sample.formula.predictor_columns, roles.variance, roles.domain, roles.count, id_column)
    names = [name for name in wanted if name is not None]
    if source.field == "nonsampled" and not source.n_rows:  # a census: an empty table need not name its columns
        empty = sample.table.take(slice(0, 0))
        columns = {name: empty.columns.get(name, Numbers(np.zeros(0))) for name in names}
        return replace(source, columns=columns)
    frame = source.select(names)
    frame.require_complete(NO_UNIT_IS_DROPPED)
    return frame


def _counts(frame: Table, name: str) -> Floats:
    counts = frame.numbers(name)
    if (faulty := (counts < 0) | (counts != np.round(counts))).any():
        complaint = f"is {counts[faulty.argmax()]:g}. A `count` of units is a whole number, zero or more."
        frame.refuse_rows(faulty, "invalid_count", name, complaint)
    if counts.max(initial=0) > MAX_EXACT_INTEGER or counts.sum() > MAX_EXACT_INTEGER:
        detail = (
            f"{frame.describe(name)} adds up to more units than can be counted exactly. Check that it is a `count`."
        )
        raise Refusal("invalid_count", detail)
    return counts


def _subtract_sample(sample: Sample, whole: Unsampled, counts: Floats | None) -> tuple[Rows, ...]:
    frame, domains = whole.parts[0], whole.domains
    cells = _cells(sample, frame.table, counts, domains)
    if frame.table.field == "population_totals":
        assert counts is not None  # the request's schema asks for it
        table, left, rows = totals.cell_means(sample, frame.table, counts, cells)
        return (Rows(table, left, frame.domains[rows], frame.strata[rows]),)
    for name in sample.numeric_predictors:
        values = frame.table.numbers(name)
        totals.unsampled_sums(sample, frame.table, name, values if counts is None else values * counts, cells)
    # A cell that is sampled whole leaves on both sides, so a take-all stratum needs no coefficient.
    is_open = cells.unsampled > 0
    left, subtracted = frame.counts * is_open[cells.frame], is_open[cells.sample]
    # The model does not describe take-all units: its prediction for one may be impossible, or so large that
    # subtracting it would lose every digit of the rest. So each leaves together with a row that is just like it.
    for unit, row in overlap.twins(sample, subtracted & ~sample.modelled, frame.table, left, cells):
        subtracted[unit] = False
        left[row] -= 1
    taken_out = Rows(sample.table, -subtracted.astype(np.int8), domains.sample, whole.strata)
    return replace(frame, counts=left), taken_out


def _key(column: str) -> Variable:
    return Variable(column, Name(column), Name(column), "label")


def _cells(sample: Sample, frame: Table, counts: Floats | None, domains: Grouping) -> Cells:
    keys = sample.coding.factors
    groupings = [group_by(key, sample.table, frame) for key in keys]
    # As a factor, a column takes 1.1 and 1.10 for one number. As the domain it keeps them apart.
    known = {(key.column, len(grouping.levels)) for key, grouping in zip(keys, groupings, strict=True)}
    if (domain := sample.roles.domain) is not None and (domain, len(domains.levels)) not in known:
        keys, groupings = [*keys, _key(domain)], [*groupings, domains]
    return count_cells(keys, groupings, sample.table, frame, counts)


def _require_estimable(sample: Sample, qr: QR, table: Table, block: Block) -> None:
    if not qr.kept.all() and (faulty := departures(qr, block.x)).any():
        column = int(faulty.any(axis=0).argmax())
        name = sample.coding.names[np.flatnonzero(~qr.kept)[column]]
        complaint = (
            "takes a value that the sample cannot predict for: there, that column is constant or follows from "
            "the others. Remove the term, or merge the cell with one that was sampled."
        )
        table.refuse_rows(faulty[:, column], "not_estimable", name, complaint)
