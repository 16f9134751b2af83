"""Nothing that anyone saw is lost."""

import re
import resource
import signal
from pathlib import Path

import pytest
from helpers import LOOP, command
from live_server import enrol
from server_crashes import crash_rounds

import emurail
from emurail.server.storage.state_folder import DAY, HOUR, Origin, SaveReason, StateFolder


def test_rounds_of_kill_9_lose_nothing():
    witness = crash_rounds("state", rounds=5, seed=2)
    assert witness.tick and witness.counts["recoveries from the journal"]


@pytest.mark.parametrize("world", ["junction", "woods1"])
def test_after_a_crash_the_world_and_its_controllers_go_on_as_if_there_had_been_none(serve, world):
    def run(state, *steps):
        enrol(state, Tess="operator")
        for ticks in steps:
            server = serve(world, "--state", state, "--paused")
            tess = server.sign_in("Tess")
            tess.say(f"{'watch' * (world == 'woods1')}\nstep {ticks}", r"is paused at tick \d+")
            server.stop(signal.SIGKILL)
        return server

    run("state", 90)
    server = serve(world, "--state", "state")
    save = server.await_log(r"Recovered up to tick \d+ from the journal, and saved that in (\S+)\.")[1]
    recovered, unbroken = (
        emurail.load(save),
        emurail.load(world, settings={"repeat": True} if world == "junction" else {}),
    )
    if world == "woods1":
        for _ in range(90):
            unbroken.step()
            if unbroken.ended:
                unbroken.reset(unbroken.world.seed + 1)
        assert recovered.files()["learning.safetensors"] == unbroken.files()["learning.safetensors"]
    else:
        for each in [unbroken] * 150 + [recovered] * 60:
            each.step()
        assert (
            recovered.files()["controllers.emud"].split(b"OF")[1:]
            == unbroken.files()["controllers.emud"].split(b"OF")[1:]
        )
        assert recovered.metrics() == unbroken.metrics()


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("damage", [cut, Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_damaged_newest_save_is_reported_and_made_good_from_the_one_before(hall, damage):
    enrol(Ada="visitor")
    server = hall()
    ada = server.sign_in("Ada")
    ada.say("take lamp\nnorth", "The yard")
    server.stop()
    tick = re.search(r"saved at tick (\d+)", ada.rest())[1]
    damage(Path("state/000001/000-void/elements.emud"))
    again = hall(tick=3600)
    again.await_log(f"000001 is damaged(?s:.*)Resuming from state/000000(?s:.*)open, at tick {tick}\\.")
    again.sign_in("Ada").say("look\ni", "The yard.*You carry a lamp")
    assert Path("state/000001/world.emud").exists()


def test_a_save_that_is_edited_by_hand_is_taken_as_it_stands(hall):
    server = hall()
    assert server.port and server.stop() == 0
    spaces = Path("state/000001/000-void/spaces.emud")
    spaces.write_text(spaces.read_text().replace("The hall", "The aula"))
    assert "The aula" in hall().visit("Ada").text


def test_a_slip_in_an_edit_is_reported_with_the_way_back_to_it(hall, serve):
    server = hall()
    assert server.port and server.stop() == 0
    spaces = Path("state/000001/000-void/spaces.emud")
    spaces.write_text(spaces.read_text().replace('NAME "The hall"', 'NAEM "The aula"'))
    server = hall()
    words = server.await_log(r"Once it is mended, run: emurail serve (.*)\n")[1].split()
    assert server.port and server.stop() == 0
    spaces.write_text(spaces.read_text().replace("NAEM", "NAME"))
    assert "The aula" in serve(*words).visit("Ada").text


@pytest.mark.parametrize("is_torn", [True, False])
def test_a_journal_is_followed_as_far_as_it_is_whole(hall, is_torn):
    enrol(Tess="operator")
    server = hall("--paused")
    server.sign_in("Tess").say("step 10", "paused at tick 10")
    server.stop(signal.SIGKILL)
    journal = Path("state/journal/000000.jsonl")
    data = journal.read_bytes()
    journal.write_bytes(data[:-9] if is_torn else data.replace(b'"tick":6,', b'"tick":7,'))
    again = hall()
    again.await_log(f"paused, at tick {9 if is_torn else 6}")
    assert ("changed or damaged" in again.log) != is_torn


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it needs prlimit to stand in for a full disk")
def test_on_a_full_disk_the_world_is_held_and_goes_on_when_there_is_room(serve):
    def room(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    enrol(Tess="operator")
    server = serve(LOOP, "--state", "state", "--paused")
    tess = server.sign_in("Tess")
    room(500)
    tess.say("save", "was not saved: .*File too large.*could not be saved")
    tess.say("resume", "The world is held: the server cannot write")
    seen = tess.say("status", r"Tick \d+\.")
    tess.say("save\nwait\nstatus", re.escape(seen[seen.index("Tick") :]))
    room(resource.RLIM_INFINITY)
    tess.expect("The world goes on.*You wait")
    room(500)
    tess.expect("The world is held")
    seen = tess.say("status", r"Tick \d+\.").split()[-1]
    server.stop(signal.SIGKILL)
    again = serve(LOOP, "--state", "state", "--paused")
    again.await_log(f"paused, at tick {re.escape(seen)}")
    again.stop()
    assert "digests match" in command("replay", "state/journal/000000.jsonl").stdout


def test_old_saves_are_thinned_by_the_rule(monkeypatch):
    state, now = StateFolder(Path("state")), 0
    monkeypatch.setattr("time.time", lambda: now)
    monkeypatch.setattr("os.fsync", lambda file: None)
    times = [*range(0, 400 * DAY, 3 * DAY // 2), *range(400 * DAY, 402 * DAY, HOUR // 2)]
    for number in range(len(times)):
        now = times[number]
        save = state.write(
            number,
            {"world.emud": b"WORLD { }"},
            Origin("w", ""),
            SaveReason.COMMAND if number == 5 else SaveReason.INTERVAL,
            number,
        )
        state.journal(number).parent.mkdir(exist_ok=True)
        state.journal(number).touch()
        if number == 7:
            (save / "world.emud").write_text("WORLD { SEED 2 }")
    state.thin(3, now)
    ages = [now - times[number] for number in state.saves()]
    assert {5, 7} <= state.saves().keys() == state.journals().keys()
    assert ages[-4:] == [3 * HOUR // 2, HOUR, HOUR // 2, 0]
    assert [sum(age < span for age in ages) for span in (DAY, 30 * DAY, 364 * DAY, 500 * DAY)] == [26, 46, 93, 95]


def test_a_fresh_start_after_a_crash_is_what_the_next_crash_comes_back_to(hall):
    enrol(Tess="operator")
    for flags, ticks in (([], 9), (["--fresh"], 4)):
        server = hall("--paused", *flags)
        server.sign_in("Tess").say(f"step {ticks}", f"paused at tick {ticks}")
        server.stop(signal.SIGKILL)
    hall().await_log("paused, at tick 4")


def test_flags_are_applied_again_only_when_they_change(hall):
    enrol(Bea="builder")
    server = hall("--set", "name=Aula")
    server.sign_in("Bea").say("change world NAME Forum", "Changed")
    for name, shown in (("Aula", "Forum"), ("Agora", "Agora")):
        server.stop(signal.SIGKILL)
        server = hall("--set", f"name={name}")
        server.await_log(f"{shown} is open")


@pytest.mark.parametrize(("commands", "newest"), [("step 6", 0), ("step\nsave\nstep 9\nrestore 1\nstep 5", 3)])
def test_damage_to_a_save_that_no_earlier_one_leads_to_is_made_good_from_its_journal(hall, commands, newest):
    enrol(Tess="operator")
    server = hall("--paused")
    server.sign_in("Tess").say(f"{commands}\ndig up Attic", "Dug up")
    server.stop(signal.SIGKILL)
    cut(Path(f"state/{newest:06}/world.emud"))
    again = hall()
    again.await_log("is damaged(?s:.*)paused, at tick 6")
    assert "Attic" in again.visit("Ada").text


def test_a_save_that_was_replaced_after_a_crash_is_not_mixed_with_its_journal(hall):
    enrol(Tess="operator")
    server = hall("--paused")
    server.sign_in("Tess").say("step 10\nsave\nstep 10", "paused at tick 20")
    server.stop(signal.SIGKILL)
    assert command("replay", "state/journal/000000.jsonl", "--tick", 15, "--save", "state/000001").returncode == 0
    hall().await_log("000001 is damaged(?s:.*)paused, at tick 20")


def test_an_edit_that_the_journal_cannot_take_is_refused(hall):
    enrol(Bea="builder")
    server = hall("--paused")
    bea = server.sign_in("Bea")
    size = Path("state/journal/000000.jsonl").stat().st_size
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size + 300, resource.RLIM_INFINITY))
    assert "Cellar" not in bea.say("dig down Cellar\nteleport yard\nlook", "cannot be written.*Exits.*Exits")
    server.stop(signal.SIGKILL)
    again = hall()
    assert "The yard" in again.sign_in("Bea").text and "damaged" not in again.log


def test_a_resume_does_without_the_authors_files_and_misses_a_journal(hall):
    server = hall()
    assert server.port and server.stop() == 0
    Path("hall.emud").unlink(), Path("state/journal/000001.jsonl").unlink()
    hall().await_log("files cannot be read(?s:.*)000001.jsonl is missing(?s:.*)Hall is open")
