"""Saving a running world: every change is appended to a journal, and each save starts a new journal."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from emurail.control.persistence.journal import Journal
from emurail.control.persistence.recorder import Recorder, check_recording_file
from emurail.control.simulation import Simulation
from emurail.errors import ControllerError, EmurailError
from emurail.language.atomic_writes import holds_exactly
from emurail.server.storage.recovery import Log
from emurail.server.storage.state_folder import NOTE, Origin, SaveReason, StateFolder


class PendingSave(NamedTuple):
    """A snapshot of the world that has not been written to disk yet."""

    number: int
    tick: int
    when: str  # The tick, as people read it.
    files: dict[str, bytes]


class Persistence:
    """Writes a served world's saves and journals, and the `--record` file if there is one.

    `write` and `sync` can be called during a tick. Call the other methods only between ticks.
    """

    def __init__(self, state: StateFolder, origin: Origin, keep: int, record: Path | None, log: Log) -> None:
        self.state, self.origin, self.log = state, origin, log
        self._keep = keep
        self._record = record
        self._recording: Journal | None = None
        self._recorder: Recorder | None = None
        if record:
            check_recording_file(record)

    @property
    def _journal(self) -> Journal:
        assert self._recorder
        return self._recorder.journals[0]

    def adopt(self, simulation: Simulation, reason: SaveReason, origin: Origin) -> None:
        """Save and start journalling a simulation that does not follow from the last, as at startup or a restore.

        If that fails, the last one is still journalled. The new journal includes the world itself, because no earlier
        save could be used to rebuild this one if it were damaged.
        """
        number, files = self.state.next_number(), self._files(simulation)
        newest = self.state.saves().get(number - 1)
        is_unchanged = newest and reason is SaveReason.START and holds_exactly(newest, files, but=NOTE)
        if is_unchanged and not self.state.has_later_entries(number - 1):
            number -= 1  # Continue from the newest save instead of writing a copy of it.
        journal, is_new = Journal(self.state.journal(number), append=True), number not in self.state.saves()
        former, self.origin = self.origin, origin
        try:
            if self._record and not self._recording:
                self._recording = Journal(self._record, append=True)
            if is_new:
                self.write(PendingSave(number, simulation.tick, simulation.world.when(), files), reason)
        except EmurailError:
            journal.close()
            self.origin = former
            raise
        if self._recorder:
            self._end(self._recorder.journals)
            self._journal.close()
        self._simulation = simulation
        self._recorder = simulation.recorder = recorder = Recorder(simulation)
        recorder.journals = [journal, *filter(None, [self._recording])]
        recorder.open(journal, f"{number:06}", with_world=is_new)
        if self._recording:
            recorder.open(self._recording)

    def _files(self, simulation: Simulation) -> dict[str, bytes]:
        def report(fault: ControllerError) -> None:
            self.log(f"{fault}\nThe world is saved without that controller's state.")

        return simulation.files(report)

    def snapshot(self) -> PendingSave:
        """Capture the world and start a new journal.

        That journal continues the last one, so recovery works even if the snapshot is never written.
        """
        assert self._recorder
        recorder, number, old = self._recorder, self.state.next_number(), self._journal
        files = self._files(self._simulation)
        old.flush()
        new = Journal(self.state.journal(number))
        recorder.open(new, f"{number:06}", with_world=False)
        self._end([old])
        old.close()
        recorder.journals[0] = new
        return PendingSave(number, self._simulation.tick, self._simulation.world.when(), files)

    def write(self, snapshot: PendingSave, reason: SaveReason) -> Path:
        """Write a snapshot as a numbered save, prune old saves, and return the new one's path."""
        path = self.state.write(snapshot.number, snapshot.files, self.origin, reason, snapshot.tick)
        self.log(f"Saved {snapshot.when} in {path}.")
        try:
            self.state.thin(self._keep, time.time())
        except OSError as error:
            self.log(f"Old saves cannot be removed from {self.state.path}: {error.strerror}")
        return path

    def flush(self) -> None:
        """Write out the journal, or raise `EmurailError`. A `--record` file that cannot be written is abandoned."""
        self._journal.flush()
        try:
            if self._recording:
                self._recording.flush()
        except EmurailError as error:
            assert self._recorder and self._recording
            self.log(f"{error}\nThe recording stops here.")
            self._recorder.journals.remove(self._recording)
            self._recording.close()
            self._recording = self._record = None

    def sync(self) -> None:
        """Force the journal onto the disk."""
        with suppress(ValueError):  # A save has closed it meanwhile.
            self._journal.sync()

    def _end(self, journals: list[Journal]) -> None:
        assert self._recorder
        for journal in journals:
            self._recorder.end(journal)
            with suppress(EmurailError):  # The closing line only lets a replay check the last entry.
                journal.flush()

    def close(self) -> None:
        if self._recorder:
            self._end(self._recorder.journals)
            for journal in self._recorder.journals:
                journal.close()
