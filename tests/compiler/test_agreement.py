"""Compiled worlds give the interpreter's results, step for step."""

import re
from collections import Counter

import numpy as np
import pytest
from generated_worlds import generated_world, world_text
from helpers import write
from twins import Twins, compare

import emurail
from emurail.envs import DiscreteSenses
from emurail.laws.written.builtin_functions import FUNCTIONS
from emurail.laws.written.builtin_properties import PROPERTIES
from emurail.laws.written.schema import EFFECTS

BUNDLED = ["frozenlake", "taxi", "wumpus", "woods1", "woods2", "maze4", "sokoban", "crossing", "santa-fe", "office"]


@pytest.mark.parametrize("world", BUNDLED)
def test_a_bundled_world_agrees_and_never_needs_the_interpreter(world):
    twins = Twins(world, settings={"limit": 60}).play(150)
    assert twins.episodes >= 4 and not twins.error and not twins.backend.handed_over


def test_generated_worlds_agree():
    outcomes = Counter(compare(generated_world(seed), seed, steps=20)[0] for seed in range(30))
    assert outcomes["agrees"] >= 20


def test_the_generated_worlds_use_every_effect_function_and_property():
    words = set(re.findall(r"\b[A-Z]+\b|\w+\(|\.\w+", "".join(map(world_text, range(60)))))
    wanted = {each.name for each in EFFECTS} | {f"{name}(" for name in FUNCTIONS} | {f".{it.name}" for it in PROPERTIES}
    assert wanted <= words


@pytest.mark.parametrize("seed", [0, 10**15 - 3, 2**64, 10**30 - 4])
def test_seeds_of_any_size_agree_as_the_episodes_go_on(seed):
    assert Twins("frozenlake", seed=seed).play(60).episodes > 6


@pytest.mark.parametrize(
    "options",
    [
        {"observation": "discrete"},
        {"observation": DiscreteSenses("destination", "row")},
        {"observation": ["passenger", "column"]},
        {"observation": lambda state: state.senses[:, :, :5] + state.tick[:, None, None]},
        {"observation": None},
        {"reward": lambda state: state.rewards * 2 + state.scores},
    ],
)
def test_every_kind_of_observation_and_reward_agrees(options):
    assert Twins("taxi", settings={"limit": 15}, **options).play(40).episodes == 4


def test_a_batch_that_reuses_its_arrays_gives_the_same_results():
    batches = [emurail.batch_env("frozenlake", 8, copy=each) for each in (False, True)]
    first = [batch.reset() for batch in batches]
    for actions in np.random.default_rng(0).integers(4, size=(30, 8, 1)):
        reused, new = (batch.step(actions) for batch in batches)
        assert repr(reused) == repr(new) and reused[0] is first[0] and new[0] is not first[1]


@pytest.mark.parametrize("size", [2, 4])
def test_a_batch_of_different_maps_agrees(size):
    worlds = [
        write(
            f"map{agents}.emud",
            f"""
            WORLD {{ LIMIT {4 + agents} }}
            GRID {{ ROWS 2  COLUMNS {1 + agents} }}
            TEMPLATE hopper {{ CONTROL random  SKILLS hop  PERCEIVES at }}
            {"".join(f"ELEMENT a{n} {{ LIKE hopper  LOCATION 0,0 }}" for n in range(agents))}
            SENSE at {{ VALUE here }}
            ACTION hop {{ MOVE {{ TO (pick(rooms())) }}  REWARD (here.column) }}
            METRIC only-{agents} {{ VALUE (a0.score) }}
            """,
        )
        for agents in (1, 3, 2)
    ]
    assert Twins(worlds, size).play(30).episodes >= 8


@pytest.mark.parametrize(("world", "observation"), [("wumpus", "default"), ("taxi", "discrete"), ("office", "default")])
def test_a_gymnasium_environment_agrees(world, observation):
    envs = [emurail.gym_env(world, observation, settings={"limit": 25}, scheduled=each) for each in (False, True)]
    assert [env.is_compiled for env in envs] == [True, False]
    results = [env.reset(seed=5) for env in envs]
    for action in np.random.default_rng(0).integers(envs[0].action_space.n, size=200):
        assert repr(results[0]) == repr(results[1]) and np.array_equal(*(env.action_masks() for env in envs))
        results[0][-1]["action_mask"][:] = 0  # What a caller does to a result changes no later one.
        results[0][-1]["senses"].clear()
        is_over = len(results[0]) == 5 and any(results[0][2:4])
        results = [env.reset() if is_over else env.step(action) for env in envs]
    assert envs[0].episode_seed == envs[1].episode_seed != 5


def test_threads_change_no_result():
    batches = [emurail.batch_env("wumpus", 1500, threads=threads) for threads in (1, 3)]
    assert np.array_equal(*(batch.reset() for batch in batches))
    for actions in np.random.default_rng(0).integers(7, size=(20, 1500, 1)):
        assert all(map(np.array_equal, *(batch.step(actions)[:4] for batch in batches)))
