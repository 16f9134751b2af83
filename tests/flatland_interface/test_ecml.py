"""The scenarios, rewards and departure delays of the ECML 2026 competition."""

import json

import numpy as np
import pytest
from helpers import command, finish, line, load_text, resumes_alike, step, train, write

import emurail
from emurail.rail import Move, TrainState

EAST_WEST, WEST_END, EAST_END = 1025, 4, 256
SCENARIO = {
    "grid": [[WEST_END, *[EAST_WEST] * 8, EAST_END]],
    "flatlandLine": {
        "agent_positions": [[[[0, 1]], [[0, 4]], [[0, 8]]]],
        "agent_directions": [[[1], [1]]],
        "agent_targets": [[0, 8]],
        "agent_speeds": [1.0],
    },
    "flatlandTimetable": {
        "earliest_departures": [[2, 12, None]],
        "latest_arrivals": [[None, 3, 30]],
        "max_episode_steps": 50,
    },
}
CALLING = train("a", "0,1", "0,10", "HEADING east  STOP { AT 0,5  DEPART 20 }", "planner")
DELAYS = "DEPARTURE-DELAYS { RATE 1  SHORTEST 3  LONGEST 3  FROM %d }"


@pytest.mark.parametrize(("scoring", "factor"), [("flatland", 0.2), ("ecml-2026", 0.5)])
def test_a_scenario_is_imported_with_its_stop_and_scored_as_is_chosen(scoring, factor):
    write("scenario.json", json.dumps(SCENARIO))
    assert command("import", "scenario.json", "--out", "scenario").returncode == 0
    simulation = emurail.load("scenario", settings={"scoring": scoring})
    assert finish(simulation)["on_time"] == 1 and simulation.world.limit == 50
    assert simulation.scores()["t0"] == pytest.approx(-factor * (6 - 3))


def test_a_scenario_with_a_missing_list_is_refused():
    write("scenario.json", json.dumps({"grid": SCENARIO["grid"]}))
    assert "it has no flatlandLine" in command("import", "scenario.json", "--out", "scenario").stderr


@pytest.mark.parametrize(("first", "cells"), [(0, {(0, 5)}), (40, set())])
def test_only_a_train_that_stands_at_a_stop_is_delayed_and_only_from_the_first_tick(first, cells):
    simulation, broken_at = load_text(line(CALLING, world=DELAYS % first)), set()
    while not simulation.ended:
        if step(simulation, 1).part("a")["state"] == TrainState.MALFUNCTION:
            broken_at.add(simulation.part("a").location.position)
    assert broken_at == cells


def test_departure_delays_go_on_alike_after_a_save():
    assert resumes_alike(step(load_text(line(CALLING, world=DELAYS % 0)), 8), 15)


def test_a_batch_has_the_departure_delays_of_a_run():
    moves = [Move.FORWARD] * 6 + [Move.STOP] * 8 + [Move.FORWARD] * 46

    class Scripted(emurail.TeamController):
        def process(self, panel):
            return [moves[panel.tick]]

    plain = finish(load_text(line(CALLING), seed=4, controller=Scripted))["makespan"]
    delayed = finish(load_text(line(CALLING, world=DELAYS % 0), seed=4, controller=Scripted))["makespan"]
    batch = emurail.batch_env("world.emud", 1)
    batch.reset(seed=4)
    final = next(info for move in moves if (info := batch.step(np.array([[move]]))[4])["ended"].all())
    assert final["final_metrics"]["makespan"][0] == delayed > plain
