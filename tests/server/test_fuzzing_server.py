"""Whatever is typed at a server, even by an operator, gets an answer, and its journal still replays."""

import os
import random
import re
from pathlib import Path

import pytest
from helpers import LOOP, command
from live_server import PASSWORD, enrol

LINES = int(os.environ.get("FUZZ_LINES", "250"))
ENDS_IT = {"shutdown", "quit", "pace", "step", "alias"}
WORDS = [
    *("down", "up", "lamp", "me", "here", "all", "Ada", "Tess", "world", "hall", "north", "to", "on", "off", "agent"),
    *(
        "0",
        "1",
        "2",
        "-1",
        "30",
        "1,3",
        "1,10",
        "9999,9999",
        "1e999",
        "nan",
        "9" * 400,
        "²",
        "٣",
        "1/0",
        "10.0.0.1",
        "::",
    ),
    *(
        "greedy",
        "none",
        "builder",
        "export",
        "x.csv",
        "../x.csv",
        "a.py:B",
        "NAME",
        "SPEED",
        "ROOM",
        "{",
        "}",
        '"',
        "(",
    ),
    *("'", "\\", "#", "=", ",", "@", "{1}", "%s", "\x1b[2J", "\0", "\u202e", "\ud800", "ß", "İ", "😀", "x" * 300, " "),
]


@pytest.mark.parametrize("world", [LOOP, "wumpus"], ids=["railway", "trials"])
def test_every_line_gets_an_answer(serve, world):
    enrol(Tess="operator", Ada="visitor")
    server, luck = serve(world, "--state", "state", "--json-port", 0, "--rate", 10_000), random.Random(LINES)
    server.sign_in("Ada")
    tess = server.program(name="Tess", password=PASSWORD)
    tess.next("reply")
    verbs = sorted(set(re.findall(r"^  (\S+)", tess.ask(command="help all")["text"], re.MULTILINE)) - ENDS_IT)
    assert {"dig", "restore", "tell", "look"} <= set(verbs)
    for _ in range(LINES):
        line = " ".join(
            [luck.choice([*verbs, *WORDS[:15]]), *luck.choices(WORDS, k=luck.choice([0, 1, 1, 2, 2, 3, 5]))]
        )
        assert "That command has failed" not in tess.ask(command=line)["text"], (line, server.log[-300:])
    assert server.stop() == 0 and "has failed:" not in server.log
    done = command("replay", min(Path("state/journal").iterdir()))
    assert "digests match" in done.stdout, done.stderr
