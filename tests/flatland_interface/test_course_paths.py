"""A course planner's paths as the controller of any railway."""

import json
from pathlib import Path

import pytest
from helpers import LOOP, LOOP_TEXT, command, finish, load_text, step, write
from test_course import SOLUTION

import emurail


@pytest.mark.parametrize("world", [LOOP, "first", "junction"])
def test_paths_drive_a_world_with_speeds_breakdowns_and_zones(world):
    metrics = finish(emurail.load(world, controller="reference:get_path"))
    assert metrics["arrived"] == metrics["trains"]


@pytest.mark.slow
def test_run_takes_a_student_s_file_and_a_save_needs_it_named_again():
    flag = f"{write('mine.py', SOLUTION)}:get_path"
    assert command("run", "junction", "--controller", flag, "--ticks", 60, "--save", "half").returncode == 0
    assert "Give it again: --controller mine.py:get_path" in command("run", "half").stderr
    metrics = json.loads(command("run", "half", "--controller", flag, "--json").stdout)["trials"][0]["metrics"]
    assert metrics["arrived"] == metrics["trains"]


def test_a_world_s_files_cannot_name_a_planner():
    write("mine.py", "open('ran', 'w')")
    with pytest.raises(emurail.EmurailError, match="never run code"):
        load_text(LOOP_TEXT.replace("CONTROL planner", 'CONTROL "mine.py:get_path"'))
    assert not Path("ran").exists()


def test_replan_is_told_of_a_breakdown_in_a_world():
    spy = """
        solve = replan
        def replan(agents, rail, now, paths, limit, broken, failed):
            assert all(paths[agent.handle][now] == agent.position for agent in agents)
            raise ValueError([agents[handle].malfunction_data["malfunction"] for handle in broken])
    """
    Path("spy.py").write_text(SOLUTION + write("more.py", spy).read_text(), "utf-8")
    with pytest.raises(emurail.ControllerError, match=r"at tick 10: .*spy\.py:\d+: in replan: ValueError: \[3\]"):
        finish(emurail.load("first", controller="spy.py:get_path"))


def test_a_train_whose_path_is_of_no_use_stays_off_the_map_and_the_trace_says_why():
    text = "def get_path(agents, *_): return [[a.initial_position, (9, 9)] for a in agents]\nreplan = get_path"
    lines = []
    world = emurail.load(
        "first", controller=f"{write('p.py', text)}:get_path", trace=lambda _, line: lines.append(line)
    )
    assert finish(world)["arrived"] == 0
    assert any("no track leads from (1, 2) to (9, 9)" in line for line in lines)


def test_paths_cross_a_join_whose_ends_cannot_be_laid_side_by_side():
    text = '''
        WORLD { LAWS rail  LIMIT 200 }
        ZONE west {
          MAP """
            ╶─┭──┮──
            ..└──┘..
          """
          EXIT { FROM 0,7  TO east.0,7 }
          TRAIN out { START 0,1  HEADING east  TARGET east.0,0 }
          TRAIN slow { START 0,1  HEADING east  TARGET east.0,1  SPEED 1/3 }
        }
        ZONE east {
          MAP """
            ╶─┭──┮──
            ..└──┘..
          """
          TRAIN back { START 0,1  HEADING east  TARGET west.0,0 }
        }
    '''
    assert finish(load_text(text, controller="reference:get_path"))["arrived"] == 3


def test_paths_keep_repeating_services_running_and_a_copy_runs_alike():
    world = step(emurail.load("first", controller="reference:get_path", settings={"repeat": "yes"}), 20)
    twin = world.copy()
    assert step(world, 400).digest() == step(twin, 400).digest()
    assert world.metrics()["arrived"] >= 12


def test_a_served_world_takes_paths(serve):
    visitor = serve("first", "--controller", "reference:get_path", tick=0.005).visit("Ada")
    visitor.say("platform")
    visitor.expect("(?i)arrives")


# Its `replan` depends on what earlier calls have left in the file's variables, and notes all that it is given.
NOTING = """
    first, again = get_path_q3, replan
    def get_path_q3(agents, rail, limit):
        global calls
        calls = [repr(agents)]
        return first(agents, rail, limit)
    def replan(agents, rail, *more):
        calls.append(repr((agents, more)))
        with open("calls.txt", "a") as notes:
            print(calls, file=notes)
        return again(agents, rail, *more)
"""


def calls_of_replan(simulation, ticks):
    write("calls.txt", "")
    step(simulation, ticks)
    return Path("calls.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize(("world", "tick"), [("first", 8), ("first", 9), ("first", 17), ("junction", 45)])
def test_replan_is_called_after_a_save_or_a_copy_as_in_the_unbroken_run(world, tick):
    Path("noting.py").write_text(SOLUTION + write("more.py", NOTING).read_text(), "utf-8")
    settings = {"breakdowns.rate": "1/15", "breakdowns.shortest": 1, "breakdowns.longest": 3}
    options = {"controller": "noting.py:get_path", "settings": settings}
    unbroken = step(emurail.load(world, **options), tick)
    unbroken.save("kept")
    twins = [unbroken.copy(), emurail.load("kept", controller=options["controller"])]
    expected = calls_of_replan(unbroken, 8)
    assert expected
    for twin in twins:
        assert calls_of_replan(twin, 8)[-len(expected) :] == expected
        assert twin.digest() == unbroken.digest()
