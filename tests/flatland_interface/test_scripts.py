"""What real scripts do with an environment: edit it, draw it, reward it, record it and score policies on it."""

import copy
import json
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from helpers import command

import emurail
from emurail import EmurailError
from emurail import flatland as fl
from emurail.flatland import TrainState

GO = dict.fromkeys(range(20), 2)
POLICY = """
from emurail.flatland.envs.rail_env_policy import RailEnvPolicy

class Forward(RailEnvPolicy):
    def act(self, observation):
        return 2

class Broken(RailEnvPolicy):
    def act(self, observation):
        return observation.childs
"""


def simple(trains=1, **options):
    rail, _, hints = fl.make_simple_rail()
    env = fl.RailEnv(10, 7, fl.rail_from_grid_transition_map(rail, hints), number_of_agents=trains, **options)
    env.reset(random_seed=1)
    env._max_episode_steps = 100
    return env


def generated(**options):
    return fl.env_generator(**{"seed": 3, "obs_builder_object": fl.FullEnvObservation()} | options)[0]


def test_a_train_can_be_put_anywhere_with_the_names_of_any_release():
    env = simple(obs_builder_object=fl.TreeObsForRailEnv(1))
    (agent,) = env.agents
    agent.direction, agent.position, agent.target = 1, (3, 1), (3, 8)
    agent.state, agent.speed_counter = TrainState.MOVING, fl.SpeedCounter(0.5)
    assert env.obs_builder.get(0).dist_min_to_target == 7 and env.agent_positions[3, 1] == 0
    places = [env.step(GO) and agent.current_configuration for _ in range(4)]
    assert places == [((3, 1), 1), ((3, 2), 1), ((3, 2), 1), ((3, 3), 1)]
    assert env.agents == [agent] and agent.speed_counter.max_speed == Fraction(1, 2)
    assert env.distance_map.get()[0, 3, 3, 1] == 5

    agent.current_configuration = ((0, 0), 1)
    with pytest.raises(EmurailError, match="train 0 is at"):
        env.step(GO)
    agent.current_configuration = ((3, 7), 1)
    env.step(GO), env.step(GO)
    assert env.dones["__all__"] and agent.state_machine.previous_state is TrainState.MOVING


def test_assigning_values_that_agents_have_already_changes_nothing():
    env, twin = (generated(n_agents=10, n_cities=3, line_length=3, malfunction_interval=60) for _ in range(2))
    policy = fl.ControllerPolicy("planner", parameters={"effort": 1})
    while not twin.dones["__all__"]:
        for agent in env.agents[env._elapsed_steps % 3 :: 3]:
            agent.position, agent.state, agent.latest_arrival = agent.position, agent.state, agent.latest_arrival
        actions = policy.act(twin)
        assert env.step(actions)[1:] == twin.step(actions)[1:]


def test_agents_can_be_added_removed_and_reset():
    env = simple()
    handle = env.add_agent(fl.EnvAgent(((3, 1), 1), targets={((3, 4), 1)}, speed_counter=fl.SpeedCounter(1)))
    for _ in range(6):
        _, _, dones, info = env.step({handle: 2})
    assert (dones[1], info["state"][1]) == (True, TrainState.DONE)
    del env.agents[0]
    env.reset_agents()
    env._elapsed_steps = 0
    assert env.step({})[3]["state"] == {0: TrainState.READY_TO_DEPART} and env.agents[0].initial_position == (3, 1)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        twin.agents[0].position = (3, 3)
        assert twin.step(GO)[2]["__all__"] and env.agents[0].position is None


@pytest.mark.parametrize("directly", [False, True])
def test_the_grid_can_be_edited_in_an_episode(directly):
    env = simple()
    (agent,) = env.agents
    agent.current_configuration, agent.target = ((3, 1), 1), (3, 8)
    assert env.rail.check_path_exists((3, 1), 1, (3, 8))
    if directly:
        env.rail.grid[3, 4] = fl.RailEnvTransitionsEnum.dead_end_from_west
    else:
        env.rail.set_transitions((3, 4), fl.RailEnvTransitionsEnum.dead_end_from_west)
    assert [env.step(GO) and agent.position[1] for _ in range(5)] == [2, 3, 4, 3, 2]
    assert not env.rail.check_path_exists((3, 1), 1, (3, 8)) and agent.get_shortest_path(env.distance_map) is None


class Bonus(fl.DefaultRewards):
    def step_reward(self, agent, agent_transition_data, distance_map, elapsed_steps):
        arrives = agent.state is TrainState.DONE and agent.state_machine.previous_state is not TrainState.DONE
        return super().step_reward(agent, agent_transition_data, distance_map, elapsed_steps) + 100 * arrives


def test_rewards_of_a_script_build_on_the_default_ones():
    totals = []
    for kind in (fl.DefaultRewards, Bonus, fl.BaseDefaultRewards):
        env, total = generated(n_agents=10, n_cities=3, line_length=3, rewards=kind(collision_factor=2)), 0
        while not env.dones["__all__"]:
            total += sum(sum(each.values()) if isinstance(each, dict) else each for each in env.step(GO)[1].values())
        totals.append(total)
    arrived = sum(agent.state is TrainState.DONE for agent in env.agents)
    assert arrived and totals == pytest.approx([totals[0], totals[0] + 100 * arrived, totals[0]])


def test_effects_and_malfunction_generators_of_a_script_break_trains():
    class AtThree(fl.EffectsGenerator):
        def on_episode_step_start(self, env):
            env.agents[0].malfunction_handler.malfunction_down_counter = 4 * (env._elapsed_steps == 3)

    env = simple(effects_generator=AtThree())
    assert [env.step(GO)[3]["malfunction"][0] for _ in range(7)] == [0, 0, 3, 2, 1, 0, 0]
    env = simple(malfunction_generator=lambda np_random: fl.Malfunction(2))
    assert [env.step(GO)[3]["malfunction"][0] for _ in range(4)] == [1, 0, 1, 0]


def test_the_renderer_follows_trains_and_maps():
    env = generated()
    tool = fl.RenderTool(env, gl="PILSVG", screen_width=500)
    first = tool.render_env(return_image=True)
    assert first.shape[2] == 4 and first.shape[1] <= 500
    for _ in range(60):
        env.step(GO)
    with pytest.warns(UserWarning, match="no display"):
        tool.render_env(show=True, step=0)
    moved = tool.get_image()
    env.dev_obs_dict[0] = [tuple(cell) for cell in np.argwhere(env.rail.grid)]
    assert (moved != first).any() and (tool.render_env(step=0, return_image=True) != moved).any()
    env.reset()
    tool.render_env()
    tool.gl.save_image("frame.png")
    tool.close_window()
    assert tool.get_image().shape == first.shape and Path("frame.png").read_bytes().startswith(b"\x89PNG")


def test_a_trajectory_is_recorded_forked_resumed_and_checked():
    env, scores = generated(malfunction_interval=40), fl.FlatlandEvaluatorCallbacks()
    whole = fl.PolicyRunner.create_from_policy(fl.ShortestPathPolicy(), Path("one"), env, 50, "a", scores)
    read = fl.Trajectory.load_existing(Path("one"), "a")
    assert read.rows == whole.rows and env._elapsed_steps == 0
    assert read.trains_arrived_lookup()["success_rate"] == scores.get_evaluation()["percentage_complete"] > 0
    assert fl.TrajectoryEvaluator(read).evaluate().dones["__all__"]

    fork = fl.PolicyRunner.resume(
        fl.ShortestPathPolicy(),
        read.fork(Path("one"), 40, "b"),
        snapshot_interval=0,
        obs_builder=fl.FullEnvObservation(),
    )
    assert [row["position"] for row in fork.own_rows("trains_positions")] == [
        row["position"] for row in fl.Trajectory.load_existing(Path("one"), "a").own_rows("trains_positions")
    ]
    for row in read.rows["actions"]:
        row["action"] = fl.RailEnvActions.STOP_MOVING
    with pytest.raises(EmurailError, match=r"after step \d+, the position of agent \d is None"):
        fl.TrajectoryEvaluator(read).evaluate()


def test_the_trajectory_command_takes_flatlands_options():
    Path("onward.py").write_text(POLICY)  # Other tests leave a module named `mine` imported.
    movie = (
        "--callbacks-pkg",
        "flatland.callbacks.generate_movie_callbacks",
        "--callbacks-cls",
        "GenerateMovieCallbacks",
    )
    done = command(
        "trajectory", "--data-dir", "out", "--policy-pkg", "onward", "--policy-cls", "Forward", "--end-step", 2, *movie
    )
    assert done.returncode == 0, done.stderr
    assert len([*Path("out/outputs").glob("*.png")]) == 3 and Path("out", fl.DISCRETE_ACTION_FNAME).exists()


def test_what_is_left_out_can_be_imported_and_says_what_to_use():
    from emurail.flatland.envs.observations import LocalObsForRailEnv
    from emurail.flatland.evaluators.client import FlatlandRemoteClient, TimeoutException
    from emurail.flatland.ml.pettingzoo.wrappers import PettingzooFlatland

    for kind, advice in (FlatlandRemoteClient, "emurail evaluate"), (PettingzooFlatland, "parallel_env"):
        with pytest.raises(EmurailError, match=advice):
            try:
                kind()
            except TimeoutException:
                pytest.fail("it caught another error")
    with pytest.raises(EmurailError, match="Window"):
        type("Mine", (LocalObsForRailEnv,), {})(3, 3, 1)


@pytest.fixture
def levels():
    for test, seed in [("Test_10", 1), ("Test_2", 2), ("Test_2", 3)]:
        Path("levels", test).mkdir(parents=True, exist_ok=True)
        fl.RailEnvPersister.save(
            generated(n_agents=2 + seed, seed=seed, malfunction_interval=50), f"levels/{test}/{seed}.pkl"
        )
    Path("levels/metadata.json").write_text("{}")
    return "levels/Test_2/2.pkl"


def test_commands_take_a_flatland_file_as_a_world(levels):
    for arguments in (["check"], ["show"], ["export", "--out", "again.pkl"], ["import", "--out", "imported"]):
        assert command(arguments[0], levels, *arguments[1:]).returncode == 0
    assert command("new", "mine", "--like", levels).returncode == 0

    def trials(world, *more):
        return json.loads(command("run", world, "--controller", "greedy", "--json", *more).stdout)["trials"]

    assert trials(levels) == trials("imported") == trials("mine")
    assert len({json.dumps(each["scores"]) for each in trials(levels, "--trials", 4)}) > 1
    assert "Name one, such as levels/Test_2/2.pkl" in command("run", "levels").stderr


def test_calls_that_take_several_worlds_take_a_folder(levels):
    batch = emurail.batch_env("levels", 3)
    batch.reset()
    assert batch.state.train_count.tolist() == [4, 5, 3]
    assert len(emurail.parallel_env(Path("levels")).reset(seed=2)[0]) == 3
    results = emurail.sweep({"worlds": ["levels"], "controllers": ["greedy"], "seeds": 1}, out="swept", workers=1)
    assert [row["metrics"]["trains"]["mean"] for row in results.summary] == [4, 5, 3]


def test_evaluate_gives_policies_and_controllers_the_same_episodes(levels):
    as_policy = emurail.evaluate(fl.ControllerPolicy("greedy"), "levels", tests=[0], seeds=2, planner=False)
    as_controller = emurail.evaluate("greedy", "levels", tests=[0], seeds=2)
    for name in ("group", "arrived", "reward", "deadlocked"):
        assert [row[name] for row in as_policy.episodes] == [row[name] for row in as_controller.episodes[:5]]
    summary = {(row["group"], row["player"]): row for row in as_controller.summary}
    assert [*dict.fromkeys(group for group, _ in summary)] == ["test0", "levels/Test_2", "levels/Test_10", "all"]
    greedy, planner, difference = (summary["all", name]["arrived"] for name in ("greedy", "planner", "difference"))
    assert greedy["low"] < greedy["mean"] == as_controller.mean() < planner["mean"]
    assert np.isclose(difference["mean"], greedy["mean"] - planner["mean"])


def test_the_evaluate_command_reports_and_explains_failures():
    Path("mine.py").write_text(POLICY)
    done = command("evaluate", "mine.py:Forward", "--tests", "0-1", "--seeds", 2, "--no-planner", "--csv", "all.csv")
    assert done.returncode == 0 and done.stdout.count("mine.py:Forward") == 3 and "±" in done.stdout
    assert len(Path("all.csv").read_text().splitlines()) == 5
    for arguments, cause in [
        (["mine.py:Broken", "--workers", 1], "--observation"),
        (["mine.py:Forwards"], "Forward"),
        (["gredy"], "greedy"),
        (["greedy", "--tests", "3-15"], "test0 to test14"),
        (["random", "wumpus", "--workers", 1], "only railways"),
    ]:
        failed = command("evaluate", *arguments)
        assert failed.returncode == 1 and cause in failed.stderr and "Traceback" not in failed.stderr


@pytest.mark.parametrize("controller", ["planner", "greedy", "mappo"])
def test_a_train_that_flatland_puts_across_the_track_never_leaves(controller):
    env = generated(n_agents=3, malfunction_interval=None)
    agent = env.agents[0]
    agent.initial_direction = (agent.initial_direction + 1) % 4
    fl.RailEnvPersister.save(env, "across.pkl")
    assert command("import", "across.pkl", "--out", "world").returncode == 0
    run = emurail.load("world", controller=controller, parameters={"effort": 1} if controller == "planner" else None)
    while not run.ended:
        run.step()

    while not env.dones["__all__"]:
        env.step(GO)
    assert agent.state is TrainState.READY_TO_DEPART and run.metrics()["arrived"] <= 2
    run.save("saved")
    assert emurail.load("saved").digest() == run.digest()
    batch = emurail.batch_env("world", 1)
    assert np.isfinite(batch.reset()).all()


def test_evaluate_has_both_players_go_on_from_a_file_that_is_under_way():
    env = generated(malfunction_interval=None)
    while env._elapsed_steps < env._max_episode_steps - 2:
        env.step({})
    fl.RailEnvPersister.save(env, "late.pkl")
    results = emurail.evaluate("flatland.envs.rail_env_policies.ShortestPathPolicy", "late.pkl")
    assert [row["arrived"] for row in results.episodes] == [0, 0]


def test_copies_and_recordings_leave_the_original_its_builder_and_rewards():
    env = generated(rewards=fl.PunctualityRewards())
    with pytest.warns(UserWarning, match="cannot hold rewards"):
        fl.PolicyRunner.create_from_policy(fl.ShortestPathPolicy(), "out", env, 0, end_step=80)
    assert env.step({})[0][0] is env and not any(env.rewards._entered.values())


class Answers(fl.RailEnvPolicy):
    def __init__(self, action=2, waits=True, name="x"):
        self.action = action if not waits and name == "1" else 0

    def act(self, observation):
        return self.action


def test_evaluate_types_a_policys_parameters_applies_the_scoring_and_refuses_what_is_no_action():
    def scored(action, **options):
        parameters = {"action": action, "waits": "false", "name": "1"}
        return emurail.evaluate(Answers, tests=0, seeds=2, parameters=parameters, planner=False, **options)

    assert scored("2").mean() > 0
    assert scored("2", settings={"scoring": "ecml-2026"}).mean("reward") < scored("2").mean("reward")
    for action in (None, 7, np.ones(5)):
        with pytest.raises(EmurailError, match="An action is an int from 0 to 4"):
            scored(action)


def test_evaluate_takes_generated_railways():
    results = emurail.evaluate(
        "greedy", [emurail.generate(trains=3), emurail.generate(trains=3, seed=1)], seeds=3, planner=False
    )
    rewards = [row["reward"] for row in results.episodes]
    assert len(set(rewards[:3])) > 1 and set(rewards[3:]) == {rewards[0]}


@pytest.mark.parametrize("rate", [1000, float("inf")])
def test_a_rate_of_breakdowns_can_be_as_high_as_old_scripts_give_it(rate):
    env = simple(malfunction_generator=fl.ParamMalfunctionGen(fl.MalfunctionParameters(rate, 2, 2)))
    assert [env.step(GO)[3]["malfunction"][0] for _ in range(4)] == [2, 1, 0, 2]
    assert emurail.load(fl.world_of(env)).tick == 4
