"""Laws from another package, where the tutorial's go wrong or further."""

import os
from pathlib import Path

import pytest
from helpers import command, write
from live_server import enrol

TOLLS = """
    from emurail.laws import Action, Command, Dialect, Element, Field, Laws, Locus, Rule, block, couple, values

    class Tolls(Laws):
        def __init__(self, world, tolls):
            self.world, self.tolls = world, tolls
            self.rules = [Rule("pay", self.pay, needs={"by": Element})]
            self.commands = [Command("pay", "pay", "Pay.", lambda element, words: Action("pay", by=element.id))]

        def pay(self, action):
            payer = self.world.part(action.by, Element)
            self.world.perceptions.tell(payer, f"You pay {self.tolls[payer.location]}.")

    class TollDialect(Dialect):
        inner = [Field("AT", values.reference, required=True), Field("PRICE", values.integer(1), required=True)]
        additions = {"PARTS": [Field("TOLL", fields=inner, repeats=True)]}

        def connect(self, reading):
            sound = [(zone, entry) for zone, entry in reading.definitions["TOLL"] if not entry.flawed]
            tolls = {reading.resolve(entry.item("AT"), zone, Locus): entry["PRICE"] for zone, entry in sound}
            return Tolls(reading.world, tolls)

        def write_parts(self, world):
            for room, price in world.laws["tolls"].tolls.items():
                yield world.parts.zone(room), "spaces", block("TOLL", couple("AT", room.id), couple("PRICE", price))
"""
BRIDGE = """
    WORLD { LAWS tolls  ENTRANCE bridge  LIMIT 5 }
    ROOM bridge { }  ROOM bank { }  EXIT { FROM bridge  TO bank  NAME east  BACK west }
    TOLL { AT bridge  PRICE 3 }
"""


@pytest.fixture(autouse=True)
def _installed(monkeypatch):
    write("site/tolls.py", TOLLS)
    write("site/tolls-1.dist-info/METADATA", "Name: tolls\nVersion: 1\n")
    write("site/tolls-1.dist-info/entry_points.txt", "[emurail.laws]\ntolls = tolls:TollDialect\nlost = nowhere:Lost\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)


def test_their_own_blocks_are_checked_saved_and_kept_through_a_builders_edit(serve):
    assert "world.emud:4:" in command("check", write("world.emud", BRIDGE.replace("PRICE 3", "PRICE 0"))).stderr
    assert command("run", write("world.emud", BRIDGE), "--ticks", 1, "--save", "kept").returncode == 0
    enrol(Bob="builder")
    bob = serve("kept", "--state", "state", "--set", "limit=100000").sign_in("Bob")
    bob.say("dig north The ford", "The ford")
    bob.say("pay", "You pay 3.")


def test_a_rule_that_raises_is_named_and_a_server_goes_on(serve):
    write("world.emud", BRIDGE + "ELEMENT dog { LOCATION bank }  SCHEDULE { AT 2  DO pay  BY dog }")
    done = command("run", "world.emud")
    assert done.returncode == 1 and "the rule pay of the laws tolls has failed: KeyError" in done.stderr
    assert "tolls.py:12" in done.stderr
    server = serve("world.emud", "--set", "limit=100000")
    server.await_log("The rule is broken off")
    server.visit("Ada").say("pay", "You pay 3.")


@pytest.mark.slow
def test_laws_that_cannot_be_loaded_trouble_only_their_own_worlds():
    assert "lost (nowhere:Lost) cannot be loaded" in command("check", write("a.emud", "WORLD { LAWS lost }")).stderr
    assert "unknown name ROM" in command("check", write("b.emud", "WORLD { }  ROM a { }")).stderr
    assert "Add LAWS tolls" in command("check", write("c.emud", BRIDGE.replace("LAWS tolls", ""))).stderr
