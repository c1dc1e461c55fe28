"""What a variable learns from its data, written into its definition. R: `makepredictcall`.

So `scale(x)` becomes `(x - 5.2)/1.3`, and new rows are treated as the fitted ones were.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steadfit.data.formula.arguments import TRUTHS, Arguments, arguments_of, constant, constants
from steadfit.data.formula.expressions import SUMMARIES, function_name, level_test
from steadfit.data.formula.syntax import (
    Call,
    Chain,
    Group,
    Name,
    Node,
    Number,
    column_names,
    operands,
    rewritten,
    walk,
    write,
)
from steadfit.data.formula.terms import Formula
from steadfit.data.formula.variables import MAX_PIECES, Variable, values_or_nan, variable_of
from steadfit.data.levels import codes_of, levels_of
from steadfit.data.table import Table, Text
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Floats
from steadfit.stats.splines import quantile_knots

CONSTANTS = {"pi": math.pi} | {name: float(truth) for name, truth in TRUTHS.items() if len(name) > 1}


def learn(variable: Variable, table: Table) -> Variable:
    """The variable with nothing left to the data. As in R, it learns from every row where it has a value."""
    definition = variable.definition
    for node in walk(definition):
        if test := level_test(node):
            quoted = any(isinstance(item, str) for side in operands(node) for item in constants(side))
            _require_levels(table, *test, quoted=quoted)
    if needs_data(definition) or not CONSTANTS.keys().isdisjoint(column_names(definition)):
        learnt = variable_of(_learnt(definition, table), variable.label)
        return replace(learnt, unlearnt=definition) if needs_data(definition) else learnt
    return variable


def learns(variable: Variable) -> bool:
    """Whether other rows would give it another definition, or another basis."""
    return variable.role == "poly" or variable.unlearnt is not None


def relearn(formula: Formula, table: Table) -> Formula:
    """The same formula, with its means, knots and breaks taken from this table."""

    def anew(variable: Variable) -> Variable:
        return variable if variable.unlearnt is None else learn(variable_of(variable.unlearnt, variable.label), table)

    learnt = {variable: anew(variable) for variable in formula.variables}
    terms = tuple(tuple(learnt[variable] for variable in term) for term in formula.terms)
    return Formula(anew(formula.response), formula.intercept, terms, tuple(map(anew, formula.offsets)))


def needs_data(node: Node) -> bool:
    """Whether a definition has still to learn something."""
    return any(isinstance(part, Call) and _is_open(part) for part in walk(node))


def _is_open(call: Call) -> bool:
    if call.function in ("ns", "bs"):
        return variable_of(call).spline is None
    if call.function == "cut":
        return variable_of(call).intervals is None
    return call.function == "scale" or function_name(call) in SUMMARIES


def _learnt(node: Node, table: Table) -> Node:
    if isinstance(node, Name):  # a column of that name comes first
        return Number(CONSTANTS[node.name]) if node.name in CONSTANTS and table.find(node.name) is None else node
    node = rewritten(node, lambda operand: _learnt(operand, table))
    if not isinstance(node, Call) or not _is_open(node):
        return node
    if (name := function_name(node)) in SUMMARIES:
        return _number(SUMMARIES[name](_values(node.arguments[0], table)))
    arguments = arguments_of(node)
    return {"scale": _scale, "cut": _cut}.get(name, _spline)(arguments, _values(arguments.node("x"), table))


def _values(expression: Node, table: Table) -> Floats:
    used = table.select(column_names(expression))
    values = values_or_nan(expression, used.without_gaps())
    values = values[np.abs(values) < 1e100]  # any other is refused later, if its row is used
    if not len(values) or values.min() == values.max():
        detail = f"In `{table.field}`, {quote(write(expression))} has no two different values to learn from."
        raise Refusal("too_few_values", f"{detail} Remove the term.")
    return values


def _scale(arguments: Arguments, values: Floats) -> Node:
    def chosen(name: str, usual: float, neutral: float) -> float:
        given = constant(arguments.given.get(name, Name("TRUE")))
        if isinstance(given, float) and math.isfinite(given):
            return given
        return usual if arguments.flag(name, default=True) else neutral

    centre = chosen("center", float(values.mean()), 0.0)
    spread = chosen("scale", math.sqrt(float(np.sum((values - centre) ** 2)) / (len(values) - 1)), 1.0)
    centred = Group(Chain(Group(arguments.node("x")), (("-", _number(centre)),)))
    return Group(Chain(centred, (("/", _number(spread)),)))


def _spline(arguments: Arguments, values: Floats) -> Node:
    low, high = arguments.numbers("Boundary.knots") or (values.min(), values.max())
    knots, inside = arguments.numbers("knots"), values[(values >= low) & (values <= high)]
    if "df" in arguments.given:
        fewest = 1 if arguments.call.function == "ns" else arguments.whole("degree", 1, 10, default=3)
        fewest += arguments.flag("intercept")
        if knots or not len(inside):
            arguments.refuse()
        n_knots = arguments.whole("df", fewest, MAX_PIECES) - fewest
        knots = quantile_knots(inside, n_knots)
    if not all(low < knot < high for knot in knots):
        raise Refusal(
            "too_few_values",
            f"{quote(write(arguments.call))} has a knot that is not inside its range, {low:g} to {high:g}, as happens "
            "when many values lie at one end. Lower `df`, or give `knots` inside that range.",
        )
    return _with(arguments, {"df": None, "knots": _list(knots), "Boundary.knots": _list((low, high))})


def _cut(arguments: Arguments, values: Floats) -> Node:
    """Intervals of equal length, whose outer ends are moved out by a thousandth of the range."""
    breaks = np.linspace(values.min(), values.max(), arguments.whole("breaks", 2, MAX_PIECES) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / 1000
    return _with(arguments, {"breaks": _list(breaks)})


def _with(arguments: Arguments, changes: dict[str, Node | None]) -> Call:
    options = {name: node for name, node in (arguments.given | changes).items() if node is not None}
    return replace(arguments.call, arguments=(options.pop("x"),), keywords=tuple(options.items()))


def _list(values: Iterable[float]) -> Node | None:
    items = tuple(Number(float(value)) for value in values)
    return Call("c", items, ()) if items else None


def _number(value: float) -> Node:
    return Group(Number(float(value)))  # its sign must not bind to what follows


def _require_levels(table: Table, name: str, operator: str, levels: list[str], *, quoted: bool) -> None:
    """A misspelt level would silently match no row."""
    used = table.select([name])
    column = used.without_gaps().column(name)
    if operator in ("==", "!=", "%in%") and (quoted or isinstance(column, Text)):
        present = set(np.unique(codes_of(column, levels)).tolist())
        if absent := [level for code, level in enumerate(levels) if code not in present]:
            detail = f"{table.describe(name)} has no value {quote(absent[0])}. It has {quote_some(levels_of(column))}."
            raise Refusal("unknown_level", detail)
