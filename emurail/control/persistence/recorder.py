"""Recording each tick and intervention in journals, before it is carried out.

Every entry has the world's tick and digest at that moment, so it verifies the outcome of the entry before.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Protocol

import numpy as np

from emurail.control.controller_bindings import HOLD, ControllerBinding, Decisions, TeamBinding
from emurail.control.interventions import KEYWORDS, Intervention, Trial, plain_action
from emurail.control.persistence.journal import Journal, is_recording
from emurail.control.runtime import Runtime
from emurail.errors import EmurailError
from emurail.language.serializer import world_texts
from emurail.language.world_fields import FORMAT
from emurail.world.actions import Action, Refusal
from emurail.world.laws import TeamWithPlans


class HasRuntime(Protocol):
    """What a `Recorder` needs of a `Simulation`."""

    runtime: Runtime


def check_recording_file(path: Path) -> None:
    """Raise `EmurailError` if the path exists and is neither an empty file nor a recording."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_recording(path))):
        raise EmurailError(f"{path} exists, and is no recording. Choose another file.")


class Recorder:
    """Adds a simulation's ticks and interventions to its `journals`. The journals' owner decides when to flush them."""

    def __init__(self, simulation: HasRuntime) -> None:
        self._runtime = simulation.runtime
        self.journals: list[Journal] = []
        # The teams whose members have been written out, each with its last waits.
        self._teams: dict[ControllerBinding, object] = {}

    def _tick_and_digest(self) -> dict[str, object]:
        world = self._runtime.world
        return {"tick": world.tick, "digest": world.digest()}

    def _add(self, journals: Iterable[Journal], fields: Mapping[str, object]) -> None:
        entry = {**self._tick_and_digest(), **fields}
        for journal in journals:
            journal.add(entry)

    def open(self, journal: Journal, save: str | None = None, with_world: bool = True) -> None:
        """Begin a chain, with the world as it is now, or the name of a save that has it, or both."""
        runtime = self._runtime
        origin: dict[str, object] = {"save": save} if save else {}
        if with_world:
            origin |= {"world": world_texts(runtime.world), "results": runtime.results.packed().decode()}
            if runtime.world.is_episodic:
                origin["start"] = runtime.start_texts()
        if runtime.pool.learners:  # A recovery runs them again.
            origin["frozen"] = runtime.pool.frozen
        journal.add({"recording": FORMAT, **self._tick_and_digest(), **origin})
        self._teams.clear()

    def end(self, journal: Journal) -> None:
        self._add([journal], {"do": "end"})

    @contextmanager
    def new_trial(self, seed: int) -> Iterator[None]:
        """Record a reset that happens within a `with` block.

        An episodic world has its start in the recording, so one entry is enough. Any other world begins a new chain.
        """
        if self._runtime.world.is_episodic:
            self.note(Trial(seed))
            yield
        else:
            (journal,) = self.journals
            self.end(journal)
            yield
            self.open(journal)

    def note(self, intervention: Intervention) -> None:
        """Record an intervention. One that can be refused is written to the first journal at once, or this raises."""
        entry = {**self._tick_and_digest(), "do": KEYWORDS[type(intervention)], **asdict(intervention)}
        for journal in self.journals:
            if intervention.can_be_refused and journal is self.journals[0]:
                journal.commit(entry)
            else:
                journal.add(entry)

    def note_tick(self, decisions: Decisions, given: Sequence[Action] = ()) -> None:
        """Record a tick's decisions. `given` are people's actions, which are queued before the controllers'."""
        self._add(self.journals, {"do": "tick", "commands": [*map(plain_action, given), *self._commands(decisions)]})

    def _commands(self, decisions: Decisions) -> Iterator[dict[str, object]]:
        teams: dict[ControllerBinding, object] = {}
        for binding, decision in decisions:
            first = binding.elements[0].id
            if isinstance(binding, TeamBinding):
                team = binding.team
                waits, plans = (team.waits(), team.new_plans()) if isinstance(team, TeamWithPlans) else ([], [])
                teams[binding] = waits
                new_waits = {} if waits == self._teams.get(binding, []) else {"waits": waits}
                members = {} if binding in self._teams else {"members": [element.id for element in binding.elements]}
                orders = {"held": True} if decision is HOLD else {"orders": np.asarray(decision).tolist()}
                yield {"team": first, **members, **orders, **new_waits, **({"plans": plans} if plans else {})}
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
