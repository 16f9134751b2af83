"""The state folder of a served world: numbered saves, and the journal that follows each."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from emurail.control.persistence.journal import BrokenJournal, Entry, read_entries
from emurail.errors import EmurailError
from emurail.language.atomic_writes import SCRATCH, is_untouched, make_folder, sync_folder, write_save
from emurail.language.source_files import MANIFEST
from emurail.server.settings import PRIVATE

NOTE = "served.json"  # A file in each save: the world that it came from, and why and when it was made.
JOURNALS = "journal"
HOUR, DAY, WEEK = 3600, 24 * 3600, 7 * 24 * 3600
SPANS = {HOUR: DAY, DAY: 30 * DAY, WEEK: 52 * WEEK}  # The first save of each hour, day and week is kept for this long.
MOST_MANUAL_SAVES = 100


class SaveReason(StrEnum):
    """Why a save was made. It is stored under "occasion" in the save's note."""

    START = "start"
    COMMAND = "command"
    INTERVAL = "interval"
    RECOVERY = "recovery"
    RESTORE = "restore"
    SHUTDOWN = "shutdown"


class Origin(NamedTuple):
    """Identifies the world files and the flags that a save came from."""

    world: str  # Its path, or its name if it is bundled.
    sha256: str
    flags: str = ""  # A checksum of the `StartupFlags`.


def is_numbered(path: Path) -> bool:
    """Whether a path is one of the numbered saves of a state folder."""
    return path.name.isdecimal() and (path / NOTE).exists()


def default_folder(world: Path) -> Path:
    """Return the state folder to use without `--state`: saves/NAME, or the folder that holds a numbered save."""
    path = world.resolve()
    if is_numbered(path):
        return path.parent.relative_to(Path.cwd()) if path.parent.is_relative_to(Path.cwd()) else path.parent
    if path.is_file():
        return Path("saves", path.parent.name if path.stem.casefold() == "world" else path.stem)
    return Path("saves", path.name)


def note_of(save: Path) -> dict[str, Any]:
    """Read the valid fields of a save's note. The result is empty for a save that the server did not write."""
    kinds = {"world": str, "sha256": str, "flags": str, "occasion": str, "time": int, "tick": int}
    try:
        note = dict(json.loads((save / NOTE).read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}
    return {key: note[key] for key, kind in kinds.items() if isinstance(note.get(key), kind)}


def origin_of(save: Path, otherwise: Origin) -> Origin:
    note = note_of(save)
    return Origin(note.get("world", otherwise.world), note.get("sha256", otherwise.sha256), note.get("flags", ""))


class StateFolder:
    """The folder that holds a server's numbered saves and their journals."""

    def __init__(self, path: Path) -> None:
        if (path / MANIFEST).exists():
            raise EmurailError(f"{path} is one save. Give it as the WORLD, or give --state the folder above it.")
        self.path = path

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder against other servers, creating it if necessary."""
        lock = FileLock(self.path / ".lock", timeout=0, thread_local=False)
        try:
            make_folder(self.path, PRIVATE)
            lock.acquire()
        except Timeout:
            raise EmurailError(f"another server is using {self.path}. Stop it, or give this one --state DIR.") from None
        except OSError as error:
            raise EmurailError(f"{self.path} cannot hold saves: {error.strerror}. Give another --state.") from error
        try:
            for remains in self.path.glob(f"{SCRATCH}*"):  # Left by a crash during a save.
                shutil.rmtree(remains, ignore_errors=True)
            yield
        finally:
            lock.release()

    def saves(self) -> dict[int, Path]:
        """Return the saves by number, oldest first."""
        paths = (path for path in self.path.glob("*") if path.name.isdecimal() and path.is_dir())
        return dict(sorted((int(path.name), path) for path in paths))

    def journals(self) -> dict[int, Path]:
        """Return the journals by number. Each starts at the save with its number, even if that was never written."""
        paths = (path for path in (self.path / JOURNALS).glob("*.jsonl") if path.stem.isdecimal())
        return dict(sorted((int(path.stem), path) for path in paths))

    def journal(self, number: int) -> Path:
        return self.path / JOURNALS / f"{number:06}.jsonl"

    def entries_since(self, save: int) -> Iterator[Entry]:
        for number, path in self.journals().items():
            if number >= save:
                yield from read_entries(path)

    def has_later_entries(self, save: int) -> bool:
        """Whether the journals record anything after a save. A broken journal counts as doing so."""
        try:
            return any(entry.fields.get("do", "end") != "end" for entry in self.entries_since(save))
        except BrokenJournal:
            return True

    def next_number(self) -> int:
        return max([*self.saves(), *self.journals()], default=-1) + 1

    def write(self, number: int, files: Mapping[str, bytes], origin: Origin, reason: SaveReason, tick: int) -> Path:
        path = self.path / f"{number:06}"
        note = json.dumps({**origin._asdict(), "occasion": reason, "tick": tick, "time": int(time.time())})
        write_save(path, {**files, NOTE: f"{note}\n".encode()})
        return path

    def thin(self, keep: int, now: float) -> None:
        """Delete old saves and their journals.

        These stay: the last `keep` automatic saves, the last `MOST_MANUAL_SAVES` made by command, the two newest, those
        that `SPANS` selects, and any that somebody has edited.
        """
        saves = self.saves()
        notes = {number: note_of(path) for number, path in saves.items()}
        times = {number: note["time"] for number, note in notes.items() if "time" in note}
        for number, note in notes.items():
            if note.get("occasion") == SaveReason.INTERVAL:
                times.setdefault(number, 0)
        commanded = [number for number in sorted(times) if notes[number].get("occasion") == SaveReason.COMMAND]
        recent = sorted(times.keys() - commanded)[-keep:]
        kept = {*recent, *commanded[-MOST_MANUAL_SAVES:], *list(saves)[-2:]}
        for span, age in SPANS.items():
            firsts = {times[number] // span: number for number in sorted(times, reverse=True)}
            kept.update(number for number in firsts.values() if now - times[number] < age)
        for number in times.keys() - kept:
            if is_untouched(saves[number]):
                # Renamed first, so that a crash leaves no half of a save.
                removed = saves.pop(number).rename(self.path / f"{SCRATCH}{number}")
                sync_folder(self.path)
                shutil.rmtree(removed)
        needed_from = min([*recent, *list(saves)[-2:]], default=0)
        for number, path in self.journals().items():
            if number not in saves and number < needed_from:
                path.unlink()
