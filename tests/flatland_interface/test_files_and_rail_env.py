"""Flatland's files and its RailEnv. `.ci/run` also replays episodes recorded from Flatland, where it finds them."""

import copy
import os
import pickle
from pathlib import Path

import msgpack
import numpy as np
import pytest
from helpers import LOOP, ROOT, command, finish

import emurail
from emurail import flatland
from emurail.flatland import RailEnv
from emurail.laws.rail.laws import railway_of

REAL_FILES = ROOT.parent / "shared/flatland/files"
real = pytest.mark.skipif(not REAL_FILES.is_dir(), reason="Flatland's own files are not in the repository")

# A line with a dead end at each end, and a train, as the oldest releases saved them.
LINE = {"grid": [[0x0004, 0x0401, 0x0401, 0x0401, 0x0100]], "agents_static": [[[0, 1], 1, [0, 3], False]]}


@pytest.fixture(params=[msgpack.packb, pickle.dumps])
def line(request):
    Path("line.pkl").write_bytes(request.param(LINE))
    return "line.pkl"


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@real
def test_the_planner_runs_olten():
    command("import", REAL_FILES / "olten.pkl", "--out", "olten")
    metrics = finish(emurail.load("olten"))
    assert metrics["arrived"] >= 48
    assert metrics["deadlocked"] == 0


@pytest.mark.slow
@real
def test_fixed_breakdowns_are_scheduled_unless_the_rate_is_asked_for():
    file = REAL_FILES.parents[1] / "planning/instances/test01.pkl"
    command("import", file, "--out", "fixed")
    command("import", file, "--out", "drawn", "--random-breakdowns")
    fixed, drawn = (emurail.load(name).world for name in ("fixed", "drawn"))
    assert {queued.action.verb for queued in fixed.queue()} == {"breakdown"}
    assert (railway_of(fixed).settings.breakdowns.rate, drawn.queue()) == (0, [])
    assert railway_of(drawn).settings.breakdowns.rate > 0


def sparse(**options):
    lines = flatland.sparse_line_generator({1.0: 0.5, 0.33: 0.5}, line_length=3)
    malfunctions = flatland.ParamMalfunctionGen(flatland.MalfunctionParameters(1 / 30, 2, 5))
    rails = flatland.sparse_rail_generator(max_num_cities=4)
    return RailEnv(35, 30, rails, lines, 6, **{"malfunction_generator": malfunctions} | options)


def episode(env):
    steps = []
    while not env.dones["__all__"]:
        observations, rewards, _, info = env.step(dict.fromkeys(env.get_agent_handles(), 2))
        steps.append((observations, rewards, info))
    return steps


def test_flatlands_import_paths_work_below_ours():
    import emurail.flatland.envs.observations as observations
    from emurail.flatland.core.grid.grid4_utils import get_new_position
    from emurail.flatland.envs.step_utils.states import TrainState

    assert (observations.Node, TrainState, get_new_position((1, 1), 0)) == (flatland.Node, flatland.TrainState, (0, 1))


def test_a_seed_decides_the_map_the_timetable_and_the_breakdowns():
    one, same, other = (
        sparse(random_seed=seed, obs_builder_object=flatland.TreeObsForRailEnv(2)) for seed in (0, 0, 1)
    )
    assert one.reset() == same.reset() != other.reset()
    assert episode(one) == episode(same)
    assert sum(agent.malfunction_handler.num_malfunctions for agent in one.agents)
    grid = one.rail.grid
    one.reset(regenerate_rail=False)
    assert np.array_equal(grid, one.rail.grid)
    one.reset()
    assert not np.array_equal(grid, one.rail.grid)


def test_the_default_observation_is_the_global_one():
    observations, _ = sparse().reset()
    assert [each.shape for each in observations[5]] == [(30, 35, 16), (30, 35, 5), (30, 35, 2)]


class Nearest(flatland.ObservationBuilder):
    """Written as for Flatland 3."""

    def reset(self):
        self.distances = self.env.distance_map.get()

    def get(self, handle=0):
        agent = self.env.agents[handle]
        position = agent.position or agent.initial_position
        exits = np.flatnonzero(self.env.rail.get_transitions(*position, agent.direction))
        best = min(
            exits, default=0, key=lambda side: self.distances[handle, *flatland.get_new_position(position, side), side]
        )
        return {3: 1, 1: 3}.get((best - agent.direction) % 4, 2)


def test_a_builder_of_ones_own_steers_a_train_home():
    env = RailEnv(40, 40, flatland.sparse_rail_generator(5), None, 1, Nearest(), random_seed=2)
    observations, _ = env.reset()
    while not env.dones["__all__"]:
        observations, rewards, *_ = env.step(observations)
    assert (env.agents[0].state, rewards) == (flatland.TrainState.DONE, {0: 0})


def test_a_copy_of_an_environment_goes_its_own_way():
    env = sparse(obs_builder_object=flatland.TreeObsForRailEnv(2))
    env.reset(random_seed=3)
    for _ in range(40):
        env.step({0: 2, 1: 2, 2: 2})
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), RailEnv.load(env)]
    future = episode(env)
    assert [episode(twin) for twin in twins] == [future] * 3


def test_conflicts_show_only_when_they_are_mended():
    facing = [[[0, 1], 1, [0, 7], False], [[0, 6], 3, [0, 0], False]]
    Path("two.pkl").write_bytes(pickle.dumps({"grid": [[4, *[0x0401] * 6, 0x0100]], "agents_static": facing}))
    for mended, distance in ((False, np.inf), (True, 2)):
        builder = flatland.TreeObsForRailEnv(1, flatland.ShortestPathPredictorForRailEnv(20), mend_conflicts=mended)
        env = RailEnv.load("two.pkl", obs_builder_object=builder)
        env.step({})
        assert env.step({0: 2, 1: 2})[0][0].childs["F"].dist_potential_conflict == distance


def test_what_a_script_sets_takes_effect(line):
    env = RailEnv.load(line)
    env._max_episode_steps, env.agents[0].earliest_departure = 6, 3
    env.rewards.target_not_reached_minimum_penalty = 9
    states = [env.step({0: 2})[3]["state"][0].name for _ in range(4)]
    env.agents[0].malfunction_handler.malfunction_down_counter = 5
    assert states == ["WAITING", "WAITING", "READY_TO_DEPART", "MOVING"]
    assert [(rewards[0], info["malfunction"][0]) for _, rewards, info in episode(env)] == [(0, 4), (-9, 3)]


@pytest.mark.slow
def test_an_export_imports_as_the_same_railway():
    emurail.generate(stops=2, bridges=0.5, breakdown_interval=100).write("one")
    command("export", "one", "--out", "one.pkl")
    command("import", "one.pkl", "--out", "other", "--random-breakdowns")
    one, other = (railway_of(emurail.load(name).world) for name in ("one", "other"))
    assert (one.track.fingerprint, one.services, one.settings) == (
        other.track.fingerprint,
        other.services,
        other.settings,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "words", "named"),
    [
        ("junction", ["--lossy"], "track that an EXIT joins: "),
        ("wumpus", [], "has no trains"),
        (LOOP, ["--set", "acceleration=1/2", "--set", "rewards.collision=3"], "ACCELERATION\n  REWARDS COLLISION"),
        (LOOP, [], "1 scheduled breakdown"),
    ],
)
def test_export_refuses_by_name_what_flatland_cannot_express(world, words, named):
    done = command("export", world, "--out", "out.pkl", *words)
    assert (done.returncode, Path("out.pkl").exists()) == (1, False)
    assert named in done.stderr


def test_a_seed_or_a_law_that_is_given_to_load_decides_the_breakdowns():
    emurail.generate(breakdown_interval=30).write("net")
    command("export", "net", "--out", "net.pkl")

    def downtimes(**settings):
        env = RailEnv.load("net.pkl", **settings)
        return [sum(env.step({})[3]["malfunction"].values()) for _ in range(30)]

    assert downtimes(random_seed=1) == downtimes(random_seed=1) != downtimes(random_seed=2)
    assert not any(downtimes(malfunction_generator=emurail.flatland.NoMalfunctionGen()))
    with pytest.raises(emurail.EmurailError, match="number_of_agents comes from what is loaded"):
        downtimes(number_of_agents=3)
    assert emurail.batch_env(emurail.flatland.world_of("net.pkl"), 2).reset().shape == (2, 12, 252)
