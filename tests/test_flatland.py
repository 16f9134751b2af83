"""Flatland's files and its RailEnv. `.ci/run` also replays episodes recorded from Flatland, where it finds them."""

import os
import pickle
from pathlib import Path

import msgpack
import pytest
from conftest import command, finish

import emurail
from emurail.flatland import RailEnv
from emurail.laws.rail.laws import railway_of

REAL_FILES = Path(__file__).parents[2] / "shared/flatland/files"
real = pytest.mark.skipif(not REAL_FILES.is_dir(), reason="Flatland's own files are not in the repository")

# A line with a dead end at each end, and a train, as the oldest releases saved them.
LINE = {"grid": [[0x0004, 0x0401, 0x0401, 0x0401, 0x0100]], "agents_static": [[[0, 1], 1, [0, 3], False]]}


@pytest.fixture(params=[msgpack.packb, pickle.dumps])
def line(request):
    Path("line.pkl").write_bytes(request.param(LINE))
    return "line.pkl"


def test_an_imported_world_can_be_read_and_run(line):
    assert command("import", line, "--out", "line").returncode == 0
    assert "╶───╴" in Path("line/railway/zone.emud").read_text(encoding="utf-8")
    simulation = emurail.load("line")
    assert simulation.world.limit == 8 * (5 + 1 + 20)
    assert finish(simulation)["arrived"] == 1


def test_rail_env_steps_through_a_breakdown_to_the_end(line):
    env = RailEnv.load(line, breakdowns=[(3, 0, 2)])
    seen = []
    while not env.dones["__all__"]:
        *_, info = env.step({0: 2})
        seen.append((env.agents[0].current_configuration, info["state"][0].name))
    assert seen == [
        (None, "READY_TO_DEPART"),
        (((0, 1), 1), "MOVING"),
        (((0, 1), 1), "MALFUNCTION"),
        (((0, 1), 1), "MALFUNCTION"),
        (((0, 2), 1), "MOVING"),
        (None, "DONE"),
    ]
    with pytest.raises(emurail.EmurailError, match="has ended"):
        env.step({})


def test_a_pickle_that_names_anything_else_is_refused_and_not_run():
    class Maker:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("bad.pkl").write_bytes(pickle.dumps({**LINE, "more": Maker()}))
    done = command("import", "bad.pkl", "--out", "out")
    assert (done.returncode, "mkdir" in done.stderr) == (1, True)
    assert [path.name for path in Path().iterdir()] == ["bad.pkl"]


@pytest.mark.parametrize("data", [b"", b"hello", pickle.dumps(LINE)[:40], pickle.dumps({"grid": 3})])
def test_a_damaged_file_is_refused_by_name(data):
    Path("bad.pkl").write_bytes(data)
    with pytest.raises(emurail.EmurailError, match=r"bad\.pkl: this is not a Flatland environment"):
        RailEnv.load("bad.pkl")


@real
@pytest.mark.parametrize(
    ("name", "size", "cells", "trains", "limit", "stops", "start", "distance"),
    [
        ("level_0_scenario_1.pkl", (120, 150), 2846, 2, 350, 6, (51, 72, 1), 121),
        ("olten.pkl", (60, 35), 518, 52, 1300, 23, (37, 7, 0), 55),
        ("Test_2_Level_0.pkl", (30, 30), 168, 20, 362, 0, (18, 19, 3), 17),
        ("test_env_loop.pkl", (5, 5), 12, 1, 100, 0, (1, 3, 0), None),
        ("Level_distance_map_shortest_path.mpk", (30, 15), 107, 50, 520, 0, (20, 5, 3), 26),
        ("complex_scene.pkl", (20, 50), 339, 8, 720, 0, (2, 1, 1), 87),
    ],
)
def test_real_files_import_with_their_figures(name, size, cells, trains, limit, stops, start, distance):
    assert command("import", REAL_FILES / name, "--out", "world").returncode == 0
    world = emurail.load("world").world
    railway = railway_of(world)
    track, first = railway.track, railway.fleet[0]
    assert (track.sizes[1], len(track.ids), len(railway.fleet), world.limit) == (size, cells, trains, limit)
    assert len(railway.legs) - trains == stops
    assert (*track.position(first["start"] // 4), first["start"] % 4) == start
    assert distance in (None, railway.distance(first["last_leg"], first["start"]))


@real
def test_the_planner_runs_olten():
    command("import", REAL_FILES / "olten.pkl", "--out", "olten")
    metrics = finish(emurail.load("olten"))
    assert metrics["arrived"] >= 48
    assert metrics["deadlocked"] == 0


@real
def test_fixed_breakdowns_are_scheduled_unless_the_rate_is_asked_for():
    file = REAL_FILES.parents[1] / "planning/instances/test01.pkl"
    command("import", file, "--out", "fixed")
    command("import", file, "--out", "drawn", "--random-breakdowns")
    fixed, drawn = (emurail.load(name).world for name in ("fixed", "drawn"))
    assert {queued.action.verb for queued in fixed.queue()} == {"breakdown"}
    assert (railway_of(fixed).settings.breakdowns.rate, drawn.queue()) == (0, [])
    assert railway_of(drawn).settings.breakdowns.rate > 0
