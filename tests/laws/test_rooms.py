"""The world model: walking, taking, speaking, and who perceives what."""

import pytest
from helpers import Script, load_text, resumes_alike, step

from emurail.world.actions import Action, Phase
from emurail.world.scheduler import Scheduler

HOUSE = """
WORLD { }
ROOM hall { }  ROOM garden { }
EXIT { FROM hall  TO garden  NAME out  BACK in  LENGTH 3 }
ELEMENT chest { LOCATION hall  CAPACITY 2  FIXED yes }
ELEMENT bag { LOCATION hall  CAPACITY 1 }
ELEMENT key { LOCATION chest }
ELEMENT ann { LOCATION hall  CAPACITY 2  PERCEIVES sight, sound }
ELEMENT bob { LOCATION hall  CAPACITY 1  PERCEIVES sight }
ELEMENT cy { LOCATION garden  PERCEIVES sight, sound }
"""


def house(**scripts):
    return load_text(HOUSE, controller=scripts)


def test_actions_run_by_tick_then_phase_then_order_of_scheduling():
    scheduler = Scheduler()
    for verb, delay, phase in [
        ("d", 2, Phase.RESTORE),
        ("b", 1, Phase.ACT),
        ("c", 1, Phase.ACT),
        ("a", 1, Phase.BEFALL),
    ]:
        scheduler.schedule(Action(verb), delay, phase)
    assert [[action.verb for action in scheduler.advance()] for _ in range(3)] == [["a", "b", "c"], ["d"], []]


def test_an_action_takes_at_least_one_tick():
    with pytest.raises(ValueError, match="at least one tick"):
        Scheduler().schedule(Action("now"), 0, Phase.ACT)


def test_a_walk_takes_as_long_as_its_exit():
    simulation = house(ann=Script("out"))
    assert [step(simulation, 1).part("ann").location.label for _ in range(3)] == ["hall", "hall", "garden"]


def test_a_wait_takes_the_ticks_that_it_is_given():
    ann = Script("wait 4", "wait")
    step(house(ann=ann), 6)
    assert [percept.tick for percept in ann.percepts] == [0, 4, 5]
    assert ann.heard == ["You wait.", "It is now tick 4.", "You wait."]


def test_a_walk_that_is_ordered_meanwhile_does_not_cut_a_wait_short():
    ann = Script("wait 8")
    step(load_text(HOUSE + 'SETUP { THEN { DO { COMMAND "go out"  WHO ann } } }', controller={"ann": ann}), 9)
    assert [percept.tick for percept in ann.percepts] == [0, 8]


@pytest.mark.parametrize("tick", [1, 3])
def test_a_long_wait_is_kept_in_a_save(tick):
    assert resumes_alike(step(load_text(HOUSE + "SCHEDULE { AT 2  DO wait  BY ann  FOR 5 }"), tick), 2)


def test_a_thing_is_carried_from_a_container_to_another_room():
    simulation = step(house(ann=Script("take key", "go out", "drop key")), 5)
    assert simulation.part("key").location is simulation.part("garden")


def test_of_two_who_reach_for_one_thing_the_first_gets_it():
    bob = Script("take key")
    simulation = step(house(ann=Script("take key"), bob=bob), 2)
    assert simulation.part("ann").contents == [simulation.part("key")]
    assert bob.heard == ["Ann takes key.", "Key is out of reach."]


@pytest.mark.parametrize(
    ("commands", "refusal"),
    [
        (["take chest"], "You cannot take chest."),
        (["take key", "take bag"], "You cannot carry any more."),
        (["take bag", "put bag in bag"], "Bag cannot go inside itself."),
        (["drop key"], "You carry no key."),
        (["go up"], "You can go: out."),
        *(([f"wait {said}"], "Type wait alone, or with a number of ticks from 1 to 100.") for said in ("ten", 0, 101)),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(commands, refusal):
    bob = Script(*commands)
    step(house(bob=bob), 3)
    assert bob.heard[-1] == refusal


def test_speech_reaches_only_those_in_the_room_who_can_hear():
    ann, bob, cy = Script("say one"), Script("say two"), Script()
    step(house(ann=ann, bob=bob, cy=cy), 2)
    assert (ann.heard, bob.heard, cy.heard) == (['You say, "one"', 'Bob says, "two"'], ['You say, "two"'], [])
