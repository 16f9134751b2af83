"""An exit and its BACK are one door."""

import pytest
from builder import EditedWorld
from helpers import Script, load_text, resumes_alike, step, write

import emurail
from emurail.errors import EmurailError

CABIN = """
WORLD { ENTRANCE yard }
ROOM yard { }  ROOM cabin { }  ROOM shed { }
EXIT door { FROM yard  TO cabin  NAME up  BACK down  ATTRIBUTES { closed yes } }
ELEMENT p { LOCATION yard  CONTROL random }
ACTION unlock { SET (door.closed = false) }
ACTION slam { SET (here.exits.closed = true) }
ACTION knock { SET (rooms().exits.knocks += 1) }
ACTION paint { ARGUMENT shade { TAKES text }  TEMPORARILY { SET (here.exits.shade = shade)  FOR 3 } }
"""


def both_sides(simulation, name):
    return [way.attributes.get(name) for room in ("yard", "cabin") for way in simulation.part(room).exits]


def played(*commands, text=CABIN):
    return step(load_text(text, controller=Script(*commands)), len(commands))


def test_a_door_that_is_opened_from_one_side_can_be_walked_both_ways():
    assert played("unlock", "up").part("p").location.label == "cabin"
    assert played("unlock", "up", "down").part("p").location.label == "yard"


def test_it_is_closed_from_the_back_too():
    assert both_sides(played("unlock", "up", "slam"), "closed") == [True, True]


def test_a_sum_over_both_sides_counts_once():
    assert both_sides(played("knock"), "knocks") == [1, 1]


def test_temporary_changes_from_either_side_overlap_as_those_of_one_part_do():
    simulation = played("unlock", "paint red", "up", "paint blue")
    assert [both_sides(step(simulation, 1), "shade") for _ in range(3)] == [["blue"] * 2] * 2 + [[None] * 2]


def test_it_stays_one_door_in_a_save_with_a_change_still_to_wear_off():
    played("unlock", "up", "paint red").save("save")
    resumed = step(emurail.load("save", controller=Script("slam")), 3)
    assert both_sides(resumed, "closed") == [True, True]
    assert both_sides(resumed, "shade") == [None, None]
    assert resumes_alike(load_text(CABIN.replace("CONTROL random", "")), 2)


def test_each_trial_starts_with_both_sides_as_the_files_have_them():
    simulation = played("unlock", text=CABIN + 'ENDING { WHEN (tick > 5)  TEXT "over" }')
    simulation.reset(1)
    assert both_sides(simulation, "closed") == [True, True]
    simulation.world.set_attribute(simulation.part("door"), "closed", False)
    assert both_sides(simulation, "closed") == [False, False]


@pytest.mark.parametrize(
    ("back", "message"),
    [("FROM cabin  TO yard", "differ in their ATTRIBUTES"), ("FROM shed  TO yard", "does not lead back")],
)
def test_sides_that_are_written_apart_have_to_agree(back, message):
    with pytest.raises(EmurailError, match=message):
        load_text(CABIN.replace("BACK down", "") + f"EXIT {{ {back}  BACK-OF door }}")


class TestABuilder:
    @pytest.fixture
    def shop(self):
        shop = EditedWorld()
        write(shop.files / "world.emud", CABIN.replace("CONTROL random", ""))
        shop.simulation = emurail.load(shop.files)
        shop.ada_id = shop["p"].id
        return shop

    def test_leaves_it_one_door_by_an_edit_of_something_else(self, shop):
        shop.edit("create a lamp")
        shop.do("unlock")
        assert both_sides(shop.simulation, "closed") == [False, False]

    def test_changes_both_sides_from_either(self, shop):
        shop.edit("change door ATTRIBUTES { closed no }")
        assert both_sides(shop.simulation, "closed") == [False, False]
        shop.do("up")
        shop.edit("change down LENGTH 4 ATTRIBUTES { NO closed  oak yes } NAME out")
        assert both_sides(shop.simulation, "oak") == [True, True]
        assert [(way.name, way.length, way.is_closed) for way in shop["door"].sides] == [
            ("up", 4, False),
            ("out", 4, False),
        ]

    def test_moves_and_renames_the_way_back(self, shop):
        shop.edit("change door TO shed BACK home")
        assert not shop["cabin"].exits
        assert [(way.name, way.destination.label) for way in shop["shed"].exits] == [("home", "yard")]

    @pytest.mark.parametrize("what", ["door", "cabin"])
    def test_destroys_both_sides(self, shop, what):
        shop.edit("destroy action unlock")
        shop.edit(f"destroy {what}")
        assert not [way for room in shop.world.parts.rooms() for way in room.exits]

    def test_reloads_it_as_it_stands_or_as_a_one_way_exit(self, shop):
        shop.do("unlock")
        shop.edit("reload all")
        assert both_sides(shop.simulation, "closed") == [False, False]
        shop.do("slam")
        assert both_sides(shop.simulation, "closed") == [True, True]
        shop.rewrite("BACK down", "")
        shop.edit("reload all")
        assert shop["door"].sides == (shop["door"],) and not shop["cabin"].exits
