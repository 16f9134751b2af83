"""The folder of a model's evaluation, and the logs of turns from which it resumes."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from emurail.errors import EmurailError
from emurail.evaluation.chat_client import Reply
from emurail.language.atomic_writes import SCRATCH, make_folder, sync_folder, write_file
from emurail.language.source_files import is_litter

SETTINGS, RESULTS, LOCK = "evaluation.json", "results.json", ".evaluation.lock"
TURNS, TRANSCRIPTS, RECORDINGS = "turns", "transcripts", "recordings"
MARK = {"format": "emurail model evaluation 1"}


@dataclass(frozen=True)
class Turn:
    """A turn as it is logged."""

    asked: str  # A checksum of the text that the model answered.
    forgotten: int  # How many of the earlier turns were left out of the prompt.
    reply: Reply


class TurnLog:
    """The turns of one episode, in an append-only file of JSON lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes() if path.exists() else b""
        self._size = data.rfind(b"\n") + 1  # What follows is a line that a crash has cut short.
        self.turns = [self._turn(line, number) for number, line in enumerate(data[: self._size].splitlines(), 1)]

    def _turn(self, line: bytes, number: int) -> Turn:
        try:
            entry = json.loads(line)
            reply = Reply(**entry["reply"])
            counts = (entry["forgotten"], reply.prompt_tokens, reply.reply_tokens)
            if all(type(count) is int and count >= 0 for count in counts) and isinstance(reply.text, str):
                return Turn(entry["asked"], entry["forgotten"], reply)
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        raise EmurailError(f"{self.path}:{number} is damaged. Delete that line and the rest to play on from there.")

    def add(self, turn: Turn) -> None:
        """Append a turn, and sync it to disk."""
        try:
            make_folder(self.path.parent)
            with self.path.open("ab") as file:
                file.truncate(self._size)
                self._size += file.write(f"{json.dumps(asdict(turn))}\n".encode())
                file.flush()
                os.fsync(file.fileno())
            if not self.turns:
                sync_folder(self.path.parent)
        except OSError as error:
            raise EmurailError(f"{self.path} cannot be written: {error.strerror}") from error
        self.turns.append(turn)


def tokens_paid(folder: Path) -> int:
    """Count the tokens of all turns in a folder."""
    replies = (turn.reply for path in sorted((folder / TURNS).glob("*.jsonl")) for turn in TurnLog(path).turns)
    return sum(reply.prompt_tokens + reply.reply_tokens for reply in replies)


@contextmanager
def open_folder(folder: Path, settings: Mapping[str, object]) -> Iterator[None]:
    """Create and lock the folder of an evaluation. If turns were played in it, `settings` must be theirs."""
    _settings_in(folder)
    try:
        make_folder(folder)
        lock = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise EmurailError(f"another evaluation is at work in {folder}. Wait, or choose another with --out.") from None
    except OSError as error:
        raise EmurailError(f"{folder} cannot be written: {error.strerror}") from None
    with lock:
        earlier = _settings_in(folder)
        changes = [
            f"{name.replace('_', ' ')} {_shown(earlier.get(name))}, not {_shown(value)}"
            for name, value in settings.items()
            if earlier.get(name) != value
        ]
        if changes and any((folder / TURNS).glob("*.jsonl")):
            raise EmurailError(
                f"{folder} holds an evaluation with {'; '.join(changes)}. "
                "Resume it as it was begun, or choose another folder with --out."
            )
        write_json(folder / SETTINGS, {**MARK, **settings})
        yield


def write_json(path: Path, data: object) -> None:
    write_file(path, f"{json.dumps(data, indent=1)}\n".encode())


def _settings_in(folder: Path) -> dict[str, object]:
    """Return the settings of the evaluation in a folder, or none if it is vacant. Refuse any other folder."""
    try:
        if not folder.exists() or all(_is_leftover(path.name) for path in folder.iterdir()):
            return {}
        settings = json.loads((folder / SETTINGS).read_bytes())
        if isinstance(settings, dict) and MARK.items() <= settings.items():
            return settings
    except (OSError, ValueError, RecursionError):
        pass
    raise EmurailError(f"{folder} exists, and is not the folder of an evaluation. Choose another with --out.")


def _is_leftover(name: str) -> bool:
    """Whether a file may be in a vacant folder, such as one of an evaluation that was killed as it began."""
    return is_litter(name) or name == LOCK or name.startswith(SCRATCH)


def _shown(value: object) -> str:
    return "at its default" if value is None else repr(value)
