"""The algebra of a formula: from `a * b - 1` to its ordered terms. R: `terms.formula`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

from steadfit.data.formula.expressions import COMPARISONS
from steadfit.data.formula.syntax import Call, Chain, Dot, Group, Name, Node, Number, Signed, column_names, write
from steadfit.data.formula.variables import Variable, variable_of
from steadfit.errors import Refusal, quote

MAX_TERMS = 2000
TERM_OPERATORS = ("+", "-", "*", "/", ":", "%in%")
# Crossing two sums near the limit is quadratic even when few distinct terms come of it.
MAX_CROSSINGS = 1_000_000

Term = tuple[Variable, ...]
# While a formula is expanded, a term is a set of variables held as the bits of an integer.
Masks = list[int]


@dataclass(frozen=True)
class Formula:
    """A model's response and terms, with `*`, `^` and `.` written out."""

    response: Variable
    intercept: bool
    terms: tuple[Term, ...]  # by degree, then as written
    offsets: tuple[Variable, ...]

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The terms' variables, each once, in order of appearance."""
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))

    @cached_property
    def predictor_columns(self) -> tuple[str, ...]:
        """The table's columns that the terms and offsets read."""
        variables = (*self.variables, *self.offsets)
        return tuple(dict.fromkeys(name for v in variables for name in column_names(v.expression)))

    @property
    def columns(self) -> tuple[str, ...]:
        """All the columns that the formula reads, the response's first."""
        return tuple(dict.fromkeys([*column_names(self.response.expression), *self.predictor_columns]))

    @property
    def text(self) -> str:
        """The formula written out, one term at a time."""
        parts = [*map(term_label, self.terms), *(offset.label for offset in self.offsets)]
        if not self.intercept or not self.terms:
            parts.insert(0, str(int(self.intercept)))
        return f"{self.response.label} ~ {' + '.join(parts)}"

    def with_terms(self, positions: Iterable[int]) -> "Formula":
        """The same formula with only the terms at these positions."""
        return replace(self, terms=tuple(self.terms[position] for position in positions))

    def margins(self) -> list[frozenset[int]]:
        """For each term, the positions of the other terms that it contains."""
        sets = [frozenset(term) for term in self.terms]
        return [
            frozenset(i for i, low in enumerate(sets) if low < high) if len(high) > 1 else frozenset() for high in sets
        ]


def term_label(term: Term) -> str:
    """The term as it is written, such as `x:g`."""
    return ":".join(variable.label for variable in term)


def expand(left: Node, right: Node, dot: Sequence[str]) -> tuple[Formula, list[Variable]]:
    """The formula, and every variable that it mentions, even to remove it."""
    response = variable_of(left)
    if response.role not in ("plain", "factor", "counts") or not any(True for _ in column_names(left)):
        raise Refusal(
            "invalid_formula", f"The response {quote(response.label)} must be a column or a transform of one."
        )
    expansion = _Expansion(dot)
    masks = sorted(expansion.terms(right), key=int.bit_count)
    variables = list(expansion.bits)
    terms = [tuple(variables[i] for i in _set_bits(mask)) for mask in masks]
    for term in terms:
        if response in term:
            raise Refusal(
                "invalid_formula",
                f"The response {quote(response.label)} is also among the terms. Remove it there.",
            )
        if any(variable.role == "counts" for variable in term):
            raise Refusal("invalid_formula", f"{quote(term_label(term))} can only be a binomial response.")
        if len(term) > 1 and any(variable.role == "offset" for variable in term):
            raise Refusal(
                "invalid_formula",
                f"In {quote(term_label(term))}, an offset is part of an interaction. Add it as a term of its own.",
            )
    offsets = tuple(term[0] for term in terms if term[0].role == "offset")
    fitted = tuple(term for term in terms if term[0].role != "offset")
    return Formula(response, expansion.intercept, fitted, offsets), [response, *variables]


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.bits: dict[Variable, int] = {}  # in order of first appearance
        self.intercept = True
        self.crossings = 0
        self.dots = 0

    def terms(self, node: Node, adding: bool = True) -> Masks:
        match node:
            case Name() | Call():
                return [self.bits.setdefault(variable_of(node), 1 << len(self.bits))]
            case Group(Chain(_, ((operator, _),)) as comparison) if operator in COMPARISONS:
                return self.terms(Call("I", (comparison,), ()))
            case Dot():
                self.dots += 1
                _check_count(len(self.dot))
                return [mask for name in self.dot for mask in self.terms(Name(name))]
            case Number(0 | 1 as value):
                self.intercept = bool(value) == adding
                return []
            case Group(inner) | Signed("+", inner):
                return self.terms(inner, adding)
            case Signed("-", inner):
                self.terms(inner, not adding)
                return []
            case Chain(base, (("^", exponent),)):
                dots = self.dots
                masks = self.terms(base, adding)
                return self.power(node, masks, exponent, dotted=self.dots > dots)
            case Chain(first, rest) if rest[0][0] in TERM_OPERATORS:
                masks = self.terms(first, adding)
                for operator, operand in rest:
                    masks = self.combine(masks, operator, self.terms(operand, adding != (operator == "-")), node)
                return masks
        raise Refusal(
            "invalid_formula",
            f"In the formula, {quote(write(node))} is not a term. Arithmetic and comparisons go inside I(), as in "
            "I(2 * x), and a name with spaces or symbols goes in backticks. There are no random effects.",
        )

    def combine(self, left: Masks, operator: str, right: Masks, node: Node) -> Masks:
        if operator not in "+-" and not (left and right):
            raise Refusal(
                "invalid_formula",
                f"In the formula, {quote(write(node))} crosses a term with none. Arithmetic goes inside I().",
            )
        match operator:
            case "+":
                return _distinct(left + right)
            case "-":
                removed = set(right)
                return [mask for mask in left if mask not in removed]
            case ":":
                return self.cross(left, right)
            case "*":
                return _distinct(left + right + self.cross(left, right))
            case "%in%":
                return self.cross(left, [reduce(or_, right)])
            case _:  # a / b is b within a
                return _distinct(left + self.cross([reduce(or_, left)], right))

    def power(self, node: Node, base: Masks, exponent: Node, *, dotted: bool) -> Masks:
        whole = isinstance(exponent, Number) and exponent.value.is_integer() and exponent.value >= 1
        # A lone term was surely meant to be squared, unless it is all that `.` found in this table.
        if (len(base) < 2 and not dotted) or not isinstance(exponent, Number) or not whole:
            raise Refusal(
                "invalid_formula",
                f"For a power, write {quote(f'I({write(node)})')}. Outside I(), ^ crosses terms, as in (a + b)^2.",
            )
        masks = base
        for _ in range(min(int(exponent.value), len(base)) - 1):
            masks = self.cross(base, masks)
        return masks

    def cross(self, left: Masks, right: Masks) -> Masks:
        self.crossings += len(left) * len(right)
        if self.crossings > MAX_CROSSINGS:
            _check_count(self.crossings)
        return _distinct([a | b for a in left for b in right])


def _distinct(masks: Masks) -> Masks:
    distinct = list(dict.fromkeys(masks))
    _check_count(len(distinct))
    return distinct


def _check_count(n_terms: int) -> None:
    if n_terms > MAX_TERMS:
        raise Refusal(
            "formula_too_large",
            f"The formula expands to over {MAX_TERMS} terms. Use fewer, or lower interactions.",
        )


def _set_bits(mask: int) -> Iterable[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
