"""Which train waits for which, for alarms and for the answers to `why`. The kernel finds the deadlocks."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emurail.laws.arrays import Integers, Records
from emurail.laws.rail.kernel.claims import opposed_section, other_in_section
from emurail.laws.rail.kernel.deadlocks import ALARM, PERSISTENT_REFUSALS, find_deadlocks
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.model.batch import deadlock_scratch
from emurail.laws.rail.model.line_railway import LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.long_trains import goes_back, head_after_dead_end
from emurail.laws.rail.operations.lookahead import is_early_at_stop, stands_as_ordered


class Deadlock(NamedTuple):
    """A ring of trains that can never move again. One at the end of the track, or at its own body, is a ring of one."""

    ring: list[Train]  # Each waits for the next, and the last for the first.
    behind: list[Train]  # Those that queue for it.
    outlets: list[Train]  # Those in the ring that have another way, and insist on this one.
    held: list[Train]  # Those in the ring that their controller holds.
    age: int  # For how many ticks no train in the ring has come into another cell.


class WaitGraph:
    """Who waits for whom on a railway, at one moment."""

    def __init__(self, railway: Railway) -> None:
        self.railway = railway

    def awaited_by(self, train: Train) -> Train | None:
        """The train that this one waits for, if it waits for any."""
        if train.wanted is not None:
            return self.barrier(train, train.wanted)
        if other := self.railway.held_for(train):
            return other
        if not train.is_standing or (self.railway.is_described and not _is_at_signal(train)):
            return None
        barriers = [self.barrier(train, place) for place in self._exits(train)]
        return barriers[0] if barriers and all(barriers) else None

    def queue_from(self, train: Train) -> list[Train]:
        """List a train, the train that it waits for, and so on, until the chain ends or repeats."""
        queue = {train: None}
        while (other := self.awaited_by(train)) and other not in queue:
            queue[other], train = None, other
        return list(queue)

    def barrier(self, train: Train, place: int) -> Train | None:
        """The train that keeps another out of a place, by standing on it or through the interlock.

        It is the train itself if its own body is in the way, but not if it can go back over that.
        """
        railway, holder = self.railway, self.railway.holder(place)
        if holder is not train or not train.body:
            return holder or self.opponent(train, place)
        if not railway.is_described:
            other_end = head_after_dead_end(train)
            return None if other_end is not None and (place == other_end or goes_back(train, place)) else train
        if not goes_back(train, place):
            return train
        opposed = opposed_section(railway.network.places, train["place"], place)
        handle = other_in_section(railway.as_view(), train.handle, opposed)
        return None if handle == NOWHERE else railway.fleet[handle]

    def can_go_back(self, train: Train) -> bool:
        """Whether a trip stands at a platform from which some line is free, even one away from its next stop."""
        if not (isinstance(train, LineTrain) and train.is_at_platform):
            return False
        exits = self.railway.network.successors[train["place"]].tolist()
        return any(place != NOWHERE and not self.barrier(train, place) for place in exits)

    def place_held_by(self, train: Train, other: Train) -> int | None:
        """The place that a train wants or could go on to, and that another stands on. None if there is none."""
        places = [train.wanted] if train.wanted is not None else self._exits(train) if train.is_on_map else []
        return next((place for place in places if self.railway.holder(place) is other), None)

    def opponent(self, train: Train, place: int) -> Train | None:
        """Under the interlock, the first train that will come out of the section which a place leads into."""
        places = self.railway.network.places
        if not self.railway.settings.interlock:
            return None
        opponents = self._trains_by_section[opposed_section(places, train["place"], place)]
        if len(opponents) <= 1:
            return opponents[0] if opponents else None
        own = places["section"][place]
        for _ in range(len(places)):
            if place == NOWHERE or places["section"][place] != own:
                break
            if (other := self.railway.holder(place)) in opponents:
                return other
            place = int(places["forward"][place])
        return opponents[0]

    @cached_property
    def _trains_by_section(self) -> defaultdict[int, list[Train]]:
        found, sections = defaultdict[int, list[Train]](list), self.railway.network.places["section"]
        for train in self.railway.on_the_line():
            for section in {sections.item(place) for place in (train["place"], *train.body)} - {NOWHERE}:
                found[section].append(train)
        return found

    def _exits(self, train: Train) -> list[int]:
        railway = self.railway
        if isinstance(train, LineTrain):
            distances = railway.distances[railway.legs["goal"][train.running_leg]]
            best = railway.network.next_place(distances, train["place"])
            onward = (place for place in railway.network.successors[train["place"]].tolist() if place != NOWHERE)
            usual = (each for each in onward if not railway.network.places["no_entry"][each] or goes_back(train, each))
            return [place for place in usual if distances[place] == distances[best]]
        if railway.is_described:
            return [place for place in railway.network.successors[train["place"]].tolist() if place != NOWHERE]
        here = railway.network.places[train["place"]]
        return [place for move in ("forward", "left", "right") if (place := int(here[move])) != NOWHERE]

    @cached_property
    def deadlocks(self) -> list[Deadlock]:
        """The deadlocks, in order of their lowest handle.

        A ring in which a controller holds a train counts only once it has stood for `ALARM` ticks.
        """
        waits, sections = scratch_with_holds(self.railway)
        if not find_deadlocks(self.railway.as_batch(), 0, waits, sections):
            return []
        members = defaultdict[int, list[int]](list)
        for handle in np.flatnonzero(waits["is_deadlocked"]).tolist():
            members[waits["ring"].item(handle)].append(handle)
        return [self._deadlock(waits, lowest, members[lowest]) for lowest in sorted(members)]

    def _deadlock(self, waits: Records, lowest: int, members: list[int]) -> Deadlock:
        fleet, awaited, in_ring = self.railway.fleet, waits["awaited"].item, waits["in_ring"].item
        ring = [fleet[lowest]]
        while awaited(ring[-1].handle) != lowest:
            ring.append(fleet[awaited(ring[-1].handle)])
        insisting = [train for train in ring if train["refusals"] >= PERSISTENT_REFUSALS and train.is_on_map]
        return Deadlock(
            ring,
            [fleet[handle] for handle in members if not in_ring(handle)],
            [train for train in insisting if not all(self.barrier(train, place) for place in self._exits(train))],
            [train for train in ring if self.railway.held_for(train)],
            waits["age"].item(lowest),
        )


def _is_at_signal(train: Train) -> bool:
    """Whether a train on described lines could come to the end of its block within a tick."""
    length = int(train.railway.network.blocks["length"][train["place"]])
    return train["progress"] + train["top_speed"] >= length * train["unit"]


def scratch_with_holds(railway: Railway) -> tuple[Records, Integers]:
    """The arrays for `find_deadlocks`, with the waits that controllers impose filled in.

    They are new each time, since a server answers questions while its controllers think in another thread.
    """
    waits, sections = deadlock_scratch(railway.as_batch())
    for handle in np.flatnonzero(railway.waits_for != NOWHERE).tolist():
        if other := railway.held_for(railway.fleet[handle]):
            waits["held_for"][handle] = other.handle
    return waits, sections


def current_waits(railway: Railway) -> WaitGraph:
    """A `WaitGraph` that is shared by all who ask between two ticks."""
    return railway.world.recall("waiting", lambda: WaitGraph(railway))


def awaited_trains(railway: Railway) -> dict[int, int]:
    """By handle: the train for which one is waiting when it should be running. A booked stop is no wait."""
    return railway.world.recall("awaited", lambda: _awaited_trains(railway))


def _awaited_trains(railway: Railway) -> dict[int, int]:
    columns, tick = railway.columns, railway.world.tick
    is_idle = (columns["state"] != TrainState.MOVING.value) & (columns["state"] != TrainState.DONE.value)
    is_free = (columns["broken_until"] == 0) & (columns["held_until"] <= tick) & (columns["departure"] <= tick)
    handles, found = np.flatnonzero(is_idle & is_free), dict[int, int]()
    holders = railway.resources["holder"][railway.network.places["resource"][columns["wanted"][handles]]].tolist()
    fields = (columns[field][handles].tolist() for field in ("state", "refusals", "dispatch", "awaits_train"))
    # The first cases are the commonest, and give what `awaited_by` would at a small part of its cost.
    for handle, holder, state, refusals, dispatch, awaits_train in zip(handles.tolist(), holders, *fields, strict=True):
        if refusals and holder not in (NOWHERE, handle) and not (dispatch or railway.settings.is_routed):
            found[handle] = holder
        elif awaits_train:
            found[handle] = railway.formed_by.item(handle)
        elif not (refusals or dispatch or railway.world.drivers) and railway.waits_for.item(handle) != NOWHERE:
            found[handle] = railway.waits_for.item(handle)
        elif refusals or state >= TrainState.MOVING or railway.waits_for.item(handle) != NOWHERE:
            train = railway.fleet[handle]
            is_meant_to_stand = is_early_at_stop(train) or stands_as_ordered(train)
            if not is_meant_to_stand and (other := current_waits(railway).awaited_by(train)):
                found[handle] = other.handle
    return {handle: other for handle, other in found.items() if other != handle and 0 <= other < len(railway.fleet)}


def deadlocked(railway: Railway) -> set[Train]:
    """The trains in all deadlocks, and those that queue behind them."""
    return {train for each in WaitGraph(railway).deadlocks for train in (*each.ring, *each.behind)}


def alarming_deadlocks(railway: Railway) -> list[Deadlock]:
    """The deadlocks that are old enough for the alarm."""
    return [each for each in WaitGraph(railway).deadlocks if each.age >= ALARM]
