"""emurail against flatland-rl itself. `make test-flatland` runs these where it is installed."""

import importlib
import inspect
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from helpers import LOOP, command

import emurail
import emurail.flatland as ours
from emurail.laws.rail.laws import railway_of

pytest.importorskip("flatland")
pytestmark = pytest.mark.filterwarnings("ignore")

from flatland.env_generation.env_generator import env_generator
from flatland.envs.observations import GlobalObsForRailEnv, TreeObsForRailEnv
from flatland.envs.persistence import RailEnvPersister
from flatland.envs.predictions import ShortestPathPredictorForRailEnv
from flatland.envs.rail_env_action import RailEnvActions
from flatland.envs.rewards import ECML2026Rewards

READINGS = [
    *("state", "initial_configuration", "current_configuration", "old_configuration", "target_configuration"),
    *("targets", "arrival_time", "earliest_departure", "latest_arrival", "waypoints_latest_arrival"),
    *("speed_counter.speed", "speed_counter.max_speed", "speed_counter.distance"),
    *("malfunction_handler.malfunction_down_counter", "malfunction_handler.num_malfunctions"),
]


def theirs_generated(**options):
    return env_generator(**{"n_agents": 8, "n_cities": 3, "malfunction_interval": 40, "seed": 5} | options)[0]


def plain(value):
    if hasattr(value, "childs"):
        return [*map(float, value[:-1]), plain(value.childs)]
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if hasattr(value, "direction"):
        return plain((value.position, value.direction))
    return value.tolist() if isinstance(value, np.ndarray) else value


def read(thing, path):
    for name in path.split("."):
        thing = getattr(thing, name)
    return thing


def random_actions(env, draws):
    return dict(enumerate(draws.choice(5, env.get_num_agents(), p=[0.1, 0.15, 0.55, 0.15, 0.05]).tolist()))


def play_alike(theirs, mine, steps=10**6, seed=0):
    draws, broken = np.random.default_rng(seed), 0
    while steps and not theirs.dones["__all__"]:
        actions, steps = random_actions(theirs, draws), steps - 1
        expected, got = theirs.step(actions), mine.step(actions)
        assert plain(got[0]) == plain(expected[0])
        assert got[1] == pytest.approx(expected[1])
        assert got[2:] == expected[2:]
        for one, other in zip(theirs.agents, mine.agents, strict=True):
            assert {name: read(other, name) for name in READINGS} == {name: read(one, name) for name in READINGS}
        broken += any(expected[3]["malfunction"].values())
    return broken


@pytest.mark.parametrize(
    "options",
    [
        {"obs_builder_object": TreeObsForRailEnv(3, ShortestPathPredictorForRailEnv(10)), "p_level_free": 0.5},
        {"obs_builder_object": GlobalObsForRailEnv(), "line_length": 3, "rewards": ECML2026Rewards(), "n_agents": 3},
        {"acceleration_delta": Fraction(1, 4), "braking_delta": Fraction(-1, 3)},
    ],
)
def test_a_live_environment_is_taken_up_with_its_settings_and_breakdowns(options):
    theirs = theirs_generated(**options)
    assert play_alike(theirs, ours.RailEnv.load(theirs))


@pytest.mark.parametrize("way", ["live", "their file", "our file"])
def test_an_episode_under_way_carries_on_alike(way):
    theirs = theirs_generated()
    mine = ours.RailEnv.load(theirs)
    play_alike(theirs, mine, steps=70)
    if way == "live":
        mine = ours.RailEnv.load(theirs)
    else:
        RailEnvPersister.save(theirs, "now.pkl") if way == "their file" else ours.RailEnvPersister.save(mine, "now.pkl")
        theirs, mine = RailEnvPersister.load_new("now.pkl")[0], ours.RailEnvPersister.load_new("now.pkl")[0]
    assert play_alike(theirs, mine, seed=1)


def stands_at_a_stop(agent):
    stops = [(each.position, each.direction) for stop in agent.waypoints[1:-1] for each in stop]
    return agent.state == ours.TrainState.STOPPED.value and agent.current_configuration in stops


@pytest.mark.parametrize("steps", [0, 2, 5])
def test_a_live_environment_is_taken_up_with_the_stops_that_its_trains_have_made(steps):
    theirs = theirs_generated(line_length=4, n_agents=4, obs_builder_object=GlobalObsForRailEnv(), seed=6)
    policy = ours.ControllerPolicy("planner")
    while not any(map(stands_at_a_stop, theirs.agents)):
        theirs.step(policy.act(theirs))
    for _ in range(steps):
        theirs.step(policy.act(theirs))
    mine = ours.RailEnv.load(theirs)
    assert any(agent.has_reached_a_stop for agent in mine.scenario().agents)
    assert [each.old_configuration for each in mine.agents] == [each.old_configuration for each in theirs.agents]
    play_alike(theirs, mine)


def test_resets_and_their_seeds_give_the_same_breakdowns():
    RailEnvPersister.save(theirs_generated(), "level.pkl")
    theirs, mine = RailEnvPersister.load_new("level.pkl")[0], ours.RailEnvPersister.load_new("level.pkl")[0]
    for arguments, seed in (((), 7), ((False, False), None), ((False, False), 0)):
        assert mine.reset(*arguments, random_seed=seed) == theirs.reset(*arguments, random_seed=seed)
        assert play_alike(theirs, mine)


def test_the_rail_the_distances_and_the_paths_read_alike():
    theirs = theirs_generated()
    mine = ours.RailEnv.load(theirs)
    assert np.array_equal(mine.distance_map.get(), theirs.distance_map.get())
    for cell in map(tuple, np.argwhere(theirs.rail.grid).tolist()):
        assert mine.rail.is_dead_end(cell) == theirs.rail.is_dead_end(cell)
        assert mine.rail.get_valid_directions_on_grid(*cell) == theirs.rail.get_valid_directions_on_grid(*cell)
        for place in ((cell, heading) for heading in range(4)):
            assert mine.rail.get_transitions(place) == theirs.rail.get_transitions(place)
            successors = ([*env.rail.get_successor_configurations(place)] for env in (mine, theirs))
            assert next(successors) == next(successors)
            for action in RailEnvActions:
                moves = (env.rail.apply_action_independent(action, place) for env in (mine, theirs))
                assert next(moves) == next(moves)
                checks = [env.rail._check_action_on_agent(action, place) for env in (mine, theirs)]
                assert len({(*check[:3], check[3].value, check[4]) for check in checks}) == 1
    mine.record_steps = True
    while not theirs.dones["__all__"]:
        play_alike(theirs, mine, steps=11)
        for depth in (None, 5):
            assert plain(mine.distance_map.get_shortest_paths(depth)) == plain(
                theirs.distance_map.get_shortest_paths(depth)
            )
        for one, other in zip(theirs.agents, mine.agents, strict=True):
            assert other.speed_counter.is_cell_entry == one.speed_counter.is_cell_entry
            assert other.get_current_delay(3, mine.distance_map) == one.get_current_delay(3, theirs.distance_map)
    assert mine.cur_episode == theirs.cur_episode


def test_flatlands_own_tree_builder_can_read_our_environment():
    theirs = theirs_generated(obs_builder_object=TreeObsForRailEnv(2, ShortestPathPredictorForRailEnv(10)))
    builder = TreeObsForRailEnv(2, ShortestPathPredictorForRailEnv(10))
    play_alike(theirs, ours.RailEnv.load(theirs, obs_builder_object=builder), steps=80)


def test_flatland_has_every_module_that_we_stand_in_for():
    for folder, modules in ours.compat.module_paths.PATHS.items():
        for module in modules.split():
            importlib.import_module(f"flatland.{folder}.{module}")


class Given(emurail.TeamController):
    moves = None

    def process(self, percept):
        return self.moves


@pytest.mark.parametrize("world", ["first", LOOP, "generated"])
def test_an_exported_world_plays_alike_in_flatland(world):
    emurail.generate(trains=10, stops=2, bridges=0.5, seed=2).write("generated")
    settings = ["--set", "breakdowns.rate=0"]
    assert command("export", world, "--out", "world.pkl", "--lossy", *settings).returncode == 0
    theirs, draws, driver = RailEnvPersister.load_new("world.pkl")[0], np.random.default_rng(0), Given()
    mine = emurail.load(world, controller=driver, settings={"breakdowns.rate": 0})
    mine.world.scheduler.cancel(lambda action: action.verb == "breakdown")
    railway, totals = railway_of(mine.world), np.zeros(len(theirs.agents))
    while not mine.ended:
        actions = random_actions(theirs, draws)
        driver.moves = list(actions.values())
        mine.step()
        totals += [*map(float, theirs.step(actions)[1].values())]
        for agent, train in zip(theirs.agents, railway.fleet, strict=True):
            place = train.is_on_map and (railway.track.position(train["place"] // 4), train["place"] % 4)
            assert (agent.state, agent.current_configuration) == (train["state"], place or None)
    assert theirs.dones["__all__"]
    assert totals == pytest.approx(list(mine.scores().values()))


def test_an_export_draws_the_same_breakdowns_in_both():
    emurail.generate(breakdown_interval=50).write("world")
    assert "draws its own breakdowns" in command("export", "world", "--out", "world.pkl").stderr
    assert play_alike(RailEnvPersister.load_new("world.pkl")[0], ours.RailEnv.load("world.pkl"))


class Driver(emurail.Controller):
    def process(self, percept):
        return percept.best_way if percept.best_way not in (None, percept.set_to) else "forward"


@pytest.mark.parametrize("controller", ["planner", "greedy", Driver])
def test_a_policy_does_in_flatland_what_its_controller_does_in_emurail(controller):
    theirs, policy = theirs_generated(malfunction_interval=150, line_length=3), ours.ControllerPolicy(controller)
    mine, totals = emurail.load(ours.world_of(theirs, False), 0, controller=controller), np.zeros(8)
    while not theirs.dones["__all__"]:
        totals += [*map(float, theirs.step(policy.act(theirs))[1].values())]
        mine.step()
        assert [agent.state for agent in theirs.agents] == railway_of(mine.world).trains["state"].tolist()
    assert totals == pytest.approx(list(mine.scores().values()))


def test_a_policy_takes_up_an_episode_under_way_and_bears_being_overruled_and_reset():
    theirs, policy = theirs_generated(malfunction_interval=None), ours.ControllerPolicy()
    for _ in range(2):
        theirs._max_episode_steps = 2000
        while not theirs.agents[0].state.is_on_map_state():
            theirs.step({0: 2})
        while not theirs.dones["__all__"]:
            overruled = {1: 4} if theirs._elapsed_steps % 7 == 0 and theirs.agents[1].state.is_on_map_state() else {}
            theirs.step(policy.act(theirs) | overruled)
        assert all(agent.arrival_time for agent in theirs.agents)
        theirs.reset(False, False)


def test_the_helpers_for_directions_agree():
    from flatland.core.grid import grid4_utils, grid_utils

    for towards in ((0, 3), (5, 3), (2, 0), (2, 9), (0, 0)):
        assert ours.get_direction((2, 3), towards) == grid4_utils.get_direction((2, 3), towards)
    assert ours.coordinate_to_position(7, [(1, 2), (6, 0)]) == list(
        grid_utils.coordinate_to_position(7, [(1, 2), (6, 0)])
    )


def railway_in(env):
    timetables = [(each.waypoints_earliest_departure, each.waypoints_latest_arrival) for each in env.agents]
    lines = [(each.waypoints, each.speed_counter.max_speed) for each in env.agents]
    return plain([env.rail.grid, env._max_episode_steps, timetables, lines])


@pytest.mark.parametrize("seed", range(12))
def test_the_generators_give_flatlands_railways_reset_after_reset(seed):
    draws = random.Random(seed)
    options = {"x_dim": draws.randint(28, 45), "y_dim": draws.randint(28, 45), "n_cities": draws.randint(2, 7)}
    options |= {"max_rail_pairs_in_city": draws.randint(1, 3), "max_rails_between_cities": draws.randint(1, 4)}
    options |= {"grid_mode": seed % 4 == 0, "line_length": 2 + seed % 3 // 2, "p_level_free": seed % 2 / 2}
    options |= {"n_agents": draws.randint(1, 12), "seed": seed, "malfunction_interval": 40}
    theirs, mine = (
        make(**options, obs_builder_object=ours.DummyObservationBuilder())[0]
        for make in (env_generator, ours.env_generator)
    )
    for _ in range(2):
        assert railway_in(mine) == railway_in(theirs)
        play_alike(theirs, mine, steps=30)
        assert mine.reset() == theirs.reset()


def test_a_preset_is_flatlands_railway():
    emurail.generate("test2", seed=4).write("world")
    assert command("export", "world", "--out", "world.pkl").returncode == 0
    theirs = env_generator(20, 30, 30, 3, 2, seed=4)[0]
    assert railway_in(RailEnvPersister.load_new("world.pkl")[0]) == railway_in(theirs)


@pytest.mark.parametrize(
    "name", ["DefaultRewards", "BaseDefaultRewards", "BasicMultiObjectiveRewards", "PunctualityRewards"]
)
def test_a_subclass_of_each_kind_of_rewards_gives_flatlands(name):
    from flatland.envs import rewards

    options = {"n_agents": 6, "n_cities": 3, "line_length": 3, "malfunction_interval": 60, "seed": 5}
    theirs, mine = (
        make(
            **options,
            rewards=type("Own", (getattr(module, name),), {})(),
            obs_builder_object=ours.DummyObservationBuilder(),
        )[0]
        for make, module in ((env_generator, rewards), (ours.env_generator, ours))
    )
    draws = np.random.default_rng(0)
    while not theirs.dones["__all__"]:
        actions = random_actions(theirs, draws)
        expected, got = theirs.step(actions)[1], mine.step(actions)[1]
        for handle, reward in expected.items():
            assert got[handle] == pytest.approx(reward)


def test_the_k_shortest_paths_and_the_tiles_are_flatlands():
    from flatland.envs.grid.rail_env_grid import RailEnvTransitionsEnum
    from flatland.envs.rail_env_shortest_paths import get_k_shortest_paths

    theirs = theirs_generated()
    mine = ours.RailEnv.load(theirs)
    for agent in mine.agents[:3]:
        ends = agent.initial_position, agent.initial_direction, agent.target
        assert plain(ours.get_k_shortest_paths(mine, *ends, k=3)) == plain(get_k_shortest_paths(theirs, *ends, k=3))
    assert {each.name: each.value for each in ours.RailEnvTransitionsEnum} == {
        each.name: each.value for each in RailEnvTransitionsEnum
    }


def test_flatland_replays_our_trajectory_and_we_replay_its():
    from flatland.envs.rail_env_policy import RailEnvPolicy
    from flatland.evaluators.trajectory_evaluator import TrajectoryEvaluator
    from flatland.trajectories.policy_runner import PolicyRunner
    from flatland.trajectories.trajectories import Trajectory

    class Forward(RailEnvPolicy):
        def act(self, observation):
            return RailEnvActions.MOVE_FORWARD

    theirs = theirs_generated(n_agents=3, obs_builder_object=ours.DummyObservationBuilder())
    for folder, runner, env in ("mine", ours.PolicyRunner, ours.RailEnv.load(theirs)), ("theirs", PolicyRunner, theirs):
        Path(folder).mkdir()
        runner.create_from_policy(Forward(), Path(folder), env, snapshot_interval=0, ep_id="one")
    assert TrajectoryEvaluator(Trajectory.load_existing(Path("mine"), "one")).evaluate().dones["__all__"]
    assert ours.TrajectoryEvaluator(ours.Trajectory.load_existing(Path("theirs"), "one")).evaluate().dones["__all__"]


def test_every_class_and_function_of_those_modules_can_be_imported():
    missing = []
    for folder, modules in ours.compat.module_paths.PATHS.items():
        for path in (f"flatland.{folder}.{module}" for module in modules.split()):
            theirs, mine = importlib.import_module(path), importlib.import_module(f"emurail.{path}")
            defined = (name for name, each in inspect.getmembers(theirs, callable) if inspect.getmodule(each) is theirs)
            missing += [f"{path}.{name}" for name in defined if not name.startswith("_") and not hasattr(mine, name)]
    assert not missing
