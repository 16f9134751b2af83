"""Commands and questions in the numeric environments and from controllers, and what `render` shows an agent."""

import numpy as np
import pytest

import emurail


@pytest.mark.parametrize("scheduled", [False, True])
def test_an_action_can_be_given_by_its_name(scheduled):
    named, coded = (emurail.gym_env("wumpus", scheduled=scheduled) for _ in range(2))
    named.reset(seed=1), coded.reset(seed=1)
    for text, name in (("forward", "forward"), (" LEFT", "left"), ("f", "forward")):
        assert str(named.step(text)) == str(coded.step(coded.action_names.index(name)))
    with pytest.raises(emurail.EmurailError, match="Did you mean forward"):
        named.step("forwrd")


@pytest.mark.parametrize("text", ["move north", "north", "n", "move n"])
def test_an_action_can_be_given_as_a_command(text):
    env = emurail.parallel_env("sokoban")
    env.reset(seed=1)
    assert env.step({"keeper": text})[4]["keeper"]["senses"]["me"] == "2,2"


def test_a_trains_action_can_be_given_by_its_name():
    env = emurail.parallel_env("first")
    env.reset(seed=1)
    for _ in range(8):
        env.step({"red": "forward", "blue": "forward"})
    named = env.state()
    env.reset(seed=1)
    for _ in range(8):
        env.step({"red": 2, "blue": 2})
    assert (named == env.state()).all()


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_render_shows_an_agent_no_pits(mode):
    def picture(pits):
        env = emurail.gym_env("wumpus", render_mode=mode, settings={"pits": pits})
        env.reset(seed=1)
        return env.render()

    assert np.array_equal(picture(0), picture(1))


@pytest.mark.parametrize(
    ("question", "answer"),
    [("look", "A dark room"), ("status", "breeze no"), ("help grab", "Pick up the gold"), ("map", "You have no map")],
)
def test_a_controllers_question_is_answered_in_its_next_percept(question, answer):
    class Curious(emurail.Controller):
        def process(self, percept):
            self.heard = [event.text for event in percept.events]
            return question

    curious = Curious()
    simulation = emurail.load("wumpus", 1, controller=curious)
    simulation.step()
    simulation.step()
    assert answer in curious.heard[0]
    assert simulation.scores() == {"agent": 0}
