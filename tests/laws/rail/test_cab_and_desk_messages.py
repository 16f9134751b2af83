"""What drivers and dispatchers are told: hold-ups, the cue to go, and the warning before a train is hauled off."""

import re

import pytest
from helpers import Script, line, load_text, step, train

import emurail
from emurail.control.interventions import Come
from emurail.laws.rail.display import status_text

LONG = "╶" + "─" * 40 + "╴"
SLOW = train("slow", "0,5", "0,39", "HEADING east  SPEED 1/3")
FAST = train("fast", "0,2", "0,38", "HEADING east")
THIRD = train("third", "0,1", "0,37", "HEADING east")
HALL = "ROOM hall { }"


def unexpected(culprit, fault):
    raise fault


class Person:
    """A visitor, and what they have been told."""

    def __init__(self, simulation, name="Ada"):
        self.simulation, self.world = simulation, simulation.world
        self.element = simulation.intervene(Come(name), unexpected)
        self.world.perceptions.listen(self.element)

    def type(self, *lines):
        for each in lines:
            self.world.schedule(self.world.read(self.element, each))
            self.simulation.step()
        return self.wait(0)

    def wait(self, ticks):
        step(self.simulation, ticks)
        return [event.text for event in self.world.perceptions.take(self.element)]

    def until(self, text, most=400):
        """All that they are told, up to the tick in which they are told `text`."""
        told = []
        for _ in range(most):
            told += self.wait(1)
            if any(text in each for each in told):
                return told
        raise AssertionError(told)


def visit(*parts, world=""):
    return Person(load_text(line(*parts, HALL, drawing=LONG, world=f"ENTRANCE z.hall  {world}")))


@pytest.mark.parametrize("turns", ["yes", "no"])
def test_a_dispatcher_is_told_once_that_a_train_is_behind_a_slower_one(turns):
    ada = visit(THIRD, FAST, SLOW, "SEAT box { TRAINS fast, third }", world=f"IN-TURN {turns}")
    ada.type("dispatch box")
    told = sorted(ada.wait(55))
    assert len(told) == 2
    assert told[0].startswith("Fast is held by slow, which is moving") and told[1].startswith("Third is held by fast")


@pytest.mark.parametrize("turns", ["yes", "no"])
def test_a_driver_is_told_once_of_a_slower_train_and_again_when_it_breaks_down(turns):
    ada = visit(FAST, SLOW, "SCHEDULE { AT 41  DO breakdown  ON slow  FOR 10 }", world=f"IN-TURN {turns}")
    ada.type("drive fast", "forward")
    (held,) = [each for each in ada.wait(36) if "Held" in each or "clear" in each]
    assert held.endswith("slow is in the way.")
    assert any("slow is in the way" in each or "broken down" in each for each in ada.wait(8))


@pytest.mark.parametrize("tick", [30, 31, 32])
def test_a_dispatcher_is_told_again_when_the_slower_train_breaks_down(tick):
    breakdown = f"SCHEDULE {{ AT {tick}  DO breakdown  ON slow  FOR 10 }}"
    ada = visit(FAST, SLOW, "SEAT box { TRAINS fast }", breakdown, world="IN-TURN yes")
    ada.type("dispatch box")
    _, second = ada.wait(55)
    assert second.startswith("Fast is held by slow, which is broken down")


def test_why_names_the_train_that_has_only_just_moved_on():
    simulation = step(load_text(line(FAST, SLOW, drawing=LONG, world="IN-TURN yes")), 10)
    answers = [status_text.why(step(simulation, 1).part("fast")) for _ in range(9)]
    assert all(each.startswith(("Fast is held by slow", "Nothing holds")) for each in answers)


def test_a_seats_controller_hears_of_every_block():
    script = Script()
    step(load_text(line(FAST, SLOW, "SEAT box { TRAINS fast }", drawing=LONG), controller={"box": script}), 40)
    assert sum("held by slow" in each for each in script.heard) > 5


@pytest.mark.parametrize("booked", [3, 30])
def test_a_driver_is_cued_to_leave_a_stop_whether_late_or_early(booked):
    ada = visit(train("a", "0,1", "0,30", f"STOP {{ AT 0,6  DEPART {booked} }}"), world="DWELL 4")
    ada.type("drive a", "approach")
    told = ada.until("It is time to go on. Type forward.")
    assert f"You call at 0,6. Wait until tick {ada.world.tick}." in told
    ada.type("forward")
    assert ada.simulation.part("a").location.position == (0, 7)


def test_a_driver_is_cued_after_a_reversal():
    ada = visit(train("a", "0,5", "0,30", "HEADING east"), world="REVERSING 4")
    ada.type("drive a", "forward", "forward", "stop", "reverse")
    ada.until("It is time to go on. Type forward.", 6)


def test_a_driver_whose_train_was_broken_at_its_departure_is_cued_at_the_repair():
    ada = visit(train("a", "0,1", "0,30", "DEPART 5"), "SCHEDULE { AT 3  DO breakdown  ON a  FOR 8 }")
    ada.type("drive a")
    ada.until("A is repaired. Type forward", 12)


def hauling_warnings(person):
    """The warnings up to the tick in which the train is hauled off, which each of them must have named."""
    warnings = [each for each in person.until("The train is hauled off") if each.startswith("Warning")]
    assert {re.search(r"moves by (.*), it will", each)[1] for each in warnings} == {person.world.when()}
    return warnings


@pytest.mark.parametrize(("patience", "count"), [(8, 1), (60, 2)])
@pytest.mark.parametrize("stop", ["", "STOP { AT 0,3  DEPART 33 }"])
def test_a_driver_is_warned_of_the_tick_at_which_the_train_will_be_hauled_off(patience, count, stop):
    ada = visit(train("a", "0,1", "0,30", stop), world=f"REPEAT yes  PATIENCE {patience}")
    ada.type("drive a", "forward", "forward", "forward", "stop")
    warnings = hauling_warnings(ada)
    assert len(warnings) == count and warnings[0].endswith("Type forward.")


def test_a_driver_on_described_lines_is_warned_too():
    ada = Person(emurail.load("branch", settings={"repeat": "yes", "patience": 40}))
    trip = min(ada.world.laws["rail"].railway.fleet, key=lambda each: each["departure"])
    ada.type(f"drive {trip.label}", "approach")
    assert len(hauling_warnings(ada)) == 2


def test_a_driver_who_queues_is_warned_only_if_the_brakes_are_on():
    blocker = train("b", "0,4", "0,39", "HEADING east"), "SCHEDULE { AT 3  DO breakdown  ON b  FOR 100 }"
    ada = visit(train("a", "0,1", "0,30"), *blocker, world="REPEAT yes  PATIENCE 20")
    ada.type("drive a", "forward")
    assert not [each for each in ada.wait(50) if "Warning" in each]
    told = ada.type("stop") + ada.until("The train is hauled off")
    assert len([each for each in told if "hauled off if it stands at a clear line" in each]) == 1


def test_a_dispatcher_is_told_when_a_train_is_hauled_off():
    trains = train("a", "0,1", "0,30", "HEADING east"), train("b", "0,9", "0,0", "HEADING west")
    ada = visit(*trains, "SEAT box { TRAINS a, b }", world="REPEAT yes  PATIENCE 20")
    ada.type("dispatch box")
    ada.until("is hauled off the line after standing")


def test_whoever_speaks_alone_in_a_cab_or_a_room_is_told_that_nobody_hears():
    ada = visit(FAST)
    assert "Nobody is here to hear you" in ada.type("say hello")[-1]
    Person(ada.simulation, "Bo")
    assert ada.type("say hello")[-1] == 'You say, "hello"'
    assert "tell NAME WORDS" in ada.type("drive fast", "say hello")[-1]
