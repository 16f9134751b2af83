"""The role of a train's driver, who is asked only when there is something to decide."""

from collections.abc import Collection, Hashable, Iterator, Sequence

from emurail.laws.rail.display import status_text
from emurail.laws.rail.kernel.movement import cells_to_halt
from emurail.laws.rail.kernel.records import Order, TrainState
from emurail.laws.rail.model.parts import VERBS, Train
from emurail.laws.rail.operations.driver_commands import ORDERS, POINTS
from emurail.laws.rail.operations.endangered_connections import DECISIONS, has_connections
from emurail.laws.rail.operations.lookahead import Lookahead, is_free_to_go, look_ahead, stands_as_ordered
from emurail.laws.rail.operations.wait_graph import current_waits
from emurail.laws.rail.roles import briefings
from emurail.laws.rail.roles.incidents import Incidents
from emurail.laws.rail.roles.reminders import Reminder
from emurail.laws.rail.roles.shared import PASSENGER_VERBS, ticks_of
from emurail.laws.text import sentence
from emurail.world.actions import Action
from emurail.world.parts import Element
from emurail.world.roles import Role, unread

QUESTIONS = ("look", "status", "why", "timetable", "trains", "alarm", "failures", "map")
MOST_EVENTS = 5
NEAR = 2  # How many cells before a switch, or before it would have to brake for a stop, its driver is asked.
ON_A_MAP = (
    "It keeps to your last command. It goes straight on at a switch unless you set that, and runs through a stop "
    "unless you type approach. Other trains may be coming on a single track."
)
ON_LINES = "It keeps to your last command. It calls at its stops and waits at signals by itself, and its route is set."


class DriverRole(Role):
    """Driving one train for one journey. After a command, time runs on until the driver is needed again."""

    is_paced = True
    finish = "your journey is over"

    def __init__(self, train: Train, actor: Element) -> None:
        super().__init__(train.railway.world, train, actor)
        self._train, self._railway = train, train.railway
        railway = train.railway
        can_fail = any(railway.rules[0][name]["odds"] for name in ("failures", "switch_failures"))
        self.verbs = [
            *ORDERS,
            *(() if railway.is_described else POINTS),
            *(verb for verb in VERBS if verb != "auto" or has_connections(railway)),
            *(["reverse"] if railway.settings.reversing is not None else []),
            *(["mend"] if can_fail else []),
            "withdraw",
            *PASSENGER_VERBS,
            *QUESTIONS,
        ]
        self._incidents = Incidents(railway, [train])
        self._journeys = train.journeys
        self._told: set[Hashable] = set()  # The situations that held after the last tick.
        self._was_obstructed = False
        self._reminder: Reminder | None = None  # While it stands, and only its driver keeps it from going.

    def briefing(self) -> list[str]:
        railway, train = self._railway, self._train
        stops = [railway.leg_name(leg) for leg in range(train["leg"], train["last_leg"])]
        journey = f"from {railway.place_name(train['start'])} to {railway.leg_name(train['last_leg'])}"
        calls = f", calling at {', '.join(stops[: briefings.MOST_NAMED])}" if stops else ""
        return [
            f"You drive {train.title} {journey}{calls}. Arrive on time. Its brakes are on until you type forward.",
            ON_LINES if railway.is_described else ON_A_MAP,
            briefings.penalties(railway, [train]),
        ]

    def is_immediate(self, action: Action) -> bool:
        return action.verb in (*ORDERS, *POINTS, *VERBS, *DECISIONS)

    def ends_turn(self, action: Action) -> bool:
        """Setting a switch does not, while the train still waits for the word to go."""
        return action.verb in (*ORDERS, *VERBS) or not self._waits_for_driver()

    def note_action(self, action: Action) -> None:
        if action.verb not in ("stop", "hold"):
            self._reminder = None
        if action.verb == "forward":  # It may follow an `approach` that a switch cut short.
            self._told.discard(("stop", self._train["leg"]))

    def _waits_for_driver(self) -> bool:
        train = self._train
        has_brakes_on = train["order"] in (Order.NONE, Order.STOP) and train not in self._railway.orders
        return (
            train["state"] != TrainState.MOVING and (has_brakes_on or stands_as_ordered(train)) and is_free_to_go(train)
        )

    def reasons(self) -> list[str]:
        situations = dict(self._situations(look_ahead(self._train)))
        new = [text for key, text in situations.items() if key not in self._told]
        # A stop is told once, though the train's order changes.
        self._told = {*situations, *(key for key in self._told if isinstance(key, tuple) and key[0] == "stop")}
        return [*self._incidents.deadlocks(), *self._incidents.connections(), *new, *self._cue_to_go()]

    def _cue_to_go(self) -> list[str]:
        now = self.world.tick
        if not self._waits_for_driver():
            self._reminder = None
        elif self._reminder is None or self._reminder.is_due(now):
            first = Reminder(now, ticks_of(self._railway, minutes=2, ticks=10))
            self._reminder = self._reminder.next(now) if self._reminder else first
            return [f"{sentence(self._train.title)} stands, and may go. Type forward or approach."]
        return []

    def _situations(self, ahead: Lookahead) -> Iterator[tuple[Hashable, str]]:
        """What calls for a decision now, each with a key that stays the same while it lasts."""
        railway, train = self._railway, self._train
        if not train.is_on_map and train.wanted is None:
            return
        if train.wanted is not None:
            queue = current_waits(railway).queue_from(train)
            if len(queue) > 1 and (queue[-1]["state"] != TrainState.MOVING or len(queue) > 2):
                yield ("blocked", queue[1]), status_text.why(train)
        is_obstructed = bool(ahead.obstacle or ahead.closure is not None)
        if self._was_obstructed and not is_obstructed and self._reminder and self._waits_for_driver():
            yield "clear", "The line ahead is clear again."
        self._was_obstructed = is_obstructed
        if ahead.closure is not None:
            yield ("closed", ahead.closure), "The track ahead is closed."
        if ahead.distance is None:
            yield "lost", f"No way leads on to {railway.leg_name(ahead.leg)}."
        if not railway.is_described:
            yield from self._situations_on_a_map(ahead)

    def _situations_on_a_map(self, ahead: Lookahead) -> Iterator[tuple[Hashable, str]]:
        railway, train, switch, obstacle = self._railway, self._train, ahead.switch, ahead.obstacle
        if obstacle and obstacle.oncoming:
            yield ("oncoming", obstacle.train), f"{sentence(obstacle.train.title)} faces you on the line ahead."
        if train in railway.orders or train["order"] in (Order.NONE, Order.STOP):
            return
        if switch and switch.cells <= NEAR and ahead.distance is not None:
            is_obstructed = ahead.closure is not None or (
                obstacle and (obstacle.oncoming or obstacle.train.is_standing)
            )
            if train["order"] == Order.FORWARD and (switch.set_to != switch.best or is_obstructed):
                yield ("switch", switch.place), f"Set the switch: {' or '.join(switch.ways)}."
        is_near = ahead.distance is not None and ahead.distance <= cells_to_halt(train.record) + NEAR
        is_to_call = ahead.leg < train["last_leg"] and not railway.is_served(ahead.leg)
        if is_near and is_to_call and train["order"] == Order.FORWARD:
            yield ("stop", ahead.leg), f"{railway.leg_name(ahead.leg)} is a stop. Type approach to halt there."

    def news(self, events: Sequence[tuple[int, str]]) -> list[str]:
        """The latest messages in the cab, with their times."""
        return [f"[{self.world.when(tick)}] {text}" for tick, text in list(events)[-MOST_EVENTS:]]

    def view(self, known: Collection[str] = ()) -> list[str]:
        first, *rest = status_text.status(self._train)
        return unread([first.removeprefix(f"{sentence(self.world.when())}. "), *rest], known)

    @property
    def is_finished(self) -> bool:
        return self._train.has_arrived or self._train.journeys > self._journeys

    @property
    def is_score_final(self) -> bool:
        """Not if passengers whom the train has delayed or left behind are still to be charged to it."""
        return not (self._railway.passengers and self._railway.settings.passenger_delay)
