"""How a set of laws plugs into the file language."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import ClassVar, NamedTuple

from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.language.editor import Editor
from emurail.language.load_context import Reading
from emurail.language.world_fields import Additions
from emurail.world.actions import Action, Rule, RuleError
from emurail.world.laws import Laws
from emurail.world.parts import Part, Zone
from emurail.world.world import World

FIRST, LAST = "rooms", "written"  # The laws that every world has, before and after those that it names.


class Law(NamedTuple):
    """A definition that makes no one part, such as a template or an action."""

    name: str
    label: str
    write: Callable[[], str]


class Dialect:
    """Reads and writes what one set of laws adds to a world. One is made for each load and each save."""

    additions: ClassVar[Additions] = {}
    editor: ClassVar[Editor] = Editor()

    def declare(self, reading: Reading) -> None:
        """Make the laws' parts. Rooms and elements exist by now, but nothing is connected yet."""

    def connect(self, reading: Reading) -> Laws:
        """Resolve references between parts, and return the laws."""
        raise NotImplementedError

    def review(self, reading: Reading) -> None:
        """Look for what deserves a warning, now that the whole world is built and has no errors."""

    def write_settings(self, world: World) -> list[str]:
        """Couples for the WORLD block."""
        return []

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        """Definitions, each with its zone and the file that takes it: zone, spaces, exits or elements."""
        return iter(())

    def write_part(self, world: World, part: Part) -> str:
        """The definition of one of the laws' parts, or what they add to a zone's own couples. Empty for any other."""
        return ""

    def list_laws(self, world: World) -> Iterator[Law]:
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


def laws_of(name: str, dialect: Dialect, reading: Reading) -> Laws:
    """A rule of another package that raises is a fault like that of a written rule, which a server outlives."""
    laws = dialect.connect(reading)
    if not type(laws).__module__.startswith("emurail."):
        laws.rules = [_guarded(name, rule) for rule in laws.rules]
    return laws


def _guarded(laws: str, rule: Rule) -> Rule:
    return replace(rule, apply=partial(_apply, f"the rule {rule.verb} of the laws {laws}", rule.apply))


def _apply(name: str, apply: Callable[[Action], None], action: Action) -> None:
    try:
        apply(action)
    except EmurailError:
        raise
    except Exception as error:
        raise RuleError(name, f"{name} has failed: {describe_failure(error)}") from error
