"""What people read of long trains: maps, the cab, and the reasons for a wait."""

import pytest
from helpers import line, load_text, step, train
from test_cab_and_desk_messages import Person

import emurail
from emurail.laws.rail.display import status_text
from emurail.world.actions import Screen

STRAIGHT = "╶────────────╴"
LOOP = "....┌──┐.......\n╶───┵──┶──────╴"
BALLOON = "......┌┐\n╶─────┵┘"
SHORT_PLATFORM = """
WORLD { LAWS rail  CLOCK { START 06:00  TICK 10s } }
STOCK long { SPEED 60km/h  LENGTH 600m }
STOCK short { SPEED 60km/h }
ZONE z {
  STATION a { PLATFORMS 2 }  STATION b { PLATFORMS 2  LENGTH 200m }  STATION c { PLATFORMS 2 }
  LINE ab { FROM a  TO b  LENGTH 4km  TRACKS 1  BLOCKS 2  SPEED 60km/h }
  LINE bc { FROM b  TO c  LENGTH 4km  TRACKS 1  BLOCKS 2  SPEED 60km/h }
  SERVICE goods { STOCK long  FIRST 06:00  START a  STOP { AT b  DEPART +30min }  TARGET c  CONTROL greedy }
  SERVICE other { STOCK short  FIRST 06:06  START %s  CONTROL greedy }
}
"""


def visit(drawing, *parts, world=""):
    return Person(load_text(line(*parts, "ROOM hall { }", drawing=drawing, world=f"ENTRANCE z.hall  {world}")))


def ask(person, typed, **screen):
    verb, _, said = typed.partition(" ")
    return person.world.questions[verb].answer(person.element, said, Screen(**screen))


def test_the_map_and_the_status_show_the_whole_train():
    ada = visit(STRAIGHT, train("goods", "0,1", "0,12", "HEADING east  LENGTH 4"))
    ada.wait(7)
    assert "╶──▒▒▒▶─" in ask(ada, "map") and "▒ rest of a long train" in ask(ada, "map")
    assert "---ooo>-" in ask(ada, "map ascii") and ask(ada, "map ascii").isascii()
    assert "4 cells long, and reaching back to" in ask(ada, "map", spoken=True)
    assert "  0  ╶──▒▒▒▶──────╴" in ada.world.picture(Screen())
    assert "It is 4 cells long, with its tail at 0,3." in ask(ada, "status goods")


def test_a_map_shows_a_body_whose_head_is_beyond_its_edge():
    goods = train("goods", "0,1", "0,58", "HEADING east  LENGTH 20")
    ada = visit("╶" + "─" * 58 + "╴", goods, "STATION west { PLATFORM 0,2 }")
    ada.wait(25)
    assert "▒▒▒" in ask(ada, "map west", columns=15) and "▶ goods" in ask(ada, "map west", columns=15)
    assert "Goods: " in ask(ada, "map west", columns=15, spoken=True)


def test_a_tail_that_fouls_a_switch_is_named():
    goods, local = train("goods", "1,1", "1,13", "HEADING east  LENGTH 4"), train("local", "1,1", "1,12", "DEPART 20")
    ada = visit(LOOP, "STATION loop { PLATFORM 0,5  PLATFORM 0,6 }", goods, local, "SEAT box { TRAINS goods }")
    ada.type("dispatch box", "siding goods loop", "drive local", "forward")
    assert "Held at 1,3: the tail of goods is in the way." in ada.until("Held")
    assert ask(ada, "why") == (
        "Local is held by the tail of goods, which is standing at loop. "
        "Goods is 4 cells long, and overhangs the platform at loop and fouls the switch at 1,4."
    )
    assert "The tail of goods is 1 cell ahead, standing." in ask(ada, "status")
    senses = ada.world.senses(ada.element)
    assert (senses["train_ahead"], senses["oncoming"]) == (1, False)


def test_the_interlock_holds_a_train_for_a_tail_that_is_still_in_the_section():
    goods = train("goods", "1,13", "1,1", "HEADING west  LENGTH 5")
    local = train("local", "1,11", "1,13", "HEADING east  DEPART 20")
    ada = visit(LOOP, goods, local, "SEAT box { TRAINS goods }", world="INTERLOCK yes")
    ada.type("dispatch box", "siding goods 0,5")
    ada.wait(25)
    assert ask(ada, "why local") == "Local is held by the interlock for goods, which is standing at 0,5."


def test_a_train_is_warned_before_it_runs_into_itself():
    ada = visit(BALLOON, train("goods", "1,2", "1,1", "HEADING east  LENGTH 6"))
    assert "The train would run into itself 8 cells ahead" in ada.type("drive goods")[0]
    ada.type("forward")
    assert "Held at 0,6: your own train is in the way." in ada.until("Deadlock")
    assert ask(ada, "alarm") == "Deadlock: goods at 0,6 has run into itself at 1,6, as it is too long for this way."


@pytest.mark.parametrize(("length", "arrives"), [(3, True), (4, False)])
def test_the_warning_is_given_exactly_when_the_loop_is_too_short(length, arrives):
    ada = visit(BALLOON, train("goods", "1,2", "1,1", f"HEADING east  LENGTH {length}"))
    assert ("itself" in ask(ada, "status goods")) != arrives
    ada.wait(20)
    assert ada.simulation.part("goods").has_arrived == arrives


def test_at_a_dead_end_a_long_train_is_not_blocked_and_changes_ends():
    ada = visit(STRAIGHT, train("goods", "0,8", "0,1", "HEADING east  LENGTH 3"))
    ada.type("drive goods", "forward")
    while ada.simulation.part("goods").location.position != (0, 13):
        ada.wait(1)
    ada.type("stop")
    assert ask(ada, "why") == "Goods waits for its driver, Ada, to type forward."
    status = ask(ada, "status")
    assert "it will change ends, and go on from 0,11." in status and "11 cells ahead" in status and "clear" in status
    assert "You change ends, and head west from 0,11." in ada.type("forward")


def test_a_long_train_reverses_from_its_other_end():
    ada = visit(STRAIGHT, train("goods", "0,2", "0,12", "HEADING east  LENGTH 3"), world="REVERSING 2")
    ada.type("drive goods", "forward", "forward", "forward", "forward", "stop")
    assert ada.type("reverse")[0].startswith("Goods reverses, to head west from its other end, at 0,3.")


@pytest.mark.parametrize("journey", ["a  TARGET c", "c  TARGET a"])
def test_on_lines_a_tail_that_overhangs_a_platform_is_named(journey):
    ada = Person(step(load_text(SHORT_PLATFORM % journey), 100))
    assert ask(ada, "why other").endswith(
        "is held by the tail of goods-0600, which is standing at b. "
        "Goods-0600 is 600 m long, and overhangs the platform at b."
    )
    assert "It is 600 m long, with its tail in block 2 between a and b, beyond the platform." in ask(
        ada, "status goods"
    )
    assert "  ▒    the tail of goods-0600" in ask(ada, "map b").splitlines()


def test_on_lines_the_distance_ahead_is_to_the_tail():
    simulation = step(load_text(SHORT_PLATFORM % "a  TARGET c"), 100)
    assert "The tail of goods-0600 is 1.6 km ahead, standing." in "\n".join(
        status_text.status(simulation.part("other"))
    )


def lengths_seen(*parts):
    return load_text(line(*parts, drawing=STRAIGHT) + "METRIC seen { VALUE goods.length }").metrics()["seen"]


def test_expressions_read_a_length_unless_the_world_has_an_attribute_of_that_name():
    assert lengths_seen(train("goods", "0,1", "0,12", "LENGTH 4")) == 4
    assert lengths_seen(train("goods", "0,1", "0,12", "ATTRIBUTES { length 9 }")) == 9
    assert lengths_seen(train("goods", "0,1", "0,12", "LENGTH 4  ATTRIBUTES { length 9 }")) == 9


def test_on_lines_a_rule_can_still_keep_an_attribute_called_length():
    rules = "METRIC seen { VALUE goods-0600.length }  REACTION note { ON departure  SET (goods-0600.length = 7) }"
    simulation = load_text(SHORT_PLATFORM % "a  TARGET c" + rules)
    assert simulation.metrics()["seen"] == 600
    step(simulation, 5).save("kept")
    assert simulation.metrics()["seen"] == emurail.load("kept").metrics()["seen"] == 7
