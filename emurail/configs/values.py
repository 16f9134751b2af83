"""Reading a value as the type of its field."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from emurail.configs.documents import LEADING_ZERO, ConfigNode, by_name, flattened, spelt
from emurail.errors import EmurailError, suggestion
from emurail.language.sources import as_found, bundled_worlds, exists, locate, typed_path, world_files
from emurail.language.values import GROUPED, NO_COMMAS

NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
SEPARATED = re.compile(r"\d[,\s]\d|\d\.\d{3}\b")
LONGEST_NUMBER = 60
FLAGS = {"true": True, "yes": True, "false": False, "no": False}

Rules = Mapping[str, Any]  # A field's metadata: `least`, `most`, and `resolve`, which takes a text and its folder.


def path_from(text: str, folder: Path) -> Path:
    try:
        return typed_path(text, folder).resolve()
    except (ValueError, RuntimeError, OSError):
        raise EmurailError(f"{text[:80]!r} cannot be a path") from None


def _world(text: str, folder: Path) -> str:
    """A bundled world stays a name, unless the folder has a world that is called the same."""
    path, name = path_from(text, folder), text.casefold()
    if name in bundled_worlds() and not (path.is_file() or world_files(path)):
        return name
    if not exists(path := as_found(path)) and not exists(Path(text)):
        locate(text)  # It knows what to suggest.
    return str(locate(path))


WORLD: Rules = {"resolve": _world}


def free_scalar(text: str) -> object:
    """What a text stands for, if it has no quotes and no type is asked of it."""
    if (number := _decimal(text)) is not None:
        return int(number) if "." not in text and number == int(number) else float(number)
    return FLAGS.get(text.casefold(), text)


def _decimal(text: str) -> Decimal | None:
    is_number = len(text) <= LONGEST_NUMBER and NUMBER.fullmatch(text) and math.isfinite(float(text))
    return Decimal(text) if is_number else None


def value_of(kind: Any, name: str, given: ConfigNode, rules: Rules) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if given.is_nothing and NoneType in inner:
            return None
        kinds = [each for each in inner if each is not NoneType]
        fitting = [each for each in kinds if (get_origin(each) is tuple) == (given.items is not None)]
        return value_of((fitting or kinds)[0], name, given, rules)
    if origin is tuple:
        return tuple(value_of(inner[0], name, each, rules) for each in _items(inner[0], given))
    if origin is Mapping:
        return _mapping(inner[1], name, given, rules)
    if kind in (object, ConfigNode):
        return free_value(given) if kind is object else given
    if given.is_nothing:
        raise given.error(f"{name} has no value")
    text = given.text
    try:
        return _scalar(kind, text, given.folder, rules)
    except EmurailError as error:
        raise given.error(f"{name}: {error}") from None
    except OSError as error:
        raise given.error(f"{name}: {error.strerror}") from None


def _items(kind: Any, given: ConfigNode) -> list[ConfigNode]:
    if given.items is not None:
        return given.items
    if given.is_scalar and not given.is_quoted and "," in given.scalar and kind in (int, float):
        if LEADING_ZERO.search(given.scalar) or (kind is float and re.search(r"\d,\d", given.scalar)):
            raise given.error(f"the commas in {given.scalar[:40]} are ambiguous. {NO_COMMAS}")
        return [replace(given, scalar=each.strip()) for each in given.scalar.split(",")]
    return [] if given.is_nothing else [given]


def _mapping(kind: Any, name: str, given: ConfigNode, rules: Rules) -> dict[str, Any]:
    if given.pairs is None and not given.is_nothing:
        raise given.error(f"{name} takes keys with their values, as in: {name}: {{key: value}}")
    pairs = flattened(given.pairs or []) if kind in (object, ConfigNode) else given.pairs or []
    by_name(pairs)
    return {key: value_of(kind, f"{name}.{key}", each, rules) for key, each in pairs}


def free_value(given: ConfigNode) -> object:
    if given.items is not None:
        return [free_value(each) for each in given.items]
    if given.is_nothing or given.pairs == []:
        return None
    return given.text if given.is_quoted else free_scalar(given.text)


def _scalar(kind: Any, text: str, folder: Path, rules: Rules) -> object:
    if kind in (int, float):
        return _number(kind, text.strip(), rules)
    if kind is bool:
        if (flag := (FLAGS | {"on": True, "off": False}).get(text.strip().casefold())) is None:
            raise EmurailError(f"give yes or no, not {text[:40]}")
        return flag
    if get_origin(kind) is Literal:
        choices = {spelt(str(each)): each for each in get_args(kind)}
        if spelt(text) not in choices:
            raise EmurailError(f"{text[:40]} is not a choice. {suggestion(text, choices)}")
        return choices[spelt(text)]
    if kind is not Path and "resolve" not in rules:
        return text
    if not text.strip():
        raise EmurailError("this is empty")
    return path_from(text, folder) if kind is Path else rules["resolve"](text.strip(), folder)


def _number(kind: type, text: str, rules: Rules) -> int | float:
    exact = _decimal(text)
    if exact is None or (kind is int and (exact != int(exact) or GROUPED.fullmatch(text))):
        hint = ". Write it as 0.5 or 1000: no commas, and no groups of digits." if SEPARATED.search(text) else ""
        raise EmurailError(f"give a {'whole ' * (kind is int)}number, not {text[:40]}{hint}")
    number = int(exact) if kind is int else float(exact)
    least, most = rules.get("least", -math.inf), rules.get("most", math.inf)
    if not least <= number <= most:
        bound = f"at least {least:,}" if number < least else f"at most {most:,}"
        raise EmurailError(f"this must be {bound}, not {text}")
    return number
