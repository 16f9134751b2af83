"""Finding controllers: by registered name, or as `FILE.py:Class`."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from emurail.control.controller import BaseController, Controller, TeamController
from emurail.errors import ControllerError, suggestion
from emurail.failures import describe_failure
from emurail.language.load_context import NO_CONTROL
from emurail.world.parts import Stored


@dataclass(frozen=True, eq=False)
class Plugin:
    """A controller that has been found: its name, its class, and any ready-made object."""

    name: str  # What CONTROL says. It has a colon if the class is not registered.
    kind: type[BaseController]
    instance: BaseController | None = None  # The caller's own object, if it gave one.
    memory: Mapping[str, Stored] | None = None  # The initial memory, if it is a BEHAVIOUR.


Choice = str | type[BaseController] | BaseController | Plugin


@cache
def registered() -> dict[str, EntryPoint]:
    """Return the entry point of each installed controller, by its case-folded name."""
    return {entry.name.casefold(): entry for entry in sorted(entry_points(group="emurail.controllers"))}


def find(choice: Choice, behaviours: Collection[str] = ()) -> Plugin | None:
    """Resolve a name, `FILE.py:Class`, class or object to a `Plugin`, or to None for "none".

    Raise `ControllerError` if there is no such controller. `behaviours` are further names for its suggestion.
    """
    if isinstance(choice, Plugin):
        return choice
    if not isinstance(choice, str):
        kind = _checked(choice if isinstance(choice, type) else type(choice), repr(choice))
        return Plugin(_name_of(kind), kind, None if isinstance(choice, type) else choice)
    if choice.casefold() == NO_CONTROL:
        return None
    if choice.casefold() in registered():
        return _registered(choice.casefold())
    file, colon, class_name = choice.rpartition(":")
    if colon and (adapters := entry_points(group="emurail.adapters", name=class_name)):
        # For a file that has functions in place of a class. The name keeps its colon, so no world can ask for it.
        return Plugin(f"{Path(file).name}:{class_name}", _checked(adapters[class_name].load()(file), choice))
    if colon and file.lower().endswith(".py"):
        return _from_file(Path(file).resolve(), class_name)
    if choice.lower().endswith(".py"):
        raise ControllerError(f"{choice}: name the class too, as {choice}:Class")
    hint = f"{suggestion(choice, [*behaviours, *registered()], most=12)} Your own is given as FILE.py:Class."
    raise ControllerError(f"no controller is registered as {choice}. {hint.strip()}")


def as_file(name: str) -> str:
    """Return a controller's name as `FILE.py:Class`, which is what it was called before its package was installed."""
    entry = registered().get(name)
    return f"{entry.module.rpartition('.')[2]}.py:{entry.attr}" if entry else name


def describe(name: str) -> str:
    """Return the first line of a registered controller's docstring, or why it cannot be loaded."""
    try:
        return (_registered(name).kind.__doc__ or "").strip().partition("\n")[0]
    except ControllerError as error:
        return str(error)


@contextmanager
def forgetting(files: Collection[Path]) -> Iterator[None]:
    """Undo the import of these files, and of the modules beside them, at the end of a `with` block."""
    folders, searched, known = {file.parent for file in files}, set(sys.path), set(sys.modules)
    try:
        yield
    finally:
        new = sys.modules.keys() - known
        beside = {name for name in new if "." not in name and _folder_of(sys.modules[name]) in folders}
        for name in new:
            if name.partition(".")[0] in beside:
                del sys.modules[name]
        for folder in {*map(str, folders)} & {*sys.path} - searched:
            sys.path.remove(folder)
            sys.path_importer_cache.pop(folder, None)
        _import_file.cache_clear()


def _folder_of(module: ModuleType) -> Path | None:
    spec = getattr(module, "__spec__", None)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).parent if place else None


def _name_of(kind: type[BaseController]) -> str:
    for name, entry in registered().items():
        if (entry.module, entry.attr) == (kind.__module__, kind.__name__):
            return name
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return f"{Path(file).name if file else kind.__module__}:{kind.__name__}"


def _checked(kind: object, name: str) -> type[BaseController]:
    if isinstance(kind, type) and issubclass(kind, Controller | TeamController):
        return kind
    hint = ". Run a Flatland policy with emurail evaluate or emurail trajectory." * hasattr(kind, "act_many")
    raise ControllerError(f"{name} is not a subclass of emurail.Controller or emurail.TeamController{hint}")


@cache
def _registered(name: str) -> Plugin:
    entry = registered()[name]
    try:
        kind = entry.load()
    except Exception as error:
        failure = describe_failure(error)
        raise ControllerError(f"the controller {name} ({entry.value}) cannot be loaded: {failure}") from error
    return Plugin(name, _checked(kind, name))


def _from_file(path: Path, class_name: str) -> Plugin:
    return Plugin(f"{path.name}:{class_name}", _checked(defined_in(path, class_name), class_name))


def defined_in(path: Path, name: str, noun: str = "class") -> Any:
    """Import a user's Python file, and return what it has under a name. Raises `ControllerError` if it cannot."""
    if not path.is_file():
        raise ControllerError(f"{path}: there is no such file")
    module = _import_file(path, hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12])
    if not hasattr(module, name):
        own = [each for each, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise ControllerError(f"{path} has no {noun} {name}. {suggestion(name, own)}".strip())
    return getattr(module, name)


def imported(reference: str) -> Any:
    """Return what `FILE.py:Name`, `module:Name` or `module.Name` refers to. Raises `ControllerError` if it cannot."""
    where, _, name = reference.rpartition(":" if ":" in reference else ".")
    if where.lower().endswith(".py"):
        return defined_in(Path(where).resolve(), name)
    if not where or name == "py":
        raise ControllerError(f"{reference}: give a file and a class, as FILE.py:Class, or a module, as module:Class")
    if "" not in sys.path:
        sys.path.append("")  # The working directory, which a command does not have there.
    try:
        return getattr(importlib.import_module(where), name)
    except Exception as error:
        raise ControllerError(f"{reference} cannot be loaded: {describe_failure(error)}") from error


@cache
def _import_file(path: Path, version: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_controller_{version}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # So that it can import the files beside it.
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise ControllerError(f"{path} cannot be loaded: {describe_failure(error)}") from error
    return module
