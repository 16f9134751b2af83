"""The state folder of a served world: its numbered saves, and which of them to start from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.folders import check_save_folder, write_save
from emurail.language.sources import MANIFEST, bundled_worlds, locate, read_sources, world_files

NOTE = "served.json"  # In each save: the world that it grew from, and why it was made.
WHEN_SERVED = {"repeat": True}


class Occasion(StrEnum):
    START = "start"
    COMMAND = "command"
    INTERVAL = "interval"
    SHUTDOWN = "shutdown"


class Origin(NamedTuple):
    """The world that a save grew from."""

    world: str  # Its path, or its name if it is bundled.
    sha256: str


class Saves:
    def __init__(self, world: str, folder: Path | None, keep: int, log: Callable[[str], None]) -> None:
        self._path = locate(world)
        self._sources = read_sources(self._path)
        self._keep = keep
        self._log = log
        path = self._path.resolve()
        is_numbered = path.name.isdecimal() and (path / NOTE).exists()
        self.folder = folder or (Path(os.path.relpath(path.parent)) if is_numbered else Path("saves", _name_of(path)))
        self._going_back = is_numbered and path.parent == self.folder.resolve()
        checksum = hashlib.sha256("\0".join(source.text for source in self._sources).encode()).hexdigest()
        self._origin = Origin(path.name if self._path in bundled_worlds().values() else str(path), checksum)
        self.is_behind = False  # Whether the world that is opened is older than the newest save.

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other servers out of the folder."""
        lock = FileLock(self.folder / ".lock", timeout=0, thread_local=False)
        if (self.folder / MANIFEST).exists():
            raise EmurailError(f"{self.folder} is one save. Give it as the WORLD, or give --state the folder above it.")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise EmurailError(
                f"another server is using {self.folder}. Stop it, or give this one --state DIR."
            ) from None
        except OSError as error:
            raise EmurailError(f"{self.folder} cannot hold saves: {error.strerror}. Give another --state.") from error
        try:
            yield
        finally:
            lock.release()

    def numbered(self) -> list[Path]:
        """The oldest first."""
        paths = (path for path in self.folder.iterdir() if path.name.isdecimal() and path.is_dir())
        return sorted(paths, key=lambda path: int(path.name))

    def opening(self, settings: Mapping[str, object], fresh: bool, named: bool) -> Blueprint:
        """What to serve: the newest save, or else the world as given. `named` says that the user chose the world."""
        saves = [path for path in self.numbered() if world_files(path)]
        if self._going_back:
            self._origin = self._origin_of(self._path)
        if fresh or self._going_back or not saves:
            self.is_behind = bool(saves)
            return Blueprint(self._sources, settings, WHEN_SERVED, self._path)
        theirs, ours = self._origin_of(saves[-1]), self._origin
        if named and theirs.world != ours.world and theirs.sha256 != ours.sha256:
            raise EmurailError(
                f"{self.folder} holds saves of {theirs.world}, not of {ours.world}. "
                f"Give another --state, or --fresh to start anew beside them. To resume them, serve {saves[-1]}."
            )
        self._log(f"Resuming from {saves[-1]}. To start from the world's files, add --fresh.")
        if theirs.world == ours.world and theirs.sha256 != ours.sha256:
            self._log("The world's files have changed since. The save does not have those changes.")
        self._origin = ours if theirs.sha256 == ours.sha256 else theirs
        return Blueprint.read(saves[-1], settings, WHEN_SERVED)

    def _origin_of(self, save: Path) -> Origin:
        note = _note(save)
        return Origin(note.get("world", self._origin.world), note.get("sha256", self._origin.sha256))

    def write(self, files: Mapping[str, bytes], occasion: Occasion) -> Path:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            earlier = self.numbered()
            path = self.folder / f"{int(earlier[-1].name) + 1 if earlier else 1:06}"
            note = json.dumps({**self._origin._asdict(), "occasion": occasion})
            write_save(path, {**files, NOTE: f"{note}\n".encode()})
            if occasion is Occasion.INTERVAL:
                self._prune()
        except OSError as error:
            raise EmurailError(f"{self.folder} cannot be written: {error.strerror}") from error
        return path

    def _prune(self) -> None:
        """Remove the older of the saves that nobody asked for, unless somebody has edited them."""
        routine = [path for path in self.numbered() if _note(path).get("occasion") == Occasion.INTERVAL]
        for path in routine[: -self._keep]:
            try:
                check_save_folder(path)
            except EmurailError:
                continue
            shutil.rmtree(path)


def _name_of(world: Path) -> str:
    if world.is_file():
        return world.parent.name if world.stem.casefold() == "world" else world.stem
    return world.name


def _note(save: Path) -> dict[str, str]:
    """Empty for a save that was put there by hand."""
    try:
        return dict(json.loads((save / NOTE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
