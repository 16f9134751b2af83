"""The parser of world files. It turns text into a tree of couples, and explains mistakes of syntax."""

import json
import os
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeVar

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from emurail.language.diagnostics import MapPosition, Problems, Source, SourceLocation
from emurail.language.lookalike_characters import COMMENT, QUOTED, remark, unquoted_match

W = TypeVar("W")
C = TypeVar("C")

MOST_BRACKETS = 16
DEEPEST = 30  # Blocks within blocks.
BRACES = re.compile(f"([{{}}])|{COMMENT}|{QUOTED}")  # And what may hide one.
FULL_WIDTH = "[\uff02\uff03\uff08\uff09\uff5b\uff5d]"  # The forms of " # ( ) { and }.
_ATOM_KINDS = {'"': "STRING", "(": "EXPRESSION"}  # By first character.


class Couple(NamedTuple):
    """A name and what follows it, which is the unit of the file language.

    `NAME value` has atoms, `NAME label { ... }` has children, and a name with nothing after it has neither.
    """

    name: Token
    atoms: tuple[Token, ...] = ()
    label: Token | None = None
    children: "tuple[Couple, ...] | None" = None
    source: Source | None = None  # Set where it does not come from the file of the couple that holds it.


class Drawing(NamedTuple):
    """The lines of a string or a text block, such as a map, and the location of their first character."""

    lines: list[str]
    spot: SourceLocation

    def at(self, row: int, column: int) -> SourceLocation:
        """The location in the file of one character."""
        source, line, first_column = self.spot
        return SourceLocation(source, min(line + row, len(source.lines)), first_column + column)

    def pin(self, row: int, column: int) -> MapPosition:
        """One cell, for a problem that is to be marked on the map."""
        return MapPosition(self.lines, self.spot, row, column)


class BadValue(Exception):
    """Raised by a reader. Without `spot`, the couple's name is put before the message: "SPEED divides by zero"."""

    def __init__(self, message: str, hint: str = "", spot: SourceLocation | None = None) -> None:
        super().__init__(message)
        self.hint = hint
        self.spot = spot


@v_args(inline=True)
class _CoupleBuilder(Transformer[Token, tuple[Couple, ...]]):
    def start(self, *items: object) -> tuple[object, ...]:
        return items

    block = value = start

    def valued(self, name: Token, atoms: tuple[Token, ...]) -> Couple:
        return Couple(name, atoms)

    def labelled(self, name: Token, label: Token, children: tuple[Couple, ...]) -> Couple:
        return Couple(name, (), label, children)

    def unlabelled(self, name: Token, children: tuple[Couple, ...]) -> Couple:
        return Couple(name, (), None, children)

    def bare(self, name: Token) -> Couple:
        return Couple(name)


@cache
def _parser() -> Lark:
    grammar = files("emurail.grammar").joinpath("world.lark").read_text(encoding="utf-8")
    plain, nested = r'[^()"#{}]++|"(?:[^"\\\n]|\\.)*+"|#[^\n]*+', ""
    for _ in range(MOST_BRACKETS):
        nested = rf"|\((?:{plain}{nested})*+\)"
    return Lark(f"{grammar}\nEXPRESSION: /{nested[1:]}/", parser="lalr", transformer=_CoupleBuilder())


def spot_of(token: Token, source: Source) -> SourceLocation:
    return SourceLocation(source, token.line or 1, token.column or 1)


def parse(source: Source, problems: Problems) -> tuple[Couple, ...]:
    """The couples of a file. If its syntax is wrong, a problem is added and the result is empty."""
    if (scanned := _scan(source.text)) is not None:
        return scanned
    if spot := _far_too_deep(source):
        problems.add(spot, f"blocks may nest at most {DEEPEST} deep", "Look above for blocks that lack their }.")
        return ()
    try:
        couples = _parser().parse(source.text)
    except UnexpectedInput as error:
        problems.add(*(_full_width(source) or _explain(error, source)))
        return ()
    assert isinstance(couples, tuple)
    return couples


@cache
def _scanner_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Patterns for the start of a couple and for an atom after a comma, made from the grammar's own terminals."""

    def terminal(name: str) -> str:
        return f"(?>{_parser().get_terminal(name).pattern.to_regexp()})"

    skip = f"(?:{terminal('SPACE')}|{terminal('COMMENT')})*+"
    atom = "|".join(map(terminal, ("WORD", "TEXT", "STRING", "EXPRESSION")))
    couple = rf"{skip}(?:({terminal('WORD')})[^\S\n]*+({atom})?+{skip}([{{,]?)|(}})|\Z)"
    return re.compile(couple), re.compile(f"{skip}({atom}){skip}([{{,]?)")


def _scan(text: str) -> tuple[Couple, ...] | None:
    """Parse well-formed text, several times faster than Lark and with the same result.

    Returns None for anything else, and Lark then finds and explains the mistake.
    """
    line, line_start, line_end = 0, 0, -1

    def token(word: str, start: int, kind: str) -> Token:
        nonlocal line, line_start, line_end
        while start > line_end:
            line, line_start = line + 1, line_end + 1
            if (line_end := text.find("\n", line_start)) < 0:
                line_end = len(text)
        kind = kind or ("TEXT" if word.startswith('"""') else _ATOM_KINDS.get(word[0], "WORD"))
        return Token(kind, word, start, line, start - line_start + 1)

    return scan(text, token, Couple)


def scan(
    text: str,
    word_of: Callable[[str, int, str], W],
    couple_of: Callable[[W, tuple[W, ...], W | None, tuple[C, ...] | None], C],
) -> tuple[C, ...] | None:
    """Parse a world file's text into a tree, or return None if it is malformed.

    `word_of(word, offset, terminal)` builds each token; `terminal` is the grammar's for a name, and otherwise empty.
    `couple_of(name, atoms, label, children)` builds each node, as `Couple` does.
    """
    next_couple, next_atom = (pattern.match for pattern in _scanner_patterns())
    couples: list[C] = []
    open_blocks: list[tuple[W, W | None, list[C]]] = []  # Name, label, and the couples before it.
    position = 0
    while found := next_couple(text, position):
        position = found.end()
        word, first, mark, closing = found.groups()
        if closing:
            if not open_blocks:
                return None
            name, label, outer = open_blocks.pop()
            outer.append(couple_of(name, (), label, tuple(couples)))
            couples = outer
            continue
        if not word:
            return None if open_blocks else tuple(couples)
        name = word_of(word, found.start(1), "NAME" if first else "LAST_NAME")
        atoms = [word_of(first, found.start(2), "")] if first else []
        if mark == "{":
            if len(open_blocks) > DEEPEST or (first and first[0] in _ATOM_KINDS):
                return None
            open_blocks.append((name, atoms[0] if atoms else None, couples))
            couples = []
            continue
        while mark:
            more = next_atom(text, position)
            if not atoms or not more or more[2] == "{":
                return None
            atoms.append(word_of(more[1], more.start(1), ""))
            position, mark = more.end(), more[2]
        couples.append(couple_of(name, tuple(atoms), None, None))
    return None


def _far_too_deep(source: Source) -> SourceLocation | None:
    """Where blocks nest so deep that the file is not worth parsing, if they do. The schema has the exact limit."""
    depth = 0
    for found in BRACES.finditer(source.text):
        depth += (found[1] == "{") - (found[1] == "}")
        if depth > 10 * DEEPEST:
            return _spot_at(found.start(), source)
    return None


def _spot_at(index: int, source: Source) -> SourceLocation:
    return SourceLocation(source, source.text.count("\n", 0, index) + 1, index - source.text.rfind("\n", 0, index))


def _full_width(source: Source) -> tuple[SourceLocation, str, str] | None:
    """Explain full-width punctuation, if there is any. It lexes as a letter, so the parser fails only further on."""
    found = unquoted_match(FULL_WIDTH, source.text)
    return found and (_spot_at(found.start(), source), "full-width punctuation means nothing here", remark(found[0]))


_STRAYS = [
    ('"""', "this block is never closed", 'End it with """, in straight quotes.'),
    ("[“”„‘’«»]", "curly quotes do not make a string", 'Use straight quotes: "like this".'),
    (r'"(?:[^"\\\n]|\\.)*+(?!")', "this string is never closed", 'End it with " on the same line, or use a """ block.'),
    ('"', "a name is missing before this string", 'A couple is a name and a value: NAME "Ashby".'),
    ("=", "a couple has no equals sign", "Write SPEED 1/2. An expression stands in brackets: SET (actor.n = 1)."),
    (";", "a couple needs no semicolon", "Spaces or line breaks separate couples, and # starts a comment."),
    ("[)]", "this ) closes nothing", "Remove it, or add the ( that it needs."),
    (",", "a value is missing before this comma", ""),
    ("{", "a name, or a name and a label, must stand before {", "A label is one word without quotes: ROOM hall { }."),
    ("}", "this } closes nothing", "Remove it, or look above for a block that lacks its {."),
]


def _explain(error: UnexpectedInput, source: Source) -> tuple[SourceLocation, str, str]:
    """The location, message and hint for a syntax error."""
    token = getattr(error, "token", None)
    at_end = token is not None and token.type == "$END"
    before = error.state.value_stack[-1:]
    if before == [","] and (at_end or token in ("}", "{", ",")):
        return spot_of(before[0], source), "a value is missing after this comma", "Add one, or remove the comma."
    if at_end:
        return _unclosed(source), "this { is never closed", "Add a } where the block ends."
    spot = SourceLocation(source, error.line, error.column)
    if token is not None and token.type == "EXPRESSION":
        return spot, "a name is missing before this (", "An expression is one value, all in brackets: THAT (has(a, b))."
    if spot.rest.startswith(("(", '"')) and spot.rest.count('"') % 2 and re.search("[“”]", spot.rest):
        return spot, "straight and curly quotes are mixed on this line", 'Use straight quotes: "like this".'
    if source.text.startswith("(", error.pos_in_stream or 0):
        if _is_nested_too_deep(source.text[error.pos_in_stream or 0 :]):
            hint = "Work out an inner part first, as in LET (n = ...), and use its name."
            return spot, f"brackets may nest at most {MOST_BRACKETS} deep", hint
        return spot, "this ( is never closed", "Add a )."
    for pattern, message, hint in _STRAYS:
        if re.compile(pattern).match(source.text, error.pos_in_stream or 0):
            return spot, message, hint
    return spot, "this cannot stand here", "A file is a list of couples: NAME value, or NAME label { ... }."


def _is_nested_too_deep(expression: str) -> bool:
    depth = 0
    for found in re.finditer(f"[(){{}}]|{COMMENT}|{QUOTED}", expression):
        depth += (found[0] == "(") - (found[0] == ")")
        if not 0 < depth <= MOST_BRACKETS or found[0] in "{}":
            break
    return depth > MOST_BRACKETS


def _unclosed(source: Source) -> SourceLocation:
    """Find the brace that is never closed. An outer block's } would match it, so this goes by indentation."""
    opened: list[tuple[Token, int]] = []  # Each open brace, and the indentation of its line.
    previous: Token | None = None
    indent = 0
    for token in _parser().lex(source.text):
        if previous is None or token.line != previous.end_line:
            indent = token.column or 1
            if opened and previous != "{" and indent < opened[-1][1] + (token != "}"):
                break
        if token == "{":
            opened.append((token, indent))
        elif token == "}":
            opened.pop()
        previous = token
    return spot_of(opened[-1][0], source) if opened else SourceLocation(source)


def unquote(token: Token, source: Source) -> Drawing:
    """The text of a word, string or text block, without its quotes, escapes and indentation."""
    spot = spot_of(token, source)
    if token.type == "TEXT":
        return _dedent(token[3:-3].split("\n"), spot)
    if token.type == "WORD":
        return Drawing([str(token)], spot)
    try:
        said = token[1:-1] if token.type == "STRING" and "\\" not in token else json.loads(token, strict=False)
        return Drawing(said.split("\n"), SourceLocation(source, spot.line, spot.column + 1))
    except json.JSONDecodeError as error:
        where = spot._replace(column=spot.column + error.pos)
        raise BadValue("this is not an escape that a string knows", r"Write a backslash as \\.", where) from None


def _dedent(raw: list[str], opening: SourceLocation) -> Drawing:
    lines = [line.rstrip() for line in raw]
    filled = [row for row, line in enumerate(lines) if line]
    if not filled:
        return Drawing([], opening)
    # Text beside the opening quotes has no indent to share.
    margins: dict[str, int] = {}  # Each different indent, with the first row that has it.
    for row in filled:
        if row > 0:
            margins.setdefault(lines[row][: -len(lines[row].lstrip())].replace("\xa0", " "), row)
    common = os.path.commonprefix(list(margins))  # noqa: RUF071 (These are no paths.)
    shortest = min(margins, key=len, default="")
    for margin, row in margins.items():
        if not margin.startswith(shortest):
            spot = SourceLocation(opening.source, opening.line + row, len(common) + 1)
            raise BadValue("this block's lines mix tabs and spaces unevenly", "Indent them all alike.", spot)
    lines = [lines[0].lstrip(), *(line[len(common) :] for line in lines[1:])]
    column = len(common) + 1 if margins else opening.column + 3
    return Drawing(lines[filled[0] : filled[-1] + 1], SourceLocation(opening.source, opening.line + filled[0], column))
