"""Flatland's rewards: the base class for a script's own, and the built-in ones over the kernel's."""

from collections import defaultdict
from dataclasses import dataclass, fields
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np

from emurail.flatland.compat.actions import RailEnvActions
from emurail.flatland.compat.agents import EnvAgent
from emurail.laws.rail.kernel.records import NOWHERE, TrainEvent, TrainState
from emurail.laws.rail.kernel.rewards import arrival_reward, closing_reward, normalized_reward
from emurail.laws.rail.model.timetable import DEFAULT_FACTORS, ECML_2026_FACTORS

_USUAL = {name: float(factor) for name, factor in DEFAULT_FACTORS.items()}
RULE_METHODS = ("step_reward", "end_of_episode_reward", "cumulate", "empty")


@dataclass
class StateTransitionSignals:
    """What decided a train's state in the last step."""

    in_malfunction: bool = False
    earliest_departure_reached: bool = False
    stop_action_given: bool = False
    movement_action_given: bool = False
    target_reached: bool = False
    movement_allowed: bool = False
    new_speed_zero: bool = False


@dataclass
class AgentTransitionData:
    """What a train tried to do in the last step. `speed` and `current_resource`, its cell, are from before it."""

    speed: Any
    new_configuration: Any
    new_speed: Any
    current_resource: Any
    state_transition_signal: Any

    @classmethod
    def of(cls, agent: EnvAgent, action: int) -> "AgentTransitionData":
        episode, train = agent.episode, agent.episode.rail_arrays.trains[agent.index]
        (state, speed), old = episode.before_last_step(agent.index), agent.old_configuration
        is_refused = bool(train["claim"] != NOWHERE and not train["granted"])
        new_speed = (
            Fraction(int(train["wanted_speed"]), int(train["unit"])) if is_refused else agent.speed_counter.speed
        )
        stays_in_cell = state.is_on_map_state() and not is_refused and train["event"] != TrainEvent.NO_WAY
        signals = StateTransitionSignals(
            in_malfunction=agent.state.is_malfunction_state(),
            earliest_departure_reached=episode.step >= agent.earliest_departure,
            stop_action_given=action == RailEnvActions.STOP_MOVING,
            movement_action_given=RailEnvActions.is_moving_action(action),
            target_reached=agent.arrival_time == episode.step,
            movement_allowed=bool(train["granted"] or stays_in_cell),
            new_speed_zero=not new_speed,
        )
        wanted = agent.current_configuration or (agent.target_configuration if old else None)
        if is_refused:
            wanted = episode.configurations[int(train["next_place" if old else "start"])]
        return cls(speed, wanted, new_speed, old and old[0], signals)


class Rewards:
    """The base class of rewards, which may be numbers or anything else. Override all but `normalize`.

    After each step the environment calls `step_reward` for every agent, and after the last `end_of_episode_reward` too.
    """

    def __class_getitem__(cls, types: object) -> type:
        return cls

    def step_reward(self, agent: EnvAgent, agent_transition_data: Any, distance_map: Any, elapsed_steps: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no step_reward method")

    def end_of_episode_reward(self, agent: EnvAgent, distance_map: Any, elapsed_steps: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no end_of_episode_reward method")

    def cumulate(self, *rewards: Any) -> Any:
        """Add rewards up."""
        raise NotImplementedError(f"{type(self).__name__} has no cumulate method")

    def empty(self) -> Any:
        """Return the reward that adds nothing."""
        raise NotImplementedError(f"{type(self).__name__} has no empty method")

    def normalize(self, *rewards: Any, num_agents: int, max_episode_steps: int) -> float | None:
        """Return an episode's score, or None if these rewards define none."""
        return None


@dataclass(eq=False)
class _Penalties(Rewards):
    """The factors of the default rewards, and the kernel's rules for them."""

    cancellation_factor: float = _USUAL["cancellation"]
    cancellation_time_buffer: float = _USUAL["cancellation_buffer"]
    target_not_reached_minimum_penalty: float = _USUAL["not_reached"]
    intermediate_not_served_penalty: float = _USUAL["stop_missed"]
    intermediate_late_arrival_penalty_factor: float = _USUAL["stop_late"]
    intermediate_early_departure_penalty_factor: float = _USUAL["stop_early"]
    collision_factor: float = _USUAL["collision"]

    def _for_journey(self, agent: EnvAgent, step: int, **other_factors: float) -> float:
        """Return the penalties for a journey that ends now, by arrival or with the episode."""
        arrays = agent.episode.rail_arrays
        rules, train = arrays.rules.copy(), arrays.trains[agent.index]
        for name, factor in (known_factors(self) | other_factors).items():
            rules[name] = float(factor)
        if agent.state is TrainState.DONE:
            return arrival_reward(train, arrays.legs, arrays.calls, rules[0], step)
        return closing_reward(train, arrays.legs, arrays.calls, arrays.distances, rules[0], step)

    def _for_collision(self, agent: EnvAgent) -> float:
        episode = agent.episode
        is_stopped_short = episode.rail_arrays.trains[agent.index]["event"] in (TrainEvent.BLOCKED, TrainEvent.NO_WAY)
        return -self.collision_factor * float(episode.before_last_step(agent.index)[1]) if is_stopped_short else 0.0


FACTOR_NAMES = tuple(field.name for field in fields(_Penalties))


class DefaultRewards(_Penalties):
    """Flatland's default rewards: penalties for lateness, cancellation, missed stops and collisions.

    Its arguments are the factors. A subclass that changes only those runs as fast as this class does.
    """

    def step_reward(self, agent: EnvAgent, agent_transition_data: Any, distance_map: Any, elapsed_steps: int) -> Any:
        arrives = agent.arrival_time == elapsed_steps
        return self._for_journey(agent, elapsed_steps) if arrives else self._for_collision(agent)

    def end_of_episode_reward(self, agent: EnvAgent, distance_map: Any, elapsed_steps: int) -> Any:
        return 0.0 if agent.state is TrainState.DONE else self._for_journey(agent, elapsed_steps)

    def empty(self) -> Any:
        return 0

    def cumulate(self, *rewards: Any) -> Any:
        return sum(rewards)

    def normalize(self, *rewards: Any, num_agents: int, max_episode_steps: int) -> float | None:
        """Return Flatland's normalised score for an episode, in which 1 means no penalties.

        `rewards` are each agent's total, or all the agents' rewards for one step after another.
        """
        return _normalized(rewards, num_agents, max_episode_steps)


def _normalized(rewards: Any, agents: int, limit: int) -> float:
    totals = np.reshape(rewards, (-1, agents)).sum(axis=0, dtype=float)
    gains = float(totals.clip(0).sum())  # A subclass may give them, though the kernel never does.
    return normalized_reward(totals, limit) + gains / (limit * agents)


class ECML2026Rewards(DefaultRewards):
    """The default rewards with the factors of the ECML 2026 competition."""

    def __init__(self) -> None:
        super().__init__(*map(float, ECML_2026_FACTORS.values()))


class DelayRewards(DefaultRewards):
    """The default rewards with all factors 0, which leaves only the delay at the target."""

    def __init__(self) -> None:
        super().__init__(*[0.0] * len(DEFAULT_FACTORS))


class DefaultPenalties(Enum):
    """The terms of the default rewards. Their values are the keys in a reward of `BaseDefaultRewards`."""

    COLLISION = "COLLISION"
    TARGET_LATE_ARRIVAL = "TARGET_LATE_ARRIVAL"
    CANCELLATION = "CANCELLATION"
    TARGET_NOT_REACHED = "TARGET_NOT_REACHED"
    TARGET_NOT_REACHED_MINIMUM_PENALTY = "TARGET_NOT_REACHED_MINIMUM_PENALTY"
    INTERMEDIATE_NOT_SERVED = "INTERMEDIATE_NOT_SERVED"
    INTERMEDIATE_LATE_ARRIVAL = "INTERMEDIATE_LATE_ARRIVAL"
    INTERMEDIATE_EARLY_DEPARTURE = "INTERMEDIATE_EARLY_DEPARTURE"


STOP_TERMS = {
    "stop_missed": DefaultPenalties.INTERMEDIATE_NOT_SERVED,
    "stop_late": DefaultPenalties.INTERMEDIATE_LATE_ARRIVAL,
    "stop_early": DefaultPenalties.INTERMEDIATE_EARLY_DEPARTURE,
}


class BaseDefaultRewards(_Penalties):
    """The default rewards term by term: each reward is a dict by the values of `DefaultPenalties`."""

    def step_reward(self, agent: EnvAgent, agent_transition_data: Any, distance_map: Any, elapsed_steps: int) -> Any:
        if agent.arrival_time == elapsed_steps:
            return self._terms(agent, elapsed_steps, DefaultPenalties.TARGET_LATE_ARRIVAL)
        return self.empty() | {DefaultPenalties.COLLISION.value: self._for_collision(agent)}

    def end_of_episode_reward(self, agent: EnvAgent, distance_map: Any, elapsed_steps: int) -> Any:
        if agent.state is TrainState.DONE:
            return self.empty()
        is_cancelled = agent.state.is_off_map_state()
        term = DefaultPenalties.CANCELLATION if is_cancelled else DefaultPenalties.TARGET_NOT_REACHED
        return self._terms(agent, elapsed_steps, term)

    def _terms(self, agent: EnvAgent, step: int, term: DefaultPenalties) -> Any:
        """The kernel gives only sums, so each kind of penalty for stops is found by switching the others off."""
        journey = self._for_journey(agent, step, **dict.fromkeys(STOP_TERMS, 0.0))
        terms = self.empty() | {term.value: journey}
        for factor, stop_term in STOP_TERMS.items():
            others = {name: 0.0 for name in STOP_TERMS if name != factor}
            terms[stop_term.value] = self._for_journey(agent, step, **others) - journey
        return terms

    def empty(self) -> Any:
        return {term.value: 0 for term in DefaultPenalties}

    def cumulate(self, *rewards: Any) -> Any:
        names = {name: None for reward in (self.empty(), *rewards) for name in reward}
        return {name: sum(reward.get(name, 0) for reward in rewards) for name in names}

    def normalize(self, *rewards: Any, num_agents: int, max_episode_steps: int) -> float | None:
        sums = [sum(reward.values()) if isinstance(reward, dict) else reward for reward in rewards]
        return _normalized(sums, num_agents, max_episode_steps)


class BaseECML2026Rewards(BaseDefaultRewards):
    """`ECML2026Rewards` term by term."""

    def __init__(self) -> None:
        super().__init__(*map(float, ECML_2026_FACTORS.values()))


class BasicMultiObjectiveRewards(DefaultRewards):
    """Three objectives: the default reward, minus the squared share of top speed, and minus the squared change."""

    def __init__(self, **factors: float) -> None:
        super().__init__(**factors)
        self._speeds: dict[int, Fraction] = {}  # By handle, in the step before.

    def step_reward(self, agent: EnvAgent, agent_transition_data: Any, distance_map: Any, elapsed_steps: int) -> Any:
        speed = agent.speed_counter.speed * (agent.state is TrainState.MOVING)
        if elapsed_steps == 1:
            self._speeds.pop(agent.handle, None)
        change, self._speeds[agent.handle] = speed - self._speeds.get(agent.handle, speed), speed
        default = super().step_reward(agent, agent_transition_data, distance_map, elapsed_steps)
        return default, -float((speed / agent.speed_counter.max_speed) ** 2), -float(change**2)

    def end_of_episode_reward(self, agent: EnvAgent, distance_map: Any, elapsed_steps: int) -> Any:
        return super().end_of_episode_reward(agent, distance_map, elapsed_steps), 0, 0

    def empty(self) -> Any:
        return 0, 0, 0

    def cumulate(self, *rewards: Any) -> Any:
        return tuple(map(sum, zip(self.empty(), *rewards, strict=True)))

    def normalize(self, *rewards: Any, num_agents: int, max_episode_steps: int) -> float | None:
        return None


class PunctualityRewards(Rewards):
    """At the end of an episode, the pair of how many of its waypoints a train kept on time, and how many it has.

    As in Flatland, only a train's first visit to a place counts, and at most one of its intermediate stops.
    """

    def __init__(self) -> None:
        self._entered: dict[int, dict[Any, int]] = defaultdict(dict)  # By handle and configuration.
        self._left: dict[int, dict[Any, int]] = defaultdict(dict)

    def step_reward(self, agent: EnvAgent, agent_transition_data: Any, distance_map: Any, elapsed_steps: int) -> Any:
        entered, left = self._entered[agent.handle], self._left[agent.handle]
        if elapsed_steps == 1:
            entered.clear()
            left.clear()
        if (here := agent.current_configuration or agent.target_configuration) and here not in entered:
            entered[here] = elapsed_steps
            left.setdefault(agent.old_configuration, elapsed_steps)
        return self.empty()

    def end_of_episode_reward(self, agent: EnvAgent, distance_map: Any, elapsed_steps: int) -> Any:
        entered, left, last = self._entered[agent.handle], self._left[agent.handle], len(agent.waypoints) - 1
        start, *stops, target = (
            any(
                (number == 0 or entered.get(place, np.inf) <= (agent.waypoints_latest_arrival[number] or 0))
                and (number == last or left.get(place, -1) >= (agent.waypoints_earliest_departure[number] or 0))
                for place in group
            )
            for number, group in enumerate(agent.waypoints)
        )
        return start + any(stops) + target, last + 1

    def empty(self) -> Any:
        return 0, 0

    def cumulate(self, *rewards: Any) -> Any:
        return sum(kept for kept, _ in rewards), sum(booked for _, booked in rewards)


def has_default_rules(rewards: Any) -> bool:
    """Return whether `rewards` follows the default rules, with any factors. Flatland's own classes count."""
    owners = {next((kind for kind in type(rewards).__mro__ if name in vars(kind)), object) for name in RULE_METHODS}
    known = {(module, DefaultRewards.__name__) for module in (__name__, "flatland.envs.rewards")}
    is_patched = not getattr(rewards, "__dict__", {}).keys().isdisjoint(RULE_METHODS)
    return all((kind.__module__, kind.__name__) in known for kind in owners) and not is_patched


def factors_of(rewards: Any) -> dict[str, Fraction]:
    """Return the factors for the kernel: those that a rewards object has, and the defaults for the rest."""
    return DEFAULT_FACTORS | known_factors(rewards)


def known_factors(rewards: Any) -> dict[str, Fraction]:
    """Return those of the default rewards' factors that any rewards object has, under emurail's names."""
    names = zip(DEFAULT_FACTORS, FACTOR_NAMES, strict=True)
    return {ours: Fraction(float(getattr(rewards, theirs))) for ours, theirs in names if hasattr(rewards, theirs)}
