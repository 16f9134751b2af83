import json
import pickle
import xml.etree.ElementTree as ET
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from browser import MARKUP, apply
from helpers import command, line, load_text, step, train, write
from PIL import Image, ImageColor

import emurail
from emurail.language.source_files import bundled_worlds
from emurail.views import replays
from emurail.views.map_with_errors import problem_maps_of
from emurail.views.page_frames import FrameBuilder, changes, encode
from emurail.world.view import AMBER, BLUE, PURPLE, RED


def view_of(simulation):
    return simulation.world.views()[0]


def figure(simulation, label):
    return view_of(simulation).moment().figures[str(simulation.part(label).id)]


def frame_of(simulation, sees_all):
    camera = FrameBuilder()
    camera.aim(simulation.world)
    return camera.frame(sees_all)


def has_colour(pixels, colour):
    return (np.abs(np.asarray(pixels, int)[..., :3] - ImageColor.getrgb(colour)).max(axis=2) < 12).sum() > 30


def texts_in(svg):
    return [each.text for each in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled_worlds())
def test_changes_add_up_to_the_frame_and_looking_changes_nothing(name):
    watched, alone, camera, scene, last = emurail.load(name), emurail.load(name), FrameBuilder(), {}, {}
    for _ in range(30):
        camera.aim(watched.world)
        frame = camera.frame()
        apply(scene, json.loads(encode(changes(last, last := frame))))
        for each in frame["figures 0"].values():
            assert bool(camera.details(each.part, True)) == bool(each.part)
        watched.step()
        alone.step()
    assert {key: each for key, each in scene.items() if each} == json.loads(
        encode({k: v for k, v in last.items() if v})
    )
    assert scene["figures 0"] and watched.digest() == alone.digest()
    assert any(watched.world.name in text for text in texts_in(watched._repr_svg_()))


def test_a_tick_sends_only_what_has_moved():
    simulation = step(
        load_text(line(train("a", "0,1", "0,10", "HEADING east"), train("b", "0,0", "0,9", "DEPART 40"))), 3
    )
    camera = FrameBuilder()
    camera.aim(simulation.world)
    before = camera.frame()
    simulation.step()
    moved = {str(simulation.part("a").id): (simulation.part("a").location.position[1] + 0.5, 0.5, 90)}
    assert changes(before, camera.frame()) == {"status": {"tick": 4}, "figures 0": moved}


def test_a_slow_train_moves_evenly_and_a_curve_turns_it():
    simulation = step(load_text(line(train("a", "0,1", "1,4", "HEADING east  SPEED 1/2"), drawing="╶───┐\n....╵")), 2)
    poses = [figure(step(simulation, 1), "a")[:3] for _ in range(6)]
    assert [x for x, _, _ in poses[:5]] == [1.5, 2, 2.5, 3, 3.5] and poses[0][2] == 90
    assert figure(step(simulation, 1), "a")[:3] == (4.38, 0.62, 135)


def test_a_train_shows_its_lateness_and_its_breakdown():
    mishap = "SCHEDULE { AT 4  DO breakdown  ON a  FOR 5 }"
    simulation = step(load_text(line(train("a", "0,1", "0,10", "HEADING east  DEADLINE 13"), mishap)), 3)
    assert (figure(simulation, "a").colour, figure(simulation, "a").caption) == (BLUE, "a")
    assert figure(step(simulation, 1), "a")[3:6] == ("stricken", 1, RED)
    foretold = figure(step(simulation, 6), "a")
    assert (foretold.colour, foretold.caption) == (AMBER, f"a +{step(simulation, 20).part('a').lateness}")


def test_a_deadlock_and_failed_track_stand_out():
    trains = train("a", "0,1", "0,10", "HEADING east"), train("b", "0,9", "0,0", "HEADING west")
    simulation = step(load_text(line(*trains, "SCHEDULE { AT 1  DO failure  ON 0,11  FOR 50 }")), 12)
    moment = view_of(simulation).moment()
    assert sum(each.colour == PURPLE for each in moment.figures.values()) == 2 and len(moment.shapes) == 1
    assert (11.5, 0.5, 0, "cross") in [each[:4] for each in moment.figures.values()]
    troubles = ["Deadlock of a and b.", "The track at 0,11 has failed, until tick 51."]
    assert [row.cells[0] for row in moment.boards[0].rows] == troubles


def test_the_board_of_troubles_counts_those_that_it_has_no_room_for():
    failures = (f"SCHEDULE {{ AT 1  DO failure  ON 0,{column}  FOR 50 }}" for column in range(11))
    rows = view_of(step(load_text(line(train("a", "0,1", "0,10"), *failures)), 2)).moment().boards[0].rows
    assert len(rows) == 9 and rows[-1].cells == ["And 3 more."]


def test_joined_zones_meet_so_that_no_train_jumps():
    simulation, last = emurail.load("junction"), {}
    view = view_of(simulation)
    assert {label.text for label in view.scenery().labels} >= {"Ashwell", "Ashwell flyover", "THE COAST"}
    for _ in range(150):
        running = {key: each for key, each in view.moment().figures.items() if each.glyph == "train"}
        assert all(
            np.hypot(each.x - last[key].x, each.y - last[key].y) < 1.1 for key, each in running.items() if key in last
        )
        last = running
        simulation.step()


def test_details_give_the_route_the_timetable_and_what_holds_a_train():
    simulation = emurail.load("junction")
    details = view_of(simulation).details(simulation.part("comet"))
    assert "The Comet may not depart before tick 8." in details.lines and details.shapes
    assert [row.cells[:3] for row in details.boards[0].rows] == [
        ["Kingsgate", "", "8"],
        ["Ashwell", "55", "50"],
        ["Gull Harbour", "145", ""],
    ]


def test_visitors_see_nothing_that_is_hidden_and_no_mishap_to_come():
    cave = emurail.load("wumpus")
    assert "wumpus" in encode(frame_of(cave, True)["legends"])
    public = frame_of(cave, False)
    assert list(public["figures 0"]) == [str(cave.part("agent").id)] and "wumpus" not in encode(public["legends"])
    camera = FrameBuilder()
    camera.aim(cave.world)
    beast = cave.world.parts.alike("wumpus")[0].id
    assert camera.details(beast, True) and not camera.details(beast, False)

    railway = emurail.load("first", settings={"breakdowns.rate": "1/10"})
    assert "may break down" in encode(frame_of(railway, True)["queue"])
    assert "break down" not in encode(frame_of(railway, False))


def test_visitors_see_what_an_element_is_busy_with_but_not_what_is_scheduled_for_it():
    simulation = load_text("""
        WORLD { } ROOM hall { } ROOM vault { }
        EXIT stairs { FROM hall  TO vault  NAME down  LENGTH 5 }
        ELEMENT thief { LOCATION hall }  ELEMENT jewel { LOCATION vault }
        SCHEDULE { AT 1  DO go  BY thief  ON stairs }
        SCHEDULE { AT 50  DO take  BY thief  ON jewel }
    """)
    step(simulation, 2)
    public, whole = ([row.cells[1] for row in frame_of(simulation, each)["queue"]["0"].rows] for each in (False, True))
    assert public == ["Thief comes to vault"] and whole == [*public, "Thief: take jewel"]


def test_the_queue_names_the_parts_in_a_list():
    simulation = load_text("""
        WORLD { } ROOM hall { }  ELEMENT cup { LOCATION hall }  ELEMENT jug { LOCATION hall }
        SETUP { LET (pots = hall.contents)  THEN { AFTER 5  DESTROY pots } }
    """)
    (row,) = frame_of(simulation, True)["queue"]["0"].rows
    assert row.cells == ["5", "The setup takes effect (pots: cup and jug)"]


def test_the_look_of_a_part_comes_from_its_attributes():
    simulation = load_text("""
        WORLD { }
        GRID { MAP "a.~"  LEGEND { KEY "a"  HOLDS ant }
               LEGEND { KEY "~"  NAME "water"  ATTRIBUTES { colour "#00f" } } }
        ELEMENT ant { ATTRIBUTES { colour tomato  symbol "Z"  heading southwest } }
        ELEMENT cat { LOCATION "0,1"  ATTRIBUTES { colour tabby } }
    """)
    assert figure(simulation, "ant")[2:7] == (225, "pointer", 0.7, "#ff6347", "Z")
    assert figure(simulation, "cat").colour.startswith("#")
    assert ("tile", "#0000ff", "water") in [key[:3] for key in view_of(simulation).moment().legend]


def test_rooms_lie_as_their_exits_say_and_never_on_one_another():
    rooms = " ".join(f"ROOM r{number} {{ }}" for number in range(40))
    exits = [f"EXIT {{ FROM r0  TO r{number}  NAME door{number} }}" for number in range(2, 30)]
    simulation = load_text(f"WORLD {{ }} {rooms} EXIT {{ FROM r0  TO r1  NAME southwest }} {' '.join(exits)}")
    places = {label.text: label[:2] for label in view_of(simulation).scenery().labels if label.text.startswith("R")}
    assert places["R1"][0] < places["R0"][0] and places["R1"][1] > places["R0"][1]
    assert len(places) == 40 and all(one != other for one, other in combinations(places.values(), 2))


def test_rescuers_have_sight_ranges_of_the_worlds_vision():
    figures = view_of(emurail.load("rescue", settings={"vision": 0.25})).moment().figures.values()
    assert [each.size for each in figures if each.glyph == "range"] == [5] * 6


@pytest.mark.slow
def test_markup_in_a_name_is_text_in_an_svg():
    write(
        "world.emud",
        line(f"STATION s {{ NAME {json.dumps(MARKUP[:39])}  PLATFORM 0,5 }}", world='NAME "$a$ <b>\\uffff"'),
    )
    assert command("show", "world.emud", "--out", "map.svg").returncode == 0
    assert {MARKUP[:39], "$a$ <b>, tick 0"} <= set(texts_in(Path("map.svg").read_bytes()))
    assert b"<img" not in Path("map.svg").read_bytes()


@pytest.mark.slow
def test_show_writes_a_png_of_any_view_and_refuses_other_endings():
    assert command("show", "junction", "--out", "out/map.PNG").returncode == 0
    assert has_colour(Image.open("out/map.PNG"), BLUE)
    assert command("show", "junction", "--view", "rooms", "--out", "rooms.svg").returncode == 0
    assert "a currant bun" in texts_in(Path("rooms.svg").read_bytes())
    assert "Did you mean rooms?" in command("show", "junction", "--view", "room", "--out", "a.svg").stderr
    assert "ends in .svg or .png" in command("show", "junction", "--out", "world.emud").stderr
    assert command("show", "junction", "--view", "rooms").returncode == 2


def test_a_name_at_the_end_of_the_line_stays_within_the_picture():
    load_text(line('STATION s { NAME "Kingston upon Hull Paragon Interchange"  PLATFORM 0,0 }')).draw("map.png")
    pixels = np.asarray(Image.open("map.png").convert("L"))
    assert pixels.min() < 100 and pixels[:, :3].min() > 200


def test_a_world_with_nothing_in_it_has_a_picture():
    load_text("WORLD { }").draw("empty.svg")
    assert "Tick 0" in texts_in(Path("empty.svg").read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["first", "santa-fe", "rescue"])
def test_environments_render_pixels_that_follow_the_world(name):
    env = emurail.parallel_env(name, render_mode="rgb_array")
    env.reset()
    first = env.render()
    for _ in range(7):
        env.step({agent: np.ones(2) if name == "rescue" else 2 for agent in env.agents})
    later = env.render()
    assert first.dtype == np.uint8 and first.shape == later.shape == (*first.shape[:2], 3)
    assert has_colour(later, BLUE) and (first[40:] != later[40:]).any()
    assert (pickle.loads(pickle.dumps(env)).render()[:40] == later[:40]).all()


@pytest.mark.slow
def test_a_gif_has_a_frame_for_each_tick_that_is_asked_for():
    assert command("run", "first", "--record", "run.jsonl").returncode == 0
    assert command("replay", "run.jsonl", "--gif", "run.gif", "--from", 8, "--tick", 12).returncode == 0
    with Image.open("run.gif") as gif:
        assert gif.n_frames == 5
    assert "ends in .gif" in command("replay", "run.jsonl", "--gif", "run.jsonl").stderr
    assert "does not come to tick 900" in command("replay", "run.jsonl", "--html", "a.html", "--from", 900).stderr
    backwards = command("replay", "run.jsonl", "--html", "a.html", "--from", 20, "--tick", 10)
    assert backwards.returncode == 2 and "comes after" in backwards.stderr


def test_a_long_run_is_thinned_out_evenly_for_a_gif_and_refused_for_a_page(monkeypatch):
    monkeypatch.setattr(replays, "MOST_STILLS", 10)
    monkeypatch.setattr(replays, "MOST_BYTES", 20_000)
    simulation, album, film = emurail.load("junction"), replays.FrameSampler(None), replays.ReplayPage()
    for _ in range(39):
        album.take(simulation.world, 1)
        simulation.step()
    assert [int(still.heading.split()[-1]) for still in album.stills] == [*range(0, 39, 4), 38]
    with pytest.raises(emurail.EmurailError, match="too long for one page"):
        for _ in range(100):
            film.take(step(simulation, 1).world, 1)


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        (line(drawing="╶───x──╴"), (0, 4)),
        (line(drawing="╶──┐\n....."), (0, 3)),
        (line("STATION s { PLATFORM 1,2 }", drawing="╶──╴\n...."), (1, 2)),
        (line(train("a", "0,1", "0,6"), drawing="╶──╴.╶─╴"), (0, 3)),
        ('WORLD { } GRID { MAP """\n...\n.?.\n""" }', (1, 1)),
    ],
)
def test_a_problem_is_marked_on_the_cell_that_it_is_about(text, cell):
    with pytest.raises(emurail.WorldError) as raised:
        load_text(text)
    (draft,) = problem_maps_of(raised.value.problems)
    (mark,) = draft.moment().figures.values()
    assert (mark.y - 0.5, mark.x - 0.5) == cell and draft.scenery().shapes
    assert draft.text(80, 10)[cell[0]][5 + cell[1]] == "1"
