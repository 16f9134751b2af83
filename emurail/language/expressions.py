"""The parser of expressions, and the readers of the values that are written as expressions."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedInput, v_args
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive

from emurail.language import values
from emurail.language.diagnostics import Source, SourceLocation
from emurail.language.lookalike_characters import NAME, as_typed
from emurail.language.parser import BadValue, spot_of
from emurail.world.part_registry import folded
from emurail.world.perception import UNPRINTABLE

LONGEST = 100_000  # Characters.
DEEPEST = 60  # Operations within operations.
LARGEST_NUMBER = 10**18
CONSTANTS = {"true": True, "yes": True, "false": False, "no": False, "none": None}
BRACES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")
SPELLING = re.compile(r'("(?:[^"\\\n]|\\.)*+")|((?:\s|#[^\n]*)+)|[^"\s#]+')


class Node(NamedTuple):
    """A node of an expression's tree. `depth` is the height of the tree from here down."""

    kind: str
    word: Any  # A name, an operator, or a constant's value.
    operands: "tuple[Node, ...]"
    spot: SourceLocation
    depth: int

    def walk(self) -> "Iterator[Node]":
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def path(self) -> str | None:
        """Its text, if it is a name or a chain of attributes on one."""
        if self.kind == "attribute":
            return (owner := self.operands[0].path) and f"{owner}.{self.word}"
        return str(self.word) if self.kind == "name" else None


class Expression(NamedTuple):
    """A parsed expression, and its text in a standard spelling."""

    root: Node
    text: str  # As a file would have it, whatever the spacing and the letter case.


def _node(kind: str, word: object, operands: Sequence[Node], spot: SourceLocation) -> Node:
    depth = 1 + max((operand.depth for operand in operands), default=0)
    if depth > DEEPEST:
        raise BadValue(f"this expression has more than {DEEPEST} operations in a chain", "Split it with LET.", spot)
    return Node(kind, word, tuple(operands), spot, depth)


def tidy(number: float) -> float:
    """Make a whole float an int, and a vanishingly small one 0, so that each number has one spelling in a file."""
    return int(number) if number == int(number) or abs(number) < 1e-80 else number


@v_args(inline=True)
class _Nodes(Transformer_NonRecursive[Token, Node]):
    """Turns Lark's tree into `Node`s. `origin` is where the parsed text starts in its file.

    Within a string, escapes shift the columns. There `exact` is False, and every node gets the location `origin`.
    """

    def __init__(self, origin: SourceLocation, exact: bool) -> None:
        super().__init__(visit_tokens=False)
        self.origin = origin
        self.exact = exact

    def spot(self, token: Token | UnexpectedInput) -> SourceLocation:
        source, line, column = self.origin
        row, across = max(token.line or 1, 1), max(token.column or 1, 1)
        if not self.exact:
            return self.origin
        return SourceLocation(source, line + row - 1, across + column - 1 if row == 1 else across)

    def number(self, token: Token) -> Node:
        if len(token) > 40 or float(token) > LARGEST_NUMBER:
            raise BadValue("a number may be at most 10^18, and have at most 40 digits", "", self.spot(token))
        return _node("constant", int(token) if token.isdigit() else tidy(float(token)), (), self.spot(token))

    def time(self, token: Token) -> Node:
        return _node("time", token.lower(), (), self.spot(token))

    def text(self, token: Token) -> Node:
        try:
            return _template(json.loads(token, strict=False), self.spot(token))
        except ValueError:
            raise BadValue("this string has an unknown escape", r"Write a backslash as \\.", self.spot(token)) from None

    def name(self, token: Token) -> Node:
        if folded(token) in CONSTANTS:
            return _node("constant", CONSTANTS[folded(token)], (), self.spot(token))
        return _node("name", folded(token), (), self.spot(token))

    def call(self, name: Token, *arguments: Node) -> Node:
        return _node("call", folded(name), arguments, self.spot(name))

    def items(self, *items: Node) -> Node:
        return _node("list", None, items, self.origin)

    def attribute(self, owner: Node, name: Token) -> Node:
        return _node("attribute", folded(name), [owner], self.spot(name))

    def negate(self, sign: Token, operand: Node) -> Node:
        if operand.kind == "constant" and type(operand.word) in (int, float):
            return operand._replace(word=-operand.word)
        return _node("operate", "-", [_node("constant", 0, (), self.spot(sign)), operand], self.spot(sign))

    def operate(self, left: Node, sign: Token, right: Node) -> Node:
        return _node("operate", sign.lower(), [left, right], self.spot(sign))

    def assign(self, target: Node, sign: Token, value: Node) -> Node:
        return _node("assign", str(sign), [target, value], self.spot(sign))

    def __default__(self, kind: str, operands: list[Node], meta: object) -> Node:
        return _node(str(kind), None, operands, operands[0].spot)


@cache
def _parser() -> Lark:
    grammar = files("emurail.grammar").joinpath("expression.lark").read_text(encoding="utf-8")
    return Lark(f"{grammar}\nNAME: /{NAME}/", parser="lalr", lexer="basic")


_STRAYS = {
    "=": "To compare, write ==.",
    "//": "For a whole quotient, write floor(a / b). A comment starts with #.",
    **dict.fromkeys(("**", "^"), "There are no powers. Multiply: n * n."),
    "?": "To choose between two values, write: a if condition else b.",
    "&": "Write: and.",
    "|": "Write: or.",
    "!": "Write: not.",
    "'": 'Text takes double quotes: "like this".',
    "[": "For one item of a list, write item(list, 0), which is the first.",
    "not": "Write: not (a in b).",
    **dict.fromkeys(("<", "<=", ">", ">="), "Join two comparisons with and, as in: 1 < n and n < 3."),
    ",": "A list stands in [square brackets]. A cell of track is written without brackets: 3,4.",
}


def _parse(text: str, origin: SourceLocation, exact: bool = True) -> Node:
    if len(text) > LONGEST:
        raise BadValue(f"an expression may have at most {LONGEST:,} characters", "Split it with LET.", origin)
    nodes = _Nodes(origin, exact)
    try:
        return nodes.transform(_parser().parse(text))
    except VisitError as error:
        raise error.orig_exc from None
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise BadValue("this expression ends too soon", "A value is missing at its end.", origin) from None
        found = str(token) if token is not None else text[error.pos_in_stream or 0]
        pair = text[max(0, (error.pos_in_stream or 0) - 1) :][:2]
        hint = _STRAYS.get(pair) or _STRAYS.get(found, "Look for a missing operator, comma or bracket before it.")
        raise BadValue(f"{found[:40]} cannot stand here in an expression", hint, nodes.spot(error)) from None


def _template(text: str, spot: SourceLocation) -> Node:
    """Parse a text in which each {expression} stands for its value."""
    if found := UNPRINTABLE.search(text):
        raise BadValue(f"this text holds the control character U+{ord(found[0]):04X}", "Remove it.", spot)
    pieces, done = [], 0
    for found in BRACES.finditer(text):
        if len(found[0]) == 1:
            raise BadValue(f"this text has a {found[0]} without its partner", "For the brace itself, double it.", spot)
        before = text[done : found.start()]
        if found[1] is None:  # A doubled brace stands for one.
            pieces.append(_node("constant", before + found[0][0], (), spot))
        else:
            pieces += [_node("constant", before, (), spot), _value(_parse(found[1], spot, exact=False))]
        done = found.end()
    pieces.append(_node("constant", text[done:], (), spot))
    if all(piece.kind == "constant" and isinstance(piece.word, str) for piece in pieces):
        return _node("constant", "".join(piece.word for piece in pieces), (), spot)
    return _node("text", None, pieces, spot)


def _value(root: Node) -> Node:
    if root.kind == "assign":
        raise BadValue(f"{root.word} changes a value, which only SET and LET can", _STRAYS["="], root.spot)
    return root


def _read(atoms: Sequence[Token], source: Source) -> Expression:
    if len(atoms) > 1:
        hint = 'A list stands in brackets: (["red", "green"]).'
        raise BadValue(
            "takes one expression", "Write numbers without commas: 0.5, 1000." if atoms[1].isdigit() else hint
        )
    atom = atoms[0]
    spot = spot_of(atom, source)
    if atom.type in ("STRING", "TEXT"):
        text = values.text(atoms, source)
        return Expression(_template(text, spot), json.dumps(text, ensure_ascii=False))
    inner, start = (atom[1:-1], spot.column + 1) if atom.type == "EXPRESSION" else (str(atom), spot.column)
    root = _parse(inner, spot._replace(column=start))
    spelt = SPELLING.sub(lambda found: found[1] or (" " if found[2] else folded(found[0])), inner)
    return Expression(root, f"({spelt.strip()})")


def expression(atoms: Sequence[Token], source: Source) -> Expression:
    """Read an (expression). A number, a name or a text needs no brackets."""
    read = _read(atoms, source)
    _value(read.root)
    return read


def assignment(atoms: Sequence[Token], source: Source) -> Expression:
    """Read the value of SET or LET, such as `(here.alert = true)`."""
    read = _read(atoms, source)
    if read.root.kind != "assign" or read.root.operands[0].kind not in ("name", "attribute"):
        raise BadValue("takes a name, = and a value", "For example: SET (here.alert = true), or LET (n = 2).")
    return read


def is_disguised(word: str) -> bool:
    """Whether it only looks like a number or a flag, as one with a dash for its minus does."""
    plain = as_typed(word)
    return plain != word and (bool(values.NUMBER.fullmatch(plain)) or plain.lower() in CONSTANTS)


def constant(atoms: Sequence[Token], source: Source) -> Expression:
    """Read a value that needs no evaluation. A bare word is a text, and a label in brackets is a part."""
    spot = spot_of(atoms[0], source)
    if len(atoms) > 1:
        items = [constant([atom], source) for atom in atoms]
        return Expression(_node("list", None, [item.root for item in items], spot), ", ".join(i.text for i in items))
    atom = atoms[0]
    if atom.type == "EXPRESSION":
        return expression(atoms, source)
    values.check_quotes(atom)
    values.check_commas(atom)
    if atom.type == "WORD" and is_disguised(atom):
        raise BadValue(f"would be the text {atom[:40]}, not {as_typed(atom)[:40]}", 'For the text, write "quotes".')
    if atom.type == "WORD" and values.NUMBER.fullmatch(atom):
        exact: Any = values.fraction(-LARGEST_NUMBER, LARGEST_NUMBER)(atoms, source)
        value: object = int(exact) if exact.denominator == 1 else tidy(float(exact))
    else:
        value = CONSTANTS.get(folded(atom), folded(atom)) if atom.type == "WORD" else values.text(atoms, source)
    text = json.dumps(value, ensure_ascii=False) if value is not None else "none"
    return Expression(_node("constant", value, (), spot), text)
