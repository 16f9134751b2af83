"""Blocks of named values, such as ATTRIBUTES."""

import re
from collections.abc import Mapping
from numbers import Real

from emurail.errors import EmurailError
from emurail.language import lookalike_characters
from emurail.language.diagnostics import Problems, Source, SourceLocation
from emurail.language.expressions import Node, constant, is_disguised
from emurail.language.load_context import Reading
from emurail.language.parser import parse
from emurail.language.schema import Entry, Field, Item, check
from emurail.language.values import COMMA_IN_NUMBER, NO_COMMAS
from emurail.world.part_registry import folded
from emurail.world.parts import Part, Ref, Stored, Zone

NAME = re.compile(lookalike_characters.NAME)


def read_values(reading: Reading, block: Entry, zone: Zone | None, plain: bool = False) -> dict[str, Stored]:
    """Read a block of named values. `plain` reads only constants, which is possible before the parts exist."""
    values = {}
    for name, (item, *_) in block.items.items():
        root: Node = item.value.root
        if not NAME.fullmatch(name):
            hint = f"{lookalike_characters.remark(name)} Start it with a letter, and use letters, digits, - and _ only."
            reading.problems.add(item.spot, f"{name.lower()[:40]} cannot be a name", hint.strip())
        elif not plain or root.kind == "constant":
            if root.kind == "list" and (found := COMMA_IN_NUMBER.match(item.spot.rest)):
                reading.problems.warn(item.spot, f"{found[0][:40]} is read as two numbers", NO_COMMAS)
            values[folded(name)] = _stored(reading, root, zone)
    return {name: value for name, value in values.items() if value is not None}


def merged_values(
    reading: Reading, inherited: Mapping[str, Stored], block: Entry, zone: Zone | None
) -> dict[str, Stored]:
    """The inherited values, overridden by those of the block. A value of `none` removes the inherited one."""
    given = {folded(name) for name in block.items}
    return {name: value for name, value in inherited.items() if name not in given} | read_values(reading, block, zone)


def plain_value(origin: str, value: object) -> Stored:
    """Convert a value from the command line or Python. A string is read as in a file, or else stays a string."""
    if isinstance(value, list | tuple):
        return tuple(plain_value(origin, item) for item in value)
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, str | Real):
        raise EmurailError(f"{origin}: give a number, a text, a flag or a list, not a {type(value).__name__}")
    said = lookalike_characters.tidied(str(value)).strip()
    if is_disguised(said) or said.startswith(lookalike_characters.OTHER_QUOTES):
        raise EmurailError(f"{origin}: {lookalike_characters.remark(said)}")
    source, problems = Source(origin, f"VALUE {said}"), Problems()
    entry = check(Entry("", SourceLocation(source)), parse(source, problems), [Field("VALUE", constant)], problems)
    nodes = [] if problems.errors else [node for node in entry["VALUE"].root.walk() if node.kind != "list"]
    if len(nodes) > 1 and all(node.kind == "constant" for node in nodes):
        return tuple(node.word for node in nodes)
    is_word = not nodes or nodes[0].kind != "constant" or nodes[0].word == folded(said)
    return str(value) if is_word else nodes[0].word


def _stored(reading: Reading, node: Node, zone: Zone | None) -> Stored:
    if node.kind == "constant":
        value: Stored = node.word
        return value
    if node.kind == "list" and all(item.kind != "list" for item in node.operands):
        return tuple(_stored(reading, item, zone) for item in node.operands)
    if (node.kind, node.word) == ("call", "part") and [type(each.word) for each in node.operands] == [int]:
        return Ref(node.operands[0].word)
    if node.path:
        part = reading.resolve(Item(node.path, node.spot), zone, Part)
        return Ref(part.id) if part else None
    hint = "Give a number, a word, a text, a (label) or a list of them. SETUP can work a value out."
    reading.problems.add(node.spot, "this value cannot be worked out while the world loads", hint)
    return None
