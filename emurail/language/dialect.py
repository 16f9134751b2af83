"""How a set of laws plugs into the file language."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import ClassVar, NamedTuple

from emurail.errors import EmurailError
from emurail.failures import describe_failure
from emurail.language.editing_hooks import Editor
from emurail.language.load_context import Reading
from emurail.language.world_fields import Additions
from emurail.world.actions import Action, Rule, RuleError
from emurail.world.laws import Laws
from emurail.world.parts import Part, Zone
from emurail.world.world import World

FIRST, LAST = "rooms", "written"  # The laws that every world has, before and after those that it names.


class Law(NamedTuple):
    """A definition that is not a part, such as a TEMPLATE or an ACTION. `write` returns its text."""

    name: str
    label: str
    write: Callable[[], str]


class Dialect:
    """The base class of what a set of laws adds to the file language: how it is read, and how it is written.

    Register a subclass in the entry point group `emurail.laws`, under the name that worlds give in LAWS. A new instance
    is made for each load and each save. Only `connect` has to be overridden.

    Attributes:
        additions: More fields, by the name of the block that takes them, such as WORLD, ZONE or ELEMENT. New kinds of
            definition go under PARTS.
        editor: The hooks that are called when a builder edits a running world.
    """

    additions: ClassVar[Additions] = {}
    editor: ClassVar[Editor] = Editor()

    def declare(self, reading: Reading) -> None:
        """Make the laws' own parts. Rooms and elements exist by now, but there are no exits and nothing is placed."""

    def connect(self, reading: Reading) -> Laws:
        """Resolve references between parts, and return the laws for `reading.world`."""
        raise NotImplementedError

    def review(self, reading: Reading) -> None:
        """Add any warnings to `reading.problems`. Called once the whole world is built without errors."""

    def write_settings(self, world: World) -> list[str]:
        """The couples that a save adds to the WORLD block."""
        return []

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        """The definitions for a save, each as its zone, its file (zone, spaces, exits or elements) and its text."""
        return iter(())

    def write_part(self, world: World, part: Part) -> str:
        """Return the text that defines a part of these laws, or an empty text for a part that is not theirs.

        For a zone, return the couples that these laws add to its block, such as its map.
        """
        return ""

    def list_laws(self, world: World) -> Iterator[Law]:
        """The definitions that are not parts, so that builders can examine, change and destroy them."""
        return iter(())


@cache
def registered_laws() -> dict[str, EntryPoint]:
    """The entry point of each installed set of laws, by name."""
    return {entry.name.casefold(): entry for entry in entry_points(group="emurail.laws")}


def dialect_of(name: str) -> Dialect:
    """A new dialect of the laws with this name. Raises `EmurailError` if their package cannot be loaded."""
    entry = registered_laws()[name]
    try:
        dialect: Dialect = entry.load()()
    except Exception as error:
        raise EmurailError(f"the laws {name} ({entry.value}) cannot be loaded: {error!r}") from error
    return dialect


def laws_of(name: str, dialect: Dialect, reading: Reading) -> Laws:
    """Connect a dialect. Another package's rules are wrapped to raise `RuleError`, which a server survives."""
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
