"""The page's list of all trains: how late each is, what it is doing, and for whom it waits."""

from collections import Counter
from functools import cache

import numpy as np

from emurail.laws.rail.display import status_text, train_tables
from emurail.laws.rail.display.passenger_view import load_text
from emurail.laws.rail.display.traffic import RailTraffic
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.operations.lookahead import closure_ahead, is_at_stop, stands_as_ordered
from emurail.laws.rail.operations.wait_graph import awaited_trains
from emurail.world.view import AMBER, GREY, RED, Entry, Row

MOST_CAUSES = 4


class TrainList:
    """Makes an `Entry` for each train. A day can have thousands, so only those that have changed are made again."""

    def __init__(self, traffic: RailTraffic) -> None:
        self.railway, self._traffic = traffic.railway, traffic
        self._entries: dict[str, Entry] = {}
        self._facts = np.zeros((0, 0), np.int64)
        self._names = cache(self._names_on)
        self._queued: dict[Train, tuple[object, tuple[str, str]]] = {}

    def entries(self, delays: list[int]) -> dict[str, Entry]:
        """Return the entries by key. `delays` are the `shown_delays`."""
        awaited = awaited_trains(self.railway)
        facts = self._facts_now(delays)
        changed = (facts != self._facts).any(axis=0) if self._facts.size else np.ones(len(delays), bool)
        self._facts = facts
        if trains := [self.railway.fleet[handle] for handle in np.flatnonzero(changed).tolist()]:
            new = {str(each.id): self._entry(each, delays[each.handle], awaited.get(each.handle)) for each in trains}
            self._entries = self._entries | new
        return self._entries

    def _facts_now(self, delays: list[int]) -> np.ndarray:
        """`[fact, handle]`: numbers that stay the same for as long as a train's entry does."""
        railway, columns, tick = self.railway, self.railway.columns, self.railway.world.tick
        drivers = np.zeros(len(delays), np.int64)
        for element, driver in railway.world.drivers.items():
            if isinstance(element, Train):
                drivers[element.handle] = driver.id
        is_standing, is_due = columns["state"] != TrainState.MOVING.value, columns["departure"] <= tick
        is_slowed = np.maximum(columns["slowness"], railway.resources["slowness"][columns["held"]]) > 1
        if len(railway.works):
            is_slowed |= railway.restrictions["limit"][columns["held"]] > 0
        # One that may be losing time changes in every tick.
        is_losing = is_due & (is_standing | is_slowed) & (columns["state"] != TrainState.DONE.value)
        fields = ("state", "broken_until", "dispatch", "destination", "last_leg", "departure", "awaits_train")
        own = [delays, drivers, is_losing * tick, is_standing * columns["place"]]
        if railway.passengers:
            own.append(railway.passengers.loads["aboard"])
        return np.array([*own, *(columns[field] for field in fields)], np.int64)

    def _names_on(self, train: Train, last_leg: int) -> tuple[str, str, str]:
        """A train's name, its target and its keywords, on the journey that ends with a leg."""
        keywords = f"{self.railway.world.parts.reference(train)} {self.railway.place_name(train['start'])}"
        return train_tables.short_name(train), self.railway.leg_name(last_leg), keywords

    def _situation(self, train: Train, awaited: Train | None) -> tuple[str, str]:
        """A train's state and reason. In a queue they stay the same for many ticks, and so are kept."""
        if awaited is None or not train["refusals"]:
            return _state(train, awaited), _reason(train, awaited)
        key = awaited, train["place"], train["dispatch"], train["last_leg"]
        if self._queued.get(train, (None,))[0] != key:
            self._queued[train] = key, (_state(train, awaited), _reason(train, awaited))
        return self._queued[train][1]

    def _load(self, train: Train) -> list[str]:
        """The cell for a train's load. A world without passengers has none."""
        passengers = self.railway.passengers
        return [load_text(train)] if passengers and passengers.has_demand else []

    def _entry(self, train: Train, delay: int, awaited: int | None) -> Entry:
        other = None if awaited is None else self.railway.fleet[awaited]
        colour = GREY if train.has_arrived else RED if train["broken_until"] else AMBER if delay else ""
        name, target, keywords = self._names(train, train["last_leg"])
        state, reason = self._situation(train, other)
        return Entry(
            part=train.id,
            name=name,
            cells=(target, state, f"+{delay}" if delay else "", *self._load(train)),
            keywords=keywords + " late" * bool(delay),
            rank=-1 if train.has_arrived else 2 * delay + train.is_on_map,
            colour=colour,
            reason=reason,
            awaited=other.id if other else 0,
            losses=_losses(train),
            line=self._traffic.line_of(train),
        )


def _losses(train: Train) -> list[Row]:
    """A row for each of the causes to which a train has lost most time on this journey."""
    railway, span = train.railway, train.railway.world.span
    if railway.settings.margin is not None:
        losses = railway.log.losses.get(train.handle, Counter()).most_common(MOST_CAUSES)
        return [Row([span(ticks), cause]) for cause, ticks in losses]
    rows = []
    for cause, ticks in railway.movements.waits[train.handle].most_common(MOST_CAUSES):
        other = None if isinstance(cause, str) else railway.fleet[cause]
        rows.append(
            Row([span(ticks), f"waited for {other.title}" if other else f"held by {cause}"], other.id if other else 0)
        )
    return rows


def _state(train: Train, awaited: Train | None) -> str:
    cases = {
        "cancelled": train.is_cancelled,
        "arrived": train.has_arrived,
        "broken": bool(train["broken_until"]),
        "held": stands_as_ordered(train),
        "waiting": awaited is not None,
        "running": train["state"] == TrainState.MOVING,
        "standing": train.is_on_map,
        "ready": train["departure"] <= train.railway.world.tick,
    }
    return next((case for case, holds in cases.items() if holds), "not due")


def _reason(train: Train, awaited: Train | None) -> str:
    """What a train is doing, and what keeps it there, in a phrase."""
    railway, driver = train.railway, train.railway.driver(train)
    doing = "running" if train["state"] == TrainState.MOVING else status_text.whereabouts(train)
    if train.has_arrived:
        return doing
    if train["broken_until"]:
        return f"{doing}, until {railway.world.when(train['broken_until'])}"
    if stands_as_ordered(train):
        return f"{doing}, as ordered"
    if awaited:
        return f"{doing}, waiting for {awaited.title}"
    if train.is_standing and not is_at_stop(train) and (cell := closure_ahead(train)) is not None:
        return f"{doing}, as {status_text.closure(railway, cell)}"
    return f"{doing}, with {driver.title} driving" if driver else doing
