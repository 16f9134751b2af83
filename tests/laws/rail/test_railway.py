"""The rail rules, the timetable, and the planner among other drivers."""

from fractions import Fraction

import pytest
from helpers import LOOP, Script, edited, finish, line, load_text, step, train

import emurail
from emurail.laws.rail.display import status_text
from emurail.rail import TrainState


def columns(simulation, label, ticks):
    cells = [step(simulation, 1).part(label).location for _ in range(ticks)]
    return [cell and cell.position[1] for cell in cells]


def traced(world, **options):
    lines = []
    finish(emurail.load(world, trace=lambda tick, text: lines.append(f"{tick} {text}"), **options))
    return lines


def test_a_train_waits_for_its_departure_and_takes_two_ticks_a_cell_at_half_speed():
    simulation = load_text(line(train("a", "0,1", "0,4", "DEPART 3  SPEED 1/2")))
    assert columns(simulation, "a", 10) == [None, None, None, 1, 1, 2, 2, 3, 3, None]


def test_a_decimal_speed_is_exact():
    simulation = step(load_text(line(train("a", "0,1", "0,9", "SPEED 0.33"))), 5)
    assert (simulation.part("a").location.position, simulation.part("a").progress) == ((0, 1), Fraction(99, 100))


def test_a_train_follows_another_into_the_cell_that_it_leaves():
    simulation = step(load_text(line(train("a", "0,1", "0,9"), train("b", "0,2", "0,10"))), 5)
    assert [simulation.part(label).location.position[1] for label in "ab"] == [4, 5]


def test_trains_that_meet_head_on_are_deadlocked():
    metrics = finish(load_text(line(train("a", "0,1", "0,10"), train("b", "0,10", "0,1"))))
    assert (metrics["arrived"], metrics["deadlocked"]) == (0, 2)


@pytest.mark.parametrize(("crossing", "together"), [("┼", 1), ("╫", 2)])
def test_a_bridge_takes_two_trains_at_once_and_a_crossing_one(crossing, together):
    trains = train("a", "2,1", "2,4"), train("b", "1,2", "4,2"), "CELL middle { AT 2,2 }"
    simulation = step(load_text(line(*trains, drawing=f"..╷\n..│\n╶─{crossing}─╴\n..│\n..╵")), 3)
    assert len(simulation.part("middle").elements) == together


def test_a_breakdown_holds_its_train_and_queues_its_repair():
    simulation = load_text(line(train("a", "0,1", "0,9"), "SCHEDULE { AT 4  DO breakdown  ON a  FOR 3 }"))
    assert columns(simulation, "a", 4) == [None, 1, 2, 2]
    assert [(queued.due, queued.action.verb) for queued in simulation.world.queue()] == [(7, "repair")]
    assert columns(simulation, "a", 4) == [2, 2, 3, 4]


def test_no_decision_shifts_a_breakdown():
    def breakdowns(controller, seed):
        simulation = emurail.load("junction", seed, controller=controller, settings={"breakdowns.rate": "1/40"})
        return [step(simulation, 1).part("mercury").downtime for _ in range(90)]

    assert breakdowns("planner", 0) == breakdowns("random", 0) != breakdowns("planner", 1)


@pytest.mark.parametrize(("control", "reward"), [("planner", 1), ("greedy", 1 - 1 / 60)])
def test_a_stop_that_is_run_through_costs_reward(control, reward):
    text = line(train("a", "0,1", "0,9", "STOP { AT 0,4  DEPART 12 }", control))
    assert finish(load_text(text))["normalized_reward"] == pytest.approx(reward)


def test_a_repeating_service_runs_there_and_back_past_the_limit():
    lines = []
    text = line(train("a", "0,1", "0,9", "DEADLINE 15  PERIOD 50  RETURN { DEPART 25  DEADLINE 40 }"))
    simulation = step(load_text(text, settings={"repeat": True}, trace=lambda *line: lines.append(line)), 100)
    assert [(tick, text) for tick, text in lines if "leaves" in text] == [
        (2, "a leaves 0,1 for 0,9"),
        (26, "a leaves 0,9 for 0,1"),
        (51, "a leaves 0,1 for 0,9"),
        (76, "a leaves 0,9 for 0,1"),
    ]
    assert simulation.metrics()["on_time"] == 4


def test_a_repeating_railway_clears_its_deadlocks():
    simulation = emurail.load(LOOP, controller="greedy", settings={"repeat": True, "patience": 20})
    assert step(simulation, 25).metrics()["deadlocked"] == 2
    assert step(simulation, 20).metrics()["arrived"] == 1


@pytest.mark.slow
def test_the_default_world_keeps_its_timetable_for_long():
    metrics = step(emurail.load("junction", settings={"repeat": True}), 7200).metrics()
    assert metrics["arrived"] > 480
    assert metrics["on_time"] > 0.85 * metrics["arrived"]


def test_the_planner_routes_round_a_train_that_it_does_not_control():
    assert finish(emurail.load(LOOP, controller="greedy"))["deadlocked"] == 2
    assert finish(emurail.load(LOOP, controller={"up": "greedy"}))["arrived"] == 2


def test_the_planner_uses_the_loop_to_pass_a_train_that_stands_for_good():
    parked = Script("forward", *[None] * 7, "stop")
    simulation = load_text(edited("DEPART 3", "DEPART 20", "AT 5", "AT 500"), controller={"down": parked})
    finish(simulation)
    assert simulation.part("down").location.position == (1, 7)
    assert simulation.part("up").has_arrived


def test_a_controller_can_drive_by_what_the_cab_shows():
    class Driver(emurail.Controller):
        def process(self, percept):
            return percept.best_way if percept.best_way not in (None, percept.set_to) else "forward"

    driver = Driver()
    finish(emurail.load("junction", controller={"*": "none", "rambler": driver}))
    assert (driver.percept.state, driver.percept.zone) == (TrainState.DONE, "hills")


def test_the_trace_tells_of_plans_breakdowns_and_blocking():
    assert "0 plan: up leaves at 4 from Bürchfield and reaches Ashby at 32" in traced(LOOP)
    assert {"5 down breaks down at Ashby for 6 ticks", "11 down is repaired"} <= set(traced(LOOP))
    assert any("down is blocked at" in text and text.endswith("by up") for text in traced(LOOP, controller="greedy"))


def test_why_names_the_train_for_which_the_planner_holds_one():
    simulation = load_text(line(train("a", "0,1", "0,10", control="planner"), train("b", "0,10", "0,1", "", "planner")))
    assert status_text.why(step(simulation, 4).part("b")).startswith("B is held by planner for a, which goes first")


def test_a_start_that_only_looks_like_an_identifier_is_a_problem_of_the_file():
    with pytest.raises(emurail.WorldError, match="no station or cell called 1²"):
        load_text(line(train("a", "1²", "0,5")))
