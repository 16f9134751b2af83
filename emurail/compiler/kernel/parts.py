"""Parts in the virtual machine: their attributes, what they hold, and moving, creating and destroying elements."""

from emurail.compiler.kernel.layout import (
    FIELD_MASK,
    HEAP_WORDS,
    IDS_OF_A_KIND,
    IDS_OF_A_ZONE,
    MOST_ELEMENTS,
    NONE,
    STORAGE_BITS,
    UNKNOWN,
    Fixed,
    GridTable,
    Kind,
    Program,
    Record,
    State,
    Storage,
)
from emurail.compiler.kernel.memory import Words, allocate, assume, free, reserve
from emurail.compiler.kernel.values import (
    bearing_of,
    extend,
    from_number,
    high,
    is_among,
    item,
    kind_of,
    length,
    list_since,
    look_up,
    low,
    lower,
    number,
    pack,
    unpack,
    value_of,
)
from emurail.laws.jit import lean, subroutine

CELL_WORDS = 2  # A cell of a stored list or text: the address of the next cell, and one word.


@lean
def is_destroyed(state: Words, value: int) -> bool:
    return kind_of(value) == Kind.ELEMENT and state[low(value) + Record.SELF] != value


@lean
def fixed_record(state: Words, part: int) -> int:
    return state[low(part) + Record.MODEL] if kind_of(part) == Kind.ELEMENT else high(part)


@subroutine
def release(state: Words, stored: int) -> None:
    """Free the cells of a word that is about to be dropped, if it has any."""
    cell = low(stored) if kind_of(stored) == Kind.STORED else 0
    while cell:
        following = state[cell]
        free(state, State.FREE_CELLS, cell)
        cell = following


@subroutine
def _store_in_cells(program: Words, state: Words, value: int) -> int:
    start, following = program[Program.HEAP_TOP], 0
    pack(program, value)
    end = program[Program.HEAP_TOP]
    for address in range(end - 1, start - 1, -1):
        cell = allocate(program, state, State.FREE_CELLS, CELL_WORDS)
        state[cell], state[cell + 1] = following, program[address]
        following = cell
    program[Program.HEAP_TOP] = start
    program[Program.SPENT] += length(value)
    return value_of(Kind.STORED, end - start, following)


@lean
def to_stored(program: Words, state: Words, value: int) -> int:
    """A value as the state keeps it. A list or a text on the heap is copied to a chain of cells."""
    is_on_heap = Kind.TEXT <= kind_of(value) <= Kind.LIST and low(value) >= program[Program.HEAP]
    return _store_in_cells(program, state, value) if is_on_heap else value


@subroutine
def _revived_sequence(program: Words, state: Words, stored: int) -> int:
    assume(stored != UNKNOWN)
    start = program[Program.HEAP_TOP]
    if kind_of(stored) == Kind.LIST:
        extend(program, stored)
        value = list_since(program, start)
    else:
        cell = low(stored)
        while cell:
            program[reserve(program, 1)] = state[cell + 1]
            cell = state[cell]
        program[Program.SPENT] += high(stored)
        value = unpack(program, start)
    for address in range(low(value), low(value) + high(value) if kind_of(value) == Kind.LIST else 0):
        if is_destroyed(state, program[address]):
            program[address] = NONE
    return value


@lean
def revived(program: Words, state: Words, stored: int) -> int:
    """The inverse of `to_stored`. An element that has been destroyed becomes none."""
    if Kind.LIST <= kind_of(stored) <= Kind.UNKNOWN:
        return _revived_sequence(program, state, stored)
    return NONE if is_destroyed(state, stored) else stored


@subroutine
def members(program: Words, state: Words, head: int, links: int) -> int:
    """The elements of a linked list, in order of identifier. `links` is the offset of that list's links."""
    start, record = program[Program.HEAP_TOP], state[head]
    assume(start + state[State.POPULATION] <= program[Program.HEAP] + HEAP_WORDS)
    end = start
    while record:
        program[end], record, end = state[record + Record.SELF], state[record + links], end + 1
    for offset in range((end - start) // 2):  # The list is linked from its end.
        program[start + offset], program[end - 1 - offset] = program[end - 1 - offset], program[start + offset]
    program[Program.HEAP_TOP] = end
    return list_since(program, start)


@lean
def _get_one(program: Words, state: Words, owner: int, column: int) -> int:
    where = program[column + kind_of(owner)]
    storage, offset = where & (1 << STORAGE_BITS) - 1, where >> STORAGE_BITS
    if storage == Storage.FIXED:
        return int(program[fixed_record(state, owner) + offset])
    if storage == Storage.STATE:
        return revived(program, state, state[low(owner) + offset])
    if storage == Storage.INTEGER:
        return from_number(float(state[low(owner) + offset]))
    if storage == Storage.CONTENTS:
        return members(program, state, low(owner) + Record.CONTENTS, Record.BEFORE)
    assume(owner == NONE)
    return NONE


@subroutine
def _get_each(program: Words, state: Words, owners: int, column: int) -> int:
    start, count, is_flat = reserve(program, high(owners)), high(owners), True
    for index in range(count):
        program[start + index] = _get_one(program, state, program[low(owners) + index], column)
        is_flat &= kind_of(program[start + index]) != Kind.LIST
    if is_flat and count:
        program[Program.SPENT] += count
        return value_of(Kind.LIST, count, start)
    flat = program[Program.HEAP_TOP]
    for address in range(start, start + count):
        extend(program, program[address])
    return list_since(program, flat)


@lean
def get(program: Words, state: Words, owner: int, column: int, takes_lists: bool) -> int:
    """An attribute or a property of a part, or the flat list of those of a list of parts."""
    if kind_of(owner) == Kind.LIST and takes_lists:
        return _get_each(program, state, owner, column)
    return _get_one(program, state, owner, column)


@lean
def put(program: Words, state: Words, owner: int, column: int, value: int) -> None:
    """Set an attribute of a part, unless that is an element which has been destroyed."""
    where = program[column + kind_of(owner)]
    assume(where & (1 << STORAGE_BITS) - 1 == Storage.STATE)
    program[Program.SPENT] += length(value)
    if not is_destroyed(state, owner):
        address = low(owner) + (where >> STORAGE_BITS)
        if kind_of(state[address]) == Kind.STORED:
            release(state, state[address])
        state[address] = to_stored(program, state, value)


@lean
def is_a(program: Words, state: Words, value: int, what: int) -> bool:
    """Whether a value is `what`, or is made like that template. For a list, any item will do."""
    is_element = kind_of(value) == Kind.ELEMENT
    template = program[state[low(value) + Record.MODEL] + Fixed.TEMPLATE] if is_element else value
    if is_element and kind_of(what) != Kind.LIST:
        return what in (value, template)
    return is_among(program, value, what) or is_among(program, template, what)


@subroutine
def find(program: Words, state: Words, places: int, what: int) -> int:
    """The first element like `what` that is directly in one of some places, or none."""
    found, spent = NONE, length(what)
    for index in range(length(places) - 1, -1, -1):
        place = item(program, places, index)
        if place != NONE:
            assume(kind_of(place) >= Kind.ROOM)
            record, spent = state[low(place) + Record.CONTENTS], spent + 1
            while record:
                if is_a(program, state, state[record + Record.SELF], what):
                    found = state[record + Record.SELF]
                record, spent = state[record + Record.BEFORE], spent + 1
    program[Program.SPENT] += spent
    return found


@subroutine
def beyond(program: Words, state: Words, place: int, name: int) -> int:
    """The place to which the exit of some name leads, or none."""
    if place == NONE:
        return NONE
    assume(kind_of(place) >= Kind.ROOM and program[fixed_record(state, place) + Fixed.CAPACITY] >= 0)
    ways = program[fixed_record(state, place) + Fixed.WAYS]
    if bearing_of(name) < 0:
        name = lower(program, name)
    if bearing_of(name) >= 0:
        return int(program[ways + bearing_of(name)])
    return look_up(program, ways + 8, name, NONE)


@lean
def square_from(program: Words, origin: int, down: int, across: int) -> int:
    """The square at an offset from another, without wrapping. It is none past an edge, or if `origin` is no square."""
    if kind_of(origin) != Kind.SQUARE:
        return NONE
    fixed, rows, columns = high(origin), number(down), number(across)
    assume(rows == int(rows) and columns == int(columns))
    row, column = program[fixed + Fixed.ROW] + int(rows), program[fixed + Fixed.COLUMN] + int(columns)
    grid = program[fixed + Fixed.GRID]
    if not (0 <= row < program[grid + GridTable.ROWS] and 0 <= column < program[grid + GridTable.COLUMNS]):
        return NONE
    return int(program[grid + GridTable.SQUARES + row * program[grid + GridTable.COLUMNS] + column])


@lean
def steps_between(program: Words, state: Words, one: int, other: int) -> int:
    """As `Grid.steps_between`, for squares or the elements in them. It is none unless both are in one grid."""
    while kind_of(one) == Kind.ELEMENT:
        one = state[low(one) + Record.LOCATION]
    while kind_of(other) == Kind.ELEMENT:
        other = state[low(other) + Record.LOCATION]
    if kind_of(one) != Kind.SQUARE or kind_of(other) != Kind.SQUARE:
        return NONE
    grid = program[high(one) + Fixed.GRID]
    if grid != program[high(other) + Fixed.GRID]:
        return NONE
    down = abs(program[high(one) + Fixed.ROW] - program[high(other) + Fixed.ROW])
    across = abs(program[high(one) + Fixed.COLUMN] - program[high(other) + Fixed.COLUMN])
    if program[grid + GridTable.WRAPS]:
        down = min(down, program[grid + GridTable.ROWS] - down)
        across = min(across, program[grid + GridTable.COLUMNS] - across)
    return from_number(float(max(down, across) if program[grid + GridTable.HAS_DIAGONALS] else down + across))


@subroutine
def present(program: Words, state: Words, values: int) -> int:
    """The list of the elements among some values that have not been destroyed, each once."""
    start, highest_id = program[Program.HEAP_TOP], 0
    program[Program.SPENT] += length(values)
    for index in range(length(values)):
        element = item(program, values, index)
        assume(element == NONE or kind_of(element) == Kind.ELEMENT)
        if element != NONE and not is_destroyed(state, element):
            part_id, so_far = state[low(element) + Record.ID], program[Program.HEAP_TOP] - start
            if part_id > highest_id or not is_among(program, element, value_of(Kind.LIST, so_far, start)):
                program[reserve(program, 1)] = element
                highest_id = max(highest_id, part_id)
    return list_since(program, start)


@subroutine
def fits(program: Words, state: Words, element: int, place: int) -> bool:
    """Whether an element can go into a place: that is no wall, has room, and does not lie within the element."""
    assume(kind_of(place) >= Kind.ROOM and not is_destroyed(state, place))
    fixed = fixed_record(state, place)
    assume(program[fixed + Fixed.CAPACITY] >= 0)
    outer = place
    while outer != NONE and outer != element:
        is_element = kind_of(outer) == Kind.ELEMENT
        outer = state[low(outer) + Record.LOCATION] if is_element else program[high(outer) + Fixed.CONTAINER]
    if outer == element or program[fixed + Fixed.IS_WALL]:
        return False
    load = state[low(place) + Record.LOAD] + program[fixed_record(state, element) + Fixed.SIZE]
    return bool(load <= program[fixed + Fixed.CAPACITY] or state[low(element) + Record.LOCATION] == place)


@lean
def _link(state: Words, head: int, links: int, record: int) -> None:
    before, after = state[head], 0
    while before and state[before + Record.ID] > state[record + Record.ID]:
        before, after = state[before + links], before
    state[record + links], state[record + links + 1] = before, after
    state[after + links if after else head] = record
    if before:
        state[before + links + 1] = record


@lean
def _unlink(state: Words, head: int, links: int, record: int) -> None:
    before, after = state[record + links], state[record + links + 1]
    state[after + links if after else head] = before
    if before:
        state[before + links + 1] = after


@subroutine
def move(program: Words, state: Words, element: int, place: int, position: int) -> None:
    """Put an element into a place, or nowhere. Its position is a constant text."""
    record, size = low(element), program[fixed_record(state, element) + Fixed.SIZE]
    origin = state[record + Record.LOCATION]
    if origin != NONE:
        _unlink(state, low(origin) + Record.CONTENTS, Record.BEFORE, record)
        state[low(origin) + Record.LOAD] -= size
    state[record + Record.LOCATION], state[record + Record.POSITION] = place, position
    if place != NONE:
        _link(state, low(place) + Record.CONTENTS, Record.BEFORE, record)
        state[low(place) + Record.LOAD] += size


@subroutine
def create(program: Words, state: Words, model: int, place: int) -> int:
    """Copy a template's element, and give it the next identifier in the zone of a place. It is nowhere yet."""
    size = program[Program.ELEMENT_SIZE]
    record = allocate(program, state, State.FREE_ELEMENTS, size)
    for offset in range(size):
        state[record + offset] = state[low(model) + offset]
    place_id = state[low(place) + Record.ID] if kind_of(place) == Kind.ELEMENT else program[high(place) + Fixed.ID]
    counter = look_up(program, program[Program.ZONE_COUNTERS], place_id // IDS_OF_A_ZONE, 0)
    state[counter] += 1
    state[State.CREATED] += 1
    state[State.POPULATION] += 1
    assume(
        state[counter] % IDS_OF_A_KIND != 0
        and state[State.POPULATION] < MOST_ELEMENTS
        and state[State.CREATED] < FIELD_MASK
    )
    element = value_of(Kind.ELEMENT, state[State.CREATED], record)
    state[record + Record.SELF], state[record + Record.ID] = element, state[counter]
    groups = program[state[record + Record.MODEL] + Fixed.GROUPS]
    for group in range(groups + 1, groups + 1 + 2 * program[groups], 2):
        _link(state, program[group], program[group + 1], record)
    return element


@subroutine
def destroy(program: Words, state: Words, element: int) -> None:
    """Take an element out of the world. What it held stays behind. Its record can be read until the action is over."""
    record, fixed = low(element), fixed_record(state, element)
    assume(not program[fixed + Fixed.IS_PERMANENT])
    while state[record + Record.CONTENTS]:
        held = state[state[record + Record.CONTENTS] + Record.SELF]
        move(program, state, held, state[record + Record.LOCATION], state[record + Record.POSITION])
    move(program, state, element, NONE, value_of(Kind.TEXT, 0, 0))
    groups = program[fixed + Fixed.GROUPS]
    for group in range(groups + 1, groups + 1 + 2 * program[groups], 2):
        _unlink(state, program[group], program[group + 1], record)
    state[record + Record.SELF] = 0
    state[State.POPULATION] -= 1
    if high(element):  # The records of the world's first elements are never used again.
        state[record + Record.BEFORE], state[State.DESTROYED] = state[State.DESTROYED], record


@subroutine
def free_destroyed(program: Words, state: Words) -> None:
    while state[State.DESTROYED]:
        record = state[State.DESTROYED]
        state[State.DESTROYED] = state[record + Record.BEFORE]
        for address in range(record + Record.END, record + program[Program.ELEMENT_SIZE]):
            release(state, state[address])
        free(state, State.FREE_ELEMENTS, record)
