"""Writing down what a simulation does, before it does it.

Every entry has the tick and the digest of the world as it was then, and so checks the outcome of the one before.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from emurail.control.bindings import HOLD, ControllerBinding, Decisions, TeamBinding
from emurail.control.interventions import KEYWORDS, Intervention, Trial, plain_action
from emurail.control.persistence.journal import Journal, is_recording
from emurail.errors import EmurailError
from emurail.language.serializer import world_texts
from emurail.language.world_fields import FORMAT
from emurail.world.actions import Action, Refusal
from emurail.world.laws import TeamWithWaits

if TYPE_CHECKING:
    from emurail.control.simulation import Simulation


def check_recording_file(path: Path) -> None:
    """A recording replaces, or goes on from, nothing but another."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_recording(path))):
        raise EmurailError(f"{path} exists, and is no recording. Choose another file.")


class Recorder:
    """It adds entries to its journals. Whoever owns them flushes them."""

    def __init__(self, simulation: "Simulation") -> None:
        self.simulation = simulation
        self.journals: list[Journal] = []
        self._teams: dict[
            ControllerBinding, object
        ] = {}  # Those whose members have been written out, with their last waits.

    def _moment(self) -> dict[str, object]:
        return {"tick": self.simulation.tick, "digest": self.simulation.digest()}

    def _add(self, journals: Iterable[Journal], fields: Mapping[str, object]) -> None:
        entry = {**self._moment(), **fields}
        for journal in journals:
            journal.add(entry)

    def open(self, journal: Journal, save: str | None = None, with_world: bool = True) -> None:
        """Begin a chain, with the world as it is now, or the name of a save that has it, or both."""
        simulation, origin = self.simulation, dict[str, object]({"save": save} if save else {})
        if with_world:
            origin |= {"world": world_texts(simulation.world), "results": simulation.results.packed().decode()}
            origin |= {"start": simulation.start_texts()} if simulation.world.is_episodic else {}
        if simulation.has_learners:  # A recovery runs them again.
            origin["frozen"] = simulation.frozen
        journal.add({"recording": FORMAT, **self._moment(), **origin})
        self._teams.clear()

    def end(self, journal: Journal) -> None:
        self._add([journal], {"do": "end"})

    @contextmanager
    def new_trial(self, seed: int) -> Iterator[None]:
        """Only a world of many trials has its start in its recording. Any other begins a new chain."""
        if self.simulation.world.is_episodic:
            self.note(Trial(seed))
            yield
        else:
            (journal,) = self.journals
            self.end(journal)
            yield
            self.open(journal)

    def note(self, intervention: Intervention) -> None:
        """The first journal is the one that must not lose it."""
        entry = {**self._moment(), "do": KEYWORDS[type(intervention)], **asdict(intervention)}
        for journal in self.journals:
            if intervention.can_be_refused and journal is self.journals[0]:
                journal.commit(entry)
            else:
                journal.add(entry)

    def note_tick(self, decisions: Decisions, given: Sequence[Action] = ()) -> None:
        """`given` are the actions of people, which are queued before the controllers'."""
        self._add(self.journals, {"do": "tick", "commands": [*map(plain_action, given), *self._commands(decisions)]})

    def _commands(self, decisions: Decisions) -> Iterator[dict[str, object]]:
        teams: dict[ControllerBinding, object] = {}
        for seat, decision in decisions:
            first = seat.elements[0].id
            if isinstance(seat, TeamBinding):
                teams[seat] = waits = seat.team.waits() if isinstance(seat.team, TeamWithWaits) else []
                new_waits = {} if waits == self._teams.get(seat, []) else {"waits": waits}
                members = {} if seat in self._teams else {"members": [element.id for element in seat.elements]}
                orders = {"held": True} if decision is HOLD else {"orders": np.asarray(decision).tolist()}
                yield {"team": first, **members, **orders, **new_waits}
            elif isinstance(decision, Action):
                yield plain_action(decision)
            elif isinstance(decision, Refusal):
                yield {"element": first, "refused": str(decision)}
            elif decision is HOLD:
                yield {"element": first, "held": True}
        self._teams = teams

    def flush(self) -> None:
        for journal in self.journals:
            journal.flush()
