"""What frames and pictures show of long trains and of passengers."""

import io
import json
from itertools import pairwise

import numpy as np
import pytest
from browser import apply
from generated_loads import loaded_text
from helpers import line, load_text, step, train
from loaded_worlds import DESCRIBED, DRAWN
from PIL import Image, ImageColor

from emurail.laws.rail.laws import railway_of
from emurail.views.images import FrameGrabber, picture
from emurail.views.page_frames import FrameBuilder, changes, encode
from emurail.world.view import BLUE, NOSE, REAR


def moment_of(simulation):
    return simulation.world.views()[0].moment()


def course_of(moment, part):
    figure = moment.figures[str(part.id)]
    return [complex(*point) for point in [figure[:2], *moment.trails.get(str(part.id), [])]]


def length_of(course):
    return sum(abs(end - start) for start, end in pairwise(course))


def gap(course, point):
    """How far a point is from a course."""
    return min(abs(np.linspace(start, end, 200) - point).min() for start, end in pairwise([course[0], *course]))


def rows_of(boards, title):
    return next([list(row.cells) for row in board.rows] for board in boards if board.title == title)


def camera_on(simulation):
    camera = FrameBuilder()
    camera.aim(simulation.world)
    return camera


def test_a_long_train_lies_on_the_cells_that_it_holds_round_curves_and_at_a_dead_end():
    simulation, headings = load_text(DRAWN), set()
    goods, view = simulation.part("goods"), simulation.world.views()[0]
    for _ in range(45):
        simulation.step()
        if goods.is_on_map:
            course = course_of(view.moment(), goods)
            centres = [complex(*centre) for centre in view.geometry.centres.tolist()]
            assert [cell for cell, centre in enumerate(centres) if gap(course, centre) < 0.25] == sorted(
                goods.covered_cells
            )
            headings.add(goods.heading)
    assert len(headings) == 4


def test_a_slow_train_keeps_its_length_as_it_moves():
    simulation = step(load_text(DRAWN), 14)
    lengths = [length_of(course_of(moment_of(step(simulation, 1)), simulation.part("local"))) for _ in range(8)]
    assert lengths == pytest.approx([2 + REAR] * 8, abs=0.02)


def test_on_a_line_a_train_is_drawn_to_scale_and_overhangs_a_short_platform():
    simulation = step(load_text(DESCRIBED), 10)
    goods, view = simulation.part("goods-0600"), simulation.world.views()[0]
    per_metre = length_of(view.geometry.tracks[0][0]) / 3000
    assert length_of(course_of(view.moment(), goods)) == pytest.approx(600 * per_metre, abs=0.02)
    assert str(simulation.part("feeder-0601").id) not in view.moment().trails  # Its figure is longer than it is.
    step(simulation, 20)
    moment, (west, east) = view.moment(), view.geometry.platform_course(1, 0)
    head, *_, tail = course_of(moment, goods)
    assert goods.is_at_platform and head.real - NOSE * moment.figures[str(goods.id)].size == pytest.approx(
        west.real, abs=0.02
    )
    mouth = view.geometry.tracks[1][0][0]
    assert mouth.real > east.real and tail.real - mouth.real == pytest.approx(300 * per_metre, abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_on_random_railways_trails_pass_over_the_bodies_and_changes_add_up_to_the_frame(seed):
    watched, alone = load_text(loaded_text(seed)), load_text(loaded_text(seed))
    camera, scene, last, view = camera_on(watched), {}, {}, watched.world.views()[0]
    railway = railway_of(watched.world)
    for _ in range(120):
        if watched.ended:
            break
        watched.step()
        alone.step()
        apply(scene, json.loads(encode(changes(last, last := camera.frame()))))
        moment = view.moment()
        for figure in moment.figures.values():
            assert bool(camera.details(figure.part, True)) == bool(figure.part)
        for each in railway.on_the_line():
            inner = each.covered_cells[1:-1] if str(each.id) in moment.trails else []
            assert all(gap(course_of(moment, each), complex(*view.geometry.centre(cell))) < 0.35 for cell in inner)
    assert {k: v for k, v in scene.items() if v} == json.loads(encode({k: v for k, v in last.items() if v}))
    assert watched.digest() == alone.digest()


def test_a_picture_has_more_of_a_trains_colour_the_longer_it_is():
    def blue_dots(length):
        simulation = step(load_text(line(train("a", "0,1", "0,10", f"HEADING east  LENGTH {length}"))), 8)
        png = picture(FrameGrabber().still(simulation.world), "png")
        return (np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) == ImageColor.getrgb(BLUE)).all(axis=2).sum()

    assert blue_dots(4) > 3 * blue_dots(1)


def test_a_full_train_and_those_whom_it_left_behind():
    simulation = step(load_text(DRAWN), 12)
    camera, (local, goods, west) = camera_on(simulation), map(simulation.part, ["local", "goods", "west"])
    frame = camera.frame()
    figures, entries = frame["figures 0"], frame["entries"]
    assert figures[str(local.id)].caption == "local · 40 full" and f"{local.id} full" in figures
    assert [entries[str(each.id)].cells[3] for each in (local, goods)] == ["40 full", ""]
    assert figures[str(west.id)].symbol == "15"
    totals = dict(rows_of(frame["boards"].values(), "Passengers"))
    assert [totals[name] for name in ("Waiting", "On trains", "Left behind")] == ["15", "40", "15"]
    station = camera.details(west.id, False)
    assert station["lines"] == ["15 passengers waiting.", "15 left behind by a full train."]
    assert rows_of(station["boards"], "Waiting for") == [["70", "relief", "15"]]
    assert rows_of(station["boards"], "Going to") == [["East", "15"]]
    assert "Passengers: 40 aboard, and full." in camera.details(local.id, False)["lines"]
    assert "It carries no passengers." in camera.details(goods.id, False)["lines"]


def test_a_connection_is_listed_once_its_feeder_is_late():
    simulation = step(load_text(DESCRIBED), 10)
    camera, feeder = camera_on(simulation), simulation.part("feeder-0601")
    assert not rows_of(moment_of(simulation).boards, "Endangered connections")
    assert rows_of(camera.details(feeder.id, False)["boards"], "Passengers") == [["Mill", "30", "30"]]
    step(simulation, 10)
    [[people, change]] = rows = rows_of(moment_of(simulation).boards, "Endangered connections")
    assert people == "30" and change.startswith("feeder-0601 to onward-0607 at Mill: needs 3 min")
    for label in ("feeder-0601", "onward-0607", "mill"):
        assert rows_of(camera.details(simulation.part(label).id, False)["boards"], "Endangered connections") == rows


def test_a_count_that_changes_sends_only_the_number():
    simulation = load_text(DRAWN)
    camera = camera_on(simulation)
    before = camera.frame()
    step(simulation, 2)
    assert changes(before, camera.frame())["figures 0"][str(simulation.part("west").id)] == "55"


def test_a_world_without_lengths_or_passengers_shows_nothing_of_them():
    simulation = step(load_text(line(train("a", "0,1", "0,10", "HEADING east"))), 4)
    frame = camera_on(simulation).frame()
    assert "trails 0" not in frame and [len(each.cells) for each in frame["entries"].values()] == [3]
    assert [board.title for board in frame["boards"].values()] == ["Departures", "Arrivals"]
    assert not {"full", "passengers waiting"} & {key.meaning for key in frame["legends"]["0"]}
