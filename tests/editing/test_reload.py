"""A zone is read from its files again while the world runs."""

import random
from pathlib import Path

import pytest
from builder import EditedWorld
from helpers import at, write

import emurail
from emurail.control import controller_registry
from emurail.editing import EditContext, tools
from emurail.errors import EmurailError
from emurail.language.blueprint import Blueprint
from emurail.language.serializer import world_texts
from emurail.world.actions import Action
from emurail.world.parts import Element, Ref

WORLDS = ["loop", "first", "junction", "crosslink", "office", "wumpus", "santa-fe"]


def identifiers(shop):
    return {
        part.label or (part.origin.id, part.name): part.id for part in shop.world.parts if part.label or part.kind == 2
    }


def test_definitions_come_from_the_files_and_state_stays():
    shop = EditedWorld(controller={"up": "greedy"})
    shop.do("take lamp", "drive down", "forward")
    shop.edit("create a flask")
    before, place = identifiers(shop), at(shop.simulation, "down")
    new = "ROOM attic { }  EXIT { FROM hall  TO attic  NAME up }  TRAIN early { START ashby  TARGET birch }\n"
    shop.rewrite(
        "a signal lamp", "a red lamp", "  STATION ashby", f"{new}  STATION ashby", "DEADLINE 45", "DEADLINE 50"
    )
    report = shop.edit("reload")
    assert identifiers(shop).items() >= before.items()
    assert [shop[label].handle for label in ("down", "up", "early")] == [0, 1, 2]
    assert (shop["lamp"].name, shop["lamp"].held_by, shop["down"].deadline) == ("a red lamp", shop.ada.inside, 50)
    assert (at(shop.simulation, "down"), shop.world.drivers) == (place, {shop["down"]: shop.ada})
    assert (shop["up"].control, shop.find("flask").held_by) == ("greedy", shop["down"].inside)
    assert [queued.action.verb for queued in shop.world.queue()] == ["breakdown"]
    assert "room attic" in report
    assert "Dropped" not in report


def test_what_the_files_no_longer_have_is_dropped_and_listed():
    shop = EditedWorld()
    shop.edit("dig north The cellar")
    shop.do("take lamp", "take trunk", "north")
    shop.rewrite('ELEMENT lamp { NAME "a signal lamp"  LOCATION trunk }', "")
    report = shop.edit("reload valley")
    assert (shop.ada.held_by, shop.ada.contents) == (shop["hall"], [shop["trunk"]])
    for told in ("Dropped room cellar", "Dropped element lamp", "which Ada carried", "Moved Ada to valley.hall"):
        assert told in report


def test_a_train_whose_cell_is_gone_waits_at_its_start_with_its_driver():
    shop = EditedWorld()
    shop.do("drive down", "forward", "left")
    while at(shop.simulation, "down") != (0, 7):
        shop.step()
    shop.rewrite("......┌───┐......", ".................", "╶─────┵───┶─────╴", "╶───────────────╴")
    assert "Sent train down back to wait at its start" in shop.edit("reload")
    assert (shop["down"].is_on_map, shop.world.drivers) == (False, {shop["down"]: shop.ada})
    shop.step(3)


def test_a_bad_file_is_reported_by_its_line():
    shop = EditedWorld()
    shop.rewrite("CAPACITY 4", "CAPACITY four")
    with pytest.raises(EmurailError, match=r"world\.emud:39:\d+: CAPACITY takes a whole number"):
        shop.edit("reload")


def test_a_zone_that_is_new_in_the_files_gets_a_new_number_and_its_values_name_live_parts():
    shop = EditedWorld("junction", 20)
    before = identifiers(shop)
    write(shop.files / "alps/zone.emud", "ZONE alps { ROOM hut { ATTRIBUTES { post (vale.hall)  sea (coast) } } }")
    assert "Added zone alps and room hut" in shop.edit("reload alps")
    assert shop["alps"].number == 4
    assert shop["hut"].attributes == {"post": Ref(shop["hall"].id), "sea": Ref(shop["coast"].id)}
    assert "Changed" not in shop.edit("reload all")
    assert identifiers(shop).items() >= before.items()


def test_a_part_that_the_laws_name_is_renamed_by_reloading_both():
    shop = EditedWorld("junction", 20)
    for file in shop.files.rglob("*.emud"):
        file.write_text(file.read_text("utf-8").replace("saltmarsh", "marsh"), "utf-8")
    with pytest.raises(EmurailError, match=r"(?s)In action send.*reload all"):
        shop.edit("reload coast")
    assert "Dropped train" not in shop.edit("reload all")


def test_the_laws_are_reloaded_and_the_queue_loses_only_what_they_no_longer_have():
    shop = EditedWorld("junction", 5, settings={"repeat": True}, seed=9)
    shop.put(shop.ada, "box")
    shop.do("dispatch main", "fog")
    shop.rewrite(
        '  THEN { AFTER 30  EMIT { CHANNEL sight  AT ([hills, box])  TEXT "The fog lifts from the hills." } }',
        "",
        file="laws.emud",
    )
    report = shop.edit("reload laws hills")
    assert "Changed action fog" in report
    assert "Dropped the queued fog/1" in report
    assert (shop["hills"].attributes, shop.world.drivers) == ({"slowness": 2}, {shop["main"]: shop.ada})
    assert (shop.world.seed, shop.world.last_tick) == (9, None)
    shop.step(31)
    assert shop["hills"].attributes == {}


def test_a_queued_action_that_keeps_a_dropped_part_is_dropped_and_the_absent_are_left_alone():
    shop = EditedWorld("junction")
    shop.world.schedule(Action("send", by=shop.ada.id, values={"thing": Ref(shop["glasses"].id)}), 9)
    shop.world.parts.move(shop.ada, None)
    shop.world.set_attribute(shop.ada, "away-from", gone := Ref(shop["glasses"].id))
    shop.rewrite('ELEMENT glasses { NAME "a pair of field glasses"  LOCATION hide }', "", file="coast/elements.emud")
    assert "Dropped the queued send by Ada" in shop.edit("reload coast")
    assert (shop.ada.held_by, shop.ada.attributes) == (None, {"away-from": gone})


def test_a_world_that_has_not_begun_takes_everything_from_the_files():
    shop = EditedWorld()
    start = Blueprint.read(shop.files).build()
    shop.rewrite("LOCATION trunk", "LOCATION hall", "AT 5", "AT 7")
    revision = tools(start)[-1].use(EditContext(start, None, shop.files, controller_registry.registered()), "")
    revised = Blueprint.from_texts(revision.texts).build()
    assert not revised.is_set_up
    assert revised.digest() == Blueprint.read(shop.files).build().digest()


def busy(name, chance):
    """A world in mid-run, whose visitor carries something and drives if there is a train."""
    shop = EditedWorld(name, settings={"repeat": True} if name in WORLDS[:4] else None)
    for _ in range(chance.randrange(200)):
        if not shop.simulation.ended:
            shop.step()
    things = [each for each in shop.world.parts.of_type(Element) if each.held_by and not (each.fixed or each.visitor)]
    if not shop.world.player:
        for thing in chance.sample(things, min(1, len(things))):
            shop.put(thing, shop.ada)
        if trains := [each for each in shop.world.parts if each.noun == "train"]:
            shop.do(f"drive {chance.choice(trains).id}", "forward")
    return shop


@pytest.mark.parametrize("name", WORLDS)
def test_reloading_unchanged_files_in_mid_run_changes_nothing(name):
    shop = busy(name, random.Random(name))
    before = shop.world.digest()
    report = shop.edit("reload all")
    assert shop.world.digest() == before
    assert not any(word in report for word in ("Dropped", "Moved", "Added", "Changed", "Took"))


def some_edit(shop, chance):
    part = chance.choice([part for part in shop.world.parts if part.noun != "square"]).id
    room = chance.choice(shop.world.parts.rooms() or [shop.ada]).id
    row, column, length = chance.randrange(8), chance.randrange(20), chance.randrange(1, 5)
    edits = [f"destroy {part}"] * 3 + [
        f"change {part} name Thing {row}",
        f"change {part} location {room}",
        "reload all",
    ]
    edits += [f"dig w{row} Room {row}", f"dig e{row}/b{column} to {room}", "create a thing", "reload"]
    if "rail" in shop.world.laws:
        corners = f"{row},{column} to {row + length},{column} to {row + length},{column + length}"
        edits += [
            f"lay {corners}",
            f"lay {corners}",
            f"lift {corners}",
            f"lift {row},{column}",
            f"lay {row},{column} ┭",
        ]
    return chance.choice(edits)


@pytest.mark.parametrize("name", WORLDS[:6])
def test_whatever_a_tool_gives_loads_steps_and_is_saved_whole(name):
    chance = random.Random(name)
    shop = busy(name, chance)
    given = {part.id for part in shop.world.parts}
    for _ in range(8):
        standing = {part.id for part in shop.world.parts}
        try:
            shop.edit(some_edit(shop, chance))
        except EmurailError:
            continue
        new = {part.id for part in shop.world.parts if part.noun not in ("cell", "square")} - standing
        assert not new & given
        given |= new
        assert shop.ada.visitor
        for _ in range(5):
            if not shop.simulation.ended:
                shop.step()
        assert emurail.load(Blueprint.from_texts(world_texts(shop.world))).digest() == shop.world.digest()


def test_a_temporary_change_wears_off_after_its_action_is_destroyed():
    write("own/world.emud", "WORLD { }  ROOM hall { }  ACTION light { TEMPORARILY { FOR 5  SET (here.lit = yes) } }")
    shop = EditedWorld(Path("own"))
    shop.do("light")
    shop.edit("destroy action light")
    assert shop["hall"].attributes == {"lit": True}
    shop.step(6)
    assert shop["hall"].attributes == {}


def test_a_queued_block_is_not_mistaken_for_one_that_a_reload_puts_before_it():
    write("own/world.emud", "WORLD { }  ROOM hall { }  ACTION ring { THEN { AFTER 5  SET (world.rung = yes) } }")
    shop = EditedWorld(Path("own"))
    shop.do("ring")
    shop.rewrite("ring {", "ring { THEN { SET (world.wrong = yes) }")
    assert "Dropped the queued" in shop.edit("reload all")
    shop.step(6)
    assert shop.world.parts.void.attributes == {}


def test_a_reload_gives_the_files_parameters_to_no_other_controller():
    write("own/world.emud", "WORLD { }  ROOM hall { }  ELEMENT cat { CONTROL qlearning  PARAMETERS { rate 0.3 } }")
    shop = EditedWorld(Path("own"), controller="random")
    shop.edit("reload all")
    assert (shop["cat"].control, shop["cat"].parameters) == ("random", {})
