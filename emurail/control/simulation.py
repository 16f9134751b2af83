"""A world under its controllers."""

import copy
import operator
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, SupportsIndex

from emurail.control import plugins
from emurail.control.plugins import Choice
from emurail.control.seating import EVERY, Hired, seat_controllers
from emurail.control.seats import Seat
from emurail.control.states import restore_states, state_files
from emurail.errors import ControllerError, EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.folders import write_save
from emurail.language.forms import LARGEST_SEED
from emurail.language.saving import world_texts

Decisions = list[tuple[Seat, object]]
Trace = Callable[[int, str], None]


def load(
    world: str | os.PathLike[str],
    seed: int | None = None,
    *,
    controller: Choice | Mapping[str, Choice] | None = None,
    settings: Mapping[str, object] | None = None,
    trace: Trace | None = None,
) -> "Simulation":
    """Load a world or a save, by its path or its bundled name.

    `controller` replaces those that the world names. It is a registered name, `FILE.py:Class`, a class or an object;
    or a dict of these by element, in which "*" stands for the rest. `settings` are as for `--set`.
    `trace` is called with a tick and a line of text.
    """
    choices = controller if isinstance(controller, Mapping) else {} if controller is None else {EVERY: controller}
    return Simulation(Blueprint.read(world, settings), seed, choices, trace)


def _checked_seed(seed: object) -> int:
    if isinstance(seed, SupportsIndex) and 0 <= operator.index(seed) <= LARGEST_SEED:
        return operator.index(seed)
    raise EmurailError(f"a seed is a whole number from 0 up, with at most 30 digits, not {seed!r}")


class Simulation:
    def __init__(
        self,
        blueprint: Blueprint,
        seed: int | None = None,
        choices: Mapping[str, Choice] | None = None,
        trace: Trace | None = None,
    ) -> None:
        self.blueprint = blueprint
        self._choices = dict(choices or {})
        self._trace = trace
        self._hired: Hired = {}
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Begin a new trial from the files, with the same controller objects."""
        self._build(None if seed is None else _checked_seed(seed))
        for seat in self.seats:
            seat.call(seat.controller.reset)
        restore_states(self.blueprint, self.seats)

    def _build(self, seed: int | None) -> None:
        self.world = world = self.blueprint.build(seed, plugins.registered())
        self.seats = seat_controllers(world, self._choices, self._hired)
        self._finished = False
        if trace := self._trace:
            world.trace = lambda line: trace(world.tick, line)
        for seat in self.seats:
            seat.controller.trace = world.trace
        world.begin()

    @property
    def tick(self) -> int:
        return self.world.tick

    @property
    def ended(self) -> str | None:
        """Why the run is over; None while it goes on."""
        return self.world.ending()

    def step(self) -> None:
        """Run one tick. Once the run is over, this does nothing."""
        if not self.world.ending():
            self.act(self.think())
            if self.world.ending():
                self.finish()

    def think(self, on_fault: Callable[[str, ControllerError], None] | None = None) -> Decisions:
        """The first half of a tick, in which no part changes.

        With `on_fault`, which is given a controller's name and its fault, its elements are held and the tick goes on.
        """
        decisions: Decisions = []
        for seat in self.seats:
            try:
                decisions.append((seat, seat.think()))
            except ControllerError as fault:
                if on_fault is None:
                    raise
                on_fault(seat.name, fault)
                decisions.append((seat, fault))
        return decisions

    def act(self, decisions: Decisions) -> None:
        for seat, decision in decisions:
            if isinstance(decision, ControllerError):
                seat.hold()
            else:
                seat.act(decision)
        self.world.act()

    def finish(self) -> None:
        """Tell the controllers that the trial is over. `step` does so by itself when the run ends."""
        if not self._finished:
            self._finished = True
            for seat in self.seats:
                seat.controller.percept = seat.percept()
                seat.call(seat.controller.done)

    def release_visitors(self) -> None:
        """Hand back what visitors operate. In a world that comes from a save, nobody is at their keyboards."""
        for person in list(self.world.operators.values()):
            if person.visitor:
                self.world.release(person)

    def part(self, reference: str | int) -> Any:
        """A part, by its label, `zone.label` or identifier."""
        return self.world.parts.find(reference)

    def metrics(self) -> dict[str, float]:
        return self.world.metrics()

    def digest(self) -> str:
        return self.world.digest()

    def files(self, on_fault: Callable[[ControllerError], None] | None = None) -> dict[str, bytes]:
        """What a save would hold, by path. With `on_fault`, a controller's state that cannot be saved is left out."""
        texts = world_texts(self.world)
        return {path: text.encode() for path, text in texts.items()} | state_files(self.seats, on_fault)

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_save(Path(folder), self.files())

    def copy(self) -> "Simulation":
        """An independent twin, controllers included. It keeps no trace, and `reset` takes it back to this tick."""
        twin = copy.copy(self)
        twin.blueprint, twin._trace = Blueprint.from_texts(world_texts(self.world)), None
        twin._hired = copy.deepcopy(self._hired)
        twin._choices = {
            str(element.id): twin._hired[seat.name, seat.elements[0].id]
            for seat in self.seats
            for element in seat.elements
        }
        twin._build(None)
        twin._finished = self._finished
        return twin
