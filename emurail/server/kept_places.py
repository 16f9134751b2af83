"""The trains and seats that are kept, for a grace period, for visitors who have lost their connections."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from emurail.laws.text import counted, listed
from emurail.world.actions import Action
from emurail.world.parts import Element
from emurail.world.world import World

MOST_LOSSES = 1000  # The most absent visitors for whom it is remembered what they have lost.


def keepable(world: World, person: Element) -> list[Element]:
    """The elements that a person operates, and that can wait for them."""
    held = (element for element, operator in world.drivers.items() if operator is person)
    return [each for each in held if any(laws.can_wait_for_operator(each) for laws in world.laws.values())]


def titles(elements: Iterable[Element]) -> str:
    return listed(element.title for element in elements)


@dataclass
class KeptPlace:
    """An absent visitor's element, which stays in its cab or seat."""

    person: Element
    title: str  # Of what they held when they were cut off.
    since: float = field(default_factory=time.monotonic)
    was_halted: bool = False


class KeptPlaces:
    """The kept places by `name_key`, and what was lost by those who stayed away too long.

    `grace` is the number of seconds for which a place is kept.
    """

    def __init__(self, grace: float) -> None:
        self.grace = grace
        self.places: dict[str, KeptPlace] = {}
        self.losses: dict[str, str] = {}  # For each, a sentence on what they have lost and why, until they are told.

    @property
    def period(self) -> str:
        """The grace period, in words."""
        return counted(math.ceil(self.grace), "second")

    def keep(self, key: str, world: World, person: Element) -> bool:
        """Keep a person's place. Returns False if they hold nothing that can wait for them."""
        if not (self.grace and (held := keepable(world, person))):
            return False
        self.places[key] = KeptPlace(person, titles(held))
        world.perceptions.ignore(person)
        return True

    def give_up(self, key: str, reason: str = "") -> Element:
        """Stop keeping a place, and return the element that was in it. `reason` ends the sentence that tells of it."""
        place = self.places.pop(key)
        self.losses[key] = f"You have lost {place.title}{f', {reason}' if reason else ' while you were away'}."
        if len(self.losses) > MOST_LOSSES:
            del self.losses[next(iter(self.losses))]
        return place.person

    def overdue(self, world: World, since: float) -> list[str]:
        """The places whose time is up, or that hold nothing any more. Time before `since` does not count."""
        now = time.monotonic()
        return [
            key
            for key, place in self.places.items()
            if now >= max(place.since, since) + self.grace or not keepable(world, place.person)
        ]

    def halting_actions(self, world: World) -> list[Action]:
        """The actions that bring the kept elements to a stand. They are recorded like those that visitors type."""
        actions: list[Action] = []
        for place in self.places.values():
            for element in keepable(world, place.person):
                halting = [action for laws in world.laws.values() for action in laws.actions_to_halt(element)]
                place.was_halted |= bool(halting)
                actions += halting
        return actions
