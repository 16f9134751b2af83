"""Every Python name, command, flag, metric and typed command that the manual shows exists.

The names are read from README.md and docs/, so a name that they do not show is not promised. `test_manual.py` does the
same for couples, functions and properties.
"""

import importlib
import inspect
import pkgutil
import re

import pytest
import typer.main
from helpers import ROOT

import emurail
from emurail.cli.app import app
from emurail.server.commands.command_lookup import command_groups

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
ENTRY_POINT_GROUPS = {"emurail.controllers", "emurail.adapters"}

# The class that a table describes, by its page and its first heading.
MEMBER_TABLES = {
    ("docs/controllers.md", "Member"): "emurail.Simulation",
    ("docs/controllers.md", "Panel"): "emurail.rail.Panel",
    ("docs/environments.md", "Member"): "emurail.envs.Batch",
    ("docs/environments.md", "RailState"): "emurail.envs.RailState",
    ("docs/environments.md", "RescueState"): "emurail.envs.RescueState",
    ("docs/rescue.md", "Briefing"): "emurail.rescue.Briefing",
    ("docs/controllers.md", "Method"): "emurail.Controller",
}


def spans(text):
    """What stands between backticks, outside the code blocks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", BLOCK.sub("", text))]


def code_lines(text, *languages):
    blocks = (body for language, body in BLOCK.findall(text) if language in languages)
    return [line for body in blocks for line in body.splitlines()]


def rows(page, *headings):
    """The rows of a page's tables whose first heading is one of these, each as a list of cells."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", PAGES[page], re.MULTILINE):
        header, _, *body = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
        if header[0].strip(" `") in headings:
            found += body
    return found


def first_column(page, *headings):
    return [span for row in rows(page, *headings) for span in spans(row[0])]


def exists(dotted_name):
    try:
        pkgutil.resolve_name(dotted_name)
    except (ImportError, AttributeError):
        return False
    return True


def has_member(cls, name):
    """Whether a class defines, annotates or assigns an attribute."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("emurail")]
    annotated = any(name in inspect.get_annotations(base) for base in bases)
    return hasattr(cls, name) or annotated or any(re.search(rf"self\.{name}\b", inspect.getsource(b)) for b in bases)


def missing_parameters(function, call):
    """The keywords in a call such as `reset(seed=None)` that the function does not take."""
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return []
    return [name for name in re.findall(r"[(,] ?(\w+)=", call) if name not in parameters]


def dotted_names(text):
    code = "\n".join([*spans(text), *code_lines(text, "python", "py")])
    names = set(re.findall(r"(?<![\w/.])emurail(?:\.[A-Za-z_]\w*)+", code))
    for module, imported in re.findall(r"^ *from (emurail[\w.]*) import (\([^)]*\)|[\w, ]+)", code, re.MULTILINE):
        names |= {f"{module}.{name}" for name in re.findall(r"(?:^|[(,])\s*(\w+)", imported)}
    return names - ENTRY_POINT_GROUPS


@pytest.mark.parametrize("page", PAGES)
def test_the_python_names_of_a_page_exist(page):
    assert [name for name in sorted(dotted_names(PAGES[page])) if not exists(name)] == []
    for call in spans(PAGES[page]):
        if found := re.fullmatch(r"(emurail[\w.]+)(\([^()]*\))", call):
            assert missing_parameters(pkgutil.resolve_name(found[1]), found[2]) == [], call


@pytest.mark.parametrize(("page", "heading"), MEMBER_TABLES)
def test_the_members_in_a_table_exist(page, heading):
    cls, shown = pkgutil.resolve_name(MEMBER_TABLES[page, heading]), first_column(page, heading)
    assert shown
    for member in shown:
        name = re.match(r"(?:with )?(\w+)", member)[1]
        assert has_member(cls, name), member
        if inspect.isfunction(method := getattr(cls, name, None)):
            assert missing_parameters(method, member) == [], member


def test_the_arguments_of_environments_exist():
    shown = set(first_column("docs/environments.md", "Argument"))
    assert shown and shown <= set(inspect.signature(emurail.batch_env).parameters)


def test_the_names_for_writing_laws_exist():
    shown = first_column("docs/architecture.md", "Name")
    assert shown and [name for name in shown if not exists(f"emurail.laws.{name}")] == []


def test_the_names_that_cover_flatland_exist():
    flatland = importlib.import_module("emurail.flatland")
    env = flatland.env_generator(n_agents=1, seed=1, obs_builder_object=flatland.DummyObservationBuilder())[0]
    shown = [span for row in rows("docs/flatland.md", "Covered") for span in spans(row[1]) if span[0] != "_"]
    holders = (flatland, env, env.agents[0])
    assert shown and [name for name in shown if not any(hasattr(holder, name) for holder in holders)] == []


def flags_of(command):
    return {"-h", "--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}


def all_flags(command):
    return flags_of(command).union(*map(all_flags, getattr(command, "commands", {}).values()))


def unknown_words(line):
    """The command and the flags of a command line that emurail does not have."""
    command, words = typer.main.get_command(app), line.split()
    while words and hasattr(command, "commands") and re.fullmatch("[a-z]+", words[0]):
        if words[0] not in command.commands:
            return words[:1]
        command = command.commands[words.pop(0)]
    return [flag for flag in FLAG.findall(" ".join(words)) if flag not in flags_of(command)]


def test_an_unknown_command_or_flag_is_found():
    assert unknown_words("accounts list") == unknown_words("run first --json") == []
    assert unknown_words("accounts lst") == ["lst"] and unknown_words("check first --trials 2") == ["--trials"]


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_of_a_page_exist(page):
    text = PAGES[page]
    typed = [line[2:] for line in code_lines(text, "console") if line.startswith("$ ")]
    lines = [*spans(text), *code_lines(text, "sh"), *typed]
    commands = [found[1] for line in lines if (found := re.match(r"emurail (.*?)(?: #| \|| -- |$)", line))]
    assert {line: unknown for line in commands if (unknown := unknown_words(line))} == {}

    known = all_flags(typer.main.get_command(app))
    if page == "docs/performance.md":
        known |= {flag for path in ROOT.glob("benchmarks/*.py") for flag in FLAG.findall(path.read_text("utf-8"))}
    assert {flag for span in spans(text) if span.startswith("--") for flag in FLAG.findall(span)} - known == set()


def test_the_settings_of_a_server_are_its_flags():
    known = flags_of(typer.main.get_command(app).commands["serve"])
    shown = first_column("docs/operating.md", "Setting")
    assert [name for name in shown if not known & {f"--{name}", f"--no-{name}"}] == ["world"]


@pytest.mark.parametrize(("page", "world"), [("docs/railways.md", "first"), ("docs/rescue.md", "rescue")])
def test_a_page_lists_the_metrics_of_its_world(page, world):
    assert set(first_column(page, "Metric")) == set(emurail.load(world, controller="none").metrics())


def test_the_classic_worlds_have_their_metrics_and_commands():
    shown = [row for row in rows("docs/classics.md", "World") if len(row) == 6]
    assert shown
    for names, commands, _, metrics, *_ in shown:
        for name in spans(names):
            simulation = emurail.load(name, controller="none")
            assert set(spans(metrics)) == set(simulation.metrics())
            assert set(spans(commands)) <= set(simulation.world.commands)


@pytest.mark.parametrize(
    ("page", "name"),
    [
        *((f"docs/{page}.md", "junction") for page in ("serving", "dispatching", "operating", "building")),
        ("docs/rescue.md", "rescue"),
    ],
)
def test_the_typed_commands_of_a_page_exist(page, name):
    world = emurail.load(name, controller="none").world
    known = {*world.commands, *world.questions}
    known |= {
        word for chapter in command_groups(world) for aside in chapter.commands for word in (aside.verb, *aside.aliases)
    }
    shown = {usage.split()[0] for usage in first_column(page, "Command", "Order", "On telnet")}
    assert shown and shown - known == set()
