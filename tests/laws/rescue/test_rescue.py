"""Search and rescue as a world like any other: files, controllers, saves, environments and visitors."""

import json
import re

import numpy as np
import pytest
from fuzzers import arrive
from helpers import Script, command, finish, load_text, resumes_alike, step, write
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pytest import approx

import emurail
from emurail.envs import ActionError
from emurail.world.actions import Refusal, Screen

UNUSUAL = {
    **{"actions": "discrete", "see-chargers": True, "fixed-zones": True, "fixed-chargers": True, "vision": "1/3"},
    **{"rescuers": 3, "victims": 5, "trees": 2, "safe-zones": 6, "chargers": 3, "landmarks": 4, "rewards.edge": 0.5},
}
SETTINGS = pytest.mark.parametrize("settings", [{}, UNUSUAL, {"energy": False}], ids=["usual", "unusual", "no energy"])
GLADE = """
WORLD { LAWS rescue  LIMIT 100  ENTRANCE camp }
ROOM camp { }
RESCUER ann { NAME "Ann"  AT 0, 0 }
VICTIM vic { NAME "Vic"  AT 0.3, 0 }
VICTIM hid { NAME "Hid"  AT -0.8, -0.8 }
TREE elm { NAME "the elm tree"  AT -0.3, 0 }
TREE oak { NAME "the oak tree"  AT 0, 0.2 }
SAFE-ZONE hut { NAME "the hut"  AT 0.7, 0 }
"""


@pytest.mark.slow
def test_the_command_line_checks_draws_runs_and_replays_it():
    assert "6 rescuers, 12 victims, 8 trees, 4 safe zones, 2 chargers" in command("check", "rescue").stdout
    drawing = command("show", "rescue", "--set", "fixed-zones=yes").stdout
    assert re.search(r"\[0\].*\[1\](?s:.*)\[2\].*\[3\]", drawing)
    report = json.loads(command("run", "rescue", "--trials", 2, "--record", "run.jsonl", "--json").stdout)
    assert report["summary"]["rescued"]["mean"] == 1
    assert report["trials"][-1]["digest"] in command("replay", "run.jsonl").stdout


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("rescuers", 0, "RESCUERS must be at least 1, not 0"),
        ("trees", 10**12, "TREES must be at most 1000"),
        ("vision", "nan", "VISION takes a number"),
        ("vision", -1, "VISION must be at least 0 and at most 3, not -1"),
        ("actions", "fast", "Choose from: continuous, discrete"),
        ("rewards.rescu", 1, "Did you mean RESCUE?"),
    ],
)
def test_a_bad_setting_is_refused_by_name(setting, value, message):
    with pytest.raises(emurail.WorldError, match=f"(?s)--set {setting}.*{message}"):
        emurail.load("rescue", settings={setting: value})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("AT 0.3, 0", "AT 0.3", ":5:.*AT takes two numbers"),
        ("AT 0.3, 0", "AT 3, 0", ":5:.*AT must be at least -1 and at most 1, not 3"),
        ("AT 0.3, 0", "TYPE 1", ":5:.*no safe zone has the type 1"),
        ("LIMIT 100", "TREES 1", ":2:.*TREES is 1, and the files define 2 trees"),
        ("SAFE-ZONE hut", "CHARGER hut", "this world has no safe zone"),
    ],
)
def test_a_mistake_in_a_file_is_refused_with_its_line(old, new, message):
    with pytest.raises(emurail.WorldError, match=message):
        load_text(GLADE.replace(old, new))


def test_a_count_adds_to_the_things_that_the_files_place():
    simulation = load_text(GLADE, settings={"trees": 3})
    first = simulation.part("tree-2").point
    simulation.reset(1)
    assert simulation.part("elm").point == (-0.3, 0) and simulation.part("tree-2").point != first


def test_written_laws_read_and_change_the_arena_and_hear_of_rescues():
    laws = """
    SETUP { SET (vic.x = 0.7)  SET (ann.energy = 0.5) }
    REACTION bonus { ON rescue  WHEN (zone.type == actor.type)  SET (world.last = actor.name) }
    METRIC trunks { VALUE (count(world.trees)) }
    """
    simulation = step(load_text(GLADE + laws, controller=Script()), 2)
    assert simulation.world.parts.void.attributes["last"] == "Vic"
    assert (simulation.metrics()["energy_left"], simulation.metrics()["trunks"]) == (approx(0.498), 2)


@pytest.mark.slow
@pytest.mark.parametrize(("actions", "least"), [("continuous", 0.98), ("discrete", 0.75)])
def test_the_scripted_rescuer_saves_nearly_everyone(actions, least):
    simulation, shares = emurail.load("rescue", settings={"actions": actions}), []
    for seed in range(10):
        simulation.reset(seed)
        shares.append(finish(simulation)["rescued"])
    assert np.mean(shares) >= least


def test_a_controller_senses_what_its_rescuer_observes():
    script = Script()
    step(load_text(GLADE, controller=script), 1)
    (percept,) = script.percepts
    assert (percept.x, percept.energy, percept.charge, percept.action_axes) == (0, 1, "ample", ("x", "y"))
    assert (percept.victim_way, percept.zone_way, percept.tree_way) == ("east", None, None)
    assert np.ravel(percept.victims + percept.zones) == approx([0.3, 0, 0, 0.7, 0, 0])
    assert np.ravel(percept.trees) == approx([0, 0.2, -0.3, 0])
    assert list(percept.vector) == emurail.batch_env("world.emud", 1).reset()[0, 0].tolist()


@pytest.mark.parametrize(
    ("answers", "place"),
    [
        ([(0.2, -0.1)], (0.036, -0.018)),
        ([np.float32([0.5, 0])], (0.09, 0)),
        ([2], (0, -0.144)),
        (["south gently"], (0, -0.054)),
        (["push to vic"], (0.144, 0)),
        (["head east"], (0.015 + 0.027, 0)),
        (["head east", "stop"], (0.015 + 0.012, 0)),
    ],
)
def test_a_controller_answers_with_numbers_a_code_or_words(answers, place):
    assert step(load_text(GLADE, controller=Script(*answers)), 2).part("ann").point == approx(place)


class Team(emurail.TeamController):
    def __init__(self, answer):
        self.answer = answer

    def process(self, briefing):
        return self.answer(briefing)


@pytest.mark.parametrize(
    ("controller", "settings", "message"),
    [
        (Script((float("nan"), 0)), {}, "A push is two numbers from -1 to 1, not nan and 0"),
        (Script((0.5, 0)), {"actions": "discrete"}, "a push is at full strength"),
        (Team(lambda briefing: [0, 0]), {}, "for each of 1 rescuers"),
        (Team(lambda briefing: [5]), {}, "expected a code from 0 to 4 or two numbers for ann, got 5"),
        ("greedy", {}, "Is this a controller of trains?"),
    ],
)
def test_a_wrong_answer_ends_the_run_with_its_reason(controller, settings, message):
    with pytest.raises(emurail.ControllerError, match=f"of ann, at tick 0: .*{message}"):
        load_text(GLADE, controller=controller, settings=settings).step()


def test_a_team_moves_only_its_own_rescuers():
    team = Team(lambda briefing: np.where(briefing.mine[:, None], [0.5, 0], np.nan))
    simulation = load_text(GLADE + "RESCUER bob { AT 0, -0.5 }", controller={"bob": team, "ann": Script("west")})
    step(simulation, 1)
    assert (simulation.part("ann").point, simulation.part("bob").point) == (approx((-0.08, 0)), (0.05, -0.5))


@SETTINGS
@pytest.mark.parametrize("controller", ["rescuer", "random"])
def test_a_save_goes_on_as_the_unbroken_run_and_so_do_its_later_trials(controller, settings):
    simulation = step(emurail.load("rescue", 3, controller=controller, settings=settings), 25)
    assert resumes_alike(simulation, 40)
    resumed = emurail.load("kept")
    assert step(resumed, 40).metrics() == simulation.metrics()
    resumed.reset(8)
    fresh = emurail.load("rescue", 8, controller=controller, settings=settings)
    assert step(resumed, 10).digest() == step(fresh, 10).digest()


def actions_for(batch, draws):
    shape = (batch.size, len(batch.agents))
    return draws.uniform(-1.5, 1.5, (*shape, 2)) if batch.is_continuous else draws.integers(5, size=shape)


def outcomes(batch, steps=70):
    draws, seen = np.random.default_rng(0), []
    for _ in range(steps):
        *arrays, info = batch.step(actions_for(batch, draws))
        arrays += [info["final_observation"], info["final_score"], *info["final_metrics"].values()]
        seen += [array.flatten() for array in arrays]
    return np.concatenate(seen)


@SETTINGS
def test_a_batch_gives_the_same_compiled_on_any_threads_or_scheduled(settings):
    results = []
    for way in ({"threads": 1}, {"threads": 2}, {"scheduled": True}):
        batch = emurail.batch_env("rescue", 3, seed=7, settings={**settings, "limit": 30}, **way)
        batch.reset()
        results.append(outcomes(batch))
    np.testing.assert_array_equal(results[0], results[1])
    np.testing.assert_array_equal(results[0], results[2])


def test_a_policy_meets_the_same_world_in_a_batch_and_as_a_team():
    def to_the_nearest_landmark(observations):
        return observations[..., 11:13]

    metrics = finish(
        emurail.load("rescue", 4, controller=Team(lambda told: to_the_nearest_landmark(told.observations)))
    )
    batch = emurail.batch_env("rescue", 2, seed=3)
    observations = batch.reset()
    for _ in range(300):
        observations, *_, info = batch.step(to_the_nearest_landmark(observations))
    assert {name: values[1] for name, values in info["final_metrics"].items()} == metrics


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_snapshot_brings_a_batch_back(scheduled):
    batch = emurail.batch_env("rescue", 2, settings={"limit": 30}, scheduled=scheduled)
    batch.reset()
    outcomes(batch, 10)
    snapshot, draws = batch.snapshot(), np.random.default_rng(1)
    actions = [actions_for(batch, draws) for _ in range(25)]
    ahead = [batch.step(each)[0].copy() for each in actions]
    batch.restore(snapshot)
    np.testing.assert_array_equal([batch.step(each)[0].copy() for each in actions], ahead)


@pytest.mark.parametrize("scheduled", [False, True])
def test_worlds_with_more_and_fewer_trees_make_one_batch(scheduled):
    worlds = [write(f"{trees}.emud", GLADE.replace("LIMIT", f"TREES {trees}  LIMIT")) for trees in (2, 30)]
    both, actions = emurail.batch_env(worlds, 2, seed=[5, 5], scheduled=scheduled), np.full((2, 1, 2), -0.3)
    alone = [emurail.batch_env(world, 1, seed=5) for world in worlds]
    for batch in (both, *alone):
        batch.reset()
    for _ in range(20):
        np.testing.assert_array_equal(both.step(actions)[0], [batch.step(actions[:1])[0][0] for batch in alone])
    assert both.state.tree_count.tolist() == [2, 30]


@pytest.mark.parametrize(
    ("worlds", "size", "message"),
    [
        (["rescue", "world.emud"], 2, "differ in what they observe or do"),
        (["rescue", "first"], 2, "some of these worlds are rescues and some are not"),
        ("laws.emud", 1, "has REACTION sun, which a compiled batch cannot run. Give scheduled=True"),
        ("rescue", 10_000_000, "and may take 16. Use fewer"),
    ],
)
def test_a_batch_that_cannot_be_is_refused(worlds, size, message):
    write("world.emud", GLADE)
    write("laws.emud", GLADE + "REACTION sun { EVERY 1  SET (ann.energy = 1) }")
    with pytest.raises(emurail.EmurailError, match=message):
        emurail.batch_env(worlds, size, None)


@pytest.mark.parametrize("action", [[np.nan, 0], [0, np.inf], [1], 1, ["a", "b"]])
def test_an_action_that_is_no_push_is_refused_and_changes_nothing(action):
    env, batch = emurail.parallel_env(write("world.emud", GLADE)), emurail.batch_env("world.emud", 1)
    env.reset()
    batch.reset()
    with pytest.raises(ActionError, match="ann takes numbers from -1 to 1 for x and y"):
        env.step({"ann": action})
    with pytest.raises(ActionError, match="numbers"):
        batch.step([[action]])
    assert env.state()[0] == batch.state.tick[0] == 0


@pytest.mark.parametrize("render_mode", [None, "ansi"])
@pytest.mark.parametrize("settings", [UNUSUAL, {"rescuers": 2}], ids=["discrete", "continuous"])
def test_it_passes_pettingzoos_tests(settings, render_mode):
    def make():
        return emurail.parallel_env("rescue", settings={**settings, "limit": 40}, render_mode=render_mode)

    parallel_api_test(make(), 100)
    parallel_seed_test(make, 50)


class Guide:
    """A visitor, without a server."""

    def __init__(self, simulation):
        self.simulation, self.world, self.person = simulation, simulation.world, arrive(simulation.world)

    def order(self, line):
        self.world.schedule(self.world.read(self.person, line))

    def do(self, line, ticks=1):
        self.order(line)
        step(self.simulation, ticks)
        return "\n".join(event.text for event in self.world.perceptions.take(self.person))

    def ask(self, verb, said=""):
        return self.world.questions[verb].answer(self.person, said, Screen())


def test_a_controller_has_no_say_from_the_tick_in_which_a_person_takes_over():
    guide = Guide(load_text(GLADE, controller=Script("head south", "west")))
    assert guide.do("guide ann", ticks=2).startswith("You guide Ann, at 0.00, 0.00, standing")
    assert guide.simulation.part("ann").point == (0, 0)
    guide.do("leave", ticks=2)
    assert guide.simulation.part("ann").point == approx((-0.08, 0))


def test_a_guide_knows_only_what_the_rescuer_sees_and_a_word_means_the_nearest():
    guide = Guide(load_text(GLADE))
    assert "follows nobody" in guide.ask("look", "hid") and "Hid" in guide.ask("map")
    guide.do("guide")
    assert "Hid" not in guide.ask("map") and "Vic" in guide.ask("map") and "Score 0.0." in guide.ask("status")
    assert guide.ask("look", "tree").startswith("The oak tree stands at 0.00, 0.20.")
    assert (guide.do("push to elm"), guide.do("push to tree")) == ("You push west.", "You push north.")
    for attempt in (lambda: guide.ask("look", "hid"), lambda: guide.do("head to hid")):
        with pytest.raises(Refusal, match="You see no hid from here"):
            attempt()


def test_victim_1_is_never_victim_10():
    guide = Guide(load_text(GLADE.replace("vic {", "victim-10 {").replace("hid {", "victim-1 {")))
    guide.do("guide")
    with pytest.raises(Refusal, match="You see no victim-1 from here"):
        guide.do("push to victim-1")


@pytest.mark.parametrize("line", ["north", "head ne", "push 1e-300 0.25"])
def test_a_save_keeps_a_guide_and_an_order_that_is_still_to_run(line):
    guide = Guide(load_text(GLADE))
    guide.do("guide")
    guide.do("head south")
    guide.order(line)
    guide.simulation.save("kept")
    assert emurail.load("kept").digest() == guide.simulation.digest()


def test_a_visitor_rescues_a_victim_over_telnet_and_a_restart_keeps_it(serve):
    words = write("glade.emud", GLADE), "--turns", "--state", "state"
    server = serve(*words)
    ada = server.visit("Ada")
    ada.say("east", "You are guiding no rescuer")
    ada.say("guide", r"You guide Ann.*In sight: a tree 0.20 north.*Vic \(for the hut\) 0.30 east")
    ada.say("rescuers", "Ann +Ada")
    ada.say("push north 7", "A strength is from 0 to 1")
    for _ in range(14):
        ada.say("east 0.1", "You push east")
    ada.say("status", "Tick 15. Saved: 1 of 2 victims")
    assert re.search("(?s)Vic follows you, and needs the hut.*You have brought Vic to safety", ada.text)
    assert server.stop() == 0
    assert "digests match" in command("replay", "state/journal/000000.jsonl").stdout
    serve(*words).visit("Bob").say("look vic", "Vic is safe in the hut")
