"""Which train waits for which, and which trains can never move again.

A train is *stuck* if each way that it may take is barred by a stuck train, or if its controller holds it for one. All
standing trains are first taken to be stuck, and those that do not fit that rule are struck off until none is left to
strike. What remains are rings of trains that wait for each other, and the queues behind them.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emurail.laws.rail.kernel.claims import opposed_section
from emurail.laws.rail.kernel.records import NOWHERE, TrainState
from emurail.laws.rail.outlook import is_at_stop
from emurail.laws.rail.parts import Train
from emurail.laws.rail.railway import Railway

ALARM = 3  # Ticks for which a ring stands before it is announced.
INSISTENCE = 10  # A train that has been refused one way so often in a row is not expected to try another.

Barriers = list[list[Train]]  # For each way that a train may take, the trains that bar it.


class Deadlock(NamedTuple):
    """A ring of stuck trains. A train at the end of the track is a ring of one."""

    ring: list[Train]  # Each waits for the next, and the last for the first.
    behind: list[Train]  # Those that queue for it.
    outlets: list[Train]  # Those in the ring that have another way, and insist on this one.
    held: list[Train]  # Those in the ring that their controller holds.

    @property
    def age(self) -> int:
        """For how many ticks no train in the ring has come into another cell."""
        since = max(train["entered" if train.is_on_map else "departure"] for train in self.ring)
        return self.ring[0].railway.world.tick - since


class Waiting:
    """Who waits for whom on a railway, at one moment."""

    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        trains = railway.trains
        is_standing = (trains["held"] != NOWHERE) & (trains["state"] != TrainState.MOVING.value)
        is_waiting = (trains["refusals"] > 0) | (railway.waits_for != NOWHERE)
        self._standing = [railway.fleet[handle] for handle in np.flatnonzero(is_standing | is_waiting).tolist()]

    @cached_property
    def awaited(self) -> dict[Train, Train]:
        """For each train that waits for another, that other."""
        return {train: other for train in self._standing if (other := self._awaited_by(train))}

    def _awaited_by(self, train: Train) -> Train | None:
        if train.wanted is not None:
            return self.barrier(train, train.wanted)
        if other := self.railway.awaited_by(train):
            return other
        barriers = [self.barrier(train, place) for place in self._exits(train)]
        return barriers[0] if barriers and all(barriers) else None

    def queue_from(self, train: Train) -> list[Train]:
        """A train, the one that it waits for, and so on, each once."""
        return _chain(train, self.awaited)

    def barrier(self, train: Train, place: int) -> Train | None:
        """The train that keeps another out of a place, by standing on it or through the interlock."""
        return self.railway.holder(place) or self.opponent(train, place)

    def opponent(self, train: Train, place: int) -> Train | None:
        """The first train that will come out of the section which a place leads into."""
        opponents, places = self._opponents(train, place), self.railway.track.places
        own = places["section"][place]
        for _ in range(len(places)) if len(opponents) > 1 else ():
            if place == NOWHERE or places["section"][place] != own:
                break
            if (other := self.railway.holder(place)) in opponents:
                return other
            place = int(places["forward"][place])
        return opponents[0] if opponents else None

    def _opposed_section(self, train: Train, place: int) -> int:
        if not self.railway.settings.interlock:
            return NOWHERE
        return opposed_section(self.railway.track.places, train["place"], place)

    def _opponents(self, train: Train, place: int) -> list[Train]:
        section = self._opposed_section(train, place)
        return [] if section == NOWHERE else self._trains_by_section[section]

    @cached_property
    def _trains_by_section(self) -> defaultdict[int, list[Train]]:
        found, sections = defaultdict[int, list[Train]](list), self.railway.track.places["section"]
        for train in self.railway.fleet:
            if train.is_on_map:
                found[sections.item(train["place"])].append(train)
        return found

    @cached_property
    def _claimants_by_section(self) -> defaultdict[int, list[Train]]:
        """The trains whose claims lock a section in every tick, though they are refused the cell itself."""
        found, sections = defaultdict[int, list[Train]](list), self.railway.track.places["section"]
        for train in self._standing:
            if self._always_claims(train) and not self._opponents(train, train["wanted"]):
                found[sections.item(train["wanted"])].append(train)
        return found

    def _always_claims(self, train: Train) -> bool:
        """Whether it will claim one place in every tick. One that is slowed or breaks down lets others by at times."""
        is_steady = not self.railway.settings.breakdowns.rate and (train.slowness <= 1 or not train.is_on_map)
        return is_steady and self._ways(train) == [train.wanted]

    def _exits(self, train: Train) -> list[int]:
        if not train.is_on_map:
            return []
        here = self.railway.track.places[train["place"]]
        return [
            place for place in dict.fromkeys(int(here[move]) for move in ("forward", "left", "right")) if place >= 0
        ]

    def _ways(self, train: Train) -> list[int]:
        """The places that a train may yet try to enter, with the one that it wants first."""
        if train.wanted is None:
            return self._exits(train)
        others = self._exits(train) if train["refusals"] < INSISTENCE else []
        return list(dict.fromkeys([train.wanted, *others]))

    def _barriers(self, train: Train) -> Barriers | None:
        """None for a train that is free to move, whatever the others do."""
        if other := self.railway.awaited_by(train):
            return [[other]]
        if train.wanted is None and not (train.is_on_map and self.railway.settings.reversing is None):
            return None  # It may be about to reverse.
        barriers = []
        for place in self._ways(train):
            if not (barring := self._barring(train, place)):
                return None
            barriers.append(barring)
        return barriers

    def _barring(self, train: Train, place: int) -> list[Train]:
        holder, section = self.railway.holder(place), self._opposed_section(train, place)
        barring = [holder] if holder else []
        if section != NOWHERE:
            barring += self._trains_by_section[section]
            barring += [other for other in self._claimants_by_section[section] if other.handle < train.handle]
        return barring or self._oncoming(train, place)

    def _oncoming(self, train: Train, place: int) -> list[Train]:
        """For a train that stands of its own accord: the one that faces it further on, with no way round it."""
        railway = self.railway
        tick, stop = railway.world.tick, railway.legs[train["leg"]]
        is_calling = train["held_until"] >= tick or (is_at_stop(train) and stop["departure"] >= tick)
        has_settled = train["waited"] >= ALARM and train["state"] != TrainState.MOVING and not is_calling
        if train.wanted is not None or not has_settled:
            return []
        is_switch, forward = railway.track.places["switch"].item, railway.track.places["forward"].item
        to_target = railway.distances[railway.legs["goal"][train["last_leg"]]].item
        cell, seen = train["place"] // 4, set()
        while place != NOWHERE and (other := railway.holder(place)) is None:
            if is_switch(place) or to_target(place) == 0 or place in seen:
                return []
            seen.add(place)
            cell, place = place // 4, forward(place)
        if place == NOWHERE or other is None or other is train:
            return []
        return [other] if any(way // 4 == cell for way in self._exits(other)) else []

    @cached_property
    def _stuck(self) -> dict[Train, Barriers]:
        stuck = {train: barriers for train in self._standing if (barriers := self._barriers(train)) is not None}
        _strike_off_the_free(stuck)
        while rotating := self._rotating(stuck):
            for train in rotating:
                del stuck[train]
            _strike_off_the_free(stuck)
        return stuck

    def _rotating(self, stuck: dict[Train, Barriers]) -> list[Train]:
        """Where trains move together, more than two that stand nose to tail in a circle can all move at once."""
        railway = self.railway
        if railway.settings.in_turn:
            return []
        ahead: dict[Train, set[Train]] = {}
        taken = set()  # A cell goes to the lowest handle that claims it, even if that train then cannot move.
        for train in (train for train in stuck if not railway.awaited_by(train)):
            ahead[train] = set()
            for place, barring in zip(self._ways(train), stuck[train], strict=True):
                holder = railway.holder(place)
                if holder and not any(other in stuck for other in barring[1:]):
                    if holder not in taken:
                        ahead[train].add(holder)
                    if self._always_claims(train):
                        taken.add(holder)
        # Two trains cannot swap, so the one ahead has to be able to follow a third.
        while dead_ends := [
            (train, other) for train in ahead for other in ahead[train] if not ahead.get(other, set()) - {train}
        ]:
            for train, other in dead_ends:
                ahead[train].remove(other)
        return [train for train in ahead if ahead[train]]

    @cached_property
    def deadlocks(self) -> list[Deadlock]:
        """In order of handle. A ring in which a controller holds a train counts once it has stood for `ALARM` ticks."""
        stuck = self._stuck
        awaited = {
            train: next(other for other in barriers[0] if other in stuck) if barriers else train
            for train, barriers in stuck.items()
        }
        ring_of: dict[Train, Train] = {}  # For each, the train with the lowest handle in the ring that it waits for.
        for first in stuck:
            queue, train = dict[Train, None](), first
            while train not in ring_of and train not in queue:
                queue[train], train = None, awaited[train]
            lowest = ring_of.get(train) or min(_chain(train, awaited), key=lambda each: each.handle)
            ring_of |= dict.fromkeys(queue, lowest)
        queues = defaultdict[Train, list[Train]](list)
        for train in stuck:
            queues[ring_of[train]].append(train)
        found = (
            self._deadlock(_chain(lowest, awaited), queues[lowest]) for lowest in stuck if ring_of[lowest] is lowest
        )
        return [each for each in found if not each.held or each.age >= ALARM]

    def _deadlock(self, ring: list[Train], queue: list[Train]) -> Deadlock:
        insisting = [train for train in ring if train["refusals"] >= INSISTENCE]
        return Deadlock(
            ring,
            [train for train in queue if train not in ring and train.is_on_map],
            [train for train in insisting if not all(self.barrier(train, place) for place in self._exits(train))],
            [train for train in ring if self.railway.awaited_by(train)],
        )


def _chain(train: Train, awaited: dict[Train, Train]) -> list[Train]:
    chain = {train: None}
    while (other := awaited.get(train)) and other not in chain:
        chain[train := other] = None
    return list(chain)


def _strike_off_the_free(stuck: dict[Train, Barriers]) -> None:
    """Remove each train that has a way which no stuck train bars, and then those that it barred, and so on."""
    barred_by = defaultdict[Train, list[Train]](list)
    for train, barriers in stuck.items():
        for other in (other for barring in barriers for other in barring):
            barred_by[other].append(train)
    doubtful = list(stuck)
    while doubtful:
        train = doubtful.pop()
        if train in stuck and not all(any(other in stuck for other in barring) for barring in stuck[train]):
            del stuck[train]
            doubtful += barred_by[train]


def waiting_now(railway: Railway) -> Waiting:
    """As `Waiting`, shared by all who ask between two ticks."""
    return railway.world.recall("waiting", lambda: Waiting(railway))


def deadlocked(railway: Railway) -> set[Train]:
    """The trains in all deadlocks, and those that queue behind them."""
    return {train for each in Waiting(railway).deadlocks for train in (*each.ring, *each.behind)}


def alarming_deadlocks(railway: Railway) -> list[Deadlock]:
    """Those that are old enough for the alarm."""
    return [each for each in Waiting(railway).deadlocks if each.age >= ALARM]
