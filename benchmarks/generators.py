"""emurail's sparse generators against those of flatland-rl 4.3.0: the same railways, and the time that they take."""

import argparse
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.env_generation.env_generator import env_generator

import emurail
import emurail.flatland as ours
from emurail.flatland.io.conversion import scenario_of
from emurail.flatland.io.scenario import MalfunctionParameters, MalfunctionStream
from emurail.generator.config import PRESETS
from emurail.laws.rail.laws import railway_of


def sizes(test: int) -> dict[str, int]:
    preset = PRESETS[test]
    return {
        **{"n_agents": preset.trains, "x_dim": preset.width, "y_dim": preset.height, "n_cities": preset.cities},
        **{"max_rail_pairs_in_city": 2, "malfunction_interval": preset.breakdown_interval},
    }


def by_flatland(test: int, seed: int) -> Any:
    return env_generator(**sizes(test), seed=seed, obs_builder_object=DummyObservationBuilder())[0]


def by_emurail(test: int, seed: int) -> Any:
    return ours.env_generator(**sizes(test), seed=seed, obs_builder_object=ours.DummyObservationBuilder())[0]


def by_preset(test: int, seed: int) -> Any:
    return emurail.generate(test, seed=seed).build()


def as_env(world: Any) -> ours.RailEnv:
    return ours.RailEnv.load(scenario_of(railway_of(world), 0, world.limit, MalfunctionStream(MalfunctionParameters())))


def contents(env: Any) -> tuple[object, ...]:
    """Return the grid, the step limit, and each train's line, speed and timetable."""
    trains = [
        (
            [{(*map(int, each.position), int(each.direction)) for each in stop} for stop in agent.waypoints],
            agent.speed_counter.max_speed,
            list(agent.waypoints_earliest_departure),
            list(agent.waypoints_latest_arrival),
        )
        for agent in env.agents
    ]
    return env.rail.grid.tolist(), env._max_episode_steps, trains


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="they take the tests 0 to 14 in turn")
    seeds, ratios, differing = range(parser.parse_args().seeds), [], 0
    for seed in seeds:
        test = seed % len(PRESETS)
        makers = by_flatland, by_emurail, by_preset
        (theirs, mine, world), seconds = zip(*(timed(partial(make, test, seed)) for make in makers), strict=True)
        if not contents(theirs) == contents(mine) == contents(as_env(world)):
            differing += 1
            print(f"Test {test} differs with the seed {seed}", flush=True)
        if test == len(PRESETS) - 1:
            ratios.append((seconds[0], seconds[0] / seconds[1], seconds[0] / seconds[2]))
    print(f"{len(seeds) - differing} of {len(seeds)} railways are the same")
    if ratios:
        seconds, of_env, of_preset = map(statistics.median, zip(*ratios, strict=True))
        print(f"Test 14, medians of {len(ratios)} seeds: Flatland takes {seconds:.1f} CPU-seconds.")
        print(f"env_generator is {of_env:.0f} times as fast, and generate with loading its text {of_preset:.0f} times")
    sys.exit(differing > 0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Flatland's.
    main()
