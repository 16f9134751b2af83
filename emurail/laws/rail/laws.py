"""`RailLaws`, which plugs the railway into a world: its rules, commands, questions, senses and metrics."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.laws.rail.display import (
    info_commands,
    line_text,
    passenger_tables,
    passenger_text,
    routed_text,
    status_text,
    text_map,
    train_tables,
)
from emurail.laws.rail.display.line_view import LineView
from emurail.laws.rail.display.routed_view import RoutedView
from emurail.laws.rail.display.traffic import RailTraffic
from emurail.laws.rail.display.view import GridView
from emurail.laws.rail.kernel.records import Move, Order
from emurail.laws.rail.model import closed_and_slow_attributes
from emurail.laws.rail.model.line_layout import DIRECTIONS
from emurail.laws.rail.model.line_railway import LineRailway
from emurail.laws.rail.model.parts import VERBS, Cell, DispatcherSeat, DispatchOrder, Station, Train
from emurail.laws.rail.model.passengers import Passengers
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.model.routed_railway import RoutedRailway
from emurail.laws.rail.model.tiles import HEADINGS
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.rail.operations import lookahead, passenger_senses
from emurail.laws.rail.operations.break_and_repair_commands import (
    cancellation_rule,
    operator_commands,
    random_fault_rule,
)
from emurail.laws.rail.operations.dispatcher_commands import DispatcherCommands
from emurail.laws.rail.operations.driver_commands import ORDERS, POINTS, DriverCommands
from emurail.laws.rail.operations.endangered_connections import DECISIONS, has_connections
from emurail.laws.rail.operations.expression_properties import properties
from emurail.laws.rail.operations.metrics import closing_rewards, fleet_score, metrics
from emurail.laws.rail.operations.punctuality import worst_delays
from emurail.laws.rail.operations.team_interface import TrainTeam, is_move
from emurail.laws.rail.operations.tick_runner import HAPPENINGS, TickRunner
from emurail.laws.rail.operations.track_failures import TrackFailures
from emurail.laws.rail.operations.wait_graph import WaitGraph, alarming_deadlocks
from emurail.laws.rail.roles.dispatcher import DISPATCHER, DispatcherRole, only_seat
from emurail.laws.rail.roles.driver import DriverRole
from emurail.laws.text import counted, listed
from emurail.world.actions import Action, Phase, Question, Rule, Screen
from emurail.world.laws import Form, Laws, Topic
from emurail.world.parts import Element, Locus, Part, State
from emurail.world.roles import Role
from emurail.world.view import View
from emurail.world.world import World

DRIVING = (
    "Take any train that has no driver. It starts with its brakes on, and the cab calls out each switch and stop. "
    "Each order takes a tick."
)
DRIVING_ON_LINES = (
    "Take any trip that has no driver. It starts with its brakes on. It calls at its stops by itself, never leaves "
    "before its time, and waits at signals. When it forms another trip, you stay with the train."
)
DRIVING_ROUTED = (
    "Take any train that has no driver. It finishes each operation by itself. After forward it starts the next as soon "
    "as that is due and free, by its quickest route."
)
PASSENGERS = Topic(
    "travellers",
    "Passengers plan by the timetable, and change trains. A train may wait for a late feeder: its controller decides "
    "that, unless its driver or dispatcher does. The order auto withdraws their decision.",
    ("passengers", "connections", *DECISIONS),
)


class RailLaws(Laws):
    """The laws of a world with `LAWS rail`. Most methods delegate to the `operations` and `display` packages."""

    happenings = HAPPENINGS
    watched_attributes = (closed_and_slow_attributes.CLOSED, closed_and_slow_attributes.SLOWNESS)
    directions = HEADINGS
    sensed: Collection[str] = lookahead.SENSED
    unsteady: Collection[str] = lookahead.UNSTEADY
    topics: Sequence[Topic] = (
        Topic("driving", DRIVING, ("trains", "drive", *ORDERS, *POINTS, "reverse", "withdraw", "leave", "timetable")),
        Topic(
            "dispatching",
            "A dispatcher gives standing orders to the trains of a seat. A driver can give them to their own train.",
            ("seats", "dispatch", "orders", *VERBS, "delays", "alarm", "resign"),
        ),
        Topic("mending", "Work on failed track halves the time until its repair.", ("failures", "attend", "mend")),
    )

    def __init__(self, railway: Railway) -> None:
        self.railway = railway
        self.endless = railway.settings.repeat
        self.runner = runner = TickRunner(railway)
        self._driving = DriverCommands(railway, runner)
        self._dispatching, self._track_failures = DispatcherCommands(railway, runner), TrackFailures(railway)
        if railway.is_described:
            self.topics = (
                Topic(
                    "driving", DRIVING_ROUTED if railway.settings.is_routed else DRIVING_ON_LINES, self.topics[0].verbs
                ),
                *self.topics[1:],
            )
        self._digested = self._records()
        self._compared: tuple[RailSettings | None, State] = None, {}
        self.rules = [
            Rule("repair", runner.repair, Phase.RESTORE, {"on": Train}, on_cancel=runner.postpone_repair),
            Rule("turn-round", runner.turn_round, Phase.RESTORE, {"on": Train}, on_cancel=runner.requeue_turn_round),
            Rule("breakdown", runner.break_down, Phase.BEFALL, {"on": Train, "duration": int}),
            random_fault_rule(railway, "random-breakdown", runner.break_down),
            cancellation_rule(railway),
            *self._driving.rules,
            *self._dispatching.rules,
            *self._track_failures.rules,
            Rule("move-trains", runner.move, Phase.MOVE, derived=True),
            random_fault_rule(railway, "departure-delay", runner.delay_departure),
            Rule("draw-breakdowns", runner.draw, Phase.REVIEW, derived=True),
            Rule("patrol", runner.patrol, Phase.REVIEW, derived=True),
        ]
        self.commands = [*self._driving.commands, *self._dispatching.commands, *self._track_failures.commands]
        self.powers = operator_commands(railway)
        self.properties = properties(railway, runner)
        self.questions = [
            Question("trains", "trains", "List the trains.", partial(info_commands.trains, railway), drawn=True),
            Question(
                "status",
                "status [TRAIN]",
                "Where a train is, and what is ahead.",
                partial(info_commands.status, railway),
            ),
            Question("why", "why [TRAIN]", "What holds a train.", partial(info_commands.why, railway)),
            Question(
                "timetable",
                "timetable [TRAIN]",
                "A train's booked and actual times.",
                partial(info_commands.timetable, railway),
                drawn=True,
            ),
            *(
                [
                    Question(
                        "delays",
                        "delays",
                        "The worst delays, and their causes.",
                        partial(info_commands.delays, railway),
                    )
                ]
                if railway.settings.margin is not None
                else []
            ),
            Question("alarm", "alarm", "Name every deadlock.", partial(info_commands.alarm, railway)),
            *self._dispatching.questions,
            *self._track_failures.questions,
            Question(
                "map",
                "map [PLACE] [ascii]",
                "Draw the track around you, a train, a station or a zone.",
                partial(info_commands.show_map, railway),
                aliases=("m",),
                drawn=True,
            ),
        ]
        if railway.passengers:
            self._add_passengers(railway.passengers)

    def _add_passengers(self, passengers: Passengers) -> None:
        """Add the senses, questions and help that only a world with passengers or connections has."""
        railway = self.railway
        self.sensed = (*self.sensed, *passenger_senses.SENSED)
        self.unsteady = (*self.unsteady, *passenger_senses.UNSTEADY)
        self.topics = (*self.topics, PASSENGERS)
        questions = list(self.questions)
        if passengers.has_demand:
            usage, text = "passengers [STATION|TRAIN]", "Who waits and who is aboard."
            answer = partial(passenger_tables.passengers_answer, railway, passengers)
            questions.append(Question("passengers", usage, text, answer, drawn=True))
        if has_connections(railway):
            usage, text = "connections [TRAIN]", "List the connections that will be missed unless a train waits."
            answer = partial(passenger_tables.connections_answer, railway)
            questions.append(Question("connections", usage, text, answer, drawn=True))
        self.questions = questions

    def notice(self, part: Part, attribute: str) -> None:
        closed_and_slow_attributes.notice(self.railway, part, attribute)

    def begin(self) -> None:
        self.runner.begin()
        self._track_failures.begin()

    def ending(self) -> str | None:
        if self.railway.settings.deadlock_ends and (deadlocks := alarming_deadlocks(self.railway)):
            return f"there is a deadlock of {listed(train.title for train in deadlocks[0].ring)}"
        everyone_home = 0 < self.railway.arrived == len(self.railway.fleet)
        return "every train has arrived" if everyone_home and not self.endless else None

    def metrics(self) -> dict[str, float]:
        return metrics(self.railway)

    def findings(self) -> list[str]:
        if isinstance(self.railway, RoutedRailway):
            costs, faults = routed_text.highest_costs(self.railway), routed_text.missed_bounds(self.railway)
            return [
                *(["", *faults] if faults else []),
                *(["", "The highest costs:"] if costs else []),
                *(f"  {line}" for line in costs),
            ]
        delays = worst_delays(self.railway) if self.railway.settings.margin is not None else []
        passengers = self.railway.passengers
        journeys = passenger_tables.worst_journeys(self.railway, passengers) if passengers else []
        sections = {"The worst delays:": delays, "Where passengers lost most time:": journeys}
        return [
            line for title, lines in sections.items() if lines for line in ("", title, *(f"  {each}" for each in lines))
        ]

    def closing_scores(self) -> dict[Element, float]:
        railway = self.railway
        scores: dict[Element, float] = dict(zip(railway.fleet, closing_rewards(railway).tolist(), strict=True))
        for seat in railway.seats:
            earned = sum(train.score + scores[train] for train in seat.trains)
            handles = [train.handle for train in seat.trains]
            scores[seat] = fleet_score(railway.trains, handles) if railway.settings.fleet_score else earned
        return scores

    def alarms(self) -> list[dict[str, Any]]:
        railway = self.railway
        return [
            {
                "text": status_text.alarm(deadlock),
                "trains": [railway.world.parts.reference(train) for train in deadlock.ring],
                "cells": [railway.cell_reference(train.cell_index) for train in deadlock.ring],
                "behind": [railway.world.parts.reference(train) for train in deadlock.behind],
            }
            for deadlock in WaitGraph(railway).deadlocks
        ]

    def senses(self, element: Element) -> dict[str, object]:
        railway, passengers = self.railway, self.railway.passengers
        if isinstance(element, DispatcherSeat):
            senses = self._dispatching.senses(element)
            return senses | passenger_senses.seat_senses(railway, element, passengers) if passengers else senses
        if not (train := railway.train_of(element)):
            return self._track_failures.senses(element)
        senses = lookahead.senses(train)
        return senses | passenger_senses.cab_senses(train, passengers) if passengers else senses

    def forms(self) -> dict[str, Form]:
        zones = [self.railway.world.parts.zones[number].label for number in self.railway.layout.zones]
        headings = DIRECTIONS if self.railway.is_described else HEADINGS
        own = passenger_senses.FORMS if self.railway.passengers else {}
        return {**lookahead.FORMS, **own, "zone": Form(zones), "heading": Form(headings)}

    def describe(self, locus: Locus) -> list[str]:
        if isinstance(locus, Station):
            return self.railway.world.recall(("board", locus), partial(self._board, locus))
        if isinstance(locus, Cell):
            return self._track_failures.describe(locus)
        train = getattr(locus, "container", None)
        return [*filter(None, [train.description]), *status_text.status(train)] if isinstance(train, Train) else []

    def _board(self, station: Station) -> list[str]:
        railway = self.railway
        return [*train_tables.station_board(railway, station), *passenger_text.waiting_lines(railway, station)]

    def picture(self, screen: Screen) -> list[str]:
        if isinstance(self.railway, LineRailway):
            return line_text.overview(self.railway)
        if isinstance(self.railway, RoutedRailway):
            return routed_text.overview(self.railway)
        return text_map.overview(self.railway, screen)

    def views(self) -> list[View]:
        if not len(self.railway.layout.ids):
            return []
        if isinstance(self.railway, RoutedRailway):
            return [RoutedView(self.railway, self._traffic)]
        return [
            LineView(self.railway, self._traffic) if isinstance(self.railway, LineRailway) else GridView(self._traffic)
        ]

    @cached_property
    def _traffic(self) -> RailTraffic:
        return RailTraffic(self.railway)

    def traffic(self) -> RailTraffic | None:
        return self._traffic if self.railway.fleet else None

    def summary(self) -> list[str]:
        passengers = self.railway.passengers
        return [*self._counts_of_parts(), *(passenger_tables.summary(self.railway, passengers) if passengers else [])]

    def _counts_of_parts(self) -> list[str]:
        railway = self.railway
        if isinstance(railway, LineRailway):
            return line_text.summary(railway)
        if isinstance(railway, RoutedRailway):
            return routed_text.summary(railway)
        counts = {"zone": len(railway.track.sizes), "track cell": len(railway.track.ids)}
        counts |= {"station": len(set(railway.stations.values())), "train": len(railway.fleet)}
        return [counted(count, noun) for noun, count in counts.items()]

    def interpret(self, element: Element, answer: object) -> Action | None:
        if isinstance(element, Train) and is_move(answer):
            return Action("move", by=element.id, text=Move(answer).name.lower())
        return None

    def is_turning_round(self, element: Element) -> bool:
        return self.endless and isinstance(element, Train) and element.has_arrived and not self.railway.is_described

    def can_team(self, element: Element) -> bool:
        return isinstance(element, Train)

    def team(self, members: Sequence[Element]) -> TrainTeam:
        return TrainTeam(self.railway, self.runner.orders, [member for member in members if isinstance(member, Train)])

    def hold(self, element: Element) -> None:
        if isinstance(element, Train) and not element.has_arrived:
            element["order"] = Order.STOP
        if isinstance(element, DispatcherSeat):
            for train in element.trains:
                self.railway.give_order(train, DispatchOrder("hold"))

    def release(self, operator: Element) -> None:
        self._driving.leave_cab(operator)
        self._dispatching.release_seat(operator)

    def command_to_take(self, element: Element) -> str | None:
        verb = "drive" if isinstance(element, Train) else "dispatch" if isinstance(element, DispatcherSeat) else None
        return verb and f"{verb} {self.railway.world.parts.reference(element)}"

    def can_wait_for_operator(self, element: Element) -> bool:
        return isinstance(element, Train | DispatcherSeat)

    def actions_to_halt(self, element: Element) -> list[Action]:
        return self._driving.actions_to_halt(element) if isinstance(element, Train) else []

    def suggested_commands(self, person: Element) -> list[str]:
        mending = ["mend"] if self.railway.failures and self._track_failures.senses(person).get("at_failure") else []
        return [*mending, *self._dispatching.suggestions(person), *self._driving.suggestions(person)]

    def role(self, element: Element, actor: Element) -> Role | None:
        if isinstance(element, DispatcherSeat):
            return DispatcherRole(self.runner.orders, element, actor)
        return DriverRole(element, actor) if isinstance(element, Train) else None

    def default_player(self) -> str | None:
        seats = self.railway.seats
        if len(seats) == 1:
            return self.railway.world.parts.reference(seats[0])
        return DISPATCHER if self.railway.fleet else None

    def add_player(self, name: str) -> Element | None:
        return only_seat(self.railway) if name == DISPATCHER and self.railway.fleet else None

    @property
    def _unusual_settings(self) -> State:
        if self._compared[0] is not self.railway.settings:
            self._compared = self.railway.settings, _changed(asdict(self.railway.settings), asdict(RailSettings()))
        return self._compared[1]

    def _records(self) -> NDArray[np.uint8]:
        """A copy of each train's record as bytes, which are much quicker to compare than fields."""
        trains = self.railway.trains
        return trains.view(np.uint8).reshape(len(trains), trains.itemsize).copy()

    def state(self) -> State:
        railway = self.railway
        records = self._records()
        for handle in np.flatnonzero((records != self._digested).any(axis=1)).tolist():
            railway.world.parts.touch(railway.fleet[handle])
        self._digested = records
        failures = {"failed": sorted(railway.failures.items())} if railway.failures else {}
        return {
            "track": railway.layout.fingerprint,
            **({"works": railway.planned_works} if railway.planned_works else {}),
            **(
                {"unreleased": [*railway.unreleased().items()]}
                if isinstance(railway, LineRailway | RoutedRailway)
                else {}
            ),
            **failures,
            **({"passengers": railway.passengers.state()} if railway.passengers else {}),
            **self._unusual_settings,
        }


def rail_laws(world: World) -> RailLaws:
    """The rail laws of a world, which must have them."""
    return next(laws for laws in world.laws.values() if isinstance(laws, RailLaws))


def railway_of(world: World) -> Railway:
    return rail_laws(world).railway


def _changed(settings: dict[str, object], defaults: dict[str, object]) -> State:
    """The settings that differ from their defaults, in a form that the digest can hash."""
    changed: State = {}
    for name, value in settings.items():
        default = defaults[name]
        if value == default:
            continue
        if isinstance(value, dict) and isinstance(default, dict):
            changed[name] = _changed(value, default)
        else:
            changed[name] = sorted(value) if isinstance(value, frozenset) else str(value)
    return changed
