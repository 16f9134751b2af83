"""Trains that cover several cells, blocks or platforms, in cases that are worked out by hand."""

import re

import pytest
from helpers import finish, line, load_text, resumes_alike, step, train

import emurail
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model.parts import DispatchOrder
from emurail.laws.rail.operations.punctuality import timetable_rows
from emurail.rail import REVERSE, Move

LOOP = ".......┌───┐.......\n╶──────┵───┶──────╴"
# Each line takes ten minutes.
BRANCH = """
WORLD {{ LAWS rail  CLOCK {{ START 06:00  TICK 10s }} }}
STOCK freight {{ LENGTH 500m }}
ZONE z {{
  STATION a {{ PLATFORMS 2 }}
  STATION loop {{ NAME "Moorside"  PLATFORMS 2  LENGTH {loop} }}
  STATION c {{ PLATFORMS 2  {end} }}
  LINE west {{ FROM a  TO loop  LENGTH 10km  SPEED 60km/h  BLOCKS {blocks} }}
  LINE east {{ FROM loop  TO c  LENGTH 10km  SPEED 60km/h }}
  SERVICE down {{ STOCK freight  FIRST 06:00  START a  TARGET c  {down} }}
  SERVICE up {{ STOCK freight  FIRST {up}  START c  TARGET a }}
  {more}
}}
"""


def branch(loop="600m", end="", blocks=5, down="", up="06:00", more=""):
    return BRANCH.format(loop=loop, end=end, blocks=blocks, down=down, up=up, more=more)


def columns(simulation, label):
    railway = railway_of(simulation.world)
    return [railway.track.position(cell)[1] for cell in simulation.part(label).covered_cells]


def cells(simulation, label):
    return [*map(railway_of(simulation.world).cell_reference, simulation.part(label).covered_cells)]


def warnings(simulation):
    return [warning.message for warning in simulation.blueprint.warnings]


class Moves(emurail.TeamController):
    """Gives every train these moves, one a tick, and then stops them."""

    def __init__(self, *moves):
        self.moves = moves

    def process(self, percept):
        return [self.moves[percept.tick] if percept.tick < len(self.moves) else Move.STOP] * len(percept)


def test_a_train_grows_onto_the_map_and_leaves_it_as_a_whole():
    simulation, seen = load_text(line(train("t", "0,1", "0,6", "HEADING east  LENGTH 3"))), []
    while not simulation.ended:
        seen.append(columns(step(simulation, 1), "t"))
    assert seen == [[], [1], [2, 1], [3, 2, 1], [4, 3, 2], [5, 4, 3], []]
    assert (railway_of(simulation.world).resources["holder"] == emurail.rail.NOWHERE).all()


@pytest.mark.parametrize("world", ["", "IN-TURN yes"])
def test_a_follower_enters_a_cell_only_as_the_tail_leaves_it(world):
    trains = train("t", "0,1", "0,10", "HEADING east  LENGTH 3"), train("u", "0,1", "0,10", "HEADING east")
    simulation = step(load_text(line(*trains, world=world)), 4)
    assert (columns(simulation, "t"), columns(simulation, "u")) == ([3, 2, 1], [])
    assert (columns(step(simulation, 1), "t"), columns(simulation, "u")) == ([4, 3, 2], [1])


def test_a_train_reverses_as_a_whole():
    text = line(train("t", "0,1", "0,10", "HEADING east  LENGTH 3"), world="REVERSING 2")
    simulation = load_text(text, controller=Moves(*[Move.FORWARD] * 6, Move.STOP, REVERSE, *[Move.FORWARD] * 2))
    assert columns(step(simulation, 7), "t") == [5, 4, 3]
    assert columns(step(simulation, 1), "t") == [3, 4, 5] and simulation.part("t").heading == "west"
    assert columns(step(simulation, 2), "t") == [2, 3, 4]


@pytest.mark.parametrize("control", ["greedy", "planner"])
def test_a_train_changes_ends_at_a_dead_end(control):
    simulation = load_text(line(train("t", "0,6", "0,2", "HEADING east  LENGTH 4", control), world="INTERLOCK yes"))
    assert columns(step(simulation, 7), "t") == [11, 10, 9, 8]
    assert columns(step(simulation, 1), "t") == [8, 9, 10, 11]
    assert resumes_alike(simulation, 3) and finish(simulation)["makespan"] == 14


def test_a_train_draws_up_to_fit_the_platform():
    station = "STATION s { PLATFORM 0,4  PLATFORM 0,5  PLATFORM 0,6  PLATFORM 0,7 }"
    simulation = load_text(line(station, train("t", "0,1", "0,10", "LENGTH 3  STOP { AT s  DEPART 20 }", "planner")))
    assert columns(step(simulation, 15), "t") == [6, 5, 4] and not warnings(simulation)
    assert resumes_alike(simulation, 20) and simulation.scores()["t"] == 0


def crossing(length):
    ends = (("down", "1,1", "1,17", "east"), ("up", "1,17", "1,1", "west"))
    trains = (train(label, start, end, f"HEADING {way}  LENGTH {length}", "planner") for label, start, end, way in ends)
    return line(*trains, drawing=LOOP)


def test_two_trains_that_fit_a_loop_cross_in_it():
    simulation = load_text(crossing(3))
    assert not warnings(simulation) and finish(simulation)["makespan"] <= 21


def test_a_freight_train_that_is_too_long_for_the_loop_is_warned_of_and_waits_off_the_line():
    simulation = load_text(crossing(6))
    assert warnings(simulation) == [
        f"the loop at {where} is too short for {label}: it holds 5 of its 6 cells"
        for where, label in (("0,9", "down"), ("0,9", "up"))
    ]
    # One takes 16 ticks from tick 2. The other comes onto its target in the next tick, and takes as long.
    assert finish(simulation)["sum_of_costs"] == 18 + 35


def test_a_train_that_runs_into_its_own_tail_is_warned_of_and_deadlocked():
    drawing = "...┌┐\n╶──┼┘\n...│.\n...╵."
    simulation = step(load_text(line(train("t", "1,1", "3,3", "HEADING east  LENGTH 6"), drawing=drawing)), 20)
    assert warnings(simulation) == ["t is too long for the track that comes round to 1,3"]
    assert simulation.metrics()["deadlocked"] == 1
    assert finish(load_text(line(train("t", "1,1", "3,3", "HEADING east  LENGTH 3"), drawing=drawing)))["arrived"] == 1


def test_a_dead_end_that_cannot_take_a_train_clear_of_the_switch_is_warned_of():
    drawing = "╶────┐...\n╶────┶──╴"
    texts = [line(train("t", "0,1", "1,1", f"HEADING east  LENGTH {n}", "planner"), drawing=drawing) for n in (4, 5)]
    fitting, long = map(load_text, texts)
    assert not warnings(fitting) and finish(fitting)["arrived"] == 1
    assert warnings(long) == ["the dead end at 1,8 is too short for t"] and finish(long)["arrived"] == 0


def test_the_interlock_keeps_a_section_until_the_tail_has_left_it():
    drawing = "╶─┐.....┌───╴\n╶─┶─────┵───╴"
    down = train("down", "1,1", "1,11", "HEADING east  LENGTH 3")
    up = train("up", "0,9", "0,1", "HEADING west  DEPART 6")
    simulation = load_text(line(down, up, drawing=drawing, world="INTERLOCK yes"))
    while not simulation.ended:
        step(simulation, 1)
        single = {f"1,{column}" for column in range(3, 9)}
        assert not (single & {*cells(simulation, "down")} and single & {*cells(simulation, "up")})
    assert simulation.metrics()["arrived"] == 2


def arrivals(simulation):
    finish(simulation)
    return sorted(row["arrival"][:5] for row in timetable_rows(railway_of(simulation.world)) if row["arrival"])


def test_freight_trains_cross_on_described_lines_only_if_one_fits_the_loop():
    fitting, long = load_text(branch()), load_text(branch(loop="300m"))
    assert not warnings(fitting) and arrivals(fitting) == ["06:20", "06:20"]
    assert warnings(long) == [
        f"the loop at Moorside is too short for {label}: it holds 300 m of 500 m" for label in ("down", "up")
    ]
    assert arrivals(long) == ["06:20", "06:40"]


def test_two_that_are_too_long_for_the_loop_deadlock_under_the_signalling_alone():
    simulation = step(load_text(branch(loop="300m"), controller="greedy"), 100)
    assert cells(simulation, "down-0600") == ["loop/1", "west/1/5"]
    assert simulation.metrics()["deadlocked"] == 2


@pytest.mark.parametrize("controller", ["greedy", "planner"])
def test_a_train_is_routed_into_the_platform_that_holds_it(controller):
    simulation = load_text(
        branch(loop="300m, 600m", down="STOP { AT loop  DEPART +15min }", up="08:00"), controller=controller
    )
    assert cells(step(simulation, 80), "down-0600") == ["loop/2"]


def test_a_broken_train_holds_all_the_blocks_under_it():
    simulation = load_text(
        branch(blocks=50, up="08:00", more="SCHEDULE { AT 06:05:10  DO breakdown  ON down-0600  FOR 9min }")
    )
    # After five minutes its head is at 5 km, where block 26 begins.
    assert cells(step(simulation, 60), "down-0600") == [f"west/1/{block}" for block in (26, 25, 24, 23)]
    assert resumes_alike(simulation, 100)


def test_a_train_that_overhangs_a_terminus_goes_back_over_its_own_tail():
    simulation = load_text(branch(end="LENGTH 200m", down="FORMS up", up="06:30"))
    assert cells(step(simulation, 150), "up-0630") == ["c/1", "east/1/5"]
    assert resumes_alike(simulation, 40) and arrivals(simulation) == ["06:20", "06:50"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (line(train("t", "0,1", "0,6", "LENGTH 101")), "LENGTH must be at most 100"),
        (branch(loop="1m, 2m, 3m"), "Moorside has 2 platforms, and this gives 3 lengths"),
        (branch(blocks=100).replace("500m", "10km"), "could cover more than 100 blocks"),
    ],
)
def test_a_length_that_cannot_be_is_refused(text, message):
    with pytest.raises(emurail.EmurailError, match=message):
        load_text(text)


def test_two_trains_that_are_too_long_for_a_loop_can_be_ordered_back_and_keep_their_departure_times():
    world = """
        WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s } }
        STOCK freight { SPEED 60km/h  LENGTH 600m }
        ZONE z {
          STATION a { PLATFORMS 2 }  STATION b { PLATFORMS 2  LENGTH 200m }  STATION c { PLATFORMS 2 }
          LINE ab { FROM a  TO b  LENGTH 10km  SPEED 60km/h }  LINE bc { FROM b  TO c  LENGTH 10km  SPEED 60km/h }
          SERVICE east { STOCK freight  FIRST 06:05  START a  TARGET c  ARRIVE +20min }
          SERVICE west { STOCK freight  FIRST 06:05  START c  TARGET a  ARRIVE +20min }
        }
    """
    env = emurail.text_env(Blueprint.from_texts({"world.emud": world}))
    env.reset(seed=1)
    while "Deadlock:" not in env.step("wait")[0]:
        pass
    assert env.step("why east-0605")[0].endswith("East-0605 could be ordered back to another station.")
    env.step("siding east-0605 a; wait 25min")
    while "Arrived: 1" not in env.step("wait 5min")[0]:
        pass
    env.step("run east-0605; wait 1min")
    assert re.search(r"\ba +06:05 +06:05\b", env.step("timetable east-0605")[0])


def test_a_long_train_waits_for_one_that_is_handed_back_to_the_planner_and_is_not_sent_back():
    world = """
        WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s }  DWELL 30s }
        STOCK emu { SPEED 120km/h  LENGTH 160m }
        STOCK railcar { SPEED 80km/h  LENGTH 45m }
        STOCK stone { SPEED 60km/h  LENGTH 650m }
        STOCK logs { SPEED 60km/h  LENGTH 400m }
        STOCK trip { SPEED 60km/h  LENGTH 150m }
        ZONE net {
          STATION aston { PLATFORMS 3 }
          STATION junction { PLATFORMS 4  LENGTH 250m, 250m, 700m, 100m }
          STATION city { PLATFORMS 4 }
          STATION dale { PLATFORMS 2  LENGTH 200m }
          STATION esk { PLATFORMS 2  LENGTH 100m, 450m }
          STATION fell { PLATFORMS 3 }
          LINE m1 { FROM aston  TO junction  LENGTH 20km  TRACKS 2  SPEED 120km/h }
          LINE m2 { FROM junction  TO city  LENGTH 24km  TRACKS 2  SPEED 120km/h }
          LINE b1 { FROM junction  TO dale  LENGTH 6km  SPEED 60km/h }
          LINE b2 { FROM dale  TO esk  LENGTH 6km  SPEED 60km/h }
          LINE b3 { FROM esk  TO fell  LENGTH 6km  SPEED 60km/h }
          SERVICE out { STOCK emu  FIRST 06:25  EVERY 30min  LAST 09:25  START city  TARGET aston  ARRIVE +25min }
          SERVICE up {
            STOCK railcar  FIRST 06:05  EVERY 1h  LAST 09:05
            START fell
            STOP { AT esk  ARRIVE +7min  DEPART +8min }
            TARGET junction  ARRIVE +22min  FORMS down
          }
          SERVICE down {
            STOCK railcar  FIRST 06:42
            START junction
            STOP { AT dale  ARRIVE +6min  DEPART +7min }
            STOP { AT esk  ARRIVE +13min  DEPART +14min }
            TARGET fell  ARRIVE +20min
          }
          SERVICE stone { STOCK stone  FIRST 06:35  START fell  TARGET city  ARRIVE +70min }
          SERVICE empties { STOCK stone  FIRST 06:30  START aston  TARGET fell  ARRIVE +70min  PRIORITY 0.3 }
          SERVICE logs { STOCK logs  FIRST 07:10  START city  TARGET fell  ARRIVE +60min  PRIORITY 0.3 }
          SERVICE goods { STOCK trip  FIRST 07:30  START fell  STOP dale  TARGET aston  ARRIVE +60min }
        }
    """
    simulation = load_text(world)
    railway, stone = railway_of(simulation.world), simulation.part("stone-0635")
    step(simulation, 181)
    railway.give_order(stone, DispatchOrder("siding", simulation.part("dale")))
    step(simulation, 133)
    railway.give_order(stone, None)
    assert finish(simulation)["arrived"] == len(railway.fleet)
    assert simulation.part("empties-0630")["entered"] <= simulation.part("empties-0630").deadline
