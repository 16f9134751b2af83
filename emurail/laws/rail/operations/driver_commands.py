"""Taking a train, giving it orders, and handing it back."""

from emurail.laws.rail.display import passenger_text, status_text
from emurail.laws.rail.kernel.records import Move, Order, TrainState
from emurail.laws.rail.model.parts import DispatchOrder, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.rail.operations import lookahead
from emurail.laws.rail.operations.name_lookup import find_train
from emurail.laws.rail.operations.passenger_waits import present_wait
from emurail.laws.rail.operations.tick_runner import TickRunner
from emurail.laws.rooms.descriptions import surroundings
from emurail.laws.rooms.movement import walks
from emurail.laws.text import sentence
from emurail.world.actions import Action, Command, Refusal, Rule, UnknownCommand, unlisted
from emurail.world.parts import Element, Locus
from emurail.world.perception import SIGHT

ORDERS = {
    "forward": (Order.FORWARD, "Go, and keep going until told otherwise."),
    "approach": (Order.APPROACH, "Go as far as the next switch or stop, and halt there."),
    "stop": (Order.STOP, "Halt, and stay halted until told otherwise."),
}
REPLIES = {"forward": "Forward.", "approach": "Forward, to the next switch or stop.", "stop": "Brakes on."}
HINT = (
    "The brakes are on. Type forward to go and stop to halt; left and right set the next switch. "
    "Type approach to halt at the next switch or stop."
)
HINT_ON_LINES = (
    "The brakes are on. Type forward to go and stop to halt. The train calls at its stops by itself, and its route is "
    "set for it. Type approach to halt at the next station."
)
HINT_ROUTED = (
    "It stays in its present operation until you type forward. Type stop to halt at the end of one, and map to see "
    "what lies ahead."
)
POINTS = {"left": Move.LEFT, "straight": Move.NOTHING, "right": Move.RIGHT}
STARTING = ("forward", "approach", "run", "route", "siding")  # The commands that set a standing train going.


class DriverCommands:
    """The commands for driving a train. A train's own controller can give the same ones as a person in its cab."""

    def __init__(self, railway: Railway, runner: TickRunner) -> None:
        self.railway = railway
        self.world = railway.world
        self.runner = runner
        self._hint = HINT_ROUTED if railway.settings.is_routed else HINT_ON_LINES if railway.is_described else HINT
        afterwards = "which cancels its trip" if railway.is_described else "to start again"
        points = (
            "Not on these lines, where the route is set for you." if railway.is_described else "Set the next switch {}."
        )
        self.rules = [
            Rule("drive", self._drive, needs={"by": Element, "on": Train}),
            Rule("leave", self._leave, needs={"by": Element}),
            Rule("withdraw", self._withdraw, needs={"by": Element}),
            *(Rule(verb, self._order, needs={"by": Element}) for verb in ORDERS),
            *(Rule(verb, self._set_points, needs={"by": Element}) for verb in POINTS),
            Rule("move", self._move, needs={"by": Train, "text": str}),
        ]
        self.commands = [
            Command("drive", "drive TRAIN", "Take over a train.", self._read_drive, walks, unlisted),
            *(self._cab_command(verb, help_text) for verb, (_, help_text) in ORDERS.items()),
            *(self._cab_command(verb, points.format(verb), not railway.is_described) for verb in POINTS),
            self._cab_command("withdraw", f"Have the train hauled off the line, {afterwards}.", offered=False),
            Command("leave", "leave", "Hand the train back.", self._read_leave, walks, unlisted),
        ]

    def _cab_command(self, verb: str, help_text: str, offered: bool = True) -> Command:
        def read(element: Element, said: str) -> Action:
            self._driven_by(element)
            if said:
                raise UnknownCommand(f"Type {verb} alone.")
            return Action(verb, by=element.id)

        def options(element: Element) -> list[str]:
            return [""] if offered and self.railway.train_of(element) else []

        aliases = ("f",) if verb == "forward" else ()
        every = [""] if offered else []
        overrides = STARTING if verb == "stop" else ()
        return Command(
            verb, verb, help_text, read, options=options, aliases=aliases, every_option=every.copy, overrides=overrides
        )

    def suggestions(self, person: Element) -> list[str]:
        """What someone in a cab may want to type, besides the commands that have arrow keys."""
        train = self.railway.train_of(person)
        if train is None or train is person:
            return []
        always = [*([] if self.railway.is_described else ["straight"]), "status", "leave"]
        if not (self.railway.driver(train) is person and train.is_on_map):
            return always
        can_reverse = self.railway.settings.reversing is not None and train["state"] == TrainState.STOPPED
        return [*always, "withdraw", *(["reverse"] if can_reverse else [])]

    def actions_to_halt(self, train: Train) -> list[Action]:
        """What makes a train stand while its driver is away. Empty if it is standing so already.

        It is held as well as stopped, so that it is not hauled off and the planner routes others around it. If its seat
        is taken it is only stopped, as the hold would outlast the driver.
        """
        railway, driver = self.railway, self.railway.driver(train)
        if driver is None or train.has_arrived:
            return []
        stop = Action("stop", by=driver.id)
        if railway.holder_of(train.seat) in (None, driver):
            is_held = railway.order_of(train) == DispatchOrder("hold")
            return [] if is_held else [stop, Action("hold", by=driver.id, on=train.id)]
        return [stop] if train["order"] != Order.STOP or railway.order_of(train) else []

    def _driven_by(self, element: Element) -> Train:
        train = self.railway.train_of(element)
        if train is None or (self.railway.driver(train) or train) is not element:
            raise Refusal("You are not driving a train. Type trains for a list, and drive TRAIN to take one.")
        return train

    def _read_drive(self, person: Element, said: str) -> Action:
        if not said:
            raise Refusal("Drive which train? Type trains for a list.")
        return Action("drive", by=person.id, on=find_train(self.railway, said).id)

    def _read_leave(self, person: Element, said: str) -> Action:
        if self.railway.train_of(person) is None:
            raise Refusal("You are not in a train. To leave the world, type quit.")
        return Action("leave", by=person.id)

    def _drive(self, action: Action) -> None:
        person, train = self.world.part(action.by, Element), self.world.part(action.on, Train)
        if driver := self.railway.driver(train):
            raise Refusal(f"{'You are' if driver is person else f'{driver.title} is'} driving {train.title} already.")
        if (holder := self.railway.holder_of(train.seat)) not in (None, person, train.seat):
            raise Refusal(f"{sentence(train.title)} is one of {holder and holder.title}'s trains.")
        if person.fixed or not (train.inside and train.inside.has_room_for(person)):
            raise Refusal(f"There is no room in the cab of {train.title}.")
        self.leave_cab(person)
        perceptions = self.world.perceptions
        perceptions.emit(person.held_by, SIGHT, sentence(f"{person.title} goes to drive {train.title}."), person)
        train.boarded_at = person.held_by
        self.world.parts.move(person, train.inside)
        self.world.drivers[train] = person
        # A moving train would run on through switches and stops before its new driver had read a line.
        train["order"], train["points"] = Order.NONE if train.has_arrived else Order.STOP, Move.NOTHING
        train["move"] = Move.NOTHING  # Its team has answered for this tick, and that would go before the brakes.
        self.railway.give_order(train, None)
        self.world.parts.touch(train)
        self.runner.announcer.tell_all(train, f"is taken over by {person.title}")
        if person in perceptions.inboxes:
            hint = "" if train.has_arrived else f"\n{self._hint}"
            perceptions.tell(person, surroundings(self.world, person) + hint)

    def _leave(self, action: Action) -> None:
        person = self.world.part(action.by, Element)
        if train := self.leave_cab(person):
            self.world.perceptions.tell(person, f"You hand back {train.title}.\n{surroundings(self.world, person)}")

    def leave_cab(self, person: Element) -> Train | None:
        """Take a person out of a cab, and return the train, or None if they were in none.

        They step onto the station at which the train stands, if that has an exit, or else return to where they boarded.
        """
        train = self.railway.train_of(person)
        if train is None or train is person:
            return None
        station: Locus | None = self.railway.station_at(train.viewpoint)
        destination = station if station and station.exits else train.way_back or self.world.entrance
        self.world.parts.move(person, destination)
        self.world.perceptions.emit(
            destination, SIGHT, sentence(f"{person.title} steps down from {train.title}."), person
        )
        if self.railway.driver(train) is person:
            del self.world.drivers[train]
            train["order"], train["points"], train.boarded_at = Order.NONE, Move.NOTHING, None
            if not self.railway.holder_of(train.seat):
                self.railway.give_order(train, None)
            self.world.parts.touch(train)
            self.runner.announcer.tell_all(train, f"is handed back by {person.title}")
        return train

    def _in_service(self, action: Action) -> tuple[Element, Train]:
        element = self.world.part(action.by, Element)
        train = self._driven_by(element)
        if train.has_arrived:
            raise Refusal(f"{sentence(train.title)} has finished its journey.")
        return element, train

    def _order(self, action: Action) -> None:
        element, train = self._in_service(action)
        self._set_standing_order(train, ORDERS[action.verb][0])
        if element is train:
            return
        reply = REPLIES[action.verb]
        if self.railway.is_described:
            reply = reply.replace(
                "switch or stop", "choice of routes" if self.railway.settings.is_routed else "station"
            )
        if action.verb != "stop" and train["broken_until"]:
            reply += f" The train will move when it is repaired, at {self.world.when(train['broken_until'])}."
        elif action.verb != "stop" and (wait := present_wait(train)):
            reply += f" The train {passenger_text.wait_text(train, wait)}"
        elif action.verb != "stop" and self.railway.is_described:
            if (due := max(train["departure"], train["held_until"] - 1)) >= self.world.tick:
                reply += f" The train will leave at {self.world.when(due)}."
        elif action.verb != "stop" and not train.is_on_map and train["departure"] >= self.world.tick:
            reply += f" The train will depart after {self.world.when(train['departure'])}."
        self.world.perceptions.tell(element, reply)

    def _set_points(self, action: Action) -> None:
        element, train = self._in_service(action)
        if self.railway.is_described:
            how = (
                "track, type route RESOURCE"
                if self.railway.settings.is_routed
                else "platform, type route STATION/NUMBER"
            )
            raise Refusal(f"On these lines the route is set for you. To choose a {how}.")
        train["points"] = POINTS[action.verb]
        if element is train:
            return
        ahead = lookahead.look_ahead(train)
        if ahead.switch is None:
            reply = "There is no switch ahead."
        elif ahead.switch.set_to != action.verb:
            reply = f"That switch has no way {action.verb}. {status_text.switch_ahead(train, ahead.switch, ahead.leg)}"
        else:
            reply = f"The switch {status_text.cells_ahead(ahead.switch.cells)} is set {action.verb}."
        self.world.perceptions.tell(
            element, f"{reply} {status_text.train_ahead(ahead.obstacle)}" if ahead.obstacle else reply
        )

    def _withdraw(self, action: Action) -> None:
        _, train = self._in_service(action)
        if not train.is_on_map:
            raise Refusal(f"{sentence(train.title)} is not on the line.")
        self.runner.withdraw(train, "at its driver's wish")

    def _move(self, action: Action) -> None:
        """Apply a `Move` for this tick alone. It ends any standing order."""
        train = self._driven_by(self.world.part(action.by, Train))
        name = (action.text or "").upper()
        if name not in Move.__members__:
            raise Refusal(f"There is no move called {action.text}.")
        train["move"] = Move[name]
        self._set_standing_order(train, Order.NONE)

    def _set_standing_order(self, train: Train, order: Order) -> None:
        """Set the cab's standing order.

        That ends a dispatcher's order too, unless it comes from the controller of a train whose seat is held.
        """
        train["order"] = order
        if self.railway.driver(train) or not self.railway.holder_of(train.seat):
            self.railway.give_order(train, None)
