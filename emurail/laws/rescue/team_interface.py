"""The interface to team controllers of rescuers: the `Briefing` that they observe, and how their actions apply."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NoReturn

import numpy as np

from emurail.laws.arrays import Flags, Floats, read_only
from emurail.laws.rescue import action_parsing
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import PUSHES
from emurail.laws.rescue.parts import NO_PUSH, Push, Rescuer
from emurail.world import chance
from emurail.world.actions import UnknownCommand


@dataclass(frozen=True, eq=False)
class Briefing:
    """What a team controller of rescuers observes at one tick.

    The controller answers with one action for each rescuer, or with None for no pushes. An action is an index into
    `PUSHES`, or an `(x, y)` pair from -1 to 1 where actions are continuous. Actions for rescuers that are not `mine`
    are ignored. `len(briefing)` is the number of rescuers.

    The arrays are read-only, and have an entry for every rescuer in the world, in this team or not.

    - `observations`: `[rescuer, feature]`, the same vectors that a batch environment gives.
    - `feature_names`: the name of each column of `observations`, such as `vx` or `victim[0].dx`.
    - `is_continuous`: whether the world takes continuous actions as well as the five discrete ones.
    - `mine`: whether each rescuer obeys this controller now. It does not while a person guides it.
    - `labels`: the name by which files and commands refer to each rescuer.
    - `scores`: the sum of each rescuer's rewards so far.
    - `tick`: the last tick that has passed.
    - `limit`: the last tick of the run, or None if it has no limit.
    """

    observations: Floats
    feature_names: tuple[str, ...]
    is_continuous: bool
    mine: Flags
    labels: tuple[str, ...]
    scores: Floats
    tick: int
    limit: int | None
    _rng_key: tuple[int, int]  # The world's seed, and the identifier of the team's first member.

    def __len__(self) -> int:
        return len(self.mine)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a briefing of rescuers has no {name}. Is this a controller of trains?")

    @property
    def random(self) -> Random:
        """A random generator, seeded by the world's seed, this team and the tick, so that runs repeat.

        Each access makes a new generator in the same state. Keep it in a variable to draw several numbers.
        """
        return chance.generator(self._rng_key[0], "team", self._rng_key[1], self.tick)


class RescueTeam:
    """Connects one team controller to its rescuers: supplies its `Briefing`, and checks and applies its answers."""

    def __init__(self, arena: Arena, members: Sequence[Rescuer]) -> None:
        self._arena, self._members = arena, members
        self._labels = tuple(map(arena.world.parts.reference, arena.rescuers))

    def _controlled(self) -> list[Rescuer]:
        return [rescuer for rescuer in self._members if rescuer not in self._arena.world.drivers]

    def percept(self) -> Briefing:
        arena, world = self._arena, self._arena.world
        mine = np.zeros(len(arena.rescuers), bool)
        mine[[rescuer.index for rescuer in self._controlled()]] = True
        return Briefing(
            arena.observations(),
            arena.feature_names,
            arena.settings.is_continuous,
            read_only(mine),
            self._labels,
            read_only(arena.arrays.rescuers["score"][0].copy()),
            world.tick,
            world.last_tick,
            (world.seed, self._members[0].id),
        )

    def read(self, answer: object) -> list[Push]:
        """Convert a controller's answer to a push for each rescuer. Raises `UnknownCommand` if it is invalid.

        Entries for rescuers that the controller does not command are ignored.
        """
        orders = [NO_PUSH] * len(self._labels)
        if answer is None:
            return orders
        rows = answer.tolist() if isinstance(answer, np.ndarray) else answer
        wanted = f"a code from 0 to {len(PUSHES) - 1}"
        if self._arena.settings.is_continuous:
            wanted += " or two numbers"
        if not isinstance(rows, list | tuple) or len(rows) != len(orders):
            raise UnknownCommand(f"expected {wanted} for each of {len(orders)} rescuers, got {reprlib.repr(answer)}")
        for index in (rescuer.index for rescuer in self._controlled()):
            if (push := action_parsing.answered(self._arena, rows[index])) is None:
                raise UnknownCommand(f"expected {wanted} for {self._labels[index]}, got {reprlib.repr(rows[index])}")
            orders[index] = push
        return orders

    def obey(self, orders: Any) -> None:
        self._arena.pushes |= {rescuer: orders[rescuer.index] for rescuer in self._controlled()}

    def hold(self) -> None:
        self.obey(self.read(None))
