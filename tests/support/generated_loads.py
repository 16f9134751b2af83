"""Random railways with long trains and passengers, and what must hold on them.

`python tests/support/generated_loads.py 1000 [FIRST] [CHECK ...]` checks that many, drawn and described by turns.
"""

import re
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from generated_lines import assert_batches_agree, lines_text, time
from generated_railways import FOR_GOOD, STILL, everything_asked, load, railway_text

import emurail
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.kernel.passenger_records import GroupState
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.operations.passenger_reports import journey_rows
from emurail.rail import METRE, NOWHERE


def is_described(seed):
    return seed % 2 == 1


def with_lengths(draws, text):
    """Give drawn trains 1 to 6 cells. On lines, give some stock 1 to 6 times 250 m, and limit some platforms."""
    text = re.sub(r"TRAIN \w+ \{", lambda found: f"{found[0]} LENGTH {draws.randint(1, 6)} ", text)
    text = re.sub(r"LENGTH (50|400)m", lambda _: f"LENGTH {250 * draws.randint(1, 6)}m", text)
    blocks = re.compile(r"LENGTH ([0-9]+)00m  TRACKS")
    text = blocks.sub(lambda found: f"BLOCKS {draws.randint(1, max(1, int(found[1]) // 10))}  {found[0]}", text)
    platforms = [""] * 3 + [f"LENGTH {metres}m" for metres in (300, 800, 1500)]
    return re.sub(r"PLATFORMS \d", lambda found: f"{found[0]}  {draws.choice(platforms)}", text)


def with_passengers(draws, text):
    """Add demand, capacities, boarding times, transfer times and connections."""
    has_clock, stations = "CLOCK" in text, re.findall(r"STATION (\w+)", text)
    trains = re.findall(r"(?:SERVICE|TRAIN) (\w+)", text)

    def when(share):
        return time(int(share * 90)) if has_clock else int(share * 80)

    def span(ticks):
        return f"{ticks * 20}s" if has_clock else ticks

    def doors(found):
        boarding = draws.choice(["", "", "BOARDING 1s" if has_clock else "BOARDING 1/8"])
        return f"{found[0]} {draws.choice(['', 'CAPACITY 7', 'CAPACITY 30', 'CAPACITY 30'])} {boarding} "

    text = re.sub(r"(STOCK|TRAIN) \w+ \{", doors, text)
    text = re.sub(r"STATION \w+ \{", lambda found: f"{found[0]} TRANSFER {span(draws.randint(0, 6))} ", text)
    text = text.replace("LAWS rail", f"LAWS rail  REWARDS {{ PASSENGER-DELAY {draws.choice([0, 1, 1])} }}")
    for _ in range(draws.randint(3, 25)):
        ends, start = "FROM {}  TO {}".format(*draws.sample(stations, 2)), draws.random() ** 2
        rate = f"PER-HOUR {draws.randint(5, 90)}" if has_clock else f"RATE 1/{draws.randint(2, 9)}"
        flow = f"{rate}  FIRST {when(start)}  LAST {when(start + draws.uniform(0.1, 1))}"
        text += f"\nDEMAND {{ {ends}  {draws.choice([flow, f'AT {when(start)}  COUNT {draws.randint(1, 40)}'])} }}"
    for _ in range(draws.randint(0, 8)):
        feeder, onward, station = draws.choice(trains), draws.choice(trains), draws.choice(stations)
        text += f"\nCONNECTION {{ FROM {feeder}  TO {onward}  AT {station}  WAIT {span(draws.randint(1, 40))} }}"
    return text


def loaded_text(seed, has_passengers=True, repeat=None):
    draws = Random(seed)
    text = lines_text(seed) if is_described(seed) else railway_text(seed, repeat=repeat)
    text = with_lengths(draws, text) if draws.random() < 0.7 or not has_passengers else text
    return with_passengers(draws, text) if has_passengers else text


def assert_no_track_is_shared(railway):
    """Each train covers as much track as it is long, in one piece, and is the only holder of that."""
    network, expected = railway.network, np.full(len(railway.resources), NOWHERE)
    for train in railway.on_the_line():
        places = [train["place"], *train.body]
        resources = network.places["resource"][places]
        assert (expected[resources] == NOWHERE).all() and len(set(resources)) == len(places), "two trains share track"
        expected[resources] = train.handle
        for ahead, behind in zip(network.cells_of(places), places[1:], strict=False):
            beside = {
                cell for place in network.places_in(network.cell_of(behind)) for cell in network.cells_after(place)
            }
            assert ahead in beside, f"{train.title} is in pieces"
        if railway.is_described:
            rooms = network.blocks["room"][places].tolist()
            rooms[0] = rooms[0] if train.is_at_platform else min(rooms[0], train["progress"] // METRE)
            assert len(rooms) == 1 or sum(rooms[:-1]) < train.service.stock.length, f"{train.title} holds too much"
        else:
            assert len(places) <= train.service.length
    assert np.array_equal(railway.resources["holder"], expected), "track is held by a train that is not on it"


def assert_passengers_add_up(railway):
    """Each passenger is in exactly one place, and no train is over its capacity."""
    passengers = railway.passengers
    travelling, tally = passengers.travelling(), passengers.tally
    used = passengers.groups[: tally["groups"]]
    assert (used["count"] > 0).all() and len(travelling) == (used["state"] <= GroupState.RIDING.value).sum()
    assert tally["passengers"] == tally["delivered"] + tally["stranded"] + travelling["count"].sum()
    assert passengers.stations["waiting"].sum() + passengers.loads["aboard"].sum() == travelling["count"].sum()
    assert (passengers.loads["aboard"] <= passengers.loads["capacity"]).all(), "a train is over its capacity"
    assert railway.settings.repeat or used["count"].sum() == tally["passengers"]
    assert not passengers.loads["aboard"][railway.trains["state"] < emurail.rail.TrainState.MOVING.value].any()


def step_and_check(simulation):
    simulation.step()
    railway = railway_of(simulation.world)
    assert_no_track_is_shared(railway)
    if railway.passengers:
        assert_passengers_add_up(railway)


def is_warned_of(simulation):
    return any(re.search("too (short|long)", warning.message) for warning in simulation.blueprint.warnings)


def check_lengths(seed):
    """Under the planner every train arrives and no alarm sounds, or `check` has warned. Returns which."""
    text = loaded_text(seed, has_passengers=False, repeat=False)
    return _run_to_the_end(seed, load(text, parameters={"effort": 2}))


def _run_to_the_end(seed, simulation):
    has_alarm = False
    while not simulation.ended:
        step_and_check(simulation)
        has_alarm |= simulation.tick % 5 == 0 and bool(simulation.world.alarms())
    metrics = simulation.metrics()
    has_finished = metrics["arrived"] == metrics["trains"] and not has_alarm
    assert has_finished or is_warned_of(simulation), (metrics, has_alarm)
    if not has_finished:
        print(f"seed {seed} was warned of, and did not finish: {metrics['arrived']} of {metrics['trains']}", flush=True)
    return ("finished" if has_finished else "did not finish") + (", warned of" if is_warned_of(simulation) else "")


def check_a_network(seed):
    """As `check_lengths`, on what `emurail generate` makes, with its limit put off."""
    draws = Random(seed)
    choices = {"trains": draws.randint(5, 25), "cities": draws.randint(2, 5), "stops": draws.randint(0, 2)}
    choices |= draws.choice([{"layout": "flatland"}, {"single_track": draws.choice([0, 0.5, 1])}])
    choices |= draws.choice([{}, {"breakdown_interval": 300}])
    with TemporaryDirectory() as folder:
        emurail.generate(seed=seed, **choices).write(folder)
        files = {file.relative_to(folder).as_posix(): file.read_text() for file in Path(folder).rglob("*.emud")}
    texts = {name: with_lengths(draws, text) for name, text in sorted(files.items())}
    blueprint = Blueprint.from_texts(texts, {"limit": 20_000, "interlock": draws.random() < 0.3})
    return _run_to_the_end(seed, emurail.load(blueprint, parameters={"effort": 1}))


def check_the_alarm(seed):
    """No long train that an alarm names ever moves again, and on a drawn map each that never does is named."""
    simulation = load(loaded_text(seed, has_passengers=False, repeat=False), controller="greedy")
    railway, named = railway_of(simulation.world), {}
    while not simulation.ended:
        still = simulation.tick - max(max(train["entered"], train["departure"]) for train in railway.fleet)
        if still > (STILL if all(train in named for train in railway.on_the_line()) else FOR_GOOD):
            break
        step_and_check(simulation)
        for alarm in simulation.world.alarms():
            for train in map(simulation.part, [*alarm["trains"], *alarm["behind"]]):
                named.setdefault(train, train["entered"])
        assert all(train["entered"] == tick for train, tick in named.items()), f"false alarm by {simulation.tick}"
    assert {*railway.on_the_line()} <= {*named}, "missed alarm"
    return "deadlock" if named else "no deadlock"


def check_passengers(seed):
    """Nobody is made or lost, and the trains' penalties for passengers add up to the metric."""
    draws, text = Random(seed), loaded_text(seed)
    controller, runs = draws.choice(["planner", "planner", "greedy", "random"]), []
    parameters = {"effort": 2, "connections": draws.choice(["weigh", "always"])} if controller == "planner" else {}
    for factor in (1, 0)[: 1 if controller == "planner" else 2]:
        own = re.sub(r"PASSENGER-DELAY \d", f"PASSENGER-DELAY {factor}", text)
        simulation = load(own, controller=controller, parameters=parameters)
        while not simulation.ended and simulation.tick < 1500:
            step_and_check(simulation)
        runs.append(simulation)
    metrics, railway = simulation.metrics(), railway_of(simulation.world)
    if controller == "planner" and not railway.settings.repeat and simulation.ended:
        assert metrics["passengers"] == metrics["delivered"] + metrics["stranded"] or is_warned_of(simulation)
    if not railway.settings.repeat:
        rows = [*journey_rows(railway, railway.passengers)]
        assert sum(row["count"] for row in rows) == metrics["passengers"]
        total = sum(row["count"] * (row["delay"] or 0) for row in rows)
        assert abs(total - metrics["passenger_delay"]) <= 0.005 * metrics["passengers"]
        if len(runs) == 2:
            penalty = sum(runs[1].scores().values()) - sum(runs[0].scores().values())
            minutes = penalty * (railway.settings.tick_seconds / 60 or 1)
            assert np.isclose(minutes, metrics["passenger_delay"]), (minutes, metrics)
    return [name for name in ("delivered", "stranded", "left_behind", "missed_connections") if metrics[name]]


def check_a_save(seed):
    """A save at any tick goes on exactly as the run does."""
    draws = Random(seed)
    controller = draws.choice(["planner", "planner", "greedy", "random"])
    parameters = {"effort": 2, "connections": draws.choice(["weigh", "always"])} if controller == "planner" else {}
    simulation = load(loaded_text(seed), controller=controller, parameters=parameters)
    for _ in range(draws.randint(1, 500 if is_described(seed) else 120)):
        if not simulation.ended:
            simulation.step()
    with TemporaryDirectory() as folder:
        simulation.save(folder)
        twin = emurail.load(folder)
    for tick in range(200):
        if tick % 40 == 0:
            assert everything_asked(twin) == everything_asked(simulation), f"differs at tick {simulation.tick}"
        if not simulation.ended:
            simulation.step()
            step_and_check(twin)
    railways = [railway_of(each.world) for each in (simulation, twin)]
    assert twin.digest() == simulation.digest(), "differs at the end"
    assert len({repr([*journey_rows(railway, railway.passengers)]) for railway in railways}) == 1, "journeys differ"
    return "resumed"


def check_a_batch(seed):
    """A compiled batch and the scheduler agree step for step, and on every metric."""
    draws, text = Random(seed), loaded_text(seed, repeat=False)
    blueprint = Blueprint.from_texts({"world.emud": text}, {"limit": 400 if is_described(seed) else 150})
    assert_batches_agree(blueprint, seed, draws, share_forward=12)
    return "agreed"


CHECKS = {
    "lengths": check_lengths,
    "network": check_a_network,
    "alarm": check_the_alarm,
    "passengers": check_passengers,
    "save": check_a_save,
    "batch": check_a_batch,
}


def check(names, seed):
    outcomes = []
    for name in names:
        try:
            found = CHECKS[name](seed)
            outcomes += [f"{name}: {each}" for each in (found if isinstance(found, list) else [found])]
        except (AssertionError, ValueError, emurail.EmurailError) as error:
            print(f"seed {seed}, {name}: {error!s:.300}", flush=True)
            outcomes.append("failed")
    return outcomes


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(check, sys.argv[3:] or CHECKS), range(first, first + count), chunksize=5)
        tally = Counter(outcome for outcomes in found for outcome in outcomes)
    print("\n".join(f"{number:6} {outcome}" for outcome, number in sorted(tally.items())))
    sys.exit("failed" in tally)
