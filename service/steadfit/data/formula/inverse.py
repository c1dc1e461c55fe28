"""Undoes the transform of a response, such as `log(price + 1)`, from the outside in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.data.formula.expressions import compute, function_name
from steadfit.data.formula.syntax import Call, Chain, Group, Node, Signed, column_names
from steadfit.data.table import Table
from steadfit.stats.arrays import Floats

NO_COLUMNS = Table("formula", {}, range(1))


@dataclass(frozen=True)
class InverseStep:
    """Undoes one function or one operation with a constant."""

    undo: Callable[[Floats], Floats]
    lowest: float = -np.inf  # of the values that the transform can give


@dataclass(frozen=True)
class Inverse:
    """The steps that lead from a transformed response back to its original units."""

    original: Node  # what is left: a column, or arithmetic on several, as in `log(price / area)`
    steps: tuple[InverseStep, ...]

    @property
    def undoes_a_transform(self) -> bool:
        """Whether it undoes more than brackets."""
        return any(step.undo is not np.asarray for step in self.steps)

    def __call__(self, values: Floats, clip: bool) -> Floats:
        """The original values. With `clip`, one that the transform cannot give counts as the nearest that it can."""
        for step in self.steps:
            values = step.undo(np.maximum(values, step.lowest) if clip else values)
        return values


FUNCTION_STEPS = {
    "I": InverseStep(np.asarray),
    "log": InverseStep(np.exp),
    "log1p": InverseStep(np.expm1),
    "log2": InverseStep(np.exp2),
    "log10": InverseStep(partial(np.power, 10.0)),
    "sqrt": InverseStep(np.square, lowest=0.0),
}


def inverse_of(node: Node) -> Inverse:
    """The inverse of a response's transform, for as many of its outer steps as can be undone."""
    steps = []
    while (peeled := _peel(node)) is not None:
        node, step = peeled
        steps.append(step)
    return Inverse(node, tuple(steps))


def _peel(node: Node) -> tuple[Node, InverseStep] | None:
    match node:
        case Group(inner) | Signed("+", inner):
            return inner, InverseStep(np.asarray)
        case Signed("-", inner):
            return inner, InverseStep(np.negative)
        case Call(_, (inner,)) if function_name(node) in FUNCTION_STEPS:
            return inner, FUNCTION_STEPS[function_name(node)]
        case Chain(first, (*earlier, (operator, right))) if operator in "+-*/^":
            left = Chain(first, tuple(earlier)) if earlier else first
            if (constant := _constant(right)) is not None:
                return left, _before_constant(operator, constant)
            if (constant := _constant(left)) is not None and operator != "^":
                return right, _after_constant(operator, constant)
    return None


def _constant(node: Node) -> float | None:
    return None if any(True for _ in column_names(node)) else float(compute(node, NO_COLUMNS))


def _before_constant(operator: str, constant: float) -> InverseStep:
    """For y + 1, y / 2 or y^0.5."""
    if operator != "^":
        undo = {"+": np.subtract, "-": np.add, "*": np.divide, "/": np.multiply}[operator]
        return InverseStep(lambda values: undo(values, constant))
    root = np.divide(1.0, constant)
    # Only a whole power has a value below zero.
    return InverseStep(
        lambda values: (values if root > 0 and root.is_integer() else np.maximum(values, 0.0)) ** root, 0.0
    )


def _after_constant(operator: str, constant: float) -> InverseStep:
    """For 1 + y, 1 - y or 1 / y."""
    if operator == "/":  # for a positive y, so a value of the wrong sign maps to infinity
        return InverseStep(lambda values: 1 / np.maximum(values / constant, 0.0))
    return InverseStep(lambda values: constant - values) if operator == "-" else _before_constant(operator, constant)
