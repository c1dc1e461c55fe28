"""Combinations of a design's columns that treat a factor's levels alike, whichever is the baseline."""

from functools import reduce
from itertools import product

import numpy as np

from steadfit.data.coding import Coding
from steadfit.data.design import numeric_columns
from steadfit.data.formula.syntax import column_names
from steadfit.data.formula.variables import Variable
from steadfit.data.table import Numbers, Table
from steadfit.stats.arrays import Floats

MAX_GRID_COLUMNS = 10


def sum_to_zero(coding: Coding) -> list[Floats]:
    """For each term, what turns its columns by cell into its columns under R's `contr.sum`."""

    def of_variable(variable: Variable, contrasted: frozenset[Variable]) -> Floats:
        identity = np.eye(coding.width(variable, contrasted))
        return np.vstack([identity, -np.ones(len(identity))]) if variable in contrasted else identity

    return [
        _cross([of_variable(variable, contrasted) for variable in term])
        for term, contrasted in zip(coding.formula.terms, coding.contrasts, strict=True)
    ]


def adjusted_means(coding: Coding, factor: Variable, table: Table) -> Floats:
    """(levels, p): each level's row, with other factors averaged equally and numbers at their mean.

    Terms without the factor are the same for every level, and are left at zero. R: `emmeans`.
    """

    def of_variable(variable: Variable, contrasted: frozenset[Variable]) -> Floats:
        if variable.label not in coding.levels:
            return np.array([[c.mean() for c in numeric_columns(coding, variable, _typical_rows(variable, table))]])
        by_level = np.eye(len(coding.levels[variable.label]))[:, int(variable in contrasted) :]
        return by_level if variable == factor else by_level.mean(axis=0, keepdims=True)

    rows = np.zeros((len(coding.levels[factor.label]), coding.n_columns))
    for term, contrasted, span in zip(coding.formula.terms, coding.contrasts, coding.spans, strict=True):
        if factor in term:
            rows[:, span] = _cross([of_variable(variable, contrasted) for variable in term])
    return rows


def _typical_rows(variable: Variable, table: Table) -> Table:
    """The variable's columns at their means. Like `emmeans`, it treats a column of two values as a factor."""
    names = list(dict.fromkeys(column_names(variable.expression)))
    typical = []
    for name in names:
        distinct = np.unique(table.numbers(name))
        typical.append(
            distinct if len(distinct) <= 2 and len(names) <= MAX_GRID_COLUMNS else [table.numbers(name).mean()]
        )
    grid = np.array(list(product(*typical)))
    return Table("compare", {name: Numbers(grid[:, i]) for i, name in enumerate(names)}, range(len(grid)))


def _cross(parts: list[Floats]) -> Floats:
    """The Kronecker product in which, as in a term's columns, the first part varies fastest."""
    return reduce(lambda inner, outer: np.kron(outer, inner).astype(np.float64), parts)
