"""BART's day with 400,000 passengers, as a ratio to the same day without any: `passengers.py [FEED]`. Needs Linux.

Each figure is the least CPU time of `emurail run` in several rounds, with loading. The peer also lacks the connections.
"""

import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

from timetables import FEEDS, breakdowns, measured, run, timetable_of

PASSENGERS, CAPACITY, ROUNDS = 400_000, 1_000, 3


def single_passengers(world: Path) -> str:
    """A CSV file with a row for each passenger, between random stations at random seconds."""
    stations = re.findall(r"STATION (\S+)", "".join(file.read_text() for file in world.glob("*.emud")))
    draws = random.Random(0)
    times = (draws.randint(5 * 3600, 22 * 3600) for _ in range(PASSENGERS))
    rows = ("{},{},".format(*draws.sample(stations, 2)) + f"{t // 3600}:{t // 60 % 60:02}:{t % 60:02},1" for t in times)
    return "\n".join(["origin,destination,time,count", *rows])


def make_worlds(feed: Path, scratch: Path) -> dict[str, Path]:
    def imported(name: str, *words: object) -> Path:
        measured("-m", "emurail", "import", feed, "--date", FEEDS["bart.zip"][0], "--out", scratch / name, *words)
        return scratch / name

    plain, table = imported("plain"), scratch / "demand.csv"
    (plain / "connections.emud").unlink()
    table.write_text(single_passengers(plain))
    return {
        "no passengers": plain,
        "modelled flows": imported("flows", "--passengers", PASSENGERS, "--capacity", CAPACITY),
        "a row for each": imported("rows", "--demand", table, "--capacity", CAPACITY),
    }


def compare(worlds: dict[str, Path]) -> None:
    rounds = [{name: run(world) for name, world in worlds.items()} for _ in range(ROUNDS)]
    least = {name: min(each[name][1] for each in rounds) for name in worlds}
    for name, (metrics, _, memory) in rounds[0].items():
        shown = ("arrived", "passengers", "delivered", "left_behind", "missed_connections")
        facts = ", ".join(f"{key} {metrics[key]:,.0f}" for key in shown if key in metrics)
        print(f"  {name}: {least[name]:.1f} s, {least[name] / least['no passengers']:.2f} x, {memory:.0f} MB; {facts}")


def main() -> None:
    feed = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/gtfs/bart.zip")
    run(Path("regional"))  # It compiles what is not compiled yet.
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        worlds = make_worlds(feed, scratch)
        print("Undisturbed:", flush=True)
        compare(worlds)
        (scratch / "breakdowns.emud").write_text(breakdowns(timetable_of(worlds["no passengers"], scratch)[0], 0))
        for world in worlds.values():
            shutil.copy(scratch / "breakdowns.emud", world)
        print("With breakdowns:", flush=True)
        compare(worlds)


if __name__ == "__main__":
    main()
