"""Recordings, and running them again."""

import json
from pathlib import Path

import pytest
from helpers import LOOP, command, step, write
from live_server import enrol

import emurail
from emurail.control.persistence.journal import Journal, read_entries
from emurail.control.persistence.replay import Replay
from emurail.errors import EmurailError

DICE = """
import random, emurail
class Dice(emurail.Controller):
    def process(self, percept):
        return random.SystemRandom().choice(percept.commands)
"""


def replayed(path):
    replay = Replay()
    replay.run_to(read_entries(Path(path)), None, None)
    assert replay.is_ended
    return replay


def rewrite(path, change):
    """With a sound chain, as a release with other rules might have written it."""
    entries = [{key: value for key, value in each.fields.items() if key != "chain"} for each in read_entries(path)]
    journal = Journal(path)
    for entry in entries:
        journal.add(change(entry) or entry)
    journal.flush()
    journal.close()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["junction", "crosslink", "wumpus", "santa-fe", "woods2", "office"])
def test_a_recording_of_several_trials_replays_to_the_same_digest(name):
    world = emurail.load(name, seed=3)
    with world.record("run.jsonl"):
        for seed in (4, 5):
            step(world, 40).reset(seed)
        step(world, 70)
    replay = replayed("run.jsonl")
    assert (replay.simulation.digest(), replay.trial, replay.simulation.bindings) == (world.digest(), 3, [])


def test_a_run_is_replayed_without_its_controller_or_its_files_and_saved_at_any_tick():
    write("dice.py", DICE)
    world = write("loop.emud", (LOOP / "world.emud").read_text(encoding="utf-8"))
    done = command("run", world, "--controller", "dice.py:Dice", "--ticks", 30, "--record", "run.jsonl", "--json")
    Path("dice.py").unlink(), world.unlink()
    Path("run.jsonl").write_bytes(Path("run.jsonl").read_bytes().replace(b"\n", b"\r\n"))
    outcome = json.loads(command("replay", "run.jsonl", "--json").stdout)
    assert (outcome["digest"], outcome["checked"]) == (json.loads(done.stdout)["trials"][0]["digest"], 32)
    assert command("replay", "run.jsonl", "--tick", 12, "--save", "kept").returncode == 0
    digests = {entry.fields["tick"]: entry.fields["digest"] for entry in read_entries(Path("run.jsonl"))}
    assert emurail.load("kept", controller="greedy").digest() == digests[12]
    assert "It ends at tick 30" in command("replay", "run.jsonl", "--tick", 31).stderr


@pytest.fixture
def recording():
    world = emurail.load(LOOP, controller="greedy")
    with world.record("run.jsonl"):
        step(world, 20)
    return Path("run.jsonl")


def test_the_first_tick_that_differs_is_named(recording):
    def halt(entry):
        if entry["tick"] == 7 and entry.get("do") == "tick":
            return entry | {"commands": [command | {"orders": [4, 4]} for command in entry["commands"]]}
        return None

    rewrite(recording, halt)
    done = command("replay", recording)
    assert done.returncode == 1 and "run.jsonl:10: tick 8 is the first that differs" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:9] + lines[10:], "run.jsonl:10: this line has been changed.*at tick 8"),
        (lambda lines: [*lines[:5], lines[5].replace(b"tick", b"tock"), *lines[6:]], "run.jsonl:6: .*at tick 4"),
        (lambda lines: [*lines[:5], b"\xff\0", *lines[6:]], "run.jsonl:6: "),
    ],
)
def test_a_changed_recording_is_refused_at_the_line(recording, change, message):
    recording.write_bytes(b"\n".join(change(recording.read_bytes().split(b"\n"))))
    with pytest.raises(EmurailError, match=message):
        replayed(recording)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entry: entry | {"recording": 4} if "recording" in entry else None, "format 4.*Upgrade"),
        (lambda entry: entry | {"do": "system"} if entry["tick"] == 3 else None, "run.jsonl:5: this entry cannot be"),
        (lambda entry: entry | {"commands": [{"verb": "x"}]} if entry["tick"] == 3 else None, "cannot be carried out"),
    ],
)
def test_a_recording_with_a_sound_chain_and_odd_entries_gets_a_message(recording, change, message):
    rewrite(recording, change)
    with pytest.raises(EmurailError, match=message):
        replayed(recording)


def test_other_files_are_neither_replayed_nor_recorded_over_and_a_short_one_is_reported(recording):
    notes = write("notes.txt", "mine")
    assert "this is no recording" in command("replay", notes).stderr
    assert "is no recording" in command("run", "wumpus", "--record", notes).stderr and notes.read_text() == "mine"
    recording.write_bytes(recording.read_bytes()[:-150])
    done = command("replay", recording)
    assert done.returncode == 1 and "cut short" in done.stderr


def test_a_served_game_is_recorded_through_trials_saves_restores_and_restarts(serve):
    enrol(Tess="operator")
    for _ in range(2):
        server = serve("wumpus", "--turns", "--state", "state", "--record", "game.jsonl")
        tess = server.sign_in("Tess")
        tess.say("shoot\nsave\nclimb\nforward\nrestore 1\nclimb", "is restored.*The trial is over")
        server.stop()
    assert replayed("game.jsonl").simulation.digest() == emurail.load(max(Path("state").glob("0*"))).digest()
    outcome = json.loads(command("replay", "state/journal/000000.jsonl", "--json").stdout)
    assert outcome["digest"] == replayed("game.jsonl").simulation.digest()
