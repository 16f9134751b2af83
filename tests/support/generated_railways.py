"""Small random railways, and what must hold on each.

`python tests/support/generated_railways.py 5000` checks that many, from seed 0, and prints the seed of each that fails.
"""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

import emurail
from emurail.language.blueprint import Blueprint
from emurail.world.actions import Screen

SPEEDS = ["1", "1", "1", "1/2", "1/3", "0.9", "2/3", "0.75", "0.37", "5/7"]
LIMIT = 6000  # Far more than any of these needs.
REPEATED = 500  # Ticks for which a repeating railway is run.
STILL = 200  # For so long no train in an alarm may move. No breakdown or failure here lasts a tenth of it.
FOR_GOOD = 3000  # A train that has not moved for so long never will.


def draw_line(draws):
    """A single line with passing loops. Returns its rows, and the platforms of each station from west to east."""
    upper, lower, stations = ".", "╶", []

    def single(length):
        nonlocal upper, lower
        if length > 1 and (not stations or draws.random() < 0.4):
            stations.append([(1, len(lower) + draws.randrange(length))])
        upper, lower = upper + "." * length, lower + "─" * length

    single(draws.randint(2, 5))
    for _ in range(draws.randint(1, 4)):
        length = draws.randint(1, 4)
        column = len(lower) + 1 + draws.randrange(length)
        stations.append(draws.choice([[(0, column), (1, column)]] * 3 + [[(0, column)], [(1, column)]]))
        upper, lower = f"{upper}┌{'─' * length}┐", f"{lower}┵{'─' * length}┶"
        single(draws.randint(0, 6))
    stations.append([(1, len(lower))])
    return [f"{upper}...", f"{lower}──╴"], stations


def journey(draws, stations, departure):
    """The stops and times of a journey that calls at some of these stations, and ends at the last."""
    couples, tick = [f"DEPART {departure}"], departure
    for station in stations[:-1]:
        tick += draws.randint(3, 25)
        if draws.random() < 0.6:
            extras = [f"DEADLINE {tick}", f"DEPART {tick + draws.randint(0, 6)}", f"DWELL {draws.randint(0, 8)}"]
            couples.append(f"STOP {{ AT s{station}  {' '.join(e for e in extras if draws.random() < 0.4)} }}")
    if draws.random() < 0.8:
        couples.append(f"DEADLINE {tick + draws.randint(5, 60)}")
    return f"{'  '.join(couples)}  TARGET s{stations[-1]}"


def railway_text(seed, trains=(2, 6), disturbed=True, repeat=None):
    draws = Random(seed)
    rows, stations = draw_line(draws)
    repeat = draws.random() < 0.25 if repeat is None else repeat
    options = [
        (0.5, "INTERLOCK yes"),
        (0.3, "IN-TURN yes"),
        (0.5, f"DWELL {draws.randint(1, 5)}"),
        (0.3, f"REVERSING {draws.randint(1, 12)}"),
        (0.1, f"ACCELERATION {draws.choice(['1/2', '1/4', '0.3'])}"),
        (0.1, f"BRAKING {draws.choice(['1/2', '1/4', '0.3'])}"),
        (0.6 * disturbed, f"BREAKDOWNS {{ RATE 1/{draws.choice([30, 80, 200])}  SHORTEST 1  LONGEST 18 }}"),
        (0.4 * disturbed, f"FAILURES {{ RATE 1/{draws.choice([400, 1500])}  SHORTEST 2  LONGEST 18 }}"),
    ]
    settings = [text for chance, text in options if draws.random() < chance]
    settings.append(f"REPEAT yes  PATIENCE {draws.choice([40, 150])}" if repeat else f"LIMIT {LIMIT}")
    blocks = [
        f"STATION s{number} {{ {'  '.join(f'PLATFORM {row},{column}' for row, column in platforms)} }}"
        for number, platforms in enumerate(stations)
    ]
    for number in range(draws.randint(*trains)):
        start, target = draws.sample(range(len(stations)), 2)
        way = list(range(start, target + 1) if start < target else range(start, target - 1, -1))
        departure = draws.randint(0, 40)
        couples = [f"START s{start}  SPEED {draws.choice(SPEEDS)}", journey(draws, way[1:], departure)]
        if repeat and draws.random() < 0.6:
            couples.append(f"RETURN {{ {journey(draws, way[-2::-1], departure + draws.randint(10, 90))} }}")
        if repeat and draws.random() < 0.6:
            couples.append(f"PERIOD {draws.randint(150, 300)}")
        if draws.random() < 0.08:
            couples.append(f"ATTRIBUTES {{ slowness {draws.randint(2, 3)} }}")
        blocks.append(f"TRAIN t{number} {{ {'  '.join(couples)} }}")
    if draws.random() < 0.15:
        blocks.append(f"CELL slow {{ AT 1,{draws.randrange(1, len(rows[1]) - 1)}  ATTRIBUTES {{ slowness 3 }} }}")
    lines = [f"WORLD {{ LAWS rail  SEED {seed}  {'  '.join(settings)} }}", 'ZONE line { MAP """', *rows, '"""', *blocks]
    return "\n".join([*lines, "}"])


def load(text, **options):
    return emurail.load(Blueprint.from_texts({"world.emud": text}), **options)


def fleet_of(simulation):
    return simulation.world.laws["rail"].railway.fleet


def check_the_planner(seed):
    """Every train arrives and makes its stops, none is hauled off, and no alarm sounds."""
    lines = []
    text = railway_text(seed)
    simulation = load(text, trace=lambda tick, line: lines.append(line))
    repeats, fleet = simulation.world.last_tick is None, fleet_of(simulation)
    done = [0] * len(fleet)
    while not simulation.ended and simulation.tick < LIMIT:
        simulation.step()
        assert not simulation.world.alarms(), f"false alarm at tick {simulation.tick}"
        for train in () if "BRAKING" in text else fleet:  # There one may start too near a stop to halt at it.
            assert not (train.has_arrived and train.unserved_stops), f"{train.label} has missed a stop"
        if simulation.tick == REPEATED:
            done = [train.journeys for train in fleet]
        if repeats and simulation.tick >= REPEATED and all(t.journeys > n for t, n in zip(fleet, done, strict=True)):
            break
    assert all(train.journeys > count * repeats for train, count in zip(fleet, done, strict=True)), "gridlock"
    assert not [line for line in lines if "hauled off" in line or "Deadlock" in line]


def check_the_alarm(seed, controller="greedy"):
    """No train that an alarm names ever moves again, and each that never does is named. Returns whether any was."""
    simulation = load(railway_text(seed, repeat=False), controller=controller)
    fleet, named = fleet_of(simulation), {}
    while not simulation.ended:
        still = simulation.tick - max(max(train["entered"], train["departure"]) for train in fleet)
        if still > (STILL if all(train in named for train in fleet if train.is_on_map) else FOR_GOOD):
            break
        simulation.step()
        for alarm in simulation.world.alarms():
            for train in map(simulation.part, [*alarm["trains"], *alarm["behind"]]):
                named.setdefault(train, train["entered"])
        assert all(train["entered"] == tick for train, tick in named.items()), f"false alarm by {simulation.tick}"
    stuck = [train for train in fleet if train.is_on_map]
    assert simulation.metrics()["deadlocked"] == len(stuck), "missed alarm"
    return bool(stuck)


def check_the_timetable(seed):
    """A lone train under the planner keeps a timetable that has no warning, and does not keep one that has."""
    draws, text = Random(seed), railway_text(seed, trains=(1, 1), disturbed=False, repeat=False)
    text = text.replace(f"LIMIT {LIMIT}", f"LIMIT {draws.choice([LIMIT, draws.randint(20, 150)])}")
    simulation = load(text)
    is_kept = finish(simulation)["on_time"] == 1 and simulation.scores()["t0"] == 0
    assert is_kept == (not simulation.blueprint.warnings), f"kept: {is_kept}, {simulation.blueprint.warnings}"
    return is_kept


def finish(simulation):
    while not simulation.ended:
        simulation.step()
    return simulation.metrics()


def everything_asked(simulation):
    world, fleet = simulation.world, fleet_of(simulation)
    questions = ["trains", "alarm", "failures", "status"]
    questions += [f"{verb} {train.label}" for verb in ("why", "status") for train in fleet]
    answers = [
        world.questions[verb].answer(fleet[0], said, Screen())
        for verb, _, said in (q.partition(" ") for q in questions)
    ]
    return simulation.digest(), simulation.metrics(), simulation.scores(), simulation.ended, world.alarms(), answers


def check_a_save(seed, folder):
    """Every metric, answer and flag is the same after loading, and stays so."""
    draws = Random(seed)
    settings = {"deadlock-ends": draws.random() < 0.3}
    simulation = load(railway_text(seed), controller=draws.choice(["planner", "greedy", "random"]), settings=settings)
    for _ in range(draws.randint(1, 120)):
        if not simulation.ended:
            simulation.step()
    simulation.save(folder)
    twin = emurail.load(folder)
    for _ in range(40):
        assert everything_asked(twin) == everything_asked(simulation), f"differs at tick {simulation.tick}"
        if simulation.ended:
            break
        simulation.step()
        twin.step()


def orders_for(draws, text):
    """The same railway with dispatchers' orders for some trains, and scheduled faults and repairs."""
    stations, columns = text.count("STATION"), len(text.splitlines()[3])

    def dispatched(found):
        verb = draws.choice(["run", "hold", "siding", "route", "route", None, None])
        at = f"AT s{draws.randrange(stations)}" if verb in ("siding", "route") else ""
        return f"{found[0]} NOW {{ DISPATCHED {{ ORDER {verb}  {at} }} }}" if verb else found[0]

    text = re.sub(r"TRAIN t\d+ \{", dispatched, text)
    for subject, fault, repair in (("t0", "breakdown", "repair"), ("faulty", "failure", "repair-track")):
        start = draws.randint(1, 60)
        text += f"\nSCHEDULE {{ AT {start}  DO {fault}  ON {subject}  FOR {draws.randint(1, 30)} }}"
        text += f"\nSCHEDULE {{ AT {start + draws.randint(0, 30)}  DO {repair}  ON {subject} }}"
    cell = f"CELL faulty {{ AT 1,{draws.randrange(1, columns - 1)} }}  STATION s0"
    return re.sub(r"CELL slow .*", "", text).replace("STATION s0", cell, 1)


def check_a_batch(seed):
    """A compiled batch and the scheduler agree step for step, and on every metric. Returns the metrics."""
    draws = Random(seed)
    text = orders_for(draws, railway_text(seed, repeat=False)).replace(f"LIMIT {LIMIT}", "LIMIT 150")
    blueprint = Blueprint.from_texts({"world.emud": text}, {"fleet-score": draws.random() < 0.3})
    batches = [emurail.batch_env(blueprint, 1, None, seed, scheduled=scheduled) for scheduled in (False, True)]
    for batch in batches:
        batch.reset()
    codes = [2, 2, 2, 2, 1, 3, 0, 4, len(batches[0].action_names["t0"]) - 1]
    while True:
        actions = [[draws.choice(codes) for _ in batches[0].agents]]
        (_, rewards, *flags, info), (_, due_rewards, *due_flags, due_info) = (each.step(actions) for each in batches)
        compiled, scheduled = (each.state for each in batches)
        for field in compiled.trains.dtype.names:
            assert np.allclose(compiled.trains[field], scheduled.trains[field], 0), f"{field} at {compiled.tick}"
        assert np.allclose(rewards, due_rewards) and np.array_equal(flags, due_flags), f"at tick {compiled.tick}"
        if info["ended"][0]:
            metrics, due = ({k: v.item() for k, v in each["final_metrics"].items()} for each in (info, due_info))
            assert metrics.keys() == due.keys() and np.allclose([*metrics.values()], [*due.values()]), (metrics, due)
            return metrics


def check(seed):
    try:
        check_the_planner(seed)
        check_the_timetable(seed)
        check_a_batch(seed)
        with TemporaryDirectory() as folder:
            check_a_save(seed, folder)
        return check_the_alarm(seed)
    except (AssertionError, emurail.EmurailError) as error:
        print(f"seed {seed}: {error!s:.300}", flush=True)
        return None


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(check, range(first, first + count), chunksize=10))
    print(f"{count} railways: {outcomes.count(None)} failed. Under greedy, {outcomes.count(True)} ended in a deadlock.")
    sys.exit(None in outcomes)
