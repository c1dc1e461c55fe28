"""The expression tree of a formula, and how it is written back as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# A letter, or a dot that starts no number; then letters, digits, dots and combining marks.
PLAIN_NAME = r"(?:[^\W\d]|\.(?=[^\W\d]|\.))[\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*"
_is_plain = re.compile(PLAIN_NAME).fullmatch


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class String:
    value: str


@dataclass(frozen=True)
class Dot:
    """All the columns not otherwise spoken for."""


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...]


@dataclass(frozen=True)
class Group:
    inner: "Node"


@dataclass(frozen=True)
class Signed:
    sign: str
    operand: "Node"


@dataclass(frozen=True)
class Chain:
    """Operands joined, left to right, by operators of one precedence. Flat, so long sums do not nest."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]


Node = Name | Number | String | Dot | Call | Group | Signed | Chain


def write(node: Node) -> str:
    """The canonical text of an expression, spaced as R prints it. It parses back to the same tree."""
    match node:
        case Name(name):
            return name if _is_plain(name) else _enclose(name, "`")
        case Number(value):
            return repr(value).removesuffix(".0")
        case String(value):
            return _enclose(value, '"')
        case Dot():
            return "."
        case Call(function, arguments, keywords):
            written = [*map(write, arguments), *(f"{key}={write(value)}" for key, value in keywords)]
            return f"{function}({', '.join(written)})"
        case Group(inner):
            return f"({write(inner)})"
        case Signed(sign, operand):
            return sign + write(operand)
        case Chain(first, rest):
            # A generator would double the frames, and the deepest formula allowed would overflow the stack.
            pieces = [write(first)]
            for operator, operand in rest:
                pieces += [operator if operator in "^/:" else f" {operator} ", write(operand)]
            return "".join(pieces)


def column_names(node: Node) -> Iterator[str]:
    """The columns that an expression reads."""
    match node:
        case Name(name):
            yield name
        case Group(inner) | Signed(_, inner):
            yield from column_names(inner)
        case Call(_, arguments, _):  # further arguments are options
            for argument in arguments[:1]:
                yield from column_names(argument)
        case Chain(first, rest):
            for operand in (first, *(operand for _, operand in rest)):
                yield from column_names(operand)


def _enclose(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
