"""A whole emurail tick under `greedy`, against Flatland's bare step with the same moves on the same file."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import emurail
from emurail.rail import Panel

HERE = Path(__file__).parent


class Recorder(emurail.TeamController):
    """Moves as `greedy` does, and keeps the moves."""

    def reset(self) -> None:
        self.moves: list[list[int]] = []

    def process(self, percept: Panel) -> list[int]:
        self.moves.append(percept.shortest_moves().tolist())
        return self.moves[-1]


def play(simulation: emurail.Simulation) -> float:
    start = time.perf_counter()
    while not simulation.ended:
        simulation.step()
    return time.perf_counter() - start


def outcome(simulation: emurail.Simulation, trains: int) -> list[list[object]]:
    """Each train's state and cell."""
    laws = simulation.world.laws["rail"]
    senses = [laws.senses(simulation.part(f"t{handle}")) for handle in range(trains)]
    return [[int(each["state"]), each["cell"] and list(each["cell"])] for each in senses]


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a Flatland file; by default Flatland generates one with 100 trains")
    parser.add_argument("--flatland", default=HERE.parent / ".venv-flatland/bin/python", help="a Python that has it")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    def peer(*words: object) -> str:
        command = [arguments.flatland, "-W", "ignore", HERE / "flatland_peer.py", *words]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    file, world, moves = arguments.file or scratch / "generated.pkl", scratch / "world", scratch / "moves.json"
    if not arguments.file:
        peer("generate", file)
    subprocess.run([sys.executable, "-m", "emurail", "import", file, "--out", world], check=True)
    recorder = Recorder()
    play(emurail.load(world, controller=recorder))
    moves.write_text(json.dumps(recorder.moves))
    ticks, trains = len(recorder.moves), len(recorder.moves[0])

    print(f"{trains} trains, {ticks} ticks. Microseconds a tick:\nFlatland  emurail  ratio")
    ratios = []
    for _ in range(arguments.rounds):
        theirs = json.loads(peer("replay", file, moves).splitlines()[-1])
        simulation = emurail.load(world, controller="greedy")
        ours = play(simulation)
        if outcome(simulation, trains) != theirs["outcome"]:
            sys.exit("The two engines ended with their trains in different places.")
        ratios.append(theirs["seconds"] / ours)
        print(f"{theirs['seconds'] / ticks * 1e6:8.0f}  {ours / ticks * 1e6:7.1f}  {ratios[-1]:5.0f}")
    print(f"Median ratio: {statistics.median(ratios):.0f}. Every train ended in the same state and cell in both.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
