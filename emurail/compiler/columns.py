"""Deciding where the attributes and properties of parts are kept.

A column holds one fact about every part, such as the attribute `colour`. For each kind of part it is either fixed, and
so shared by all the worlds of a batch, or in each world's state.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any, NamedTuple

from emurail.compiler.assembler import Assembler, CannotCompile, Constant, Register, Word
from emurail.compiler.kernel.layout import (
    KIND_COUNT,
    LARGEST_EXACT,
    STORAGE_BITS,
    UNKNOWN,
    Fixed,
    Kind,
    Op,
    Record,
    Storage,
)
from emurail.compiler.survey import Survey
from emurail.laws.written.builtin_properties import getter
from emurail.laws.written.laws import written_laws
from emurail.laws.written.room_grids import GridExit, Square
from emurail.laws.written.values import Value, items
from emurail.world.parts import Element, Exit, Inside, Locus, Part, Zone
from emurail.world.world import World

CLASSES: dict[int, type[Part]] = {
    Kind.ZONE: Zone,
    Kind.EXIT: Exit,
    Kind.GRID_EXIT: GridExit,
    Kind.ROOM: Locus,
    Kind.SQUARE: Square,
    Kind.ELEMENT: Element,
}
KIND_OF = {each: kind for kind, each in CLASSES.items()}
PLACES = (Kind.ROOM, Kind.SQUARE, Kind.ELEMENT)
ELEMENTS = (Kind.ELEMENT,)
TOO_LARGE = "a number of 2^53 or more"
NO_VALUE = object()  # The value of a column for a part that the interpreter has to be asked about.

Getter = Callable[[Any], Value]

# The properties that the machine itself keeps up to date.
_OF_PLACES: dict[str, tuple[int, int]] = {"contents": (Storage.CONTENTS, 0), "load": (Storage.INTEGER, Record.LOAD)}
_OF_ELEMENTS: dict[str, tuple[int, int]] = {
    **_OF_PLACES,
    "id": (Storage.INTEGER, Record.ID),
    "location": (Storage.STATE, Record.LOCATION),
    "position": (Storage.STATE, Record.POSITION),
    "score": (Storage.STATE, Record.SCORE),
    "finished": (Storage.STATE, Record.FINISHED),
}
_BUILT_IN: dict[int, dict[str, tuple[int, int]]] = {
    Kind.ROOM: _OF_PLACES,
    Kind.SQUARE: _OF_PLACES,
    Kind.ELEMENT: _OF_ELEMENTS,
}


class Column(NamedTuple):
    """A column, as instructions name it.

    Attributes:
        reads: The address of its table for `Op.GET`.
        writes: The same for `Op.SET`.
        is_fixed: Whether it never changes, for any kind of part.
        longest: How many items its longest fixed list has.
        has_no_parts: Whether none of its values can ever be a part, or a list with one in it.
    """

    reads: int
    writes: int
    is_fixed: bool
    longest: int = 0
    has_no_parts: bool = False


def can_encode(value: Value) -> bool:
    """Whether a value has a form in the virtual machine."""
    if type(value) is tuple:
        return all(type(each) is not tuple and can_encode(each) for each in value)
    if type(value) is float:
        return abs(value) < LARGEST_EXACT and value != int(value) and abs(value) >= 1e-80
    if type(value) is int:
        return abs(value) < LARGEST_EXACT
    return value is None or type(value) in (bool, str) or type(value) in KIND_OF


class Columns:
    """The columns that a program uses, which are laid out as it asks for them.

    Attributes:
        parts: The parts of each kind. The elements include the templates' models.
        fixed: For each kind, what the fixed records hold after `Fixed.END`.
        in_state: For each kind, what the records in the state hold after the words that `Record` names.
        has_grid_exits: Whether the program can come upon the exits between squares.
    """

    def __init__(self, code: Assembler, world: World, survey: Survey) -> None:
        self.code, self.world, self._survey = code, world, survey
        self._laws = written_laws(world)
        self.models = self._laws.context.templates
        self.parts: dict[int, list[Any]] = {kind: [] for kind in CLASSES}
        for part in (*world.parts, *self.models.values()):
            if type(part) in KIND_OF:
                self.parts[KIND_OF[type(part)]].append(part)
            elif type(part) is not Inside:
                raise CannotCompile(f"the {part.noun} {part.title}")
        self.fixed: defaultdict[int, list[Getter]] = defaultdict(list)
        self.in_state: defaultdict[int, list[Callable[[Any], Word]]] = defaultdict(list)
        self.has_grid_exits = False
        self._columns: dict[Hashable, Column] = {}

    @property
    def elements(self) -> list[Element]:
        return self.parts[Kind.ELEMENT]

    def loci(self) -> Iterator[Locus]:
        """Every room, square and inside."""
        yield from (*self.parts[Kind.ROOM], *self.parts[Kind.SQUARE])
        yield from (each.inside for each in self.elements if each.inside)

    def is_model(self, part: Part) -> bool:
        return isinstance(part, Element) and self.models.get(part.template) is part

    def is_mortal(self, value: Value) -> bool:
        """Whether a value is, or has in it, an element that a rule may destroy."""
        return self._survey.destroys and any(type(it) is Element and not self.is_permanent(it) for it in items(value))

    def is_permanent(self, element: Element) -> bool:
        return element is self.world.player or element.id in self._laws.context.anchors

    def record_size(self, kind: int) -> int:
        first = Record.END if kind == Kind.ELEMENT else Record.SELF if kind in PLACES else 0
        return first + len(self.in_state[kind])

    def add_words(self, kind: int, *words: Callable[[Any], Word]) -> int:
        """Add words to the records in the state of one kind of part, and return the offset of the first."""
        offset = self.record_size(kind)
        self.in_state[kind] += words
        return offset

    def named(self, name: str) -> Column:
        """The column of an attribute or a property that rules can name."""
        if name not in self._columns:
            self.has_grid_exits |= name == "exits"
            properties = self._laws.context.properties.get(name, ())
            get = _title if name == "name" else getter(self.world, name, properties)
            settable = {kind for kind in self._survey.kinds_with_changes(name) if self._can_set(name, kind)}
            changing = settable | ({Kind.ELEMENT} if name == "skills" and self._survey.changes_skills else set())
            built_in = {kind: each[name] for kind, each in _BUILT_IN.items() if name in each}
            self._columns[name] = self._lay_out(get, CLASSES, changing, settable, built_in)
        return self._columns[name]

    def _can_set(self, name: str, kind: int) -> bool:
        """Whether rules can set a name. The sides of a door share their state here, but not their descriptions."""
        properties = self._laws.context.properties.get(name, ())
        if not any(issubclass(CLASSES[kind], each.of) for each in properties):
            return kind != Kind.GRID_EXIT
        if name == "description":
            return kind in (Kind.ROOM, Kind.ELEMENT)
        return name in ("hidden", "fixed")

    def own(self, key: Hashable, kinds: Collection[int], get: Getter, changes: bool = False) -> Column:
        """A column that only the compiler's own code uses. `get` gives a part's first value."""
        if (key,) not in self._columns:
            changing = kinds if changes else ()
            self._columns[key,] = self._lay_out(get, kinds, changing, changing, {})
        return self._columns[key,]

    def of_record(self, offset: int) -> Column:
        """The column of a value that `Record` names."""
        if offset not in self._columns:
            table = self._table({Kind.ELEMENT: (Storage.STATE, offset)})
            self._columns[offset] = Column(table, table, False)
        return self._columns[offset]

    def run_counter(self, rule: str) -> int:
        """The table for `Generator.COUNTER` of one rule."""
        if ("runs", rule) not in self._columns:
            offsets = {kind: self.add_words(kind, lambda _: 0, lambda _: 0) for kind in (Kind.ZONE, Kind.ELEMENT)}
            table = self._table({kind: (Storage.INTEGER, offset) for kind, offset in offsets.items()})
            self._columns["runs", rule] = Column(table, table, False)
        return self._columns["runs", rule].reads

    def _lay_out(
        self,
        get: Getter,
        kinds: Collection[int],
        changing: Collection[int],
        settable: Collection[int],
        built_in: dict[int, tuple[int, int]],
    ) -> Column:
        places, longest, has_parts = dict(built_in), 0, False
        for kind in kinds:
            if kind in built_in:
                continue
            values = [get(part) for part in self.parts[kind]]
            if kind in changing or not all(can_encode(each) and not self.is_mortal(each) for each in values):
                places[kind] = Storage.STATE, self.add_words(kind, lambda part: _word(get(part)))
            elif kind != Kind.GRID_EXIT and all(each is None for each in values):
                places[kind] = Storage.FIXED, Fixed.NOTHING
            else:
                places[kind] = Storage.FIXED, Fixed.END + len(self.fixed[kind])
                self.fixed[kind].append(get)
                longest = max([longest, *(len(each) for each in values if type(each) is tuple)])
                has_parts |= any(isinstance(item, Part) for each in values for item in items(each))
        writes = self._table({kind: places[kind] for kind in settable})
        is_fixed = all(storage == Storage.FIXED for storage, _ in places.values())
        return Column(self._table(places), writes, is_fixed, longest, is_fixed and not has_parts)

    def _table(self, places: dict[int, tuple[int, int]]) -> int:
        words = (places.get(kind, (Storage.MISSING, 0)) for kind in range(KIND_COUNT))
        return self.code.table(offset << STORAGE_BITS | storage for storage, offset in words)

    def get(self, owner: Register, column: str | Column, takes_lists: bool = True) -> Register:
        """Read a column of a part, of each part in a list, or of none."""
        column = self.named(column) if isinstance(column, str) else column
        self.code.spend(column.longest)
        return self.code.emit(Op.GET, owner, column.reads, not takes_lists)

    def set(self, owner: Register, column: str | Column, value: Register) -> None:
        column = self.named(column) if isinstance(column, str) else column
        self.code.emit_effect(Op.SET, owner, column.writes, value)

    def of_place(self, place: Register, key: Hashable, get: Callable[[Locus], Value]) -> Register:
        """Read a fixed fact about a place. It is none for none, and anything else needs the interpreter."""

        def of_part(part: Part) -> Value:
            locus = part if isinstance(part, Locus) else getattr(part, "inside", None)
            return get(locus) if locus else NO_VALUE

        return self.get(place, self.own(key, PLACES, of_part), takes_lists=False)


def _word(value: Value) -> Word:
    return Constant(value) if can_encode(value) else UNKNOWN


def _title(part: Part) -> Value:
    """The title of an element that is made from a template with no NAME has its identifier in it."""
    return NO_VALUE if isinstance(part, Element) and part.template and not (part.name or part.label) else part.title
