"""An editable form of a world's files, on which a builder's commands work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from emurail.language.diagnostics import Problem, Problems, Source, SourceLocation
from emurail.language.lookalike_characters import capitals
from emurail.language.parser import Couple, parse, scan, spot_of
from emurail.language.value_formatting import quoted
from emurail.world.part_registry import folded
from emurail.world.parts import NUMBERS, Inside, Part, Zone, identifier, zone_of
from emurail.world.world import World


@dataclass(eq=False)
class Clause:
    """A couple that can be changed. Its atoms are spelt as in a file, so a string keeps its quotes."""

    name: str
    atoms: list[str] = field(default_factory=list)
    label: str = ""
    children: "list[Clause] | None" = None
    is_requested: bool = False  # The edit asks for it, so a fault in it is reported and never repaired.
    spots: tuple[SourceLocation, ...] = ()  # Of its name and of each word after that, if someone typed it.
    is_edited: bool = False  # A builder is changing the couples within it.

    @classmethod
    def of(cls, couple: Couple, typed: Source) -> "Clause":
        """The clause for a couple that a builder typed. `typed` is the line that it comes from."""
        name, atoms, label, children, _ = couple
        clause = cls(capitals(name), list(map(str, atoms)), folded(label) if label else "", is_requested=True)
        if children is not None:
            clause.children = [cls.of(child, typed) for child in children]
        clause.spots = tuple(spot_of(word, typed) for word in (name, *([label] if label else atoms)))
        return clause

    @property
    def is_definition(self) -> bool:
        """Whether this child of a zone defines something, and is not one of the zone's own couples."""
        return self.children is not None and self.name != "ATTRIBUTES"

    @property
    def id(self) -> int | None:
        return int(given) if (given := self.value("ID")) else None

    def all(self, *names: str) -> "list[Clause]":
        return [child for child in self.children or () if child.name in names]

    def get(self, name: str) -> "Clause | None":
        for child in self.children or ():
            if child.name == name:
                return child
        return None

    def value(self, name: str) -> str:
        """The atoms of a child, joined by commas. Empty if there is no child of that name."""
        return ",".join(child.atoms) if (child := self.get(name)) else ""

    def add(self, *clauses: "Clause") -> None:
        self.children = [*(self.children or ()), *clauses]

    def put(self, name: str, clauses: "Iterable[Clause]") -> None:
        """Replace the couples of one name, at the place of the first."""
        children = self.children or []
        first = next((index for index, child in enumerate(children) if child.name == name), len(children))
        self.children = [*children[:first], *clauses, *(child for child in children[first:] if child.name != name)]

    def set(self, name: str, atom: object) -> None:
        self.put(name, [Clause(name, [str(atom)])])

    def unset(self, *names: str) -> None:
        self.children = [child for child in self.children or () if child.name not in names]

    def remove(self, clause: "Clause") -> None:
        self.children = [child for child in self.children or () if child is not clause]

    def walk(self) -> "Iterator[Clause]":
        yield self
        for child in self.children or ():
            yield from child.walk()

    def __str__(self) -> str:
        """The clause as text on one line."""
        body = ",".join(self.atoms) if self.children is None else f"{{ {'  '.join(map(str, self.children))} }}"
        return " ".join(filter(None, (self.name, self.label, body)))


def text_clause(name: str, text: str) -> Clause:
    return Clause(name, [quoted(text) or '""'])


def typed_clauses(source: Source) -> list[Clause]:
    """Parse a builder's own words into clauses, or raise `WorldError`."""
    problems = Problems()
    couples = parse(source, problems)
    problems.raise_any()
    return [Clause.of(couple, source) for couple in couples]


def written_clauses(text: str) -> tuple[Clause, ...]:
    """Parse a text that the serializer wrote. Its clauses have no locations, which makes this quick."""

    def clause(name: str, atoms: tuple[str, ...], label: str | None, children: tuple[Clause, ...] | None) -> Clause:
        return Clause(
            capitals(name), [*atoms], folded(label) if label else "", None if children is None else [*children]
        )

    clauses = scan(text, lambda word, start, kind: word, clause)
    # Another package's laws may have written a mistake, which only the full parser explains.
    return tuple(typed_clauses(Source("the world as it is saved", text))) if clauses is None else clauses


class DraftProblem(NamedTuple):
    """A problem that the loader found in a draft. `path` leads from within the definition to the couple at fault."""

    problem: Problem
    zone: Clause
    definition: Clause
    path: tuple[Clause, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(clause.name for clause in (self.definition, *self.path))


class WorldDraft:
    """A world's definitions as clauses, which an edit changes. The world itself is only read."""

    def __init__(self, world: World, clauses: Iterable[Clause]) -> None:
        self.world = world
        self.zones: dict[str, Clause] = {}
        self.queue = Clause("ZONE", label=world.parts.void.label, children=[])
        self.notes: list[str] = []  # For the builder.
        self.may_drop = False  # Whether a definition with a broken reference is dropped, or refuses the edit.
        self.homes: dict[Clause, str] = {}  # Where the files put an element, should its present place be gone.
        self._last = {zone.id: zone.id for zone in world.parts.zones.values()} | world.parts.last_numbers
        for clause in clauses:
            if clause.name == "WORLD":
                self.settings = clause
            elif clause.name != "ZONE":
                self.queue.add(clause)
            elif self.zones.setdefault(clause.label, clause) is not clause:
                self.zones[clause.label].add(*clause.children or ())
        for zone in self.zones.values():
            zone.unset("USED-ID")
        self.void = self.zones.setdefault(self.queue.label, Clause("ZONE", label=self.queue.label, children=[]))

    def tops(self) -> list[Clause]:
        """The outermost blocks to load. They reserve every identifier that the world has used, so none is reused."""
        used = [Clause("USED-ID", [str(last)]) for last in self.world.parts.last_numbers.values()]
        standing = {zone.id for zone in self.zones.values()} | {self.world.parts.void.id}
        used += [
            Clause("USED-ID", [str(zone.id)]) for zone in self.world.parts.zones.values() if zone.id not in standing
        ]
        return [self.settings, Clause("ZONE", [], self.void.label, used), self.queue, *self.zones.values()]

    def definitions(self, *names: str) -> list[tuple[Clause, Clause]]:
        """The definitions with these names, or all of them, each as its zone and itself."""
        return [
            (zone, clause)
            for zone in self.zones.values()
            for clause in zone.children or ()
            if clause.is_definition and (clause.name in names or not names)
        ]

    def zone_of(self, part: Part) -> Clause:
        return self.zones[self.world.parts.zone(part).label]

    def index(self) -> dict[str, Clause]:
        """The definitions of parts as they are now, by identifier and by `zone.label`."""
        index: dict[str, Clause] = {}
        for zone, clause in self.definitions():
            if given := clause.value("ID"):
                index.setdefault(given, clause)
            if given or clause.get("AT"):
                index.setdefault(f"{zone.label}.{clause.label}", clause)
        return index

    def find(self, reference: str) -> Clause | None:
        """The definition of a part, by its identifier or as `zone.label`. For many look-ups, keep an `index`."""
        label, _, own = reference.rpartition(".")
        for zone, clause in self.definitions():
            if (given := clause.value("ID")) and reference in (given, f"{zone.label}.{clause.label}"):
                return clause
            if (label, own) == (zone.label, clause.label) and clause.get("AT"):
                return clause
        return None

    def add_zone(self, label: str) -> Clause:
        number = max(map(zone_of, self._last)) + 1
        zone_id = identifier(number, Zone.kind, 0)
        self._last[zone_id] = zone_id
        self.zones[label] = Clause("ZONE", [], label, [Clause("ID", [str(zone_id)])])
        return self.zones[label]

    def new_id(self, zone: Clause, kind: int) -> int:
        first = identifier(zone_of(zone.id or 0), kind, 0)
        self._last[first] = self._last.get(first, first) + 1
        assert self._last[first] < first + NUMBERS
        return self._last[first]

    def reference(self, part: Part) -> str:
        """A text that stands for a part of the world from any zone, whatever labels are added."""
        if isinstance(part, Inside):
            return self.reference(part.container)
        if not part.label or isinstance(part, Zone):
            return str(part.id)
        return f"{self.world.parts.zone(part).label}.{part.label}"

    def drop(self, zone: Clause, definition: Clause, why: str = "") -> None:
        """Remove a definition, and note that for the builder with the reason."""
        if definition in (zone.children or ()):
            zone.remove(definition)
            self.notes.append(f"Dropped {self.called(definition)}{why and ', '}{why}.")

    def called(self, definition: Clause) -> str:
        """What a report calls a definition, such as `room hall`."""
        kind, name = definition.name.lower(), definition.value("NAME") or definition.value("LIKE")
        if definition.name == "WORLD":
            return "the world"
        if definition.name == "SCHEDULE":
            whose = (
                f"{word.lower()} {self.place(definition.value(word))}" for word in ("BY", "ON") if definition.get(word)
            )
            due = self.world.when(int(at)) if (at := definition.value("AT")).isdecimal() else at
            return " ".join([f"the queued {definition.value('DO')}", *whose, f"at {due}"])
        if definition.get("VISITOR"):
            return self.place(definition.value("ID"))
        if definition.get("FROM"):
            ends = f"from {definition.value('FROM')} to {definition.value('TO')}"
            return " ".join(filter(None, (kind, definition.label or name, ends)))
        return f"{kind} {definition.label or name or definition.value('AT') or definition.value('ID')}".strip()

    def place(self, reference: str) -> str:
        """What a report calls a reference: the part's title for an identifier, and otherwise the reference."""
        part = self.world.parts.get(int(reference)) if reference.isdecimal() else None
        return part.title if part else reference
