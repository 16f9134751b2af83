"""The slots of all books, which share one array. Each book's lie together, in order of time."""

from emurail.rail import Record, Records, at, lean


@lean
def gap_at(slots: Records, book: Record, tick: int) -> int:
    """The first slot that begins after a tick."""
    low, count = book.first, book.end - book.first
    while count > 1:
        half = count >> 1
        low += half * (at(slots, low + half - 1).enter <= tick)
        count -= half
    return int(low + (count == 1 and at(slots, low).enter <= tick))


@lean
def slots_for(book: Record) -> int:
    return int(2 * (book.end - book.first) + 4)


@lean
def _move(book: Record, slots: Records, terms: Record, room: int) -> None:
    """To the free end of the slots."""
    count, first = book.end - book.first, terms.slots_used
    for index in range(count):
        slots[first + index] = slots[book.first + index]
    book.first, book.end, book.room = first, first + count, first + room - 1
    terms.slots_used += room


@lean
def pack(books: Records, slots: Records, terms: Record) -> None:
    """Compact all books, using the free end of the array as scratch space."""
    for start in (terms.slots_used, 0):
        terms.slots_used = start
        for each in books:
            _move(each, slots, terms, each.end - each.first + 1)


@lean
def insert(book: Record, slots: Records, terms: Record, visit: Record, index: int, onward: int) -> None:
    if book.end == book.room:
        _move(book, slots, terms, slots_for(book))
    place = book.end
    while place > book.first and at(slots, place - 1).enter > visit.enter:
        slots[place] = at(slots, place - 1)
        place -= 1
    book.end += 1
    slot = slots[place]
    slot.enter, slot.leave, slot.visit, slot.onward = visit.enter, visit.leave + terms.headway, index, onward
