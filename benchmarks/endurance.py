"""A repeating railway, left to itself: does every service still arrive at the end?"""

import argparse
import time
from collections import Counter

import emurail
from emurail.laws.rail.laws import railway_of

LAST = 5_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("world", nargs="?", default="junction")
parser.add_argument("--ticks", type=int, default=100_000)
arguments = parser.parse_args()

happenings = ("breaks down", "has failed", "forward to tick", "reverses", "is hauled off", "Deadlock")
told: Counter[str] = Counter()
simulation = emurail.load(
    arguments.world,
    settings={"repeat": True},
    trace=lambda tick, line: told.update(each for each in happenings if each in line),
)
fleet, start = railway_of(simulation.world).fleet, time.process_time()
before = [0] * len(fleet)
while simulation.tick < arguments.ticks:
    simulation.step()
    if simulation.tick == arguments.ticks - LAST:
        before = [train.journeys for train in fleet]
metrics = simulation.metrics()
print(f"{metrics['arrived']:,} journeys, {metrics['on_time']:,} on time, in {time.process_time() - start:.0f} s")
print("Lines of the trace:", {each: told[each] for each in happenings})
print(f"In the last {LAST:,} ticks:", {t.label: t.journeys - n for t, n in zip(fleet, before, strict=True)})
