"""Interventions: the changes made to a running world from outside, between two ticks.

Each is plain data, so that it can be written to the journal and replayed.
"""

from collections.abc import Mapping
from dataclasses import InitVar, dataclass
from typing import Any, ClassVar

from emurail.control import visitor_elements
from emurail.control.error_handling import OnFault, reported
from emurail.control.runtime import Runtime
from emurail.language.blueprint import Blueprint
from emurail.laws.format1 import OldRule
from emurail.laws.text import sentence
from emurail.world.actions import Action, filled_fields
from emurail.world.parts import Element, Ref, Stored
from emurail.world.perception import SIGHT
from emurail.world.world import World


def plain_action(action: Action) -> dict[str, Any]:
    """Convert an action to a dict that JSON can hold."""
    fields = filled_fields(action)
    if action.values is not None:
        fields["values"] = {name: _plain(value) for name, value in action.values.items()}
    return fields


def _plain(value: Stored) -> object:
    if isinstance(value, Ref):
        return vars(value)
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def action_of(fields: Mapping[str, Any]) -> Action:
    """Convert what `plain_action` returned back to an action."""
    action = Action(**fields)
    values = action.values and {name: _stored(value) for name, value in action.values.items()}
    return action._replace(values=values)


def _stored(value: Any) -> Stored:
    if isinstance(value, dict):
        return Ref(**value)
    return tuple(map(_stored, value)) if isinstance(value, list) else value


@dataclass
class Intervention:
    """A change to a running world. The field names of each subclass are part of the recording format."""

    can_be_refused: ClassVar[bool] = False  # If so, it is applied only once the journal has been written.

    def apply(self, runtime: Runtime, on_fault: OnFault) -> Any:
        raise NotImplementedError


@dataclass
class Come(Intervention):
    """A visitor enters, for the first time or after being away. `apply` returns their element."""

    name: str
    person: int | None = None
    has_account: bool = False

    def apply(self, runtime: Runtime, on_fault: OnFault) -> Element:
        world = runtime.world
        person = visitor_elements.create(world, self.name) if self.person is None else world.part(self.person, Element)
        if self.has_account and OldRule.RESULTS_BY_NAME.holds_in(world):
            runtime.results.register(self.name)
        runtime.results.admit(self.name, self.has_account)
        with reported(on_fault):
            visitor_elements.bring_in(world, person)
        return person


@dataclass
class Register(Intervention):
    """A guest registers their name as an account."""

    name: str

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        runtime.results.register(self.name)


@dataclass
class Leave(Intervention):
    """A visitor leaves or is disconnected. Their element is kept, so that they can come back."""

    person: int
    is_cut_off: bool

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        with reported(on_fault):
            visitor_elements.send_away(runtime.world, runtime.world.part(self.person, Element), self.is_cut_off)


@dataclass
class Forget(Intervention):
    """A visitor's element is removed permanently."""

    person: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        with reported(on_fault):
            visitor_elements.remove(runtime.world, runtime.world.part(self.person, Element))


@dataclass
class Release(Intervention):
    """A visitor stops operating any element, such as a train."""

    person: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        with reported(on_fault):
            runtime.world.release(runtime.world.part(self.person, Element))


@dataclass
class Play(Intervention):
    """A person takes the world's PLAYER over."""

    person: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        world = runtime.world
        if world.player:
            world.drivers[world.player] = world.part(self.person, Element)


@dataclass
class Take(Intervention):
    """A player who has no body in the world takes an element over. `apply` returns the person who stands for them."""

    name: str
    element: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> Element:
        world = runtime.world
        element = world.part(self.element, Element)
        person = visitor_elements.create(world, self.name, has_body=False)
        if command := world.command_to_take(element):
            action = world.read(person, command)
            world.rules[action.verb].apply(action)
        else:
            world.drivers[element] = person
        return person


@dataclass
class Perform(Intervention):
    """An action that needs no tick, such as a standing order, is carried out at once. It may raise `Refusal`."""

    action: dict[str, Any]

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        action = action_of(self.action)
        runtime.world.rules[action.verb].apply(action)


@dataclass
class Finish(Intervention):
    """The controllers are told that the trial is over. If it `counts`, whoever played it is credited."""

    counts: bool = False

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        world = runtime.world
        with reported(on_fault):
            if self.counts and world.player and (person := world.drivers.get(world.player)):
                world.credit(person, trials=1, **world.metrics())
        runtime.finish(on_fault)


@dataclass
class Abandon(Intervention):
    """A person gives up the trial that they were playing."""

    person: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        runtime.world.credit(runtime.world.part(self.person, Element), abandoned=1)


@dataclass
class Trial(Intervention):
    """A new trial begins, with this seed."""

    seed: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        with reported(on_fault):
            runtime.new_trial(self.seed, on_fault)


@dataclass
class Teleport(Intervention):
    """An element is moved straight to a place, and whatever it was doing is interrupted."""

    can_be_refused = True
    element: int
    place: int

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        world = runtime.world
        element, place = world.part(self.element, Element), visitor_elements.locus_of(world, self.place)
        with reported(on_fault):
            visitor_elements.interrupt(world, element)
            origin = element.held_by
            world.parts.move(element, place)
            if not element.hidden:
                for locus, verb in ((origin, "vanishes"), (place, "appears")):
                    world.perceptions.emit(locus, SIGHT, sentence(f"{element.title} {verb}."), element)


@dataclass
class Schedule(Intervention):
    """An action is queued for the next tick."""

    can_be_refused = True
    action: dict[str, Any]

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        runtime.world.schedule(action_of(self.action))


@dataclass
class Cancel(Intervention):
    """A queued action that is due at this tick is cancelled."""

    can_be_refused = True
    due: int
    action: dict[str, Any]

    def apply(self, runtime: Runtime, on_fault: OnFault) -> str:
        return runtime.world.cancel(action_of(self.action), self.due)


@dataclass
class Rebuild(Intervention):
    """The world is replaced by an edited version, given as the text of each file."""

    can_be_refused = True
    texts: dict[str, str]
    # What the texts give, if the caller has built that already. It is not a field, so it is not recorded.
    built: InitVar[tuple[Blueprint, World] | None] = None

    def __post_init__(self, built: tuple[Blueprint, World] | None) -> None:
        self._built = built

    def apply(self, runtime: Runtime, on_fault: OnFault) -> None:
        blueprint, world = self._built or (Blueprint.from_texts(self.texts), None)
        runtime.rebuild(blueprint, world, on_fault)


# By the keyword under which a recording stores each.
INTERVENTIONS: dict[str, type[Intervention]] = {
    "come": Come,
    "register": Register,
    "leave": Leave,
    "forget": Forget,
    "release": Release,
    "play": Play,
    "take": Take,
    "perform": Perform,
    "teleport": Teleport,
    "finish": Finish,
    "abandon": Abandon,
    "trial": Trial,
    "schedule": Schedule,
    "cancel": Cancel,
    "rebuild": Rebuild,
}
KEYWORDS = {kind: keyword for keyword, kind in INTERVENTIONS.items()}
