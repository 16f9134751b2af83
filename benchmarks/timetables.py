"""Importing and running real GTFS feeds: `timetables.py [FOLDER]`, where the folder has the feeds. Needs Linux.

The peer is the time that Python takes to import Numba, which every run has to do.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from emurail.world.clock import clock_text, parse_time

# Each feed's date, and the seeds with breakdowns.
FEEDS = {
    "caltrain-2017": ("2017-07-19", 20),
    "wkd.zip": ("2023-05-10", 20),
    "bart.zip": ("2018-05-30", 3),
    "sao-paulo.zip": ("2008-01-02", 1),
}
TRIPS_A_BREAKDOWN, MINUTES = 50, (5, 40)


def measured(*words: object) -> tuple[str, float, float]:
    """Run Python. Return its output, its CPU-seconds and its peak memory in MB."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([sys.executable, *map(str, words)], stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0, words
        output.seek(0)
        return output.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def run(world: Path, *words: object) -> tuple[dict[str, float], float, float]:
    output, seconds, memory = measured("-m", "emurail", "run", world, "--json", *words)
    return json.loads(output)["trials"][0]["metrics"], seconds, memory


def is_within_a_minute(row: dict[str, str]) -> bool:
    pairs = [(row[name], row[f"booked_{name}"]) for name in ("arrival", "departure") if row[f"booked_{name}"]]
    return all(
        actual and abs(parse_time(actual).seconds - parse_time(booked).seconds) <= 60 for actual, booked in pairs
    )


def breakdowns(rows: list[dict[str, str]], seed: int) -> str:
    """A world file in which one trip of every `TRIPS_A_BREAKDOWN` breaks down at some time on its booked journey."""
    draws, times = random.Random(seed), defaultdict(list)
    for row in rows:
        times[row["train"]].append(int(parse_time(row["booked_departure"] or row["booked_arrival"]).seconds))
    return "".join(
        f"SCHEDULE {{ AT {clock_text(draws.randint(times[trip][0], times[trip][-1]))}  DO breakdown  ON {trip}  "
        f"FOR {draws.randint(*MINUTES)}min }}\n"
        for trip in draws.sample(sorted(times), -(-len(times) // TRIPS_A_BREAKDOWN))
    )


def timetable_of(world: Path, scratch: Path) -> tuple[list[dict[str, str]], dict[str, float], float, float]:
    """Run a world. Return the rows of its timetable, and then what `run` does."""
    results = run(world, "--timetable", scratch / "timetable.csv")
    with (scratch / "timetable.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)), *results


def measure(feed: Path, scratch: Path, peer: float) -> None:
    (day, seeds), world = FEEDS[feed.name], scratch / feed.stem
    _, importing, import_memory = measured("-m", "emurail", "import", feed, "--date", day, "--out", world)
    rows, metrics, running, memory = timetable_of(world, scratch)
    print(
        f"{feed.name}: {metrics['arrived']} of {metrics['trains']} trips, {metrics['deadlocked']} deadlocked, "
        f"{fmean(map(is_within_a_minute, rows)):.1%} of {len(rows):,} calls within a minute. "
        f"Import {importing:.1f} s, run {running:.1f} s, {(importing + running) / peer:.0f} x the peer, "
        f"{max(memory, import_memory):.0f} MB",
        flush=True,
    )
    trials = []
    for seed in range(seeds):
        (world / "breakdowns.emud").write_text(breakdowns(rows, seed))
        trials.append(run(world, "--seed", seed))
    complete = sum(each["arrived"] == each["trains"] for each, _, _ in trials)
    print(
        f"  with breakdowns: all arrive in {complete} of {seeds} seeds, "
        f"punctuality {fmean(each['punctuality'] for each, _, _ in trials):.1%}, "
        f"{fmean(seconds for _, seconds, _ in trials):.1f} s a run, {max(memory for _, _, memory in trials):.0f} MB",
        flush=True,
    )


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/gtfs")
    run(Path("branch"))  # It compiles what is not compiled yet.
    peer = min(measured("-c", "import numba")[1] for _ in range(3))
    print(f"import numba: {peer:.2f} CPU-seconds")
    with tempfile.TemporaryDirectory() as scratch:
        for name in FEEDS:
            if (folder / name).exists():
                measure(folder / name, Path(scratch), peer)
            else:
                print(f"{name} is not in {folder}")


if __name__ == "__main__":
    main()
