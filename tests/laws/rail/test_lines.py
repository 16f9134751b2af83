"""Railways that are described by stations and lines: running times, signalling, turnarounds and works."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, command, finish, load_text, resumes_alike, step, write

import emurail
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.operations.punctuality import timetable_rows
from emurail.world.actions import Screen

BRANCH = (ROOT / "worlds/branch/world.emud").read_text("utf-8")
BROKEN_BRANCH = BRANCH.replace("# SCHEDULE", "SCHEDULE")


def lines(*parts, line="TRACKS 2", world="", stock="", platforms=2):
    """Three stations, 6 km apart at 60 km/h."""
    return f"""
        WORLD {{ LAWS rail  CLOCK {{ START 06:00  TICK 10s }}  {world} }}
        STOCK unit {{ NAME "A unit"  {stock} }}
        ZONE z {{
          STATION a {{ PLATFORMS 3 }}  STATION b {{ PLATFORMS {platforms} }}  STATION c {{ PLATFORMS 3 }}
          LINE ab {{ FROM a  TO b  LENGTH 6km  SPEED 60km/h  {line} }}
          LINE bc {{ FROM b  TO c  LENGTH 6km  SPEED 60km/h  {line} }}
          {" ".join(parts)}
        }}"""


def trip(label, first, start="a", target="c", more=""):
    return f"SERVICE {label} {{ STOCK unit  FIRST {first}  START {start}  TARGET {target}  {more} }}"


def times(text, **options):
    """The actual arrival and departure of each call, by service or trip and station."""
    simulation = load_text(text, **options)
    finish(simulation)
    rows = timetable_rows(railway_of(simulation.world))
    found = {(row["train"], row["station"]): (row["arrival"], row["departure"]) for row in rows}
    return found | {(name.rpartition("-")[0], station): both for (name, station), both in found.items()}


def arrival(text, label="x", station="c", **options):
    return times(text, **options)[label, station][0]


def asked(simulation, question):
    verb, _, said = question.partition(" ")
    world = simulation.world
    return world.questions[verb].answer(railway_of(world).fleet[0], said, Screen())


def test_the_branch_line_runs_on_time():
    metrics = finish(emurail.load("branch"))
    assert [metrics[name] for name in ("trains", "arrived", "on_time", "total_delay")] == [10, 10, 10, 0]


def test_a_breakdown_on_the_branch_line_gives_the_times_that_were_worked_out_by_hand():
    done = command("run", write("world.emud", BROKEN_BRANCH), "--timetable", "times.csv")
    with Path("times.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {(row["train"], row["station"]): row for row in csv.DictReader(file)}
    assert [*rows["down-0605", "Fenwick Quay"].values()][2:] == ["06:24:00", "06:43:00", "", "", "19.0"]
    assert rows["up-0639", "Fenwick Quay"]["departure"] == "06:47:00"
    assert rows["down-0635", "Moorside"]["departure"] == "06:53:00"
    assert rows["down-0705", "Fenwick Junction"]["departure"] == "07:06:00"
    assert "up-0639, 5 min late at Fenwick Junction: it waited for its train from down-0605 (8 min)." in done.stdout
    assert "down-0635, 5 min late at Fenwick Quay: it waited at Moorside for up-0639 (6 min)." in done.stdout
    assert re.search(r"punctuality +0.9\n +total_delay +29\n +worst_delay +19\n", done.stdout)


def test_the_timetable_does_not_replace_another_file():
    done = command("run", "branch", "--timetable", write("notes.csv", "mine"))
    assert done.returncode and "Choose another file" in done.stderr


@pytest.mark.slow
def test_the_regional_network_runs_on_time_and_recovers_from_breakdowns():
    assert finish(emurail.load("regional"))["on_time"] == 179
    metrics = finish(emurail.load("regional", settings={"breakdowns.rate": "1/20h", "breakdowns.longest": "25min"}))
    assert metrics["arrived"] == 179 and metrics["total_delay"] > 0


@pytest.mark.parametrize("first", ["06:01", "06:01:10", "06:01:20"])
@pytest.mark.parametrize("blocks", [1, 7])
def test_a_running_time_is_exact_whatever_the_blocks_and_the_tick_of_departure(first, blocks):
    expected = f"06:13:{first[6:] or '00'}"
    assert arrival(lines(trip("x", first), line=f"BLOCKS {blocks}")) == expected


@pytest.mark.parametrize(
    ("stock", "expected"),
    [("SPEED 30km/h", "06:25:00"), ("SPEED 200km/h", "06:13:00"), ("ACCELERATION 0.1m/s2", "06:14:30")],
)
def test_a_train_runs_at_its_own_or_the_lines_speed_and_loses_time_in_accelerating(stock, expected):
    assert arrival(lines(trip("x", "06:01"), stock=stock)) == expected


def test_miles_and_a_time_between_two_ticks():
    text = lines(trip("x", "06:00:55")).replace("6km  SPEED 60km/h", "3mi  SPEED 45mph")
    assert times(text)["x", "a"][1] == "06:01:00" and arrival(text) == "06:09:00"


def test_no_train_leaves_a_stop_before_its_time_or_its_dwell():
    stop = "STOP { AT b  DEPART +10min }"
    assert times(lines(trip("x", "06:01", more=stop)))["x", "b"] == ("06:07:00", "06:11:00")
    assert times(lines(trip("x", "06:01", more=stop), world="DWELL 5min"))["x", "b"] == ("06:07:00", "06:12:00")


def test_a_train_that_runs_to_time_uses_its_booked_time():
    text = lines(trip("x", "06:01", more="STOP { AT b  DEPART +10min }  ARRIVE +20min"), world="RUN-TO-TIME yes")
    assert times(text)["x", "b"] == ("06:10:40", "06:11:00") and arrival(text) == "06:21:00"


@pytest.mark.parametrize(
    ("line", "stock", "expected"),
    [
        ("BLOCKS 1", "", "06:07:00"),
        ("BLOCKS 3", "", "06:03:00"),
        ("BLOCKS 3  HEADWAY 2min", "", "06:04:50"),
        ("BLOCKS 3", "LENGTH 1km", "06:03:50"),
    ],
)
def test_a_follower_waits_for_the_block_the_headway_and_the_tail_of_the_train_ahead(line, stock, expected):
    text = lines(trip("x", "06:01"), trip("y", "06:01:30"), line=line, stock=stock)
    assert times(text, controller="greedy")["y", "a"][1] == expected


@pytest.mark.parametrize("controller", ["greedy", "planner"])
@pytest.mark.parametrize(("platforms", "expected"), [(2, "06:14"), (1, "06:25")])
def test_on_a_single_track_trains_cross_only_at_a_loop(controller, platforms, expected):
    text = lines(trip("x", "06:01"), trip("y", "06:02", "c", "a"), line="TRACKS 1", platforms=platforms)
    assert arrival(text, "y", "a", controller=controller).startswith(expected)


@pytest.mark.parametrize(("priorities", "first"), [((5, 1), "x"), ((1, 5), "y")])
def test_the_train_with_the_higher_priority_gets_the_single_track(priorities, first):
    one, other = (f"ARRIVE +12min  PRIORITY {each}" for each in priorities)
    text = lines(trip("x", "06:01", more=one), trip("y", "06:01", "c", "a", other), line="TRACKS 1", platforms=1)
    found = times(text)
    assert {"x": found["x", "c"], "y": found["y", "a"]}[first][0] == "06:13:00"


def test_a_train_that_forms_a_trip_keeps_its_platform_and_one_that_forms_none_leaves():
    services = trip("x", "06:01", target="b", more="FORMS y"), trip("y", "06:30", "b", "a"), trip("w", "06:10")
    free, held = (lines(*services, platforms=1).replace("FORMS y", forms) for forms in ("", "FORMS y"))
    assert arrival(free, "w") == "06:22:00" and arrival(held, "w", controller="greedy") > "06:36"


def test_closed_track_sends_a_train_on_the_wrong_line_or_makes_it_wait():
    works = "WORKS {{ ON ab  {}  FROM 06:00  TO 06:30 }}"
    for controller in ("planner", "greedy"):
        assert arrival(lines(trip("x", "06:01"), works.format("TRACK 1")), controller=controller) == "06:13:00"
        assert arrival(lines(trip("x", "06:01"), works.format("")), controller=controller) == "06:42:00"


def test_the_planner_sends_no_train_into_a_line_that_it_could_not_clear_before_works():
    assert times(lines(trip("x", "06:01"), "WORKS { ON ab  FROM 06:05  TO 06:30 }"))["x", "a"][1] == "06:30:00"


def test_the_planner_allows_for_running_to_time_before_works():
    text = lines(
        trip("x", "06:01", more="ARRIVE +36min"), "WORKS { ON ab  FROM 06:12  TO 06:30 }", world="RUN-TO-TIME yes"
    )
    assert times(text)["x", "a"][1] == "06:30:00"


def test_works_between_two_stations_close_every_track():
    assert arrival(lines(trip("x", "06:01"), "WORKS { ON { FROM a  TO c }  TO 06:30 }")) == "06:42:00"


def test_a_train_runs_out_of_works_that_overlap():
    works = "WORKS { ON ab  FROM 06:04  TO 09:00 }", "WORKS { ON ab/1/2  FROM 06:04:30  TO 08:00 }"
    assert arrival(lines(trip("x", "06:01"), *works), controller="greedy") == "06:13:00"


def test_a_train_brakes_for_the_line_that_it_takes_and_not_for_a_faster_one():
    branch = "STATION d { PLATFORMS 1 }  LINE bd { FROM b  TO d  LENGTH 1km  SPEED 10km/h }"
    simulation = load_text(lines(trip("x", "06:01", target="d"), branch, stock="BRAKING 0.1m/s2"))
    speeds = [step(simulation, 1).part("x")["speed"] for _ in range(70)]
    assert max(-np.diff(speeds)) <= -simulation.part("x")["braking"] * 1.5


def test_only_the_time_that_a_speed_limit_costs_is_put_down_to_it():
    works = "WORKS { ON ab  SPEED 100km/h  TO 07:00 }", "WORKS { ON bc  SPEED 20km/h  TO 07:00 }"
    simulation = load_text(lines(trip("x", "06:01", more="ARRIVE +12min"), *works))
    finish(simulation)
    assert asked(simulation, "delays") == "x-0601, 12 min late at c: it was slowed between b and c (12 min)."


def test_a_cancelled_trip_is_reported_and_the_trip_that_it_forms_gets_another_train():
    cancel = "SCHEDULE { AT 06:05  DO withdraw  BY x }"
    simulation = load_text(lines(trip("x", "06:01", more="FORMS y"), trip("y", "06:20", "c", "a"), cancel))
    metrics = finish(simulation)
    assert (metrics["arrived"], metrics["punctuality"]) == (1, 0.5) and simulation.world.when() == "06:32"
    assert "Cancelled: x-0601." in asked(simulation, "delays")


def test_never_leaving_costs_more_than_leaving_late():
    text = lines(trip("x", "06:01", more="ARRIVE +12min  {}"), "[]", world="LIMIT 08:00")
    never = load_text(text.replace("{}", "CONTROL none").replace("[]", ""))
    late = load_text(text.replace("{}", "").replace("[]", "WORKS { ON ab  TO 07:30 }"))
    assert finish(never)["normalized_reward"] < finish(late)["normalized_reward"] < 1


def test_the_planner_goes_round_a_closed_line():
    bypass = "LINE bypass { FROM a  TO c  LENGTH 15km  SPEED 60km/h }"
    assert arrival(lines(trip("x", "06:01"), bypass)) == "06:13:00"
    assert arrival(lines(trip("x", "06:01"), bypass, "WORKS { ON bc  TO 08:00 }")) == "06:16:00"


def test_works_slow_a_line():
    assert arrival(lines(trip("x", "06:01"), "WORKS { ON bc  SPEED 30km/h  TO 07:00 }")) == "06:19:00"


def test_a_failure_holds_a_train_and_is_named_as_the_cause():
    failure = "SCHEDULE { AT 06:02  DO failure  ON bc  FOR 20min }"
    simulation = load_text(lines(trip("x", "06:01", more="ARRIVE +12min"), failure))
    assert finish(simulation)["worst_delay"] > 10 and "for closed track" in asked(simulation, "delays")


def test_works_and_a_clock_on_a_drawn_map():
    text = """
        WORLD { LAWS rail  CLOCK { START 08:00  TICK 30s }  LIMIT 09:00 }
        ZONE z { MAP "╶──────────╴"
          TRAIN t { START 0,1  TARGET 0,9  DEPART 08:05  DEADLINE 08:12 }
          WORKS { ON { FROM 0,4  TO 0,6 }  FROM 08:00  TO 08:20 }
        }"""
    simulation = load_text(text.replace('"╶──────────╴"', '"""\n╶──────────╴\n"""'))
    assert resumes_alike(step(simulation, 20), 5)
    assert finish(simulation)["worst_delay"] == 11
    assert "11 min late" in asked(simulation, "delays")


def test_the_map_is_a_strip_of_the_line_ahead_and_why_names_the_train_in_the_way():
    simulation = step(load_text(BROKEN_BRANCH), 6 * 50)
    strip = asked(simulation, "map down-0635")
    assert re.search(r"Moorside.*down-0635.*▲ +up-0639.*Fenwick Quay, due 06:54", strip, re.DOTALL), strip
    assert "up-0639" in asked(simulation, "why down 06:35")


def test_under_repeat_the_timetable_runs_again_the_next_day():
    simulation = load_text(lines(trip("x", "06:01")).replace("TICK 10s", "TICK 1min"), settings={"repeat": True})
    assert step(simulation, 24 * 60 + 30).metrics()["arrived"] == 2


def test_a_trip_that_runs_into_the_next_day_holds_up_no_other():
    text = lines(trip("x", "06:05"), trip("night", "30:00", "c", "a")).replace("TICK 10s", "TICK 1min")
    simulation = step(load_text(text, settings={"repeat": True}), 24 * 60 + 8)
    assert resumes_alike(simulation, 30) and simulation.metrics()["arrived"] == 3
    assert step(simulation, 24 * 60).metrics()["arrived"] == 5


def test_the_map_of_a_station_shows_it_between_long_lines():
    assert re.search(r"■ ■ +b\n", asked(load_text(lines(trip("x", "06:01")).replace("6km", "90km")), "map b"))


def test_an_environment_observes_lines_without_a_grid():
    batch = emurail.batch_env("branch", 2)
    observations = batch.reset()
    assert observations.shape[:2] == (2, 10) and batch.action_names["down-0605"][6] == "exit0"
    while not (info := batch.step(np.full((2, 10), 2))[-1])["ended"][0]:
        pass
    assert info["final_metrics"]["on_time"].tolist() == [10, 10]
    with pytest.raises(emurail.EmurailError, match="need a grid"):
        emurail.batch_env("branch", 1, "tree")


def test_export_to_flatland_is_refused_by_name():
    done = command("export", "branch", "--out", "branch.pkl")
    assert done.returncode and "described by lines" in done.stderr


def test_new_starts_a_line_that_passes_check():
    assert command("new", "mine", "--kind", "line").returncode == 0
    assert "10 trips. No problems." in command("check", "mine").stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LENGTH 9km  TRACKS 1  SPEED 60", "LENGTH 9  TRACKS 1  SPEED 60", "takes a number with a unit"),
        ("SPEED 60km/h", "SPEED 60kmph", "Did you mean"),
        ("FIRST 06:05", "FIRST 6.05", "Write a time as 06:05"),
        ("FIRST 06:05", "FIRST 0605", "Write a time as 06:05"),
        ("EVERY 30min", "EVERY 30", "a duration as 90s"),
        ("TURNAROUND 4min", "TURNAROUND 4", "a duration as 90s"),
        ("LAWS rail", "LAWS rail  DWELL 1:30", "a duration as 90s"),
        ("LAWS rail", "LAWS rail  BREAKDOWNS { RATE 1-2/h }", "RATE takes"),
        ("  LAST 08:05", "", "EVERY needs LAST"),
        ("ARRIVE +19min", "ARRIVE +5min", "is before the time before it"),
        ("FORMS up", "FORMS down", "down ends at Fenwick Quay, and down starts at Fenwick Junction"),
        ("FROM moor  TO quay", "FROM moor  TO junction", "no line leads from Moorside to Fenwick Quay"),
        ("CLOCK { START 06:00  TICK 10s }", "", "needs a CLOCK"),
        ("STOCK railcar  FIRST 06:05", "STOCK railcars  FIRST 06:05", "Did you mean railcar?"),
        ("LAWS rail", "LAWS rail  REVERSING 5", "REVERSING is for drawn maps"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, message):
    assert old in BRANCH
    with pytest.raises(emurail.WorldError, match=re.escape(message)) as caught:
        load_text(BRANCH.replace(old, new, 1))
    assert re.match(r"world.emud:\d+:\d+: ", str(caught.value))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ARRIVE +10min", "ARRIVE +8min", "down cannot reach Moorside in 8 min"),
        ("FIRST 06:05", "FIRST 05:05", "leaves out 2 trips of down"),
        ("06:39  EVERY 30min  LAST 08:39", "06:25", "no trip of down arrives in time to form one"),
    ],
)
def test_check_warns_of_what_cannot_run_as_written(old, new, message):
    (warning,) = load_text(BRANCH.replace(old, new)).blueprint.warnings
    assert message in str(warning)


def test_settings_take_units():
    simulation = load_text(BRANCH, settings={"limit": "07:00", "upper.speed": "30km/h", "down.every": "1h"})
    assert finish(simulation)["trains"] == 8 and simulation.tick == 360


def test_a_trip_that_has_waited_for_its_platform_can_be_saved_as_it_calls():
    simulation = load_text(
        """WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s } }
        ZONE z {
          STATION a { PLATFORMS 2 }  STATION b { PLATFORMS 1 }  STATION c { PLATFORMS 2 }
          LINE west { FROM a  TO b  LENGTH 4km  SPEED 60km/h }  LINE east { FROM b  TO c  LENGTH 4km  SPEED 60km/h }
          SERVICE s { FIRST 06:00  EVERY 3min  LAST 06:03  START a  STOP { AT b  DEPART +10min }  TARGET c }
        }""",
        controller="greedy",
    )
    assert resumes_alike(step(simulation, 70), 50)
