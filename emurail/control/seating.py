"""Deciding which controller takes which elements."""

from collections import defaultdict
from collections.abc import Mapping

from emurail.control import plugins
from emurail.control.controller import BaseController, TeamController
from emurail.control.plugins import Choice, Plugin, describe_failure
from emurail.control.seats import Seat, SoloSeat, TeamSeat
from emurail.errors import ControllerError
from emurail.world.laws import Laws
from emurail.world.parts import Element
from emurail.world.world import World

EVERY = "*"  # In place of an element: all that the world gives a controller.
Hired = dict[tuple[str, int], BaseController]  # By name and first element.


def seat_controllers(world: World, choices: Mapping[str, Choice], hired: Hired) -> list[Seat]:
    """Controllers come from `hired` if they are there, and new ones are added to it."""
    groups: defaultdict[object, list[tuple[Element, Plugin]]] = defaultdict(list)
    for element, plugin in _assign(world, choices).items():
        element.control = plugin.name if plugin else ""
        if plugin:
            is_team = issubclass(plugin.kind, TeamController)
            groups[(plugin.name, id(plugin.instance)) if is_team else element].append((element, plugin))
    # Events from a save are kept only for a controller that will read them.
    inboxes, world.perceptions.inboxes = world.perceptions.inboxes, {}
    seats = [_seat(world, group[0][1], [element for element, _ in group], hired) for group in groups.values()]
    for element, inbox in world.perceptions.inboxes.items():
        inbox += inboxes.get(element, ())
    if len({id(seat.controller) for seat in seats}) < len(seats):
        raise ControllerError(
            "one Controller object cannot control several elements. Give its class, or name one element."
        )
    return seats


def _team_laws(world: World, element: Element) -> Laws | None:
    return next((laws for laws in world.laws.values() if laws.can_team(element)), None)


def _suits(world: World, plugin: Plugin | None, element: Element) -> bool:
    return plugin is None or not issubclass(plugin.kind, TeamController) or _team_laws(world, element) is not None


def _assign(world: World, choices: Mapping[str, Choice]) -> dict[Element, Plugin | None]:
    controlled = [element for element in world.parts.of_type(Element) if element.control]
    chosen: dict[Element, Plugin | None] = {}
    if EVERY in choices:
        plugin = plugins.find(choices[EVERY])
        chosen = {element: plugin for element in controlled if _suits(world, plugin, element)}
        if plugin and not chosen:
            raise ControllerError(
                f"this world has no element for {plugin.name} to control. Name one: ELEMENT={plugin.name}"
            )
    for reference, choice in choices.items():
        if reference != EVERY:
            element = world.parts.find(reference, kind=Element)
            if not isinstance(element, Element):
                raise ControllerError(f"{reference} is no element, so it can have no controller")
            chosen[element] = plugins.find(choice)
    for element in controlled:
        if element not in chosen and ":" in element.control:
            label = world.parts.reference(element)
            raise ControllerError(
                f"{label} is controlled by {element.control}, and a world's files never run code. "
                f"Give it again: --controller {element.control}, or --controller {label}={element.control}"
            )
        if element not in chosen:
            chosen[element] = plugins.find(element.control)
    for element, plugin in chosen.items():
        if plugin and not _suits(world, plugin, element):
            raise ControllerError(f"{plugin.name} drives teams of trains, and cannot control {element.title}")
    return dict(sorted(chosen.items(), key=lambda pair: pair[0].id))


def _seat(world: World, plugin: Plugin, elements: list[Element], hired: Hired) -> Seat:
    key = plugin.name, elements[0].id
    if key not in hired:
        try:
            hired[key] = plugin.instance if plugin.instance is not None else plugin.kind()
        except Exception as error:
            raise ControllerError(f"the controller {plugin.name} cannot be made: {describe_failure(error)}") from error
    laws = _team_laws(world, elements[0])
    if laws and isinstance(hired[key], TeamController):
        return TeamSeat(world, plugin.name, hired[key], elements, laws.team(elements))
    return SoloSeat(world, plugin.name, hired[key], elements[0])
