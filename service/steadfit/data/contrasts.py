"""Combinations of a design's columns that treat a factor's levels alike, whichever is the baseline."""

from functools import reduce
from itertools import permutations

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.design import factor_codes, numeric_columns
from steadfit.data.formula.syntax import column_names
from steadfit.data.formula.variables import Variable
from steadfit.data.levels import codes_of, levels_of
from steadfit.data.table import Column, Numbers, Table, take
from steadfit.stats.arrays import Floats, Integers

MAX_GRID_ROWS = 1024


def sum_to_zero(coding: Coding) -> list[Floats]:
    """For each term, what turns its columns by cell into its columns under R's `contr.sum`."""

    def of_variable(variable: Variable, contrasted: frozenset[Variable]) -> Floats:
        identity = np.eye(coding.width(variable, contrasted))
        return np.vstack([identity, -np.ones(len(identity))]) if variable in contrasted else identity

    # As in a term's columns, the first variable varies fastest.
    return [
        reduce(
            lambda inner, outer: np.kron(outer, inner).astype(np.float64), (of_variable(v, contrasted) for v in term)
        )
        for term, contrasted in zip(coding.formula.terms, coding.contrasts, strict=True)
    ]


def nested_groups(coding: Coding, factor: Variable, table: Table) -> list[list[Variable]]:
    """The factors, grouped where one is nested in another: by its levels, or by a term such as `a / b`."""
    codes = {v: factor_codes(coding, v, table) for v in coding.factors}
    groups = {variable: [variable] for variable in codes}
    for inner, outer in permutations(codes, 2):
        one_of_each = np.zeros(len(coding.levels[inner.label]), dtype=np.int64)
        one_of_each[codes[inner]] = codes[outer]
        by_terms = inner != factor and all(outer in term for term in coding.formula.terms if inner in term)
        if groups[inner] is not groups[outer] and (by_terms or (one_of_each[codes[inner]] == codes[outer]).all()):
            merged = groups[outer] + groups[inner]
            groups |= dict.fromkeys(merged, merged)
    return [group for variable, group in groups.items() if variable == group[0]]


def reference_grid(coding: Coding, factor: Variable, table: Table) -> Floats:
    """(levels, p): each level's row, with other factors averaged equally and numbers at their mean. R: `emmeans`.

    Nested factors are averaged over the combinations that they have, from the inside out.
    """
    levels = coding.levels
    groups = [sorted(group, key=lambda v: len(levels[v.label])) for group in nested_groups(coding, factor, table)]
    cells = [_cells(coding, group, table) for group in groups]
    rows = np.ones((len(levels[factor.label]), coding.n_columns))
    for term, contrasted, span in zip(coding.formula.terms, coding.contrasts, coding.spans, strict=True):
        # Each part has an axis for the factor's level, and one for each variable of the term, the last first.
        axes, parts = term[::-1], [np.ones((len(rows), *[1] * len(term)))]
        for group, (codes, shares) in zip(groups, cells, strict=True):
            own = codes[group.index(factor)] if factor in group else 0 * codes[0]
            places = [own, *(codes[group.index(v)] if v in group else 0 * own for v in axes)]
            shape = [len(levels[v.label]) if v in group else 1 for v in axes]
            part = np.zeros([len(rows) if factor in group else 1, *shape])
            np.add.at(part, tuple(places), shares / np.bincount(own, shares)[own])
            parts.append(part[:, *(slice(int(v in contrasted and v in group), None) for v in axes)])
        for variable in (v for v in term if v.label not in levels):
            means = [column.mean() for column in numeric_columns(coding, variable, _typical_rows(variable, table))]
            parts.append(np.reshape(means, [1, *(len(means) if v == variable else 1 for v in axes)]))
        rows[:, span] = reduce(np.multiply, parts).reshape(len(rows), -1)
    return rows


def _cells(coding: Coding, group: list[Variable], table: Table) -> tuple[Integers, Floats]:
    """The combinations of levels, a row for each factor, and the share of each combination."""
    if len(group) == 1:
        n_levels = len(coding.levels[group[0].label])
        return np.arange(n_levels)[np.newaxis], np.ones(n_levels)
    codes = np.unique([factor_codes(coding, variable, table) for variable in group], axis=1)
    shares = np.ones(codes.shape[1])
    for depth in range(1, len(group)):  # a combination of the outer factors is split equally among its inner ones
        _, outer = np.unique(codes[:depth], axis=1, return_inverse=True)
        _, firsts = np.unique(codes[: depth + 1], axis=1, return_index=True)
        shares /= np.bincount(outer[firsts])[outer]
    return codes, shares


def _typical_rows(variable: Variable, table: Table) -> Table:
    """The variable's columns at their means. Like `emmeans`, it treats a column of two values as a factor."""
    typical: dict[str, Column] = {}
    for name in column_names(variable.expression):
        column = table.column(name)
        if isinstance(column, Numbers) and len(np.unique(column.values)) > 2:
            typical[name] = Numbers(column.values.mean(keepdims=True), date=column.date)
        else:
            typical[name] = take(column, np.unique(codes_of(column, levels_of(column)), return_index=True)[1])
    sizes = [len(column.values) for column in typical.values()]
    if np.prod(sizes, dtype=float) > MAX_GRID_ROWS:
        return table
    grid = np.indices(sizes).reshape(len(sizes), -1) if sizes else np.zeros((1, 1), dtype=np.int64)
    columns = {name: take(column, at) for (name, column), at in zip(typical.items(), grid, strict=False)}
    return Table("compare", columns, range(grid.shape[1]))
