"""emurail against flatland-rl 4.3.0 in one process, with trains that keep moving, on railways that all differ.

The planner first drives a batch, and its actions are recorded. What is timed is playing them again. Flatland plays
the episode of the batch's first world, with the same actions and breakdowns, and the results must agree.
"""

import argparse
import math
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.envs.observations import TreeObsForRailEnv
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.predictions import ShortestPathPredictorForRailEnv
from generators import by_flatland

import emurail
import emurail.flatland as ours
from emurail.generator.config import PRESETS
from emurail.rail import TrainState

clock = time.process_time
HORIZON = 30
CORES = os.sched_getaffinity(0)


def outcome(env: Any) -> list[tuple[int, Any]]:
    return [(int(agent.state), agent.current_configuration) for agent in env.agents]


@dataclass
class Traffic:
    """Railways, and what the planner does on them for as long as the first one's episode lasts."""

    worlds: list[Any]
    actions: np.ndarray  # By step, world and train.


def planned_traffic(file: Path, test: int, trains: int) -> Traffic:
    """The first world is the file, with Flatland's breakdowns. The others are generated, and draw their own."""
    count = max(1, trains // PRESETS[test].trains)
    others = [emurail.generate(test, seed=seed) for seed in range(2, count + 1)]
    worlds, recording = [ours.world_of(file, random_breakdowns=False), *others], file.with_suffix(f".{count}.npy")
    if not recording.exists():
        batch, actions = emurail.batch_env(worlds, count, None), []
        batch.reset()
        expert = batch.expert("planner", {"effort": 0})
        while not actions or not batch.info["ended"][0]:
            actions.append(expert.act())
            batch.step(actions[-1])
        np.save(recording, np.array(actions, np.int8))
    return Traffic(worlds, np.load(recording))


def describe(traffic: Traffic) -> str:
    batch, moving, on_map, deadlocked = emurail.batch_env(traffic.worlds, len(traffic.worlds), None), 0, 0, 0
    batch.reset()
    for actions in traffic.actions:
        deadlocked += batch.step(actions)[-1]["deadlocked"].sum()
        states = batch.state.trains["state"]
        moving += (states == TrainState.MOVING).sum()
        on_map += ((states >= TrainState.MOVING) & (states != TrainState.DONE)).sum()
    return f"Of the trains on the map, {moving / on_map:.0%} are moving and {deadlocked / on_map:.0%} deadlocked"


@dataclass
class Reference:
    """Flatland's episode. The times are CPU-seconds for all of it."""

    actions: list[dict[int, int]]
    bare: float
    tree: float
    predicting_tree: float
    outcome: list[tuple[int, Any]]
    scores: np.ndarray
    trees: dict[int, int]  # Digests, by step.


def flatlands_episode(file: Path, traffic: Traffic, budget: float) -> Reference:
    """Its trees can take hours. Then they are timed at evenly spaced steps, and the mean counts for every step."""
    env, _ = RailEnvPersister.load_new(str(file), obs_builder=DummyObservationBuilder())
    handles, limit = env.get_agent_handles(), len(traffic.actions)
    actions = [dict(enumerate(row)) for row in traffic.actions[:, 0].tolist()]
    builders = [TreeObsForRailEnv(2), TreeObsForRailEnv(2, ShortestPathPredictorForRailEnv(HORIZON))]
    for builder in builders:
        builder.reset(env)
        builder.get_many(handles)  # It fills caches.
    gap = math.ceil(limit * timed(lambda: builders[0].get_many(handles)) / budget)
    stepping, looking, trees, scores = 0.0, [0.0, 0.0], {}, np.zeros(len(handles))
    while not env.dones["__all__"]:
        start = clock()
        _, rewards, *_ = env.step(actions[env._elapsed_steps])
        stepping += clock() - start
        scores += list(rewards.values())
        for index, builder in enumerate(builders) if env._elapsed_steps % gap == gap // 2 else ():
            start = clock()
            trees[env._elapsed_steps] = builder.get_many(handles)
            looking[index] += clock() - start
            trees[env._elapsed_steps] = digest(trees[env._elapsed_steps])
    with_trees = [stepping + seconds / len(trees) * env._elapsed_steps for seconds in looking]
    return Reference(actions[: env._elapsed_steps], stepping, *with_trees, outcome(env), scores, trees)


def digest(trees: dict[int, Any]) -> int:
    def plain(node: Any) -> Any:
        is_node = isinstance(node, tuple)
        return (*map(float, node[:-1]), *node.childs, *map(plain, node.childs.values())) if is_node else node

    return hash(tuple(map(plain, trees.values())))


def rail_env(file: Path, reference: Reference, with_tree: bool) -> float:
    builder = ours.TreeObsForRailEnv(2, ours.ShortestPathPredictorForRailEnv(HORIZON)) if with_tree else None
    env, seconds = ours.RailEnv.load(file, obs_builder_object=builder), 0.0
    for step, actions in enumerate(reference.actions, 1):
        start = clock()
        observations, *_ = env.step(actions)
        seconds += clock() - start
        assert not with_tree or step not in reference.trees or digest(observations) == reference.trees[step]
    assert outcome(env) == reference.outcome, "the trains ended elsewhere"
    return seconds


def batch(traffic: Traffic, reference: Reference, observation: object, cores: set[int]) -> float:
    """For one world, in a batch with the default settings. On several cores it is the elapsed time."""
    size, timer = -(-len(traffic.worlds) // (4 if observation else 1)), clock if len(cores) == 1 else time.perf_counter
    os.sched_setaffinity(0, cores)
    worlds, seconds = emurail.batch_env(traffic.worlds[:size], size, observation), 0.0
    worlds.reset()
    for actions in traffic.actions[:, :size]:
        start = timer()
        *_, info = worlds.step(actions)
        seconds += timer() - start
    assert info["ended"][0] and np.allclose(info["final_score"][0], reference.scores), "the scores differ"
    return seconds / size


def median(rounds: int, measure: Callable[[], float]) -> float:
    """The first round may have to compile or load code."""
    return statistics.median_low([measure() for _ in range(rounds)])


def compare(test: int, folder: Path, arguments: argparse.Namespace) -> None:
    if not (file := folder / f"test{test}.pkl").exists():
        RailEnvPersister.save(by_flatland(test, 1), file)
    traffic = planned_traffic(file, test, arguments.trains)
    theirs = flatlands_episode(file, traffic, arguments.seconds)
    train_steps = len(theirs.actions) * len(theirs.outcome)
    print(
        f"\n{file.stem}: {len(traffic.worlds)} railways of {len(theirs.outcome)} trains, {len(theirs.actions):,} steps"
    )
    print(f"{describe(traffic)}. Train-steps per CPU-second:")
    for name, seconds in {"": theirs.bare, ", tree": theirs.tree, ", tree, predictor": theirs.predicting_tree}.items():
        print(f"  {'Flatland' + name:<26}{train_steps / seconds:>12,.0f}")
    paths: dict[str, Callable[[], float]] = {
        "batch": lambda: batch(traffic, theirs, None, {min(CORES)}),
        "batch, tree": lambda: batch(traffic, theirs, "tree", {min(CORES)}),
        "batch, all cores": lambda: batch(traffic, theirs, None, CORES),
        "batch, tree, all cores": lambda: batch(traffic, theirs, "tree", CORES),
        "RailEnv": lambda: rail_env(file, theirs, False),
        "RailEnv, tree": lambda: rail_env(file, theirs, True),
    }
    for name, measure in paths.items():
        seconds = median(arguments.rounds, measure)
        ratios = f"{theirs.bare / seconds:,.0f} times"
        if "tree" in name:
            ratios = f"{theirs.tree / seconds:,.0f} times; {theirs.predicting_tree / seconds:,.0f} with its predictor"
        print(f"  {name:<26}{train_steps / seconds:>12,.0f}  {ratios}", flush=True)


def timed(work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", type=int, default=[3, 10, 14], help="of the ladder, from 0 to 14")
    parser.add_argument("--trains", type=int, default=8000, help="in a batch; with the tree, a quarter as many")
    parser.add_argument("--keep", type=Path, default=scratch, help="a folder that keeps the recordings for later runs")
    parser.add_argument("--seconds", type=float, default=10, help="to spend on each of Flatland's two trees, roughly")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.keep.mkdir(exist_ok=True)
    for test in arguments.tests:
        compare(test, arguments.keep, arguments)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Flatland's.
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
