"""The backend for worlds whose written laws compile: the virtual machine steps them, on several cores."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import Any

import numpy as np

from emurail.compiler.kernel import machine
from emurail.compiler.kernel.episodes import HASH_CACHE_SIZE, Arrays, Attention
from emurail.compiler.kernel.layout import HASH_BITS, HEAP_WORDS, TRUE, Program, State, Task
from emurail.compiler.kernel.memory import NeedsInterpreter, NeedsMemory
from emurail.compiler.program import CompiledWorld
from emurail.compiler.reports import lines_of, values_in
from emurail.envs.backends.base import Observer, check_memory
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.backends.scheduler_driven import EnvWorld
from emurail.envs.sense_observations import DiscreteObserver
from emurail.envs.spaces import hash_bits, lines_in
from emurail.envs.thread_pool import run_in_threads
from emurail.errors import EmurailError
from emurail.laws import jit
from emurail.laws.arrays import Flags, Floats, Integers

SPARE_WORDS = 256  # The room that a state has at first, beyond twice its size at the start of an episode.
FIRST_HISTORY = 256  # Steps.
MOST_HISTORY = 2**25  # Actions, in all the worlds together. Every world has room for at least `LEAST_HISTORY` steps.
LEAST_HISTORY = 2**12
REPORT_WORDS = 2**20
STEP_COST = 200  # Nanoseconds for an agent, roughly.

Description = list[tuple[dict[str, object], list[str]] | None]  # By agent: its senses and its open commands.


class CompiledBackend(ElementBackend):
    """Runs worlds in the virtual machine, with the results that `ElementBackend` would give.

    The machine keeps each episode's actions. If it gives an episode up, those are played again under the interpreter,
    which goes on to the end of that episode or raises its error.

    Attributes:
        handed_over: How many episodes the interpreter has taken over.
    """

    is_compiled = True

    def __init__(
        self,
        env_worlds: Sequence[EnvWorld],
        programs: Sequence[CompiledWorld],
        agents: Sequence[str],
        size: int,
        threads: int,
    ) -> None:
        super().__init__(env_worlds, agents, size)
        self._programs, self._thread_count, self._worlds = programs, threads, np.arange(size)
        self._sense_names = [[list(senses.forms) for senses in each] for each in self._senses]
        self.handed_over = 0
        count, most_senses = len(agents), max(len(names) for each in self._sense_names for names in each)
        state_words = 2 * max(each.memory[Program.IMAGE_SIZE] for each in programs) + SPARE_WORDS
        check_memory(f"{size:,} of these worlds", size * state_words * 8)
        self._states = np.zeros((size, state_words), np.int64)
        self._history = np.zeros((size, FIRST_HISTORY * count), np.int32)
        self._is_interpreted = np.zeros(size, bool)
        self._actions = np.zeros((size, count), np.int32)
        self._sense_indices = np.zeros((size, count, most_senses), np.int64)
        self._metrics = np.zeros((size, len(self.metric_names)))
        self._masks = np.zeros((size, count, max(map(len, self.actions))), bool)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in ("_arrays", "_run")}

    @cached_property
    def _arrays(self) -> Arrays:
        """Views of this backend's arrays, and the machine's own working memory."""
        size, now, outcomes = self.size, self._now, self.outcomes
        *starts, end = accumulate((len(each.memory) for each in self._programs), initial=0)
        programs = np.zeros((self._thread_count, end + HEAP_WORDS), np.int64)
        for start, program in zip(starts, self._programs, strict=True):
            programs[:, start : start + len(program.memory)] = program.memory
            programs[:, start + Program.HEAP] = end - start

        def by_world(array: Any) -> Any:
            return array.reshape(size, array.size // size).view(np.uint8 if array.dtype == bool else array.dtype)

        return Arrays(
            programs=programs,
            program_starts=np.array([starts]),
            progress=np.zeros((self._thread_count, 16), np.int64),  # Threads must not share a cache line.
            states=self._states,
            is_interpreted=by_world(self._is_interpreted),
            attention=np.zeros((size, 1), np.int64),
            maps=by_world(now.map),
            first_seeds=self.episodes.first_seeds,
            episodes=by_world(self.episodes.counts),
            actions=self._actions,
            history=self._history,
            ticks=by_world(now.tick),
            senses=by_world(now.senses),
            sense_indices=by_world(self._sense_indices),
            sense_hashes=by_world(np.zeros_like(self._sense_indices)),
            hash_cache=np.zeros((1, HASH_CACHE_SIZE), np.int64),
            scores=now.scores,
            finished=by_world(now.finished),
            exact_rewards=now.rewards,
            rewards=outcomes.rewards,
            terminated=by_world(outcomes.terminated),
            truncated=by_world(outcomes.truncated),
            ended=by_world(outcomes.ended),
            metrics=self._metrics,
            masks=by_world(self._masks),
            report=np.zeros((1, REPORT_WORDS), np.int64),
        )

    @cached_property
    def _run(self) -> Callable[[int, Arrays, Integers, int, int, int], int]:
        if not jit.compile_watchers:
            _announce_compiling()
        return jit.specialized(machine.run, 0, self._arrays, self._worlds, 0, 0, 0)

    # Running the machine

    def _do(self, task: int, worlds: Integers) -> None:
        """Do a task for those of some worlds that the machine runs."""
        run, arrays = self._run, self._arrays
        failures: list[tuple[int, int, Exception]] = []
        needs_attention = False

        def do_some(thread: int, first: int, end: int) -> None:
            nonlocal needs_attention
            while first < end:
                try:
                    if run(task, arrays, worlds, thread, first, end):
                        needs_attention = True
                    return
                except (NeedsInterpreter, NeedsMemory) as failure:
                    position, address = arrays.progress[thread, :2].tolist()
                    failures.append((int(worlds[position]), address, failure))
                    first = position + 1

        run_in_threads(do_some, len(worlds), STEP_COST * len(self.agents), self._thread_count)
        for world, address, failure in sorted(failures, key=lambda each: each[0]):
            self._recover(world, task, address, failure)
        if needs_attention or failures:
            self._attend()

    def _recover(self, world: int, task: int, address: int, failure: Exception) -> None:
        """Play a world's episode again, with more memory or under the interpreter, up to where the machine failed."""
        steps, count = int(self._states[world, State.STEPS]), len(self.agents)
        if steps * count > self._history.shape[1]:
            raise EmurailError(
                f"{self._source(world, address)}: this rule fails or needs the interpreter, after {steps:,} steps, "
                "and the episode is too long to be played again. Give scheduled=True."
            )
        history = self._history[world, : steps * count].reshape(steps, count).copy()
        while isinstance(failure, NeedsMemory):
            self._widen("_states", 2 * self._states.shape[1])
            try:
                return self._replay(world, history, task)
            except (NeedsInterpreter, NeedsMemory) as again:
                failure, address = again, int(self._arrays.progress[0, 1])
        self._is_interpreted[world], self._arrays.attention[world] = True, 0
        super().start(world, self.episodes.map_index(world), self.episodes.seed(world))
        for codes in history.tolist():
            self.step_world(world, codes)
        self.handed_over += 1
        if self.handed_over == 1:
            where = self._source(world, address)
            warnings.warn(f"{where}: this needs the interpreter, which takes over such episodes.", SlowEpisode, 2)
        return None

    def _replay(self, world: int, history: Integers, task: int) -> None:
        self._run(Task.START, self._arrays, self._worlds, 0, world, world + 1)
        for self._actions[world] in history:
            self._run(Task.STEP, self._arrays, self._worlds, 0, world, world + 1)
        if task not in (Task.START, Task.STEP):
            self._run(task if task == Task.MASK else Task.DESCRIBE, self._arrays, self._worlds, 0, world, world + 1)

    def _source(self, world: int, address: int) -> str:
        return self._programs[self._now.map[world]].sources.get(address, "A built-in rule")

    def _widen(self, name: str, width: int) -> None:
        """Give the states or the history longer rows."""
        array = getattr(self, name)
        check_memory(f"{self.size:,} of these worlds", self.size * width * array.itemsize)
        wider = np.zeros((self.size, width), array.dtype)
        wider[:, : array.shape[1]] = array
        setattr(self, name, wider)
        self._arrays = self._arrays._replace(states=self._states, history=self._history)

    def _attend(self) -> None:
        """Do what the machine has asked for."""
        attention = self._arrays.attention[:, 0].copy()
        self._arrays.attention[:] = 0
        if (attention & Attention.MORE_STATE).any():
            self._widen("_states", 2 * self._states.shape[1])
        most = max(MOST_HISTORY // self.size, LEAST_HISTORY * len(self.agents))
        if (attention & Attention.MORE_HISTORY).any() and 2 * self._history.shape[1] <= most:
            self._widen("_history", 2 * self._history.shape[1])
        for world in (attention & Attention.ENCODE).nonzero()[0].tolist():
            self._encode(world)

    def _encode(self, world: int) -> None:
        """Encode a world's senses in Python, and tell the machine the features of those that it hashes."""
        description, arrays = self._describe(world), self._arrays
        hashes = arrays.sense_hashes[world].reshape(len(self.agents), -1).tolist()
        for agent, described in enumerate(description or ()):
            if described:
                senses, encoder = described[0], self._senses[self._now.map[world]][agent]
                features = encoder.encode(senses)
                self._now.senses[world, agent, : len(features)] = features
                for hashed, (name, value) in zip(hashes[agent], senses.items(), strict=False):
                    if encoder.is_hashed(name):
                        word = hashed >> HASH_BITS << HASH_BITS | hash_bits(value)
                        arrays.hash_cache[0, hashed % HASH_CACHE_SIZE] = word

    def _describe(self, world: int) -> Description | None:
        """A world's agents as Python values. It is None if the interpreter has the world."""
        self._do(Task.DESCRIBE, self._worlds[world : world + 1])
        if self._is_interpreted[world]:
            return None
        report, map_index = self._arrays.report[0], self._now.map[world]
        program = self._programs[map_index]
        values = values_in(report[1 : 1 + report[0]].tolist(), program.memory)
        description: Description = []
        for names, listings in zip(self._sense_names[map_index], program.listings, strict=True):
            if next(values):
                senses = dict(zip(names, islice(values, len(names)), strict=True))
                description.append((senses, [line for each in listings for line in lines_of(each, next(values))]))
            else:
                description.append(None)
        return description

    def step_alone(self, code: int | None) -> bytes | None:
        """Step a batch of one world with one agent, or without a code begin its episode. It is quicker than `step`.

        Returns a key that is equal whenever the agent's senses and commands are, or None if there is none.
        """
        arrays, task = self._arrays, Task.STEP_AND_DESCRIBE
        if code is None:
            self._is_interpreted[0], task = False, Task.START_AND_DESCRIBE
        else:
            self._actions[0, 0] = code
            if self._is_interpreted[0]:
                self.step_world(0, [code])
                return None
        try:
            if self._run(task, arrays, self._worlds, 0, 0, 1):
                self._attend()
                return None
        except (NeedsInterpreter, NeedsMemory) as failure:
            self._recover(0, task, int(arrays.progress[0, 1]), failure)
            self._attend()
            return None
        report = arrays.report
        # An agent that has been destroyed keeps its last observation, of which the report tells nothing.
        return report[0, : report.item(0) + 1].tobytes() if report.item(1) == TRUE else None

    # What a batch asks of it

    def observer(self, observation: object) -> Observer:
        observer = super().observer(observation)
        return _CompiledDiscreteObserver(self, observer) if isinstance(observer, DiscreteObserver) else observer

    def start_all(self, worlds: Integers) -> None:
        if self.handed_over:
            self._is_interpreted[worlds] = False
        if len(self._programs) > 1:
            self._now.map[worlds] = [self.episodes.map_index(world) for world in worlds.tolist()]
        self._do(Task.START, worlds)

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        self._actions[first:end] = actions[first:end]
        interpreted = self._interpreted(first, end)
        self._do(Task.STEP, self._worlds[first:end])
        for world in interpreted:
            self.step_world(world, actions[world].tolist())

    def _interpreted(self, first: int = 0, end: int | None = None) -> list[int]:
        return (first + self._is_interpreted[first:end].nonzero()[0]).tolist() if self.handed_over else []

    def write_active(self, worlds: Integers, out: Flags) -> None:
        np.logical_not(self._now.finished, out=out)

    def write_results(self, worlds: Integers, info: dict[str, Any]) -> None:
        ended = self.outcomes.ended
        np.copyto(info["final_score"], self._now.scores, where=ended[:, None])
        np.copyto(info["final_tick"], self._now.tick, where=ended)
        for index, name in enumerate(self.metric_names):
            np.copyto(info["final_metrics"][name], self._metrics[:, index], where=ended)
        if interpreted := [world for world in self._interpreted() if ended[world]]:
            super().write_results(np.array(interpreted), info)

    def mask(self, out: Flags) -> None:
        if len(self._programs) > 1:
            self._masks[:] = False
        self._do(Task.MASK, self._worlds)
        out[:] = self._masks
        self.mask_worlds(self._interpreted(), out)

    def details(self, world: int) -> list[dict[str, Any]]:
        if (description := self._describe(world)) is None:
            return super().details(world)
        details: list[dict[str, Any]] = []
        for described, skills in zip(description, self._skills[self._now.map[world]], strict=True):
            senses, lines = (described[0], lines_in(skills.slots, described[1])) if described else ({}, [""])
            details.append({"senses": senses, "commands": tuple(line or "" for line in lines)})
        return details

    def snapshot(self) -> Any:
        used = int(self._states[:, State.TOP].max()), int(self._states[:, State.STEPS].max()) * len(self.agents)
        own = self._states[:, : used[0]], self._history[:, : used[1]], self._sense_indices, self._metrics
        return super().snapshot(), [array.copy() for array in (*own, self._is_interpreted)]

    def restore(self, snapshot: Any) -> None:
        super().restore(snapshot[0])
        states, history, self._sense_indices[:], self._metrics[:], self._is_interpreted[:] = snapshot[1]
        for name, kept, least in (("_states", states, states.shape[1]), ("_history", history, history.shape[1] + 1)):
            while getattr(self, name).shape[1] < least:
                self._widen(name, 2 * getattr(self, name).shape[1])
            getattr(self, name)[:, : kept.shape[1]] = kept
        self.handed_over = max(self.handed_over, int(self._is_interpreted.sum()))


class SlowEpisode(RuntimeWarning):
    """The warning that a compiled environment gives when the interpreter first takes one of its episodes over."""


class _CompiledDiscreteObserver(Observer):
    """Computes `DiscreteSenses` from the indices that the machine has looked up."""

    def __init__(self, backend: CompiledBackend, plain: DiscreteObserver) -> None:
        self._backend, self._plain = backend, plain
        self.shape, self.dtype, self.space_sizes = plain.shape, plain.dtype, plain.space_sizes
        self._weights = np.zeros(backend._sense_indices.shape[1:], np.int64)
        for agent, names in enumerate(max(backend._sense_names, key=len)):
            for name, weight in plain.weights(agent).items():
                self._weights[agent, names.index(name)] = weight

    def names(self, agent: int) -> tuple[str, ...]:
        return self._plain.names(agent)

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        backend = self._backend
        terms = backend._sense_indices.take(worlds, axis=0) * self._weights
        out[worlds] = terms.sum(axis=2)
        if (
            backend.handed_over or terms.min() < 0
        ):  # The plain observer raises the error for a value that is not listed.
            for world in worlds[backend._is_interpreted[worlds] | (terms < 0).any(axis=(1, 2))].tolist():
                if description := backend._describe(world):
                    backend.sensed[world] = [each[0] if each else {} for each in description]
                self._plain.observe(np.array([world]), out, thread)


@cache
def _announce_compiling() -> None:
    def announce(package: str) -> None:
        if package == machine.__package__:
            print(jit.compiling_message("the virtual machine"), file=sys.stderr)

    jit.compile_watchers.append(announce)
