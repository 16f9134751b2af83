"""Worlds for PettingZoo and Gymnasium."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import check_env
from helpers import LOOP, Script, write
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

import emurail
from emurail.envs import ActionError
from emurail.language.source_files import bundled_worlds

# One train has two cells to go, and the other six.
RACE = """
WORLD { LAWS rail  LIMIT 20 }
ZONE line {
  MAP \"""
    ╶───────╴
    ╶───────╴
  \"""
  TRAIN near { START 0,1  HEADING east  TARGET 0,3  DEADLINE 1 }
  TRAIN far { START 1,1  HEADING east  TARGET 1,7 }
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("keep_finished", [False, True])
@pytest.mark.parametrize("world", bundled_worlds())
def test_every_bundled_world_passes_pettingzoos_tests(world, keep_finished):
    # The test of seeds goes on until an agent finishes, which at random takes most of a day on the regional network.
    options = {"keep_finished": keep_finished, "settings": {"limit": "06:15"} if world == "regional" else None}
    parallel_api_test(emurail.parallel_env(world, **options), 200)
    parallel_seed_test(lambda: emurail.parallel_env(world, **options), 100)


@pytest.mark.slow
@pytest.mark.parametrize(
    "world", ["frozenlake", "maze4", "office", "santa-fe", "sokoban", "taxi", "woods1", "woods2", "wumpus"]
)
def test_worlds_with_one_agent_pass_gymnasiums_check(world):
    check_env(emurail.gym_env(world))


@pytest.mark.filterwarnings("ignore:We recommend agents")
@pytest.mark.parametrize("keep_finished", [False, True])
def test_agents_can_take_turns(keep_finished):
    api_test(parallel_to_aec(emurail.parallel_env(write("world.emud", RACE), keep_finished=keep_finished)), 30)


def test_gymnasium_makes_an_environment_by_its_name():
    env = gymnasium.make("emurail.envs.single:emurail/World-v0", world="wumpus", max_episode_steps=1)
    env.reset(seed=1)
    assert env.step(0)[3]


def test_a_vector_environment_takes_a_sense_that_is_whole_in_one_world_and_none_in_another():
    write(
        "world.emud", SENSES.replace("[4, 5] if actor.size-now > 1 else [3]", "none if actor.size-now > 1 else 3") % ""
    )
    envs = gymnasium.vector.SyncVectorEnv([lambda: emurail.gym_env("world.emud")] * 2)
    envs.reset(seed=0)
    assert envs.step([0, 1])[-1]["senses"]["path"].tolist() == [3, None]


def test_one_train_among_others_is_a_gymnasium_environment():
    with pytest.raises(emurail.EmurailError, match=r'has 2 agents.*agents=\["near"\]'):
        emurail.gym_env(write("world.emud", RACE))
    check_env(emurail.gym_env("world.emud", agents=["far"]))


@pytest.mark.slow
@pytest.mark.parametrize("world", bundled_worlds())
def test_observations_states_and_masks_fit_their_spaces(world):
    env = emurail.parallel_env(world, render_mode="ansi")
    observations, infos = env.reset(seed=1)
    for _ in range(120):
        assert env.state_space.contains(env.state())
        assert all(env.observation_space(agent).contains(seen) for agent, seen in observations.items())
        is_discrete = isinstance(env.action_space(env.possible_agents[0]), Discrete)
        assert all(info["action_mask"].any() if is_discrete else "action_mask" not in info for info in infos.values())
        if not env.agents:
            observations, infos = env.reset()
        actions = {agent: env.action_space(agent).sample(infos[agent].get("action_mask")) for agent in env.agents}
        observations, *_, infos = env.step(actions)
    assert env.render().startswith("06:" if world in ("branch", "regional") else "Tick ")


def race(**options):
    env = emurail.parallel_env(write("world.emud", RACE), **options)
    env.reset()
    steps = []
    while env.agents:
        steps.append(env.step(dict.fromkeys(env.agents, 2)))
    return steps


def test_a_finished_agent_is_reported_once_and_leaves():
    steps = race()
    assert [terminated.get("near") for _, _, terminated, _, _ in steps] == [False] * 3 + [True] + [None] * 4
    assert (steps[3][1]["near"], steps[-1][2], steps[-1][3]) == (-3, {"far": True}, {"far": False})


def test_a_finished_agent_can_stay_with_one_action_and_no_reward():
    steps = race(keep_finished=True)
    assert [rewards["near"] for _, rewards, *_ in steps] == [0, 0, 0, -3, 0, 0, 0, 0]
    assert steps[5][4]["near"]["action_mask"].tolist() == [1, 0, 0, 0, 0]
    assert [terminated["near"] for _, _, terminated, _, _ in steps] == [False] * 7 + [True]


@pytest.mark.parametrize("world", [LOOP, "wumpus"])
def test_the_limit_is_a_truncation(world):
    env = emurail.parallel_env(world, settings={"limit": 3})
    env.reset()
    for _ in range(3):
        _, _, terminated, truncated, _ = env.step({})
    assert (any(terminated.values()), all(truncated.values()), env.agents) == (False, True, [])


@pytest.mark.parametrize("action", [np.int8(2), np.int64(2), np.array(2)])
def test_numpy_integers_act_as_pythons_do(action):
    env = emurail.parallel_env(write("world.emud", RACE))
    env.reset()
    for _ in range(3):
        observations, *_ = env.step({"near": action, "far": action})
    assert np.array_equal(observations["far"], race()[2][0]["far"])


@pytest.mark.parametrize(
    "actions", [{"near": 5}, {"near": -1}, {"near": 2.0}, {"near": "2"}, {"near": True}, {"nea": 2}]
)
def test_any_other_action_or_an_unknown_agent_raises(actions):
    env = emurail.parallel_env(write("world.emud", RACE))
    env.reset()
    with pytest.raises(ActionError, match="near"):
        env.step(actions)
    assert env.state()[0] == 0


@pytest.mark.parametrize("seed", range(5))
def test_an_environment_plays_as_the_world_does_under_a_controller(seed):
    env, draws = emurail.gym_env("wumpus"), np.random.default_rng(seed)
    env.reset(seed=seed)
    commands, total, over = [], 0, False
    while not over:
        code = draws.integers(1, env.action_space.n - 1)
        commands.append(env.action_names[code])
        _, reward, terminated, truncated, info = env.step(code)
        total, over = total + reward, terminated or truncated
    world = emurail.load("wumpus", seed, controller=Script(*commands))
    while not world.ended:
        world.step()
    assert (world.tick, world.metrics()["score"]) == (len(commands), total)
    assert info["senses"]["gold"] == world.part("agent").attributes["gold"]


SENSES = """
WORLD { PLAYER me  LIMIT 9 }
ROOM hall { }
ELEMENT me { LOCATION hall  PERCEIVES mood, path  SKILLS grow  ATTRIBUTES { size-now 1 } }
SENSE mood { VALUE ("glad" if actor.size-now > 1 else "sad")  AMONG (["sad", "glad"]) }
SENSE path { VALUE ([4, 5] if actor.size-now > 1 else [3])  %s }
ACTION grow { SET (actor.size-now = 2) }
"""


def test_senses_become_numbers_in_the_form_that_they_declare():
    env = emurail.gym_env(write("world.emud", SENSES % "LENGTH 2"))
    assert env.feature_names == ("mood=sad", "mood=glad", "mood=?", "path[0]", "path[1]")
    assert env.reset()[0].tolist() == [1, 0, 0, 3, -1]
    assert env.step(env.action_names.index("grow"))[0].tolist() == [0, 1, 0, 4, 5]


def test_a_sense_that_outgrows_its_form_says_what_to_add():
    env = emurail.gym_env(write("world.emud", SENSES % ""))
    env.reset()
    with pytest.raises(emurail.EmurailError, match="Give the SENSE a LENGTH"):
        env.step(1)


@pytest.mark.parametrize("world", ["junction", "office", "santa-fe", "wumpus"])
def test_an_environment_can_be_pickled_for_another_process(world):
    env = emurail.parallel_env(world, render_mode="ansi")
    env.reset(seed=3)
    env.step(dict.fromkeys(env.agents, 2))
    twin = pickle.loads(pickle.dumps(env))
    for each in (env, twin):
        each.step(dict.fromkeys(each.agents, 1))
    assert (twin.render(), twin.state().tolist()) == (env.render(), env.state().tolist())
    for each in (env, twin):
        each.reset()
    assert (twin.render(), twin.state().tolist()) == (env.render(), env.state().tolist())


def test_one_train_has_a_few_plain_actions_and_senses():
    env = emurail.gym_env("junction", agents=["lark"])
    assert {"forward", "stop", "left", "right"} < set(env.action_names)
    assert not any("#" in name for name in (*env.action_names, *env.feature_names))
