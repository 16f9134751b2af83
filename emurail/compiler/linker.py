"""Turning a finished program into words: giving the parts their records, and the constants and the code addresses."""

from collections.abc import Iterable, Iterator
from struct import pack, unpack
from typing import Any

from emurail.compiler.assembler import CannotCompile, Constant, Instruction, Label, Word
from emurail.compiler.columns import KIND_OF, PLACES, TOO_LARGE, can_encode
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import (
    DIRECTION_SPACING,
    EMPTY_LIST,
    EMPTY_TEXT,
    FALSE,
    FIELD_BITS,
    FIELD_MASK,
    HEAP_WORDS,
    INSTRUCTION_WORDS,
    KIND_SHIFT,
    NONE,
    TEXT_HASH_FACTOR,
    TEXT_HASH_MASK,
    Fixed,
    Kind,
    Program,
    QueueEntry,
    Record,
    State,
)
from emurail.compiler.optimiser import optimise
from emurail.language.diagnostics import SourceLocation
from emurail.laws.drawing_helpers import COMPASS
from emurail.laws.written import values
from emurail.laws.written.room_grids import Square
from emurail.laws.written.values import Value
from emurail.world.part_registry import folded
from emurail.world.parts import Element, Locus, Part, identifier

NO_LIMIT = 2**62
MOST_WORDS = FIELD_MASK // 4  # Of a program, and of the state with which an episode begins.


def _value(kind: int, high: int, low: int) -> int:
    return kind << KIND_SHIFT | high << FIELD_BITS | low


class Linker:
    """Links one program, once.

    Attributes:
        memory: The program's words.
        spots: The source of each instruction, by its address.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._columns, self._code = context, context.columns, context.code
        self.memory = [0] * len(self._code.words)
        self.spots: dict[int, SourceLocation | None] = {}
        self._image = [0] * State.END  # The state with which an episode begins.
        self._parts: dict[Part, int] = {}
        self._texts = {"": EMPTY_TEXT}
        self._lists: dict[tuple[int, ...], int] = {(): EMPTY_LIST}

    def link(self) -> None:
        code = self._code
        self._place_directions()
        self._place_parts()
        self._place_grids()
        self._fill_records()
        self._link_groups()
        instructions = list(self._place_code())
        for address, word in enumerate(code.words):
            self.memory[address] = self.memory[address] or self._resolved(word)
        for address, instruction in instructions:
            given = (instruction.op or 0, *instruction.operands, instruction.jump, instruction.destination or 0)
            self.memory[address : address + INSTRUCTION_WORDS] = map(self._resolved, given)
        for address, results in code.lookup_tables.items():
            keyed = {self._encoded(key + 0 if type(key) is bool else key): each for key, each in results.items()}
            words = self._sorted({key: self._resolved(result) for key, result in keyed.items()})
            self.memory[address : address + len(words)] = words
        self._finish_image()
        self._index_texts()
        if len(self.memory) > MOST_WORDS - HEAP_WORDS:
            raise CannotCompile("a world of this size")

    def _append(self, words: Iterable[int]) -> int:
        words = list(words)
        self.memory += words
        return len(self.memory) - len(words)

    def _sorted(self, table: dict[int, int]) -> list[int]:
        """The words of a table for `look_up`."""
        return [len(table), *(word for pair in sorted(table.items()) for word in pair)]

    def _place_code(self) -> Iterator[tuple[int, Instruction]]:
        for each in optimise(self._code):
            if isinstance(each, Label):
                each.address = len(self.memory)
            else:
                self.spots[len(self.memory)] = each.spot
                yield self._append([0] * INSTRUCTION_WORDS), each

    # Values

    def _resolved(self, word: Word) -> int:
        if isinstance(word, Constant):
            return self._encoded(word.value)
        return word.address if isinstance(word, Label) else int(word)

    def _encoded(self, value: Value) -> int:
        if value is None:
            return NONE
        if type(value) is bool:
            return FALSE | value
        if type(value) is str:
            if value not in self._texts:
                self._texts[value] = _value(Kind.TEXT, len(value), self._append(map(ord, value)))
            return self._texts[value]
        if type(value) is tuple:
            if (items := tuple(map(self._encoded, value))) not in self._lists:
                self._lists[items] = _value(Kind.LIST, len(items), self._append(items))
            return self._lists[items]
        if isinstance(value, Part):
            if value not in self._parts:
                raise CannotCompile(f"a reference to the {value.noun} {value.title}")
            return self._parts[value]
        if not can_encode(value):
            raise CannotCompile(f"{TOO_LARGE}, {value}")
        return int(unpack("q", pack("d", value))[0])

    def _place_directions(self) -> None:
        for bearing, direction in enumerate(COMPASS):
            address = Program.DIRECTIONS + bearing * DIRECTION_SPACING
            self.memory[address : address + len(direction)] = map(ord, direction)
            self._texts[direction] = _value(Kind.TEXT, len(direction), address)
            self.memory[address + DIRECTION_SPACING - 1] = self._texts[direction]

    def _index_texts(self) -> None:
        """Add the tables by which the machine finds a constant text from its characters, and its lower case."""
        # `lower` always folds, but a name is folded only if it is not in lower case. Where the two differ, the text is
        # left out, so that the machine gives up.
        foldable = [text for text in self._texts if not text.isascii() and (not text.islower() or folded(text) == text)]
        lower_case = {self._texts[text]: self._encoded(folded(text)) for text in foldable}
        self.memory[Program.FOLDED_NAMES] = self._append(self._sorted(lower_case))
        by_hash: dict[int, int] = {}
        for text, encoded in self._texts.items():
            hashed = 0
            for character in text:
                hashed = hashed * TEXT_HASH_FACTOR + ord(character) + 1 & TEXT_HASH_MASK
            if by_hash.setdefault(hashed, encoded) != encoded:
                raise CannotCompile("a text that has the same hash as another")
        self.memory[Program.TEXTS] = self._append(self._sorted(by_hash))

    # Parts

    def _place_parts(self) -> None:
        """Give every part its value, and room for its two records. The void's state comes first."""
        columns, self._fixed_records = self._columns, dict[Part, int]()
        if columns.has_grid_exits:
            columns.parts[Kind.GRID_EXIT] = [way for square in columns.parts[Kind.SQUARE] for way in square.ways]
        for kind, parts in columns.parts.items():
            state_size, fixed_size = columns.record_size(kind), Fixed.END + len(columns.fixed[kind])
            for part in parts:
                fixed = self._fixed_records[part] = self._append([0] * fixed_size)
                if (first_side := part.sides[0]) is part:
                    state = len(self._image)
                    self._image += [0] * state_size
                else:
                    state = self._parts[first_side] & FIELD_MASK
                self._parts[part] = _value(kind, 0 if kind == Kind.ELEMENT else fixed, state)
        if len(self._image) > MOST_WORDS:
            raise CannotCompile("a world of this size")

    def _place_grids(self) -> None:
        self._grid_tables = {
            grid: self._append(
                [grid.rows, grid.columns, int(grid.wraps), int(len(grid.directions) == 8)]
                + [self._parts[square] for square in grid.squares]
            )
            for grid in self._context.laws.grids
        }

    def _record(self, part: Part) -> int:
        return self._parts[part] & FIELD_MASK

    def _fill_records(self) -> None:
        columns = self._columns
        for kind, parts in columns.parts.items():
            for part in parts:
                words = [*self._fixed_header(part), *(self._encoded(get(part)) for get in columns.fixed[kind])]
                self.memory[self._fixed_records[part] : self._fixed_records[part] + len(words)] = words
                words = [*self._state_header(part), *(self._resolved(get(part)) for get in columns.in_state[kind])]
                self._image[self._record(part) : self._record(part) + len(words)] = words

    def _fixed_header(self, part: Any) -> list[int]:
        context, words = self._context, [0] * Fixed.END
        locus: Locus | None = part if isinstance(part, Locus) else getattr(part, "inside", None)
        words[Fixed.ID], words[Fixed.NOTHING] = part.id, NONE
        words[Fixed.CAPACITY] = -1 if locus is None else NO_LIMIT if locus.capacity is None else locus.capacity
        if locus:
            words[Fixed.IS_WALL] = not locus.open_to_all
            words[Fixed.CONTAINER] = self._encoded(locus.container if locus is part else None)
            words[Fixed.WAYS] = self._ways(locus) if context.uses_ways else 0
        if isinstance(part, Square):
            words[Fixed.GRID] = self._grid_tables[part.grid]
            words[Fixed.ROW], words[Fixed.COLUMN] = part.row, part.column
        if isinstance(part, Element):
            words[Fixed.TEMPLATE], words[Fixed.SIZE] = self._encoded(part.template), part.size
            words[Fixed.IS_PERMANENT] = self._columns.is_permanent(part)
        return words

    def _ways(self, locus: Locus) -> int:
        leads_to = {way.name: values.place(way.destination) for _, way in sorted(locus.ways_out.items(), reverse=True)}
        leads_to |= getattr(locus, "beyond", {})
        directions = [self._encoded(leads_to.pop(direction, None)) for direction in COMPASS]
        others = {self._encoded(name): self._encoded(place) for name, place in leads_to.items()}
        return self._append([*directions, *self._sorted(others)])

    def _state_header(self, part: Any) -> list[int]:
        if (kind := KIND_OF[type(part)]) not in PLACES:
            return []
        if kind != Kind.ELEMENT:
            return [0, part.load]
        words = [0] * Record.END
        words[Record.LOAD] = part.inside.load if part.inside else 0
        words[Record.SELF], words[Record.MODEL], words[Record.ID] = (
            self._parts[part],
            self._fixed_records[part],
            part.id,
        )
        state = (values.place(part.held_by), part.position, part.score, part.finished, part.busy_until)
        words[Record.LOCATION :] = map(self._encoded, state)
        return words

    def _link_groups(self) -> None:
        """Make the linked lists: each place's contents, and each group."""
        columns = self._columns
        for locus in columns.loci():
            self._link_all(self._record(values.place(locus) or locus) + Record.CONTENTS, Record.BEFORE, locus.elements)
        groups_of: dict[Element, list[int]] = {element: [] for element in columns.elements}
        for group in self._context.groups.values():
            self._image.append(0)
            head = self.memory[group.head] = len(self._image) - 1
            members = list(filter(group.includes, columns.elements))
            self._link_all(head, group.links, [each for each in members if not columns.is_model(each)])
            for element in members:
                groups_of[element] += head, group.links
        for element, words in groups_of.items():
            self.memory[self._fixed_records[element] + Fixed.GROUPS] = self._append([len(words) // 2, *words])

    def _link_all(self, head: int, links: int, elements: Iterable[Element]) -> None:
        image = self._image
        for record in map(self._record, elements):
            if before := image[head]:
                image[before + links + 1] = record
            image[record + links], image[head] = before, record

    def _finish_image(self) -> None:
        context, image, memory = self._context, self._image, self.memory
        world, counters = context.world, {}
        for zone in world.parts.zones:
            first = identifier(zone, Element.kind, 0)
            counters[zone] = len(image)
            image.append(world.parts.last_numbers.get(first, first))
        image[State.TICK], image[State.HAS_OUTCOME] = world.tick, bool(world.ended)
        image[State.POPULATION], image[State.TOP] = len(context.columns.elements), len(image)
        memory[Program.ZONE_COUNTERS] = self._append(self._sorted(counters))
        memory[Program.IMAGE], memory[Program.IMAGE_SIZE] = self._append(image), len(image)
        memory[Program.ELEMENT_SIZE] = context.columns.record_size(Kind.ELEMENT)
        memory[Program.ENTRY_SIZE] = QueueEntry.FIELDS + context.most_fields
