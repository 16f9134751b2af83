"""When drivers and dispatchers are asked, what they are told, and how the scripted players do by the text alone."""

import runpy

import pytest
from helpers import ROOT

import emurail
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.roles.conflict_watch import MOST_CONFLICTS, _most_urgent
from emurail.laws.rail.roles.forecast import Conflict

dispatch = runpy.run_path(ROOT / "examples/text_dispatcher.py")["play"]
hunt = runpy.run_path(ROOT / "examples/text_hunter.py")["play"]

BREAKDOWN = "AT 06:20  DO breakdown  ON down-0605  FOR 20min"
# First come, first served, two trains fill the loop one way while a third fills the station that they make for.
CROWDED = """
WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s }  LIMIT 09:00 }
ZONE line {
  STATION a { PLATFORMS 2 }  STATION b { PLATFORMS 2 }  STATION c { PLATFORMS 2 }  STATION d { PLATFORMS 2 }
  LINE ab { FROM a  TO b  LENGTH 6km  SPEED 60km/h }
  LINE bc { FROM b  TO c  LENGTH 6km  SPEED 60km/h }
  LINE cd { FROM c  TO d  LENGTH 6km  SPEED 60km/h }
  SERVICE down { FIRST 06:05  EVERY 5min  LAST 06:15  START a  STOP { AT b  DWELL 8min }  TARGET d  ARRIVE +40min }
  SERVICE up { FIRST 06:05  EVERY 5min  LAST 06:15  START d  STOP { AT c  DWELL 8min }  TARGET a  ARRIVE +40min }
}
"""


def written(text):
    return Blueprint.from_texts({"world.emud": text})


def branch(*schedules):
    text = (ROOT / "worlds/branch/world.emud").read_text()
    return written(
        text.replace(f"# SCHEDULE {{ {BREAKDOWN} }}", "".join(f"SCHEDULE {{ {each} }}" for each in schedules))
    )


def waited(env, seed=1):
    """The texts of an episode in which the player only waits, and its last info."""
    text, info = env.reset(seed=seed)
    texts, total = [text], 0
    while not info["done"]:
        text, reward, _, _, info = env.step("wait")
        texts.append(text)
        total += reward
        assert len(texts) < 60
    assert total == pytest.approx(info["score"])
    return texts, info


def test_the_text_hunter_scores_as_the_bundled_one_does():
    env = emurail.text_env("wumpus")
    scores = [hunt(env, seed)[0] for seed in range(60)]
    assert scores == [env.score_of("hunter", seed) for seed in range(60)]
    assert max(scores) > 900


@pytest.mark.parametrize(
    "breakdown",
    [BREAKDOWN, "AT 06:10  DO breakdown  ON down-0605  FOR 40min", "AT 06:50  DO breakdown  ON up-0639  FOR 45min"],
)
def test_the_text_dispatcher_clears_a_breakdown_on_the_branch(breakdown):
    env = emurail.text_env(branch(breakdown))
    score, transcript = dispatch(env, 1)
    assert "Arrived: 10 of 10" in transcript[-1]
    assert "There is no deadlock." in transcript[-1]
    assert 0 > score >= env.score_of("planner", 1)


@pytest.mark.parametrize(("world", "trains"), [(written(CROWDED), 6), ("crosslink", 24), ("first", 2)])
def test_the_text_dispatcher_avoids_the_deadlock_that_waiting_leads_to(world, trains):
    env = emurail.text_env(world)
    texts, idle = waited(env)
    warned = next(turn for turn, text in enumerate(texts) if "Deadlock ahead" in text)
    assert any("\nDeadlock: " in text for text in texts[warned + 1 : -1])
    score, transcript = dispatch(env, 1)
    assert f"Arrived: {trains} of {trains}" in transcript[-1]
    assert score > idle["score"]
    assert len(transcript) // 2 < 100
    assert max(map(len, transcript[1:])) < 2500


def test_a_dispatcher_is_asked_at_the_breakdown_and_at_the_repair():
    texts, _ = waited(emurail.text_env(branch(BREAKDOWN)))
    assert texts[1].startswith("06:20.")
    assert texts[1].endswith("down-0605 has broken down between Moorside and Fenwick Quay, until 06:40.")
    assert texts[2].endswith("down-0605 is repaired.")
    assert len(texts) == 4


def test_a_fault_that_is_still_to_come_changes_no_text():
    prying = [
        "map",
        "orders",
        "status down-0605",
        "why down-0605",
        "timetable down-0605",
        "failures",
        "help all",
        "queue",
    ]
    commands = [*prying, "hold down-0605", "wait 7min", "run down-0605", "wait until 06:19", *prying]

    def seen(world, seed):
        env = emurail.text_env(world)
        return [env.reset(seed=seed), *((env.step(command), env.render()) for command in commands)]

    # Were it known, this failure would be forecast to keep trains waiting.
    assert seen(branch(BREAKDOWN, "AT 06:21  DO failure  ON lower  FOR 50min"), 1) == seen(branch(), 2)


def test_orders_take_no_time_and_wait_lets_it_run():
    env = emurail.text_env("branch")
    env.reset(seed=1)
    info = env.step("hold down-0605; hold down-0635")[4]
    assert (info["tick"], info["kind"]) == (0, "action")
    assert "hold" in env.step("orders")[0]
    assert env.step("wait 2 minutes")[0].startswith("06:02.")
    assert 'down-0605 could go on from Fenwick Junction: type "run down-0605"' in env.step("continue")[0]
    assert env.step("wait 0")[4]["kind"] == env.step("wait until 05:00")[4]["kind"] == "refused"


@pytest.mark.parametrize(
    "text", ["siding down-0605", "hold nothing", "break down-0605 10min", "auto all", "drive down-0605"]
)
def test_an_order_that_cannot_be_given_changes_nothing(text):
    env = emurail.text_env("branch")
    env.reset(seed=1)
    assert env.step(text)[4]["kind"] == "refused"
    assert env.give_up()["score"] == 0


def test_a_train_that_is_held_for_ever_is_reminded_of_less_and_less_often():
    env = emurail.text_env("branch")
    env.reset(seed=1)
    texts = [env.step("hold down-0605; wait")[0]]
    while "The episode is over" not in texts[-1]:
        texts.append(env.step("wait")[0])
    assert 2 < sum("Still standing as ordered: down-0605" in text for text in texts) < 8


def test_the_planner_runs_a_dispatchers_trains_only_if_it_is_asked_for():
    simulation = emurail.load("first", 1)
    while not simulation.ended:
        simulation.step()
    planned = sum(simulation.scores().values())
    assert waited(emurail.text_env("first", controller="planner"))[1]["score"] == planned
    env = emurail.text_env("first")
    assert waited(env)[1]["score"] < planned == env.score_of("planner", 1)


def test_a_seat_that_is_made_for_the_player_leaves_the_breakdowns_as_they_were():
    simulation = emurail.load("crosslink", 1)
    while not simulation.ended:
        simulation.step()
    metrics = simulation.metrics()
    assert emurail.text_env("crosslink").score_of("planner", 1) == metrics["score"] + metrics["on_time"]


def test_giving_up_scores_as_waiting_does():
    env = emurail.text_env("crosslink", "north")
    _, idle = waited(env)
    env.reset(seed=1)
    assert env.give_up()["score"] == idle["score"]


def test_an_endangered_connection_is_asked_about_before_the_train_leaves():
    text = (ROOT / "worlds/regional/world.emud").read_text()
    late = "SCHEDULE { AT 07:15  DO breakdown  ON express-down-0712  FOR 8min }\n  SEAT control"
    demand = (ROOT / "worlds/regional/demand.emud").read_text()
    files = {"world.emud": text.replace("SEAT control", late), "demand.emud": demand}
    env = emurail.text_env(Blueprint.from_texts(files, {"limit": "08:00"}))
    text, info = env.reset(seed=1)
    while '"keep branch-down-0728"' not in text:
        assert not info["done"]
        text, _, _, _, info = env.step("wait")
    env.step("keep branch-down-0728; wait 2min")
    assert "Stanmoor" in env.step("status branch-down-0728")[0].partition("\n")[0]
    assert "standing" in env.step("status branch-down-0728")[0]


def drive(env, seed):
    """Drive by the cab's words. Returns the last text and info, and the number of turns."""
    (text, info), turns = env.reset(seed=seed), 0
    while not info["done"]:
        command = "wait"
        if "Set the switch" in text or "may go" in text:
            ways = text.rpartition("Switch ")[2].partition(": ")[2].split()
            command = f"{ways[0]}; forward" if ways[1:2] == ["leads"] else "forward"
        if "is a stop" in text:
            command = "approach"
        text, _, _, _, info = env.step(command)
        turns += 1
    return text, info, turns


@pytest.mark.parametrize("train", ["lark", "plover", "rambler"])
def test_a_driver_who_does_as_the_cab_says_arrives_in_a_few_turns(train):
    text, info, turns = drive(emurail.text_env("junction", train), 1)
    assert "You have arrived" in text
    assert "did not call" not in text
    assert info["ended"] == "your journey is over"
    assert turns < 25


def test_a_driver_on_lines_hands_the_train_over_at_the_end_of_the_trip():
    env = emurail.parallel_text_env("branch", ["down-0605", "up-0709"])
    env.reset(seed=1)
    scores = {}
    while env.agents:
        infos = env.step(dict.fromkeys(env.agents, "forward"))[4]
        scores |= {name: info["score"] for name, info in infos.items() if info["done"]}
    assert scores == {"down-0605": 0, "up-0709": 0}


def test_a_driver_who_only_waits_is_asked_a_few_times_and_loses_the_journey():
    env = emurail.text_env("junction", "lark")
    texts, info = waited(env)
    assert texts[1].endswith("The Lark stands, and may go. Type forward or approach.")
    assert len(texts) < 15
    assert info["score"] < env.score_of("planner", 1)


def test_trains_that_wait_for_each_other_without_an_alarm_are_reported():
    env = emurail.text_env(
        written("""
        WORLD { LAWS rail  CLOCK { START 08:00  TICK 10s } }
        RESOURCE west { }  RESOURCE main { }  RESOURCE loop { }  RESOURCE east { }
        TRAIN up {
          OPERATION { USES west  DURATION 6min  NEXT fast, slow }
          OPERATION fast { USES main  DURATION 1min  NEXT away }  OPERATION slow { USES loop  DURATION 2min }
          OPERATION away { USES east  DURATION 1min }  OPERATION { }
        }
        TRAIN down {
          OPERATION { USES east  DURATION 1min }  OPERATION { USES main  DURATION 1min }
          OPERATION { USES west  DURATION 1min }  OPERATION { }
        }
        """)
    )
    env.reset(seed=1)
    assert any("wait for each other" in env.step("wait")[0] for _ in range(2))
    assert "Arrived: 2 of 2" in env.step("route up loop; wait")[0]


def test_a_second_standoff_of_the_same_trains_is_reported():
    env = emurail.text_env(
        written("""
        WORLD { LAWS rail  CLOCK { START 08:00  TICK 10s } }
        RESOURCE west { }  RESOURCE main { }  RESOURCE loop { }  RESOURCE east { }
        RESOURCE west2 { }  RESOURCE main2 { }  RESOURCE loop2 { }  RESOURCE east2 { }
        TRAIN up {
          OPERATION { USES west  DURATION 6min  NEXT fast, slow }
          OPERATION fast { USES main  DURATION 1min  NEXT away }  OPERATION slow { USES loop  DURATION 2min }
          OPERATION away { USES east  DURATION 1min }
          OPERATION { USES west2  DURATION 9min  NEXT fast2, slow2 }
          OPERATION fast2 { USES main2  DURATION 1min  NEXT away2 }  OPERATION slow2 { USES loop2  DURATION 2min }
          OPERATION away2 { USES east2  DURATION 1min }  OPERATION { }
        }
        TRAIN down {
          OPERATION { USES east  DURATION 1min }  OPERATION { USES main  DURATION 1min }
          OPERATION { USES west  DURATION 1min }
          OPERATION { USES east2  DURATION 1min }  OPERATION { USES main2  DURATION 1min }
          OPERATION { USES west2  DURATION 1min }  OPERATION { }
        }
        """)
    )
    env.reset(seed=1)
    for loop in ("loop", "loop2"):
        assert any("wait for each other" in env.step("wait")[0] for _ in range(3))
        assert env.step(f"route up {loop}")[4]["kind"] == "action"


def test_a_train_that_is_held_again_is_again_reported_to_be_in_the_way():
    env = emurail.text_env(
        written("""
        WORLD { LAWS rail  CLOCK { START 08:00  TICK 10s } }
        RESOURCE a { }  RESOURCE b { }  RESOURCE c { }  RESOURCE d { }
        TRAIN lead { OPERATION { USES b  DURATION 2min }  OPERATION { USES c  DURATION 2min }
          OPERATION { USES d  DURATION 2min }  OPERATION { } }
        TRAIN next { OPERATION { USES a  DURATION 2min }  OPERATION { USES b  DURATION 2min }
          OPERATION { USES c  DURATION 2min }  OPERATION { } }
        """)
    )
    env.reset(seed=1)
    for _ in range(2):
        env.step("run lead; wait 1min")
        assert any("for lead, which you hold" in env.step("hold lead; wait")[0] for _ in range(3))


def test_earlier_waits_do_not_keep_a_deadlock_from_being_looked_at():
    waits = [Conflict((), (), tick, wait=30) for tick in range(2 * MOST_CONFLICTS)]
    deadlock = Conflict((), (), 100)
    assert _most_urgent([*waits, deadlock]) == [*waits[:MOST_CONFLICTS], deadlock]


@pytest.mark.parametrize(
    ("world", "text", "cause"),
    [
        ("crosslink", "wait 10min", "This world has no clock"),
        ("crosslink", "wait until 0", "That is no later than now, tick 0."),
        ("crosslink", "wait soon", "That cannot be read as a time."),
        ("crosslink", "hold w1 and s1", "Name one train at a time: w1 or s1."),
    ],
)
def test_a_refusal_gives_its_true_cause(world, text, cause):
    env = emurail.text_env(world)
    env.reset(seed=1)
    assert env.step(text)[0].startswith(cause)


@pytest.mark.parametrize("cell", ["6,33", "(6,33)", "[6, 33]"])
def test_a_cell_may_be_written_in_brackets(cell):
    env = emurail.text_env("crosslink")
    env.reset(seed=1)
    assert env.step(f"siding w1 {cell}")[0].startswith("W1: siding 6,33.")


VALLEY = """
WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s } }
STOCK railcar { SPEED 90km/h  LENGTH 40m  TURNAROUND 4min }
ZONE valley {
  STATION a { PLATFORMS 2 }  STATION b { PLATFORMS 2 }  STATION c { PLATFORMS 1 }
  LINE ab { FROM a  TO b  LENGTH 9km  SPEED 60km/h }  LINE bc { FROM b  TO c  LENGTH 8km  SPEED 60km/h }
  SERVICE down {
    STOCK railcar  FIRST 06:05  EVERY 15min  LAST 06:50  START a  STOP b  TARGET c  ARRIVE +20min  FORMS up  PRIORITY 3
  }
  SERVICE up { STOCK railcar  FIRST 06:30  EVERY 15min  LAST 07:15  START c  STOP b  TARGET a  ARRIVE +20min }
  SCHEDULE { AT 256  DO breakdown  ON down-0635  FOR 145 }
}
"""


def test_no_platform_is_offered_on_which_a_train_stands_that_waits_for_this_one():
    env = emurail.text_env(written(VALLEY))
    env.reset(seed=1)
    warning = [env.step("wait")[0] for _ in range(2)][-1]
    assert warning.endswith('To avoid that, type "siding down-0650 a".')
    env.step("route down-0635 b/2")
    standoff = [env.step("wait")[0] for _ in range(2)][-1]
    assert standoff.endswith('To lift the order of down-0635, type "run down-0635".')
