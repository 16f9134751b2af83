"""What the two bundled trainings cost, and what their policies achieve under the controller mappo."""

import argparse
import json
import statistics
import tempfile
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

import emurail
from emurail.learn import Policy, train
from emurail.sweeps.results import with_margin

SOURCE = 62  # Frames per CPU-second of student-search, measured apart.


def mean_rescued(policy: Path) -> float:
    shares = []
    for seed in range(200):
        simulation = emurail.load("rescue", seed, controller="mappo", learnt=policy)
        while not simulation.ended:
            simulation.step()
        shares.append(simulation.metrics()["rescued"])
    return statistics.fmean(shares)


def blind(policy: Path, biases: list[int], file: Path) -> Path:
    """One with the same choices and masks, that looks at no feature. Without biases it draws evenly."""
    seeing = Policy.read(policy)
    weights = {"weight0": np.zeros((seeing.encoder.features, 3), np.float32), "bias0": np.array(biases, np.float32)}
    replace(seeing, weights=weights, greedy=any(biases)).write(file)
    return file


def compare_on_railways(policy: Path, scratch: Path) -> None:
    """Score policies on the ladder's tests 0 to 4, with the ten seeds of `emurail evaluate`, which no training uses."""
    policies = {
        "the policy": policy,
        "its masks and route search alone": blind(policy, [1, 2, 0], scratch / "cheapest"),
        "random choices within its masks": blind(policy, [0, 0, 0], scratch / "random"),
    }
    for name, file in policies.items():
        print(f"\n{name}: arrived, normalised reward and deadlocked")
        for row in emurail.evaluate("mappo", learnt=file, planner=file == policy).summary:
            figures = (with_margin(row[metric]) for metric in ("arrived", "reward", "deadlocked"))
            print(f"  {row['group']:6} {row['player']:11}", *(f"{each:18}" for each in figures), flush=True)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", choices=["rescue", "rail"])
    parser.add_argument("--bundled", action="store_true", help="judge the bundled policy, and train none")
    arguments = parser.parse_args()
    name = arguments.training
    if arguments.bundled:
        policy = Path(str(files("emurail.controllers.mappo") / f"{name}.safetensors"))
    else:
        train(name, ["device=cpu"], scratch)
        policy, results = scratch / "policy.safetensors", json.loads((scratch / "results.json").read_text())
        rate = results["frames"] / results["cpu_seconds"]
        print(f"{results['frames']:,} frames in {results['cpu_seconds'] / 60:.1f} CPU-minutes: {rate:,.0f} a second")
        if name == "rescue":
            print(f"That is {rate / SOURCE:.0f} times the {SOURCE} of student-search")
    if name == "rescue":
        print(f"Rescued on seeds 0 to 199: {mean_rescued(policy):.1%}")
    else:
        compare_on_railways(policy, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
