"""The classic worlds give the figures that are known of them."""

import json
import re
from statistics import fmean

import pytest
from helpers import ROOT, Script, command, finish, load_text, step

import emurail
from emurail.control.trials import run_trials
from emurail.language.source_files import bundled_worlds

WUMPUS = (bundled_worlds()["wumpus"] / "world.emud").read_text("utf-8")
# The cave in Russell and Norvig's figure.
BOOK_CAVE = re.sub(
    r"  LET \(others.*?\n}",
    """EACH room { OF ([square(3, 2), square(1, 2), square(0, 3)])  CREATE { LIKE pit  IN room } }
       CREATE { LIKE wumpus  IN (square(1, 0)) }  CREATE { LIKE gold  IN (square(1, 1)) } }""",
    WUMPUS,
    flags=re.DOTALL,
)
BITS = ("stench", "breeze", "glitter", "bump", "scream")


def trials(simulation, count):
    return list(run_trials(simulation, count, None, lambda done: None, lambda: None))


def mean(results, metric):
    return fmean(trial["metrics"][metric] for trial in results)


def play_the_book_cave(commands):
    script = Script(*commands.split())
    simulation = step(load_text(BOOK_CAVE, controller=script), len(commands.split()) + 1)
    percepts = script.percepts + [script.percept] * bool(simulation.ended)
    return simulation, percepts[-1], [{bit for bit in BITS if percept.senses[bit]} for percept in percepts]


def test_the_gold_is_fetched_from_the_books_cave():
    way = "left forward right forward left forward grab left left forward forward right forward climb"
    simulation, last, felt = play_the_book_cave(way)
    assert felt[:7] == [set(), set(), {"stench"}, {"stench"}, set(), set(), {"stench", "breeze", "glitter"}]
    assert felt[7] == {"stench", "breeze"}
    assert simulation.metrics() == {"score": 1000 - 14, "gold": 1, "died": 0}
    assert (last.state, last.gold, last.arrows, last.score, last.finished) == ("victorious", 1, 1, 986, True)


def test_a_bump_and_a_scream_last_for_one_percept_and_the_stench_stays():
    _, last, felt = play_the_book_cave("right forward left left shoot shoot forward forward")
    assert felt == [set(), set(), {"bump"}, set(), set(), {"scream"}, set(), {"stench"}, {"stench"}]
    assert (last.state, last.arrows, last.score) == ("alive", 0, -8 - 10)


@pytest.mark.parametrize("way", ["forward forward", "left forward forward"])
def test_a_pit_or_the_living_wumpus_kills(way):
    simulation, last, _ = play_the_book_cave(way)
    assert simulation.metrics() == {"score": -1000 - len(way.split()), "gold": 0, "died": 1}
    assert last.state == "dead"


def test_climbing_works_only_at_the_start():
    simulation, last, _ = play_the_book_cave("forward climb")
    assert (simulation.ended, last.score) == (None, -2)


def test_the_player_is_told_nothing_of_where_things_are():
    _, last, _ = play_the_book_cave("forward")
    assert set(last.senses) == {*BITS, "state", "gold", "arrows"}


@pytest.mark.slow
def test_the_hunter_scores_as_the_reference_agent_and_never_dies():
    results = trials(emurail.load("wumpus"), 2000)
    assert mean(results, "score") == pytest.approx(337, abs=25)
    assert mean(results, "died") == 0


@pytest.mark.slow
def test_a_random_player_dies_in_three_caves_of_ten():
    results = trials(emurail.load("wumpus", controller="random"), 3000)
    assert mean(results, "score") == pytest.approx(-315, abs=25)
    assert mean(results, "died") == pytest.approx(0.305, abs=0.025)


def test_the_size_and_the_scores_of_the_cave_can_be_set():
    words = (
        "run wumpus --controller random --trials 30 --set size=7 --set death=-10000 --set step=0 --set shot=0 --json"
    )
    scores = {trial["metrics"]["score"] for trial in json.loads(command(*words.split()).stdout)["trials"]}
    assert {-10_000, 0} <= scores <= {-10_000, 0, 1000}
    assert len(emurail.load("wumpus", settings={"size": 7}).world.parts.rooms()) == 49


@pytest.mark.parametrize(("limit", "eaten", "steps"), [(600, 89, 545), (400, 79, 400)])
def test_kozas_ant(limit, eaten, steps):
    assert finish(emurail.load("santa-fe", settings={"limit": limit})) == {"eaten": eaten, "steps": steps}


def steps_to_food(simulation):
    """From each empty square, by the world's own exits."""
    rooms = simulation.world.parts.rooms()
    steps = {room: 0 for room in rooms if room.attributes.get("food")}
    while len(steps) < len(rooms):
        known = dict(steps)
        for room in set(rooms) - set(known):
            if onward := [known[way.destination] for way in room.exits if way.destination in known]:
                steps[room] = min(onward) + 1
    return {room.label: count for room, count in steps.items() if count}


@pytest.mark.parametrize(
    ("name", "optimum", "starts", "percepts", "bits"),
    [("woods1", 1.6875, 16, 16, 16), ("woods2", 1.6875, 288, 70, 24), ("maze4", 3.5, 26, 26, 16)],
)
def test_the_woods_have_their_known_distances_and_percepts(name, optimum, starts, percepts, bits):
    simulation = emurail.load(name)
    steps, animat, seen = steps_to_food(simulation), simulation.part("animat"), set()
    for label in steps:
        simulation.world.parts.move(animat, simulation.part(label))
        seen.add(simulation.world.senses(animat)["around"])
    assert (fmean(steps.values()), len(steps), len(seen)) == (optimum, starts, percepts)
    assert set(map(len, seen)) == {bits}


def test_the_animat_senses_from_the_north_clockwise():
    simulation = emurail.load("woods1")
    simulation.world.parts.move(simulation.part("animat"), simulation.part("2,3"))
    assert simulation.world.senses(simulation.part("animat")) == {"around": "00" * 5 + "10" + "11" + "00"}


@pytest.mark.parametrize("name", ["woods1", "maze4"])
def test_qlearning_finds_the_shortest_way_from_every_start(name):
    learner = emurail.load(name, controller="qlearning")
    trials(learner, 300)
    learner.export_learning("learnt")
    frozen, taken = emurail.load(name, learnt="learnt", frozen=True), {}
    for seed in range(1000, 1300):
        frozen.reset(seed)
        start = frozen.part("animat").location.label
        taken[start] = finish(frozen)["steps"]
    assert taken == steps_to_food(frozen)


@pytest.mark.slow
def test_qlearning_learns_to_take_the_loop_round_a_wreck():
    line = ROOT / "tests/worlds/blocked-line"
    assert finish(emurail.load(line, controller={"pupil": "greedy"}))["arrived"] == 0
    results = trials(emurail.load(line), 200)
    assert mean(results[:5], "on_time") < 0.5
    assert mean(results[-50:], "on_time") > 0.9


def test_no_python_outside_the_controllers_knows_these_worlds():
    sources = {path: path.read_text("utf-8") for path in (ROOT / "emurail").rglob("*.py")}
    assert len(sources) > 50
    assert [path for path, text in sources.items() if re.search(r"(?i)\b(wumpus|pits?|pellets?)\b", text)] == []
