"""Opening and locking things, giving them, and naming exits and distances in rules."""

import pytest
from helpers import Script, load_text, resumes_alike, step

import emurail

HOUSE = """
WORLD { ENTRANCE hall }
ROOM hall { NAME "The hall" }  ROOM vault { NAME "The vault" }  ROOM yard { NAME "The yard" }  ROOM attic { }
EXIT hatch { FROM hall  TO vault  NAME north  BACK south  ATTRIBUTES { closed yes  locked yes  opens-with (key) } }
EXIT { FROM hall  TO yard  NAME out  LENGTH 3 }
ELEMENT chest { NAME "an oak chest"  LOCATION hall  CAPACITY 2  FIXED yes  ATTRIBUTES { closed yes  openable yes } }
ELEMENT key { NAME "a brass key"  LOCATION chest }
ELEMENT me { LOCATION hall  CAPACITY 2  PERCEIVES sight  CONTROL random }
ELEMENT dog { NAME "a dog"  LOCATION hall  CAPACITY 1  CONTROL idle }
BEHAVIOUR idle { RULE { DO wait } }
"""
FETCH_KEY = ("open chest", "take key")


def played(*commands, text=HOUSE):
    script = Script(*commands)
    return step(load_text(text, controller={"me": script}), len(commands) + 1), script


@pytest.mark.parametrize("name", ["north", "n", "door", "the hatch", "vault", "door with the brass key"])
def test_a_door_is_unlocked_and_opened_by_any_of_its_names(name):
    simulation, _ = played(*FETCH_KEY, f"unlock {name}", f"open {name}", "go north")
    assert simulation.part("me").location is simulation.part("vault")


def test_a_door_is_closed_and_locked_from_its_other_side():
    simulation, script = played(*FETCH_KEY, "unlock north", "open north", "go north", "close hatch", "lock south")
    assert script.heard[-1] == "You lock the way south."
    assert simulation.part("hatch").attributes["locked"] and simulation.part("hatch").is_closed


@pytest.mark.parametrize(
    ("commands", "answer"),
    [
        (["open north"], "The way north is locked."),
        (["unlock north"], "You have no key for it."),
        (["open out"], "You cannot open the way out."),
        (["lock chest"], "You cannot lock an oak chest."),
        (["close chest"], "An oak chest is closed already."),
        (["open window"], "You see no window here."),
        ([*FETCH_KEY, "unlock north", "open north", "lock north"], "Close the way north first."),
        ([*FETCH_KEY, "give key to chest"], "You cannot give anything to an oak chest."),
        ([*FETCH_KEY, "give key to dog"], "You give a brass key to a dog."),
    ],
)
def test_what_a_player_is_told(commands, answer):
    assert played(*commands)[1].heard[-1] == answer


def test_a_controller_is_offered_only_what_would_work():
    _, script = played(*FETCH_KEY)
    offered = [
        [each for each in percept.commands if each.startswith(("open", "unlock"))] for percept in script.percepts
    ]
    assert offered == [["open chest"], [], ["unlock north"]]


def test_a_world_without_openable_parts_keeps_its_actions_and_its_closed_doors():
    plain = HOUSE.replace("  opens-with (key)", "").replace("  openable yes", "")
    assert "open" not in load_text(plain).world.commands
    assert not any("give" in name for name in emurail.gym_env("world.emud", agents=["me"]).action_names)


def test_a_reaction_follows_an_opening_through_a_save():
    text = HOUSE + "REACTION spring { ON open  AFTER 5  SET (thing.closed = true) }"
    simulation, _ = played("open chest", text=text)
    assert not simulation.part("chest").is_closed and step(simulation, 5).part("chest").is_closed
    assert resumes_alike(step(load_text(text), 7), 60)


def test_an_action_takes_an_exit():
    knock = 'ACTION knock { ARGUMENT way { TAKES exit }  TELL "It leads to {way.destination}." }'
    _, script = played("knock n", "knock yard", "knock up", text=HOUSE + knock)
    assert script.heard[-3:] == ["It leads to The vault.", "It leads to The yard.", "Choose the way: north or out."]
    assert {"knock north", "knock out"} <= set(script.percepts[0].commands)


@pytest.mark.parametrize(
    ("grid", "between", "expected"),
    [
        ("", "vault, yard", 4),
        ("", "key, vault", 1),
        ("", "hall, attic", -1),
        ("", "square(0, 0), square(2, 4)", 6),
        ("NEIGHBOURS 8", "square(0, 0), square(2, 4)", 4),
        ("WRAP yes", "square(0, 0), square(2, 4)", 2),
    ],
)
def test_distances(grid, between, expected):
    metric = f"METRIC far {{ VALUE (distance({between}) or -1) }}"
    assert load_text(f"{HOUSE} GRID {{ ROWS 3  COLUMNS 5  {grid} }} {metric}").metrics()["far"] == expected
