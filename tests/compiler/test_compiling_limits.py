"""What does not compile, and what happens when a compiled world fails, grows, or needs the interpreter."""

import copy
import pickle

import numpy as np
import pytest
from helpers import command, load_text, write
from twins import Twins

import emurail
from emurail.compiler import runner
from emurail.compiler.kernel import layout
from emurail.envs import SlowEpisode
from emurail.laws.written import values
from emurail.laws.written.effect_runner import LONGEST_QUEUE
from emurail.laws.written.element_effects import MOST_ALIKE
from emurail.world import chance, parts

BASE = """WORLD { PLAYER ann  %s }
ROOM hall { }
TEMPLATE coin { }
ELEMENT ann { LOCATION hall  SKILLS act  PERCEIVES n  ATTRIBUTES { n 1  bag none } }
SENSE n { VALUE (actor.n %% 1000) }
"""


def world(rules, settings="LIMIT 20"):
    return write("world.emud", BASE % settings + rules)


def acting(batch, steps):
    return [batch.step(np.ones((batch.size, 1), int)) for _ in range(steps)][-1]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("ELEMENT bob { LOCATION hall\nCONTROL qlearning }", "the controller qlearning of bob (world.emud:7:9)"),
        ('ACTION act {\nSET (actor.name = "Anne") }', "a change to a name (world.emud:7:12)"),
        ("ACTION act {\nSET (actor.n = 9007199254740993) }", "a number of 2^53 or more (world.emud:7:16)"),
        ('ACTION act {\nREQUIRE (part("r{tick}")) }', "part(), unless it is given a constant label (world.emud:7:10)"),
        ('ACTION act {\nDO "put coin in box" }', "a DO that spells out what to put (world.emud:7:4)"),
        (
            "ELEMENT bob { LOCATION hall  CONTROL echo }\nBEHAVIOUR echo { RULE { WHEN heard  DO wait } }",
            "the texts in heard (world.emud:7:1)",
        ),
    ],
)
def test_check_names_the_line_that_prevents_compiling_and_the_world_still_runs(rules, cause):
    path = world(rules if "ACTION" in rules else rules + "\nACTION act { }")
    assert f"What does not compile is {cause}." in " ".join(command("check", path).stdout.split())
    batch = emurail.batch_env(path, 2)
    batch.reset()
    assert not batch.is_compiled and batch.step([[0], [0]])[0].shape == (2, 1, 1)


def test_check_says_that_a_world_compiles_and_free_text_that_no_agent_can_give_does_not_matter():
    path = world("ACTION act { }\nACTION rename { ARGUMENT to { TAKES text }  SET (actor.name = to) }")
    assert "it runs compiled" in command("check", path).stdout


@pytest.mark.parametrize(
    "effect",
    ["SET (actor.n = 1 / (tick - 7))", "IF { THAT (tick == 3)  DESTROY ann }", 'REWARD ("x" if tick > 2 else 1)'],
)
def test_a_rule_that_fails_raises_the_interpreters_error(effect):
    twins = Twins(world(f"ACTION act {{ {effect} }}", "LIMIT 20  WAIT-ACTION no")).play(20)
    assert "world.emud:6:" in twins.error and "ACTION act failed at tick" in twins.error
    assert twins.both("reset", lambda batch: batch.reset(1)).shape == (2, 1, 1)


def test_a_rule_that_runs_past_its_budget_raises_the_interpreters_error():
    rules = "ACTION act { EACH i { OF (range(1, tick * 20))  SET (actor.n += 1) } }"
    assert "past the budget of 500 steps" in Twins(world(rules, "LIMIT 20  BUDGET 500")).play(40).error


LARGE_NUMBERS = "ACTION act { SET (actor.n = actor.n * 1001 % 100000000000007)  REWARD (actor.n % 7) }\n"


def test_the_interpreter_takes_over_an_episode_whose_numbers_outgrow_the_machine():
    path = world(LARGE_NUMBERS + "METRIC last { VALUE (ann.n % 10) }")
    twins = Twins(path, 3).play(70)
    assert twins.episodes == 9 and twins.backend.handed_over >= 6 and not twins.error

    env, interpreted = emurail.gym_env(path), emurail.gym_env(path, scheduled=True)
    with pytest.warns(SlowEpisode, match=r"world.emud:6:\d+: this needs the interpreter.* reaches 2\^53"):
        for seed in (0, 1):
            assert repr(env.reset(seed=seed)) == repr(interpreted.reset(seed=seed))
            assert all(repr(env.step(1)) == repr(interpreted.step(1)) for _ in range(20))


COUNTING = "EACH i { OF (range(1, 90))  SET (ann.n = i) }"


@pytest.mark.parametrize(
    ("rules", "advice"),
    [
        ('ACTION act { SET (actor.bag = "{tick / 2}") }', "A text has a fraction in it"),
        ("ACTION act { }" + "".join(f"\nREACTION {name} {{ EVERY 1  {COUNTING} }}" for name in "abcd"), "Raise it"),
    ],
)
def test_the_warning_of_a_slow_episode_gives_its_cause(rules, advice):
    batch = emurail.batch_env(world(rules, "LIMIT 20  BUDGET 500"), 1)
    batch.reset()
    with pytest.warns(SlowEpisode, match=advice):
        acting(batch, 2)


@pytest.mark.parametrize(
    "rules",
    [
        "ACTION act { }" + "\nSETUP { EACH i { OF (range(1, 300))  SET (ann.n = i) } }" * 9,
        "ACTION act { }  ELEMENT bob { LOCATION hall  CONTROL random  SKILLS common, ring }\n"
        "ACTION ring { ARGUMENT n { AMONG (range(1, tick)) }  REWARD { WHO ann  AMOUNT n } }",
        "ACTION act { LEARN play }  ACTION play { SPECIAL yes  ARGUMENT a { AMONG (range(1, 40)) }\n"
        "ARGUMENT b { AMONG (range(1, 40)) }  REWARD (a * b) }",
        "GRID { ROWS 50  COLUMNS 50 }  ACTION act { EACH i { OF (range(1, 9))  MOVE { TO (pick(rooms())) } } }",
    ],
)
def test_ordinary_worlds_never_need_the_interpreter(rules):
    twins = Twins(world(rules, f"LIMIT 9  BUDGET {100_000 if 'play' in rules else 2000}")).play(20)
    assert not twins.error and not twins.backend.handed_over


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_batch_whose_step_failed_has_to_be_reset(scheduled):
    batch = emurail.batch_env(world("ACTION act { REWARD (1 / 0) }"), 3, scheduled=scheduled)
    batch.reset()
    with pytest.raises(emurail.EmurailError, match="divided by zero"):
        batch.step([[0], [1], [0]])
    with pytest.raises(emurail.EmurailError, match="Call reset or restore"):
        batch.step([[0], [0], [0]])
    batch.reset()
    batch.step([[0], [0], [0]])
    assert batch.state.tick.tolist() == [1, 1, 1]


def test_an_episode_that_is_too_long_to_play_again_says_what_to_do(monkeypatch):
    monkeypatch.setattr(runner, "MOST_HISTORY", 0)
    batch = emurail.batch_env(world("ACTION act { REWARD (1 / (5000 - tick)) }", ""), 1)
    batch.reset()
    with pytest.raises(emurail.EmurailError, match=r"world.emud:6:\d+: .* after 5,000 steps .* scheduled=True"):
        acting(batch, 5000)


def test_a_world_gets_as_much_memory_as_it_comes_to_need():
    rules = """
    SETUP { EACH i { OF (range(1, 300))  CREATE { LIKE coin  IN hall } } }
    ACTION act {
      EACH i { OF (range(1, tick * 20))  CREATE made { LIKE coin }  THEN { AFTER (i % 9 + 1)  DESTROY made } }
      SET (actor.bag = actor.bag + ["at {tick}", range(1, 100)])
      SET (actor.n = count(all(coin)) + count(actor.bag))
    }
    """
    twins = Twins(world(rules, "LIMIT 12")).play(26)
    assert twins.episodes == 4 and not twins.error and not twins.backend.handed_over


def test_what_is_destroyed_or_overwritten_is_freed():
    rules = """
    ACTION act {
      DESTROY (all(coin))
      CREATE made { LIKE coin }
      SET (made.bag = [tick, "at {tick % 10}"])
      TEMPORARILY { FOR 3  SET (actor.bag = range(1, tick % 9)) }
    }
    """
    batch = emurail.batch_env(world(rules, ""), 1)
    batch.reset()
    acting(batch, 100)
    before = batch._backend._runner.snapshot()[1].size
    acting(batch, 2000)
    assert batch._backend._runner.snapshot()[1].size == before


@pytest.mark.filterwarnings("ignore::emurail.envs.SlowEpisode")
@pytest.mark.parametrize("steps", [2, 9])  # Before the interpreter takes over, and after.
def test_snapshots_copies_and_pickles_go_on_alike(steps):
    batch = emurail.batch_env(world(LARGE_NUMBERS + "SETUP { SET (ann.n = roll(1, 999)) }"), 3)
    batch.reset()
    acting(batch, steps)
    snapshot, twins = batch.snapshot(), [copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))]
    expected = repr(acting(batch, 30))
    for restored in (batch, emurail.batch_env("world.emud", 3)):
        restored.restore(snapshot)
        twins.append(restored)
    assert [repr(acting(twin, 30)) for twin in twins] == [expected] * 4


def test_a_sense_that_outgrows_its_encoding_raises_the_interpreters_error():
    rules = "WORLD { PLAYER a }  ROOM r { }  ELEMENT a { LOCATION r  PERCEIVES s }  SENSE s { VALUE (range(0, tick)) }"
    assert "Give the SENSE a LENGTH" in Twins(write("list.emud", rules)).play(5).error


DICE = "ACTION act { SET (actor.n = roll(1, 999)) }"


def rolls(simulation):
    simulation.step()
    return [simulation.step() or simulation.part("ann").attributes["n"] for _ in range(3)]


class Acting(emurail.Controller):
    def process(self, percept):
        return "act"


def test_a_seed_keeps_its_old_draws_under_a_setting_and_in_a_save():
    old = emurail.load(world(DICE), controller=Acting, settings={"draws": "old"})
    old.save("save")
    assert rolls(old) == OLD_ROLLS != rolls(emurail.load("world.emud", controller=Acting))
    assert rolls(emurail.load("save", controller=Acting)) == OLD_ROLLS
    assert "a random draw under DRAWS old (world.emud:6:29)" in " ".join(
        command("check", "world.emud", "--set", "draws=old").stdout.split()
    )


OLD_ROLLS = [701, 770, 424]  # As format 1 drew them.


def test_an_attribute_called_draws_is_still_set_by_its_name():
    simulation = load_text("WORLD { ATTRIBUTES { draws 1 } }", settings={"draws": 5})
    assert simulation.world.parts.void.attributes["draws"] == 5


def test_the_machines_limits_are_within_the_interpreters():
    assert layout.HEAP_WORDS <= values.LONGEST_LIST and layout.LONGEST_TEXT <= values.LONGEST_TEXT
    assert layout.LONGEST_QUEUE <= LONGEST_QUEUE and layout.MOST_ELEMENTS <= MOST_ALIKE
    assert (layout.IDS_OF_A_KIND, layout.IDS_OF_A_ZONE) == (parts.NUMBERS, parts.KINDS * parts.NUMBERS)
    assert layout.SEED_HALF == chance.SEED_HALF


@pytest.mark.parametrize(
    "rules",
    [
        "ACTION act { EACH self { OF ([1, 2])  REWARD self } }",
        # A memory that has the name of one of the compiler's own columns.
        """ELEMENT dog { LOCATION hall  CONTROL guard }
        BEHAVIOUR guard { MEMORY { original 0 }  RULE { WHEN (original > 3)  DO bark }  RULE { SET (original += 1) } }
        ACTION bark { REWARD { WHO ann  AMOUNT 1 } }
        ACTION act { TEMPORARILY { FOR 3  SET (dog.guard = 7) } }""",
        # A label that begins another choice.
        """ELEMENT lamp { LOCATION hall }  ELEMENT dog { LOCATION hall  CONTROL any  SKILLS use }  ACTION act { }
        BEHAVIOUR any { RULE { DO (pick(commands)) } }
        ACTION use { ARGUMENT it-or { AMONG (["lamppost", lamp]) }  REWARD { WHO ann  AMOUNT (it-or == lamp) } }""",
        # A reference that gets shorter.
        """ZONE a { ROOM r { }  ELEMENT lamp { LOCATION r } }  ZONE b { ROOM s { }  ELEMENT lamp { LOCATION s } }
        ELEMENT bob { LOCATION hall  CONTROL seeing  PERCEIVES x }  SENSE x { VALUE (a.lamp) }
        BEHAVIOUR seeing { RULE { WHEN (x == "lamp")  DO cheer } }  ACTION cheer { REWARD { WHO ann  AMOUNT 1 } }
        ACTION act { DESTROY (b.lamp) }""",
    ],
)
def test_awkward_names_agree(rules):
    assert not Twins(world(rules)).play(25).error


@pytest.mark.parametrize(
    "rules",
    [
        "ACTION act { ARGUMENT big { AMONG 9007199254740993, 1 }  REWARD (big % 2) }",
        "ROOM loft { }  EXIT { FROM hall  TO loft  NAME hatch }  ELEMENT hatch { LOCATION hall }\n"
        "ACTION act { LEARN open }",
    ],
)
def test_what_the_machine_would_get_wrong_is_not_compiled(rules):
    assert not emurail.batch_env(world(rules), 1).is_compiled


def test_memory_grows_once_for_all_the_worlds_that_need_it():
    batch = emurail.batch_env(
        world("ACTION act { }  SETUP { EACH i { OF (range(1, 40))  CREATE { LIKE coin  IN hall } } }"), 64
    )
    batch.reset()
    assert batch._backend._runner._states.shape[1] < 4096 and not batch._backend.handed_over


def test_a_snapshot_does_not_fit_a_batch_with_other_agents():
    batches = [
        emurail.batch_env(world("ACTION act { }  ELEMENT bob { LOCATION hall }"), 1, agents=[it])
        for it in ("ann", "bob")
    ]
    batches[0].reset()
    with pytest.raises(emurail.EmurailError, match="no snapshot of a batch"):
        batches[1].restore(batches[0].snapshot())


def test_an_episode_can_be_played_again_after_a_snapshot_that_fills_the_history():
    batches = [emurail.batch_env(world("ACTION act { REWARD (1 / (300 - tick)) }", ""), 1) for _ in range(2)]
    batches[0].reset()
    acting(batches[0], runner.INITIAL_HISTORY_STEPS)
    batches[1].restore(batches[0].snapshot())
    with pytest.raises(emurail.EmurailError, match="cannot be divided by zero"):
        acting(batches[1], 50)
