"""The file format of recordings and crash recovery: one JSON entry per line, in a hash chain that reveals damage."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from emurail.errors import EmurailError
from emurail.language.atomic_writes import make_folder, sync_folder
from emurail.language.world_fields import FORMAT

OPENING = b'{"recording":'  # How an entry starts that begins a chain.
LINK, LINK_DIGITS = b',"chain":"', 16
LONGEST_ENTRY = 2**28  # Bytes. One may hold a whole world.

_JSON = json.JSONEncoder(separators=(",", ":"))


class Entry(NamedTuple):
    """One line of a journal, parsed."""

    place: str  # As file:line.
    fields: dict[str, Any]

    @property
    def is_opening(self) -> bool:
        """Whether this entry begins a chain."""
        return "recording" in self.fields


class BrokenJournal(EmurailError):
    """A journal has a line that is damaged, changed or missing."""


def _link(previous: bytes, body: bytes) -> bytes:
    before = b"" if body.startswith(OPENING) else previous
    return blake2b(before + body, digest_size=LINK_DIGITS // 2).hexdigest().encode()


class Journal:
    """A writer of journal entries. Whatever a full disk does not take is kept for the next `flush`."""

    def __init__(self, path: Path, append: bool = False) -> None:
        self.path = path
        self._chain = b""
        self._unwritten = bytearray()
        self._synced_size = 0
        try:
            make_folder(path.parent)
            self._file = path.open("a+b" if append else "wb", buffering=0)
            sync_folder(path.parent)
            if append and self._file.tell():
                self._file.seek(-1, os.SEEK_END)
                if self._file.read(1) != b"\n":  # A crash has torn the last line.
                    self._unwritten += b"\n"
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> EmurailError:
        return EmurailError(f"{self.path} cannot be written: {error.strerror}")

    def add(self, fields: Mapping[str, object]) -> None:
        """Buffer an entry until the next `flush`."""
        body = _JSON.encode(fields).encode()[:-1]
        self._chain = _link(self._chain, body)
        self._unwritten += b'%s%s%s"}\n' % (body, LINK, self._chain)

    def commit(self, fields: Mapping[str, object]) -> None:
        """Write an entry now, or raise and leave no trace of it."""
        self.flush()
        chain, size = self._chain, self._file.tell()
        self.add(fields)
        try:
            self.flush()
        except EmurailError:
            self._chain = chain
            self._unwritten.clear()
            self._file.truncate(self._file.seek(size))
            self._synced_size = 0
            raise

    def flush(self) -> None:
        """Hand the entries to the operating system, after which they outlive this process."""
        try:
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten)]
        except OSError as error:
            raise self._failure(error) from error

    def sync(self) -> None:
        """Force the flushed entries onto the disk, so that they survive a power cut."""
        try:
            if (size := self._file.tell()) != self._synced_size:
                os.fsync(self._file.fileno())
                self._synced_size = size
        except OSError as error:
            raise self._failure(error) from error

    def close(self) -> None:
        with suppress(EmurailError, ValueError):  # The disk has failed, or the file is closed already.
            self.sync()
        self._file.close()


def is_recording(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(BOM_UTF8 + OPENING)).removeprefix(BOM_UTF8).startswith(OPENING)


def read_entries(path: Path) -> Iterator[Entry]:
    """Yield a journal's entries, and raise `BrokenJournal` where the hash chain breaks.

    A line that a crash left incomplete is skipped, if it is the last or a new chain follows it.
    """
    chain, damage, tick = b"", None, None
    with path.open("rb") as file:
        for number, raw in enumerate(iter(lambda: file.readline(LONGEST_ENTRY), b""), start=1):
            line, place = raw.removeprefix(BOM_UTF8).strip(), f"{path}:{number}"
            if not line:
                continue
            if damage and not line.startswith(OPENING):
                raise damage
            body, found, link = line.rpartition(LINK)
            if link == _link(chain, body) + b'"}':
                chain, damage, entry = link[:LINK_DIGITS], None, Entry(place, _fields(place, line))
                tick = entry.fields["tick"] + (entry.fields.get("do") == "tick")
                yield entry
                continue
            after = "" if tick is None else f" It is the first that differs, at tick {tick}."
            damage = BrokenJournal(f"{place}: this line has been changed or damaged, or one is missing above.{after}")
            if found and len(link) >= LINK_DIGITS + 2:
                raise damage
    if damage and raw.endswith(b"\n"):
        raise damage


def _fields(place: str, line: bytes) -> dict[str, Any]:
    try:
        fields = dict(json.loads(line))
        if fields.get("recording", FORMAT) > FORMAT:
            raise EmurailError(
                f"{place}: this recording is in format {fields['recording']}, and this emurail reads up to "
                f"format {FORMAT}. Upgrade emurail."
            )
        if isinstance(fields["tick"], int) and isinstance(fields["digest"], str):
            return fields
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise BrokenJournal(f"{place}: this is no entry of a recording")
