"""Dispatchers: taking a seat, and giving orders to its trains."""

from collections.abc import Sequence
from functools import partial

from emurail.laws import format1
from emurail.laws.arrays import NEVER
from emurail.laws.name_matching import pick, read_pair, referenced, splits, without_preposition
from emurail.laws.rail.display import status_text
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.parts import (
    ALL,
    AUTO,
    VERBS,
    VERBS_WITH_PLACE,
    DispatcherSeat,
    DispatchOrder,
    TrackLocus,
    Train,
)
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations.connection_commands import ConnectionCommands
from emurail.laws.rail.operations.endangered_connections import has_connections
from emurail.laws.rail.operations.lookahead import stands_as_ordered
from emurail.laws.rail.operations.name_lookup import find_place, find_train, named_places
from emurail.laws.rail.operations.tick_runner import TickRunner
from emurail.laws.rail.operations.wait_graph import deadlocked
from emurail.laws.rooms.movement import walks
from emurail.laws.text import counted, listed, sentence, some, table
from emurail.world.actions import Action, Command, Question, Refusal, Rule, Screen, unlisted
from emurail.world.parts import Element, Locus

HELP = {
    "run": ("run [TRAIN]", "Order a train to its target, calling at its stops."),
    "hold": ("hold [TRAIN]", "Order a train to stand, or not to depart."),
    "siding": ("siding [TRAIN] PLACE", "Order a train to a station or a cell, to stand there."),
    "route": ("route [TRAIN] PLACE", "Order a train to its target by way of a station or a cell."),
    "auto": ("auto [TRAIN]", "End a train's order, and hand it back to its own controller."),
    "reverse": ("reverse [TRAIN]", "Turn a standing train round, where the world allows it."),
}
MOST_ROWS = 40  # In the list of orders on described lines.


class DispatcherCommands:
    """The commands for taking a dispatcher's seat and ordering trains.

    Orders can come from a train's controller, from its driver, or from whoever holds its seat.
    """

    def __init__(self, railway: Railway, runner: TickRunner) -> None:
        self.railway, self.world, self.runner = railway, railway.world, runner
        needs = {"by": Element, "on": Element, "to": Locus}
        self.rules = [
            *(Rule(verb, self._order, needs=needs, optional=["to"]) for verb in VERBS),
            Rule("reverse", self._reverse, needs={"by": Element, "on": Train}),
            Rule("dispatch", self._take_seat, needs={"by": Element, "on": DispatcherSeat}),
            Rule("resign", self._resign, needs={"by": Element}),
        ]
        self.commands = [Command(verb, *HELP[verb], partial(self._read, verb), options=unlisted) for verb in HELP]
        self.questions = []
        self._connections = None
        if railway.passengers and has_connections(railway):
            self._connections = ConnectionCommands(
                railway, railway.passengers, runner.announcer, self._commanded_trains
            )
            self.rules += self._connections.rules
            self.commands += self._connections.commands
        if railway.seats:
            self.commands += [
                Command("dispatch", "dispatch SEAT", "Take a dispatcher's seat.", self._read_seat, walks, unlisted),
                Command("resign", "resign", "Give the seat up.", self._read_resign, walks, unlisted),
            ]
            self.questions += [
                Question("seats", "seats", "List the dispatchers' seats.", self._seats, drawn=True),
                Question("orders", "orders [SEAT]", "Each train's order, and its outcome.", self._orders, drawn=True),
            ]

    def _seat_of(self, element: Element) -> DispatcherSeat | None:
        return next((seat for seat in self.railway.seats if self.railway.holder_of(seat) is element), None)

    def suggestions(self, person: Element) -> list[str]:
        """What the holder of a seat may want to type besides orders to single trains, and decisions that are due."""
        decisions = self._connections.suggestions(person) if self._connections else []
        if not self._seat_of(person):
            return decisions
        connections = ["connections"] if self._connections else []
        return [*decisions, "orders", *connections, "alarm", f"hold {ALL}", f"run {ALL}", "resign"]

    def _commanded_trains(self, element: Element) -> list[Train]:
        """The trains that obey an element, first the one that it is or drives. Raises `Refusal` if there are none."""
        railway, seat = self.railway, self._seat_of(element)
        own = railway.train_of(element)
        is_own = own and (railway.in_charge(own) or own) is element
        seated = (train for train in (seat.trains if seat else ()) if not railway.driver(train))
        if trains := [*([own] if own and is_own else []), *seated]:
            return trains
        ways = "dispatch SEAT or drive TRAIN" if railway.seats else "drive TRAIN"
        raise Refusal(f"No train takes your orders. Type {ways} first.")

    def _read(self, verb: str, element: Element, said: str) -> Action:
        """Read an order. From a cab, the train may be left out."""
        commanded, seat, usage = self._commanded_trains(element), self._seat_of(element), HELP[verb][0]
        in_cab = self.railway.train_of(element) is commanded[0]

        def subject(name: str) -> Element:
            if seat and name.casefold() == ALL and verb in VERBS:
                return seat
            return find_train(self.railway, name) if name else commanded[0]

        def place(name: str) -> TrackLocus:
            if not name:
                raise Refusal(f"Name a station or a cell: {usage}")
            return find_place(self.railway, without_preposition(name, ("via", "to"), named_places(self.railway)))

        takes_place = verb in VERBS_WITH_PLACE
        divided = [(name, rest) for name, rest in splits(said) if rest] if takes_place else []
        if not (in_cab or (divided if takes_place else said)):
            raise Refusal(f"Name a train: {usage.replace('[TRAIN]', self.world.parts.reference(commanded[0]))}")
        if not takes_place:
            return Action(verb, by=element.id, on=subject(said).id)
        if format1.has_loose_names():
            divided = [each for each in divided[:1] if not in_cab or referenced(self.world.parts, each[0])]
        train, where = read_pair([("", said), *divided] if in_cab else divided, subject, place)
        return Action(verb, by=element.id, on=train.id, to=where.id)

    def _order(self, action: Action) -> None:
        """Give an order to a train or to all of a seat's. If it is refused for any, the old orders stay in force."""
        element, subject = self.world.part(action.by, Element), self.world.part(action.on, Element)
        place = self.world.part(action.to, Locus) if action.verb in VERBS_WITH_PLACE else None
        if not isinstance(place, TrackLocus | None):
            raise Refusal("That is no station or cell.")
        commanded, order = self._commanded_trains(element), DispatchOrder(action.verb, place)
        if not (isinstance(subject, DispatcherSeat) or subject in commanded):
            raise Refusal(f"{sentence(subject.title)} does not take your orders.")
        trains = [train for train in commanded if train is subject or (train.seat is subject and not train.has_arrived)]
        connections = self._connections if order == AUTO else None
        # A driver stays in charge, so for them `auto` can only withdraw a decision.
        if (
            connections
            and isinstance(subject, Train)
            and self.railway.driver(subject)
            and connections.withdraw(subject)
        ):
            self.world.perceptions.tell(element, f"The decision on the connections of {subject.title} is withdrawn.")
            return
        for train in trains:
            self.runner.orders.check(train, order)
        for train in trains:
            if connections:
                connections.withdraw(train)
            if self.railway.order_of(train) != order:
                self.runner.announcer.trace(train, f"is ordered: {order}")
            self.railway.give_order(train, order)
        if element is not subject and trains:
            self.world.perceptions.tell(
                element, sentence(f"{some([train.title for train in trains], MOST_ROWS)}: {order}.")
            )

    def _reverse(self, action: Action) -> None:
        element, train = self.world.part(action.by, Element), self.world.part(action.on, Train)
        if train not in self._commanded_trains(element):
            raise Refusal(f"{sentence(train.title)} does not take your orders.")
        self.runner.reverse(train)

    def _find_seat(self, said: str) -> DispatcherSeat:
        part = referenced(self.world.parts, said)
        if seat := part if isinstance(part, DispatcherSeat) else pick(said, self.railway.seats):
            return seat
        raise Refusal(f"Name a seat: {listed(map(self.world.parts.reference, self.railway.seats), 'or')}.")

    def _read_seat(self, person: Element, said: str) -> Action:
        return Action("dispatch", by=person.id, on=self._find_seat(said).id)

    def _read_resign(self, person: Element, said: str) -> Action:
        return Action("resign", by=person.id)

    def _take_seat(self, action: Action) -> None:
        person, seat = self.world.part(action.by, Element), self.world.part(action.on, DispatcherSeat)
        if holder := self.world.drivers.get(seat):
            raise Refusal(f"{'You hold' if holder is person else f'{holder.title} holds'} {seat.title} already.")
        self.release_seat(person)
        self.world.drivers[seat] = person
        if self.railway.is_described:
            trips = counted(len(seat.trains), "trip")
            lines = [f"You take {seat.title}, with {trips}. Each obeys its controller until you give it an order."]
        else:
            lines = [f"You take {seat.title}, with {listed(seat.names())}."]
            lines.append("Each runs by its shortest way, heedless of the others, until you order otherwise.")
        lines.append("Type run TRAIN, hold TRAIN, siding TRAIN PLACE or route TRAIN PLACE; orders shows how they fare.")
        if self._connections:
            lines.append("Type connections for those that are endangered, and keep TRAIN or waive TRAIN to decide.")
        self.world.perceptions.tell(person, " ".join(lines))

    def _resign(self, action: Action) -> None:
        person = self.world.part(action.by, Element)
        if not (seat := self.release_seat(person)):
            raise Refusal("You hold no seat.")
        self.world.perceptions.tell(person, f"You give up {seat.title}.")

    def release_seat(self, person: Element) -> DispatcherSeat | None:
        """Remove a person from their seat, and return it, or None if they hold none.

        The orders stay in force if the seat has a controller. Otherwise the trains return to their own controllers.
        """
        seat = self._seat_of(person)
        if seat is None or seat is person:
            return None
        del self.world.drivers[seat]
        if not seat.control:
            for train in seat.trains:
                if not self.railway.driver(train):
                    self.railway.give_order(train, None)
        return seat

    def _seats(self, asker: Element, said: str, screen: Screen) -> str:
        def line(seat: DispatcherSeat) -> list[str]:
            person, controls = self.world.drivers.get(seat), {train.control: None for train in seat.trains}
            holder = person.title if person else seat.control or ", ".join(filter(None, controls)) or "nobody"
            return [self.world.parts.reference(seat), holder, " ".join(seat.names())]

        return "\n".join(table([["Seat", "Held by", "Trains"], *map(line, self.railway.seats)]))

    def _orders(self, asker: Element, said: str, screen: Screen) -> str:
        seat = (None if said else self._seat_of(asker)) or self._find_seat(said)
        trains = seat.trains
        if self.railway.is_described:  # A day has too many trips to list.
            unfinished = (train for train in trains if not train.has_arrived)
            trains = sorted(unfinished, key=lambda train: (not self.railway.order_of(train), train["departure"]))
            trains = trains[: min(MOST_ROWS, sum(train.is_on_map for train in trains) + 10)]
        rows = [
            [name, self.railway.leg_name(train["last_leg"]), order, outcome, status_text.whereabouts(train)]
            for train, (name, order, outcome) in zip(trains, self._outcomes(trains), strict=True)
        ]
        return "\n".join(
            [f"{sentence(self.world.when())}.", *table([["Train", "To", "Order", "Outcome", "Now"], *rows])]
        )

    def _outcomes(self, trains: Sequence[Train]) -> list[tuple[str, str, str]]:
        """Each train's name, its order, and a word for how it is doing."""
        railway, stuck = self.railway, deadlocked(self.railway)

        def outcome(train: Train) -> str:
            cases = {
                "arrived": train.has_arrived,
                "deadlocked": train in stuck,
                "broken": bool(train["broken_until"]),
                "done": stands_as_ordered(train),
                "waiting": not train.is_on_map,
                "blocked": train["state"] == TrainState.STOPPED and train.wanted is not None,
            }
            return next((case for case, holds in cases.items() if holds), "running")

        orders = ((train, railway.order_of(train)) for train in trains)
        return [(self.world.parts.reference(train), str(order or ""), outcome(train)) for train, order in orders]

    def senses(self, seat: DispatcherSeat) -> dict[str, object]:
        """The senses of a seat's controller. Each is a tuple with an entry for each of the seat's trains."""
        railway, trains = self.railway, seat.trains
        names, orders, outcomes = zip(*self._outcomes(trains), strict=True) if trains else ((), (), ())
        return {
            **{"trains": names, "orders": orders, "outcomes": outcomes},
            "cells": tuple(railway.cell_reference(train.cell_index) for train in trains),
            "headings": tuple(train.heading for train in trains),
            "targets": tuple(railway.leg_name(train["last_leg"]) for train in trains),
            "departures": tuple(train["departure"] for train in trains),
            "deadlines": tuple(None if train.deadline == NEVER else train.deadline for train in trains),
        }
