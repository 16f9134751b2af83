"""The user's files that a job needs. They are sent to the worker with it, and their contents count in its key."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from emurail.errors import EmurailError
from emurail.language.source_files import MANIFEST, is_litter, locate, world_files, worlds_in
from emurail.sweeps.code_checksums import imported_names

LARGEST_BUNDLE = 256 * 2**20

BundleKind = Literal["world", "code", "data"]


@dataclass(frozen=True)
class FileBundle:
    """The contents of one world, Python file with its imports, or data file or folder."""

    name: str  # As the settings have it: an absolute path, or the name of a bundled world.
    kind: BundleKind
    root: Path
    files: Mapping[Path, bytes]

    @classmethod
    def of(cls, name: str, kind: BundleKind) -> "FileBundle":
        """Read a bundle from disk. Raises `EmurailError` if it is missing or too large."""
        root = locate(name).resolve() if kind == "world" else Path(name)
        if not root.exists():
            raise EmurailError(f"{root}: there is no such file")
        paths, size = [], 0
        for path in _contents(root, kind):
            if (size := size + path.stat().st_size) > LARGEST_BUNDLE:
                raise EmurailError(f"{root} has more than {LARGEST_BUNDLE // 2**20} MB, which is too much to send")
            paths.append(path)
        return cls(name, kind, root, {path: path.read_bytes() for path in sorted(paths)})

    @cached_property
    def checksum(self) -> str:
        """A hash of the files' contents and relative paths, which does not depend on where the bundle is."""
        base = self.root if self.root not in self.files else self.root.parent
        sums = [(path.relative_to(base).as_posix(), _checksum(data)) for path, data in self.files.items()]
        return _checksum(repr(sums).encode())

    def is_in_place(self) -> bool:
        """Whether this machine has the same files at the same place."""
        try:
            return FileBundle.of(self.name, self.kind).checksum == self.checksum
        except (EmurailError, OSError):
            return False


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _contents(root: Path, kind: BundleKind) -> Iterable[Path]:
    if kind == "code":
        return _with_imports(root)
    if root.is_dir() and kind == "world" and not (root / MANIFEST).exists():
        return world_files(root) or map(Path, worlds_in(root))
    return _files_under(root)


def _files_under(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if _is_content(name)]
        yield from (Path(folder, name) for name in names if _is_content(name) and Path(folder, name).is_file())


def _is_content(name: str) -> bool:
    """Whether a file belongs in a bundle. Caches and hidden files do not, or they would invalidate results."""
    return not (name.startswith(".") or name == "__pycache__" or is_litter(name))


def _with_imports(file: Path) -> set[Path]:
    """Return a Python file and the modules and packages beside it that it imports, directly or indirectly."""
    found, waiting = set[Path](), [file]
    while waiting:
        if (path := waiting.pop()) not in found and path.is_file():
            found.add(path)
            for name in imported_names(path):
                waiting += [file.parent / f"{name}.py"]
                waiting += [each for each in _files_under(file.parent / name) if each.suffix == ".py"]
    return found


def renamed(value: Any, names: Mapping[str, str]) -> Any:
    """Return a copy of plain settings with file names replaced according to `names`. FILE.py:Class keeps its class."""
    if isinstance(value, dict):
        return {key: renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [renamed(each, names) for each in value]
    if not isinstance(value, str):
        return value
    file, colon, rest = value.rpartition(":")
    return f"{names[file]}{colon}{rest}" if file in names and file.lower().endswith(".py") else names.get(value, value)


@contextmanager
def opened(bundles: Iterable[FileBundle]) -> Iterator[Callable[[Any], Any]]:
    """Make bundles available on this machine, and yield a function that points a job's settings at them.

    The original files are used if they are all present and unchanged, and temporary copies otherwise.
    """
    sent = [each for each in bundles if Path(each.name).is_absolute() or not each.is_in_place()]
    if all(each.is_in_place() for each in sent):
        yield lambda settings: settings
        return
    with tempfile.TemporaryDirectory(prefix="emurail-sweep-") as scratch:

        def copy_of(path: Path) -> Path:  # Keeps the relative positions of the originals.
            return Path(scratch, *path.parts[1:])

        for path, data in (file for each in sent for file in each.files.items()):
            copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            copy_of(path).write_bytes(data)
        # A text that only happens to be a bundled world's name must stay as it is.
        paths = {each.name: str(copy_of(each.root)) for each in sent if Path(each.name).is_absolute()}
        worlds = {each.name: str(copy_of(each.root)) for each in sent if each.kind == "world"}
        yield lambda settings: renamed(settings, paths) | {"world": worlds.get(settings["world"], settings["world"])}
