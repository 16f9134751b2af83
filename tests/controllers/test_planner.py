"""The planner among odd speeds, the interlock, failures and trains that obey someone else."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import FAULTS, Script, at, finish, line, load_text, resumes_alike, step, traced, train

import emurail
from emurail.laws.rail.display.status_text import why
from emurail.laws.rail.laws import railway_of

LOOPS = "...┌───┐........┌───┐...\n╶──┵───┶────────┵───┶──╴"


def test_it_plans_with_exact_speeds():
    path = FAULTS / "planner-cancels-odd-speeds.emud"
    planned, greedy = (finish(emurail.load(path, controller=name)) for name in ("planner", "greedy"))
    assert planned == greedy and planned["on_time"] == 2


@pytest.mark.parametrize("speed", ["0.99", "0.51", "3/7", "0.123"])
def test_a_train_that_can_just_make_the_limit_is_sent_out(speed):
    text = line(train("a", "0,1", "0,8", f"SPEED {speed}", "planner"))
    arrival = finish(load_text(text, controller="greedy"))["makespan"]
    assert finish(load_text(text, settings={"limit": arrival}))["arrived"] == 1


def test_it_plans_around_the_interlock():
    metrics = finish(emurail.load(FAULTS / "silent-gridlock.emud"))
    assert (metrics["arrived"], metrics["on_time"]) == (3, 3)


def test_a_train_is_not_left_standing_in_front_of_failed_track():
    simulation = emurail.load(FAULTS / "express-runs-into-works.emud")
    express = step(simulation, 239).part("sb502")
    while not express.has_arrived:
        simulation.step()
    assert simulation.tick < 480  # When the track is repaired.
    assert finish(simulation)["arrived"] == 8


def test_a_train_takes_the_other_track_round_a_failure():
    failure = "SCHEDULE { AT 6  DO failure  ON 1,18  FOR 40 }"
    simulation = load_text(line(train("a", "1,1", "1,22", "HEADING east", "planner"), failure, drawing=LOOPS))
    assert finish(simulation)["makespan"] == 25


def test_other_trains_are_planned_around_one_under_an_order():
    simulation, lines = traced(FAULTS / "order-leaves-the-plan.emud")
    step(simulation, 600)
    assert not [each for each in lines if "Deadlock" in each or "hauled off" in each]
    assert simulation.part("a").journeys >= 9 and simulation.part("b").journeys >= 8
    assert resumes_alike(simulation, 150)


def test_a_way_is_kept_free_for_a_train_of_another_controller_that_has_yet_to_leave():
    trains = train("a", "1,1", "1,22", "HEADING east", "planner"), train("b", "1,14", "1,1", "HEADING west  DEPART 8")
    assert finish(load_text(line(*trains, drawing=LOOPS)))["arrived"] == 2


def test_a_way_is_kept_free_along_an_ordered_route():
    trains = (
        train("a", "1,1", "1,22", "HEADING east", "none"),
        train("b", "1,10", "1,1", "HEADING west  DEPART 1", "planner"),
    )
    simulation = load_text(line(*trains, drawing=LOOPS), controller={"a": Script("route 0,5")})
    assert finish(simulation)["arrived"] == 2


def test_auto_hands_a_held_train_back_to_the_planner():
    text = (FAULTS / "order-leaves-the-plan.emud").read_text("utf-8").replace('"run"', '"auto"')
    simulation = step(load_text(text), 30)
    assert at(simulation, "a") is None
    assert step(simulation, 20).part("a").is_on_map and not simulation.part("a").railway.orders
    assert step(simulation, 400).metrics()["arrived"] >= 14


@pytest.mark.parametrize("control", ["planner", Script("run")])
def test_a_train_that_brakes_slowly_halts_at_its_stop(control):
    text = line(train("a", "0,1", "0,10", "STOP { AT 0,6  DEPART 20 }"), world="BRAKING 1/4  ACCELERATION 1/2")
    simulation = load_text(text, controller=control)
    assert finish(simulation)["arrived"] == 1 and simulation.scores() == {"a": 0}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak of memory as Linux gives it.")
def test_memory_follows_the_lengths_of_the_routes():
    Path("world.emud").write_bytes(gzip.decompress((FAULTS / "thousand-trains.emud.gz").read_bytes()))
    finish(emurail.load("first"))  # So that the compiler's memory does not count.
    program = (
        "import emurail; world = emurail.load('world.emud'); [world.step() for _ in range(3)]; "
        "print(*(line.split()[1] for line in open('/proc/self/status') if line.startswith(('VmPeak', 'VmHWM'))))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    address_space, memory = (int(kilobytes) / 1000 for kilobytes in done.stdout.split())
    assert memory < 600 and address_space < 3000


def three_loops(*trains, world=""):
    return f'''WORLD {{ LAWS rail  {world} }}
    ZONE z {{
      MAP """
        ╶───┐.......┌────┐.......┌────┐......┌───╴
        ╶───┶───────┵────┶───────┵────┶──────┵───╴
      """
      STATION w {{ PLATFORM 0,1  PLATFORM 1,1 }}
      STATION b {{ PLATFORM 0,14  PLATFORM 1,14 }}
      STATION h {{ PLATFORM 1,21 }}
      STATION c {{ PLATFORM 0,28  PLATFORM 1,28 }}
      STATION e {{ PLATFORM 0,40  PLATFORM 1,40 }}
      {" ".join(f"TRAIN t{number} {{ {each} }}" for number, each in enumerate(trains))}
    }}'''


def test_a_plan_whose_tolls_were_rounded_below_zero_is_resumed():
    text = three_loops(
        "START e  DEPART 14  SPEED 3/7  STOP h  TARGET b",
        "START e  DEPART 25  SPEED 1/2  STOP h  TARGET b",
        "START w  DEPART 5  SPEED 0.7  STOP b  STOP h  STOP c  TARGET e",
        "START w  DEPART 16  SPEED 3/7  STOP h  STOP c  TARGET e",
        world="LIMIT 2000",
    )
    assert resumes_alike(step(load_text(text), 52), 70)


@pytest.mark.parametrize(
    ("trains", "world"),
    [
        (["START e  DEPART 3  SPEED 0.9  TARGET h  RETURN { }", "START e  DEPART 3  SPEED 0.7  TARGET h"], ""),
        (["START e  TARGET b", "START c  DEPART 22  TARGET e"], "SCHEDULE { AT 10  DO breakdown  ON t0  FOR 40 }"),
    ],
    ids=["moving", "departing"],
)
def test_no_train_is_planned_to_wait_within_its_braking_distance(trains, world):
    simulation = load_text(three_loops(*trains, world="REPEAT yes  BRAKING 1/5") + world)
    for _ in range(150):
        assert not step(simulation, 1).world.alarms()
    assert simulation.metrics()["arrived"] > 4


@pytest.mark.parametrize("stops", ["STOP h  STOP h", "STOP e"])
def test_a_call_that_cannot_be_made_is_warned_of_and_given_up(stops):
    simulation = load_text(three_loops(f"START w  {stops}  TARGET e", world="LIMIT 200"))
    assert "cannot call at" in str(simulation.blueprint.warnings)
    assert finish(simulation)["arrived"] == 1 and simulation.scores() == {"t0": -1}


FOLLOWING = (
    train("slow", "0,2", "0,10", "HEADING east  SPEED 1/3  DEADLINE 60", "planner"),
    train("fast", "0,1", "0,10", "HEADING east  DEPART 5  DEADLINE 60", "planner"),
    "SCHEDULE { AT 9  DO breakdown  ON slow  FOR 10 }",
)


def test_no_train_is_halted_by_the_rules_where_that_is_charged():
    simulation = load_text(line(*FOLLOWING), settings={"scoring": "ecml-2026"})
    assert finish(simulation)["arrived"] == 2 and simulation.scores() == {"slow": 0, "fast": 0}


@pytest.mark.parametrize(("missed", "score"), [(3, -3), (100, -30)])
def test_a_late_stop_is_left_out_if_the_world_charges_less_for_that(missed, score):
    late = train("a", "0,1", "0,10", "HEADING east  STOP { AT 0,6  DEADLINE 4 }  DEADLINE 60", "planner")
    simulation = load_text(line(late, world=f"REWARDS {{ STOP-LATE 10  STOP-MISSED {missed} }}"))
    finish(simulation)
    assert simulation.scores() == {"a": score}


def test_the_first_plan_pushes_one_train_so_that_another_makes_the_limit():
    fast = train("fast", "0,1", "0,4", "HEADING east  DEPART 6", "planner")
    slow = train("slow", "0,1", "0,10", "HEADING east  SPEED 1/3", "planner")
    arrival = finish(load_text(line(slow)))["makespan"]
    simulation = load_text(line(fast, slow), settings={"limit": arrival}, parameters={"effort": 0})
    assert finish(simulation)["arrived"] == 2


def test_why_says_for_whom_a_train_is_held_and_until_when():
    trains = train("a", "0,1", "0,10", "HEADING east  DEADLINE 12", "planner")
    trains += train("b", "0,10", "0,1", "HEADING west  DEADLINE 50", "planner")
    simulation = step(load_text(line(trains)), 4)
    (start,) = re.findall(r"held by planner for a, .* planned to go at tick (\d+)", why(simulation.part("b")))
    assert at(step(simulation, int(start) - 5), "b") is None and at(step(simulation, 1), "b")


def test_a_trip_has_its_planned_route_when_it_is_formed_and_after_a_save():
    simulation = emurail.load("branch")
    railway, formed = railway_of(simulation.world), set()
    awaited = [each for each in railway.fleet if each["awaits_train"]]
    while not simulation.ended:
        simulation.step()
        for trip in (each for each in awaited if each.is_on_map and each not in formed):
            formed.add(trip)
            way = railway.planned_way(trip)
            assert way[0] == trip["place"] and railway.distances[railway.legs[trip["last_leg"]]["goal"], way[-1]] == 0
            twin = railway_of(simulation.copy().world)
            assert twin.planned_way(twin.fleet[trip.handle]) == way
    assert len(formed) == len(awaited) > 0
