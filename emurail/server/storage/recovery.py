"""Crash recovery: find the newest usable save, and replay the journals that follow it."""

import shlex
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from emurail.control.persistence.journal import BrokenJournal, Entry, read_entries
from emurail.control.persistence.replay import Divergence, Load, Replay, ReplayError
from emurail.control.simulation import Simulation
from emurail.errors import EmurailError
from emurail.language.atomic_writes import changed_files, is_untouched, lost_files
from emurail.language.blueprint import Blueprint
from emurail.server.storage.state_folder import SaveReason, StateFolder, note_of

Log = Callable[[str], None]


class Recovered(NamedTuple):
    """What `recover` found."""

    source: Path  # The save that it started from, or a journal if no save was usable.
    later: Simulation | None  # The world after the replay, or None if there was nothing to replay.


def recover(state: StateFolder, load: Load, log: Log) -> Recovered:
    """Rebuild the latest state in a folder, skipping damaged saves. Raises `EmurailError` if nothing is usable."""
    saves = state.saves()
    for number, save in reversed(saves.items()):
        has_later_entries, note = state.has_later_entries(number), note_of(save)
        if not is_untouched(save) or (has_later_entries and not note):
            if damage := _damage(save, load, has_later_entries):
                log(f"{save} is damaged, and is passed over. {damage}{_differences(save)}")
                continue
            log(f"{save} is not as it was written. It is taken as edited.{_differences(save)}")
        if "flags" in note and note.get("occasion") != SaveReason.RECOVERY and number not in state.journals():
            log(f"{state.journal(number)} is missing. Whatever happened after {save} is lost.")
        is_past = has_later_entries or number != max(saves)
        return Recovered(save, _follow(state, number, save, load, log) if is_past else None)
    for number, journal in reversed(state.journals().items()):
        if _holds_a_world(journal):
            return Recovered(journal, _follow(state, number, None, load, log))
    raise EmurailError(f"no save in {state.path} can be loaded. Mend one, or add --fresh to start from the files.")


def _differences(save: Path) -> str:
    """Lines for the log that name the files which no longer match their checksums."""
    try:
        names = changed_files(save)
    except OSError as error:
        return f"\n{error.filename} cannot be read: {error.strerror}."
    return "".join(f"\n  {save / name} differs from what was written." for name in names)


def _holds_a_world(journal: Path) -> bool:
    try:
        return any("world" in entry.fields for entry in islice(read_entries(journal), 1))
    except BrokenJournal:
        return False


def _damage(save: Path, load: Load, has_later_entries: bool) -> str | None:
    """Return why a changed save counts as damaged, or None if it seems to have been edited on purpose."""
    advice = "To take it as it is, serve it by its path."
    if lost := lost_files(save):
        return f"{lost[0]} is missing or empty. {advice}"
    try:
        load(Blueprint.read(save), None)
    except EmurailError as error:
        return f"It does not load:\n{error}\nOnce it is mended, run: emurail serve {shlex.quote(str(save))}"
    return f"It has changed since the server went on from it. {advice}" if has_later_entries else None


def _follow(
    state: StateFolder, number: int, save: Path | None, load: Load, log: Log, most: int | None = None
) -> Simulation:
    """Replay the journals from save `number` on, or only their first `most` entries, stopping at a broken entry."""
    replay, followed = Replay(load, load(Blueprint.read(save), None) if save else None), 0
    divergences: list[Divergence] = []

    def on_divergence(divergence: Divergence) -> None:
        if not divergences:
            divergences.append(divergence)
            log(f"{divergence}\nThe recorded commands are followed all the same.")

    def on_break(entry: Entry) -> None:
        log(f"{entry.place}: this journal begins from a save that cannot be used, so it cannot be followed.")

    try:
        for entry in replay.follow(replay.unbroken(islice(state.entries_since(number), most), on_break), on_divergence):
            followed += 1
            if "world" in entry.fields:
                log(f"{entry.place}: the world is taken from here. Its controllers start afresh, untaught.")
    except BrokenJournal as error:
        log(f"{error}\nThe world goes on from before it.")
        if isinstance(error, ReplayError) and followed:
            return _follow(state, number, save, load, log, followed - 1)
    replay.simulation.follow_format(None)
    return replay.simulation
