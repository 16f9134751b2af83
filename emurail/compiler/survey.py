"""What a world's rules do as a whole, found by reading them before any is compiled."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from emurail.compiler.kernel.layout import Kind
from emurail.language.expressions import Expression, Node
from emurail.language.schema import Entry
from emurail.laws.rooms.doors import LOCKED
from emurail.laws.written.laws import written_laws
from emurail.world.parts import CLOSED, Element, Zone
from emurail.world.world import World

ALL_PARTS = range(Kind.ZONE, Kind.ELEMENT + 1)


def couples_in(entry: Entry) -> Iterator[tuple[str, object]]:
    """The name and the value of every couple in a block, at any depth."""
    for name, items in entry.items.items():
        for item in items:
            yield name, item.value
            if isinstance(item.value, Entry):
                yield from couples_in(item.value)


def nodes_in(entry: Entry) -> Iterator[Node]:
    """Every node of every expression in a block."""
    for _, value in couples_in(entry):
        if isinstance(value, Expression):
            yield from value.root.walk()


def names_in(entry: Entry) -> set[str]:
    """The names that a block's expressions use."""
    return {node.word for node in nodes_in(entry) if node.kind == "name"}


def assigned_in(entry: Entry) -> set[str]:
    """The variables to which a block gives values."""
    targets = (node.operands[0] for node in nodes_in(entry) if node.kind == "assign")
    created = (value.label for name, value in couples_in(entry) if name == "CREATE" and isinstance(value, Entry))
    return {target.word for target in targets if target.kind == "name"} | set(created)


class Survey:
    """Facts about all of a world's rules.

    Attributes:
        destroys: Whether any rule destroys elements.
        changes_skills: Whether any rule has LEARN or FORGET.
        read: The attributes and properties that rules name.
    """

    def __init__(self, world: World) -> None:
        laws = written_laws(world)
        effects = {name for entry in laws.definitions for name, _ in couples_in(entry)}
        self.destroys = "DESTROY" in effects
        self.changes_skills = not effects.isdisjoint(("LEARN", "FORGET"))
        nodes = [node for entry in laws.definitions for node in nodes_in(entry)]
        self.read = {node.word for node in nodes if node.kind == "attribute"}
        self._changed: defaultdict[str, set[int]] = defaultdict(set)
        for name in (CLOSED, LOCKED):  # Commands change these.
            self._changed[name] = {Kind.EXIT, Kind.ELEMENT}
        for target in (node.operands[0] for node in nodes if node.kind == "assign"):
            if target.kind == "attribute":
                path = target.operands[0].path
                owner = world.parts.void if path == "world" else laws.context.mentions.get(path or "")
                is_element = path == "actor" or isinstance(owner, Element)
                kinds = [Kind.ELEMENT] if is_element else [Kind.ZONE] if isinstance(owner, Zone) else ALL_PARTS
                self._changed[target.word].update(kinds)

    def kinds_with_changes(self, name: str) -> Collection[int]:
        """The kinds of part for which rules seem to set a name. Setting it for another needs the interpreter."""
        return self._changed.get(name, ())
