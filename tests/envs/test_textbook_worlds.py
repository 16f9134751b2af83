"""The bundled textbook worlds against their known rules and optima, and the observations and settings that they use."""

import pickle
from collections import Counter

import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import check_env
from helpers import ROOT, finish, load_text, resumes_alike, step, write

import emurail
from emurail.envs import ActionError, DiscreteSenses

TAXI_STATE = DiscreteSenses("row", "column", "passenger", "destination")
RACE = """
WORLD {{ LIMIT 1  {} }}
GRID {{ MAP "..." }}
ACTION step-in {{ REQUIRE (count(square(0, 1).contents) == 0)  MOVE {{ TO (square(0, 1)) }}  REWARD 1 }}
BEHAVIOUR rush {{ RULE {{ DO step-in }} }}
ELEMENT a {{ LOCATION 0,0  CONTROL rush }}
ELEMENT b {{ LOCATION 0,2  CONTROL rush }}
"""


def random_steps(env, count):
    """Yield the state, the action, and the next state, the reward and whether that ended the episode."""
    draws, (state, _) = np.random.default_rng(0), env.reset(seed=0)
    for action in draws.integers(env.action_space.n, size=count).tolist():
        following, reward, terminated, truncated, _ = env.step(action)
        yield int(state), action, (int(following), reward, terminated)
        state = env.reset()[0] if terminated or truncated else following


@pytest.mark.slow
def test_every_step_of_taxi_is_one_of_gymnasiums():
    table, rewards = TaxiEnv().P, Counter()
    for state, action, outcome in random_steps(emurail.gym_env("taxi", TAXI_STATE), 8000):
        assert [each[1:] for each in table[state][action]] == [outcome]
        rewards[outcome[1]] += 1
    assert rewards.keys() == {-1, -10, 20}


@pytest.mark.slow
def test_frozenlake_slips_as_gymnasiums_does():
    table, first_steps = FrozenLakeEnv().P, Counter()
    for state, action, outcome in random_steps(emurail.gym_env("frozenlake", "discrete"), 6000):
        assert outcome in [each[1:] for each in table[state][action]]
        first_steps[outcome[0]] += (state, action) == (0, 1)
    assert all(abs(first_steps[square] / first_steps.total() - 1 / 3) < 0.07 for square in (0, 1, 4))


def shortest_solution(rows):
    """Solve a Sokoban map by breadth-first search, with rules of its own. Squares are complex numbers."""
    squares = {complex(x, y): key for y, row in enumerate(rows) for x, key in enumerate(row) if key != "#"}
    (keeper,), boxes, goals = ({at for at, key in squares.items() if key in keys} for keys in ("@", "$*", ".*"))
    states = [(keeper, frozenset(boxes))]
    moves = {states[0]: []}
    for keeper, boxes in states:  # The loop appends to this list.
        if boxes == goals:
            return moves[keeper, boxes]
        for name, way in {"north": -1j, "south": 1j, "east": 1, "west": -1}.items():
            after = keeper + way, frozenset(box + way * (box == keeper + way) for box in boxes)
            if {after[0], *after[1]} <= squares.keys() and len(after[1]) == len(boxes) and after not in moves:
                moves[after] = [*moves[keeper, boxes], name]
                states.append(after)
    return None


def test_sokoban_is_solved_by_its_shortest_solution():
    env, drawing = emurail.gym_env("sokoban"), (ROOT / "worlds/sokoban/world.emud").read_text("utf-8").split('"""')[1]
    env.reset(seed=0)
    steps = [env.step(env.action_names.index(f"move {way}")) for way in shortest_solution(drawing.splitlines())]
    assert [terminated for _, _, terminated, _, _ in steps] == [False] * 32 + [True]
    assert sum(reward for _, reward, *_ in steps) == 100 - 33


def test_in_the_crossing_both_can_be_home_in_four_ticks():
    env, scores = emurail.parallel_env("crossing"), Counter()
    env.reset(seed=0)
    for ways in zip(("north", "north", "east", "east"), ("west", "west", "north", "north"), strict=True):
        actions = {
            agent: env.action_names[agent].index(f"move {way}") for agent, way in zip(env.agents, ways, strict=True)
        }
        scores.update(env.step(actions)[1])
    assert scores == {"ann": 6, "bob": 6} and not env.agents


def test_under_simultaneous_moves_nobody_always_wins_a_race():
    def wins(setting):
        simulation, count = load_text(RACE.format(setting)), 0
        for seed in range(200):
            simulation.reset(seed)
            finish(simulation)
            count += simulation.scores()["a"]
        return count

    assert wins("") == 200 and 80 <= wins("SIMULTANEOUS yes") <= 120


def test_a_save_keeps_simultaneous_moves_and_the_lack_of_a_wait():
    assert resumes_alike(step(emurail.load("crossing", controller="random"), 2), 20)
    step(emurail.load("taxi"), 2).save("taxi")
    assert "wait" not in emurail.gym_env("./taxi").action_names


def test_without_a_wait_action_every_agent_has_to_act():
    env = emurail.parallel_env("crossing", settings={"wait-action": False})
    env.reset(seed=0)
    with pytest.raises(ActionError, match="bob needs an action"):
        env.step({"ann": 0})
    assert emurail.gym_env("taxi", settings={"wait-action": True}).action_names[0] == "wait"


def test_a_discrete_observation_passes_gymnasiums_check_and_survives_pickling():
    env = emurail.gym_env("taxi", TAXI_STATE)
    check_env(env)
    env.reset(seed=3)
    twin = pickle.loads(pickle.dumps(env))
    assert env.observation_space == Discrete(500)
    assert [twin.step(action)[0] for action in range(4)] == [env.step(action)[0] for action in range(4)]


def test_a_batch_gives_discrete_observations_and_restores_them():
    batch = emurail.batch_env("taxi", 3, "discrete")
    first, snapshot = batch.reset(), batch.snapshot()
    assert first.shape == (3, 1) and first.dtype == np.int64
    assert (batch.step(np.ones((3, 1), int))[0] != first).any() and (batch.restore(snapshot) == first).all()


def test_chosen_senses_come_in_the_order_given_and_without_any_other():
    whole, chosen = emurail.gym_env("taxi"), emurail.gym_env("taxi", ["row", "column"])
    assert chosen.feature_names[0] == "row=0" and len(chosen.feature_names) == 12
    everything = dict(zip(whole.feature_names, whole.reset(seed=1)[0], strict=True))
    assert chosen.reset(seed=1)[0].tolist() == [everything[name] for name in chosen.feature_names]


@pytest.mark.parametrize(
    ("world", "observation", "message"),
    [
        ("taxi", ["rows"], "no sense called rows. Did you mean row?"),
        ("taxi", DiscreteSenses("colum"), "Did you mean column?"),
        ("woods1", "discrete", "Give the SENSE an AMONG"),
    ],
)
def test_an_observation_that_cannot_be_made_says_why(world, observation, message):
    with pytest.raises(emurail.EmurailError, match=message):
        emurail.gym_env(world, observation)


def test_a_value_outside_among_is_an_error_and_not_a_wrong_number():
    text = (ROOT / "worlds/frozenlake/world.emud").read_text("utf-8").replace("range(0, 15)", "range(1, 15)")
    with pytest.raises(emurail.EmurailError, match="square is 0, which its AMONG does not list"):
        emurail.gym_env(write("lake.emud", text), "discrete")


def test_a_snapshot_keeps_the_discrete_observation_of_a_destroyed_agent(tmp_path):
    (tmp_path / "world.emud").write_text("""
        WORLD { }  ROOM hall { }
        ELEMENT ann { LOCATION hall  SKILLS vanish  PERCEIVES late  CONTROL random }
        ELEMENT bob { LOCATION hall  SKILLS vanish  PERCEIVES late  CONTROL random }
        SENSE late { VALUE (min(tick, 1))  AMONG ([0, 1]) }
        ACTION vanish { DESTROY actor }""")
    batch = emurail.batch_env(tmp_path / "world.emud", 1, observation="discrete")
    batch.reset()
    batch.step([[0, 0]])
    batch.step([[1, 0]])
    snapshot = batch.snapshot()
    batch.reset()
    assert batch.restore(snapshot).tolist() == [[1, 1]]
