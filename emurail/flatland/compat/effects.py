"""Flatland's effects generators, which change an environment at the start of an episode and around each step."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from emurail.flatland.compat.agents import EnvAgent
from emurail.flatland.compat.malfunctions import ParamMalfunctionGen, usable_generator
from emurail.flatland.io.scenario import Cell
from emurail.laws.rail.kernel.records import TrainState

E = TypeVar("E")
Hook = Callable[..., Any] | None
MalfunctionCondition = Callable[[EnvAgent, int], bool]  # Takes an agent and the number of the step.


class EffectsGenerator:
    """The base class of effects generators. Override its three methods, or give functions for them."""

    _hooks: Sequence[Hook] = (None, None, None)

    def __class_getitem__(cls, types: object) -> type:
        return cls

    def __init__(
        self, on_episode_start: Hook = None, on_episode_step_start: Hook = None, on_episode_step_end: Hook = None
    ) -> None:
        self._hooks = on_episode_start, on_episode_step_start, on_episode_step_end

    def on_episode_start(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        return self._hooks[0](env, *args, **kwargs) if self._hooks[0] else env

    def on_episode_step_start(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        return self._hooks[1](env, *args, **kwargs) if self._hooks[1] else env

    def on_episode_step_end(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        """Called after a step, with its `action_dict` by name."""
        return self._hooks[2](env, *args, **kwargs) if self._hooks[2] else env


class MultiEffectsGeneratorWrapped(EffectsGenerator):
    """Several effects generators, which are called in order. Also named `make_multi_effects_generator`."""

    def __init__(self, *effects_generators: Any) -> None:
        self.effects_generators = tuple(each for given in effects_generators for each in single_effects(given))

    def on_episode_start(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        for each in self.effects_generators:
            each.on_episode_start(env, *args, **kwargs)
        return env

    def on_episode_step_start(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        for each in self.effects_generators:
            each.on_episode_step_start(env, *args, **kwargs)
        return env

    def on_episode_step_end(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        for each in self.effects_generators:
            each.on_episode_step_end(env, *args, **kwargs)
        return env


make_multi_effects_generator = MultiEffectsGeneratorWrapped


def single_effects(effects_generator: Any) -> Sequence[Any]:
    """Return the generators that one consists of, or else that one alone."""
    return getattr(effects_generator, "effects_generators", [effects_generator])


def find_all_effects_generators(effects_generator: Any, cls: type[E]) -> list[E]:
    return [each for each in single_effects(effects_generator) if isinstance(each, cls)]


def find_effects_generator(effects_generator: Any, cls: type[E]) -> E | None:
    return next(iter(find_all_effects_generators(effects_generator, cls)), None)


class MalfunctionEffectsGenerator(EffectsGenerator):
    """Breaks trains down as a malfunction generator says. Without one, it uses the environment's own."""

    def __init__(self, malfunction_generator: Any = None) -> None:
        self.malfunction_generator = malfunction_generator and usable_generator(malfunction_generator)

    def on_episode_step_start(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        env.break_trains(self.malfunction_generator)
        return env


class ConditionalMalfunctionEffectsGenerator(EffectsGenerator):
    """Breaks down trains that meet a `condition` at random, from the step `earliest_malfunction` on."""

    def __init__(
        self,
        malfunction_rate: float = 0,
        min_duration: int = 0,
        max_duration: int = 0,
        earliest_malfunction: int | None = None,
        max_num_malfunctions: int | None = None,
        condition: MalfunctionCondition | None = None,
    ) -> None:
        self.generator = ParamMalfunctionGen((float(malfunction_rate), int(min_duration), int(max_duration)))
        self.earliest, self._condition = int(earliest_malfunction or 0), condition
        self._left = float("inf") if max_num_malfunctions is None else int(max_num_malfunctions)

    def on_episode_step_start(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        for agent in env.agents if env._elapsed_steps >= self.earliest else ():
            if self._left > 0 and (self._condition is None or self._condition(agent, env._elapsed_steps)):
                handler = agent.malfunction_handler
                before = handler.num_malfunctions
                handler.generate_malfunction(self.generator, env.np_random)
                self._left -= handler.num_malfunctions - before
        return env


def _stands_at_waypoint(agent: EnvAgent, elapsed_steps: int) -> bool:
    return agent.state == TrainState.STOPPED and any(agent.current_configuration in each for each in agent.waypoints)


class IntermediateStopMalfunctionEffectsGenerator(ConditionalMalfunctionEffectsGenerator):
    """Delays trains at random while they stand at their start or at one of their stops."""

    def __init__(
        self, malfunction_rate: float = 0, min_duration: int = 0, max_duration: int = 0, earliest_malfunction: int = 0
    ) -> None:
        super().__init__(malfunction_rate, min_duration, max_duration, earliest_malfunction, None, _stands_at_waypoint)


def on_map_state_condition(env_agent: EnvAgent, elapsed_steps: int) -> bool:
    return env_agent.state.is_on_map_state()


def make_multi_malfunction_condition(conditions: Sequence[MalfunctionCondition]) -> MalfunctionCondition:
    """Return the condition that any of these holds."""
    return lambda agent, step: any(condition(agent, step) for condition in conditions)


def condition_stopped_cells_and_range(
    start_step_incl: int, end_step_excl: int, cells: Collection[Cell]
) -> MalfunctionCondition:
    """Return the condition that a train stands in one of some cells, within a range of steps."""
    steps = range(start_step_incl, end_step_excl)
    return lambda agent, step: step in steps and agent.state == TrainState.STOPPED and agent.position in cells


def condition_stopped_intermediate_and_range(start_step_incl: int, end_step_excl: int) -> MalfunctionCondition:
    """Return the condition that a train stands at one of its stops, within a range of steps."""

    def holds(agent: EnvAgent, step: int) -> bool:
        stops = {waypoint.position for group in agent.waypoints[1:-1] for waypoint in group}
        return condition_stopped_cells_and_range(start_step_incl, end_step_excl, stops)(agent, step)

    return holds
