"""Random railways described by lines, and what must hold on them: `python generated_lines.py COUNT [FIRST]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from generated_railways import everything_asked

import emurail
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.parts import DispatchOrder
from emurail.laws.rail.operations.punctuality import timetable_rows
from emurail.rail import NOWHERE


def time(minutes):
    return f"{6 + minutes // 60}:{minutes % 60:02}"


def services_text(draws, count, number):
    """A service, and perhaps one back that it forms."""
    route = draws.sample(range(count), draws.randint(2, min(4, count)))
    every, first, trips = draws.choice([10, 20, 30]), draws.randint(1, 30), draws.randint(1, 4)
    is_paired, texts = draws.random() < 0.6, []
    for name, back, (start, *stops, target) in (("out", "in", route), ("in", "out", route[::-1]))[: 1 + is_paired]:
        calls, minutes = [], 0
        for stop in stops:
            minutes += draws.randint(3, 12)
            calls.append(draws.choice([f"STOP s{stop}", f"STOP {{ AT s{stop}  DEPART +{minutes}min }}"]))
        minutes += draws.randint(3, 12)
        texts.append(
            f"SERVICE {name}{number} {{ STOCK k{draws.randrange(2)}  PRIORITY {draws.choice([1, 1, 3])}  "
            f"FIRST {time(first)}  EVERY {every}min  LAST {time(first + every * (trips - 1))}  START s{start}  "
            f"{'  '.join(calls)}  TARGET s{target}  ARRIVE +{minutes}min  {f'FORMS {back}{number}' * is_paired} }}"
        )
        first += minutes + draws.randint(0, 10)
    return texts


def lines_text(seed):
    """A tree of stations, perhaps with a ring in it. Its timetable may be impossible to keep."""
    draws = Random(seed)
    count = draws.randint(2, 7)
    settings = [
        "RUN-TO-TIME yes",
        "DWELL 30s",
        "BREAKDOWNS { RATE 1/h  SHORTEST 2min  LONGEST 15min }",
        "FAILURES { RATE 1/30h  SHORTEST 2min  LONGEST 20min }",
    ]
    rows = [
        f"WORLD {{ LAWS rail  SEED {seed}  CLOCK {{ START 6:00  TICK {draws.choice([5, 10, 10, 30])}s }}  LIMIT 48:00",
        *(setting for setting in settings if draws.random() < 0.4),
        "}",
        "STOCK k0 { SPEED 100km/h  LENGTH 50m  TURNAROUND 2min }",
        "STOCK k1 { SPEED 140km/h  LENGTH 400m  ACCELERATION 0.7m/s2  BRAKING 0.6m/s2 }",
        "ZONE z {",
        *(f"STATION s{each} {{ PLATFORMS {draws.choice([1, 2, 2, 3])} }}" for each in range(count)),
    ]
    ends = [(draws.choice([each - 1, draws.randrange(each)]), each) for each in range(1, count)]
    ends += [tuple(draws.sample(range(count), 2))] * (draws.random() < 0.3)
    for number, pair in enumerate(ends):
        origin, destination = pair[:: draws.choice([1, 1, -1])]
        rows.append(
            f"LINE l{number} {{ FROM s{origin}  TO s{destination}  LENGTH {draws.randint(15, 70)}00m  "
            f"TRACKS {draws.choice([1, 1, 2, 2, 3])}  SPEED {draws.choice([60, 90, 120])}km/h  "
            f"HEADWAY {draws.choice([0, 0, 40, 90])}s }}"
        )
    for _ in range(draws.choice([0, 0, 1, 2])):
        line, start = f"l{draws.randrange(len(ends))}", draws.randint(0, 90)
        on = draws.choice([line, f"{line}  TRACK 1", f"{line}  SPEED 30km/h", f"s{draws.randrange(count)}  PLATFORM 1"])
        rows.append(f"WORKS {{ ON {on}  FROM {time(start)}  TO {time(start + draws.randint(5, 40))} }}")
    rows += [text for number in range(draws.randint(1, 3)) for text in services_text(draws, count, number)]
    return "\n".join([*rows, "}"])


def load(seed, **options):
    return emurail.load(Blueprint.from_texts({"world.emud": lines_text(seed)}), **options)


def assert_signalling_holds(railway):
    """No two trains share a block or a platform, or face each other in a section."""
    places = railway.network.places[railway.trains["place"][railway.trains["held"] != NOWHERE]]
    assert len(set(places["resource"].tolist())) == len(places), "two trains share track"
    sections = set(places["section"].tolist()) - {NOWHERE}
    assert not any(section ^ 1 in sections for section in sections), "two trains face each other"


def check_the_planner(seed, has_dispatcher=False):
    """Every trip arrives, none leaves early, and no alarm sounds. A dispatcher holds trains for a while."""
    draws, simulation = Random(seed), load(seed, controller="planner", parameters={"effort": 2})
    railway, held = railway_of(simulation.world), {}
    while not simulation.ended:
        if has_dispatcher and draws.random() < 0.01:
            held.setdefault(draws.choice(railway.fleet), simulation.tick + draws.randint(1, 100))
        for train, until in list(held.items()):
            railway.give_order(train, DispatchOrder("hold") if until > simulation.tick else None)
        held = {train: until for train, until in held.items() if until > simulation.tick}
        simulation.step()
        assert_signalling_holds(railway)
    metrics = simulation.metrics()
    assert metrics["arrived"] == metrics["trains"] and not metrics["deadlocked"], metrics
    for row in timetable_rows(railway):
        assert row["departure"] >= row["booked_departure"], row


def check_a_save(seed, folder):
    """Every metric and answer is the same after loading, and stays so."""
    draws = Random(seed)
    simulation = load(seed, controller=draws.choice(["planner", "planner", "greedy", "random"]))
    for _ in range(draws.randint(1, 500)):
        if not simulation.ended:
            simulation.step()
    simulation.save(folder)
    twin = emurail.load(folder)
    for tick in range(200):
        if tick % 50 == 0:
            assert everything_asked(twin) == everything_asked(simulation), f"differs at tick {simulation.tick}"
        if not simulation.ended:
            simulation.step()
            twin.step()
    assert timetable_rows(railway_of(twin.world)) == timetable_rows(railway_of(simulation.world))
    assert twin.digest() == simulation.digest()


def check_a_batch(seed):
    """A compiled batch and the scheduler agree step for step, and on every metric. Returns the metrics."""
    draws, blueprint = Random(seed), Blueprint.from_texts({"world.emud": lines_text(seed)}, {"limit": 400})
    return assert_batches_agree(blueprint, seed, draws, share_forward=30)


def assert_batches_agree(blueprint, seed, draws, share_forward):
    """Step a world both ways, with `share_forward` more chances of going forward than of any other action."""
    batches = [emurail.batch_env(blueprint, 1, seed=seed, scheduled=scheduled) for scheduled in (False, True)]
    for batch in batches:
        batch.reset()
    codes = [*[2] * share_forward, *range(len(batches[0].action_names[batches[0].agents[0]]))]
    while True:
        actions = [[draws.choice(codes) for _ in batches[0].agents]]
        (*results, info), (*due_results, due_info) = (each.step(actions) for each in batches)
        assert all(map(np.allclose, results, due_results)), f"at tick {batches[0].state.tick}"
        if info["ended"][0]:
            metrics, due = ({k: v.item() for k, v in each["final_metrics"].items()} for each in (info, due_info))
            assert metrics.keys() == due.keys() and np.allclose([*metrics.values()], [*due.values()]), (metrics, due)
            return metrics


def check(seed):
    with TemporaryDirectory() as folder:
        checks = {
            "planner": lambda: check_the_planner(seed),
            "dispatcher": lambda: check_the_planner(seed, has_dispatcher=True),
            "save": lambda: check_a_save(seed, folder),
            "batch": lambda: check_a_batch(seed),
        }
        for name, run in checks.items():
            try:
                run()
            except (AssertionError, emurail.EmurailError) as error:
                print(f"seed {seed}, {name}: {error!s:.300}", flush=True)
                return False
    return True


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(check, range(first, first + count), chunksize=5))
    print(f"{count} railways: {outcomes.count(False)} failed.")
    sys.exit(False in outcomes)
