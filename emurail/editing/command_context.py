"""The input and the result of a builder's command."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from emurail.language.blueprint import Blueprint
from emurail.world.parts import INSIDE, NUMBERS, Element, Locus, Zone, kind_of
from emurail.world.world import World


class EditContext(NamedTuple):
    """What an edit needs to know: the world, where the builder stands, and where the world came from."""

    world: World  # It is only read, and need not have begun.
    here: int | None  # The locus where the builder stands.
    files: Path | None  # The author's file or folder.
    controllers: Collection[str]  # The names that CONTROL may give.


class Revision(NamedTuple):
    """The result of an edit."""

    texts: dict[str, str]  # The files of the revised world, by path.
    blueprint: Blueprint  # The same files, parsed.
    world: World  # Built from the blueprint, and not yet begun.
    report: str  # What was done, and all that was dropped or moved.


class Tool(NamedTuple):
    """A builder's command. `use` takes the words after the verb, and raises `EmurailError` to refuse the edit."""

    verb: str
    usage: str
    help: str
    use: Callable[[EditContext, str], Revision]


def locus_at(world: World, here: int | None) -> Locus | None:
    """The locus with an identifier, which may be the inside of a container. None if there is none."""
    if here is not None and kind_of(here) > INSIDE:  # An inside is known only through its container.
        container = world.parts.get(here - INSIDE * NUMBERS)
        return container.inside if isinstance(container, Element) else None
    part = None if here is None else world.parts.get(here)
    return part if isinstance(part, Locus) else None


def zone_at(world: World, here: int | None) -> Zone:
    """The zone that a builder is in. Inside a container, that is the zone where the container stands."""
    if locus := locus_at(world, here):
        return world.parts.zone(locus.outermost)
    zones = [zone for zone in world.parts.zones.values() if zone is not world.parts.void]
    return zones[0] if len(zones) == 1 else world.parts.void
