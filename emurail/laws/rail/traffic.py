"""The running railway: the kernel's tick, breakdowns and repairs, and what trains do after a journey."""

import numpy as np

from emurail.laws.format1 import OldRule
from emurail.laws.prose import sentence
from emurail.laws.rail.announcer import Announcer
from emurail.laws.rail.deadlocks import Waiting
from emurail.laws.rail.kernel.breakdowns import break_train, draw_breakdowns, repair_train
from emurail.laws.rail.kernel.claims import note_refusals
from emurail.laws.rail.kernel.movement import move_trains, ordered_move
from emurail.laws.rail.kernel.records import NOWHERE, News, TrainState
from emurail.laws.rail.kernel.reversing import can_reverse, is_free_to_reverse, reverse_train
from emurail.laws.rail.metrics import cancellation_reward
from emurail.laws.rail.outlook import has_called, is_at_stop, look_ahead, stands_as_ordered, way_ahead
from emurail.laws.rail.parts import Train
from emurail.laws.rail.powers import LONGEST_BREAK, put_off
from emurail.laws.rail.railway import Railway
from emurail.laws.rail.steering import Steering
from emurail.laws.rail.stock import lists_for, without_repeated_calls
from emurail.world import chance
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


def luck_of(seed: int) -> int:
    """What the draws of breakdowns are keyed by, besides the train and the tick."""
    return chance.key(seed, "breakdown", 0)


class Traffic:
    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        self.world = railway.world
        self.announcer = Announcer(railway)
        self.steering = Steering(railway, self.announcer)
        self._lists = lists_for(len(railway.fleet))
        self._ids = np.array([train.id for train in railway.fleet], np.int64)

    def begin(self) -> None:
        self.world.schedule(Action("move-trains"))
        if self.railway.settings.breakdowns.rate:
            self.draw(Action("draw-breakdowns"))
        if self.railway.settings.repeat:
            self.world.schedule(Action("patrol"), PATROL - self.world.tick % PATROL)
        # A world edited by hand, or newly set to repeat, may lack the actions that its trains wait for.
        queued = {(each.action.verb, each.action.on, each.due) for each in self.world.queue()}
        turning = {on for verb, on, _ in queued if verb == "turn-round"}
        for train in self.railway.fleet:
            if train["broken_until"] and ("repair", train.id, train["broken_until"]) not in queued:
                self.world.schedule(Action("repair", on=train.id), train["broken_until"] - self.world.tick)
            if train.has_arrived and self.railway.settings.repeat and train.id not in turning:
                self.world.schedule(Action("turn-round", on=train.id))

    def move(self, action: Action) -> None:
        self.world.schedule(action)
        self.steering.steer()
        self.move_trains()

    def intended_moves(self) -> list[int]:
        """What each train is to do in this tick, by its own move or by its orders."""
        self.steering.steer()
        trains, places = self.railway.trains, self.railway.track.places
        moves: list[int] = trains["move"].tolist()
        for handle in np.flatnonzero(trains["order"]).tolist():
            moves[handle] = moves[handle] or ordered_move(trains[handle], places[self.railway.fleet[handle].viewpoint])
        return moves

    def move_trains(self) -> None:
        railway, world = self.railway, self.world
        heard = bool(world.perceptions.inboxes or world.trace or world.on_news or world.perceptions.reflexes)
        before = self.announcer.outlooks() if heard else {}
        is_old = OldRule.ONE_HALT_FOR_ALL_CALLS.holds_in(world)
        arrivals = move_trains(
            railway.trains,
            without_repeated_calls(railway.legs) if is_old else railway.legs,
            railway.calls,
            railway.track.places,
            railway.resources,
            railway.factors,
            railway.signalling,
            world.tick,
            self._lists,
        )
        note_refusals(railway.trains, world.tick)
        if arrivals:
            for handle in np.flatnonzero(railway.trains["news"] == News.ARRIVED.value).tolist():
                self._finish_journey(railway.fleet[handle])
        self.steering.report()
        for train, driver in world.operators.items():
            if isinstance(train, Train):
                self._credit(driver, train)
        if heard:
            self.announcer.announce(before)
        if world.reactions:
            self._tell_reactions()

    def _credit(self, driver: Element, train: Train, hauled_off: bool = False) -> None:
        news = News.NONE if hauled_off else train["news"]
        arrives = news == News.ARRIVED
        self.world.credit(
            driver,
            ticks_driven=not hauled_off and (train.is_on_map or arrives),
            cells=train["entered"] == self.world.tick and news not in (News.NONE, News.DEPARTED),
            departures=news == News.DEPARTED,
            arrivals=arrives,
            on_time=arrives and not train.lateness,
            ticks_late=arrives and train.lateness,
            stops_missed=arrives and len(train.unserved_stops),
            hauled_off=hauled_off,
        )

    def _tell_reactions(self) -> None:
        railway = self.railway
        for train in railway.newsworthy():
            station, news = railway.stations.get(train["place"] // 4), train["news"]
            if news == News.DEPARTED:
                self.world.happen("departure", train, station=station)
            elif news == News.ARRIVED:
                self.world.happen("arrival", train, station=station, late=train.lateness)
            if has_called(train):
                self.world.happen("call", train, station=station)

    def _finish_journey(self, train: Train) -> None:
        railway = self.railway
        railway.arrived += 1
        train.journeys += 1
        train.on_time += not train.lateness
        if railway.settings.repeat:
            self.world.schedule(Action("turn-round", on=train.id))

    def draw(self, action: Action) -> None:
        durations = np.empty((DRAWN_AHEAD, len(self._ids)), np.int64)
        draw_breakdowns(luck_of(self.world.seed), self._ids, self.world.tick + 1, self.railway.breakdown_law, durations)
        for row, handle in np.argwhere(durations).tolist():
            breakdown = Action(
                "random-breakdown", on=self.railway.fleet[handle].id, duration=int(durations[row, handle])
            )
            self.world.schedule(breakdown, row + 1)
        self.world.schedule(action, DRAWN_AHEAD)

    def break_down(self, action: Action) -> None:
        train, duration = self.world.part(action.on, Train), action.duration or 1
        if break_train(self.railway.trains, train.handle, self.world.tick, duration):
            self.world.schedule(Action("repair", on=train.id), duration)
            self.announcer.breakdown(train, duration)
            if not train.has_arrived:
                self.world.happen("breakdown", train, ticks=duration)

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

    def put_off_repair(self, action: Action, due: int) -> str:
        train = self.world.part(action.on, Train)
        if train["broken_until"] != due:
            return ""
        train["broken_until"] = self.world.tick + LONGEST_BREAK
        self.world.schedule(action, LONGEST_BREAK)
        self.world.parts.touch(train)
        return put_off(train)

    def insist(self, action: Action, due: int) -> str:
        self.world.schedule(action, due - self.world.tick)
        return "The timetable repeats, so it is queued again."

    def turn_round(self, action: Action) -> None:
        train = self.world.part(action.on, Train)
        if train.has_arrived and self.railway.settings.repeat:
            self._start_next_working(train, train["entered"], train["place"])

    def _start_next_working(self, train: Train, arrival: int, place: int) -> None:
        journey = self.railway.next_journey(train, arrival, place)
        self.railway.assign(train, journey.working, journey.shift)
        train["held_until"] = journey.held_until * (journey.held_until > self.world.tick)
        self.announcer.new_working(train)

    def withdraw(self, train: Train, reason: str, pause: int = 0) -> None:
        """Haul a train off the line. It takes its next slot if it has a period, or else starts again after `pause`."""
        if driver := self.railway.driver(train):
            self._credit(driver, train, hauled_off=True)
        self.announcer.tell_all(train, f"is hauled off the line {reason}")
        self.announcer.tell_cab(train, f"The train is hauled off the line {reason}.")
        if self.railway.settings.repeat and not OldRule.WAITING_TRAINS_HAULED_OFF.holds_in(self.world):
            self._charge_cancellation(train)
        if self.railway.settings.repeat and train.service.period:
            self._start_next_working(train, self.world.tick, NOWHERE)
            return
        restart = self.world.tick + pause - train.service.workings[train.working].departure
        self.railway.assign(train, train.working, max(restart, 0) if self.railway.settings.repeat else train.shift)
        self.announcer.new_working(train)

    def _charge_cancellation(self, train: Train) -> None:
        self.railway.assign(train, train.working, train.shift)
        penalty = cancellation_reward(train)
        train.record["reward"] += penalty
        train.score += penalty

    def reverse(self, train: Train) -> None:
        railway, name = self.railway, sentence(train.title)
        if railway.settings.reversing is None:
            raise Refusal("Trains cannot reverse in this world.")
        if not is_free_to_reverse(train.record, self.world.tick):
            raise Refusal(f"{name} can reverse only when it stands on the line, and is sound and free to go.")
        if not can_reverse(train.record, railway.track.places, self.world.tick):
            raise Refusal(f"{name} has only one way to go from here.")
        reverse_train(train.record, railway.track.places, self.world.tick, railway.settings.reversing)
        self.announcer.tell_all(train, f"reverses at {railway.cell_name(train['place'] // 4)}")
        self.steering.tell(train, f"{name} reverses, to head {train.heading}. It can go at tick {train['held_until']}.")

    def _has_reason_to_stand(self, train: Train, waiting: Waiting) -> bool:
        """Whether it calls, dwells, stands as ordered, or waits for a repair or for a train that will move on."""
        railway = self.railway
        is_calling = (
            is_at_stop(train) and self.world.tick < railway.legs[train["leg"]]["departure"] + railway.settings.patience
        )
        awaits_repair = look_ahead(train).closure in railway.failures
        if is_calling or awaits_repair or stands_as_ordered(train) or train["held_until"] > self.world.tick:
            return True
        if OldRule.WAITING_TRAINS_HAULED_OFF.holds_in(self.world) or any(
            train in each.ring for each in waiting.deadlocks
        ):
            return False
        if waiting.awaited.get(waiting.queue_from(train)[-1]) is train:  # They could reverse, but have not.
            return False
        ahead = way_ahead(train) if train.wanted is None else [train.wanted]
        return train in waiting.awaited or any(place // 4 in railway.failures for place in ahead)

    def patrol(self, action: Action) -> None:
        """Withdraw the train that has stood longest past the world's patience, without a reason to."""
        railway, patience = self.railway, self.railway.settings.patience
        waited = np.where(railway.trains["state"] == TrainState.STOPPED.value, railway.trains["waited"], 0)
        waiting = Waiting(railway)
        for handle in sorted(np.flatnonzero(waited >= patience).tolist(), key=lambda handle: -waited[handle]):
            train = railway.fleet[handle]
            if not self._has_reason_to_stand(train, waiting):
                self.withdraw(train, f"after standing for {waited[handle]} ticks", pause=patience)
                break
        self.world.schedule(action, PATROL)
