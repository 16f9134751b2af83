"""Collecting rollouts, one episode in each world of a batch, and computing advantages."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from emurail.envs import Batch
from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Floats
from emurail.learn.encoders.base import Choices, EncodedStep
from emurail.learn.policy import Policy

AGE = 100  # The critic sees the time as tick / (tick + AGE).
MOST_KEPT = 2**31  # The most bytes that one round's steps may take.


class RolloutStep(NamedTuple):
    """The data of one tick in all worlds of a batch.

    `asked`, `rewards` and `active` are indexed by world and agent. The others have a row for each agent that was asked
    to choose.
    """

    asked: Flags
    rewards: Floats
    features: Floats
    overviews: Floats
    masks: Flags | None
    drawn: Choices
    active: Flags


@dataclass
class Rollout:
    """One episode in each world of a batch: the frames played, the steps if they were kept, and the final metrics."""

    frames: int = 0
    ticks: list[RolloutStep] = field(default_factory=list)
    metrics: dict[str, Floats] = field(default_factory=dict)  # By world.


def play(policy: Policy, batch: Batch, seed: int, rng: np.random.Generator, keep: bool = False) -> Rollout:
    """Play one episode in each world of a batch. With `keep`, store the steps for learning.

    Episodes always run to their end, so no value has to be bootstrapped and no episode spans a checkpoint.
    """
    encoder, played, kept = policy.encoder, Rollout(), 0
    batch.reset(seed)
    encoder.begin(batch)
    if (ended := batch.info["ended"]).all():
        raise EmurailError("the world ends before anything can be done in it")
    while not ended.all():
        active = batch.info["active"] & ~ended[:, None]
        encoded = encoder.look(batch, active)
        features, masks = encoded.asked_rows()
        overviews = _overviews(encoded, active, len(played.ticks))[encoded.asked.nonzero()[0]] if keep else features
        drawn = policy.draw(features, masks, rng)
        played.frames += int((~ended).sum())
        actions = encoder.actions(policy.scatter(encoded.asked, drawn))
        given = batch.advance(actions)
        if keep:
            rewards = np.where(active, given if batch.has_own_reward else encoder.rewards(batch, given), 0).astype(
                np.float32
            )
            played.ticks.append(RolloutStep(encoded.asked, rewards, features, overviews, masks, drawn, active))
            if (kept := kept + features.nbytes + overviews.nbytes + 2 * rewards.nbytes + 1000) > MOST_KEPT:
                raise EmurailError(f"a round may take {MOST_KEPT >> 30} GB. Give fewer worlds, or a lower set.limit.")
    info = batch.step(actions)[-1]  # It moves no world that has ended, and gives the results.
    scores = {"score": info["final_score"].sum(axis=1)}
    played.metrics = encoder.metrics(scores | {name: values.copy() for name, values in info["final_metrics"].items()})
    return played


def _overviews(encoded: EncodedStep, active: Flags, age: int) -> Floats:
    """Return the critic's extra input for each world: the encoder's, or else the time and the mean agent features."""
    if encoded.overviews is not None:
        return encoded.overviews
    means = np.einsum("wa,waf->wf", active.astype(np.float32), encoded.features) / active.sum(axis=1).clip(1)[:, None]
    return np.column_stack([np.full(len(means), age / (age + AGE)), means]).astype(np.float32)


def advantages(
    ticks: list[RolloutStep], values: Floats, discount: float, gae: float, team: float, scale: float
) -> Floats:
    """Compute generalised advantage estimates over each agent's own choices, however many ticks lie between them.

    `values` and the result have one entry for each choice. An agent's reward is a blend of its own and the mean reward
    in its world, which has the weight `team`. Rewards are divided by `scale`.
    """
    found, end = np.empty_like(values), len(values)
    earned, weight, next_value, next_advantage = np.zeros((4, *ticks[0].asked.shape), np.float32)
    agents = ticks[0].active.sum(axis=1, keepdims=True).clip(1)  # A map may have fewer than the batch has room for.
    for asked, rewards, features, *_ in reversed(ticks):
        earned = ((1 - team) * rewards + team * rewards.sum(axis=1, keepdims=True) / agents) / scale + discount * earned
        weight *= discount
        rows, end = slice(end - len(features), end), end - len(features)
        ahead = next_value[asked] + gae * next_advantage[asked]
        found[rows] = earned[asked] + weight[asked] * ahead - values[rows]
        earned[asked], weight[asked], next_value[asked], next_advantage[asked] = 0, 1, values[rows], found[rows]
    return found
