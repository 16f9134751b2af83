"""Actions, reactions, effects and behaviours that files define."""

import re

import pytest
from helpers import Script, load_text, step, write

import emurail

HOUSE = """
WORLD { ATTRIBUTES { log "" } }
ROOM hall { }  ROOM den { POSITIONS sofa }  ROOM yard { }  ROOM nook { CAPACITY 1 }
EXIT { FROM hall  TO den  NAME in  BACK out }
EXIT { FROM den  TO yard  NAME far  BACK back  LENGTH 2 }
TEMPLATE mouse { NAME "a mouse"  ATTRIBUTES { age 1 } }
ELEMENT ada { NAME "Ada"  LOCATION hall  CAPACITY 3  PERCEIVES sight, sound  CONTROL random }
ELEMENT box { NAME "a box"  LOCATION hall  CAPACITY 3 }
ELEMENT key { NAME "a key"  LOCATION box }
"""


def play(laws, *commands, ticks=0, **options):
    ada = Script(*commands)
    return step(load_text(HOUSE + laws, controller={"ada": ada}, **options), len(commands) + 1 + ticks), ada


def value_of(expression):
    _, ada = play(f"SENSE it-is {{ VALUE ({expression}) }}", settings={"ada.perceives": "it-is"})
    return ada.percepts[0].it_is


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - -4 / 2", 9),
        ("7 % 4 == 3 and not 1 > 2", True),
        ('"yes" if actor.hidden else "no"', "no"),
        ('"{actor} sees {neighbours(actor)}, {{really}}"', "Ada sees a box, {really}"),
        ("range(1, 6) where it % 2 == 0", (2, 4, 6)),
        ("[1, [2, 3]] + 4 - [2]", (1, 3, 4)),
        ("[has(here, key), holds(here, key), has(box, key)]", (False, True, True)),
        ("key.location.location", "hall"),
        ('[beside(den), beyond(den, "far"), line(hall, "in")]', ("hall", "yard", "yard", "den")),
        ("[sum([1, 2], 3), min(4, 2), max([]), round(2.5), floor(-0.5), item([1, 2], -1)]", (6, 2, None, 3, -1, 2)),
        ('turned("north", -45)', "northwest"),
        ("find(here, mouse).age", None),
    ],
)
def test_expressions(expression, value):
    assert value_of(expression) == value


def test_an_action_is_a_command_with_arguments_and_a_refusal():
    laws = """ACTION paint {
      ARGUMENT thing { TAKES thing }
      ARGUMENT colour { AFTER with  AMONG (["red", "green"]) }
      REQUIRE { THAT (thing != key)  ELSE "{thing} is too small." }
      SET (thing.colour = colour)
    }"""
    simulation, ada = play(laws, "paint a box with gr", "paint key with red", "paint box with blue", "paint cat")
    assert simulation.part("box").attributes == {"colour": "green"}
    assert ada.heard == ["A key is too small.", "Choose the colour: red or green.", "You see no cat here."]
    assert {"paint box with red", "paint key with green"} <= set(ada.percepts[0].commands)


def test_an_action_with_a_delay_keeps_its_actor_busy_and_has_its_effect_in_the_last_tick():
    simulation, ada = play("ACTION dig { DELAY 3  SET (world.dug = tick) }", "dig", ticks=3)
    assert simulation.part("void").attributes["dug"] == 3
    assert [percept.tick for percept in ada.percepts] == [0, 3, 4]


def test_what_follows_later_keeps_its_variables():
    laws = """ACTION count { ARGUMENT n { TAKES number }
      THEN { AFTER n  SET (world.log += "{n}@{tick} ")  THEN { SET (world.log += "then ") } } }"""
    simulation, _ = play(laws, "count 5", "count 1", ticks=6)
    assert simulation.part("void").attributes["log"] == "1@3 then 5@6 then "


def test_temporary_changes_that_overlap_come_undone():
    laws = """ACTION dye { ARGUMENT n { TAKES number }  TEMPORARILY { FOR n  SET (box.shade = n) } }
    REACTION note { EVERY 1  SET (world.log += "{box.shade + 0}") }"""
    simulation, _ = play(laws, "dye 5", "dye 2", ticks=5)
    assert simulation.part("void").attributes["log"] == "05255000"
    assert simulation.part("box").attributes == {}


def test_elements_are_made_moved_and_destroyed():
    laws = """ACTION conjure { CREATE pet { LIKE mouse  IN den  POSITION "sofa" }  SET (pet.age += 1)  DESTROY box }
    ACTION cram { MOVE { WHAT ([key, actor])  TO nook } }"""
    simulation, ada = play(laws, "conjure", "cram")
    (mouse,) = simulation.part("den").elements
    assert (mouse.title, mouse.position, mouse.attributes) == ("a mouse", "sofa", {"age": 2})
    assert simulation.part("nook").elements == [simulation.part("key")]
    assert ada.heard == ["There is no room in nook."]


def test_an_element_can_do_only_what_it_has_the_skill_for():
    laws = """ACTION fly { SPECIAL yes  FORGET fly, go }  ACTION study { LEARN wizardry }
    PROFICIENCY wizardry { SKILLS fly }"""
    _, ada = play(laws, "study", "fly")
    open_to_her = [{"fly", "go in"} & set(percept.commands) for percept in ada.percepts]
    assert open_to_her == [{"go in"}, {"fly", "go in"}, set()]
    with pytest.raises(emurail.ControllerError, match="Ada lacks the skill fly"):
        play(laws, "fly")


@pytest.mark.parametrize(
    ("rule", "hearers"),
    [
        ("", {"hall": "Near"}),
        ("RANGE 2", {"hall": "Near", "den": "Far"}),
        ("RANGE 3", {"hall": "Near", "den": "Far", "yard": "Far"}),
        ("RANGE 3  PASSES (it.length == 1)", {"hall": "Near", "den": "Far"}),
        ("RANGE 3  THROUGH containers", {"hall": "Near", "box": "Far"}),
        ("AT world", dict.fromkeys(["hall", "den", "yard", "box"], "Near")),
    ],
)
def test_an_event_spreads_by_its_actions_rule_to_those_with_its_channel(rule, hearers):
    laws = f"""CHANNEL smell {{ }}  ACTION reek {{ EMIT {{ CHANNEL smell  TEXT "near"  FAR "far"  {rule} }} }}
    REACTION sniff {{ ON smell  SET (actor.smelt = text) }}"""
    places = ("hall", "den", "yard", "box")
    laws += "".join(f"ELEMENT in-{place} {{ LOCATION {place}  PERCEIVES smell }}" for place in places)
    simulation, ada = play(laws, "reek")
    smelt = {place: simulation.part(f"in-{place}").attributes.get("smelt") for place in places}
    assert {place: text for place, text in smelt.items() if text} == hearers
    assert ada.heard == []


def test_a_reaction_follows_a_happening_or_an_action_that_was_not_refused():
    laws = """ACTION poke { ARGUMENT n { TAKES number }  REQUIRE (n > 0) }
    REACTION ouch { ON poke  SET (world.log += "poked {n}, ") }
    REACTION creak { ON entering  WHO ada  WHEN (origin == hall)  AFTER 2  SET (world.log += "{here}@{tick}") }"""
    simulation, _ = play(laws, "poke 0", "poke 2", "in", "out", ticks=3)
    assert simulation.part("void").attributes["log"] == "poked 2, den@5"


def test_chance_repeats_with_the_seed_and_no_rule_shifts_anothers():
    def rolls(seed, more=""):
        laws = more + 'REACTION die { EVERY 1  SET (world.log += "{roll(1, 6)}") }'
        return play(laws, ticks=59, seed=seed)[0].part("void").attributes["log"]

    assert rolls(1) == rolls(1, "REACTION coin { EVERY 1  SET (box.heads = chance(1/2)) }") != rolls(2)
    assert set(rolls(1)) == set("123456")


def test_a_behaviour_follows_the_first_rule_that_holds_and_remembers():
    laws = """BEHAVIOUR tally { MEMORY { n 0  most 2 }
      RULE { WHEN (heard where "stop" in it)  SET (n = most) }
      RULE { WHEN (n < most)  DO "say {n}"  SET (n += 1) } }
    ELEMENT bob { LOCATION hall  PERCEIVES sound  CONTROL tally  PARAMETERS { most 4 } }"""

    def said(*commands):
        return re.findall(r'Bob says, "(\d)', " ".join(play(laws, *commands, ticks=8)[1].heard))

    assert said() == ["0", "1", "2", "3"]
    assert said(None, "say stop") == ["0", "1"]


def test_a_trial_ends_by_an_effect_or_by_a_condition():
    assert play('ACTION resign { END "{actor} gave up" }', "resign")[0].ended == "Ada gave up"
    simulation, _ = play('ENDING { WHEN (has(ada, key))  TEXT "found" }', None, "take key", ticks=5)
    assert (simulation.ended, simulation.tick) == ("found", 2)


def test_the_trace_gives_the_rule_its_place_and_its_values():
    lines = []
    laws = "ACTION buy {\n  REQUIRE (actor.cash >= 2)\n}\nACTION earn { SET (actor.cash += 1) }"
    play(laws, "earn", "buy", trace=lambda tick, line: lines.append(line))
    assert lines[:2] == [
        "ACTION earn fires (world.emud:13), with actor = ada, here = hall",
        "  ada.cash = 1 (world.emud:13)",
    ]
    assert lines[-1].startswith(
        "ACTION buy is refused (world.emud:11), for want of (actor.cash >= 2), with actor.cash = 1"
    )


@pytest.mark.parametrize(
    ("effects", "message"),
    [
        ("EACH a { OF (range(1, 9999))  EACH b { OF (range(1, 9999))  LET (c = 1) } }", "budget of 1,000,000 steps"),
        ('SET (world.log += world.log + "ab")', "a text has grown past 100,000"),
        ("SET (box.n = (box.n + 2) * 1000)", "grown past 10"),
        ("SET (box.n = 1 / (tick - 3))", "at tick 3: 1 cannot be divided by zero"),
        ('SET (box.n = "a" + 1)', '"a" and 1 cannot be added'),
        ("MOVE { WHAT box  TO key }", "key is not a place: it has no CAPACITY"),
    ],
)
def test_a_rule_that_fails_or_runs_away_is_named_with_its_place(effects, message):
    with pytest.raises(emurail.EmurailError, match=rf"world\.emud:10:\d+: REACTION wild failed .*{message}"):
        play(f"REACTION wild {{ EVERY 1  {effects} }}", ticks=50)


def test_reactions_that_breed_stop_at_the_budget():
    laws = """TEMPLATE parrot { PERCEIVES sound }
    REACTION echo { ON sound  WHO parrot  EMIT { CHANNEL sound  TEXT text } }
    SETUP { EACH n { OF (range(1, 5))  CREATE { LIKE parrot  IN hall } } }"""
    with pytest.raises(emurail.EmurailError, match=r"REACTION echo failed .* budget of 5,000 steps"):
        play(laws, "say hello", ticks=50, settings={"budget": 5000})


@pytest.mark.parametrize(
    ("laws", "column", "message"),
    [
        ("ACTION a { SET (actr.n = 1) }", 17, "nothing is called actr here.*Did you mean actor"),
        ("ACTION a { REQUIRE (box.agee) }", 25, "no part has an attribute called agee.*age"),
        ("ACTION a { REQUIRE (hass(here, key)) }", 21, "no function called hass.*has"),
        ("ACTION a { REQUIRE (has(here)) }", 21, r"has does not take 1 value.*has\(place, what\)"),
        ("ACTION a { REQUIRE (tick = 1) }", 26, "To compare, write =="),
        ("ACTION a { REQUIRE (tick-1) }", 21, "spaces around a minus"),
        ("ACTION a { CREATE { LIKE mose } }", 26, "no template called mose.*mouse"),
        ('ACTION a { EMIT { CHANNEL smell  TEXT "x" } }', 27, "no channel called smell"),
        ("ACTION a { SET (actor.score = 1) }", 23, "score cannot be set.*REWARD"),
        ("ACTION a { DELAY 0 }", 18, "not a whole number from 1"),
        ("ACTION a { LEARN flying }", 18, "no skill called flying"),
        ("ACTION quit { }", 1, "cannot be called quit"),
        ("REACTION a { ON takes }", 17, "no happening, action or channel called takes.*take"),
        ("SETUP { REWARD 1 }", 16, "needs WHO"),
        ("SENSE reward { VALUE 1 }", 1, "told its reward already"),
        ("BEHAVIOUR b { RULE { WHEN (box.hidden)  DO wait } }", 28, "no sense or memory called box"),
        ("BEHAVIOUR b { RULE { DO wiat } }", 25, "no command called wiat.*wait"),
        ('GRID { MAP "..x" }', 15, "x is not in the legend"),
        ('ACTION a { REQUIRE (__import__("os")) }', 21, "no function called __import__"),
    ],
)
def test_a_mistake_is_found_at_load_with_its_place(laws, column, message):
    with pytest.raises(emurail.WorldError) as caught:
        play(laws)
    assert re.search(rf"world\.emud:10:{column}: .*{message}", str(caught.value), re.DOTALL), str(caught.value)


@pytest.mark.parametrize(
    ("couples", "exits"),
    [
        ("", {"south": "1,0"}),
        ("NEIGHBOURS 8", {"southeast": "1,1", "south": "1,0"}),
        ("WRAP yes", {"north": "2,0", "south": "1,0", "west": "0,2"}),
    ],
)
def test_a_grids_exits(couples, exits):
    grid = f'WORLD {{ }} GRID {{ MAP """\n.#.\n...\n...\n""" {couples}  LEGEND {{ KEY "#"  WALL yes }} }}'
    assert {way.name: way.destination.label for way in load_text(grid).part("0,0").exits} == exits


def office(*commands):
    clerk = Script(*commands)
    world = emurail.load("office", settings={"caretaker.location": "yard", "caretaker.control": "none"})
    world.save("office")
    write(
        "office/clerk.emud",
        "ELEMENT ann { LIKE clerk  LOCATION lobby }  ELEMENT bo { LIKE clerk  LOCATION building.office }",
    )
    listener = Script()
    return step(emurail.load("office/", controller={"ann": clerk, "bo": listener}), 60), clerk, listener


def test_the_offices_radio_carries_speech_to_the_other_floor():
    _, _, listener = office("say one", "take handset", "say two")
    assert [re.sub(r".*crackles: .*says, ", "", text) for text in listener.heard] == ['"one"', '"two"']


def test_the_offices_cash_takes_the_lift_a_skill_and_the_right_position():
    way = "enter lift, ride, exit, cupboard, study, landing, office, take typewriter, crack, go corner"
    simulation, clerk, _ = office(*way.split(", "), *["crack"] * 5, "open safe", "take tin", "open tin", "take cash")
    assert {"A typewriter is at the desk. Go there first.", "Go to the safe first."} <= set(clerk.heard)
    assert simulation.scores()["ann"] == 100


def test_a_controlled_element_can_be_destroyed():
    simulation, ada = play("ACTION vanish { DESTROY actor }", "vanish")
    assert (ada.percept.element, ada.percept.finished, simulation.bindings) == ("ada", True, [])


def test_searching_a_long_list_counts_against_the_budget():
    with pytest.raises(emurail.EmurailError, match="budget"):
        play("SETUP { LET (many = range(1, 100000))  EACH n { OF many  LET (found = is(ada, many)) } }")


def test_listing_an_actions_options_gives_up_when_none_is_complete():
    arguments = "ARGUMENT a { AMONG (range(1, 5000)) }  ARGUMENT b { AMONG (range(1, 5000)) }"
    _, ada = play(f"ACTION cast {{ {arguments}  ARGUMENT c {{ AMONG (actor.contents) }} }}")
    assert not [line for line in ada.percepts[0].commands if line.startswith("cast")]


def test_a_choice_of_several_words_can_come_before_another_argument():
    arguments = 'ARGUMENT fruit { AMONG (["red", "red apple"]) }  ARGUMENT n { AMONG ([1, 2]) }'
    _, ada = play(f'ACTION buy {{ {arguments}  TELL "{{n}} {{fruit}}." }}', "buy red apple 2", "buy red 1")
    assert ada.heard == ["2 red apple.", "1 red."]


def test_what_was_never_set_equals_0_and_only_that_equals_none():
    told = "{actor.age == 0} {actor.age != 0} {actor.age == none} {0 == none}"
    _, ada = play(f'ACTION ask {{ TELL ("{told}") }}', "ask")
    assert ada.heard[0].lower().rstrip(".") == "yes no yes no"


def test_temporary_sums_are_taken_back_and_leave_other_changes():
    laws = "ACTION boost { TEMPORARILY { FOR 3  SET (actor.n += 10) } }  ACTION train { SET (actor.n += 1) }"
    simulation, _ = play(laws, "boost", "boost", "train")
    assert simulation.part("ada").attributes["n"] == 11
    assert step(simulation, 1).part("ada").attributes["n"] == 1


@pytest.mark.parametrize(
    ("laws", "message"),
    [
        ('SETUP { REQUIRE { THAT false  ELSE "The house is too small." } }', "SETUP failed .* too small"),
        ("ACTION x { LET (v = 1)  IF { THAT true  LET (v = 2) } }", "there is a v already"),
        ("ACTION x { CREATE actor { LIKE mouse } }", "actor has a meaning of its own"),
        ("ELEMENT rock { ATTRIBUTES { size 7 } }", "every element has a size already"),
    ],
)
def test_what_would_silently_do_something_else_is_refused(laws, message):
    with pytest.raises(emurail.EmurailError, match=message):
        play(laws)
