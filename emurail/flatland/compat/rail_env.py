"""Flatland's `RailEnv`, over emurail's rail laws."""

import copy
import operator
import os
import secrets
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.compat import generators
from emurail.flatland.compat.actions import CODES
from emurail.flatland.compat.agents import EnvAgent
from emurail.flatland.compat.episode import Episode
from emurail.flatland.compat.malfunctions import NoMalfunctionGen, ParamMalfunctionGen, generator_in
from emurail.flatland.compat.observations import DummyObservationBuilder, GlobalObsForRailEnv, attach, builder_like
from emurail.flatland.compat.rewards import DefaultRewards, factors_of, has_default_rules
from emurail.flatland.compat.transition_maps import DistanceMap, RailGridTransitionMap
from emurail.flatland.io.conversion import places_of, restore_train, scenario_of, service_of
from emurail.flatland.io.reader import live_scenario, read_scenario
from emurail.flatland.io.scenario import Agent, Scenario, Script, Waypoint, exact_speed
from emurail.generator.sparse_track import flatland_random_state
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.arrays import RailArrays, measure_goals, without_repeated_calls
from emurail.laws.rail.model.timetable import RailSettings
from emurail.laws.text import listed, some

Info = dict[str, dict[int, Any]]
GLOBAL: Any = object()  # In place of a new GlobalObsForRailEnv.
FROM_THE_FILE = {"width", "height", "number_of_agents", "rail_generator", "line_generator", "timetable_generator"}
RULES = ("acceleration_delta", "braking_delta", "rewards", "remove_agents_at_target")


class RailEnv:
    """Flatland's multi-agent railway environment, running on emurail's simulator. Also named `Environment`.

    The arguments are those of flatland-rl 4.3. Call `reset` to start an episode, then `step` until `dones["__all__"]`
    is true. `RailEnv.load` makes one from a file or from another environment.

    By default, the map and the trains come from the sparse generators, observations are global, and no train breaks
    down. `effects_generator` is not supported, and `rewards` must be `DefaultRewards` or `ECML2026Rewards`.
    """

    def __init__(
        self,
        width: int,
        height: int,
        rail_generator: Any = None,
        line_generator: Any = None,
        number_of_agents: int = 2,
        obs_builder_object: Any = GLOBAL,
        malfunction_generator_and_process_data: Any = None,
        malfunction_generator: Any = None,
        remove_agents_at_target: bool = True,
        random_seed: int | None = None,
        record_steps: bool = False,
        timetable_generator: Callable[..., Any] = generators.timetable_generator,
        acceleration_delta: Fraction | float = 1.0,
        braking_delta: Fraction | float = -1.0,
        rewards: Any = None,
        effects_generator: None = None,
    ) -> None:
        if effects_generator is not None:
            raise EmurailError(
                "effects generators are not covered. To break a train, set its malfunction_down_counter."
            )
        self.width, self.height, self.number_of_agents = width, height, number_of_agents
        self.rail_generator = rail_generator or generators.sparse_rail_generator()
        self.line_generator = line_generator or generators.sparse_line_generator()
        self.timetable_generator = timetable_generator
        builder = GlobalObsForRailEnv() if obs_builder_object is GLOBAL else obs_builder_object
        self.obs_builder: Any = builder or DummyObservationBuilder()
        self.malfunction_generator = _stream((malfunction_generator_and_process_data or [malfunction_generator])[0])
        self.remove_agents_at_target, self.record_steps = remove_agents_at_target, record_steps
        self.acceleration_delta, self.braking_delta = acceleration_delta, braking_delta
        self.rewards = rewards or DefaultRewards()
        self._given_settings()  # Raise now if the settings are invalid.
        self._seed(random_seed)
        self._script: Script | None = None  # Breakdowns in place of random ones.
        self._hints: Any = None
        self._limit: int | None = None
        self.episode: Episode | None = None
        self.rail: RailGridTransitionMap | None = None
        self.agents: list[EnvAgent] = []
        self.dones: dict[int | str, bool] = {}
        self.action_space, self.num_resets = [5], 0
        self.obs_dict: dict[int, Any] = {}
        self.rewards_dict: dict[int, float] = {}
        self.cur_episode: list[list[list[int | None]]] = []
        self.dev_obs_dict: dict[int, Any] = {}  # Builders leave notes here for Flatland's renderer.
        self.dev_pred_dict: dict[int, Any] = {}

    @classmethod
    def load(
        cls,
        source: Any,
        breakdowns: Iterable[tuple[int, int, int]] | None = None,
        obs_builder_object: Any = None,
        **settings: Any,
    ) -> "RailEnv":
        """Return an environment in the state of a Flatland file or live environment, with the same future breakdowns.

        `breakdowns`, each `(step, handle, duration)`, replace the random ones. `settings` are arguments of the
        constructor.
        """
        if fixed := sorted(settings.keys() & FROM_THE_FILE):
            raise EmurailError(f"{fixed[0]} comes from what is loaded, and cannot be given too")
        if isinstance(source, str | os.PathLike):
            scenario = read_scenario(source)
        else:
            scenario = scenario_in(source)
            own = {name: copy.copy(getattr(source, name)) for name in RULES}
            own["record_steps"] = getattr(source, "record_steps", False)  # flatland-rl's environment does not keep it.
            settings = own | settings
            obs_builder_object = obs_builder_object or builder_like(source.obs_builder)
            if obs_builder_object is None and type(source.obs_builder).__name__ != DummyObservationBuilder.__name__:
                lost = type(source.obs_builder).__name__
                warnings.warn(f"{lost} is not taken over. Give a new one as obs_builder_object.", stacklevel=2)
        env = cls(scenario.grid.shape[1], len(scenario.grid), obs_builder_object=obs_builder_object, **settings)
        given = env.malfunction_generator
        env.load_scenario(scenario)
        if settings.keys() & {"malfunction_generator", "malfunction_generator_and_process_data"}:
            env.malfunction_generator, env._script = given, None
        if env.record_steps:
            env.cur_episode = copy.deepcopy(getattr(source, "cur_episode", []))
        if settings.get("random_seed") is not None:
            env._seed(settings["random_seed"])
            env.malfunction_generator = ParamMalfunctionGen(env.malfunction_process_data)
        if breakdowns is not None:
            env._script = _script(breakdowns, len(env.agents))
        return env

    def load_scenario(self, scenario: Scenario) -> None:
        """Continue from a scenario's state. Later resets use its map, trains and timetable."""
        if scenario.effects:
            warnings.warn(f"These effects generators are left out: {', '.join(scenario.effects)}", stacklevel=3)
        unknown = [
            str(handle)
            for handle, agent in enumerate(scenario.agents)
            if agent.stops and agent.is_on_map and agent.status and not agent.status.stops
        ]
        if unknown:
            warnings.warn(
                f"What is loaded does not say which stops its trains have made. Those of agents {some(unknown)} "
                "count as missed, if they lie behind them.",
                stacklevel=3,
            )
        self.rail_generator = generators.rail_from_file(scenario)
        self.line_generator = generators.line_from_file(scenario)
        self.timetable_generator = generators.timetable_from_file(scenario)
        self.malfunction_generator, self._script = (
            ParamMalfunctionGen.resuming(scenario.malfunction_stream),
            scenario.script,
        )
        if scenario.malfunction_stream.state:
            self.np_random: RandomState = generator_in(scenario.malfunction_stream.state)
        self.number_of_agents, self._limit = len(scenario.agents), scenario.limit
        self._generate_rail()
        episode = self._begin(scenario.agents, scenario.step)
        is_over = len(episode.arrivals) == len(self.agents) or scenario.step == scenario.limit
        self._note_dones(episode.arrivals, bool(scenario.step) and is_over)
        attach(self.obs_builder, self)

    def scenario(self) -> Scenario:
        """Return a snapshot of the present episode."""
        episode, stream = self._current_episode(), self.malfunction_generator.snapshot(self.np_random)
        scenario = scenario_of(
            episode.rail_arrays, episode.step, self._limit, stream, episode.malfunctions, episode.old_places
        )
        return replace(scenario, script=self._script)

    def clone_from(self, env: Any, obs_builder: Any = None) -> None:
        """Copy another environment's state into this one. As in Flatland, this one keeps its own rules."""
        self.obs_builder = obs_builder or DummyObservationBuilder()
        self.load_scenario(scenario_in(env))
        if differing := differing_rules(self, env):
            warnings.warn(
                f"The clone keeps its own {listed(differing)}. RailEnv.load(env) takes over the rules too.",
                stacklevel=2,
            )

    def _seed(self, seed: int | None) -> None:
        """Seed the generator as Flatland does, so that a file reset with a seed has the same breakdowns in both."""
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise EmurailError(f"a seed is a whole number from 0 up, not {seed!r}")
        self.random_seed = secrets.randbits(64) if seed is None else int(seed) % 2**64
        self.np_random = flatland_random_state(self.random_seed)

    def reset(
        self, regenerate_rail: bool = True, regenerate_schedule: bool = True, *, random_seed: int | None = None
    ) -> tuple[dict[int, Any], Info]:
        """Start a new episode. Return the observations by handle, and the info dict.

        With `regenerate_rail=False` the map is kept. With `regenerate_schedule=False` too, so are the trains and their
        timetable.
        """
        if random_seed is not None:
            self._seed(random_seed)
        if regenerate_rail or self.rail is None:
            self._generate_rail()
        if regenerate_rail or regenerate_schedule or self.episode is None:
            self._generate_agents()
        else:  # As in Flatland, each train starts with the speed that it last had.
            self._begin([replace(each.plan, speed=each.speed_counter.speed, status=None) for each in self.agents])
        self.num_resets += 1
        attach(self.obs_builder, self)
        return self._get_observations(), self.get_info_dict()

    def _generate_rail(self) -> None:
        generate = self.rail_generator if callable(self.rail_generator) else self.rail_generator.generate
        rail, more = generate(self.width, self.height, self.number_of_agents, self.num_resets, self.np_random)
        self.height, self.width = rail.grid.shape
        self.rail, self._hints = RailGridTransitionMap(self.width, self.height), (more or {}).get("agents_hints")
        self.rail.grid = rail.grid.copy()
        self.rail.grid.flags.writeable = False
        self.rail.lay((more or {}).get("level_free_positions", ()))

    def _generate_agents(self) -> None:
        line = self.line_generator(self.rail, self.number_of_agents, self._hints, self.num_resets, self.np_random)
        plans = []
        for handle in range(len(line.agent_waypoints)):
            groups = [[Waypoint(each.position, each.direction) for each in one] for one in line.agent_waypoints[handle]]
            speed = exact_speed(1 if line.agent_speeds is None else line.agent_speeds[handle])
            plans.append(Agent(groups, speed, speed))
        self._begin(plans)
        times = self.timetable_generator(self.agents, self.distance_map, self._hints, self.np_random)
        self._max_episode_steps = times.max_episode_steps
        for agent in self.agents:
            agent.retime(times.earliest_departures[agent.handle], times.latest_arrivals[agent.handle])

    def _begin(self, plans: Sequence[Agent], step: int = 0) -> Episode:
        assert self.rail
        track = self.rail.track
        services = [service_of(track, handle, plan) for handle, plan in enumerate(plans)]
        self._rules = self._given_rules()
        arrays = RailArrays(self._given_settings(), track, services, *measure_goals(track, services))
        arrays.legs = without_repeated_calls(arrays.legs)
        for handle, plan in enumerate(plans):
            restore_train(arrays, handle, plan, step)
        counts = [plan.status.malfunctions if plan.status else 0 for plan in plans]
        self.episode = episode = Episode(arrays, step, self._limit, counts)
        for handle, plan in enumerate(plans):
            if plan.status and plan.status.previous:
                for place in places_of(track, [Waypoint(*plan.status.previous)]):
                    episode.old_places[handle] = place
        self.agents = [EnvAgent(episode, handle, plan, self.lingering) for handle, plan in enumerate(plans)]
        self.distance_map, self._handles = DistanceMap(episode, self.rail), list(range(len(plans)))
        self.dones, self.cur_episode = dict.fromkeys([*self._handles, "__all__"], False), []
        return episode

    def _given_rules(self) -> tuple[object, ...]:
        """Return the rules that a script may change between steps, so that `step` can detect a change."""
        return self.acceleration_delta, self.braking_delta, self.rewards, *vars(self.rewards).values()

    def _given_settings(self) -> RailSettings:
        acceleration, braking = changes_of_speed(self)
        return RailSettings(acceleration=acceleration, braking=braking, factors=factors_of(self.rewards))

    def step(
        self, action_dict: Mapping[Any, Any]
    ) -> tuple[dict[int, Any], dict[int, float], dict[int | str, bool], Info]:
        """Apply an action for each handle, and advance one step. Return `(observations, rewards, dones, info)`.

        A train with no action gets `DO_NOTHING`. The first three results are dicts by handle, and `dones["__all__"]`
        says whether the episode has ended. `info` is as from `get_info_dict`.
        """
        episode, handles = self._current_episode(), self._handles
        if self.dones["__all__"]:
            raise EmurailError("the episode has ended, so there is no further step. Call reset.")
        if not hasattr(action_dict, "get") or len(self.agents) != len(handles):
            raise EmurailError("step takes a dict of actions by handle, and env.agents must stay as reset left it")
        codes = bytearray(map(CODES.__getitem__, map(action_dict.get, handles)))
        if self._rules != self._given_rules():
            episode.adopt(self._given_settings())
            self._rules = self._given_rules()
        breakdowns: Sequence[tuple[int, int]]
        if self._script is None:
            breakdowns = self.malfunction_generator.draw(len(handles), self.np_random)
        else:
            breakdowns = self._script.get(episode.step + 1, [])
        for handle, duration in breakdowns:
            episode.break_down(handle, duration)

        arrived = len(episode.arrivals)
        self.rewards_dict, ended = episode.advance(codes)
        self._note_dones(episode.arrivals[arrived:], ended)
        if self.record_steps:
            self.cur_episode.append(list(map(_record, self.agents)))
        return self._get_observations(), self.rewards_dict, self.dones, episode.info()

    def _note_dones(self, arrivals: list[int], ended: bool) -> None:
        for key in self.dones if ended else arrivals:
            self.dones[key] = True

    def _current_episode(self) -> Episode:
        if self.episode is None:
            raise EmurailError("call reset first")
        return self.episode

    def _get_observations(self) -> dict[int, Any]:
        observations: dict[int, Any] = self.obs_builder.get_many(self._handles.copy())
        self.obs_dict = observations
        return observations

    def get_info_dict(self) -> Info:
        """Return "action_required", "malfunction", "speed" and "state", each as a dict by handle."""
        return self._current_episode().info()

    def get_num_agents(self) -> int:
        return len(self.agents)

    def get_agent_handles(self) -> list[int]:
        return list(range(len(self.agents)))

    @staticmethod
    def action_required(agent_state: TrainState, is_cell_entry: bool) -> bool:
        """Return whether a train's action matters now: it is ready to depart, or has just entered a cell."""
        return agent_state == TrainState.READY_TO_DEPART or (agent_state.is_on_map_state() and is_cell_entry)

    @property
    def lingering(self) -> bool:
        """Whether trains still report a position after they have arrived."""
        return not self.remove_agents_at_target

    @property
    def malfunction_process_data(self) -> tuple[float, int, int]:
        return self.malfunction_generator.get_process_data()

    @property
    def agent_positions(self) -> Integers:
        """An array `[row, column]` with the handle of the train in each cell, or -1."""
        handles = np.full((self.height, self.width), -1)
        for agent in self.agents:
            if position := agent.position:
                handles[position] = agent.handle
        return handles

    @property
    def _elapsed_steps(self) -> int:
        return self.episode.step if self.episode else 0

    @property
    def _max_episode_steps(self) -> int | None:
        return self._limit

    @_max_episode_steps.setter
    def _max_episode_steps(self, limit: int | None) -> None:
        self._limit = limit
        if self.episode:
            self.episode.limit = limit


def scenario_in(env: Any) -> Scenario:
    """Return a snapshot of a live environment, Flatland's or emurail's."""
    return env.scenario() if isinstance(env, RailEnv) else live_scenario(env)


def differing_rules(one: Any, other: Any) -> list[str]:
    """Return the names of the arguments in `RULES` on which two environments differ."""

    def rules(env: Any) -> tuple[object, ...]:
        rewards = factors_of(env.rewards) if has_default_rules(env.rewards) else type(env.rewards)
        return *changes_of_speed(env), rewards, bool(env.remove_agents_at_target)

    return [name for name, mine, theirs in zip(RULES, rules(one), rules(other), strict=True) if mine != theirs]


def changes_of_speed(env: Any) -> tuple[Fraction, Fraction]:
    """Return an environment's acceleration and braking, each from 0 to 1."""
    up, down = (Fraction(str(delta)).limit_denominator(10**9) for delta in (env.acceleration_delta, env.braking_delta))
    if up < 0 or down > 0:
        raise EmurailError(f"acceleration_delta is 0 or more and braking_delta 0 or less, not {up} and {down}")
    return min(up, Fraction(1)), min(-down, Fraction(1))


def _stream(given: Any) -> ParamMalfunctionGen:
    """Return the malfunction generator to use for an argument.

    A generator from flatland-rl itself is replaced by emurail's, with the same parameters.
    """
    is_flatlands = type(given).__module__ == "flatland.envs.malfunction_generators"
    if given is None or is_flatlands:
        return ParamMalfunctionGen(given.get_process_data()) if given else NoMalfunctionGen()
    if not isinstance(given, ParamMalfunctionGen) or hasattr(given, "generate"):
        raise EmurailError(
            f"the malfunction generator is a ParamMalfunctionGen, not {given!r:.80}. "
            "To break a train by a rule of your own, set its malfunction_down_counter."
        )
    return given


def _script(breakdowns: Iterable[tuple[int, int, int]], trains: int) -> Script:
    script: dict[int, list[tuple[int, int]]] = {}
    for breakdown in breakdowns:
        step, handle, duration = map(operator.index, breakdown)
        if step < 1 or not 0 <= handle < trains or not 0 < duration < 10**9:
            raise EmurailError(f"{breakdown} is no (step from 1, handle below {trains}, duration from 1)")
        script.setdefault(step, []).append((handle, duration))
    return script


def _record(agent: EnvAgent) -> list[int | None]:
    (row, column), heading = agent.current_configuration or ((None, None), None)
    return [row, column, heading, agent.malfunction_handler.malfunction_down_counter, agent.state.value, 0]
