"""Railways of operations and resources: DISPLIB's rules, its files, and the planner on them."""

import gzip
import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from displib_rules import cost_of
from generated_problems import problem
from helpers import ROOT, command, finish, load_text, resumes_alike, step, write

import emurail
from emurail.displib.problems import world_texts
from emurail.displib.solutions import solution_text
from emurail.laws.rail.display.status_text import why
from emurail.laws.rail.laws import railway_of
from emurail.rail import Move

CROSSING = re.findall("```emud\n(.*?)```", (ROOT / "docs/displib.md").read_text("utf-8"), re.DOTALL)[0]
QUICK = {"effort": 3}


def operation(duration, successors, *resources, release=0, **bounds):
    uses = [{"resource": name, "release_time": release} for name in resources]
    return {"min_duration": duration, "successors": successors, "resources": uses, **bounds}


def delay(train, number, threshold=0, coeff=1, increment=0):
    amounts = {"threshold": threshold, "coeff": coeff, "increment": increment}
    return {"type": "op_delay", "train": train, "operation": number} | amounts


def through(*resources, duration=10, release=0, on_line=False):
    """A train that uses these resources one after another."""
    steps = [*([] if on_line else [()]), *([name] for name in resources)]
    route = [operation(duration * len(each), [n + 1], *each, release=release) for n, each in enumerate(steps)]
    route[0]["start_ub"] = 0
    return [*route, operation(0, [])]


def imported(data, more="", **options):
    for name, text in {**world_texts(data, Path("problem.json")), "more.emud": more}.items():
        write(Path("problem", name), text)
    return emurail.load("problem", **{"parameters": QUICK} | options)


def checked_cost(data, simulation):
    """Finish a run, and return the cost of its solution by the rules as the tests state them."""
    metrics = finish(simulation)
    solution = json.loads(solution_text(railway_of(simulation.world)))
    assert cost_of(data, solution["events"]) == solution["objective_value"] == metrics["cost"]
    return metrics["cost"]


def test_the_dear_train_gets_the_quick_track():
    simulation = load_text(CROSSING)
    finish(simulation)
    assert simulation.scores() == {"express": 0, "freight": -60}


@pytest.mark.parametrize(("release", "cost"), [(0, 30), (7, 37)])
def test_a_follower_waits_for_the_release_and_no_longer(release, cost):
    data = {"trains": [through("a", release=release)] * 2, "objective": [delay(0, 2), delay(1, 2)]}
    assert checked_cost(data, imported(data)) == cost


def test_a_resource_is_handed_over_within_a_second_to_a_train_of_a_lower_handle():
    trains = [through("a", "b", on_line=True), through("b", "c", on_line=True)]
    data = {"trains": trains, "objective": [delay(0, 2), delay(1, 2)]}
    assert checked_cost(data, imported(data)) == 40


def test_trains_do_not_swap():
    data = {"trains": [through("a", "b"), through("b", "a")], "objective": [delay(0, 3), delay(1, 3)]}
    assert checked_cost(data, imported(data)) == 20 + 40


def test_a_step_cost_is_due_at_its_threshold_and_decides_the_order():
    data = {"trains": [through("a")] * 2, "objective": [delay(0, 2), delay(1, 2, 20, 0, 100)]}
    assert checked_cost(data, imported(data)) == 20


def test_a_latest_start_comes_before_any_cost():
    trains = [through("a"), through("a")]
    trains[1][1]["start_ub"] = 5
    data = {"trains": trains, "objective": [delay(0, 2, coeff=1000)]}
    assert checked_cost(data, imported(data)) == 20_000


def test_the_first_plan_pushes_a_train_that_has_time_in_hand():
    trains = [through("a"), through("a")]
    trains[1][1]["start_lb"] = 5
    data = {"trains": trains, "objective": [delay(0, 2, 100), delay(1, 2, 15)]}
    assert checked_cost(data, imported(data, parameters={"effort": 0})) == 0


@pytest.mark.parametrize("seed", range(40))
def test_a_generated_problem_is_solved_by_the_rules_and_search_only_helps(seed):
    data = problem(seed)
    assert checked_cost(data, imported(data)) <= checked_cost(data, imported(data, parameters={"effort": 0}))


@pytest.mark.parametrize("seed", range(30))
def test_a_disturbed_run_keeps_the_rules_and_resumes_from_a_save(seed):
    data, draws = problem(seed), Random(seed)
    faults = (
        f"SCHEDULE {{ AT {draws.randint(1, 30)}  DO {what}  FOR {draws.randint(1, 25)} }}\n"
        for what in ("breakdown  ON t0", "breakdown  ON t1", "failure  ON main0", "failure  ON line1")
    )
    simulation = imported(data, "".join(faults))
    for _ in range(draws.randint(1, 30)):
        if not simulation.ended:
            simulation.step()
    simulation.save("kept")
    twin = emurail.load("kept")
    assert [*map(why, railway_of(twin.world).fleet)] == [*map(why, railway_of(simulation.world).fleet)]
    assert checked_cost(data, twin) == checked_cost(data, simulation) and twin.digest() == simulation.digest()


def test_a_train_takes_the_other_track_round_a_failure():
    simulation = load_text(CROSSING + "SCHEDULE { AT 08:00:30  DO failure  ON main  FOR 10min }")
    assert resumes_alike(step(simulation, 100), 100)
    assert finish(simulation)["arrived"] == 2


def test_why_names_the_train_that_goes_first_and_the_time():
    data = {"trains": [through("a", "b"), through("b", "a")], "objective": [delay(0, 3, coeff=2), delay(1, 3)]}
    answer = why(step(imported(data), 5).part("t1"))
    assert "for t0" in answer and "00:00:20" in answer


def test_a_batch_costs_what_a_run_with_the_same_actions_does():
    class Onward(emurail.TeamController):
        def process(self, panel):
            return np.full(len(panel), Move.FORWARD)

    data = {"trains": [through("a", "b", release=2)] * 3, "objective": [delay(number, 3) for number in range(3)]}
    cost = checked_cost(data, imported(data, controller=Onward, parameters={}))
    batch, total = emurail.batch_env("problem", 2), 0
    forward = np.full(batch.reset().shape[:2], Move.FORWARD)
    while True:
        _, rewards, _, _, info = batch.step(forward)
        total += rewards[0].sum()
        if info["ended"].all():
            break
    assert info["final_metrics"]["cost"].tolist() == [cost, cost] and total == -cost == -(20 + 32 + 44)


def test_a_zipped_problem_is_imported_run_recorded_and_solved_from_the_command_line():
    data = problem(3)
    Path("p.json.gz").write_bytes(gzip.compress(json.dumps(data).encode()))
    assert command("import", "p.json.gz", "--out", "p").returncode == 0
    assert command("run", "p", "--solution", "s.json", "--record", "r.jsonl").returncode == 0
    solution = json.loads(Path("s.json").read_text())
    assert cost_of(data, solution["events"]) == solution["objective_value"]
    assert command("replay", "r.jsonl", "--html", "r.html").returncode == 0


def test_a_problem_without_a_solution_says_so_and_writes_no_file():
    imported({"trains": [through("a", "b", on_line=True), through("b", "a", on_line=True)], "objective": []})
    done = command("run", "problem", "--solution", "s.json")
    assert done.returncode == 1 and "No solution was found" in done.stderr and not Path("s.json").exists()


def test_a_solution_does_not_replace_the_problem():
    imported(data := problem(1))
    write("p.json", json.dumps(data))
    done = command("run", "problem", "--solution", "p.json")
    assert "is no DISPLIB solution" in done.stderr and json.loads(Path("p.json").read_text()) == data


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"successors": [0]}, "train 0, operation 1: its successors must be later"),
        ({"min_duration": -1}, '"min_duration" must be a whole number'),
        ({"start_lbb": 3}, "start_lb"),
        ({"resources": [{"release_time": 1}]}, "needs a name"),
    ],
)
def test_a_faulty_problem_is_refused_with_its_place(change, message):
    route = through("a")
    route[1] |= change
    with pytest.raises(emurail.EmurailError, match=message):
        imported({"trains": [route], "objective": []})


def test_any_name_of_a_resource_stays_text():
    data = {"trains": [through('a" } RESOURCE x {', "A", "a", "t0", "7", "")], "objective": [delay(0, 7)]}
    assert checked_cost(data, imported(data)) == 60


def test_a_train_that_ends_on_a_resource_goes_after_one_that_needs_it():
    stays, passes = [operation(1, [1]), operation(0, [], "a")], [operation(1, [1], start_lb=9), *through("a")[1:]]
    data = {"trains": [stays, passes], "objective": [delay(0, 1)]}
    assert checked_cost(data, imported(data)) == 20


def test_a_train_that_nobody_drives_holds_up_no_other_before_it_leaves():
    data = {"trains": [through("a", "b"), through("b", "a")], "objective": [delay(0, 3, coeff=9), delay(1, 3)]}
    simulation = step(imported(data, controller={"t0": "none", "t1": "planner"}), 30)
    assert simulation.part("t1").has_arrived


def test_the_planner_makes_way_for_a_train_of_another_controller():
    trains = [through("b", "a"), through("a", "b")]
    trains[1][1]["start_lb"] = 3
    data = {"trains": trains, "objective": [delay(0, 3, coeff=9), delay(1, 3)]}
    # The planner follows a tick after the other train has left, as it cannot count on that within the tick.
    assert checked_cost(data, imported(data, controller={"t0": "planner", "t1": "greedy"})) == 9 * 44 + 23


def test_the_timetable_and_the_report_show_the_slower_way_that_a_train_is_given():
    simulation = step(load_text(CROSSING), 5)
    assert [call[0] for call in simulation.part("freight").calls()][:3] == ["east", "loop", "west"]
    assert "Freight costs 60: it took the slower way by loop (1 min)." in command("run", "world.emud").stdout


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("EARLIEST 08:01", "EARLIEST 08:01  LATEST 08:00", "LATEST is before EARLIEST"),
        ("  RATE 5", "", "charges nothing"),
        ("OPERATION { COST", "OPERATION { USES main  COST", "keeps its resources for good"),
    ],
)
def test_an_operation_that_cannot_be_meant_is_warned_of(old, new, warning):
    (found,) = load_text(CROSSING.replace(old, new)).blueprint.warnings
    assert warning in str(found)


@pytest.mark.parametrize("owner", [0, 1])
def test_a_controller_can_offer_a_train_only_its_own_operations(owner):
    class Offering(emurail.TeamController):
        def process(self, panel):
            panel.offer_plan([0] * 4, np.delete(panel.places_of(owner), 1), [60, 360, 480, 720])

    simulation = load_text(CROSSING, controller=Offering)
    if owner:
        with pytest.raises(emurail.EmurailError, match="none of its operations"):
            simulation.step()
    else:
        assert [call[0] for call in step(simulation, 1).part("express").calls()][:3] == ["west", "loop", "east"]
