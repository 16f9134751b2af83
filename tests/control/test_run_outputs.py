"""A long run does not end in a save or an export that fails, and its training is not lost if it does."""

import pickle
import re
from pathlib import Path

import pytest
from helpers import command, write

import emurail
from emurail.control.persistence.output_checks import OutputGuard, check_paths

LEARNER = """
import emurail

class Pairs(emurail.Controller):
    def __init__(self, since=0, part="learning"):
        self.since, self.part, self.steps, self.table = since, part, 0, {}
        self.note()

    def note(self):
        if self.steps >= self.since:
            self.table[1, 2] = 0

    def process(self, percept):
        print("a step")
        self.steps += 1
        self.note()
        if self.table and self.part == "process":
            raise ValueError("worn out")

    def save_state(self):
        return {"table": self.table if self.part == "state" else {}}

    def save_learning(self):
        return {"table": self.table if self.part == "learning" else {}, "steps": self.steps}

    def load_learning(self, learning):
        self.steps = learning["steps"]
"""


@pytest.fixture(autouse=True)
def _with_a_learner_and_a_world_without_end(tmp_path, monkeypatch):
    write("pairs.py", LEARNER)
    write("endless.emud", "WORLD { } ELEMENT pupil { CONTROL random }")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def run(flags):
    done = command("run", "endless.emud", "--controller", "pairs.py:Pairs", *flags.split())
    return done.returncode, done.stdout.count("a step"), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["--export-learning out", "--save out", "--save out --param part=state"], ids=["export", "save", "state"]
)
@pytest.mark.parametrize(("since", "steps"), [(0, 0), (1, 1), (20, 31)])
def test_tuple_keys_are_refused_before_the_training_or_soon_after_they_appear(flags, since, steps):
    status, taken, errors = run(f"{flags} --param since={since}")
    assert (status, taken) == (1, steps) and "one is (1, 2)" in errors and not Path("out").exists()


def test_what_is_not_to_be_written_is_not_refused():
    assert run("--ticks 3")[0] == run("--ticks 3 --param part=state --export-learning out")[0] == 0


def fail_late(**parameters):
    simulation = emurail.load("endless.emud", controller="pairs.py:Pairs", parameters={"since": 150, **parameters})
    with pytest.raises(emurail.EmurailError) as caught, OutputGuard(simulation, saves=True, exports=False) as guard:
        for _ in range(200):
            guard.before_tick()
            simulation.step()
        simulation.save("out")
    return str(caught.value), Path(re.search(r"is kept in (.*?), ", str(caught.value))[1])


def test_a_table_that_turns_out_unsavable_at_the_end_is_kept_as_a_pickle():
    message, file = fail_late()
    assert "one is (1, 2)" in message
    assert pickle.loads(file.read_bytes()) == {"pupil": {"table": {(1, 2): 0}, "steps": 200}}


@pytest.mark.parametrize(("part", "cause", "steps"), [("state", "one is (1, 2)", 200), ("process", "worn out", 150)])
def test_learning_outlives_a_save_or_a_controller_that_fails_late(part, cause, steps):
    message, file = fail_late(part=part)
    assert cause in message
    assert emurail.load("endless.emud", controller="pairs.py:Pairs", learnt=file).bindings[0].controller.steps == steps


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save pairs.py/out", "pairs.py/out cannot be written"),
        ("--export-learning pairs.py/new/out", "pairs.py/new/out cannot be written"),
        (f"--export-learning new/{'x' * 300}", "cannot be written"),
        ("--save out --export-learning out", "--save and --export-learning both name out"),
        ("--record out --export-learning out", "both name out"),
        ("--save out --record out/run.jsonl", "--record out/run.jsonl lies within --save out"),
        ("--save out/kept --export-learning out", "--save out/kept lies within --export-learning out"),
    ],
    ids=lambda text: text[:40],
)
def test_a_path_that_would_fail_at_the_end_is_refused_before_the_first_tick(flags, message):
    status, taken, errors = run(f"{flags} --param part=none")
    assert (status, taken) == (1, 0) and message in errors


def test_trying_the_paths_leaves_nothing_behind():
    before = sorted(Path().rglob("*"))
    check_paths(Path("a/b"), Path("a/b/c"), Path("d"))
    assert sorted(Path().rglob("*")) == before
