"""From text to an expression tree, with R's precedence. It builds nodes and calls nothing."""

import math
import re
from typing import NamedTuple, NoReturn

from steadfit.data.formula.syntax import PLAIN_NAME, Call, Chain, Dot, Group, Name, Node, Number, Signed, String
from steadfit.errors import Refusal, quote

MAX_NESTING = 100
PRECEDENCE = {"|": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, ":": 8, "^": 10}
PRECEDENCE |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 4)
SIGN_PRECEDENCE = {"!": 3, "+": 9, "-": 9}
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
TOKEN = re.compile(
    rf"""(?P<number>{NUMBER})
    |(?P<name>{PLAIN_NAME})
    |(?P<quoted>`(?:[^`\\]|\\.)*`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>\*\*|[<>=!]=|%in%|\S)""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """A name, number, string or operator, with its place in the text."""

    kind: str
    text: str
    position: int


def parse_formula(text: str, field: str = "formula", response: Node | None = None) -> tuple[Node, Node]:
    """The two sides of `response ~ terms`. If the `response` is given, the text must leave it out."""
    parser = Parser(text, field)
    if response is not None:
        parser.expect("~", "'~' first, as in '~ x', since `responses` gives the left side")
    else:
        if parser.peek().text == "~":
            parser.fail("the response, as in 'y ~ x'")
        response = parser.expression()
        parser.expect("~", "'~' between the response and the terms, as in 'y ~ x'")
    terms = parser.expression()
    parser.expect_end()
    return response, terms


def parse_expression(text: str, field: str) -> Node:
    """The syntax tree of a whole text. `field` names it in errors."""
    parser = Parser(text, field)
    node = parser.expression()
    parser.expect_end()
    return node


class Parser:
    """Precedence climbing over a list of tokens."""

    def __init__(self, text: str, field: str, token: re.Pattern[str] = TOKEN) -> None:
        self.field = field
        self.tokens = [
            Token(str(found.lastgroup), "^" if found[0] == "**" else found[0], found.start())
            for found in token.finditer(text)
        ]
        self.tokens += [Token("end", "", len(text))] * 2
        self.at = 0
        self.depth = 0

    def peek(self, ahead: int = 0) -> Token:
        """A coming token, without consuming it."""
        return self.tokens[self.at + ahead]

    def advance(self) -> Token:
        """Consume the next token."""
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, symbol: str) -> bool:
        """Consume the next token if it is this symbol."""
        found = self.peek().text == symbol
        self.at += found
        return found

    def expect(self, symbol: str, wanted: str) -> None:
        """Consume this symbol, or fail by saying what was `wanted`."""
        if not self.accept(symbol):
            self.fail(wanted)

    def expect_end(self) -> None:
        """Fail unless every token has been consumed."""
        self.expect("", "an operator. A name with spaces or symbols goes in backticks: `net sales`")

    def fail(self, wanted: str) -> NoReturn:
        """Refuse the text at the next token."""
        token = self.peek()
        found = "ends" if token.kind == "end" else f"has {quote(token.text)} at character {token.position + 1}"
        raise Refusal("invalid_formula", f"`{self.field}` {found}, where it needs {wanted}.")

    def expression(self, lowest: int = 1) -> Node:
        """The longest expression whose operators all have at least the `lowest` precedence."""
        node = self.operand()
        while (precedence := PRECEDENCE.get(self.peek().text, 0)) >= lowest:
            rest = []
            while PRECEDENCE.get(self.peek().text) == precedence:
                operator = self.advance().text
                # Powers group to the right: a^b^c is a^(b^c).
                following = self.expression if operator in "+-*/:" else self.nested
                operand = following(precedence + (operator != "^"))
                rest.append((operator, operand))
            node = Chain(node, tuple(rest))
        return node

    def nested(self, lowest: int = 1) -> Node:
        """An expression one level deeper, within the limit on nesting."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Refusal("formula_too_large", f"`{self.field}` has over {MAX_NESTING} levels of nesting.")
        node = self.expression(lowest)
        self.depth -= 1
        return node

    def operand(self) -> Node:
        """A number, text, name, call, signed operand or bracketed expression."""
        token = self.peek()
        if token.kind == "number" and math.isfinite(float(token.text)):
            return Number(float(self.advance().text))
        if token.kind == "name":
            self.advance()
            return self.call(token.text) if self.accept("(") else Name(token.text)
        if token.kind in ("quoted", "string"):
            content = re.sub(r"\\([\\`'\"])", r"\1", self.advance().text[1:-1])
            return Name(content) if token.kind == "quoted" else String(content)
        if token.text in SIGN_PRECEDENCE:
            return Signed(self.advance().text, self.nested(SIGN_PRECEDENCE[token.text]))
        if self.accept("."):
            return Dot()
        self.expect("(", "a column, a number or '('")
        inner = self.nested()
        self.expect(")", "')'")
        return Group(inner)

    def call(self, function: str) -> Call:
        """The arguments of a call, up to its closing bracket."""
        arguments, keywords = [], []
        while True:
            if self.peek().kind == "name" and self.peek(1).text == "=":
                key = self.advance().text
                self.advance()
                keywords.append((key, self.nested()))
            else:
                arguments.append(self.nested())
            if not self.accept(","):
                self.expect(")", f"')' to close {quote(function + '(')}")
                return Call(function, tuple(arguments), tuple(keywords))
