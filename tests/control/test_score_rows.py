"""Every agent has a row in the results of a run."""

import json
import re

from helpers import command, write

RACE = """
WORLD { LIMIT 2 }
GRID { MAP "..." }
ACTION step-in { REQUIRE (count(square(0,1).contents) == 0)  MOVE { TO (square(0,1)) }  REWARD 1 }
BEHAVIOUR rush { RULE { DO step-in } }
ELEMENT a { LOCATION 0,0  CONTROL rush }  ELEMENT b { LOCATION 0,2  CONTROL rush }
"""


def test_agents_that_scored_nothing_are_listed_however_many_there_are():
    crowd = "".join(f"ELEMENT c{number} {{ LOCATION 0,0  CONTROL rush }}" for number in range(25))
    world = write("race.emud", RACE + crowd)
    rows = dict(re.findall(r"score of (\w+) +(\d)", command("run", world).stdout))
    assert rows == {"a": "1", "b": "0"} | {f"c{number}": "0" for number in range(25)}
    assert re.search(r"(?m)^b +0 +0 +0 +0", command("run", world, "--trials", 2).stdout)


def test_an_agent_that_is_destroyed_keeps_its_score_in_every_trial():
    world = write("race.emud", RACE + "REACTION pit { ON step-in  WHEN (chance(0.5))  REWARD -10  DESTROY actor }")
    results = json.loads(command("run", world, "--trials", 8, "--json").stdout)
    assert {trial["scores"]["a"] for trial in results["trials"]} == {1, -9}
