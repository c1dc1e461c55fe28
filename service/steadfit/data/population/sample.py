"""The sample of a survey: every unit, and the model of those that stand for others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steadfit.data.coding import Coding, learn_coding
from steadfit.data.design import build_matrix, offset_of, require_room
from steadfit.data.formula.reading import read_formula
from steadfit.data.formula.terms import Formula
from steadfit.data.magnitude import SMALLEST, check_magnitude
from steadfit.data.response import ResponseVariable, read_response
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote
from steadfit.limits import Limits
from steadfit.stats.arrays import Booleans, Floats
from steadfit.stats.glm.families import GAMMA, GAUSSIAN, Family
from steadfit.stats.glm.links import Link
from steadfit.stats.glm.model import Model

NO_UNIT_IS_DROPPED = "A total never drops a unit: impute the value first."


@dataclass(frozen=True)
class Roles:
    """The columns that have a part other than in the formula."""

    id: str | None = None
    domain: str | None = None
    count: str | None = None
    variance: str | None = None
    take_all: str | None = None
    cluster: str | None = None
    reserved: Sequence[str | None] = ()  # those that `.` leaves out


@dataclass(frozen=True)
class Sample:
    """A survey's sampled units, read under a formula."""

    source: Table  # as it came, unused columns included
    table: Table  # every sampled unit, and the columns in use
    roles: Roles
    response: ResponseVariable  # of every sampled unit
    modelled: Booleans  # false for take-all units
    coding: Coding
    model: Model  # of the modelled units

    @property
    def formula(self) -> Formula:
        """The formula, with `.` written out."""
        return self.coding.formula

    @property
    def numeric_predictors(self) -> list[str]:
        """The columns that enter the model as numbers."""
        return self.coding.numeric_columns(offsets=True)


def read_sample(
    source: Table, text: str, roles: Roles, family: Family, link: Link, limits: Limits, modelled: Booleans | None = None
) -> Sample:
    """Check every unit and build the model. `modelled` picks the units to fit, in place of a `take_all` column."""
    if not source.n_rows:
        raise Refusal("no_rows", f"`{source.field}` is empty.")
    formula = read_formula(text, source, roles.reserved)
    if formula.response.column is None:
        raise Refusal(
            "transformed_response",
            f"The response {quote(formula.response.label)} is transformed, and its sum is not the total of the "
            "column. Use the bare column; for a skewed, positive one, the family `gamma` with the `log` link.",
        )
    roles = _spelt_as_in(formula, roles, source)
    names = (*formula.columns, roles.id, roles.domain, roles.variance, roles.take_all, roles.cluster)
    table = source.select(names)
    table.require_complete(NO_UNIT_IS_DROPPED)
    # A take-all unit stays out of the fit, so it may be zero where a gamma response cannot.
    response = read_response(formula.response, table, GAUSSIAN if family is GAMMA else family)
    modelled = _modelled(table, roles.take_all) if modelled is None else modelled
    fitted = table.where(modelled)
    if family is GAMMA:
        read_response(formula.response, fitted, family)
    coding = learn_coding(formula, fitted)
    require_room(coding, fitted, limits)
    weights = np.ones(fitted.n_rows) / variance_of(fitted, roles.variance, allow_zero=False)
    x, offset = build_matrix(coding, fitted), offset_of(formula, fitted)
    model = Model(x, response.values[modelled], weights, offset, family, link)
    return Sample(source, table, roles, response, modelled, coding, model)


def variance_of(table: Table, name: str | None, *, allow_zero: bool) -> Floats | float:
    """Each row's multiplier of the variance, or 1.0 if no column gives one."""
    if name is None:
        return 1.0
    values = table.numbers(name)
    faulty = values < 0 if allow_zero else values < SMALLEST
    if faulty.any():
        complaint = (
            f"is {values[faulty.argmax()]:g}, so the `variance` cannot be proportional to it. "
            "Choose a positive column; a sampled unit of size zero can be marked `take_all`."
        )
        table.refuse_rows(faulty, "invalid_variance", name, complaint)
    check_magnitude(values, name, table, fitting=False)
    return values


def _spelt_as_in(formula: Formula, roles: Roles, source: Table) -> Roles:
    """Names may differ from a column's in letter case. After this, equal columns have equal names."""
    spellings = {source.find(name): name for name in formula.columns}
    named = {role: name for role, name in vars(roles).items() if isinstance(name, str)}
    respelt: dict[str, Any] = {role: spellings.get(source.find(name), name) for role, name in named.items()}
    return replace(roles, **respelt)


def _modelled(table: Table, take_all: str | None) -> Booleans:
    if take_all is None:
        return np.ones(table.n_rows, dtype=bool)
    flags = table.numbers(take_all)
    if (faulty := (flags != 0) & (flags != 1)).any():
        table.refuse_rows(faulty, "invalid_take_all", take_all, "must be true or false, to serve as `take_all`.")
    if flags.all():
        raise Refusal(
            "invalid_take_all",
            f"{table.describe(take_all)} marks every unit as `take_all`, which leaves none to fit the model to.",
        )
    modelled: Booleans = flags == 0
    return modelled
