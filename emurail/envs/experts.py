"""Experts: controllers that say what they would do in the worlds of an environment, for a learner to imitate.

A controller needs a world of its own to perceive. So an expert keeps a *mirror* of each of the batch's worlds, which is
a simulation in which the controller has the agents.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emurail.control.controller_assignment import EVERY
from emurail.control.controller_bindings import Decisions, TeamBinding
from emurail.control.controller_registry import Choice
from emurail.control.simulation import FilePath, Simulation
from emurail.envs.backends.base import Backend
from emurail.envs.backends.generic import ElementBackend
from emurail.envs.backends.rail import RailBackend
from emurail.envs.backends.rescue import RescueBackend
from emurail.envs.worlds import EnvMap
from emurail.errors import EmurailError
from emurail.language.load_context import NO_CONTROL
from emurail.laws.arrays import Flags, Integers, bytes_by_row
from emurail.laws.rail.kernel.records import NOWHERE, Move, TrainState
from emurail.laws.rail.laws import rail_laws
from emurail.laws.rail.model import closed_and_slow_attributes
from emurail.laws.rail.model.batch import groups_in_use
from emurail.laws.rescue.kernel.records import PUSHES
from emurail.laws.rescue.laws import arena_of
from emurail.world.actions import Action, Refusal
from emurail.world.parts import Element

Loader = Callable[..., Simulation]  # Takes an `EnvMap`, a seed, and whether the other elements keep their controllers.
CAB_FIELDS = ["order", "points"]  # Of a train: what its controller has told it. Agents give no such orders.


class Mirror:
    """One world of a batch as a controller sees it."""

    def actions(self) -> NDArray[Any]:
        """Return what the controller does in the coming step, by agent. It is asked at most once for each step."""
        raise NotImplementedError

    def follow(self, actions: NDArray[Any]) -> bool:
        """Take note of a step with these actions. Returns False if the mirror is of no further use."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Expert:
    """A controller that advises on the worlds of a batch. Make one with `Batch.expert`.

    It sees what the controller would see, so it knows of no breakdown before that happens. Each episode is a new run of
    the controller, and so is whatever follows a `restore` or a `copy_from`.
    """

    def __init__(self, backend: Backend, mirror_of: Callable[[int], Mirror], check_begun: Callable[[], None]) -> None:
        self._backend, self._mirror_of, self._check_begun = backend, mirror_of, check_begun
        self._mirrors: dict[int, Mirror] = {}
        self._answers: dict[int, NDArray[Any]] = {}  # By world, for the coming step.

    def act(self) -> NDArray[Any]:
        """Return the controller's actions for the coming step, as `Batch.step` takes them. They obey the masks."""
        self._check_begun()
        backend = self._backend
        shape = (backend.size, len(backend.agents), max(map(len, backend.actions)))
        actions: NDArray[Any] = np.zeros(shape) if backend.is_continuous else np.zeros(shape[:2], np.int64)
        for world in range(backend.size):
            if world not in self._answers and (backend.is_new[world] or not backend.outcomes.ended[world]):
                self._answers[world] = self._mirror(world).actions()
            if (answer := self._answers.get(world)) is not None:
                actions[world, : len(answer)] = answer
        if backend.is_continuous:
            return actions
        backend.mask(masks := np.zeros(shape, bool))
        is_allowed = np.take_along_axis(masks, actions[..., None], axis=2)[..., 0]
        others = (
            _equivalent_moves(backend, actions, masks) if isinstance(backend, RailBackend) else masks.argmax(axis=2)
        )
        return np.where(is_allowed, actions, others)

    def _mirror(self, world: int) -> Mirror:
        if world not in self._mirrors:
            self._mirrors[world] = self._mirror_of(world)
        return self._mirrors[world]

    def on_step(self, actions: NDArray[Any]) -> None:
        """Called by the batch after each step."""
        self._answers.clear()
        self._drop([world for world, mirror in self._mirrors.items() if not mirror.follow(actions[world])])

    def on_state_replaced(self, worlds: Integers) -> None:
        """Called by the batch when some worlds have been started, restored or copied into."""
        self._drop(worlds.tolist())
        if isinstance(self._backend, ElementBackend):  # These mirrors have to see every step of an episode.
            for world in worlds[self._backend.is_new[worlds]].tolist():
                self._mirror(world)

    def _drop(self, worlds: list[int]) -> None:
        for world in worlds:
            self._answers.pop(world, None)
            if mirror := self._mirrors.pop(world, None):
                mirror.close()


@dataclass(frozen=True)
class EnvExpert:
    """An `Expert` for a PettingZoo or Gymnasium environment."""

    of_batch: Expert
    shaped: Callable[[NDArray[Any]], Any]  # Turns the actions of one world into what `step` takes.

    def act(self) -> Any:
        """Return the controller's actions for the coming step, as the environment's `step` takes them."""
        return self.shaped(self.of_batch.act()[0])


def expert_for(
    backend: Backend,
    controller: Choice,
    parameters: Mapping[str, object] | None,
    learnt: FilePath | None,
    check_begun: Callable[[], None],
) -> Expert:
    """Make an expert for a batch's backend. Raises `EmurailError` if the controller cannot be made."""
    if backend.size > 1 and not isinstance(controller, str | type):
        raise EmurailError("each world needs a controller of its own, so give its class or its name, not an object")

    def load(source: EnvMap, seed: int, keeps_others: bool) -> Simulation:
        choices: dict[str, Choice] = {} if keeps_others else {EVERY: NO_CONTROL}
        choices |= dict.fromkeys(map(str, source.agent_ids), controller)
        return Simulation(source.blueprint, seed, choices, parameters=parameters, learnt=learnt)

    load(backend.sources[0], 0, False)
    if isinstance(backend, RailBackend):
        return Expert(backend, partial(_RailMirror, backend, load), check_begun)
    if isinstance(backend, RescueBackend):
        return Expert(backend, partial(_RescueMirror, backend, load), check_begun)
    assert isinstance(backend, ElementBackend)
    expert = Expert(backend, partial(_ReplayMirror, backend, load), check_begun)
    if (backend.episodes.counts >= 0).all():
        expert.on_state_replaced(np.arange(backend.size))
    return expert


def _equivalent_moves(backend: RailBackend, moves: Integers, masks: Flags) -> Integers:
    """Return, for moves that are masked, the allowed ones that have the same effect."""
    trains = backend.railways.trains[:, backend.handles]
    # A turn that is not there goes straight on, but unlike "forward" it does not speed a moving train up.
    coasts = (trains["state"] == TrainState.MOVING.value) & (trains["speed"] < trains["top_speed"])
    goes_on = np.isin(moves, (Move.LEFT, Move.RIGHT)) & masks[..., Move.FORWARD]
    if backend.railways.bodies.size and not backend.maps.is_described:  # A turn onto its own body halts a train.
        here = backend.state.places[backend.state.map[:, None], backend.state.viewpoints()[:, backend.handles]]
        turn = np.where(moves == Move.LEFT, here["left"], here["right"])
        goes_on &= (turn == here["forward"]) | (turn == NOWHERE)
    onward = np.where(coasts & (not backend.maps.is_described), Move.NOTHING, Move.FORWARD)
    return np.where(goes_on, onward, np.where(masks[..., Move.STOP], Move.STOP, Move.NOTHING))


class _CopiedMirror(Mirror):
    """A mirror that gets its state from the batch's arrays, and so can begin at any tick. Its queue is empty."""

    def __init__(self, simulation: Simulation, tick: int) -> None:
        self._simulation, self._has_thought = simulation, False
        simulation.world.scheduler.cancel(lambda action: True)
        simulation.world.scheduler.tick = tick

    def _think(self) -> None:
        self._has_thought = True
        self._simulation.act(self._simulation.think())

    def follow(self, actions: NDArray[Any]) -> bool:
        has_thought, self._has_thought = self._has_thought, False
        return has_thought

    def close(self) -> None:
        self._simulation.finish()


class _RailMirror(_CopiedMirror):
    def __init__(self, backend: RailBackend, load: Loader, world: int) -> None:
        rail_map, seed = backend.map_of(world), backend.episodes.seed(world)
        super().__init__(load(rail_map.source.for_episode(rail_map.seed), seed, False), backend.state.tick.item(world))
        self._backend, self._world, self._runner = backend, world, rail_laws(self._simulation.world).runner

    def actions(self) -> Integers:
        self._copy_state()
        self._think()
        moves = np.array(self._runner.intended_moves())
        self._runner.move_trains()  # So that cabs' orders end, and drivers hear of it, as in a run.
        return moves[self._backend.handles[self._backend.handles < len(moves)]]

    def _copy_state(self) -> None:
        railway, railways, world = self._runner.railway, self._backend.railways, self._world
        failed = railways.failed_until[world, : len(railway.failed_until)]
        if changed := np.flatnonzero(failed != railway.failed_until[: len(failed)]).tolist():
            railway.failed_until[:], railway.failures = failed, {int(c): int(failed[c]) for c in failed.nonzero()[0]}
            closed_and_slow_attributes.refresh(railway, changed)
        orders = railway.trains[CAB_FIELDS].copy()
        arrays = railway.changing_arrays()
        arrays["groups"] = arrays["groups"][: groups_in_use(railways.tallies[world])]
        for name, own in arrays.items():
            row = getattr(railways, name)[world, : len(own)]
            own[: len(row)].view(np.uint8)[:] = row.view(np.uint8)
        railway.trains[CAB_FIELDS], railway.arrived = orders, int(railways.episodes["arrived"][world])


class _RescueMirror(_CopiedMirror):
    def __init__(self, backend: RescueBackend, load: Loader, world: int) -> None:
        source = backend.sources[backend.state.map.item(world)]
        super().__init__(load(source, backend.episodes.seed(world), False), backend.state.tick.item(world))
        self._backend, self._world, self._arena = backend, world, arena_of(self._simulation.world)

    def actions(self) -> NDArray[Any]:
        for own, rows in zip(map(bytes_by_row, self._arena.arrays), self._backend.arenas, strict=True):
            own[0] = bytes_by_row(rows)[self._world, : own.size]
        self._simulation.world.parts.touch(self._arena.rescuers[0])  # What it has worked out so far is out of date.
        self._think()
        pushes = np.array(self._arena.take_pushes())
        if self._backend.is_continuous:
            return pushes.clip(-1, 1)
        return np.asarray(np.square(pushes[:, None] - np.array(PUSHES)).sum(axis=2).argmin(axis=1))


class _ReplayMirror(Mirror):
    """A mirror for agents that observe senses. It plays the same episode, with the actions that the batch is given."""

    def __init__(self, backend: ElementBackend, load: Loader, world: int) -> None:
        if not backend.is_new[world]:
            raise EmurailError(
                "in this world an expert has to see an episode from its start. Make it, then call reset."
            )
        map_index, seed = backend.episodes.map_index(world), backend.episodes.seed(world)
        source = backend.sources[map_index].for_episode(seed)
        self._simulation, self._skills = load(source, seed, True), backend.skills_of(map_index)
        self._agents: list[Element] = [self._simulation.part(each) for each in source.agent_ids]
        self._decisions: Decisions | None = None

    def _decided(self) -> Decisions:
        if self._decisions is None:
            self._decisions = self._simulation.think()
        return self._decisions

    def _action_of(self, agent: int, code: int) -> Action | Refusal | None:
        world, element = self._simulation.world, self._agents[agent]
        try:
            return self._skills[agent].action(world, element, code) if world.parts.holds(element) else None
        except Refusal as refusal:
            return refusal

    def actions(self) -> Integers:
        codes = np.zeros(len(self._agents), np.int64)
        for binding, decision in self._decided():
            if binding.elements[0] in self._agents and isinstance(binding, TeamBinding):
                raise EmurailError(f"{binding.name} gives moves, not commands. Give the environment moves=True.")
            if binding.elements[0] in self._agents and isinstance(decision, Action):
                agent = self._agents.index(binding.elements[0])
                same = (
                    code for code in range(len(self._skills[agent].slots)) if self._action_of(agent, code) == decision
                )
                codes[agent] = next(same, 0)
        return codes

    def follow(self, actions: NDArray[Any]) -> bool:
        world = self._simulation.world
        if not world.ending():
            others = [each for each in self._decided() if each[0].elements[0] not in self._agents]
            for agent, element in enumerate(self._agents):
                if isinstance(action := self._action_of(agent, int(actions[agent])), Refusal):
                    world.refuse(element, action)
                elif action:
                    world.schedule(action)
            self._simulation.act(others)
        self._decisions = None
        return True

    def close(self) -> None:
        self._simulation.finish()
