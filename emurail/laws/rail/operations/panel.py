"""What a team controller sees of a railway, and how its answer reaches the trains."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from emurail.laws.arrays import Integers, Records, read_only
from emurail.laws.rail.kernel.records import NOWHERE, REVERSE, Move
from emurail.laws.rail.kernel.routes import shortest_moves
from emurail.laws.rail.model.grid import GridLayout
from emurail.laws.rail.model.railway import NextJourney, Railway, Train
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.operations.orders import Orders
from emurail.world import chance
from emurail.world.actions import UnknownCommand

SHOWN = [
    *("unit", "top_speed", "acceleration", "braking", "departure", "start", "first_leg", "last_leg", "leg"),
    *("place", "state", "speed", "progress", "broken_until", "held_until", "slowness", "entered", "waited"),
    *("score", "reward"),
]


@dataclass(frozen=True, eq=False)
class Panel:
    """The percept of a team of trains. The arrays are read-only views that follow the world; copy what you keep."""

    trains: Records  # By handle.
    mine: NDArray[np.bool_]  # By handle: the trains that obey this controller now.
    labels: tuple[str, ...]  # By handle.
    legs: Records
    calls: Records
    places: Records
    distances: Integers  # [goal, place]
    resources: Records
    reopening: Integers  # By resource: the tick at which one that is closed opens again, or NEVER.
    waits_for: Integers  # By handle, and writable: the train for which each is held, or NOWHERE. `why` tells of it.
    _railway: Railway
    _steering: Orders

    def __len__(self) -> int:
        return len(self.trains)

    def __deepcopy__(self, memo: object) -> "Panel":
        """A view is not copied. A controller that is copied gets its own world's panel at its next tick."""
        return self

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Nor is it pickled: it comes back as None."""
        return type(None), ()

    @property
    def tick(self) -> int:
        """The last tick that has passed."""
        return self._railway.world.tick

    @property
    def limit(self) -> int | None:
        return self._railway.world.last_tick

    @property
    def track(self) -> GridLayout:
        return self._railway.track

    @property
    def settings(self) -> RailSettings:
        return self._railway.settings

    @property
    def random(self) -> Random:
        """A new generator, seeded by the world's seed, this team and the tick."""
        first = self._railway.fleet[int(self.mine.argmax())]
        return chance.generator(self._railway.world.seed, "team", first.id, self.tick)

    def shortest_moves(self) -> Integers:
        """Each train's next move on a shortest route to its target."""
        return shortest_moves(
            self._railway.trains, self._railway.legs, self._railway.track.network.places, self._railway.distances
        )

    def halts(self) -> dict[int, tuple[int, int]]:
        """For each train that is ordered to stand on the line: the place, and how many cells it has still to go."""
        return self._steering.halts()

    def orders(self) -> dict[int, str]:
        """Each train's order, such as "route Mill", by handle."""
        return {train.handle: str(order) for train, order in self._railway.orders.items()}

    def ordered_way(self, handle: int) -> list[int]:
        """The places by which a train under an order will go to its target, from where it is or starts."""
        return self._steering.way_to_target(self._railway.fleet[handle])

    def next_journey(self, handle: int, arrival: int, place: int) -> NextJourney:
        """Under repetition, what a train will do after it has arrived at a place at a tick."""
        return self._railway.next_journey(self._railway.fleet[handle], arrival, place)

    def place_name(self, place: int) -> str:
        return self._railway.place_name(place)


class TrainTeam:
    def __init__(self, railway: Railway, steering: Orders, members: Sequence[Train]) -> None:
        self._railway = railway
        self._members = np.zeros(len(railway.fleet), bool)
        self._members[[train.handle for train in members]] = True
        self._mine = self._members.copy()
        self._taken = False
        self._last_code = Move.STOP.value if railway.settings.reversing is None else REVERSE
        self._moves = railway.trains["move"]
        self._panel = Panel(
            read_only(railway.trains[SHOWN]),
            read_only(self._mine),
            tuple(railway.world.parts.reference(train) for train in railway.fleet),
            read_only(railway.legs),
            read_only(railway.calls),
            read_only(railway.network.places),
            read_only(railway.distances),
            read_only(railway.resources[["holder", "closed", "slowness"]]),
            read_only(railway.reopening),
            railway.waits_for,
            railway,
            steering,
        )

    def percept(self) -> Panel:
        self._note_drivers()
        return self._panel

    def _note_drivers(self) -> None:
        taken = self._railway.taken()
        if taken or self._taken:
            self._taken = bool(taken)
            self._mine[:] = self._members
            self._mine[taken] = False

    def read(self, answer: object) -> Integers | None:
        if answer is None:
            return None
        moves = np.asarray(answer, dtype=None if isinstance(answer, np.ndarray) else object)
        if moves.shape != self._mine.shape:
            raise UnknownCommand(
                f"expected a code for each of the {len(self._mine)} trains, got {reprlib.repr(answer)}"
            )
        # Read without a sign, a code below 0 is a very large one.
        if moves.dtype.kind in "iu" and moves.view(moves.dtype.str.replace("i", "u")).max() <= self._last_code:
            return moves
        for label, code, mine in zip(self._panel.labels, moves.tolist(), self._mine, strict=True):
            if mine and not is_move(code, self._last_code):
                codes = f"A train's codes are 0 to {self._last_code}."
                raise UnknownCommand(f"unknown command {reprlib.repr(code)} for {label}. {codes}")
        return np.where(self._mine, moves, 0).astype(np.int8)

    def obey(self, orders: Any) -> None:
        if orders is not None:
            self._note_drivers()
            np.copyto(self._moves, orders, casting="unsafe", where=self._mine)

    def waits(self) -> list[list[int]]:
        waits_for = self._railway.waits_for
        handles = np.flatnonzero(self._members & (waits_for != NOWHERE))
        pairs: list[list[int]] = np.stack([handles, waits_for[handles]], axis=1).tolist()
        return pairs

    def set_waits(self, waits: Sequence[Sequence[int]]) -> None:
        self._railway.waits_for[self._members] = NOWHERE
        for handle, other in waits:
            self._railway.waits_for[handle] = other

    def hold(self) -> None:
        self.obey([Move.STOP if train.is_on_map else Move.NOTHING for train in self._railway.fleet])


def is_move(code: object, last: int = Move.STOP) -> TypeGuard[int]:
    return isinstance(code, int | np.integer) and not isinstance(code, bool) and 0 <= int(code) <= last
