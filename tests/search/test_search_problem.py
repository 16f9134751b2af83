"""`search_problem`: states that can be restored in any order, and that are equal when their futures are."""

import copy
import pickle
import random
import re
from collections import Counter, deque

import pytest
from helpers import ROOT, write

import emurail

EVERYTHING = """
WORLD { PLAYER ann  LIMIT 60 }
ROOM hall { }  ROOM yard { }
EXIT { FROM hall  TO yard  NAME out  BACK in  LENGTH 2  ATTRIBUTES { openable yes } }
TEMPLATE sack { NAME "a sack"  CAPACITY 3 }
TEMPLATE coin { NAME "a coin" }
TEMPLATE imp { NAME "an imp"  CONTROL random }
ELEMENT ann { LOCATION hall }
ELEMENT lamp { LOCATION hall  NAME "a lamp"  CAPACITY 1 }
ACTION conjure { REQUIRE (count(all(sack)) < 2)  CREATE made { LIKE sack }  CREATE { LIKE coin  IN made } }
ACTION mint { REQUIRE (count(all(coin)) < 3)  CREATE { LIKE coin }  REWARD 1 }
ACTION summon { REQUIRE (count(all(imp)) < 1)  CREATE { LIKE imp } }
ACTION burn { DESTROY (all(sack) + all(imp)) }
ACTION smash { DELAY 3  DESTROY lamp  FORGET smash }
ACTION polish { REQUIRE (lamp != none)  TEMPORARILY { FOR 3  SET (lamp.name = "a bright lamp")  SET (here.glow += 1) } }
ACTION ring { THEN { AFTER 2  SET (world.rung = not world.rung) } }
REACTION draught { EVERY 2  SET (yard.cold = lamp != none and lamp.location == yard or none) }
"""
CORRIDOR = """
WORLD { PLAYER ann }
ROOM hall { }  ROOM yard { }
EXIT { FROM hall  TO yard  NAME out  BACK in }
ELEMENT ann { LOCATION hall }
ACTION earn { REWARD 1 }
"""
BOB = "ELEMENT bob { LOCATION hall  CAPACITY 1  CONTROL random }  ELEMENT coin { LOCATION bob }"
ROUTINES = "REACTION a { EVERY 2  WHO ann  REWARD 1 }  REACTION b { EVERY 3  WHO ann  REWARD 2 }"


@pytest.fixture
def problem_of(tmp_path):
    return lambda text: emurail.search_problem(write(tmp_path / "world.emud", text))


def explore(problem, steps, rng):
    """Step from states picked at random, so that the world jumps between histories. Return each with its plan."""
    found = [(problem.start, [])]
    for _ in range(steps):
        state, plan = rng.choice([each for each in found if not each[0].ended][-12:])
        commands = {agent: rng.choice(problem.actions(state, agent)) for agent in state.agents}
        found.append((problem.step(state, commands), [*plan, commands]))
    return found


def simulate(source, plan, seed):
    class Follower(emurail.Controller):
        def process(self, percept):
            return plan[percept.tick].get(percept.element)

    simulation = emurail.load(source, seed, controller=Follower)
    for _ in plan:
        simulation.step()
    return simulation


def shortest_ending(problem):
    frontier, seen = deque([problem.start]), {problem.start}
    while not (state := frontier.popleft()).ended:
        following = {problem.step(state, action) for action in problem.actions(state)} - seen
        seen |= following
        frontier += following
    return state


def test_breadth_first_search_finds_the_shortest_solution_of_sokoban():
    solved = shortest_ending(emurail.search_problem("sokoban"))
    assert (solved.tick, solved.ended, solved.score) == (33, "every box is on a goal", 67)


@pytest.mark.parametrize("name", ["sokoban", "frozenlake", "taxi", "crossing", "wumpus", "woods1", "santa-fe", "all"])
def test_a_restored_state_is_the_world_that_a_simulation_of_its_plan_reaches(name, tmp_path):
    source = write(tmp_path / "world.emud", EVERYTHING.replace("  CONTROL random", "")) if name == "all" else name
    problem, rng = emurail.search_problem(source, seed=3), random.Random(1)
    for state, plan in rng.sample(explore(problem, 300, rng), 12):
        simulation = simulate(source, plan, 3)
        assert problem.restore(state).digest() == simulation.digest()
        assert (state.tick, problem.metrics(state)) == (simulation.tick, simulation.metrics())


@pytest.mark.parametrize("seed", range(5))
def test_a_state_is_the_same_whatever_was_restored_before_it(problem_of, seed):
    problem, rng = problem_of(EVERYTHING), random.Random(seed)
    for state, plan in rng.sample(explore(problem, 400, rng), 8):
        fresh = problem_of(EVERYTHING)
        direct = fresh.start
        for commands in plan:
            direct = fresh.step(direct, commands)
        assert problem.restore(state).digest() == fresh.world.digest()
        assert (state.agents, state.scores) == (direct.agents, direct.scores)


def test_equal_states_have_the_same_actions_and_rewards_and_equal_successors(problem_of):
    problem = problem_of(EVERYTHING)
    first_seen, frontier, pairs = {problem.start: problem.start}, deque([problem.start]), []
    while len(first_seen) < 600:
        state = frontier.popleft()
        for action in problem.actions(state, "ann"):
            following = problem.step(state, {"ann": action})
            if first_seen.setdefault(following, following) is following:
                frontier.append(following)
            else:
                pairs.append((first_seen[following], following))
    assert any(one.tick != other.tick for one, other in pairs)
    for one, other in random.Random(0).sample(pairs, 150):
        for action, twin in zip(problem.actions(one, "ann"), problem.actions(other, "ann"), strict=True):
            after_one, after_other = problem.step(one, {"ann": action}), problem.step(other, {"ann": twin})
            assert after_one == after_other
            assert after_one.score - one.score == after_other.score - other.score


@pytest.mark.parametrize(
    ("more", "actions", "is_equal"),
    [
        ("", ["out", "in"], True),
        ("", ["out"], False),
        ("", ["earn"], True),
        ("METRIC steps { VALUE (tick + ann.score) }", ["earn"], True),
        ('ENDING { WHEN (ann.score > 5)  TEXT "rich" }', ["earn"], False),
        ('ENDING { WHEN (ann.score > 5)  TEXT "rich" }', ["wait"], True),
        ("ACTION late { REQUIRE (tick > 5) }", ["wait"], False),
        (ROUTINES, ["wait"] * 4, False),
        (ROUTINES, ["wait"] * 6, True),
        ("ACTION light { THEN { AFTER 2  REWARD 1 } }", ["light", "wait"], False),
        ("ACTION light { THEN { AFTER 2  REWARD 1 } }", ["light", "wait", "wait"], True),
        ("ACTION flash { TEMPORARILY { FOR 2  SET (here.lit = yes) } }", ["flash", "wait", "wait"], True),
        ("ACTION unlearn { FORGET earn }", ["unlearn"], False),
        ("SETUP { SET (world.x = tick + roll(1, 6)) }", ["wait"], True),
        ("SETUP { SET (world.x = 1) }  ACTION flag { SET (world.x = true) }", ["flag"], False),
        ("SENSE noise { VALUE (roll(1, 6)) }", ["wait"], False),
    ],
)
def test_states_differ_in_just_what_can_affect_the_future(problem_of, more, actions, is_equal):
    problem = problem_of(CORRIDOR + more)
    state = problem.start
    for action in actions:
        state = problem.step(state, action)
    assert (len({state, problem.start}) == 1) == is_equal


def test_a_world_that_creates_and_destroys_has_few_states(problem_of):
    problem = problem_of("""
        WORLD { PLAYER ann }  ROOM hall { }  TEMPLATE coin { }  ELEMENT ann { LOCATION hall  SKILLS mint, melt }
        ACTION mint { REQUIRE (count(all(coin)) < 2)  CREATE made { LIKE coin }  SET (world.newest = made) }
        ACTION melt { DESTROY (first(all(coin))) }""")
    states = {problem.start}
    for _ in range(8):
        states |= {problem.step(state, action) for state in states for action in problem.actions(state)}
    assert len(states) == 4  # No coin yet, one, two, and none any more.


def test_a_busy_agent_can_only_wait_until_its_action_is_done(problem_of):
    problem = problem_of(CORRIDOR + "ACTION dig { DELAY 2  REWARD 5 }")
    digging = problem.step(problem.start, "dig")
    assert problem.actions(digging) == ("wait",)
    done = problem.step(digging, "wait")
    assert (done.score, problem.actions(done)) == (5, problem.actions(problem.start))


def test_a_created_agent_is_moved_by_the_search_and_keeps_its_score_when_destroyed(problem_of):
    problem = problem_of(EVERYTHING)
    summoned = problem.step(problem.start, "summon")
    _, imp = summoned.agents
    gone = problem.step(problem.step(summoned, {imp: "mint"}), {"ann": "burn"})
    assert (gone.agents, gone.scores) == (("ann",), {"ann": 0, imp: 1})


def test_resampling_draws_the_slips_of_frozenlake_anew_and_repeatably():
    series = []
    for _ in range(2):
        problem = emurail.search_problem("frozenlake", seed=1, resample=True)
        (south,) = (action for action in problem.actions(problem.start) if action.endswith("south"))
        states = [problem.step(problem.start, south) for _ in range(900)]
        series.append([problem.senses(state) for state in states])
    outcomes = Counter(states)
    assert len(outcomes) == 3 and problem.start in outcomes
    assert all(250 < count < 350 for count in outcomes.values())
    assert series[0] == series[1]


def test_with_fixed_luck_a_search_finds_the_tick_at_which_a_gamble_wins(tmp_path):
    source = write(tmp_path / "world.emud", CORRIDOR + 'ACTION try { IF { THAT (chance(0.05))  END "won" } }')
    won = shortest_ending(emurail.search_problem(source, seed=1))
    assert won.tick > 2 and simulate(source, [{"ann": "try"}] * 200, 1).tick == won.tick


def test_a_search_opens_unlocks_puts_and_gives(problem_of):
    problem = problem_of("""
        WORLD { PLAYER ann }
        ROOM hall { }  ROOM vault { }
        EXIT { FROM hall  TO vault  NAME north  BACK south  ATTRIBUTES { closed yes  locked yes  opens-with (key) } }
        ELEMENT ann { LOCATION hall  CAPACITY 1 }  ELEMENT key { LOCATION hall }
        ELEMENT box { LOCATION vault  CAPACITY 1  FIXED yes }
        ENDING { WHEN (has(box, key))  TEXT "stowed" }""")
    assert shortest_ending(problem).tick == 5  # Take, unlock, open, go and put.
    problem = problem_of(CORRIDOR.replace("ann { LOC", "ann { CAPACITY 1  LOC") + BOB)
    assert "give coin to ann" in problem.actions(problem.start, "bob")
    assert problem.senses(problem.step(problem.start, {"bob": "give coin to ann"}), "ann") == {"carrying": ("coin",)}


def test_a_search_starts_from_a_save_and_stops_at_the_limit(tmp_path):
    simulate("sokoban", [{"keeper": "move south"}], None).save(tmp_path / "save")
    assert shortest_ending(emurail.search_problem(tmp_path / "save")).tick == 33
    problem = emurail.search_problem("sokoban", settings={"limit": 5})
    last = problem.start
    for _ in range(5):
        last = problem.step(last, "wait")
    assert last != problem.start
    assert (last.ended, problem.actions(last)) == ("the limit of 5 ticks was reached", ())
    with pytest.raises(emurail.EmurailError, match="the trial has ended"):
        problem.step(last, "move north")


def test_a_change_by_hand_is_captured_and_leaves_other_states_alone():
    problem = emurail.search_problem("sokoban")
    parts = problem.restore(problem.start).parts
    parts.move(parts.find("keeper"), parts.find("2,2"))
    assert problem.capture() == problem.step(problem.start, "move north")
    assert problem.senses(copy.deepcopy(problem.start))["me"] == "3,2"


def test_a_failed_rule_leaves_the_states_usable(problem_of):
    problem = problem_of(CORRIDOR + "ACTION fail { MOVE { TO yard }  REWARD (1 / (ann.score * 0)) }")
    before = problem.world.digest()
    with pytest.raises(emurail.EmurailError, match="divided by zero"):
        problem.step(problem.start, "fail")
    assert problem.restore(problem.start).digest() == before


def test_mistakes_are_named():
    sokoban, crossing = emurail.search_problem("sokoban"), emurail.search_problem("crossing")
    for mistake, message in [
        (lambda: emurail.search_problem("first"), "cannot be searched, as the rail laws"),
        (lambda: sokoban.step(sokoban.start, "mvoe north"), "unknown command 'mvoe north'. Did you mean move"),
        (lambda: sokoban.step(sokoban.start, {"keper": "move north"}), "no agent called keper.*Did you mean keeper"),
        (lambda: sokoban.actions(crossing.start), "not a state of this search problem"),
        (lambda: crossing.step(crossing.start, "wait"), "several agents"),
        (lambda: pickle.dumps(sokoban.start), "cannot be pickled"),
    ]:
        with pytest.raises(emurail.EmurailError, match=message):
            mistake()


def test_a_level_with_the_keeper_on_a_goal_can_be_pasted_into_sokoban(problem_of):
    text = (ROOT / "worlds/sokoban/world.emud").read_text("utf-8")
    level = '"""\n######\n#+$  #\n#    #\n######\n"""'
    assert shortest_ending(problem_of(re.sub('""".*"""', level, text, flags=re.DOTALL))).tick == 5
