"""Failures of the track, dwelling and reversing, and how the planner copes with them."""

import pytest
from helpers import Script, at, finish, line, load_text, resumes_alike, step, train, write
from test_dispatching import LOOP

import emurail
from emurail.laws.rail.display import status_text
from emurail.laws.rail.laws import railway_of

FAILURE = "CELL weak { AT 1,6 }  SCHEDULE { AT 2  DO failure  ON weak  FOR 40 }"


def arrival(simulation, label="a"):
    finish(simulation)
    return simulation.part(label).has_arrived and simulation.part(label)["entered"]


def on_the_loop(*more, control="greedy", world="", **options):
    return load_text(line(train("a", "1,1", "1,12", control=control), *more, drawing=LOOP, world=world), **options)


def test_a_failure_holds_trains_until_its_scheduled_repair():
    simulation = step(on_the_loop(FAILURE), 10)
    assert [(queued.due, queued.action.verb) for queued in simulation.world.queue()] == [(42, "repair-track")]
    assert status_text.why(simulation.part("a")) == "A is held, as the track at weak has failed, until tick 42."
    assert (arrival(on_the_loop()), arrival(simulation)) == (13, 48)


def test_the_planner_goes_round_a_failure_unless_waiting_is_quicker():
    assert arrival(on_the_loop(FAILURE, control="planner")) == 15
    assert arrival(on_the_loop(FAILURE.replace("FOR 40", "FOR 6"), control="planner")) == 14


def test_the_planner_goes_round_closed_track():
    assert arrival(on_the_loop("CELL { AT 1,6  ATTRIBUTES { closed yes } }", control="planner")) == 15


def test_a_crew_goes_to_a_failure_and_shortens_it():
    crew = "STATION depot { PLATFORM 1,14 }  ELEMENT gang { LOCATION depot  CONTROL crew }"
    simulation = step(on_the_loop(FAILURE, crew), 8)
    assert at(simulation, "gang") == (1, 6)
    assert resumes_alike(simulation, 5)
    assert arrival(simulation) < 30


def test_only_those_on_the_spot_can_mend():
    script = Script("forward", None, "mend", *[None] * 4, "mend", "mend")
    assert arrival(on_the_loop(FAILURE, controller={"a": script})) < 30
    assert "No track has failed here. Type failures for a list." in script.heard


@pytest.mark.parametrize(
    ("law", "switches"), [("RATE 0  SWITCH-RATE 1/20", {True}), ("RATE 1/20  SWITCH-RATE 0", {False})]
)
def test_switches_and_plain_track_fail_at_their_own_rates(law, switches):
    simulation, failed = on_the_loop(control="none", world=f"FAILURES {{ {law} }}"), set()
    railway = railway_of(simulation.world)
    for _ in range(30):
        failed |= step(simulation, 1) and set(railway.failures)
    assert {railway.track.position(cell) in ((1, 4), (1, 8)) for cell in failed} == switches
    assert resumes_alike(simulation, 25)


@pytest.mark.parametrize("control", ["planner", Script("run")], ids=["planner", "order"])
@pytest.mark.parametrize(("world", "stop", "tick"), [("", "", 11), ("DWELL 5", "", 15), ("DWELL 5", "DWELL 9", 19)])
def test_a_train_dwells_at_its_stop(world, stop, tick, control):
    text = line(train("a", "0,1", "0,9", f"STOP {{ AT 0,4  {stop} }}"), world=world)
    assert arrival(load_text(text, controller=control if control == "planner" else Script("run"))) == tick


def test_no_driver_can_cut_a_dwell_short():
    text = line(train("a", "0,1", "0,9", "STOP 0,4"), world="DWELL 9")
    simulation = step(load_text(text, controller=Script("approach", *[None] * 6, "forward")), 12)
    assert status_text.why(simulation.part("a")) == "A dwells, and can go at tick 15."


@pytest.mark.parametrize(("world", "place"), [("", (0, 3)), ("REVERSING 4", (0, 2))])
def test_a_train_reverses_after_a_delay_where_the_world_allows_it(world, place):
    script = Script("forward", None, None, None, "stop", "reverse", 0, 0, 0, 0)
    script.answers[6:] = [2, 2, 2, 2, "stop"] if world else []
    simulation = load_text(line(train("a", "0,1", "0,9"), world=world), controller=script)
    assert at(step(simulation, 9), "a") == (0, 3)
    assert at(step(simulation, 1), "a") == place
    assert ("Trains cannot reverse in this world." in script.heard) == (not world)


def face_to_face(label, column, heading, target, more=""):
    now = f"HEADING {heading}  NOW {{ CELL 1,{column}  HEADING {heading} }}  {more}"
    return train(label, f"1,{column}", target, now, "planner")


@pytest.mark.parametrize(("world", "arrived"), [("", 0), ("REVERSING 3", 3)])
@pytest.mark.parametrize("rules", ["", "IN-TURN yes"])
def test_the_planner_reverses_out_of_a_deadlock(world, arrived, rules):
    trains = [face_to_face("a", 10, "east", "1,14"), face_to_face("b", 11, "west", "1,1")]
    text = line(*trains, face_to_face("c", 12, "west", "1,2"), drawing=LOOP, world=f"{world} {rules}")
    assert finish(load_text(text))["arrived"] == arrived


def test_the_planner_backs_out_of_the_way_of_a_train_that_will_not():
    trains = face_to_face("a", 10, "east", "1,14"), face_to_face("b", 11, "west", "1,1")
    assert (
        finish(load_text(line(*trains, drawing=LOOP, world="REVERSING 3"), controller={"b": "greedy"}))["arrived"] == 2
    )


def test_a_compiled_batch_of_several_maps_fails_only_the_track_that_can_fail():
    texts = [line(train("a", "0,1", "0,10"), world=world) for world in ("FAILURES { RATE 1/20 }", "")]
    batch = emurail.batch_env([write(f"{n}.emud", text) for n, text in enumerate(texts)], 2, None, seed=1)
    batch.reset()
    while not (info := batch.step([[2], [2]])[-1])["ended"].any():
        pass
    assert info["ended"].tolist() == [False, True]


def test_the_planner_backs_a_whole_queue_out():
    trains = (
        face_to_face("a", 11, "east", "1,14"),
        face_to_face("b", 10, "east", "1,15"),
        face_to_face("s", 12, "west", "1,9"),
    )
    simulation = load_text(line(*trains, drawing=LOOP, world="REVERSING 2"), controller={"s": "greedy"})
    assert finish(simulation)["arrived"] == 3


def test_the_cab_shows_failed_track_ahead():
    assert "Ahead, the track at weak has failed, until tick 42." in status_text.status(
        step(on_the_loop(FAILURE), 3).part("a")
    )
