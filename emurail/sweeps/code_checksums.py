"""Checksums of the Python code that a job runs, so that its results are recomputed after a controller is edited."""

import ast
import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from emurail.control import controller_registry
from emurail.language.dialect import registered_laws
from emurail.laws.rail.model.timetable import DEFAULT_CONTROL

LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


def code_checksum(text: str, files: Iterable[Path]) -> str:
    """Hash the registered controllers and laws that `text` names, and the user's own modules that they import.

    `files` and their imports count too. Installed libraries do not, except one that provides a registered name.
    """
    words = {DEFAULT_CONTROL, *re.findall(r"[\w-]+", text.casefold())}
    entries = [
        entry
        for name, entry in (*controller_registry.registered().items(), *registered_laws().items())
        if name in words
    ]
    modules = {entry.module if _is_bundled(entry.module) else entry.module.partition(".")[0] for entry in entries}
    waiting = [
        *files,
        *(file for module in modules if not module.startswith("emurail.laws") for file in _files(module)),
    ]
    contents: dict[Path, bytes] = {}
    while waiting:
        if (path := waiting.pop()) not in contents:
            contents[path] = path.read_bytes()
            for name in imported_names(path) - modules:
                modules.add(name)
                waiting += _files(name, own_only=True)
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(data).digest() for data in contents.values()))).hexdigest()


def _is_bundled(module: str) -> bool:
    return module.startswith("emurail.")


def _files(module: str, own_only: bool = False) -> list[Path]:
    """Return the source file of a module, or all those of a package. `own_only` leaves out installed libraries."""
    try:
        spec = None if module in sys.stdlib_module_names else find_spec(module)
    except (ImportError, ValueError):  # Running it will say what is wrong.
        return []
    places = [] if spec is None else list(spec.submodule_search_locations or filter(None, [spec.origin]))
    paths = [Path(place) for place in places]
    if own_only:
        paths = [path for path in paths if not any(map(path.is_relative_to, LIBRARIES))]
    return [file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path]) if file.is_file()]


def imported_names(path: Path) -> set[str]:
    """The top-level modules that a Python file imports, other than emurail."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # Loading it will say what is wrong.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return {name.partition(".")[0] for name in names} - {"emurail"}
