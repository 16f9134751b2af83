"""The instructions that give a value. Those among them that only change the state give none.

`left` and `right` are the values in the registers `a` and `b`. The instructions are divided among several functions
because Numba clears a word for every call in a function whenever that is entered.
"""

import numpy as np

from emurail.compiler.kernel import parts, queues, values
from emurail.compiler.kernel.chance import draw_below, draw_fraction
from emurail.compiler.kernel.episodes import (
    can_act,
)
from emurail.compiler.kernel.layout import (
    EMPTY_LIST,
    FALSE,
    NONE,
    Kind,
    Op,
    Program,
    QueueEntry,
    Record,
    State,
)
from emurail.compiler.kernel.memory import Words, assume, reserve
from emurail.compiler.kernel.values import from_number, high, is_true, item, kind_of, length, low, number, value_of
from emurail.laws.jit import lean


@lean
def evaluate(program: Words, state: Words, op: int, target: int, a: int, b: int, c: int) -> int:
    """Carry out an instruction, and return its result."""
    if op == Op.GET:
        return parts.get(program, state, program[a], b, c == 0)
    if op < Op.LIST:
        return _compute(program, state, op, a, b, c)
    if op < Op.GET:
        return _compute_list(program, state, op, target, a, b, c)
    if op < Op.READ_STATE:
        return _use_part(program, state, op, a, b, c)
    return _use_queue(program, state, op, a, b, c)


@lean
def _compute(program: Words, state: Words, op: int, a: int, b: int, c: int) -> int:
    """Carry out an instruction on numbers, or on values of any kind."""
    left: int = program[a]
    right: int = program[b]
    if op == Op.COPY:
        return left
    if op == Op.SPEND:
        program[Program.SPENT] += left + b * state[State.POPULATION]
        assume(program[Program.SPENT] <= program[Program.BUDGET])
    elif op == Op.RENEW:
        assume(program[Program.SPENT] + left <= program[Program.BUDGET])
        program[Program.SPENT], program[Program.HEAP_TOP] = 0, program[Program.HEAP]
    elif op == Op.ASSUME:
        assume(is_true(left))
    elif op == Op.NOT:
        return FALSE | (not is_true(left))
    elif op == Op.IS:
        program[Program.SPENT] += (kind_of(left) == Kind.LIST) * high(left)
        return FALSE | (left == right) ^ c
    elif op == Op.EQUAL:
        return FALSE | values.is_equal(program, left, right)
    elif op == Op.KIND:
        return FALSE | (b <= kind_of(left) <= c)
    elif op == Op.ADD:
        if kind_of(left) > Kind.TRUTH or kind_of(right) > Kind.TRUTH:
            return values.add_sequences(program, left, right)
        return from_number(number(left) + number(right))
    elif op == Op.SUBTRACT:
        if kind_of(left) == Kind.LIST:
            return values.without(program, left, right)
        return from_number(number(left) - number(right))
    elif op == Op.MULTIPLY:
        return from_number(number(left) * number(right))
    elif op == Op.DIVIDE:  # Dividing by zero gives no finite number, which `from_number` refuses.
        return from_number(number(left) / number(right))
    elif op == Op.REMAINDER:
        return from_number(number(left) % number(right))
    elif op == Op.LESS:
        return FALSE | (number(left) < number(right))
    elif op == Op.AT_MOST:
        return FALSE | (number(left) <= number(right))
    elif op == Op.FLOOR:
        return from_number(np.floor(number(left)))
    elif op == Op.WHOLE:
        amount = number(left)
        assume(amount == np.floor(amount) and number(right) <= amount <= number(program[c]))
        return from_number(amount)
    elif op == Op.LOOK_UP:
        return values.look_up(program, b, values.as_key(left), program[c])
    return NONE


@lean
def _compute_list(program: Words, state: Words, op: int, target: int, a: int, b: int, c: int) -> int:
    """Carry out an instruction on lists or texts, or one that draws a random number."""
    left: int = program[a]
    right: int = program[b]
    if op == Op.LIST:
        start = program[Program.HEAP_TOP]
        for address in range(a + 1, a + 1 + left):
            values.extend(program, program[program[address]])
        return values.list_since(program, start)
    if op == Op.RESERVE:
        return reserve(program, int(number(left)))
    if op == Op.APPEND:
        count = high(program[target])
        program[right + count] = left
        return value_of(Kind.LIST, count + 1, right)
    if op == Op.SLICE:
        skipped, count = int(number(right)), int(number(program[c]) - number(right))
        return value_of(Kind.LIST, count, low(left) + skipped) if count > 0 else EMPTY_LIST
    if op == Op.RANGE:
        return values.whole_numbers(program, int(number(left)), int(number(right)))
    if op == Op.COUNT:
        return from_number(float(high(left) if b and kind_of(left) == Kind.TEXT else length(left)))
    if op == Op.ITEM:
        index = int(number(right))
        index += length(left) if index < 0 else 0
        return item(program, left, index) if 0 <= index < length(left) else NONE
    if op == Op.IN:
        return FALSE | values.is_in(program, left, right)
    if op == Op.HAS_PART:
        return FALSE | values.has_part(program, left)
    if op == Op.JOIN:
        return values.join(program, left, right)
    if op == Op.LOWER:
        return values.lower(program, left)
    if op == Op.CAPITALISE:
        return values.capitalised(program, left)
    if op == Op.TURNED:
        return values.turned(program, left, number(right))
    if op == Op.CHANCE:
        assume(0 <= number(left) <= 1)
        return FALSE | (draw_fraction(program, state, b) < number(left))
    if op == Op.PICK:
        return item(program, left, draw_below(program, state, b, length(left))) if length(left) else NONE
    if op == Op.ROLL:
        least, most = int(number(left)), int(number(program[c]))
        assume(least <= most)
        return from_number(float(least + draw_below(program, state, b, most - least + 1)))
    return NONE


@lean
def _use_part(program: Words, state: Words, op: int, a: int, b: int, c: int) -> int:
    """Carry out an instruction that reads or changes parts."""
    left: int = program[a]
    right: int = program[b]
    if op == Op.SET:
        parts.put(program, state, left, b, program[c])
    elif op == Op.MEMBERS:
        return parts.members(program, state, program[left], b)
    elif op == Op.FIND:
        found = parts.find(program, state, left, right)
        return FALSE | (found != NONE) if c else found
    elif op == Op.IS_A:
        return FALSE | parts.is_a(program, state, left, right)
    elif op == Op.BEYOND:
        return parts.beyond(program, state, left, right)
    elif op == Op.SQUARE:
        return parts.square_from(program, left, right, program[c])
    elif op == Op.STEPS:
        return parts.steps_between(program, state, left, right)
    elif op == Op.PRESENT:
        if b:
            assume(left == NONE or kind_of(left) == Kind.ELEMENT)
            return NONE if parts.is_destroyed(state, left) else left
        return parts.present(program, state, left)
    elif op == Op.FITS:
        return FALSE | parts.fits(program, state, left, right)
    elif op == Op.MOVE:
        parts.move(program, state, left, right, program[c])
    elif op == Op.CREATE:
        return parts.create(program, state, left, right)
    elif op == Op.DESTROY:
        parts.destroy(program, state, left)
    elif op == Op.REWARD:
        state[low(left) + Record.SCORE] = from_number(number(state[low(left) + Record.SCORE]) + number(right))
    elif op == Op.CAN_ACT:
        return FALSE | can_act(state, left)
    return NONE


@lean
def _use_queue(program: Words, state: Words, op: int, a: int, b: int, c: int) -> int:
    """Carry out an instruction on the queues, or on the first words of the state."""
    left: int = program[a]
    right: int = program[b]
    if op == Op.READ_STATE:
        return from_number(float(state[a]))
    if op == Op.WRITE_STATE:
        state[b] = int(number(left))
    elif op == Op.SCHEDULE:
        queues.schedule(program, state, b, c, int(number(left)))
    elif op == Op.PUSH_PLACE:
        entry = queues.push(program, state, State.FRONTIER, int(number(right)), int(number(program[c])))
        state[entry + QueueEntry.KIND], state[entry + QueueEntry.FIELDS] = right, left
    elif op == Op.POP_PLACE and state[State.FRONTIER]:
        entry = queues.pop(state, State.FRONTIER)
        program[a] = state[entry + QueueEntry.KIND]
        return int(state[entry + QueueEntry.FIELDS])
    return NONE
