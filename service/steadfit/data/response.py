"""The response of a model as numbers, checked against what its family allows."""

from dataclasses import dataclass

import numpy as np

from steadfit.data.coding import is_factor, ordered_levels
from steadfit.data.design import check_magnitude
from steadfit.data.formula.variables import Variable, column_of, numbers_of
from steadfit.data.levels import Level, codes_of
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Floats
from steadfit.stats.glm.families import BINOMIAL, GAMMA, GAUSSIAN, POISSON, Family


@dataclass(frozen=True)
class ResponseVariable:
    values: Floats
    event: Level | bool | None = None  # for a binomial response, what counts as 1
    labels: tuple[Level, ...] = ()  # the two labels, if it came as labels


def read_response(
    variable: Variable, table: Table, family: Family = GAUSSIAN, trials: Floats | None = None
) -> ResponseVariable:
    """The response on a table without gaps. With `trials`, a binomial one may be a proportion."""
    if family is BINOMIAL and is_factor(variable, table):
        return _two_labels(variable, table)
    if variable.role == "factor":
        raise Refusal(
            "invalid_response",
            f"The response {quote(variable.label)} is a factor, which only the binomial family takes.",
        )
    values = numbers_of(variable, table)
    check_magnitude(values, variable.label, table)
    if family is BINOMIAL:
        faulty = (values != 0) & (values != 1) if trials is None else (values < 0) | (values > 1)
        need = "must be 0 or 1, a boolean, or one of two labels. /fit/glm takes proportions, with trials as `weights`"
    elif family is POISSON:
        faulty, need = values < 0, "cannot be negative"
    elif family is GAMMA:
        faulty, need = (
            values <= 0,
            "must be positive. The poisson family takes zeros, and amounts as well as counts",
        )
    else:
        return ResponseVariable(values)
    if faulty.any():
        complaint = f"is {values[faulty.argmax()]:g}. A {family.name} response {need}."
        table.refuse_rows(faulty, "invalid_response", variable.label, complaint)
    if family is not BINOMIAL:
        return ResponseVariable(values)
    column = column_of(variable, table)
    return ResponseVariable(values, event=True if isinstance(column, Numbers) and column.boolean else 1)


def _two_labels(variable: Variable, table: Table) -> ResponseVariable:
    labels = ordered_levels(variable, table)
    if len(labels) != 2:
        raise Refusal(
            "invalid_response",
            f"A binomial response needs two labels, and {quote(variable.label)} of `{table.field}` has "
            f"{len(labels)}: {quote_some(labels)}. Recode it as 0 and 1.",
        )
    return ResponseVariable(codes_of(column_of(variable, table), labels).astype(np.float64), labels[1], labels)
