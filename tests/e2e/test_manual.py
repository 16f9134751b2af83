"""The manual's examples work as they are printed, and its reference says what the code does."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT, load_text, step, write

import emurail
from emurail.language import world_fields
from emurail.language.dialect import dialect_of, registered_laws
from emurail.laws.written import schema as written
from emurail.laws.written.builtin_functions import FUNCTIONS
from emurail.laws.written.builtin_properties import PROPERTIES

PAGES = {page.stem: page.read_text("utf-8") for page in sorted((ROOT / "docs").glob("*.md"))}
NAME = r"[A-Z][A-Z-]+(?![\w.=])"
NOT_COUPLES = {
    "CODE",
    "EOR",
    "FORWARD",
    "WORLD",
    "FILE",
    "DIR",
    "PATH",
    "NOWHERE",
    "REVERSE",
    "UNREACHABLE",
    "METRIC",
    "THING",
    "SOMEONE",
    "BOX",
    "WORDS",
    "PASSWORD",
    "DEED",
    "WORD",
    "TOPIC",
    "COMMAND",
    "PLACE",
    "WAY",
    "STRENGTH",
    "TICKS",
}
TELNET_OPTIONS = {
    "BINARY",
    "CHARSET",
    "ECHO",
    "GMCP",
    "LINEMODE",
    "LOGOUT",
    "NAWS",
    "NEW-ENVIRON",
    "SGA",
    "TIMING-MARK",
    "TTYPE",
}


def examples(language):
    found = ((name, re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)) for name, text in PAGES.items())
    return [pytest.param(text, id=name) for name, texts in found for text in texts]


@pytest.mark.parametrize("text", examples("emud"))
def test_a_world_loads_without_warnings_and_runs(text):
    simulation = load_text(text)
    assert simulation.blueprint.warnings == []
    assert step(simulation, 25).tick == 25


@pytest.mark.parametrize("text", examples("python"))
def test_a_program_runs_its_world_to_the_end_or_checks_itself(text):
    if "__main__" in text:  # It starts processes, which import its file.
        done = subprocess.run([sys.executable, write("example.py", text)], capture_output=True, text=True)
        assert "assert " in text and done.returncode == 0, done.stderr
        return
    names = {"__name__": "example"}
    exec(text, names)
    assert "\nassert " in text or names["world"].ended


def blocks(fields, seen):
    for field in fields:
        if id(field) not in seen:
            seen.add(id(field))
            yield field
            yield from blocks(field.fields or (), seen)


def names_in(text):
    return {name for code in re.findall(r"`([^`\n]+)`", text) for name in re.findall(rf"(?<![\w-]){NAME}", code)}


def test_the_manual_names_every_couple_of_the_schema_and_no_other():
    schema = [field for name in registered_laws() for field in world_fields.file_form([dialect_of(name).additions])]
    known = {field.name for field in blocks(schema, set())}
    language = ("worlds", "laws", "expressions", "railways", "serving", "saves", "dispatching", "rescue", "lines")
    language += ("displib", "long-trains", "passengers")
    told = set().union(*(names_in(PAGES[name]) for name in language)) - TELNET_OPTIONS
    assert known - told == set()
    assert told - known - NOT_COUPLES == set()


LAW_BLOCKS = [field for field in blocks([*written.RULES, written.GRID], set()) if field.fields and field.name != "ELSE"]


@pytest.mark.parametrize("field", LAW_BLOCKS, ids=lambda field: field.name)
def test_a_block_of_the_laws_has_a_row_with_exactly_its_couples(field):
    (row,) = re.findall(rf"^\| `{field.name}(?: \w+)?` \|(.*)", PAGES["laws"], re.MULTILINE)
    has_effects = all(effect in field.fields for effect in written.EFFECTS[:1])
    own = {each.name for each in field.fields if not (has_effects and any(each is one for one in written.EFFECTS))}
    assert names_in(row) == own
    assert ("effects" in row.lower().split(".")[-1] or row.startswith(" effects")) >= has_effects


def test_the_manual_has_each_function_property_and_happening():
    page, rail = PAGES["expressions"], emurail.load("regional").world.laws
    functions, properties = page.partition("## Functions")[2].split("## Properties")
    listed = {usage for row in re.findall(r"^\| (`.*?) \|", functions, re.MULTILINE) for usage in row.split("`")[1::2]}
    assert listed == {function.usage for function in FUNCTIONS.values()}
    assert set(re.findall(r"`([a-z]+)`", properties)) - {"world"} == {
        each.name for each in (*PROPERTIES, *rail["rail"].properties)
    }
    for laws in rail.values():
        for happening, given in laws.happenings.items():
            (row,) = re.findall(rf"^\| [^|]*`{happening}`.*", PAGES["laws"], re.MULTILINE)
            assert all(f"`{name}`" in row for name in given)
