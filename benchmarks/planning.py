"""How well a controller dispatches trains, as flatland-rl 4.3.0 itself runs and scores them."""

import argparse
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.env_generation.env_generator import env_generator
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.rewards import ECML2026Rewards
from speed import sizes

from emurail.flatland import ControllerPolicy
from emurail.laws.rail.operations.wait_graph import deadlocked

TESTS = (0, 1, 2, 3, 4, 6, 8, 9, 10, 11, 12, 14)


def episode(file: Path, policy: ControllerPolicy, is_ecml: bool = False) -> list[float]:
    rewards = ECML2026Rewards() if is_ecml else None
    env, _ = RailEnvPersister.load_new(str(file), obs_builder=DummyObservationBuilder(), rewards=rewards)
    totals, seconds = np.zeros(len(env.agents)), []
    while not env.dones["__all__"]:
        start = time.process_time()
        actions = policy.act(env)
        seconds.append(time.process_time() - start)
        totals += [*map(float, env.step(actions)[1].values())]
    arrivals = [(agent.arrival_time, agent.latest_arrival) for agent in env.agents if agent.arrival_time]
    shares = [count / len(totals) for count in (len(arrivals), sum(tick <= due for tick, due in arrivals))]
    reward = env.rewards.normalize(*totals, num_agents=len(totals), max_episode_steps=env._max_episode_steps)
    return [len(totals), *shares, len(deadlocked(policy._shadow_world._railway)), reward, seconds[0], sum(seconds)]


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default Flatland generates twelve of its tests")
    parser.add_argument("--controller", default="planner")
    parser.add_argument("--effort", type=float)
    parser.add_argument("--ecml", action="store_true", help="score by the rewards of ECML 2026")
    arguments = parser.parse_args()
    parameters = {} if arguments.effort is None else {"effort": arguments.effort}
    for test in (0, *(() if arguments.files else TESTS)):
        env, *_ = env_generator(**sizes(test), seed=100 + test, obs_builder_object=DummyObservationBuilder())
        RailEnvPersister.save(env, scratch / f"test{test:02}.pkl")
    policy = ControllerPolicy(arguments.controller, parameters=parameters)
    episode(scratch / "test00.pkl", policy)  # Code is compiled or loaded.

    print(f"{'file':16} trains  arrived  on time  deadlocked  reward  first step  CPU-seconds")
    results = []
    for file in arguments.files or sorted(scratch.iterdir()):
        results.append(episode(file, policy, arguments.ecml))
        report(file.stem, results[-1])
    report("mean", [statistics.fmean(column) for column in zip(*results, strict=True)])


def report(name: str, figures: list[float]) -> None:
    print("{:16} {:6.0f}  {:7.1%}  {:7.1%}  {:10g}  {:6.4f}  {:10.2f}  {:11.1f}".format(name, *figures), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Flatland's.
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
