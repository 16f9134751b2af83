"""What the player of a written world is shown: the inventory, and the end of a trial."""

from helpers import Script, load_text, step

import emurail
from emurail.world.actions import Screen

PURSE = """
WORLD { }  ROOM hall { }
ELEMENT ann { LOCATION hall  CAPACITY 2  PERCEIVES coins  ATTRIBUTES { coins 3 } }
ELEMENT bob { LOCATION hall  ATTRIBUTES { coins 3 } }
ELEMENT hat { NAME "a hat"  LOCATION ann }
SENSE coins { VALUE (actor.coins)  CARRIED "{value} coins" }
"""


def inventory(simulation, label):
    return simulation.world.questions["inventory"].answer(simulation.part(label), "", Screen())


def test_the_hunters_inventory_has_the_arrow_until_it_is_shot_and_the_gold_once_it_is_grabbed():
    cave = emurail.load("wumpus", controller=Script("grab", "shoot"))
    cave.world.parts.move(cave.world.parts.alike("gold")[0], cave.part("agent").held_by)
    told = [inventory(step(cave, ticks), "agent") for ticks in (0, 1, 1)]
    assert told == ["You carry an arrow.", "You carry an arrow and the gold.", "You carry the gold."]


def test_what_a_sense_counts_is_listed_with_things_for_those_who_have_the_sense():
    simulation = load_text(PURSE)
    assert inventory(simulation, "ann") == "You carry a hat and 3 coins."
    assert inventory(simulation, "bob") == "You carry nothing."


def test_carried_is_saved_but_is_no_part_of_the_digest():
    simulation = load_text(PURSE)
    simulation.save("kept")
    assert "3 coins" in inventory(emurail.load("kept"), "ann")
    assert load_text(PURSE.replace('CARRIED "{value} coins"', "")).digest() == simulation.digest()


def test_the_last_moment_of_a_trial_shows_why_it_ended_and_the_pit_but_no_other_secret():
    cave = step(emurail.load("wumpus", settings={"pits": 1}, controller=Script("forward")), 1)
    moment, hunter = cave.world.views()[0].moment(), cave.part("agent")
    assert moment.boards[0].rows[-1].cells == ["The hunter fell into a pit."]
    shown = {figure.part for figure in moment.figures.values() if not figure.is_secret}
    assert shown == {each.id for each in hunter.held_by.elements} and len(shown) > 1
