"""A dispatcher who reads only the text of `emurail.text_env`, as a language model would.

It follows the first advice of each warning, lets a held train go as soon as it is told that it can, and keeps the
connections that cost the waiting train little.

    python examples/text_dispatcher.py crosslink 1
"""

import re
import sys

import gymnasium

import emurail

ADVICE = re.compile(r'^(?:Deadlock|Conflict) ahead: .*? type "(.+?)"', re.MULTILINE)
FREED = re.compile(r'could go on .* type "(.+?)"')
IN_THE_WAY = re.compile(r"for (\S+), which you hold")
STILL_HELD = re.compile(r"Still standing as ordered: (.+?)(?: and \d+ more)?\. Type")
CONNECTION = re.compile(r'would have to wait (?:(\d+) min)?.* Type "(keep .+?)"')
LONGEST_WAIT = 5  # Minutes, for a connection.


def decide(text: str) -> str:
    """Return the answer to one turn's text. Warnings come first, as they cannot wait."""
    if advice := ADVICE.findall(text):
        return "; ".join(advice)
    forgotten = [train for trains in STILL_HELD.findall(text) for train in re.split(", | and ", trains)]
    orders = FREED.findall(text) + [f"run {train}" for train in IN_THE_WAY.findall(text) + forgotten]
    orders += [keep for minutes, keep in CONNECTION.findall(text) if int(minutes or 0) < LONGEST_WAIT]
    return "; ".join(orders) or "wait"


def play(env: gymnasium.Env[str, str], seed: int) -> tuple[float, list[str]]:
    """Play one shift. Returns the score, and the texts and the answers in turn."""
    text, info = env.reset(seed=seed)
    transcript = [text]
    while not info["done"]:
        command = decide(text)
        text, _, _, _, info = env.step(command)
        transcript += [f"> {command}", text]
    return info["score"], transcript


if __name__ == "__main__":
    world, seed = sys.argv[1] if sys.argv[1:] else "crosslink", int(sys.argv[2]) if sys.argv[2:] else 1
    print(*play(emurail.text_env(world), seed)[1], sep="\n")
