"""Trained policies as a controller."""

import statistics
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from emurail.controllers import mappo
from helpers import LOOP, ROOT, command, finish, resumes_alike, step, write

import emurail
from emurail.laws.rail.laws import railway_of
from emurail.learn import Policy, read_training
from emurail.learn.encoders.rescuers import RescuerEncoder
from emurail.learn.rollouts import play

FIRST_POLICY = ROOT / "tests/kept/first-rail-policy.safetensors"


def bundled(name):
    return Policy.read(Path(mappo.__file__).with_name(f"{name}.safetensors"))


def untrained(policy):
    return replace(policy, weights={name: 0 * array for name, array in policy.weights.items()}, greedy=False)


@pytest.mark.parametrize("name", ["rail", "rescue"])
def test_a_bundled_policy_carries_the_settings_of_the_bundled_training(name):
    assert read_training(write("made.yaml", bundled(name).settings)) == read_training(name)
    assert "seed: 0" in command("learnt", Path(mappo.__file__).with_name(f"{name}.safetensors"), "--top", 0).stdout


def test_a_policy_is_listed_under_no_element():
    assert command("learnt", Path(mappo.__file__).with_name("rescue.safetensors")).stdout.startswith("mappo: ")


def test_the_folder_of_a_training_stands_for_its_policy():
    Path("trained").mkdir()
    untrained(bundled("rescue")).write(Path("trained/policy.safetensors"))
    worlds = [
        emurail.load("rescue", controller="mappo", learnt=each)
        for each in ("trained", "trained/policy.safetensors", None)
    ]
    by_folder, by_file, usual = (step(world, 5).digest() for world in worlds)
    assert by_folder == by_file != usual


@pytest.mark.slow
def test_it_rescues_and_drives_without_pytorch():
    program = """if True:
        import sys, emurail
        sys.modules.update(torch=None, matplotlib=None, tensorboard=None, threadpoolctl=None)
        for name in ("rescue", "first"):
            world = emurail.load(name, controller="mappo")
            while not world.ended:
                world.step()
            print(world.metrics().get("rescued") or world.metrics()["arrived"])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ([*map(float, done.stdout.split())], done.stderr) == ([1, 2], "")


def test_the_bundled_policy_brings_far_more_trains_home_than_chance_under_the_same_masks():
    untrained(bundled("rail")).write(Path("chance.safetensors"))
    learnt, chance = (
        emurail.evaluate("mappo", tests=[2], seeds=3, first_seed=50, learnt=file, planner=False)
        for file in (None, "chance.safetensors")
    )
    assert learnt.mean() > 0.85 and chance.mean() < 0.6
    assert learnt.mean("deadlocked") == chance.mean("deadlocked") == 0


def test_the_bundled_policy_calls_at_the_stops_on_its_way():
    railways = [emurail.generate(trains=4, stops=1, speeds="1", seed=seed) for seed in range(3)]

    def stops_made(file):
        runs = [emurail.load(each, controller="mappo", learnt=file) for each in railways]
        assert all(finish(run)["arrived"] == 4 for run in runs)
        return sum(railway_of(run.world).calls["served"].sum() for run in runs)

    stops = sum(len(railway_of(each.build()).legs) - 4 for each in railways)
    assert stops_made(None) == stops > stops_made(FIRST_POLICY)


def test_a_policy_of_the_first_release_drives_as_it_did():
    railways = [
        emurail.generate(preset="test2", exact_platforms=True, single_track=0.5, seed=seed) for seed in range(3)
    ]
    runs = (finish(emurail.load(each, controller="mappo", learnt=FIRST_POLICY)) for each in railways)
    assert statistics.fmean(run["arrived"] for run in runs) > 15


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rail", "rescue"])
def test_a_policy_acts_as_a_controller_just_as_in_a_batch(name):
    world = emurail.generate(preset="test2", seed=4) if name == "rail" else name
    policy = replace(bundled(name), greedy=True)
    policy.write(Path("greedy.safetensors"))
    batch = emurail.batch_env(world, 1, observation=None if name == "rail" else "default")
    batched = play(policy, batch, 7, np.random.default_rng()).metrics
    single = finish(emurail.load(world, 7, controller="mappo", learnt="greedy.safetensors"))
    shared = batched.keys() & single.keys()
    assert len(shared) > 2 and {key: batched[key].item() for key in shared} == pytest.approx(
        {key: single[key] for key in shared}
    )


@pytest.mark.parametrize("world", ["rescue", "crosslink"])
def test_a_save_resumes_exactly(world):
    assert resumes_alike(step(emurail.load(world, controller="mappo"), 30), 40)


@pytest.mark.parametrize("tick", [60, 150])
def test_a_save_of_a_busy_railway_keeps_the_routes(tick):
    assert resumes_alike(step(emurail.load(emurail.generate("test3", seed=1), controller="mappo"), tick), 60)


def test_a_rescuer_sees_its_own_observation_alone():
    batch, encoder = emurail.batch_env("rescue", 2), RescuerEncoder(continuous=True)
    batch.reset(0)
    encoder.begin(batch)
    everyone = np.ones((2, 6), bool)
    before = encoder.look(batch, everyone).features[0, 0].copy()
    own = batch.observations[0, 0].copy()
    batch.reset(50)
    assert (encoder.look(batch, everyone).features[0, 0] != before).any()
    batch.observations[0, 0] = own
    assert (encoder.look(batch, everyone).features[0, 0] == before).all()


def test_it_takes_the_trains_and_leaves_the_crews():
    railway = emurail.load("junction", controller="mappo")
    assert (railway.part("gang").control, railway.part("curlew").control) == ("crew", "mappo")


def test_whatever_is_chosen_no_two_trains_meet_on_the_passing_loop():
    untrained(bundled("rail")).write(Path("chance.safetensors"))
    for seed in range(10):
        assert finish(emurail.load(LOOP, seed, controller="mappo", learnt="chance.safetensors"))["deadlocked"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["woods1"], "no policy is bundled for this world"),
        (["rescue", "--set", "actions=discrete"], "Give --set actions=continuous"),
        (["first", "--load-learning", "rescue.safetensors"], "this policy guides rescuers"),
        (["rescue", "--load-learning", "lopsided.safetensors"], "do not fit"),
        (["rescue", "--load-learning", "infinite.safetensors"], "weights are damaged"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(words, message):
    policy = bundled("rescue")
    policy.write(Path("rescue.safetensors"))
    replace(policy, encoder=RescuerEncoder(continuous=False)).write(Path("lopsided.safetensors"))
    replace(policy, weights={**policy.weights, "bias0": policy.weights["bias0"] + np.inf}).write(
        Path("infinite.safetensors")
    )
    done = command("run", *words, "--controller", "mappo")
    assert done.returncode and message in done.stderr


@pytest.mark.parametrize("words", [["maze4"], ["first", "--load-learning", "rescue.safetensors"]])
def test_a_server_saves_no_policy_that_does_not_fit(words):
    bundled("rescue").write(Path("rescue.safetensors"))
    done = command("serve", *words, "--controller", "mappo", "--state", "state", "--port", 0, "--web-port", 0)
    assert done.returncode == 1 and "policy" in done.stderr and ".py:" not in done.stderr
    assert not Path("state/000000").exists()
