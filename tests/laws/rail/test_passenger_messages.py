"""What people read of passengers, and how dispatchers and drivers decide about connections."""

from random import Random

import pytest
from generated_loads import loaded_text
from generated_railways import load
from helpers import Script, finish, load_text, resumes_alike, step
from test_cab_and_desk_messages import Person
from test_long_train_messages import ask

from emurail.laws.rail.laws import rail_laws, railway_of
from emurail.world.actions import Refusal, UnknownCommand

# The feeder is 10 minutes late, and so comes to the junction at 06:20. The branch train is booked out at 06:15.
JUNCTION = """
WORLD { LAWS rail  CLOCK { START 06:00  TICK 30s }  DWELL 30s  %(world)s }
STOCK big { SPEED 60km/h }
STOCK small { SPEED 60km/h  %(small)s }
ZONE z {
  STATION town { PLATFORMS 2 }  STATION junction { PLATFORMS 3  TRANSFER 1min }  STATION quay { PLATFORMS 2 }
  STATION moor { PLATFORMS 2 }
  LINE main { FROM town  TO junction  LENGTH 10km  TRACKS 2  SPEED 60km/h }
  LINE coast { FROM quay  TO junction  LENGTH 5km  TRACKS 2  SPEED 60km/h }
  LINE hill { FROM junction  TO moor  LENGTH 5km  TRACKS 2  SPEED 60km/h }
  SERVICE feeder { STOCK big  FIRST 06:00  START town  TARGET junction  ARRIVE +10min }
  SERVICE branch {
    STOCK small  FIRST 06:08  EVERY 30min  LAST 06:38
    START moor  STOP { AT junction  ARRIVE +5min  DEPART +7min }  TARGET quay  ARRIVE +12min
  }
  SEAT box { TRAINS all }
  CONNECTION { FROM feeder  TO branch  AT junction  WAIT 10min }
  DEMAND { FROM town  TO quay  AT 06:00  COUNT 40 }
  DEMAND { FROM moor  TO junction  AT 06:01  COUNT 5 }
  DEMAND { FROM junction  TO quay  AT 06:02  COUNT 30 }
  SCHEDULE { AT 06:02  DO breakdown  ON feeder-0600  FOR 10min }
}
"""
DRAWN = '''
WORLD { LAWS rail  REPEAT yes  PATIENCE 10  ENTRANCE junction }
ZONE z {
  MAP """
    ╶──────────────────╴
    ....................
    ╶──────────────────╴
  """
  STATION town { PLATFORM 0,1 }  STATION junction { PLATFORM 0,9  PLATFORM 2,9 }  STATION quay { PLATFORM 2,18 }
  TRAIN feeder { START town  HEADING east  TARGET 0,9 }
  TRAIN branch { START 2,1  HEADING east  STOP { AT 2,9  DEPART 16 }  TARGET quay }
  SEAT box { TRAINS branch }
  CONNECTION { FROM feeder  TO branch  AT junction  WAIT 80 }
  DEMAND { FROM town  TO quay  AT 0  COUNT 40 }
  SCHEDULE { AT 5  DO breakdown  ON feeder  FOR 50 }
}
'''


def junction(policy="never", world="", small="CAPACITY 100", more="", **options):
    text = JUNCTION % {"world": world, "small": small} + more
    return load_text(text, parameters={"connections": policy}, **options)


def dispatcher(*arguments, **options):
    ada = Person(junction(*arguments, **options))
    ada.type("dispatch box")
    return ada


def until(person, tick):
    return person.wait(tick - person.world.tick)


def test_a_dispatcher_is_told_once_and_early_of_an_endangered_connection():
    ada = dispatcher()
    assert [each for each in until(ada, 5) if "endangered" in each] == [
        "The connection from feeder-0600 to branch-0608 at junction is endangered. Branch-0608 would have to wait "
        "6 min, and may wait 10 min. Otherwise 40 passengers would lose 1,200 min in all. "
        "Type keep branch-0608 or waive branch-0608."
    ]
    assert {"connections", "keep branch-0608", "waive branch-0608"} <= {
        *rail_laws(ada.world).suggested_commands(ada.element)
    }
    assert not [each for each in until(ada, 90) if "endangered" in each]


def test_connections_lists_the_facts_and_the_decision():
    ada = dispatcher()
    assert ask(ada, "connections").endswith("No connection is endangered.")
    until(ada, 20)
    ada.type("keep branch-0608")
    assert ask(ada, "connections").splitlines()[1:4] == [
        "branch-0608 at junction, from feeder-0600: keep",
        "  It would have to wait 6 min, and may wait 10 min.",
        "  Aboard: 5. Changing: 40, who would lose 1,200 min in all.",
    ]


@pytest.mark.parametrize(
    ("policy", "typed", "missed"),
    [
        ("never", ["keep branch-0608"], 0),
        ("never", ["keep branch 06:08 at junction"], 0),
        ("never", ["keep branch-0608", "auto branch-0608"], 40),
        ("always", ["waive branch-0608"], 40),
        ("always", ["waive branch-0608", "auto all"], 0),
    ],
)
def test_a_decision_overrules_the_planner_until_it_is_withdrawn(policy, typed, missed):
    ada = dispatcher(policy)
    ada.type(*typed)
    assert finish(ada.simulation)["missed_connections"] == missed


def test_a_seats_controller_senses_and_decides_and_a_save_keeps_the_decision():
    script = Script(*[None] * 19, "keep branch-0608")
    simulation = step(junction(controller={"box": script}), 21)
    row = ("branch-0608", "junction", "feeder-0600", 40, 12, 20, 2400)
    assert [each.connections for each in script.percepts[-2:]] == [((*row, None),), ((*row, "keep"),)]
    assert script.percepts[-1].loads == (40, 5, 0) and script.percepts[-1].capacities == (None, 100, 100)
    cab = simulation.world.senses(simulation.part("branch-0608"))
    assert [cab[name] for name in ("aboard", "changing", "must_wait", "may_wait", "decision")] == [
        5,
        40,
        12,
        20,
        "keep",
    ]
    assert finish(simulation)["missed_connections"] == 0

    simulation = junction(more='SETUP { DO { WHO branch-0608  COMMAND "keep" } }')
    assert resumes_alike(step(simulation, 20), 40) and finish(simulation)["missed_connections"] == 0


def test_only_whoever_gives_a_train_its_orders_decides():
    ada = dispatcher()
    bob = Person(ada.simulation, "Bob")
    with pytest.raises(Refusal, match="No train takes your orders"):
        bob.type("keep branch-0608")
    with pytest.raises(Refusal, match="Name a train"):
        ada.type("keep")
    assert "Feeder-0600 has no connection to wait for." in ada.type("keep feeder")
    assert "Branch-0608 has no connection to wait for at quay." in ada.type("waive branch-0608 at quay")
    ada.type("resign")
    bob.type("drive branch-0638")
    assert "Branch-0608 does not take your orders." in bob.type("keep branch-0608")
    assert "Branch-0638 will wait for its connections at junction, until 06:55 at the latest." in bob.type("keep")
    assert "The decision on the connections of branch-0638 is withdrawn." in bob.type("auto")


@pytest.mark.parametrize(("policy", "cause"), [("never", "as ordered"), ("always", "by the choice of planner")])
def test_a_wait_for_a_connection_is_explained_and_counted_as_the_cause_of_the_delay(policy, cause):
    ada = dispatcher(policy)
    ada.type(*["keep branch-0608"] * (policy == "never"))
    until(ada, 34)
    reason = f"waits at junction for the connection from feeder-0600, {cause}. It can leave at 06:21 at the earliest."
    assert ask(ada, "why branch-0608") == f"Branch-0608 {reason}" and f"It {reason}" in ask(ada, "status branch-0608")
    finish(ada.simulation)
    branch = ada.simulation.part("branch-0608")
    causes = railway_of(ada.world).log.losses[branch.handle]
    assert causes == {"waited at junction for the connection from feeder-0600": branch.lateness}


def test_boarding_is_explained_and_counted_as_the_cause_of_the_delay():
    ada = dispatcher(small="BOARDING 8s")  # 35 passengers take 280 s, and the stop has 120 s.
    until(ada, 31)
    assert ask(ada, "why branch-0608").startswith("Branch-0608 stands at junction while passengers alight and board")
    finish(ada.simulation)
    branch = ada.simulation.part("branch-0608")
    causes = railway_of(ada.world).log.losses[branch.handle]
    assert causes == {"waited at junction for passengers to alight and board": branch.lateness}


@pytest.mark.parametrize("typed", [[], ["dispatch box", "keep branch"]])
def test_a_train_that_waits_for_a_connection_is_not_hauled_off(typed):
    ada = Person(load_text(DRAWN, parameters={"connections": "always"}))
    ada.type(*typed)
    until(ada, 45)
    assert "waits at junction for the connection from feeder" in ask(ada, "why branch")
    until(ada, 80)
    assert ada.simulation.metrics()["delivered"] == 40 and not ada.simulation.metrics()["missed_connections"]


def test_a_cab_is_told_who_alights_boards_and_is_left_behind():
    ada = Person(junction(small="CAPACITY 20"))
    told = [each for each in ada.type("drive branch-0608", "forward") + until(ada, 45) if "assenger" in each]
    assert [each for each in told[1:] if "endangered" not in each] == [
        "Passengers: 0 off, 5 on. Now 5 aboard, with room for 15 more.",
        "You leave with 5 passengers.",
        "Passengers: 5 off, 20 on. Now 20 aboard, and full.",
        "You leave with 20 passengers. The train is full, and leaves 10 behind.",
        "20 passengers alight.",
    ]


def test_boards_and_lists_show_loads_and_who_waits():
    ada = dispatcher()
    until(ada, 20)
    board = rail_laws(ada.world).describe(ada.simulation.part("junction"))
    assert "- 06:13 branch-0608 calls, for quay, 5/100 aboard" in board
    assert board[-2:] == ["Waiting at junction: 30 passengers.", "- 30 for branch-0608 at 06:15: 30 to quay"]
    assert ask(ada, "passengers junction").splitlines() == board[-2:] and "5/100" in ask(ada, "trains")
    assert "Waiting: 30. Aboard: 45. Delivered: 0. Stranded: 0." in ask(ada, "passengers")
    assert ask(ada, "passengers feeder").splitlines()[-1].split() == ["junction", "40", "40", "0"]
    assert "At junction: 5 to alight, 30 waiting." in ask(ada, "status branch-0608")
    with pytest.raises(Refusal, match=r"no station or train called junktion\. Did you mean junction"):
        ask(ada, "passengers junktion")


def test_the_summary_and_the_report_tell_of_passengers():
    simulation = junction()
    assert rail_laws(simulation.world).summary()[-2:] == ["75 passengers", "1 connection"]
    finish(simulation)
    assert simulation.world.findings()[-2:] == [
        "Where passengers lost most time:",
        "  town to quay: 1,200 min, by 40 passengers (40 missed a connection).",
    ]


def test_expressions_read_loads_and_queues():
    simulation = step(junction(more="METRIC a { VALUE feeder-0600.aboard }  METRIC w { VALUE junction.waiting }"), 10)
    assert (simulation.metrics()["a"], simulation.metrics()["w"]) == (40, 30)


def test_a_world_without_passengers_has_none_of_this_and_keeps_the_names():
    text = "\n".join(each for each in DRAWN.splitlines() if "DEMAND" not in each and "CONNECTION" not in each)
    text = (
        text.replace("STATION quay {", "STATION quay { ATTRIBUTES { waiting 3 } ") + "METRIC w { VALUE quay.waiting }"
    )
    ada = Person(load_text(text))
    assert ada.simulation.metrics()["w"] == 3 and not {"passengers", "connections"} & {*ada.world.questions}
    assert not {"aboard", "connections"} & {*ada.world.senses(ada.simulation.part("branch"))}
    with pytest.raises(UnknownCommand):
        ada.type("keep branch")


@pytest.mark.parametrize("seed", range(8))
def test_every_question_is_answered_on_generated_railways_and_changes_nothing(seed):
    draws, (simulation, twin) = Random(seed), (load(loaded_text(seed), controller="greedy") for _ in range(2))
    world, railway = simulation.world, railway_of(simulation.world)
    for train in railway.fleet:
        world.perceptions.listen(train)
    ada = Person(simulation)
    Person(twin)
    while not simulation.ended and simulation.tick < 300:
        step(twin, 1), step(simulation, 1)
        name = world.parts.reference(train := draws.choice(railway.on_the_line() or railway.fleet))
        for verb in {"status", "why", "map", "passengers", "connections"} & {*world.questions}:
            assert ask(ada, f"{verb} {name}")
        assert ask(ada, "alarm") and ask(ada, "passengers") and world.senses(train)
    assert simulation.digest() == twin.digest()
