"""Frozen learners stay frozen across a save, until they are told otherwise."""

import json

import pytest
from helpers import command, step, write
from learners import learnt_in, train

import emurail
from emurail.language.blueprint import Blueprint


@pytest.mark.parametrize("controller", ["qlearning", "xcs"])
def test_a_save_stays_frozen_until_it_is_loaded_with_frozen_false(controller):
    train(controller)
    step(emurail.load("maze4", 9, controller=controller, learnt="learnt", frozen=True), 1).save("first")
    step(emurail.load("first"), 1).save("second")
    step(emurail.load("second"), 20).save("third")
    assert learnt_in("third") == learnt_in("learnt")
    thawed = emurail.load("second", frozen=False)
    thawed.reset(1)
    step(thawed, 20).save("fourth")
    assert learnt_in("fourth") != learnt_in("learnt")
    assert not emurail.load("fourth").frozen


def test_run_resumes_frozen_and_says_so_until_no_freeze():
    def run(line):
        done = command("run", *line.split(), "--json")
        return json.loads(done.stdout)["trials"], "--no-freeze" in done.stderr

    train()
    whole, _ = run("maze4 --load-learning learnt --freeze --trials 6")
    first, _ = run("maze4 --load-learning learnt --freeze --trials 3 --save half")
    second, is_told = run("half --trials 3 --save frozen")
    assert first + second == whole and is_told and learnt_in("frozen") == learnt_in("learnt")
    _, is_told = run("half --trials 3 --no-freeze --save thawed")
    assert not is_told and learnt_in("thawed") != learnt_in("learnt")


def test_a_frozen_save_runs_under_another_controller_and_is_frozen_when_its_learner_returns():
    emurail.load("maze4", frozen=True).save("first")
    step(emurail.load("first", controller="random"), 1).save("second")
    assert emurail.load("second", controller="qlearning").bindings[0].controller.frozen


def test_learning_that_is_taken_from_a_frozen_save_freezes_nobody():
    emurail.load("maze4", frozen=True).save("kept")
    assert not emurail.load("maze4", learnt="kept").bindings[0].controller.frozen


def test_an_object_that_was_evaluated_frozen_learns_again_in_the_next_run_unless_its_owner_froze_it():
    learner = emurail.load("maze4").bindings[0].controller
    emurail.load("maze4", controller=learner, frozen=True)
    emurail.load("maze4", controller=learner)
    assert not learner.frozen
    learner.frozen = True
    emurail.load("maze4", controller=learner)
    assert learner.frozen


def test_a_server_that_restores_a_save_is_frozen_if_either_is_unless_it_was_told_not_to_be():
    emurail.load("maze4", frozen=True).save("frozen")
    emurail.load("maze4").save("learning")
    assert emurail.load("learning").with_blueprint(Blueprint.read("frozen")).frozen
    assert emurail.load("frozen").with_blueprint(Blueprint.read("learning")).frozen
    assert not emurail.load("learning", frozen=False).with_blueprint(Blueprint.read("frozen")).frozen


@pytest.mark.slow
def test_a_sweep_leaves_a_frozen_save_frozen_unless_it_says_otherwise():
    train()
    emurail.load("maze4", learnt="learnt", frozen=True).save("kept")
    write("study.yaml", "{worlds: [kept], trials: 20, seeds: 1, variants: {a: , b: {freeze: yes}, c: {freeze: no}}}")
    default, frozen, learning = (job["metrics"] for job in emurail.sweep("study.yaml", workers=1).jobs)
    assert default == frozen != learning
