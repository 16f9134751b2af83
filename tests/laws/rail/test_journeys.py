"""Calls, turnarounds, patience, and the metrics of runs that end early or never."""

import pytest
from helpers import FAULTS, Script, finish, line, load_text, resumes_alike, step, traced, train

import emurail
from emurail.laws.rail.display import status_text


def test_a_slow_train_calls_once_at_a_stop():
    assert finish(emurail.load(FAULTS / "call-fires-twice.emud"))["calls"] == 1


def test_a_call_fires_for_a_train_that_is_halted_at_its_stop_by_another():
    trains = train("a", "0,1", "0,10", "STOP 0,4"), train("b", "0,5", "0,10")
    rules = "SCHEDULE { AT 3  DO breakdown  ON b  FOR 9 }"
    text = line(*trains, rules, world="ATTRIBUTES { calls 0 }")
    text += "REACTION count { ON call  SET (world.calls += 1) }  METRIC calls { VALUE (world.calls) }"
    assert finish(load_text(text))["calls"] == 1


@pytest.mark.parametrize("control", ["planner", Script("run")])
def test_each_call_at_one_station_needs_a_halt_of_its_own(control):
    simulation, lines = traced(FAULTS / "second-call-skipped.emud", controller=control)
    finish(simulation)
    assert [each.split()[3].strip(",") for each in lines if each.startswith("t calls")] == ["mill", "pond", "mill"]
    assert simulation.scores() == {"t": 0}


@pytest.mark.parametrize("orders", [["route far"], ["siding far", *[None] * 30, "run"]])
def test_an_ordered_train_calls_at_the_stops_on_its_way(orders):
    simulation, lines = traced(FAULTS / "route-skips-stop.emud", controller=Script(*orders))
    assert finish(simulation)["arrived"] == 1 and simulation.scores() == {"up": 0}
    assert any(each.startswith("up calls at mill") for each in lines)


def test_an_order_to_the_track_beside_a_stop_is_obeyed():
    simulation = step(emurail.load(FAULTS / "route-skips-stop.emud", controller=Script("siding 1,6")), 20)
    assert status_text.why(simulation.part("up")) == "Up stands as ordered: siding 1,6."


def test_a_return_journey_waits_for_dwelling_and_reversing():
    simulation = step(emurail.load(FAULTS / "turnaround-takes-no-time.emud"), 20)
    assert status_text.why(simulation.part("t")) == "T is turning round, and can go at tick 41."
    assert resumes_alike(simulation, 20) and not simulation.part("t").is_on_map
    assert step(simulation, 1).part("t").is_on_map


@pytest.mark.slow
def test_a_train_that_waits_for_its_turn_is_not_hauled_off():
    simulation, lines = traced(FAULTS / "hauled-off-in-turn", settings={"repeat": True})
    step(simulation, 4000)
    assert not [each for each in lines if "hauled off" in each]


def test_trains_that_could_reverse_and_stay_nose_to_nose_are_hauled_off():
    trains = train("a", "0,1", "0,10"), train("b", "0,10", "0,1")
    drivers = {label: Script(*["forward"] * 5, *["stop"] * 40) for label in "ab"}
    simulation = step(load_text(line(*trains, world="REPEAT yes  PATIENCE 10  REVERSING 5"), controller=drivers), 25)
    assert min(simulation.scores().values()) < 0


def test_a_journey_that_is_hauled_off_costs_as_a_cancellation():
    trains = train("a", "0,1", "0,10"), train("b", "0,10", "0,1")
    simulation = step(load_text(line(*trains, world="REPEAT yes  PATIENCE 10")), 21)
    assert simulation.scores() == {"a": -10, "b": 0}


def test_a_run_that_ends_early_charges_its_trains_up_to_the_limit():
    early = finish(emurail.load("first", controller="greedy", settings={"deadlock-ends": True}))
    whole, planned = finish(emurail.load("first", controller="greedy")), finish(emurail.load("first"))
    assert early == whole and early["makespan"] == 200
    assert early["normalized_reward"] < 0.5 and early["sum_of_costs"] > planned["sum_of_costs"]


@pytest.mark.parametrize("limit", ["LIMIT 60", ""])
def test_a_train_without_a_deadline_that_never_arrives_is_not_free(limit):
    text = line(train("a", "0,1", "0,10"), train("b", "0,10", "0,1"), world="DEADLOCK-ENDS yes")
    simulation = load_text(text.replace("LIMIT 60", limit))
    assert finish(simulation)["normalized_reward"] < 1 and max(simulation.scores().values()) < 0


def test_a_repeating_railway_has_no_makespan_and_no_charge_for_journeys_to_come():
    simulation = step(load_text(line(train("a", "0,1", "0,10", "DEADLINE 20  PERIOD 50"), world="REPEAT yes")), 130)
    assert simulation.metrics() == {"trains": 1, "arrived": 3, "on_time": 3, "deadlocked": 0, "normalized_reward": 1}
