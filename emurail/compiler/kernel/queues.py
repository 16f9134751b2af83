"""The scheduler's queue in the virtual machine, and the queue of the places that an event spreads to."""

from emurail.compiler.kernel.chance import generator_key, mixed
from emurail.compiler.kernel.layout import LONGEST_QUEUE, NONE, PHASES, ActionKind, Program, QueueEntry, State
from emurail.compiler.kernel.memory import Words, allocate, assume, free
from emurail.compiler.kernel.parts import free_destroyed, is_destroyed, release, revived, to_stored
from emurail.laws.jit import lean, subroutine


@lean
def _is_before(state: Words, one: int, other: int) -> bool:
    word = 0
    while state[one + word] == state[other + word]:  # No two entries have one serial number.
        word += 1
    return bool(state[one + word] < state[other + word])


@subroutine
def _merge(state: Words, root: int, one: int, other: int) -> None:
    """Merge two skew heaps, and write the address of their first entry to `root`."""
    while one and other:
        if _is_before(state, other, one):
            one, other = other, one
        state[root], rest = one, state[one + QueueEntry.RIGHT]
        state[one + QueueEntry.RIGHT] = state[one + QueueEntry.LEFT]
        root, one = one + QueueEntry.LEFT, rest
    state[root] = one | other


@lean
def push(program: Words, state: Words, queue: int, key: int, order: int) -> int:
    """Add an entry to a queue, and return its address."""
    entry = allocate(program, state, State.FREE_ENTRIES, program[Program.ENTRY_SIZE])
    state[State.SERIAL] += 1
    state[State.ENTRIES] += 1
    assume(state[State.ENTRIES] < LONGEST_QUEUE)
    state[entry + QueueEntry.KEY], state[entry + QueueEntry.ORDER] = key, order
    state[entry + QueueEntry.SERIAL] = state[State.SERIAL]
    state[entry + QueueEntry.LEFT] = state[entry + QueueEntry.RIGHT] = 0
    _merge(state, queue, state[queue], entry)
    return entry


@lean
def pop(state: Words, queue: int) -> int:
    """Remove the first entry of a queue, and return its address. All but its key can be read until the next push."""
    entry: int = state[queue]
    _merge(state, queue, state[entry + QueueEntry.LEFT], state[entry + QueueEntry.RIGHT])
    state[State.ENTRIES] -= 1
    free(state, State.FREE_ENTRIES, entry)
    return entry


@subroutine
def schedule(program: Words, state: Words, kind: int, registers: int, delay: int) -> None:
    """Queue an action. Its fields are in the registers that the table at `registers` lists."""
    due, order, purpose = state[State.TICK] + delay, -1, program[Program.TURN_PURPOSE]
    if purpose and program[kind + ActionKind.PART_FIELDS] and program[program[registers]] != NONE:
        order = mixed(generator_key(state, purpose, 1, program[program[registers]], due), 0, 1) >> 10
    entry = push(program, state, State.QUEUE, due * PHASES + program[kind + ActionKind.PHASE], order)
    state[entry + QueueEntry.KIND] = kind
    for field in range(program[kind + ActionKind.LENGTH]):
        state[entry + QueueEntry.FIELDS + field] = to_stored(program, state, program[program[registers + field]])


@subroutine
def next_action(program: Words, state: Words) -> int:
    """Load the fields of the next action that is due, and return the address of its code. It is 0 if none is due."""
    if state[State.DESTROYED]:
        free_destroyed(program, state)
    while state[State.QUEUE] and state[state[State.QUEUE] + QueueEntry.KEY] < (state[State.TICK] + 1) * PHASES:
        entry, is_cancelled = pop(state, State.QUEUE), False
        kind = state[entry + QueueEntry.KIND]
        program[Program.HEAP_TOP] = program[Program.HEAP]
        for field in range(program[kind + ActionKind.LENGTH]):
            stored = state[entry + QueueEntry.FIELDS + field]
            is_cancelled |= field < program[kind + ActionKind.PART_FIELDS] and is_destroyed(state, stored)
            program[Program.FIELDS + field] = revived(program, state, stored)
            release(state, stored)
        if not is_cancelled:
            program[Program.SPENT] += program[kind + ActionKind.COST]
            return int(program[kind + ActionKind.CODE])
    return 0
