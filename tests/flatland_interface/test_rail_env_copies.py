"""Loading, cloning, saving and converting a RailEnv keep all of it, or warn of what is lost."""

import copy
import pickle
import warnings
from fractions import Fraction
from pathlib import Path

import pytest
from helpers import command, finish, line, load_text, step, train, write

import emurail
from emurail import flatland
from emurail.flatland import RailEnv, RailEnvPersister
from emurail.laws.rail.laws import railway_of

pytestmark = pytest.mark.filterwarnings("error")

STOPS = "HEADING east  STOP { AT 0,3  DEADLINE 2  DEPART 9 }  STOP { AT 0,6  DEADLINE 5 }  DEADLINE 30"
WORLD = line(train("t", "0,1", "0,9", STOPS))
# The train halts at each stop, three and five ticks late, and leaves the first two ticks early.
ACTIONS = [2, 2, 2, 2, 4, 4, 2, 2, 2, 4, 4, 2, 2, 2]


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    folder = tmp_path_factory.mktemp("level")
    assert command("export", write(folder / "line.emud", WORLD), "--out", folder / "line.pkl").returncode == 0
    return folder / "line.pkl"


def play(env, actions):
    return sum(env.step({0: action})[1][0] for action in actions)


def clone(env):
    other = RailEnv(1, 1)
    other.clone_from(env)
    return other


@pytest.mark.slow
@pytest.mark.parametrize("duplicate", [RailEnv.load, clone, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_at_any_step_keeps_the_stops_and_their_times(level, duplicate):
    for steps in range(len(ACTIONS)):
        env = RailEnv.load(level)
        play(env, ACTIONS[:steps])
        twin = duplicate(env)
        assert twin.agents[0].old_configuration == env.agents[0].old_configuration
        assert play(twin, ACTIONS[steps:]) == play(env, ACTIONS[steps:]) == pytest.approx(-(2 + 4) / 5 - 2 / 2)
        assert twin.dones["__all__"]


def test_a_policy_that_takes_up_an_episode_knows_which_stops_have_been_made(level):
    env, policy, reward = RailEnv.load(level), flatland.ControllerPolicy("planner"), 0
    play(env, ACTIONS[:8])
    while not env.dones["__all__"]:
        reward += env.step(policy.act(env))[1][0]
    assert reward == pytest.approx(-(2 + 4) / 5 - 2 / 2)


def test_a_file_cannot_hold_the_stops_and_saving_and_loading_say_so(level):
    env = RailEnv.load(level)
    play(env, ACTIONS[:3])
    RailEnvPersister.save(env, "before.pkl")
    play(env, ACTIONS[3:8])
    with pytest.warns(UserWarning, match="cannot hold the stops that have been made by agents 0"):
        RailEnvPersister.save(env, "after.pkl")
    with pytest.warns(UserWarning, match="does not say which stops"):
        assert RailEnv.load("after.pkl").agents[0].old_configuration == ((0, 4), 1)


def test_export_refuses_a_train_that_has_come_to_a_stop():
    step(load_text(WORLD), 4).save("kept")
    assert "the stops that have been made by t" in command("export", "kept", "--out", "out.pkl").stderr


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"acceleration_delta": 0.5}, "acceleration_delta"),
        ({"braking_delta": -0.5}, "braking_delta"),
        ({"rewards": flatland.ECML2026Rewards()}, "rewards"),
        ({"remove_agents_at_target": False}, "remove_agents_at_target"),
    ],
)
def test_rules_that_a_file_or_a_clone_lacks_are_named(level, given, named):
    env = RailEnv.load(level, **given)
    with pytest.warns(UserWarning, match=f"cannot hold {named}\\."):
        RailEnvPersister.save(env, "out.pkl")
    with pytest.warns(UserWarning, match=f"keeps its own {named}\\."):
        clone(env)
    assert repr(getattr(RailEnv.load(env), named)) == repr(given[named])


def test_a_list_of_breakdowns_goes_into_clones_and_worlds_but_not_into_a_file(level):
    env = RailEnv.load(level, breakdowns=[(3, 0, 4)])
    twin = clone(env)
    assert [twin.step({0: 2})[3]["malfunction"][0] for _ in range(4)] == [0, 0, 3, 2]
    assert step(emurail.load(flatland.world_of(env)), 3).part("t0")["broken_until"] == 7
    with pytest.warns(UserWarning, match="cannot hold the list of breakdowns"):
        RailEnvPersister.save(env, "out.pkl")


def test_a_loaded_environment_has_its_own_rewards_and_the_recorded_steps(level):
    env = RailEnv.load(level, record_steps=True)
    play(env, ACTIONS[:5])
    twin = RailEnv.load(env)
    twin.rewards.collision_factor = 7
    assert play(twin, ACTIONS[5:]) == play(env, ACTIONS[5:])
    assert twin.cur_episode == env.cur_episode and env.rewards.collision_factor == 0


def test_the_world_of_an_environment_has_its_rules(level):
    rewards = flatland.DefaultRewards(collision_factor=0.1)
    env = RailEnv.load(level, acceleration_delta=0.25, braking_delta=-0.5, rewards=rewards)
    simulation = emurail.load(flatland.world_of(env))
    settings = railway_of(simulation.world).settings
    assert (settings.acceleration, settings.braking) == (Fraction(1, 4), Fraction(1, 2))
    assert (settings.factors["collision"], settings.factors["stop_late"]) == (Fraction(1, 10), Fraction(1, 5))
    assert finish(simulation)["arrived"] == 1
    env.step({})
    assert [emurail.load(flatland.world_of(env, from_start=each)).tick for each in (False, True)] == [1, 0]


def test_a_tree_with_a_predictor_warns_once_that_it_finds_no_conflicts(level):
    predictor = flatland.ShortestPathPredictorForRailEnv(10)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        env = RailEnv.load(level, obs_builder_object=flatland.TreeObsForRailEnv(2, predictor))
        env.reset()
        play(RailEnv.load(env), ACTIONS)
    assert [("mend_conflicts" in str(each.message), Path(each.filename)) for each in caught] == [(True, Path(__file__))]
    for arguments in ((), (predictor, True), (predictor, False)):
        flatland.TreeObsForRailEnv(2, *arguments)
    with pytest.warns(UserWarning, match="mend_conflicts"):
        flatland.env_generator(n_agents=1, seed=1)
