"""Deciding which controller takes which element."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from emurail.control import controller_registry, parameters
from emurail.control.controller import Controller, TeamController
from emurail.control.controller_registry import Choice, Plugin
from emurail.errors import ControllerError, suggestion
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import Problem, Problems
from emurail.language.load_context import NO_CONTROL
from emurail.language.schema import Entry, Item
from emurail.language.serializer import world_texts
from emurail.laws.written.laws import written_laws
from emurail.world.laws import Laws
from emurail.world.part_registry import NoSuchPart, folded
from emurail.world.parts import Element, Stored
from emurail.world.world import World

# A wildcard in place of an element: the PLAYER, or else every element that has a controller and is not hidden.
EVERY = "*"

Assigned = dict[Element, Plugin]


class BehaviourMemory(Controller):
    """The memory of one element under a BEHAVIOUR. The behaviour's rules belong to the world."""

    history_length = 0

    def __init__(self, /, **initial: Stored) -> None:
        self.initial = initial

    def reset(self) -> None:
        self.values = dict(self.initial)

    def save_state(self) -> Mapping[str, Any]:
        return self.values

    def load_state(self, state: Mapping[str, Any]) -> None:
        for name in self.initial.keys() & state.keys():
            self.values[name] = tuple(state[name]) if isinstance(state[name], list) else state[name]


class BindingPolicy(Enum):
    """Which of the controllers named in a world's files are made. An element keeps the name even if it is not."""

    ALL = auto()  # One that cannot be found is an error.
    KNOWN = auto()  # One that cannot be found is skipped.
    NONE = auto()  # No controller that the files name is made.


@dataclass
class ControllerAssignment:
    """The controllers and parameters chosen from outside a world's files, as by `--controller` and `--param`.

    `assign` combines them with what the files name, and writes the result into the elements.
    """

    choices: Mapping[str, Choice] = field(default_factory=dict)
    parameters: Mapping[str, Stored] = field(default_factory=dict)
    is_lenient: bool = False  # Whether to ignore choices and parameters for elements that no longer exist.
    given: dict[str, Plugin] = field(default_factory=dict)  # The user's own classes, which no file may name.
    policy: BindingPolicy = BindingPolicy.ALL
    _found: dict[str, Plugin | None] = field(default_factory=dict)

    def without_overrides(self) -> "ControllerAssignment":
        """Return an assignment for a world whose elements already have these choices and parameters written in."""
        return ControllerAssignment(given=self.given, policy=self.policy)

    def allowed_names(self) -> Collection[str] | None:
        """Return the controller names that a world's files may use, or None if any is allowed."""
        return controller_registry.registered() if self.policy is BindingPolicy.ALL else None

    def assign(self, world: World) -> Assigned:
        """Set each element's `control` and `parameters`, and return the plugin of each that gets a controller."""
        found = (self._find(world, choice) for choice in self.choices.values())
        self.given |= {each.name: each for each in found if each and ":" in each.name and each.instance is None}
        named: dict[Element, Choice] = {}
        for reference, choice in self.choices.items():
            if reference != EVERY and self._applies_to(world, reference):
                element = world.parts.find(reference, kind=Element)
                if not isinstance(element, Element):
                    raise ControllerError(f"{reference} is no element, so it can have no controller")
                named[element] = choice
        elements = [each for each in world.parts.of_type(Element) if each.control or each in named]
        if world.player and world.player not in elements:
            elements = sorted([*elements, world.player], key=lambda each: each.id)
        plugin = self._find(world, self.choices[EVERY]) if EVERY in self.choices else None
        if plugin and not self.is_lenient and not any(self._is_replaced(world, each) for each in elements):
            hint = f"Name one: ELEMENT={plugin.name}"
            raise ControllerError(f"this world has no element for {plugin.name} to control. {hint}")
        assigned = self._assign_each(world, elements, named)
        for key, value in sorted(self.parameters.items(), key=lambda pair: "." in pair[0]):
            reference, _, name = key.rpartition(".")
            if not reference or self._applies_to(world, reference):
                part = world.parts.find(reference, kind=Element) if reference else None
                asked = {element: plugin for element, plugin in assigned.items() if part in (None, element)}
                if not parameters.set_where_accepted(name, value, asked) and not self.is_lenient:
                    raise parameters.unaccepted_error(key, asked)
        return assigned

    def _applies_to(self, world: World, reference: str) -> bool:
        """Whether to apply a choice or parameter for this element. A lenient assignment skips missing elements."""
        try:
            return not self.is_lenient or bool(world.parts.find(reference))
        except NoSuchPart:
            return False

    def assign_created(self, world: World, elements: Iterable[Element]) -> Assigned:
        """As `assign`, for elements that were created while the world ran."""
        assigned = self._assign_each(world, elements, {})
        for key, value in self.parameters.items():
            if "." not in key:
                parameters.set_where_accepted(key, value, assigned)
        return assigned

    def _assign_each(self, world: World, elements: Iterable[Element], named: Mapping[Element, Choice]) -> Assigned:
        assigned = {}
        for element in elements:
            if element in named or self._is_replaced(world, element):
                plugin = self._find(world, named[element] if element in named else self.choices[EVERY])
            elif self._is_left_unbound(world, element.control):
                continue
            elif ":" in element.control:
                if (plugin := self.given.get(element.control)) is None:
                    raise _not_given(world, element)
            else:
                plugin = self._find(world, element.control) if element.control else None
            if not _suits(world, plugin, element):
                assert plugin
                raise ControllerError(
                    f"{plugin.name} drives teams of trains or rescuers, and cannot control {element.title}"
                )
            if plugin is None or plugin.name != element.control or plugin.instance is not None:
                element.parameters = {}  # They were meant for another controller.
            element.control = plugin.name if plugin else ""
            if plugin:
                assigned[element] = plugin
        return assigned

    def _is_left_unbound(self, world: World, control: str) -> bool:
        if self.policy is BindingPolicy.KNOWN:
            known = controller_registry.registered(), self.given, written_laws(world).behaviours
            return not any(control in names for names in known)
        return self.policy is BindingPolicy.NONE

    def _is_replaced(self, world: World, element: Element) -> bool:
        """Whether the wildcard choice replaces this element's controller."""
        if EVERY not in self.choices or not (element is world.player if world.player else not element.hidden):
            return False
        plugin = self._find(world, self.choices[EVERY])
        if plugin and issubclass(plugin.kind, TeamController) and any(laws.has_teams for laws in world.laws.values()):
            return team_laws(world, element) is not None  # Even one that could drive the crews too is for the trains.
        return _suits(world, plugin, element)

    def _find(self, world: World, choice: Choice) -> Plugin | None:
        if not isinstance(choice, str):
            return controller_registry.find(choice)
        if choice not in self._found:
            behaviours = written_laws(world).behaviours
            if own := behaviours.get(folded(choice)):
                self._found[choice] = Plugin(own.name, BehaviourMemory, memory=own.memory)
            else:
                self._found[choice] = controller_registry.find(choice, behaviours)
        return self._found[choice]


def check_controllers(blueprint: Blueprint, world: World) -> None:
    """Raise the errors about the controllers named in a world's files that running it with no flags would raise."""
    problems = Problems()
    for control in (each for file in blueprint.files for each in _controls_in(file) if ":" in each.value):
        message = f"a world's files never run code, so CONTROL cannot load {control.value[:100]}"
        if "TICK" in blueprint.blocks("WORLD")[0]:  # A save records the class that it was run with.
            blueprint.warnings.append(Problem(control.spot, message, f"Give --controller {control.value}", True))
        else:
            hint = f"Remove it, and give --controller {control.value} to run or serve. Or register it by name."
            problems.add(control.spot, message, hint)
    problems.raise_any()
    for element, plugin in ControllerAssignment(policy=BindingPolicy.KNOWN).assign(world).items():
        if element.parameters:
            parameters.arguments(world, plugin, [element], is_complete=False)


def _controls_in(entry: Entry) -> Iterator[Item]:
    for name, item in entry.in_order():
        if isinstance(item.value, Entry):
            yield from _controls_in(item.value)
        elif name == "CONTROL" and isinstance(item.value, str):
            yield item


def team_laws(world: World, element: Element) -> Laws | None:
    """Return the laws under which this element can be in a team, or None."""
    return next((laws for laws in world.laws.values() if laws.can_team(element)), None)


def _suits(world: World, plugin: Plugin | None, element: Element) -> bool:
    return plugin is None or issubclass(plugin.kind, Controller) or team_laws(world, element) is not None


def _not_given(world: World, element: Element) -> ControllerError:
    label = world.parts.reference(element)
    return ControllerError(
        f"{label} is controlled by {element.control}, and a world's files never run code. "
        f"Give it again: --controller {element.control}, or --controller {label}={element.control}"
    )


def reassigned_texts(
    world: World, assignment: ControllerAssignment, element: Element | None, name: str
) -> tuple[dict[str, str], list[Element]]:
    """Return the world's files with a controller assigned, and the elements whose controller that changes.

    If `element` is None, the controller goes to the elements that `--controller` would give it to. `name` comes over
    the network, so it can refer to no Python file except those that `assignment` already has.
    """
    known = [*written_laws(world).behaviours, *controller_registry.registered(), *assignment.given, NO_CONTROL]
    spelling = next((each for each in known if folded(each) == folded(name)), None)
    if spelling is None:
        raise ControllerError(f"There is no controller called {name[:60]}. {suggestion(name, known, most=20)}".strip())
    twin = Blueprint.from_texts(world_texts(world)).build()
    elements = {each: each.control for each in twin.parts.of_type(Element)}
    choice = assignment.given.get(spelling, spelling)
    ControllerAssignment({str(element.id) if element else EVERY: choice}, policy=BindingPolicy.NONE).assign(twin)
    changed = [each for each, control in elements.items() if each.control != control]
    if not changed:
        raise ControllerError(f"That would change nothing. Name an element that is not under {spelling} yet.")
    return world_texts(twin), changed
