"""The port's operating rules, and the deadlock alarm."""

import json

import numpy as np
import pytest
from helpers import at, command, finish, line, load_text, resumes_alike, step, train, write

import emurail
from emurail.laws.rail.display import status_text
from emurail.laws.rail.laws import railway_of

LOOPS = """
...┌───┐........┌───┐...
╶──┵───┶────────┵───┶──╴
""".strip()


def under(settings, *trains, drawing=LOOPS):
    return load_text(line(*trains, drawing=drawing, world=settings))


@pytest.mark.parametrize(
    ("settings", "follower", "column"), [("", "a", 2), ("IN-TURN yes", "a", 1), ("IN-TURN yes", "c", 2)]
)
def test_in_turn_only_a_higher_handle_can_follow_at_once(settings, follower, column):
    trains = sorted([train(follower, "0,1", "0,9"), train("b", "0,2", "0,10")])
    assert at(step(under(settings, *trains, drawing="╶──────────╴"), 3), follower) == (0, column)


FACING = [train("east", "1,5", "1,22", "HEADING east"), train("west", "0,18", "1,1", "HEADING west")]


@pytest.mark.parametrize(("settings", "arrived"), [("KEEP-RIGHT yes", 0), ("KEEP-RIGHT yes  INTERLOCK yes", 2)])
def test_the_interlock_stops_a_head_on_in_one_section(settings, arrived):
    assert finish(under(settings, *FACING))["arrived"] == arrived


def test_why_names_the_train_for_which_the_interlock_holds_one():
    simulation = step(under("INTERLOCK yes", *FACING), 7)
    assert at(simulation, "west") == (0, 16)
    assert status_text.why(simulation.part("west")).startswith(
        "West is held by the interlock for east, which is moving"
    )


def test_a_ring_over_two_sections_stays_possible():
    trains = train("a", "1,1", "1,9", "HEADING east"), train("b", "1,9", "1,1", "HEADING west")
    simulation = under("INTERLOCK yes", *trains, drawing="...╷\n╶──┴──────╴".replace("...╷", "...╷......."))
    finish(simulation)
    (alarm,) = simulation.world.alarms()
    assert (alarm["trains"], alarm["cells"]) == (["a", "b"], ["1,3", "1,4"])


@pytest.mark.parametrize("platforms", ["", "STATION s { PLATFORM 0,5 }"])
@pytest.mark.parametrize("control", ["greedy", "planner"])
@pytest.mark.parametrize(("settings", "row"), [("", 1), ("KEEP-RIGHT yes", 0)])
def test_westbound_trains_take_the_northern_road_whatever_platform_is_on_it(settings, row, control, platforms):
    simulation = under(settings, train("a", "1,9", "1,1", "HEADING west", control), platforms)
    assert (row, 5) in [at(step(simulation, 1), "a") for _ in range(12)]


def test_northbound_trains_take_the_eastern_road():
    drawing = "╷.\n┞┐\n││\n┟┘\n╵.".replace("┞", "┢").replace("┢", "├").replace("┟", "├")
    simulation = under("KEEP-RIGHT yes", train("a", "4,0", "0,0"), drawing=drawing)
    assert (2, 1) in [at(step(simulation, 1), "a") for _ in range(8)]


def test_the_ports_rules_bring_its_limit_and_its_score():
    trains = train("a", "0,1", "0,5", "DEADLINE 20"), train("b", "0,6", "0,10", "DEADLINE 7", "none")
    seats = "SEAT one { TRAINS a }  SEAT two { TRAINS b }  SCHEDULE { AT 1  DO run  BY b  ON b }"
    late = "SCHEDULE { AT 3  DO breakdown  ON b  FOR 9 }"
    simulation = load_text(line(*trains, seats, late, world='RULES "flatland-port"').replace("LIMIT 60", ""))
    assert simulation.world.limit == 8 * (12 + 1 + 20)
    metrics = finish(simulation)
    assert (metrics["score"], metrics["score_one"], metrics["score_two"]) == (1020, 1021, 1020)


def test_a_batch_keeps_the_ports_rules_as_the_scheduler_does():
    batches = [emurail.batch_env("crosslink", 2, scheduled=each, settings={"dwell": 3}) for each in (False, True)]
    draws = np.random.default_rng(0)
    for batch in batches:
        batch.reset()
    for _ in range(300):
        actions = draws.choice(5, size=(2, 24), p=[0.1, 0.15, 0.55, 0.15, 0.05])
        assert np.array_equal(*(batch.step(actions)[0] for batch in batches))


def test_the_planner_runs_crosslink_and_greedy_deadlocks_it():
    planned, greedy = (finish(emurail.load("crosslink", controller=name)) for name in ("planner", "greedy"))
    assert (planned["arrived"], planned["deadlocked"]) == (24, 0)
    assert greedy["deadlocked"] >= 2
    assert resumes_alike(step(emurail.load("crosslink"), 100), 100)


def ring(size, top=0, prefix="t"):
    """A circle of track that is full of trains, all going clockwise."""
    half = size // 2
    cells = [(top, column, "east" if column else "north") for column in range(half)]
    cells += [(top + 1, column, "west" if column < half - 1 else "south") for column in reversed(range(half))]
    trains = [
        train(f"{prefix}{n}", f"{row},{column}", "{},{}".format(*cells[n - 1][:2]), f"HEADING {heading}")
        for n, (row, column, heading) in enumerate(cells)
    ]
    return f"┌{'─' * (half - 2)}┐\n└{'─' * (half - 2)}┘", trains


def test_a_ring_of_two_is_named_with_its_cells_and_its_queue():
    trains = train("a", "0,3", "0,10"), train("b", "0,8", "0,1"), train("c", "0,1", "0,10")
    simulation = step(under("", *trains, drawing="╶──────────╴"), 12)
    (alarm,) = simulation.world.alarms()
    assert (alarm["trains"], alarm["cells"], alarm["behind"]) == (["a", "b"], ["0,5", "0,6"], ["c"])
    assert status_text.why(simulation.part("a")).startswith(
        "A is in a deadlock: a at 0,5 waits for b at 0,6, which waits for a."
    )
    assert status_text.why(simulation.part("c")).startswith("C is queued behind a deadlock")


@pytest.mark.parametrize("size", [4, 6])
def test_a_full_circle_is_a_deadlock_only_where_trains_move_in_turn(size):
    drawing, trains = ring(size)
    (alarm,) = step(under("IN-TURN yes", *trains, drawing=drawing), 5).world.alarms()
    assert alarm["trains"] == [f"t{n}" for n in range(size)]
    assert len(set(alarm["cells"])) == size
    broken = step(under("", *trains, "SCHEDULE { AT 3  DO breakdown  ON t2  FOR 9 }", drawing=drawing), 5)
    assert broken.world.alarms() == []
    assert "no deadlock, but a queue behind t2, which is broken down" in status_text.why(broken.part("t0"))
    assert finish(broken)["arrived"] == size


def test_two_rings_at_once_are_named_apart():
    (upper, four), (lower, six) = ring(4), ring(6, top=3, prefix="u")
    simulation = step(under("IN-TURN yes", *four, *six, drawing=f"{upper}\n.\n{lower}"), 5)
    assert [len(alarm["trains"]) for alarm in simulation.world.alarms()] == [4, 6]
    assert simulation.metrics()["deadlocked"] == 10


def test_a_queue_behind_a_breakdown_is_no_ring():
    trains = [train(label, f"0,{column}", "0,10") for column, label in enumerate("abc", 1)]
    breakdown = "SCHEDULE { AT 4  DO breakdown  ON c  FOR 30 }"
    simulation = step(under("DEADLOCK-ENDS yes", *trains, breakdown, drawing="╶──────────╴"), 20)
    assert (simulation.world.alarms(), simulation.ended) == ([], None)
    assert status_text.why(simulation.part("a")).endswith(
        "a queue behind c, which is broken down at 0,4 until tick 34."
    )


def test_a_run_can_end_at_a_deadlock_and_reports_it():
    write("world.emud", line(train("a", "0,1", "0,10"), train("b", "0,10", "0,1")))
    (trial,) = json.loads(command("run", "world.emud", "--set", "deadlock-ends=yes", "--json").stdout)["trials"]
    assert (trial["tick"], trial["ended"]) == (9, "there is a deadlock of a and b")
    assert trial["alarms"][0]["cells"] == ["0,5", "0,6"]
    assert "Deadlock: a at 0,5 waits for b at 0,6, which waits for a." in command("run", "world.emud").stdout


@pytest.mark.slow
def test_the_planner_keeps_clear_of_the_interlock_with_trains_that_start_within_sections():
    for seed in range(4):
        blueprint = emurail.generate(trains=20, cities=3, rails=1, breakdown_interval=150, seed=seed)
        simulation = emurail.load(blueprint, settings={"interlock": True, "in-turn": True, "limit": 3000})
        assert finish(simulation)["arrived"] == len(railway_of(simulation.world).fleet)
