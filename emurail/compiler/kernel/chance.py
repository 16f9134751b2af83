"""Random numbers in the virtual machine. They are those of `emurail.world.chance.KeyedDraws`."""

import numpy as np

from emurail.compiler.kernel.layout import STORAGE_BITS, Generator, Kind, Record, State
from emurail.compiler.kernel.memory import Words
from emurail.compiler.kernel.values import kind_of, low, value_of
from emurail.laws.arrays import draw_bits
from emurail.laws.jit import lean, subroutine

LARGEST_DRAW = 2**63 - 1


@lean
def mixed(key: int, first: int, second: int) -> int:
    """63 random bits that depend only on the three numbers."""
    return int(np.int64(draw_bits(key, first, second) >> np.uint64(1)))


@lean
def generator_key(state: Words, purpose: int, count: int, actor: int, tick: int) -> int:
    actor_id = state[low(actor) + Record.ID] if kind_of(actor) == Kind.ELEMENT else 0
    return mixed(mixed(state[State.SEED_KEY], purpose, count), actor_id, tick)


@lean
def _count_run(program: Words, state: Words, column: int, actor: int) -> int:
    """Count one more run of a rule by an actor in this tick. Runs without an actor are counted on the void."""
    owner = actor if kind_of(actor) == Kind.ELEMENT else value_of(Kind.ZONE, 0, State.END)
    address = low(owner) + (program[column + kind_of(owner)] >> STORAGE_BITS)
    if state[address + 1] != state[State.TICK]:
        state[address], state[address + 1] = 0, state[State.TICK]
    state[address] += 1
    return int(state[address])


@subroutine
def draw(program: Words, state: Words, generator: int) -> int:
    """The next 63 bits of a generator."""
    if not program[generator + Generator.DRAWN]:
        actor, column = program[program[generator + Generator.ACTOR]], program[generator + Generator.COUNTER]
        count = _count_run(program, state, column, actor) if column else 1
        purpose = program[generator + Generator.PURPOSE]
        program[generator + Generator.KEY] = generator_key(state, purpose, count, actor, state[State.TICK])
    program[generator + Generator.DRAWN] += 1
    return mixed(program[generator + Generator.KEY], 0, program[generator + Generator.DRAWN])


@lean
def draw_fraction(program: Words, state: Words, generator: int) -> float:
    """A number from 0 up to 1."""
    return (draw(program, state, generator) >> 10) / 2**53


@subroutine
def draw_below(program: Words, state: Words, generator: int, count: int) -> int:
    """A whole number from 0 up to `count`. Bits that would favour the low numbers are drawn again."""
    while True:
        bits = draw(program, state, generator)
        drawn = int(np.int64(np.uint64(bits) % np.uint64(count)))
        if bits - drawn <= LARGEST_DRAW - count + 1:
            return drawn
