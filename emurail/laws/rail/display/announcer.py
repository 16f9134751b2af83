"""Turning a tick's events into messages for cabs, stations and dispatchers, and into lines for the trace."""

from functools import cached_property, partial
from typing import NamedTuple

from emurail.laws.arrays import NEVER
from emurail.laws.rail.display import line_text, long_train_text, routed_text, status_text
from emurail.laws.rail.display.passenger_announcer import PassengerAnnouncer
from emurail.laws.rail.kernel.deadlocks import ALARM
from emurail.laws.rail.kernel.records import Order, TrainEvent, TrainState
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import DispatcherSeat, Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedTrain
from emurail.laws.rail.operations.hold_ups import HoldUps, just_cleared_by
from emurail.laws.rail.operations.lookahead import Lookahead, has_called, is_at_stop, look_ahead
from emurail.laws.rail.operations.wait_graph import Deadlock, WaitGraph, alarming_deadlocks
from emurail.laws.text import listed, sentence
from emurail.world.perception import SELF, SIGHT

REMINDER = 5  # How many cells ahead a wrongly set switch or a stop is called out again.
CLOSE = 8  # How near a train that is not oncoming must be to be worth a word.


Ring = frozenset[tuple[int, int]]  # The handle of each train in a deadlock, and the tick at which it last moved.


class TickEvent(NamedTuple):
    """Something that a tick did to a train."""

    kind: int  # A `TrainEvent`.
    train: Train
    place: int
    value: int = 0


def _ring_of(deadlock: Deadlock) -> Ring:
    return frozenset((train.handle, train["entered"]) for train in deadlock.ring)


def _has_brakes_on(train: Train) -> bool:
    return train["order"] in (Order.NONE, Order.STOP)


def _switch_lines(train: Train, now: Lookahead) -> list[str]:
    return [status_text.switch_ahead(train, now.switch, now.leg)] if now.switch else []


class Announcer:
    """Describes what trains do to those who can perceive it."""

    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        self.world = railway.world
        self._announced: set[Ring] | None = None  # The deadlocks that stood after the last tick.
        self._hold_ups = HoldUps()

    @cached_property
    def _passengers(self) -> PassengerAnnouncer | None:
        return PassengerAnnouncer(self.railway, self.railway.passengers) if self.railway.passengers else None

    def tell_cab(self, train: Train, text: str) -> None:
        for element in (train, *train.contents):
            self.world.perceptions.tell(element, text, SELF)

    def tell_all(self, train: Train, text: str) -> None:
        """Publish news of a train, and add it to the trace. `text` follows the train's name."""
        if self.world.on_news:
            self.world.publish(sentence(f"{train.title} {text}."))
        self.trace(train, text)

    def trace(self, train: Train, text: str) -> None:
        if self.world.trace:
            self.world.trace(f"{self.world.parts.reference(train)} {text}")

    def lookaheads(self) -> dict[Train, tuple[Lookahead, int]]:
        """Record the line ahead and the state of each train that has a listener, before the trains move."""
        if self._announced is None:  # Those in a save were announced before it was made.
            self._announced = {_ring_of(each) for each in WaitGraph(self.railway).deadlocks if each.age > ALARM}
        trains = filter(None, map(self.railway.train_of, self.world.perceptions.inboxes))
        before = {train: (look_ahead(train), train["state"]) for train in trains if not train.has_arrived}
        if self._passengers:
            self._passengers.note_loads(before)
        return before

    def announce(self, before: dict[Train, tuple[Lookahead, int]], events: list[TickEvent]) -> None:
        """Tell cabs, stations and the trace what a tick did, and sound the alarm for new deadlocks."""
        for train, (ahead, state) in before.items():
            for line in self._cab_lines(train, ahead, state):
                self.tell_cab(train, line)
            for line in self._passengers.cab_lines(train) if self._passengers else ():
                self.tell_cab(train, line)
        if self._passengers:
            self._passengers.warn_of_connections()
        for train in self._hold_ups.take_stopped():
            self.tell_cab(train, status_text.why(train))
        watched = any(isinstance(element.held_by, Station) for element in self.world.perceptions.inboxes)
        if watched or self.world.trace or self.world.on_news or SIGHT in self.world.perceptions.reflexes:
            for event in events:
                self._report(event)
        standing = {_ring_of(deadlock): deadlock for deadlock in alarming_deadlocks(self.railway)}
        for ring, deadlock in standing.items():
            if ring not in (self._announced or ()):
                self._sound_alarm(deadlock)
        self._announced = set(standing)

    def tell_dispatcher(self, seat: DispatcherSeat | None, text: str) -> None:
        if holder := self.railway.holder_of(seat):
            self.world.perceptions.tell(holder, text, SELF)

    def _sound_alarm(self, deadlock: Deadlock) -> None:
        text = status_text.alarm(deadlock)
        self.world.publish(text)
        if self.world.trace:
            self.world.trace(text)
        for train in deadlock.ring:
            self.tell_cab(train, text)
        for seat in self.railway.seats:
            self.tell_dispatcher(seat, text)

    def _report(self, event: TickEvent) -> None:
        railway, train, at = self.railway, event.train, partial(self.railway.place_name, event.place)
        if event.kind == TrainEvent.DEPARTED:
            event = event._replace(place=train["start"])  # On described lines it is beyond the platform by now.
            self._show(event, f"leaves {railway.place_name(event.place)} for {railway.leg_name(train['last_leg'])}")
        elif event.kind == TrainEvent.ARRIVED:
            self._show(
                event, f"arrives at {status_text.arrival(train)}", f"arrives from {railway.place_name(train['start'])}"
            )
        elif event.kind == TrainEvent.CALLED:
            self._show(event, f"calls at {at()}, on its way to {railway.leg_name(train['last_leg'])}")
        elif event.kind == TrainEvent.FORMED and isinstance(train, LineTrain) and train.formed_by:
            self.trace(
                train,
                f"is formed by {train.formed_by.title}, and may leave at {self.world.when(train['held_until'] - 1)}",
            )
        elif self.world.trace and not has_called(train):
            if event.kind == TrainEvent.BLOCKED:
                self.trace(train, f"is blocked {railway.where(event.place)} by {self._blocker(train, titled=False)}")
            elif event.kind == TrainEvent.NO_WAY:
                self.trace(train, f"halts at {at()}: its move leads off the track")

    def _show(self, event: TickEvent, text: str, at_station: str = "") -> None:
        """Tell onlookers and the trace, and those at the event's station, perhaps in other words."""
        self.tell_all(event.train, text)
        seen = sentence(f"{event.train.title} {at_station or text}.")
        self.world.perceptions.emit(self.railway.station_at(event.place), SIGHT, seen)

    def _blocker(self, train: Train, titled: bool) -> str:
        wanted = train["next_place"]
        other = self.railway.holder(wanted) or just_cleared_by(train)
        if other is train and train.body:
            other = WaitGraph(self.railway).barrier(train, wanted)
        if self.railway.is_closed(train["next_place"]):
            return "closed track"
        if other is None:
            opponent = (
                WaitGraph(self.railway).opponent(train, train["next_place"])
                if self.railway.settings.interlock
                else None
            )
            if opponent and self.railway.is_described:
                return opponent.title if titled else self.world.parts.reference(opponent)
            return "the interlock" if opponent else "another train"
        if other is train and train.body:
            return "your own train" if titled else "its own body"
        return long_train_text.part_at(other, wanted, other.title if titled else self.world.parts.reference(other))

    def _cab_lines(self, train: Train, before: Lookahead, state_before: int) -> list[str]:
        if train.has_arrived:
            return [f"You have arrived at {status_text.arrival(train)}.", *self._missed_stops(train)]
        if isinstance(train, RoutedTrain):
            return routed_text.own_train_lines(train)
        now = look_ahead(train)
        if self._is_held_as_before(train):
            lines = []
        elif isinstance(train, LineTrain):
            blocker = self._blocker(train, titled=True) if train["event"] == TrainEvent.BLOCKED else ""
            lines = line_text.own_train_lines(train, blocker)
        else:
            lines = self._own_train_lines(train, before, now, state_before)
        seen, last_seen = (now.obstacle, before.obstacle) if train.is_on_map else (None, None)
        if train["event"] == TrainEvent.DEPARTED:
            last_seen = None
        if seen and (seen.oncoming or seen.cells <= CLOSE) and train["event"] != TrainEvent.BLOCKED:
            known = last_seen and last_seen.train is seen.train and last_seen.oncoming == seen.oncoming
            if not known or (last_seen and last_seen.cells > CLOSE >= seen.cells):
                lines.append(status_text.train_ahead(seen))
        elif (
            not seen
            and last_seen
            and now.closure is None
            and not (self.railway.is_described and train["state"] == TrainState.MOVING)
            and (last_seen.oncoming or train["state"] != TrainState.MOVING)
        ):
            lines.append("The line ahead is clear.")
        if now.closure is not None and now.closure != before.closure:
            lines.append(f"Ahead, {status_text.closure(self.railway, now.closure)}.")
        if train.deadline == self.world.tick and not self.railway.is_described:
            lines.append(f"The deadline for {self.railway.leg_name(train['last_leg'])} has passed.")
        return lines

    def _is_held_as_before(self, train: Train) -> bool:
        """Whether a person's train has been blocked again by the moving train that they know to be ahead."""
        driver = self.railway.driver(train)
        if not (driver and driver.visitor and train["event"] == TrainEvent.BLOCKED) or has_called(train):
            return False
        return not self._hold_ups.is_news(train)

    def _own_train_lines(self, train: Train, before: Lookahead, now: Lookahead, state_before: int) -> list[str]:
        """The cab's messages about what its own train did in this tick."""
        railway = self.railway
        at = railway.place_name(train.viewpoint) if train["event"] not in (TrainEvent.NONE, TrainEvent.ADVANCED) else ""
        switch = _switch_lines(train, now) if at else []
        match train["event"]:
            case TrainEvent.DEPARTED:
                return [f"You pull out of {at}.", *switch]
            case TrainEvent.ADVANCED:
                return self._new_cell_lines(train, before, now)
            case TrainEvent.BLOCKED:
                return [f"Held at {at}: {self._blocker(train, titled=True)} is in the way."]
            case TrainEvent.NO_WAY:
                return [status_text.why(train)]
            case TrainEvent.HALTED if has_called(train) and is_at_stop(train):
                if (free_at := self._free_at(train)) > self.world.tick:
                    return [f"You call at {at}. Wait until {self.world.when(free_at)}.", *switch]
                return [f"You call at {at}. You may go on.{self._hint_to_go(train)}", *switch]
            case TrainEvent.HALTED:
                return [f"You stand at {at}.", *(switch if now.switch and now.switch.cells == 0 else [])]
        return self._cue_to_go(train, state_before)

    def _free_at(self, train: Train) -> int:
        """The tick after which a train may move: its dwell, reversal or turnaround is over, and it is not early."""
        booked = int(self.railway.legs[train["leg"]]["departure"]) if is_at_stop(train) else 0
        return max(booked, train["held_until"]) - 1

    def _hint_to_go(self, train: Train) -> str:
        return " Type forward." if self.railway.driver(train) and _has_brakes_on(train) else ""

    def _cue_to_go(self, train: Train, state_before: int) -> list[str]:
        """The message for a standing train that has become free to go in this tick, if it has."""
        wait = self._free_at(train) - self.world.tick
        if train["state"] == TrainState.READY_TO_DEPART and _has_brakes_on(train):
            is_due = wait == 0 or (wait < 0 and state_before == TrainState.WAITING)
            return [f"{sentence(train.title)} may depart now.{self._hint_to_go(train)}"] if is_due else []
        if train.is_on_map and wait == 0 and not train["broken_until"] and (is_at_stop(train) or _has_brakes_on(train)):
            return [f"It is time to go on.{self._hint_to_go(train)}"]
        return []

    def _new_cell_lines(self, train: Train, before: Lookahead, now: Lookahead) -> list[str]:
        """What to say as a train comes into a new cell."""
        railway, lines = self.railway, []
        if before.changes_ends:
            lines.append(f"You change ends, and head {train.heading} from {railway.place_name(now.place)}.")
        zone = railway.track.zone(train.cell_index)
        if zone != railway.track.zone(railway.network.cell_of(before.place)):
            lines.append(f"You cross into {self.world.parts.zones[zone].title}.")
        if now.leg != before.leg and not railway.is_served(before.leg):
            lines.append(f"You have missed the stop at {railway.leg_name(before.leg)}.")
        if now.distance is None and before.distance is not None:
            lines.append(f"No way leads from here to {railway.leg_name(now.leg)}. Type withdraw to start again.")
        elif now.leg != before.leg or now.distance == REMINDER:
            runs_through = now.leg < train["last_leg"] and train["order"] == Order.FORWARD
            hint = " Type approach to halt there." if runs_through else ""
            lines.append(status_text.leg_ahead(train, now.leg) + hint)
        elif is_at_stop(train) and before.distance and train["order"] != Order.STOP:
            lines.append(f"You are at the platform of {railway.leg_name(now.leg)}: stop here.")
        if now.switch and not (train["order"] == Order.STOP and now.switch.cells == 0):
            is_new = before.switch is None or before.switch.cells == 0
            if is_new or (now.switch.cells == REMINDER and now.switch.set_to != now.switch.best):
                lines += _switch_lines(train, now)
        return lines

    def _missed_stops(self, train: Train) -> list[str]:
        missed = [self.railway.leg_name(leg) for leg in train.unserved_stops]
        return [f"You did not call at {listed(missed)}."] if missed else []

    def breakdown(self, train: Train, duration: int) -> None:
        if not train.has_arrived and (self.world.trace or self.world.on_news or self.world.perceptions.inboxes):
            where, repair = self.railway.where(train.viewpoint), self.world.when(train["broken_until"])
            self.tell_all(train, f"breaks down {where} for {self.world.span(duration)}")
            self.tell_cab(train, f"{sentence(train.title)} has broken down! It will be repaired at {repair}.")

    def repair(self, train: Train) -> None:
        if not train.has_arrived:
            self.tell_all(train, "is repaired")
            # A breakdown can hide a halt, and with it the word to go on.
            is_due = max(train["departure"], self._free_at(train)) <= self.world.tick and not train["awaits_train"]
            waits = is_due and self.railway.driver(train) and _has_brakes_on(train)
            hint = " Type forward to go on." if waits else ""
            self.tell_cab(train, f"{sentence(train.title)} is repaired.{hint}")

    def warn_of_hauling(self, train: Train, tick: int, is_held: bool) -> None:
        """Tell a cab by which tick its train must move. `is_held` says that something ahead excuses it for now."""
        stood, when = f"Warning: the train has stood for {self.world.span(train['waited'])}.", self.world.when(tick)
        if is_held:
            text = f"From {when} on, it is hauled off if it stands at a clear line. Type forward, and it will go then."
        else:
            advice = self._hint_to_go(train) or " Type why to learn what holds it."
            text = f"Unless it moves by {when}, it will be hauled off the line.{advice}"
        self.tell_cab(train, f"{stood} {text}")

    def new_trip(self, train: Train) -> None:
        if self.world.trace or self.world.perceptions.inboxes:
            railway = self.railway
            deadline = train.deadline
            journey = f"from {railway.place_name(train['start'])} to {railway.leg_name(train['last_leg'])}"
            times = f"departing at {self.world.when(train['departure'])}"
            times += "" if deadline == NEVER else f", deadline {self.world.timestamp(deadline)}"
            self.trace(train, f"runs next {journey}, {times}")
            self.tell_cab(train, f"Next journey: {journey}, {times}.")
