"""Deciding which element each player plays, and which controllers drive the rest."""

import re
import reprlib
from collections.abc import Mapping, Sequence

from emurail.control.controller_assignment import EVERY
from emurail.control.controller_registry import Choice
from emurail.errors import EmurailError, suggestion
from emurail.language.blueprint import Blueprint
from emurail.language.diagnostics import WorldError
from emurail.language.serializer import world_texts
from emurail.laws.name_matching import name_key
from emurail.world.part_registry import NoSuchPart
from emurail.world.parts import Element
from emurail.world.roles import Role
from emurail.world.world import World

VISITOR = "visitor"
VISITORS = re.compile(rf"{VISITOR}(-[0-9]{{1,4}})?")  # The names of new visitors.


def _agents(world: World) -> list[Element]:
    return [each for each in world.parts.of_type(Element) if each.control and not each.hidden]


def _default_player(world: World) -> str:
    if world.player:
        return world.parts.reference(world.player)
    if named := next(filter(None, (laws.default_player() for laws in world.laws.values())), None):
        return named
    agents = _agents(world)
    return world.parts.reference(agents[0]) if len(agents) == 1 else VISITOR


class Cast:
    """The players of a world.

    Attributes:
        blueprint: The world's files, with any element that the laws have added for a player.
        elements: By the name of each player, the identifier of their element, or None for a new visitor.
    """

    def __init__(self, blueprint: Blueprint, players: Sequence[str] | None) -> None:
        self.blueprint, self._world = blueprint, blueprint.build()
        if isinstance(players, str) or not (players is None or (isinstance(players, Sequence) and players)):
            raise EmurailError(f"players is a list of one or more names, not {reprlib.repr(players)}")
        self.elements: dict[str, int | None] = {}
        for name in players or [_default_player(self._world)]:
            if not isinstance(name, str):
                raise EmurailError(f"a player is named by a label, not by {reprlib.repr(name)}")
            element = self._find(name)
            if name in self.elements or (element and element.id in self.elements.values()):
                raise EmurailError(f"{name} is named twice, and can have only one player")
            self.elements[name] = element.id if element else None
        for name, number in self.elements.items():
            if number and self._world.parts.get(number) is None:
                raise EmurailError(f"{name} cannot be played together with the other players, who replace it")

    def _find(self, name: str) -> Element | None:
        world = self._world
        try:
            part = world.parts.find(name, kind=Element)
        except NoSuchPart:
            part = None
        if isinstance(part, Element):
            return part
        if VISITORS.fullmatch(name):
            if world.player:
                raise EmurailError(
                    f"this world has no visitors. Play its PLAYER, {world.parts.reference(world.player)}"
                )
            return None
        playable = [each for each in world.parts.of_type(Element) if each.control or world.command_to_take(each)]
        if len(named := [each for each in playable if name_key(each.title) == name_key(name)]) == 1:
            return named[0]
        before = world.digest()
        if added := next(filter(None, (laws.add_player(name) for laws in world.laws.values())), None):
            return added if world.digest() == before else self._rebuilt_with(added, name)
        known = [
            _default_player(world),
            *(each.label or each.title for each in playable),
            *[VISITOR] * (not world.player),
        ]
        raise EmurailError(f"this world has no player called {name[:60]}. {suggestion(name, known)}".strip())

    def _rebuilt_with(self, added: Element, name: str) -> Element:
        try:
            self.blueprint = Blueprint.from_texts(world_texts(self._world))
            self._world = self.blueprint.build()
        except WorldError as error:
            raise EmurailError(f"{name} cannot be played in this world: {error.problems[0].message}") from None
        return self._world.part(added.id, Element)

    def role(self, name: str) -> Role | None:
        """Return a player's role in a world that has not begun, or None for a visitor."""
        number = self.elements[name]
        element = None if number is None else self._world.part(number, Element)
        return self._world.role(element, element) if element else None

    def choices(self, controller: Choice | Mapping[str, Choice] | None) -> dict[str, Choice]:
        """Return the controllers by element: those that the roles ask for, and then those that the user has chosen."""
        if controller is None:
            controller = {}
        chosen = dict(controller) if isinstance(controller, Mapping) else {EVERY: controller}
        if EVERY in chosen:
            return chosen
        roles = filter(None, map(self.role, self.elements))
        return {str(each.id): name for role in roles for each, name in role.default_controllers().items()} | chosen
