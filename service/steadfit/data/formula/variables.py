"""The variables of a formula: the functions that it may call, and their values on a table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NoReturn

import numpy as np

from steadfit.data.formula.syntax import Call, Chain, Group, Name, Node, Number, Signed, String, write
from steadfit.data.table import Column, Numbers, Table
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Booleans, Floats

FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
    "I": np.asarray,
}
OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
TERM_FUNCTIONS = ("poly", "offset", "C", "factor")
MAX_DEGREE = 30


@dataclass(frozen=True)
class Variable:
    """One operand of a term. Two variables are the same if they are written the same."""

    label: str
    expression: Node = field(compare=False)
    role: Literal["plain", "factor", "poly", "offset", "label"] = field(compare=False, default="plain")
    reference: str | None = field(compare=False, default=None)  # the baseline that a factor asks for
    degree: int = field(compare=False, default=1)

    @property
    def column(self) -> str | None:
        """The column's name, if the variable reads one column and does no arithmetic on it."""
        return self.expression.name if isinstance(self.expression, Name) else None


def variable_of(node: Node) -> Variable:
    """The variable that an operand of a term stands for, if it calls only known functions."""
    label = write(node)
    match node:
        case Name():
            return Variable(label, node)
        case Call("C" | "factor", (argument,), ()):
            variable = Variable(label, argument, "factor")
        case Call("C" | "factor", (argument,), (("ref", String() | Number() | Signed(_, Number()) as level),)):
            reference = level.value if isinstance(level, String) else write(level)
            variable = Variable(label, argument, "factor", reference=reference)
        case Call("poly", (argument, Number(degree)), ()) | Call(
            "poly", (argument,), (("degree", Number(degree)),)
        ) if degree.is_integer() and 1 <= degree <= MAX_DEGREE:
            variable = Variable(label, argument, "poly", degree=int(degree))
        case Call("offset", (argument,), ()):
            variable = Variable(label, argument, "offset")
        case Call("C" | "factor"):
            _refuse(node, 'must be written C(x), or C(x, ref="level") to choose the baseline')
        case Call("poly"):
            _refuse(node, f"must be written poly(x, k), with a whole k from 1 to {MAX_DEGREE}")
        case _:
            variable = Variable(label, node)
    _check_arithmetic(variable.expression)
    return variable


def column_of(variable: Variable, table: Table) -> Column:
    """The variable's values, which are text only if it is a bare column of text."""
    if variable.column is None:
        return Numbers(numbers_of(variable, table))
    return table.labels(variable.column) if variable.role == "label" else table.column(variable.column)


def numbers_of(variable: Variable, table: Table) -> Floats:
    """The variable's values on a table without gaps."""
    if variable.column is not None:
        return table.numbers(variable.column)
    with np.errstate(all="ignore"):
        values = np.broadcast_to(_compute(variable.expression, table), table.n_rows)
    finite = np.isfinite(values)
    if not finite.all():
        complaint = "is not a finite number. Remove such rows or change the transform; log1p takes zeros."
        table.refuse_rows(~finite, "non_finite_value", variable.label, complaint)
    return values


def computable_rows(variable: Variable, table: Table) -> Booleans:
    """Where the variable has a value, as log(x) lacks one at zero."""
    if variable.column is not None:
        return np.ones(table.n_rows, dtype=bool)
    with np.errstate(all="ignore"):
        return np.broadcast_to(np.isfinite(_compute(variable.expression, table)), table.n_rows)


def _compute(node: Node, table: Table) -> Floats:
    match node:
        case Name(name):
            return table.numbers(name)
        case Number(value):
            return np.array(value)
        case Group(inner) | Signed("+", inner):
            return _compute(inner, table)
        case Signed(_, inner):
            return -_compute(inner, table)
        case Call(function, (argument,)):
            return FUNCTIONS[function](_compute(argument, table))
        case Chain(first, rest):
            values = _compute(first, table)
            for operator, operand in rest:
                values = OPERATORS[operator](values, _compute(operand, table))
            return values
    raise AssertionError("`_check_arithmetic` lets nothing else through")


def _check_arithmetic(node: Node) -> None:
    match node:
        case Name() | Number():
            pass
        case Group(inner) | Signed(_, inner):
            _check_arithmetic(inner)
        case Call(function, (argument,), ()) if function in FUNCTIONS:
            _check_arithmetic(argument)
        case Call(function) if function not in FUNCTIONS and function not in TERM_FUNCTIONS:
            known = ", ".join([*FUNCTIONS, *TERM_FUNCTIONS])
            raise Refusal("unknown_function", f"The formula calls {quote(function)}. It may call {known}.")
        case Call():
            _refuse(node, f"must take one argument; and {', '.join(TERM_FUNCTIONS)} cannot stand inside a call")
        case Chain(first, rest) if all(operator in OPERATORS for operator, _ in rest):
            for operand in (first, *(operand for _, operand in rest)):
                _check_arithmetic(operand)
        case _:
            _refuse(node, "is not arithmetic. Use + - * / ^ and numbers, with backticks around odd names")


def _refuse(node: Node, complaint: str) -> NoReturn:
    raise Refusal("invalid_formula", f"In the formula, {quote(write(node))} {complaint}.")
