"""The responses of /fit/many, checked once on the whole table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.data.coding import is_factor
from steadfit.data.formula.syntax import Name, column_names
from steadfit.data.formula.variables import Variable, variable_of
from steadfit.data.levels import Level
from steadfit.data.response import read_response, with_event
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal
from steadfit.models.fitted import Kind
from steadfit.stats.arrays import Floats


@dataclass(frozen=True)
class Regressand:
    """One response."""

    variable: Variable
    kind: Kind
    event: Level | None = None  # if it came as two labels
    refusal: tuple[str, str] | None = None  # the code and detail, if no group can fit it


def columns_of(regressands: Iterable[Regressand]) -> Iterator[str]:
    """The columns that some responses read."""
    return (name for each in regressands if not each.refusal for name in column_names(each.variable.expression))


def read_regressands(table: Table, variables: Sequence[Variable], kind: Kind) -> tuple[Table, list[Regressand]]:
    """A response of two labels becomes a column of 0 and 1, so that every group counts the same event."""
    columns, regressands, refusals = dict(table.columns), [], []
    for variable in variables:
        try:
            if not is_factor(variable, table):
                regressands.append(Regressand(variable, kind))
                continue
            values, event = _events(table, variable, kind)
        except Refusal as refusal:
            refusals.append(refusal)
            regressands.append(Regressand(variable, kind, refusal=(refusal.code, refusal.detail)))
            continue
        name = f"{variable.label} is {event}"
        name += " " * max(map(len, columns)) * (name in columns)  # longer than any column's name
        columns[name] = Numbers(values)
        regressands.append(Regressand(variable_of(Name(name), variable.label), replace(kind, event=None), event))
    if len(refusals) == len(variables):
        raise refusals[0]
    return replace(table, columns=columns), regressands


def _events(table: Table, variable: Variable, kind: Kind) -> tuple[Floats, Level | None]:
    own = table.select(column_names(variable.expression))
    complete, values = own.complete_rows(), np.full(table.n_rows, np.nan)
    read = with_event(read_response(variable, own.where(complete), kind.family), kind.event)
    values[complete] = read.values
    return values, read.event
