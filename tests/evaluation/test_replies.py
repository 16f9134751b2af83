"""A command is read out of a reply forgivingly."""

import time

import pytest

from emurail.evaluation.replies import command_in


@pytest.mark.parametrize(
    ("reply", "command"),
    [
        ("forward", "forward"),
        ("Forward.", "Forward"),
        ("There is no breeze, so it is safe.\n\nCommand: forward", "forward"),
        ("It is safe. Command: forward.\nGood luck to me!", "forward"),
        ("**Command:** `move north` (to get behind the box)", "move north"),
        ("**Command: move north**", "move north"),
        ("Command:\n```\nmove north\n```", "move north"),
        ("Command: <forward>", "forward"),
        ("Command: left\nNo, there may be a pit.\nCommand: right", "right"),
        ("Command: hold e1\nCommand: run w1", "hold e1; run w1"),
        ("Command: `hold e1`; `run w1`", "hold e1; run w1"),
        ('Command: siding e1 "Mill Road"', 'siding e1 "Mill Road"'),
        ("<think>Command: shoot</think>\ngrab", "grab"),
        ("Command: shoot, perhaps?</think>grab", "grab"),
        ("<think>Command: shoot", ""),
        *((f"{opening}Command: forward{closing}", "forward") for opening, closing in ("**", "__", "[]", "“”")),
        ("***Command: forward***", "forward"),
        ("forward\n___", "forward"),
        ("```\n# wait for e1\nrun w1\n```", "run w1"),
        ("Command: siding w1 [6, 33]", "siding w1 [6, 33]"),
        ("Command: say Wait for me!", "say Wait for me!"),
        ("I do this:\n```text\nhold e1\nrun w1\n```\nThat clears the line.", "hold e1; run w1"),
        ('```json\n{"thought": "safe", "command": "forward"}\n```', "forward"),
        ("<action>climb</action>", "climb"),
        ("Thought: it is safe.\nAction: forward", "forward"),
        ("The room ahead is safe.\n\n> forward", "forward"),
        ("forward\n\nThe room ahead must be safe, since there is no breeze.", "forward"),
        ("Since it glitters here, I think that I will `grab` it now.", "grab"),
        ('I could send {"action": "shoot"} but no.\nCommand: forward', "forward"),
        ("Last command: forward\nCommand: grab", "grab"),
        ("Command: left\nNote on commands: none else needed", "left"),
        ("Command:\n```\nhold n1\nwait\n```", "hold n1; wait"),
        ("Command: `hold n1`, `wait`", "hold n1; wait"),
        ("I will not go `forward`, it is dangerous.", "I will not go `forward`, it is dangerous"),
        (" \n```\n```\n...", ""),
    ],
)
def test_the_command_is_found(reply, command):
    assert command_in(reply) == command


@pytest.mark.parametrize(
    "reply",
    [
        "It is too early to `climb`, so I go forward.",
        "Maybe `climb`? No. I will explore first.",
        "Using `climb` would be a mistake. I turn left.",
        "So shall I `climb`?",
    ],
)
def test_a_command_that_is_only_mentioned_is_not_played(reply):
    assert command_in(reply) == reply.rstrip(".?")


@pytest.mark.parametrize("unit", ["`", "\n", " ", "*", "Command:", "Command: a\n", "<think>", '"command"', "```\n"])
def test_a_huge_reply_is_read_quickly(unit):
    start = time.process_time()
    command_in(f"a{unit * 200_000}a")
    assert time.process_time() - start < 2
