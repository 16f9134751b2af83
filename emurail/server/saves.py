"""The state folder of a served world: its numbered saves, and which of them to start from."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from filelock import FileLock, Timeout

from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.folders import check_save_folder, write_save
from emurail.language.sources import MANIFEST, locate, read_sources

NOTE = "served.json"  # In each save: the world that it grew from, and why it was made.
PREFERENCES = {"repeat": True}


class Occasion(StrEnum):
    COMMAND = "command"
    INTERVAL = "interval"
    SHUTDOWN = "shutdown"


class Saves:
    def __init__(self, world: str, folder: Path | None, keep: int, log: Callable[[str], None]) -> None:
        self._path = locate(world)
        self._sources = read_sources(self._path)
        text = "\0".join(source.text for source in self._sources)
        self._origin = {"world": _name_of(self._path), "sha256": hashlib.sha256(text.encode()).hexdigest()}
        self._keep = keep
        self._log = log
        self.folder = folder or Path("saves", self._origin["world"])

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
        """What to serve: the newest save, or else the world's files. `named` says that the user chose the world."""
        saves = [] if fresh else self.numbered()
        if not saves:
            return Blueprint(self._sources, settings, PREFERENCES, self._path)
        newest, note = saves[-1], _note(saves[-1])
        origin = {key: note.get(key, ours) for key, ours in self._origin.items()}
        renamed, changed = (origin[key] != self._origin[key] for key in ("world", "sha256"))
        if named and renamed and changed:
            raise EmurailError(
                f"{self.folder} holds saves of {origin['world']}, not of {self._origin['world']}. "
                "Give another --state, or --fresh to start anew beside them."
            )
        self._log(f"Resuming from {newest}. To start from the world's files, add --fresh.")
        if changed and not renamed:
            self._log("The world's files have changed since. The save does not have those changes.")
        self._origin = origin
        return Blueprint.read(newest, settings, PREFERENCES)

    def write(self, files: Mapping[str, bytes], occasion: Occasion) -> Path:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            earlier = self.numbered()
            path = self.folder / f"{int(earlier[-1].name) + 1 if earlier else 1:06}"
            write_save(path, {**files, NOTE: f"{json.dumps({**self._origin, 'occasion': occasion})}\n".encode()})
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
    path = world.resolve()
    if path.is_file():
        return path.parent.name if path.stem.casefold() == "world" else path.stem
    return f"{path.parent.name}-{path.name}" if path.name.isdecimal() else path.name


def _note(save: Path) -> dict[str, str]:
    """Empty for a save that was put there by hand."""
    try:
        return dict(json.loads((save / NOTE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
