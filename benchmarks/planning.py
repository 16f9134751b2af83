"""How well a controller dispatches the trains of some Flatland files."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import emurail


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--controller", default="planner")
    arguments = parser.parse_args()

    print(f"{'file':16} trains  arrived  on time  deadlocked  reward  seconds")
    results = []
    for number, file in enumerate(arguments.files):
        world = scratch / str(number)
        subprocess.run(
            [sys.executable, "-m", "emurail", "import", file, "--out", world], check=True, capture_output=True
        )
        simulation = emurail.load(world, controller=arguments.controller)
        start = time.perf_counter()
        while not simulation.ended:
            simulation.step()
        seconds, metrics = time.perf_counter() - start, simulation.metrics()
        shares = [metrics[name] / metrics["trains"] for name in ("arrived", "on_time")]
        results.append([metrics["trains"], *shares, metrics["deadlocked"], metrics["normalized_reward"], seconds])
        report(file.stem, results[-1])
    report("mean", [statistics.fmean(column) for column in zip(*results, strict=True)])


def report(name: str, figures: list[float]) -> None:
    print("{:16} {:6.0f}  {:7.1%}  {:7.1%}  {:10g}  {:6.4f}  {:7.1f}".format(name, *figures), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
