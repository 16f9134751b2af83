"""Where rooms are drawn, and how their names are written."""

import random

import pytest
from builder import EditedWorld
from helpers import load_text

from emurail.laws.drawing_helpers import COMPASS, STEPS
from emurail.laws.rooms.floorplan import floorplan
from emurail.laws.text import width


def slots_of(world):
    return {room.label: slot for room, slot in floorplan(world.parts.rooms()).items()}


def direction(start, end):
    return tuple((far > near) - (far < near) for near, far in zip(start, end, strict=True))


def test_north_of_the_offices_lobby_is_free_though_stairs_go_up_from_it():
    office = EditedWorld("office")
    office.edit("dig north Attic")
    slots = slots_of(office.world)
    assert (slots["lobby"], slots["attic"]) == ((0, 0), (0, -1)) and slots["landing"][1] == -1


@pytest.mark.parametrize("seed", range(3))
def test_a_dug_room_lies_in_its_direction_and_moves_no_other(seed):
    office, chance = EditedWorld("office"), random.Random(seed)
    for number in range(15):
        before = slots_of(office.world)
        origin = chance.choice(sorted(before))
        used = {way.name for way in office[origin].exits}
        way = chance.choice([way for way in (*COMPASS, "up", "down", f"door{number}") if way not in used])
        office.put(office.ada, office[origin])
        office.edit(f"dig {way} room{number}")
        after = slots_of(office.world)
        assert len(set(after.values())) == len(after)
        dug = after.pop(f"room{number}")
        assert after == before and (way not in STEPS or direction(before[origin], dug) == STEPS[way])


def test_a_compass_direction_outweighs_an_older_exit_that_has_none():
    simulation = load_text("""
        WORLD { } ROOM a { } ROOM b { } ROOM c { }
        EXIT { FROM a  TO b  NAME door }  EXIT { FROM a  TO c  NAME north }  EXIT { FROM c  TO b  NAME west }
    """)
    assert slots_of(simulation.world) == {"a": (0, 0), "c": (0, -1), "b": (-1, -1)}


@pytest.mark.parametrize(
    "name", ["The department of extraordinarily long and winding names", "Llanfairpwllgwyngyll" * 2, "長い名前" * 6]
)
def test_a_long_name_is_written_whole_on_several_lines_above_the_contents(name):
    things = " ".join(f"ELEMENT e{number} {{ LOCATION a }}" for number in range(4))
    (view,) = load_text(f'WORLD {{ }} ROOM a {{ NAME "{name}" }} {things}').world.views()
    labels, figures = view.scenery().labels, view.moment().figures.values()
    assert "".join(label.text for label in labels).replace(" ", "") == name.replace(" ", "")
    assert len(labels) > 1 and all(width(label.text) <= 24 for label in labels)
    assert all(labels[-1].y + 0.5 < figure.y < 1.8 for figure in figures)


def test_a_name_too_long_for_three_lines_is_cut_short():
    (view,) = load_text(f'WORLD {{ }} ROOM a {{ NAME "{"very " * 40}long" }}').world.views()
    assert [label.text.endswith("…") for label in view.scenery().labels] == [False, False, True]
