"""Files as editors, keyboards and file managers leave them: the same result, or a message that names the cause."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import LOOP, LOOP_TEXT, command, edited, finish, load_text, step, write
from sample_settings import Study, read

import emurail
from emurail.configs import read_config

GRID = '''WORLD {{ LAWS written }}
ZONE z {{ GRID {{ LEGEND {{ KEY "#"  WALL yes }}  MAP """
{}
""" }} }}'''


def refused(message):
    return pytest.raises(emurail.EmurailError, match=re.escape(message))


SAME_WORLDS = {
    "no-break spaces": LOOP_TEXT.replace("  ", "\xa0\xa0"),
    "a zero-width space in a name": edited("DEADLINE 45", "DEAD\u200bLINE 45"),
    "a soft hyphen in a label": edited("TARGET birch", "TARGET bir\xadch"),
    "a direction mark in a map": edited("┌───┐", "┌─\u200e──┐"),
    "a second byte-order mark": "\ufeff" + edited("ZONE", "\ufeffZONE"),
    "line separators": LOOP_TEXT.replace("\n", "\u2028"),
    "ragged rows of track": re.sub(r"(?m)(?<=[┐┘])\.+$", "", LOOP_TEXT),
}


@pytest.mark.parametrize("text", SAME_WORLDS.values(), ids=SAME_WORLDS)
def test_what_cannot_be_seen_does_not_change_a_world(text):
    assert text != LOOP_TEXT
    assert load_text(text).digest() == emurail.load(LOOP).digest()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("SPEED 1/2", "SPEED 0,5"), "0.5"),
        (("LIMIT 120", "LIMIT 1.000"), "Write it without a point"),
        (("LIMIT 120", "LIMIT 1 000"), "Write a number without spaces"),
        (("LIMIT 120", "LIMIT \uff11\uff12\uff10"), "fullwidth digit one: write 1"),
        (("ashby {", "ashby \uff5b"), "full-width punctuation"),
        (('"Ashby"', '"Ashby”'), "straight and curly quotes are mixed"),
        (('"Ashby"', "「Ashby」"), "quotes that make no string"),
        (("TARGET birch", "TARGET bir\u0441h"), "cyrillic small letter es, among Latin letters"),
        (("flatland-4.3", "flatland\u20134.3"), "flatland-4.3"),
    ],
    ids=lambda each: each[1] if isinstance(each, tuple) else "",
)
def test_what_only_looks_right_in_a_world_is_named(change, message):
    with refused(message):
        load_text(edited(*change))


def test_a_dash_does_not_turn_a_number_into_a_text():
    with refused("would be the text \u22125, not -5"):
        load_text("WORLD { ATTRIBUTES { COST \u22125 } }  ZONE z { ROOM r { } }")


def test_ragged_rows_of_a_grid_are_named():
    with refused("this row"):
        load_text(GRID.format("####\n#..\n####"))


@pytest.mark.parametrize("name", ["Zürich", "東京", "दिल्ली", "กรุงเทพ", "Aydın"])
def test_labels_and_attributes_in_any_script_work_in_rules_and_survive_a_save(name):
    simulation = load_text(
        f"""WORLD {{ ATTRIBUTES {{ {name} 1 }} }}
        ACTION count {{ SET (world.{name} = world.{name} + 1) }}
        ZONE z {{ ROOM {name}-1 {{ }}  ELEMENT e {{ LOCATION {name}-1 }}  SCHEDULE {{ AT 1  DO count  BY e }} }}"""
    )
    step(simulation, 2).save("save")
    resumed = emurail.load("save")
    assert resumed.digest() == simulation.digest()
    assert list(resumed.world.parts.void.attributes.values()) == [2]


class TestFolders:
    @pytest.fixture(autouse=True)
    def folder(self):
        write("Meine Welten/Zürich Süd/World.EMUD", LOOP_TEXT)

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "path", ["Meine Welten/Zürich Süd", "meine welten\\zürich süd", "Meine Welten/Zu\u0308rich Su\u0308d/"]
    )
    def test_a_world_is_found_as_windows_and_macos_would_find_it(self, path):
        done = command("check", path)
        assert done.returncode == 0, done.stderr

    def test_the_files_of_file_managers_are_passed_over(self):
        for name in ("._World.emud", "~$World.emud", "__MACOSX/World.emud"):
            write(f"Meine Welten/Zürich Süd/{name}", "\0")
        assert emurail.load("Meine Welten/Zürich Süd").digest() == emurail.load(LOOP).digest()

    def test_a_file_that_an_editor_renamed_is_not_passed_over_in_silence(self):
        write("Meine Welten/Zürich Süd/more.emud.txt", "ZONE more { }")
        with refused('its name ends in ".txt"'):
            emurail.load("Meine Welten/Zürich Süd")

    def test_a_copy_beside_its_original_gets_a_warning(self):
        for name in ("later.emud", "later - Copy.emud"):
            write(f"Meine Welten/Zürich Süd/{name}", "# Nothing yet.")
        assert "named like a copy of later.emud" in str(emurail.load("Meine Welten/Zürich Süd").blueprint.warnings[0])


def test_rich_text_is_named():
    with refused("Rich Text Format"):
        load_text(r"{\rtf1\ansi WORLD \{ \}}")


def test_a_save_that_went_through_windows_opens_and_counts_as_unedited():
    simulation = step(emurail.load(LOOP), 12)
    simulation.save("save")
    for path in Path("save").rglob("*.emud"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    write("save/Thumbs.db", "")
    shutil.move("save", "my save")
    resumed = emurail.load("my save")
    assert resumed.digest() == simulation.digest()
    assert finish(resumed) == finish(simulation)
    resumed.save("my save")


SETTINGS = "world: first\nframes: 20\nhidden:\n  - 1\n  - 2\nset:\n  limit: 5\n"
SAME_SETTINGS = {
    "tabs for indents": SETTINGS.replace("  ", "\t"),
    "tabs after colons": SETTINGS.replace(": ", ":\t"),
    "no-break spaces": SETTINGS.replace(" ", "\xa0"),
    "trailing spaces and tabs": SETTINGS.replace("\n", " \t\n"),
    "zero-width spaces": SETTINGS.replace("20", "20\u200b").replace("frames", "\u200bframes"),
}


@pytest.mark.parametrize("text", SAME_SETTINGS.values(), ids=SAME_SETTINGS)
def test_what_cannot_be_seen_does_not_change_settings(text):
    assert read(text) == Study("first", 20, hidden=(1, 2), set={"limit": 5})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("set:\n\ta: 1\n  b: 2", ":4: tabs and spaces are mixed"),
        ("learning-rate: 0,5", ":2: learning-rate: give a number, not 0,5. Write it as 0.5"),
        ("frames: 1.000", ":2: frames: give a whole number, not 1.000"),
        ("set: {a: [0,5, 0,25]}", ":2: the commas in [0,5, 0,25] are ambiguous"),
        ("set: {a: 0,5}", ":2: 5 stands alone after a comma"),
        ("set: {a:1}", "a:1 is read as a key without a value"),
        (
            "frames:20\nanneal: no",
            ":2:1: this is not YAML: could not find expected ':'. Write key: value, with a space",
        ),
        ("hidden:\n  \u2013 1", "does not start an item of a list"),
        ('out: "C:\\Users\\me"', "In double quotes, \\ starts an escape"),
        ("frames\uff1a20", "fullwidth colon: write :"),
    ],
    ids=lambda text: text[:20],
)
def test_what_only_looks_right_in_settings_is_named(text, message):
    with refused(message):
        read(f"world: first\n{text}")


def test_settings_find_a_world_by_a_path_from_windows():
    world = write("s/My Worlds/Loop/world.emud", LOOP_TEXT).parent.resolve()
    assert Path(read("world: my worlds\\loop").world).samefile(world)


def test_settings_in_another_encoding_are_named():
    Path("study.yaml").write_bytes("world: first\nnote: Zürich".encode("cp1252"))
    with refused("study.yaml:2: this is not plain text in UTF-8"):
        read_config(Study, "study.yaml", shelf="trainings")
