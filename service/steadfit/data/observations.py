"""The rows that a regression uses: complete ones, with a positive weight."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steadfit.data.coding import Coding, Levels, learn_coding
from steadfit.data.design import build_matrix, offset_of, require_room
from steadfit.data.formula.terms import Formula
from steadfit.data.magnitude import check_magnitude
from steadfit.data.response import trials_of
from steadfit.data.table import Table, missing
from steadfit.errors import Refusal, quote_some
from steadfit.limits import Limits
from steadfit.stats.arrays import Floats
from steadfit.stats.matrix import Matrix


@dataclass(frozen=True)
class ModelFrame:
    """R: `model.frame`, with its `model.matrix`."""

    table: Table  # the rows in the fit, and only the columns in use
    coding: Coding
    x: Matrix
    offset: Floats | float
    weights: Floats | None
    weights_column: str | None
    n_dropped: int  # incomplete rows
    n_unweighted: int  # complete rows with a weight of zero, or no trials

    @cached_property
    def row_weights(self) -> Floats:
        """The weights, or ones."""
        return np.ones(self.table.n_rows) if self.weights is None else self.weights


def observe(
    data: Table,
    formula: Formula,
    weights: str | None,
    limits: Limits,
    also: Iterable[str | None] = (),
    *,
    self_contained: bool = False,
    levels: Levels | None = None,
    centred: bool = True,
) -> ModelFrame:
    """Drop incomplete rows once, over the formula's columns, the weights and the columns `also` in use."""
    used = data.select([*formula.columns, weights, *also])
    complete = used.without_gaps()
    if not complete.n_rows:
        gappy = quote_some(name for name in used.columns if missing(used.column(name)) is not None)
        reason = f"Each row lacks a value in one of {gappy}." if data.n_rows else "It is empty."
        raise Refusal("no_rows", f"`{data.field}` has no complete row to fit. {reason}")
    # As in R, rows of weight zero still contribute their levels.
    coding = learn_coding(formula, complete, levels, self_contained=self_contained)
    table, row_weights = complete, prior_weights(formula, complete, weights)
    if row_weights is not None and not (positive := row_weights > 0).all():
        if not positive.any():
            subject = table.describe(weights or formula.response.label)
            raise Refusal("invalid_weights", f"{subject} is zero in every row, so nothing is fitted.")
        table, row_weights = table.where(positive), row_weights[positive]
    require_room(coding, table, limits)
    return ModelFrame(
        table=table,
        coding=coding,
        x=build_matrix(coding, table, None if centred else np.zeros(coding.n_columns), row_weights),
        offset=offset_of(formula, table),
        weights=row_weights,
        weights_column=weights,
        n_dropped=data.n_rows - complete.n_rows,
        n_unweighted=complete.n_rows - table.n_rows,
    )


def prior_weights(formula: Formula, table: Table, name: str | None) -> Floats | None:
    """The column of weights, times the trials of a response `cbind(events, others)`. None without either."""
    weights = None if name is None else weights_of(table, name)
    if formula.response.role != "counts":
        return weights
    return trials_of(formula.response, table) * (1.0 if weights is None else weights)


def weights_of(table: Table, name: str) -> Floats:
    """A column of weights, none of which may be negative."""
    weights = table.numbers(name)
    if (weights < 0).any():
        table.refuse_rows(weights < 0, "invalid_weights", name, "is negative. A weight must be zero or more.")
    check_magnitude(weights, name, table)
    return weights
