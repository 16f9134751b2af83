"""Converts a `ConfigNode` to the type of its dataclass field."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from emurail.configs.yaml_nodes import LEADING_ZERO, ConfigNode, by_name, flattened, spelt
from emurail.errors import EmurailError, suggestion
from emurail.language.source_files import as_found, bundled_worlds, exists, locate, typed_path, world_files
from emurail.language.values import GROUPED, NO_COMMAS

NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
SEPARATED = re.compile(r"\d[,\s]\d|\d\.\d{3}\b")
LONGEST_NUMBER = 60
FLAGS = {"true": True, "yes": True, "false": False, "no": False}

Metadata = Mapping[str, Any]  # A field's metadata: `least`, `most`, and `resolve`, which takes a text and its folder.


def path_from(text: str, folder: Path) -> Path:
    try:
        return typed_path(text, folder).resolve()
    except (ValueError, RuntimeError, OSError):
        raise EmurailError(f"{text[:80]!r} cannot be a path") from None


def _world(text: str, folder: Path) -> str:
    """Resolve a setting that names a world. A bundled world stays a name, unless the folder has one called the same."""
    path, name = path_from(text, folder), text.casefold()
    if name in bundled_worlds() and not (path.is_file() or world_files(path)):
        return name
    if not exists(path := as_found(path)) and not exists(Path(text)):
        locate(text)  # Raises an error with a suggestion.
    return str(locate(path))


def _python_name(text: str, folder: Path) -> str:
    """Resolve the file in a setting such as `FILE.py:Class`. Any other text stays as it is."""
    file, _, name = text.rpartition(":")
    return f"{path_from(file, folder)}:{name}" if file.lower().endswith(".py") else text


WORLD: Metadata = {"resolve": _world}
PYTHON_NAME: Metadata = {"resolve": _python_name}


def free_scalar(text: str) -> object:
    """Read an unquoted text that has no declared type: as a number or a flag if it is one, and otherwise as text."""
    if (number := _decimal(text)) is not None:
        return int(number) if "." not in text and number == int(number) else float(number)
    return FLAGS.get(text.casefold(), text)


def _decimal(text: str) -> Decimal | None:
    is_number = len(text) <= LONGEST_NUMBER and NUMBER.fullmatch(text) and math.isfinite(float(text))
    return Decimal(text) if is_number else None


def value_of(kind: Any, name: str, node: ConfigNode, metadata: Metadata) -> Any:
    """Convert a node to the type `kind`. `name` is the setting's name, for error messages."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if node.is_nothing and NoneType in inner:
            return None
        kinds = [each for each in inner if each is not NoneType]
        fitting = [each for each in kinds if (get_origin(each) is tuple) == (node.items is not None)]
        return value_of((fitting or kinds)[0], name, node, metadata)
    if origin is tuple:
        return tuple(value_of(inner[0], name, each, metadata) for each in _items(inner[0], node))
    if origin is Mapping:
        return _mapping(inner[1], name, node, metadata)
    if kind in (object, ConfigNode):
        return free_value(node) if kind is object else node
    if node.is_nothing:
        raise node.error(f"{name} has no value")
    text = node.text
    try:
        return _scalar(kind, text, node.folder, metadata)
    except EmurailError as error:
        raise node.error(f"{name}: {error}") from None
    except OSError as error:
        raise node.error(f"{name}: {error.strerror}") from None


def _items(kind: Any, node: ConfigNode) -> list[ConfigNode]:
    if node.items is not None:
        return node.items
    if node.is_scalar and not node.is_quoted and "," in node.scalar and kind in (int, float):
        if LEADING_ZERO.search(node.scalar) or (kind is float and re.search(r"\d,\d", node.scalar)):
            raise node.error(f"the commas in {node.scalar[:40]} are ambiguous. {NO_COMMAS}")
        return [replace(node, scalar=each.strip()) for each in node.scalar.split(",")]
    return [] if node.is_nothing else [node]


def _mapping(kind: Any, name: str, node: ConfigNode, metadata: Metadata) -> dict[str, Any]:
    if node.pairs is None and not node.is_nothing:
        raise node.error(f"{name} takes keys with their values, as in: {name}: {{key: value}}")
    pairs = flattened(node.pairs or []) if kind in (object, ConfigNode) else node.pairs or []
    by_name(pairs)
    return {key: value_of(kind, f"{name}.{key}", each, metadata) for key, each in pairs}


def free_value(node: ConfigNode) -> object:
    """Convert a node that has no declared type to a scalar, a list or None."""
    if node.items is not None:
        return [free_value(each) for each in node.items]
    if node.is_nothing or node.pairs == []:
        return None
    return node.text if node.is_quoted else free_scalar(node.text)


def _scalar(kind: Any, text: str, folder: Path, metadata: Metadata) -> object:
    if kind in (int, float):
        return _number(kind, text.strip(), metadata)
    if kind is bool:
        if (flag := (FLAGS | {"on": True, "off": False}).get(text.strip().casefold())) is None:
            raise EmurailError(f"give yes or no, not {text[:40]}")
        return flag
    if get_origin(kind) is Literal:
        choices = {spelt(str(each)): each for each in get_args(kind)}
        if spelt(text) not in choices:
            raise EmurailError(f"{text[:40]} is not a choice. {suggestion(text, choices)}")
        return choices[spelt(text)]
    if kind is not Path and "resolve" not in metadata:
        return text
    if not text.strip():
        raise EmurailError("this is empty")
    return path_from(text, folder) if kind is Path else metadata["resolve"](text.strip(), folder)


def _number(kind: type, text: str, metadata: Metadata) -> int | float:
    exact = _decimal(text)
    if exact is None or (kind is int and (exact != int(exact) or GROUPED.fullmatch(text))):
        hint = ". Write it as 0.5 or 1000: no commas, and no groups of digits." if SEPARATED.search(text) else ""
        raise EmurailError(f"give a {'whole number' if kind is int else 'number'}, not {text[:40]}{hint}")
    number = int(exact) if kind is int else float(exact)
    least, most = metadata.get("least", -math.inf), metadata.get("most", math.inf)
    if not least <= number <= most:
        bound = f"at least {least:,}" if number < least else f"at most {most:,}"
        raise EmurailError(f"this must be {bound}, not {text}")
    return number
