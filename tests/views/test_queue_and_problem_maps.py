"""The wording of queued actions, and the maps on which problems are marked."""

import pytest
from helpers import Script, line, load_text, step, write

import emurail
from emurail.views.map_with_errors import problem_maps_of
from emurail.views.scheduled_actions_table import queue_board, told

BELFRY = """
WORLD { }  ROOM hall { NAME "the hall" }
ELEMENT monk { NAME "the monk"  LOCATION hall  CAPACITY 1 }  ELEMENT rope { NAME "a rope"  LOCATION hall }
ACTION pray { DELAY 9  TELL "Amen." }
ACTION ring { TEMPORARILY { FOR 9  SET (world.loud = true) }  THEN { AFTER 9  TELL "Silence." } }
REACTION echo { ON ring  AFTER 9  TELL "Dong." }
"""


def rows_of(world, sees_all=True):
    return [row.cells[1] for row in queue_board(world, sees_all).rows]


def test_what_written_laws_queue_is_told_in_plain_words():
    schedule = "SCHEDULE { AT 1  DO ring  BY monk } SCHEDULE { AT 2  DO pray  BY monk }"
    world = step(load_text(f"{BELFRY} {schedule} SCHEDULE {{ AT 50  DO take  BY monk  ON rope }}"), 2).world
    assert sorted(rows_of(world, sees_all=False)) == [
        "A temporary change to the world ends",
        "The monk finishes the action pray",
    ]
    assert sorted(rows_of(world)) == [
        "A temporary change to the world ends (attribute: loud)",
        "The action ring takes effect (actor: the monk)",
        "The monk finishes the action pray",
        "The monk: take a rope",
        "The reaction echo takes effect (actor: the monk)",
    ]
    assert not [text for each in world.queue() if "/" in (text := told(world, each.action))]


def test_a_worlds_own_action_may_have_the_name_of_a_railways():
    text = 'ACTION repair { TELL "Done." }  SCHEDULE { AT 5  DO repair  BY monk }'
    assert rows_of(load_text(BELFRY + text).world) == ["The monk: repair"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["office", "junction", "wumpus"])
def test_no_internal_verb_shows_in_a_bundled_world(name):
    simulation = emurail.load(name, **({"controller": Script("left", *["forward"] * 9)} if name == "wumpus" else {}))
    while simulation.tick < 120 and not simulation.ended:
        rows = rows_of(step(simulation, 1).world)
        assert not [row for row in rows if "/" in row or "void" in row or "random-" in row or " by " in row[:12]]


def maps_of(path):
    with pytest.raises(emurail.WorldError) as raised:
        emurail.load(path)
    return problem_maps_of(raised.value.problems)


def test_a_maps_title_and_its_rings_keys_outlast_new_lines_and_other_problems():
    (before,) = maps_of(write("world.emud", line(drawing="╶───────x──╴")))
    (after,) = maps_of(write("world.emud", '# A MAP "of sorts".\n\n' + line(drawing="╶─x─────x──╴")))
    assert before.scenery().title == after.scenery().title == "world.emud"
    assert set(before.moment().figures) < set(after.moment().figures)
    assert all(key.startswith("problem ") for key in after.moment().figures)


def test_each_map_has_a_title_and_keys_of_its_own():
    zone = 'MAP """\n╶─x─╴\n"""'
    write("w/world.emud", f"WORLD {{ LAWS rail }}\nZONE a {{ {zone} }}\nZONE b {{ {zone} }}")
    for folder in ("c", "d"):
        write(f"w/{folder}/zone.emud", f"ZONE {folder} {{ {zone} }}")
    maps = maps_of("w")
    assert sorted(each.title for each in maps) == ["c/zone.emud", "d/zone.emud", "world.emud", "world.emud, map 2"]
    assert len({key for each in maps for key in each.moment().figures}) == 4


def test_every_ring_of_a_large_map_lies_within_its_bounds_on_track_that_is_drawn():
    (view,) = maps_of(write("world.emud", line(drawing="╶─x" + "─" * 400 + "x─╴")))
    scenery, rings = view.scenery(), view.moment().figures.values()
    left, top, right, bottom = scenery.bounds
    assert len(rings) == 2 and all(left < ring.x < right and top < ring.y < bottom for ring in rings)
    assert [label.x for label in scenery.labels if label.text == "x"] == [ring.x for ring in rings]
