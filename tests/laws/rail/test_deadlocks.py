"""The alarm is for trains that can never move again, and for no others."""

import pytest
from helpers import FAULTS, command, finish, line, load_text, step, traced, train, write

import emurail
from emurail.laws.rail.display import status_text


def test_a_breakdown_on_a_switch_raises_no_alarm():
    simulation, lines = traced(FAULTS / "false-alarm.emud")
    while not simulation.ended:
        assert not step(simulation, 1).world.alarms()
    assert simulation.metrics()["arrived"] == 3 and not [each for each in lines if "Deadlock" in each]


def test_a_breakdown_hides_no_deadlock():
    simulation = step(emurail.load(FAULTS / "deadlock-not-counted", controller="greedy"), 145)
    while not simulation.ended:
        assert step(simulation, 1).metrics()["deadlocked"] == 7


def test_trains_that_pass_normally_are_never_said_to_be_in_a_deadlock():
    simulation = emurail.load("first")
    (view,) = (each for each in simulation.world.views() if each.details(simulation.part("red")))
    while not simulation.ended:
        simulation.step()
        assert "deadlock" not in str(view.details(simulation.part("red"))) + status_text.why(simulation.part("blue"))


def test_the_count_is_the_same_after_a_save():
    simulation = step(emurail.load("crosslink", controller="greedy"), 210)
    simulation.save("kept")
    twin = emurail.load("kept")
    assert twin.metrics() == simulation.metrics() and twin.metrics()["deadlocked"]
    assert twin.world.alarms() == simulation.world.alarms()


def test_an_alarm_is_not_sounded_again_after_a_save():
    step(load_text(line(train("a", "0,1", "0,10"), train("b", "0,10", "0,1"))), 20).save("kept")
    simulation, lines = traced("kept")
    assert step(simulation, 9).metrics()["deadlocked"] == 2 and not [each for each in lines if "Deadlock" in each]


POLITE = """
import numpy as np
import emurail

class Polite(emurail.TeamController):
    def process(self, panel):
        panel.waits_for[:] = (1, 0) if panel.tick > 3 else -1
        return np.full(2, 4 if panel.tick > 3 else 2)
"""


@pytest.mark.slow
def test_the_alarm_follows_the_waits_that_a_controller_imposes_also_in_a_replay():
    write("polite.py", POLITE)
    write("world.emud", line(train("a", "0,1", "0,10"), train("b", "0,5", "0,10")))
    alarm = "Deadlock: a at 0,3 waits for b at 0,7, which waits for a."
    assert alarm in command("run", "world.emud", "--controller", "polite.py:Polite", "--record", "r.jsonl").stdout
    assert alarm in command("replay", "r.jsonl", "--trace").stdout


def test_a_train_at_the_end_of_the_track_raises_the_alarm():
    allow = "ALLOW open-ends, unreachable-targets"
    simulation = load_text(line(train("a", "0,2", "0,0", "HEADING east"), drawing="╶────", world=allow))
    assert finish(simulation)["deadlocked"] == 1
    assert simulation.world.alarms()[0]["text"] == "Deadlock: a at 0,4 has come to the end of the track."


@pytest.mark.parametrize("seed", range(3))
def test_no_train_of_a_random_driver_moves_after_its_alarm(seed):
    simulation, named = emurail.load(emurail.generate(trains=12, seed=seed), controller="random"), {}
    while not simulation.ended:
        for alarm in step(simulation, 1).world.alarms():
            for each in map(simulation.part, [*alarm["trains"], *alarm["behind"]]):
                assert named.setdefault(each, each["entered"]) == each["entered"]
    assert named and all(each.is_on_map for each in named)
