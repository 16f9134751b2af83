"""The backend for worlds whose written laws compile: the virtual machine steps them, on several cores."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from emurail.compiler.kernel.layout import AND_DESCRIBE, AND_RESTART, Task
from emurail.compiler.program import CompiledWorld
from emurail.compiler.runner import Described, Failure, Runner, state_size
from emurail.envs.backends.base import Observer, Restarted, SlowEpisode, check_memory
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.sense_observations import DiscreteObserver
from emurail.envs.spaces import Skills, hash_bits
from emurail.envs.thread_pool import run_in_threads
from emurail.envs.worlds import EnvWorld
from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Floats, Integers

STEP_COST = 250  # Nanoseconds for an agent, roughly.


class CompiledBackend(ElementBackend):
    """Runs worlds in the virtual machine, with the results that `ElementBackend` would give.

    The machine keeps each episode's actions. If it gives an episode up, those are played again under the interpreter,
    which goes on to the end of that episode or raises its error.

    Attributes:
        handed_over: How many episodes the interpreter has taken over.
        is_interpreted: By world: whether it has the present one.
        sense_indices: `[world, agent, sense]`: the index of each value in its AMONG, or -1 if it is unlisted. It is
            not valid for a world that the interpreter has.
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
        check_memory(f"{size:,} of these worlds", size * state_size(programs) * 8)
        now, outcomes, shape = self._now, self.outcomes, (size, len(agents))
        self._thread_count, self._worlds, self._map_count = threads, np.arange(size), len(programs)
        self.can_restart = len(programs) <= size  # Otherwise the maps take turns.
        self.handed_over = 0
        self._has_report = False  # Whether the machine described the agent in the last `step_alone`.
        self._warning, self._has_warned = "", False  # Why an episode last needed the interpreter.
        self._is_spoilt = False  # Whether recovering from a failure was interrupted, as by Ctrl-C.
        self.is_interpreted, self._is_restarted = np.zeros(size, bool), np.zeros(size, bool)
        self.sense_indices = np.zeros((*shape, max(len(it.forms) for each in self._senses for it in each)), np.int64)
        self._actions = np.zeros(shape, np.int32)
        self._masks = np.zeros((*shape, max(map(len, self.actions))), bool)
        self._final = final = Restarted(
            observations=now.senses,
            finished=now.finished,
            senses=np.zeros_like(now.senses),
            scores=np.zeros_like(now.scores),
            ticks=np.zeros_like(now.tick),
            metrics=np.zeros((size, len(self.metric_names))),
        )
        shared = outcomes._asdict() | {
            "is_interpreted": self.is_interpreted,
            "maps": now.map,
            "first_seeds": self.episodes.first_seeds,
            "episodes": self.episodes.counts,
            "actions": self._actions,
            "ticks": now.tick,
            "senses": now.senses,
            "sense_indices": self.sense_indices,
            "scores": now.scores,
            "finished": now.finished,
            "exact_rewards": now.rewards,
            "metrics": final.metrics,
            "masks": self._masks,
            "is_restarted": self._is_restarted,
            "final_senses": final.senses,
            "final_scores": final.scores,
            "final_ticks": final.ticks,
        }
        self._runner = Runner(programs, threads, shared)

    # Running the machine

    def _run_task(self, task: int, worlds: Integers, interpreted: Sequence[int] = ()) -> bool:
        """Do a task for those of some worlds that the machine has, and step `interpreted` under the interpreter.

        Return whether the machine did all of it without help.
        """
        runner, failures = self._runner, list[Failure]()
        if self._is_spoilt and not (task & ~AND_DESCRIBE == Task.START and len(worlds) == self.size):
            raise EmurailError("a step was interrupted. Call reset or restore.")
        self._is_spoilt = False
        if self._thread_count == 1:
            needs_attention = runner.run(task, worlds, 0, 0, len(worlds), failures)
        else:
            results: list[bool] = []

            def do_some(thread: int, first: int, end: int) -> None:
                results.append(runner.run(task, worlds, thread, first, end, failures))

            runner.prepare()
            run_in_threads(do_some, len(worlds), STEP_COST * len(self.agents), self._thread_count)
            needs_attention = any(results)
        if needs_attention or interpreted:
            self._finish_in_python(task, failures, interpreted)
        return not (needs_attention or interpreted)

    def _finish_in_python(self, task: int, failures: Sequence[Failure], interpreted: Sequence[int]) -> None:
        """Do what the machine could not. A rule's error in one world leaves no other spoilt."""
        jobs: dict[tuple[bool, int], Callable[[], None]] = {}
        for world in interpreted:
            jobs[False, world] = partial(self.step_world, world, self._actions[world].tolist())
        for failure in failures:
            is_starting = not self._runner.steps(failure.world)  # The interpreter does all steps before any start.
            jobs[is_starting, failure.world] = partial(self._recover, failure, task)
        errors, self._is_spoilt = [], True
        for _, job in sorted(jobs.items()):
            try:
                job()
            except EmurailError as error:
                errors.append(error)
        self._is_spoilt = False
        for world in self._runner.attend():
            self._encode(world)
        if errors:
            raise errors[0]
        if self._warning and not self._has_warned:
            self._has_warned = True
            warnings.warn(self._warning, SlowEpisode, stacklevel=1)

    def _recover(self, failure: Failure, task: int) -> None:
        """Play a world's episode again, with more memory or under the interpreter, up to where the machine failed."""
        runner, world = self._runner, failure.world
        steps, history = runner.steps(world), runner.history(world)
        remaining = failure if history is None else runner.replay(failure, history, task)
        if remaining is None:
            return
        self.is_interpreted[world] = True
        self.handed_over += 1
        self.start(world, self.episodes.map_index(world), self.episodes.seed(world))
        if history is None:
            raise EmurailError(
                f"{runner.source(remaining)}: this fails or needs the interpreter, and after {steps:,} steps the "
                "episode is too long to be played again. Give scheduled=True."
            )
        for codes in history.tolist():
            self.step_world(world, codes)
        self._warning = runner.explanation(remaining)

    def describe(self, world: int) -> list[Described | None]:
        """Each agent's senses and open commands, or None for one that is destroyed.

        The list is empty if the interpreter has the world, which it may have taken over in this call.
        """
        self._run_task(Task.DESCRIBE, self._worlds[world : world + 1])
        return [] if self.is_interpreted[world] else self._runner.described(world)

    def _encode(self, world: int) -> None:
        """Encode a world's senses in Python, and teach the machine the features of those that are hashed."""
        for agent, described in enumerate(self.describe(world)):
            if described:
                senses, encoder = described.senses, self._senses[self._now.map[world]][agent]
                features = encoder.encode(senses)
                self._now.senses[world, agent, : len(features)] = features
                for index, (name, value) in enumerate(senses.items()):
                    if encoder.is_hashed(name):
                        self._runner.teach_features(world, agent, index, hash_bits(value))

    def _interpreted(self) -> list[int]:
        return self.is_interpreted.nonzero()[0].tolist() if self.handed_over else []

    def step_alone(self, code: int | None) -> Hashable:
        if code is None:
            self.is_interpreted[0], task = False, Task.START + AND_DESCRIBE
        else:
            self._actions[0, 0], task = code, Task.STEP + AND_DESCRIBE
        self._has_report = self._run_task(task, self._worlds, self._interpreted()) and not self.is_interpreted.item(0)
        return self._runner.report_key() if self._has_report else None

    # What a batch asks of it

    def observer(self, observation: object) -> Observer:
        observer = super().observer(observation)
        if isinstance(observer, DiscreteObserver):
            most_agents = self._senses[np.argmax(list(map(len, self._senses)))]
            return _CompiledDiscreteObserver(self, observer, [list(senses.forms) for senses in most_agents])
        return observer

    def start_all(self, worlds: Integers) -> None:
        if self.handed_over:
            self.is_interpreted[worlds] = False
        if self._map_count > 1:
            self._now.map[worlds] = [self.episodes.map_index(world) for world in worlds.tolist()]
        self._run_task(Task.START, worlds)

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        self._actions[:] = actions  # To a batch this backend has one thread, so all the worlds are given at once.
        self._run_task(Task.STEP, self._worlds, self._interpreted())

    def step_and_restart(self, actions: Integers) -> Restarted:
        now, final = self._now, self._final
        self._actions[:] = actions
        if not self._run_task(Task.STEP + AND_RESTART, self._worlds, self._interpreted()):
            left = (self.outcomes.ended & ~self._is_restarted).nonzero()[0]
            final.senses[left], final.scores[left], final.ticks[left] = (
                now.senses[left],
                now.scores[left],
                now.tick[left],
            )
            self._measure_interpreted(left)
            self._is_restarted[left] = True
            self.episodes.counts[left] += 1
            self.start_all(left)
        return final

    def _measure_interpreted(self, ended: Integers) -> None:
        for world in ended[self.is_interpreted[ended]].tolist():
            metrics = self.metrics(world)
            self._final.metrics[world] = [metrics.get(name, 0) for name in self.metric_names]

    def write_active(self, worlds: Integers, out: Flags) -> None:
        np.logical_not(self._now.finished, out=out)

    def write_results(self, worlds: Integers, info: dict[str, Any]) -> None:
        self._measure_interpreted(worlds)
        info["final_score"][worlds], info["final_tick"][worlds] = self._now.scores[worlds], self._now.tick[worlds]
        for name, values in zip(self.metric_names, self._final.metrics[worlds].T, strict=True):
            info["final_metrics"][name][worlds] = values

    def mask(self, out: Flags) -> None:
        if self._map_count > 1:
            self._masks[:] = False
        self._run_task(Task.MASK, self._worlds)
        out[:] = self._masks
        self.mask_worlds(self._interpreted(), out)

    def details(self, world: int) -> list[dict[str, Any]]:
        if not (description := self.describe(world)):
            return super().details(world)
        return list(map(self._details_of, description, self._skills[self._now.map[world]]))

    def _details_of(self, described: Described | None, skills: Skills) -> dict[str, Any]:
        senses, lines = (described.senses, skills.lines_for(described.commands)) if described else ({}, [""])
        return {"senses": senses, "commands": tuple([line or "" for line in lines])}

    def details_alone(self) -> dict[str, Any]:
        """The report that `step_alone` has just made is read, if the machine made one."""
        (described,) = self._runner.described(0) if self._has_report else [None]
        return self._details_of(described, self._skills[0][0]) if described else super().details_alone()

    def snapshot(self) -> Any:
        own = [array.copy() for array in (self.sense_indices, self.is_interpreted)]
        return super().snapshot(), self._runner.snapshot(), own

    def restore(self, snapshot: Any) -> None:
        self._runner.restore(snapshot[1])
        super().restore(snapshot[0])
        self._is_spoilt = False
        self.sense_indices[:], self.is_interpreted[:] = snapshot[2]
        self.handed_over = max(self.handed_over, int(self.is_interpreted.sum()))


class _CompiledDiscreteObserver(Observer):
    """Computes `DiscreteSenses` from the indices that the machine has looked up. `senses` has each agent's names."""

    def __init__(self, backend: CompiledBackend, plain: DiscreteObserver, senses: Sequence[Sequence[str]]) -> None:
        self._backend, self._plain = backend, plain
        self.shape, self.dtype, self.space_sizes = plain.shape, plain.dtype, plain.space_sizes
        self._weights = np.zeros(backend.sense_indices.shape[1:], np.int64)
        for agent, names in enumerate(senses):
            for name, weight in plain.weights(agent).items():
                self._weights[agent, names.index(name)] = weight

    def names(self, agent: int) -> tuple[str, ...]:
        return self._plain.names(agent)

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        backend = self._backend
        terms = backend.sense_indices.take(worlds, axis=0) * self._weights
        out[worlds] = terms.sum(axis=2)
        if backend.handed_over or terms.min() < 0:  # The plain observer raises the error for a value that is unlisted.
            for world in worlds[backend.is_interpreted[worlds] | (terms < 0).any(axis=(1, 2))].tolist():
                if description := backend.describe(world):
                    backend.sensed[world] = [each.senses if each else {} for each in description]
                self._plain.observe(np.array([world]), out, thread)
