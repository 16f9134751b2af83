"""The set of tasks is fixed by its version, and tells good play from bad."""

import hashlib
import re

import pytest
from helpers import write

import emurail
from emurail.evaluation import conversation, evaluate_model, replies
from emurail.evaluation.tasks import TASKS, VERSION, Limits, tasks_named

# Add a line for a new version. Never change that of a released one.
CHECKSUMS = {1: "e117ed8ee79157d3"}


def content():
    """All that defines the tasks: their settings, the limits, the worlds, and what a model is told."""
    parts = [Limits(), replies.ANSWERS, replies.NO_COMMAND, conversation.OMISSION, conversation.KEPT_OF_A_REPLY]
    for task in TASKS:
        world = emurail.load(task.world, task.seeds[0], controller="none", settings=task.settings)
        env = task.environment()
        parts += [task, world.digest(), task.opening(env.reset(seed=task.seeds[0])[0], Limits()), env.step("wait")[0]]
    return repr(parts)


def test_a_change_of_the_tasks_needs_a_new_version():
    checksum = hashlib.sha256(content().encode()).hexdigest()[:16]
    assert (VERSION, checksum) == max(CHECKSUMS.items()), "Raise VERSION in tasks.py, and add its checksum here."
    assert len(set(CHECKSUMS.values())) == len(CHECKSUMS)


def test_a_world_of_the_users_does_not_replace_a_tasks():
    write("wumpus/world.emud", 'WORLD { NAME "Mine" }')
    assert "The wumpus world" in tasks_named("wumpus")[0].environment().reset(seed=1)[0]


@pytest.mark.slow
@pytest.mark.parametrize("task", [task for task in TASKS if task.best == "planner"], ids=lambda task: task.name)
def test_on_a_railway_doing_nothing_is_clearly_worse_than_the_planner(task):
    for seed in task.seeds:
        scores = task.baselines(seed)
        assert scores["best"] - max(scores["idle"], scores["random"]) > 0.3 * abs(scores["idle"]), seed


def dispatcher(request):
    """Takes the first order that a warning offers."""
    offer = re.search(r'[Tt]ype "([^"]+)"', request["messages"][-1]["content"])
    return f"<think>That avoids it.</think>\nCommand: {offer[1]}; wait" if offer else "All is well.\nCommand: wait"


def driver(request):
    """Takes the loop if a train is coming, and otherwise the way to the target."""
    text = request["messages"][-1]["content"]
    switch = re.search(r"^Switch .*?: (\w+) leads to [^;]*; (\w+) is (\d+) cells longer", text, re.MULTILINE)
    if not switch:
        return "Command: forward"
    return f"Command: {switch[2] if int(switch[3]) < 5 else switch[1]}; forward"


@pytest.mark.slow
@pytest.mark.parametrize(("task", "model"), [("branch", dispatcher), ("drive", driver)])
def test_a_script_that_reads_the_text_scores_near_1(server, task, model):
    server.model = model
    (row,) = evaluate_model("script", server.url, tasks=task).summary
    assert 0.85 < row["normalised"]["mean"] < 1.15 and row["invalid"] == row["hit_limit"] == 0
