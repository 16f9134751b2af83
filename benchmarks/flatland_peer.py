"""Flatland's side of the benchmarks. It runs in an environment that has flatland-rl 4.3.0.

flatland_peer.py generate FILE       writes a railway with 100 trains
flatland_peer.py replay FILE MOVES   steps FILE with the moves in a JSON file, and prints the time and the outcome
"""

import json
import sys
import time
from pathlib import Path

from flatland.core.env_observation_builder import DummyObservationBuilder
from flatland.env_generation.env_generator import env_generator
from flatland.envs.persistence import RailEnvPersister


def generate(file: str) -> None:
    env, _, _ = env_generator(
        n_agents=100,
        x_dim=100,
        y_dim=100,
        n_cities=20,
        malfunction_interval=9000,
        obs_builder_object=DummyObservationBuilder(),
        seed=1,
    )
    RailEnvPersister.save(env, file)


def replay(file: str, moves_file: str) -> None:
    env, _ = RailEnvPersister.load_new(file, obs_builder=DummyObservationBuilder())
    steps = [dict(enumerate(moves)) for moves in json.loads(Path(moves_file).read_text())]
    start = time.perf_counter()
    for actions in steps:
        env.step(actions)
    seconds = time.perf_counter() - start
    cells = [agent.current_configuration and agent.current_configuration[0] for agent in env.agents]
    outcome = [[int(agent.state), cell and list(map(int, cell))] for agent, cell in zip(env.agents, cells, strict=True)]
    print(json.dumps({"seconds": seconds, "outcome": outcome}))


if __name__ == "__main__":
    {"generate": generate, "replay": replay}[sys.argv[1]](*sys.argv[2:])
