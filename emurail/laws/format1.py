"""Compatibility with saves and recordings of format 1.

Format 2 corrected some rules. A recording of format 1 has to replay with the digests that it was made with, so a world
that replays one keeps the old rules. Every other world has the current rules, whatever `FORMAT` its files declare.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import TypeVar

from emurail.language.schema import Entry
from emurail.world.part_registry import folded
from emurail.world.parts import Part
from emurail.world.world import World

P = TypeVar("P", bound=Part)


class OldRule(Enum):
    """A rule of format 1 that has since been corrected. Search for a member to find the line that it switches."""

    INSTANT_TURNAROUND = "A train starts its next journey without waiting for DWELL and REVERSING."
    ONE_HALT_FOR_ALL_CALLS = "One halt at a station serves every call that a journey makes there."
    CALL_AT_EVERY_HALT = "`ON call` fires whenever a train halts at its stop, and only then."
    ORDERS_SKIP_STOPS = "Under `route` and `siding`, a train calls only at the stops on its shortest way to the place."
    BRAKING_TOO_SOON = "Where braking is slow, a train under an order may halt short of its stop and stay there."
    WAITING_TRAINS_HAULED_OFF = (
        "`PATIENCE` hauls off a train that only waits for another, and its journey costs nothing."
    )
    CASE_IN_NAMES = 'In a rule, "East" names no exit and "Box" no template.'
    RESULTS_BY_NAME = "A guest's results pass to an account of the same name when that signs in."
    NO_GIVING_OR_DOORS = (
        "There is no `give`, `open`, `close`, `lock` or `unlock` for `FORGET` to leave among the skills."
    )
    LOOSE_NAMES = "In a command that a rule gives, names have no ordinals, and a line is split at its first chance."

    def holds_in(self, world: World) -> bool:
        return world.recorded_format == 1


def lists_whole_squares(settings: Entry, grid: Entry) -> bool:
    """Whether a GRID is from a save of format 1, where a SQUARE's attributes replace those of its legend."""
    return bool(settings.get("FORMAT") == 1 and grid.get("FILLED"))


_loose_names = ContextVar("loose_names", default=False)


@contextmanager
def name_rules_of(world: World) -> Iterator[None]:
    """Read a rule's command under `OldRule.LOOSE_NAMES`, if that holds. The code that reads names is given no world."""
    token = _loose_names.set(OldRule.LOOSE_NAMES.holds_in(world))
    try:
        yield
    finally:
        _loose_names.reset(token)


def has_loose_names() -> bool:
    return _loose_names.get()


def loose_matches(said: str, parts: Sequence[P]) -> list[P]:
    """Match a name as format 1 did.

    Return the first part with exactly that label, title or identifier. Failing that, return every part for which each
    typed word begins its label or a word of its title.
    """
    said = folded(said)
    whole = [part for part in parts if said in (part.label, folded(part.title), str(part.id))]
    words = [word for word in said.split() if word not in ("a", "an", "the")]
    if whole or not words:
        return whole[:1]
    own = {part: (part.label, *folded(part.title).split()) for part in parts}
    return [part for part in parts if all(any(each.startswith(word) for each in own[part]) for word in words)]
