"""Bindings, which connect a controller to its elements: they give it percepts, and apply its decisions to the world."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from emurail.control import parameters
from emurail.control.controller import BaseController, Controller, History, Percept, TeamController
from emurail.control.controller_assignment import Assigned, BehaviourMemory, team_laws
from emurail.control.controller_registry import Plugin
from emurail.control.error_handling import OnFault, reported
from emurail.control.help_pages import help_text
from emurail.control.typed_commands import world_entries
from emurail.errors import ControllerError
from emurail.failures import describe_failure
from emurail.language.dialect import FIRST, LAST
from emurail.laws.written.laws import written_laws
from emurail.world.actions import Action, Refusal, Screen, UnknownCommand, split_command
from emurail.world.laws import Team
from emurail.world.parts import Element
from emurail.world.roles import Role
from emurail.world.world import World

T = TypeVar("T")

Decisions = list[tuple["ControllerBinding", object]]
HOLD = object()  # In place of the decision of a controller that has failed.


class ControllerBinding:
    """The connection between one controller object and the elements that it controls in one world."""

    def __init__(self, world: World, name: str, controller: BaseController, elements: Sequence[Element]) -> None:
        self.world = world
        self.name = name
        self.controller = controller
        self.elements = elements

    def begin(self) -> None:
        """Tell the controller that a trial begins."""
        self.call(self.controller.reset)

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Give the controller a state that it has saved."""
        self.call(self.controller.load_state, state)
        self.resume()

    def resume(self) -> None:
        """Tell the controller that it goes on in this world, which has been loaded or copied."""

    def end(self) -> None:
        """Give the controller its final percept, and tell it that the trial is over."""
        raise NotImplementedError

    def think(self) -> object:
        """Ask the controller, and return its decision. No part of the world changes."""
        raise NotImplementedError

    def act(self, decision: Any) -> None:
        """Apply a decision that `think` returned."""
        raise NotImplementedError

    def hold(self) -> None:
        """Keep the elements safe in a tick for which the controller failed."""
        raise NotImplementedError

    def fault(self, what: str) -> ControllerError:
        """Make an error that names the controller, its elements and the tick."""
        labels = [self.world.parts.reference(element) for element in self.elements[:3]]
        more = f" and {len(self.elements) - 3} more" if len(self.elements) > 3 else ""
        return ControllerError(f"controller {self.name} of {', '.join(labels)}{more}, at {self.world.when()}: {what}")

    def call(self, method: Callable[..., T], *arguments: object) -> T:
        """Call one of the controller's methods, and turn any exception into a `ControllerError`."""
        try:
            return method(*arguments)
        except (Exception, SystemExit) as error:
            raise self.fault(describe_failure(error)) from error


def begin_all(bindings: Sequence[ControllerBinding], on_fault: OnFault | None) -> None:
    """Begin a trial for each binding. With `on_fault`, a failure is reported and the rest go on."""
    for binding in bindings:
        with reported(on_fault):
            binding.begin()


def end_all(bindings: Sequence[ControllerBinding], on_fault: OnFault | None) -> None:
    for binding in bindings:
        with reported(on_fault):
            binding.end()


class ElementBinding(ControllerBinding):
    """Binds a `Controller` to one element. It is not asked while that is busy, finished or operated by a person."""

    def __init__(self, world: World, name: str, controller: Controller, element: Element) -> None:
        super().__init__(world, name, controller, [element])
        self.element = element
        self.uses_senses = controller.uses_senses
        # A subclass may use the name `history` for something else.
        self.history = controller.history if isinstance(controller.history, History) else History(0)
        self.known_score = element.score  # As of the last percept.
        self.unsteady = frozenset(name for laws in world.laws.values() for name in laws.unsteady)
        self.axes = tuple(axis for laws in world.laws.values() for axis in laws.axes(element))
        if self.uses_senses:
            world.perceptions.listen(element)

    def begin(self) -> None:
        self.history.clear()
        self.known_score = self.element.score
        super().begin()

    def end(self) -> None:
        world, element = self.world, self.element
        if element not in world.drivers:
            is_over = element.is_done or not world.parts.holds(element) or bool(world.outcome())
            self.controller.percept = self._perceive(world.closing_scores().get(element, 0), is_over)
            self.call(self.controller.done)

    def senses(self) -> dict[str, object]:
        return self.world.senses(self.element) if self.uses_senses else {}

    def _perceive(self, closing_score: float = 0, finished: bool = False) -> Percept:
        world, element = self.world, self.element
        score = element.score + closing_score
        percept = Percept(
            world.scheduler.tick,
            world.parts.reference(element),
            world.perceptions.take(element),
            world.open_commands(element),
            world.senses(element) if self.uses_senses else {},
            score,
            score - self.known_score,
            finished,
            (world.seed, element.id),
            self.unsteady,
            self.axes,
            not world.has_old_draws and world.laws.keys() == {FIRST, LAST},
        )
        self.known_score = score
        self.history.percepts.append(percept)
        return percept

    def think(self) -> Action | Refusal | None:
        world, element = self.world, self.element
        if element in world.drivers:
            world.perceptions.take(element)
            self.known_score = element.score
            return None
        if element.is_done:
            if any(laws.is_turning_round(element) for laws in world.laws.values()):
                self.end()
                self.begin()
            else:
                world.perceptions.forget_old(element)
            return None
        if world.is_busy(element):
            return None
        answer = self.ask()
        try:
            return None if answer is None else world.read(element, answer)
        except UnknownCommand as unknown:
            if self.answer_question(answer):
                return None
            raise self.fault(str(unknown)) from None
        except Refusal as refusal:
            return refusal

    @cached_property
    def _role(self) -> Role:
        return self.world.role(self.element, self.element)

    def answer_question(self, line: object) -> bool:
        """If a line is a question such as `look`, put its answer into the next percept. Return whether it is one."""
        world, element = self.world, self.element
        verb, said = split_command(line) if isinstance(line, str) else ("", "")
        try:
            if question := world.questions.get(verb):
                text = self._role.answer(question, said, Screen(shows_hidden=False))
            elif verb == "help":
                text = help_text(world, (), world_entries(world, element), said)
            else:
                return False
        except Refusal as refusal:
            text = str(refusal)
        world.perceptions.tell(element, text)
        return True

    def ask(self) -> object:
        answer = self.call(self.controller.process, self._perceive())
        self.history.actions.append(answer)
        return answer

    def act(self, decision: Action | Refusal | None) -> None:
        if isinstance(decision, Refusal):
            self.world.refuse(self.element, decision)
        elif decision:
            self.world.schedule(decision)

    def hold(self) -> None:
        self.world.hold(self.element)


class TeamBinding(ControllerBinding):
    """Binds a `TeamController` to its elements, through the `Team` that their laws provide."""

    controller: TeamController

    def __init__(
        self, world: World, name: str, controller: TeamController, elements: Sequence[Element], team: Team
    ) -> None:
        super().__init__(world, name, controller, elements)
        self.team = team

    def resume(self) -> None:
        self.call(self.controller.resume, self.team.percept())

    def end(self) -> None:
        self.controller.percept = self.team.percept()
        self.call(self.controller.done)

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


class ExternalController(Controller):
    """Stands for whatever gives an element its actions from outside, such as an environment. It is never asked."""

    uses_senses = False
    history_length = 0


class ExternalBinding(ElementBinding):
    """Binds an `ExternalController`, for which no percept is made."""

    def end(self) -> None:
        pass

    def think(self) -> None:
        return None


class BehaviourBinding(ElementBinding):
    """Binds a BEHAVIOUR, a controller written in the world's own files, to one element."""

    def __init__(self, world: World, name: str, memory: BehaviourMemory, element: Element) -> None:
        super().__init__(world, name, memory, element)
        self._behaviour, self._memory = written_laws(world).behaviours[name], memory

    def end(self) -> None:
        if self.element not in self.world.drivers:
            self.world.perceptions.take(self.element)
            self.known_score = self.element.score

    @cached_property
    def _role(self) -> Role:
        return self.world.role(self.element, self.element)

    def answer_question(self, line: object) -> bool:
        """A behaviour asks none, since a compiled world has no texts to answer with."""
        return False

    def ask(self) -> str | None:
        world, element, score = self.world, self.element, self.element.score
        heard = tuple([event.text for event in world.perceptions.take(element)])
        commands = world.open_commands(element) if self._behaviour.reads_commands else ()
        known = world.senses(element)
        known.update(score=score, reward=score - self.known_score, commands=commands, heard=heard)
        self.known_score = score
        return self._behaviour.decide(element, known, self._memory.values)


class ControllerKey(NamedTuple):
    """Identifies a controller object across trials and saves, by its name and its first element."""

    controller: str
    label: str
    id: int

    @classmethod
    def of(cls, controller: str, element: Element) -> "ControllerKey":
        return cls(controller, element.label, element.id)


Instances = dict[ControllerKey, BaseController]


def bind_controllers(world: World, assigned: Assigned, instances: Instances) -> list[ControllerBinding]:
    """Make a binding for each team or single element. It reuses the controllers in `instances`, and adds new ones."""
    groups: defaultdict[object, list[Element]] = defaultdict(list)
    for element, plugin in assigned.items():
        is_team = issubclass(plugin.kind, TeamController) and team_laws(world, element)
        groups[(plugin.name, id(plugin.instance)) if is_team else element].append(element)
    return [_bind(world, assigned[elements[0]], elements, instances) for elements in groups.values()]


def _bind(world: World, plugin: Plugin, elements: list[Element], instances: Instances) -> ControllerBinding:
    first = elements[0]
    key = ControllerKey.of(plugin.name, first)
    if key not in instances:
        if plugin.instance is not None and any(plugin.instance is other for other in instances.values()):
            raise ControllerError(
                "one Controller object cannot control several elements. Give its class, or name one element."
            )
        instances[key] = _construct(world, plugin, elements) if plugin.instance is None else plugin.instance
    controller = instances[key]
    if isinstance(controller, BehaviourMemory):
        return BehaviourBinding(world, plugin.name, controller, first)
    if isinstance(controller, ExternalController):
        return ExternalBinding(world, plugin.name, controller, first)
    if isinstance(controller, TeamController) and (laws := team_laws(world, first)):
        return TeamBinding(world, plugin.name, controller, elements, laws.team(elements))
    assert isinstance(controller, Controller)
    return ElementBinding(world, plugin.name, controller, first)


def _construct(world: World, plugin: Plugin, elements: list[Element]) -> BaseController:
    given = parameters.arguments(world, plugin, elements)
    try:
        return plugin.kind(**given)
    except Exception as error:
        raise ControllerError(f"the controller {plugin.name} cannot be made: {describe_failure(error)}") from error
