import json
import subprocess
import sys

import pytest
from helpers import LOOP, command, edited, write


@pytest.mark.slow
def test_a_new_world_can_be_checked_shown_and_run():
    assert command("new", "my world").returncode == 0
    assert "No problems." in command("check", "my world").stdout
    assert "┌───────┐" in command("show", "my world").stdout
    assert "+-------+" in command("show", "my world", "--ascii").stdout
    assert "every train has arrived" in command("run", "my world").stdout
    assert command("new", "my world").returncode == 1


def test_list_names_worlds_and_controllers():
    names = {line.split()[0] for line in command("list").stdout.splitlines()}
    assert {"first", "junction", "random", "greedy", "planner"} <= names


def test_json_is_all_that_is_printed_and_summarises_the_trials():
    write("noisy.py", "import emurail\nclass Noisy(emurail.Controller):\n  def process(self, p): print('hello')\n")
    done = command("run", LOOP, "--trials", 3, "--seed", 0, "--json", "--trace", "--controller", "up=noisy.py:Noisy")
    result = json.loads(done.stdout)
    assert [trial["seed"] for trial in result["trials"]] == [0, 1, 2]
    assert result["summary"]["arrived"] == {"mean": 1, "std": 0, "min": 1, "max": 1}
    assert "the run ends: the limit of 120 ticks was reached" in done.stderr


@pytest.mark.slow
def test_a_run_in_two_halves_ends_as_the_whole_one():
    command("run", "junction", "--ticks", 77, "--save", "half")
    halves, whole = (json.loads(command("run", world, "--json").stdout) for world in ("half", "junction"))
    assert halves == whole
    assert command("new", "copy", "--like", "half").returncode == command("run", "copy").returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["run", "juncton"], 1, "Did you mean junction?"),
        (["check", "bad.emud"], 1, "bad.emud:7:3: unknown name SEAD"),
        (["run", "first", "--controller", "gredy"], 1, "Did you mean greedy?"),
        (["run", "first", "--set", "limt=5"], 1, "Did you mean LIMIT?"),
        (["run", "first", "--set", "limit"], 2, "KEY=VALUE"),
        (["run", "first", "--trials", "0"], 2, "--trials"),
        (["check", "a" * 300], 1, "there is no such file"),
        (["serve", "--tick", "nan"], 2, "--tick"),
        (["train", "maze4"], 1, "emurail run maze4 --controller qlearning"),
        (["train", "bad.emud"], 1, "bad.emud is a world"),
    ],
)
def test_bad_input_exits_with_1_and_bad_usage_with_2(words, status, message):
    write("bad.emud", edited("SEED", "SEAD"))
    done = command(*words)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_folder_of_saves_is_answered_with_its_newest():
    for number in ("000009", "000010"):
        command("run", "woods1", "--ticks", 1, "--save", f"state/{number}")
    assert "Name one of them, such as state/000010" in command("check", "state").stderr


@pytest.mark.slow
@pytest.mark.parametrize("words", [["--help"], ["check", "junction"], ["show", "junction"]])
def test_quick_commands_do_not_load_numba(words):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "emurail", *words], capture_output=True, text=True)
    assert done.returncode == 0
    assert "typer" in done.stderr
    assert "numba" not in done.stderr
