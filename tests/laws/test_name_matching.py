"""Names as people type and read them: ordinals, several words, what is near, and wide characters."""

import re

import pytest
from builder import EditedWorld
from helpers import command, load_text, step, write
from live_server import enrol
from wcwidth import wcswidth

from emurail.errors import EmurailError
from emurail.world.actions import Screen
from emurail.world.parts import Element

OFFICE = """
WORLD { ENTRANCE hall }
TEMPLATE lamp { NAME "a brass lamp" }
ROOM hall { NAME "The hall" }
ROOM yard { NAME "The way to the yard" }
ROOM shed { NAME "The shed" }
EXIT { FROM hall  TO yard  NAME "garden gate"  BACK back }
EXIT { FROM hall  TO shed  NAME northeast  BACK southwest }
ELEMENT { NAME "a ticket"  DESCRIPTION "To Ashby."  LOCATION hall }
ELEMENT { NAME "a ticket"  DESCRIPTION "To Birch."  LOCATION hall }
ELEMENT { NAME "a box"  DESCRIPTION "Small."  LOCATION hall  CAPACITY 9  ENTERABLE yes }
ELEMENT { NAME "a box"  DESCRIPTION "Large."  LOCATION hall  CAPACITY 9  ENTERABLE yes }
ELEMENT { NAME "a ship in a bottle"  DESCRIPTION "A ship."  LOCATION hall }
ELEMENT { NAME "a letter from home"  DESCRIPTION "A letter."  LOCATION hall }
ELEMENT { NAME "the key to the door"  DESCRIPTION "A key."  LOCATION hall }
ELEMENT { NAME "In Tray"  DESCRIPTION "A tray."  LOCATION hall  CAPACITY 9 }
ELEMENT { NAME "a life size model"  DESCRIPTION "A model."  LOCATION hall }
ELEMENT { NAME "a second hand coat"  DESCRIPTION "A coat."  LOCATION hall }
ELEMENT { NAME "Robot 2"  DESCRIPTION "A robot."  LOCATION hall }
ACTION show {
  ARGUMENT one { TAKES thing }  ARGUMENT other { TAKES thing  AFTER to }
  SET (one.shown = other)
}
ACTION match { ARGUMENT one { TAKES thing }  ARGUMENT other { TAKES thing }  SET (one.shown = other) }
ACTION mark { ARGUMENT one { TAKES thing }  ARGUMENT words { TAKES text }  SET (one.words = words) }
"""
THINGS = {
    "ticket": "To Ashby.",
    "first ticket": "To Ashby.",
    "second ticket": "To Birch.",
    "The 2nd Ticket": "To Birch.",
    "last ticket": "To Birch.",
    '"second ticket"': "To Birch.",
    "ship in a bottle": "A ship.",
    "a letter from home": "A letter.",
    "key to the door": "A key.",
    '"the key to the door"': "A key.",
    "In Tray": "A tray.",
    "life size model": "A model.",
    "second hand coat": "A coat.",
    "robot 2": "A robot.",
}

RAILWAY = """
WORLD { LAWS rail  ENTRANCE hall  REVERSING 2 }
ZONE z {
  NAME "Ash Valley"
  MAP \"""
    ......┌───┐......
    ╶─────┵───┶─────╴
  \"""
  STATION a { NAME "Ashby Road"  PLATFORM 1,1 }
  STATION b { NAME "서울 중앙"  PLATFORM 1,15 }
  STATION c { NAME "Night Halt"  PLATFORM 0,8 }
  TRAIN t1 { NAME "the Night Mail"  START a  HEADING east  TARGET b  DEPART 50 }
  TRAIN t2 { NAME "the Night Mail"  START b  HEADING west  TARGET a  DEPART 50 }
  TRAIN t3 { NAME "Express 2"  START a  HEADING east  TARGET b  DEPART 60 }
  TRAIN t4 { NAME "東方紅 快車"  START a  HEADING east  TARGET b  DEPART 70 }
  SEAT s1 { NAME "the main line desk"  TRAINS t1, t2, t3, t4 }
  ROOM hall { NAME "候车室" }
}
"""
TRAINS = {"night mail": "t1", "second night mail": "t2", "Express 2": "t3", '"Express 2"': "t3", "東方紅 快車": "t4"}


def workshop(text):
    return EditedWorld(write("source/world.emud", text).parent)


def described(shop, description):
    return next(each for each in shop.world.parts.of_type(Element) if each.description == description)


def ask(shop, line):
    verb, _, said = line.partition(" ")
    return shop.world.questions[verb].answer(shop.ada, said, Screen())


@pytest.fixture
def office():
    return workshop(OFFICE)


@pytest.mark.parametrize("name", THINGS)
class TestAThingsName:
    def test_works_in_every_command_of_a_visitor(self, office, name):
        thing, box = described(office, THINGS[name]), described(office, "Large.")
        assert ask(office, f"look {name}").startswith(thing.description)
        assert ask(office, f"look at {name}").startswith(thing.description)
        for line in (f"show {name} to second box", f"match {name} second box"):
            thing.attributes.pop("shown", None)
            office.do(line)
            assert "shown" in thing.attributes
        office.do(f"mark {name} for the second time")
        assert thing.attributes["words"] == "for the second time"
        assert office.world.read(office.ada, f"take {name}").on == thing.id

        office.do("take second ticket", "take ticket", f"take {name}" if "icket" not in name else "wait")
        assert office.world.read(office.ada, f"drop {name}").on == thing.id or name == "ticket"
        if name != "ticket":
            office.do(f"put {name} in second box")
            assert thing.held_by is box.inside

    def test_works_in_every_command_of_a_builder(self, office, name):
        wanted = THINGS[name]
        assert wanted in office.examine(name)
        office.edit(f"change {name} size 3")
        assert described(office, wanted).size == 3
        office.edit(f"destroy {name}")
        assert wanted not in [each.description for each in office.world.parts.of_type(Element)]


def test_a_container_is_chosen_by_its_ordinal(office):
    office.do("take second ticket", "put ticket in second box", "take ticket", "put ticket into first box")
    office.do("take ticket from second box", "enter second box")
    assert [each.description for each in office.ada.contents] == ["To Birch."]
    assert office.ada.held_by.container.description == "Large."


def test_an_ordinal_that_counts_too_far_names_nothing(office):
    with pytest.raises(EmurailError, match="You see no third ticket"):
        office.do("take third ticket")
    with pytest.raises(EmurailError, match="third ticket"):
        office.edit("destroy third ticket")


@pytest.mark.parametrize(
    ("name", "room"),
    [("garden gate", "yard"), ('"garden gate"', "yard"), ("way to the yard", "yard"), ("ne", "shed"), ("shed", "shed")],
)
def test_an_exit_has_the_same_names_for_going_and_looking(office, name, room):
    assert office[room].title in ask(office, f"look {name}")
    office.do(f"go {name}")
    assert office.ada.held_by is office[room]


class TestWhatIsNearComesFirst:
    def test_before_its_template(self, office):
        office.edit("create lamp")
        assert office.examine("lamp").startswith("ELEMENT")
        assert office.examine("template lamp").startswith("TEMPLATE")
        office.edit("change lamp description It smokes.")
        assert described(office, "It smokes.").held_by is office["hall"]
        assert "smokes" not in office.examine("template lamp")
        assert "Destroyed element" in office.edit("destroy lamp")
        assert office.examine("lamp").startswith("TEMPLATE")

    def test_even_if_its_name_is_not_the_templates(self, office):
        office.edit('change template lamp NAME "a lantern"')
        office.edit("create lamp")
        office.edit("create lamp")
        office.edit("change second lamp description It smokes.")
        assert "smokes" in office.examine("second lantern")
        assert "Destroyed element" in office.edit("destroy lamp")
        assert "smokes" in office.examine("lamp")

    @pytest.mark.parametrize(("name", "word"), [("a chalk mark", "mark"), ("an action figure", "action")])
    def test_before_any_law(self, office, name, word):
        office.edit(f'create ELEMENT {{ NAME "{name}" }}')
        assert name in office.edit(f"destroy {word}")
        assert office.examine("action mark").startswith("ACTION")

    def test_before_a_label_elsewhere(self, office):
        office.edit('create ELEMENT broom { NAME "a far broom"  LOCATION shed }')
        office.edit("create a near broom")
        assert "a near broom" in office.edit("destroy broom")
        assert "a far broom" in office.examine("broom")


@pytest.mark.parametrize("name", TRAINS)
def test_a_trains_name_works_in_every_order_and_question(name):
    shop = workshop(RAILWAY)
    train, read = shop[TRAINS[name]], shop.world.read
    shop.do("dispatch main line desk")
    for verb in ("drive", "run", "hold", "reverse"):
        assert read(shop.ada, f"{verb} {name}").on == train.id
    for line in (f"route {name} night halt", f"route {name} via Night Halt", f'siding {name} "Night Halt"'):
        action = read(shop.ada, line)
        assert (action.on, action.to) == (train.id, shop["c"].id)
    for verb in ("status", "why", "map"):
        assert ask(shop, f"{verb} {name}") == ask(shop, f"{verb} {train.label}")
    (power,) = (each for each in shop.world.laws["rail"].powers if each.verb == "break")
    assert power.read(shop.ada, name) == power.read(shop.ada, train.label)
    assert power.read(shop.ada, f"{name} 7") == power.read(shop.ada, f"{train.label} for 7 ticks")
    if name == "night mail":  # A builder's change is never made to a guess.
        with pytest.raises(EmurailError, match=r"Several parts are called that: t1 .* and t2"):
            shop.find(name)
    else:
        assert shop.find(name) is train


def test_a_driver_may_leave_the_train_out_of_an_order():
    shop = workshop(RAILWAY)
    shop.do("drive second night mail")
    for line in ("siding night halt", "siding second night mail night halt", "siding 0, 8"):
        action = shop.world.read(shop.ada, line)
        assert action.on == shop["t2"].id and shop.world.parts[action.to].cells == shop["c"].cells


def test_a_rule_may_give_a_command_with_an_ordinal():
    clerk = 'ELEMENT clerk { LOCATION hall  CAPACITY 2 }  SETUP { DO { WHO clerk  COMMAND "take second ticket" } }'
    simulation = step(load_text(OFFICE + clerk), 2)
    assert [each.description for each in simulation.part("clerk").contents] == ["To Birch."]


def test_an_operator_names_people_and_things_in_several_words(serve):
    enrol(Tess="operator", **{"Ada Lovelace": "visitor"})
    server = serve(write("office.emud", OFFICE), "--state", "state")
    tess, ada = server.sign_in("Tess"), server.sign_in("Ada Lovelace")
    for name in ("Ada Lovelace", '"ada lovelace"', "Ada", "lovelace"):
        tess.say(f"tell {name} look here", 'You tell Ada Lovelace, "look here"')
    tess.say('role "Ada Lovelace" builder', "Ada Lovelace is a builder now")
    tess.say("control second ticket random", "The controller of a ticket is now random")
    tess.say("control second ticket none", "is now none")
    tess.say("control robot 2 random", "is now random")
    tess.say("learnt robot 2", "No controller of Robot 2 learns")
    tess.say("teleport key to the door to the way to the yard", "key to the door")
    tess.say("teleport Ada Lovelace to way to the yard", "Ada Lovelace")
    ada.say("look key", "A key")
    tess.say('enrol "Grace Hopper"', "\nGrace Hopper  ")
    tess.say('newpassword "Grace Hopper"', "The password of Grace Hopper")
    tess.say('ban "Some Body" noise', "\nSome Body is banned|> Some Body is banned|^Some Body is banned")
    tess.say('unban "Some Body"', "Some Body may come back")
    tess.say("kick Ada Lovelace too loud", "Ada Lovelace is disconnected")
    assert "Tess: too loud" in ada.rest()


def second_columns(lines):
    """The screen column at which each line's second cell starts."""
    return {wcswidth(re.match(r".*?\S  +", line)[0]) for line in lines}


def test_tables_are_aligned_on_the_screen(serve):
    enrol(Tess="operator", **{"김민준": "visitor", "Straße": "visitor", "Zoe\u0331": "visitor"})
    server = serve(write("rail.emud", RAILWAY.replace("t4", "快車")), "--state", "state", "--paused")
    tess = server.sign_in("Tess")
    for name in ("김민준", "Straße", "Zoe\u0331"):
        server.sign_in(name)
    for setting in ("off", "on"):
        tess.say(f"ascii {setting}", "drawn in.*> ")
        for line, heading in (("who", "Who"), ("accounts", "Name"), ("trains", "Train"), ("orders s1", "Train")):
            answer = tess.say(line, f"{heading}  .*\n> ")
            rows = answer[answer.index(f"{heading}  ") :].split("\n> ")[0].splitlines()
            assert len(rows) == 5
            gaps = [{wcswidth(row[: gap.end()]) for gap in re.finditer(r" +", row)} for row in rows]
            assert all(second_columns(rows[:1]) <= each for each in gaps), answer


def test_wide_names_and_symbols_leave_a_map_in_line():
    shown = command("show", write("rail.emud", RAILWAY.replace("Night Halt", "夜站"))).stdout
    grid = 'WORLD { }  GRID { MAP """\n..#\n..#\n"""  LEGEND { KEY "#"  WALL yes } }'
    grid += 'ELEMENT { NAME "猫"  LOCATION 0,0 }'
    rows = [row for row in command("show", write("grid.emud", grid)).stdout.splitlines() if row.endswith("#")]
    assert "猫" in rows[0] and wcswidth(rows[0]) == wcswidth(rows[1])
    assert "夜站" in shown
