"""The arguments of a call in a formula, matched to its parameters as R would."""

import math
from dataclasses import dataclass
from typing import NoReturn

from steadfit.data.formula.syntax import Call, Group, Name, Node, Number, Signed, String, write
from steadfit.errors import Refusal, quote

TRUTHS = {"TRUE": True, "T": True, "True": True, "FALSE": False, "F": False, "False": False}
# Each function that has options: its parameters in R's order, and how it is commonly written.
SIGNATURES = {
    "poly": ("x degree raw", "poly(x, k) or poly(x, k, raw = TRUE), with a whole k from 1 to 30"),
    "ns": ("x df knots intercept Boundary.knots", "ns(x, df = 4) or ns(x, knots = c(10, 20)), with a df up to 200"),
    "bs": ("x df knots degree intercept Boundary.knots", "bs(x, df = 5) or bs(x, knots = c(10, 20), degree = 2)"),
    "scale": ("x center scale", "scale(x), or scale(x, scale = FALSE) only to centre it"),
    "cut": (
        "x breaks labels include.lowest right",
        "cut(x, 3) or cut(x, c(0, 9, 12)), with different breaks, and any labels as text, one for each interval",
    ),
    "C": ("x contrast ref levels", 'C(x), or C(x, ref="level") to choose the baseline'),
    "factor": ("x levels ref", 'factor(x), or factor(x, levels = c("low", "high")) to choose their order'),
    "as.factor": ("x", "as.factor(x)"),
    "relevel": ("x ref", 'relevel(factor(g), ref = "level"), with the level in quotes'),
    "Treatment": ("reference", 'Treatment("level")'),
    "offset": ("x", "offset(x)"),
    "cbind": ("events others", "cbind(events, others)"),
}


@dataclass(frozen=True)
class Arguments:
    """A call, with each argument under its parameter's name."""

    call: Call
    given: dict[str, Node]

    def refuse(self) -> NoReturn:
        """Refuse the call, and show how it is written."""
        refuse(self.call, f"must be written {SIGNATURES[self.call.function][1]}")

    def node(self, name: str) -> Node:
        """An argument that must be given."""
        return self.given[name] if name in self.given else self.refuse()

    def whole(self, name: str, lowest: int, highest: int, default: int | None = None) -> int:
        """A whole number within these bounds."""
        if name not in self.given and default is not None:
            return default
        value = constant(self.node(name))
        valid = isinstance(value, float) and value.is_integer() and lowest <= value <= highest
        return int(value) if valid and value is not None else self.refuse()

    def flag(self, name: str, *, default: bool = False) -> bool:
        """TRUE or FALSE, also as Python spells them."""
        node = self.given.get(name, Name(str(default)))
        return TRUTHS[node.name] if isinstance(node, Name) and node.name in TRUTHS else self.refuse()

    def numbers(self, name: str) -> tuple[float, ...]:
        """A number or a c() of them, in ascending order; none if it is absent."""
        values = constants(self.given[name]) if name in self.given else []
        numbers = [value for value in values if isinstance(value, float)]
        return tuple(sorted(numbers)) if len(numbers) == len(values) else self.refuse()

    def labels(self, name: str) -> tuple[str, ...]:
        """A level or a c() of different ones, as text; none if it is absent."""
        values = constants(self.given[name]) if name in self.given else []
        labels = tuple(label_of(value) for value in values if value is not None)
        return labels if len(set(labels)) == len(values) else self.refuse()


def arguments_of(call: Call) -> Arguments:
    """Keywords take their own parameters, and the other arguments fill those that are left, in order."""
    parameters, given = SIGNATURES[call.function][0].split(), dict(call.keywords)
    free = [name for name in parameters if name not in given]
    matched = Arguments(call, dict(zip(free, call.arguments, strict=False)) | given)
    unknown = given.keys() - set(parameters) or "x" in given  # what is modelled comes first, and has no keyword
    return matched.refuse() if unknown or len(matched.given) < len(call.arguments) + len(call.keywords) else matched


def constant(node: Node) -> float | str | None:
    """The number or text that is written; None for anything else."""
    match node:
        case Number(value) | String(value):
            return value
        case Name("Inf"):
            return math.inf
        case Group(inner):
            return constant(inner)
        case Signed(sign, inner) if sign != "!" and isinstance(number := constant(inner), float):
            return -number if sign == "-" else number
    return None


def constants(node: Node) -> list[float | str | None]:
    """The items of c(...), or the one that stands alone."""
    listed = isinstance(node, Call) and node.function == "c" and not node.keywords
    return list(map(constant, node.arguments if listed and isinstance(node, Call) else [node]))


def label_of(value: float | str) -> str:
    """A constant as the level that it names."""
    return value if isinstance(value, str) else write(Number(value))


def refuse(node: Node, complaint: str) -> NoReturn:
    """Refuse a part of the formula."""
    raise Refusal("invalid_formula", f"In the formula, {quote(write(node))} {complaint}.")
