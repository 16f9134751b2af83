"""Finding a settings file, applying overrides, and making the dataclass."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin, get_type_hints

from emurail.configs.field_conversion import value_of
from emurail.configs.yaml_nodes import ConfigNode, Pairs, by_name, flattened, from_python, read_file, read_text, spelt
from emurail.errors import EmurailError, suggestion
from emurail.language.lookalike_characters import remark
from emurail.language.source_files import as_found, exists, typed_path

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")
Source = str | os.PathLike[str] | Mapping[str, object]
Overrides = Sequence[str] | Mapping[str, object]

SUFFIX = ".yaml"


def bundled_configs(shelf: str) -> dict[str, Path]:
    """Return the settings files in one folder of `emurail.experiments`, such as "sweeps", by name."""
    return {path.stem: path for path in sorted(Path(str(files("emurail.experiments")), shelf).glob(f"*{SUFFIX}"))}


def description_of(path: Path) -> str:
    """Return a file's first comment line, which describes it."""
    comments = (line for line in path.read_text(encoding="utf-8-sig").splitlines() if line.startswith("#"))
    return next(comments, "").lstrip("# ")


def locate_config(source: str | os.PathLike[str], shelf: str) -> Path:
    """Find a settings file, given its path or the name of a bundled one in the folder `shelf`."""
    path, name, bundled = Path(source), os.fspath(source), bundled_configs(shelf)
    if exists(path) and path.is_file():
        return path
    if name.casefold() in bundled:
        return bundled[name.casefold()]
    if exists(path := as_found(typed_path(name))) and path.is_file():
        return path
    nearby = sorted(path.parent.glob("*.[yY]*[lL]*")) if exists(path.parent) else []  # Also .yml and .yaml.txt.
    hint = suggestion(name, [*bundled, *map(str, nearby)])
    raise EmurailError(f"{name}: there is no such file, and none of the bundled {shelf} has that name. {hint}".strip())


def read_config(kind: type[T], source: Source, overrides: Overrides = (), *, shelf: str) -> T:
    """Read settings into the dataclass `kind`. Raises `EmurailError`, with the location of the mistake.

    `source` is a file, a mapping, or the name of a bundled file in the folder `shelf` of `emurail.experiments`.

    An override is `key=value`, with the value in YAML. Overrides merge into mappings: `set.trees=4` changes only
    `trees` in the mapping `set`. `set.trees=` removes that key, and `set=` removes all of the mapping's keys.
    """
    known = {spelt(each.name): each for each in fields(kind) if each.init}
    hints = get_type_hints(kind)
    types = {name: hints[each.name] for name, each in known.items()}
    if isinstance(source, Mapping):
        origin, pairs = "the settings", from_python(source, "the settings").pairs or []
    else:
        path = locate_config(source, shelf)
        origin, pairs = str(path), read_file(path, f"{next(iter(known))}: VALUE")
    by_name(pairs)
    settings: dict[str, ConfigNode] = {}
    for key, node in [*pairs, *_overrides(overrides)]:
        name, dot, inner = key.partition(".")
        if (name := spelt(name)) not in known:
            raise node.error(f"there is no setting called {name[:40]}. {suggestion(name, known, most=40)}")
        if dot:
            node = ConfigNode(node.place, node.folder, pairs=[(inner, node)])
        settings[name] = _merged(types[name], settings.get(name), node, is_dotted=bool(dot))
    values = {
        known[name].name: value_of(types[name], name, each, known[name].metadata) for name, each in settings.items()
    }
    for name, field in known.items():
        if name not in settings and field.default is MISSING and field.default_factory is MISSING:
            raise EmurailError(f"{origin}: {name} is missing. Add a line, as in: {name}: VALUE")
    try:
        return kind(**values)
    except EmurailError as error:
        raise EmurailError(f"{origin}: {error}") from None


def _overrides(overrides: Overrides) -> Iterator[tuple[str, ConfigNode]]:
    if isinstance(overrides, Mapping):
        yield from ((key, from_python(value, f"the override of {key}")) for key, value in overrides.items())
        return
    if isinstance(overrides, str):
        overrides = [overrides]
    for override in overrides:
        key, equals, text = override.partition("=")
        if not (equals and key.strip()):
            hint = remark(override) and f". {remark(override)}"
            raise EmurailError(f"{override[:80]}: an override is KEY=VALUE, with no spaces around the ={hint}")
        yield key.strip(), read_text(text, override[:80])


def _merged(kind: Any, old: ConfigNode | None, new: ConfigNode, is_dotted: bool) -> ConfigNode:
    """Apply an override to a setting. Mappings are merged key by key, and any other value is replaced."""
    if get_origin(kind) is not Mapping or not new.pairs or not (old or is_dotted):
        return new
    inner = get_args(kind)[1]
    kept: Pairs = (old.pairs if old else None) or []
    changes = new.pairs
    if inner in (object, ConfigNode):
        kept, changes = flattened(kept), flattened(changes)
    for key, node in changes:
        if get_origin(inner) is Mapping and "." in key:
            key, _, rest = key.partition(".")
            node = ConfigNode(node.place, node.folder, pairs=[(rest, node)])
        same = [at for at, (other, _) in enumerate(kept) if spelt(other) == spelt(key)]
        at = same[0] if same else len(kept)
        changed = [] if node.is_nothing else [(key, _merged(inner, kept[at][1] if same else None, node, False))]
        kept = [*kept[:at], *changed, *kept[at + 1 :]]
    return replace(new, pairs=kept)
