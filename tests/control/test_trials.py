"""Trials, parameters and learning."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, command, finish, load_text, step, write

import emurail
from emurail.control.interventions import Finish, Trial
from emurail.language.source_files import bundled_worlds

POND = """
WORLD { LIMIT 30 }
GRID { ROWS 3  COLUMNS 3  WRAP yes }
TEMPLATE frog { SKILLS go, spawn  CONTROL hop  ATTRIBUTES { age 0 } }
ELEMENT heron { LOCATION 0,0  SKILLS go, stab  PERCEIVES sight  CONTROL qlearning }
SETUP { EACH n { OF (range(1, 3))  CREATE { LIKE frog  IN (pick(rooms())) } } }
ACTION spawn { DELAY 2  CREATE { LIKE frog }  TEMPORARILY { FOR 4  SET (here.muddy = true) } }
ACTION stab { LET (prey = find(here, frog))  DESTROY prey  REWARD (count(prey)) }
REACTION age { EVERY 1  WHO frog  SET (actor.age += 1)  IF { THAT (actor.age > 7)  THEN { DESTROY actor } } }
BEHAVIOUR hop {
  MEMORY { hops 0 }
  RULE { WHEN (hops == 4)  DO spawn  SET (hops = 0) }
  RULE { DO (pick(commands - "spawn"))  SET (hops += 1) }
}
ENDING { WHEN (not all(frog))  TEXT "no frog is left" }
METRIC frogs { VALUE (count(all(frog))) }
"""


def digests(simulation, ticks):
    """Of each tick, through as many trials as that takes."""
    found = []
    for _ in range(ticks):
        if simulation.ended:
            simulation.reset(simulation.world.seed + 1)
        found.append(step(simulation, 1).digest())
    return found


@pytest.mark.slow
@pytest.mark.parametrize("name", [*bundled_worlds(), "pond"])
def test_a_save_or_a_copy_at_any_tick_goes_on_as_the_unbroken_run(name):
    world = write("pond.emud", POND) if name == "pond" else name
    usual = range(36) if name in ("pond", "first", "office") else [0, 1, 2, 3, 5, 8, 13, 21, 34, 35]
    ticks = {"junction": [0, 16, 17, 153, 154, 240, 242], "santa-fe": [0, 3, 4, 5, 300, 544, 545]}.get(name, usual)
    simulation = emurail.load(world, 4)
    episodic, done = simulation.world.is_episodic, 0
    unbroken = digests(emurail.load(world, 4), max(ticks) + 40)
    for tick in ticks:
        digests(simulation, tick - done)
        simulation.save("save")
        resumed, done = emurail.load("save"), tick
        assert resumed.files() == simulation.files()
        ahead = 40 if episodic else 6
        assert digests(resumed, ahead) == digests(simulation.copy(), ahead) == unbroken[tick : tick + ahead]


@pytest.mark.slow
@pytest.mark.parametrize("world", ["wumpus", "santa-fe", "pond"])
def test_a_trial_after_others_is_as_one_in_a_new_world(world):
    path = write("pond.emud", POND) if world == "pond" else world
    used = emurail.load(path, controller="random")
    digests(used, 700)
    used.reset(77)
    assert digests(used, 20) == digests(emurail.load(path, 77, controller="random"), 20)


class Diary(emurail.Controller):
    history_length = 3

    def __init__(self):
        self.log = []

    def reset(self):
        self.log.append(("reset", len(self.history.percepts)))

    def process(self, percept):
        assert self.history.percepts[-1] is percept
        self.log.append(([each.tick for each in self.history.percepts], list(self.history.actions), percept.reward))
        return ["left", "shoot", "right", "climb"][percept.tick]

    def done(self):
        self.log.append(("done", self.percept.state, self.percept.score, self.percept.finished))


def test_one_controller_lives_through_the_trials_with_a_bounded_history():
    simulation = emurail.load("wumpus", controller=(diary := Diary()))
    finish(simulation)
    simulation.reset(1)
    finish(simulation)
    trial = [
        ("reset", 0),
        ([0], [], 0),
        ([0, 1], ["left"], -1),
        ([0, 1, 2], ["left", "shoot"], -11),
        ([1, 2, 3], ["left", "shoot", "right"], -1),
        ("done", "victorious", -14, True),
    ]
    assert diary.log == trial * 2


def test_a_history_and_an_unseen_reward_come_through_a_save():
    simulation = step(emurail.load("wumpus", controller=(first := Diary())), 2)
    simulation.save("save")
    finish(simulation)
    finish(emurail.load("save", controller=(second := Diary())))
    assert second.log[1:] == first.log[3:]
    assert second.history.percepts == first.history.percepts


def test_a_trial_that_is_cut_short_is_not_finished():
    finish(emurail.load("wumpus", controller=(diary := Diary()), settings={"limit": 2}))
    assert diary.log[-1] == ("done", "alive", -12, False)


@pytest.mark.slow
def test_each_journey_is_a_trial_for_a_trains_controller():
    line = ROOT / "tests/worlds/blocked-line"
    simulation = emurail.load(line, settings={"repeat": True, "patience": 15, "wreck.control": "greedy"})
    step(simulation, 3000)
    learnt = simulation.bindings[0].controller.outcomes.values()
    assert None in [following for by_command in learnt for own in by_command.values() for following, _, _ in own]
    assert simulation.part("pupil").journeys > 50


class Tuned(emurail.Controller):
    def __init__(self, step_size=1.0, name="x", eager=False, more=None):
        self.given = step_size, name, eager, more

    def process(self, percept):
        return None


def test_parameters_come_from_the_file_and_then_from_outside():
    text = "WORLD { } ELEMENT a { CONTROL qlearning  PARAMETERS { rate 1/4  cost 2 } } ELEMENT b { CONTROL qlearning }"
    simulation = load_text(text, parameters={"b.cost": "7", "cost": 3, "discount": "0.5"})
    simulation.save("save")
    for each in (simulation, emurail.load("save")):
        made = [(seat.controller.rate, seat.controller.cost, seat.controller.discount) for seat in each.bindings]
        assert made == [(0.25, 3, 0.5), (0.5, 7, 0.5)]
    given = {"step-size": "1e-3", "name": "Ada L.", "eager": "yes", "more": "1, 2"}
    assert load_text(text, controller=Tuned, parameters=given).bindings[0].controller.given == (
        0.001,
        "Ada L.",
        True,
        (1, 2),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--param rat=1", "qlearning has no parameter rat. Did you mean rate?"),
        ("--param rate=fast", 'qlearning of animat takes a number for rate, not "fast"'),
        ("--param rate=7", "rate is above 0 and up to 1"),
        ("--param cat.rate=1", "there is no element called cat"),
        ("--controller random --freeze", "no controller here learns"),
        ("--controller random --export-learning out", "nothing to export"),
        ("--export-learning notes.txt", "notes.txt exists, and is no export of learning"),
        ("--load-learning notes.txt", "notes.txt is damaged, or is not what a controller has learnt"),
        ("--load-learning nothing", "nothing: there is no such file"),
    ],
)
def test_bad_parameters_and_files_are_refused(flags, message):
    write("notes.txt", "Mine.")
    done = command("run", "woods1", *flags.split())
    assert (done.returncode, Path("notes.txt").read_text()) == (1, "Mine.")
    assert message in done.stderr


def run(line):
    return json.loads(command("run", *line.split(), "--json").stdout)


def test_learning_goes_on_from_a_save_as_if_unbroken():
    whole = run("maze4 --trials 40")
    halves = run("maze4 --trials 20 --save half")["trials"] + run("half --trials 20")["trials"]
    assert halves == whole["trials"]
    assert whole["scores"]["animat"]["max"] == 1000


def test_what_is_learnt_serves_in_another_world_and_stays_as_it_is_when_frozen():
    run("woods1 --trials 200 --export-learning learnt")
    rows = ["." * 10, "." * 10, "OOF..OOF..", "OOO..OOO..", "OOO..OOO.."]
    wide = '"""\n' + "\n".join(rows) + '\n"""'
    text = (bundled_worlds()["woods1"] / "world.emud").read_text()
    write("wide.emud", text[: text.index("MAP") + 4] + wide + text[text.index('NAME "open ground"') :])
    assert (
        run("wide.emud --load-learning learnt --freeze --trials 50 --export-learning again")["summary"]["steps"]["max"]
        == 2
    )
    assert Path("again").read_bytes() == Path("learnt").read_bytes()
    assert "Add --controller qlearning" in command("run", "wumpus", "--load-learning", "learnt").stderr


class Counter(emurail.Controller):
    def __init__(self):
        self.counts = np.zeros(2)

    def process(self, percept):
        self.counts += 1

    def save_learning(self):
        return {"counts": self.counts, "note": "kept"}

    def load_learning(self, learning):
        self.counts = learning["counts"]


def test_arrays_are_learnt_too_and_a_save_keeps_them_while_another_controller_has_the_element():
    step(emurail.load("woods1", controller=Counter), 3).save("first")
    step(emurail.load("first", controller="random"), 1).save("second")
    assert emurail.load("second", controller=Counter).bindings[0].controller.counts.tolist() == [3, 3]


class Fragile(emurail.Controller):
    """Fails whenever a trial ends for it, and when any but its first begins."""

    trials = 0

    def reset(self):
        self.trials += 1
        if self.trials > 1:
            raise ValueError("worn out")

    def process(self, percept):
        return None

    def done(self):
        raise ValueError("no farewell")


NEST = """
WORLD { }  ROOM nest { }
ELEMENT egg { LOCATION nest }  ELEMENT hen { LOCATION nest }
TEMPLATE chick { CONTROL cheep }
BEHAVIOUR cheep { RULE { DO wait } }
REACTION hatch { EVERY 1  WHEN (tick == 1)  DESTROY egg  CREATE { LIKE chick  IN nest } }
ENDING { WHEN (tick == 5)  TEXT "night falls" }
"""


def test_a_controller_that_fails_as_its_element_goes_keeps_no_newcomer_from_beginning():
    simulation, faults = load_text(NEST, controller={"egg": Fragile}), {}
    for _ in range(2):
        simulation.act(simulation.think(faults.__setitem__), faults.__setitem__)
    (fault,) = faults.values()
    assert "no farewell" in str(fault)
    assert [decision.verb for _, decision in simulation.think()] == ["wait"]


def test_a_controller_that_fails_between_trials_keeps_no_other_from_ending_and_beginning():
    told, faults = [], []

    class Hen(Fragile):
        def reset(self):
            told.append("reset")

        def done(self):
            told.append("done")

    simulation = load_text(NEST, controller={"egg": Fragile, "hen": Hen})
    for intervention in (Finish(), Trial(1)):
        simulation.intervene(intervention, lambda culprit, fault: faults.append(str(fault)))
    assert told == ["reset", "done", "reset"]
    assert len(faults) == 2 and "no farewell" in faults[0] and "worn out" in faults[1]


def test_learning_that_cannot_be_kept_is_named_after_the_first_trial():
    write(
        "pairs.py",
        """
        import emurail
        class Pairs(emurail.Controller):
            table = {}
            def reset(self): print("a trial")
            def process(self, percept): self.table[1, 2] = 0
            def save_learning(self): return {"table": self.table}
            def load_learning(self, learning): pass
        """,
    )
    done = command("run", "woods1", "--controller", "pairs.py:Pairs", "--trials", 9, "--export-learning", "out")
    assert (done.returncode, done.stdout) == (1, "a trial\n") and "one is (1, 2)" in done.stderr
