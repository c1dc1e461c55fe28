"""The response of a model as numbers, checked against what its family allows."""

from dataclasses import dataclass

import numpy as np

from steadfit.data.coding import is_factor, ordered_levels
from steadfit.data.formula.syntax import operands
from steadfit.data.formula.variables import Variable, column_of, numbers_of, values_or_nan
from steadfit.data.levels import Level, codes_of
from steadfit.data.magnitude import check_magnitude
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm.families import GAUSSIAN, Family

TRUTH_SPELLINGS = [{"0", "False", "false", "FALSE"}, {"1", "True", "true", "TRUE"}]


@dataclass(frozen=True)
class ResponseVariable:
    """A response as numbers. One of two labels is 0 and 1."""

    values: Floats
    event: Level | bool | None = None  # for a binomial response, what counts as 1
    labels: tuple[Level, ...] = ()  # the two labels, if it came as labels


def read_response(
    variable: Variable, table: Table, family: Family = GAUSSIAN, trials: Floats | None = None
) -> ResponseVariable:
    """The response on a table without gaps. With `trials`, a binomial one may be a proportion."""
    binomial = family.distribution == "binomial"
    if binomial and is_factor(variable, table):
        return _two_labels(variable, table)
    if variable.role in ("factor", "counts") and not binomial:
        what = "a factor" if variable.role == "factor" else "two counts"
        detail = f"The response {quote(variable.label)} is {what}, which only the binomial families take."
        raise Refusal("invalid_response", detail)
    if variable.role == "counts":
        return ResponseVariable(_events(variable, table, whole=not family.is_quasi) / numbers_of(variable, table))
    values = numbers_of(variable, table)
    check_magnitude(values, variable.label, table)
    faulty, need = _impossible(values, family, proportions=trials is not None or family.is_quasi)
    if faulty.any():
        complaint = f"is {values[faulty.argmax()]:g}. A {family.name} response {need}."
        table.refuse_rows(faulty, "invalid_response", variable.label, complaint)
    if not binomial:
        return ResponseVariable(values)
    column = column_of(variable, table)
    return ResponseVariable(values, event=True if isinstance(column, Numbers) and column.boolean else 1)


def with_event(response: ResponseVariable, event: Level | bool | None) -> ResponseVariable:
    """The response that counts this one of its two values."""
    if event is None:
        return response
    if response.event is None or not np.isin(response.values, (0, 1)).all():
        raise Refusal("invalid_request", "`event` applies only to a response of two values. Remove it.")
    other = response.labels[0] if response.labels else False if response.event is True else 0
    spellings = [{str(value)} for value in (other, response.event)] if response.labels else TRUTH_SPELLINGS
    if str(event) in spellings[1]:
        return response
    if str(event) not in spellings[0]:
        detail = f"`event` is {quote(event)}, but the response has the values {quote_some([other, response.event])}."
        raise Refusal("unknown_level", detail, field="event")
    return ResponseVariable(1 - response.values, other, response.labels[::-1])


def trials_of(variable: Variable, table: Table) -> Floats:
    """The sum of the two counts of `cbind(events, others)`, neither of which may be negative."""
    trials, events = numbers_of(variable, table), _events(variable, table, whole=False)
    if (faulty := (events < 0) | (events > trials)).any():
        complaint = "has a negative count. Give the events and the others, which add up to the trials."
        table.refuse_rows(faulty, "invalid_response", variable.label, complaint)
    check_magnitude(trials, variable.label, table)
    return trials


def _events(variable: Variable, table: Table, *, whole: bool) -> Floats:
    events = values_or_nan(operands(variable.expression)[0], table)
    counts = np.array([events, numbers_of(variable, table)])
    if whole and (partial := np.abs(counts - counts.round()).max(axis=0) > 1e-3).any():
        complaint = "has a count that is not whole. The family quasibinomial takes such."
        table.refuse_rows(partial, "invalid_response", variable.label, complaint)
    return events


def _impossible(values: Floats, family: Family, *, proportions: bool) -> tuple[Booleans, str]:
    """The values that the family cannot have, and what it needs."""
    match family.distribution:
        case "binomial":
            return (values < 0) | (values > 1) if proportions else (values != 0) & (values != 1), (
                "must be 0 or 1, a boolean, or one of two labels. A regression also takes cbind(events, others), or "
                "proportions with their trials as `weights`"
            )
        case "poisson":
            return values < 0, "cannot be negative"
        case "negative_binomial":
            return (values < 0) | (values % 1 != 0), "must be a count. The family quasipoisson takes amounts"
        case "gamma":
            return values <= 0, "must be positive. For amounts with zeros, use quasipoisson, or in a total poisson"
    return np.zeros(0, dtype=bool), ""


def _two_labels(variable: Variable, table: Table) -> ResponseVariable:
    labels = ordered_levels(variable, table)
    if len(labels) != 2:
        raise Refusal(
            "invalid_response",
            f"A binomial response needs two labels, and {quote(variable.label)} of `{table.field}` has "
            f"{len(labels)}: {quote_some(labels)}. Recode it as 0 and 1.",
        )
    return ResponseVariable(codes_of(column_of(variable, table), labels).astype(np.float64), labels[1], labels)
