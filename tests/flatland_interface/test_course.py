"""The course interface, as students and teachers use it."""

import csv
import json
import pickle
import sys
import types
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, command, write

import emurail
from emurail.flatland.course import PlannerError, evaluate, reference_solution
from emurail.flatland.course.case_generator import LEVELS, case_files, pickled_case
from emurail.flatland.course.cases import Journey, read_case
from emurail.flatland.course.runner import episode_of
from emurail.flatland.io.scenario import MalfunctionParameters
from emurail.laws.rail.model.tiles import CODES, EAST, WEST

COURSE = ROOT.parent / "shared/planning/course"
real = pytest.mark.skipif(not COURSE.is_dir(), reason="The course's own files are not in the repository")

LINE = ["╶──────╴"]
FORK = ["╶─┭───╴", "╶─┘...."]
SIDING = ["╶─┭──┮─╴", "..└──┘.."]
HEAD_ON = [((0, 1), EAST, (0, 7)), ((0, 6), WEST, (0, 0))]

TEMPLATE = """
    import glob, os, sys
    from lib_piglet.utils.tools import eprint
    try:
        from flatland.core.transition_map import GridTransitionMap
        from flatland.envs.agent_utils import EnvAgent
        from flatland.utils.controller import (
            get_action, Train_Actions, Directions, check_conflict, path_controller, evaluator, remote_evaluator,
            VisualiserOptions,
        )
    except Exception as error:
        eprint("No Flatland:", error)
        exit(1)

    print("loading")

    def get_path(agents: list[EnvAgent], rail: GridTransitionMap, max_timestep):
        import search
        assert isinstance(rail, GridTransitionMap) and isinstance(agents[0], EnvAgent)
        assert rail.get_transitions(*agents[0].initial_position, Directions.EAST) == (0, 1, 0, 0)
        eprint("planning")
        os.write(1, b"written")
        return search.get_path_q3(agents, rail, max_timestep)

    def replan(agents, rail, now, paths, max_timestep, broken, failed):
        return paths

    if __name__ == "__main__":
        if len(sys.argv) > 1:
            remote_evaluator(get_path, sys.argv, replan=replan)
        else:
            cases = sorted(glob.glob(os.path.join(os.path.dirname(os.path.abspath(__file__)), "cases/*.pkl")))
            evaluator(
                get_path, cases, debug=True, visualizer=VisualiserOptions(delay=0), question_type=3,
                ddl=[case.replace(".pkl", ".ddl") for case in cases], replan=replan, max_steps=50,
            )
"""
SOLUTION = Path(reference_solution.__file__).read_text("utf-8")


def case(picture, trains, deadlines=None, law=(0.0, 0, 0), name="cases/one"):
    grid = np.array([[CODES.get(character, 0) for character in row] for row in picture])
    path = Path(f"{name}.pkl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickled_case(grid, [Journey(*each) for each in trains], MalfunctionParameters(*law)))
    path.with_suffix(".ddl").write_bytes(pickle.dumps(deadlines or [100] * len(trains)))
    return path


def fixed(*paths):
    """A planner that gives these paths, and notes the calls of replan."""
    return write(
        "fixed.py",
        f"""
        PATHS = {list(paths)!r}
        def get_path_q2(start, heading, goal, rail, handle, earlier, limit):
            assert earlier == PATHS[:handle]
            return PATHS[handle]
        def get_path_q3(agents, rail, limit):
            return PATHS
        def replan(agents, rail, now, paths, limit, broken, failed):
            with open("calls", "a") as calls:
                print(now, broken, failed, [agent.malfunction_data["malfunction"] for agent in agents], file=calls)
            return paths
        """,
    )


def along(*columns):
    return [(0, column) for column in columns]


def explained(planner, question, file):
    lines = []
    (row,) = evaluate(planner, question, file, debug=lines.append)
    return row, "\n".join(lines)


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
@real
@pytest.mark.parametrize("question", ["1", "2", "3"])
def test_the_sample_planner_gets_the_rows_of_the_course_s_evaluator(question):
    expected = [row for row in read_csv(COURSE / "expected.csv") if row["question"] == question]
    files = [COURSE / f"{row['case']}.pkl" for row in expected]
    rows = json.loads(command("course", COURSE / "sample_planner.py", "--question", question, *files, "--json").stdout)
    assert [[*map(str, row.values())] for row in rows] == [[*row.values()] for row in expected]
    assert [*rows[0]] == [*expected[0]]


@pytest.mark.slow
@real
def test_trains_break_down_as_under_the_course_s_evaluator():
    recorded, told = read_csv(COURSE / "malfunctions.csv"), []
    for name in dict.fromkeys(row["case"] for row in recorded):
        for line in explained(COURSE / "sample_planner.py", 3, COURSE / f"{name}.pkl")[1].splitlines():
            if "cannot move before" in line and not line.startswith("  timestep 1:"):
                words = line.replace(":", "").split()
                told.append([name, words[1], words[3], str(int(words[-1]) - int(words[1]))])
    assert told == [[*row.values()] for row in recorded]


@real
def test_the_reference_is_optimal_in_question_1():
    for file in (COURSE / "single_test_case").glob("*.pkl"):
        rail_arrays = episode_of(read_case(file, 1)).rail_arrays
        assert evaluate("reference", 1, file)[0]["sic"] == rail_arrays.distance(0, rail_arrays.trains["start"][0])


@pytest.mark.slow
@real
@pytest.mark.parametrize("level", range(7))
def test_the_reference_has_no_conflict_in_question_2_and_brings_all_home_in_question_3(level):
    files = sorted(COURSE.glob(f"multi_test_case/level{level}_*.pkl"))
    for file in files if level < 3 else files[-1:]:
        row, lines = explained("reference", 2, file)
        assert "cannot go" not in lines
        assert row["agents_done"] == row["agents"] - lines.count("empty path") >= row["agents"] - 2
        (row,) = evaluate("reference", 3, file)
        assert row["agents_done"] == row["agents"]


@pytest.mark.parametrize(
    ("picture", "trains", "paths", "done", "sentence"),
    [
        (
            LINE,
            HEAD_ON,
            [along(1, 2, 3, 4), along(6, 5, 4, 3)],
            0,
            "timestep 3: train 0 cannot go from (0, 3) to (0, 4): train 1 is coming the other way",
        ),
        (
            FORK,
            [((1, 2), EAST, (0, 0)), ((0, 3), WEST, (0, 1))],
            [[(1, 2), *along(2, 1, 0)], along(3, 2, 1)],
            1,
            "timestep 1: train 1 cannot go from (0, 3) to (0, 2): train 0 wants it too, and the lower handle wins",
        ),
        (
            LINE,
            [((0, 1), EAST, (0, 4)), ((0, 2), EAST, (0, 5))],
            [along(1, 2, 3, 4), along(2, 2, 3, 4, 5)],
            1,
            "timestep 1: train 0 cannot go from (0, 1) to (0, 2): train 1 stays there",
        ),
        (LINE, HEAD_ON[:1], [along(1, 2, 5)], 0, "from (0, 2) to (0, 5): the cells are not side by side. It stands."),
        (LINE, HEAD_ON[:1], [along(1, 2, 1)], 0, "heading east, its track leads to (0, 3). It goes to (0, 3) instead."),
        (LINE, HEAD_ON[:1], [along(2, 3)], 0, "train 0 starts at (0, 1), but its path begins with (0, 2)"),
        (LINE, HEAD_ON, [along(*range(1, 8)), []], 1, "timestep 0: train 1 has an empty path"),
        (LINE, HEAD_ON[:1], [along(*range(1, 7))], 1, "timestep 6: train 0 rolls on past the end of its path"),
    ],
)
def test_debug_names_the_train_the_cell_and_the_timestep(picture, trains, paths, done, sentence):
    row, lines = explained(fixed(*paths), 2, case(picture, trains))
    assert sentence in lines
    assert row["agents_done"] == done


def test_a_train_may_enter_a_cell_as_it_is_left_whichever_handle_is_higher():
    trains = [((0, 1), EAST, (0, 4)), ((0, 2), EAST, (0, 5)), ((0, 0), WEST, (0, 3))]
    (row,) = evaluate(fixed(along(1, 2, 3, 4), along(2, 3, 4, 5), along(0, 1, 2, 3)), 3, case(LINE, trains))
    assert (row["sic"], row["makespan"], row["replan_calls"]) == (9, 3, 0)


@pytest.mark.parametrize(("deadline", "met", "penalty"), [(6, 1, 0), (5, 0, 0), (2, 0, 3)])
def test_one_timestep_late_misses_the_deadline_but_is_free(deadline, met, penalty):
    (row,) = evaluate(fixed(along(*range(1, 8))), 3, case(LINE, HEAD_ON[:1], [deadline]))
    assert (row["deadlines_met"], row["penalty"], row["p_score"]) == (met, penalty, 6 + penalty)


def test_replan_hears_of_a_train_without_a_path_only_when_another_fails():
    trains = [((0, 1), EAST, (0, 7)), ((0, 6), WEST, (0, 0))]
    evaluate(fixed(along(1, 2, 2, 6), []), 3, case(LINE, trains))
    assert Path("calls").read_text() == "3 [] [0, 1] [0, 0]\n"


def test_a_train_that_is_broken_before_planning_enters_and_is_not_reported_as_new():
    file = case(LINE, HEAD_ON[:1], law=(100.0, 5, 5))
    assert [*islice(read_case(file, 3).breakdowns(), 7)] == [{0: 6}, {}, {}, {}, {}, {}, {0: 6}]
    evaluate(fixed(along(*[1] * 7)), 3, file)
    assert Path("calls").read_text() == "5 [0] [] [5]\n"


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "cost"), [("evaluator", 80), ("handout", 24), ("30", 30)])
def test_an_unfinished_train_costs_the_limit(limit, cost):
    done = command("course", fixed([], []), "-q", 2, case(SIDING, HEAD_ON), "--limit", limit, "--json")
    assert json.loads(done.stdout)[0]["sic"] == 2 * cost


@pytest.fixture
def student():
    case(SIDING, HEAD_ON, name="ada/cases/one")
    write("ada/search.py", SOLUTION)
    return write("ada/question3.py", TEMPLATE)


@pytest.mark.slow
def test_a_file_with_the_template_s_imports_runs_and_its_prints_stay_out_of_the_json(student):
    done = command("course", student, "--question", 3, "ada/cases", "--json")
    assert [(row["case"], row["agents_done"]) for row in json.loads(done.stdout)] == [("cases/one", 2)]
    assert "loading\nplanning\nwritten" in done.stderr


@pytest.mark.slow
def test_the_table_has_a_line_for_each_case_and_a_total(student):
    case(SIDING, HEAD_ON, [1, 1], name="ada/cases/two")
    lines = command("course", student, "-q", 3, *Path("ada/cases").glob("one.*"), "ada/cases/two.pkl").stdout
    assert [line.split()[:4] for line in lines.splitlines()] == [
        ["case", "agents", "done", "deadlines"],
        ["cases/one", "2", "2", "2"],
        ["cases/two", "2", "2", "0"],
        ["total", "4", "4", "2"],
    ]


@pytest.mark.slow
def test_a_file_s_own_main_block_calls_the_evaluators(student):
    done = command("course", student, "--main")
    assert "cases/one" in done.stdout
    assert "at most 50 timesteps" in done.stderr
    done = command("course", student, "--main", "--", "--remote-mode", "--tests", "ada/cases", "-q", 3, "-o", "out.csv")
    assert done.returncode == 0
    assert [row["agents_done"] for row in read_csv("out.csv")] == ["2"]


def test_the_template_s_helpers_work_on_agents():
    text = """
        from types import SimpleNamespace
        from flatland.utils.controller import Train_Actions, check_conflict, get_action, path_controller
        def get_path(agents, rail, limit):
            return [[(0, 1), (0, 2), (0, 7)]]
        def replan(agents, rail, now, paths, limit, broken, failed):
            env = SimpleNamespace(agents=agents)
            actions = [get_action(0, cell, env) for cell in [(0, 2), (0, 3), (1, 2), (-1, 2), (0, 7)]]
            assert actions == [Train_Actions.STOP, Train_Actions.FORWARD, Train_Actions.RIGHT, Train_Actions.LEFT, -1]
            assert check_conflict(now, paths, env) == (True, failed)
            assert path_controller(now, env, paths) == ({0: Train_Actions.STOP}, False, True)
            assert path_controller(now + 1, env, paths) == ({0: Train_Actions.NOTHING}, True, False)
            assert rail.get_transition((0, 2, 1), 1) == 1
            return [paths[0][:now] + [(0, column) for column in range(2, 8)]]
    """
    (row,) = evaluate(write("helped.py", text), 3, case(LINE, HEAD_ON[:1]))
    assert (row["replan_calls"], row["sic"]) == (1, 7)


def test_students_modules_are_kept_from_the_process_and_from_each_other(student, monkeypatch):
    genuine, path = types.ModuleType("flatland"), sys.path.copy()
    monkeypatch.setitem(sys.modules, "flatland", genuine)
    write("bob/search.py", "def get_path_q3(agents, rail, limit): return [[], []]")
    done = [evaluate(file, 3, "ada/cases")[0]["agents_done"] for file in (student, write("bob/question3.py", TEMPLATE))]
    assert done == [2, 0]
    assert sys.modules["flatland"] is genuine
    assert not {"flatland.utils.controller", "lib_piglet", "search", "question3"} & sys.modules.keys()
    assert sys.path == path


def test_a_real_piglet_beside_the_file_is_used(student):
    write("ada/lib_piglet/utils/tools.py", "def eprint(*words): raise ValueError('the real one')")
    with pytest.raises(PlannerError, match=r"tools\.py:1: in eprint: ValueError: the real one"):
        evaluate(student, 3, "ada/cases")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def get_path(*_):\n  return half()\ndef half():\n  return 1 / 0", "p.py:4: in half: ZeroDivisionError"),
        ("def get_path(a, b, c, rail, e):\n  rail.get_transitions(9, 9, 0)", "p.py:2: in get_path: IndexError"),
        ("def get_path(*_):\n  return get_path()", "p.py:2: in get_path: RecursionError"),
        ("def get_path(*_):\n  exit()", "p.py:2: in get_path: it called exit"),
        ("\ndef get_path(*_)\n  pass", "p.py:2: SyntaxError"),
        ("import flatland.nothing", "p.py:1: in <module>: ModuleNotFoundError"),
        ("def getPath(*_): pass", "p.py defines no function get_path(start, start_direction, goal"),
        ("\ndef get_path(agents, rail, limit): pass", "p.py:2: get_path takes (agents, rail, limit), but question 1"),
        ("def get_path(*_): pass", "p.py:1: get_path gave train 0 the path None"),
        (
            "def get_path(*_): return [(0, 1), 'east']",
            "p.py:1: get_path gave train 0 a path with 'east' for timestep 1",
        ),
        ("def get_path(*_): return [(0, 1, 1)]", "a path with (0, 1, 1) for timestep 0"),
    ],
)
def test_a_student_s_mistake_is_told_with_its_file_and_line(text, message):
    done = command("course", write("p.py", text), "-q", 1, case(LINE, HEAD_ON[:1]), "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "emurail/" not in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def get_path(*_): pass", "has no replan"),
        ("def get_path(*_): return [[]]\nreplan = get_path", "returned a list of 1, not a list of 2 paths"),
    ],
)
def test_question_3_needs_replan_and_a_path_for_each_train(text, message):
    with pytest.raises(PlannerError, match=message):
        evaluate(write("p.py", text), 3, case(LINE, HEAD_ON))


def test_cells_may_be_lists_or_arrays():
    text = "import numpy\ndef get_path(*_): return numpy.array([[0, column] for column in range(1, 8)])"
    assert evaluate(write("p.py", text), 1, case(LINE, HEAD_ON[:1]))[0]["sic"] == 6


@pytest.mark.parametrize(
    ("deadlines", "message"),
    [
        (None, "one.ddl: No such file"),
        (b"\x80\x04rubbish", "not a pickled list of deadlines"),
        (pickle.dumps([1]), "it has 1 deadlines, and its case has 2 trains"),
        (pickle.dumps([1, "soon"]), "a list of whole numbers"),
        (pickle.dumps([Path(), 1]), "so it is refused"),
    ],
)
def test_bad_deadlines_are_refused(deadlines, message):
    file = case(LINE, HEAD_ON).with_suffix(".ddl")
    file.write_bytes(deadlines) if deadlines else file.unlink()
    with pytest.raises(emurail.EmurailError, match=message):
        evaluate("reference", 3, "cases")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["course", "reference", "-q", 1, "cases/one.pkl"], 1, "question 1 is for one train"),
        (["course", "reference", "-q", 2, "cases/shared.pkl"], 1, "trains 0 and 1 both start at (0, 1)"),
        (["course", "reference", "-q", 2, "cases/none.pkl"], 1, "none.pkl: No such file"),
        (["course", "referance", "-q", 2, "cases/one.pkl"], 1, "The bundled solution is called reference"),
        (["course", "reference", "-q", 2, "cases/one.pkl", "--limit", "0"], 1, "a limit is evaluator, handout"),
        (["course", "reference", "cases/one.pkl"], 2, "give --question"),
        (["course", "reference", "-q", 2, "cases", "--jobs", 2], 2, "--jobs is for a folder"),
        (["course", "cases", "-q", 2, "cases/one.pkl"], 1, "has no submissions"),
        (["course", ".", "-q", 2, "cases/one.pkl", "--out", "cases/one.ddl"], 1, "is not a ranking"),
        (["generate", "--out", "new", "--level", 7], 1, "the levels are 0 to 6"),
        (["generate", "--out", "new", "--level", 0, "--trains", 6], 1, "trains must be a whole number from 1 to 5"),
        (["generate", "--out", "new", "--level", 0, "--width", 6], 2, "--width does not go with --level"),
    ],
)
def test_bad_input_and_bad_usage_get_a_message(words, status, message):
    case(LINE, HEAD_ON)
    case(LINE, HEAD_ON[:1] * 2, name="cases/shared")
    done = command(*words)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.slow
def test_submissions_are_ranked_and_their_failures_recorded(student):
    case(SIDING, HEAD_ON, [1, 1], name="ada/cases/two")
    Path("class").mkdir()
    Path("ada").rename("class/ada")
    write("class/twin.py", SOLUTION)
    write("class/empty/notes.txt", "")
    second_time = (
        "calls = []\ndef get_path(agents, *rest):\n  calls.append(1)\n  if len(calls) > 1: {}\n  return [[], []]"
    )
    deeds = {"=1+1": "raise ValueError('no')", "quitter": "__import__('os')._exit(3)", "glutton": "bytes(2**30)"}
    for name, deed in deeds.items():
        write(f"class/{name}.py", f"{second_time.format(deed)}\nreplan = get_path")
    done = command("course", "class", "-q", 3, "class/ada/cases", "--memory-limit", 200, "--json")
    rows = {row["submission"]: row for row in read_csv("ranking.csv")}
    assert [row["rank"] for row in json.loads(done.stdout)] == [int(row["rank"]) for row in rows.values()]
    assert [(name, row["rank"]) for name, row in rows.items()][:2] == [("ada", "1"), ("twin.py", "1")]
    assert (rows["ada"]["agents_done"], rows["ada"]["first_failure"]) == ("4", "")
    assert rows["'=1+1.py"]["first_failure"] == "cases/two: =1+1.py:4: in get_path: ValueError: no"
    assert rows["quitter.py"]["first_failure"] == "cases/two: its process ended early, with status 3"
    assert (rows["empty"]["cases_failed"], rows["empty"]["first_failure"]) == ("2", "cases/one: it has no question3.py")
    assert sys.platform != "linux" or "memory limit of 200 MB" in rows["glutton.py"]["first_failure"]


@pytest.mark.slow
def test_marks_depend_neither_on_what_an_archiver_adds_nor_on_the_markers_encoding(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    case(LINE, HEAD_ON[:1])
    write("class/ada/mine.py", f"{SOLUTION}\nprint(chr(0x2192))")
    for twin in ("cases/._one.pkl", "cases/__MACOSX/cases/._one.pkl", "class/ada/._mine.py"):
        write(twin, "Mac OS X")
    (row,) = json.loads(command("course", "class", "-q", 1, "cases", "--json").stdout)
    assert (row["first_failure"], row["cases"], row["agents_done"]) == ("", 1, 1)


@pytest.mark.slow
def test_a_submission_that_never_answers_is_stopped():
    write("class/endless.py", "def get_path(*_):\n  while True: pass")
    command("course", "class", "-q", 1, case(LINE, HEAD_ON[:1]), "--time-limit", 0.5, "--out", "marks.csv")
    (row,) = read_csv("marks.csv")
    assert (row["sic"], row["first_failure"]) == ("72", "cases/one: the time limit of 0.5 seconds ran out")


@pytest.mark.slow
@pytest.mark.parametrize(("level", "seed"), [*((0, seed) for seed in range(6)), *((each, 0) for each in (1, 2, 3, 6))])
def test_generated_cases_have_the_level_s_size_and_can_be_solved(level, seed):
    for files in case_files(level, seed, tests=8 if level < 2 else 1):
        for name, data in files.items():
            Path(name).write_bytes(data)
    for file in Path().glob("*.pkl"):
        made, size = read_case(file, 3), LEVELS[level]
        assert made.grid.shape == (size.side, size.side)
        assert len({cell for each in made.journeys for cell in (each.start, each.target)}) == 2 * size.trains
        assert made.law == ((1 / (10 * size.trains), 5, 15) if file.stem[-1] in "4567" else (0, 0, 0))
    rows = evaluate("reference", 3, ".") if level < 4 else []  # The generator has run it once already.
    assert [row["agents_done"] for row in rows] == [size.trains] * len(rows)


@pytest.mark.slow
def test_generate_repeats_itself_and_overwrites_nothing():
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert command("generate", "--out", folder, "--level", 0, "--seed", seed, "--trains", 1).returncode == 0
    a, b, c = ([file.read_bytes() for file in sorted(Path(folder).iterdir())] for folder in "abc")
    assert a == b != c
    assert all(one != other for one, other in pairwise(a[1::2]))
    assert [row["agents_done"] for row in evaluate("reference", 1, "a")] == [1] * 8
    assert "exists already" in command("generate", "--out", "a", "--level", 0).stderr
