"""Builds the design matrix of a table under a coding."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from steadfit.data.coding import Coding
from steadfit.data.formula.terms import Formula, term_label
from steadfit.data.formula.variables import Variable, column_of, computable_rows, numbers_of
from steadfit.data.levels import UNSEEN, codes_of, level_at, require_exact, require_spelling
from steadfit.data.magnitude import check_magnitude
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.stats import polynomials, splines
from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.matrix import Matrix

# A term with more cells than this is stored sparse. Below it, BLAS on zeros beats sparse bookkeeping.
MAX_DENSE_CELLS = 24


class _Strip(NamedTuple):
    """Columns of one term that share their numeric part: one for each cell of the term's factors."""

    label: str
    values: Floats | None  # (n,): the product of the numeric variables; None if there is none
    cells: Integers | None  # (n,): each row's cell, negative at a baseline; None without factors
    positions: list[int]  # the column of each cell


def build_matrix(coding: Coding, table: Table, centre: Floats | None = None, weights: Floats | None = None) -> Matrix:
    """The matrix of a table without gaps. New rows take the `centre` of the matrix that was fitted.

    Otherwise the centre is the mean under `weights`, so that a far row of little weight costs no digits.
    """
    n, intercept, fitting = table.n_rows, coding.formula.intercept, centre is None
    if not fitting:
        _require_same_dates(coding, table)
    dense_at, coded_at = _split_columns(coding)
    dense, slots = np.empty((n, len(dense_at)), order="F"), {position: k for k, position in enumerate(dense_at)}
    centre = np.zeros(coding.n_columns) if centre is None else centre
    dense[:, : int(intercept)] = 1.0
    shares = (np.full(n, 1 / n) if weights is None else weights / weights.sum()) if intercept and fitting else None
    coded: list[_Strip] = []
    for strip in _strips(coding, table):
        if strip.values is not None:
            check_magnitude(strip.values, strip.label, table, fitting=fitting)
        if strip.positions[0] not in slots:
            coded.append(strip)
            continue
        for position, values in _dense_columns(strip):
            if shares is not None:
                centre[position] = values.dot(shares)
            np.subtract(values, centre[position], out=dense[:, slots[position]])
    at = (np.array(dense_at, dtype=np.intp), np.array(coded_at, dtype=np.intp))
    return Matrix(dense, at[0], _sparse(coded, at[1], n), at[1], centre, intercept)


def offset_of(formula: Formula, table: Table) -> Floats | float:
    """The sum of the formula's offsets in each row, or 0.0 if it has none."""
    offset: Floats | float = 0.0
    for variable in formula.offsets:
        values = numbers_of(variable, table)
        check_magnitude(values, variable.label, table, fitting=False)
        offset = offset + values
    return offset


def factor_codes(coding: Coding, variable: Variable, table: Table) -> Integers:
    """Each row's position among the factor's fitted levels. Any other level is refused."""
    column, levels = column_of(variable, table), coding.levels[variable.label]
    require_exact(column, variable.label, table)
    require_spelling(column, levels, variable.label, table)
    codes = codes_of(column, levels)
    if len(codes) and codes.min() == UNSEEN:
        level = quote(level_at(column, int(codes.argmin())))
        complaint = (
            f"has the level {level}, which no fitted row has, so nothing can be predicted for it. "
            f"Merge it with one of {quote_some(levels)}."
        )
        table.refuse_rows(codes == UNSEEN, "unseen_level", variable.label, complaint)
    return codes


def baseline_columns(coding: Coding, table: Table, starts: Integers) -> Booleans:
    """(groups, p): the columns that each group would not have alone, where its first level is a factor's baseline.

    The groups are the runs of rows that begin at `starts`.
    """
    baselines = np.zeros((len(starts), coding.n_columns), dtype=bool)
    firsts = {factor: np.minimum.reduceat(factor_codes(coding, factor, table), starts) for factor in coding.contrasted}
    for term, contrasted, span in zip(coding.formula.terms, coding.contrasts, coding.spans, strict=True):
        stride = 1
        for variable in term if contrasted else ():
            width = coding.width(variable, contrasted)
            if variable in contrasted:
                levels = 1 + np.arange(len(span)) // stride % width
                baselines[:, span.start : span.stop] |= levels == firsts[variable][:, np.newaxis]
            stride *= width
    return baselines


def seen_rows(coding: Coding, table: Table) -> Booleans:
    """Which rows of a table without gaps have only levels that were fitted."""
    seen = np.ones(table.n_rows, dtype=bool)
    for factor in coding.factors:
        seen &= computable_rows(factor, table)
        seen[seen] = codes_of(column_of(factor, table.where(seen)), coding.levels[factor.label]) != UNSEEN
    return seen


def _require_same_dates(coding: Coding, table: Table) -> None:
    """A plain number may count from any day and in any unit, so it cannot stand for a date."""
    for name in coding.numeric_columns():
        column = table.column(name)
        if table.n_rows and isinstance(column, Numbers) and column.date != (name in coding.dates):
            found, fitted = (
                ("dates", "plain numbers") if column.date else ("plain numbers", "dates, such as 2024-03-31")
            )
            raise Refusal(
                "invalid_column", f"{table.describe(name)} holds {found}, but the model was fitted to {fitted}."
            )


def _split_columns(coding: Coding) -> tuple[list[int], list[int]]:
    """The positions of the dense columns, and of the sparse ones."""
    dense_at: list[int] = [0] if coding.formula.intercept else []
    coded_at: list[int] = []
    for term, span in zip(coding.formula.terms, coding.spans, strict=True):
        wide = len(span) > MAX_DENSE_CELLS and len(span) > MAX_DENSE_CELLS * math.prod(v.width for v in term)
        (coded_at if wide else dense_at).extend(span)
    return dense_at, coded_at


def _strips(coding: Coding, table: Table) -> Iterator[_Strip]:
    codes = {v: factor_codes(coding, v, table) for v in coding.factors}
    for term, contrasted, span in zip(coding.formula.terms, coding.contrasts, coding.spans, strict=True):
        if len(span) == len(term) == 1 and term[0] not in codes:  # the commonest term needs none of what follows
            yield _Strip(term[0].label, numeric_columns(coding, term[0], table)[0], None, [span.start])
            continue
        cells: Integers | None = None
        positions, stride = [span.start], 1
        numerics: list[list[tuple[int, Floats]]] = []
        for variable in term:
            width = coding.width(variable, contrasted)
            if variable in codes:
                own = codes[variable] - (variable in contrasted)
                cells = own if cells is None else np.where((cells < 0) | (own < 0), -1, cells + len(positions) * own)
                positions = [position + stride * level for level in range(width) for position in positions]
            else:
                numerics.append([(stride * k, c) for k, c in enumerate(numeric_columns(coding, variable, table))])
            stride *= width
        for combination in product(*numerics):
            values = reduce(np.multiply, (column for _, column in combination)) if combination else None
            shift = sum(shift for shift, _ in combination)
            yield _Strip(term_label(term), values, cells, [position + shift for position in positions])


def numeric_columns(coding: Coding, variable: Variable, table: Table) -> list[Floats]:
    """A numeric variable's one column, or those of its polynomial or spline."""
    values = numbers_of(variable, table)
    if variable.spline is not None:
        return splines.evaluate(variable.spline, values)
    if variable.role == "powers":
        return [values ** (power + 1) for power in range(variable.width)]
    basis = coding.polynomials.get(variable.label)
    return [values] if basis is None else polynomials.evaluate(basis, values)


def _dense_columns(strip: _Strip) -> Iterator[tuple[int, Floats]]:
    for cell, position in enumerate(strip.positions):
        if strip.cells is None and strip.values is not None:
            yield position, strip.values
        else:
            yield position, np.where(strip.cells == cell, 1.0 if strip.values is None else strip.values, 0.0)


def _sparse(strips: list[_Strip], coded_at: Integers, n_rows: int) -> sparse.csr_array | None:
    """Each strip has one entry in each row, zero at a baseline, so the row pointers are evenly spaced."""
    if not strips:
        return None
    values = np.empty((n_rows, len(strips)))
    columns = np.empty(values.shape, dtype=np.int64)
    for index, strip in enumerate(strips):
        assert strip.cells is not None
        values[:, index] = (strip.cells >= 0) * (1.0 if strip.values is None else strip.values)
        columns[:, index] = coded_at.searchsorted(strip.positions)[strip.cells]
    pointers = np.arange(n_rows + 1) * len(strips)
    return sparse.csr_array((values.ravel(), columns.ravel(), pointers), (n_rows, len(coded_at)))


def require_room(coding: Coding, table: Table, limits: Limits) -> None:
    """Refuse a design that is over the limits, before it is built."""
    if coding.n_columns > limits.max_design_columns:
        widths = [span.stop - span.start for span in coding.spans]
        widest = term_label(coding.formula.terms[widths.index(max(widths))])
        raise Refusal(
            "design_too_large",
            f"The model has over {limits.max_design_columns} columns, most of all from {quote(widest)}. "
            "Text is a factor, with a column per level: is this an identifier, or numbers sent as text?",
            413,
        )
    if table.n_rows * coding.n_columns > limits.max_design_cells:  # only the dense columns count
        require_design_cells(table, len(_split_columns(coding)[0]), limits)


def require_design_cells(table: Table, n_dense: int, limits: Limits) -> None:
    """Refuse to hold this many dense columns for each row of a table."""
    if table.n_rows * n_dense > limits.max_design_cells:
        raise Refusal(
            "design_too_large",
            f"The model for `{table.field}` has {table.n_rows} rows by {n_dense} columns, over the limit of "
            f"{limits.max_design_cells} cells. Use fewer terms or rows.",
            413,
        )
