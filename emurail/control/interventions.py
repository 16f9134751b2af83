"""All that may change a running world from outside, between two ticks. Each is plain data, for the journal."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from emurail.control import visitors
from emurail.control.error_handling import OnFault, reported
from emurail.language.blueprint import Blueprint
from emurail.laws.format1 import OldRule
from emurail.laws.text import sentence
from emurail.world.actions import Action, filled_fields
from emurail.world.parts import Element, Ref, Stored
from emurail.world.perception import SIGHT

if TYPE_CHECKING:
    from emurail.control.simulation import Simulation


def plain_action(action: Action) -> dict[str, Any]:
    fields = filled_fields(action)
    if action.values is not None:
        fields["values"] = {name: _plain(value) for name, value in action.values.items()}
    return fields


def _plain(value: Stored) -> object:
    return vars(value) if isinstance(value, Ref) else list(map(_plain, value)) if isinstance(value, tuple) else value


def action_of(fields: Mapping[str, Any]) -> Action:
    action = Action(**fields)
    values = action.values and {name: _stored(value) for name, value in action.values.items()}
    return action._replace(values=values)


def _stored(value: Any) -> Stored:
    return Ref(**value) if isinstance(value, dict) else tuple(map(_stored, value)) if isinstance(value, list) else value


@dataclass
class Intervention:
    """The names of its fields are part of the format of recordings."""

    can_be_refused: ClassVar[bool] = False  # If so, it is not carried out unless the journal has taken it.

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> Any:
        raise NotImplementedError


@dataclass
class Come(Intervention):
    """A person comes in: a new one, or one who was away. Gives their element."""

    name: str
    person: int | None = None
    has_account: bool = False

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> Element:
        world = simulation.world
        person = visitors.create(world, self.name) if self.person is None else world.part(self.person, Element)
        if self.has_account and OldRule.RESULTS_BY_NAME.holds_in(world):
            simulation.results.register(self.name)
        simulation.results.admit(self.name, self.has_account)
        with reported(on_fault):
            visitors.bring_in(world, person)
        return person


@dataclass
class Register(Intervention):
    """A guest makes an account of their name."""

    name: str

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        simulation.results.register(self.name)


@dataclass
class Leave(Intervention):
    """A person goes away, and can come back."""

    person: int
    is_cut_off: bool

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        with reported(on_fault):
            visitors.send_away(simulation.world, simulation.world.part(self.person, Element), self.is_cut_off)


@dataclass
class Forget(Intervention):
    """A person goes for good."""

    person: int

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        with reported(on_fault):
            visitors.remove(simulation.world, simulation.world.part(self.person, Element))


@dataclass
class Release(Intervention):
    """A person loses what they operate."""

    person: int

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        with reported(on_fault):
            simulation.world.release(simulation.world.part(self.person, Element))


@dataclass
class Play(Intervention):
    """A person takes the world's PLAYER over."""

    person: int

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        world = simulation.world
        if world.player:
            world.operators[world.player] = world.part(self.person, Element)


@dataclass
class Finish(Intervention):
    """The controllers are told that the trial is over. If it `counts`, whoever played it is credited."""

    counts: bool = False

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        world = simulation.world
        with reported(on_fault):
            if self.counts and world.player and (person := world.operators.get(world.player)):
                world.credit(person, trials=1, **world.metrics())
        simulation.finish(on_fault)


@dataclass
class Abandon(Intervention):
    """A person gives up the trial that they were playing."""

    person: int

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        simulation.world.credit(simulation.world.part(self.person, Element), abandoned=1)


@dataclass
class Trial(Intervention):
    seed: int

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        with reported(on_fault):
            simulation.start_over(self.seed, on_fault)


@dataclass
class Teleport(Intervention):
    can_be_refused = True
    element: int
    place: int

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        world = simulation.world
        element, place = world.part(self.element, Element), visitors.locus_of(world, self.place)
        with reported(on_fault):
            visitors.interrupt(world, element)
            origin = element.held_by
            world.parts.move(element, place)
            for locus, verb in () if element.hidden else ((origin, "vanishes"), (place, "appears")):
                world.perceptions.emit(locus, SIGHT, sentence(f"{element.title} {verb}."), element)


@dataclass
class Schedule(Intervention):
    """An action is queued for the next tick."""

    can_be_refused = True
    action: dict[str, Any]

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        simulation.world.schedule(action_of(self.action))


@dataclass
class Cancel(Intervention):
    can_be_refused = True
    due: int
    action: dict[str, Any]

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> str:
        return simulation.world.cancel(action_of(self.action), self.due)


@dataclass
class Rebuild(Intervention):
    """The world is replaced by a revision of it."""

    can_be_refused = True
    texts: dict[str, str]

    @cached_property
    def blueprint(self) -> Blueprint:
        return Blueprint.from_texts(self.texts)

    def apply(self, simulation: "Simulation", on_fault: OnFault) -> None:
        simulation.rebuild(self.blueprint, on_fault)


# By what a recording calls each.
INTERVENTIONS: dict[str, type[Intervention]] = {
    "come": Come,
    "register": Register,
    "leave": Leave,
    "forget": Forget,
    "release": Release,
    "play": Play,
    "teleport": Teleport,
    "finish": Finish,
    "abandon": Abandon,
    "trial": Trial,
    "schedule": Schedule,
    "cancel": Cancel,
    "rebuild": Rebuild,
}
KEYWORDS = {kind: keyword for keyword, kind in INTERVENTIONS.items()}
