"""emurail against flatland-rl 4.3.0 in one process: the same files, the same random actions, whole episodes."""

import argparse
import math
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
from flatland.env_generation.env_generator import env_generator
from flatland.envs.observations import TreeObsForRailEnv
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.predictions import ShortestPathPredictorForRailEnv

import emurail
import emurail.flatland as ours
from emurail.envs import Tree
from emurail.flatland.io.importer import blueprint_of
from emurail.flatland.io.reader import read_scenario
from emurail.generator.config import PRESETS

clock = time.process_time
HORIZON = 30


def sizes(test: int) -> dict[str, int]:
    brief = PRESETS[test]
    return {
        **{"n_agents": brief.trains, "x_dim": brief.width, "y_dim": brief.height, "n_cities": brief.cities},
        **{"max_rail_pairs_in_city": 2, "malfunction_interval": brief.breakdown_interval},
    }


def outcome(env: Any) -> list[tuple[int, Any]]:
    return [(int(agent.state), agent.current_configuration) for agent in env.agents]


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


def flatlands_episode(file: Path, budget: float) -> Reference:
    """Its trees can take hours. Then they are timed at evenly spaced steps, and the mean counts for every step."""
    env, _ = RailEnvPersister.load_new(str(file), obs_builder=DummyObservationBuilder())
    handles, limit = env.get_agent_handles(), env._max_episode_steps
    actions = [dict(enumerate(row)) for row in np.random.RandomState(0).randint(5, size=(limit, len(handles))).tolist()]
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


def batch(file: Path, reference: Reference, observation: object, size: int, copy: bool = True) -> float:
    """For one world. The first has Flatland's actions, and the others random ones of their own."""
    worlds = emurail.batch_env(blueprint_of(read_scenario(file), "benchmark"), size, observation, threads=1, copy=copy)
    worlds.reset()
    draws, seconds = np.random.default_rng(1), 0.0
    for first in reference.actions:
        actions = draws.integers(5, size=(size, len(first)), dtype=np.int8)
        actions[0] = list(first.values())
        start = clock()
        *_, info = worlds.step(actions)
        seconds += clock() - start
    assert info["ended"][0] and np.allclose(info["final_score"][0], reference.scores), "the scores differ"
    return seconds / size


def median(rounds: int, measure: Callable[[], float]) -> float:
    """The first round may have to compile or load code."""
    return statistics.median_low([measure() for _ in range(rounds)])


def compare(file: Path, arguments: argparse.Namespace) -> None:
    theirs = flatlands_episode(file, arguments.seconds)
    size = max(1, arguments.trains // len(theirs.outcome))
    train_steps = len(theirs.actions) * len(theirs.outcome)
    print(f"\n{file.stem}: {len(theirs.outcome)} trains, {len(theirs.actions):,} steps. Train-steps per CPU-second:")
    for name, seconds in {"": theirs.bare, ", tree": theirs.tree, ", tree, predictor": theirs.predicting_tree}.items():
        print(f"  {'Flatland' + name:<26}{train_steps / seconds:>12,.0f}")
    paths: dict[str, Callable[[], float]] = {
        "batch": lambda: batch(file, theirs, None, size),
        "batch, copy=False": lambda: batch(file, theirs, None, size, copy=False),
        "batch, tree, copy=False": lambda: batch(file, theirs, "tree", -(-size // 4), copy=False),
        "batch, tree": lambda: batch(file, theirs, "tree", -(-size // 4)),
        "batch, tree, horizon 0": lambda: batch(file, theirs, Tree(horizon=0), -(-size // 4)),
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


def compare_generators(rounds: int) -> None:
    theirs = timed(lambda: env_generator(**sizes(14), seed=1, obs_builder_object=DummyObservationBuilder()))
    print(f"\nGenerating a railway of the size of test 14. CPU-seconds:\n  {'Flatland':<26}{theirs:>12.2f}")
    ways = {
        "env_generator": lambda: ours.env_generator(
            **sizes(14), seed=1, obs_builder_object=ours.DummyObservationBuilder()
        ),
        "generate, and load its text": lambda: emurail.generate("test14", seed=1).build(),
    }
    for name, work in ways.items():
        seconds = median(rounds, lambda work=work: timed(work))
        print(f"  {name:<28}{seconds:>10.2f}  {theirs / seconds:,.0f} times")


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default Flatland generates its tests 3, 10 and 14")
    parser.add_argument("--trains", type=int, default=8000, help="in a batch; with the tree, a quarter as many")
    parser.add_argument("--seconds", type=float, default=10, help="to spend on each of Flatland's two trees, roughly")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-generators", action="store_true")
    arguments = parser.parse_args()
    for test in () if arguments.files else (3, 10, 14):
        env, *_ = env_generator(**sizes(test), seed=1, obs_builder_object=DummyObservationBuilder())
        RailEnvPersister.save(env, scratch / f"test{test:02}.pkl")
    for file in arguments.files or sorted(scratch.iterdir()):
        compare(file, arguments)
    if not arguments.no_generators:
        compare_generators(arguments.rounds)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Flatland's.
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
