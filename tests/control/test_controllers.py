"""Controllers as plug-ins: how they are found, asked, saved and blamed."""

import numpy as np
import pytest
from helpers import LOOP, Script, command, edited, finish, load_text, step, write

import emurail

COUNTER = """
import numpy as np
import emurail

class Counter(emurail.Controller):
    def reset(self):
        self.count, self.weights = 0, np.zeros(2)

    def process(self, percept):
        self.count += 1
        self.weights += 0.1
        return "forward"

    def save_state(self):
        return {"count": self.count, "weights": self.weights, "motto": '\"\"\" \\\\'}

    def load_state(self, state):
        self.count, self.weights, self.motto = state["count"], state["weights"], state["motto"]
"""

LEARNER = """
import emurail

class Learner(emurail.Controller):
    def process(self, percept):
        return None

    def save_learning(self):
        return {"answer": 42}

    def load_learning(self, learning):
        print("I know", learning["answer"])
"""


def test_a_controller_is_reset_asked_and_told_of_the_end():
    calls = []

    class Eager(emurail.Controller):
        def reset(self):
            calls.append("reset")

        def process(self, percept):
            calls.append(percept.tick)
            return "forward"

        def done(self):
            calls.append("done")

    finish(emurail.load(LOOP, controller={"down": Eager}, settings={"limit": 3}))
    assert calls == ["reset", 0, 1, 2, "done"]


def test_a_code_moves_a_train_as_a_command_does():
    worded, coded = (emurail.load(LOOP, controller={"down": Script(*[answer] * 4)}) for answer in ("forward", 2))
    assert [step(each, 4).part("down").location.position for each in (worded, coded)] == [(1, 3), (1, 3)]


def test_an_unknown_command_names_the_controller_the_element_and_the_tick():
    with pytest.raises(emurail.ControllerError, match=r"Script of up, at tick 1: unknown command 'forwrd'.*forward"):
        finish(emurail.load(LOOP, controller={"up": Script(None, "forwrd")}))


def test_an_exception_is_reported_with_its_line():
    write(
        "mine.py", "import emurail\nclass Bad(emurail.Controller):\n  def process(self, percept):\n    return 1 / 0\n"
    )
    with pytest.raises(emurail.ControllerError, match=r"mine.py:Bad of down, at tick 0: ZeroDivisionError.*mine.py:4"):
        finish(emurail.load(LOOP, controller="mine.py:Bad"))


@pytest.mark.parametrize(
    ("answer", "message"),
    [([2], "a code for each of the 2 trains"), ([2, 7], "unknown command 7 for up"), ("forward", "a code for each")],
)
def test_a_teams_wrong_answer_is_explained(answer, message):
    class Team(emurail.TeamController):
        def process(self, percept):
            return answer

    with pytest.raises(emurail.ControllerError, match=message):
        emurail.load(LOOP, controller=Team).step()


def test_a_team_cannot_write_to_the_world():
    class Cheat(emurail.TeamController):
        def process(self, percept):
            percept.trains["place"] = 0

    with pytest.raises(emurail.ControllerError, match="read-only"):
        emurail.load(LOOP, controller=Cheat).step()


def test_a_save_keeps_a_controllers_state_and_asks_for_its_file_again():
    write("mine.py", COUNTER)
    step(emurail.load(LOOP, controller="mine.py:Counter"), 5).save("save")
    with pytest.raises(emurail.ControllerError, match=r"--controller mine\.py:Counter"):
        emurail.load("save")
    counter = step(emurail.load("save", controller="mine.py:Counter"), 1).bindings[0].controller
    assert (counter.count, counter.motto) == (6, '""" \\')
    assert np.allclose(counter.weights, 0.6)


@pytest.fixture
def register(monkeypatch):
    """Installs a module, one of whose classes is the controller `mine`, for commands to find."""

    def install(text, class_name):
        write("site/mine.py", text)
        write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
        write("site/mine-1.dist-info/entry_points.txt", f"[emurail.controllers]\nmine = mine:{class_name}\n")
        monkeypatch.setenv("PYTHONPATH", "site", prepend=":")

    return install


@pytest.mark.parametrize(("text", "ending"), [("", "no attribute 'Any'"), ("\n1 / 0", "site/mine.py:2)")])
def test_a_package_that_cannot_be_loaded_is_blamed_with_its_entry_point_and_its_own_line(register, text, ending):
    register(text, "Any")
    message = command("run", "woods1", "--controller", "mine").stderr.strip()
    assert "mine (mine:Any) cannot be loaded" in message and message.endswith(ending)


@pytest.mark.slow
@pytest.mark.parametrize(("teacher", "pupil"), [("site/mine.py:Learner", "mine"), ("mine", "site/mine.py:Learner")])
def test_what_a_class_learnt_as_a_file_it_knows_as_a_package_and_the_other_way(register, teacher, pupil):
    register(LEARNER, "Learner")
    command("run", "woods1", "--controller", teacher, "--export-learning", "learnt")
    assert "I know 42" in command("run", "woods1", "--controller", pupil, "--load-learning", "learnt").stdout
    assert "controls nothing here" in command("run", "woods1", "--load-learning", "learnt").stderr


def test_a_world_file_cannot_run_code(tmp_path):
    write("mine.py", "open('ran', 'w')")
    with pytest.raises(emurail.EmurailError, match="never run code"):
        load_text(edited("CONTROL planner", 'CONTROL "mine.py:Any"'))
    assert not (tmp_path / "ran").exists()


def test_a_seed_is_any_whole_number_from_0():
    assert emurail.load(LOOP, np.int64(3)).digest() == emurail.load(LOOP, 3).digest()
    for seed in (-1, "1", 1.5):
        with pytest.raises(emurail.EmurailError, match="a seed is a whole number"):
            emurail.load(LOOP, seed)
