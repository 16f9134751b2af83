"""The virtual machine's main loop, and what each instruction does."""

import numpy as np

from emurail.compiler.kernel import parts, queues, values
from emurail.compiler.kernel.chance import draw_below, draw_fraction
from emurail.compiler.kernel.episodes import (
    Arrays,
    Attention,
    begin_episode,
    can_act,
    encode_senses,
    read_agents,
    write_report,
)
from emurail.compiler.kernel.layout import (
    EMPTY_LIST,
    FALSE,
    INSTRUCTION_WORDS,
    NONE,
    Entry,
    Kind,
    Op,
    Program,
    Record,
    State,
)
from emurail.compiler.kernel.memory import Words, assume, clear, reserve, row_of
from emurail.compiler.kernel.values import from_number, high, is_true, item, kind_of, length, low, number, value_of
from emurail.laws.arrays import Integers
from emurail.laws.jit import lean


@lean
def run(task: int, arrays: Arrays, worlds: Integers, thread: int, first: int, end: int) -> int:
    """Do a `Task` for `worlds[first:end]`. Return the `Attention` that any of them needs.

    If this raises `NeedsInterpreter` or `NeedsMemory`, `arrays.progress` tells for which world, and where.
    """
    progress, all_attention, agents = row_of(arrays.progress, thread, 0), 0, arrays.scores.shape[1]
    for position in range(first, end):
        world = worlds[position]
        if row_of(arrays.is_interpreted, world, 0)[0]:
            continue
        progress[0], attention, actions = position, row_of(arrays.attention, world, 0), row_of(arrays.actions, world, 0)
        program = row_of(arrays.programs, thread, row_of(arrays.program_starts, 0, 0)[row_of(arrays.maps, world, 0)[0]])
        state, at = row_of(arrays.states, world, 0), program[task]
        program[Program.STATE_CAPACITY] = arrays.states.shape[1]
        program[Program.SPENT], program[Program.HEAP_TOP] = 0, program[Program.HEAP]

        while True:
            op, target, a, b, c = program[at], program[at + 1], program[at + 2], program[at + 3], program[at + 4]
            progress[1] = at
            at += INSTRUCTION_WORDS

            if Op.COPY <= op < Op.NEXT_ACTION:
                program[target] = _evaluate(program, state, op, target, a, b, c)
            elif op == Op.JUMP:
                at = c
            elif op == Op.JUMP_IF:
                at = c if is_true(program[a]) else at
            elif op == Op.JUMP_UNLESS:
                at = at if is_true(program[a]) else c
            elif op == Op.JUMP_TO:  # The register `a` holds the address.
                at = program[a]
            elif op == Op.CALL:  # Nothing is recursive, so each routine has one register for its return address.
                program[target], at = at, c
            elif op == Op.LOOP:  # A loop has three registers: its list, its index, and the top of the heap.
                program[target], program[target + 1], program[target + 2] = program[a], 0, program[Program.HEAP_TOP]
                program[Program.SPENT] += length(program[a]) * program[b]
                assume(program[Program.SPENT] <= program[Program.BUDGET])
                at = c
            elif op == Op.NEXT:  # If `b` is set, nothing that the last turn put on the heap is needed any more.
                if b:
                    program[Program.HEAP_TOP] = program[a + 2]
                if program[a + 1] < length(program[a]):
                    program[target], at = item(program, program[a], program[a + 1]), c
                    program[a + 1] += 1
            elif op == Op.NEXT_ACTION:
                at = queues.next_action(program, state) or at
            elif op == Op.BEGIN_EPISODE:
                increase = max(0, row_of(arrays.episodes, world, 0)[0]) * len(arrays.states)
                begin_episode(program, state, row_of(arrays.first_seeds, world, 0), increase)
                clear(row_of(arrays.senses, world, 0), arrays.senses.shape[1])
                clear(row_of(arrays.sense_indices, world, 0), arrays.sense_indices.shape[1])
            elif op == Op.BEGIN_STEP:  # Skip to `c` if the episode is over. Otherwise add the actions to its history.
                if state[State.IS_OVER]:
                    at = c
                    continue
                state[State.STEPS] += 1
                used, history = state[State.STEPS] * agents, row_of(arrays.history, world, 0)
                if used == arrays.history.shape[1]:
                    attention[0] |= Attention.MORE_HISTORY
                for agent in range(agents if used <= arrays.history.shape[1] else 0):
                    history[used - agents + agent] = actions[agent]
            elif op == Op.COMMAND:  # Call the routine that the table `c` has for the action code of agent `b`.
                if can_act(state, program[a]):
                    program[Program.ACTOR] = program[a]
                    program[target], at = at, program[c + actions[b]]
            elif op == Op.OBSERVE:
                features = row_of(arrays.senses, world, b * (arrays.senses.shape[1] // agents))
                first_sense = b * (arrays.sense_indices.shape[1] // agents)
                indices = row_of(arrays.sense_indices, world, first_sense)
                hashes, cache = row_of(arrays.sense_hashes, world, first_sense), row_of(arrays.hash_cache, 0, 0)
                if not encode_senses(program, a, features, indices, hashes, cache):
                    attention[0] |= Attention.ENCODE
            elif op == Op.READ_AGENTS:
                scores, finished = row_of(arrays.scores, world, 0), row_of(arrays.finished, world, 0)
                rewards = row_of(arrays.exact_rewards, world, 0)
                program[target] = FALSE | read_agents(program, state, program[a], agents, scores, finished, rewards)
                row_of(arrays.ticks, world, 0)[0] = state[State.TICK]
            elif op == Op.END_STEP:  # `a`: the rules have ended the episode. `b`: all the agents have finished.
                has_outcome = is_true(program[a])
                is_over = has_outcome or is_true(program[b]) or state[State.TICK] >= program[Program.LAST_TICK]
                row_of(arrays.ended, world, 0)[0] = state[State.IS_OVER] = is_over
                for agent in range(agents):
                    is_terminated = has_outcome or row_of(arrays.finished, world, 0)[agent]
                    row_of(arrays.terminated, world, 0)[agent] = is_terminated
                    row_of(arrays.truncated, world, 0)[agent] = is_over and not is_terminated
                    row_of(arrays.rewards, world, 0)[agent] = row_of(arrays.exact_rewards, world, 0)[agent]
                program[target] = FALSE | is_over
            elif op == Op.WRITE_METRIC:
                row_of(arrays.metrics, world, 0)[b] = number(program[a])
            elif op == Op.WRITE_MASK:  # The table `a` has a register for each action code of agent `b`.
                mask = row_of(arrays.masks, world, b * (arrays.masks.shape[1] // agents))
                for code in range(program[a]):
                    mask[code] = is_true(program[program[a + 1 + code]])
            elif op == Op.REPORT:  # With `b`, the report is emptied first.
                row_of(arrays.report, 0, 0)[0] *= not b
                write_report(program, a, row_of(arrays.report, 0, 0), arrays.report.shape[1])
            else:  # HALT. `a` is what the task costs besides its loops, lists and actions.
                assume(program[Program.SPENT] + program[a] <= program[Program.BUDGET])
                break

        if 2 * state[State.TOP] > arrays.states.shape[1]:
            attention[0] |= Attention.MORE_STATE
        all_attention |= attention[0]
    return all_attention


@lean
def _evaluate(program: Words, state: Words, op: int, target: int, a: int, b: int, c: int) -> int:
    """Carry out an instruction that does not jump, and return its result. One that has none returns `NONE`."""
    left, right = program[a], program[b]

    if op == Op.COPY:
        return left
    if op == Op.SPEND:  # With `b`, one more for each element in the world.
        program[Program.SPENT] += left + b * state[State.POPULATION]
        assume(program[Program.SPENT] <= program[Program.BUDGET])
    elif op == Op.RENEW:  # Check the budget as HALT does, and begin a new one with an empty heap.
        assume(program[Program.SPENT] + left <= program[Program.BUDGET])
        program[Program.SPENT], program[Program.HEAP_TOP] = 0, program[Program.HEAP]
    elif op == Op.ASSUME:
        assume(is_true(left))

    elif op == Op.NOT:
        return FALSE | (not is_true(left))
    elif op == Op.IS:  # With `c`, the opposite.
        program[Program.SPENT] += (kind_of(left) == Kind.LIST) * high(left)
        return FALSE | (left == right) ^ c
    elif op == Op.EQUAL:
        return FALSE | values.is_equal(program, left, right)
    elif op == Op.KIND:  # Whether the value's kind is from `b` to `c`.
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
    elif op == Op.WHOLE:  # The value as a whole number, from `b` to `c`.
        amount = number(left)
        assume(amount == np.floor(amount) and number(right) <= amount <= number(program[c]))
        return from_number(amount)
    elif op == Op.LOOK_UP:  # In the table `b`, with the default `c`.
        return values.look_up(program, b, values.as_key(left), program[c])

    elif op == Op.LIST:  # Of the registers in the table `a`.
        start = program[Program.HEAP_TOP]
        for address in range(a + 1, a + 1 + left):
            values.extend(program, program[program[address]])
        return values.list_since(program, start)
    elif op == Op.RESERVE:
        return reserve(program, int(number(left)))
    elif op == Op.APPEND:  # To the list in `target`, for which `b` was reserved.
        count = high(program[target])
        program[right + count] = left
        return value_of(Kind.LIST, count + 1, right)
    elif op == Op.SLICE:  # The items of a list from `b` up to `c`, which have to be within it.
        skipped, count = int(number(right)), int(number(program[c]) - number(right))
        return value_of(Kind.LIST, count, low(left) + skipped) if count > 0 else EMPTY_LIST
    elif op == Op.RANGE:
        return values.whole_numbers(program, int(number(left)), int(number(right)))
    elif op == Op.COUNT:  # With `b`, a text counts its characters.
        return from_number(float(high(left) if b and kind_of(left) == Kind.TEXT else length(left)))
    elif op == Op.ITEM:
        index = int(number(right))
        index += length(left) if index < 0 else 0
        return item(program, left, index) if 0 <= index < length(left) else NONE
    elif op == Op.IN:
        return FALSE | values.is_in(program, left, right)
    elif op == Op.JOIN:
        return values.join(program, left, right)
    elif op == Op.LOWER:
        return values.lower(program, left)
    elif op == Op.CAPITALISE:
        return values.capitalised(program, left)
    elif op == Op.TURNED:
        return values.turned(program, left, number(right))

    elif op == Op.CHANCE:  # `b` is a generator.
        assume(0 <= number(left) <= 1)
        return FALSE | (draw_fraction(program, state, b) < number(left))
    elif op == Op.PICK:
        return item(program, left, draw_below(program, state, b, length(left))) if length(left) else NONE
    elif op == Op.ROLL:  # From `a` to `c`.
        least, most = int(number(left)), int(number(program[c]))
        assume(least <= most)
        return from_number(float(least + draw_below(program, state, b, most - least + 1)))

    elif op == Op.GET:  # `b` is a column. With `c`, the owner may be no list.
        return parts.get(program, state, left, b, c == 0)
    elif op == Op.SET:
        parts.put(program, state, left, b, program[c])
    elif op == Op.MEMBERS:  # `a` has the address of a word that has the address of the head. `b` is for the links.
        return parts.members(program, state, program[left], b)
    elif op == Op.FIND:
        return parts.find(program, state, left, right)
    elif op == Op.IS_A:
        return FALSE | parts.is_a(program, state, left, right)
    elif op == Op.BEYOND:
        return parts.beyond(program, state, left, right)
    elif op == Op.PRESENT:  # With `b`, the value is one element or none, and so is the result.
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

    elif op == Op.TICK:
        state[State.TICK] += 1
    elif op == Op.READ_STATE:  # `a` is a `State`.
        return from_number(float(state[a]))
    elif op == Op.WRITE_STATE:
        state[b] = int(number(left))
    elif op == Op.SCHEDULE:  # After `a` ticks. `b` is a `Form`, and `c` lists the registers of its fields.
        queues.schedule(program, state, b, c, int(number(left)))
    elif op == Op.PUSH_PLACE:  # The place `a`, at the distance `b`. Of two at one distance, the lower `c` is first.
        entry = queues.push(program, state, State.FRONTIER, int(number(right)), int(number(program[c])))
        state[entry + Entry.FORM], state[entry + Entry.FIELDS] = right, left
    elif op == Op.POP_PLACE and state[State.FRONTIER]:  # Its distance goes to the register `a`.
        entry = queues.pop(state, State.FRONTIER)
        program[a] = state[entry + Entry.FORM]
        return state[entry + Entry.FIELDS]
    return NONE
