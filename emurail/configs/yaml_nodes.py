"""Parses YAML, or plain Python data, into a tree of `ConfigNode`s that remember where they were written."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from emurail.errors import EmurailError
from emurail.language.lookalike_characters import INVISIBLE, OTHER_QUOTES, remark
from emurail.language.values import NO_COMMAS
from emurail.world.part_registry import folded

LARGEST_FILE = 2**16
MOST_VALUES = 100_000  # Counted with every YAML alias expanded.
DEEPEST = 20
BULLETS = tuple(f"{mark} " for mark in "\u2013\u2014\u2212•")  # What a word processor makes of a list's hyphens.
SPACES = "\t\xa0\u2002\u2003\u2007\u2009\u202f\u3000"
INDENT = re.compile(f"^(?:[ {SPACES}]|{INVISIBLE.pattern})+", re.MULTILINE)
# [1,2,3] is a list, but [0,5, 0,25] and [1,024] probably have decimal or thousands commas.
COMMAS_IN_NUMBERS = re.compile(r"\[\s*-?\d+(,\d+)?([,;]\s+-?\d+(,\d+)?)+\s*\]")
LEADING_ZERO = re.compile(r"\d,0\d")
NOT_PLAIN = "this is not plain text in UTF-8."

Pairs = list[tuple[str, "ConfigNode"]]


@dataclass(frozen=True)
class ConfigNode:
    """A scalar, a list (`items`) or a mapping (`pairs`) in a settings file. `place` locates it for error messages.

    A scalar stays text until it is converted to its field's type, so YAML's tags and implicit typing have no effect.
    """

    place: str
    folder: Path  # What a relative path is relative to.
    scalar: str = ""
    is_quoted: bool = False
    items: "list[ConfigNode] | None" = None
    pairs: Pairs | None = None

    def error(self, message: str) -> EmurailError:
        return EmurailError(f"{self.place}: {_with_remark(message, message)}".strip())

    @property
    def is_scalar(self) -> bool:
        return self.items is None and self.pairs is None

    @property
    def is_nothing(self) -> bool:
        return self.is_scalar and not self.is_quoted and self.scalar.casefold() in ("", "~", "null")

    @property
    def text(self) -> str:
        if not self.is_scalar:
            raise self.error(f"a single value belongs here, not a {'list' if self.pairs is None else 'mapping'}")
        if not self.is_quoted and self.scalar.startswith(OTHER_QUOTES):
            raise self.error('curly quotes do not make a string. Use straight ones, "like this".')
        if not self.is_quoted and self.scalar.startswith(BULLETS):
            raise self.error(f"{self.scalar[0]} does not start an item of a list")
        return self.scalar


def _with_remark(message: str, suspect: str) -> str:
    """Append to a message a note about any look-alike or invisible character in `suspect`."""
    odd, message = remark(suspect), message.strip()
    if odd in message:
        return message
    return f"{message} {odd}" if message[-1:] in ".?" else f"{message}. {odd}"


def spelt(key: str) -> str:
    """Normalise a key, so that `Max_Ticks`, `max-ticks` and `--max-ticks` are the same."""
    return folded(key.strip()).replace("_", "-").removeprefix("--")


def by_name(pairs: Iterable[tuple[str, ConfigNode]]) -> dict[str, ConfigNode]:
    """Index pairs by their normalised keys. Raises `EmurailError` if a key is given twice."""
    found: dict[str, ConfigNode] = {}
    for key, node in pairs:
        if (name := spelt(key)) in found:
            raise node.error(f"{name} is given twice. The first is at {found[name].place}.")
        found[name] = node
    return found


def read_file(path: Path, example: str) -> Pairs:
    """Parse a settings file into its top-level pairs. `example` is a valid line, to show in an error message."""
    if not path.is_file() or path.stat().st_size > LARGEST_FILE:
        raise EmurailError(f"{path}: there is no such file, or it has more than {LARGEST_FILE // 1024} kB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EmurailError(f"{path}:{line}: {NOT_PLAIN} Save it as that.") from None
    if "\0" in text or text.startswith("{\\rtf"):
        raise EmurailError(f"{path}: {NOT_PLAIN} Save it as that.")
    text = INDENT.sub(lambda found: INVISIBLE.sub("", found[0]), text)
    _check_indents(text, path)
    root = _parsed(text, path.parent, lambda *numbers: ":".join(map(str, (path, *numbers))))
    if root.pairs is None and not root.is_nothing:
        raise root.error(_with_remark(f"write one setting to a line, as in: {example}", root.scalar))
    return root.pairs or []


def _check_indents(text: str, path: Path) -> None:
    """Reject a file that indents with both tabs and spaces, since a tab has no fixed width."""
    used = set[bool]()
    for number, line in enumerate(text.split("\n"), 1):
        if (rest := line.lstrip()) and not rest.startswith("#"):
            used |= {each in "\t\u3000" for each in line[: -len(rest)]}
        if len(used) > 1:
            raise EmurailError(f"{path}:{number}: tabs and spaces are mixed in the indents. Use spaces.")


def read_text(text: str, place: str) -> ConfigNode:
    """Parse one value from a command line, where a # does not start a comment."""
    node = _parsed(text, Path(), lambda *numbers: place)
    return replace(node, scalar=text.strip()) if node.is_scalar and not node.is_quoted and "#" in text else node


def _parsed(text: str, folder: Path, place: Callable[..., str]) -> ConfigNode:
    import yaml

    class Loader(yaml.SafeLoader):
        def peek(self, index: int = 0) -> str:
            """Let YAML treat any kind of space as a separator. Within a value, the original character is kept."""
            character: str = self.buffer[self.pointer + index]
            return " " if character in SPACES else character

    def convert(node: Any, line: int, depth: int) -> ConfigNode:
        _check_size(place(), counter, depth)
        if node.id == "scalar":
            scalar = node.value if node.style else INVISIBLE.sub("", node.value).strip()
            return ConfigNode(place(line), folder, scalar, bool(node.style))
        if node.id == "sequence":
            written = text[node.start_mark.index : node.end_mark.index] if node.flow_style else ""
            is_numeric = re.fullmatch(r"[-\d\s.,;\[\]]+", written) and re.search(r"\d,\d", written)
            if is_numeric and (COMMAS_IN_NUMBERS.fullmatch(written) or LEADING_ZERO.search(written)):
                raise EmurailError(f"{place(_line(node))}: the commas in {written[:40]} are ambiguous. {NO_COMMAS}")
            return ConfigNode(place(line), folder, items=[convert(each, _line(each), depth + 1) for each in node.value])
        return ConfigNode(place(line), folder, pairs=[pair(key, value, depth + 1) for key, value in node.value])

    def pair(key: Any, value: Any, depth: int) -> tuple[str, ConfigNode]:
        if key.value == "<<":
            raise EmurailError(f"{place(_line(key))}: << does not merge mappings here. Write the settings out.")
        name = convert(key, _line(key), depth)
        if not (value.value or ":" in text[key.end_mark.index : value.end_mark.index]):  # As in {a: 0,5} and {a:1}.
            if name.text.isdigit():
                raise name.error(f"{name.text[:40]} stands alone after a comma. {NO_COMMAS}")
            if re.search("[:=\uff1a]", name.text):
                raise name.error(f"{name.text[:40]} is read as a key without a value. Write key: value, with a space.")
        return name.text.strip(), convert(value, _line(key), depth)

    counter = itertools.count()
    try:
        root = yaml.compose(text, Loader)
    except yaml.reader.ReaderError as error:
        where = place(text.count("\n", 0, error.position) + 1)
        raise EmurailError(f"{where}: {NOT_PLAIN} {remark(text[error.position])}".strip()) from None
    except yaml.MarkedYAMLError as error:
        raise _not_yaml(error, text, place) from None
    except RecursionError:
        raise EmurailError(f"{place()}: this nests too deep") from None
    return convert(root, _line(root), 0) if root else ConfigNode(place(), folder)


def _not_yaml(error: Any, text: str, place: Callable[..., str]) -> EmurailError:
    """Turn PyYAML's error into one with a location, and with a hint for the common mistakes."""
    problem, context, mark = str(error.problem), str(error.context), error.problem_mark
    hint = ""
    if "escape" in problem:
        hint = " In double quotes, \\ starts an escape. Write a path with / or without the quotes."
    elif "simple key" in context or "quoted scalar" in context:  # The fault is where these began.
        mark = error.context_mark
        hint = " Write key: value, with a space." if "key" in context else " This quote is never closed."
    elif "mapping values" in problem:
        hint = " Check the indent, and that the line above has a colon and a space after its key."
    if mark is None:
        return EmurailError(f"{place()}: this is not YAML: {problem}.")
    line = "".join(text.split("\n")[mark.line : mark.line + 1])
    message = _with_remark(f"this is not YAML: {problem}.{hint}", " ".join(line.partition(" #")[0].split()))
    return EmurailError(f"{place(mark.line + 1, mark.column + 1)}: {message}")


def _line(node: Any) -> int:
    return int(node.start_mark.line) + 1


def _check_size(place: str, counter: Iterator[int], depth: int) -> None:
    if depth > DEEPEST:
        raise EmurailError(f"{place}: this nests too deep")
    if next(counter) > MOST_VALUES:
        raise EmurailError(f"{place}: there are more than {MOST_VALUES:,} values here, with aliases spelt out")


def from_python(root: object, place: str) -> ConfigNode:
    """Convert plain Python data to nodes. `place` describes its origin for error messages."""

    def convert(value: object, depth: int) -> ConfigNode:
        _check_size(place, counter, depth)
        if isinstance(value, ConfigNode):
            return value
        if isinstance(value, Mapping):
            return ConfigNode(
                place, Path(), pairs=[(str(key), convert(each, depth + 1)) for key, each in value.items()]
            )
        if isinstance(value, list | tuple | range):
            return ConfigNode(place, Path(), items=[convert(each, depth + 1) for each in value])
        if isinstance(value, str | os.PathLike):
            return ConfigNode(place, Path(), os.fspath(value), is_quoted=True)
        if value is None or isinstance(value, Real):
            return ConfigNode(place, Path(), "" if value is None else str(value))
        raise EmurailError(f"{place}: give a number, a text, a flag, a list or a mapping, not a {type(value).__name__}")

    counter = itertools.count()
    return convert(root, 0)


def flattened(pairs: Pairs) -> Pairs:
    """Join nested keys with dots. An empty mapping is kept as a value."""
    flat: Pairs = []
    for key, node in pairs:
        flat += [(f"{key}.{inner}", each) for inner, each in flattened(node.pairs)] if node.pairs else [(key, node)]
    return flat
