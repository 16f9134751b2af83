"""The interface to team controllers of trains: the `Panel` that they observe, and how their actions are applied."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emurail.errors import EmurailError
from emurail.laws.arrays import Integers, Records, as_unsigned, read_only
from emurail.laws.rail.kernel.passenger_records import FORECAST, RISK
from emurail.laws.rail.kernel.records import FIRST_EXIT, NOWHERE, REVERSE, Move
from emurail.laws.rail.kernel.routes import shortest_moves
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.offered_plans import PLANNED
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import NextJourney, Railway
from emurail.laws.rail.model.routed_layout import RoutedLayout
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.operations.automatic_run_forecast import automatic_run
from emurail.laws.rail.operations.orders import Orders, way_under_order
from emurail.world import chance
from emurail.world.actions import UnknownCommand

SHOWN = [
    *("unit", "top_speed", "acceleration", "braking", "departure", "start", "first_leg", "last_leg", "leg"),
    *("place", "state", "speed", "progress", "broken_until", "held_until", "slowness", "entered", "waited"),
    *("score", "reward", "awaits_train"),
]


@dataclass(frozen=True, eq=False)
class Panel:
    """What a team controller observes of a railway: every train, the track and the timetable.

    The controller answers with one action for each train, in order of handle, or with None to give no actions. An
    action is a `Move`, or `REVERSE` where the world allows it. Actions for trains that are not `mine` are ignored.
    `len(panel)` is the number of trains.

    The arrays are live views of the world, so copy any that you want to keep. All but `waits_for` are read-only.

    - `trains`: a record for each train, by handle. Its fields are listed below.
    - `mine`: by handle, whether the train obeys this controller now. It does not while a person drives it or a
      dispatcher's order is in force.
    - `labels`: by handle, the name by which files and commands refer to the train.
    - `legs`: a record for each leg of each journey, with its `deadline`, the earliest `departure` from its stop, the
      `dwell` time there, and its `goal`, which is a row of `distances`.
    - `calls`: `calls[leg.first_call:leg.end_call]` hold each `place` at which a leg can end, and whether the train has
      `served` the stop by halting there.
    - `places`: a record for each place. `left`, `forward` and `right` are the places that those moves lead to, or
      `NOWHERE`, and `back` is the place after reversing. It also gives its `cell`, the `resource` that a train there
      occupies, whether it is a `switch`, its interlock `section`, and `no_entry` where routes may not go.
    - `distances`: `[goal, place]`, the fewest moves from the place to the goal, or `UNREACHABLE`.
    - `resources`: by resource, the handle of its `holder` or `NOWHERE`, whether it is `closed`, and its `slowness`.
    - `reopening`: by resource, the tick at which a closed one opens again, or `NEVER` if that is not known.
    - `waits_for`: by handle, the train for which the controller is holding this one, or `NOWHERE`. The controller may
      write it. The `why` command, deadlock detection and `PATIENCE` then take the wait into account.
    - `works`: a record for each resource under planned works, with their `start` and `end`, both included. They have a
      speed `limit` or a `slowness`, or else they close it.
    - `bodies`: by handle, the `count` and the `places` that a long train covers behind its head, the nearest first. It
      is the `holder` of them all. Its length is its legs' `train_length`. The array is empty if no train has a length.

    These are empty unless the world has passengers or connections:

    - `stop_times`: a record for each call of each trip, its start and its target included. It has the `train`, the
      `leg` that ends there, the booked `arrival` and `departure`, the longest `wait` for a connection, and the index of
      its `station`.
    - `loads`: by handle, the passengers `aboard`, the `capacity`, and the stop time that the train is at or comes to
      next, as `stop`. `is_open` is set while it stands there. `start` and `target` are the ends of its journey.
    - `stations`: by index, the passengers who are `waiting` there, and its `transfer` time.

    On a railway that is described by lines, `is_described` is true and these differ:

    - Each train is one trip. `awaits_train` is set until the trip that `forms` it has arrived.
    - `FORWARD` goes on by the route that the signalling sets, and `FIRST_EXIT + n` by exit number n. The exits of a
      place are `exits[block.first_exit:block.end_exit]`, where `block` is `blocks[place]`.
    - `blocks` also gives each place's `length` in metres, its speed `limit`, its `headway`, whether it `is_platform`,
      and the `station` that it is at or leads to. `free_from` is the tick at which each resource is released.
    - `unit` is one metre, and `distances` are tenths of a second at the lines' speeds.
    - A leg ends at any platform of its `station`. Its `weight` is its trip's priority.

    On a routed railway, `is_routed` is true too. Its `blocks` give only the exits, and these differ:

    - A place is one operation of one train: see `places_of`. `operations[place]` has its `train`, which is `NOWHERE`
      for an unused number, its `duration`, the `earliest` and the `latest` time for its start, and its ranges in `uses`
      and `costs`. A train's `progress` is in ticks.
    - `uses` has each `resource` that an operation holds, with its `release` time. `costs` has each `threshold`, `rate`
      and `once`. `released_by` is the train that need not wait for a resource's `free_from`.
    - A train stays in its operation unless it gets `FORWARD` or an exit. After the actions, an answer may list the
      places of any operations that are to start in this tick, in their order.

    The fields of a train:

    - `state`: a `TrainState`.
    - `place`, `start`: where it is, which is `NOWHERE` until it departs; and where its journey begins.
    - `departure`: its earliest departure. It can be on the map in the tick after that.
    - `first_leg`, `leg`, `last_leg`: the first, the current and the last leg of its journey, as indices into `legs`.
    - `speed`, `top_speed`, `acceleration`, `braking`, `progress`: whole numbers, of which `unit` make one cell.
      `braking` is negative or 0, and `progress` is how far the train has come through its cell.
    - `broken_until`: the tick of its repair, or 0 if it is not broken down.
    - `held_until`: the tick before which it cannot move, because it is dwelling, reversing or turning round.
    - `slowness`: if above 1, the train moves in only one of every `slowness` ticks.
    - `entered`, `waited`: the tick at which it entered its cell, and the ticks for which it has been stopped there.
    - `reward`, `score`: its reward in the last tick, and the sum of its rewards so far.
    """

    trains: Records
    mine: NDArray[np.bool_]
    labels: tuple[str, ...]
    legs: Records
    calls: Records
    places: Records
    distances: Integers
    resources: Records
    reopening: Integers
    waits_for: Integers
    works: Records
    blocks: Records
    exits: Integers
    free_from: Integers
    released_by: Integers
    operations: Records
    uses: Records
    costs: Records
    bodies: Records
    stop_times: Records
    loads: Records
    stations: Records
    _railway: Railway
    _orders: Orders

    def __len__(self) -> int:
        return len(self.trains)

    def __deepcopy__(self, memo: object) -> "Panel":
        """Return the panel itself. A controller that is copied gets its own world's panel at its next tick."""
        return self

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """Pickle as None, so that pickling a controller does not pickle the world."""
        return type(None), ()

    @property
    def tick(self) -> int:
        """The last tick that has passed. The controller's answer takes effect in the next one."""
        return self._railway.world.tick

    @property
    def limit(self) -> int | None:
        """The last tick of the run, or None if it has no limit."""
        return self._railway.world.last_tick

    @property
    def is_described(self) -> bool:
        """Whether the railway is not drawn: it is described by stations and lines, or routed."""
        return self._railway.is_described

    @property
    def is_routed(self) -> bool:
        """Whether each train has a graph of operations of its own, as in DISPLIB."""
        return self._railway.settings.is_routed

    @property
    def track(self) -> GridLayout:
        """A drawn map. `track.squares` has each cell's row and column, and `track.grid()` each square's tile."""
        return self._railway.track

    @property
    def settings(self) -> RailSettings:
        """The railway's settings, such as `acceleration`, `dwell`, `reversing`, `interlock` and `repeat`."""
        return self._railway.settings

    @property
    def random(self) -> Random:
        """A random generator, seeded by the world's seed, this team and the tick, so that runs repeat.

        Each access makes a new generator in the same state. Keep it in a variable to draw several numbers.
        """
        first = self._railway.fleet[int(self.mine.argmax())]
        return chance.generator(self._railway.world.seed, "team", first.id, self.tick)

    def shortest_moves(self) -> Integers:
        """Return, by handle, each train's next `Move` on a shortest route to its target.

        The routes ignore stops, other trains and closed track. On described lines every move is `FORWARD`.
        """
        railway = self._railway
        if railway.is_described:
            return np.full(len(railway.trains), Move.FORWARD, np.int8)
        return shortest_moves(railway.trains, railway.legs, railway.network.places, railway.distances)

    def automatic_run(self) -> Records:
        """Return how described lines would run from now if every train always went `FORWARD` and nothing new broke.

        There is a record for each time that a `train` enters a `place`, in order of `tick`. Trains may deadlock in it.
        """
        return automatic_run(self._railway)

    def endangered_connections(self, until: int) -> Records:
        """Return the connections that will be missed unless a train waits, of the trains booked out by a tick.

        Each record has the handles of the `train` and its `feeder`, the `stop` time and its `station`, and how many
        `passengers` want to change. The train could leave at `departure`, they can have boarded by `ready`, and it may
        wait until `latest`. If it does not, they lose `lost` ticks in all. `feeder_stop` is the feeder's stop time,
        or `NOWHERE` once it has arrived. `decision` is what a dispatcher has decided, as a `Decision`.

        The times are the earliest possible, and take no account of other trains. To wait, hold the train.
        """
        passengers = self._railway.passengers
        return passengers.risks(until) if passengers else np.zeros(0, RISK)

    def passenger_forecast(self, until: int) -> Records:
        """Return what is expected at each stop time, of the passengers who will have set out by a tick.

        Each record has how many are `boarding` and `alighting`, and for how many of those the journey is `ending`. The
        others change to up to four `onward` stop times, padded with `NOWHERE`. If they miss one, they lose its `lost`
        ticks in all. A flow counts with its average.
        """
        passengers = self._railway.passengers
        return passengers.forecast(until) if passengers else np.zeros(0, FORECAST)

    def offer_plan(self, trains: ArrayLike, places: ArrayLike, ticks: ArrayLike) -> None:
        """Tell people where and when the controller means its trains to go. The page and `why` show that.

        Each argument has an item for each time that a train is to enter a place, beginning with the one that it is in.
        The offer replaces the last for all trains that are `mine`, so one that is left out has no route.
        """
        if not np.shape(trains) == np.shape(places) == np.shape(ticks) == (np.size(trains),):
            raise EmurailError("a plan is three lists of one length: the trains, the places and the ticks")
        plan = np.empty(np.size(trains), PLANNED)
        plan["train"], plan["place"], plan["tick"] = trains, places, ticks
        for name, count in (("train", len(self)), ("place", len(self.places))):
            if len(plan) and not 0 <= plan[name].min() <= plan[name].max() < count:
                raise EmurailError(f"the {name}s of a plan are numbers from 0 to {count - 1}")
        if self.is_routed and (self.operations["train"][plan["place"]] != plan["train"]).any():
            raise EmurailError("a plan gives a train a place that is none of its operations. See places_of.")
        is_sorted = (plan["train"][:-1] <= plan["train"][1:]).all()
        self._railway.plans.offer(self.mine, plan if is_sorted else plan[np.argsort(plan["train"], kind="stable")])

    def places_of(self, handle: int) -> list[int]:
        """Return the places of a train's operations on a routed railway, in the order in which they are written."""
        if not isinstance(layout := self._railway.layout, RoutedLayout):
            raise EmurailError("only the trains of a routed railway have operations")
        return list(layout.places_of[handle])

    def halts(self) -> dict[int, tuple[int, int]]:
        """Return where the trains under a `siding` order, or on the map under a `hold` order, will stand.

        The result maps each such train's handle to that place and the number of cells that it has still to go.
        """
        return self._orders.halts()

    def orders(self) -> dict[int, str]:
        """Return the dispatchers' orders that are in force, by handle, as text such as "route Mill"."""
        return {train.handle: str(order) for train, order in self._railway.orders.items()}

    def ordered_way(self, handle: int) -> list[int]:
        """Return the places through which a train will go to its target under its dispatcher's order.

        The list begins where the train is, or at its start. After a `siding`, it shows how the train would run on.
        """
        return way_under_order(self._railway.fleet[handle])

    def next_journey(self, handle: int, arrival: int, place: int) -> NextJourney:
        """Return the journey that a train will make next if it ends this one at `place` at the tick `arrival`.

        This is for worlds with `REPEAT`. The result has the journey's `start`, `departure`, `held_until` and `legs`.
        """
        return self._railway.next_journey(self._railway.fleet[handle], arrival, place)

    def place_name(self, place: int) -> str:
        """Return a place in words: the name of its station or its cell, or else its row and column."""
        return self._railway.place_name(place)

    def timestamp(self, tick: int) -> str:
        """Return a tick as people read it: as a time of day if the world has a clock."""
        return self._railway.world.timestamp(tick)

    def duration(self, ticks: int) -> str:
        """Return a number of ticks as people read it: as minutes and seconds if the world has a clock."""
        world = self._railway.world
        return world.span(ticks) if world.clock else str(ticks)


class TrainTeam:
    """Connects one team controller to its trains: supplies its `Panel`, and checks and applies its answers."""

    def __init__(self, railway: Railway, orders: Orders, members: Sequence[Train]) -> None:
        self._railway = railway
        self._members = np.zeros(len(railway.fleet), bool)
        self._members[[train.handle for train in members]] = True
        self._mine = self._members.copy()
        self._taken = False
        self._were_out = np.zeros(len(railway.fleet), bool)  # When `new_plans` was last called.
        self._last_code = Move.STOP.value if railway.settings.reversing is None else REVERSE
        if railway.is_described:
            self._last_code = FIRST_EXIT + railway.network.successors.shape[1] - 1
        self._codes = bytes(range(self._last_code + 1))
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
            read_only(railway.works),
            read_only(railway.network.blocks),
            read_only(railway.network.exits),
            read_only(railway.restrictions["free_from"]),
            read_only(railway.restrictions["released_by"]),
            read_only(railway.operations),
            read_only(railway.uses),
            read_only(railway.costs),
            read_only(railway.bodies),
            read_only(railway.passenger_arrays.stop_times),
            read_only(railway.passenger_arrays.loads),
            read_only(railway.passenger_arrays.stations[["waiting", "transfer"]]),
            railway,
            orders,
        )

    def percept(self) -> Panel:
        self._note_drivers()
        return self._panel

    def _note_drivers(self) -> None:
        """Update `mine`, leaving out the trains that a driver or a dispatcher has taken over."""
        taken = self._railway.taken()
        if taken or self._taken:
            self._taken = bool(taken)
            self._mine[:] = self._members
            self._mine[taken] = False

    def read(self, answer: object) -> Integers | None:
        """Convert a controller's answer to an array of action codes. Raises `UnknownCommand` if it is invalid."""
        if answer is None:
            return None
        moves = np.asarray(answer, dtype=None if isinstance(answer, np.ndarray) else object)
        if self._railway.settings.is_routed and moves.ndim == 1 and len(moves) > len(self._mine):
            return np.concatenate(
                [self._read_codes(moves[: len(self._mine)]), self._read_starts(moves[len(self._mine) :])]
            )
        if moves.shape != self._mine.shape:
            raise UnknownCommand(
                f"expected a code for each of the {len(self._mine)} trains, got {reprlib.repr(answer)}"
            )
        return self._read_codes(moves)

    def _read_starts(self, places: NDArray[Any]) -> Integers:
        owners = self._railway.operations["train"]
        for place in places.tolist():
            if not (is_move(place, len(owners) - 1) and owners.item(place) != NOWHERE):
                raise UnknownCommand(f"{reprlib.repr(place)} is not the place of an operation")
        return places.astype(np.int32)

    def _read_codes(self, moves: NDArray[Any]) -> Integers:
        if moves.dtype == np.int8 and not moves.tobytes().translate(None, self._codes):  # Far quicker than `max`.
            return moves
        if moves.dtype.kind in "iu" and as_unsigned(moves).max() <= self._last_code:
            return moves
        for label, code, mine in zip(self._panel.labels, moves.tolist(), self._mine, strict=True):
            if mine and not is_move(code, self._last_code):
                codes = f"A train's codes are 0 to {self._last_code}."
                raise UnknownCommand(f"unknown command {reprlib.repr(code)} for {label}. {codes}")
        return np.where(self._mine, moves, 0).astype(np.int8)

    def obey(self, orders: Any) -> None:
        if orders is not None:
            self._note_drivers()
            np.copyto(self._moves, orders[: len(self._moves)], casting="unsafe", where=self._mine)
            if len(orders) > len(self._moves):
                self._request(orders[len(self._moves) :])

    def _request(self, places: Integers) -> None:
        """Add those of some operations that belong to the team's trains to the kernel's requests."""
        requests = self._railway.requests
        own = places[self._mine[self._railway.operations["train"][places]]][: len(requests) - 1 - requests[0]]
        requests[1 + requests[0] :][: len(own)] = own
        requests[0] += len(own)

    def waits(self) -> list[list[int]]:
        """The team's entries in `waits_for`, as `[handle, awaited handle]` pairs."""
        waits_for = self._railway.waits_for
        handles = np.flatnonzero(self._members & (waits_for != NOWHERE))
        pairs: list[list[int]] = np.stack([handles, waits_for[handles]], axis=1).tolist()
        return pairs

    def set_waits(self, waits: Sequence[Sequence[int]]) -> None:
        self._railway.waits_for[self._members] = NOWHERE
        for handle, other in waits:
            self._railway.waits_for[handle] = other

    def new_plans(self) -> list[list[Any]]:
        """The plans of the trains that have set out since the last call, as `[handle, places, ticks]`."""
        are_out = self._members & self._railway.are_on_map()
        handles, self._were_out = np.flatnonzero(are_out & ~self._were_out).tolist(), are_out
        plans = ((handle, self._railway.plan_of(self._railway.fleet[handle])) for handle in handles)
        return [[handle, plan["place"].tolist(), plan["tick"].tolist()] for handle, plan in plans if plan is not None]

    def set_plans(self, plans: Sequence[Sequence[Any]]) -> None:
        for handle, places, ticks in plans:
            plan = np.zeros(len(places), PLANNED)
            plan["train"], plan["place"], plan["tick"] = handle, places, ticks
            if ((plan["place"] < 0) | (plan["place"] >= len(self._railway.network.places))).any():
                raise EmurailError("a plan has a place that the railway does not have")
            self._railway.plans.recorded[self._railway.fleet[handle].handle] = plan

    def hold(self) -> None:
        self.obey(np.where(self._railway.trains["held"] == NOWHERE, Move.NOTHING.value, Move.STOP.value))


def is_move(code: object, last: int = Move.STOP) -> TypeGuard[int]:
    return isinstance(code, int | np.integer) and not isinstance(code, bool) and 0 <= int(code) <= last
