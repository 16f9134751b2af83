"""`RescueLaws`, which plugs search and rescue into a world: its rules, commands, questions, senses and metrics."""

from collections.abc import Mapping, Sequence

import numpy as np

from emurail.laws.rescue import senses, text_display
from emurail.laws.rescue.announcer import HAPPENINGS, RescueAnnouncer
from emurail.laws.rescue.arena import Arena, metrics_of
from emurail.laws.rescue.expression_properties import properties
from emurail.laws.rescue.kernel.records import AXES, TALLIES
from emurail.laws.rescue.manual_control_commands import GuideCommands
from emurail.laws.rescue.parts import KINDS, NO_PUSH, Rescuer, Victim
from emurail.laws.rescue.role import RescuerRole
from emurail.laws.rescue.team_interface import RescueTeam
from emurail.laws.rescue.text_display import Questions
from emurail.laws.rescue.view import RescueView
from emurail.laws.text import counted
from emurail.world.actions import Action, Phase, Rule, Screen
from emurail.world.laws import Form, Laws, Topic
from emurail.world.parts import Element, Locus, State
from emurail.world.roles import Role
from emurail.world.view import View
from emurail.world.world import World

MOTION = Action("move-rescuers")
RESCUING = "Take any rescuer that has no guide. Victims follow it when it comes near. Lead each to its safe zone."


class RescueLaws(Laws):
    """The laws of a world with `LAWS rescue`."""

    episodic = True
    happenings = HAPPENINGS
    sensed = senses.SENSED
    unsteady = senses.UNSTEADY
    topics = (Topic("rescuing", RESCUING, ("rescuers", "guide", "push", "head", "stop", "leave")),)

    def __init__(self, arena: Arena) -> None:
        self.arena, self.world = arena, arena.world
        self._guiding = GuideCommands(arena)
        self.rules = [*self._guiding.rules, Rule(MOTION.verb, self._move, Phase.MOVE, derived=True)]
        self.commands = self._guiding.commands
        self.questions = Questions(arena).all
        self.properties = properties(arena)

    def begin(self) -> None:
        self.arena.place()
        self.world.schedule(MOTION)

    def _move(self, action: Action) -> None:
        self.world.schedule(MOTION)
        announcer = RescueAnnouncer(self.arena)
        self.arena.step()
        announcer.tell()

    def ending(self) -> str | None:
        return "every victim has been saved" if self.arena.saved == len(self.arena.all(Victim)) else None

    def metrics(self) -> dict[str, float]:
        return metrics_of(self.arena.arrays, 0)

    def senses(self, element: Element) -> dict[str, object]:
        rescuer = self.arena.rescuer_of(element)
        return senses.senses(self.arena, rescuer) if rescuer else {}

    def forms(self) -> Mapping[str, Form]:
        return senses.FORMS

    def axes(self, element: Element) -> tuple[str, ...]:
        return AXES if isinstance(element, Rescuer) and self.arena.settings.is_continuous else ()

    def describe(self, locus: Locus) -> list[str]:
        return [text_display.progress(self.arena)] if locus is self.world.entrance else []

    def feelings(self, element: Element) -> list[str]:
        rescuer = self.arena.rescuer_of(element)
        return text_display.surroundings(self.arena, rescuer) if rescuer else []

    def picture(self, screen: Screen) -> list[str]:
        arena = self.arena
        arena.place()
        return [
            *text_display.overview(arena, screen),
            text_display.progress(arena),
            "",
            *text_display.roster(arena),
            "",
        ]

    def views(self) -> list[View]:
        return [RescueView(self.arena)]

    def summary(self) -> list[str]:
        return [counted(len(self.arena.all(kind)), kind.noun) for kind in KINDS]

    def interpret(self, element: Element, answer: object) -> Action | None:
        return self._guiding.interpret(element, answer)

    def can_team(self, element: Element) -> bool:
        return isinstance(element, Rescuer)

    def team(self, members: Sequence[Element]) -> RescueTeam:
        return RescueTeam(self.arena, [member for member in members if isinstance(member, Rescuer)])

    def hold(self, element: Element) -> None:
        if isinstance(element, Rescuer):
            self._guiding.set_course(element, NO_PUSH)

    def release(self, operator: Element) -> None:
        self._guiding.hand_back(operator)

    def command_to_take(self, element: Element) -> str | None:
        return f"guide {element.label or element.id}" if isinstance(element, Rescuer) else None

    def role(self, element: Element, actor: Element) -> Role | None:
        return RescuerRole(self.arena, element, actor) if isinstance(element, Rescuer) else None

    def state(self) -> State:
        arena = self.arena
        records = {kind.array: getattr(arena.arrays, kind.array)[0][list(kind.kept)].tolist() for kind in KINDS}
        return {
            **{name: (np.array(rows, float) + 0.0).tolist() for name, rows in records.items()},  # Without any -0.0.
            **{name: int(arena.episode[name]) for name in TALLIES},
            "covered": np.packbits(arena.arrays.covered).tobytes().hex(),
            "rewards": arena.settings.unusual_rewards(),
            **arena.settings.unusual(),
        }


def arena_of(world: World) -> Arena:
    """The arena of a world, which must have the rescue laws."""
    return next(laws.arena for laws in world.laws.values() if isinstance(laws, RescueLaws))
