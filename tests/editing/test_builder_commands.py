"""A builder examines, digs, creates, changes and destroys."""

from fractions import Fraction

import pytest
from builder import EditedWorld

from emurail.editing import tools
from emurail.errors import EmurailError
from emurail.language.serializer import world_texts
from emurail.world.actions import Action
from emurail.world.parts import Ref


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("here", "hall"),
        ("BOX", "box"),
        ("coast.pier", "pier"),
        ("the steamer", "trunk"),
        ("gull harb", "harbour"),
        ("train lark", "lark"),
        ("5, 4", "vale.5,4"),
        ("coast.2,0", "coast.2,0"),
        ("zone", "vale"),
        ("hills", "hills"),
    ],
)
def test_a_part_is_found_by_whatever_a_builder_calls_it(said, meant):
    shop = EditedWorld("junction")
    assert shop.find(said) == shop[meant] == shop.find(str(shop[meant].id))


def test_exits_and_visitors_are_found_by_name_and_a_slip_gets_a_suggestion():
    shop = EditedWorld()
    assert shop.find("platform").destination is shop["ashby"]
    assert shop.find("ada") is shop.ada
    with pytest.raises(EmurailError, match="Did you mean trunk"):
        shop.find("trnk")


@pytest.mark.slow
@pytest.mark.parametrize("said", ["here", "lark", "platform", "ada", "main", "coast", "fog", "world", "flyover"])
def test_a_definition_is_the_text_that_a_save_has(said):
    shop = EditedWorld("junction", 30)
    saved = {line.strip() for text in world_texts(shop.world).values() for line in text.splitlines()}
    lines = [
        line.strip() for line in shop.examine(said).splitlines() if not line.startswith("#") and "TILE" not in line
    ]
    assert set(lines) <= saved


def test_plain_cells_squares_and_laws_have_definitions_too():
    assert EditedWorld().examine("1,6").startswith('CELL { AT 1,6  TILE "┵" }')
    cave = EditedWorld("wumpus")
    assert cave.examine("1,1").startswith('SQUARE { AT 1,1  NAME "a dark room" }')
    assert cave.examine("template pit").startswith("TEMPLATE pit {")
    assert [line.split()[0] for line in cave.examine("gold").splitlines()] == ["TEMPLATE", "SENSE", "METRIC"]


def test_only_a_railway_has_tools_for_track():
    assert [tool.verb for tool in tools(EditedWorld("office").world)] == [
        "dig",
        "create",
        "change",
        "destroy",
        "reload",
    ]
    assert {"lay", "lift"} <= {tool.verb for tool in tools(EditedWorld().world)}


def test_a_dug_room_can_be_walked_to_and_left():
    shop = EditedWorld()
    assert "valley.boot-room" in shop.edit("dig n The boot room")
    shop.do("north")
    assert shop.ada.held_by.name == "The boot room"
    shop.edit("dig hatch/ladder to birch")
    shop.do("hatch", "ladder", "south")
    assert shop.ada.held_by is shop["hall"]


def test_things_are_created_here_in_long_or_short_form():
    shop = EditedWorld("office")
    for line in (
        "a brass lamp",
        "coffee",
        'ELEMENT fern { NAME "a fern"  SIZE 2 }',
        "element rug name a red rug SIZE 3",
    ):
        shop.edit(f"create {line}")
    assert {"a brass lamp", "a cup of coffee", "a fern", "a red rug"} <= {each.name for each in shop["lobby"].elements}
    assert shop["rug"].size == 3


def test_a_thing_can_be_created_beside_the_line_or_in_a_cab():
    shop = EditedWorld()
    shop.edit("create ELEMENT cone { LOCATION 1,3 }")
    shop.do("drive down")
    shop.edit("create a flask")
    assert shop["cone"].held_by.position == (1, 3)
    assert [each.name for each in shop["down"].contents] == ["Ada", "a flask"]


def test_a_new_train_comes_last_and_runs_and_a_new_action_can_be_given():
    shop = EditedWorld(ticks=25)
    shop.edit("create TRAIN extra { START ashby  HEADING east  TARGET birch  DEPART 35 }")
    shop.edit("create ACTION ring { SET (here.rung = true) }")
    shop.do("ring")
    shop.step(30)
    assert [shop[label].handle for label in ("down", "up", "extra")] == [0, 1, 2]
    assert shop["extra"].has_arrived
    assert shop["hall"].attributes == {"rung": True}


def test_a_second_zone_with_a_map_and_the_same_labels_confuses_nothing():
    shop = EditedWorld(ticks=8)
    shop.edit('create ZONE moor { MAP "-----"  ROOM hall { }  ELEMENT down { LOCATION hall } }')
    assert shop.world.entrance is shop["valley.hall"]
    assert shop["moor.down"].held_by is shop["moor.hall"]
    shop.edit("destroy valley.hall")
    assert not any(way.destination is shop["moor.hall"] for way in shop["ashby"].exits)


def test_couples_are_set_merged_and_removed():
    shop = EditedWorld(ticks=4)
    shop.edit("change the leather trunk description It is old, and #1 is on its lid. SIZE 3")
    shop.edit("change trunk attributes { weight 3  colour red }")
    shop.edit("change trunk ATTRIBUTES { colour none  owner (lamp) }  NO NAME")
    shop.edit("change up speed 1/4")
    shop.edit("change world limit 500")
    shop.edit("change zone name The dale")
    shop.edit("change 1,6 name The points")
    trunk = shop["trunk"]
    assert (trunk.description, trunk.size, trunk.name) == ("It is old, and #1 is on its lid.", 3, "")
    assert trunk.attributes == {"weight": 3, "owner": Ref(shop["lamp"].id)}
    assert (shop["up"].service.speed, shop.world.limit) == (Fraction(1, 4), 500)
    assert (shop["valley"].name, shop["1,6"].name) == ("The dale", "The points")


@pytest.mark.parametrize("text", ['a " } ROOM x { " lamp', "a \\ lamp # 2", 'a """ lamp', "../../world.emud"])
def test_text_stays_text(text):
    shop = EditedWorld()
    shop.edit(f"dig north {text}")
    assert [room.name for room in shop.world.parts.rooms() if room.label not in ("hall", "ashby", "birch")] == [text]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("change up SPEED 7", "at most 1, not 7.\n    SPEED 7\n          ^"),
        ("change trunk capasity 2", "Did you mean CAPACITY?"),
        ("change trunk location trunk", "inside itself"),
        ("change trunk ID 5", "ID is the server's"),
        ("change world no tick", "TICK is the server's"),
        ("change ada name Eve", "NAME is their own"),
        ("change ada visitor no", "VISITOR is the server's"),
        ('change up control "a.py:B"', "not a file"),
        ("change up control nobody", "o controller is registered as nobody"),
        ("change down no target", "In train down"),
        ("change trunk } ROOM x {", "closes nothing"),
        ("create ELEMENT hall { }", "The first is room hall"),
        ("create ELEMENT x { NAME", "never closed"),
        ("create WORLD { }", "no definition"),
        ("create a \x1b[31m lamp", "control character"),
        ("dig platform", "already"),
        ("dig north to nowhere", 'leave out "to"'),
        ("destroy ada", "is a visitor"),
        ("destroy void", "cannot be destroyed"),
        ("destroy 1,3", "lift"),
    ],
)
def test_a_bad_edit_is_told_in_the_builders_own_words(line, told):
    with pytest.raises(EmurailError) as refusal:
        EditedWorld(ticks=4).edit(line)
    assert told in str(refusal.value)
    assert ".emud" not in str(refusal.value)


def test_destroying_a_room_moves_people_out_with_their_things_and_lists_what_went():
    shop = EditedWorld()
    shop.edit("dig north The cellar")
    shop.do("take lamp", "north")
    cellar = shop["cellar"].id
    shop.edit("change trunk attributes { key-to (cellar)  near (cellar), (hall) }")
    shop.world.schedule(Action("go", by=shop.ada.id, on=shop.find("south").id), 5)
    report = shop.edit("destroy here")
    assert (shop.ada.held_by, shop.ada.contents) == (shop["hall"], [shop["lamp"]])
    assert shop["trunk"].attributes == {"near": (Ref(shop["hall"].id),)}
    for told in ("Moved Ada", 'exit "north"', 'exit "south"', "queued go by Ada", "key-to of element trunk"):
        assert told in report
    shop.edit("dig north The cellar")
    assert shop["cellar"].id > cellar


def test_destroying_a_train_frees_its_driver_its_seat_and_the_queue():
    shop = EditedWorld("junction", 40)
    shop.do("drive lark")
    shop.world.schedule(Action("breakdown", on=shop["lark"].id, duration=3), 9)
    order = [train.label for train in shop["comet"].railway.fleet if train.label != "lark"]
    report = shop.edit("destroy lark")
    assert shop.ada.held_by is shop["hall"]
    assert [train.label for train in shop["comet"].railway.fleet] == order
    assert "vale.lark from seat main" in report
    assert "queued breakdown" in report


def test_the_laws_may_name_a_destroyed_element_but_not_a_destroyed_place():
    shop = EditedWorld("junction")
    with pytest.raises(EmurailError, match="In action fog"):
        shop.edit("destroy box")
    assert "stands for none" in shop.edit("destroy weather")
    shop.edit("create ELEMENT weather { SKILLS fog }")
    assert "GONE" not in shop.examine("world")


def test_a_destroyed_zone_closes_the_lines_to_it_and_its_number_is_not_given_again():
    shop = EditedWorld("junction", 60)
    number = shop["coast"].number
    shop.edit("destroy action send")
    report = shop.edit("destroy coast")
    assert "Closed the line at vale.5,65" in report
    assert "Dropped train lark" in report
    shop.step(20)
    shop.edit("create ZONE isle")
    shop.edit("destroy isle")
    shop.edit("create ZONE moor")
    assert shop["moor"].number == 5 != number
