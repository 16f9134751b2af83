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
from emurail.flatland import world_of
from emurail.learn import Policy, train

SOURCE = 62  # Frames per CPU-second of student-search, measured apart.


def mean_of(metric: str, world: object, seeds: int, policy: Path) -> float:
    values = []
    for seed in range(seeds):
        simulation = emurail.load(world, seed, controller="mappo", learnt=policy)
        while not simulation.ended:
            simulation.step()
        metrics = simulation.metrics()
        values.append(metrics[metric] / metrics.get("trains", 1))
    return statistics.fmean(values)


def blind(policy: Path, biases: list[int], file: Path) -> Path:
    """One with the same choices and masks, that looks at no feature. Without biases it draws evenly."""
    seeing = Policy.read(policy)
    weights = {"weight0": np.zeros((seeing.encoder.features, 3), np.float32), "bias0": np.array(biases, np.float32)}
    replace(seeing, weights=weights, greedy=any(biases)).write(file)
    return file


def compare_on_railways(policy: Path, paths: list[Path], seeds: int, scratch: Path) -> None:
    railways = {path.stem: world_of(path) for path in paths} or {
        f"test{test}": emurail.generate(test, exact_platforms=True, single_track=0.5, seed=test) for test in range(5)
    }
    policies = {
        "mappo": policy,
        "cheapest way, or wait": blind(policy, [1, 2, 0], scratch / "cheapest"),
        "random, same masks": blind(policy, [0, 0, 0], scratch / "random"),
    }
    print(f"Trains arrived, over {seeds} seeds each\n{'':22}", *(f"{name:>7}" for name in (*railways, "mean")))
    for name, file in policies.items():
        shares = [mean_of("arrived", railway, seeds, file) for railway in railways.values()]
        print(f"{name:22}", *(f"{share:7.1%}" for share in (*shares, statistics.fmean(shares))), flush=True)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", choices=["rescue", "rail"])
    parser.add_argument("files", nargs="*", type=Path, help="Flatland's, for rail; by default five generated railways")
    parser.add_argument("--bundled", action="store_true", help="judge the bundled policy, and train none")
    arguments = parser.parse_intermixed_args()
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
        print(f"Rescued on seeds 0 to 199: {mean_of('rescued', name, 200, policy):.1%}")
    else:
        compare_on_railways(policy, arguments.files, 10, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
