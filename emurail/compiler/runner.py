"""Running compiled programs for the worlds of a batch: the machine's memory, and how that grows."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emurail.compiler.kernel import machine
from emurail.compiler.kernel.episodes import HASH_CACHE_SIZE, Arrays, Attention
from emurail.compiler.kernel.layout import FIELD_MASK, HASH_BITS, HEAP_WORDS, TRUE, Op, Program, State, Task
from emurail.compiler.kernel.memory import NeedsInterpreter, NeedsMemory
from emurail.compiler.program import CompiledWorld
from emurail.compiler.reports import lines_of, values_in
from emurail.errors import EmurailError
from emurail.laws import jit
from emurail.laws.arrays import Integers

SPARE_WORDS = 256  # The room that a state has at first, beyond twice its size at the start of an episode.
MOST_STATE_WORDS = 2**31  # In all the worlds together.
INITIAL_HISTORY_STEPS = 256
GUARANTEED_HISTORY_STEPS = 4096  # However many worlds there are.
MOST_HISTORY = 2**26  # Actions, in all the worlds together.
REPORT_WORDS = 2**20


class Failure(NamedTuple):
    """A world for which the machine could not finish a task. Its state is spoilt.

    Attributes:
        address: The address of the instruction that failed.
        outgrown: If the only cause was a lack of room, how many words the state had. Otherwise 0.
        is_over_budget: Whether the machine had counted more steps than the world's budget.
    """

    world: int
    address: int
    outgrown: int
    is_over_budget: bool


class Described(NamedTuple):
    """An agent's senses by name, and the commands that are open to it."""

    senses: dict[str, object]
    commands: list[str]


def state_size(programs: Sequence[CompiledWorld]) -> int:
    """How many words each world's state takes at first."""
    return 2 * max(each.memory[Program.IMAGE_SIZE] for each in programs) + SPARE_WORDS


class Runner:
    """Holds the states of some worlds, and has the virtual machine do tasks for them. It can be pickled.

    Args:
        programs: One for each map.
        threads: How many may call `run` at once.
        shared: The fields of `Arrays` that the caller reads or writes, each with a first axis for the worlds.
    """

    def __init__(self, programs: Sequence[CompiledWorld], threads: int, shared: Mapping[str, NDArray[Any]]) -> None:
        self._programs, self._threads, self._shared = programs, threads, shared
        self._size, self._agents = shared["actions"].shape
        self._worlds = np.arange(self._size)
        self._states: Integers = np.zeros((self._size, state_size(programs)), np.int64)
        self._history: Integers = np.zeros((self._size, INITIAL_HISTORY_STEPS * self._agents), np.int32)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_arrays", "_run")}

    @cached_property
    def _arrays(self) -> Arrays:
        *starts, end = accumulate((len(each.memory) for each in self._programs), initial=0)
        programs = np.zeros((self._threads, end + HEAP_WORDS), np.int64)
        for start, program in zip(starts, self._programs, strict=True):
            programs[:, start : start + len(program.memory)] = program.memory
            programs[:, start + Program.HEAP] = end - start
        rows: dict[str, Any] = {
            name: each.reshape(self._size, each.size // self._size) for name, each in self._shared.items()
        }
        return Arrays(
            programs=programs,
            program_starts=np.array([starts]),
            progress=np.zeros((self._threads, 16), np.int64),  # So wide that threads share no cache line.
            states=self._states,
            attention=np.zeros((self._size, 1), np.int64),
            history=self._history,
            sense_hashes=np.zeros_like(rows["sense_indices"]),
            hash_cache=np.zeros((1, HASH_CACHE_SIZE), np.int64),
            report=np.zeros((1, REPORT_WORDS), np.int64),
            **{name: each.view(np.uint8) if each.dtype == bool else each for name, each in rows.items()},
        )

    @cached_property
    def _run(self) -> Callable[[int, Arrays, Integers, int, int, int], int]:
        if not jit.compile_watchers:
            _announce_compiling()
        return jit.specialized(machine.run, 0, self._arrays, self._worlds, 0, 0, 0)

    def prepare(self) -> None:
        """Load the machine. Call this before several threads call `run`."""
        _ = self._run

    def run(self, task: int, worlds: Integers, thread: int, first: int, end: int, failures: list[Failure]) -> bool:
        """Do a task for `worlds[first:end]`, and add to `failures`. Return whether `attend` has to be called."""
        needs_attention = False
        while first < end:
            try:
                return self._run(task, self._arrays, worlds, thread, first, end) > 0 or needs_attention
            except (NeedsInterpreter, NeedsMemory) as error:
                position, address = self._arrays.progress[thread, :2].tolist()
                outgrown = self._states.shape[1] if isinstance(error, NeedsMemory) else 0
                world = int(worlds[position])
                program = self._arrays.programs[thread, self._arrays.program_starts[0, self._shared["maps"][world]] :]
                spent = program[Program.SPENT] + (
                    program[program[address + 2]] if program[address] in (Op.HALT, Op.RENEW) else 0
                )
                failures.append(Failure(world, address, outgrown, bool(spent > program[Program.BUDGET])))
                first, needs_attention = position + 1, True
        return needs_attention

    def attend(self) -> list[int]:
        """Make the room that the machine has asked for. Return the worlds whose senses it could not encode."""
        attention = self._arrays.attention[:, 0].copy()
        self._arrays.attention[:] = 0
        if (attention & Attention.MORE_STATE).any() and 2 * self._states[:, State.TOP].max() > self._states.shape[1]:
            self._widen_states()
        if (attention & Attention.MORE_HISTORY).any():
            self._widen_history()
        return list((attention & Attention.ENCODE).nonzero()[0].tolist())

    def _widen_states(self) -> bool:
        """Double the room for each state, if that is allowed."""
        if 2 * self._states.size > MOST_STATE_WORDS or 2 * self._states.shape[1] > FIELD_MASK:
            return False
        self._states = _doubled(self._states)
        self._arrays = self._arrays._replace(states=self._states)
        return True

    def _widen_history(self) -> bool:
        """Double the room for each history, if that is allowed."""
        if 2 * self._history.shape[1] > max(MOST_HISTORY // self._size, GUARANTEED_HISTORY_STEPS * self._agents):
            return False
        self._history = _doubled(self._history)
        self._arrays = self._arrays._replace(history=self._history)
        return True

    # Recovering from failures

    def steps(self, world: int) -> int:
        """How many steps a world has begun in its episode."""
        return int(self._states[world, State.STEPS])

    def history(self, world: int) -> Integers | None:
        """The actions of those steps, `[step, agent]`, or None if there are too many to have been kept."""
        count = self.steps(world) * self._agents
        return (
            self._history[world, :count].reshape(-1, self._agents).copy() if count <= self._history.shape[1] else None
        )

    def replay(self, failure: Failure, history: Integers, task: int) -> Failure | None:
        """Play an episode again with more room, for as long as that is all that it lacks. Return any other failure."""
        world, actions = failure.world, self._shared["actions"]
        while failure.outgrown and (failure.outgrown < self._states.shape[1] or self._widen_states()):
            failures: list[Failure] = []
            self.run(Task.START, self._worlds, 0, world, world + 1, failures)
            for codes in history:
                if not failures:
                    actions[world] = codes
                    self.run(Task.STEP, self._worlds, 0, world, world + 1, failures)
            if task in (Task.MASK, Task.DESCRIBE) and not failures:
                self.run(task, self._worlds, 0, world, world + 1, failures)
            if not failures:
                return None
            (failure,) = failures
        return failure

    def source(self, failure: Failure) -> str:
        """The place in the world's files where the machine failed."""
        program = self._programs[self._shared["maps"][failure.world]]
        return program.sources.get(failure.address) or "A built-in rule"

    def explanation(self, failure: Failure) -> str:
        """Where and why the machine failed, for an episode that the interpreter could go on with."""
        op = self._programs[self._shared["maps"][failure.world]].memory[failure.address]
        if failure.is_over_budget:
            cause = "Together, the rules of a tick may come near the BUDGET. Raise it in WORLD."
        elif op == Op.JOIN:
            cause = "A text has a fraction in it. Round that, or give the number a SENSE of its own."
        elif Op.ADD <= op <= Op.REMAINDER:
            cause = "A number reaches 2^53."
        else:
            cause = "The manual's page Compiled worlds lists the causes."
        return f"{self.source(failure)}: this needs the interpreter, which is far slower, for some episodes. {cause}"

    # Reading what has been described

    def report_key(self) -> bytes | None:
        """The last report as bytes, or None if its first agent has been destroyed."""
        report = self._arrays.report
        return report[0, : report.item(0) + 1].tobytes() if report.item(1) == TRUE else None

    def described(self, world: int) -> list[Described | None]:
        """Read the last report, which is of this world. An agent that has been destroyed is None."""
        report, program = self._arrays.report[0], self._programs[self._shared["maps"][world]]
        values, agents = values_in(report[1 : 1 + report[0]].tolist(), program.memory), list[Described | None]()
        for names, listings in program.reports:
            if next(values):
                senses = dict(zip(names, islice(values, len(names)), strict=True))
                agents.append(Described(senses, [line for each in listings for line in lines_of(each, next(values))]))
            else:
                agents.append(None)
        return agents

    def teach_features(self, world: int, agent: int, sense: int, bits: int) -> None:
        """Tell the machine how the present value of a hashed sense is encoded."""
        hashed = int(self._arrays.sense_hashes[world].reshape(self._agents, -1)[agent, sense])
        self._arrays.hash_cache[0, hashed % HASH_CACHE_SIZE] = hashed >> HASH_BITS << HASH_BITS | bits

    # Snapshots

    @cached_property
    def _fingerprint(self) -> int:
        return hash(tuple(tuple(each.memory) for each in self._programs))

    def snapshot(self) -> tuple[int, Integers, Integers]:
        words, steps = (int(self._states[:, each].max()) for each in (State.TOP, State.STEPS))
        return self._fingerprint, self._states[:, :words].copy(), self._history[:, : steps * self._agents].copy()

    def restore(self, snapshot: tuple[int, Integers, Integers]) -> None:
        fingerprint, states, history = snapshot
        if fingerprint != self._fingerprint:  # The addresses in the states would be wrong.
            raise EmurailError("this snapshot is of worlds that were compiled in another way")
        while self._states.shape[1] < states.shape[1] and self._widen_states():
            pass
        while self._history.shape[1] <= history.shape[1] and self._widen_history():
            pass
        self._states[:, : states.shape[1]], self._history[:, : history.shape[1]] = states, history


def _doubled(array: Integers) -> Integers:
    wider = np.zeros((len(array), 2 * array.shape[1]), array.dtype)
    wider[:, : array.shape[1]] = array
    return wider


@cache
def _announce_compiling() -> None:
    """Tell a user of the Python interface why the first environment takes a while. The command line has its own way."""

    def announce(package: str) -> None:
        if package == machine.__package__:
            print(jit.compiling_message("the runner of written laws"), file=sys.stderr)

    jit.compile_watchers.append(announce)
