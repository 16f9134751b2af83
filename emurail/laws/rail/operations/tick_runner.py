"""The running railway: the kernel's tick, breakdowns and repairs, and what trains do after a journey."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from emurail.laws.format1 import OldRule
from emurail.laws.jit import specialized
from emurail.laws.rail.display import status_text
from emurail.laws.rail.display.announcer import Announcer, TickEvent
from emurail.laws.rail.kernel.array_bundles import Railways, Workspace
from emurail.laws.rail.kernel.faults import (
    break_train,
    can_be_delayed,
    can_break_at_random,
    draw_breakdowns,
    repair_train,
)
from emurail.laws.rail.kernel.records import NOWHERE, Order, TrainEvent, TrainState
from emurail.laws.rail.kernel.reversing import Reversal, try_to_reverse
from emurail.laws.rail.kernel.tick import apply_orders, tick_railway
from emurail.laws.rail.kernel.works import apply_works
from emurail.laws.rail.model.arrays import without_repeated_calls
from emurail.laws.rail.model.batch import breakdown_key, workspace_for
from emurail.laws.rail.model.line_railway import LineRailway, LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations import punctuality
from emurail.laws.rail.operations.break_and_repair_commands import LONGEST_BREAK, postponed_repair_notice
from emurail.laws.rail.operations.lookahead import has_called, is_at_stop, look_ahead, stands_as_ordered, way_ahead
from emurail.laws.rail.operations.metrics import cancellation_reward
from emurail.laws.rail.operations.orders import Orders
from emurail.laws.rail.operations.passenger_waits import excused_until
from emurail.laws.rail.operations.wait_graph import WaitGraph
from emurail.laws.text import sentence
from emurail.world.actions import Action, Refusal
from emurail.world.parts import Element

HAPPENINGS = {
    "departure": ["station"],
    "call": ["station"],
    "arrival": ["station", "late"],
    "breakdown": ["ticks"],
    "repair": [],
}
DRAWN_AHEAD = 100  # Random breakdowns are queued for this many ticks at a time.
PATROL = 5  # Ticks between two searches for a train that has stood too long.
WARNINGS = 30, 10  # Ticks before a train is hauled off at which its driver is warned.
NOTICE = 30  # Ticks before its first departure at which a new day's timetable is set up.
LOGGED = frozenset({TrainEvent.DEPARTED, TrainEvent.CALLED, TrainEvent.LEFT})


def _is_in_a_ring(train: Train, waiting: WaitGraph) -> bool:
    return any(train in each.ring for each in waiting.deadlocks)


class TickRunner:
    """Runs a railway under the world's scheduler: it calls the kernel each tick, and applies the queued actions."""

    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        self.world = railway.world
        self.announcer = Announcer(railway)
        self.orders = Orders(railway, self.announcer)
        self._workspace = workspace_for(railway.as_batch(), keeps_events=True)._replace(requests=railway.requests)
        self._turns_round = railway.settings.repeat and not railway.is_described  # Those repeat a whole day at once.
        self._ids = np.array([train.id for train in railway.fleet], np.int64)
        self._warned: dict[Train, tuple[Element, int, int]] = {}  # The driver, the tick of the halt, and the warning.

    def begin(self) -> None:
        """Queue the recurring actions, and any repairs and turnarounds that are missing from the queue."""
        self.world.schedule(Action("move-trains"))
        if self.railway.settings.breakdowns.rate or self.railway.settings.departure_delays.rate:
            self.draw(Action("draw-breakdowns"))
        if self.railway.settings.repeat:
            self.world.schedule(Action("patrol"), PATROL - self.world.tick % PATROL)
        if len(self.railway.works):
            apply_works(self.railway.works, self.railway.resources, self.railway.restrictions, self.world.tick)
        # A world edited by hand, or newly set to repeat, may lack the actions that its trains wait for.
        queued = {(each.action.verb, each.action.on, each.due) for each in self.world.queue()}
        turning = {on for verb, on, _ in queued if verb == "turn-round"}
        for train in self.railway.fleet:
            if train["broken_until"] and ("repair", train.id, train["broken_until"]) not in queued:
                self.world.schedule(Action("repair", on=train.id), train["broken_until"] - self.world.tick)
            if train.has_arrived and self._turns_round and train.id not in turning:
                self.world.schedule(Action("turn-round", on=train.id))

    def move(self, action: Action) -> None:
        """The recurring action that runs the kernel's tick."""
        self.world.schedule(action)
        self.move_trains()

    def intended_moves(self) -> list[int]:
        """What each train is to do in this tick, by its own move or by its orders."""
        self.orders.give_default_orders()
        apply_orders(self.railway.as_batch(), 0, self._workspace)
        moves: list[int] = self.railway.trains["move"].tolist()
        return moves

    def move_trains(self) -> None:
        """Run the kernel's tick, and pass its events on to dispatchers, results, onlookers and reactions."""
        world = self.world
        self.orders.give_default_orders()
        has_listeners = bool(world.perceptions.inboxes or world.trace or world.on_news or world.perceptions.reflexes)
        before = self.announcer.lookaheads() if has_listeners else {}
        events = self._run_kernel()
        for event in events:
            kind, train, _, value = event
            if kind in LOGGED:
                punctuality.note_times(self.railway, event)
            elif kind == TrainEvent.ARRIVED:
                self._finish_journey(train)
            elif kind == TrainEvent.REVERSAL:
                try:
                    self._report_reversal(train, value)
                except Refusal as refusal:
                    world.refuse(train, refusal)
            self.orders.report(kind, train)
        for driven, driver in world.drivers.items():
            if isinstance(driven, Train):
                self._credit(driver, driven)
        if has_listeners:
            self.announcer.announce(before, events)
            self.orders.report_stopped_queues()
            self._warn_drivers()
        if self.railway.is_described:
            self._move_drivers_on(events)
        if self.railway.settings.margin is not None:
            punctuality.note_losses(self.railway)
        if world.reactions:
            self._tell_reactions(events)

    @cached_property
    def _tick_railway(self) -> Callable[[Railways, int, Workspace], int]:
        return specialized(tick_railway, self.railway.as_batch(), 0, self._workspace)

    def _run_kernel(self) -> list[TickEvent]:
        if self.railway.passengers:
            self.railway.passengers.prepare()
        tick_kernel = self._tick_railway  # Fetched first, because its first use sets the batch's clock too.
        railways = self.railway.as_batch(self.world.tick - 1)  # The scheduler has begun this tick already.
        if self.world.recorded_format == 1:
            railways = self._with_old_rules(railways)
        count = tick_kernel(railways, 0, self._workspace)
        if not count:
            return []
        fleet, records = self.railway.fleet, self._workspace.events[:count].tolist()
        events = [TickEvent(kind, fleet[handle], place, value) for kind, handle, place, value in records]
        if OldRule.CALL_AT_EVERY_HALT.holds_in(self.world):
            kept = (event for event in events if event.kind != TrainEvent.CALLED)
            return [each._replace(kind=TrainEvent.CALLED) if has_called(each.train) else each for each in kept]
        return events

    def _with_old_rules(self, railways: Railways) -> Railways:
        """Apply the rules that a recording in format 1 was made under."""
        rules = railways.rules.copy()
        rules["orders_skip_stops"] = OldRule.ORDERS_SKIP_STOPS.holds_in(self.world)
        rules["brakes_too_soon"] = OldRule.BRAKING_TOO_SOON.holds_in(self.world)
        is_merged = OldRule.ONE_HALT_FOR_ALL_CALLS.holds_in(self.world)
        return railways._replace(
            rules=rules, legs=without_repeated_calls(railways.legs) if is_merged else railways.legs
        )

    def _credit(self, driver: Element, train: Train, hauled_off: bool = False) -> None:
        """Add this tick's events to a driver's results."""
        event = TrainEvent.NONE if hauled_off else train["event"]
        arrives = event == TrainEvent.ARRIVED
        self.world.credit(
            driver,
            ticks_driven=not hauled_off and (train.is_on_map or arrives),
            cells=train["entered"] == self.world.tick and event not in (TrainEvent.NONE, TrainEvent.DEPARTED),
            departures=event == TrainEvent.DEPARTED,
            arrivals=arrives,
            on_time=arrives and not train.lateness,
            ticks_late=arrives and train.lateness,
            stops_missed=arrives and len(train.unserved_stops),
            hauled_off=hauled_off,
        )

    def _move_drivers_on(self, events: list[TickEvent]) -> None:
        """Keep drivers with their trains when those become other trips."""
        for kind, trip, _, _ in events:
            before = trip.formed_by if kind == TrainEvent.FORMED and isinstance(trip, LineTrain) else None
            if before and (driver := self.railway.driver(before)) and not self.railway.driver(trip):
                self.world.parts.move(driver, trip.inside)
                self.world.drivers[trip] = self.world.drivers.pop(before)
                trip.boarded_at, before.boarded_at, trip["order"] = before.boarded_at, None, Order.STOP
                self.railway.give_order(trip, None)
                self.world.parts.touch(before)
                self.announcer.tell_cab(trip, status_text.next_trip(trip))

    def _tell_reactions(self, events: list[TickEvent]) -> None:
        for kind, train, place, _ in events:
            if kind == TrainEvent.DEPARTED:
                self.world.happen("departure", train, station=self.railway.station_at(train["start"]))
            elif kind == TrainEvent.ARRIVED:
                self.world.happen("arrival", train, station=self.railway.station_at(place), late=train.lateness)
            elif kind == TrainEvent.CALLED:
                self.world.happen("call", train, station=self.railway.station_at(place))

    def _finish_journey(self, train: Train) -> None:
        self.railway.arrived += 1
        if self._turns_round:
            self.world.schedule(Action("turn-round", on=train.id))

    def draw(self, action: Action) -> None:
        """Queue the random breakdowns and delays of the next `DRAWN_AHEAD` ticks, and this action again after them."""
        durations = np.empty((2, DRAWN_AHEAD, len(self._ids)), np.int64)
        draw_breakdowns(breakdown_key(self.world.seed), self._ids, self.world.tick + 1, self.railway.rules, durations)
        for kind, row, handle in np.argwhere(durations).tolist():
            verb, train = ("random-breakdown", "departure-delay")[kind], self.railway.fleet[handle]
            self.world.schedule(Action(verb, on=train.id, duration=int(durations[kind, row, handle])), row + 1)
        self.world.schedule(action, DRAWN_AHEAD)

    def break_down(self, action: Action) -> None:
        train, duration = self.world.part(action.on, Train), action.duration or 1
        if action.verb == "random-breakdown" and not can_break_at_random(
            self.railway.trains, train.handle, self.railway.rules
        ):
            return
        if break_train(self.railway.trains, train.handle, self.world.tick, duration):
            self.world.schedule(Action("repair", on=train.id), duration)
            self.announcer.breakdown(train, duration)
            if not train.has_arrived:
                self.world.happen("breakdown", train, ticks=duration)

    def delay_departure(self, action: Action) -> None:
        railway = self.railway
        if can_be_delayed(railway.trains, self.world.part(action.on, Train).handle, railway.legs, railway.calls):
            self.break_down(action)

    def repair(self, action: Action) -> None:
        train = self.world.part(action.on, Train)
        due = train["broken_until"]
        if due > self.world.tick:  # Repaired early: the repair that was to come must not mend a later breakdown.
            self.world.scheduler.cancel(lambda other: other == action, due)
        if due:
            repair_train(self.railway.trains, train.handle)
            self.announcer.repair(train)
            if not train.has_arrived:
                self.world.happen("repair", train)

    def postpone_repair(self, action: Action, due: int) -> str:
        """Postpone a repair that an operator has cancelled. Returns the message for the operator."""
        train = self.world.part(action.on, Train)
        if train["broken_until"] != due:
            return ""
        train["broken_until"] = self.world.tick + LONGEST_BREAK
        self.world.schedule(action, LONGEST_BREAK)
        self.world.parts.touch(train)
        return postponed_repair_notice(train)

    def requeue_turn_round(self, action: Action, due: int) -> str:
        """Queue a cancelled turnaround again. Returns the message for the operator."""
        self.world.schedule(action, due - self.world.tick)
        return "The timetable repeats, so it is queued again."

    def turn_round(self, action: Action) -> None:
        """Start an arrived train's next trip, in a world with `REPEAT`."""
        train = self.world.part(action.on, Train)
        if train.has_arrived and self._turns_round:
            self._start_next_trip(train, train["entered"], train["place"])

    def _start_next_trip(self, train: Train, arrival: int, place: int) -> None:
        journey = self.railway.next_journey(train, arrival, place)
        self._assign([train], journey.trip_index, journey.shift)
        train["held_until"] = journey.held_until if journey.held_until > self.world.tick else 0
        self.announcer.new_trip(train)

    def withdraw(self, train: Train, reason: str, pause: int = 0) -> None:
        """Take a train off the line. It takes its next slot if it has a period, or else starts again after `pause`."""
        if driver := self.railway.driver(train):
            self._credit(driver, train, hauled_off=True)
        self.announcer.tell_all(train, f"is hauled off the line {reason}")
        self.announcer.tell_cab(train, f"The train is hauled off the line {reason}.")
        if not driver:
            self.announcer.tell_dispatcher(train.seat, sentence(f"{train.title} is hauled off the line {reason}."))
        if self.railway.is_described:
            self._cancel(train)
            return
        if self.railway.settings.repeat and not OldRule.WAITING_TRAINS_HAULED_OFF.holds_in(self.world):
            self._charge_cancellation(train)
        if self.railway.settings.repeat and train.service.period:
            self._start_next_trip(train, self.world.tick, NOWHERE)
            return
        restart = self.world.tick + pause - train.service.trips[train.trip_index].departure
        self._assign([train], train.trip_index, max(restart, 0) if self.railway.settings.repeat else train.shift)
        self.announcer.new_trip(train)

    def _cancel(self, trip: Train) -> None:
        """End a trip where it is. One that it was to form gets another train."""
        penalty = cancellation_reward(trip)
        self.railway.take_off(trip)
        trip["entered"], trip["order"] = self.world.tick, Order.NONE
        trip["speed"] = trip["progress"] = trip["refusals"] = 0
        trip.score += penalty

    def _start_next_day(self, railway: LineRailway) -> None:
        """Shortly before a day's first departure, set the timetable up again. A train still running joins later."""
        shift = railway.shift_of_day(self.world.tick + NOTICE)
        if shift > railway.shift_of_day(self.world.tick + NOTICE - PATROL):
            self.world.publish("A new day's timetable begins.")
        if shift and (trips := railway.finished_trips(shift)):
            self._assign(trips, 0, shift)

    def _assign(self, trains: Sequence[Train], trip_index: int, shift: int) -> None:
        """Send some trains to the start of a trip, and let the passengers know."""
        for train in trains:
            self.railway.assign(train, trip_index, shift)
        if self.railway.passengers:
            self.railway.passengers.begin_journeys(trains)

    def _charge_cancellation(self, train: Train) -> None:
        self.railway.assign(train, train.trip_index, train.shift)
        penalty = cancellation_reward(train)
        train.record["reward"] += penalty
        train.score += penalty

    def reverse(self, train: Train) -> None:
        """Turn a train round now, or raise `Refusal`."""
        outcome = try_to_reverse(self.railway.as_view(), train.handle, self.world.tick)
        if outcome == Reversal.POSSIBLE and train["has_left"]:
            punctuality.note_times(self.railway, TickEvent(TrainEvent.LEFT, train, train["place"], 0))
        self._report_reversal(train, outcome)

    def _report_reversal(self, train: Train, outcome: int) -> None:
        """Announce a reversal, or raise `Refusal` with the reason why it was not possible."""
        name = sentence(train.title)
        if outcome == Reversal.FORBIDDEN:
            raise Refusal("Trains cannot reverse in this world.")
        if outcome == Reversal.NOT_FREE:
            raise Refusal(f"{name} can reverse only when it stands on the line, and is sound and free to go.")
        if outcome == Reversal.NO_WAY_BACK and train.body:
            tail = self.railway.where(train.body[-1])
            raise Refusal(f"{name} cannot change ends, as no track leads back from its tail {tail}.")
        if outcome == Reversal.NO_WAY_BACK:
            raise Refusal(f"{name} has only one way to go from here.")
        self.announcer.tell_all(train, f"reverses at {self.railway.place_name(train['place'])}")
        way = f"to head {train.heading}"
        if train.body:
            way += f" from its other end, {self.railway.where(train['place'])}"
        self.orders.tell(train, f"{name} reverses, {way}. It can go at {self.world.when(train['held_until'])}.")

    def _has_reason_to_stand(self, train: Train, waiting: WaitGraph) -> bool:
        """Whether it calls, dwells, stands as ordered, or waits for passengers, a repair or another train."""
        railway = self.railway
        if stands_as_ordered(train) or self._waits_for_the_line(train, waiting):
            return True
        excused = excused_until(train)
        if excused and self.world.tick < excused + railway.settings.patience and not _is_in_a_ring(train, waiting):
            return True
        if railway.is_described:
            is_idle = not train.control or railway.driver(train)
            is_free_to_go = train["held_until"] + railway.settings.patience <= self.world.tick
            return not (_is_in_a_ring(train, waiting) or (is_idle and is_free_to_go))
        is_calling = (
            is_at_stop(train) and self.world.tick < railway.legs[train["leg"]]["departure"] + railway.settings.patience
        )
        return bool(is_calling or train["held_until"] > self.world.tick)

    def _waits_for_the_line(self, train: Train, waiting: WaitGraph) -> bool:
        """Whether it waits for a repair of the track, or for a train that will move on."""
        railway = self.railway
        if railway.is_described:
            return train.wanted is not None and not _is_in_a_ring(train, waiting)
        if look_ahead(train).closure in railway.failures:
            return True
        if OldRule.WAITING_TRAINS_HAULED_OFF.holds_in(self.world) or _is_in_a_ring(train, waiting):
            return False
        if waiting.awaited_by(waiting.queue_from(train)[-1]) is train:  # They could reverse, but have not.
            return False
        ahead = way_ahead(train) if train.wanted is None else [train.wanted]
        return bool(waiting.awaited_by(train)) or any(railway.network.cell_of(p) in railway.failures for p in ahead)

    def _hauling_tick(self, train: Train) -> int:
        """The first tick at which a patrol would withdraw a train that stands on at a clear line."""
        railway, now = self.railway, self.world.tick
        since = max(now - train["waited"], excused_until(train))
        if railway.is_described:
            since = max(since, train["held_until"])
        elif is_at_stop(train):
            since = max(since, int(railway.legs[train["leg"]]["departure"]))
        due = max(now, since + railway.settings.patience, train["held_until"])
        return due + -due % PATROL

    def _warn_drivers(self) -> None:
        """Warn each person whose train will soon be hauled off, once for each of `WARNINGS`."""
        if not self.railway.settings.repeat:
            return
        waiting = WaitGraph(self.railway)
        for train, driver in self.world.drivers.items():
            if isinstance(train, Train) and driver.visitor and train["state"] == TrainState.STOPPED:
                self._warn(train, driver, waiting)

    def _warn(self, train: Train, driver: Element, waiting: WaitGraph) -> None:
        due = self._hauling_tick(train)
        left = due - self.world.tick
        notices = [notice for notice in WARNINGS if left <= min(notice, self.railway.settings.patience // 2)]
        if not notices or stands_as_ordered(train):
            return
        warning = driver, train["entered"], min(notices)
        if self._warned.get(train) == warning:
            return
        is_held = self._waits_for_the_line(train, waiting)
        if is_held and (train.wanted is not None or train in self.railway.orders):  # It will go on by itself.
            return
        self._warned[train] = warning
        self.announcer.warn_of_hauling(train, due, is_held)

    def patrol(self, action: Action) -> None:
        """Withdraw the train that has stood longest without a reason, if that is at least the world's `PATIENCE`.

        On described lines, also begin the next day when that is due.
        """
        railway, patience = self.railway, self.railway.settings.patience
        waited = np.where(railway.trains["state"] == TrainState.STOPPED.value, railway.trains["waited"], 0)
        waiting = WaitGraph(railway)
        for handle in sorted(np.flatnonzero(waited >= patience).tolist(), key=lambda handle: -waited[handle]):
            train = railway.fleet[handle]
            if not self._has_reason_to_stand(train, waiting):
                self.withdraw(train, f"after standing for {self.world.span(waited[handle])}", pause=patience)
                break
        if isinstance(railway, LineRailway):
            self._start_next_day(railway)
        self.world.schedule(action, PATROL)
