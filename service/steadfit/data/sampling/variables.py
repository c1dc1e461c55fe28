"""What a survey estimates: its variables, and arithmetic on their totals."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.data.formula.expressions import check_expression, compute
from steadfit.data.formula.parser import parse_expression
from steadfit.data.formula.syntax import Call, Chain, Node, Signed, column_names, walk
from steadfit.data.levels import Level
from steadfit.data.magnitude import check_magnitude
from steadfit.data.sampling.labels import Crossing, cross
from steadfit.data.table import Numbers, Table
from steadfit.errors import Refusal, blaming, quote
from steadfit.stats.arrays import Floats, Integers

MAX_LEVELS = 1000
SMOOTH_FUNCTIONS = ("log", "exp", "sqrt")


@dataclass(frozen=True)
class Derived:
    """A function of totals, such as the ratio `y / x`."""

    expression: Node
    names: list[str]  # of the variables that it reads

    def __call__(self, totals: Sequence[Floats]) -> Floats:
        """Its value in each domain."""
        columns = dict(zip(self.names, map(Numbers, totals), strict=True))
        return compute(self.expression, _Totals("derived", columns, range(0)))


class _Totals(Table):
    def numbers(self, name: str) -> Floats:
        """As they were given, which may be complex."""
        column = self.column(name)
        assert isinstance(column, Numbers)
        return column.values


def is_categorical(table: Table, name: str) -> bool:
    """Whether a variable is counted by level, and not summed."""
    table.refuse_fault(name)
    column = table.column(name)
    if isinstance(column, Numbers) and column.date:
        raise Refusal("invalid_column", f"{table.describe(name)} holds dates, which have no total. It can be a domain.")
    return not isinstance(column, Numbers) or column.boolean or column.categorical


def numeric_values(table: Table, name: str) -> Floats:
    """A numeric variable's values."""
    check_magnitude(values := table.numbers(name), name, table)
    return values


def categories_of(table: Table, name: str) -> Crossing:
    """The levels of a categorical variable."""
    if len((crossing := cross(table, [name])).cells) > MAX_LEVELS:
        detail = f"{table.describe(name)} has over {MAX_LEVELS} levels to count. Is it an id, or numbers sent as text?"
        raise Refusal("too_many_levels", detail, 413)
    return crossing


def indicators(categories: Crossing, rows: Integers | slice) -> Iterator[tuple[Level | bool, Floats]]:
    """Each level, with 1 in those of these rows that have it, and 0 in the others."""
    codes = categories.codes[rows]
    return ((level, (codes == code).astype(np.float64)) for code, (level,) in enumerate(categories.cells))


@blaming("derived")
def read_derived(text: str, table: Table, variables: Collection[str]) -> Derived:
    """Parse arithmetic on totals, such as `y / x`. `variables` are the table's columns that have totals."""
    check_expression(node := parse_expression(text, "derived"))
    names = list(dict.fromkeys(column_names(node)))
    if not names or not all(map(_is_smooth, walk(node))):
        detail = f"In `derived`, {quote(text)} must be arithmetic on variables, with + - * / ^, log, exp and sqrt."
        raise Refusal("invalid_formula", detail)
    for name in names:
        if table.require(name) not in variables:
            raise Refusal("unknown_column", f"`derived` uses {quote(name)}. Add it to `variables`.")
    return Derived(node, names)


def _is_smooth(node: Node) -> bool:
    if isinstance(node, Chain):
        return all(operator in "+-*/^" for operator, _ in node.rest)
    if isinstance(node, Call):
        return node.function in SMOOTH_FUNCTIONS
    return not isinstance(node, Signed) or node.sign != "!"
