"""What learners and experiments are given is what it seems: distinct episodes, their own arrays, fresh results."""

import os
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from helpers import FAULTS, command, finish, line, train, write

import emurail
from emurail.learn import train as train_policy

WORLD_ID = "emurail.envs.single:emurail/World-v0"


@pytest.mark.parametrize("seed", [0, None])
def test_the_copies_in_a_vector_environment_play_different_episodes(seed):
    envs, seeds = gymnasium.make_vec(WORLD_ID, 8, world="woods1"), []
    envs.reset(seed=seed)
    for _ in range(20):
        seeds += envs.get_attr("episode_seed")
        envs.reset()
    assert len(set(seeds)) == 160


@pytest.mark.slow
def test_the_tutorial_for_stable_baselines_trains_on_different_episodes():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    seeds = []

    class Noting(gymnasium.Wrapper):
        def reset(self, **options):
            outcome = super().reset(**options)
            seeds.append(self.unwrapped.episode_seed)
            return outcome

    PPO("MlpPolicy", make_vec_env(lambda: Noting(emurail.gym_env("woods1")), 8), n_steps=64, seed=0).learn(2000)
    assert len(set(seeds)) == len(seeds) > 60


@pytest.mark.parametrize("make", [emurail.gym_env, emurail.parallel_env])
def test_a_seed_plays_that_world_seed_and_decides_the_episodes_after_it(make):
    def series(seed):
        env = make("woods1")
        return [(env.reset(seed=each), env.episode_seed)[1] for each in (seed, None, None)]

    assert series(7) == series(7) and series(7)[0] == 7
    assert len({*series(7), *series(8), *series(None), *series(None)}) == 12


@pytest.mark.parametrize("world", ["first", "woods1", "rescue"])
def test_the_results_of_a_batch_are_the_callers_to_keep(world):
    def episode(copy):
        batch, kept = emurail.batch_env(world, 2, copy=copy), []
        shape = (*batch.reset().shape[:2], *[2] * batch.is_continuous)
        for action in np.random.default_rng(0).integers(2 if batch.is_continuous else 5, size=(210, *shape)):
            *arrays, info = batch.step(action)
            results = [*arrays, batch.action_masks(), info["active"], info["ended"], info["final_score"][info["ended"]]]
            kept.append(results if copy else [array.copy() for array in results])
        return [array for results in kept for array in results]

    assert all(map(np.array_equal, episode(True), episode(False)))
    batch = emurail.batch_env("first", 2, copy=False)
    batch.reset()
    assert batch.step(np.zeros((2, 2), int))[1] is batch.step(np.zeros((2, 2), int))[1]


def test_a_reward_function_gives_nothing_to_trains_that_are_absent_or_have_arrived():
    trains = train("a", "0,1", "0,3"), train("b", "0,5", "0,10")
    maps = [write("one.emud", line(trains[1])), write("two.emud", line(*trains))]
    batch = emurail.batch_env(maps, 2, reward=lambda state: np.ones((2, 2)))
    batch.reset()
    assert sum(batch.step(np.full((2, 2), 2))[1] for _ in range(7)).tolist() == [[7, 0], [4, 7]]


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_learner_can_reverse_where_trains_can(scheduled):
    write("world.emud", line(train("a", "0,5", "0,2", "HEADING east"), world="REVERSING 3"))
    batch = emurail.batch_env("world.emud", 1, scheduled=scheduled)
    batch.reset()
    assert batch.action_names["a"][5:] == ("reverse",)
    opens = [(batch.step([[action]]), batch.action_masks()[0, 0, 5])[1] for action in (2, 2, 2, 4, 5)]
    assert opens == [False, False, False, True, False]
    while not (info := batch.step([[2]])[-1])["ended"][0]:
        pass
    assert info["final_tick"][0] == 11
    assert emurail.parallel_env("first").action_space("red").n == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "options"),
    [
        ("first", {"agents": ["red"]}),
        ("junction", {}),
        ("first", {"reward": lambda state: state.rewards + 1, "render_mode": "ansi"}),
        ("wumpus", {}),
        ("rescue", {"settings": {"actions": "discrete"}}),
        ("rescue", {"agents": ["rescuer-0"]}),
    ],
)
def test_an_environment_pickles_at_any_step(world, options):
    def outcome(env):
        observations, rewards, *_ = env.step(dict.fromkeys(env.agents, 2))
        return [each.tolist() for each in observations.values()], rewards

    env = pickle.loads(pickle.dumps(emurail.parallel_env(world, **options)))
    env.reset(seed=1)
    for _ in range(8):
        twin = pickle.loads(pickle.dumps(env))
        assert outcome(twin) == outcome(env)


def test_a_gymnasium_environment_pickles_after_a_reset():
    env = emurail.gym_env("first", agents=["red"])
    env.reset()
    assert np.array_equal(pickle.loads(pickle.dumps(env)).step(1)[0], env.step(1)[0])


def python(*words):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(["site", os.environ.get("PYTHONPATH", "")])}
    environment["PYTHONDONTWRITEBYTECODE"] = "1"
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.slow
def test_a_sweep_runs_its_jobs_again_when_a_registered_controller_is_edited():
    write("site/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    write("site/mine-1.dist-info/entry_points.txt", "[emurail.controllers]\nmine = mine:Mine\n")
    code = "import emurail, ways\nclass Mine(emurail.Controller):\n    def process(self, percept): return ways.WAY\n"
    write("site/mine.py", code)
    write("site/ways.py", "WAY = 'move north'")
    write("sweep.yaml", "worlds: [woods1]\ncontrollers: [mine]\nseeds: [1, 2]\n")

    def sweep():
        return python("-m", "emurail", "sweep", "sweep.yaml", "--workers", "1")

    sweep()
    assert "of which 2 finished before" in sweep()
    for file, text in (("site/ways.py", "WAY = 'move south'"), ("site/mine.py", code + "\n# Edited.")):
        write(file, text)
        assert "of which 0 finished before" in sweep()


@pytest.mark.slow
def test_a_training_is_not_resumed_on_a_world_that_has_changed():
    text = (FAULTS / "frozenlake.emud").read_text("utf-8")
    settings = {"world": str(write("lake.emud", text).resolve()), "frames": 200, "worlds": 4, "episodes": 4}
    train_policy(settings, out="out")
    write("lake.emud", f"# A comment.\n{text}")
    train_policy(settings, out="out")
    for old, new in (("REWARD 1", "REWARD 2"), ("H..G", "HH.G")):
        write("lake.emud", text.replace(old, new))
        with pytest.raises(emurail.EmurailError, match=r"has changed since.*--fresh"):
            train_policy(settings, out="out")
    assert "won" in train_policy(settings, out="out", fresh=True)


@pytest.mark.slow
def test_compiled_code_follows_a_constant_or_a_function_from_another_folder():
    program = """
        import emurail, tuning
        from tuning import LEVEL, twice

        @emurail.compiled
        def answer():
            return twice(LEVEL) + tuning.TABLE[1]

        print(answer())
    """
    write("mine/program.py", program)
    tuning = (
        "import emurail, numpy\nLEVEL, TABLE = {}, numpy.array([0, {}])\n@emurail.compiled\ndef twice(n): return {}"
    )
    answers = []
    for values in ((1, 10, "2 * n"), (2, 10, "2 * n"), (2, 20, "2 * n"), (2, 20, "3 * n")):
        write("site/tuning.py", tuning.format(*values))
        answers.append(int(python("mine/program.py")))
    assert answers == [12, 14, 24, 26]


@pytest.mark.slow
def test_qlearning_learns_a_slippery_lake_with_no_parameters():
    command("run", FAULTS / "frozenlake.emud", "--trials", 10_000, "--export-learning", "elf.safetensors")
    simulation, wins = emurail.load(FAULTS / "frozenlake.emud", learnt="elf.safetensors", frozen=True), 0
    for seed in range(10_000, 12_000):
        simulation.reset(seed)
        wins += finish(simulation)["won"]
    assert wins / 2000 >= 0.7
