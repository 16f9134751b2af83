"""Time-distance diagrams as data and as SVG files."""

import json
import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import MARKUP
from helpers import ROOT, command, line, load_text, train, write
from live_server import enrol

import emurail
from emurail.laws.rail.display.train_tables import arrivals, shown_delays
from emurail.laws.rail.laws import railway_of
from emurail.laws.rail.model import movement_log

LONG = "╶" + "─" * 60 + "╴"
SVG = "{http://www.w3.org/2000/svg}"


def watched(simulation, ticks):
    """Run with the log on. Returns the source of diagrams and, by train and tick, where each train was."""
    positions = defaultdict(dict)
    while not simulation.ended and simulation.tick < ticks:
        simulation.step()
        simulation.world.record_traffic()
        for each in railway_of(simulation.world).fleet:
            positions[each.id][simulation.tick] = each["place"], each["progress"]
    return simulation.world.traffic(), positions


def routed_crossing():
    return re.findall("```emud\n(.*?)```", (ROOT / "docs/displib.md").read_text("utf-8"), re.DOTALL)[0]


def diagram_of(traffic, origin, destination, last=10_000):
    return traffic.diagram(traffic.station_called(origin), traffic.station_called(destination), 0, last)


def points(diagram, kind, name):
    return [each.points for each in diagram.traces if (each.kind, each.name) == (kind, name)]


@pytest.mark.parametrize(
    ("world", "ticks"),
    [("junction", 500), ("crosslink", 500), ("regional", 700), (lambda: emurail.generate(3, seed=2), 300)],
)
def test_a_line_is_level_exactly_while_its_train_stands_and_never_turns_back(world, ticks):
    simulation = emurail.load(world() if callable(world) else world, parameters={"effort": 0})
    traffic, positions = watched(simulation, ticks)
    is_described, checked = railway_of(simulation.world).is_described, 0
    for diagram in filter(None, (traffic.diagram(*each, 0, ticks) for each in traffic.usual_lines)):
        for trace in (each for each in diagram.traces if each.kind == "actual"):
            times = np.arange(trace.points[0], trace.points[-2] + 1)
            gains = np.diff(np.interp(times, trace.points[::2], trace.points[1::2]))
            was_at = [positions[trace.part][tick] for tick in times]
            for gain, before, after in zip(gains, was_at, was_at[1:], strict=False):
                # On described lines, the last metres to a platform can be less than the precision of a diagram.
                assert (gain == 0) == (before == after) or (is_described and abs(gain) < 2), (trace.name, before, after)
            assert (gains >= 0).all() or (gains <= 0).all(), trace.name
            checked += len(gains)
    assert checked > 1000


def test_trains_of_both_directions_are_drawn_all_the_way_whichever_track_they_take():
    traffic, _ = watched(emurail.load("junction"), 500)
    diagram = diagram_of(traffic, "kingsgate", "Gull Harbour")
    names = [station.name for station in diagram.stations]
    assert [name for name in names if name != "Stonecross"] == [
        *("Kingsgate", "Millford", "Ashwell", "Saltmarsh", "Gull Harbour")
    ]
    length = diagram.stations[-1].distance
    for name, ends in {"Comet": (0, length), "Mercury": (0, length), "Mariner": (length, 0)}.items():
        (run,) = points(diagram, "actual", name)
        assert (run[1], run[-1]) == ends
    assert points(diagram, "booked", "Comet")[0][:3] == [8, 0, 55]


def test_a_train_is_drawn_all_through_a_passing_loop():
    traffic, _ = watched(emurail.load("first"), 100)
    diagram = diagram_of(traffic, "Alder", "Brook End")
    assert [len(points(diagram, "actual", name)) for name in ("red", "blue")] == [1, 1]


def test_no_line_is_drawn_between_stations_for_which_a_train_has_to_turn_back():
    traffic, _ = watched(emurail.load("crosslink"), 5)
    assert diagram_of(traffic, "Norbury", "Weston") is None
    assert diagram_of(traffic, "Norbury", "Easton")
    assert diagram_of(watched(emurail.load("junction"), 5)[0], "High Tarn", "Gull Harbour") is None


def test_a_breakdown_a_failure_and_the_wait_behind_them_are_where_and_when_they_were():
    trains = train("a", "0,3", "0,40", "HEADING east  DEADLINE 45"), train("b", "0,1", "0,40", "HEADING east")
    faults = "SCHEDULE { AT 10  DO breakdown  ON a  FOR 6 }", "SCHEDULE { AT 20  DO failure  ON 0,30  FOR 4 }"
    traffic, _ = watched(load_text(line(*trains, *faults, drawing=LONG)), 60)
    diagram = diagram_of(traffic, "0,1", "0,40")
    assert points(diagram, "broken", "a") == [[9, 9, 15, 9]]
    assert points(diagram, "actual", "b")[0][:6] == [2, 0, 10, 8, 15, 8]
    assert points(diagram, "booked", "a") == [[0, 2, 45, 39]]
    assert diagram.obstructions == [("failure", "track: failed", 20, 24, 28.5, 29.5)]


def test_a_described_line_has_its_works_its_booked_calls_and_the_plan_ahead():
    simulation = emurail.load("regional")
    traffic, _ = watched(simulation, 60)
    diagram = diagram_of(traffic, "Kingsmere", "Saltmouth")
    (works,) = (each for each in diagram.obstructions if each.kind == "restriction")
    assert works.name == "one of the tracks: closed for works"
    assert [simulation.world.when(tick) for tick in (works.first, works.last)] == ["21:00", "22:45"]
    assert {works.near, works.far} < {station.distance for station in diagram.stations}
    (booked,), (planned,), (actual,) = (
        points(diagram, kind, "stopper-down-0605") for kind in ("booked", "planned", "actual")
    )
    assert set(booked[1::2]) == {station.distance for station in diagram.stations}
    assert planned[0] <= actual[-2] == 60 and planned[-1] == diagram.stations[-1].distance


def test_a_routed_railway_has_a_diagram():
    simulation = load_text(routed_crossing())
    traffic, _ = watched(simulation, 10_000)
    runs = [each for each in traffic.diagram(*traffic.usual_lines[0], 0, 10_000).traces if each.kind == "actual"]
    assert {each.part for each in runs} == {each.id for each in railway_of(simulation.world).fleet}
    assert all(each.points[1] != each.points[-1] for each in runs)


def test_the_log_of_an_endless_world_forgets_its_oldest_ticks(monkeypatch):
    monkeypatch.setattr(movement_log, "MOST_TICKS", 100)
    simulation = emurail.load("first", settings={"repeat": True})
    traffic, _ = watched(simulation, 600)
    runs = [each for each in traffic.diagram(*traffic.usual_lines[0], 0, 600).traces if each.kind == "actual"]
    assert runs and min(each.points[0] for each in runs) >= 500
    assert len(railway_of(simulation.world).movements.journeys) < 12


def titles_in(file):
    return [each.text for each in ElementTree.parse(file).iter(f"{SVG}title")]


def test_a_replay_is_drawn_as_svg_with_what_was_booked_planned_and_run():
    assert command("run", "junction", "--record", "run.jsonl").returncode == 0
    done = command("replay", "run.jsonl", "--diagram", "out.svg", "--between", "kingsgate", "gull harbour")
    assert "Wrote out.svg: Kingsgate to Gull Harbour." in done.stderr
    assert {"Comet, booked", "Comet, planned", "Comet, actual", "Mariner, broken"} < set(titles_in("out.svg"))
    texts = {each.text for each in ElementTree.parse("out.svg").iter(f"{SVG}text")}
    assert {"Ashwell", "Comet", "Lark", "Fish train", "booked", "planned", "broken down"} < texts


def test_a_diagram_is_of_one_trial_and_its_names_stay_text():
    write(
        "world.emud", line(train("a", "0,1", "0,10", f"NAME {json.dumps(MARKUP)}"), world=f"NAME {json.dumps(MARKUP)}")
    )
    command("run", "world.emud", "--trials", 3, "--record", "run.jsonl")
    assert "trial 2" in command("replay", "run.jsonl", "--diagram", "out.svg", "--trial", 2).stderr
    assert titles_in("out.svg").count(f"{MARKUP}, actual") == 1


@pytest.mark.parametrize(
    ("world", "words", "message"),
    [
        ("crosslink", ["out.svg", "--between", "Norbery", "Easton"], "no station called Norbery. Did you mean"),
        ("crosslink", ["out.svg", "--between", "Norbury", "Weston"], "without turning back"),
        ("crosslink", ["out.svg", "--between", "Norbury", "norbury"], "two different stations"),
        ("crosslink", ["out.png"], "ends in .svg"),
        ("crosslink", ["out.svg", "--from", 50], "nothing to draw"),
        ("wumpus", ["out.svg"], "no trains"),
    ],
)
def test_a_diagram_that_cannot_be_drawn_is_refused_with_the_reason(world, words, message):
    command("run", world, "--ticks", 3, "--record", "run.jsonl")
    done = command("replay", "run.jsonl", "--diagram", *words)
    assert done.returncode and message in " ".join(done.stderr.split()) and not Path(words[0]).exists()


def test_a_diagram_keeps_the_runs_from_before_a_builders_edit(serve):
    enrol(Bea="builder")
    server = serve("junction", "--state", "state", "--record", "run.jsonl")
    bea = server.sign_in("Bea")
    while "moving" not in bea.say("status lark", r"heading \w+"):
        pass
    bea.say("dig west Attic\nwait 5", "You wait")
    server.stop()
    assert "edited" not in command("replay", "run.jsonl", "--diagram", "out.svg").stderr
    runs = [each for each in ElementTree.parse("out.svg").iter(f"{SVG}polyline") if each.get("class") == "actual"]
    assert [each[0].text for each in runs].count("Comet, actual") == 1
    assert min(float(each.get("points").split(",")[0]) for each in runs) < 150 + 1100 * 10 / 40


def test_a_planned_stop_on_a_drawn_map_is_level():
    traffic, _ = watched(emurail.load("junction"), 2)
    diagram = diagram_of(traffic, "Kingsgate", "Gull Harbour")
    (plan,), ashwell = points(diagram, "planned", "Comet"), next(s for s in diagram.stations if s.name == "Ashwell")
    assert len([distance for distance in plan[1::2] if abs(distance - ashwell.distance) < 1]) == 2
    assert 0 in np.diff(plan[1::2])


def test_a_trip_is_late_before_a_stop_that_has_no_time():
    simulation = load_text("""
        WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s } }
        ZONE z {
          STATION a { }  STATION b { }  STATION c { }
          LINE { FROM a  TO b  LENGTH 10km  SPEED 60km/h }  LINE { FROM b  TO c  LENGTH 10km  SPEED 60km/h }
          SERVICE s { FIRST 06:01  START a  STOP b  TARGET c  ARRIVE +22min }
        }
    """)
    railway = railway_of(simulation.world)
    railway.fleet[0]["broken_until"] = 6 * 21
    assert 17 <= shown_delays(railway)[0] <= 20


def test_the_arrivals_of_a_routed_railway_are_its_trains_on_the_line():
    simulation = load_text(routed_crossing())
    railway = railway_of(simulation.world)
    while not railway.on_the_line():
        simulation.step()
    listed = {row.part for row in arrivals(railway, shown_delays(railway)).rows}
    assert listed == {each.id for each in railway.on_the_line()}
