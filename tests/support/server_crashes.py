"""Killing a server at random moments, and checking that it comes back with all that anyone saw."""

import random
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from live_server import PASSWORD, Server, enrol

# Saving takes most of the time, so that many kills fall in a save.
FLAGS = ("junction", "--json-port", 0, "--paused", "--tick", 0.01, "--save-every", 0.05, "--keep", 3)
HABITS = ["drive lark", "drive wren", "forward", "forward", "stop", "left", "leave", "say hello", "attend", "wait"]
CHORES = ["break comet 9", "repair comet", "teleport vale.hall", "save", "control milk greedy", "control milk planner"]
TROUBLE = r"differs|damaged|cannot be|not as it was|Traceback"


class Witness:
    """What the clients have been told, over all the rounds."""

    def __init__(self):
        self.tick = 0
        self.trains = ""  # The last list of them, which starts with its tick.
        self.made = []  # The things that a builder was told had been made.
        self.counts = Counter()

    def check(self, server, operator):
        trains = operator.ask(command="trains")["text"]
        tick = int(re.match(r"Tick (\d+)", trains)[1])
        assert not re.search(TROUBLE, server.log), server.log
        assert tick >= self.tick, f"tick {self.tick} was seen, and the server is back at {tick}"
        if self.trains.startswith(f"Tick {tick}."):
            assert _whereabouts(trains) == _whereabouts(self.trains)
            self.counts["back at the very tick of the last list of trains"] += 1
        for label in self.made[-3:]:
            assert operator.ask(command=f"examine {label}")["ok"], label
        self.counts["recoveries from the journal"] += "Recovered" in server.log

    def watch(self, operator, driver, luck):
        """Until the server is gone."""
        operator.ask(command="resume")
        while True:
            driver.send(command=luck.choice(HABITS))
            self.tick = max(self.tick, driver.next("tick")["tick"])
            self.trains = operator.ask(command="trains")["text"]
            self.tick = max(self.tick, int(re.match(r"Tick (\d+)", self.trains)[1]))
            if luck.random() < 0.03:
                operator.ask(command=luck.choice(CHORES))
            if luck.random() < 0.02:
                label = f"crate-{luck.getrandbits(40)}"
                if "Created" in operator.ask(command=f"create ELEMENT {label} {{ LOCATION vale.hall }}")["text"]:
                    self.made.append(label)


def _whereabouts(trains):
    """Without the drivers, since a restart hands their trains back."""
    return [re.split("  +", line)[-1] for line in trains.splitlines()]


def crash_rounds(state, rounds, seed):
    luck, witness, start_up = random.Random(seed), Witness(), 0.0
    enrol(state, Root="operator", Ada="visitor")
    for number in range(rounds + 1):
        began, server = time.monotonic(), Server(*FLAGS, "--state", state)
        killer = threading.Timer(luck.uniform(0.05, 1.5), server.process.kill)
        try:
            if 0 < number < rounds and luck.random() < 0.15:
                time.sleep(luck.uniform(0.6, 1) * start_up)
                witness.counts["kills while starting or recovering"] += "telnet" not in server.log
                continue
            operator = server.program(name="Root", password=PASSWORD)
            start_up = time.monotonic() - began
            assert operator.next("reply")["ok"]
            witness.check(server, operator)
            if number < rounds:
                driver = server.program(name="Ada", password=PASSWORD)
                killer.start()
                with suppress(StopIteration, OSError, ValueError):
                    witness.watch(operator, driver, random.Random(luck.random()))
                assert server.process.wait(30) == -signal.SIGKILL, server.log
        finally:
            killer.cancel()
            server.stop(signal.SIGKILL)
            for client in server.clients:
                client.socket.close()
        witness.counts["kills in the writing of a save"] += any(Path(state).glob(".writing-*"))
    return witness
