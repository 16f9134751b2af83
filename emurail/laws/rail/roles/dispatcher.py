"""The role of a dispatcher, who is asked only when there is something to decide."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from emurail.laws.rail.display import status_text, train_tables
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.parts import ALL, VERBS, DispatcherSeat, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import DECISIONS, has_connections
from emurail.laws.rail.operations.metrics import fleet_score
from emurail.laws.rail.operations.orders import Orders
from emurail.laws.rail.roles import briefings
from emurail.laws.rail.roles.conflict_watch import ConflictWatch
from emurail.laws.rail.roles.forecast import horizon
from emurail.laws.rail.roles.held_trains import HeldTrains, is_held
from emurail.laws.rail.roles.incidents import Incidents
from emurail.laws.rail.roles.shared import PASSENGER_VERBS
from emurail.laws.text import counted, some, table
from emurail.world.actions import Action
from emurail.world.parts import Element
from emurail.world.roles import Role

DISPATCHER = "dispatcher"  # The name of a player who has all the trains.
FIRST_COME = "greedy"  # The controller under which each train goes on as soon as it can.
QUESTIONS = ("orders", "trains", "status", "why", "timetable", "delays", "alarm", "failures", "map")
MOST_ROWS, MOST_DUE, MOST_ARRIVALS = 16, 4, 6


def only_seat(railway: Railway) -> DispatcherSeat:
    """The seat that has all the trains. If there is none, one is made in place of the others."""
    world = railway.world
    if whole := next((seat for seat in railway.seats if len(seat.trains) == len(railway.fleet)), None):
        return whole
    for old in railway.seats:
        world.remove(old)
    seat = DispatcherSeat(world.parts.new_id(world.parts.void, DispatcherSeat), DISPATCHER, "the dispatcher's desk")
    seat.trains, seat.services = railway.fleet, [ALL] if railway.is_described else []
    for train in railway.fleet:
        train.seat = seat
    railway.seats = [world.parts.add(seat)]
    return seat


class DispatcherRole(Role):
    """Holding a seat. Orders take no time, so that several can be given before `wait`."""

    is_paced = True

    def __init__(self, orders: Orders, seat: DispatcherSeat, actor: Element) -> None:
        super().__init__(orders.railway.world, seat, actor)
        self._railway = railway = orders.railway
        self._seat, self._handles = seat, np.array([train.handle for train in seat.trains], np.int64)
        self._has_controller = any(train.control != FIRST_COME for train in seat.trains)
        # Without a controller to go back to, `auto` only withdraws a decision on a connection.
        has_auto = self._has_controller or (railway.is_described and has_connections(railway))
        self.verbs = [
            *(verb for verb in VERBS if verb != "auto" or has_auto),
            *(["reverse"] if railway.settings.reversing is not None else []),
            *PASSENGER_VERBS,
            *QUESTIONS,
        ]
        self._conflicts = ConflictWatch(orders, self._is_theirs)
        self._held, self._incidents = HeldTrains(railway, self._conflicts), Incidents(railway, seat.trains)
        self._journeys = railway.columns["journeys"][self._handles].copy()  # As of the last turn.
        for train in seat.trains:
            self._held.note_order(train)

    def _is_theirs(self, train: Train) -> bool:
        """Whether a train does only what this dispatcher orders."""
        railway = self._railway
        is_ordered = train in railway.orders or train.control == FIRST_COME
        return train.seat is self._seat and is_ordered and not railway.driver(train)

    def default_controllers(self) -> Mapping[Element, str]:
        return dict.fromkeys(self._seat.trains, FIRST_COME)

    def team_members(self) -> Sequence[Element]:
        return self._seat.trains

    def opening_commands(self) -> Sequence[str]:
        is_any_free = any(not self._railway.driver(train) for train in self._seat.trains)
        # On a drawn map, the trains of a seat that is held would otherwise leave their controller.
        return [f"auto {ALL}"] if self._has_controller and is_any_free and not self._railway.is_described else []

    def briefing(self) -> list[str]:
        railway, trains = self._railway, self._seat.trains
        whose = f"all {counted(len(trains), railway.fleet[0].noun)}" if railway.fleet else "no trains"
        if len(trains) < len(railway.fleet):
            whose = f"{some(self._seat.names(), briefings.MOST_NAMED)}. The other trains are not yours"
        if self._has_controller:
            running = "A train obeys its controller until you give it an order, and again after auto."
        else:
            running = "Without an order, a train goes by its shortest way as soon as it can: first come, first served."
        if railway.settings.fleet_score:
            score = "You score 1000 for each train that arrives on time, 10 for each that arrives at all,"
            score += " and 1 more for each of your own that is on time."
        else:
            score = briefings.penalties(railway, trains)
        return [
            f"You are the dispatcher of {whose}. Bring the trains to their targets on time, and without a deadlock.",
            f"{running} Orders take no time and stay in force; write {ALL} for every train. Then type wait.",
            score,
            *briefings.track(railway),
        ]

    def is_immediate(self, action: Action) -> bool:
        return action.verb in (*VERBS, *DECISIONS)

    def note_action(self, action: Action) -> None:
        subject = self.world.parts.get(action.on) if action.on else None
        for train in [subject] if isinstance(subject, Train) else self._seat.trains:
            self._conflicts.reconsider(train)
            self._held.note_order(train)

    def reasons(self) -> list[str]:
        reasons, has_changed = self._incidents.faults()
        if has_changed:
            self._conflicts.forget_forecast()
        reasons += [*self._incidents.deadlocks(), *self._incidents.connections()]
        if not self._has_controller or self._railway.orders:
            reasons += [*self._conflicts.warnings(), *self._held.reasons()]
        return reasons

    def news(self, events: Sequence[tuple[int, str]]) -> list[str]:
        """The arrivals, the latest trains first. The rest of what they heard is out of date, or is in the view."""
        journeys = self._railway.columns["journeys"][self._handles]
        arrived = [self._railway.fleet[handle] for handle in self._handles[journeys != self._journeys].tolist()]
        self._journeys = journeys
        if not arrived:
            return []
        late = sorted((each for each in arrived if each.has_arrived and each.lateness), key=lambda each: -each.lateness)
        delays = [f"{self.world.parts.reference(train)} by {self.world.span(train.lateness)}" for train in late]
        outcome = f". Late: {some(delays, MOST_ARRIVALS)}" if late else ", on time"
        return [f"Since your last turn, {counted(len(arrived), 'train')} arrived{outcome}."]

    def view(self, known: Collection[str] = ()) -> list[str]:
        """A table of the trains that are on the line or held, those in trouble first, and of the next few to leave."""
        railway, world = self._railway, self.world
        late, soon = train_tables.shown_delays(railway), world.tick + horizon(railway) // 2
        is_done = railway.columns["state"][self._handles] == TrainState.DONE.value
        unfinished = sorted(
            (railway.fleet[each] for each in self._handles[~is_done].tolist()), key=lambda t: t["departure"]
        )
        active = [train for train in unfinished if train.is_on_map or is_held(railway, train) or train["broken_until"]]
        active.sort(
            key=lambda train: not (train["broken_until"] or is_held(railway, train) or train.wanted is not None)
        )
        known = set(active)
        due = [train for train in unfinished if train not in known and train["departure"] <= soon][:MOST_DUE]
        shown = [*active[: MOST_ROWS - len(due)], *due]

        def row(train: Train) -> list[str]:
            order, delay = railway.orders.get(train), late[train.handle]
            weight = railway.legs["weight"].item(train["last_leg"])
            repair = f" until {world.when(train['broken_until'])}" if train["broken_until"] else ""
            return [
                world.parts.reference(train),
                railway.leg_name(train["last_leg"]),
                "" if weight == 1 else f"{weight:g}",
                "" if not delay else f"{delay} min" if world.clock else str(delay),
                str(order) if order and (order.verb != "run" or self._has_controller) else "",
                status_text.whereabouts(train) + repair,
            ]

        count = f"Arrived: {len(self._handles) - len(unfinished)} of {len(self._handles)}."
        more = f" {len(active) + len(due) - len(shown)} more are under way: type orders." * (
            len(shown) < len(active) + len(due)
        )
        rows = table([["Train", "To", "Priority", "Late", "Order", "Now"], *map(row, shown)]) if shown else []
        return [*rows, count + more]

    def score(self) -> float:
        railway = self._railway
        if railway.settings.fleet_score:
            return self.element.score + fleet_score(railway.trains, self._handles.tolist())
        return self.element.score + float(railway.columns["score"][self._handles].sum())

    def outcome(self) -> list[str]:
        trains = self._seat.trains
        arrived, on_time = sum(train.journeys > 0 for train in trains), sum(train.on_time > 0 for train in trains)
        alarms = [status_text.alarm(each) for each in self._incidents.present_deadlocks()[:MOST_ARRIVALS]]
        return [
            f"Arrived: {arrived} of {len(trains)}, {on_time} of them on time.",
            *(alarms or ["There is no deadlock."]),
        ]
