"""From the text of a request's formula to its terms on that request's table."""

from collections.abc import Collection, Mapping

from steadfit.data.formula.learning import learn
from steadfit.data.formula.parser import parse_formula
from steadfit.data.formula.syntax import Dot, Group, Name, Node, column_names, is_plain, rewritten, write
from steadfit.data.formula.terms import Formula, expand
from steadfit.data.formula.variables import Variable
from steadfit.data.table import Table
from steadfit.errors import Refusal, blaming, quote, visible

MISREAD_NAME = ("unknown_column", "invalid_formula", "unknown_function")


def read_formula(
    text: str,
    table: Table,
    reserved: Collection[str | None] = (),
    field: str = "formula",
    full: Formula | None = None,
    response: Node | None = None,
) -> Formula:
    """The formula with `.` spelt out as the table's columns, less the response's and the `reserved` ones.

    If its left side is `.` too, each dot stands for that side of the `full` formula. R: `update`.
    """
    with blaming(field):
        return _read(text, table, reserved, field, full, response)


def _read(
    text: str, table: Table, reserved: Collection[str | None], field: str, full: Formula | None, response: Node | None
) -> Formula:
    try:
        left, right = parse_formula(text, field, response)
        if full is not None and isinstance(left, Dot):
            left, terms = parse_formula(full.text)
            right = _with_dot(right, Group(terms))
        return _on_table(left, right, table, reserved)
    except RecursionError:  # a function that learns makes its expression deeper than it was written
        raise Refusal("formula_too_large", f"`{field}` has too many levels of nesting.") from None
    except Refusal as refusal:
        odd = [name for name in table.columns if not is_plain(name) and name in text and write(Name(name)) not in text]
        if refusal.code not in MISREAD_NAME or not (name := max(odd, key=len, default="")) or name.isdigit():
            raise
        advice = f"Write the column {quote(name)} in backticks: {visible(write(Name(name[:100])))}."
        raise Refusal(refusal.code, f"{refusal.detail} {advice}") from None


def _on_table(left: Node, right: Node, table: Table, reserved: Collection[str | None]) -> Formula:
    taken = {table.find(name) for name in (*column_names(left), *reserved)} | table.source.row_names
    # A column keeps the spelling that it is first given, so that `. - x` and `X + z - x` remove the column X.
    spellings: dict[str, str] = {}
    names = (*column_names(left), *column_names(right))
    first = {name: spellings.setdefault(table.find(name) or name, name) for name in names}
    if len(first) > len(spellings):
        left, right = _respelt(left, first), _respelt(right, first)
    formula, mentioned = expand(left, right, [spellings.get(name, name) for name in table.columns if name not in taken])
    learnt = {variable.label: _checked(variable, table) for variable in mentioned}
    terms = tuple(tuple(learnt[variable.label] for variable in term) for term in formula.terms)
    offsets = tuple(learnt[offset.label] for offset in formula.offsets)
    return Formula(learnt[formula.response.label], formula.intercept, terms, offsets)


def _checked(variable: Variable, table: Table) -> Variable:
    if not isinstance(variable.definition, Name):  # a bare `pi` is meant as a column
        variable = learn(variable, table)
    for name in column_names(variable.expression):
        table.require(name)
    return variable


def _with_dot(node: Node, terms: Node) -> Node:
    return terms if isinstance(node, Dot) else rewritten(node, lambda operand: _with_dot(operand, terms))


def _respelt(node: Node, names: Mapping[str, str]) -> Node:
    if isinstance(node, Name):
        return Name(names[node.name])
    return rewritten(node, lambda operand: _respelt(operand, names))
