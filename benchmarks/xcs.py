"""How well `xcs` learns, its speed beside xcsf, and whether a served world with it keeps its ticks."""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from served import PASSWORD, served, ticks_of, visitor

import emurail
from emurail.control.persistence.learned_state import read_learned_states

HERE = Path(__file__).parent
OPTIMA = {"woods1": 1.6875, "woods2": 1.6875, "maze4": 3.5}
CELLS = {"woods1": 16, "woods2": 288, "maze4": 26}
APART = 1_000_000  # Trials have consecutive seeds, so runs must start far apart to share none.
POPULATION = 1_000
WARM_UP, TIMED = 15_000, 15_000  # Steps.
ZONES, ROOMS, ACTIVE = 7, 15, 20


def play(simulation: emurail.Simulation, seed: int) -> int:
    simulation.reset(seed)
    while not simulation.ended:
        simulation.step()
    return simulation.tick


def starts(world: str) -> dict[int, int]:
    """For each cell, a seed that starts a trial there."""
    simulation, seeds = emurail.load(world), {}
    for seed in count():
        simulation.reset(seed)
        seeds.setdefault(simulation.part("animat").location.id, seed)
        if len(seeds) == CELLS[world]:
            break
    return seeds


def learning(arguments: argparse.Namespace, scratch: Path) -> None:
    print(f"Steps to food in the last tenth of {arguments.trials:,} trials, and then frozen, over all starts:")
    for world, optimum in OPTIMA.items():
        late, frozen, seeds = [], [], starts(world).values()
        for run in range(arguments.seeds):
            simulation = emurail.load(world, controller="xcs")
            steps = [play(simulation, run * APART + trial) for trial in range(arguments.trials)]
            late.append(statistics.fmean(steps[-(len(steps) // 10) :]))
            simulation.export_learning(scratch / "learnt")
            taught = emurail.load(world, controller="xcs", learnt=scratch / "learnt", frozen=True)
            frozen.append(statistics.fmean(play(taught, seed) for seed in seeds))
        for name, means in (("late", late), ("frozen", frozen)):
            near = sum(mean <= 1.05 * optimum for mean in means)
            print(f"{world:7}{name:7}", *(f"{mean:.4f}" for mean in means), f" {near} within 5% of {optimum}")


class Prober(emurail.Controller):
    way = 0

    def process(self, percept: emurail.Percept) -> str:
        self.around = percept.around
        return percept.commands[self.way]


def as_table(world: str) -> dict[str, Any]:
    """What is sensed in each cell, and where each move leads. None is food."""
    prober, senses, moves = Prober(), {}, {}
    simulation = emurail.load(world, controller=prober)
    for cell, seed in starts(world).items():
        for way in range(8):
            prober.way = way
            simulation.reset(seed)
            simulation.step()
            reached = None if simulation.ended else str(simulation.part("animat").location.id)
            moves.setdefault(cell, []).append(reached)
        senses[cell] = prober.around
    return {"senses": senses, "moves": moves}


def steps_per_second(simulation: emurail.Simulation, seeds: Iterator[int], least: int) -> float:
    steps, start = 0, time.process_time()
    while steps < least:
        steps += play(simulation, next(seeds))
    return steps / (time.process_time() - start)


def population_in(file: Path) -> tuple[int, int]:
    numerosity = read_learned_states(file)[0].arrays["numerosity"]
    return len(numerosity), int(numerosity.sum())


def speed(arguments: argparse.Namespace, scratch: Path) -> None:
    """Both explore at every step, which costs most. xcsf's world is a table; ours is the real one."""
    print("Steps per CPU-second (rules/classifiers):")
    for world in ("woods1", "maze4"):
        task, ratios = {**as_table(world), "population": POPULATION, "warm_up": WARM_UP, "steps": TIMED}, []
        for run in range(arguments.rounds):
            command, given = [arguments.xcsf, HERE / "xcsf_peer.py"], json.dumps({**task, "seed": run + 1})
            theirs = json.loads(subprocess.check_output(command, input=given, text=True).splitlines()[-1])
            simulation = emurail.load(world, controller="xcs", parameters={"population": POPULATION, "curiosity": 1})
            seeds = count(run * APART)
            steps_per_second(simulation, seeds, WARM_UP)
            ours = steps_per_second(simulation, seeds, TIMED)
            simulation.export_learning(scratch / "learnt")
            rules, classifiers = population_in(scratch / "learnt")
            ratios.append(ours / theirs["speed"])
            peer = f"{theirs['speed']:,.0f} ({theirs['rules']}/{theirs['classifiers']})"
            print(f"{world:7}xcsf {peer}  xcs {ours:,.0f} ({rules}/{classifiers})")
        print(f"{world:7}median ratio {statistics.median(ratios):.2f}")


def estate() -> str:
    """Seven rings of rooms, joined in a ring. Walkers roam at random, and the forager is paid in each ring's larder."""
    zones = []
    for zone in range(ZONES):
        lines = [f"ROOM r{room} {{ ATTRIBUTES {{ larder {'no' if room else 'yes'} }} }}" for room in range(ROOMS)]
        lines += [f"EXIT {{ FROM r{room}  TO r{(room + 1) % ROOMS}  NAME east  BACK west }}" for room in range(ROOMS)]
        lines.append(f"EXIT {{ FROM r3  TO z{(zone + 1) % ZONES}.r9  NAME up  BACK down }}")
        for number in range(zone + 1, ACTIVE, ZONES):
            lines.append(f"ELEMENT walker{number} {{ LOCATION r1  SKILLS go  PERCEIVES sight  CONTROL random }}")
        zones.append("\n".join([f"ZONE z{zone} {{", *lines, "}"]))
    return "\n".join(
        [
            'WORLD { NAME "The estate"  ENTRANCE z0.r0 }',
            *zones,
            'ACTION eat { REQUIRE { THAT (here.larder)  ELSE "There is no food here." }  REWARD 1 }',
            "ELEMENT forager { LOCATION z0.r1  SKILLS go, eat  PERCEIVES sight  CONTROL xcs",
            f"  PARAMETERS {{ population {POPULATION}  curiosity 1 }} }}",
        ]
    )


def serving(arguments: argparse.Namespace, scratch: Path) -> None:
    async def watch(port: int) -> tuple[int, int]:
        operator = await visitor(port, "Root", PASSWORD)
        await asyncio.sleep(arguments.seconds)
        return await ticks_of(operator)

    world, learnt = scratch / "estate.emud", scratch / "forager"
    world.write_text(estate())
    simulation = emurail.load(world)
    for _ in range(WARM_UP):
        simulation.step()
    simulation.save(scratch / "estate")  # So that the population is full from the first tick.
    simulation.export_learning(learnt)
    rules, classifiers = population_in(learnt)
    print(f"{ZONES} zones, {len(simulation.bindings)} active elements, {classifiers:,} classifiers in {rules} rules.")
    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "cache")  # The server starts with nothing compiled.
    with served(scratch / "estate", "--tick", arguments.tick) as server:
        ticks, missed = asyncio.run(watch(server.port))
    print(f"From an empty cache, {ticks:,} ticks of {arguments.tick} s were run, and {missed} missed.")


def main() -> None:
    parts = {part.__name__: part for part in (learning, speed, serving)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--xcsf", default=HERE.parent / ".venv-xcsf/bin/python", help="a Python with xcsf and NumPy")
    parser.add_argument("--tick", type=float, default=0.1)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[arguments.part](arguments, Path(folder))


if __name__ == "__main__":
    main()
