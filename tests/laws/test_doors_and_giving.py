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
    _, script = played(*FETCH_KEY, text=HOUSE.replace("sight", "sight  SKILLS common, open, unlock"))
    offered = [
        [each for each in percept.commands if each.startswith(("open", "unlock"))] for percept in script.percepts
    ]
    assert offered == [["open chest"], [], ["unlock north"]]


def test_learners_have_the_commands_only_if_their_skills_name_them():
    def verbs(text):
        load_text(text)
        return {name.split()[0] for name in emurail.gym_env("world.emud", agents=["me"]).action_names}

    assert not verbs(HOUSE) & {"give", "open", "close", "lock", "unlock"}
    assert verbs(HOUSE.replace("sight", "sight  SKILLS common, open, give")) - verbs(HOUSE) == {"open", "give"}


@pytest.mark.parametrize(
    ("more", "command"),
    [
        ('ACTION choose { ARGUMENT what { AMONG (["give", "keep"]) }  REWARD 3 }', "give"),
        ("EXIT { FROM hall  TO attic  NAME lock }  REACTION in { ON entering  REWARD 3 }", "lock"),
        (
            'CHANNEL lock { }  REACTION heard { ON lock  REWARD 3 }  ACTION x { DO { WHO dog  COMMAND "y" } }'
            '  ACTION y { EMIT { CHANNEL lock  TEXT "Click." } }',
            "x",
        ),
    ],
)
def test_a_worlds_own_words_come_before_those_of_the_commands(more, command):
    text = HOUSE.replace("sight", "sight, lock") if "CHANNEL" in more else HOUSE
    assert played(command, "wait", "wait", text=text + more)[0].part("me").score == 3


def test_nobody_gets_into_or_out_of_a_locked_container():
    cage = "ELEMENT cage { LOCATION hall  CAPACITY 2  ENTERABLE yes  ATTRIBUTES { opens-with (key) } }"
    lock = ("close cage", "lock cage")
    assert played(*FETCH_KEY, *lock, "enter cage", text=HOUSE + cage)[1].heard[-1] == "Cage is locked."
    assert played(*FETCH_KEY, "enter cage", *lock, "exit", text=HOUSE + cage)[1].heard[-1] == "Cage is locked."


def test_a_container_opens_from_inside():
    wardrobe = "ELEMENT wardrobe { LOCATION hall  CAPACITY 2  ENTERABLE yes  ATTRIBUTES { openable yes } }"
    _, script = played("enter wardrobe", "close wardrobe", "open wardrobe", text=HOUSE + wardrobe)
    assert script.heard[-2:] == ["You close wardrobe.", "You open wardrobe."]


def test_a_save_resumes_when_a_rule_has_made_the_only_thing_that_opens():
    text = HOUSE.replace("  opens-with (key)", "").replace("  openable yes", "").replace("sight", "sight  SKILLS open")
    assert resumes_alike(step(load_text(text + "SETUP { SET (chest.openable = true) }"), 1), 20)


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
