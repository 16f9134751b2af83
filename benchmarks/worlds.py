"""The speed of worlds that are written in text, in CPU time on one core.

`environments` compares them with Gymnasium's FrozenLake, Griddly and Minigrid, and `interpreter` with a plain Python
loop, each in the same run. Without an argument it runs both.
"""

import gc
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

import emurail
from emurail import editing
from emurail.control.interventions import Rebuild
from emurail.control.trials import run_trials
from emurail.envs import Batch
from emurail.language.blueprint import Blueprint

ROUNDS = 5
HERE = Path(__file__).parent
PEERS = HERE.parent / ".venv-grids/bin/python"
COMPILED = ("frozenlake", "taxi", "wumpus", "woods1", "maze4", "santa-fe", "sokoban", "crossing", "office")
WOODS = [".....", ".....", "OOF..", "OOO..", "OOO.."]
AROUND = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
BUSY = """
WORLD { }
ROOM hall { }  ROOM yard { }  ROOM store { }
EXIT { FROM hall  TO yard  NAME out  BACK in }
TEMPLATE crate { }
ELEMENT porter { LOCATION hall  PERCEIVES sight, sound  CONTROL random }
ACTION ring { SET (here.rung += 1)  EMIT { CHANNEL sound  RANGE 1  TEXT "A bell rings." } }
REACTION clock { EVERY 1  SET (world.hours += 1) }
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def bare_woods(steps: int) -> None:
    """The same walk with nothing around it: no percept, scheduler, score or digest."""
    rng, row, column = random.Random(0), 0, 0
    for _ in range(steps):
        down, across = rng.choice(AROUND)
        goal = (row + down) % 5, (column + across) % 5
        if WOODS[goal[0]][goal[1]] != "O":
            row, column = (0, 0) if WOODS[goal[0]][goal[1]] == "F" else goal


def steps_a_second(world: str, controller: str, trials: int) -> float:
    """With the set-up, the digest and the metrics of each trial."""
    simulation, results = emurail.load(world, controller=controller), []
    taken = seconds(lambda: results.extend(run_trials(simulation, trials, None, lambda done: None, lambda: None)))
    return sum(trial["tick"] for trial in results) / taken


def copies_a_second(copies: int = 50_000) -> float:
    """Restore two Sokoban states by turns, which differ by a push, and copy each."""
    problem = emurail.search_problem("sokoban")
    states = [problem.start, problem.start]
    for move in ("south", "west", "north"):
        states[1] = problem.step(states[1], f"move {move}")

    def work() -> None:
        for state in states * (copies // 2):
            problem.restore(state)
            problem.capture()

    return copies / seconds(work)


def solve_sokoban() -> None:
    """Search breadth first, from loading the world to its solution."""
    problem = emurail.search_problem("sokoban")
    frontier, seen = deque([problem.start]), {problem.start}
    while not (state := frontier.popleft()).ended:
        following = {problem.step(state, action) for action in problem.actions(state)} - seen
        seen |= following
        frontier += following
    assert state.tick == 33


def idle_world(parts: int) -> emurail.Simulation:
    """Half of the idle parts are rooms, and half are elements in them."""
    idle = (f"ROOM r{n} {{ }}  ELEMENT {{ LIKE crate  LOCATION r{n} }}\n" for n in range(parts // 2))
    return emurail.Simulation(Blueprint.from_texts({"world.emud": BUSY + "".join(idle)}))


def tick_cost(simulation: emurail.Simulation, ticks: int = 20_000) -> float:
    return seconds(lambda: [simulation.step() for _ in range(ticks)]) / ticks


def ring_of_rooms(rooms: int) -> emurail.Simulation:
    """Each room has a description, and exits both ways to the next."""
    text = "WORLD { }\n" + "".join(
        f'ROOM r{n} {{ NAME "Room {n}"  DESCRIPTION "Bare boards." }}\n'
        f"EXIT {{ FROM r{n}  TO r{(n + 1) % rooms}  NAME on  BACK back }}\n"
        for n in range(rooms)
    )
    return emurail.Simulation(Blueprint.from_texts({"world.emud": text}))


def load_time(rooms: int) -> float:
    gc.collect()  # Or the parsed files of an earlier round could be reused.
    return seconds(lambda: ring_of_rooms(rooms))


def edit_times(rooms: int, edits: int) -> list[float]:
    """A builder digs a room again and again, by the same steps as on a server."""
    simulation = ring_of_rooms(rooms)
    (dig,) = (tool for tool in editing.tools(simulation.world) if tool.verb == "dig")

    def edit(way: str) -> None:
        context = editing.EditContext(simulation.world, simulation.part("r0").id, None, ())
        texts, blueprint, world, _ = dig.use(context, f"{way} cellar {way}")
        simulation.runtime.try_controllers(world)
        simulation.intervene(Rebuild(texts, (blueprint, world)))

    return [seconds(partial(edit, f"way{number}")) for number in range(edits)]


def env_rate(env: gymnasium.Env, steps: int) -> float:
    """Steps a second under random actions, with the resets."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)

    def work() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / seconds(work)


def batch_rate(batch: Batch, steps: int = 1000) -> float:
    """The same for a batch, with its observations."""
    count = min(map(len, batch.action_names.values()))
    all_actions = np.random.default_rng(0).integers(count, size=(steps, batch.size, len(batch.agents)))
    batch.reset(0)

    def work() -> None:
        for actions in all_actions:
            batch.step(actions)

    return steps * batch.size / seconds(work)


def peer_rate(name: str) -> float:
    done = subprocess.run([PEERS, HERE / "grid_peers.py", name], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def first_time(code: str, cache: str) -> float:
    """How long some code takes in a new process, after its imports."""
    program = f"import time, emurail.envs.single\nstart = time.time()\n{code}\nprint(time.time() - start)"
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True).stdout)


def environments() -> None:
    rates = {"Gymnasium's FrozenLake": partial(env_rate, gymnasium.make("FrozenLake-v1"), 30_000)}
    for name in ("Griddly", "Minigrid"):
        try:
            peer_rate(name)
            rates[name] = partial(peer_rate, name)
        except (OSError, subprocess.CalledProcessError):
            print(f"{name} is left out. To install it: make .venv-grids/.ready")
    for world in COMPILED:
        rates[f"{world}, a batch of 256"] = partial(batch_rate, emurail.batch_env(world, 256, threads=1))
    for world in ("frozenlake", "wumpus"):
        rates[f"{world}, gym_env"] = partial(env_rate, emurail.gym_env(world), 30_000)
        rates[f"{world}, gym_env, interpreted"] = partial(env_rate, emurail.gym_env(world, scheduled=True), 3_000)
    rounds = [[rate() for rate in rates.values()] for _ in range(ROUNDS)]
    for index, name in enumerate(rates):
        rate = statistics.median(each[index] for each in rounds)
        ratio = statistics.median(each[index] / each[0] for each in rounds)
        print(f"{name:34} {rate:11,.0f} steps a second  {ratio:6.2f} x Gymnasium")

    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (first_time("emurail.gym_env('wumpus').reset()", cache) for _ in range(2))
    print(f"the first gym_env on a machine takes {cold:.1f} s, and the first in a later process {warm:.1f} s")
    slowest = max((seconds(partial(emurail.batch_env, world, 1)), world) for world in COMPILED)
    print(f"loading and compiling a bundled world takes at most {slowest[0]:.2f} s, for {slowest[1]}")


def interpreter() -> None:
    bare = statistics.median(200_000 / seconds(lambda: bare_woods(200_000)) for _ in range(ROUNDS))
    print(f"a bare loop         {bare:10,.0f} steps a second")
    for world, controller, trials in (
        ("woods1", "random", 2000),
        ("maze4", "qlearning", 2000),
        ("wumpus", "hunter", 1000),
        ("santa-fe", "koza", 20),
    ):
        rate = statistics.median(steps_a_second(world, controller, trials) for _ in range(ROUNDS))
        print(f"{f'{world}, {controller}':19} {rate:10,.0f} steps a second  1/{bare / rate:.0f} of the bare loop")

    rate = statistics.median(copies_a_second() for _ in range(ROUNDS))
    print(f"sokoban is restored and copied {rate:,.0f} times a second: 1/{bare / rate:.0f} of the bare loop")
    taken = statistics.median(seconds(solve_sokoban) for _ in range(ROUNDS))
    print(f"breadth-first search solves it in {taken:.2f} s, the time of {bare * taken:,.0f} steps of the bare loop")

    few, many = idle_world(1_000), idle_world(100_000)
    costs = [(tick_cost(few), tick_cost(many)) for _ in range(ROUNDS)]
    small, large = map(statistics.median, zip(*costs, strict=True))
    print(
        f"a tick among 1,000 idle parts {small * 1e6:.1f} µs; among 100,000 {large * 1e6:.1f} µs: {large / small:.2f} x"
    )
    del few, many

    times = [(load_time(1_000), load_time(10_000)) for _ in range(ROUNDS)]
    small, large = map(statistics.median, zip(*times, strict=True))
    print(f"1,000 rooms load in {small:.2f} s; 10,000 in {large:.2f} s: {large / small:.1f} x")
    first, *later = edit_times(10_000, 1 + ROUNDS)
    first, usual = first / large, statistics.median(later) / large
    print(f"there, the first edit takes {first:.2f} loads, and each later one {usual:.2f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["environments", "interpreter"]:
        {"environments": environments, "interpreter": interpreter}[part]()
