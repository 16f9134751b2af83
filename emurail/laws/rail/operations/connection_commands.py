"""The commands `keep` and `waive`, which decide whether a train waits for its connections."""

from collections.abc import Callable
from functools import partial

from emurail.laws.name_matching import read_pair, split_words, splits
from emurail.laws.rail.display import passenger_text
from emurail.laws.rail.display.announcer import Announcer
from emurail.laws.rail.kernel.passenger_records import Decision
from emurail.laws.rail.model.parts import Station, TrackLocus, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.endangered_connections import (
    DECISIONS,
    endangered,
    stop_to_decide,
    stops_with_connections,
)
from emurail.laws.rail.operations.name_lookup import find_place, find_train
from emurail.laws.text import sentence
from emurail.world.actions import Action, Command, Refusal, Rule, unlisted
from emurail.world.parts import Element, Locus

HELP = {
    "keep": "Make a train wait for its feeders, for as long as it may.",
    "waive": "Let a train leave without waiting for its feeders.",
}
MOST_SUGGESTED = 3


class ConnectionCommands:
    """The decisions about connections. `commanded` lists the trains that obey an element, or raises `Refusal`."""

    def __init__(
        self,
        railway: Railway,
        passengers: Passengers,
        announcer: Announcer,
        commanded: Callable[[Element], list[Train]],
    ) -> None:
        self.railway, self.world, self.passengers = railway, railway.world, passengers
        self._announcer, self._commanded = announcer, commanded
        needs = {"by": Element, "on": Train, "to": Locus}
        self.rules = [Rule(verb, self._decide, needs=needs, optional=["to"]) for verb in DECISIONS]
        self.commands = [
            Command(verb, f"{verb} [TRAIN] [at STATION]", HELP[verb], partial(self._read, verb), options=unlisted)
            for verb in DECISIONS
        ]

    def suggestions(self, person: Element) -> list[str]:
        """What someone whose trains have endangered connections may want to type."""
        own = (each for each in endangered(self.railway) if self.railway.in_charge(each.train) is person)
        trains = [*dict.fromkeys(each.train for each in own if passenger_text.needs_decision(each))]
        names = map(self.world.parts.reference, trains[:MOST_SUGGESTED])
        return [f"{verb} {name}" for name in names for verb in DECISIONS]

    def _read(self, verb: str, element: Element, said: str) -> Action:
        """Read a decision. From a cab, the train may be left out."""
        first = self._commanded(element)[0]

        def train(name: str) -> Train:
            if not (name or self.railway.train_of(element) is first):
                raise Refusal(f"Name a train: {verb} TRAIN. Type connections for those that are endangered.")
            return find_train(self.railway, name) if name else first

        def station(name: str) -> TrackLocus | None:
            return find_place(self.railway, name) if name else None

        words = split_words(said)
        if len(words) > 1 and words[0].casefold() == "at":
            divided = [("", " ".join(words[1:]))]
        else:
            divided = splits(said, ["at"])
        subject, place = read_pair([*divided, (said, "")], train, station)
        return Action(verb, by=element.id, on=subject.id, to=place.id if place else None)

    def _stop(self, train: Train, place: Locus | None) -> int:
        """The stop time that a decision is about. Raises `Refusal` if there is none."""
        passengers = self.passengers
        if train.has_arrived:
            raise Refusal(f"{sentence(train.title)} has finished its journey.")
        if place is None:
            stop = stop_to_decide(train, passengers)
        elif isinstance(place, Station):
            stations, stops = passengers.stop_times["station"], stops_with_connections(train, passengers)
            stop = next((each for each in stops if stations[each] == passengers.index_of[place]), None)
        else:
            raise Refusal(f"{sentence(place.title)} is no station.")
        if stop is None:
            raise Refusal(
                f"{sentence(train.title)} has no connection to wait for{f' at {place.title}' if place else ''}."
            )
        return stop

    def _decide(self, action: Action) -> None:
        element, train = self.world.part(action.by, Element), self.world.part(action.on, Train)
        if train not in self._commanded(element):
            raise Refusal(f"{sentence(train.title)} does not take your orders.")
        stop = self._stop(train, None if action.to is None else self.world.part(action.to, Locus))
        decision, load = DECISIONS[action.verb], self.passengers.loads[train.handle]
        station = passenger_text.station_of(self.passengers, stop)
        if (load["decision"], load["decided_stop"]) != (decision, stop):
            self._announcer.trace(train, f"is ordered: {action.verb} its connections at {station.title}")
        replaced = ""
        if load["decision"] and load["decided_stop"] != stop:
            earlier = passenger_text.station_of(self.passengers, int(load["decided_stop"]))
            replaced = f" That replaces the decision for {earlier.title}."
        self.passengers.decide(stop, decision)
        self.world.parts.touch(train)
        if element is not train and element in self.world.perceptions.inboxes:
            self.world.perceptions.tell(element, passenger_text.decided(train, self.passengers, stop) + replaced)

    def withdraw(self, train: Train) -> bool:
        """Withdraw the decision for a train. Returns whether there was one."""
        load = self.passengers.loads[train.handle]
        if not load["decision"]:
            return False
        self.passengers.decide(int(load["decided_stop"]), Decision.NONE)
        self.world.parts.touch(train)
        return True
