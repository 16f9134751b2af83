"""World files: as people write them, and as they get them wrong."""

import re
from pathlib import Path

import pytest
from helpers import LOOP, LOOP_TEXT, edited, finish, load_text, write

import emurail
from emurail.language.source_files import bundled_worlds
from emurail.laws.rail.display import text_map
from emurail.laws.rail.laws import railway_of


def drawn(simulation, zone=1):
    return text_map.exact_rows(railway_of(simulation.world).track, zone)


def track(*rows, more=""):
    drawing = "\n".join(rows)
    return f'WORLD {{ LAWS rail }}\nZONE z {{ MAP """\n{drawing}\n"""\n{more} }}'


def test_both_trains_of_the_passing_loop_arrive_on_time():
    metrics = finish(emurail.load(LOOP))
    assert (metrics["trains"], metrics["arrived"], metrics["on_time"], metrics["deadlocked"]) == (2, 2, 2, 0)


SPELLINGS = {
    "CRLF": LOOP_TEXT.replace("\n", "\r\n"),
    "CR": LOOP_TEXT.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + LOOP_TEXT,
    "tabs": LOOP_TEXT.replace("  ", "\t"),
    "lower-case names": re.sub(r"\b[A-Z]{2,}\b", lambda found: found[0].lower(), LOOP_TEXT),
    "upper-case labels": re.sub(r"\b(ashby|birch|east|planner)\b", lambda found: found[0].upper(), LOOP_TEXT),
    "no last newline": LOOP_TEXT.rstrip(),
    "trailing spaces": LOOP_TEXT.replace("\n", "  \n"),
    "decomposed umlaut": LOOP_TEXT.replace("ü", "u\u0308"),
    "decimal speed": edited("1/2", "0.5"),
    "spaces after commas": edited("1,15", "1, 15"),
    "default rules": edited('RULES "flatland-4.3"', ""),
    "another controller": edited("CONTROL planner", "CONTROL greedy"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spelling_does_not_change_the_digest(text):
    Path("world.emud").write_bytes(text.encode())
    assert emurail.load("world.emud").digest() == emurail.load(LOOP).digest()


@pytest.mark.parametrize("change", [("SEED 7", "SEED 0"), ("FOR 6", "FOR 7"), ("1/2", "1/3"), ("LENGTH 2", "LENGTH 3")])
def test_meaning_does_change_it(change):
    assert load_text(edited(*change)).digest() != emurail.load(LOOP).digest()


MISTAKES = [
    (("DEADLINE 45", "DEADLNE 45"), "24:5", "unknown name DEADLNE", "Did you mean DEADLINE?"),
    (("SEED 7", "SEED 7  SEED 8"), "7:11", "SEED is given twice", "world.emud:7:3"),
    (("TARGET birch", "TARGET brich"), "23:39", "called brich", "Did you mean birch?"),
    (("planner\n  }", "planner\n"), "22:14", "this { is never closed", "Add a }"),
    (('"Ashby"', '"Ashby'), "19:24", "this string is never closed", ""),
    (('"Ashby"', "“Ashby”"), "19:24", "curly quotes", "straight quotes"),
    (("SPEED 1/2", "SPEED = 1/2"), "29:11", "no equals sign", ""),
    (("SPEED 1/2", "SPEED 2"), "29:11", "SPEED", ""),
    (("SPEED 1/2", "SPEED 1/0"), "29:11", "SPEED", ""),
    (("LIMIT 120", "LIMIT"), "8:3", "LIMIT has no value", ""),
    (("─────╴", "──────"), "16:21", "leads nowhere to the east", "dead end"),
    (("┌───┐", "┌─x─┐"), "15:13", "x", ""),
    (("PLATFORM 1,1 ", "PLATFORM 0,0 "), "19:42", "0,0", ""),
    (("HEADING east", "HEADING north"), "23:26", "no train can head north", "east or west"),
    (("STATION birch", "STATION ashby"), "20:3", "the label ashby is used twice", ""),
    (("CONTROL planner", "CONTROL planer"), "25:13", "no controller is registered as planer", "Did you mean planner?"),
    (("FORMAT 1", "FORMAT 99"), "4:10", "FORMAT 99", "Upgrade"),
    (("flatland-4.3", "flatland-9"), "6:9", "flatland-9", ""),
    (("LAWS rail", ""), "14:3", "belongs to the rail laws", "Add LAWS rail"),
    (("DO breakdown", "DO brakedown"), "32:23", "no action called brakedown", "Did you mean breakdown?"),
    (("LOCATION hall", "LOCATION trunk"), "39:52", "inside itself", ""),
    (('"Ashby"', '"\\u001b[2J"'), "19:24", "control character U+001B", ""),
]


@pytest.mark.parametrize(("change", "place", "cause", "hint"), MISTAKES, ids=[each[2] for each in MISTAKES])
def test_a_mistake_is_reported_with_its_place_and_cause(change, place, cause, hint):
    with pytest.raises(emurail.WorldError) as caught:
        load_text(edited(*change))
    problem = next(each for each in caught.value.problems if cause in each.message)
    heading, line, caret, *_ = str(problem).split("\n")
    row, column = map(int, place.split(":"))
    assert heading.startswith(f"world.emud:{place}: ")
    assert line.strip() == edited(*change).split("\n")[row - 1].strip()
    assert caret.index("^") == 4 + column - 1
    assert hint in problem.hint


def test_every_problem_is_listed_at_once():
    with pytest.raises(emurail.WorldError) as caught:
        load_text(edited("SEED", "SEAD", "TARGET birch", "TARGET brich", "LOCATION trunk", "LOCATION trunc"))
    assert [problem.spot.line for problem in caught.value.problems] == [7, 23, 40]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_another_encoding_is_named_as_the_cause(encoding):
    Path("world.emud").write_bytes(LOOP_TEXT.encode(encoding, "replace"))
    with pytest.raises(emurail.WorldError, match="not in UTF-8"):
        emurail.load("world.emud")


def test_deep_nesting_is_refused_without_recursion():
    with pytest.raises(emurail.WorldError):
        load_text("WORLD { }" + "ZONE a { " * 20_000 + "}" * 20_000)


def test_an_unreachable_target_is_an_error_unless_it_is_allowed():
    text = track("---", "...", "---", more="TRAIN t { START 0,1  TARGET 2,1 }")
    with pytest.raises(emurail.WorldError, match="t cannot reach its target 2,1"):
        load_text(text)
    assert finish(load_text(text, settings={"allow": "unreachable-targets", "limit": 9}))["arrived"] == 0


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (("DEADLINE 45", "DEADLINE 9"), "down cannot reach its target birch by tick 9"),
        (("DEADLINE 45", "PERIOD 5"), "down cannot repeat every 5 ticks"),
        (("TARGET birch", "STOP birch  TARGET ashby"), "down starts on its target"),
        (("LIMIT 120", "LIMIT 20"), "the LIMIT is 20"),
    ],
)
def test_a_timetable_that_no_train_could_keep_gets_a_warning(change, warning):
    assert warning in load_text(edited(*change)).blueprint.warnings[0].message


@pytest.mark.parametrize("name", bundled_worlds())
def test_bundled_worlds_have_no_warnings_and_any_trains_arrive(name):
    simulation = emurail.load(name)
    metrics = finish(simulation)
    assert simulation.blueprint.warnings == []
    assert metrics.get("arrived") == metrics.get("trains")


def test_keyboard_characters_become_exact_tiles():
    rows = ["..|....", "--+-++.", "..|.||.", "..+-++-"]
    assert drawn(load_text(track(*rows))) == ["..╷....", "╶─┼─┬┐.", "..│.││.", "..└─┴┴╴"]


def test_a_cell_couple_sets_a_tile_and_names_the_cell():
    simulation = load_text(track("..|..", "--+--", more='CELL points { AT 1,2  TILE "┵" }'))
    assert drawn(simulation)[1] == "╶─┵─╴"
    assert {way.name: way.headings for way in simulation.part("points").exits} == {
        "north": ("east",),
        "east": ("east",),
        "west": ("south", "west"),
    }


def test_track_is_joined_across_zones_and_files():
    write("w/world.emud", "WORLD { LAWS rail }")
    write("w/a/zone.emud", 'ZONE a { MAP "----" }')
    write("w/a/exits.emud", "EXIT { FROM 0,3  TO b.0,0 }")
    write("w/a/trains.emud", "TRAIN t { START 0,1  HEADING east  TARGET b.end }")
    write("w/b/zone.emud", 'ZONE b { MAP """\n|\n|\n|\n"""  STATION end { PLATFORM 2,0 } }')
    simulation = emurail.load("w")
    assert (drawn(simulation, 1), drawn(simulation, 2)) == (["╶───"], ["│", "│", "╵"])
    assert finish(simulation)["arrived"] == 1
    assert simulation.tick == 2 + 5  # Two ticks to enter the map, and five moves.


def test_a_part_is_found_by_label_by_zone_and_by_identifier():
    simulation = emurail.load(LOOP)
    lamp = simulation.part("lamp")
    assert simulation.part("Valley.LAMP") is simulation.part(lamp.id) is lamp
    assert simulation.part("valley.1,3").position == (1, 3)


def test_settings_replace_values_as_an_edit_would():
    changed = emurail.load(LOOP, settings={"limit": 99, "up.speed": 1 / 3})
    assert changed.digest() == load_text(edited("120", "99", "1/2", "1/3")).digest()


def test_a_save_never_replaces_an_authors_files_or_edits():
    simulation = emurail.load(write("mine/world.emud", LOOP_TEXT).parent)
    with pytest.raises(emurail.EmurailError, match="not a save"):
        simulation.save("mine")
    simulation.save("save")
    simulation.save("save")
    write("save/notes.txt", "mine")
    with pytest.raises(emurail.EmurailError, match="edited or added"):
        simulation.save("save")
    assert Path("mine/world.emud").read_text(encoding="utf-8") == LOOP_TEXT
    assert Path("save/notes.txt").exists()
