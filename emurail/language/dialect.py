"""How a set of laws plugs into the file language."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import ClassVar

from emurail.errors import EmurailError
from emurail.language.forms import Additions
from emurail.language.reading import Reading
from emurail.world.laws import Laws
from emurail.world.parts import Zone
from emurail.world.world import World

FIRST, LAST = "rooms", "written"  # The laws that every world has, before and after those that it names.


class Dialect:
    """Reads and writes what one set of laws adds to a world. One is made for each load and each save."""

    additions: ClassVar[Additions] = {}

    def declare(self, reading: Reading) -> None:
        """Make the laws' parts. Rooms and elements exist by now, but nothing is connected yet."""

    def connect(self, reading: Reading) -> Laws:
        """Resolve references between parts, and return the laws."""
        raise NotImplementedError

    def write_settings(self, world: World) -> list[str]:
        """Couples for the WORLD block."""
        return []

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        """Definitions, each with its zone and the file that takes it: zone, spaces, exits or elements."""
        return iter(())


@cache
def registered_laws() -> dict[str, EntryPoint]:
    return {entry.name.casefold(): entry for entry in entry_points(group="emurail.laws")}


def dialect_of(name: str) -> Dialect:
    entry = registered_laws()[name]
    try:
        dialect: Dialect = entry.load()()
    except Exception as error:
        raise EmurailError(f"the laws {name} ({entry.value}) cannot be loaded: {error!r}") from error
    return dialect
