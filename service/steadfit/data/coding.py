"""Which columns a formula's terms become: levels, contrasts and names. R: `model.matrix`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, product

import numpy as np

from steadfit.data.formula.expressions import number_names
from steadfit.data.formula.terms import Formula, Term, term_label
from steadfit.data.formula.variables import Variable, column_of, numbers_of
from steadfit.data.levels import Level, levels_of, require_exact
from steadfit.data.table import Numbers, Table, Text
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.polynomials import Polynomials, orthogonalise

INTERCEPT = "Intercept"
Levels = Mapping[str, tuple[Level, ...]]  # by the label of each factor; the baseline comes first


@dataclass(frozen=True)
class Coding:
    """All that a formula learns from its data. With it, new rows get the same columns."""

    formula: Formula
    levels: Levels
    polynomials: Mapping[str, Polynomials]  # by the label of each poly()
    dates: frozenset[str] = frozenset()  # the columns that hold dates
    # For selection: code each term so that it spans the same space whichever other terms leave.
    self_contained: bool = False

    @cached_property
    def factors(self) -> list[Variable]:
        """The formula's categorical variables."""
        return [variable for variable in self.formula.variables if variable.label in self.levels]

    @cached_property
    def contrasts(self) -> list[frozenset[Variable]]:
        """For each term, the factors that lose their baseline's column, since other terms supply it."""
        formula = self.formula
        sets = [frozenset(term) for term in formula.terms]
        constant_supplied = formula.intercept
        result = []
        for position, term in enumerate(formula.terms):
            contrasted = set()
            for factor in (variable for variable in term if variable.label in self.levels):
                margin = sets[position] - {factor}
                if not margin:
                    supplied = constant_supplied
                    constant_supplied = formula.intercept or not self.self_contained
                elif self.self_contained:
                    supplied = margin in sets
                else:
                    supplied = any(margin <= earlier for earlier in sets[:position])
                if supplied:
                    contrasted.add(factor)
            result.append(frozenset(contrasted))
        # R codes the first factor of a model without intercept in full, even within an interaction.
        if not constant_supplied and not self.self_contained:
            for position, term in enumerate(formula.terms):
                if factors := [variable for variable in term if variable.label in self.levels]:
                    result[position] -= {factors[0]}
                    break
        return result

    @cached_property
    def contrasted(self) -> list[Variable]:
        """The factors that have a baseline in some term."""
        in_some_term = frozenset().union(*self.contrasts)
        return [factor for factor in self.factors if factor in in_some_term]

    @cached_property
    def spans(self) -> list[range]:
        """The columns of each term."""
        widths = [
            math.prod(self.width(variable, contrasted) for variable in term)
            for term, contrasted in zip(self.formula.terms, self.contrasts, strict=True)
        ]
        return [range(*ends) for ends in pairwise(accumulate(widths, initial=int(self.formula.intercept)))]

    @property
    def n_columns(self) -> int:
        """The width of the design matrix."""
        return self.spans[-1].stop if self.spans else int(self.formula.intercept)

    def numeric_columns(self, *, offsets: bool = False) -> list[str]:
        """The table's columns that terms, and perhaps `offsets`, read as numbers."""
        variables = (*self.formula.variables, *(self.formula.offsets if offsets else ()))
        numeric = (variable for variable in variables if variable.label not in self.levels)
        return list(dict.fromkeys(name for variable in numeric for name in number_names(variable.expression)))

    @cached_property
    def names(self) -> list[str]:
        """The name of each column. Within a term, the first variable varies fastest."""
        names = [INTERCEPT] if self.formula.intercept else []
        for term, contrasted in zip(self.formula.terms, self.contrasts, strict=True):
            parts = [self._names(variable, contrasted) for variable in reversed(term)]
            names += [":".join(reversed(combination)) for combination in product(*parts)]
        return names

    def width(self, variable: Variable, contrasted: frozenset[Variable]) -> int:
        """How many columns a variable has within a term."""
        if variable.label in self.levels:
            return len(self.levels[variable.label]) - (variable in contrasted)
        return variable.width

    def _names(self, variable: Variable, contrasted: frozenset[Variable]) -> list[str]:
        label = variable.label
        if variable in contrasted:
            return [f"{label}[T.{level}]" for level in self.levels[label][1:]]
        if label in self.levels:
            return [f"{label}[{level}]" for level in self.levels[label]]
        if variable.role in ("poly", "powers", "spline"):
            return [f"{label}[{at + 1}]" for at in range(variable.width)]
        return [f"`{label}`" if label == INTERCEPT and self.formula.intercept else label]


class CellCoding(Coding):
    """A column for every cell of every term. Any other coding's columns are combinations of these."""

    @cached_property
    def contrasts(self) -> list[frozenset[Variable]]:
        """None, as no factor loses a level."""
        return [frozenset()] * len(self.formula.terms)


def learn_coding(
    formula: Formula, table: Table, known: Levels | None = None, *, self_contained: bool = False
) -> Coding:
    """The coding that a table without gaps gives to a formula, but for any factors whose levels are `known`."""
    levels, polynomials = {}, {}
    for variable in formula.variables:
        if known and variable.label in known:
            levels[variable.label] = known[variable.label]
        elif is_factor(variable, table):
            levels[variable.label] = ordered_levels(variable, table)
        elif variable.role == "poly":
            polynomials[variable.label] = _polynomials(variable, table)
    columns = ((name, table.column(name)) for name in formula.predictor_columns)
    dates = frozenset(name for name, column in columns if isinstance(column, Numbers) and column.date)
    return _checked(Coding(formula, levels, polynomials, dates, self_contained), table)


def narrow_coding(coding: Coding, formula: Formula, table: Table) -> Coding:
    """The ordinary coding of a formula with some of the terms, from the levels and polynomials already learnt."""
    labels = {variable.label for variable in formula.variables}
    levels = {label: each for label, each in coding.levels.items() if label in labels}
    polynomials = {label: each for label, each in coding.polynomials.items() if label in labels}
    return _checked(Coding(formula, levels, polynomials, coding.dates), table)


def is_factor(variable: Variable, table: Table) -> bool:
    """Whether the variable is categorical: a column of text or of categories, or written C(x)."""
    if variable.role != "plain" or variable.column is None:
        return variable.role == "factor"
    table.refuse_fault(variable.column)
    column = table.column(variable.column)
    return isinstance(column, Text) or column.categorical


def ordered_levels(variable: Variable, table: Table) -> tuple[Level, ...]:
    """A factor's levels, in their stored order or else sorted, with any chosen baseline first."""
    column = column_of(variable, table)
    require_exact(column, variable.label, table)
    levels = levels_of(column)
    if variable.order and (unlisted := [level for level in levels if str(level) not in variable.order]):
        detail = (
            f"{quote(variable.label)} does not list the levels {quote_some(unlisted)} of `{table.field}`. Add them."
        )
        raise Refusal("unknown_level", detail)
    if order := variable.order or column.order:
        places = {str(level): place for place, level in enumerate(order)}
        levels = tuple(sorted(levels, key=lambda level: places.get(str(level), 0)))
    if variable.reference is None:
        return levels
    if variable.reference not in map(str, levels):
        raise Refusal(
            "unknown_level",
            f"{quote(variable.label)} asks for a baseline that `{table.field}` does not have. "
            f"Choose among {quote_some(levels)}.",
        )
    return tuple(sorted(levels, key=lambda level: str(level) != variable.reference))


def _polynomials(variable: Variable, table: Table) -> Polynomials:
    values = numbers_of(variable, table)
    distinct = len(np.unique(values))
    if distinct <= variable.width:
        raise Refusal(
            "degree_too_high",
            f"{quote(variable.label)} needs more distinct values than its degree, and `{table.field}` has "
            f"{distinct}. Lower the degree.",
        )
    basis = orthogonalise(values, variable.width)
    if basis.degenerate:
        raise Refusal(
            "degree_too_high",
            f"In `{table.field}`, the values of {quote(variable.label)} are too bunched to tell its degrees apart. "
            "Lower the degree, or transform the variable.",
        )
    return basis


def _checked(coding: Coding, table: Table) -> Coding:
    for term, contrasted in zip(coding.formula.terms, coding.contrasts, strict=True):
        _require_variation(term, contrasted, coding.levels, table)
    return coding


def _require_variation(term: Term, contrasted: frozenset[Variable], levels: Levels, table: Table) -> None:
    for factor in contrasted:
        if len(levels[factor.label]) < 2:
            raise Refusal(
                "single_level",
                f"In the usable rows of `{table.field}`, {quote(factor.label)} has the one level "
                f"{quote_some(levels[factor.label])}. Remove the term {quote(term_label(term))}.",
            )
