"""Short seeded trainings, and what becomes of their folders."""

import csv
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import ROOT, command, write
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import emurail
from emurail.learn import Policy, read_training, train, training_run
from emurail.learn.encoders.trains import LegacyTrainEncoder
from emurail.learn.ppo import evaluate_choices
from emurail.learn.rollouts import RolloutStep, advantages
from emurail.learn.training_envs import TrainingEnvs

TINY = {"world": "woods1", "frames": 600, "worlds": 4, "layers": [8], "episodes": 4}
FEW = {"set.rescuers": 2, "set.victims": 4, "set.limit": 120, "worlds": 16, "episodes": 64, "minibatch": 512}


def log(folder="training"):
    return list(csv.DictReader(Path(folder, "log.csv").read_text(encoding="utf-8-sig").splitlines()))


def weights(folder):
    return {name: array.tolist() for name, array in Policy.read(Path(folder, "policy.safetensors")).weights.items()}


def before_and_after(config, overrides, metric):
    """On the same unseen seeds."""
    untrained = train(config, {**overrides, "rate": 0, "frames": 1}, "untrained")
    return untrained[metric], train(config, overrides)[metric]


@pytest.mark.parametrize("actions", ["continuous", "discrete"])
def test_rescuers_learn(actions):
    before, after = before_and_after("rescue", {**FEW, "frames": 40_000, "set.actions": actions}, "rescued")
    assert after > before + 0.15


def test_trains_learn():
    railways = {"preset": "test1", "exact-platforms": True, "single-track": 0.5}
    config = {"generate": railways, "maps": 8, "worlds": 8, "frames": 25_000, "minibatch": 256}
    before, after = before_and_after(config, {"episodes": 8, "layers": [32]}, "arrived_share")
    assert after > before + 0.3


FEW_TRAINS = {"generate": {"trains": 3}, "maps": 2, "worlds": 2, "frames": 1, "episodes": 2, "layers": [8]}


def test_a_training_that_began_with_the_first_encoder_of_trains_goes_on_with_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("emurail.learn.encoders.SafeTrainEncoder", LegacyTrainEncoder)
        train(FEW_TRAINS)
    train(FEW_TRAINS, {"frames": 1000})
    assert len(log()) > 1 and Policy.read(Path("training/policy.safetensors")).encoder.name == "rail"


def test_a_reward_function_changes_what_is_learnt_and_its_mistakes_are_placed():
    write("mine.py", "def still(state, previous):\n    return 0.0 * state.rewards + (state.trains['speed'] == 0)\n")
    write("wrong.py", "def still(state):\n    return state.speed\n")
    write("few.yaml", json.dumps(FEW_TRAINS))
    train(FEW_TRAINS, out="usual")
    assert command("train", "few.yaml", "--reward", "mine.py:still", "--out", "own").returncode == 0
    assert weights("own") != weights("usual")
    assert "wrong.py:2" in command("train", "few.yaml", "--reward", "wrong.py:still").stderr


def test_the_agent_of_a_written_world_learns_and_the_printed_command_uses_its_policy():
    write("wood.yaml", "world: woods1\nframes: 5000\nworlds: 8\nminibatch: 32\nrate: 3e-3\ndiscount: 0.7\nepisodes: 30")
    done = command("train", "wood.yaml", "set.limit=40")
    words = shlex.split(done.stderr.splitlines()[-1])
    assert words[:7] == ["emurail", "run", "woods1", "--controller", "mappo", "--set", "limit=40"]
    learnt, chance = (
        json.loads(command(*each, "--trials", 60, "--json").stdout)["summary"]["steps"]["mean"]
        for each in (words[1:], ["run", "woods1", "--controller", "random"])
    )
    assert learnt < chance / 3


def test_the_printed_command_gives_the_world_of_the_last_stage():
    write("w.emud", "WORLD { LAWS rescue  LIMIT 5  VICTIMS 1  SAFE-ZONES 1 }\nRESCUER ann { }")
    write("t.yaml", json.dumps(TINY | {"world": "w.emud", "frames": 1}))
    done = command("train", "t.yaml", "set.ann.at=[0.5, 0]", "curriculum.vision=[1, 0.2]")
    words = shlex.split(done.stderr.splitlines()[-1])
    assert words[5:9] == ["--set", "ann.at=0.5, 0", "--set", "vision=0.2"]
    assert command(*words[1:]).returncode == 0


def test_a_training_leaves_a_curve_logs_and_a_checkpoint_without_code():
    metrics = train(TINY)
    results = json.loads(Path("training/results.json").read_text())
    assert (results["metrics"], results["frames"]) == (metrics, int(log()[-1]["frames"]))
    assert Path("training/curve.png").read_bytes().startswith(b"\x89PNG")
    board = EventAccumulator("training/tensorboard").Reload()
    assert [each.step for each in board.Scalars("practice/score")] == [int(row["frames"]) for row in log()]
    assert board.Scalars("unseen/score")[0].step == 0
    assert "actor.weight0" in safetensors.numpy.load_file("training/checkpoint.safetensors")
    assert read_training("training/settings.yaml") == read_training(TINY)


def test_a_seed_decides_a_training_and_one_that_is_interrupted_ends_alike():
    def stop(news):
        if news.done > 0.4:
            raise KeyboardInterrupt

    train(TINY, out="whole")
    train(TINY, ["seed=1"], out="other")
    with pytest.raises(KeyboardInterrupt):
        train(TINY, out="broken", progress=stop)
    assert weights("broken") != weights("whole")
    train(TINY, out="broken")
    assert weights("broken") == weights("whole") != weights("other")


def test_ctrl_c_saves_and_the_same_command_goes_on():
    write("t.yaml", json.dumps(TINY | {"frames": 10**8}))
    words = [sys.executable, "-m", "emurail", "train", "t.yaml"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert "0 frames" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "The same command goes on" in process.stderr.read()
    assert process.returncode == 130
    begun = log("trainings/t")
    assert "Resuming" in command("train", "t.yaml", f"frames={int(begun[-1]['frames']) + 1}").stderr
    assert log("trainings/t")[:-1] == begun


def test_a_curriculum_changes_the_world_by_stages_and_the_last_is_examined():
    metrics = train(TINY, {"world": "maze4", "frames": 90, "curriculum": {"limit": [1, 2, 3]}})
    longest = {stage: max(float(row["steps"]) for row in log() if row["stage"] == stage) for stage in "123"}
    assert longest == {"1": 1, "2": 2, "3": 3} and 2 < metrics["steps"] <= 3


def test_a_curriculum_reaches_the_generator_and_practice_never_has_an_exams_seed():
    plan = read_training({"generate": {"cities": 2}, "curriculum": {"trains": [2, 5], "width": [24, 40]}, "worlds": 2})
    small, large = (TrainingEnvs(plan, changes) for changes in plan.stages)
    assert [len(each.sample.agents) for each in (small, large)] == [2, 5]
    assert [seed for _, seed in large.evaluation_batches(5)] == [0, 2, 4]
    assert large.practice(0)[1] >= 10**12


@pytest.mark.parametrize(("maps", "worlds"), [(1, 3), (3, 2), (4, 2)])
def test_practice_has_as_many_maps_as_were_asked_for(maps, worlds, monkeypatch):
    seeds = set()
    monkeypatch.setattr(
        "emurail.learn.training_envs.generate", lambda **brief: seeds.add(brief["seed"]) or emurail.generate(**brief)
    )
    grounds = TrainingEnvs(read_training({"generate": {"trains": 1, "cities": 2}, "maps": maps, "worlds": worlds}), {})
    assert [grounds.practice(number)[0].size for number in range(4)] == [worlds] * 4
    assert len(seeds) == maps


def test_settings_reach_parts_with_hyphens_in_their_labels():
    world = write("w.emud", "WORLD { LAWS rescue  VICTIMS 1  SAFE-ZONES 1 }\nRESCUER big-ann { }\nRESCUER old-bob { }")
    plan = read_training({"world": world, "set": {"big-ann.energy": 0.25}, "curriculum": {"old-bob.energy": [0.5]}})
    assert [each["energy"] for each in TrainingEnvs(plan, plan.stages[0]).sample.agents] == [0.25, 0.5]


def test_advantages_span_the_ticks_between_an_agents_own_choices():
    def tick(asked, rewards):
        features, active = np.zeros((sum(asked), 1)), np.ones((1, 2), bool)
        return RolloutStep(np.array([asked]), np.array([rewards], np.float32), features, None, None, None, active)

    ticks = [tick([True, True], [1, 0]), tick([False, False], [2, 0]), tick([True, False], [4, 8])]
    found = advantages(ticks, np.array([1, 1, 3], np.float32), discount=0.5, gae=0.5, team=0, scale=1)
    last = 4 - 3
    assert found.tolist() == [1 + 0.5 * 2 + 0.25 * (3 + 0.5 * last) - 1, 0.25 * 8 - 1, last]
    shared = advantages(ticks, np.zeros(3, np.float32), discount=1, gae=1, team=1, scale=1)
    assert shared.tolist() == [7.5, 7.5, 6]


def test_likelihoods_are_those_of_pytorchs_own_distributions():
    outputs, other = torch.tensor([[0.3, -0.2, 0.1, -0.4]]), torch.tensor([[0.0, 0.5, -0.3, 0.2]])
    masks = torch.tensor([[True, False, True, True]])
    likelihood, entropy = evaluate_choices(outputs, masks, torch.tensor([2]))
    open_ = torch.distributions.Categorical(logits=outputs[masks])
    assert torch.allclose(likelihood, open_.log_prob(torch.tensor(1))) and torch.allclose(entropy, open_.entropy())

    def squashed(each):
        normal = torch.distributions.Normal(each[:, :2], (each[:, 2:] - 0.5).exp())
        return torch.distributions.TransformedDistribution(normal, torch.distributions.TanhTransform())

    drawn = torch.tensor([[0.7, -0.1]])
    ratio = (squashed(outputs).log_prob(drawn.tanh()) - squashed(other).log_prob(drawn.tanh())).sum().item()
    assert (
        evaluate_choices(outputs, None, drawn)[0] - evaluate_choices(other, None, drawn)[0]
    ).item() == pytest.approx(ratio, abs=1e-5)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["frmes=5"], "Did you mean frames?"),
        (["rate=2"], "rate"),
        (["world="], "give either a world, or railways to generate"),
        (["curriculum.limit=5"], "curriculum.limit takes a list"),
        (["curriculum={limit: [5, 6], seed: [1]}"], "must all be as long"),
        (["curriculum.limt=[5, 6]"], "limt"),
        (["curriculum.limit=[5, 6]", "set.Limit=9"], "set.Limit would do nothing, as the curriculum has limit too"),
        (["world=", "generate.trains=2", "curriculum.trains=[3]"], "generate.trains would do nothing"),
        (["world=", "generate.seed=2"], "generate.seed would do nothing"),
        (["world=", "generate.exact-platforms=off"], "exact platforms is yes or no, not 'off'"),
        (["set.seed=2"], "set.seed would do nothing"),
        (["world=rescue", "curriculum.actions=[discrete, continuous]"], "stage 2 of the curriculum changes"),
        (["device=abacus"], "no device called abacus"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(overrides, message):
    with pytest.raises(emurail.EmurailError, match=re.escape(message)):
        train(TINY, overrides)
    assert not Path("training").exists()


def test_a_folder_is_never_written_over_unasked():
    write("mine/thesis.txt", "precious")
    with pytest.raises(emurail.EmurailError, match="is not the folder of a training"):
        train(TINY, out="mine", fresh=True)
    train(TINY, ["frames=1"])
    with pytest.raises(emurail.EmurailError, match=r"whose layers is \[8\], not \[9\]"):
        train(TINY, ["layers=9"])
    Path("training/checkpoint.safetensors").write_bytes(b"torn")
    with pytest.raises(emurail.EmurailError, match="is damaged"):
        train(TINY)
    train(TINY, ["layers=9", "frames=1"], fresh=True)
    assert len(weights("training")["bias0"]) == 9


def test_a_fresh_training_keeps_no_report_of_the_former():
    def stop(news):
        raise KeyboardInterrupt

    train(TINY, ["frames=1"])
    with pytest.raises(KeyboardInterrupt):
        train(TINY, ["seed=1"], progress=stop, fresh=True)
    assert not any(Path("training", name).exists() for name in ("log.csv", "curve.png", "results.json"))


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(training_run, "NEEDED", ("no_such_library",))
    with pytest.raises(emurail.EmurailError, match=re.escape("pip install '.[learn]'")):
        train(TINY)


MANUAL = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/training.md").read_text("utf-8"), re.S)


@pytest.mark.parametrize("number", range(len(MANUAL)))
def test_the_trainings_of_the_manual_have_worlds_for_all_their_stages(number):
    plan = read_training(write("t.yaml", MANUAL[number]))
    assert all(TrainingEnvs(plan, changes).sample.agents for changes in plan.stages)
