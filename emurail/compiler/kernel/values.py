"""Numbers, lists and texts in the virtual machine. `emurail.laws.written.values` is their specification."""

import numpy as np

from emurail.compiler.kernel.layout import (
    DIRECTION_SPACING,
    EMPTY_LIST,
    EMPTY_TEXT,
    FALSE,
    FIELD_BITS,
    FIELD_MASK,
    KIND_COUNT,
    KIND_SHIFT,
    LARGEST_EXACT,
    LONGEST_TEXT,
    NONE,
    ONE,
    TEXT_HASH_FACTOR,
    TEXT_HASH_MASK,
    TRUE,
    Kind,
    Program,
)
from emurail.compiler.kernel.memory import Words, assume, reserve
from emurail.laws.jit import lean, subroutine

COMPARISONS_A_STEP = 128  # They take about as long as a step of the interpreter.
MINUS, ZERO, CAPITAL_A, CAPITAL_Z, SMALL_A, LAST_ASCII = map(ord, "-0AZa\x7f")


@lean
def value_of(kind: int, high: int, low: int) -> int:
    return kind << KIND_SHIFT | high << FIELD_BITS | low


@lean
def kind_of(value: int) -> int:
    top = value >> KIND_SHIFT
    return top if 0 <= top < KIND_COUNT else 0


@lean
def high(value: int) -> int:
    return value >> FIELD_BITS & FIELD_MASK


@lean
def low(value: int) -> int:
    return value & FIELD_MASK


@lean
def is_true(value: int) -> bool:
    return value & ~(KIND_COUNT - 1 << KIND_SHIFT) != 0


@lean
def number(value: int) -> float:
    """A value as a number. None counts as 0, and a truth as 1 or 0."""
    kind = kind_of(value)
    if kind == Kind.NUMBER:
        return np.int64(value).view(np.float64)
    assume(kind <= Kind.TRUTH)
    return np.float64(value & 1)


@lean
def from_number(amount: float) -> int:
    assume(abs(amount) < LARGEST_EXACT)
    return 0 if abs(amount) < 1e-80 else int(np.float64(amount).view(np.int64))


@lean
def as_key(value: int) -> int:
    """A value as a table holds it. As in Python, true is 1 and false is 0."""
    return ONE if value == TRUE else 0 if value == FALSE else value


@lean
def look_up(program: Words, table: int, key: int, default: int) -> int:
    """Search a table, which is a count and then pairs of a key and a result, sorted by key."""
    at, count = table + 1, program[table]
    while count > 1:
        half = count >> 1
        at += 2 * half if program[at + 2 * half] <= key else 0
        count -= half
    return program[at + 1] if count and program[at] == key else default


@lean
def length(value: int) -> int:
    """How many items a value has as a list. A single value is a list of one, and none is an empty list."""
    return high(value) if kind_of(value) == Kind.LIST else int(value != NONE)


@lean
def item(program: Words, value: int, index: int) -> int:
    return program[low(value) + index] if kind_of(value) == Kind.LIST else value


@lean
def list_since(program: Words, start: int) -> int:
    """The list of the words that have been reserved since the heap's top was at `start`."""
    count = program[Program.HEAP_TOP] - start
    program[Program.SPENT] += count
    return value_of(Kind.LIST, count, start) if count else EMPTY_LIST


@subroutine
def copy_to_heap(program: Words, start: int, count: int) -> None:
    target = reserve(program, count)
    for offset in range(count):
        program[target + offset] = program[start + offset]


@subroutine
def extend(program: Words, value: int) -> None:
    """Put the items of a list on the heap. Any other value goes there itself, even none."""
    if kind_of(value) == Kind.LIST:
        copy_to_heap(program, low(value), high(value))
    else:
        program[reserve(program, 1)] = value


@lean
def charge_comparisons(program: Words, count: int) -> None:
    """Charge for a linear search. The interpreter uses hashing, so it is the quicker for two long lists."""
    if count >= COMPARISONS_A_STEP:
        program[Program.SPENT] += count // COMPARISONS_A_STEP
        assume(program[Program.SPENT] <= program[Program.BUDGET])


@subroutine
def is_at(program: Words, text: int, address: int) -> bool:
    """Whether the characters of a text are found at an address."""
    matched = 0
    while matched < high(text) and program[low(text) + matched] == program[address + matched]:
        matched += 1
    charge_comparisons(program, matched)
    return matched == high(text)


@lean
def is_same_item(program: Words, one: int, other: int) -> bool:
    """Whether two values that are no lists are equal. Texts have to be compared only if neither is a constant."""
    if as_key(one) == as_key(other):
        return True
    is_alike = kind_of(one) == Kind.TEXT and one >> FIELD_BITS == other >> FIELD_BITS
    return is_alike and low(one) >= program[Program.HEAP] and is_at(program, one, low(other))


@subroutine
def is_among(program: Words, value: int, values: int) -> bool:
    index = 0
    while index < length(values) and not is_same_item(program, value, item(program, values, index)):
        index += 1
    charge_comparisons(program, index)
    return index < length(values)


@subroutine
def is_equal(program: Words, left: int, right: int) -> bool:
    """The operator `==`, for which none equals 0."""
    is_left_list, is_right_list = kind_of(left) == Kind.LIST, kind_of(right) == Kind.LIST
    if not (is_left_list or is_right_list):
        return is_same_item(program, 0 if left == NONE else left, 0 if right == NONE else right)
    program[Program.SPENT] += length(left) + length(right)
    if left >> FIELD_BITS != right >> FIELD_BITS:
        return False
    index = 0
    while index < high(left) and is_same_item(program, program[low(left) + index], program[low(right) + index]):
        index += 1
    return index == high(left)


@subroutine
def is_in(program: Words, left: int, right: int) -> bool:
    """The operator `in`, which searches a list or a text."""
    program[Program.SPENT] += length(left) + length(right)
    if kind_of(left) != Kind.TEXT or kind_of(right) != Kind.TEXT:
        return is_among(program, left, right)
    offset, last = 0, high(right) - high(left)
    while offset <= last and not is_at(program, left, low(right) + offset):
        offset += 1
    return offset <= last


@lean
def has_part(program: Words, value: int) -> bool:
    found = False
    for index in range(length(value)):
        found |= kind_of(item(program, value, index)) >= Kind.ZONE
    return found


@subroutine
def text_since(program: Words, start: int) -> int:
    """The text of the characters on the heap from `start` on. If there is a constant with them, it is that."""
    count, hashed = program[Program.HEAP_TOP] - start, 0
    assume(count <= LONGEST_TEXT)
    program[Program.SPENT] += count >> 6
    for address in range(start, start + count):
        hashed = hashed * TEXT_HASH_FACTOR + program[address] + 1 & TEXT_HASH_MASK
    constant = look_up(program, program[Program.TEXTS], hashed, EMPTY_TEXT)
    if high(constant) == count and is_at(program, constant, start):
        return constant
    return value_of(Kind.TEXT, count, start)


@subroutine
def add_sequences(program: Words, left: int, right: int) -> int:
    """The operator `+`, where one side is a list or a text."""
    start = program[Program.HEAP_TOP]
    if kind_of(left) == Kind.LIST or kind_of(right) == Kind.LIST:
        extend(program, EMPTY_LIST if left == NONE else left)
        extend(program, EMPTY_LIST if right == NONE else right)
        return list_since(program, start)
    assume(kind_of(left) == kind_of(right))
    copy_to_heap(program, low(left), high(left))
    copy_to_heap(program, low(right), high(right))
    return text_since(program, start)


@subroutine
def without(program: Words, values: int, unwanted: int) -> int:
    """The operator `-` on a list."""
    start = program[Program.HEAP_TOP]
    program[Program.SPENT] += length(values) + length(unwanted)
    for address in range(low(values), low(values) + high(values)):
        if not is_among(program, program[address], unwanted):
            program[reserve(program, 1)] = program[address]
    return list_since(program, start)


@subroutine
def whole_numbers(program: Words, least: int, most: int) -> int:
    count = max(0, most - least + 1)
    start = reserve(program, count)
    for offset in range(count):
        program[start + offset] = from_number(float(least + offset))
    return list_since(program, start)


@subroutine
def write_digits(program: Words, value: int) -> None:
    """Put the characters of a whole number on the heap."""
    amount = number(value)
    assume(kind_of(value) == Kind.NUMBER and amount == int(amount))
    if amount < 0:
        program[reserve(program, 1)] = MINUS
    whole, power = abs(int(amount)), 1
    while power * 10 <= whole:
        power *= 10
    while power:
        program[reserve(program, 1)] = ZERO + whole // power % 10
        power //= 10


@subroutine
def join(program: Words, values: int, between: int) -> int:
    """Join texts and whole numbers, and leave out none. Any other item makes the result none."""
    start, is_first = program[Program.HEAP_TOP], True
    program[Program.SPENT] += length(values)
    assume(kind_of(between) == Kind.TEXT)
    for index in range(length(values)):
        piece = item(program, values, index)
        if piece == NONE:
            continue
        if high(between) and not is_first:
            copy_to_heap(program, low(between), high(between))
        is_first = False
        if kind_of(piece) == Kind.TEXT:
            copy_to_heap(program, low(piece), high(piece))
        elif kind_of(piece) == Kind.NUMBER:
            write_digits(program, piece)
        else:
            return NONE
    assume(program[Program.HEAP_TOP] - start + high(between) <= LONGEST_TEXT)
    return text_since(program, start)


@subroutine
def lower(program: Words, text: int) -> int:
    """A text in lower case. One that is not ASCII has to be a constant. A value that is no text stays as it is."""
    if kind_of(text) != Kind.TEXT:
        return text
    start, is_changed = reserve(program, high(text)), False
    for offset in range(high(text)):
        character = program[low(text) + offset]
        if character > LAST_ASCII:
            folded = look_up(program, program[Program.FOLDED_NAMES], text, NONE)
            assume(folded != NONE)
            return folded
        is_capital = CAPITAL_A <= character <= CAPITAL_Z
        program[start + offset] = character + (SMALL_A - CAPITAL_A) * is_capital
        is_changed |= is_capital
    return text_since(program, start) if is_changed else text


@subroutine
def capitalised(program: Words, text: int) -> int:
    start = program[Program.HEAP_TOP]
    copy_to_heap(program, low(text), high(text))
    first = program[start] if high(text) else 0
    assume(first <= LAST_ASCII)
    if CAPITAL_A <= first - (SMALL_A - CAPITAL_A) <= CAPITAL_Z:
        program[start] -= SMALL_A - CAPITAL_A
    return text_since(program, start)


@lean
def bearing_of(value: int) -> int:
    """The index of a direction, clockwise from the north, or -1 for any other value."""
    offset = low(value) - Program.DIRECTIONS
    is_direction = kind_of(value) == Kind.TEXT and 0 <= offset < 8 * DIRECTION_SPACING
    return offset // DIRECTION_SPACING if is_direction else -1


@subroutine
def turned(program: Words, direction: int, degrees: float) -> int:
    bearing = bearing_of(direction)
    if bearing < 0:
        bearing = bearing_of(lower(program, direction))
    eighths = int(degrees / 45)
    assume(bearing >= 0 and eighths * 45 == degrees)
    # The last word of each direction's space holds the direction as a value.
    return int(program[Program.DIRECTIONS + ((bearing + eighths & 7) + 1) * DIRECTION_SPACING - 1])


@subroutine
def pack(program: Words, value: int) -> None:
    """Put a value on the heap in a form that refers to nothing else on the heap.

    A list, and a text that is no constant, become a word with their kind and length, and then their contents.
    """
    is_list = kind_of(value) == Kind.LIST
    if is_list:
        program[reserve(program, 1)] = value & ~FIELD_MASK
    for index in range(high(value) if is_list else 1):
        each = item(program, value, index)
        if kind_of(each) == Kind.TEXT and low(each) >= program[Program.HEAP]:
            program[reserve(program, 1)] = each & ~FIELD_MASK
            copy_to_heap(program, low(each), high(each))
        else:
            program[reserve(program, 1)] = each


@subroutine
def unpack(program: Words, address: int) -> int:
    """The inverse of `pack`, for a list or a text that is not empty."""
    first = program[address]
    if kind_of(first) == Kind.TEXT:
        return int(first | address + 1)
    start = reserve(program, high(first))
    for index in range(high(first)):
        address += 1
        each = program[address]
        is_inline = kind_of(each) == Kind.TEXT and high(each) > 0 and low(each) == 0
        program[start + index] = each | address + 1 if is_inline else each
        address += high(each) if is_inline else 0
    return int(first | start)
