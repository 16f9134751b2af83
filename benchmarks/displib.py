"""Imports DISPLIB problems, runs them under the planner and checks the solutions. Needs Linux.

The peer is the time that Python takes to import Numba, which every run has to do.
"""

import argparse
import csv
import json
import sys
import tempfile
from pathlib import Path

from timetables import measured

from emurail.displib.problems import read_json

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from displib_rules import cost_of


def solve(problem: Path, solution: Path, *options: object) -> tuple[int, float, float]:
    """Return the checked cost, and the CPU-seconds to import and to run."""
    with tempfile.TemporaryDirectory() as world:
        _, importing, _ = measured("-m", "emurail", "import", problem, "--out", world)
        _, running, _ = measured("-m", "emurail", "run", world, "--solution", solution, *options)
    written = json.loads(solution.read_text())
    assert cost_of(read_json(problem), written["events"]) == written["objective_value"]
    return written["objective_value"], importing, running


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", type=Path)
    parser.add_argument("--best", type=Path, help="a CSV file with the columns problem and best_known")
    parser.add_argument("--solutions", type=Path, default=scratch, help="a folder to keep them in")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = csv.DictReader(arguments.best.read_text().splitlines()) if arguments.best else ()
    best = {row["problem"]: int(row["best_known"]) for row in rows}
    solve(arguments.problems[0], scratch / "first.json", "--param", "effort=1")  # Code is compiled.
    _, peer, _ = measured("-c", "import numba")
    print(f"{'problem':18}      cost  best known      gap  import     run  x the peer")
    for problem in arguments.problems:
        name = problem.name.partition(".")[0]
        cost, importing, running = solve(problem, arguments.solutions / f"{name}.json", "--seed", arguments.seed)
        known = f"{best[name]:11,} {(cost - best[name]) / max(1, best[name]):8.2%}" if name in best else ""
        print(f"{name:18} {cost:9,} {known:20} {importing:7.1f} {running:7.1f} {running / peer:11.0f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
