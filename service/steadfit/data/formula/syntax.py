"""The expression tree of a formula, and how it is written back as text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# A letter, or a dot that starts no number; then letters, digits, dots and combining marks.
PLAIN_NAME = r"(?:[^\W\d]|\.(?=[^\W\d]|\.))[\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*"
is_plain = re.compile(PLAIN_NAME).fullmatch
OF_SEVERAL = ("cbind", "pmin", "pmax", "ifelse")  # any other function's further arguments are options


@dataclass(frozen=True)
class Name:
    """A column, or a constant such as TRUE."""

    name: str


@dataclass(frozen=True)
class Number:
    """A number, as in `2`."""

    value: float


@dataclass(frozen=True)
class String:
    """Quoted text, as in `"b"`."""

    value: str


@dataclass(frozen=True)
class Dot:
    """All the columns not otherwise spoken for."""


@dataclass(frozen=True)
class Call:
    """A function with its arguments, as in `poly(x, degree = 2)`."""

    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...]


@dataclass(frozen=True)
class Group:
    """An expression in brackets."""

    inner: "Node"


@dataclass(frozen=True)
class Signed:
    """An operator before one operand, as in `-x`."""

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
            return name if is_plain(name) else _enclose(name, "`")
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
    if isinstance(node, Name):  # as most are, and this is asked of each variable several times
        return iter((node.name,))
    return (part.name for part in walk(node) if isinstance(part, Name))


def walk(node: Node) -> Iterator[Node]:
    """An expression and all those within it, from left to right."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(operands(node))


def operands(node: Node) -> tuple[Node, ...]:
    """The expressions directly within one. A call's options, and the list after %in%, are none."""
    match node:
        case Group(inner) | Signed(_, inner):
            return (inner,)
        case Call(function, arguments, _):
            return () if function == "c" else arguments if function in OF_SEVERAL else arguments[:1]
        case Chain(first, rest):
            return (first, *(operand for _, operand in rest))
    return ()


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node with each of its operands changed."""
    new = list(map(change, operands(node)))
    match node:
        case Group():
            return Group(*new)
        case Signed(sign, _):
            return Signed(sign, *new)
        case Call(function, arguments, keywords):
            return Call(function, (*new, *arguments[len(new) :]), keywords)
        case Chain(_, rest):
            return Chain(new[0], tuple(zip((operator for operator, _ in rest), new[1:], strict=True)))
    return node


def _enclose(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
