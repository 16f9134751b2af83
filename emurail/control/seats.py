"""A controller in charge of its elements: how it is asked, and how its answers reach the world."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from emurail.control.controller import BaseController, Percept
from emurail.control.plugins import describe_failure
from emurail.errors import ControllerError
from emurail.world.actions import Action, Refusal, UnknownCommand
from emurail.world.laws import Team
from emurail.world.parts import Element
from emurail.world.world import World

T = TypeVar("T")


class Seat:
    def __init__(self, world: World, name: str, controller: BaseController, elements: Sequence[Element]) -> None:
        self.world = world
        self.name = name
        self.controller = controller
        self.elements = elements

    def percept(self) -> object:
        raise NotImplementedError

    def think(self) -> object:
        """Ask the controller. Changes no part."""
        raise NotImplementedError

    def act(self, decision: Any) -> None:
        raise NotImplementedError

    def hold(self) -> None:
        """Keep the elements safe in a tick for which the controller failed."""
        raise NotImplementedError

    def fault(self, what: str) -> ControllerError:
        labels = [self.world.parts.reference(element) for element in self.elements[:3]]
        more = f" and {len(self.elements) - 3} more" if len(self.elements) > 3 else ""
        return ControllerError(
            f"controller {self.name} of {', '.join(labels)}{more}, at tick {self.world.tick}: {what}"
        )

    def call(self, method: Callable[..., T], *arguments: object) -> T:
        """Run the controller's own code."""
        try:
            return method(*arguments)
        except (Exception, SystemExit) as error:
            raise self.fault(describe_failure(error)) from error


class SoloSeat(Seat):
    def __init__(self, world: World, name: str, controller: BaseController, element: Element) -> None:
        super().__init__(world, name, controller, [element])
        self.element = element
        self.uses_senses = getattr(controller, "uses_senses", True)
        if self.uses_senses:
            world.perceptions.listen(element)

    def percept(self) -> Percept:
        world, element = self.world, self.element
        commands = [
            f"{command.verb} {option}".strip()
            for command in world.skills(element)
            for option in (command.options(element) if command.options else [""])
        ]
        events = world.perceptions.take(element)
        senses = {}
        if self.uses_senses:
            senses = {name: value for laws in world.laws.values() for name, value in laws.senses(element).items()}
        label = world.parts.reference(element)
        return Percept(world.tick, label, events, tuple(commands), senses, (world.seed, element.id))

    def think(self) -> Action | Refusal | None:
        world, element = self.world, self.element
        if element in world.operators:
            world.perceptions.take(element)
            return None
        if world.is_busy(element) or any(laws.is_finished(element) for laws in world.laws.values()):
            return None
        answer = self.call(self.controller.process, self.percept())
        try:
            return None if answer is None else world.read(element, answer)
        except UnknownCommand as unknown:
            raise self.fault(str(unknown)) from None
        except Refusal as refusal:
            return refusal

    def act(self, decision: Action | Refusal | None) -> None:
        if isinstance(decision, Refusal):
            self.world.refuse(self.element, decision)
        elif decision:
            self.world.schedule(decision)

    def hold(self) -> None:
        for laws in self.world.laws.values():
            laws.hold(self.element)


class TeamSeat(Seat):
    def __init__(
        self, world: World, name: str, controller: BaseController, elements: Sequence[Element], team: Team
    ) -> None:
        super().__init__(world, name, controller, elements)
        self.team = team

    def percept(self) -> object:
        return self.team.percept()

    def think(self) -> object:
        answer = self.call(self.controller.process, self.team.percept())
        try:
            return self.team.read(answer)
        except UnknownCommand as unknown:
            raise self.fault(str(unknown)) from None

    def act(self, decision: object) -> None:
        self.team.obey(decision)

    def hold(self) -> None:
        self.team.hold()
