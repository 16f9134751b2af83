"""Flatland's `RailEnv`, over emurail's rail laws."""

import copy
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.compat import generators
from emurail.flatland.compat.actions import CODES
from emurail.flatland.compat.agents import EnvAgent
from emurail.flatland.compat.effects import (
    IntermediateStopMalfunctionEffectsGenerator,
    MalfunctionEffectsGenerator,
    find_effects_generator,
    make_multi_effects_generator,
    single_effects,
)
from emurail.flatland.compat.episode import Episode
from emurail.flatland.compat.malfunctions import (
    OwnMalfunctionGen,
    ParamMalfunctionGen,
    generator_in,
    script_of,
    usable_generator,
)
from emurail.flatland.compat.observations import DummyObservationBuilder, GlobalObsForRailEnv, attach, builder_like
from emurail.flatland.compat.paths import DistanceMap
from emurail.flatland.compat.rewards import (
    FACTOR_NAMES,
    AgentTransitionData,
    DefaultRewards,
    factors_of,
    has_default_rules,
)
from emurail.flatland.compat.transition_maps import RailGridTransitionMap, own_rail
from emurail.flatland.compat.utils import np_random
from emurail.flatland.io.conversion import places_of, restore_train, scenario_of, service_of
from emurail.flatland.io.reader import live_scenario, scenario_from
from emurail.flatland.io.scenario import (
    DEPARTURE_DELAYS,
    Agent,
    MalfunctionParameters,
    MalfunctionStream,
    Scenario,
    Script,
    Waypoint,
    exact_speed,
    short_fraction,
)
from emurail.laws.arrays import Integers
from emurail.laws.rail.kernel.records import TrainState
from emurail.laws.rail.model.arrays import RailArrays, measure_goals, without_repeated_calls
from emurail.laws.rail.model.timetable import DepartureDelays, RailSettings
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
    down. Between steps, a script may assign to agents' attributes, change the list `agents`, and edit `rail`.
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
        effects_generator: Any = None,
    ) -> None:
        self.effects_generator: Any = MalfunctionEffectsGenerator()
        if effects_generator is not None:
            self.effects_generator = make_multi_effects_generator(effects_generator, self.effects_generator)
        self.width, self.height, self.number_of_agents = width, height, number_of_agents
        self.rail_generator = rail_generator or generators.sparse_rail_generator()
        self.line_generator = line_generator or generators.sparse_line_generator()
        self.timetable_generator = timetable_generator
        builder = GlobalObsForRailEnv() if obs_builder_object is GLOBAL else obs_builder_object
        self.obs_builder: Any = builder or DummyObservationBuilder()
        self.malfunction_generator = (malfunction_generator_and_process_data or [malfunction_generator])[0]
        self.remove_agents_at_target, self.record_steps = remove_agents_at_target, record_steps
        self.acceleration_delta, self.braking_delta = acceleration_delta, braking_delta
        self.rewards = rewards or DefaultRewards()
        self._given_settings()  # Raise now if the settings are invalid.
        self.seed_history: list[int] = []
        self._seed(random_seed)
        self._is_stepping = False  # As in Flatland, a step is counted as soon as it begins.
        self._positions: tuple[Episode | None, int, Integers] = None, 0, np.zeros(0, int)  # With their version.
        self.stations_links: Any = None
        self._bound: list[EnvAgent] = []  # What `agents` was when the arrays were built.
        self._scheduled_breakdowns: Script | None = None  # Breakdowns in place of random ones.
        self._hints: Any = None
        self._limit: int | None = None
        self.episode: Episode | None = None
        self.rail: RailGridTransitionMap | None = None
        self.agents: list[EnvAgent] = []
        self.dones: dict[int | str, bool] = {}
        self.action_space, self.num_resets = [5], 0
        self.obs_dict: dict[int, Any] = {}
        self.rewards_dict: dict[int, Any] = {}
        self.distance_map = DistanceMap([], 0, 0)
        self.cur_episode: list[list[list[int | None]]] = []
        self.dev_obs_dict: dict[int, Any] = {}  # Builders leave notes here for the renderer.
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
        effects = None
        if isinstance(source, str | os.PathLike | Scenario):
            scenario = scenario_from(source)
        else:
            scenario = scenario_in(source)
            if isinstance(source, RailEnv) and "effects_generator" not in settings:
                effects, scenario = copy.deepcopy(source.effects_generator), replace(scenario, effects=())
            own = {name: copy.deepcopy(getattr(source, name), {id(source): source}) for name in RULES}
            own["record_steps"] = getattr(source, "record_steps", False)  # flatland-rl's environment does not keep it.
            settings = own | settings
            obs_builder_object = obs_builder_object or builder_like(source.obs_builder)
            if obs_builder_object is None and type(source.obs_builder).__name__ != DummyObservationBuilder.__name__:
                lost = type(source.obs_builder).__name__
                warnings.warn(f"{lost} is not taken over. Give a new one as obs_builder_object.", stacklevel=2)
        env = cls(scenario.grid.shape[1], len(scenario.grid), obs_builder_object=obs_builder_object, **settings)
        given = env.malfunction_generator
        env.load_scenario(scenario)
        if effects:
            env.effects_generator, env.malfunction_generator = effects, copy.deepcopy(source.malfunction_generator)
        if settings.keys() & {"malfunction_generator", "malfunction_generator_and_process_data"}:
            env.malfunction_generator, env._scheduled_breakdowns = given, None
        if env.record_steps:
            env.cur_episode = copy.deepcopy(getattr(source, "cur_episode", []))
        if settings.get("random_seed") is not None:
            env._seed(settings["random_seed"])
            env.malfunction_generator = ParamMalfunctionGen(env.malfunction_process_data)
        if breakdowns is not None:
            env._scheduled_breakdowns = _checked_breakdowns(breakdowns, len(env.agents))
        return env

    def load_scenario(self, scenario: Scenario) -> None:
        """Continue from a scenario's state. Later resets use its map, trains and timetable."""
        if lost := [name for name in scenario.effects if name != DEPARTURE_DELAYS]:
            warnings.warn(f"These effects generators are left out: {', '.join(lost)}", stacklevel=3)
        delays, delayer = scenario.departure_delays, IntermediateStopMalfunctionEffectsGenerator
        if delays.rate and not find_effects_generator(self.effects_generator, delayer):
            added = delayer(float(delays.rate), delays.shortest - 1, delays.longest - 1, delays.first)
            self.effects_generator = make_multi_effects_generator(added, self.effects_generator)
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
        self.malfunction_generator, self._scheduled_breakdowns = (
            ParamMalfunctionGen.resuming(scenario.malfunction_stream),
            scenario.script,
        )
        if scenario.malfunction_stream.state:
            self.np_random = generator_in(scenario.malfunction_stream.state)
        self.number_of_agents, self._limit = len(scenario.agents), scenario.limit
        self._generate_rail()
        episode = self._begin(scenario.agents, scenario.step, None)
        self._reset_dones()
        is_over = len(episode.arrivals) == len(self.agents) or scenario.step == scenario.limit
        self._note_dones(episode.arrivals, bool(scenario.step) and is_over)
        attach(self.obs_builder, self)

    def scenario(self) -> Scenario:
        """Return a snapshot of the present episode."""
        episode, stream = self.apply_edits(), MalfunctionStream(MalfunctionParameters())
        effects, delays = list[str](), DepartureDelays()
        for each in single_effects(self.effects_generator):
            if isinstance(each, MalfunctionEffectsGenerator) and not stream.state:
                generator = each.malfunction_generator or self._generator
                stream = generator.snapshot(self.np_random)
                if isinstance(generator, OwnMalfunctionGen):
                    effects.append(getattr(generator.own, "__name__", type(generator.own).__name__))
            else:
                effects.append(type(each).__name__)
            if isinstance(each, IntermediateStopMalfunctionEffectsGenerator):
                rate, least, most = each.generator.MFP
                delays = DepartureDelays(short_fraction(rate), least + 1, most + 1, each.earliest)
        stream = replace(stream, state=tuple(self.np_random.get_state()))
        scenario = scenario_of(
            episode.rail_arrays, episode.step, self._limit, stream, episode.malfunctions, episode.old_places
        )
        return replace(scenario, script=self._scheduled_breakdowns, effects=effects, departure_delays=delays)

    def clone_from(self, env: Any, obs_builder: Any = None) -> None:
        """Copy another environment's state into this one. As in Flatland, this one keeps its own rules."""
        self.obs_builder = obs_builder or DummyObservationBuilder()
        self.load_scenario(scenario_in(env))
        if differing := differing_rules(self, env):
            warnings.warn(
                f"The clone keeps its own {listed(differing)}. RailEnv.load(env) takes over the rules too.",
                stacklevel=2,
            )

    def _seed(self, seed: int | None) -> list[int]:
        """Seed the generator as Flatland does, so that a seed gives the same railway and breakdowns in both."""
        self.np_random, self.random_seed = np_random(seed)
        if self.seed_history[-1:] != [self.random_seed]:
            self.seed_history.append(self.random_seed)
        return [self.random_seed]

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
            self._begin([each.as_plan(is_fresh=True) for each in self._own_agents()], 0, self.episode)
        self._reset_dones()
        self.num_resets += 1
        self.effects_generator.on_episode_start(self)
        attach(self.obs_builder, self)
        return self._get_observations(), self.get_info_dict()

    def _reset_dones(self) -> None:
        self.dones, self.cur_episode = dict.fromkeys([*self._handles, "__all__"], False), []

    def reset_agents(self) -> None:
        """Take all trains off the map, as they were before they departed. The step count stays."""
        for agent in self.agents:
            agent.reset()

    def add_agent(self, agent: EnvAgent) -> int:
        """Add a train, and return its handle."""
        self.agents.append(agent)
        agent.handle = len(self.agents) - 1
        return len(self.agents) - 1

    def _generate_rail(self) -> None:
        generate = self.rail_generator if callable(self.rail_generator) else self.rail_generator.generate
        rail, more = generate(self.width, self.height, self.number_of_agents, self.num_resets, self.np_random)
        self.height, self.width = rail.grid.shape
        self.rail, more = own_rail(rail), more or {}
        self.rail.level_free_positions = set(more.get("level_free_positions", ()))
        self._hints, self.stations_links = more.get("agents_hints"), more.get("stations_links")

    def _generate_agents(self) -> None:
        line = self.line_generator(self.rail, self.number_of_agents, self._hints, self.num_resets, self.np_random)
        plans, line_ends = [], []
        for handle in range(len(line.agent_waypoints)):
            groups = [[Waypoint(each.position, each.direction) for each in one] for one in line.agent_waypoints[handle]]
            speed = exact_speed(1 if line.agent_speeds is None else line.agent_speeds[handle])
            target = [Waypoint(each.position, None) for each in groups[-1][:1]]  # Any heading arrives, as in Flatland.
            plans.append(Agent([*groups[:-1], target], speed, speed))
            line_ends.append(groups[-1])
        self._begin(plans, 0, None)
        for agent, line_end in zip(self.agents, line_ends, strict=True):
            agent.note_line_end(line_end)
        times = self.timetable_generator(self.agents, self.distance_map, self._hints, self.np_random)
        self._max_episode_steps = times.max_episode_steps
        for agent in self.agents:
            agent.retime(times.earliest_departures[agent.handle], times.latest_arrivals[agent.handle])

    def _begin(self, plans: Sequence[Agent], step: int, episode: Episode | None) -> Episode:
        """Build the kernel's arrays for some trains. Given an episode, that and the agents stay the same objects."""
        self.rail = own_rail(self.rail)
        track, (self.height, self.width) = self.rail.current_track(), self.rail.grid.shape
        services = [service_of(track, handle, plan) for handle, plan in enumerate(plans)]
        self._rules = self._given_rules()
        arrays = RailArrays(self._given_settings(), track, services, *measure_goals(track, services))
        arrays.legs = without_repeated_calls(arrays.legs)
        for handle, plan in enumerate(plans):
            restore_train(arrays, handle, plan, step)
        counts = [plan.status.malfunctions if plan.status else 0 for plan in plans]
        if episode:
            episode.replace(arrays, step, counts)
        else:
            self.episode = episode = Episode(arrays, step, self._limit, counts)
            self.agents = [EnvAgent.unbound() for _ in plans]
        for handle, (agent, plan) in enumerate(zip(self.agents, plans, strict=True)):
            agent.bind(episode, handle, plan, self.lingering)
            if plan.status and plan.status.previous:
                for place in places_of(track, [Waypoint(*plan.status.previous)]):
                    episode.old_places[handle] = place
        self._bound, self._handles = self.agents.copy(), list(range(len(plans)))
        self.distance_map.reset(self.agents, self.rail)
        return episode

    def _own_agents(self) -> list[EnvAgent]:
        if not all(isinstance(each, EnvAgent) for each in self.agents) or len({*self.agents}) < len(self.agents):
            raise EmurailError("env.agents has to be a list of different EnvAgent objects of emurail.flatland")
        return self.agents

    def apply_edits(self) -> Episode:
        """Bring the kernel's arrays into line with whatever a script has changed in the agents or the rail."""
        episode = self._current_episode()
        track = self.rail.current_track() if isinstance(self.rail, RailGridTransitionMap) else None
        if episode.has_edits or track is not episode.rail_arrays.layout or self.agents != self._bound:
            plans = [each.as_plan() for each in self._own_agents()]
            scores = [
                each.episode.rail_arrays.trains["score"][each.index] if each.is_bound else 0 for each in self.agents
            ]
            self._begin(plans, episode.step, episode).rail_arrays.trains["score"] = scores
            is_over = self.dones["__all__"]
            self.dones.clear()
            self.dones.update({each.handle: is_over or each.state is TrainState.DONE for each in self.agents})
            self.dones["__all__"] = is_over
        return episode

    def _given_rules(self) -> tuple[object, ...]:
        """Return the rules that a script may change between steps, so that `step` can detect a change."""
        factors = [getattr(self.rewards, name, None) for name in FACTOR_NAMES]
        return self.acceleration_delta, self.braking_delta, self.rewards, factors

    def _given_settings(self) -> RailSettings:
        acceleration, braking = changes_of_speed(self)
        self._has_own_rewards = not has_default_rules(self.rewards)
        return RailSettings(acceleration=acceleration, braking=braking, factors=factors_of(self.rewards))

    def step(
        self, action_dict: Mapping[Any, Any]
    ) -> tuple[dict[int, Any], dict[int, Any], dict[int | str, bool], Info]:
        """Apply an action for each handle, and advance one step. Return `(observations, rewards, dones, info)`.

        A train with no action gets `DO_NOTHING`. The first three results are dicts by handle, and `dones["__all__"]`
        says whether the episode has ended. `info` is as from `get_info_dict`.
        """
        episode = self._current_episode()
        if self.dones["__all__"]:
            raise EmurailError("the episode has ended, so there is no further step. Call reset.")
        if not hasattr(action_dict, "get"):
            raise EmurailError(f"step takes a dict of actions by handle, not {action_dict!r:.80}")
        self._is_stepping = True
        try:
            self.effects_generator.on_episode_step_start(self)
        finally:
            self._is_stepping = False
        if type(self.effects_generator) is not MalfunctionEffectsGenerator:  # `break_trains` has applied the edits.
            self.apply_edits()
        if self._rules != self._given_rules():
            episode.adopt(self._given_settings())
            self._rules = self._given_rules()

        codes, arrived = bytearray(map(CODES.__getitem__, map(action_dict.get, self._handles))), len(episode.arrivals)
        self.rewards_dict, ended = episode.advance(codes)
        self._note_dones(episode.arrivals[arrived:], ended)
        if self._has_own_rewards:
            self.rewards_dict = {each.handle: self._own_reward(each, codes[each.handle], ended) for each in self.agents}
        if self.record_steps:
            self.cur_episode.append(list(map(_record, self.agents)))
        self.effects_generator.on_episode_step_end(self, action_dict=action_dict)
        return self._get_observations(), self.rewards_dict, self.dones, self.get_info_dict()

    def break_trains(self, generator: ParamMalfunctionGen | None = None) -> None:
        """Start the breakdowns of the coming step: those that `generator` draws, or else the environment's own."""
        episode = self.apply_edits()
        breakdowns: Sequence[tuple[int, int]]
        if generator or self._scheduled_breakdowns is None:
            breakdowns = (generator or self._generator).draw(len(self._handles), self.np_random)
        else:
            breakdowns = self._scheduled_breakdowns.get(episode.step + 1, [])
        for handle, duration in breakdowns:
            episode.break_down(handle, duration)
        if breakdowns:
            episode.refresh()

    def _own_reward(self, agent: EnvAgent, action: int, has_ended: bool) -> Any:
        rewards, step, data = self.rewards, self._elapsed_steps, AgentTransitionData.of(agent, action)
        earned = rewards.step_reward(
            agent=agent, agent_transition_data=data, distance_map=self.distance_map, elapsed_steps=step
        )
        total = rewards.cumulate(rewards.empty(), earned)
        if has_ended:
            return rewards.cumulate(total, rewards.end_of_episode_reward(agent, self.distance_map, step))
        return total

    def clear_rewards_dict(self) -> None:
        self.rewards_dict = {handle: self.rewards.empty() for handle in self.get_agent_handles()}

    def _note_dones(self, arrivals: list[int], ended: bool) -> None:
        for key in self.dones if ended else arrivals:
            self.dones[key] = True

    def _current_episode(self) -> Episode:
        if self.episode is None:
            raise EmurailError("call reset first")
        return self.episode

    def _get_observations(self) -> dict[int, Any]:
        observations: dict[int, Any] = self.obs_builder.get_many(list(range(len(self.agents))))
        self.obs_dict = observations
        return observations

    def get_info_dict(self) -> Info:
        """Return "action_required", "malfunction", "speed" and "state", each as a dict by handle."""
        episode = self._current_episode()
        return (self.apply_edits() if episode.has_edits else episode).info()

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
    def malfunction_generator(self) -> Any:
        return self._generator.own if isinstance(self._generator, OwnMalfunctionGen) else self._generator

    @malfunction_generator.setter
    def malfunction_generator(self, generator: Any) -> None:
        self._generator = usable_generator(generator)
        self.malfunction_process_data: Any = self._generator.get_process_data()

    @property
    def resource_map(self) -> SimpleNamespace:
        """An object with the `level_free_positions`."""
        return SimpleNamespace(level_free_positions=self.rail.level_free_positions if self.rail else set())

    @property
    def active_agents(self) -> list[int]:
        """All handles, as in Flatland 4.3."""
        return self.get_agent_handles()

    @property
    def agent_positions(self) -> Integers:
        """An array `[row, column]` with the handle of the train in each cell, or -1."""
        episode = self.episode
        if not episode or episode.has_edits or self._positions[:2] != (episode, episode.version):
            handles = np.full((self.height, self.width), -1)
            for agent in self.agents:
                if position := agent.position:
                    handles[position] = agent.handle
            self.agent_positions = handles
        return self._positions[2]

    @agent_positions.setter
    def agent_positions(self, positions: Integers) -> None:
        self._positions = self.episode, self.episode.version if self.episode else 0, positions

    @property
    def motion_check(self) -> NoReturn:
        raise AttributeError(
            "emurail's RailEnv has no motion_check. A Rewards subclass is told of refused moves, and the infos of "
            "emurail.parallel_env say which trains are deadlocked."
        )

    @property
    def _elapsed_steps(self) -> int:
        return self.episode.step + self._is_stepping if self.episode else 0

    @_elapsed_steps.setter
    def _elapsed_steps(self, step: int) -> None:
        if self.episode and step != self._elapsed_steps:
            self.episode.step, self.episode.has_edits = operator.index(step) - self._is_stepping, True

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


def _checked_breakdowns(breakdowns: Iterable[tuple[int, int, int]], trains: int) -> Script:
    checked = []
    for breakdown in breakdowns:
        step, handle, duration = map(operator.index, breakdown)
        if step < 1 or not 0 <= handle < trains or not 0 < duration < 10**9:
            raise EmurailError(f"{breakdown} is no (step from 1, handle below {trains}, duration from 1)")
        checked.append((step, handle, duration))
    return script_of(checked)


def _record(agent: EnvAgent) -> list[int | None]:
    (row, column), heading = agent.current_configuration or ((None, None), None)
    return [row, column, heading, agent.malfunction_handler.malfunction_down_counter, agent.state.value, 0]
