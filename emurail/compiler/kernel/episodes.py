"""What the virtual machine exchanges with a batch: seeds and actions in; observations, rewards and flags out."""

from enum import IntEnum
from typing import NamedTuple

from emurail.compiler.kernel.chance import mixed
from emurail.compiler.kernel.layout import (
    ABSENT,
    EMPTY_TEXT,
    HASH_BITS,
    NONE,
    SEED_HALF,
    Encoding,
    Kind,
    Program,
    Record,
    Sense,
    State,
    plain_integers,
)
from emurail.compiler.kernel.memory import Words, assume
from emurail.compiler.kernel.parts import is_destroyed
from emurail.compiler.kernel.values import ZERO, as_key, high, is_true, item, kind_of, look_up, low, number, pack
from emurail.laws.arrays import Floats, Integers
from emurail.laws.jit import lean, subroutine

HASH_CACHE_SIZE = 2**18


@plain_integers
class Attention(IntEnum):
    """The bits of `Arrays.attention`: what has to be done for a world before its next step."""

    ENCODE = 1  # A sense has a value that `hash_cache` lacks.
    MORE_STATE = 2  # Its state fills half of its row.
    MORE_HISTORY = 4  # Its history is full.


class Arrays(NamedTuple):
    """All that the machine reads and writes. Each array has two axes, and a row for each world unless said otherwise.

    A row that has several items for each agent has all of the first agent's, then all of the second's, and so on.
    Flags are bytes.

    Attributes:
        programs: A row for each thread: the programs of all the maps, and then the heap.
        program_starts: One row: where each map's program starts.
        progress: A row for each thread: the index of the world that it is working on, and its instruction's address.
        is_interpreted: Whether the machine has to leave the world alone.
        first_seeds: The quotient and the remainder of the world's first seed, divided by `SEED_HALF`.
        episodes: How many episodes the world has had before this one.
        history: The agents' actions in each step of this episode, so far as they fit.
        sense_indices: For each sense, the index of its value in its AMONG, or -1.
        sense_hashes: For each sense that is encoded as `Encoding.HASH_BITS`, the hash of its value.
        hash_cache: One row: for some of those hashes, a word with the hash's high bits and the features in the rest.
        exact_rewards: `rewards` with double precision.
        is_restarted: Whether `AND_RESTART` began another episode in the last step, and so wrote the `final_` arrays.
        report: One row: how many words the task `DESCRIBE` has written, and those words. They are packed values.
    """

    programs: Integers
    program_starts: Integers
    progress: Integers
    states: Integers
    is_interpreted: Integers
    attention: Integers
    maps: Integers
    first_seeds: Integers
    episodes: Integers
    actions: Integers
    history: Integers
    ticks: Integers
    senses: Floats
    sense_indices: Integers
    sense_hashes: Integers
    hash_cache: Integers
    scores: Floats
    finished: Integers
    exact_rewards: Floats
    rewards: Floats
    terminated: Integers
    truncated: Integers
    ended: Integers
    metrics: Floats
    is_restarted: Integers
    final_senses: Floats
    final_scores: Floats
    final_ticks: Integers
    masks: Integers
    report: Integers


@subroutine
def begin_episode(program: Words, state: Words, first_seed: Words, seed_increase: int) -> None:
    image = program[Program.IMAGE]
    for offset in range(program[Program.IMAGE_SIZE]):
        state[offset] = program[image + offset]
    remainder = first_seed[1] + seed_increase
    quotient = (first_seed[0] + remainder // SEED_HALF) % SEED_HALF
    state[State.SEED_KEY] = mixed(0, quotient, remainder % SEED_HALF)


@lean
def _encode_numbers(program: Words, value: int, features: Words, first: int, end: int) -> None:
    """Encode a number or a truth, a list of them, or a text of digits."""
    is_text = kind_of(value) == Kind.TEXT
    given = high(value) if is_text or kind_of(value) == Kind.LIST else 1
    assume(first + given <= end)
    for index in range(given):
        if is_text:
            digit = program[low(value) + index] - ZERO
            assume(0 <= digit <= 9)
            features[first + index] = digit
        else:
            each = item(program, value, index)
            features[first + index] = ABSENT if each == NONE else number(each)
    for feature in range(first + given, end):
        features[feature] = ABSENT


@lean
def _hash(program: Words, value: int) -> int:
    """A hash of a value that is not 0. It differs between programs, as their constants do."""
    start, hashed = program[Program.HEAP_TOP], program[Program.HEAP]
    pack(program, value)
    for address in range(start, program[Program.HEAP_TOP]):
        hashed = mixed(hashed, program[address], 0)
    return int(hashed | 1 << 62)


@subroutine
def encode_senses(program: Words, senses: int, features: Words, indices: Words, hashes: Words, cache: Words) -> bool:
    """Encode the senses that the table at `senses` describes. Return whether the cache had all that was needed."""
    is_complete, end = True, 0
    for index in range(program[senses]):
        sense = senses + 1 + index * Sense.END
        value, words = program[program[sense + Sense.REGISTER]], program[sense + Sense.WORDS]
        first, end = end, end + program[sense + Sense.FEATURES]
        indices[index] = look_up(program, words, as_key(value), -1)
        if program[sense + Sense.ENCODING] == Encoding.NUMBERS:
            _encode_numbers(program, value, features, first, end)
        elif program[sense + Sense.ENCODING] == Encoding.ONE_HOT:
            for feature in range(first, end):
                features[feature] = 0
            if kind_of(value) == Kind.LIST:
                for address in range(low(value), low(value) + high(value)):
                    features[first + look_up(program, words, as_key(program[address]), end - first - 1)] = 1
            elif value != NONE and value != EMPTY_TEXT:
                features[first + indices[index] if indices[index] >= 0 else end - 1] = 1
        else:
            hashes[index] = hashed = _hash(program, value)
            cached = cache[hashed & HASH_CACHE_SIZE - 1]
            is_complete &= cached >> HASH_BITS == hashed >> HASH_BITS
            for bit in range(HASH_BITS):
                features[first + bit] = cached >> bit & 1
    return is_complete


@subroutine
def write_report(program: Words, values: int, report: Words, capacity: int) -> None:
    """Add the values in the registers that the table at `values` lists to the report."""
    start = program[Program.HEAP_TOP]
    for address in range(values + 1, values + 1 + program[values]):
        pack(program, program[program[address]])
    assume(report[0] + program[Program.HEAP_TOP] - start < capacity)
    for address in range(start, program[Program.HEAP_TOP]):
        report[0] += 1
        report[report[0]] = program[address]


@lean
def can_act(state: Words, agent: int) -> bool:
    """Whether an agent is in the world, has not finished, and is not busy."""
    record = low(agent)
    is_free = number(state[record + Record.BUSY_UNTIL]) <= state[State.TICK]
    return is_free and not is_destroyed(state, agent) and not is_true(state[record + Record.FINISHED])


@subroutine
def read_agents(
    program: Words, state: Words, agents: int, count: int, scores: Words, finished: Words, rewards: Words
) -> bool:
    """Write the scores, flags and rewards of a list of agents, and return whether all have finished.

    There is room for `count` agents. Those that this map lacks count as finished.
    """
    are_all_finished, is_start = True, state[State.STEPS] == 0
    for index in range(count):
        score, is_finished = 0.0, True
        if index < high(agents):
            agent = program[low(agents) + index]
            if is_start and is_destroyed(state, agent):
                state[low(agent) + Record.SCORE] = 0
            is_finished = is_destroyed(state, agent) or is_true(state[low(agent) + Record.FINISHED])
            score = number(state[low(agent) + Record.SCORE])
        rewards[index] = 0.0 if is_start or finished[index] else score - scores[index]
        scores[index], finished[index] = score, is_finished
        are_all_finished &= is_finished
    return are_all_finished
