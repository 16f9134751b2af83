"""The virtual machine's main loop, with the instructions that direct it or that deal with the batch."""

from emurail.compiler.kernel import queues
from emurail.compiler.kernel.episodes import (
    Arrays,
    Attention,
    begin_episode,
    can_act,
    encode_senses,
    read_agents,
    write_report,
)
from emurail.compiler.kernel.instructions import evaluate
from emurail.compiler.kernel.layout import (
    AND_DESCRIBE,
    AND_RESTART,
    FALSE,
    INSTRUCTION_WORDS,
    Jump,
    Op,
    Program,
    State,
    Task,
)
from emurail.compiler.kernel.memory import assume, clear, copy, row_of
from emurail.compiler.kernel.values import is_true, item, length, number
from emurail.laws.arrays import Integers
from emurail.laws.jit import lean


@lean
def run(task: int, arrays: Arrays, worlds: Integers, thread: int, first: int, end: int) -> int:
    """Do a `Task` for `worlds[first:end]`. Return the `Attention` that any of them needs.

    If this raises `NeedsInterpreter` or `NeedsMemory`, `arrays.progress` tells for which world, and where.
    """
    progress, all_attention, agents = row_of(arrays.progress, thread, 0), 0, arrays.scores.shape[1]
    feature_count, sense_count = arrays.senses.shape[1] // agents, arrays.sense_indices.shape[1] // agents
    for position in range(first, end):
        world = worlds[position]
        if task & AND_RESTART and row_of(arrays.is_restarted, world, 0)[0]:
            _keep_results(arrays, world, False)
        if row_of(arrays.is_interpreted, world, 0)[0]:
            continue
        progress[0], attention, actions = position, row_of(arrays.attention, world, 0), row_of(arrays.actions, world, 0)
        program = row_of(arrays.programs, thread, row_of(arrays.program_starts, 0, 0)[row_of(arrays.maps, world, 0)[0]])
        state, at, still_to_do = row_of(arrays.states, world, 0), program[task % AND_DESCRIBE], task
        program[Program.STATE_CAPACITY] = arrays.states.shape[1]
        program[Program.SPENT], program[Program.HEAP_TOP] = 0, program[Program.HEAP]

        while True:
            op, target, a, b, c = program[at], program[at + 1], program[at + 2], program[at + 3], program[at + 4]
            jump, destination, progress[1] = program[at + 5], program[at + 6], at
            at += INSTRUCTION_WORDS

            if Op.COPY <= op < Op.NEXT_ACTION:
                program[target] = result = evaluate(program, state, op, target, a, b, c)
                if jump and jump & (Jump.IF_TRUE if is_true(result) else Jump.IF_FALSE):
                    at = destination
            elif op == Op.JUMP_TO:
                at = program[a]
            elif op == Op.CALL:
                program[target], at = at, c
            elif op == Op.LOOP:
                # A loop has three registers: its list, its index, and the top of the heap.
                program[target], program[target + 1], program[target + 2] = program[a], 0, program[Program.HEAP_TOP]
                program[Program.SPENT] += length(program[a]) * program[b]
                assume(program[Program.SPENT] <= program[Program.BUDGET])
                at = c
            elif op == Op.NEXT:
                if b:
                    program[Program.HEAP_TOP] = program[a + 2]
                if program[a + 1] < length(program[a]):
                    program[target], at = item(program, program[a], program[a + 1]), c
                    program[a + 1] += 1
            elif op == Op.NEXT_ACTION:
                state[State.TICK] += a
                at = queues.next_action(program, state) or c
            elif op == Op.BEGIN_EPISODE:
                increase = max(0, row_of(arrays.episodes, world, 0)[0]) * len(arrays.states)
                begin_episode(program, state, row_of(arrays.first_seeds, world, 0), increase)
                clear(row_of(arrays.senses, world, 0), arrays.senses.shape[1])
                clear(row_of(arrays.sense_indices, world, 0), arrays.sense_indices.shape[1])
            elif op == Op.BEGIN_STEP:
                if state[State.IS_OVER]:
                    at = c
                    continue
                state[State.STEPS] += 1
                used, history = state[State.STEPS] * agents, row_of(arrays.history, world, 0)
                if used == arrays.history.shape[1]:
                    attention[0] |= Attention.MORE_HISTORY
                for agent in range(agents if used <= arrays.history.shape[1] else 0):
                    history[used - agents + agent] = actions[agent]
            elif op == Op.COMMAND:
                if can_act(state, program[a]):
                    program[Program.ACTOR] = program[a]
                    program[target], at = at, program[c + actions[b]]
            elif op == Op.OBSERVE:
                features, first_sense = row_of(arrays.senses, world, b * feature_count), b * sense_count
                indices = row_of(arrays.sense_indices, world, first_sense)
                hashes, cache = row_of(arrays.sense_hashes, world, first_sense), row_of(arrays.hash_cache, 0, 0)
                if not encode_senses(program, a, features, indices, hashes, cache):
                    attention[0] |= Attention.ENCODE
            elif op == Op.READ_AGENTS:
                scores, finished = row_of(arrays.scores, world, 0), row_of(arrays.finished, world, 0)
                rewards = row_of(arrays.exact_rewards, world, 0)
                program[target] = FALSE | read_agents(program, state, program[a], agents, scores, finished, rewards)
                row_of(arrays.ticks, world, 0)[0] = state[State.TICK]
            elif op == Op.END_STEP:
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
            elif op == Op.WRITE_MASK:
                mask = row_of(arrays.masks, world, b * (arrays.masks.shape[1] // agents))
                for code in range(program[a]):
                    offered = program[program[a + 1 + 2 * code]]
                    mask[code] = is_true(offered) and length(offered) > program[a + 2 + 2 * code]
            elif op == Op.REPORT:
                row_of(arrays.report, 0, 0)[0] *= not b
                write_report(program, a, row_of(arrays.report, 0, 0), arrays.report.shape[1])
            else:  # HALT
                assume(program[Program.SPENT] + program[a] <= program[Program.BUDGET])
                if still_to_do & AND_DESCRIBE:
                    at = program[Task.DESCRIBE]
                elif still_to_do & AND_RESTART and state[State.IS_OVER] and not attention[0] & Attention.ENCODE:
                    _keep_results(arrays, world, True)
                    row_of(arrays.episodes, world, 0)[0] += 1
                    at = program[Task.START]
                else:
                    break
                still_to_do, program[Program.SPENT], program[Program.HEAP_TOP] = 0, 0, program[Program.HEAP]

        if 2 * state[State.TOP] > arrays.states.shape[1]:
            attention[0] |= Attention.MORE_STATE
        all_attention |= attention[0]
    return all_attention


@lean
def _keep_results(arrays: Arrays, world: int, has_ended: bool) -> None:
    """Copy the last observations and the results of an episode that has ended, or else clear those that were kept."""
    senses, scores = row_of(arrays.final_senses, world, 0), row_of(arrays.final_scores, world, 0)
    row_of(arrays.is_restarted, world, 0)[0] = has_ended
    row_of(arrays.final_ticks, world, 0)[0] = row_of(arrays.ticks, world, 0)[0] * has_ended
    if has_ended:
        copy(row_of(arrays.senses, world, 0), senses, arrays.senses.shape[1])
        copy(row_of(arrays.scores, world, 0), scores, arrays.scores.shape[1])
    else:
        clear(senses, arrays.senses.shape[1])
        clear(scores, arrays.scores.shape[1])
        clear(row_of(arrays.metrics, world, 0), arrays.metrics.shape[1])
