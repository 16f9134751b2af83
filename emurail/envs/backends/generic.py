"""The backend for any world: its agents observe their senses, and act by commands."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

import numpy as np

from emurail.control.controller_bindings import ExternalController
from emurail.envs.backends.base import Backend, Bounds, Observer
from emurail.envs.backends.scheduler_driven import Simulations, metric_names
from emurail.envs.sense_observations import DISCRETE, ChosenSenses, DiscreteObserver, DiscreteSenses
from emurail.envs.spaces import Senses, Skills, among_of, forms_of
from emurail.envs.worlds import EnvWorld
from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Floats, Integers, read_only
from emurail.world.actions import Refusal
from emurail.world.parts import Element


@dataclass(frozen=True, eq=False)
class SenseState:
    """`Batch.state` for agents that observe their senses: read-only array views, which every step updates.

    Attributes:
        tick: `[world]`: the last tick that has passed.
        map: `[world]`: the index of its map, in the list that the batch was given.
        is_new: `[world]`: whether no step has been taken in its episode yet.
        senses: `[world, agent, feature]`: the encoded senses.
        scores: `[world, agent]`: the sum of the world's own rewards in this episode.
        finished: `[world, agent]`: whether it has finished, has been destroyed, or is not on this map.
        rewards: `[world, agent]`: the world's own rewards for the last tick.
    """

    tick: Integers
    map: Integers
    is_new: Flags
    senses: Floats
    scores: Floats
    finished: Flags
    rewards: Floats


def _check_alike(agent: str, one: Sequence[Sequence[str]], other: Sequence[Sequence[str]]) -> None:
    """Raise `EmurailError` unless an agent has the same features and actions on two maps."""
    for noun, own, usual in zip(("feature", "action"), one, other, strict=True):
        if odd := next((pair for pair in zip_longest(own, usual, fillvalue="none") if pair[0] != pair[1]), None):
            raise EmurailError(
                "the agents of these worlds differ in their senses or skills, so they make no batch. "
                f"Where {agent} has the {noun} {odd[0]} in one, it has {odd[1]} in another."
            )


class ElementBackend(Backend, Observer):
    """Agents that observe their senses and act by their skills. Each world runs under its own scheduler."""

    is_compiled = False

    def __init__(self, env_worlds: Sequence[EnvWorld], agents: Sequence[str], size: int) -> None:
        super().__init__(size, agents)
        self.runs, self.metric_names = Simulations(env_worlds, ExternalController, size), metric_names(env_worlds)
        self.sources = [each.map for each in env_worlds]
        self._ids = [self.sources[0].agent_ids] * size  # By world.
        self._senses = [[Senses(forms_of(each.world, element)) for element in each.agents] for each in env_worlds]
        self._skills = [[Skills(each.world, element) for element in each.agents] for each in env_worlds]
        kinds = [
            [(senses.names, skills.names) for senses, skills in zip(*each, strict=True)]
            for each in zip(self._senses, self._skills, strict=True)
        ]
        largest = max(range(len(env_worlds)), key=lambda map_index: len(kinds[map_index]))
        for kind in kinds:
            for agent, own, usual in zip(agents, kind, kinds[largest], strict=False):
                _check_alike(agent, own, usual)
        largest_world = env_worlds[largest].world
        self._bounds = [senses.bounds for senses in self._senses[largest]]
        self.actions = [skills.names for skills in self._skills[largest]]
        self._features = [senses.names for senses in self._senses[largest]]
        self.shape = (max(map(len, self._features)),)
        self._now = SenseState(
            np.zeros(size, np.int64),
            np.zeros(size, np.int32),
            self.is_new,
            np.zeros((size, len(agents), *self.shape), np.float32),
            np.zeros((size, len(agents))),
            np.zeros((size, len(agents)), bool),
            np.zeros((size, len(agents))),
        )
        self.sensed: list[list[dict[str, object]]] = [[] for _ in range(size)]  # By world and agent.
        self._among = [among_of(largest_world, agent) for agent in env_worlds[largest].agents]
        self.has_wait_action = largest_world.has_wait_action

    @cached_property
    def state(self) -> SenseState:
        return SenseState(*map(read_only, vars(self._now).values()))

    def skills_of(self, map_index: int) -> Sequence[Skills]:
        return self._skills[map_index]

    def _elements(self, world: int) -> list[Element | None]:
        """The agents; None for one that has been destroyed."""
        parts = self.runs[world].world.parts
        return [part if isinstance(part := parts.get(each), Element) else None for each in self._ids[world]]

    def observer(self, observation: object) -> Observer:
        if isinstance(observation, list | tuple):
            return ChosenSenses(observation, self._features, self._bounds, self._now.senses)
        if isinstance(observation, DiscreteSenses) or observation == DISCRETE:
            names = observation.names if isinstance(observation, DiscreteSenses) else ()
            return DiscreteObserver(self.agents, self._among, names, self.sensed)
        if observation not in ("default", "senses"):
            raise EmurailError(
                f'the observation {observation!r} is for agents that are trains. These have "senses" and "{DISCRETE}".'
            )
        return self

    def bounds(self, agent: int) -> Bounds:
        return self._bounds[agent]

    def names(self, agent: int) -> tuple[str, ...]:
        return self._features[agent]

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        if len(worlds) == self.size:
            out[:] = self._now.senses
        else:
            out[worlds] = self._now.senses.take(worlds, axis=0)

    def start(self, world: int, map_index: int, seed: int) -> None:
        self.runs.start(world, map_index, seed)
        self._now.map[world], self._now.scores[world], self._now.senses[world] = map_index, 0, 0
        self._now.finished[world], self._now.rewards[world] = True, 0
        self._ids[world] = self.sources[map_index].for_episode(seed).agent_ids
        self.sensed[world] = [{} for _ in self._ids[world]]
        self._refresh(world, self._elements(world))

    def forget(self) -> None:
        self.runs.drop_learners()

    def _refresh(self, index: int, elements: Sequence[Element | None]) -> None:
        """Read one world's agents into the state arrays. One that has been destroyed keeps its last senses."""
        world, now = self.runs[index].world, self._now
        now.tick[index], self.sensed[index] = world.tick, list(self.sensed[index])
        for agent, (element, encoder) in enumerate(zip(elements, self._senses[now.map.item(index)], strict=True)):
            if element:
                is_there = world.parts.holds(element)
                now.scores[index, agent], now.finished[index, agent] = element.score, element.is_done or not is_there
                if is_there:
                    sensed = self.sensed[index][agent] = world.senses(element)
                    features = encoder.features(sensed)
                    now.senses[index, agent, : len(features)] = features

    def step(self, actions: Integers, thread: int, first: int, end: int) -> None:
        for index, codes in enumerate(actions[first:end].tolist(), first):
            self.step_world(index, codes)

    def step_world(self, index: int, codes: Sequence[int]) -> None:
        """Step one world, unless its episode is over. Arrays are written item by item, which is quicker for a few."""
        now, outcomes, simulation, elements = self._now, self.outcomes, self.runs[index], self._elements(index)
        world, before, had_finished = simulation.world, now.scores[index].tolist(), now.finished[index].tolist()
        is_running = not (world.tick and (all(had_finished) or world.ending()))
        if is_running:
            simulation.run_tick(partial(self._queue_commands, index, elements, codes))
            self._refresh(index, elements)
        finished, has_outcome = now.finished[index].tolist(), bool(world.outcome())
        has_ended = outcomes.ended[index] = has_outcome or all(finished) or bool(world.ending())
        if has_ended and is_running and (closing := world.closing_scores()):
            now.scores[index, : len(elements)] += [closing.get(each, 0) if each else 0 for each in elements]
        for agent, score in enumerate(now.scores[index].tolist()):
            reward = 0 if had_finished[agent] else score - before[agent]
            outcomes.rewards[index, agent] = now.rewards[index, agent] = reward
            is_terminated = outcomes.terminated[index, agent] = has_outcome or finished[agent]
            outcomes.truncated[index, agent] = has_ended and not is_terminated

    def step_alone(self, code: int | None) -> Hashable:
        """Step a batch of one world with one agent, or without a code begin its episode. It is quicker than `step`.

        Return a key that is equal whenever the agent's senses and commands are, or None if there is none.
        """
        if code is None:
            self.start(0, 0, self.episodes.seed(0))
        else:
            self.step_world(0, [code])
        (element,) = self._elements(0)
        return element and (repr(self.sensed[0]), *self._skills[0][0].commands(self.runs[0].world, element))

    def _queue_commands(self, index: int, elements: Sequence[Element | None], codes: Sequence[int]) -> None:
        """Queue the command that each agent's action code stands for, in one world."""
        world = self.runs[index].world
        for element, skills, code in zip(elements, self._skills[self._now.map.item(index)], codes, strict=False):
            try:
                if element and (action := skills.action(world, element, code)):
                    world.schedule(action)
            except Refusal as refusal:
                world.refuse(element, refusal)

    def active(self, world: int) -> Flags:
        active: Flags = ~self._now.finished[world]
        return active

    def scores(self, world: int) -> Floats:
        scores: Floats = self._now.scores[world]
        return scores

    def metrics(self, world: int) -> dict[str, float]:
        return self.runs[world].metrics()

    def mask(self, out: Flags) -> None:
        self.mask_worlds(range(self.size), out)

    def mask_worlds(self, worlds: Iterable[int], out: Flags) -> None:
        for index in worlds:
            out[index] = False
            for agent, element in enumerate(self._elements(index)):
                if element:
                    lines = self._skills[self._now.map[index]][agent].commands(self.runs[index].world, element)
                    out[index, agent, : len(lines)] = [line is not None for line in lines]
        out[:, :, 0] |= ~out.any(axis=2)  # An agent that can do nothing still has to be given some action.

    def overview(self, world: int) -> Floats:
        now = self._now
        columns = np.column_stack([now.senses[world], now.scores[world], now.finished[world]])
        return np.append(now.tick[world], columns).astype(np.float32)

    def details(self, world: int) -> list[dict[str, Any]]:
        details: list[dict[str, Any]] = []
        agents = zip(self._elements(world), self._skills[self._now.map[world]], self.sensed[world], strict=True)
        for element, skills, senses in agents:
            lines = skills.commands(self.runs[world].world, element) if element else [""]
            details.append({"senses": dict(senses) if element else {}, "commands": tuple(line or "" for line in lines)})
        return details

    def details_alone(self) -> dict[str, Any]:
        """The `details` of the only agent, straight after `step_alone`."""
        return self.details(0)[0]

    def snapshot(self) -> Any:
        return (
            [array.copy() for array in vars(self._now).values()],
            list(self.sensed),
            list(self._ids),
            self.runs.snapshot(),
        )

    def restore(self, snapshot: Any) -> None:
        arrays, sensed, self._ids[:], runs = snapshot
        for array, kept in zip(vars(self._now).values(), arrays, strict=True):
            array[...] = kept
        self.sensed[:] = sensed
        self.runs.restore(runs)
