"""Batches on two cores, many worlds in little memory, and a very large world. Each part has a process of its own."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import emurail
from emurail.envs import Batch


def play(batch: Batch, ticks: int, clock=time.process_time) -> float:
    """Nanoseconds a train-step, under random actions."""
    draws, seconds = np.random.default_rng(0), 0.0
    batch.reset(seed=0)
    for _ in range(ticks):
        actions = draws.integers(5, size=(len(batch), len(batch.agents)), dtype=np.int8)
        start = clock()
        batch.step(actions)
        seconds += clock() - start
    return seconds / (ticks * actions.size) * 1e9


def episode(batch: Batch, clock=time.process_time) -> float:
    play(batch, 1)  # Code is compiled or loaded.
    return play(batch, int(batch.state.limit[0]), clock)


def peak() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def cores(world: object) -> None:
    for observation, size in ((None, 1024), ("tree", 128)):
        one, two = (emurail.batch_env(world, size, observation, threads=threads) for threads in (1, 2))
        ratios = [episode(one, time.perf_counter) / episode(two, time.perf_counter) for _ in range(3)]
        print(
            f"Two cores against one, {size:,} worlds, observation {observation}: {statistics.median(ratios):.2f} times"
        )


def memory(world: object) -> None:
    batch = emurail.batch_env(world, 1024, "tree")
    episode(batch)
    print(f"1,024 worlds of {len(batch.agents)} trains with the tree, to the end of an episode: {peak()}")


def large(world: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        emurail.generate(width=1000, height=1000, trains=10_000, breakdown_interval=36_000).write(Path(folder, "large"))
        generated = time.process_time()
        batch = emurail.batch_env(Path(folder, "large"), 1, None, threads=1)
    print(f"1,000 x 1,000, 10,000 trains: generated in {generated - start:.1f} s,", end=" ")
    print(f"loaded in {time.process_time() - generated:.1f} s")
    costs = episode(batch), episode(emurail.batch_env(world, 100, None, threads=1))
    print("  {:.0f} ns a train-step, against {:.0f} ns:".format(*costs), f"{costs[0] / costs[1]:.2f} times. {peak()}")


PARTS = {part.__name__: part for part in (cores, memory, large)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world", nargs="?", help="to compare with; by default one of the size of test 10 is generated")
    parser.add_argument("--part", choices=PARTS)
    arguments = parser.parse_args()
    if arguments.part:
        PARTS[arguments.part](arguments.world or emurail.generate("test10", seed=0))
    for part in () if arguments.part else PARTS:
        subprocess.run([sys.executable, *sys.argv, "--part", part], check=True)
