"""What each format wrote keeps opening. `tests/kept` has a folder for each, made by `keep_format.py`."""

import json
import shutil

import pytest
from helpers import ROOT, command, finish, step

import emurail
from emurail.control.persistence.journal import read_entries
from emurail.control.persistence.replay import Divergence, Replay
from emurail.laws.format1 import OldRule

KEPT = ROOT / "tests/kept"
WORLDS = sorted(path.parent for path in KEPT.glob("*/*/digest"))
LEARNT = sorted(KEPT.glob("*/*.safetensors"))
STATES = sorted(KEPT.glob("*/state"))


def name_of(path):
    return f"{path.parent.name}-{path.stem}"


def test_every_format_has_worlds_learning_and_a_state_folder():
    formats = set(KEPT.glob("format-*"))
    assert KEPT / "format-1" in formats
    for kept in (WORLDS, LEARNT, STATES):
        assert {path.parent for path in kept} == formats


@pytest.mark.parametrize("folder", WORLDS, ids=name_of)
class TestAKeptWorld:
    def test_its_save_opens_whole_and_goes_on(self, folder):
        simulation = emurail.load(folder / "save")
        assert simulation.digest() == (folder / "digest").read_text() and not simulation.blueprint.warnings
        tick = simulation.tick
        assert step(simulation, 3).tick == tick + 3

    def test_its_recording_replays_with_every_digest(self, folder):
        done = command("replay", folder / "recording.jsonl", "--json")
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["digest"] == (folder / "digest").read_text()


@pytest.mark.parametrize("file", LEARNT, ids=name_of)
def test_what_a_learner_learnt_still_finds_the_food(file):
    simulation = emurail.load("woods1", controller=file.stem, learnt=file, frozen=True)
    steps = []
    for seed in range(20):
        simulation.reset(seed)
        steps.append(finish(simulation)["steps"])
    assert sum(steps) / len(steps) < 4  # At random it takes some 27.


@pytest.mark.parametrize("state", STATES, ids=name_of)
def test_the_folder_of_a_killed_server_resumes_with_accounts_and_journal(state, serve):
    shutil.copytree(state, "state")
    server = serve("first", "--state", "state", "--paused")
    assert "Recovered up to tick 12 from the journal" in server.await_log(r"(?s).*telnet")[0]
    server.sign_in("Tess").say("results", r"Tess +7 ")


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (OldRule.INSTANT_TURNAROUND, "turnaround"),
        (OldRule.ONE_HALT_FOR_ALL_CALLS, "second-call"),
        (OldRule.CALL_AT_EVERY_HALT, "call-event"),
        (OldRule.ORDERS_SKIP_STOPS, "route-past-a-stop"),
        (OldRule.BRAKING_TOO_SOON, "slow-braking"),
        (OldRule.WAITING_TRAINS_HAULED_OFF, "hauling"),
        (OldRule.CASE_IN_NAMES, "names-in-rules"),
        (OldRule.LOOSE_NAMES, "names-in-rules"),
    ],
)
def test_a_kept_recording_depends_on_each_old_rule(rule, name, monkeypatch):
    monkeypatch.setattr(OldRule, "holds_in", lambda self, world: world.recorded_format == 1 and self is not rule)
    with pytest.raises(Divergence):
        list(Replay().follow(read_entries(KEPT / "format-1" / name / "recording.jsonl")))
