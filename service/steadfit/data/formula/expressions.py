"""Arithmetic and comparisons within a term: which may be written, and their values on a table."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from steadfit.data.formula.arguments import SIGNATURES, arguments_of, constants, label_of, refuse
from steadfit.data.formula.syntax import Call, Chain, Group, Name, Node, Number, Signed, String, column_names, operands
from steadfit.data.levels import UNSEEN, codes_of
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, quote
from steadfit.stats.arrays import Floats

Function = Callable[..., Floats]


def _truth(test: Callable[..., Any], *values: Floats) -> Floats:
    """1 or 0. What is not a number stays so, to be refused."""
    return np.where(np.isnan(values[0]) | np.isnan(values[-1]), np.nan, test(*values))


def _months(days: Floats) -> Floats:
    """Whole months since January 1970."""
    return np.floor(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.float64)


DATE_PARTS: dict[str, Function] = {
    "year": lambda days: 1970 + _months(days) // 12,
    "month": lambda days: 1 + _months(days) % 12,
    "weekday": lambda days: 1 + (np.floor(days) + 3) % 7,  # from Monday; 1970 began on a Thursday
}
_OF_ONE = ("log", "log1p", "log2", "log10", "sqrt", "exp", "abs", "sin", "cos", "floor")
# By name and number of arguments.
FUNCTIONS: dict[tuple[str, int], Function] = {
    **{(name, 1): getattr(np, name) for name in _OF_ONE},
    **{(name, 1): part for name, part in DATE_PARTS.items()},
    ("I", 1): np.asarray,
    ("pmin", 2): np.minimum,
    ("pmax", 2): np.maximum,
    ("ifelse", 3): lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no)),
}
# These are replaced by what the data give them, before anything is computed.
SUMMARIES: dict[str, Callable[[Floats], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": partial(np.std, ddof=1),
    "min": np.min,
    "max": np.max,
}
_TESTS: dict[str, Any] = {"==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal}
_TESTS |= {">": np.greater, ">=": np.greater_equal, "&": np.logical_and, "|": np.logical_or}
OPERATORS: dict[str, Function] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
OPERATORS |= {symbol: partial(_truth, test) for symbol, test in _TESTS.items()}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def function_name(call: Call) -> str:
    """R's name for a function, which statsmodels' users write as NumPy's."""
    return call.function.removeprefix("np.").removeprefix("numpy.")


def level_test(node: Node) -> tuple[str, str, list[str]] | None:
    """The column, operator and levels, if the node compares a column with text or with a list."""
    match node:
        case Chain(Name(name), ((operator, String(text)),)) if operator in COMPARISONS:
            return name, operator, [text]
        case Chain(String(text), (("==" | "!=" as operator, Name(name)),)):
            return name, operator, [text]
        case Chain(Name(name), (("%in%", listed),)) if None not in (levels := constants(listed)):
            return name, "%in%", list(dict.fromkeys(label_of(level) for level in levels if level is not None))
    return None


def number_names(node: Node) -> Iterator[str]:
    """The columns that an expression reads as numbers."""
    if isinstance(node, Name):
        yield node.name
    elif level_test(node) is None:
        for operand in operands(node):
            yield from number_names(operand)


def compute(node: Node, table: Table) -> Floats:
    """One value, or one for each row of a table without gaps. The node has passed `check_expression`."""
    match node:
        case Name(name):
            return table.numbers(name)
        case Number(value):
            return np.array(value)
        case Group(inner) | Signed("+", inner):
            return compute(inner, table)
        case Signed(sign, inner):
            return -compute(inner, table) if sign == "-" else _truth(np.logical_not, compute(inner, table))
        case Call():
            return _call(node, table)
        case Chain() if test := level_test(node):
            return _compare_levels(table, *test)
        case Chain(first, (("%in%", listed),)):
            return _truth(lambda values: np.isin(values, np.array(constants(listed))), compute(first, table))
        case Chain(first, rest):
            values = compute(first, table)
            for operator, operand in rest:
                values = OPERATORS[operator](values, compute(operand, table))
            return values
    raise AssertionError("`check_expression` lets nothing else through")


def check_expression(node: Node) -> None:
    """Refuse anything but arithmetic, comparisons and the known functions."""
    match node:
        case Name() | Number():
            return None
        case Chain() if level_test(node):
            return None
        case Chain(first, (("%in%", listed),)) if all(isinstance(item, float) for item in constants(listed)):
            return check_expression(first)
        case Chain(_, ((operator, _), _, *_)) if operator in COMPARISONS:
            refuse(node, "chains comparisons. Join two with &, as in I(x > 1 & x < 5)")
        case Chain(_, rest) if all(operator in OPERATORS for operator, _ in rest):
            pass
        case Call():
            _check_call(node)
        case Group() | Signed():
            pass
        case _:
            refuse(node, "is not arithmetic. Use + - * / ^, comparisons and numbers, with backticks around odd names")
    for operand in operands(node):
        check_expression(operand)
    return None


def _check_call(call: Call) -> None:
    name, count = function_name(call), len(call.arguments)
    known = [*dict.fromkeys(name for name, _ in FUNCTIONS), *SUMMARIES, *SIGNATURES]
    if call.function == "scale" and call.arguments:
        arguments_of(call)
    elif name not in known:
        known.remove("Treatment")
        raise Refusal("unknown_function", f"The formula calls {quote(call.function)}. It may call {', '.join(known)}.")
    elif name in SIGNATURES:
        refuse(call, "must be a term or a response of its own, and cannot stand inside a call or arithmetic")
    elif call.keywords or not ((name, count) in FUNCTIONS or (name in SUMMARIES and count == 1)):
        wanted = next((n for function, n in FUNCTIONS if function == name), 1)
        refuse(call, f"must take {('one argument', 'two arguments', 'three arguments')[wanted - 1]}")


def _call(call: Call, table: Table) -> Floats:
    name = function_name(call)
    for column in column_names(call) if name in DATE_PARTS else ():
        _require_dates(table, column, f"{name}()")
    return FUNCTIONS[name, len(call.arguments)](*(compute(argument, table) for argument in call.arguments))


def _compare_levels(table: Table, name: str, operator: str, levels: list[str]) -> Floats:
    if operator in ("==", "!=", "%in%"):
        unlisted = codes_of(table.column(name), levels) == UNSEEN
        return np.where(unlisted, float(operator == "!="), float(operator != "!="))
    _require_dates(table, name, f"{operator} with text")
    try:
        days = (date.fromisoformat(levels[0]) - date(1970, 1, 1)).days
    except ValueError:
        refuse(String(levels[0]), "is not a date, such as 2024-03-31")
    return OPERATORS[operator](table.numbers(name), np.array(float(days)))


def _require_dates(table: Table, name: str, use: str) -> None:
    table.refuse_fault(name)
    if not (isinstance(column := table.column(name), Numbers) and column.date) and table.n_rows:
        raise Refusal("invalid_column", f"{table.describe(name)} must hold dates, such as 2024-03-31, for {use}.")
