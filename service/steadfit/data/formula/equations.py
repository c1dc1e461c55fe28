"""Linear equations in a model's coefficients, such as `x1 - 2*g[T.b] = 1, x2 = 0`."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from steadfit.data.formula.parser import NUMBER, Parser
from steadfit.data.formula.syntax import Chain, Group, Name, Node, Number, Signed, write
from steadfit.errors import Refusal, quote, quote_some
from steadfit.stats.arrays import Floats


def read_equations(text: str, names: Sequence[str], field: str) -> tuple[Floats, Floats]:
    """L and r of L b = r. An expression by itself is set to zero, and `a = b = c` is two equations."""
    parser = Parser(text, field, _token_pattern(text, names))
    rows: list[Floats] = []
    while not rows or parser.accept(","):
        sides = [_linear_form(parser.expression(), names, field)]
        while parser.accept("="):
            sides.append(_linear_form(parser.expression(), names, field))
        rows += [left - right for left, right in pairwise(sides)] or sides
    parser.expect("", "an operator, '=' or ','. A multiple is written 2*x")
    forms = np.array(rows)
    if not np.abs(forms).max() < 1e100:
        raise Refusal("invalid_hypothesis", f"`{field}` divides by zero, or has too large a number.")
    return forms[:, :-1], -forms[:, -1]


def position_of(name: str, names: Sequence[str], field: str) -> int:
    """A coefficient's position. Backticks may be added, or left out."""
    for spelling in (name, f"`{name}`"):
        if spelling in names:
            return names.index(spelling)
    detail = f"`{field}` names {quote(name)}, which is not a coefficient. The model has {quote_some(names)}."
    raise Refusal("unknown_coefficient", detail)


def _token_pattern(text: str, names: Sequence[str]) -> re.Pattern[str]:
    """A coefficient's name may hold any symbol, so the model's own names are matched first, longest first."""
    known = sorted((re.escape(name) for name in names if name in text), key=len, reverse=True)
    stray = r"[^\s+\-*/=,()`]"
    name = "|".join([*(f"{spelling}(?!{stray})" for spelling in known), rf"(?![0-9.]){stray}+"])
    return re.compile(rf"(?P<name>{name})|(?P<number>{NUMBER})|(?P<quoted>`[^`]*`)|(?P<symbol>\S)")


def _linear_form(node: Node, names: Sequence[str], field: str) -> Floats:
    """The multiplier of each coefficient, then the constant."""
    form = np.zeros(len(names) + 1)
    match node:
        case Number(value):
            form[-1] = value
        case Name(name):
            form[position_of(name, names, field)] = 1.0
        case Group(inner) | Signed("+", inner):
            form = _linear_form(inner, names, field)
        case Signed(_, inner):
            form = -_linear_form(inner, names, field)
        case Chain(first, rest):
            form = _linear_form(first, names, field)
            for operator, operand in rest:
                form = _combine(form, operator, _linear_form(operand, names, field), field)
        case _:
            position_of(write(node), names, field)
    return form


def _combine(left: Floats, operator: str, right: Floats, field: str) -> Floats:
    if operator in "+-":
        return left + right if operator == "+" else left - right
    if operator in "*/" and not right[:-1].any():
        return left * float(right[-1]) if operator == "*" else left / float(right[-1])
    if operator == "*" and not left[:-1].any():
        return right * float(left[-1])
    raise Refusal("invalid_hypothesis", f"`{field}` must be linear: coefficients may only be added and scaled.")
