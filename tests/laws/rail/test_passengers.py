"""Passengers and connections, in cases that are worked out by hand."""

import csv
import statistics
from pathlib import Path

import pytest
from helpers import command, finish, load_text, resumes_alike, step, write

import emurail
from emurail.laws.rail.kernel.passenger_records import Decision
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.operations.passenger_reports import journey_rows
from emurail.laws.rail.operations.punctuality import timetable_rows

# Each line takes ten minutes. The feeder is at Brook at 06:15, and trains leave there at 06:20, 06:50 and 07:20.
LINES = """
WORLD {{ LAWS rail  CLOCK {{ START 06:00  TICK 10s }}  {world} }}
STOCK unit {{ {stock} }}
ZONE z {{
  STATION a {{ NAME "Alder"  PLATFORMS 2 }}
  STATION b {{ NAME "Brook"  PLATFORMS 3  TRANSFER 2min }}
  STATION c {{ NAME "Crag"  PLATFORMS 2 }}
  LINE west {{ FROM a  TO b  LENGTH 10km  TRACKS 2  SPEED 60km/h }}
  LINE east {{ FROM b  TO c  LENGTH 10km  TRACKS 2  SPEED 60km/h }}
  SERVICE feeder {{ STOCK unit  FIRST 06:05  EVERY 30min  LAST 07:05  START a  TARGET b  ARRIVE +10min }}
  SERVICE onward {{ STOCK unit  FIRST 06:20  EVERY 30min  LAST 07:20  START b  TARGET c  ARRIVE +10min }}
  {more}
}}
"""
CONNECTION = "CONNECTION { FROM feeder  TO onward  AT b  WAIT 5min }"
# The same on a drawn map, where a cell takes a tick. The feeder is at b at tick 11, and trains leave at 15 and 45.
DRAWN = '''
WORLD {{ LAWS rail  LIMIT 300  {world} }}
ZONE z {{
  MAP """
    ╶───────────╴
    ╶───────────╴
  """
  STATION a {{ PLATFORM 0,1 }}
  STATION b {{ PLATFORM 0,6  PLATFORM 1,6  TRANSFER 3 }}
  STATION c {{ PLATFORM 1,11 }}
  TRAIN feeder {{ START a  DEPART 5  TARGET 0,6  DEADLINE 11  {train} }}
  TRAIN early {{ START 1,6  HEADING east  DEPART 15  TARGET c  DEADLINE 21  {train} }}
  TRAIN late {{ START 1,6  HEADING east  DEPART 45  TARGET c  DEADLINE 51  {train} }}
  {more}
}}
'''


def lines(*more, stock="", world=""):
    return LINES.format(more="\n".join(more), stock=stock, world=world)


def drawn(*more, train="", world=""):
    return DRAWN.format(more="\n".join(more), train=train, world=world)


def group(origin, destination, count, at="06:00"):
    return f"DEMAND {{ FROM {origin}  TO {destination}  AT {at}  COUNT {count} }}"


def late_feeder(minutes, trip="feeder-0605", at="06:10"):
    return f"SCHEDULE {{ AT {at}  DO breakdown  ON {trip}  FOR {minutes}min }}"


def outcome(text, **options):
    """The metrics `passengers`, `delivered`, `left_behind`, `missed_connections` and `passenger_delay`."""
    metrics = finish(load_text(text, **options))
    return tuple(
        metrics[name] for name in ("passengers", "delivered", "left_behind", "missed_connections", "passenger_delay")
    )


def journeys(simulation):
    railway = railway_of(simulation.world)
    return [*journey_rows(railway, railway.passengers)]


def departure_of(simulation, train):
    return next(row["departure"] for row in timetable_rows(railway_of(simulation.world)) if row["train"] == train)


def test_passengers_change_trains_and_arrive_as_planned():
    assert outcome(lines(group("a", "c", 40))) == (40, 40, 0, 0, 0)
    assert outcome(drawn(group("a", "c", 40, at=0))) == (40, 40, 0, 0, 0)


def test_a_full_train_leaves_the_rest_of_a_group_for_the_next():
    assert outcome(lines(group("a", "b", 150), stock="CAPACITY 100")) == (150, 150, 50, 0, 50 * 30)
    assert outcome(lines(group("a", "b", 250), stock="CAPACITY 100")) == (250, 250, 150, 0, 100 * 30 + 50 * 60)
    assert outcome(drawn(group("b", "c", 150, at=0), train="CAPACITY 100")) == (150, 150, 50, 0, 50 * 30)


def test_those_who_came_first_board_first():
    simulation = load_text(lines(group("a", "b", 80, "06:02"), group("a", "c", 60, "06:01"), stock="CAPACITY 100"))
    finish(simulation)
    assert [(row["destination"], row["count"], row["trains"], row["left_behind"]) for row in journeys(simulation)] == [
        ("Crag", 60, "feeder-0605; onward-0620", "no"),
        ("Brook", 40, "feeder-0605", "no"),
        ("Brook", 40, "feeder-0635", "yes"),
    ]


@pytest.mark.parametrize(("at", "train"), [("06:05", "feeder-0605"), ("06:05:10", "feeder-0635")])
def test_a_train_can_be_caught_up_to_its_departure(at, train):
    simulation = load_text(lines(group("a", "b", 1, at)))
    assert finish(simulation)["passenger_delay"] == 0 and journeys(simulation)[0]["trains"] == train


def test_a_freight_train_carries_nobody():
    freight = "SERVICE freight { CAPACITY 0  FIRST 06:01  START a  TARGET b }"
    simulation = load_text(lines(freight, group("a", "b", 5)))
    assert finish(simulation)["left_behind"] == 0 and journeys(simulation)[0]["trains"] == "feeder-0605"


def test_a_missed_connection_costs_the_wait_for_the_next_train():
    assert outcome(lines(group("a", "c", 40), late_feeder(6))) == (40, 40, 0, 40, 40 * 30)
    assert outcome(drawn(group("a", "c", 40, 0), "SCHEDULE { AT 8  DO breakdown  ON feeder  FOR 6 }")) == (
        40,
        40,
        0,
        40,
        1200,
    )


def test_a_change_needs_the_stations_transfer_time():
    assert outcome(lines(group("a", "c", 40), late_feeder(3))) == (40, 40, 0, 0, 0)
    assert outcome(lines(group("a", "c", 40), late_feeder(4))) == (40, 40, 0, 40, 1200)


@pytest.mark.parametrize(
    ("aboard", "policy", "leaves", "delay"),
    [
        (10, "weigh", "06:23:00", 3 * 50),
        (10, "never", "06:20:00", 40 * 30),
        (500, "weigh", "06:20:00", 40 * 30),
        (500, "always", "06:23:00", 3 * 540),
    ],
)
def test_the_planner_holds_a_connection_if_that_saves_passengers_time(aboard, policy, leaves, delay):
    text = lines(CONNECTION, group("a", "c", 40), group("b", "c", aboard, "06:10"), late_feeder(6))
    simulation = load_text(text, parameters={"connections": policy})
    assert finish(simulation)["passenger_delay"] == delay
    assert departure_of(simulation, "onward-0620") == leaves


@pytest.mark.parametrize(("aboard", "missed"), [(10, 0), (2000, 40)])
def test_the_planner_weighs_a_connection_on_a_drawn_map_too(aboard, missed):
    more = "CONNECTION { FROM feeder  TO early  AT b  WAIT 10 }", "SCHEDULE { AT 8  DO breakdown  ON feeder  FOR 6 }"
    found = outcome(drawn(*more, group("a", "c", 40, 0), group("b", "c", aboard, 0)))
    assert found[3:] == (missed, 40 * 30 if missed else 5 * 50)  # It is at b at tick 17, and they are ready at 20.


def test_no_train_waits_for_a_feeder_that_cannot_come_within_its_wait():
    simulation = load_text(lines(CONNECTION, group("a", "c", 40), late_feeder(9)), parameters={"connections": "always"})
    assert finish(simulation)["missed_connections"] == 40 and departure_of(simulation, "onward-0620") == "06:20:00"


def test_the_planner_counts_what_a_wait_passes_on_to_later_trips():
    back = "SERVICE back { FIRST 06:30  START c  TARGET b  ARRIVE +10min }"
    text = lines(CONNECTION, back, group("a", "c", 40), group("c", "b", 500, "06:25"), late_feeder(6))
    assert outcome(text)[3] == 0
    assert outcome(text.replace("TARGET c  ARRIVE +10min", "TARGET c  ARRIVE +10min  FORMS back"))[3:] == (40, 1200)


@pytest.mark.parametrize(
    ("decision", "minutes", "leaves"), [("KEEP", 6, "06:23:00"), ("KEEP", 20, "06:25:00"), ("WAIVE", 6, "06:20:00")]
)
def test_a_dispatchers_decision_overrules_the_planner_up_to_the_wait(decision, minutes, leaves):
    aboard = group("b", "c", 500 if decision == "KEEP" else 1, "06:10")
    simulation = load_text(lines(CONNECTION, group("a", "c", 40), aboard, late_feeder(minutes)))
    passengers = railway_of(step(simulation, 90).world).passengers
    (risk,) = passengers.risks(simulation.tick + 100)
    assert (risk["passengers"], risk["departure"], risk["latest"]) == (40, 120, 150)
    passengers.decide(risk["stop"], Decision[decision])
    assert resumes_alike(simulation, 100)
    assert departure_of(simulation, "onward-0620") == leaves


def test_boarding_and_alighting_lengthen_a_stop():
    through = (
        "SERVICE through { STOCK unit  FIRST 08:00  START a  STOP { AT b  DEPART +10min }  TARGET c  ARRIVE +20min }"
    )
    demand = group("a", "b", 30, "07:50"), group("b", "c", 90, "07:50")
    # It appears at Alder with 30 aboard. At Brook they alight and 90 board, which takes 2 min.
    assert outcome(lines(through, *demand, stock="BOARDING 1s"))[4] == 90 * 2


def test_passengers_take_a_train_that_overtakes_the_one_they_wait_for():
    held = "SCHEDULE { AT 06:04  DO breakdown  ON feeder-0605  FOR 2h }"
    assert outcome(lines(group("a", "b", 10), held))[4] == 10 * 30


@pytest.mark.parametrize(("setting", "minutes"), [("", 120), ("STRANDED 45min", 45)])
def test_those_who_miss_the_last_train_are_stranded(setting, minutes):
    text = lines(group("a", "c", 7, "07:00"), late_feeder(6, "feeder-0705", "07:10"), world=setting)
    metrics = finish(load_text(text))
    assert (metrics["delivered"], metrics["stranded"], metrics["passenger_delay"]) == (0, 7, 7 * minutes)


def test_passengers_of_a_cancelled_trip_plan_again_from_its_last_station():
    simulation = step(load_text(lines(group("a", "b", 10))), 60)
    simulation.world.laws["rail"].runner.withdraw(simulation.part("feeder-0605"), "for good")
    metrics = finish(simulation)
    assert (metrics["delivered"], metrics["passenger_delay"]) == (10, 300)


def test_demand_without_a_journey_is_warned_of_and_counted():
    simulation = load_text(lines(group("c", "a", 3), group("a", "b", 4, "09:00")))
    assert [warning.message for warning in simulation.blueprint.warnings] == [
        "no trains take passengers from Crag to Alder",
        "these passengers come after the last train from Alder, at 07:05",
    ]
    metrics = finish(simulation)
    assert (metrics["passengers"], metrics["stranded"], metrics["passenger_delay"]) == (7, 7, 0)


def test_a_flow_is_a_poisson_process_that_depends_only_on_the_seed():
    flow = "DEMAND { FROM a  TO b  PER-HOUR 400  FIRST 06:00  LAST 07:00 }"
    batch = emurail.batch_env(write("world.emud", lines(flow)), 300, seed=0)
    batch.reset()
    while not (info := batch.step([[2] * 6] * 300)[-1])["ended"].all():
        pass
    counts = info["final_metrics"]["passengers"].tolist()
    assert abs(statistics.fmean(counts) - 400) < 4 and 17 < statistics.stdev(counts) < 23
    alone, beside = (load_text(lines(*more, flow), seed=3) for more in ([], [flow.replace("TO b", "TO c")]))
    starts = [
        [row["start"] for row in journeys(step(each, 400)) if row["destination"] == "Brook"] for each in (alone, beside)
    ]
    assert starts[0] == starts[1] != []


def test_a_table_is_the_same_as_its_blocks():
    table = 'DEMAND { TABLE """\n# Morning\na, c, 06:00, 40\n\nz.b c 06:00-07:00 90\n""" }'
    blocks = group("a", "c", 40), "DEMAND { FROM b  TO c  PER-HOUR 90  FIRST 06:00  LAST 07:00 }"
    assert step(load_text(lines(table)), 200).digest() == step(load_text(lines(*blocks)), 200).digest()


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("DEMAND { FROM a  TO b }", "does not say how many passengers come"),
        ("DEMAND { FROM a  TO a  COUNT 1 }", "they start where they are going"),
        ("DEMAND { FROM a  TO west  COUNT 1 }", "west is a line, not a station"),
        ("DEMAND { FROM a  TO b  AT 06:00  PER-HOUR 5 }", "AT does not go with PER-HOUR"),
        ("DEMAND { FROM a  TO b  PER-HOUR 5  FIRST 07:00  LAST 06:30 }", "LAST must be after FIRST"),
        ("DEMAND { FROM a  TO b  PER-HOUR 99999999 }", "more than 10,000 come in a tick"),
        ('DEMAND { TABLE "a b 06:00" }', "a row has 4 columns, and this has 3"),
        ('DEMAND { TABLE "a b 05:00 1" }', "before the CLOCK starts at 06:00"),
        ('DEMAND { TABLE "a b noon 1" }', "noon is no time"),
        ('DEMAND { TABLE "a b 06:00 1.5" }', "count is a whole number, not 1.5"),
        ("CONNECTION { FROM feedr  TO onward  AT b }", "no service or trip called feedr"),
        ('PASSENGERS { GROUPS "waiting a b" }', "no group of passengers as a save has it"),
    ],
)
def test_a_mistake_is_named(block, message):
    with pytest.raises(emurail.EmurailError, match=message):
        load_text(lines(block))


def test_a_connection_that_the_timetable_does_not_have_is_warned_of():
    (warning,) = load_text(lines("CONNECTION { FROM onward  TO feeder  AT b }")).blueprint.warnings
    assert warning.message == "the timetable has no such connection at Brook"


def test_the_train_that_causes_a_delay_is_penalised_for_it():
    text = lines(group("a", "c", 40), late_feeder(4), world="REWARDS { PASSENGER-DELAY 1 }")
    simulation = load_text(text)
    finish(simulation)
    scores = {label: score for label, score in simulation.scores().items() if score}
    assert scores == {"feeder-0605": -24, "onward-0620": -40 * 180}  # In ticks. It left as they were on their way.


def test_demand_comes_again_each_day_on_a_repeating_railway():
    simulation = load_text(lines(group("a", "c", 40), group("a", "b", 5, "20:00"), world="REPEAT yes"))
    metrics = step(simulation, 8640 + 700).metrics()
    assert (metrics["passengers"], metrics["delivered"], metrics["passenger_delay"]) == (85, 85, 0)
    assert resumes_alike(simulation, 50)


def test_passengers_wait_for_a_later_round_of_a_repeating_drawn_railway():
    text = drawn("DEMAND { FROM a  TO c  RATE 1/2 }", train="PERIOD 60", world="REPEAT yes")
    simulation = step(load_text(text), 3000)
    metrics, passengers = simulation.metrics(), railway_of(simulation.world).passengers
    assert metrics["delivered"] > 1300 and metrics["stranded"] == metrics["passenger_delay"] == 0
    assert len(passengers.groups) < 500  # Those who have arrived are forgotten.


def test_run_writes_each_groups_journey():
    write("world.emud", lines(group("a", "c", 40), late_feeder(6)).replace('"Alder"', '"=Alder"'))
    assert command("run", "world.emud", "--journeys", "journeys.csv").returncode == 0
    with Path("journeys.csv").open(encoding="utf-8-sig") as file:
        assert [[*row.values()] for row in csv.DictReader(file)] == [
            [
                *("1", "'=Alder", "Crag", "40", "06:00:00", "06:30:00", "07:00:00", "30.0", "delivered"),
                *("feeder-0605; onward-0650", "Brook", "no", "1"),
            ]
        ]
    assert "is no table of journeys" in command("run", "world.emud", "--journeys", "world.emud").stderr
    assert "has no DEMAND" in command("run", "branch", "--journeys", "other.csv").stderr


def test_a_train_that_does_not_wait_is_penalised_for_those_on_its_feeder():
    text = lines(CONNECTION, group("a", "c", 40), late_feeder(6), world="REWARDS { PASSENGER-DELAY 1 }")
    simulation = load_text(text, parameters={"connections": "never"})
    finish(simulation)
    assert {label: score for label, score in simulation.scores().items() if score} == {
        "feeder-0605": -36,
        "onward-0620": -40 * 180,
    }


def test_the_planner_holds_no_train_that_is_full():
    text = lines(CONNECTION, group("a", "c", 40), group("b", "c", 100, "06:10"), late_feeder(6), stock="CAPACITY 100")
    assert outcome(text)[3:] == (40, 1200)


def test_those_who_come_after_the_last_train_was_due_take_it_if_it_is_late():
    late = "SCHEDULE { AT 07:19  DO breakdown  ON onward-0720  FOR 6min }"
    assert outcome(lines(group("b", "c", 5, "07:22"), late))[:2] == (5, 5)


def test_groups_that_split_leave_room_for_those_still_to_come():
    demand = [group("a", "c", 100, f"06:{minute:02}") for minute in (0, 30, 59)]
    assert outcome(lines(*demand, stock="CAPACITY 7"))[0] == 300


def test_a_train_that_is_hauled_off_again_and_again_loses_nobody():
    simulation = load_text(drawn(group("a", "b", 1000, 0), train="CAPACITY 10"))
    for _ in range(20):
        step(simulation, 8 if not simulation.tick else 3)
        assert railway_of(simulation.world).passengers.loads["aboard"][0] == 10
        simulation.world.laws["rail"].runner.withdraw(simulation.part("feeder"), "for a while")
    assert sum(row["count"] for row in journeys(simulation)) == simulation.metrics()["passengers"] == 1000


def test_a_queue_on_a_repeating_railway_does_not_grow_for_ever():
    text = drawn("DEMAND { FROM a  TO b  RATE 1 }", train="PERIOD 60  CAPACITY 5", world="REPEAT yes")
    simulation = step(load_text(text), 3000)
    assert (
        simulation.metrics()["stranded"] > 2000 and railway_of(simulation.world).passengers.stations["waiting"][0] < 300
    )


def test_an_edit_puts_off_only_those_for_whom_a_train_has_no_room():
    step(load_text(lines(group("a", "b", 60), stock="CAPACITY 100")), 60).save("kept")
    simulation = emurail.load("kept", settings={"unit.capacity": 59})
    assert (finish(simulation)["delivered"], simulation.metrics()["passenger_delay"]) == (60, 30)


def through(stop):
    """A train from Alder by Brook to Crag, which is at Brook from 06:10 to 06:11, ahead of all the others."""
    call = f"STOP {{ AT b  ARRIVE +10min  DEPART +11min  {stop} }}"
    return f"SERVICE fast {{ STOCK unit  FIRST 06:00  START a  {call}  TARGET c  ARRIVE +21min }}"


@pytest.mark.parametrize(
    ("stop", "trains"),
    [
        ("", ["fast-0600", "fast-0600", "fast-0600"]),
        ("SET-DOWN no", ["feeder-0605", "fast-0600", "fast-0600"]),
        ("PICK-UP no", ["fast-0600", "onward-0620", "fast-0600"]),
    ],
)
def test_a_stop_may_bar_boarding_or_alighting(stop, trains):
    text = lines(through(stop), group("a", "b", 1), group("b", "c", 2), group("a", "c", 3))
    simulation = load_text(text)
    step(simulation, 30)
    simulation.save("kept")
    resumed = emurail.load("kept")
    assert resumed.digest() == simulation.digest() and finish(resumed)["passenger_delay"] == 0
    assert [row["trains"] for row in sorted(journeys(resumed), key=lambda row: row["count"])] == trains


@pytest.mark.parametrize("at", ["07:05:10", "07:05:20", "07:05:30"])
def test_those_who_just_miss_a_punctual_last_train_never_had_a_journey(at):
    simulation = load_text(lines(group("a", "b", 5, at=at)))
    metrics = finish(simulation)
    assert (metrics["stranded"], metrics["left_behind"], metrics["passenger_delay"]) == (5, 0, 0)
    assert [row["status"] for row in journeys(simulation)] == ["no service"]


@pytest.mark.parametrize(("aboard", "delay"), [(400, 80 * 33), (100, 180 * 8)])
def test_the_planner_counts_the_time_that_those_who_change_take_to_board(aboard, delay):
    """They are at the train four minutes late, and board for four more. If it leaves, they lose 33 minutes."""
    world = f"""
        WORLD {{ LAWS rail  CLOCK {{ START 05:30  TICK 10s }} }}
        STOCK unit {{ BOARDING 3s }}
        ZONE z {{
          STATION a {{ PLATFORMS 2 }}  STATION b {{ PLATFORMS 3  TRANSFER 2min }}
          STATION c {{ PLATFORMS 2 }}  STATION d {{ PLATFORMS 2 }}
          LINE west {{ FROM a  TO b  LENGTH 10km  SPEED 60km/h }}
          LINE north {{ FROM d  TO b  LENGTH 10km  SPEED 60km/h }}
          LINE east {{ FROM b  TO c  LENGTH 10km  SPEED 60km/h }}
          SERVICE feeder {{ STOCK unit  FIRST 06:05  START a  TARGET b  ARRIVE +10min }}
          SERVICE onward {{
            STOCK unit  FIRST 06:09  EVERY 30min  LAST 06:39
            START d  STOP {{ AT b  ARRIVE +10min  DEPART +11min }}  TARGET c  ARRIVE +21min
          }}
          {CONNECTION}  {group("a", "c", 80)}  {group("d", "c", aboard)}  {late_feeder(7)}
        }}
    """
    assert outcome(world)[-1] == delay


@pytest.mark.parametrize(("last", "warnings"), [("07:30", 0), ("08:00", 1)])
def test_a_flow_that_comes_mostly_after_the_last_train_is_warned_of(last, warnings):
    simulation = load_text(lines(f"DEMAND {{ FROM a  TO b  PER-HOUR 60  FIRST 06:30  LAST {last} }}"))
    messages = [each.message for each in simulation.blueprint.warnings]
    assert messages == ["most of these passengers come after the last train from Alder, at 07:05"] * warnings
