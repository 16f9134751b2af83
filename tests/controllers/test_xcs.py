"""The classifier system, and the listing of what is learnt."""

import json
import os
import statistics
from pathlib import Path
from random import Random

import numpy as np
import pytest
from helpers import command, finish, step, write
from live_server import enrol

import emurail
from emurail.control.controller_registry import find
from emurail.control.persistence.learned_state import packed, read_learned_states

XCS = find("xcs").kind

# Random play seldom opens the door, so rules that say that nothing ever pays seem exact.
HOUSE = """
WORLD { PLAYER mouse  LIMIT 40 }
ROOM hall { }  ROOM study { }  ROOM cellar { }  ROOM kitchen { }
EXIT { FROM hall  TO study  NAME north  BACK south }
EXIT { FROM hall  TO cellar  NAME down  BACK up }
EXIT { FROM hall  TO kitchen  NAME east  BACK west }
ELEMENT key { LOCATION cellar }
ELEMENT mouse { LOCATION hall  CAPACITY 1  SKILLS go, take, drop, open  PERCEIVES sight  CONTROL xcs }
ACTION open { REQUIRE { THAT (here == kitchen and holds(actor, key))  ELSE "Locked." }  REWARD 10  END "it is open" }
METRIC steps { VALUE tick }
"""


def trial(learner, senses, pay, commands=("left", "right"), seed=0):
    """Of one step. `pay` gives a command's reward."""
    learner.reset()
    given = learner.process(emurail.Percept(0, "pupil", (), commands, senses, _rng_key=(seed, 0)))
    learner.percept = emurail.Percept(1, "pupil", (), (), senses, reward=pay(given), finished=True, _rng_key=(seed, 0))
    learner.done()
    return given


def drill(learner, trials, bits=6):
    """Only the first bit matters: left pays after a 0, and right after a 1."""
    luck = Random(1)
    for seed in range(trials):
        seen = format(luck.getrandbits(bits), f"0{bits}b")
        trial(
            learner, {"bits": seen}, lambda given, seen=seen: 100 * ((given == "right") == (seen[0] == "1")), seed=seed
        )
    return rules(learner)


def rules(learner):
    return list(learner.describe_learning(learner.save_learning()))


def size(rows):
    return sum(row["numerosity"] for row in rows)


def steps(simulation, seeds):
    counts = []
    for seed in seeds:
        simulation.reset(seed)
        counts.append(finish(simulation)["steps"])
    return statistics.fmean(counts)


def test_covering_gives_each_command_a_rule_in_the_words_of_the_senses():
    learner = XCS(wildcards=0)
    senses = {"bits": "011", "hungry": True, "cell": (3, 4), "prey": None, "spot": ""}
    trial(learner, senses, lambda given: 0, ("eat", "go north", "wait"))
    assert sorted(row["do"] for row in rules(learner)) == ["eat", "go north", "wait"]
    assert {row["if"] for row in rules(learner)} == {'bits=011 hungry=yes cell[1]=3 cell[2]=4 prey=none spot=""'}
    trial(learner, senses, lambda given: 0, ("eat", "wait"))
    assert size(rules(learner)) == 3
    trial(learner, senses | {"hungry": False}, lambda given: 0, ("eat", "wait"))
    assert size(rules(learner)) == 5


def test_a_rule_of_wildcards_covers_every_situation():
    rows = drill(XCS(wildcards=1, breed_after=10**6, surprise=0), 50)
    assert sorted((row["if"], row["do"]) for row in rows) == [("anything", "left"), ("anything", "right")]


def test_a_reward_is_passed_back_with_the_discount():
    simulation = emurail.load("woods1", controller="xcs", parameters={"wildcards": 0, "mutation": 0, "discount": 0.5})
    steps(simulation, range(200))
    tried = [row for row in rules(simulation.bindings[0].controller) if row["experience"] > 20]
    assert {round(row["prediction"] / 25) * 25 for row in tried} == {1000, 500, 250}


def test_breeding_finds_the_rules_that_ask_only_what_matters():
    rows = drill(XCS(population=400, wildcards=0, mutation=0.04), 6_000)
    assert {(row["if"], row["do"], round(row["prediction"])) for row in rows[:4]} == {
        ("bits=0#####", "left", 100),
        ("bits=0#####", "right", 0),
        ("bits=1#####", "left", 0),
        ("bits=1#####", "right", 100),
    }
    assert size(rows[:4]) > size(rows) / 2


def test_only_the_niche_that_is_visited_breeds():
    learner = XCS(wildcards=0, mutation=0)
    for seed, room in enumerate(["attic"] + ["hall"] * 500):
        trial(learner, {"room": room}, lambda given: 1, seed=seed)
    assert size(row for row in rules(learner) if row["if"] == "room=attic") == 2
    assert size(row for row in rules(learner) if row["if"] == "room=hall") > 20


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ga_subsumption", "set_subsumption"])
def test_subsumption_leaves_fewer_rules_for_as_many_classifiers(kind):
    plain = {"population": 300, "mutation": 0.04, "ga_subsumption": False}
    without, with_it = drill(XCS(**plain), 6_000), drill(XCS(**plain | {kind: True}), 6_000)
    assert size(without) == size(with_it) == 300
    assert len(with_it) < 0.7 * len(without)


def test_a_surprise_gets_a_rule_for_its_situation_alone():
    for surprise, expected in (3, [("bits=11", 100)]), (0, []):
        learner = XCS(wildcards=1, breed_after=10**6, surprise=surprise)
        for seed, bits in enumerate(["00", "01", "10"] * 10 + ["11", "11"]):
            trial(learner, {"bits": bits}, lambda given, bits=bits: 100 * (bits == "11"), ("dig",), seed)
        assert [(row["if"], row["prediction"]) for row in rules(learner) if row["if"] != "anything"] == expected


def deletions(**columns):
    """What is left of two rules of 100 classifiers each, when there is room for half of them."""
    teacher, pupil = XCS(wildcards=0), XCS(population=100)
    trial(teacher, {"room": "hall"}, lambda given: 0)
    alike = {"numerosity": [100, 100], "experience": [50, 50], "fitness": [0.5, 0.5], "niche": [10.0, 10.0]}
    pupil.load_learning(teacher.save_learning() | {name: np.array(each) for name, each in (alike | columns).items()})
    pupil.process(emurail.Percept(0, "pupil", (), ("left",), {"room": "hall"}))
    left = {row["do"]: row["numerosity"] for row in rules(pupil)}
    assert 100 <= sum(left.values()) <= 101
    return left.get("right", 0)


def test_deletion_takes_from_crowded_niches_and_from_weak_rules_that_have_had_their_chance():
    assert 35 < deletions() < 65
    assert deletions(niche=[10.0, 200.0]) < 20
    assert deletions(fitness=[0.5, 0.005]) < 20
    assert 35 < deletions(fitness=[0.5, 0.005], experience=[50, 5]) < 65


@pytest.mark.parametrize("population", [1, 2, 30])
def test_the_population_never_outgrows_its_size(population):
    assert size(drill(XCS(population=population, breed_after=1), 300)) == population


@pytest.mark.slow
def test_it_learns_the_shortest_ways_in_woods1_and_keeps_them_when_frozen():
    untrained = steps(emurail.load("woods1", controller="xcs", frozen=True), range(100))
    simulation = emurail.load("woods1", controller="xcs", parameters={"explore": 6_000})
    steps(simulation, range(1_000, 1_600))
    simulation.export_learning("learnt")
    frozen = emurail.load("woods1", controller="xcs", learnt="learnt", frozen=True)
    assert steps(frozen, range(100)) < 1.9 < 15 < untrained
    frozen.export_learning("again")
    assert Path("again").read_bytes() == Path("learnt").read_bytes()


@pytest.mark.slow
def test_it_learns_to_fetch_a_key_though_the_reward_is_rare():
    simulation = emurail.load(write("house.emud", HOUSE))
    assert steps(simulation, range(100)) > 30
    steps(simulation, range(100, 900))
    assert steps(simulation, range(900, 1_000)) < 5.5


def test_a_frozen_learner_answers_what_it_has_never_seen_and_takes_no_note():
    learner = XCS()
    before = drill(learner, 100)
    learner.frozen = True
    assert trial(learner, {"bits": "01", "smell": "tar"}, lambda given: 5, ("jump", "duck")) in ("jump", "duck")
    assert rules(learner) == before
    assert learner.save_learning()["commands"] == ["left", "right"]


@pytest.mark.slow
@pytest.mark.parametrize("world", ["maze4", "wumpus", "house.emud", "first"])
def test_a_save_or_a_copy_in_mid_trial_goes_on_exactly(world):
    def run_on(simulation, ticks):
        for _ in range(ticks):
            if simulation.ended:
                simulation.reset(simulation.world.seed + 1)
            simulation.step()
        return simulation

    write("house.emud", HOUSE)
    simulation = run_on(emurail.load(world, controller="xcs", parameters={"population": 60, "breed-after": 3}), 430)
    while simulation.ended:
        run_on(simulation, 1)
    simulation.save("kept")
    twins = [emurail.load("kept"), simulation.copy()]
    for each in simulation, *twins:
        finish(each)
        run_on(each, 150 if each.world.is_episodic else 0)  # On a railway, a new trial would start from the save.
    assert [twin.files() for twin in twins] == [simulation.files()] * 2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("population", 0, "population is a whole number from 1 to 50,000, not 0"),
        ("population", 2.5, "population is a whole number"),
        ("rate", 0, "rate is above 0 and at most 1, not 0"),
        ("wildcards", 33, "wildcards is from 0 to 1, not 33"),
        ("breed-after", -1, "breed-after is from 0 to"),
        ("set-subsumption", 1, "takes yes or no"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(name, value, message):
    with pytest.raises(emurail.ControllerError, match=message):
        emurail.load("woods1", controller="xcs", parameters={name: value})


def test_a_sense_with_too_many_features_is_named_and_the_learner_goes_on():
    learner = XCS()
    with pytest.raises(ValueError, match=r"the sense scan takes it past 1,024 .* DISCRETE no"):
        trial(learner, {"scan": "01" * 600}, lambda given: 0)
    assert trial(learner, {"scan": "01"}, lambda given: 0) in ("left", "right")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("command", lambda array: array + 8),
        ("command", lambda array: array - 8),
        ("command", lambda array: array[1:]),
        ("numerosity", lambda array: array * 0),
        ("numerosity", lambda array: array * 0 + 50_000),
        ("numerosity", lambda array: array.astype(float)),
        ("conditions", lambda array: array[:, 1:].copy()),
        ("conditions", lambda array: array + 100),
        ("prediction", lambda array: array * np.nan),
        ("prediction", lambda array: np.full(array.shape, np.inf, np.float32)),
        ("fitness", lambda array: -array),
        ("niche", None),
    ],
)
def test_damaged_learning_is_refused(name, damage):
    step(emurail.load("maze4", controller="xcs"), 20).export_learning("learnt")
    (lesson,) = read_learned_states(Path("learnt"))
    array = lesson.arrays.pop(name)
    if damage:
        lesson.arrays[name] = damage(array)
    Path("learnt").write_bytes(packed([lesson]))
    with pytest.raises(emurail.ControllerError, match=f'of animat cannot take up .* damaged: "{name}"'):
        emurail.load("maze4", controller="xcs", learnt="learnt")


def test_a_damaged_state_is_refused():
    step(emurail.load("maze4", controller="xcs"), 1).save("kept")
    (file,) = (file for file in Path("kept").glob("*.emud") if '"given"' in file.read_text())
    file.write_text(file.read_text().replace('"given"', '"taken"'))
    with pytest.raises(emurail.ControllerError, match="its STATE is damaged"):
        emurail.load("kept")


def test_the_command_lists_the_fittest_rules_of_a_save_or_an_export():
    command("run", "woods1", "--controller", "xcs", "--trials", 30, "--save", "kept", "--export-learning", "learnt")
    (learner,) = json.loads(command("learnt", "learnt", "--json").stdout)["learners"]
    fitness = [row["fitness"] for row in learner["rows"]]
    assert fitness == sorted(fitness, reverse=True)
    title, headings, first, *rest = command("learnt", "kept", "--top", 3).stdout.splitlines()
    assert title == f"animat, under xcs: the first 3 of {len(fitness)} rows."
    assert headings.split() == ["if", "do", "prediction", "error", "fitness", "numerosity", "experience"]
    assert first.split()[:3] == [learner["rows"][0]["if"], *learner["rows"][0]["do"].split()]
    assert len(rest) == 2


def test_a_wide_column_is_listed_last():
    step(emurail.load("first", controller="qlearning"), 30).export_learning("learnt")
    assert command("learnt", "learnt").stdout.splitlines()[1].split() == ["do", "worth", "visits", "if"]


def test_a_learner_of_ones_own_is_loaded_for_listing_only_when_it_is_named():
    write(
        "mine.py",
        """
        import emurail

        @emurail.lean
        def double(number):
            return 2 * number

        @emurail.compiled
        def grown(number):
            return double(number) + 1

        class Mine(emurail.Controller):
            def process(self, percept):
                pass

            def save_learning(self):
                return {"count": grown(3)}

            @staticmethod
            def describe_learning(learning):
                return [learning]
        """,
    )
    command("run", "woods1", "--controller", "mine.py:Mine", "--export-learning", "learnt")
    refused = command("learnt", "learnt")
    assert refused.returncode == 1
    assert "Add --controller mine.py:Mine" in refused.stderr
    assert command("learnt", "learnt", "--controller", "mine.py:Mine").stdout.split()[-2:] == ["count", "7"]


def test_a_builder_lists_what_is_learnt_on_a_server(serve):
    enrol(Bea="builder")
    step(emurail.load(write("house.emud", HOUSE)), 30).export_learning("learnt")
    builder = serve("house.emud", "--state", "state", "--load-learning", "learnt", "--paused").sign_in("Bea")
    builder.say("learnt mouse 2", r"mouse, under xcs: the first 2 of \d+ rows.*prediction.*location=")
    builder.say("learnt key", "No controller of .*key.* learns")
    builder.say("learnt 1000", "Give a number of rows, from 1 to 500")


def test_a_server_compiles_before_it_opens_for_a_learner_that_a_rule_creates_later(serve):
    write(
        "nest.emud",
        """
        WORLD { }
        ROOM nest { }
        TEMPLATE chick { SKILLS go  CONTROL xcs }
        REACTION hatch { EVERY 1000  CREATE { LIKE chick  IN nest } }
        """,
    )
    server = serve("nest.emud", "--state", "state", env=os.environ | {"NUMBA_CACHE_DIR": "empty"})
    assert "Compiling the xcs controller" in server.await_log(r"(?s).*telnet [\d.]+ \d+\n")[0]
