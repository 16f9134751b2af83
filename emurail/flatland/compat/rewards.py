"""The factors of Flatland's default rewards."""

from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

import numpy as np

from emurail.errors import EmurailError
from emurail.laws.rail.kernel.rewards import normalized_reward
from emurail.laws.rail.model.timetable import DEFAULT_FACTORS, ECML_2026_FACTORS

_USUAL = {name: float(factor) for name, factor in DEFAULT_FACTORS.items()}


@dataclass
class DefaultRewards:
    """The factors of Flatland's default rewards: penalties for lateness, cancellation, missed stops and collisions.

    The simulator computes the rewards. A subclass may change the factors, but not the rules.
    """

    cancellation_factor: float = _USUAL["cancellation"]
    cancellation_time_buffer: float = _USUAL["cancellation_buffer"]
    target_not_reached_minimum_penalty: float = _USUAL["not_reached"]
    intermediate_not_served_penalty: float = _USUAL["stop_missed"]
    intermediate_late_arrival_penalty_factor: float = _USUAL["stop_late"]
    intermediate_early_departure_penalty_factor: float = _USUAL["stop_early"]
    collision_factor: float = _USUAL["collision"]

    def empty(self) -> float:
        return 0

    def cumulate(self, *rewards: float) -> float:
        return sum(rewards)

    def normalize(self, *rewards: float, num_agents: int, max_episode_steps: int) -> float:
        """Return Flatland's normalised score for an episode, in which 1 means no penalties.

        `rewards` are each agent's total, or all the agents' rewards for one step after another.
        """
        return normalized_reward(np.reshape(rewards, (-1, num_agents)).sum(axis=0, dtype=float), max_episode_steps)


class ECML2026Rewards(DefaultRewards):
    """The default rewards with the factors of the ECML 2026 competition."""

    def __init__(self) -> None:
        super().__init__(*map(float, ECML_2026_FACTORS.values()))


def has_default_rules(rewards: Any) -> bool:
    """Return whether `rewards` follows the default rules, with any factors. Flatland's own two classes count."""
    is_flatlands = type(rewards).__module__ == "flatland.envs.rewards"
    is_known = is_flatlands and type(rewards).__name__ in (DefaultRewards.__name__, ECML2026Rewards.__name__)
    has_own_rules = hasattr(rewards, "step_reward") or hasattr(rewards, "end_of_episode_reward")
    return is_known or (isinstance(rewards, DefaultRewards) and not has_own_rules)


def factors_of(rewards: Any) -> dict[str, Fraction]:
    """Return a rewards object's factors under emurail's names. Raise `EmurailError` if it has rules of its own."""
    if not has_default_rules(rewards):
        raise EmurailError(
            f"the rewards are DefaultRewards with any factors, not {type(rewards).__name__}. "
            "Work out your own from what step returns, or give emurail.batch_env a reward function."
        )
    return known_factors(rewards)


def known_factors(rewards: Any) -> dict[str, Fraction]:
    """Return those of the default rewards' factors that any rewards object has, under emurail's names."""
    names = zip(DEFAULT_FACTORS, (field.name for field in fields(DefaultRewards)), strict=True)
    return {ours: Fraction(float(getattr(rewards, theirs))) for ours, theirs in names if hasattr(rewards, theirs)}
