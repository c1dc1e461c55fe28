"""The variables of a formula: what each operand of a term stands for, and its values on a table."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from steadfit.data.formula.arguments import Arguments, arguments_of
from steadfit.data.formula.expressions import check_expression, compute
from steadfit.data.formula.syntax import Call, Chain, Name, Node, String, write
from steadfit.data.table import Column, Numbers, Table, Text
from steadfit.stats.arrays import Booleans, Floats, Integers
from steadfit.stats.splines import Spline

MAX_DEGREE = 30
MAX_PIECES = 200  # of a spline, or of `cut`
# `poly` is orthogonal and `powers` raw; `counts` is cbind(events, others); `label` is no term, but an id or a domain.
VariableRole = Literal["plain", "factor", "poly", "powers", "spline", "offset", "counts", "label"]


@dataclass(frozen=True)
class Intervals:
    """The classes of `cut`."""

    breaks: tuple[float, ...]
    labels: tuple[str, ...]
    right: bool  # whether each holds its upper end, and not its lower
    closed: bool  # whether the outermost break that would be left out is held too


@dataclass(frozen=True)
class Variable:
    """One operand of a term. Two variables are the same if they are written the same."""

    label: str
    # As it is written, but once `learn` has seen the data, with their means, knots and breaks. R: `predvars`.
    definition: Node = field(compare=False)
    expression: Node = field(compare=False)  # its arithmetic, inside any function such as `ns` or `factor`
    role: VariableRole = field(compare=False, default="plain")
    order: tuple[str, ...] = field(compare=False, default=())  # the levels that a factor asks for
    reference: str | None = field(compare=False, default=None)  # the baseline that it asks for
    width: int = field(compare=False, default=1)  # its columns, unless it is a factor
    spline: Spline | None = field(compare=False, default=None)
    intervals: Intervals | None = field(compare=False, default=None)
    unlearnt: Node | None = field(compare=False, default=None)  # the definition as written, if it has learnt since

    @property
    def column(self) -> str | None:
        """The column's name, if the variable reads one column and makes nothing else of its values."""
        as_it_is = self.role in ("plain", "factor", "offset", "label") and self.intervals is None
        return self.expression.name if as_it_is and isinstance(self.expression, Name) else None


def variable_of(node: Node, label: str | None = None) -> Variable:
    """The variable that an operand of a term stands for, if it calls only known functions."""
    variable = Variable(label or write(node), node, node)
    if isinstance(node, Call) and node.function in _READERS:
        variable = _READERS[node.function](variable, arguments_of(node))
    check_expression(variable.expression)
    return variable


def column_of(variable: Variable, table: Table) -> Column:
    """The variable's values, which are text only for a bare column of text, and for `cut`."""
    if variable.column is not None:
        return table.labels(variable.column) if variable.role == "label" else table.column(variable.column)
    values = numbers_of(variable, table)
    if (intervals := variable.intervals) is None:
        return Numbers(values)
    classes = _classes(intervals, values)
    if (outside := classes < 0).any():
        complaint = (
            f"has the value {values[outside.argmax()]:g}, which lies in none of its intervals. Widen the outer breaks, "
            "as to -Inf and Inf, or add include.lowest = TRUE."
        )
        table.refuse_rows(outside, "outside_breaks", variable.label, complaint)
    return Text(pl.Series(intervals.labels).gather(classes), intervals.labels)


def numbers_of(variable: Variable, table: Table) -> Floats:
    """The values of the variable's expression on a table without gaps."""
    if isinstance(variable.expression, Name):
        return table.numbers(variable.expression.name)
    values = values_or_nan(variable.expression, table)
    if not (finite := np.isfinite(values)).all():
        remedy = "Remove such rows or change the transform" + "; log1p takes zeros" * ("log(" in variable.label)
        if variable.role == "offset":
            remedy = "A row with no exposure tells nothing of a rate: remove it, or correct its exposure"
        table.refuse_rows(~finite, "non_finite_value", variable.label, f"is not a finite number. {remedy}.")
    return values


def values_or_nan(expression: Node, table: Table) -> Floats:
    """A value for each row, which need not be finite."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(compute(expression, table), table.n_rows)


def computable_rows(variable: Variable, table: Table) -> Booleans:
    """Where the variable has a value, as log(x) lacks one at zero."""
    if variable.column is not None:
        return np.ones(table.n_rows, dtype=bool)
    values = values_or_nan(variable.expression, table)
    return np.isfinite(values) & (variable.intervals is None or _classes(variable.intervals, values) >= 0)


def _classes(intervals: Intervals, values: Floats) -> Integers:
    """Each value's interval, or -1."""
    breaks, count = intervals.breaks, len(intervals.labels)
    classes = np.searchsorted(breaks, values, "left" if intervals.right else "right") - 1
    if intervals.closed:
        classes[values == breaks[0]], classes[values == breaks[-1]] = 0, count - 1
    return np.where(classes < count, classes, -1)


def _factor(variable: Variable, arguments: Arguments) -> Variable:
    reference = arguments.labels("ref")
    if (contrast := arguments.given.get("contrast", Name("Treatment"))) != Name("Treatment"):
        if not isinstance(contrast, Call) or contrast.function != "Treatment":
            arguments.refuse()
        reference += arguments_of(contrast).labels("reference")
    # To `relevel` in R, a number is a level's position.
    if len(reference) > 1 or (arguments.call.function == "relevel" and not isinstance(arguments.node("ref"), String)):
        arguments.refuse()
    inner = variable_of(arguments.node("x"), variable.label)
    if inner.role not in ("plain", "factor"):
        arguments.refuse()
    order, baseline = arguments.labels("levels") or inner.order, next(iter(reference), inner.reference)
    return replace(inner, definition=variable.definition, role="factor", order=order, reference=baseline)


def _poly(variable: Variable, arguments: Arguments) -> Variable:
    role: VariableRole = "powers" if arguments.flag("raw") else "poly"
    return replace(variable, expression=arguments.node("x"), role=role, width=arguments.whole("degree", 1, MAX_DEGREE))


def _spline(variable: Variable, arguments: Arguments) -> Variable:
    variable = replace(variable, expression=arguments.node("x"), role="spline")
    knots, boundary = arguments.numbers("knots"), arguments.numbers("Boundary.knots")
    if len(boundary) not in (0, 2) or len(knots) > MAX_PIECES or not np.isfinite([*knots, *boundary]).all():
        arguments.refuse()
    if "df" in arguments.given or not boundary:  # the data will settle the rest
        return variable
    if not all(boundary[0] < knot < boundary[1] for knot in knots or [sum(boundary) / 2]):
        arguments.refuse()
    degree, natural = arguments.whole("degree", 1, 10, default=3), arguments.call.function == "ns"
    spline = Spline(knots, (boundary[0], boundary[1]), degree, arguments.flag("intercept"), natural)
    return replace(variable, width=spline.width, spline=spline)


def _cut(variable: Variable, arguments: Arguments) -> Variable:
    variable = replace(variable, expression=arguments.node("x"), role="factor")
    breaks = arguments.numbers("breaks")
    if len(breaks) < 2:  # a number of intervals, which the data will place
        arguments.whole("breaks", 2, MAX_PIECES)
        return variable
    right, closed = arguments.flag("right", default=True), arguments.flag("include.lowest")
    labels = arguments.labels("labels") or _interval_labels(breaks, right=right, closed=closed)
    if len(set(breaks)) < len(breaks) or len(labels) != len(breaks) - 1:
        arguments.refuse()
    return replace(variable, intervals=Intervals(breaks, labels, right, closed))


def _interval_labels(breaks: tuple[float, ...], *, right: bool, closed: bool) -> tuple[str, ...]:
    """As R's, with three digits or as many as tell the breaks apart."""
    spellings = ([f"{value:.{digits}g}".replace("inf", "Inf") for value in breaks] for digits in range(3, 18))
    ends = next(spelt for spelt in spellings if len(set(spelt)) == len(set(breaks)))
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed:
        outer = 0 if right else -1
        labels[outer] = f"[{labels[outer][1:-1]}]"
    return tuple(labels)


def _offset(variable: Variable, arguments: Arguments) -> Variable:
    return replace(variable, expression=arguments.node("x"), role="offset")


def _counts(variable: Variable, arguments: Arguments) -> Variable:
    """Its expression is the number of trials."""
    trials = Chain(arguments.node("events"), (("+", arguments.node("others")),))
    return replace(variable, expression=trials, role="counts")


_READERS = dict.fromkeys(("C", "factor", "as.factor", "relevel"), _factor)
_READERS |= {"poly": _poly, "ns": _spline, "bs": _spline, "cut": _cut, "offset": _offset, "cbind": _counts}
