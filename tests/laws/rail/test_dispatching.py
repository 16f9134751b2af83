"""Dispatchers' orders and seats."""

import pytest
from helpers import Script, at, finish, line, load_text, resumes_alike, step, train

import emurail
from emurail.laws.rail.display import status_text

LOOP = """
....┌───┐.......
╶───┵───┶──────╴
""".strip()
PLACES = "CELL loop { AT 0,6 }  CELL beyond { AT 1,14 }"
EAST, WEST = train("a", "1,1", "1,12", "HEADING east"), train("b", "1,13", "1,2", "HEADING west  DEPART 3")


def ordered(*orders, others=""):
    script = Script(*orders)
    return load_text(line(EAST, others, PLACES, drawing=LOOP), controller={"a": script}), script


def test_run_stands_until_the_train_arrives():
    assert finish(ordered()[0])["arrived"] == 0
    assert finish(ordered("run")[0])["arrived"] == 1


def test_run_calls_at_stops_and_keeps_their_times():
    text = line(train("a", "0,1", "0,9", "STOP { AT 0,4  DEPART 12 }"))
    assert finish(load_text(text, controller=Script("run")))["normalized_reward"] == 1


def test_hold_stands_until_it_is_replaced():
    simulation, script = ordered("run", None, None, "hold", *[None] * 16, "run")
    assert at(step(simulation, 20), "a") == (1, 2)
    assert "A stands at 1,2, as ordered." in script.heard
    assert status_text.why(simulation.part("a")) == "A stands as ordered: hold."
    assert finish(simulation)["arrived"] == 1


@pytest.mark.parametrize("place", ["loop", "0,6"])
def test_a_train_in_a_siding_lets_another_pass(place):
    assert finish(ordered("run", others=WEST)[0])["deadlocked"] == 2
    simulation, script = ordered(f"siding {place}", *[None] * 24, "run", others=WEST)
    assert at(step(simulation, 24), "a") == (0, 6)
    assert "A stands at loop, as ordered." in script.heard
    assert finish(simulation)["arrived"] == 2


def test_route_goes_by_way_of_a_place_and_runs_on():
    simulation, script = ordered("route via loop")
    assert (0, 6) in [at(step(simulation, 1), "a") for _ in range(10)]
    assert finish(simulation)["arrived"] == 1
    assert "A has come to loop, and runs on." in script.heard


@pytest.mark.parametrize(
    ("order", "answer"),
    [
        ("siding lop", "There is no station or cell called lop. Did you mean loop?"),
        ("route beyond", "A would arrive at 1,12 before it came to beyond."),
        ("siding", "Name a station or a cell: siding [TRAIN] PLACE"),
        ("hold b", "B does not take your orders."),
    ],
)
def test_a_bad_order_leaves_the_old_one_in_force(order, answer):
    simulation, script = ordered("siding loop", order, others=WEST)
    assert at(step(simulation, 30), "a") == (0, 6)
    assert answer in script.heard


def test_an_order_is_refused_if_its_only_way_is_one_that_no_move_takes():
    script, turns_back = Script("siding 0,1"), "CELL { AT 0,4  TILE 0501 }"
    text = line(train("a", "0,3", "0,0", "HEADING east"), turns_back, drawing="╶─┮──┐\n..└──┘")
    step(load_text(text, controller=script), 3)
    assert "No way leads a to 0,1 and on to 0,0." in script.heard


def test_a_seats_controller_orders_its_trains_and_senses_the_outcome():
    script = Script("siding a loop", *[None] * 24, "run all")
    text = line(EAST, WEST, PLACES, "SEAT box { TRAINS a, b }", drawing=LOOP)
    assert finish(load_text(text, controller={"box": script}))["arrived"] == 2
    percept = script.percepts[22]
    assert (percept.orders, percept.outcomes) == (("siding loop", "run"), ("done", "arrived"))
    assert any(text.startswith("B has arrived at") for text in script.heard)


def test_orders_are_kept_in_a_save():
    orders = "SCHEDULE { AT 1  DO siding  BY a  ON a  TO loop }  SCHEDULE { AT 1  DO hold  BY b  ON b }"
    simulation = step(load_text(line(EAST, WEST, PLACES, orders, drawing=LOOP).replace("greedy", "planner")), 4)
    assert resumes_alike(simulation, 20)
    assert (at(simulation, "a"), at(simulation, "b")) == ((0, 6), None)


def test_a_train_belongs_to_one_seat():
    with pytest.raises(emurail.WorldError, match="a belongs to the seat one already"):
        load_text(line(EAST, "SEAT one { TRAINS a }  SEAT two { TRAINS a }", drawing=LOOP))


def test_a_visitor_takes_a_seat_from_the_planner_and_gives_it_back(serve):
    server = serve("crosslink", tick=0.05)
    ada, bo = server.visit("Ada"), server.visit("Bo")
    ada.say("hold n6", "No train takes your orders")
    ada.say("dispatch north", "You take the north desk, with n1")
    bo.say("dispatch north", "Ada holds the north desk already")
    bo.say("drive n6", "one of Ada's trains")
    bo.say("seats", r"north +Ada.*west +planner")
    ada.say("siding n5 norbury loop", "N5: siding Norbury loop")
    ada.say("hold n6", "N6: hold")
    ada.say("orders", r"n5 .*siding Norbury loop +waiting.*n6 .*hold +done")
    ada.say("resign", "You give up the north desk")
    bo.say("seats", r"north +planner")


def test_the_planner_overtakes_a_train_that_is_ordered_into_a_siding():
    follower = train("b", "1,1", "1,14", "HEADING east  DEPART 3", "planner")
    simulation, _ = ordered("siding 1,6", others=follower)
    finish(simulation)
    assert (at(simulation, "a"), simulation.part("b").has_arrived) == ((1, 6), True)


def test_a_ring_that_closes_among_trains_that_have_long_stood_ends_the_run():
    scripts = {label: Script(f"siding 1,{column}", *[None] * 30, "run") for label, column in (("a", 7), ("b", 8))}
    simulation = load_text(line(EAST, WEST, drawing=LOOP, world="DEADLOCK-ENDS yes"), controller=scripts)
    finish(simulation)
    assert simulation.ended == "there is a deadlock of a and b"


def test_a_train_that_stands_as_ordered_is_not_hauled_off():
    text = line(EAST, PLACES, drawing=LOOP, world="REPEAT yes  PATIENCE 10")
    assert at(step(load_text(text, controller=Script("siding loop")), 60), "a") == (0, 6)


def test_a_seat_can_reverse_its_train():
    script = Script(*[None] * 4, "hold a", "reverse a")
    text = line(EAST, "SEAT box { TRAINS a }", drawing=LOOP, world="REVERSING 2")
    assert step(load_text(text, controller={"box": script}), 8).part("a").heading == "west"
