"""What is written survives a power cut, and damage to a save is pointed out."""

import errno
import os
import stat
from pathlib import Path

import pytest
from live_server import enrol

import emurail
from emurail.control.persistence.journal import Journal
from emurail.language.atomic_writes import write_file, write_world
from emurail.server.storage.state_folder import StateFolder


@pytest.fixture
def is_durable(monkeypatch):
    """Tells whether a power cut would keep a path: its data, and the name in each folder that leads to it."""
    fsync, names, sizes = os.fsync, {}, {}

    def recording_fsync(descriptor):
        fsync(descriptor)
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            names[status.st_ino] = {entry.name: entry.inode() for entry in os.scandir(descriptor)}
        else:
            sizes[status.st_ino] = status.st_size

    def check(path):
        steps = [Path(path), *Path(path).parents[:-1]]
        is_named = all(names.get(each.parent.stat().st_ino, {}).get(each.name) == each.stat().st_ino for each in steps)
        return is_named and (steps[0].is_dir() or sizes.get(steps[0].stat().st_ino) == steps[0].stat().st_size)

    monkeypatch.setattr(os, "fsync", recording_fsync)
    return check


def test_a_save_is_synced_with_all_its_folders_also_when_it_replaces_another(is_durable):
    simulation = emurail.load("wumpus")
    for _ in range(2):
        simulation.save("term/week/kept")
        assert Path("term/week/kept/start/000-void").is_dir()
        assert all(map(is_durable, Path("term").rglob("*")))


def test_a_file_a_new_world_a_journal_and_a_state_folder_are_synced(is_durable):
    write_world(Path(), {"world.emud": "", "zone/map.emud": ""})
    assert is_durable("world.emud") and is_durable("zone/map.emud")
    write_file(Path("out/marks/results.csv"), b"1")
    assert is_durable("out/marks/results.csv")
    with StateFolder(Path("saves/line")).claimed():
        assert is_durable("saves/line")
    journal = Journal(Path("saves/line/journal/000000.jsonl"))
    journal.commit({"tick": 0})
    journal.close()
    assert is_durable(journal.path)


def test_a_file_system_that_cannot_sync_folders_still_takes_saves(monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    emurail.load("wumpus").save("kept")
    assert emurail.load("kept").tick == 0


def test_a_new_state_folder_is_for_its_owner_alone():
    enrol("by-accounts", Ada="visitor")
    with StateFolder(Path("by-serve")).claimed():
        assert [Path(name).stat().st_mode & 0o077 for name in ("by-accounts", "by-serve")] == [0, 0]


def test_the_log_names_the_files_of_a_save_that_differ(hall):
    server = hall()
    server.visit("Ada").say("north", "The yard")
    server.stop()
    (flipped,) = (path for path in Path("state/000001").rglob("*.emud") if b"tiles" in path.read_bytes())
    flipped.write_bytes(flipped.read_bytes().replace(b"tiles", b"times"))
    Path("state/000001/extra.emud").write_text("ROOM attic { }")
    log = hall().await_log("(?s).*telnet")[0]
    named = [line.split()[0] for line in log.splitlines() if "differs" in line]
    assert "taken as edited" in log and named == [str(flipped), "state/000001/extra.emud"]
