"""The role of a rescuer's guide, who knows only what the rescuer observes."""

from collections.abc import Collection

from emurail.laws.rescue import text_display
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.parts import Rescuer
from emurail.world.parts import Element
from emurail.world.roles import Role, unread


class RescuerRole(Role):
    """Guiding one rescuer, a tick at a time. The guide cannot leave it, as they would then see the whole arena."""

    verbs = ("push", "head", "stop", "wait", "look", "status", "map", "rescuers")

    def __init__(self, arena: Arena, rescuer: Rescuer, actor: Element) -> None:
        super().__init__(arena.world, rescuer, actor)
        self._arena, self._rescuer = arena, rescuer

    def briefing(self) -> list[str]:
        return [
            f"You guide {self._rescuer.title}. Victims follow it when it comes near. Lead each to its safe zone.",
            "You score for escorting victims and bringing them to safety, and lose for collisions and for idling.",
        ]

    def view(self, known: Collection[str] = ()) -> list[str]:
        return unread(text_display.surroundings(self._arena, self._rescuer), known)
